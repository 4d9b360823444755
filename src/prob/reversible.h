/* Reversible layers. One is a wf_dist whose family has `forward`: with a part it is a transformed
 * distribution, and without one it serves for tensors. Reversing it is a flag of its `layer`, and a
 * chain is one applied to the result of another. These follow the rules of graph.h. */
#ifndef WF_PROB_REVERSIBLE_H
#define WF_PROB_REVERSIBLE_H

#include "src/prob/dist.h"

/* f(x) with terms of log|det df/dx|, and the inverse with terms of its own log-determinant. There
 * is a term for each element, but they may lack dimensions along which they are equal. */
wf_constrained wf_reversible_forward(wf_graph *g, const wf_dist *layer, wf_value *x);
wf_constrained wf_reversible_reverse(wf_graph *g, const wf_dist *layer, wf_value *y);

/* A value on its way through a chain. Start with no `log_det`. */
typedef struct {
    wf_value *value;
    wf_value *log_det;
} wf_flowing;

/* Takes it forward through one more layer, whose terms are summed over `example`. */
wf_flowing wf_reversible_pass(wf_graph *g, const wf_dist *layer, wf_flowing so_far,
                              const wf_names *example);

/* Whether a layer in it may have weights, and has been given none. */
bool wf_dist_may_learn(const wf_dist *dist);
/* Fails, saying how to give them, if `g` has a layer's weights as variables. Only a network can. */
void wf_refuse_variables(wf_graph *g);

/* For the rows of maps */

#define WF_MAP_ROW(map)                                                                   \
    .inside = wf_map_inside, .must = "a value that the map can give",                     \
    .log_density = wf_map_density, .assemble = wf_map_assemble, .forward = map##_forward, \
    .inverse = map##_inverse

wf_value *wf_map_inside(wf_graph *g, wf_value *y, const wf_dist *d);
wf_value *wf_map_density(wf_graph *g, wf_value *y, const wf_dist *d);
/* Checks that the part has a density to carry over, and then settles. */
bool wf_map_assemble(wf_dist *d, wf_error *err);
/* Finds the sizes of the layer's dimensions, and the event. */
bool wf_map_settle(wf_dist *d, wf_error *err);

/* From a term for each event of the part to one for each event of `d`. */
wf_value *wf_join_events(wf_graph *g, const wf_dist *d, wf_value *terms);
/* All NULL if the part has none. */
wf_moments wf_part_moments(wf_graph *g, const wf_dist *d);
/* Of a map whose log-determinant is the same everywhere; NULL if the part's is unknown. */
wf_value *wf_shifted_entropy(wf_graph *g, const wf_dist *d);
/* Of a map that is linear in each element, with that slope. */
wf_moments wf_linear_moments(wf_graph *g, const wf_dist *d, wf_value *slope);
/* Two points of the support along a new dimension, from two free values; NaN if none is known. */
wf_value *wf_probes(wf_graph *g, const wf_dist *d, double first, double second);

#endif
