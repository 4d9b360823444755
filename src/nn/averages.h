/* Masks and running means, for layers that keep statistics. They follow the rules of graph.h. */
#ifndef WF_NN_AVERAGES_H
#define WF_NN_AVERAGES_H

#include "src/graph/build.h"

/* x times a mask, which may be NULL. */
wf_value *wf_masked(wf_graph *g, wf_value *x, wf_value *mask);
/* a / b for a count b, which is taken as 1 if it is 0. */
wf_value *wf_per_count(wf_graph *g, wf_value *a, wf_value *b);
/* decay * old + (1 - decay) * fresh */
wf_value *wf_moving_average(wf_graph *g, wf_value *old, wf_value *fresh, double decay);

#endif
