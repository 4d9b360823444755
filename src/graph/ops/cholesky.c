/* The Cholesky factor. */
#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/linalg.h"
#include "src/graph/ops/matrices.h"
#include "src/graph/ops/rows.h"

enum { SHORT_RUN = 12 }; /* below this length, a plain loop beats the call of a kernel */

/* Mirrored elements may differ by this much of their scale; their mean is taken. */
static const double asymmetry_allowed = 1e-4;

static bool cholesky_shape(wf_node *node, wf_error *err)
{
    return wf_check_matrices(node, err) &&
           wf_node_output(node, node->inputs[0]->dtype, &node->inputs[0]->shape, err);
}

static int64_t cholesky_prepare(wf_call *call)
{
    const wf_matrix_plan *plan = wf_plan_matrices(call);
    return plan->size * plan->size * (int64_t)sizeof(double);
}

static inline double dot(const wf_matrix_plan *plan, int64_t count, const double *x,
                         const double *y)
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
    const wf_matrix_plan *plan = call->plan;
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
    const wf_matrix_plan *plan = call->plan;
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
    const wf_matrix_plan *plan = call->plan;
    return (double)wf_shape_count(&call->in->shape) * (double)plan->size / 3;
}

/* With P the lower triangle of L' dL / 2, mirrored into the upper one, dx = L'^-1 P L^-1. */
static void cholesky_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    const char *row = b->node->attrs[WF_MATRIX_ROW].name;
    const char *col = b->node->attrs[WF_MATRIX_COL].name;
    const wf_phrase inner = wf_spare_name(b->y, row);
    const wf_names names = wf_shape_names(&b->y->shape);
    const int64_t size = wf_shape_size(&b->y->shape, row);
    wf_value *p = wf_einsum(g, wf_rename(g, b->y, WF_NAMES(row, col), WF_NAMES(inner.text, row)),
                            wf_rename(g, b->dy[0], WF_NAMES(row), WF_NAMES(inner.text)), &names);
    wf_value *below = wf_ge(g, wf_range(g, (wf_dim){row, size}), wf_range(g, (wf_dim){col, size}));
    p = wf_where(g, wf_cast(g, below, b->y->dtype), p, wf_transpose(g, p, row, col));
    wf_value *half = wf_triangular_solve(g, b->y, wf_scale(g, p, 0.5), row, col, true);
    b->dx[0] = wf_triangular_solve(g, b->y, wf_transpose(g, half, row, col), row, col, true);
}

static wf_value *cholesky_example(wf_graph *g)
{
    return wf_cholesky(g, wf_example_matrices(g, 5), "i", "j");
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
    .plan_bytes = sizeof(wf_matrix_plan),
    .kernel = cholesky_kernel,
    .example = cholesky_example,
};

wf_value *wf_cholesky(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    x = wf_arrange_matrices(g, x, row, col);
    if (!wf_promote(g, &x, 1))
        return NULL;
    return wf_apply(g, &cholesky_op, &x, 1, (wf_attr[]){{.name = row}, {.name = col}});
}

const wf_op *const wf_cholesky_ops[] = {&cholesky_op, NULL};
