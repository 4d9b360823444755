#include "src/graph/ops/matrices.h"

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/linalg.h"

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

bool wf_is_square(wf_graph *g, const wf_value *x, const char *row, const char *col)
{
    wf_error err;
    if (x && !check_square(&x->shape, row, col, &err))
        return wf_graph_reject(g, &err) != NULL;
    return x != NULL;
}

bool wf_check_matrices(const wf_node *node, wf_error *err)
{
    const wf_shape *shape = &node->inputs[0]->shape;
    const char *col = node->attrs[WF_MATRIX_COL].name;
    if (!wf_node_check_reals(node, node->input_count, err) ||
        !wf_node_check_dense(node, shape, err) ||
        !check_square(shape, node->attrs[WF_MATRIX_ROW].name, col, err) ||
        !wf_shape_require_last(shape, col, err))
        return false;
    const wf_shape rows = wf_shape_without(shape, WF_NAMES(col));
    return wf_shape_require_last(&rows, node->attrs[WF_MATRIX_ROW].name, err);
}

wf_value *wf_arrange_matrices(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    if (!wf_is_square(g, x, row, col))
        return NULL;
    wf_shape shape = wf_shape_without(&x->shape, WF_NAMES(row, col));
    shape.dims[shape.rank++] = x->shape.dims[wf_shape_find(&x->shape, row)];
    shape.dims[shape.rank++] = x->shape.dims[wf_shape_find(&x->shape, col)];
    return wf_broadcast(g, x, &shape);
}

wf_matrix_plan *wf_plan_matrices(wf_call *call)
{
    wf_matrix_plan *plan = call->plan;
    const wf_shape *shape = &call->in->shape;
    plan->float64 = wf_kernel_set_active()->float64;
    plan->size = shape->dims[shape->rank - 1].size;
    plan->matrices = plan->size ? wf_shape_count(shape) / (plan->size * plan->size) : 0;
    return plan;
}

void wf_mirror_lower(const wf_kernels *kernels, int64_t size, int64_t n, void *matrix)
{
    enum { BAND = 16 };
    char *a = matrix;
    for (int64_t first = 0; first < n; first += BAND) {
        const int64_t end = wf_min_i64(first + BAND, n);
        const wf_matrix band = {a + first * n * size, 1, n};
        kernels->copy(first, end - first, &band, a + first * size, n);
        for (int64_t i = first; i < end; i++)
            for (int64_t j = first; j < i; j++)
                memcpy(a + (j * n + i) * size, a + (i * n + j) * size, (size_t)size);
    }
}

wf_phrase wf_spare_name(const wf_value *x, const char *name)
{
    wf_phrase spare = wf_format("%s'", name);
    while (wf_shape_find(&x->shape, spare.text) >= 0)
        spare = wf_format("%s'", spare.text);
    return spare;
}

wf_value *wf_example_matrices(wf_graph *g, int64_t size)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"i", size}, {"batch", 2}, {"depth", 3}));
    wf_value *other = wf_rename(g, x, WF_NAMES("i"), WF_NAMES("j"));
    wf_value *ridge = wf_scale(g, wf_eye(g, (wf_dim){"i", size}, "j"), 3);
    return wf_add(g, wf_dot(g, x, other, WF_NAMES("depth")), ridge);
}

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
    if (!wf_is_square(g, x, row, col))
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
    if (!wf_is_square(g, x, row, col))
        return NULL;
    const int64_t size = wf_shape_size(&x->shape, row);
    return masked(g, wf_ge(g, wf_range(g, (wf_dim){row, size}), wf_range(g, (wf_dim){col, size})),
                  x);
}

wf_value *wf_transpose(wf_graph *g, wf_value *x, const char *row, const char *col)
{
    return wf_rename(g, x, WF_NAMES(row, col), WF_NAMES(col, row));
}
