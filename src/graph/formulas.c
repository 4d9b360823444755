#include "src/graph/formulas.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/graph/scan.h"
#include "src/graph/special.h"

wf_value *wf_ceil(wf_graph *g, wf_value *x)
{
    return wf_sub(g, wf_scalar_like(g, x, 0), wf_floor(g, wf_neg(g, x)));
}

/* Adding a half before the floor would itself round. */
wf_value *wf_round(wf_graph *g, wf_value *x)
{
    wf_value *size = wf_abs(g, x);
    wf_value *whole = wf_floor(g, size);
    wf_value *up = wf_ge(g, wf_sub(g, size, whole), wf_scalar_like(g, size, 0.5));
    return wf_offset(g, wf_mul(g, wf_sign(g, x), wf_add(g, whole, up)), 0); /* not -0 */
}

wf_value *wf_tan(wf_graph *g, wf_value *x)
{
    return wf_div(g, wf_sin(g, x), wf_cos(g, x));
}

wf_value *wf_logit(wf_graph *g, wf_value *p)
{
    return wf_sub(g, wf_log(g, p), wf_log1p(g, wf_neg(g, p)));
}

wf_value *wf_log_sigmoid(wf_graph *g, wf_value *x)
{
    return wf_neg(g, wf_softplus(g, wf_neg(g, x)));
}

wf_value *wf_log1m_exp(wf_graph *g, wf_value *x)
{
    return wf_where(g, wf_gt(g, x, wf_scalar_like(g, x, -M_LN2)),
                    wf_log(g, wf_neg(g, wf_expm1(g, x))), wf_log1p(g, wf_neg(g, wf_exp(g, x))));
}

wf_value *wf_log_normal_cdf(wf_graph *g, wf_value *x)
{
    return wf_log_normal_mass(g, wf_scalar_like(g, x, -INFINITY), x);
}

wf_value *wf_normal_cdf(wf_graph *g, wf_value *x)
{
    return wf_exp(g, wf_log_normal_cdf(g, x));
}

/* The larger is taken out, unless it is infinite. */
wf_value *wf_log_add_exp(wf_graph *g, wf_value *a, wf_value *b)
{
    wf_value *top = wf_stop_gradient(g, wf_maximum(g, a, b));
    wf_value *infinite = wf_eq(g, wf_abs(g, top), wf_scalar_like(g, top, INFINITY));
    wf_value *shift = wf_where(g, infinite, wf_scalar_like(g, top, 0), top);
    wf_value *sum = wf_add(g, wf_exp(g, wf_sub(g, a, shift)), wf_exp(g, wf_sub(g, b, shift)));
    return wf_add(g, wf_log(g, sum), shift);
}

wf_value *wf_variance(wf_graph *g, wf_value *x, const wf_names *names)
{
    wf_value *squares = wf_square(g, wf_sub(g, x, wf_mean(g, x, names)));
    return wf_div(g, wf_sum(g, squares, names), wf_offset(g, wf_size(g, squares, names), -1));
}

wf_value *wf_deviation(wf_graph *g, wf_value *x, const wf_names *names)
{
    return wf_sqrt(g, wf_variance(g, x, names));
}

/* False, with the graph's error set, if `x` lacks it. */
static bool find_dim(wf_graph *g, const wf_value *x, const char *name, wf_dim *dim)
{
    wf_error err;
    const int position = x ? wf_shape_require(&x->shape, name, &err) : -1;
    if (position >= 0)
        *dim = x->shape.dims[position];
    else if (x)
        wf_graph_reject(g, &err);
    return position >= 0;
}

/* A scan, unlike a sum of logs, is exact, and has the right gradient where a factor is 0. */
static wf_value *multiply_along(wf_graph *g, wf_value *x, const char *name, wf_value **running)
{
    *running = NULL;
    if (!wf_promote(g, &x, 1))
        return NULL;
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(name));
    wf_scan *scan = wf_scan_begin(g, name, false);
    wf_value *product = wf_scan_carry(scan, wf_fill(g, x->dtype, &others, 1));
    wf_value *next = wf_mul(wf_scan_body(scan), product, wf_scan_each(scan, x));
    wf_value *last = NULL;
    wf_scan_end(scan, &next, &next, 1, &last, running);
    return last;
}

wf_value *wf_prod(wf_graph *g, wf_value *x, const wf_names *names)
{
    wf_value *running;
    for (int i = 0; i < names->count; i++)
        x = multiply_along(g, x, names->names[i], &running);
    return x;
}

wf_value *wf_cumprod(wf_graph *g, wf_value *x, const char *name)
{
    wf_value *running;
    return multiply_along(g, x, name, &running) ? wf_broadcast(g, running, &x->shape) : NULL;
}

wf_value *wf_log_softmax(wf_graph *g, wf_value *x, const char *name)
{
    wf_value *shifted = wf_sub(g, x, wf_stop_gradient(g, wf_max(g, x, WF_NAMES(name))));
    return wf_sub(g, shifted, wf_log(g, wf_sum(g, wf_exp(g, shifted), WF_NAMES(name))));
}

wf_value *wf_differences(wf_graph *g, wf_value *x, const char *name)
{
    wf_dim dim;
    if (!find_dim(g, x, name, &dim))
        return NULL;
    if (dim.size == 0)
        return x;
    return wf_sub(g, wf_slice(g, x, name, 1, dim.size - 1), wf_slice(g, x, name, 0, dim.size - 1));
}

/* The labels would no longer be true, so they are dropped. */
wf_value *wf_reverse(wf_graph *g, wf_value *x, const char *name)
{
    wf_dim dim;
    if (!find_dim(g, x, name, &dim))
        return NULL;
    wf_value *ids = wf_cast(g, wf_range(g, (wf_dim){dim.name, dim.size}), WF_FLOAT64);
    wf_value *reversed = wf_gather(g, x, wf_offset(g, wf_neg(g, ids), (double)dim.size - 1), name);
    wf_shape shape = x->shape;
    shape.dims[wf_shape_find(&shape, name)].labels = NULL;
    return wf_broadcast(g, reversed, &shape);
}

wf_value *wf_positions(wf_graph *g, wf_dim dim)
{
    return wf_offset(g, wf_range(g, dim), 1);
}

wf_value *wf_argmax(wf_graph *g, wf_value *x, const char *name)
{
    if (!wf_promote(g, &x, 1))
        return NULL;
    const wf_phrase best = wf_format("%s'", name);
    wf_value *ids = wf_top_k(g, x, name, (wf_dim){best.text, 1});
    return wf_offset(g, wf_reshape(g, ids, WF_NAMES(best.text), WF_SCALAR), 1);
}

/* By halves, so that an element is copied only log(count) times. */
wf_value *wf_join(wf_graph *g, wf_value *const *parts, int64_t count, const char *name)
{
    if (count > 1)
        return wf_concat(g, wf_join(g, parts, count / 2, name),
                         wf_join(g, parts + count / 2, count - count / 2, name), name);
    if (!parts[0] || wf_shape_find(&parts[0]->shape, name) >= 0)
        return parts[0];
    return wf_reshape(g, parts[0], &(wf_names){0}, WF_SHAPE({name, 1}));
}

wf_value *wf_stack(wf_graph *g, wf_value *const *parts, int64_t count, const char *name)
{
    for (int64_t i = 0; i < count; i++)
        if (parts[i] && wf_shape_find(&parts[i]->shape, name) >= 0)
            return wf_graph_fail(g,
                                 "stack: %s has '%s' already; choose a new name, or use concat "
                                 "to lengthen it",
                                 wf_shape_text(&parts[i]->shape).text, name);
    wf_value *joined = wf_join(g, parts, count, name);
    if (!joined)
        return NULL;
    const wf_shape others = wf_shape_without(&joined->shape, WF_NAMES(name));
    wf_shape shape = wf_shape_only(&joined->shape, WF_NAMES(name));
    wf_error err;
    return wf_shape_extend(&shape, &others, &err) ? wf_broadcast(g, joined, &shape)
                                                  : wf_graph_reject(g, &err);
}

wf_value *wf_sum_by(wf_graph *g, wf_value *x, wf_value *ids, wf_dim groups)
{
    if (!x || !ids)
        return NULL;
    const wf_shape others = wf_shape_minus(&x->shape, &ids->shape);
    wf_shape table = {1, {groups}};
    wf_error err;
    if (!wf_shape_extend(&table, &others, &err))
        return wf_graph_reject(g, &err);
    return wf_scatter_add(g, x, ids, groups.name, &table);
}

/* Two shifts, each zero where the other is not, so that only what crosses a stripe is sent. */
wf_value *wf_roll(wf_graph *g, wf_value *x, const char *name, int64_t by)
{
    const int64_t size = x ? wf_shape_size(&x->shape, name) : 0;
    if (size == 0 || by % size == 0)
        return wf_shift(g, x, name, 0, 0);
    const int64_t ahead = (by % size + size) % size;
    wf_value *real = wf_dtype_is_real(x->dtype) ? x : wf_cast(g, x, WF_FLOAT64);
    wf_value *kept = wf_shift(g, real, name, ahead, 0);
    return wf_cast(g, wf_add(g, kept, wf_shift(g, real, name, ahead - size, 0)), x->dtype);
}
