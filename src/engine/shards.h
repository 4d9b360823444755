/* A tensor for each device of a mesh, in ordinary memory, to be looked at and moved by hand. */
#ifndef WF_ENGINE_SHARDS_H
#define WF_ENGINE_SHARDS_H

#include "src/shard/placement.h"

/* A function that makes shards fills one that is {0}, to be cleared even if it fails. */
typedef struct {
    wf_sharding sharding;
    wf_tensor **parts; /* by device; NULL where it has none */
    /* Split, with a halo or without, where the parts are known to be stripes of a dimension. Along
     * the other axes they may be copies, the terms of a sum, or unrelated. */
    wf_placement placement;
    wf_dim striped[WF_MAX_MESH_AXES]; /* all of each such dimension */
    /* After a collective: its name, its axes, and the bytes that each device sent. */
    const char *made_by;
    wf_axes along;
    int64_t *sent;
} wf_shards;

/* With no parts yet. */
bool wf_shards_init(wf_shards *s, const wf_sharding *sharding, wf_error *err);
void wf_shards_clear(wf_shards *s);

/* "device 3 (data=2, model=1)", counting from 1. */
wf_phrase wf_device_title(const wf_sharding *sharding, int device);
/* The position of a mesh axis, or -1 with a suggestion. */
int wf_require_axis(const wf_sharding *sharding, const char *name, wf_error *err);

/* Cuts a tensor as the layout says. Unlike in a program, an axis of one device counts too. */
bool wf_shards_split(wf_shards *s, const wf_sharding *sharding, const wf_tensor *t, wf_error *err);
/* Takes over the splits of `origin` along free axes, where the parts have just its stripes' sizes.
 */
void wf_shards_inherit(wf_shards *s, const wf_shards *origin);
/* The shape of which the parts are slices. Fails unless all are tensors of one type that fit. */
bool wf_shards_whole(const wf_shards *s, wf_shape *whole, wf_error *err);
/* A part, as a slice of that shape. */
wf_view wf_shards_view(const wf_shards *s, const wf_shape *whole, int device);
/* Returns a new reference. Fails if devices that hold the same element disagree on it. */
wf_tensor *wf_shards_join(const wf_shards *s, wf_error *err);

/* Zeros in the shape of a slice, with the labels of its stripes and the levels of `like`. */
wf_tensor *wf_shards_new_part(const wf_view *slice, const wf_tensor *like, wf_error *err);

/* Collectives (shards_moves.c). Each is a program that takes its input in one placement and leaves
 * it in another, so lowering chooses the step, and the engine's devices run it with the teamwork of
 * the sharding. `to` is made from `from`. */

typedef enum { WF_REDUCE_SUM, WF_REDUCE_MAX, WF_REDUCE_MIN } wf_reduction;

/* What a halo has where it reaches past the tensor. */
typedef enum { WF_ENDS_NONE, WF_ENDS_ZEROS, WF_ENDS_WRAP } wf_halo_ends;

/* What one is asked for. Each reads the fields that it needs. */
typedef struct {
    wf_axes axes;       /* exactly one, if a dimension is named */
    const char *cut;    /* the dimension that is to be in stripes */
    const char *joined; /* the one that is to be whole; NULL for that which the axis splits */
    wf_reduction reduction;
    wf_teamwork teamwork;
    int64_t before, after; /* of a halo */
    wf_halo_ends ends;
    int64_t by; /* of a shift: coordinate c receives from c - by */
    bool wrap;  /* or else devices with no source get zeros */
} wf_shards_move;

typedef bool wf_shards_collective(wf_shards *to, const wf_shards *from, const wf_shards_move *move,
                                  wf_error *err);

wf_shards_collective wf_shards_all_reduce, wf_shards_reduce_scatter, wf_shards_all_gather,
    wf_shards_all_split, wf_shards_all_to_all, wf_shards_shift, wf_shards_halo, wf_shards_halo_sum;

#endif
