/* Adding a node to a graph, or finding the equal one that it has. */
#include <stdlib.h>

#include "src/graph/nodes.h"
#include "src/graph/ragged.h"

static uint64_t hash_node(const wf_node *node)
{
    const uint64_t seed = wf_attrs_hash(node->op, node->attrs) ^ (uintptr_t)node->op;
    return wf_hash(node->inputs, (size_t)node->input_count * sizeof *node->inputs, seed);
}

static bool nodes_equal(const wf_node *a, const wf_node *b)
{
    if (a->op != b->op || a->input_count != b->input_count || a->op->flags & WF_OP_DISTINCT)
        return false;
    for (int i = 0; i < a->input_count; i++)
        if (a->inputs[i] != b->inputs[i])
            return false;
    return wf_attrs_equal(a->op, a->attrs, b->attrs);
}

/* The slot that holds a node equal to this one, or the empty slot where it belongs. */
static wf_node **find_slot(const wf_graph *g, const wf_node *node)
{
    const uint64_t mask = (uint64_t)g->table_size - 1;
    uint64_t slot = hash_node(node) & mask;
    while (g->table[slot] && !nodes_equal(g->table[slot], node))
        slot = (slot + 1) & mask;
    return &g->table[slot];
}

/* The same for the node of that op and name. */
static wf_node **find_named(const wf_graph *g, const wf_op *op, const char *name)
{
    const uint64_t mask = (uint64_t)g->table_size - 1;
    uint64_t slot = wf_hash(name, strlen(name), (uintptr_t)op) & mask;
    while (g->named[slot] &&
           (g->named[slot]->op != op || !wf_same(g->named[slot]->attrs[0].name, name)))
        slot = (slot + 1) & mask;
    return &g->named[slot];
}

wf_node *wf_graph_named(const wf_graph *g, const wf_op *op, const char *name)
{
    return g->named ? *find_named(g, op, name) : NULL;
}

static void note_name(const wf_graph *g, wf_node *node)
{
    if (node->op->flags & WF_OP_NAMED)
        *find_named(g, node->op, node->attrs[0].name) = node;
}

/* Keeps the tables at most half full. */
static bool grow_table(wf_graph *g, wf_error *err)
{
    if (g->nodes.count * 2 < g->table_size)
        return true;
    const int64_t size = wf_max_i64(16, g->table_size * 4);
    wf_node **table = wf_alloc_array(2 * size, sizeof *table, err);
    if (!table)
        return false;
    free(g->table);
    g->table = table;
    g->named = table + size;
    g->table_size = size;
    for (int64_t i = 0; i < g->nodes.count; i++) {
        *find_slot(g, g->nodes.items[i]) = g->nodes.items[i];
        note_name(g, g->nodes.items[i]);
    }
    return true;
}

static bool check_node(wf_node *node, wf_error *err)
{
    const wf_op *op = node->op;
    if (op->inputs != WF_ANY_INPUTS && op->inputs != node->input_count)
        return wf_fail(err, "it takes %d inputs, but got %d", op->inputs, node->input_count);
    if (op->flags & WF_OP_NAMED && wf_graph_named(node->graph, op, node->attrs[0].name))
        return wf_fail(err, "the name '%s' is in use for a different one", node->attrs[0].name);
    if (!op->shape(node, err))
        return false;
    for (int i = 0; i < node->output_count; i++)
        if (!wf_shape_check(&node->outputs[i].shape, err))
            return false;
    return wf_ragged_check(node, err);
}

static wf_node *add_node(wf_graph *g, const wf_node *draft, wf_error *err)
{
    wf_node *node = wf_arena_copy(&g->arena, draft, 1, sizeof *node, err);
    if (!node || !wf_attrs_keep(g, node->op, node->attrs, err) || !check_node(node, err))
        return NULL;
    if (!wf_list_add(&g->nodes, node, err))
        return NULL;
    note_name(g, node);
    wf_attrs_hold(node->op, node->attrs);
    for (int i = 0; i < node->output_count; i++) {
        node->outputs[i].node = node;
        node->outputs[i].id = g->value_count++;
    }
    return node;
}

wf_value *wf_apply(wf_graph *g, const wf_op *op, wf_value *const *inputs, int input_count,
                   const wf_attr *attrs)
{
    if (g->sealed)
        return NULL;
    wf_node draft = {
        .op = op, .graph = g, .scope = g->scope, .rounded = g->rounded, .input_count = input_count};
    draft.inputs = wf_graph_alloc(g, input_count, sizeof *draft.inputs);
    for (int i = 0; draft.inputs && i < input_count; i++)
        draft.inputs[i] = wf_graph_adopt(g, inputs[i]);
    wf_error *err = wf_graph_error(g);
    if (!draft.inputs || wf_graph_failed(g) || !grow_table(g, err))
        return NULL;
    draft.id = (int)g->nodes.count;
    for (int i = 0; attrs && i < wf_attr_count(op); i++)
        draft.attrs[i] = attrs[i];

    wf_node **slot = find_slot(g, &draft);
    if (!*slot)
        *slot = add_node(g, &draft, err);
    if (*slot)
        return (*slot)->outputs;
    wf_error_prefix(err, "%s", op->name);
    return NULL;
}
