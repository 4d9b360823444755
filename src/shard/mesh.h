/* A mesh is a grid of devices, and a layout says which of its axes splits which dimension. */
#ifndef WF_SHARD_MESH_H
#define WF_SHARD_MESH_H

#include "src/graph/shape.h"

typedef struct {
    const char *dim;
    const char *axis;
} wf_rule;

/* How a sum over devices is made. Each leaves the same bits on every member of a group. */
typedef enum {
    WF_ALL_REDUCE_TREE,         /* one fixed binary tree, whatever the number of processes */
    WF_ALL_REDUCE_NATIVE,       /* within each process, and then by MPI's own all-reduce */
    WF_ALL_REDUCE_RING,         /* each stripe is summed from neighbour to neighbour */
    WF_ALL_REDUCE_HIERARCHICAL, /* to the leaders of subgroups, among those, and back */
} wf_all_reduce;

enum { WF_PACK_EACH = -1 };

/* How the devices combine their work, which changes a result by rounding at most. */
typedef struct {
    wf_all_reduce all_reduce;
    bool bfloat16; /* the float32 terms of a sum travel rounded to that */
    /* The gradients travel in this many collectives of about equal size. WF_PACK_EACH gives each
     * tensor its own, and 0 leaves it to lowering. */
    int packs;
    bool owned; /* a value that replicas share is whole on one of them, not in stripes on all */
    bool local; /* all devices are in one process, however many ranks there are */
    const char *strategy; /* the shorthand that asked for the sharding, for reports; or NULL */
} wf_teamwork;

/* A plain value. {0} is one device. Devices are numbered row-major over the mesh. */
typedef struct {
    wf_shape mesh;
    int rule_count;
    wf_rule rules[WF_MAX_RULES];
    wf_teamwork teamwork;
} wf_sharding;

/* Reads "data:2;model:2" and "batch:data;d_ff:model". NULL is the same as "". */
bool wf_sharding_parse(wf_sharding *sharding, const char *mesh, const char *layout, wf_error *err);
/* The two strings in their plain spelling, for free(). */
char *wf_mesh_text(const wf_sharding *sharding, wf_error *err);
char *wf_layout_text(const wf_sharding *sharding, wf_error *err);
/* The same for a message, which may cut them short; "none" if they are empty. */
wf_phrase wf_mesh_phrase(const wf_sharding *sharding);
wf_phrase wf_layout_phrase(const wf_sharding *sharding);
/* Whether a layout's text can have a rule for a dimension of that name. */
bool wf_layout_can_name(const char *dim);

int wf_device_count(const wf_sharding *sharding);
/* The mesh axis that a dimension is ruled onto, or -1. */
int wf_axis_of(const wf_sharding *sharding, const char *dim);
int wf_coordinate(const wf_sharding *sharding, int device, int axis);

/* A set of mesh axes: bit i stands for axis i. */
typedef unsigned wf_axes;

static inline bool wf_axes_has(wf_axes axes, int axis)
{
    return axes >> axis & 1;
}

static inline wf_axes wf_all_axes(const wf_sharding *sharding)
{
    return (1U << sharding->mesh.rank) - 1;
}

/* Devices that differ only along some axes are a group. Groups, and the members of each, are
 * numbered row-major by their coordinates. */
typedef struct {
    int group;
    int member;
    int size;
} wf_membership;

wf_membership wf_membership_of(const wf_sharding *sharding, int device, wf_axes axes);

/* Where stripe `index` of `stripes` begins along a dimension. It ends where the next begins, and
 * may be empty. */
static inline int64_t wf_stripe_start(int64_t size, int64_t stripes, int64_t index)
{
    return index * size / stripes;
}

#endif
