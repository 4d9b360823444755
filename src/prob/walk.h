/* The one way to use a joint: go through its components in order, build each again in another
 * graph, choose each variable's value, and pass it on. */
#ifndef WF_PROB_WALK_H
#define WF_PROB_WALK_H

#include "src/prob/joint.h"

/* Gives the value of a variable whose distribution has just been built in `g`, in that
 * distribution's shape and the graph's real type. Errors go to the graph. */
typedef wf_value *wf_chooser(wf_graph *g, const wf_component *variable, void *context);

/* Returns the components as they are in `g`, for free(). Their `given` tensors are borrowed. */
wf_component *wf_joint_walk(const wf_joint *joint, wf_graph *g, wf_chooser *choose, void *context,
                            int *count, wf_error *err);

/* `x` in the type and shape of the variable. */
wf_value *wf_component_fit(wf_graph *g, const wf_component *variable, wf_value *x);
/* What a variable or a factor adds to the log density, for each element; NULL for a derived value.
 */
wf_value *wf_component_terms(wf_graph *g, const wf_component *component);

#endif
