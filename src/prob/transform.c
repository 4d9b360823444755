#include "src/prob/transform.h"

#include "src/graph/build.h"

static wf_constrained to_interval(wf_graph *g, wf_value *u, wf_value *low, wf_value *high)
{
    wf_value *width = wf_sub(g, high, low);
    wf_value *sides = wf_add(g, wf_softplus(g, u), wf_softplus(g, wf_neg(g, u)));
    return (wf_constrained){wf_add(g, low, wf_mul(g, width, wf_sigmoid(g, u))),
                            wf_sub(g, wf_log(g, width), sides)};
}

wf_constrained wf_constrain(wf_graph *g, wf_value *u, wf_value *low, wf_value *high)
{
    if (low && high)
        return to_interval(g, u, low, high);
    if (low)
        return (wf_constrained){wf_add(g, low, wf_exp(g, u)), u};
    if (high)
        return (wf_constrained){wf_sub(g, high, wf_exp(g, u)), u};
    return (wf_constrained){u, NULL};
}

wf_constrained wf_constrain_ordered(wf_graph *g, wf_value *u, wf_dim dim, wf_value *low)
{
    if (low)
        return (wf_constrained){wf_add(g, low, wf_cumsum(g, wf_exp(g, u), dim.name, false)), u};
    wf_value *later = wf_gt(g, wf_range(g, dim), wf_scalar(g, 0));
    /* The first element is kept from exp, where it might overflow and spoil the gradient. */
    wf_value *log_gaps = wf_where(g, later, u, wf_scalar(g, 0));
    wf_value *steps = wf_where(g, later, wf_exp(g, log_gaps), u);
    return (wf_constrained){wf_cumsum(g, steps, dim.name, false), log_gaps};
}
