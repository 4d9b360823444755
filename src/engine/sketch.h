/* A rough model of every layout at once, to pick those that are worth lowering. It is read from the
 * programs of one device, and pools the steps and values that have the same dimensions, so that
 * judging a layout takes a microsecond. */
#ifndef WF_ENGINE_SKETCH_H
#define WF_ENGINE_SKETCH_H

#include "src/engine/links.h"
#include "src/engine/outline.h"

enum { WF_SKETCH_DIMS = 64 };

/* Bit i stands for dimension i of a sketch. */
typedef uint64_t wf_dim_set;

typedef struct {
    const char *name;
    int64_t size;      /* the largest that it has */
    double seconds;    /* of the steps that it would divide */
    bool of_weights;   /* a trainable variable has it */
    wf_dim_set rivals; /* those that cannot be on its axis */
} wf_sketch_dim;

/* Steps, values or messages that every layout treats alike. */
typedef struct {
    wf_dim_set dims; /* that divide the amount */
    /* A message is sent along an axis that has one of `causes`, unless it has one of `cures`. */
    wf_dim_set causes;
    wf_dim_set cures;
    wf_step_kind kind;
    bool shared; /* replicas divide it too */
    double amount;
    double count;
} wf_pool;

typedef WF_LIST(wf_pool) wf_pools;

typedef struct {
    const wf_work *work;
    int dim_count;
    wf_sketch_dim dims[WF_SKETCH_DIMS];
    wf_pools seconds;
    wf_pools memory;   /* in bytes: variables, and what is live when most is */
    wf_pools messages; /* in bytes */
} wf_sketch;

/* End with wf_sketch_clear, whatever the outcome. */
bool wf_sketch_draw(wf_sketch *sketch, const wf_work *work, const wf_machine *machine,
                    wf_error *err);
void wf_sketch_clear(wf_sketch *sketch);

/* What judging needs to know of a mesh. */
typedef struct {
    wf_shape mesh;
    double crowding;
    wf_span_of_groups spans[WF_MAX_MESH_AXES];
    double parts[WF_MAX_MESH_AXES]
                [WF_SKETCH_DIMS]; /* the largest stripe's share of each dimension */
} wf_sketch_mesh;

void wf_sketch_prepare(const wf_sketch *sketch, const wf_shape *mesh, const wf_machine *machine,
                       wf_sketch_mesh *prepared);

/* A layout, and once it is judged its rough costs. */
typedef struct {
    const wf_sketch_mesh *mesh;
    wf_dim_set on[WF_MAX_MESH_AXES];
    double seconds;
    double memory;
} wf_draft_layout;

void wf_sketch_judge(const wf_sketch *sketch, wf_draft_layout *draft);

#endif
