/* What all elementwise ops share: one shape rule, which broadcasts by name, and one kernel. */
#ifndef WF_GRAPH_OPS_MAP_H
#define WF_GRAPH_OPS_MAP_H

#include "src/graph/op.h"

enum { WF_MAP_INPUTS = 3 };

typedef struct {
    wf_map_kernel *map;
    int64_t run; /* elements in one call of it */
    int64_t stride[WF_MAP_INPUTS + 1];
    wf_loop runs;   /* over the output, then the inputs */
    int64_t joined; /* short runs that go in one call, with a bias repeated to match; or 0 */
} wf_map_plan;

/* All that a map needs if it is one run, close together: a small model is mostly such calls. */
typedef struct {
    wf_map_kernel *map; /* NULL for any other call */
    int64_t count;
    void *out;
    const void *in[WF_MAP_INPUTS];
    int64_t stride[WF_MAP_INPUTS];
} wf_direct_map;

/* Of any prepared call, with the addresses that it has now. */
wf_direct_map wf_map_direct(const wf_call *call);

static inline void wf_map_run_direct(const wf_direct_map *direct)
{
    direct->map(direct->count, direct->out, direct->in, direct->stride);
}

enum { WF_JOINED_ELEMENTS = 512 };

/* How many of a loop's runs to treat as one, so that a call of a kernel is worth its cost; 0 if
 * they are long or few. */
int64_t wf_runs_to_join(const wf_loop *runs, int64_t run);

bool wf_map_shape(wf_node *node, wf_error *err);
int64_t wf_map_prepare(wf_call *call);
void wf_map_run(const wf_call *call);

/* The members that make a row elementwise. */
#define WF_MAP_ROW(id, arity, more_flags)                                                       \
    .inputs = (arity), .map = (id), .flags = WF_OP_ELEMENTWISE | WF_OP_IN_PLACE | (more_flags), \
    .shape = wf_map_shape, .prepare = wf_map_prepare, .plan_bytes = sizeof(wf_map_plan),        \
    .kernel = wf_map_run

#endif
