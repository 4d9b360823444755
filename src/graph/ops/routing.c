/* Sending tokens to experts and back. Dispatch, combine and pair_dot are the three derivatives of
 *     sum over pairs p of gate[p] * (x[token of p] . rows[row of p]),
 * so their gradients are each other. A device handles the pairs that have both their token and
 * their expert on it; lowering moves rows between devices where that is not all of them. */
#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ragged.h"

enum { ROWS_NAME, EXPERTS_NAME, CHOICE, ROOM };

static bool check_rows_are_new(const wf_node *route, wf_error *err)
{
    const char *rows = route->attrs[ROWS_NAME].name;
    for (int id = 0; id < route->id; id++) {
        const wf_node *node = wf_graph_node(route->graph, id);
        for (int i = 0; i < node->output_count; i++)
            if (wf_shape_find(&node->outputs[i].shape, rows) >= 0)
                return wf_fail(err, "'%s' names a dimension already; call the rows something else",
                               rows);
    }
    return true;
}

static bool route_shape(wf_node *node, wf_error *err)
{
    const wf_shape *pairs = &node->inputs[0]->shape;
    const wf_shape *choice = node->attrs[CHOICE].shape;
    if (!wf_node_check_ids(node, 0, err) || !wf_node_check_dense(node, pairs, err))
        return false;
    if (pairs->rank == 0 || choice->rank != 1 || wf_shape_count(pairs) > INT32_MAX)
        return wf_fail(err, "it needs ids [tokens..., k] that int32 can count, but got %s",
                       wf_shape_text(pairs).text);
    if (!(node->attrs[ROOM].real >= 0))
        return wf_fail(err, "its room is %g, but must be at least 0", node->attrs[ROOM].real);
    wf_shape distinct = *pairs;
    if (!wf_shape_extend(&distinct, choice, err) ||
        !wf_shape_append(&distinct, (wf_dim){node->attrs[ROWS_NAME].name, 1}, err) ||
        !wf_shape_append(&distinct, (wf_dim){node->attrs[EXPERTS_NAME].name, 1}, err))
        return false;
    return check_rows_are_new(node, err) && wf_node_output(node, WF_INT32, choice, err);
}

static void route_kernel(const wf_call *call)
{
    const int32_t *ids = call->in->data;
    int32_t *counts = call->out->data;
    const int64_t experts = call->out->shape.dims[0].size;
    const int64_t pairs = wf_shape_count(&call->in->shape);
    wf_view_fill(call->out, 0);
    for (int64_t i = 0; i < pairs; i++) {
        if (ids[i] >= experts) {
            wf_error_set(call->err, WF_FAILED,
                         "a token chose expert %d, but there are %" PRId64 ", numbered from 0",
                         ids[i], experts);
            return;
        }
        if (ids[i] >= 0)
            counts[ids[i]]++;
    }
}

/* A whole layer, which has every op of this file and of grouped.c in it or in its gradient. */
wf_value *wf_experts_example(wf_graph *g)
{
    const wf_shape *pairs = WF_SHAPE({"batch", 3}, {"length", 4}, {"k", 2});
    wf_value *x = wf_example_input(g, WF_SHAPE({"batch", 3}, {"length", 4}, {"depth", 3}));
    wf_value *gates = wf_example_input(g, pairs);
    wf_value *up = wf_example_input(g, WF_SHAPE({"experts", 5}, {"depth", 3}, {"hidden", 4}));
    wf_value *bias = wf_example_input(g, WF_SHAPE({"experts", 5}, {"hidden", 4}));
    wf_value *down = wf_example_input(g, WF_SHAPE({"experts", 5}, {"hidden", 4}, {"depth", 3}));
    wf_value *ids = wf_cast(g, wf_offset(g, wf_example_ids(g, pairs, 5), -1), WF_INT32);
    /* Some pairs go nowhere, and the last expert gets none. */
    const wf_routing routing = wf_route(g, ids, (wf_dim){"choice", 5}, "experts", "rows", 0);
    wf_value *hidden = wf_grouped_affine(g, wf_dispatch(g, &routing, x), up, bias);
    wf_value *rows = wf_grouped_product(g, wf_tanh(g, hidden), down);
    return wf_combine(g, &routing, rows, gates);
}

const wf_op wf_op_route = {
    .name = "route",
    .help = "Counts the rows of each expert, and declares the ragged dimension that holds them.",
    .inputs = 1,
    .attrs = {{"rows", WF_ATTR_NAME},
              {"experts", WF_ATTR_NAME},
              {"choice", WF_ATTR_SHAPE, WF_DIM_WHOLE},
              {"room", WF_ATTR_REAL}},
    .flags = WF_OP_NAMED,
    .shape = route_shape,
    .kernel = route_kernel,
    .example = wf_experts_example,
};

wf_routing wf_route(wf_graph *g, wf_value *ids, wf_dim choice, const char *experts,
                    const char *rows, double room)
{
    const wf_attr attrs[] = {
        {.name = rows}, {.name = experts}, {.shape = &(wf_shape){1, {choice}}}, {.real = room}};
    wf_value *counts = wf_apply(g, &wf_op_route, &ids, 1, attrs);
    if (!counts)
        return (wf_routing){.rows = {"", 0}};
    const wf_node *route = counts->node;
    return (wf_routing){route->inputs[0], counts, wf_ragged_named(g, rows).rows};
}

/* The three ops take two of x, rows and gates, in that order, and give the third. */
enum { IDS = 2, COUNTS, PAIR_INPUTS };
typedef enum { TOKENS, ROWS, GATES } member;

static wf_shape leading_dims(const wf_node *route, member kind)
{
    wf_shape pairs = route->inputs[0]->shape;
    if (kind == ROWS)
        return (wf_shape){1, {wf_ragged_named(route->graph, route->attrs[ROWS_NAME].name).rows}};
    pairs.rank -= kind == TOKENS;
    return pairs;
}

static bool member_shape(const wf_node *route, member kind, const wf_shape *features,
                         wf_shape *shape, wf_error *err)
{
    *shape = leading_dims(route, kind);
    return kind == GATES || wf_shape_extend(shape, features, err);
}

static bool pair_shape(wf_node *node, member first, member second, member result, wf_error *err)
{
    const wf_node *route = node->inputs[COUNTS]->node;
    if (route->op != &wf_op_route || route->inputs[0] != node->inputs[IDS])
        return wf_fail(err, "its ids and counts are not those of one routing");
    const wf_shape leading = leading_dims(route, first);
    const wf_shape features = wf_shape_minus(&node->inputs[0]->shape, &leading);
    const member given[] = {first, second};
    wf_shape shape;
    for (int i = 0; i < WF_COUNT(given); i++) {
        if (!member_shape(route, given[i], &features, &shape, err))
            return false;
        if (!wf_shape_equal(&shape, &node->inputs[i]->shape))
            return wf_fail(err, "it got %s where the routing calls for %s",
                           wf_shape_text(&node->inputs[i]->shape).text, wf_shape_text(&shape).text);
    }
    return wf_node_check_reals(node, 2, err) &&
           member_shape(route, result, &features, &shape, err) &&
           wf_node_output(node, node->inputs[0]->dtype, &shape, err);
}

/* The next free row of each expert. */
static int64_t pair_prepare(wf_call *call)
{
    return call->in[COUNTS].whole->dims[0].size * (int64_t)sizeof(int64_t);
}

typedef void pair_action(const wf_call *call, int64_t width, void *token, void *row, void *gate);

/* A counting sort, done anew by each kernel as it costs next to nothing. */
static inline void for_each_pair(const wf_call *call, const wf_view *tokens, const wf_view *rows,
                                 const wf_view *gates, pair_action *action)
{
    const wf_groups *groups = &call->groups;
    const wf_shape *pairs = &call->in[IDS].shape;
    const int32_t *ids = call->in[IDS].data;
    const int64_t count = wf_shape_count(pairs);
    const int64_t k = pairs->dims[pairs->rank - 1].size;
    const int64_t width = wf_shape_stride(&rows->shape, rows->shape.dims[0].name);
    int64_t *next = call->scratch;
    for (int64_t e = 0; e < groups->experts; e++)
        next[e] = e == 0 ? 0 : next[e - 1] + groups->counts[e - 1];
    for (int64_t p = 0; p < count; p++) {
        const int64_t e = ids[p] - groups->first;
        if (e >= 0 && e < groups->experts)
            action(call, width, wf_view_at(tokens, p / k * width),
                   wf_view_at(rows, next[e]++ * width), wf_view_at(gates, p));
    }
}

static const wf_op dispatch_op;
static const wf_op combine_op;
static const wf_op pair_dot_op;

/* Another of the three, on the same routing as the node that is being differentiated. */
static wf_value *sibling(const wf_backward *b, const wf_op *op, wf_value *first, wf_value *second)
{
    return wf_apply(b->g, op, WF_INPUTS(first, second, b->x[IDS], b->x[COUNTS]), NULL);
}

#define PAIR_ROW                                                                        \
    .inputs = PAIR_INPUTS, .linear = 3, .unread = 1 << COUNTS, .prepare = pair_prepare, \
    .example = wf_experts_example

static bool dispatch_shape(wf_node *node, wf_error *err)
{
    return pair_shape(node, TOKENS, GATES, ROWS, err);
}

static void send_row(const wf_call *call, int64_t width, void *token, void *row, void *gate)
{
    call->kernels->map[WF_MAP_MUL](width, row, (const void *[]){token, gate}, (int64_t[]){1, 0});
}

static void dispatch_kernel(const wf_call *call)
{
    for_each_pair(call, &call->in[0], call->out, &call->in[1], send_row);
}

static void dispatch_grad(const wf_backward *b)
{
    b->dx[0] = sibling(b, &combine_op, b->dy[0], b->x[1]);
    b->dx[1] = sibling(b, &pair_dot_op, b->x[0], b->dy[0]);
}

static const wf_op dispatch_op = {
    .name = "dispatch",
    .help = "Each token times its gate, as a row of each expert that it chose.",
    .flags = WF_OP_CHEAP,
    .shape = dispatch_shape,
    .grad = dispatch_grad,
    .kernel = dispatch_kernel,
    PAIR_ROW,
};

static bool combine_shape(wf_node *node, wf_error *err)
{
    return pair_shape(node, ROWS, GATES, TOKENS, err);
}

static void add_row(const wf_call *call, int64_t width, void *token, void *row, void *gate)
{
    call->kernels->axpy(width, wf_element_get(call->out->dtype, gate, 0), row, token);
}

static void combine_kernel(const wf_call *call)
{
    wf_view_fill(call->out, 0);
    for_each_pair(call, call->out, &call->in[0], &call->in[1], add_row);
}

static void combine_grad(const wf_backward *b)
{
    b->dx[0] = sibling(b, &dispatch_op, b->dy[0], b->x[1]);
    b->dx[1] = sibling(b, &pair_dot_op, b->dy[0], b->x[0]);
}

static const wf_op combine_op = {
    .name = "combine",
    .help = "For each token, the sum of its rows times their gates.",
    .shape = combine_shape,
    .grad = combine_grad,
    .kernel = combine_kernel,
    PAIR_ROW,
};

static bool pair_dot_shape(wf_node *node, wf_error *err)
{
    return pair_shape(node, TOKENS, ROWS, GATES, err);
}

static void dot_row(const wf_call *call, int64_t width, void *token, void *row, void *gate)
{
    wf_element_set(call->out->dtype, gate, 0, call->kernels->dot(width, token, row));
}

static void pair_dot_kernel(const wf_call *call)
{
    wf_view_fill(call->out, 0);
    for_each_pair(call, &call->in[0], &call->in[1], call->out, dot_row);
}

static void pair_dot_grad(const wf_backward *b)
{
    b->dx[0] = sibling(b, &combine_op, b->x[1], b->dy[0]);
    b->dx[1] = sibling(b, &dispatch_op, b->x[0], b->dy[0]);
}

static const wf_op pair_dot_op = {
    .name = "pair_dot",
    .help = "For each token and choice, the token times its row: the gradient of a gate.",
    .flags = WF_OP_INTERNAL,
    .shape = pair_dot_shape,
    .grad = pair_dot_grad,
    .kernel = pair_dot_kernel,
    PAIR_ROW,
};

wf_value *wf_dispatch(wf_graph *g, const wf_routing *routing, wf_value *x)
{
    if (!routing->counts || !wf_promote(g, &x, 1))
        return NULL;
    const wf_shape tokens = leading_dims(routing->counts->node, TOKENS);
    const wf_shape features = wf_shape_minus(&x->shape, &tokens);
    wf_shape shape;
    wf_error err;
    if (!member_shape(routing->counts->node, TOKENS, &features, &shape, &err))
        return wf_graph_reject(g, &err);
    x = wf_broadcast(g, x, &shape);
    wf_value *ones = x ? wf_fill(g, x->dtype, &routing->ids->shape, 1) : NULL;
    return wf_apply(g, &dispatch_op, WF_INPUTS(x, ones, routing->ids, routing->counts), NULL);
}

wf_value *wf_dispatch_gates(wf_graph *g, const wf_routing *routing, wf_value *gates)
{
    if (!routing->counts || !wf_promote(g, &gates, 1))
        return NULL;
    const wf_shape tokens = leading_dims(routing->counts->node, TOKENS);
    wf_value *ones = wf_fill(g, gates->dtype, &tokens, 1);
    gates = wf_broadcast(g, gates, &routing->ids->shape);
    return wf_apply(g, &dispatch_op, WF_INPUTS(ones, gates, routing->ids, routing->counts), NULL);
}

wf_value *wf_combine(wf_graph *g, const wf_routing *routing, wf_value *rows, wf_value *gates)
{
    wf_value *reals[] = {rows, gates};
    if (!routing->counts || !wf_promote(g, reals, 2))
        return NULL;
    gates = wf_broadcast(g, reals[1], &routing->ids->shape);
    return wf_apply(g, &combine_op, WF_INPUTS(reals[0], gates, routing->ids, routing->counts),
                    NULL);
}

const wf_op *const wf_routing_ops[] = {&wf_op_route, &dispatch_op, &combine_op, &pair_dot_op, NULL};
