#include "src/nn/averages.h"

wf_value *wf_masked(wf_graph *g, wf_value *x, wf_value *mask)
{
    return mask ? wf_mul(g, x, mask) : x;
}

wf_value *wf_per_count(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_div(g, a, wf_maximum(g, b, wf_scalar(g, 1)));
}

wf_value *wf_moving_average(wf_graph *g, wf_value *old, wf_value *fresh, double decay)
{
    return wf_add(g, wf_scale(g, old, decay), wf_scale(g, fresh, 1 - decay));
}
