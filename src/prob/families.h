/* The built-in rows of wf_dist_families, and what their formulas share. */
#ifndef WF_PROB_FAMILIES_H
#define WF_PROB_FAMILIES_H

#include "src/prob/dist.h"

/* Each list ends with a row that has no name. */
extern const wf_dist_family wf_continuous_families[];
extern const wf_dist_family wf_discrete_families[];
extern const wf_dist_family wf_categorical_families[];
extern const wf_dist_family wf_multivariate_families[];
extern const wf_dist_family wf_mixture_families[];

bool wf_domain_ties_elements(wf_domain domain);
bool wf_domain_is_unsigned(wf_domain domain);

/* Whether it has a restriction of its own, whatever its parts have. */
static inline bool wf_dist_restricts(const wf_dist *dist)
{
    return dist->low || dist->high || dist->ordered;
}

/* A finished distribution of a built-in scalar family with two arguments. Errors go to the graph.
 */
wf_dist wf_dist_of(wf_graph *g, const char *family, wf_value *a, wf_value *b);
/* A draw of a part, with the dimensions of `shape` too. */
wf_value *wf_draw_part(wf_graph *g, const wf_dist *part, const char *site, const wf_shape *shape,
                       int tries);
/* A position along `dim`, from 0, with these chances. */
wf_value *wf_draw_position(wf_graph *g, const char *site, const wf_shape *shape, wf_value *chances,
                           wf_dim dim);
/* The log chances along its own dimension, from its argument `probs` or `logits`. */
wf_value *wf_log_chances(wf_graph *g, const wf_dist *d);

/* `x`, repeated along those of `dims` that it lacks. */
wf_value *wf_widen(wf_graph *g, wf_value *x, const wf_shape *dims);
/* The sum of that over `dims`, of which there may be none. */
wf_value *wf_sum_along(wf_graph *g, wf_value *x, const wf_shape *dims);
/* `x` with WF_OTHER_SIDE in place of `dim`; and on the diagonal of a matrix over the two. */
wf_value *wf_other_side(wf_graph *g, wf_value *x, wf_dim dim);
wf_value *wf_uncorrelated(wf_graph *g, wf_value *x, wf_dim dim);
/* weight x, and 0 where the weight is 0, whatever x is. */
wf_value *wf_weigh(wf_graph *g, wf_value *weight, wf_value *x);
wf_value *wf_log_factorial(wf_graph *g, wf_value *x);
/* a log(1 - p), accurate for tiny p, and 0 where a is 0. */
wf_value *wf_xlog1m(wf_graph *g, wf_value *a, wf_value *p);
/* Between `low` and `high`, evenly. */
wf_value *wf_uniform_between(wf_graph *g, const char *site, const wf_shape *shape, wf_value *low,
                             wf_value *high);

#endif
