/* Building a function's graph into another. These follow the rules of graph.h. */
#ifndef WF_PROB_INLINE_H
#define WF_PROB_INLINE_H

#include "src/graph/graph.h"

typedef struct {
    const wf_graph *function;
    const char *const *names; /* of its inputs */
    wf_value *const *values;  /* that they stand for */
    int count;
    /* Optional: its variables become the constants that this graph exports under their names. */
    const wf_graph *weights;
    bool retyped; /* it computes in the real type of the graph that it is built into */
} wf_inlining;

/* Sets `results` to what the function's `outputs` are in `g`. */
void wf_inline(wf_graph *g, const wf_inlining *how, wf_value *const *outputs, int count,
               wf_value **results);
/* A graph for `weights`. */
wf_graph *wf_graph_of_weights(const wf_bundle *weights, wf_error *err);
/* Whether `x` is made from an input of that name; for NULL, from any input or random draw. */
bool wf_depends_on(const wf_value *x, const char *input);

#endif
