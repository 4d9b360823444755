#include "src/shard/known.h"

#include <math.h>

#include "src/graph/ops/rows.h"

typedef struct {
    double low; /* both are NaN if any element is, or if nothing is known */
    double high;
    bool whole;
} range;

static const range unknown = {NAN, NAN, false};

static bool is(const wf_value *x, const char *op)
{
    return wf_same(x->node->op->name, op);
}

static bool is_constant(const wf_value *x)
{
    return x->dtype == WF_FLOAT64 && (is(x, "fill") || is(x, "constant"));
}

static range range_of(const wf_value *x)
{
    const bool filled = is(x, "fill");
    const double *values =
        filled ? &x->node->attrs[2].real : wf_tensor_data(x->node->attrs[0].tensor);
    const int64_t count = filled ? 1 : wf_shape_count(&x->shape);
    range r = {INFINITY, -INFINITY, true};
    for (int64_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            return unknown;
        r.low = values[i] < r.low ? values[i] : r.low;
        r.high = values[i] > r.high ? values[i] : r.high;
        r.whole = r.whole && values[i] == floor(values[i]);
    }
    return r;
}

static int decide(bool always, bool never)
{
    if (always)
        return 1;
    return never ? 0 : -1;
}

int wf_known_truth(const wf_value *x)
{
    if (!(is(x, "gt") || is(x, "ge") || is(x, "eq")) || !is_constant(x->node->inputs[0]))
        return -1;
    const wf_value *first = x->node->inputs[0];
    const wf_value *second = x->node->inputs[1];
    if (is(x, "eq") && is(second, "floor") && second->node->inputs[0] == first)
        return decide(range_of(first).whole, false);
    if (!is_constant(second))
        return -1;
    const range a = range_of(first);
    const range b = range_of(second);
    if (is(x, "gt"))
        return decide(a.low > b.high, a.high <= b.low);
    if (is(x, "ge"))
        return decide(a.low >= b.high, a.high < b.low);
    return decide(a.low == b.high && a.high == b.low, a.low > b.high || a.high < b.low);
}
