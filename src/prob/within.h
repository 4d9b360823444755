/* A joint's log density as part of another graph, such as a network's. */
#ifndef WF_PROB_WITHIN_H
#define WF_PROB_WITHIN_H

#include "src/prob/joint.h"

/* `values` has one of `g` for each component, or NULL where it is given or is no variable. They may
 * have dimensions that the joint lacks, such as a batch, along which the results then run. Sets
 * `parts` to what each variable and factor adds to the log density, in the real type of `g`, and to
 * NULL for a derived value. Invalid arguments of a distribution give NaN or an infinity. */
bool wf_joint_parts_within(const wf_joint *joint, wf_graph *g, wf_value *const *values,
                           wf_value **parts, wf_error *err);

#endif
