/* The three dispatchers. The files list each expert's rows in order, and ragged rows can be neither
 * fed nor read, so an op of this file tells where each row lies in memory. */
#include "tests/reference/moe_cases.h"

#include <stdlib.h>

#include "src/graph/op.h"
#include "src/nn/dispatch.h"

#define CELL "cell"

static bool cell_shape(wf_node *node, wf_error *err)
{
    return wf_node_output(node, WF_INT32, &node->inputs[0]->shape, err);
}

static void cell_kernel(const wf_call *call)
{
    const wf_groups *groups = &call->groups;
    int32_t *cell = call->out->data;
    for (int64_t e = 0; e < groups->experts; e++)
        for (int32_t i = 0; i < groups->counts[e]; i++)
            *cell++ = (int32_t)((groups->first + e) * call->attrs[0].integer + i);
}

static const wf_op cell_op = {
    .name = "cell",
    .help = "For each row, its expert times a stride, plus its place among that expert's rows.",
    .inputs = 1,
    .attrs = {{"stride", WF_ATTR_INTEGER}},
    .shape = cell_shape,
    .kernel = cell_kernel,
};

/* In these, all the rows of an expert are on one device. */
static case_sharding whole_experts[] = {
    {"data:2", "experts:data"},
    {"data:2", "batch:data;experts:data"},
    {"data:3", "batch:data;experts:data"},
    {"data:4;model:2", "batch:data;experts:data;d:model"},
    {NULL},
};

/* Lists of lists of rows as [outer * stride, width], with zeros after each list; with no `width`,
 * the rows are numbers. */
static wf_tensor *padded(const json_t *lists, const char *name, int64_t stride, const wf_dim *width)
{
    wf_error err = {0};
    const int64_t columns = width ? width->size : 1;
    require(columns > 0 && stride > 0);
    wf_shape shape = {1, {{name, (int64_t)json_array_size(lists) * stride}}};
    if (width)
        shape.dims[shape.rank++] = *width;
    float *values = wf_alloc_array(wf_shape_count(&shape), sizeof *values, &err);
    assert_ok(values, err);
    for (int64_t i = 0; i < wf_shape_count(&shape); i++) {
        const json_t *list = json_array_get(lists, (size_t)(i / columns / stride));
        const json_t *row = json_array_get(list, (size_t)(i / columns % stride));
        values[i] =
            (float)json_number_value(width ? json_array_get(row, (size_t)(i % columns)) : row);
    }
    wf_tensor *t = wf_tensor_new(WF_FLOAT32, &shape, values, &err);
    assert_ok(t, err);
    free(values);
    return t;
}

static wf_value *padded_given(const graph_case *c, const char *key, const char *name,
                              int64_t stride, const wf_dim *width)
{
    wf_tensor *t = padded(json_object_get(c->given, key), name, stride, width);
    wf_value *value = wf_constant(c->g, t);
    wf_tensor_unref(t);
    return value;
}

typedef struct {
    wf_choices choices;
    int64_t stride;
    wf_dim width;
    wf_value *cells;
    wf_value *results; /* the experts' given rows */
} dispatcher;

static void expect_rows(graph_case *c, const dispatcher *d, wf_value *rows, const char *key)
{
    require(rows);
    wf_tensor *want = padded(json_object_get(c->expect, key), CELL, d->stride,
                             rows->shape.rank > 1 ? &d->width : NULL);
    case_expect_tensor(c, wf_scatter_add(c->g, rows, d->cells, CELL, wf_tensor_shape(want)), want);
}

/* Checks what goes to the experts. */
static dispatcher dispatch(graph_case *c, wf_value *gates, wf_value *x)
{
    wf_graph *g = c->g;
    require(x);
    const wf_dim width = {"d", wf_shape_size(&x->shape, "d")};
    dispatcher d = {wf_nn_choose_positive(g, "layer", gates, "experts"),
                    wf_shape_count(&x->shape) / width.size, width};
    wf_value *row_gates = wf_dispatch_gates(g, &d.choices.routing, d.choices.gates);
    d.cells = wf_apply(g, &cell_op, &row_gates, 1, &(wf_attr){.integer = d.stride});
    d.results = wf_gather(g, padded_given(c, "expert_out", CELL, d.stride, &width), d.cells, CELL);
    expect_rows(c, &d, row_gates, "expert_gates");
    expect_rows(c, &d, wf_dispatch(g, &d.choices.routing, x), "dispatched");
    return d;
}

static void build_sparse(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_names *tokens = WF_NAMES("batch", "d");
    const dispatcher d = dispatch(c, case_given(c, "gates", WF_NAMES("batch", WF_CHOICE)),
                                  case_given(c, "x", tokens));
    const wf_routing *routing = &d.choices.routing;
    expect_rows(c, &d, wf_dispatch(g, routing, wf_range(g, (wf_dim){"batch", d.stride})),
                "batch_indices");
    case_expect(c, routing->counts, "part_sizes", WF_NAMES(WF_CHOICE));
    case_expect(c, wf_combine(g, routing, d.results, d.choices.gates), "combined", tokens);
    case_expect(c, wf_combine(g, routing, d.results, wf_scalar(g, 1)), "combined_unweighted",
                tokens);
}

void sparse_dispatch_matches(void **state)
{
    (void)state;
    check_graph_cases("moe/sparse_dispatch.json", build_sparse, whole_experts);
}

/* Of the last dimension of [shard][token][...]. */
static int64_t widest_row(const json_t *shards)
{
    int64_t widest = 0;
    for (size_t i = 0; i < json_array_size(shards); i++)
        widest = wf_max_i64(widest,
                            (int64_t)json_array_size(json_array_get(json_array_get(shards, i), 0)));
    return widest;
}

/* Shards are padded to one length with tokens that go nowhere, so that each is a device's stripe.
 */
static void build_distributed(graph_case *c)
{
    const json_t *shards = json_object_get(c->given, "x");
    int64_t longest = 0;
    for (size_t i = 0; i < json_array_size(shards); i++)
        longest = wf_max_i64(longest, (int64_t)json_array_size(json_array_get(shards, i)));
    const wf_dim width = {"d", widest_row(shards)};
    const wf_dim choice = {WF_CHOICE, widest_row(json_object_get(c->given, "gates"))};
    const dispatcher d = dispatch(c, padded_given(c, "gates", "batch", longest, &choice),
                                  padded_given(c, "x", "batch", longest, &width));
    case_expect_tensor(c, wf_combine(c->g, &d.choices.routing, d.results, d.choices.gates),
                       padded(json_object_get(c->expect, "combined"), "batch", longest, &width));
}

void distributed_dispatch_matches(void **state)
{
    (void)state;
    check_graph_cases("moe/distributed_dispatch.json", build_distributed, whole_experts);
}

static void build_truncating(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_names *requests = WF_NAMES("batch", "length", WF_CHOICE);
    const wf_names *tokens = WF_NAMES("batch", "length", "d");
    const wf_names *slots = WF_NAMES("batch", WF_CHOICE, "slot");
    const wf_names *contents = WF_NAMES("batch", WF_CHOICE, "slot", "d");
    const wf_truncation t =
        wf_nn_truncate(g, case_given(c, "requests", requests), "length",
                       (wf_dim){"slot", (int64_t)reference_member(c->given, "capacity")});
    case_expect(c, t.accepted, "gates", requests);
    case_expect(c, t.filled, "nonpadding", slots);
    case_expect(c, t.positions, "length_coordinate", slots);
    case_expect_where(c, wf_nn_fill_slots(g, &t, case_given(c, "x", tokens)), "dispatched",
                      contents, t.filled);
    case_expect(c, wf_nn_empty_slots(g, &t, case_given(c, "expert_out", contents)), "combined",
                tokens);
}

void truncating_dispatch_matches(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"data:2", "batch:data"},
        {"data:3", "length:data"},
        {"data:3;model:2", "batch:data;d:model"},
        {NULL},
    };
    check_graph_cases("moe/truncating_dispatch.json", build_truncating, shardings);
}
