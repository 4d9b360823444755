/* The user's own maps. The graph of one exports each direction's value, and then its log slope. */
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/graph/variables.h"
#include "src/prob/composite.h"
#include "src/prob/families.h"
#include "src/prob/inline.h"
#include "src/prob/reversible.h"

static const char *const input_names[1 + WF_MAX_DIST_ARGS] = {"x", "a", "b", "c", "d"};

static wf_phrase slope_name(const char *direction)
{
    return wf_format("%s slope", direction);
}

static wf_constrained inline_direction(wf_graph *g, wf_inlining how, wf_value *x, const wf_dist *d,
                                       const char *direction)
{
    how.function = d->function;
    how.names = input_names;
    how.values = (wf_value *[]){x, d->args[0], d->args[1], d->args[2], d->args[3]};
    how.count = 1 + wf_dist_arg_count(d->family);
    wf_value *results[] = {wf_graph_exported(d->function, direction),
                           wf_graph_exported(d->function, slope_name(direction).text)};
    wf_inline(g, &how, results, 2, results);
    return (wf_constrained){wf_cast(g, results[0], wf_graph_real(g)),
                            wf_cast(g, results[1], wf_graph_real(g))};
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

static wf_constrained function_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return inline_direction(g, (wf_inlining){0}, x, d, "forward");
}

static wf_constrained function_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return inline_direction(g, (wf_inlining){0}, y, d, "inverse");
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
    wf_shape all = {1, {{WF_EXAMPLES, 2}}};
    wf_error err;
    if (!wf_shape_extend(&all, shape, &err))
        return wf_graph_reject(function, &err);
    wf_value *x = wf_input(function, input_names[0], wf_graph_real(function), &all);
    wf_graph_export(function, input_names[0], x);
    return x;
}

wf_value *wf_mixing_argument(wf_graph *function, int index, const wf_shape *shape)
{
    return wf_input(function, input_names[1 + index], wf_graph_real(function), shape);
}

static bool has_examples(const wf_value *x)
{
    return wf_shape_find(&x->shape, WF_EXAMPLES) >= 0;
}

static void check_examples_stay_apart(wf_graph *function)
{
    for (int id = 0; id < wf_graph_node_count(function); id++) {
        const wf_node *node = wf_graph_node(function, id);
        for (int i = 0; i < node->input_count; i++)
            if (wf_node_reads(node, i) && has_examples(node->inputs[i]) &&
                !has_examples(node->outputs))
                wf_graph_fail(function,
                              "its %s at %s is over all examples, but a layer takes each by "
                              "itself; name the dimensions, as in x:sum(\"feature\")",
                              node->op->name, node->scope);
    }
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
        if (!wf_same(exports[i].name, input_names[0]) && !is_notice(&exports[i]))
            return wf_fail(err,
                           "its functions can only compute, but they give the run '%s'; keep "
                           "logs, updates, K-FAC's options and ActNorm outside them",
                           exports[i].name);
    check_examples_stay_apart(function);
    export_mixing(function, along, "forward", forward);
    export_mixing(function, along, "inverse", inverse);
    return wf_graph_check(function, err);
}

/* The shape that the function was traced for. */
static wf_shape traced_shape(const wf_dist *d)
{
    return wf_shape_without(&wf_graph_exported(d->function, input_names[0])->shape,
                            WF_NAMES(WF_EXAMPLES));
}

static wf_constrained mix(wf_graph *g, wf_value *x, const wf_dist *d, const char *direction)
{
    const wf_shape traced = traced_shape(d);
    const wf_inlining how = {
        .stand_in = WF_EXAMPLES,
        .dims = wf_shape_minus(&x->shape, &traced),
        .retyped = true,
    };
    wf_shape shape = how.dims;
    wf_error err;
    if (!wf_shape_extend(&shape, &traced, &err))
        return (wf_constrained){wf_graph_reject(g, &err)};
    pass_on_notices(wf_graph_outermost(g), d->function);
    return inline_direction(g, how, wf_broadcast(g, x, &shape), d, direction);
}

static wf_constrained mixing_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return mix(g, x, d, "forward");
}

static wf_constrained mixing_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return mix(g, y, d, "inverse");
}

/* An argument's dimensions are the function's to use up, and do not join the value's. */
static bool mixing_assemble(wf_dist *d, wf_error *err)
{
    d->shape = d->over;
    return wf_shape_merge(&d->shape, &d->parts->shape, err) && wf_map_assemble(d, err);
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
