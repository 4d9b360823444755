/* Square matrices, whose two dimensions are named in each call. */
#include "src/graph/linalg.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"

/* The two names at `first`. The tensor that is the first argument must have `had` of them. */
static wf_names check_sides(lua_State *L, int first, int had)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const wf_names sides = {2, {wf_lua_check_name(L, first), wf_lua_check_name(L, first + 1)}};
    for (int i = 0; i < had; i++)
        wf_lua_check_dim(L, wf_lua_check_operand(L, 1, NULL), sides.names[i]);
    return sides;
}

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *x, const char *row, const char *col);
    int had;
} of_matrix;

static int l_of_matrix(lua_State *L)
{
    const of_matrix *op = wf_lua_row(L)->data;
    const wf_names sides = check_sides(L, 2, op->had);
    wf_lua_check_at_most(L, 3);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *x = wf_lua_check_value(L, g, 1);
    return wf_lua_end_op(L, g, op->build(g, x, sides.names[0], sides.names[1]));
}

static wf_names check_system(lua_State *L)
{
    const wf_shape *b = wf_lua_check_operand(L, 2, NULL);
    const wf_names sides = check_sides(L, 3, 2);
    wf_lua_check_dim(L, b, sides.names[0]);
    return sides;
}

static int l_triangular_solve(lua_State *L)
{
    const wf_names sides = check_system(L);
    bool transpose = false;
    wf_lua_read_options(L, 5, &(wf_lua_option){"transpose", WF_LUA_BOOLEAN, &transpose}, 1);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *lower = wf_lua_check_value(L, g, 1);
    wf_value *b = wf_lua_check_value(L, g, 2);
    return wf_lua_end_op(
        L, g, wf_triangular_solve(g, lower, b, sides.names[0], sides.names[1], transpose));
}

static int l_solve(lua_State *L)
{
    const wf_names sides = check_system(L);
    wf_lua_check_at_most(L, 4);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *x = wf_lua_check_value(L, g, 1);
    wf_value *b = wf_lua_check_value(L, g, 2);
    return wf_lua_end_op(L, g, wf_solve_definite(g, x, b, sides.names[0], sides.names[1]));
}

static int l_eye(lua_State *L)
{
    const int64_t size = wf_lua_check_integer(L, 1);
    const char *row = wf_lua_check_name(L, 2);
    const char *col = wf_lua_check_name(L, 3);
    wf_lua_check_at_most(L, 3);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_eye(g, (wf_dim){row, size}, col));
}

#define MATRIX "tensor({{4, 2}, {2, 5}}, 'i', 'j')"
#define VECTOR "tensor({1, 2}, 'i')"
#define OF_MATRIX(build, had) (&(const of_matrix){build, had})

static const wf_lua_function functions[] = {
    {"eye", l_eye, "eye(size, row, col)", "The identity matrix.", "eye(3, 'i', 'j')"},
};

static const wf_lua_function methods[] = {
    {"cholesky", l_of_matrix, "x:cholesky(dim, dim)",
     "The lower-triangular L with L L' = x, whose rows are the first dimension. Other dimensions "
     "make a batch. A matrix that is not symmetric and positive definite is an error, and to a "
     "sampler a point with no density.",
     MATRIX ":cholesky('i', 'j')", OF_MATRIX(wf_cholesky, 2)},
    {"triangular_solve", l_triangular_solve, "x:triangular_solve(b, dim, dim, {transpose})",
     "The y with L y = b, or with L' y = b, where L is the lower triangle of x. Both b and y run "
     "along the first dimension, that of the rows.",
     MATRIX ":cholesky('i', 'j'):triangular_solve(" VECTOR ", 'i', 'j')"},
    {"solve", l_solve, "x:solve(b, dim, dim)",
     "The y with x y = b, for a positive-definite x. Both b and y run along the first dimension. "
     "With the identity as b, it is the inverse.",
     MATRIX ":solve(" VECTOR ", 'i', 'j')"},
    {"logdet", l_of_matrix, "x:logdet(dim, dim)",
     "The log of the determinant of a positive-definite matrix.", MATRIX ":logdet('i', 'j')",
     OF_MATRIX(wf_log_determinant, 2)},
    {"diagonal", l_of_matrix, "x:diagonal(dim, dim)", "The diagonal, along the first dimension.",
     MATRIX ":diagonal('i', 'j')", OF_MATRIX(wf_diagonal, 2)},
    {"diagonal_matrix", l_of_matrix, "x:diagonal_matrix(dim, name)",
     "The matrix with x on its diagonal. `name` is new, for its columns.",
     VECTOR ":diagonal_matrix('i', 'j')", OF_MATRIX(wf_diagonal_matrix, 1)},
    {"lower_triangle", l_of_matrix, "x:lower_triangle(dim, dim)",
     "The matrix with zeros above its diagonal.", MATRIX ":lower_triangle('i', 'j')",
     OF_MATRIX(wf_lower_triangle, 2)},
    {"transpose", l_of_matrix, "x:transpose(dim, dim)", "The same values, with two names swapped.",
     MATRIX ":cholesky('i', 'j'):transpose('i', 'j')", OF_MATRIX(wf_transpose, 2)},
};

void wf_lua_open_matrices(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
}
