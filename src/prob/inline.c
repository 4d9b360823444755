#include "src/prob/inline.h"

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/keep.h"
#include "src/graph/op.h"

static wf_dtype retype(const wf_copy *copy, wf_dtype dtype)
{
    const wf_inlining *how = copy->context;
    return how->retyped && dtype == wf_graph_real(copy->from) ? wf_graph_real(copy->to) : dtype;
}

/* The body of a scan, whose inputs stay inputs. */
static wf_graph *retyped_body(wf_copy *copy, const wf_graph *body)
{
    wf_inlining how = *(const wf_inlining *)copy->context;
    how.function = body;
    how.count = 0;
    wf_error err;
    wf_graph *again = wf_graph_new(retype(copy, wf_graph_real(body)), &err);
    int count;
    const wf_export *exports = wf_graph_exports(body, &count);
    for (int i = 0; again && i < count; i++) {
        wf_value *value = NULL;
        wf_inline(again, &how, &exports[i].value, 1, &value);
        wf_graph_export(again, exports[i].name, value);
    }
    if (!again || !wf_graph_check(again, &err))
        wf_graph_reject(copy->to, &err);
    return again;
}

static wf_value *apply_retyped(wf_copy *copy, const wf_node *node, wf_value *const *inputs)
{
    wf_attr attrs[WF_MAX_ATTRS];
    wf_graph *body = NULL;
    for (int i = 0; i < WF_MAX_ATTRS && node->op->attrs[i].name; i++) {
        attrs[i] = node->attrs[i];
        if (node->op->attrs[i].kind == WF_ATTR_DTYPE)
            attrs[i].dtype = retype(copy, attrs[i].dtype);
        else if (node->op->attrs[i].kind == WF_ATTR_GRAPH)
            attrs[i].graph = body = retyped_body(copy, attrs[i].graph);
    }
    wf_value *first = wf_apply(copy->to, node->op, inputs, node->input_count, attrs);
    wf_graph_free(body);
    return first;
}

static wf_value *given_weight(wf_graph *g, const wf_graph *weights, const wf_value *variable)
{
    const char *name = wf_value_name(variable);
    const wf_value *given = wf_graph_exported(weights, name);
    if (!given)
        return wf_graph_fail(g,
                             "the weights have no '%s'; they must come from a network with a layer "
                             "of the same name and settings",
                             name);
    if (given->shape.rank != variable->shape.rank ||
        !wf_shape_covers(&given->shape, &variable->shape))
        return wf_graph_fail(g, "the weight '%s' is %s, but the layer needs %s", name,
                             wf_shape_text(&given->shape).text,
                             wf_shape_text(&variable->shape).text);
    return wf_broadcast(g, wf_constant(g, given->node->attrs[0].tensor), &variable->shape);
}

static wf_value *given_input(const wf_inlining *how, const wf_value *input)
{
    for (int i = 0; i < how->count; i++)
        if (wf_same(wf_value_name(input), how->names[i]))
            return how->values[i];
    return NULL;
}

static bool rebuild(wf_copy *copy, const wf_node *node, wf_value *const *inputs, wf_value **outputs)
{
    const wf_inlining *how = copy->context;
    const wf_value *x = node->outputs;
    wf_value *first = wf_value_is_input(x) ? given_input(how, x) : NULL;
    if (wf_value_is_variable(x))
        first = how->weights
                    ? given_weight(copy->to, how->weights, x)
                    : wf_variable(copy->to, wf_value_name(x), inputs[0], wf_value_is_trainable(x));
    else if (!first)
        first = apply_retyped(copy, node, inputs);
    for (int i = 0; first && i < node->output_count; i++)
        outputs[i] = wf_cast(copy->to, first + i, retype(copy, x[i].dtype));
    return true;
}

void wf_inline(wf_graph *g, const wf_inlining *how, wf_value *const *outputs, int count,
               wf_value **results)
{
    wf_inlining context = *how;
    wf_copy copy = {.from = how->function, .to = g, .rewrite = rebuild, .context = &context};
    wf_copy_values(&copy, outputs, count, results);
    wf_copy_finish(&copy);
}

wf_graph *wf_graph_of_weights(const wf_bundle *weights, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    for (int64_t i = 0; g && i < weights->count; i++)
        wf_graph_export(g, weights->items[i].name, wf_constant(g, weights->items[i].tensor));
    if (!g || wf_graph_check(g, err))
        return g;
    wf_graph_free(g);
    return NULL;
}

static bool is_source(const wf_node *node, const char *input)
{
    const bool is_input = wf_value_is_input(node->outputs);
    return input ? is_input && wf_same(wf_value_name(node->outputs), input)
                 : is_input || node->op->flags & WF_OP_RANDOM;
}

bool wf_depends_on(const wf_value *x, const char *input)
{
    bool *needed = x ? wf_graph_alloc(x->node->graph, x->node->id + 1, sizeof *needed) : NULL;
    if (!needed)
        return false;
    needed[x->node->id] = true;
    for (int id = x->node->id; id >= 0; id--) {
        const wf_node *node = wf_graph_node(x->node->graph, id);
        if (needed[id] && is_source(node, input))
            return true;
        for (int i = 0; needed[id] && i < node->input_count; i++)
            needed[node->inputs[i]->node->id] |= wf_node_reads(node, i);
    }
    return false;
}
