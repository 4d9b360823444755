/* X'X, and the packed form of symmetric matrices. */
#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/linalg.h"
#include "src/graph/ops/matrices.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ragged.h"
#include "src/graph/symmetric.h"

enum { LONGEST_SIDE = 65535 }; /* whose pairs an int32 can number */

static int64_t pairs_of(int64_t side)
{
    return side * (side + 1) / 2;
}

static bool check_side(int64_t side, wf_error *err)
{
    return (side >= 0 && side <= LONGEST_SIDE) ||
           wf_fail(err, "a packed matrix can have up to %d rows", LONGEST_SIDE);
}

/* Where each element of a matrix is in its packed form. */
static wf_value *places(wf_graph *g, wf_dim row, const char *col)
{
    wf_value *i = wf_cast(g, wf_range(g, row), WF_FLOAT64);
    wf_value *j = wf_rename(g, i, WF_NAMES(row.name), WF_NAMES(col));
    wf_value *lower = wf_maximum(g, i, j);
    wf_value *before = wf_scale(g, wf_mul(g, lower, wf_offset(g, lower, 1)), 0.5);
    return wf_cast(g, wf_add(g, before, wf_minimum(g, i, j)), WF_INT32);
}

wf_value *wf_pack_symmetric(wf_graph *g, wf_value *x, const char *row, const char *col,
                            const char *pairs)
{
    if (!wf_is_square(g, x, row, col))
        return NULL;
    const wf_dim side = wf_shape_dim(&x->shape, row);
    wf_shape packed = wf_shape_without(&x->shape, WF_NAMES(row, col));
    packed.dims[packed.rank++] = (wf_dim){pairs, pairs_of(side.size)};
    return wf_scatter_add(g, wf_lower_triangle(g, x, row, col), places(g, side, col), pairs,
                          &packed);
}

/* Unpacking */

enum { UNPACK_PAIRS, UNPACK_SQUARE };

static bool unpack_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const char *pairs = node->attrs[UNPACK_PAIRS].name;
    const wf_shape *square = node->attrs[UNPACK_SQUARE].shape;
    if (!wf_node_check_reals(node, 1, err) || !wf_shape_require_last(&x->shape, pairs, err) ||
        !check_side(square->dims[0].size, err))
        return false;
    if (square->rank != 2 || square->dims[0].size != square->dims[1].size ||
        pairs_of(square->dims[0].size) != wf_shape_size(&x->shape, pairs))
        return wf_fail(err, "%s is not the packed form of %s", wf_shape_text(&x->shape).text,
                       wf_shape_text(square).text);
    wf_shape shape = wf_shape_without(&x->shape, WF_NAMES(pairs));
    return wf_shape_extend(&shape, square, err) && wf_node_output(node, x->dtype, &shape, err);
}

static void unpack_kernel(const wf_call *call)
{
    const int64_t n = call->attrs[UNPACK_SQUARE].shape->dims[0].size;
    const int64_t size = wf_dtype_size(call->out->dtype);
    const char *from = call->in->data;
    for (int64_t first = 0; first < wf_shape_count(&call->out->shape); first += n * n) {
        for (int64_t i = 0; i < n; i++) {
            memcpy(wf_view_at(call->out, first + i * n), from, (size_t)((i + 1) * size));
            from += (i + 1) * size;
        }
        wf_mirror_lower(call->kernels, size, n, wf_view_at(call->out, first));
    }
}

static void unpack_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    const wf_dim *sides = attrs[UNPACK_SQUARE].shape->dims;
    *out = wf_gather(g, in[0], places(g, sides[0], sides[1].name), attrs[UNPACK_PAIRS].name);
}

static wf_value *gram_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"row", 3}, {"batch", 2}, {"unit", 4}, {"time", 2}));
    wf_value *packed = wf_gram(g, x, WF_NAMES("batch"), "unit", "pair");
    return wf_unpack_symmetric(g, packed, "pair", (wf_dim){"i", 4}, "j");
}

static const wf_op unpack_op = {
    .name = "unpack_symmetric",
    .help = "The symmetric matrices that have these lower triangles.",
    .inputs = 1,
    .attrs = {{"pairs", WF_ATTR_NAME, WF_DIM_WHOLE}, {"square", WF_ATTR_SHAPE, WF_DIM_WHOLE}},
    .flags = WF_OP_INTERNAL,
    .shape = unpack_shape,
    .decompose = unpack_decompose,
    .kernel = unpack_kernel,
    .example = gram_example,
};

wf_value *wf_unpack_symmetric(wf_graph *g, wf_value *packed, const char *pairs, wf_dim row,
                              const char *col)
{
    return wf_apply(g, &unpack_op, WF_INPUTS(wf_move_last(g, packed, pairs)),
                    (wf_attr[]){{.name = pairs}, {.shape = WF_SHAPE(row, {col, row.size})}});
}

/* X'X, of [batch..., rows..., feature]. Each stretch of rows is transposed once, so that the
 * products read it in place, and is then multiplied by one panel of its columns at a time. */

enum { BATCH, FEATURE, PAIRS };
enum { STRETCH = 512, PANEL = 48, ROW_GAP = 16 /* keeps rows out of each other's cache sets */ };

static bool gram_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const wf_names *batch = node->attrs[BATCH].names;
    const char *feature = node->attrs[FEATURE].name;
    const int64_t side = wf_shape_size(&x->shape, feature);
    const wf_ragged ragged = wf_ragged_of(x);
    wf_shape shape;
    if (!wf_node_check_reals(node, 1, err) || !wf_shape_require_last(&x->shape, feature, err) ||
        !check_side(side, err) || !wf_shape_pick(&x->shape, batch, &shape, err))
        return false;
    for (int i = 0; i < batch->count; i++)
        if (wf_shape_find(&x->shape, batch->names[i]) != i || i == x->shape.rank - 1)
            return wf_fail(err, "%s must begin with its batch", wf_shape_text(&x->shape).text);
    if (ragged.counts && (batch->count > 0 || x->shape.rank != 2))
        return wf_fail(err, "ragged rows must have only features, unlike %s",
                       wf_shape_text(&x->shape).text);
    if (ragged.counts)
        shape = (wf_shape){1, {ragged.experts}};
    return wf_shape_append(&shape, (wf_dim){node->attrs[PAIRS].name, pairs_of(side)}, err) &&
           wf_node_output(node, x->dtype, &shape, err);
}

typedef struct {
    int64_t side;
    int64_t matrices;
    int64_t rows;  /* of them all */
    int64_t pitch; /* between the rows of the transposed stretch */
    int64_t panel_offset;
    int64_t gemm_offset;
} gram_plan;

static int64_t gram_prepare(wf_call *call)
{
    gram_plan *plan = call->plan;
    const int64_t size = wf_dtype_size(call->in->dtype);
    const int64_t n = wf_shape_size(&call->in->shape, call->attrs[FEATURE].name);
    plan->side = n;
    plan->matrices = n ? wf_shape_count(&call->out->shape) / pairs_of(n) : 0;
    plan->rows = n ? wf_shape_count(&call->in->shape) / n : 0;
    const int64_t depth = wf_min_i64(plan->rows, STRETCH);
    plan->pitch = depth + ROW_GAP;
    plan->panel_offset = wf_align(n * plan->pitch * size);
    plan->gemm_offset = plan->panel_offset + wf_align(n * PANEL * size);
    return plan->gemm_offset + call->kernels->gemm_scratch(n, PANEL, depth);
}

static void add_stretch(const wf_call *call, const char *x, int64_t rows, bool is_first, char *out)
{
    const gram_plan *plan = call->plan;
    const int64_t n = plan->side;
    const int64_t size = wf_dtype_size(call->in->dtype);
    char *columns = call->scratch;
    char *panel = columns + plan->panel_offset;
    call->kernels->copy(n, rows, &(wf_matrix){x, 1, n}, columns, plan->pitch);
    for (int64_t j = 0; j < n; j += PANEL) {
        const wf_gemm product = {
            .m = n - j,
            .n = wf_min_i64(PANEL, n - j),
            .k = rows,
            .a = {columns + j * plan->pitch * size, plan->pitch, 1},
            .b = {x + j * size, n, 1},
            .c = panel,
            .c_row = PANEL,
            .c_column = 1,
        };
        call->kernels->gemm(&product, columns + plan->gemm_offset);
        for (int64_t i = 0; i < product.m; i++) {
            const int64_t count = wf_min_i64(i + 1, product.n);
            char *to = out + (pairs_of(j + i) + j) * size;
            if (is_first)
                memcpy(to, panel + i * PANEL * size, (size_t)(count * size));
            else
                call->kernels->axpy(count, 1, panel + i * PANEL * size, to);
        }
    }
}

static void gram_kernel(const wf_call *call)
{
    const gram_plan *plan = call->plan;
    const int64_t pairs = pairs_of(plan->side);
    int64_t first = 0;
    for (int64_t i = 0; i < plan->matrices; i++) {
        const int64_t rows =
            call->groups.counts ? call->groups.counts[i] : plan->rows / plan->matrices;
        char *out = wf_view_at(call->out, i * pairs);
        if (rows == 0)
            memset(out, 0, (size_t)(pairs * wf_dtype_size(call->out->dtype)));
        for (int64_t done = 0; done < rows && !wf_call_give_up(call); done += STRETCH)
            add_stretch(call, wf_view_at(call->in, (first + done) * plan->side),
                        wf_min_i64(STRETCH, rows - done), done == 0, out);
        first += rows;
    }
}

static double gram_cost(const wf_call *call)
{
    const gram_plan *plan = call->plan;
    return 2 * (double)plan->rows * (double)pairs_of(plan->side);
}

static wf_grain gram_grain(const wf_call *call)
{
    const gram_plan *plan = call->plan;
    const int64_t rows = wf_min_i64(plan->rows / wf_max_i64(plan->matrices, 1), STRETCH);
    return (wf_grain){(double)plan->side / 2, (double)wf_min_i64(plan->side, PANEL), (double)rows};
}

static void gram_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    const char *row = attrs[FEATURE].name;
    const wf_phrase col = wf_spare_name(in[0], row);
    wf_value *other = wf_rename(g, in[0], WF_NAMES(row), WF_NAMES(col.text));
    const wf_shape features = wf_shape_without(&in[0]->shape, WF_NAMES(row));
    const wf_shape rows = wf_shape_without(&features, attrs[BATCH].names);
    const wf_names summed = wf_shape_names(&rows);
    wf_value *square = wf_ragged_of(in[0]).counts ? wf_grouped_outer(g, in[0], other)
                                                  : wf_dot(g, in[0], other, &summed);
    *out = wf_pack_symmetric(g, square, row, col.text, attrs[PAIRS].name);
}

static const wf_op gram_op = {
    .name = "gram",
    .help = "The lower triangle of X'X.",
    .inputs = 1,
    .attrs = {{"batch", WF_ATTR_NAMES},
              {"feature", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"pairs", WF_ATTR_NAME, WF_DIM_WHOLE}},
    .flags = WF_OP_INTERNAL,
    .shape = gram_shape,
    .decompose = gram_decompose,
    .cost = gram_cost,
    .grain = gram_grain,
    .prepare = gram_prepare,
    .plan_bytes = sizeof(gram_plan),
    .kernel = gram_kernel,
    .example = gram_example,
};

wf_value *wf_gram(wf_graph *g, wf_value *x, const wf_names *batch, const char *feature,
                  const char *pairs)
{
    x = wf_move_last(g, x, feature);
    if (!wf_promote(g, &x, 1))
        return NULL;
    wf_error err;
    wf_shape shape;
    const wf_shape rest = wf_shape_without(&x->shape, batch);
    if (!wf_shape_pick(&x->shape, batch, &shape, &err) || !wf_shape_extend(&shape, &rest, &err))
        return wf_graph_reject(g, &err);
    return wf_apply(g, &gram_op, WF_INPUTS(wf_broadcast(g, x, &shape)),
                    (wf_attr[]){{.names = batch}, {.name = feature}, {.name = pairs}});
}

const wf_op *const wf_gram_ops[] = {&gram_op, &unpack_op, NULL};
