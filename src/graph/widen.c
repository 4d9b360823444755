#include "src/graph/widen.h"

#include "src/graph/build.h"
#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"

static const wf_shape *cases_of(const wf_copy *copy)
{
    return copy->context;
}

/* The cases, and then the dimensions of `shape`. */
static wf_shape wide_shape(const wf_copy *copy, const wf_shape *shape)
{
    wf_shape wide = *cases_of(copy);
    if (!wf_graph_failed(copy->to))
        wf_shape_extend(&wide, shape, wf_graph_error(copy->to));
    return wide;
}

static wf_value *widened(const wf_copy *copy, wf_value *x, const wf_value *original)
{
    const wf_shape shape = wide_shape(copy, &original->shape);
    return wf_broadcast(copy->to, x, &shape);
}

static bool is_wide(const wf_value *x, const wf_value *original)
{
    return x && x->shape.rank > original->shape.rank;
}

void wf_widening_bind(wf_copy *copy, const wf_value *original, wf_value *replacement)
{
    wf_copy_bind(copy, original,
                 is_wide(replacement, original)
                     ? widened(copy, replacement, original)
                     : wf_broadcast(copy->to, replacement, &original->shape));
}

/* A new body for a scan whose inputs all have the cases. */
static wf_graph *widen_body(wf_copy *outer, const wf_node *node)
{
    const wf_scan_form form = wf_scan_form_of(node);
    wf_graph *body = wf_graph_new(wf_graph_real(form.body), wf_graph_error(outer->to));
    if (!body)
        return NULL;
    wf_copy copy = wf_widening(form.body, body, outer->context);
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *input = wf_scan_body_input(&form, i);
        if (!input)
            continue;
        const wf_shape shape = wide_shape(&copy, &input->shape);
        wf_copy_bind(&copy, input, wf_input(body, wf_value_name(input), input->dtype, &shape));
    }
    int count;
    const wf_export *exports = wf_graph_exports(form.body, &count);
    for (const wf_export *e = exports; e < exports + count; e++) {
        wf_value *x;
        wf_copy_values(&copy, &e->value, 1, &x);
        wf_graph_export(body, e->name, widened(&copy, x, e->value));
    }
    wf_copy_finish(&copy);
    wf_error err;
    if (!wf_graph_check(body, &err))
        wf_graph_reject(outer->to, &err);
    return body;
}

static bool is_product(const wf_node *node)
{
    return node->op == &wf_op_product || node->op == &wf_op_product_add;
}

/* These match their operands by name, so one that is the same for all cases is not repeated. */
static bool shares_operands(const wf_node *node)
{
    return is_product(node) || wf_same(node->op->name, "gather");
}

/* Most ops pass on dimensions that they are told nothing of. The others name their result. */
static wf_value *apply_wide(wf_copy *copy, const wf_node *node, wf_value *const *inputs)
{
    wf_attr attrs[WF_MAX_ATTRS];
    memcpy(attrs, node->attrs, sizeof attrs);
    const wf_shape result = wide_shape(copy, &node->outputs->shape);
    const wf_names names = wf_shape_names(&result);
    wf_graph *body = NULL;
    if (is_product(node))
        attrs[0].names = &names;
    else if (wf_same(node->op->name, "broadcast"))
        attrs[0].shape = &result;
    else if (wf_same(node->op->name, "scatter_add"))
        attrs[1].shape = &result;
    else if (node->op == &wf_op_scan)
        attrs[0].graph = body = widen_body(copy, node);
    wf_value *first = wf_apply(copy->to, node->op, inputs, node->input_count, attrs);
    wf_graph_free(body);
    return first;
}

static bool widen_node(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                       wf_value **outputs)
{
    bool any = false;
    for (int i = 0; i < node->input_count; i++)
        any |= is_wide(inputs[i], node->inputs[i]);
    wf_value **wide = any ? wf_graph_alloc(copy->to, node->input_count, sizeof *wide) : NULL;
    if (!wide)
        return any;
    const bool broadcasts = shares_operands(node) || node->op->flags & WF_OP_ELEMENTWISE;
    for (int i = 0; i < node->input_count; i++)
        wide[i] = broadcasts ? inputs[i] : widened(copy, inputs[i], node->inputs[i]);
    wf_value *first = apply_wide(copy, node, wide);
    for (int i = 0; first && i < node->output_count; i++)
        outputs[i] = widened(copy, first + i, &node->outputs[i]);
    return true;
}

wf_copy wf_widening(const wf_graph *from, wf_graph *to, wf_shape *cases)
{
    return (wf_copy){from, to, .rewrite = widen_node, .context = cases};
}
