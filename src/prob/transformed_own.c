/* The user's own maps. The graph of one exports each direction's value, and then its log slope. */
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/graph/variables.h"
#include "src/graph/widen.h"
#include "src/prob/composite.h"
#include "src/prob/families.h"
#include "src/prob/inline.h"
#include "src/prob/reversible.h"

static const char *const input_names[1 + WF_MAX_DIST_ARGS] = {"x", "a", "b", "c", "d"};

static wf_phrase slope_name(const char *direction)
{
    return wf_format("%s slope", direction);
}

/* The value, and then the arguments. Returns how many they are. */
static int list_inputs(wf_value *x, const wf_dist *d, wf_value **values)
{
    values[0] = x;
    memcpy(values + 1, d->args, sizeof d->args);
    return 1 + wf_dist_arg_count(d->family);
}

static void find_results(const wf_dist *d, const char *direction, wf_value **results)
{
    results[0] = wf_graph_exported(d->function, direction);
    results[1] = wf_graph_exported(d->function, slope_name(direction).text);
}

/* A wrong inverse, or a function that folds, would give a wrong density and no other sign. */
static wf_requirement require_inverse(wf_graph *g, const wf_dist *d)
{
    wf_value *x = wf_probes(g, d->parts, -0.7, 0.4);
    wf_value *back = wf_reversible_reverse(g, d, wf_reversible_forward(g, d, x).value).value;
    wf_value *miss = wf_div(g, wf_abs(g, wf_sub(g, back, x)), wf_offset(g, wf_abs(g, x), 1));
    miss = wf_where(g, wf_eq(g, x, x), miss, wf_scalar(g, 0));
    return (wf_requirement){miss, wf_gt(g, wf_scalar(g, 1e-4), miss), "the error of inverse(f(x))",
                            d->family->mixes
                                ? "0: the second function must undo the first"
                                : "0: the function must be monotone, and the second its inverse",
                            WF_DOMAIN_OTHER};
}

static wf_moments own_moments(wf_graph *g, const wf_dist *d)
{
    const wf_value *slope = wf_graph_exported(d->function, slope_name("forward").text);
    const bool is_constant = !wf_depends_on(slope, input_names[0]);
    return (wf_moments){.entropy = is_constant ? wf_shifted_entropy(g, d) : NULL};
}

#define ROWS(...)                                                                             \
    {                                                                                         \
        {__VA_ARGS__}, {__VA_ARGS__, .args = {{"a"}}}, {__VA_ARGS__, .args = {{"a"}, {"b"}}}, \
            {__VA_ARGS__, .args = {{"a"}, {"b"}, {"c"}}},                                     \
            {__VA_ARGS__, .args = {{"a"}, {"b"}, {"c"}, {"d"}}},                              \
    }

/* Of each element */

wf_value *wf_function_input(wf_graph *function, int index)
{
    return wf_input(function, input_names[index], WF_FLOAT64, WF_SCALAR);
}

static void export_direction(wf_graph *function, const char *name, wf_value *y)
{
    wf_value *x = wf_function_input(function, 0);
    wf_value *slope = NULL;
    y = wf_cast(function, y, WF_FLOAT64);
    wf_gradients(function, &y, NULL, 1, &x, 1, &slope);
    wf_graph_export(function, name, y);
    wf_graph_export(function, slope_name(name).text, wf_log(function, wf_abs(function, slope)));
}

bool wf_function_finish(wf_graph *function, wf_value *forward, wf_value *inverse, wf_error *err)
{
    for (int i = 0; i < wf_graph_node_count(function); i++) {
        const wf_shape *shape = &wf_graph_node(function, i)->outputs->shape;
        if (shape->rank > 0)
            return wf_fail(err,
                           "a transform works on one element at a time, but this one uses a tensor "
                           "%s; pass that as an argument, as in d:transform(f, inverse, tensor)",
                           wf_shape_text(shape).text);
    }
    export_direction(function, "forward", forward);
    export_direction(function, "inverse", inverse);
    return wf_graph_check(function, err);
}

static wf_constrained apply(wf_graph *g, wf_value *x, const wf_dist *d, const char *direction)
{
    wf_value *values[WF_COUNT(input_names)];
    const wf_inlining how = {d->function, input_names, values, list_inputs(x, d, values)};
    wf_value *results[2];
    find_results(d, direction, results);
    wf_inline(g, &how, results, 2, results);
    return (wf_constrained){wf_cast(g, results[0], wf_graph_real(g)),
                            wf_cast(g, results[1], wf_graph_real(g))};
}

static wf_constrained function_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return apply(g, x, d, "forward");
}

static wf_constrained function_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return apply(g, y, d, "inverse");
}

const wf_dist_family *wf_function_family(int arg_count)
{
    static const wf_dist_family rows[1 + WF_MAX_DIST_ARGS] =
        ROWS(.name = "transform", .require = require_inverse, .moments = own_moments,
             WF_MAP_ROW(function));
    return &rows[arg_count];
}

/* Of whole events */

wf_value *wf_mixing_value(wf_graph *function, const wf_shape *shape)
{
    wf_value *x = wf_input(function, input_names[0], wf_graph_real(function), shape);
    wf_graph_export(function, input_names[0], x);
    return x;
}

wf_value *wf_mixing_argument(wf_graph *function, int index, const wf_shape *shape)
{
    wf_value *x = wf_input(function, input_names[1 + index], wf_graph_real(function), shape);
    wf_graph_export(function, input_names[1 + index], x);
    return x;
}

/* The log-determinant is divided among the elements, to give a term for each. */
static void export_mixing(wf_graph *function, const wf_shape *along, const char *name,
                          wf_constrained y)
{
    const wf_shape *shape = &wf_graph_exported(function, input_names[0])->shape;
    if (y.value->shape.rank != shape->rank || !wf_shape_covers(shape, &y.value->shape) ||
        !wf_shape_covers(shape, &y.log_jacobian->shape))
        wf_graph_fail(function,
                      "its %s function turns %s into %s, with a log-determinant %s; neither may "
                      "have another dimension, and the value must keep them all",
                      name, wf_shape_text(shape).text, wf_shape_text(&y.value->shape).text,
                      wf_shape_text(&y.log_jacobian->shape).text);
    const wf_shape event = wf_shape_common(shape, along);
    const wf_shape summed = wf_shape_common(&y.log_jacobian->shape, along);
    wf_value *total = wf_sum_along(function, y.log_jacobian, &summed);
    wf_graph_export(function, name, wf_broadcast(function, y.value, shape));
    wf_graph_export(function, slope_name(name).text,
                    wf_scale(function, total, 1 / (double)wf_shape_count(&event)));
}

static bool is_input(const wf_export *e)
{
    return wf_value_is_input(e->value) && wf_same(e->name, wf_value_name(e->value));
}

/* Something that the layers in a function have to tell the user, whatever the data. */
static bool is_notice(const wf_export *e)
{
    return wf_starts_with(e->name, "notice/");
}

static void pass_on_notices(wf_graph *model, const wf_graph *function)
{
    int count;
    const wf_export *exports = wf_graph_exports(function, &count);
    for (int i = 0; i < count; i++)
        if (is_notice(&exports[i]))
            wf_graph_export(model, exports[i].name, wf_scalar(model, 1));
}

bool wf_mixing_finish(wf_graph *function, const wf_shape *along, wf_constrained forward,
                      wf_constrained inverse, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(function, &count);
    for (int i = 0; i < count; i++)
        if (!is_input(&exports[i]) && !is_notice(&exports[i]))
            return wf_fail(err,
                           "its functions can only compute, but they give the run '%s'; keep "
                           "logs, updates, K-FAC's options and ActNorm outside them",
                           exports[i].name);
    export_mixing(function, along, "forward", forward);
    export_mixing(function, along, "inverse", inverse);
    return wf_graph_check(function, err);
}

static void check_cases(wf_graph *g, const wf_graph *function, const wf_shape *cases)
{
    for (int id = 0; id < wf_graph_node_count(function); id++) {
        const wf_shape both = wf_shape_common(cases, &wf_graph_node(function, id)->outputs->shape);
        if (both.rank > 0)
            wf_graph_fail(g,
                          "the layer's functions use a dimension '%s', which its value has too; "
                          "rename one of them, or add it to `along`",
                          both.dims[0].name);
    }
}

/* Builds the function in `wide`, on inputs that have the dimensions of `values` too. */
static void widen(wf_graph *wide, const wf_graph *function, wf_value **values, int count,
                  wf_value **results)
{
    wf_shape cases = {0};
    wf_error err;
    for (int i = 0; i < count; i++) {
        const wf_shape *traced = &wf_graph_exported(function, input_names[i])->shape;
        const wf_shape more = wf_shape_minus(&values[i]->shape, traced);
        if (!wf_shape_merge(&cases, &more, &err))
            wf_graph_reject(wide, &err);
    }
    check_cases(wide, function, &cases);
    wf_copy copy = wf_widening(function, wide, &cases);
    for (int i = 0; i < count; i++) {
        const wf_value *traced = wf_graph_exported(function, input_names[i]);
        wf_value *input = wf_input(wide, input_names[i], traced->dtype, &values[i]->shape);
        wf_widening_bind(&copy, traced, wf_widen(wide, input, &traced->shape));
    }
    wf_copy_values(&copy, results, 2, results);
    wf_copy_finish(&copy);
}

static wf_constrained mix(wf_graph *g, wf_value *x, const wf_dist *d, const char *direction)
{
    wf_error err;
    wf_graph *wide = wf_graph_new(wf_graph_real(d->function), &err);
    if (!wide)
        return (wf_constrained){wf_graph_reject(g, &err)};
    wf_value *values[WF_COUNT(input_names)];
    const int count = list_inputs(x, d, values);
    wf_value *results[2];
    find_results(d, direction, results);
    widen(wide, d->function, values, count, results);
    wf_inline(g, &(wf_inlining){wide, input_names, values, count, .retyped = true}, results, 2,
              results);
    wf_graph_free(wide);
    pass_on_notices(wf_graph_outermost(g), d->function);
    return (wf_constrained){results[0], results[1]};
}

static wf_constrained mixing_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return mix(g, x, d, "forward");
}

static wf_constrained mixing_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return mix(g, y, d, "inverse");
}

/* The dimensions of an argument that the function sees are its to use up. */
static bool mixing_assemble(wf_dist *d, wf_error *err)
{
    d->shape = d->over;
    bool ok = wf_shape_merge(&d->shape, &d->parts->shape, err);
    for (int i = 0; ok && i < wf_dist_arg_count(d->family); i++) {
        const wf_shape *seen = &wf_graph_exported(d->function, input_names[1 + i])->shape;
        const wf_shape cases = wf_shape_minus(&d->args[i]->shape, seen);
        ok = wf_shape_merge(&d->shape, &cases, err);
    }
    return ok && wf_map_assemble(d, err);
}

const wf_dist_family *wf_mixing_family(int arg_count)
{
    static const wf_dist_family rows[1 + WF_MAX_DIST_ARGS] =
        ROWS(.name = "reversible", .require = require_inverse, .moments = own_moments,
             .inside = wf_map_inside, .must = "a value that the map can give",
             .log_density = wf_map_density, .assemble = mixing_assemble, .forward = mixing_forward,
             .inverse = mixing_inverse, .mixes = true);
    return &rows[arg_count];
}
