/* What a joint says of its observations, given the values of its latent variables: the graph that a
 * run stores beside its target, so that a fit can be checked without the model's source. It has an
 * input for each variable that was fitted, by that variable's name, and exports
 *
 *     observed/NAME    an observed variable's value
 *     likelihood/NAME  its log density, for each event
 *     factor/NAME      the terms of a factor
 *     drawn/NAME       a draw of an observed variable, NaN where none was found in its support
 *
 * A graph for new data has no densities. Its drawn/NAME are also the derived values and the latent
 * variables that are drawn in any part, and kept/NAME are the others.
 *
 * An observed variable is drawn given the observed values of its parents. */
#ifndef WF_PROB_OUTCOMES_H
#define WF_PROB_OUTCOMES_H

#include "src/base/memory.h"
#include "src/prob/checks.h"
#include "src/prob/joint.h"
#include "src/run/recipe.h"

#define WF_OBSERVED "observed/"
#define WF_LIKELIHOOD "likelihood/"
#define WF_FACTOR "factor/"
#define WF_DRAWN "drawn/"
#define WF_KEPT "kept/"

/* Adds the graph to a recipe that has its target. */
bool wf_outcomes_save(const wf_joint *joint, wf_recipe *recipe, wf_error *err);
/* Returns a new graph. */
wf_graph *wf_outcomes_load(const wf_recipe *recipe, wf_error *err);

/* Returns a new graph, in which latent variables take their elements from `fitted`, which has
 * tensors [chain, draw, ...] or is NULL. What that lacks is drawn from its prior. A restricted
 * variable has that many `tries`. It adds what must hold of a draw to `checks`. */
wf_graph *wf_outcomes_anew(const wf_joint *joint, const wf_bundle *fitted, int tries,
                           wf_checks *checks, wf_error *err);

/* The exports of one group, by their components' names. Start from {0}, and free its `items`. */
typedef WF_LIST(wf_export) wf_outcome_list;

bool wf_outcomes_list(const wf_graph *g, const char *group, wf_outcome_list *list, wf_error *err);
void wf_outcome_export(wf_graph *g, const char *group, const char *name, wf_value *value);
/* Adds the value of each observed variable. */
bool wf_outcomes_observed(const wf_graph *g, wf_bundle *observed, wf_error *err);

#endif
