#include "src/graph/narrow.h"

#include <assert.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"

enum { MOST_INPUTS = 4 };

/* What is known of a node. */
typedef struct {
    bool picked;      /* some reader wants only the picked positions */
    bool whole;       /* some reader wants all */
    wf_value *narrow; /* its output at those positions, if it is made again for them */
} note;

typedef struct {
    wf_graph *g;
    const char *dim;
    wf_dim pick; /* takes its place */
    wf_value *ids;
    note *notes; /* by the id of a node */
} narrowing;

static bool has(const wf_value *x, const char *dim)
{
    return wf_shape_find(&x->shape, dim) >= 0;
}

static bool treats_positions_alone(const wf_node *node, const char *dim)
{
    wf_attention_spec attention;
    if (wf_attention_read(node, node->inputs, &attention))
        return wf_same(attention.queries, dim) && !attention.causal;
    if (wf_same(node->op->name, "layer_norm") || wf_same(node->op->name, "rms_norm"))
        return !wf_same(node->attrs[0].name, dim);
    return node->op->flags & WF_OP_ELEMENTWISE || node->op == &wf_op_product ||
           wf_same(node->op->name, "dropout");
}

static bool can_narrow(const narrowing *n, const wf_node *node)
{
    if (!treats_positions_alone(node, n->dim))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (has(node->inputs[i], n->pick.name))
            return false;
    const wf_shape matched = wf_shape_without(&n->ids->shape, WF_NAMES(n->pick.name));
    return wf_shape_covers(&node->outputs->shape, &matched);
}

/* Goes from the last node to the first, so that all a node's readers come before it. */
static void find_needs(const narrowing *n, const wf_node *last)
{
    n->notes[last->id].picked = true;
    for (int id = last->id; id >= 0; id--) {
        const wf_node *node = wf_graph_node(n->g, id);
        note *own = &n->notes[id];
        if (!own->picked && !own->whole)
            continue;
        own->whole = own->whole || !can_narrow(n, node);
        for (int i = 0; i < node->input_count; i++) {
            note *input = &n->notes[node->inputs[i]->node->id];
            if (!own->whole && has(node->inputs[i], n->dim))
                input->picked = true;
            else
                input->whole = true;
        }
    }
}

/* The shape of `x` with the picks in place of its positions. */
static wf_shape narrow_shape(const narrowing *n, const wf_value *x)
{
    wf_shape shape = x->shape;
    shape.dims[wf_shape_find(&shape, n->dim)] = n->pick;
    return shape;
}

static wf_value *narrow_value(const narrowing *n, wf_value *x)
{
    if (!has(x, n->dim))
        return x;
    if (!n->notes[x->node->id].whole)
        return n->notes[x->node->id].narrow;
    wf_value *rows = wf_gather(n->g, x, n->ids, n->dim);
    const wf_shape shape = narrow_shape(n, x);
    return rows && rows->shape.rank == shape.rank ? wf_broadcast(n->g, rows, &shape) : rows;
}

static wf_value *narrow_node(const narrowing *n, const wf_node *node)
{
    const wf_shape shape = narrow_shape(n, node->outputs);
    const wf_names result = wf_shape_names(&shape);
    wf_value *inputs[MOST_INPUTS];
    wf_attr attrs[WF_MAX_ATTRS];
    assert(node->input_count <= MOST_INPUTS);
    memcpy(attrs, node->attrs, sizeof attrs);
    if (node->op == &wf_op_product)
        attrs[0].names = &result;
    else if (wf_same(node->op->name, "attention"))
        attrs[0].name = n->pick.name;
    const char *scope = wf_graph_scope(n->g, node->scope);
    const bool rounded = wf_graph_round(n->g, node->rounded);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = narrow_value(n, node->inputs[i]);
    wf_value *y = wf_apply(n->g, node->op, inputs, node->input_count, attrs);
    wf_graph_round(n->g, rounded);
    wf_graph_scope(n->g, scope);
    return wf_broadcast(n->g, y, &shape);
}

static wf_value *narrow(wf_graph *g, wf_value *x, wf_value *ids, const char *name, wf_dim pick)
{
    const int count = x->node->id + 1;
    const narrowing n = {g, name, pick, ids, wf_graph_alloc(g, count, sizeof *n.notes)};
    if (!n.notes || !ids)
        return NULL;
    find_needs(&n, x->node);
    for (int id = 0; id < count; id++)
        if (n.notes[id].picked && !n.notes[id].whole)
            n.notes[id].narrow = narrow_node(&n, wf_graph_node(g, id));
    return narrow_value(&n, x);
}

wf_value *wf_gather_early(wf_graph *g, wf_value *x, wf_value *ids, const char *name)
{
    wf_value *late = wf_gather(g, x, ids, name);
    if (!late || x->node->graph != g || has(ids, name))
        return late;
    const wf_shape picks = wf_shape_minus(&ids->shape, &x->shape);
    if (picks.rank == 1)
        return wf_broadcast(g, narrow(g, x, ids, name, picks.dims[0]), &late->shape);
    const wf_dim one = {"one_pick", 1};
    wf_shape shape = ids->shape;
    wf_error taken;
    if (picks.rank > 1 || has(x, one.name) || !wf_shape_extend(&shape, WF_SHAPE(one), &taken))
        return late;
    wf_value *y = narrow(g, x, wf_broadcast(g, ids, &shape), name, one);
    y = wf_gather(g, y, wf_fill(g, WF_INT32, WF_SCALAR, 0), one.name);
    return wf_broadcast(g, y, &late->shape);
}
