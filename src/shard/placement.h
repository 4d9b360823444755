/* How a value lies on the mesh, and how the layout divides the work of a node. */
#ifndef WF_SHARD_PLACEMENT_H
#define WF_SHARD_PLACEMENT_H

#include "src/graph/op.h"
#include "src/graph/ragged.h"
#include "src/shard/mesh.h"

typedef enum {
    WF_REPLICATED,
    WF_SPLIT,       /* each device has a stripe of `dim` */
    WF_PARTIAL_SUM, /* each has the term that its stripe of `dim` gave */
    WF_PARTIAL_MAX,
    WF_HALO,     /* each has what its `halo` reaches of `dim`, so the stretches may overlap */
    WF_HALO_SUM, /* the same stretches, of terms that add up where they overlap */
    WF_OWNED,    /* the `owner` has all of it, and the others have empty slices */
} wf_spread;

/* What the devices along one mesh axis hold. Ragged rows are split by one of their parts: by the
 * experts that they go to, or by a dimension of the tokens that they come from. */
typedef struct {
    wf_spread spread;
    const char *dim;
    wf_halo halo;
    int owner; /* its coordinate */
} wf_share;

/* `dim` is only for messages. A single number cannot be owned, as it has no empty slice. */
static inline wf_share wf_share_of_owner(int owner)
{
    return (wf_share){WF_OWNED, "the owners", .owner = owner};
}

/* Whether each element is on exactly one device. To be owned is to have one stripe that is all. */
static inline bool wf_share_is_divided(wf_share share)
{
    return share.spread == WF_SPLIT || share.spread == WF_OWNED;
}

static inline bool wf_share_has_halo(wf_share share)
{
    return share.spread == WF_HALO || share.spread == WF_HALO_SUM;
}

/* {0} is replicated everywhere. */
typedef struct wf_placement {
    wf_share along[WF_MAX_MESH_AXES];
} wf_placement;

/* The axis of more than one device that the layout puts a dimension on, or -1. */
int wf_splitting_axis(const wf_sharding *sharding, const char *dim);

bool wf_share_equal(wf_share a, wf_share b);
bool wf_placement_equal(const wf_placement *a, const wf_placement *b);
/* The axis along which a dimension is split, with a halo or without; or -1. */
int wf_placement_axis(const wf_placement *placement, const char *dim);

/* The axes along which it has an owner, and whether a device is that along them all. */
wf_axes wf_owned_axes(const wf_placement *placement);
bool wf_placement_reaches(const wf_sharding *sharding, const wf_placement *placement, int device);

typedef struct {
    int64_t first;
    int64_t size;
} wf_stripe;

/* A device's part of a dimension. */
wf_stripe wf_stripe_of(const wf_sharding *sharding, const wf_placement *placement, wf_dim dim,
                       int device);
/* A device's slice of a dense value, without data. `whole` must outlive it. */
wf_view wf_slice_of(const wf_sharding *sharding, const wf_placement *placement, wf_dtype dtype,
                    const wf_shape *whole, int device);

/* Where the layout puts a tensor or a value. Both fail if the layout is illegal for it. */
bool wf_place_tensor(const wf_sharding *sharding, const char *name, const wf_shape *shape,
                     wf_placement *placement, wf_error *err);
bool wf_place_value(const wf_sharding *sharding, const wf_value *x, wf_placement *placement,
                    wf_error *err);

/* Along each axis, the devices run a node's kernel on their own stripes of one dimension. */
typedef struct {
    const char *dims[WF_MAX_MESH_AXES]; /* NULL where they all do the same work */
    wf_axes rows_only;   /* ragged rows are split by it, but a dimension of that name is not */
    wf_placement owners; /* along an axis where this is owned, only that device runs it */
} wf_division;

/* Whether a node's kernel must have all of a dimension. */
bool wf_node_needs_whole(const wf_node *node, const char *dim);
bool wf_divide_node(const wf_sharding *sharding, const wf_node *node, wf_division *division,
                    wf_error *err);
/* How an input or output of that node lies: split, or else as `otherwise` says. */
wf_placement wf_place_operand(const wf_division *division, const wf_value *x, wf_spread otherwise);
/* Widens such a placement by the node's halos. The operands are the inputs, then the outputs. */
void wf_place_halos(const wf_node *node, int operand, wf_placement *placement);

/* What to call a value in a message: "layer0/attention product". */
wf_phrase wf_value_title(const wf_value *x);

#endif
