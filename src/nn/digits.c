/* The arithmetic is in float64, which holds every int32. */
#include "src/nn/digits.h"

#include <inttypes.h>
#include <math.h>

#define INT32_VALUES 0x1p31 /* that are not negative */
#define HUGE_PLACE 0x1p62   /* stands for all higher ones, which give the same digits */

enum { MOST_BASE = 1 << 24 }; /* float32 holds its digits */

/* 1, base, base^2, ... */
static wf_value *places_of(wf_graph *g, wf_dim digit, int64_t base)
{
    wf_error err = {0};
    if (base < 2 || base > MOST_BASE)
        return wf_graph_fail(g, "the base is %" PRId64 ", but must be from 2 to %d", base,
                             MOST_BASE);
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE(digit), NULL, &err);
    if (!t)
        return wf_graph_fail(g, "%s", err.message);
    double *places = wf_tensor_edit(t);
    for (int64_t i = 0; i < digit.size; i++)
        places[i] = i == 0 ? 1 : fmin(places[i - 1] * (double)base, HUGE_PLACE);
    wf_value *constant = wf_constant(g, t);
    wf_tensor_unref(t);
    return constant;
}

wf_value *wf_int_to_bit(wf_graph *g, wf_value *x, wf_dim digit, int64_t base)
{
    wf_error err = {0};
    if (!x)
        return NULL;
    wf_shape shape = x->shape;
    if (!wf_shape_append(&shape, digit, &err))
        return wf_graph_fail(g, "int_to_bit: %s", err.message);
    wf_value *exact = wf_cast(g, wf_stop_gradient(g, x), WF_FLOAT64);
    wf_value *shifted = wf_floor(g, wf_div(g, exact, places_of(g, digit, base)));
    wf_value *higher = wf_floor(g, wf_div(g, shifted, wf_scalar_like(g, exact, (double)base)));
    wf_value *digits = wf_sub(g, shifted, wf_scale(g, higher, (double)base));
    return wf_broadcast(g, wf_cast(g, digits, wf_graph_real(g)), &shape);
}

wf_value *wf_bit_to_int(wf_graph *g, wf_value *digits, const char *digit, int64_t base)
{
    wf_error err = {0};
    if (!digits)
        return NULL;
    if (wf_shape_require(&digits->shape, digit, &err) < 0)
        return wf_graph_fail(g, "bit_to_int: %s", err.message);
    const wf_dim dim = wf_shape_dim(&digits->shape, digit);
    wf_value *places = places_of(g, dim, base);
    if (places && pow((double)base, (double)dim.size) > INT32_VALUES)
        return wf_graph_fail(
            g, "bit_to_int: found %" PRId64 " digits, but int32 has room for %d in base %" PRId64,
            dim.size, (int)(log2(INT32_VALUES) / log2((double)base)), base);
    wf_value *exact = wf_cast(g, wf_stop_gradient(g, digits), WF_FLOAT64);
    wf_value *cut = wf_mul(g, wf_sign(g, exact), wf_floor(g, wf_abs(g, exact)));
    return wf_cast(g, wf_sum(g, wf_mul(g, cut, places), WF_NAMES(digit)), WF_INT32);
}
