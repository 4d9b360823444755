/* What routers are written with. */
#ifndef WF_NN_ROUTER_PARTS_H
#define WF_NN_ROUTER_PARTS_H

#include "src/nn/averages.h"
#include "src/nn/router.h"

/* The rows of the table. `spec->x` is never NULL. */
wf_decision wf_route_mixtral(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_noisy_top_k(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_loss_free(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_switch(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_top2(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_gshard(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_expert_choice(wf_graph *g, const wf_router_spec *spec);
wf_decision wf_route_vq(wf_graph *g, const wf_router_spec *spec);

wf_dim wf_router_choice(const wf_router_spec *spec);
/* [batch..., length] */
wf_shape wf_router_tokens(const wf_router_spec *spec);
/* How many are real along the named dimensions; NULL names mean all. */
wf_value *wf_router_count(wf_graph *g, const wf_router_spec *spec, const wf_names *along);
/* cv_squared of the elements that a mask marks. */
wf_value *wf_masked_cv_squared(wf_graph *g, wf_value *x, wf_value *mask);

/* Scores `x` with the router's dense layer: sets the logits, and their softmax. */
wf_decision wf_router_score(wf_graph *g, const wf_router_spec *spec, wf_value *x, bool bias);
/* Picks the best k by `scores`, for every real token. */
void wf_router_pick(wf_graph *g, const wf_router_spec *spec, wf_value *scores, wf_decision *d);
/* factor * picks * the real tokens along `group` / experts, as float64. */
wf_value *wf_router_share(wf_graph *g, const wf_router_spec *spec, int64_t picks,
                          const wf_names *group);
/* With a capacity, keeps each expert's first picks of the batch, in the order of the tokens. */
void wf_router_limit(wf_graph *g, const wf_router_spec *spec, wf_decision *d);

/* The number of experts times the sum, over them, of the share of `picks` times the mean
 * probability (Fedus et al. 2021). It is 1 when they are even. */
wf_measure wf_switch_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d,
                          wf_value *picks);
/* cv_squared of each expert's summed gates (Shazeer et al. 2017). It is 0 when they are even. */
wf_measure wf_importance_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d);
/* Whichever of them the spec asks for. */
wf_measure wf_balance_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d);

/* The variable "name/part", which has no gradient, and its value after this step. */
wf_value *wf_router_state(wf_graph *g, const wf_router_spec *spec, const char *part,
                          wf_value *initial);
void wf_router_update(wf_graph *g, const wf_router_spec *spec, wf_value *state, wf_value *next);

#endif
