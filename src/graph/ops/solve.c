/* Triangular solves. */
#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/linalg.h"
#include "src/graph/ops/matrices.h"
#include "src/graph/ops/rows.h"

enum { TRANSPOSED = WF_MATRIX_COL + 1 };
enum {
    SHORT_RUN = 6, /* below this length, a plain loop beats the call of a kernel */
    BLOCK = 16,    /* rows that are substituted between two matrix products */
};

/* [batch..., row, the others of b...] */
static bool sides_shape(const wf_shape *lower, const wf_shape *b, wf_shape *sides, wf_error *err)
{
    wf_shape merged = *lower;
    *sides = *lower;
    sides->rank--;
    const wf_shape others = wf_shape_minus(b, sides);
    return wf_shape_require(b, sides->dims[sides->rank - 1].name, err) >= 0 &&
           wf_shape_merge(&merged, b, err) && wf_shape_extend(sides, &others, err);
}

static bool solve_shape(wf_node *node, wf_error *err)
{
    const wf_value *b = node->inputs[1];
    wf_shape sides;
    if (!wf_check_matrices(node, err) || !wf_node_check_dense(node, &b->shape, err) ||
        !sides_shape(&node->inputs[0]->shape, &b->shape, &sides, err))
        return false;
    if (!wf_shape_equal(&b->shape, &sides))
        return wf_fail(err, "the right-hand sides are %s, but must be %s",
                       wf_shape_text(&b->shape).text, wf_shape_text(&sides).text);
    return wf_node_output(node, b->dtype, &sides, err);
}

/* The product's own scratch, which comes first as it is aligned. */
static int64_t product_bytes(const wf_matrix_plan *plan)
{
    if (plan->size <= BLOCK)
        return 0;
    const int64_t bytes = plan->float64->gemm_scratch(BLOCK, plan->sides, plan->size);
    return (bytes + 63) / 64 * 64;
}

/* After that: the matrix, the right-hand sides, and a block of what is known of them. */
static int64_t solve_prepare(wf_call *call)
{
    wf_matrix_plan *plan = wf_plan_matrices(call);
    const int64_t rows = plan->matrices * plan->size;
    plan->sides = rows ? wf_shape_count(&call->out->shape) / rows : 0;
    const int64_t count = plan->size * plan->size + (plan->size + BLOCK) * plan->sides;
    return product_bytes(plan) + count * (int64_t)sizeof(double);
}

typedef struct {
    const wf_matrix_plan *plan;
    bool transposed; /* the matrix is then upper triangular, and the last row comes first */
    wf_matrix a;
    double *y; /* [size, sides]: b at first */
    double *known;
    void *product_scratch;
} linear_system;

static inline const double *element(const linear_system *s, int64_t i, int64_t j)
{
    return (const double *)s->a.data + i * s->a.row + j * s->a.column;
}

/* Takes from the rows [first, end) the terms of all the rows that are solved. */
static void subtract_solved(const linear_system *s, int64_t first, int64_t end)
{
    const int64_t sides = s->plan->sides;
    const int64_t from = s->transposed ? end : 0;
    const wf_gemm product = {
        .m = end - first,
        .n = sides,
        .k = s->transposed ? s->plan->size - end : first,
        .a = {element(s, first, from), s->a.row, s->a.column},
        .b = {s->y + from * sides, sides, 1},
        .c = s->known,
        .c_row = sides,
        .c_column = 1,
    };
    s->plan->float64->gemm(&product, s->product_scratch);
    s->plan->float64->axpy(product.m * sides, -1, s->known, s->y + first * sides);
}

static inline void subtract_row(const wf_matrix_plan *plan, double scale, const double *x,
                                double *y)
{
    if (plan->sides >= SHORT_RUN) {
        plan->float64->axpy(plan->sides, -scale, x, y);
        return;
    }
    for (int64_t k = 0; k < plan->sides; k++)
        y[k] -= scale * x[k];
}

static void substitute(const linear_system *s, int64_t first, int64_t end)
{
    const int64_t sides = s->plan->sides;
    const int64_t step = s->transposed ? -1 : 1;
    const int64_t beyond = s->transposed ? first - 1 : end;
    for (int64_t j = s->transposed ? end - 1 : first; j != beyond; j += step) {
        double *solved = s->y + j * sides;
        const double reciprocal = 1 / *element(s, j, j);
        for (int64_t k = 0; k < sides; k++)
            solved[k] *= reciprocal;
        for (int64_t i = j + step; i != beyond; i += step)
            subtract_row(s->plan, *element(s, i, j), solved, s->y + i * sides);
    }
}

static bool solve(const wf_call *call, const linear_system *s)
{
    const int64_t n = s->plan->size;
    for (int64_t i = 0; i < n; i++)
        if (*element(s, i, i) == 0)
            return wf_fail(call->err, "the matrix is singular: its diagonal is 0 in row %" PRId64,
                           i + 1);
    for (int64_t done = 0; done < n && !wf_call_give_up(call); done += BLOCK) {
        const int64_t rows = wf_min_i64(BLOCK, n - done);
        const int64_t first = s->transposed ? n - done - rows : done;
        if (done > 0)
            subtract_solved(s, first, first + rows);
        substitute(s, first, first + rows);
    }
    return call->err->status == WF_OK;
}

static void solve_kernel(const wf_call *call)
{
    const wf_matrix_plan *plan = call->plan;
    const wf_dtype dtype = call->out->dtype;
    const int64_t n = plan->size;
    const int64_t count = n * plan->sides;
    const bool transposed = call->attrs[TRANSPOSED].integer != 0;
    double *a = (double *)call->scratch + product_bytes(plan) / (int64_t)sizeof(double);
    const linear_system s = {
        .plan = plan,
        .transposed = transposed,
        .a = {a, transposed ? 1 : n, transposed ? n : 1},
        .y = a + n * n,
        .known = a + n * n + count,
        .product_scratch = call->scratch,
    };
    for (int64_t i = 0; count > 0 && i < plan->matrices; i++) {
        wf_elements_convert(n * n, WF_FLOAT64, a, dtype, wf_view_at(&call->in[0], i * n * n));
        wf_elements_convert(count, WF_FLOAT64, s.y, dtype, wf_view_at(&call->in[1], i * count));
        if (!solve(call, &s)) {
            wf_view_fill(call->out, NAN);
            return;
        }
        wf_elements_convert(count, dtype, wf_view_at(call->out, i * count), WF_FLOAT64, s.y);
    }
}

static double solve_cost(const wf_call *call)
{
    const wf_matrix_plan *plan = call->plan;
    return (double)wf_shape_count(&call->out->shape) * (double)plan->size;
}

/* db solves the transposed system, and dL is the lower triangle of -db y', or of -y db'. */
static void solve_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    const char *row = b->node->attrs[WF_MATRIX_ROW].name;
    const char *col = b->node->attrs[WF_MATRIX_COL].name;
    const bool transposed = b->node->attrs[TRANSPOSED].integer != 0;
    b->dx[1] = wf_triangular_solve(g, b->x[0], b->dy[0], row, col, !transposed);
    if (!b->wanted[0])
        return;
    wf_value *sides[] = {b->dx[1], b->y};
    const wf_phrase spare = wf_spare_name(b->y, col);
    for (int i = 0; i < 2 && wf_shape_find(&b->y->shape, col) >= 0; i++)
        sides[i] = wf_rename(g, sides[i], WF_NAMES(col), WF_NAMES(spare.text));
    const wf_names names = wf_shape_names(&b->x[0]->shape);
    wf_value *outer =
        wf_einsum(g, sides[transposed],
                  wf_rename(g, sides[!transposed], WF_NAMES(row), WF_NAMES(col)), &names);
    b->dx[0] = wf_lower_triangle(g, wf_neg(g, outer), row, col);
}

/* More than one block, both ways, and with `col` among the right-hand sides. */
static wf_value *solve_example(wf_graph *g)
{
    wf_value *lower = wf_example_matrices(g, BLOCK + 2);
    wf_value *b = wf_example_input(g, WF_SHAPE({"side", 2}, {"i", BLOCK + 2}));
    wf_value *y = wf_triangular_solve(g, lower, b, "i", "j", false);
    wf_value *inverse = wf_triangular_solve(g, lower, lower, "i", "j", true);
    return wf_mul(g, y, wf_sum(g, inverse, WF_NAMES("j")));
}

static const wf_op solve_op = {
    .name = "triangular_solve",
    .help = "Solves linear equations with the lower triangle of a matrix, or its transpose.",
    .inputs = 2,
    .attrs = {{"row", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"col", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"transposed", WF_ATTR_INTEGER}},
    .flags = WF_OP_MAY_BE_UNDEFINED,
    .shape = solve_shape,
    .grad = solve_grad,
    .cost = solve_cost,
    .prepare = solve_prepare,
    .plan_bytes = sizeof(wf_matrix_plan),
    .kernel = solve_kernel,
    .example = solve_example,
};

wf_value *wf_triangular_solve(wf_graph *g, wf_value *lower, wf_value *b, const char *row,
                              const char *col, bool transposed)
{
    wf_value *in[] = {wf_arrange_matrices(g, lower, row, col), b};
    if (!wf_promote(g, in, WF_COUNT(in)))
        return NULL;
    wf_error err;
    wf_shape sides;
    if (!sides_shape(&in[0]->shape, &b->shape, &sides, &err))
        return wf_graph_reject(g, &err);
    return wf_apply(g, &solve_op, WF_INPUTS(in[0], wf_broadcast(g, in[1], &sides)),
                    (wf_attr[]){{.name = row}, {.name = col}, {.integer = transposed}});
}

const wf_op *const wf_solve_ops[] = {&solve_op, NULL};
