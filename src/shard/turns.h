/* Doing the work of a node in a scan's body for all the turns at once, outside the scan. */
#ifndef WF_SHARD_TURNS_H
#define WF_SHARD_TURNS_H

#include "src/graph/graph.h"
#include "src/shard/mesh.h"

typedef struct {
    const wf_sharding *sharding;
    wf_dim dim;
    bool last;    /* it goes after a value's own dimensions, which are too short for vectors */
    int64_t most; /* elements that one turn of a value may have */
} wf_turns;

wf_turns wf_turns_of(const wf_node *scan, const wf_sharding *sharding);
/* Whether a value of the body may be kept for all turns, and the shape that it then has. */
bool wf_turns_can_hold(const wf_turns *turns, const wf_value *x);
wf_shape wf_turns_shape(const wf_turns *turns, const wf_value *x);

/* Whether the node gives the same results wherever it runs, so that it can leave the body. */
bool wf_turns_can_move(const wf_node *node);
/* Whether it can also be lifted, given which of its inputs vary from turn to turn. The attempt is
 * made in `scratch`, which is left without an error. */
bool wf_turns_can_lift(const wf_turns *turns, wf_graph *scratch, const wf_node *node,
                       const bool *varies);
/* The node's one output for all turns. Inputs that vary have the turns too, in any position. */
wf_value *wf_turns_lift(const wf_turns *turns, wf_graph *g, const wf_node *node,
                        wf_value *const *inputs, const bool *varies);

/* No node with more inputs is lifted. */
enum { WF_TURNS_MOST_INPUTS = 8 };

#endif
