/* A joint's posterior as a density over unconstrained reals: the graph that a run stores, and that
 * samplers move over. Observed values are its constants, and it exports
 *
 *     log_prob      the log density, Jacobians included; not finite where an argument is invalid
 *     log_jacobian  the sum of those Jacobians' logs, which a posterior mode leaves out
 *     free/NAME     the input that stands for a latent variable, in that variable's shape
 *     value/NAME    a latent variable or a derived value, as it is reported
 *     terms/NAME    what each element of a variable or a factor adds, to explain a failure
 *     holds/WHAT    0 or 1 for each element of an argument that a latent value can make invalid
 *     checked/WHAT  that argument; WHAT is "NAME|family|argument|what it must be" */
#ifndef WF_PROB_TARGET_H
#define WF_PROB_TARGET_H

#include "src/base/memory.h"
#include "src/prob/joint.h"

/* Returns a new graph. Whatever can be checked without a latent value, such as the data, is. */
wf_graph *wf_joint_target(const wf_joint *joint, wf_error *err);

/* Values of a target with their components' names, in the model's order. */
typedef struct {
    int count;
    const char **names;
    wf_value **values;
} wf_target_list;

typedef struct {
    wf_graph *graph;
    wf_value *log_prob;
    wf_value *log_jacobian;
    wf_target_list free;
    wf_target_list values;
    wf_target_list terms;
    int64_t size; /* of the vector that is all the free values, one after another */
    wf_arena memory;
} wf_target;

/* Takes over the graph, which may be NULL after a failure, and checks that it is a target. End with
 * wf_target_close, whatever the outcome. */
bool wf_target_open(wf_target *target, wf_graph *graph, wf_error *err);
void wf_target_close(wf_target *target);

/* Adds each free value of a whole vector to the feeds. */
bool wf_target_feed(const wf_target *target, const double *u, wf_bundle *feeds, wf_error *err);
/* Adds to `err` what makes the density or its gradient not finite at that vector. */
void wf_target_explain(const wf_target *target, const double *u, wf_error *err);

#endif
