#include "src/graph/ragged.h"

#include <math.h>

#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"

wf_ragged wf_ragged_named(const wf_graph *g, const char *name)
{
    const wf_node *route = wf_graph_named(g, &wf_op_route, name);
    if (!route)
        return (wf_ragged){0};
    const wf_shape *pairs = &route->inputs[0]->shape;
    return (wf_ragged){
        .counts = route->outputs,
        .rows = {route->attrs[0].name, wf_shape_count(pairs)},
        .experts = {route->attrs[1].name, route->outputs->shape.dims[0].size},
        .pairs = pairs,
        .room = route->attrs[3].real,
    };
}

static wf_ragged ragged_of_shape(const wf_graph *g, const wf_shape *shape)
{
    return shape->rank > 0 ? wf_ragged_named(g, shape->dims[0].name) : (wf_ragged){0};
}

wf_ragged wf_ragged_of(const wf_value *x)
{
    return ragged_of_shape(x->node->graph, &x->shape);
}

static const wf_shape *operand_shape(const wf_node *node, int index)
{
    if (index < node->input_count)
        return &node->inputs[index]->shape;
    return &node->outputs[index - node->input_count].shape;
}

wf_ragged wf_ragged_of_node(const wf_node *node)
{
    wf_ragged ragged = {0};
    for (int i = 0; !ragged.counts && i < node->input_count + node->output_count; i++)
        ragged = ragged_of_shape(node->graph, operand_shape(node, i));
    return ragged;
}

bool wf_ragged_has_part(const wf_ragged *ragged, const char *name)
{
    return ragged->counts &&
           (wf_same(ragged->experts.name, name) || wf_shape_find(ragged->pairs, name) >= 0);
}

/* The share of all the pairs that there is room for. */
static double share_sent(const wf_ragged *ragged)
{
    const double k = (double)ragged->pairs->dims[ragged->pairs->rank - 1].size;
    return ragged->room > 0 && k > 0 ? ragged->room / k : 1;
}

int64_t wf_ragged_most(const wf_ragged *ragged, int64_t experts, int64_t pairs)
{
    if (ragged->room == 0 || experts == 0)
        return pairs;
    /* The spare row allows for a router that rounds its share in another way. */
    const double sent = share_sent(ragged) * (double)ragged->rows.size;
    const double each = ceil(sent / (double)ragged->experts.size) + 1;
    return (int64_t)fmin(each * (double)experts, (double)pairs);
}

double wf_ragged_expected(const wf_ragged *ragged, int64_t experts, int64_t pairs)
{
    const double sent = fmin(share_sent(ragged), 1) * (double)pairs;
    return experts > 0 ? sent * (double)experts / (double)ragged->experts.size : 0;
}

static bool refuse(const char *rows, wf_error *err)
{
    return wf_fail(err,
                   "'%s' holds the rows sent to experts, whose number varies, so this cannot "
                   "be done along it; combine the rows first",
                   rows);
}

bool wf_node_check_dense(const wf_node *node, const wf_shape *shape, wf_error *err)
{
    for (int i = 0; i < shape->rank; i++)
        if (wf_ragged_named(node->graph, shape->dims[i].name).counts)
            return refuse(shape->dims[i].name, err);
    return true;
}

static bool check_shape(const wf_node *node, const wf_ragged *ragged, const wf_shape *shape,
                        wf_error *err)
{
    const bool has_rows = ragged->counts && wf_shape_find(shape, ragged->rows.name) == 0;
    if (has_rows && shape->dims[0].size != ragged->rows.size)
        return refuse(ragged->rows.name, err);
    for (int i = has_rows; i < shape->rank; i++) {
        const char *name = shape->dims[i].name;
        if (wf_ragged_named(node->graph, name).counts)
            return wf_fail(err,
                           "'%s' holds the rows sent to experts, so in %s it must come first, "
                           "and be the only such dimension",
                           name, wf_shape_text(shape).text);
        if (has_rows && wf_ragged_has_part(ragged, name))
            return wf_fail(err, "the rows of %s already stand for '%s'; combine them first",
                           wf_shape_text(shape).text, name);
    }
    return true;
}

bool wf_ragged_check(const wf_node *node, wf_error *err)
{
    const wf_ragged ragged = wf_ragged_of_node(node);
    for (int i = 0; i < node->input_count + node->output_count; i++)
        if (!check_shape(node, &ragged, operand_shape(node, i), err))
            return false;
    if (!ragged.counts)
        return true;
    const wf_names special = wf_node_dims_in_role(node, WF_DIM_ANY_ROLE);
    if (wf_names_has(&special, ragged.rows.name))
        return refuse(ragged.rows.name, err);
    return true;
}
