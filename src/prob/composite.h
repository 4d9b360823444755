/* Families that are made of other distributions: mixtures, and maps of one distribution. */
#ifndef WF_PROB_COMPOSITE_H
#define WF_PROB_COMPOSITE_H

#include "src/prob/dist.h"

/* The argument holds the components' chances, or their logits. There is a part for each, or else
 * one part that has them all along the family's own dimension. */
extern const wf_dist_family wf_mixture_family;
extern const wf_dist_family wf_mixture_logit_family;

/* Makes `value` the element of `stack` at a position along `dim`. A NULL stack starts one. */
wf_value *wf_stack_put(wf_graph *g, wf_value *stack, wf_dim dim, int position, wf_value *value);

/* Maps of one part. */
extern const wf_dist_family wf_affine_family;
extern const wf_dist_family wf_exp_family;
extern const wf_dist_family wf_sigmoid_family;
extern const wf_dist_family wf_softplus_family;
/* Along one dimension. Its settings are a wf_order that is not random. */
extern const wf_dist_family wf_permutation_family;

/* A map by the distribution's `function`, which takes this many arguments after the value. */
const wf_dist_family *wf_function_family(int arg_count);
/* A function is a graph of its own, on scalars. These are its inputs: 0 for the value, and then the
 * arguments. */
wf_value *wf_function_input(wf_graph *function, int index);
/* Takes a monotone function of those and its inverse, and differentiates them. */
bool wf_function_finish(wf_graph *function, wf_value *forward, wf_value *inverse, wf_error *err);

/* The same for a function that mixes the elements along its layer's dimensions. Its graph is on
 * tensors of the given shapes, and is applied to each case along any further dimensions. */
const wf_dist_family *wf_mixing_family(int arg_count);
wf_value *wf_mixing_value(wf_graph *function, const wf_shape *shape);
wf_value *wf_mixing_argument(wf_graph *function, int index, const wf_shape *shape);
/* Takes what the function and its inverse make of that value, and their log-determinants, which are
 * summed over any of `along` that they have. */
bool wf_mixing_finish(wf_graph *function, const wf_shape *along, wf_constrained forward,
                      wf_constrained inverse, wf_error *err);

#endif
