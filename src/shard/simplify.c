#include "src/shard/simplify.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ragged.h"
#include "src/shard/known.h"
#include "src/shard/passes.h"

/* Like builders, the functions here accept NULL once the new graph has failed. */
typedef struct {
    wf_graph *g;
    const wf_copy *copy;
    const int *uses;      /* in the original */
    WF_LIST(bool) varies; /* by node of `g`: whether it can differ from call to call */
} simplifier;

static bool is(const wf_value *x, const char *op)
{
    return x && wf_same(x->node->op->name, op);
}

static wf_value *operand(const wf_value *x, int index)
{
    return x->node->inputs[index];
}

static int64_t count_of(const wf_value *x)
{
    return wf_shape_count(&x->shape);
}

static bool is_source(const wf_node *node)
{
    return node->op == &wf_op_input || node->op == &wf_op_variable;
}

static bool varies(simplifier *s, const wf_value *x)
{
    while (x && s->varies.count <= x->node->id) {
        const wf_node *node = wf_graph_node(s->g, (int)s->varies.count);
        bool any = is_source(node);
        for (int i = 0; i < node->input_count; i++)
            any |= wf_node_reads(node, i) && s->varies.items[node->inputs[i]->node->id];
        wf_error err;
        if (!wf_list_add(&s->varies, any, &err))
            return wf_graph_reject(s->g, &err);
    }
    return x && s->varies.items[x->node->id];
}

static bool is_costly(simplifier *s, const wf_value *x)
{
    return varies(s, x) && count_of(x) >= WF_LONG;
}

/* Exact rules */

static wf_value *number(const simplifier *s, double value)
{
    return wf_fill(s->g, WF_FLOAT64, WF_SCALAR, value);
}

static bool is_number(const wf_value *x)
{
    return x && is(x, "fill") && x->shape.rank == 0;
}

static double number_in(const wf_value *fill)
{
    return fill->node->attrs[2].real;
}

static wf_value *negated(const simplifier *s, wf_value *x)
{
    if (is_number(x))
        return number(s, -number_in(x));
    return is(x, "neg") ? operand(x, 0) : wf_neg(s->g, x);
}

static wf_value *times(const simplifier *s, wf_value *a, wf_value *b)
{
    if (!a || !b)
        return NULL;
    if (is_number(a) && is_number(b))
        return number(s, number_in(a) * number_in(b));
    if (is_number(a))
        return times(s, b, a);
    if (is_number(b) && number_in(b) == 1)
        return a;
    if (is_number(b) && number_in(b) == -1)
        return negated(s, a);
    const bool swap = a->id > b->id && wf_shape_equal(&a->shape, &b->shape); /* so a b is b a */
    return swap ? wf_mul(s->g, b, a) : wf_mul(s->g, a, b);
}

static wf_value *plus(const simplifier *s, wf_value *a, wf_value *b, bool minus)
{
    if (is_number(a) && is_number(b))
        return number(s, minus ? number_in(a) - number_in(b) : number_in(a) + number_in(b));
    if (is(b, "neg"))
        return plus(s, a, operand(b, 0), !minus);
    if (!minus && is(a, "neg") && b && wf_shape_equal(&a->shape, &b->shape))
        return wf_sub(s->g, b, operand(a, 0));
    return minus ? wf_sub(s->g, a, b) : wf_add(s->g, a, b);
}

/* What a broadcast repeats. */
static wf_value *narrowed(wf_value *x)
{
    while (is(x, "broadcast") && count_of(operand(x, 0)) < count_of(x))
        x = operand(x, 0);
    return x;
}

/* Narrows a map's inputs, unless its result would then have to be transposed. */
static void narrow_inputs(const wf_node *node, wf_value *const *inputs, wf_value **narrow)
{
    wf_shape shape = {0};
    wf_error ignored; /* The shapes are known to fit. */
    for (int i = 0; i < node->input_count; i++) {
        narrow[i] = narrowed(inputs[i]);
        wf_shape_merge(&shape, &narrow[i]->shape, &ignored);
    }
    const wf_shape *wanted = &node->outputs->shape;
    if (shape.rank == wanted->rank && !wf_shape_equal(&shape, wanted))
        memcpy(narrow, inputs, (size_t)node->input_count * sizeof *narrow);
}

/* Factors */

/* A value as weight * scale * core. The core has its shape, and the scale is much smaller. The
 * weight is a moderate number. A scale may be of any size, so two are never multiplied: in
 * (x / s)^2, both x^2 and 1 / s^2 can overflow where the result does not. */
typedef struct {
    double weight;
    wf_value *scale; /* the number 1 if there is none */
    wf_value *core;
} factored;

static bool is_small_beside(const wf_value *small, const wf_value *x)
{
    return wf_shape_covers(&x->shape, &small->shape) && count_of(small) <= count_of(x) / WF_LONG;
}

static bool is_weight(const wf_value *x)
{
    return is_number(x) && fabs(number_in(x)) >= 0x1p-32 && fabs(number_in(x)) <= 0x1p32;
}

static bool is_scaled(factored f)
{
    return !is_number(f.scale) || number_in(f.scale) != 1;
}

static factored unfactored(const simplifier *s, wf_value *x)
{
    return (factored){1, number(s, 1), x};
}

static wf_value *coefficient(const simplifier *s, factored f)
{
    return times(s, f.scale, number(s, f.weight));
}

/* The coefficient comes second, which is where factor() looks for it. */
static wf_value *expanded(const simplifier *s, factored f)
{
    return times(s, f.core, coefficient(s, f));
}

/* With its scale multiplied into its core. */
static factored absorbed(const simplifier *s, factored f)
{
    return (factored){f.weight, number(s, 1), times(s, f.core, f.scale)};
}

/* For a product. The earlier core absorbs its scale, as the later one was probably made from that
 * very value. */
static void keep_one_scale(const simplifier *s, factored *a, factored *b)
{
    if (!a->core || !b->core || !is_scaled(*a) || !is_scaled(*b))
        return;
    const int lead = a->core->id - b->core->id;
    if (lead <= 0)
        *a = absorbed(s, *a);
    if (lead >= 0)
        *b = absorbed(s, *b);
}

static factored scaled_by(const simplifier *s, factored f, wf_value *small)
{
    if (is(small, "neg")) {
        f.weight = -f.weight;
        return scaled_by(s, f, operand(small, 0));
    }
    if (is(small, "mul") && is_weight(operand(small, 1)))
        return scaled_by(s, scaled_by(s, f, operand(small, 1)), operand(small, 0));
    if (is_weight(small))
        return (factored){f.weight * number_in(small), f.scale, f.core};
    return (factored){f.weight, small, absorbed(s, f).core};
}

static wf_value *reciprocal(const simplifier *s, wf_value *x)
{
    return is_number(x) ? number(s, 1 / number_in(x)) : wf_div(s->g, number(s, 1), x);
}

static factored factor(simplifier *s, wf_value *x)
{
    if (!is_costly(s, x))
        return unfactored(s, x);
    if (is(x, "neg"))
        return scaled_by(s, factor(s, operand(x, 0)), number(s, -1));
    if (!(is(x, "mul") || is(x, "div")) || !is_small_beside(operand(x, 1), operand(x, 0)))
        return unfactored(s, x);
    wf_value *small = is(x, "mul") ? operand(x, 1) : reciprocal(s, operand(x, 1));
    return scaled_by(s, factor(s, operand(x, 0)), small);
}

static wf_value *multiply(simplifier *s, wf_value *a, wf_value *b)
{
    if (is_small_beside(a, b) && count_of(b) > 0)
        return multiply(s, b, a);
    factored fa = factor(s, a);
    if (is_small_beside(b, a))
        return expanded(s, scaled_by(s, fa, b));
    factored fb = factor(s, b);
    keep_one_scale(s, &fa, &fb);
    return expanded(s, (factored){fa.weight * fb.weight, times(s, fa.scale, fb.scale),
                                  times(s, fa.core, fb.core)});
}

static wf_value *add(simplifier *s, wf_value *a, wf_value *b, bool minus)
{
    factored fa = factor(s, a);
    const factored fb = factor(s, b);
    if (fa.core != fb.core || !is_costly(s, a))
        return plus(s, a, b, minus);
    if (fa.scale != fb.scale)
        return times(s, fa.core, plus(s, coefficient(s, fa), coefficient(s, fb), minus));
    fa.weight += minus ? -fb.weight : fb.weight;
    return expanded(s, fa);
}

static wf_value *negate(simplifier *s, wf_value *x)
{
    return expanded(s, scaled_by(s, factor(s, x), number(s, -1)));
}

static wf_value *rewrite_map(simplifier *s, const wf_node *node, wf_value *const *inputs)
{
    wf_value *in[WF_MAP_INPUTS] = {0};
    narrow_inputs(node, inputs, in);
    const wf_value *y = node->outputs;
    if (is(y, "neg"))
        return negate(s, in[0]);
    if (in[0] && in[1] && is(y, "mul"))
        return multiply(s, in[0], in[1]);
    if (in[0] && in[1] && (is(y, "add") || is(y, "sub")))
        return add(s, in[0], in[1], is(y, "sub"));
    if (is(y, "div") && is_number(in[1]) && number_in(in[1]) == 1)
        return in[0];
    if (is(y, "where") && is_number(in[0]))
        return number_in(in[0]) != 0 ? in[1] : in[2];
    if ((is(y, "minimum") || is(y, "maximum")) && in[0] == in[1])
        return in[0];
    wf_value *x = wf_apply(s->g, node->op, in, node->input_count, node->attrs);
    const int truth = x ? wf_known_truth(x) : -1;
    return truth < 0 ? x : number(s, truth);
}

/* Sums */

/* Over dimensions that `x` has. All of a product is summed in one pass. */
static wf_value *sum_core(simplifier *s, wf_value *x, const wf_names *names)
{
    if (is_costly(s, x) && is(x, "mul") && names->count == x->shape.rank &&
        wf_shape_equal(&operand(x, 0)->shape, &operand(x, 1)->shape))
        return wf_einsum(s->g, operand(x, 0), operand(x, 1), &(wf_names){0});
    return wf_sum(s->g, x, names);
}

/* As if `x` were broadcast to have all the dimensions of `over`. */
static wf_value *sum_over(simplifier *s, wf_value *x, const wf_shape *over)
{
    x = narrowed(x);
    const wf_shape lacked = wf_shape_minus(over, &x->shape);
    const wf_shape summed = wf_shape_common(over, &x->shape);
    const wf_names names = wf_shape_names(&summed);
    factored f = factor(s, x);
    if (!f.scale || wf_shape_common(&f.scale->shape, over).rank > 0)
        f = unfactored(s, x);
    wf_value *copies = number(s, (double)wf_shape_count(&lacked));
    return times(s, sum_core(s, f.core, &names), times(s, coefficient(s, f), copies));
}

/* Whether an original is a sum of terms that nothing else needs, one of which is cheap. Other sums
 * stay whole, so that the residuals x - mean are never summed as two totals that cancel. */
static bool has_cheap_term(simplifier *s, const wf_value *x)
{
    if (!(is(x, "add") || is(x, "sub")) || s->uses[x->id] != 1 ||
        !is_costly(s, s->copy->copies[x->id]))
        return false;
    wf_value *a = narrowed(s->copy->copies[operand(x, 0)->id]);
    wf_value *b = narrowed(s->copy->copies[operand(x, 1)->id]);
    return (is_small_beside(a, b) && varies(s, b)) || (is_small_beside(b, a) && varies(s, a));
}

static wf_value *sum_original(simplifier *s, const wf_value *x, const wf_shape *over)
{
    if (!has_cheap_term(s, x))
        return sum_over(s, s->copy->copies[x->id], over);
    wf_value *a = sum_original(s, operand(x, 0), over);
    wf_value *b = sum_original(s, operand(x, 1), over);
    return plus(s, a, b, is(x, "sub"));
}

/* A product or a scatter, with those scales taken out that its result has room for. */
static wf_value *rewrite_linear(simplifier *s, const wf_node *node, wf_value *const *inputs)
{
    const bool scatters = is(node->outputs, "scatter_add");
    wf_value *cores[] = {inputs[0], inputs[1]};
    wf_value *scale = number(s, 1);
    factored factors[] = {factor(s, inputs[0]), factor(s, inputs[1])};
    keep_one_scale(s, &factors[0], &factors[1]);
    for (int i = 0; i < (scatters ? 1 : 2); i++) {
        const factored f = factors[i];
        if (f.scale && f.scale->shape.rank == 0 && count_of(node->outputs) < count_of(inputs[i])) {
            cores[i] = f.core;
            scale = times(s, scale, coefficient(s, f));
        }
    }
    return times(s, wf_apply(s->g, node->op, cores, 2, node->attrs), scale);
}

/* The pass */

static bool applies_to(const wf_node *node)
{
    bool filled = node->output_count == 1 && count_of(node->outputs) > 0;
    for (int i = 0; filled && i < node->input_count; i++)
        filled = count_of(node->inputs[i]) > 0;
    return filled && node->outputs->dtype == WF_FLOAT64 && !wf_ragged_of_node(node).counts;
}

/* They may have come from a broadcast that was put off. */
static bool has_labels_of(const wf_value *x, const wf_value *original)
{
    for (int i = 0; i < x->shape.rank; i++)
        if (x->shape.dims[i].labels != original->shape.dims[i].labels)
            return false;
    return true;
}

static bool rewrite(wf_copy *copy, const wf_node *node, wf_value *const *inputs, wf_value **outputs)
{
    simplifier *s = copy->context;
    const wf_value *y = node->outputs;
    if (!applies_to(node))
        return false;
    if (node->op->kernel == wf_map_run) {
        *outputs = rewrite_map(s, node, inputs);
    } else if (is(y, "constant") && y->shape.rank == 0) {
        *outputs = number(s, wf_tensor_get(node->attrs[0].tensor, 0));
    } else if (is(y, "sum")) {
        const wf_shape over = wf_shape_minus(&operand(y, 0)->shape, &y->shape);
        *outputs = sum_original(s, operand(y, 0), &over);
    } else if (is(y, "max") && is_number(narrowed(inputs[0]))) {
        *outputs = narrowed(inputs[0]);
    } else if (is(y, "product") || is(y, "scatter_add")) {
        *outputs = rewrite_linear(s, node, inputs);
    } else if (is(y, "stop_gradient") || is(y, "identity")) {
        *outputs = inputs[0];
    } else {
        return false;
    }
    *outputs = wf_broadcast(s->g, *outputs, &y->shape);
    return !*outputs || has_labels_of(*outputs, y);
}

bool wf_can_simplify(const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        if (is_source(node) && node->outputs->dtype == WF_FLOAT64)
            return true;
    }
    return false;
}

wf_graph *wf_simplify(const wf_graph *g, wf_value **values, int count, wf_error *err)
{
    int *uses = wf_count_uses(g, values, count, err);
    wf_graph *result = uses ? wf_graph_new(wf_graph_real(g), err) : NULL;
    if (result) {
        simplifier s = {.g = result, .uses = uses};
        wf_copy copy = {.from = g, .to = result, .rewrite = rewrite, .context = &s};
        s.copy = &copy;
        wf_copy_values(&copy, values, count, values);
        wf_copy_finish(&copy);
        free(s.varies.items);
    }
    free(uses);
    if (result && wf_graph_check(result, err))
        return result;
    wf_graph_free(result);
    return NULL;
}
