/* Looking up by id, its transpose, and finding the ids of the largest values. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

enum { DIM, TABLE_SHAPE };
enum { IDS, TABLE, ROWS }; /* the arrays of a lookup's loops */

typedef struct {
    int64_t first; /* the ids that this device's stripe of the table holds */
    int64_t count;
    int64_t limit; /* of all ids */
    int64_t id_stride;
    int64_t run; /* neighbours in both the table and the rows */
    wf_loop ids;
    wf_loop runs; /* within one id's row */
    bool numbers; /* the table is one whole dimension of reals, for which there are kernels */
    /* If above 0, so many neighbouring ids pick single numbers from one such line of the table. */
    int64_t line;
    wf_loop lines;
} lookup_plan;

/* The dimensions of the ids, then the table's others. */
static bool rows_shape(const wf_shape *table, const wf_shape *ids, const char *name, wf_shape *rows,
                       wf_error *err)
{
    if (wf_shape_require(table, name, err) < 0)
        return false;
    if (wf_shape_find(ids, name) >= 0)
        return wf_fail(err, "the ids %s have the dimension that they index",
                       wf_shape_text(ids).text);
    const wf_shape others = wf_shape_without(table, WF_NAMES(name));
    const wf_shape unmatched = wf_shape_minus(&others, ids);
    wf_shape merged = *ids;
    *rows = *ids;
    return wf_shape_merge(&merged, &others, err) && wf_shape_extend(rows, &unmatched, err);
}

static void plan_lookup(const wf_call *call, const wf_view *table, const wf_view *rows)
{
    lookup_plan *plan = call->plan;
    const char *name = call->attrs[DIM].name;
    const wf_shape *ids = &call->in[1].shape;
    const wf_shape *const arrays[] = {ids, &table->shape, &rows->shape};
    const wf_shape within = wf_shape_minus(&rows->shape, ids);
    plan->first = wf_view_first(table, name);
    plan->count = wf_shape_size(&table->shape, name);
    plan->limit = wf_shape_size(table->whole, name);
    plan->id_stride = wf_shape_stride(&table->shape, name);
    plan->ids = wf_loop_over(ids, arrays, WF_COUNT(arrays));
    plan->runs = wf_loop_over(&within, arrays, WF_COUNT(arrays));
    int64_t strides[WF_COUNT(arrays)];
    const bool dense = plan->runs.stride[plan->runs.rank - 1][TABLE] == 1;
    plan->run = dense ? wf_loop_take_inner(&plan->runs, strides) : 1;
    const bool has_kernels = plan->count == plan->limit && wf_dtype_is_real(table->dtype);
    plan->numbers = has_kernels && table->shape.rank == 1;
    plan->lines = plan->ids;
    const int64_t line = wf_loop_take_inner(&plan->lines, strides);
    const bool in_lines = within.rank == 0 && plan->id_stride == 1 && strides[TABLE] == 0;
    plan->line = has_kernels && in_lines ? line : 0;
}

/* False if the lookup is not in lines, or if an id is out of range. */
static bool move_lines(const wf_call *call, const wf_view *table, const wf_view *rows, bool scatter)
{
    const lookup_plan *plan = call->plan;
    const wf_kernels *kernels = call->kernels;
    bool ok = plan->line > 0;
    for (wf_cursor at = {0}; ok && at.index < plan->lines.count; wf_loop_next(&plan->lines, &at)) {
        const int32_t *ids = wf_view_at(&call->in[1], at.offset[IDS]);
        void *entries = wf_view_at(table, at.offset[TABLE]);
        void *numbers = wf_view_at(rows, at.offset[ROWS]);
        ok = scatter ? kernels->scatter(plan->line, ids, plan->limit, entries, numbers)
                     : kernels->look_up(plan->line, ids, plan->limit, entries, numbers);
    }
    return ok;
}

/* Calls `move` for each run whose id is in this device's stripe. */
static inline void for_each_run(const wf_call *call, const wf_view *table, const wf_view *rows,
                                void (*move)(const wf_call *, void *, void *, int64_t))
{
    const lookup_plan *plan = call->plan;
    const int32_t *ids = call->in[1].data;
    wf_cursor in = {0};
    for (wf_cursor at = {0}; at.index < plan->ids.count; wf_loop_next(&plan->ids, &at)) {
        const int64_t id = ids[at.offset[IDS]];
        if (id < 0 || id >= plan->limit) {
            wf_error_set(call->err, WF_FAILED,
                         "the id %" PRId64 " is out of range: '%s' has %" PRId64
                         " entries, numbered from 0",
                         id, call->attrs[DIM].name, plan->limit);
            return;
        }
        if (id < plan->first || id >= plan->first + plan->count)
            continue;
        const int64_t entry = at.offset[TABLE] + (id - plan->first) * plan->id_stride;
        for (in.index = 0; in.index < plan->runs.count; wf_loop_next(&plan->runs, &in))
            move(call, wf_view_at(table, entry + in.offset[TABLE]),
                 wf_view_at(rows, at.offset[ROWS] + in.offset[ROWS]), plan->run);
    }
}

static bool gather_shape(wf_node *node, wf_error *err)
{
    wf_shape shape;
    return wf_node_check_ids(node, 1, err) &&
           rows_shape(&node->inputs[0]->shape, &node->inputs[1]->shape, node->attrs[DIM].name,
                      &shape, err) &&
           wf_node_output(node, node->inputs[0]->dtype, &shape, err);
}

static int64_t gather_prepare(wf_call *call)
{
    plan_lookup(call, call->in, call->out);
    return 0;
}

static void copy_out(const wf_call *call, void *entry, void *row, int64_t count)
{
    memcpy(row, entry, (size_t)(count * wf_dtype_size(call->out->dtype)));
}

static void gather_kernel(const wf_call *call)
{
    const lookup_plan *plan = call->plan;
    if (plan->numbers && call->kernels->look_up(plan->ids.count, call->in[1].data, plan->limit,
                                                call->in->data, call->out->data))
        return;
    if (move_lines(call, call->in, call->out, false))
        return;
    if (plan->count < plan->limit) /* Rows that other devices hold are zeros in this term. */
        wf_view_fill(call->out, 0);
    for_each_run(call, call->in, call->out, copy_out);
}

static double lookup_cost(const wf_call *call)
{
    const lookup_plan *plan = call->plan;
    return (double)(plan->ids.count * plan->runs.count * plan->run);
}

static void gather_grad(const wf_backward *b)
{
    b->dx[0] = wf_scatter_add(b->g, b->dy[0], b->x[1], b->node->attrs[DIM].name, &b->x[0]->shape);
}

static wf_value *gather_example(wf_graph *g)
{
    wf_value *table = wf_example_input(g, WF_SHAPE({"row", 3}, {"entry", 7}, {"depth", 4}));
    wf_value *rows =
        wf_gather(g, table, wf_example_ids(g, WF_SHAPE({"pick", 5}, {"row", 3}), 7), "entry");
    wf_value *in_lines = wf_example_ids(g, WF_SHAPE({"row", 3}, {"pick", 5}, {"slot", 6}), 4);
    return wf_gather(g, rows, in_lines, "depth");
}

static const wf_op gather_op = {
    .name = "gather",
    .help = "The entries of a table at some ids.",
    .inputs = 2,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_YIELDS}},
    .shape = gather_shape,
    .grad = gather_grad,
    .cost = lookup_cost,
    .prepare = gather_prepare,
    .plan_bytes = sizeof(lookup_plan),
    .kernel = gather_kernel,
    .example = gather_example,
};

wf_value *wf_gather(wf_graph *g, wf_value *table, wf_value *ids, const char *name)
{
    ids = wf_cast(g, ids, WF_INT32);
    if (!ids || wf_shape_find(&ids->shape, name) < 0)
        return wf_apply(g, &gather_op, WF_INPUTS(table, ids), &(wf_attr){.name = name});
    const wf_phrase other = wf_format("%s'", name); /* a permutation, say */
    return wf_gather(g, wf_rename(g, table, WF_NAMES(name), WF_NAMES(other.text)), ids, other.text);
}

static bool scatter_shape(wf_node *node, wf_error *err)
{
    const wf_shape *table = node->attrs[TABLE_SHAPE].shape;
    wf_shape rows;
    if (!wf_node_check_reals(node, 1, err) || !wf_node_check_ids(node, 1, err) ||
        !rows_shape(table, &node->inputs[1]->shape, node->attrs[DIM].name, &rows, err))
        return false;
    if (!wf_shape_equal(&rows, &node->inputs[0]->shape))
        return wf_fail(err, "the rows are %s, but the table and the ids call for %s",
                       wf_shape_text(&node->inputs[0]->shape).text, wf_shape_text(&rows).text);
    return wf_node_output(node, node->inputs[0]->dtype, table, err);
}

static int64_t scatter_prepare(wf_call *call)
{
    plan_lookup(call, call->out, call->in);
    return 0;
}

static void add_in(const wf_call *call, void *entry, void *row, int64_t count)
{
    call->kernels->axpy(count, 1, row, entry);
}

static void scatter_kernel(const wf_call *call)
{
    const lookup_plan *plan = call->plan;
    memset(call->out->data, 0, (size_t)wf_view_bytes(call->out));
    if (plan->numbers && call->kernels->scatter(plan->ids.count, call->in[1].data, plan->limit,
                                                call->out->data, call->in->data))
        return;
    if (!move_lines(call, call->out, call->in, true))
        for_each_run(call, call->out, call->in, add_in); /* which also names a bad id */
}

static void scatter_grad(const wf_backward *b)
{
    b->dx[0] = wf_gather(b->g, b->dy[0], b->x[1], b->node->attrs[DIM].name);
}

static wf_value *scatter_example(wf_graph *g)
{
    wf_value *rows = wf_example_input(g, WF_SHAPE({"pick", 9}, {"depth", 4}));
    return wf_scatter_add(g, rows, wf_example_ids(g, WF_SHAPE({"pick", 9}), 5), "entry",
                          WF_SHAPE({"depth", 4}, {"entry", 5}));
}

static const wf_op scatter_op = {
    .name = "scatter_add",
    .help = "A table of zeros, with each row added at its id.",
    .inputs = 2,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_YIELDS}, {"table", WF_ATTR_SHAPE}},
    .shape = scatter_shape,
    .grad = scatter_grad,
    .cost = lookup_cost,
    .prepare = scatter_prepare,
    .plan_bytes = sizeof(lookup_plan),
    .kernel = scatter_kernel,
    .example = scatter_example,
};

wf_value *wf_scatter_add(wf_graph *g, wf_value *rows, wf_value *ids, const char *name,
                         const wf_shape *table)
{
    ids = wf_cast(g, ids, WF_INT32);
    if (!ids || !wf_promote(g, &rows, 1))
        return NULL;
    wf_error err;
    wf_shape shape;
    if (!rows_shape(table, &ids->shape, name, &shape, &err))
        return wf_graph_reject(g, &err);
    return wf_apply(g, &scatter_op, WF_INPUTS(wf_broadcast(g, rows, &shape), ids),
                    (wf_attr[]){{.name = name}, {.shape = table}});
}

wf_value *wf_one_hot(wf_graph *g, wf_value *ids, wf_dim dim)
{
    return wf_eq(g, ids, wf_range(g, dim));
}

enum { TOP_DIM, TOP_K };

static bool top_k_shape(wf_node *node, wf_error *err)
{
    wf_shape shape = node->inputs[0]->shape;
    const wf_shape *k = node->attrs[TOP_K].shape;
    if (k->rank != 1 || shape.rank == 0 ||
        wf_shape_find(&shape, node->attrs[TOP_DIM].name) != shape.rank - 1)
        return wf_fail(err, "it needs '%s' last in %s", node->attrs[TOP_DIM].name,
                       wf_shape_text(&shape).text);
    const wf_dim searched = shape.dims[--shape.rank];
    if (k->dims[0].size < 1 || k->dims[0].size > searched.size || searched.size > INT32_MAX)
        return wf_fail(err, "cannot take the best %" PRId64 " of the %" PRId64 " along '%s'",
                       k->dims[0].size, searched.size, searched.name);
    return wf_shape_extend(&shape, k, err) && wf_node_output(node, WF_INT32, &shape, err);
}

/* A row as float64, then the best values so far. */
static int64_t top_k_prepare(wf_call *call)
{
    return 2 * wf_shape_size(&call->in->shape, call->attrs[TOP_DIM].name) * (int64_t)sizeof(double);
}

/* Keeps the best k in order by insertion. NaN counts as the worst, so the ids are always valid. */
static void select_best(const double *row, int64_t count, int64_t k, double *best, int32_t *ids)
{
    for (int64_t i = 0; i < count; i++) {
        const double value = isnan(row[i]) ? -INFINITY : row[i];
        int64_t place = i < k ? i : k;
        for (; place > 0 && value > best[place - 1]; place--) {
            if (place < k) {
                best[place] = best[place - 1];
                ids[place] = ids[place - 1];
            }
        }
        if (place < k) {
            best[place] = value;
            ids[place] = (int32_t)i;
        }
    }
}

static void top_k_kernel(const wf_call *call)
{
    const int64_t count = wf_shape_size(&call->in->shape, call->attrs[TOP_DIM].name);
    const int64_t k = call->attrs[TOP_K].shape->dims[0].size;
    const int64_t rows = wf_shape_count(&call->out->shape) / k;
    double *row = call->scratch;
    for (int64_t i = 0; i < rows; i++) {
        wf_elements_convert(count, WF_FLOAT64, row, call->in->dtype,
                            wf_view_at(call->in, i * count));
        select_best(row, count, k, row + count, wf_view_at(call->out, i * k));
    }
}

static wf_value *top_k_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"col", 7}, {"row", 5}));
    return wf_gather(g, x, wf_top_k(g, x, "col", (wf_dim){"k", 3}), "col");
}

static const wf_op top_k_op = {
    .name = "top_k",
    .help = "The positions of the largest values along a dimension.",
    .inputs = 1,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}, {"k", WF_ATTR_SHAPE, WF_DIM_WHOLE}},
    .shape = top_k_shape,
    .prepare = top_k_prepare,
    .kernel = top_k_kernel,
    .example = top_k_example,
};

wf_value *wf_top_k(wf_graph *g, wf_value *x, const char *name, wf_dim k)
{
    return wf_apply(g, &top_k_op, WF_INPUTS(wf_move_last(g, x, name)),
                    (wf_attr[]){{.name = name}, {.shape = &(wf_shape){1, {k}}}});
}

const wf_op *const wf_gather_ops[] = {&gather_op, &scatter_op, &top_k_op, NULL};
