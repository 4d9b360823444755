/* An op maps over any dimension that its attributes do not name and that its output keeps: that is
 * its sharding rule. So a node is lifted by applying its op to inputs with one dimension more. */
#include "src/shard/turns.h"

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"
#include "src/graph/ragged.h"
#include "src/shard/placement.h"

enum {
    SHORT_CARRY = 8,       /* elements that do not fill a vector */
    MOST_IN_A_TURN = 1024, /* beyond this, the call of a kernel costs little beside its work */
    ALWAYS_ROOM = 1 << 20, /* elements of all turns; more only if the scan has as many already */
};

wf_turns wf_turns_of(const wf_node *scan, const wf_sharding *sharding)
{
    const wf_scan_form form = wf_scan_form_of(scan);
    const wf_shape *scanned = &scan->inputs[form.carries]->shape;
    wf_turns turns = {sharding, scanned->dims[wf_shape_find(scanned, form.dim)], .last = true};
    int64_t room = ALWAYS_ROOM;
    for (int i = 0; i < form.carries + form.scanned; i++) {
        const int64_t count = wf_shape_count(&scan->inputs[i]->shape);
        if (i < form.carries)
            turns.last &= count < SHORT_CARRY;
        else
            room = wf_max_i64(room, count);
    }
    turns.most = wf_min_i64(MOST_IN_A_TURN, room / wf_max_i64(turns.dim.size, 1));
    return turns;
}

/* Whether the layout lets the turns stand beside the dimensions of `x`. */
static bool has_place_for_turns(const wf_turns *turns, const wf_value *x)
{
    const int axis = wf_splitting_axis(turns->sharding, turns->dim.name);
    for (int i = 0; axis >= 0 && i < x->shape.rank; i++)
        if (wf_splitting_axis(turns->sharding, x->shape.dims[i].name) == axis)
            return false;
    return x->shape.rank < WF_MAX_RANK && wf_shape_find(&x->shape, turns->dim.name) < 0;
}

bool wf_turns_can_hold(const wf_turns *turns, const wf_value *x)
{
    return wf_shape_count(&x->shape) <= turns->most && has_place_for_turns(turns, x);
}

wf_shape wf_turns_shape(const wf_turns *turns, const wf_value *x)
{
    wf_shape shape = {.rank = x->shape.rank + 1};
    memcpy(shape.dims + !turns->last, x->shape.dims, (size_t)x->shape.rank * sizeof *shape.dims);
    shape.dims[turns->last ? x->shape.rank : 0] = turns->dim;
    return shape;
}

bool wf_turns_can_move(const wf_node *node)
{
    return !(node->op->flags & (WF_OP_RANDOM | WF_OP_NAMED)) && !wf_ragged_of_node(node).counts;
}

/* Where several real operands have roles, as in attention, a dimension that only some of them have
 * could be taken for one of those. */
static bool matches_by_name(const wf_node *node)
{
    int reals = 0;
    for (int i = 0; i < node->input_count; i++)
        reals += wf_dtype_is_real(node->inputs[i]->dtype);
    return reals <= 1 || node->op->flags & WF_OP_ELEMENTWISE || node->op == &wf_op_product;
}

bool wf_turns_can_lift(const wf_turns *turns, wf_graph *scratch, const wf_node *node,
                       const bool *varies)
{
    if (node->output_count != 1 || !wf_turns_can_move(node) || !matches_by_name(node) ||
        !wf_turns_can_hold(turns, node->outputs))
        return false;
    wf_value *inputs[WF_TURNS_MOST_INPUTS];
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        if (!(varies[i] ? wf_turns_can_hold(turns, x) : has_place_for_turns(turns, x)))
            return false;
        const wf_shape shape = varies[i] ? wf_turns_shape(turns, x) : x->shape;
        inputs[i] = wf_fill(scratch, x->dtype, &shape, 0);
    }
    const wf_value *y = wf_turns_lift(turns, scratch, node, inputs, varies);
    wf_graph_recover(scratch);
    const wf_shape wanted = wf_turns_shape(turns, node->outputs);
    return y && y->shape.rank == wanted.rank && wf_shape_covers(&y->shape, &wanted);
}

static bool has_attr(const wf_op *op, int i, wf_attr_kind kind, const char *name)
{
    return op->attrs[i].name && op->attrs[i].kind == kind && wf_same(op->attrs[i].name, name);
}

wf_value *wf_turns_lift(const wf_turns *turns, wf_graph *g, const wf_node *node,
                        wf_value *const *inputs, const bool *varies)
{
    const wf_op *op = node->op;
    const wf_shape shape = wf_turns_shape(turns, node->outputs);
    const wf_names names = wf_shape_names(&shape);
    wf_value *arranged[WF_TURNS_MOST_INPUTS] = {0};
    for (int i = 0; i < node->input_count; i++) {
        const wf_shape own = varies[i] ? wf_turns_shape(turns, node->inputs[i]) : *WF_SCALAR;
        arranged[i] = varies[i] ? wf_broadcast(g, inputs[i], &own) : inputs[i];
    }
    wf_attr attrs[WF_MAX_ATTRS];
    memcpy(attrs, node->attrs, sizeof attrs);
    for (int i = 0; i < WF_MAX_ATTRS; i++) { /* Those that spell out the result gain the turns. */
        if (has_attr(op, i, WF_ATTR_SHAPE, "shape") || has_attr(op, i, WF_ATTR_SHAPE, "table"))
            attrs[i].shape = &shape;
        else if (has_attr(op, i, WF_ATTR_NAMES, "result"))
            attrs[i].names = &names;
    }
    wf_value *y = wf_apply(g, op, arranged, node->input_count, attrs);
    if (y && op->flags & WF_OP_ELEMENTWISE && !wf_shape_equal(&y->shape, &shape)) {
        arranged[0] = wf_broadcast(g, arranged[0], &shape); /* which decides the order */
        y = wf_apply(g, op, arranged, node->input_count, attrs);
    }
    return y;
}
