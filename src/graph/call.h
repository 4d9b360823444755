/* What a kernel sees: one device's slices of a node's inputs and outputs. */
#ifndef WF_GRAPH_CALL_H
#define WF_GRAPH_CALL_H

#include <stdatomic.h>

#include "src/base/random.h"
#include "src/graph/graph.h"
#include "src/kernels/kernels.h"

/* One device's slice of a value: dense and row-major in `shape`. Any size may be 0. */
typedef struct {
    void *data;
    wf_dtype dtype;
    wf_shape shape;
    const wf_shape *whole;      /* the unsplit shape */
    int64_t first[WF_MAX_RANK]; /* where the slice starts in the whole, along each dimension */
    bool primary;               /* of the devices that hold this same slice, this is the first */
} wf_view;

/* The ragged rows on one device: counts[i] rows of expert first + i, one expert after another. */
typedef struct {
    int64_t first;
    int64_t experts;
    int64_t most; /* rows that there is memory for */
    const int32_t *counts;
} wf_groups;

typedef struct {
    const wf_node *node;
    const wf_attr *attrs;
    wf_view *in;
    wf_view *out;              /* not initialised: a kernel writes every element */
    const wf_kernels *kernels; /* for the type of the first real output, or else input */
    void *plan;                /* op->plan_bytes, filled by op->prepare */
    void *scratch;             /* as many bytes as op->prepare asked for, aligned */
    const wf_key *key;
    wf_groups groups; /* if any operand has a ragged dimension */
    wf_error *err;    /* a kernel that meets bad data sets this, which stops the program */
    const atomic_bool *const *interrupt; /* optional: see wf_call_give_up */
} wf_call;

/* For a kernel that can take long. True if the user has asked to stop and the program can be
 * abandoned: it has then set the call's error, and the kernel should return at once. */
static inline bool wf_call_give_up(const wf_call *call)
{
    const atomic_bool *flag = call->interrupt ? *call->interrupt : NULL;
    if (!flag || !atomic_load_explicit(flag, memory_order_relaxed))
        return false;
    wf_error_set(call->err, WF_INTERRUPTED, "interrupted");
    return true;
}

/* The address of an element. */
static inline void *wf_view_at(const wf_view *view, int64_t index)
{
    return (char *)view->data + index * wf_dtype_size(view->dtype);
}

int64_t wf_view_bytes(const wf_view *view);
/* Where the slice starts along a dimension; 0 if it lacks it. */
int64_t wf_view_first(const wf_view *view, const char *name);
/* The row-major position in the whole of the slice's element `index`. */
int64_t wf_view_position(const wf_view *view, int64_t index);
/* The index in the slice of the element with these coordinates in the whole. */
int64_t wf_view_index(const wf_view *view, const int64_t *corner);
/* What two slices of one value have in common, without data. */
wf_view wf_view_overlap(const wf_view *a, const wf_view *b);
/* Copies those elements, and returns their bytes. */
int64_t wf_view_copy(const wf_view *to, const wf_view *from);
/* Adds them, with the kernels of their real type, and returns their bytes. */
int64_t wf_view_add(const wf_view *to, const wf_view *from, const wf_kernels *kernels);
void wf_view_fill(const wf_view *view, double value);
/* A view of all of a value, kept at `data`. `shape` must outlive it. */
wf_view wf_view_whole(wf_dtype dtype, const wf_shape *shape, const void *data);

enum { WF_LOOP_OPERANDS = 8 };

/* A walk over some dimensions of several arrays at once, matched by name. Dimensions of size 1 are
 * dropped and neighbours are joined where all strides allow, but there is always one left. */
typedef struct {
    int rank;
    int operands;
    int64_t count; /* of all its elements */
    int64_t size[WF_MAX_RANK];
    int64_t stride[WF_MAX_RANK][WF_LOOP_OPERANDS]; /* in elements; 0 where an array lacks it */
} wf_loop;

wf_loop wf_loop_over(const wf_shape *dims, const wf_shape *const *arrays, int array_count);
/* Adds a last dimension, with each array's stride along it. */
void wf_loop_add(wf_loop *loop, int64_t size, const int64_t *strides);
/* Takes the last dimension out of the walk, for a kernel to do in one go. Returns its size, and
 * sets each array's stride along it. */
int64_t wf_loop_take_inner(wf_loop *loop, int64_t *strides);
/* The same for any of its dimensions. */
int64_t wf_loop_take(wf_loop *loop, int position, int64_t *strides);

/*     for (wf_cursor at = {0}; at.index < loop.count; wf_loop_next(&loop, &at)) */
typedef struct {
    int64_t index;
    int64_t offset[WF_LOOP_OPERANDS]; /* in elements, into each array */
    int64_t coordinate[WF_MAX_RANK];
} wf_cursor;

void wf_loop_next(const wf_loop *loop, wf_cursor *at);

#endif
