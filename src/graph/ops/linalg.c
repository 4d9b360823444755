/* Cholesky factors and triangular solves. Both work in float64, on a copy in their scratch. */
#include "src/graph/linalg.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

enum { ROW, COL, TRANSPOSED };
enum { SHORT_RUN = 12 }; /* below this length, a plain loop beats the call of a kernel */
enum { BLOCK = 16 };     /* rows that a solve substitutes between two matrix products */

/* Mirrored elements may differ by this much of their scale; their mean is taken. */
static const double asymmetry_allowed = 1e-4;

typedef struct {
    const wf_kernels *float64;
    int64_t matrices;
    int64_t size;
    int64_t sides; /* of a solve: right-hand sides for each matrix */
} matrix_plan;

static bool check_square(const wf_shape *shape, const char *row, const char *col, wf_error *err)
{
    if (wf_same(row, col))
        return wf_fail(err, "a matrix needs two different dimensions, but got '%s' twice", row);
    if (!wf_shape_require_all(shape, WF_NAMES(row, col), err))
        return false;
    if (wf_shape_size(shape, row) != wf_shape_size(shape, col))
        return wf_fail(err, "'%s' and '%s' must have one size to make a square matrix, in %s", row,
                       col, wf_shape_text(shape).text);
    return true;
}

/* False, with the graph's error set, unless `x` is a batch of square matrices. */
static bool is_square(wf_graph *g, const wf_value *x, const char *row, const char *col)
{
    wf_error err;
    if (x && !check_square(&x->shape, row, col, &err))
        return wf_graph_reject(g, &err) != NULL;
    return x != NULL;
}

/* The first input is [batch..., row, col]. */
static bool check_matrices(const wf_node *node, wf_error *err)
{
    const wf_shape *shape = &node->inputs[0]->shape;
    const char *col = node->attrs[COL].name;
    if (!wf_node_check_reals(node, node->input_count, err) ||
        !wf_node_check_dense(node, shape, err) ||
        !check_square(shape, node->attrs[ROW].name, col, err) ||
        !wf_shape_require_last(shape, col, err))
        return false;
    const wf_shape rows = wf_shape_without(shape, WF_NAMES(col));
    return wf_shape_require_last(&rows, node->attrs[ROW].name, err);
}

static wf_value *arrange_matrices(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    if (!is_square(g, x, row, col))
        return NULL;
    wf_shape shape = wf_shape_without(&x->shape, WF_NAMES(row, col));
    shape.dims[shape.rank++] = x->shape.dims[wf_shape_find(&x->shape, row)];
    shape.dims[shape.rank++] = x->shape.dims[wf_shape_find(&x->shape, col)];
    return wf_broadcast(g, x, &shape);
}

static matrix_plan *plan_matrices(wf_call *call)
{
    matrix_plan *plan = call->plan;
    const wf_shape *shape = &call->in->shape;
    plan->float64 = wf_kernel_set_active()->float64;
    plan->size = shape->dims[shape->rank - 1].size;
    plan->matrices = plan->size ? wf_shape_count(shape) / (plan->size * plan->size) : 0;
    return plan;
}

/* A name for a third side of the matrices, which `x` does not have. */
static wf_phrase spare_name(const wf_value *x, const char *name)
{
    wf_phrase spare = wf_format("%s'", name);
    while (wf_shape_find(&x->shape, spare.text) >= 0)
        spare = wf_format("%s'", spare.text);
    return spare;
}

/* Cholesky */

static bool cholesky_shape(wf_node *node, wf_error *err)
{
    return check_matrices(node, err) &&
           wf_node_output(node, node->inputs[0]->dtype, &node->inputs[0]->shape, err);
}

static int64_t cholesky_prepare(wf_call *call)
{
    const matrix_plan *plan = plan_matrices(call);
    return plan->size * plan->size * (int64_t)sizeof(double);
}

static inline double dot(const matrix_plan *plan, int64_t count, const double *x, const double *y)
{
    if (count >= SHORT_RUN)
        return plan->float64->dot(count, x, y);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += x[i] * y[i];
    return total;
}

/* Leaves the mean of the two triangles in the lower one, and zeros above it. */
static bool fold_triangles(int64_t n, double *a, wf_error *err)
{
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < i; j++) {
            const double below = a[i * n + j];
            const double above = a[j * n + i];
            const double gap = (below - above) / asymmetry_allowed;
            if (gap * gap > fabs(a[i * n + i] * a[j * n + j]))
                return wf_fail(err,
                               "the matrix is not symmetric: [%" PRId64 ",%" PRId64
                               "] is %g, but [%" PRId64 ",%" PRId64 "] is %g",
                               i + 1, j + 1, below, j + 1, i + 1, above);
            a[i * n + j] = 0.5 * below + 0.5 * above;
            a[j * n + i] = 0;
        }
    }
    return true;
}

static bool refuse_pivot(int64_t row, double pivot, wf_error *err)
{
    if (!isfinite(pivot))
        return wf_fail(err, "row %" PRId64 " of the matrix has a value that is not finite", row);
    return wf_fail(err,
                   "the matrix is not positive definite: row %" PRId64 " is left with a variance "
                   "of %g. If rounding is the cause, add a small multiple of the identity",
                   row, pivot);
}

/* In place, a column at a time, so that the products of one column do not wait for each other. */
static bool factor(const wf_call *call, double *a)
{
    const matrix_plan *plan = call->plan;
    const int64_t n = plan->size;
    for (int64_t j = 0; j < n && !wf_call_give_up(call); j++) {
        double *done = a + j * n;
        const double pivot = done[j] - dot(plan, j, done, done);
        if (!(pivot > 0 && isfinite(pivot)))
            return refuse_pivot(j + 1, pivot, call->err);
        done[j] = sqrt(pivot);
        const double reciprocal = 1 / done[j];
        for (double *row = done + n; row < a + n * n; row += n)
            row[j] = (row[j] - dot(plan, j, row, done)) * reciprocal;
    }
    return call->err->status == WF_OK;
}

static void cholesky_kernel(const wf_call *call)
{
    const matrix_plan *plan = call->plan;
    const int64_t count = plan->size * plan->size;
    double *a = call->scratch;
    for (int64_t i = 0; i < plan->matrices; i++) {
        wf_elements_convert(count, WF_FLOAT64, a, call->in->dtype, wf_view_at(call->in, i * count));
        if (!fold_triangles(plan->size, a, call->err) || !factor(call, a)) {
            if (wf_shape_count(call->in->whole) > count && call->err->status == WF_FAILED)
                wf_error_prefix(call->err, "matrix %" PRId64 " of the batch",
                                wf_view_position(call->in, i * count) / count + 1);
            wf_view_fill(call->out, NAN);
            return;
        }
        wf_elements_convert(count, call->out->dtype, wf_view_at(call->out, i * count), WF_FLOAT64,
                            a);
    }
}

static double cholesky_cost(const wf_call *call)
{
    const matrix_plan *plan = call->plan;
    return (double)wf_shape_count(&call->in->shape) * (double)plan->size / 3;
}

/* With P the lower triangle of L' dL / 2, mirrored into the upper one, dx = L'^-1 P L^-1. */
static void cholesky_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    const char *row = b->node->attrs[ROW].name;
    const char *col = b->node->attrs[COL].name;
    const wf_phrase inner = spare_name(b->y, row);
    const wf_names names = wf_shape_names(&b->y->shape);
    const int64_t size = wf_shape_size(&b->y->shape, row);
    wf_value *p = wf_einsum(g, wf_rename(g, b->y, WF_NAMES(row, col), WF_NAMES(inner.text, row)),
                            wf_rename(g, b->dy[0], WF_NAMES(row), WF_NAMES(inner.text)), &names);
    wf_value *below = wf_ge(g, wf_range(g, (wf_dim){row, size}), wf_range(g, (wf_dim){col, size}));
    p = wf_where(g, wf_cast(g, below, b->y->dtype), p, wf_transpose(g, p, row, col));
    wf_value *half = wf_triangular_solve(g, b->y, wf_scale(g, p, 0.5), row, col, true);
    b->dx[0] = wf_triangular_solve(g, b->y, wf_transpose(g, half, row, col), row, col, true);
}

/* A batch of positive-definite matrices. */
static wf_value *example_matrices(wf_graph *g, int64_t size)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"i", size}, {"batch", 2}, {"depth", 3}));
    wf_value *other = wf_rename(g, x, WF_NAMES("i"), WF_NAMES("j"));
    wf_value *ridge = wf_scale(g, wf_eye(g, (wf_dim){"i", size}, "j"), 3);
    return wf_add(g, wf_dot(g, x, other, WF_NAMES("depth")), ridge);
}

static wf_value *cholesky_example(wf_graph *g)
{
    return wf_cholesky(g, example_matrices(g, 5), "i", "j");
}

static const wf_op cholesky_op = {
    .name = "cholesky",
    .help = "The lower-triangular factor of each positive-definite matrix.",
    .inputs = 1,
    .attrs = {{"row", WF_ATTR_NAME, WF_DIM_WHOLE}, {"col", WF_ATTR_NAME, WF_DIM_WHOLE}},
    .flags = WF_OP_MAY_BE_UNDEFINED,
    .shape = cholesky_shape,
    .grad = cholesky_grad,
    .cost = cholesky_cost,
    .prepare = cholesky_prepare,
    .plan_bytes = sizeof(matrix_plan),
    .kernel = cholesky_kernel,
    .example = cholesky_example,
};

wf_value *wf_cholesky(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    x = arrange_matrices(g, x, row, col);
    if (!wf_promote(g, &x, 1))
        return NULL;
    return wf_apply(g, &cholesky_op, &x, 1, (wf_attr[]){{.name = row}, {.name = col}});
}

/* Triangular solves */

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
    if (!check_matrices(node, err) || !wf_node_check_dense(node, &b->shape, err) ||
        !sides_shape(&node->inputs[0]->shape, &b->shape, &sides, err))
        return false;
    if (!wf_shape_equal(&b->shape, &sides))
        return wf_fail(err, "the right-hand sides are %s, but must be %s",
                       wf_shape_text(&b->shape).text, wf_shape_text(&sides).text);
    return wf_node_output(node, b->dtype, &sides, err);
}

/* The product's own scratch, which comes first as it is aligned. */
static int64_t product_bytes(const matrix_plan *plan)
{
    if (plan->size <= BLOCK)
        return 0;
    const int64_t bytes = plan->float64->gemm_scratch(BLOCK, plan->sides, plan->size);
    return (bytes + 63) / 64 * 64;
}

/* After that: the matrix, the right-hand sides, and a block of what is known of them. */
static int64_t solve_prepare(wf_call *call)
{
    matrix_plan *plan = plan_matrices(call);
    const int64_t rows = plan->matrices * plan->size;
    plan->sides = rows ? wf_shape_count(&call->out->shape) / rows : 0;
    const int64_t count = plan->size * plan->size + (plan->size + BLOCK) * plan->sides;
    return product_bytes(plan) + count * (int64_t)sizeof(double);
}

typedef struct {
    const matrix_plan *plan;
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

static inline void subtract_row(const matrix_plan *plan, double scale, const double *x, double *y)
{
    if (plan->sides >= SHORT_RUN / 2) {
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
    const matrix_plan *plan = call->plan;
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
    const matrix_plan *plan = call->plan;
    return (double)wf_shape_count(&call->out->shape) * (double)plan->size;
}

/* db solves the transposed system, and dL is the lower triangle of -db y', or of -y db'. */
static void solve_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    const char *row = b->node->attrs[ROW].name;
    const char *col = b->node->attrs[COL].name;
    const bool transposed = b->node->attrs[TRANSPOSED].integer != 0;
    b->dx[1] = wf_triangular_solve(g, b->x[0], b->dy[0], row, col, !transposed);
    if (!b->wanted[0])
        return;
    wf_value *sides[] = {b->dx[1], b->y};
    const wf_phrase spare = spare_name(b->y, col);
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
    wf_value *lower = example_matrices(g, BLOCK + 2);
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
    .plan_bytes = sizeof(matrix_plan),
    .kernel = solve_kernel,
    .example = solve_example,
};

wf_value *wf_triangular_solve(wf_graph *g, wf_value *lower, wf_value *b, const char *row,
                              const char *col, bool transposed)
{
    wf_value *in[] = {arrange_matrices(g, lower, row, col), b};
    if (!wf_promote(g, in, WF_COUNT(in)))
        return NULL;
    wf_error err;
    wf_shape sides;
    if (!sides_shape(&in[0]->shape, &b->shape, &sides, &err))
        return wf_graph_reject(g, &err);
    return wf_apply(g, &solve_op, WF_INPUTS(in[0], wf_broadcast(g, in[1], &sides)),
                    (wf_attr[]){{.name = row}, {.name = col}, {.integer = transposed}});
}

const wf_op *const wf_linalg_ops[] = {&cholesky_op, &solve_op, NULL};

/* Made of other ops */

wf_value *wf_solve_definite(wf_graph *g, wf_value *x, wf_value *b, const char *row, const char *col)
{
    wf_value *lower = wf_cholesky(g, x, row, col);
    wf_value *half = wf_triangular_solve(g, lower, b, row, col, false);
    return wf_triangular_solve(g, lower, half, row, col, true);
}

wf_value *wf_log_determinant(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    wf_value *diagonal = wf_diagonal(g, wf_cholesky(g, x, row, col), row, col);
    return wf_scale(g, wf_sum(g, wf_log(g, diagonal), WF_NAMES(row)), 2);
}

wf_value *wf_eye(wf_graph *g, wf_dim row, const char *col)
{
    if (wf_same(row.name, col))
        return wf_graph_fail(g, "a matrix needs two different dimensions, but got '%s' twice", col);
    return wf_eq(g, wf_range(g, row), wf_range(g, (wf_dim){col, row.size, row.labels}));
}

wf_value *wf_diagonal(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    if (!is_square(g, x, row, col))
        return NULL;
    return wf_gather(g, x, wf_range(g, x->shape.dims[wf_shape_find(&x->shape, row)]), col);
}

/* `x` where the mask is not 0, and 0 elsewhere, with the dimensions of `x` first. */
static wf_value *masked(wf_graph *g, wf_value *mask, wf_value *x)
{
    wf_error err;
    if (!mask || !wf_promote(g, &x, 1))
        return NULL;
    wf_shape shape = x->shape;
    const wf_shape more = wf_shape_minus(&mask->shape, &shape);
    if (!wf_shape_extend(&shape, &more, &err))
        return wf_graph_reject(g, &err);
    wf_value *kept = wf_where(g, wf_cast(g, mask, x->dtype), x, wf_scalar_like(g, x, 0));
    return wf_broadcast(g, kept, &shape);
}

wf_value *wf_diagonal_matrix(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    wf_error err;
    if (!x)
        return NULL;
    if (wf_shape_require(&x->shape, row, &err) < 0)
        return wf_graph_reject(g, &err);
    if (wf_shape_find(&x->shape, col) >= 0)
        return wf_graph_fail(g, "%s has '%s' already; give the matrix's other side a new name",
                             wf_shape_text(&x->shape).text, col);
    return masked(g, wf_eye(g, x->shape.dims[wf_shape_find(&x->shape, row)], col), x);
}

wf_value *wf_lower_triangle(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    if (!is_square(g, x, row, col))
        return NULL;
    const int64_t size = wf_shape_size(&x->shape, row);
    return masked(g, wf_ge(g, wf_range(g, (wf_dim){row, size}), wf_range(g, (wf_dim){col, size})),
                  x);
}

wf_value *wf_transpose(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    return wf_rename(g, x, WF_NAMES(row, col), WF_NAMES(col, row));
}
