#include "src/graph/copy.h"

#include <stdlib.h>

#include "src/graph/nodes.h"
#include "src/graph/ragged.h"

static bool make_room(wf_copy *copy)
{
    return !wf_graph_failed(copy->to) &&
           wf_reserve(&copy->copies, &copy->capacity, copy->from->value_count + 1,
                      sizeof *copy->copies, wf_graph_error(copy->to));
}

static bool is_original(wf_copy *copy, const wf_value *x)
{
    if (x->node->graph != copy->from)
        wf_graph_fail(copy->to, "a value %s belongs to another graph",
                      wf_shape_text(&x->shape).text);
    return x->node->graph == copy->from;
}

void wf_copy_bind(wf_copy *copy, const wf_value *original, wf_value *replacement)
{
    if (original && is_original(copy, original) && make_room(copy))
        copy->copies[original->id] = wf_graph_adopt(copy->to, replacement);
}

/* Ragged dimensions follow the tokens that they are made of. */
static wf_shape resized(const wf_copy *copy, const wf_shape *shape)
{
    wf_shape result = *shape;
    for (int i = 0; i < result.rank; i++) {
        wf_dim *dim = &result.dims[i];
        const wf_ragged ragged = wf_ragged_named(copy->to, dim->name);
        if (ragged.counts)
            dim->size = ragged.rows.size;
        else if (wf_shape_find(copy->sizes, dim->name) >= 0)
            dim->size = wf_shape_size(copy->sizes, dim->name);
    }
    return result;
}

static wf_value *apply_resized(wf_copy *copy, const wf_node *node, wf_value *const *inputs)
{
    wf_attr attrs[WF_MAX_ATTRS];
    wf_shape shapes[WF_MAX_ATTRS];
    wf_graph *bodies[WF_MAX_ATTRS] = {0};
    memcpy(attrs, node->attrs, sizeof attrs);
    for (int i = 0; i < wf_attr_count(node->op) && !wf_graph_failed(copy->to); i++) {
        if (node->op->attrs[i].kind == WF_ATTR_SHAPE) {
            shapes[i] = resized(copy, attrs[i].shape);
            attrs[i].shape = &shapes[i];
        } else if (node->op->attrs[i].kind == WF_ATTR_GRAPH) {
            bodies[i] = wf_graph_resize(attrs[i].graph, copy->sizes, wf_graph_error(copy->to));
            attrs[i].graph = bodies[i];
        }
    }
    wf_value *first = wf_apply(copy->to, node->op, inputs, node->input_count, attrs);
    for (int i = 0; i < WF_MAX_ATTRS; i++)
        wf_graph_free(bodies[i]);
    return first;
}

static void build_outputs(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                          wf_value **outputs)
{
    if (copy->rewrite && copy->rewrite(copy, node, inputs, outputs))
        return;
    wf_value *first = copy->sizes && copy->sizes->rank > 0
                          ? apply_resized(copy, node, inputs)
                          : wf_apply(copy->to, node->op, inputs, node->input_count, node->attrs);
    for (int i = 0; first && i < node->output_count; i++)
        outputs[i] = first + i;
}

static void copy_node(wf_copy *copy, const wf_node *node)
{
    wf_value **inputs =
        wf_graph_alloc(copy->to, node->input_count + node->output_count, sizeof *inputs);
    if (!inputs)
        return;
    wf_value **outputs = inputs + node->input_count;
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = copy->copies[node->inputs[i]->id];
    const char *scope = wf_graph_scope(copy->to, *node->scope ? node->scope : copy->to->scope);
    const bool rounded = wf_graph_round(copy->to, node->rounded);
    build_outputs(copy, node, inputs, outputs);
    wf_graph_round(copy->to, rounded);
    wf_graph_scope(copy->to, scope);
    for (int i = 0; i < node->output_count; i++) {
        const wf_value *original = &node->outputs[i];
        if (outputs[i] && !outputs[i]->label)
            outputs[i]->label = original->label;
        if (!copy->copies[original->id])
            copy->copies[original->id] = outputs[i];
    }
}

static void mark(const wf_copy *copy, const wf_value *x, bool *needed)
{
    if (x && !copy->copies[x->id])
        needed[x->node->id] = true;
}

/* Marks the nodes that the values need and that have no copy yet. */
static void mark_needed(wf_copy *copy, wf_value *const *originals, int count, bool *needed)
{
    for (int i = 0; i < count; i++)
        if (originals[i] && is_original(copy, originals[i]))
            mark(copy, originals[i], needed);
    for (int id = wf_graph_node_count(copy->from) - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(copy->from, id);
        if (!needed[id])
            continue;
        for (int i = 0; i < node->input_count; i++)
            mark(copy, node->inputs[i], needed);
        mark(copy, wf_ragged_of_node(node).counts, needed); /* It gives the rows their meaning. */
    }
}

void wf_copy_values(wf_copy *copy, wf_value *const *originals, int count, wf_value **copies)
{
    wf_error err;
    if (!wf_graph_check(copy->from, &err))
        wf_graph_reject(copy->to, &err);
    const int node_count = wf_graph_node_count(copy->from);
    bool *needed = make_room(copy)
                       ? wf_alloc_array(node_count, sizeof *needed, wf_graph_error(copy->to))
                       : NULL;
    if (needed)
        mark_needed(copy, originals, count, needed);
    for (int id = 0; needed && id < node_count && !wf_graph_failed(copy->to); id++)
        if (needed[id])
            copy_node(copy, wf_graph_node(copy->from, id));
    const bool copied = needed && !wf_graph_failed(copy->to);
    for (int i = 0; i < count; i++)
        copies[i] = copied && originals[i] ? copy->copies[originals[i]->id] : NULL;
    free(needed);
}

void wf_copy_exports(wf_copy *copy)
{
    const wf_export *exports = copy->from->exports.items;
    const int count = (int)copy->from->exports.count;
    wf_value **values = wf_graph_alloc(copy->to, count, sizeof *values);
    if (!values)
        return;
    for (int i = 0; i < count; i++)
        values[i] = exports[i].value;
    wf_copy_values(copy, values, count, values);
    for (int i = 0; i < count; i++)
        wf_graph_export(copy->to, exports[i].name, values[i]);
}

void wf_copy_finish(wf_copy *copy)
{
    free(copy->copies);
    copy->copies = NULL;
    copy->capacity = 0;
}

/* A dimension into which resized ones are folded grows with them. */
static void add_folded(const wf_node *reshape, wf_shape *sizes)
{
    const wf_shape *before = &reshape->inputs[0]->shape;
    const wf_shape made = wf_shape_minus(&reshape->outputs[0].shape, before);
    const wf_shape gone = wf_shape_minus(before, &reshape->outputs[0].shape);
    if (made.rank != 1 || made.dims[0].size != wf_shape_count(&gone) ||
        wf_shape_find(sizes, made.dims[0].name) >= 0 || sizes->rank == WF_MAX_RANK)
        return;
    wf_dim folded = {made.dims[0].name, 1};
    for (int i = 0; i < gone.rank; i++) {
        const bool changes = wf_shape_find(sizes, gone.dims[i].name) >= 0;
        folded.size *= wf_shape_size(changes ? sizes : &gone, gone.dims[i].name);
    }
    if (folded.size != made.dims[0].size)
        sizes->dims[sizes->rank++] = folded;
}

wf_shape wf_sizes_with_renamed(const wf_graph *g, wf_shape sizes)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        const wf_shape *after = &node->outputs[0].shape;
        if (wf_same(node->op->name, "reshape"))
            add_folded(node, &sizes);
        for (int i = 0; wf_same(node->op->name, "rename") && i < after->rank; i++) {
            const int old = wf_shape_find(&sizes, node->inputs[0]->shape.dims[i].name);
            if (old >= 0 && wf_shape_find(&sizes, after->dims[i].name) < 0 &&
                sizes.rank < WF_MAX_RANK)
                sizes.dims[sizes.rank++] = (wf_dim){after->dims[i].name, sizes.dims[old].size};
        }
    }
    return sizes;
}

wf_graph *wf_graph_resize(const wf_graph *g, const wf_shape *sizes, wf_error *err)
{
    const wf_shape all = wf_sizes_with_renamed(g, *sizes);
    wf_copy copy = {.from = g, .to = wf_graph_new(g->real, err), .sizes = &all};
    if (!copy.to)
        return NULL;
    wf_copy_exports(&copy);
    wf_copy_finish(&copy);
    if (wf_graph_check(copy.to, err))
        return copy.to;
    wf_graph_free(copy.to);
    return NULL;
}
