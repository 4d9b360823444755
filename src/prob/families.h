/* The built-in rows of wf_dist_families, and what their formulas share. */
#ifndef WF_PROB_FAMILIES_H
#define WF_PROB_FAMILIES_H

#include "src/prob/dist.h"

/* Each list ends with a row that has no name. */
extern const wf_dist_family wf_continuous_families[];
extern const wf_dist_family wf_discrete_families[];

/* a log(1 - p), accurate for tiny p, and 0 where a is 0. */
wf_value *wf_xlog1m(wf_graph *g, wf_value *a, wf_value *p);
/* Between `low` and `high`, evenly. */
wf_value *wf_uniform_between(wf_graph *g, const char *site, const wf_shape *shape, wf_value *low,
                             wf_value *high);

#endif
