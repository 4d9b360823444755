/* Constraining transforms: a sampler moves over all the reals, and these map them to a support. */
#ifndef WF_PROB_TRANSFORM_H
#define WF_PROB_TRANSFORM_H

#include "src/graph/graph.h"

typedef struct {
    wf_value *value;
    wf_value *log_jacobian; /* of each element; NULL if the transform is the identity */
} wf_constrained;

/* Maps `u` to between finite bounds, either of which may be NULL. Gradients flow through them. */
wf_constrained wf_constrain(wf_graph *g, wf_value *u, wf_value *low, wf_value *high);
/* Maps `u` to values that rise along a dimension, from above `low` if that is not NULL. */
wf_constrained wf_constrain_ordered(wf_graph *g, wf_value *u, wf_dim dim, wf_value *low);

#endif
