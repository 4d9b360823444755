/* Builders for the functions and draws that densities need and the basic ops cannot give
 * accurately. They follow the rules of build.h. */
#ifndef WF_GRAPH_SPECIAL_H
#define WF_GRAPH_SPECIAL_H

#include "src/graph/graph.h"

/* log(1 + x^2), even where x^2 overflows. */
wf_value *wf_log1p_square(wf_graph *g, wf_value *x);
/* The log of the beta function, even where one argument is huge. */
wf_value *wf_log_beta(wf_graph *g, wf_value *a, wf_value *b);
/* log P(low < z < high) for a standard normal z, even far in a tail. Bounds may be infinite. */
wf_value *wf_log_normal_mass(wf_graph *g, wf_value *low, wf_value *high);
wf_value *wf_atan(wf_graph *g, wf_value *x);
/* Of the standard normal: infinite at 0 and 1, and NaN beyond. */
wf_value *wf_normal_quantile(wf_graph *g, wf_value *p);

/* Draws of the given shape, keyed as wf_uniform's are. An invalid parameter gives NaN. They have
 * no gradient. */

/* The log of a gamma variate of rate 1; the variate itself underflows at small concentrations. */
wf_value *wf_log_gamma_draw(wf_graph *g, const char *site, const wf_shape *shape,
                            wf_value *concentration);
wf_value *wf_poisson_draw(wf_graph *g, const char *site, const wf_shape *shape, wf_value *rate);
wf_value *wf_binomial_draw(wf_graph *g, const char *site, const wf_shape *shape, wf_value *trials,
                           wf_value *prob);
/* A standard normal, given that it lies between the bounds. */
wf_value *wf_truncated_normal_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                   wf_value *low, wf_value *high);

#endif
