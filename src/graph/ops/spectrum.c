/* The inverse and the eigensystem of symmetric matrices. */
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/linalg.h"
#include "src/graph/ops/matrices.h"
#include "src/graph/ops/rows.h"
#include "src/graph/symmetric.h"
#include "src/kernels/factorize.h"

/* The scratch has a matrix, its eigenvalues, and then that of the factorization. */
static int64_t own_bytes(int64_t n)
{
    return wf_align((n * n + n) * (int64_t)sizeof(double));
}

static int64_t spectrum_prepare(wf_call *call)
{
    const wf_matrix_plan *plan = wf_plan_matrices(call);
    return own_bytes(plan->size) + wf_factorize_scratch(plan->float64, plan->size);
}

static bool gives_up(const void *call)
{
    return wf_call_give_up(call);
}

static wf_factorizing factorizing_of(const wf_call *call)
{
    const wf_matrix_plan *plan = call->plan;
    double *rest = (double *)call->scratch + own_bytes(plan->size) / (int64_t)sizeof(double);
    return (wf_factorizing){plan->float64, plan->size, rest, gives_up, call};
}

/* False if it is not finite. */
static bool read_matrix(const wf_call *call, const wf_factorizing *f, int64_t index, double *a)
{
    const int64_t count = f->n * f->n;
    wf_elements_convert(count, WF_FLOAT64, a, call->in->dtype, wf_view_at(call->in, index * count));
    return isfinite(f->kernels->sum(count, a));
}

static bool diagonalize(const wf_factorizing *f, double *a, double *values)
{
    wf_mirror_lower(f->kernels, sizeof *a, f->n, a);
    return wf_diagonalize(f, a, values);
}

static void spoil(int64_t count, double *x)
{
    for (int64_t i = 0; i < count; i++)
        x[i] = NAN;
}

/* Sums over `row` in a and b: the product of the transpose of a with b. */
static wf_value *inner_product(wf_graph *g, wf_value *a, wf_value *b, const char *row,
                               const char *col)
{
    if (!a || !b)
        return NULL;
    const wf_phrase inner = wf_spare_name(a, row);
    const wf_names names = wf_shape_names(&b->shape);
    return wf_einsum(g, wf_rename(g, a, WF_NAMES(row, col), WF_NAMES(inner.text, row)),
                     wf_rename(g, b, WF_NAMES(row), WF_NAMES(inner.text)), &names);
}

/* q x' q', for a gradient x by a symmetric matrix. */
static wf_value *sandwich(const wf_backward *b, wf_value *q, wf_value *x)
{
    wf_graph *g = b->g;
    const char *row = b->node->attrs[WF_MATRIX_ROW].name;
    const char *col = b->node->attrs[WF_MATRIX_COL].name;
    wf_value *turned = wf_transpose(g, q, row, col);
    wf_value *half = inner_product(g, turned, x, row, col);
    return inner_product(g, turned, wf_transpose(g, half, row, col), row, col);
}

/* The inverse */

static bool inverse_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    if (!wf_check_matrices(node, err))
        return false;
    wf_shape batch = x->shape;
    batch.rank -= 2;
    if (!wf_shape_equal(&batch, &node->inputs[1]->shape))
        return wf_fail(err, "its ridge must be %s", wf_shape_text(&batch).text);
    return wf_node_output(node, x->dtype, &x->shape, err);
}

/* No squared pivot is below the ridge, unless the matrix has a negative eigenvalue. */
static bool invert(const wf_call *call, const wf_factorizing *f, int64_t index, double *a)
{
    const int64_t n = f->n;
    const double ridge = wf_element_get(call->in[1].dtype, call->in[1].data, index);
    if (!read_matrix(call, f, index, a))
        return false;
    for (int64_t i = 0; i < n; i++)
        a[i * n + i] += ridge;
    if (wf_invert_definite(f, a, ridge / 2))
        return true;
    double *values = a + n * n;
    if (!read_matrix(call, f, index, a) || !diagonalize(f, a, values))
        return false;
    for (int64_t i = 0; i < n; i++)
        values[i] = 1 / (fmax(values[i], 0) + ridge);
    wf_undiagonalize(f, a, values);
    return true;
}

static void inverse_kernel(const wf_call *call)
{
    const wf_matrix_plan *plan = call->plan;
    const wf_factorizing f = factorizing_of(call);
    const int64_t count = f.n * f.n;
    double *a = call->scratch;
    for (int64_t i = 0; i < plan->matrices; i++) {
        if (!invert(call, &f, i, a))
            spoil(count, a);
        if (wf_call_give_up(call))
            return;
        void *out = wf_view_at(call->out, i * count);
        wf_elements_convert(count, call->out->dtype, out, WF_FLOAT64, a);
        wf_mirror_lower(call->kernels, wf_dtype_size(call->out->dtype), f.n, out);
    }
}

static double inverse_cost(const wf_call *call)
{
    const wf_matrix_plan *plan = call->plan;
    return (double)wf_shape_count(&call->in->shape) * (double)plan->size;
}

static void inverse_grad(const wf_backward *b)
{
    const char *row = b->node->attrs[WF_MATRIX_ROW].name;
    b->dx[0] = wf_neg(b->g, sandwich(b, b->y, b->dy[0]));
    b->dx[1] = wf_diagonal(b->g, b->dx[0], row, b->node->attrs[WF_MATRIX_COL].name);
}

static wf_value *inverse_example(wf_graph *g)
{
    wf_value *ridge = wf_square(g, wf_example_input(g, WF_SHAPE({"batch", 2})));
    return wf_ridge_inverse(g, wf_example_matrices(g, 4), ridge, "i", "j");
}

static const wf_op inverse_op = {
    .name = "ridge_inverse",
    .help = "The inverse of each positive semi-definite matrix, with a ridge on its diagonal.",
    .inputs = 2,
    .attrs = {{"row", WF_ATTR_NAME, WF_DIM_WHOLE}, {"col", WF_ATTR_NAME, WF_DIM_WHOLE}},
    .flags = WF_OP_INTERNAL,
    .shape = inverse_shape,
    .grad = inverse_grad,
    .cost = inverse_cost,
    .prepare = spectrum_prepare,
    .plan_bytes = sizeof(wf_matrix_plan),
    .kernel = inverse_kernel,
    .example = inverse_example,
};

wf_value *wf_ridge_inverse(wf_graph *g, wf_value *x, wf_value *ridge, const char *row,
                           const char *col)
{
    x = wf_arrange_matrices(g, x, row, col);
    if (!wf_promote(g, &x, 1))
        return NULL;
    const wf_shape batch = wf_shape_without(&x->shape, WF_NAMES(row, col));
    return wf_apply(g, &inverse_op,
                    WF_INPUTS(x, wf_broadcast(g, wf_cast(g, ridge, x->dtype), &batch)),
                    (wf_attr[]){{.name = row}, {.name = col}});
}

/* The eigensystem */

enum { VECTORS, VALUES };

static bool eigen_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    if (!wf_check_matrices(node, err) || !wf_node_outputs(node, 2, err))
        return false;
    node->outputs[VECTORS].dtype = x->dtype;
    node->outputs[VECTORS].shape = x->shape;
    node->outputs[VALUES].dtype = x->dtype;
    node->outputs[VALUES].shape =
        wf_shape_without(&x->shape, WF_NAMES(node->attrs[WF_MATRIX_ROW].name));
    return true;
}

static void eigen_kernel(const wf_call *call)
{
    const wf_matrix_plan *plan = call->plan;
    const wf_factorizing f = factorizing_of(call);
    const int64_t n = f.n;
    const wf_dtype dtype = call->out->dtype;
    double *a = call->scratch;
    double *values = a + n * n;
    for (int64_t i = 0; i < plan->matrices; i++) {
        if (!read_matrix(call, &f, i, a) || !diagonalize(&f, a, values))
            spoil(n * n + n, a);
        if (wf_call_give_up(call))
            return;
        f.kernels->copy(n, n, &(wf_matrix){a, 1, n}, f.scratch, n);
        wf_elements_convert(n * n, dtype, wf_view_at(&call->out[VECTORS], i * n * n), WF_FLOAT64,
                            f.scratch);
        wf_elements_convert(n, dtype, wf_view_at(&call->out[VALUES], i * n), WF_FLOAT64, values);
    }
}

static double eigen_cost(const wf_call *call)
{
    return 9 * inverse_cost(call);
}

/* dx = V (diag(dw) + V' dV / gaps) V', where the gap at [i, j] is w[j] - w[i]. */
static void eigen_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    const char *row = b->node->attrs[WF_MATRIX_ROW].name;
    const char *col = b->node->attrs[WF_MATRIX_COL].name;
    wf_value *values = &b->node->outputs[VALUES];
    wf_value *eye = wf_cast(g, wf_eye(g, wf_shape_dim(&b->y->shape, row), col), b->y->dtype);
    wf_value *zero = wf_fill(g, b->y->dtype, &b->y->shape, 0);
    wf_value *gaps = wf_sub(g, values, wf_rename(g, values, WF_NAMES(col), WF_NAMES(row)));
    wf_value *turns = inner_product(g, b->y, b->dy[VECTORS] ? b->dy[VECTORS] : zero, row, col);
    turns = wf_div(g, turns, wf_add(g, gaps, eye));
    b->dx[0] = sandwich(b, b->y, wf_where(g, eye, b->dy[VALUES] ? b->dy[VALUES] : zero, turns));
}

static wf_value *eigen_example(wf_graph *g)
{
    const wf_eigensystem found = wf_eigen(g, wf_example_matrices(g, 3), "i", "j");
    return wf_mul(g, wf_square(g, found.vectors), found.values);
}

static const wf_op eigen_op = {
    .name = "eigen",
    .help = "The eigenvectors and eigenvalues of each symmetric matrix.",
    .inputs = 1,
    .attrs = {{"row", WF_ATTR_NAME, WF_DIM_WHOLE}, {"col", WF_ATTR_NAME, WF_DIM_WHOLE}},
    .flags = WF_OP_INTERNAL,
    .shape = eigen_shape,
    .grad = eigen_grad,
    .cost = eigen_cost,
    .prepare = spectrum_prepare,
    .plan_bytes = sizeof(wf_matrix_plan),
    .kernel = eigen_kernel,
    .example = eigen_example,
};

wf_eigensystem wf_eigen(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    x = wf_arrange_matrices(g, x, row, col);
    wf_promote(g, &x, 1);
    wf_value *y = wf_apply(g, &eigen_op, &x, 1, (wf_attr[]){{.name = row}, {.name = col}});
    return (wf_eigensystem){y ? &y->node->outputs[VALUES] : NULL, y};
}

const wf_op *const wf_spectrum_ops[] = {&inverse_op, &eigen_op, NULL};
