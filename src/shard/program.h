/* A lowered program: steps on buffers, the same for every device. Each device fills in its own
 * stripes. Read-only once it is made. */
#ifndef WF_SHARD_PROGRAM_H
#define WF_SHARD_PROGRAM_H

#include "src/base/memory.h"
#include "src/shard/placement.h"
#include "src/shard/request.h"

typedef enum {
    WF_BUFFER_WORK,     /* a step writes it */
    WF_BUFFER_INPUT,    /* the driver writes it */
    WF_BUFFER_VARIABLE, /* the engine keeps it */
    WF_BUFFER_CONSTANT, /* the graph's own tensor */
    WF_BUFFER_ALIAS,    /* the bytes of its root; of a leaf, perhaps only a stretch of them */
    WF_BUFFER_UNREAD,   /* only a shape */
} wf_buffer_kind;

/* Neighbouring kernel steps that all run on some rows of a dimension before any runs on the next.
 * Each has one output, which has the dimension first, or is reduced over it. */
typedef struct {
    int64_t first; /* of the steps */
    int64_t end;
    const char *dim;
    int64_t rows; /* in a tile */
} wf_chain;

/* A value in one placement. */
typedef struct wf_buffer {
    int id;
    wf_buffer_kind kind;
    const wf_value *value;
    wf_placement placement;
    const struct wf_buffer *root;    /* itself, unless it is an alias */
    const struct wf_buffer *stretch; /* the stripe that it is, if only a stretch of a variable */
    wf_axes shared; /* along these it is in stripes, or owned, although the layout would copy it */
    const struct wf_buffer *counts; /* if it is ragged, the rows that each expert has here */
    bool fixed;                     /* the same in every call */
    int64_t ready_after;            /* how many steps come before it can be read */
    struct wf_buffer *next_version; /* of the same value */
    const wf_chain *chain; /* if only that chain uses it, so one tile is all that is kept */
    bool turned;           /* that tile is kept with its rows as the last dimension */
} wf_buffer;

typedef enum {
    WF_STEP_ALL_REDUCE, /* in[i] to out[i], for each i */
    WF_STEP_ALL_GATHER, /* likewise; in[i] may be a stretch of out[i] */
    WF_STEP_ALL_TO_ALL,
    WF_STEP_HALO,           /* from stripes to what a halo reaches; in[i] to out[i] */
    WF_STEP_HALO_SUM,       /* its transpose: each stripe is the sum of what overlaps it */
    WF_STEP_REDUCE_SCATTER, /* an all-reduce of which each member gets only its stripe */
    WF_STEP_KERNEL,
    WF_STEP_COPY,  /* all of in[0], or the device's stripe of it */
    WF_STEP_SCAN,  /* runs `body` for each turn */
    WF_STEP_GUARD, /* the team meets; if it has an input that is not finite, the call ends here */
} wf_step_kind;

enum { WF_COLLECTIVE_KINDS = WF_STEP_KERNEL };

typedef struct wf_program wf_program;

typedef struct {
    wf_step_kind kind;
    const wf_node *node; /* of a kernel or a scan */
    int in_count;
    int out_count;
    const wf_buffer **in;
    const wf_buffer **out;
    wf_axes axes; /* a collective runs in the groups along these */
    /* A scan's body has an output for each output of the step that is not WF_BUFFER_UNREAD,
     * and does not echo a carry. */
    wf_program *body;
    const wf_chain *chain; /* if it is part of one */
    int pack; /* from 1, for a collective of gradients if the teamwork asks for packs; or else 0 */
} wf_step;

typedef WF_LIST(wf_step) wf_steps;
typedef WF_LIST(const wf_buffer *) wf_buffers;

struct wf_program {
    wf_sharding sharding;
    wf_graph *graph; /* its own, after the passes */
    wf_arena arena;
    WF_LIST(wf_buffer *) buffers; /* by id */
    wf_buffers inputs;
    wf_buffers outputs;
    wf_steps steps;
    int64_t setup_count; /* these first steps make fixed buffers, and run once */
    WF_LIST(const char *) warnings;
};

/* Fails on an illegal layout. */
wf_program *wf_lower(const wf_request *request, const wf_sharding *sharding, wf_error *err);
/* Accepts NULL. */
void wf_program_free(wf_program *program);
bool wf_program_warn(wf_program *program, wf_phrase warning, wf_error *err);

/* The position of a named input in program->inputs, or -1. */
int wf_program_input(const wf_program *program, const char *name);

/* A device's part of a ragged buffer. */
typedef struct {
    wf_stripe experts;
    int64_t most; /* rows */
    double expected;
} wf_ragged_part;

wf_ragged_part wf_buffer_rows(const wf_program *program, const wf_buffer *buffer, int device);
/* A device's slice, without data. Ragged rows have the most that the device could be sent. */
wf_view wf_buffer_slice(const wf_program *program, const wf_buffer *buffer, int device);
/* The bytes of the largest of those slices. */
int64_t wf_buffer_most_bytes(const wf_program *program, const wf_buffer *buffer);
/* Some rows of a slice's first dimension. */
wf_view wf_buffer_tile(const wf_program *program, const wf_buffer *buffer, int device,
                       int64_t rows);

static inline bool wf_step_is_collective(const wf_step *step)
{
    return (int)step->kind < WF_COLLECTIVE_KINDS;
}

/* Whether a device stands by, because the step is a kernel that only an owner runs. Its results
 * are then empty, but for single numbers, which are terms that change no sum or maximum. */
bool wf_step_passes_by(const wf_program *program, const wf_step *step, int device);

/* Whether it takes ragged rows from their tokens' devices to their experts', or back. */
bool wf_step_moves_rows(const wf_step *step);

/* The inputs and then the outputs. */
static inline const wf_buffer *wf_step_operand(const wf_step *step, int index)
{
    return index < step->in_count ? step->in[index] : step->out[index - step->in_count];
}

#endif
