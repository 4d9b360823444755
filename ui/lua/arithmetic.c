/* Operators, functions of each element, reductions and products. */
#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "src/plugins/op.h"
#include "ui/lua/internal.h"
#include "ui/lua/labels.h"
#include "ui/lua/modules.h"

enum { MOST_OPERANDS = 3 };

wf_graph *wf_lua_begin_arithmetic(lua_State *L, int count, wf_value **operands)
{
    wf_lua_check_at_most(L, count);
    for (int i = 1; i <= count; i++)
        wf_lua_check_operand(L, i, NULL);
    wf_graph *g = wf_lua_begin_op(L);
    const wf_value *like = NULL;
    for (int i = 0; i < count; i++) {
        operands[i] = lua_type(L, i + 1) == LUA_TNUMBER ? NULL : wf_lua_check_value(L, g, i + 1);
        if (operands[i] && wf_dtype_is_real(operands[i]->dtype))
            like = operands[i];
    }
    for (int i = 0; i < count; i++) {
        if (!operands[i])
            operands[i] = like ? wf_scalar_like(g, like, lua_tonumber(L, i + 1))
                               : wf_lua_check_value(L, g, i + 1);
    }
    return g;
}

/* Each element */

/* The row's data is the op. */
static int l_map(lua_State *L)
{
    const wf_op *op = wf_lua_row(L)->data;
    wf_value *operands[MOST_OPERANDS];
    wf_graph *g = wf_lua_begin_arithmetic(L, op->inputs, operands);
    return wf_lua_end_op(L, g, wf_map(g, op, operands));
}

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *x);
} unary;

static int l_unary(lua_State *L)
{
    const unary *op = wf_lua_row(L)->data;
    wf_value *x = NULL;
    wf_graph *g = wf_lua_begin_arithmetic(L, 1, &x);
    return wf_lua_end_op(L, g, op->build(g, x));
}

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *a, wf_value *b);
} binary;

/* Two levels make an indicator, but the class values of more are no amounts to scale. */
static void refuse_categoricals(lua_State *L)
{
    for (int i = 1; i <= 2; i++) {
        const wf_dim *levels = wf_lua_levels_of(L, i);
        if (levels && levels->size > 2)
            wf_lua_fail(L,
                        "'%s' is categorical, so its values are not amounts; use it as an index "
                        "with :at, or make indicators with :is or t:matrix",
                        levels->name);
    }
}

static int l_binary(lua_State *L)
{
    const binary *op = wf_lua_row(L)->data;
    if (op->build == wf_mul || op->build == wf_div)
        refuse_categoricals(L);
    wf_value *x[2];
    wf_graph *g = wf_lua_begin_arithmetic(L, 2, x);
    return wf_lua_end_op(L, g, op->build(g, x[0], x[1]));
}

/* A square is many times cheaper than a general power. */
static int l_power(lua_State *L)
{
    const bool squares = lua_type(L, 2) == LUA_TNUMBER && lua_tonumber(L, 2) == 2;
    wf_value *x[2];
    wf_graph *g = wf_lua_begin_arithmetic(L, 2, x);
    return wf_lua_end_op(L, g, squares ? wf_square(g, x[0]) : wf_pow(g, x[0], x[1]));
}

static wf_value *less(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_gt(g, b, a);
}

static wf_value *at_most(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_ge(g, b, a);
}

static wf_value *differs(wf_graph *g, wf_value *a, wf_value *b)
{
    wf_value *same = wf_eq(g, a, b);
    return wf_eq(g, same, wf_scalar_like(g, same, 0));
}

static wf_value *floor_div(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_floor(g, wf_div(g, a, b));
}

static wf_value *modulo(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_sub(g, a, wf_mul(g, floor_div(g, a, b), b));
}

/* Lua gives a unary operator its operand twice. */
static wf_value *negate(wf_graph *g, wf_value *x, wf_value *same)
{
    (void)same;
    return wf_neg(g, x);
}

static int l_where(lua_State *L)
{
    if (lua_isboolean(L, 1))
        wf_lua_fail(L, "where: the condition is a Lua boolean; compare tensors with x:gt(0), "
                       "x:eq(y) and the like");
    wf_value *x[3];
    wf_graph *g = wf_lua_begin_arithmetic(L, 3, x);
    return wf_lua_end_op(L, g, wf_where(g, x[0], x[1], x[2]));
}

static int l_clamp(lua_State *L)
{
    wf_value *x[3];
    wf_graph *g = wf_lua_begin_arithmetic(L, 3, x);
    return wf_lua_end_op(L, g, wf_minimum(g, wf_maximum(g, x[0], x[1]), x[2]));
}

static int l_refuse_order(lua_State *L)
{
    wf_lua_fail(L, "<, <=, > and >= cannot give a tensor; use x:lt(y), x:le(y), x:gt(y) or "
                   "x:ge(y), or compare x:item()");
}

/* Over dimensions */

static wf_names check_dims(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const wf_shape *shape = wf_lua_check_operand(L, 1, NULL);
    const wf_names names = wf_lua_check_names(L, 2);
    for (int i = 0; i < names.count; i++)
        wf_lua_check_dim(L, shape, names.names[i]);
    return names.count ? names : wf_shape_names(shape);
}

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *x, const wf_names *names);
} reduction;

static int l_reduce(lua_State *L)
{
    const reduction *op = wf_lua_row(L)->data;
    const wf_names names = check_dims(L);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, op->build(g, wf_lua_check_value(L, g, 1), &names));
}

/* The one dimension that is named, or the only one that there is. */
static const char *check_one_dim(lua_State *L)
{
    const wf_names names = check_dims(L);
    if (names.count != 1)
        wf_lua_fail(L, "%s: name one dimension of %s", wf_lua_row(L)->signature,
                    wf_shape_text(wf_lua_check_operand(L, 1, NULL)).text);
    return names.names[0];
}

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *x, const char *name);
} along_one;

static int l_along(lua_State *L)
{
    const along_one *op = wf_lua_row(L)->data;
    const char *name = check_one_dim(L);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, op->build(g, wf_lua_check_value(L, g, 1), name));
}

static wf_value *running_sum(wf_graph *g, wf_value *x, const char *name)
{
    return wf_cumsum(g, x, name, false);
}

static wf_value *argmin(wf_graph *g, wf_value *x, const char *name)
{
    return wf_argmax(g, wf_neg(g, x), name);
}

static int l_dot(lua_State *L)
{
    const wf_shape *shapes[] = {wf_lua_check_operand(L, 1, NULL), wf_lua_check_operand(L, 2, NULL)};
    const wf_names names = wf_lua_check_names(L, 3);
    for (int i = 0; i < 2 * names.count; i++)
        wf_lua_check_dim(L, shapes[i % 2], names.names[i / 2]);
    lua_settop(L, 2);
    wf_value *x[2];
    wf_graph *g = wf_lua_begin_arithmetic(L, 2, x);
    return wf_lua_end_op(L, g, wf_dot(g, x[0], x[1], names.count ? &names : NULL));
}

/* Rows */

#define VECTOR "tensor({0.5, 1, 2}, 'i')"
#define MATRIX "tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col')"
#define UNARY(build) (&(const unary){build})
#define ALONG(build) (&(const along_one){build})
#define BINARY(build) (&(const binary){build})
#define REDUCTION(build) (&(const reduction){build})

static const wf_lua_function functions[] = {
    {"where", l_where, "where(condition, a, b)", "a where the condition is not 0, and b elsewhere.",
     "local x = " VECTOR "\nreturn where(x:gt(1), x, 0)"},
    {"dot", l_dot, "dot(a, b, dim...)",
     "Multiplies, and sums over the named dimensions, or else over all that both have.",
     "dot(" MATRIX ", tensor({1, 0, -1}, 'col'), 'col')"},
};

static const wf_lua_function methods[] = {
    {"__add", l_binary, "a + b", "The sum. Dimensions are matched by name, and others broadcast.",
     MATRIX " + tensor({10, 20}, 'row')", BINARY(wf_add)},
    {"__sub", l_binary, "a - b", "The difference.", VECTOR " - 1", BINARY(wf_sub)},
    {"__mul", l_binary, "a * b", "The product of each pair of elements.", "2 * " VECTOR,
     BINARY(wf_mul)},
    {"__div", l_binary, "a / b", "The quotient.", "1 / " VECTOR, BINARY(wf_div)},
    {"__idiv", l_binary, "a // b", "The quotient, rounded down.", MATRIX " // 2",
     BINARY(floor_div)},
    {"__mod", l_binary, "a % b", "The remainder, with the sign of b.", MATRIX " % 2",
     BINARY(modulo)},
    {"__pow", l_power, "a ^ b", "The power.", VECTOR " ^ 2"},
    {"__unm", l_binary, "-x", "The negative.", "-" VECTOR, BINARY(negate)},
    {"__lt", l_refuse_order, "a < b", "An error, as Lua would make a boolean of it. Use a:lt(b).",
     "pcall(function() return " VECTOR " < 1 end)"},
    {"__le", l_refuse_order, "a <= b", "An error, as Lua would make a boolean of it. Use a:le(b).",
     "pcall(function() return " VECTOR " <= 1 end)"},
    {"lt", l_binary, "x:lt(y)", "1 where x < y, and 0 elsewhere.", VECTOR ":lt(1)", BINARY(less)},
    {"le", l_binary, "x:le(y)", "1 where x <= y, and 0 elsewhere.", VECTOR ":le(1)",
     BINARY(at_most)},
    {"ne", l_binary, "x:ne(y)", "1 where x differs from y, and 0 elsewhere.", VECTOR ":ne(1)",
     BINARY(differs)},
    {"square", l_unary, "x:square()", "x times x.", VECTOR ":square()", UNARY(wf_square)},
    {"stop_gradient", l_unary, "x:stop_gradient()", "x, as a constant to every gradient.",
     VECTOR ":stop_gradient()", UNARY(wf_stop_gradient)},
    {"ceil", l_unary, "x:ceil()", "Each element rounded up.", VECTOR ":ceil()", UNARY(wf_ceil)},
    {"round", l_unary, "x:round()", "The nearest whole number; halves go away from 0.",
     VECTOR ":round()", UNARY(wf_round)},
    {"tan", l_unary, "x:tan()", "The tangent.", VECTOR ":tan()", UNARY(wf_tan)},
    {"logit", l_unary, "x:logit()", "log(x / (1 - x)), which undoes sigmoid.",
     "tensor({0.1, 0.5}, 'i'):logit()", UNARY(wf_logit)},
    {"log_sigmoid", l_unary, "x:log_sigmoid()", "log(sigmoid(x)), without underflow.",
     VECTOR ":log_sigmoid()", UNARY(wf_log_sigmoid)},
    {"log1mexp", l_unary, "x:log1mexp()",
     "log(1 - exp(x)): from the log of a probability, that of its complement.",
     "tensor({-1e-20, -50}, 'i'):log1mexp()", UNARY(wf_log1m_exp)},
    {"normal_cdf", l_unary, "x:normal_cdf()", "The probability that a standard normal is below x.",
     VECTOR ":normal_cdf()", UNARY(wf_normal_cdf)},
    {"log_normal_cdf", l_unary, "x:log_normal_cdf()", "log(normal_cdf(x)), even far in the tail.",
     "tensor({-40, 0}, 'i'):log_normal_cdf()", UNARY(wf_log_normal_cdf)},
    {"logaddexp", l_binary, "a:logaddexp(b)", "log(exp(a) + exp(b)), without overflow.",
     VECTOR ":logaddexp(1000)", BINARY(wf_log_add_exp)},
    {"clamp", l_clamp, "x:clamp(low, high)", "x, or the bound that it passes.",
     VECTOR ":clamp(0.8, 1.5)"},
    {"sum", l_reduce, "x:sum(dim...)", "The sum over the named dimensions, or over all.",
     MATRIX ":sum('col')", REDUCTION(wf_sum)},
    {"mean", l_reduce, "x:mean(dim...)", "The mean over the named dimensions, or over all.",
     MATRIX ":mean('row')", REDUCTION(wf_mean)},
    {"max", l_reduce, "x:max(dim...)", "The largest value over the named dimensions, or over all.",
     MATRIX ":max('col')", REDUCTION(wf_max)},
    {"min", l_reduce, "x:min(dim...)", "The smallest value over the named dimensions, or over all.",
     MATRIX ":min()", REDUCTION(wf_min)},
    {"logsumexp", l_reduce, "x:logsumexp(dim...)",
     "log(sum(exp(x))) over the named dimensions, or over all, without overflow.",
     "tensor({1000, 1000}, 'i'):logsumexp()", REDUCTION(wf_logsumexp)},
    {"prod", l_reduce, "x:prod(dim...)", "The product over the named dimensions, or over all.",
     MATRIX ":prod('col')", REDUCTION(wf_prod)},
    {"var", l_reduce, "x:var(dim...)",
     "The variance over the named dimensions, or over all, with n - 1 as the divisor.",
     MATRIX ":var('col')", REDUCTION(wf_variance)},
    {"sd", l_reduce, "x:sd(dim...)", "The standard deviation: the square root of x:var(dim...).",
     MATRIX ":sd()", REDUCTION(wf_deviation)},
    {"softmax", l_along, "x:softmax(dim)", "exp(x), scaled to sum to 1 along a dimension.",
     MATRIX ":softmax('col')", ALONG(wf_softmax)},
    {"log_softmax", l_along, "x:log_softmax(dim)", "log(softmax(x)), without underflow.",
     MATRIX ":log_softmax('col')", ALONG(wf_log_softmax)},
    {"cumsum", l_along, "x:cumsum(dim)", "The running sum along a dimension.",
     MATRIX ":cumsum('col')", ALONG(running_sum)},
    {"cumprod", l_along, "x:cumprod(dim)", "The running product along a dimension.",
     MATRIX ":cumprod('col')", ALONG(wf_cumprod)},
    {"diff", l_along, "x:diff(dim)",
     "Each value less the one before it, so that the dimension is one shorter.",
     MATRIX ":diff('col')", ALONG(wf_differences)},
    {"reverse", l_along, "x:reverse(dim)", "The values along a dimension, last first.",
     MATRIX ":reverse('col')", ALONG(wf_reverse)},
    {"argmax", l_along, "x:argmax(dim)", "The first position, from 1, of the largest value.",
     MATRIX ":argmax('col')", ALONG(wf_argmax)},
    {"argmin", l_along, "x:argmin(dim)", "The first position, from 1, of the smallest value.",
     MATRIX ":argmin('col')", ALONG(argmin)},
};

/* A row and the strings that it points to. */
typedef struct {
    wf_lua_function row;
    wf_phrase signature;
    wf_phrase example;
} made_row;

static void add_op_as_method(lua_State *L, const wf_op *op)
{
    /* The help of an op calls its operands a, b and c. */
    static const char *const parameters[MOST_OPERANDS] = {"", "b", "b, c"};
    static const char *const arguments[MOST_OPERANDS] = {"", "1", "1, 2"};
    wf_error err = {0};
    made_row *made = wf_arena_alloc(&wf_lua_context_of(L)->arena, 1, sizeof *made, &err);
    if (!made)
        wf_lua_raise(L, &err);
    made->signature =
        wf_format("%s:%s(%s)", op->inputs == 1 ? "x" : "a", op->name, parameters[op->inputs - 1]);
    made->example = wf_format(VECTOR ":%s(%s)", op->name, arguments[op->inputs - 1]);
    made->row =
        (wf_lua_function){op->name, l_map, made->signature.text, op->help, made->example.text, op};
    wf_lua_add_methods(L, &wf_lua_tensor_type, &made->row, 1);
}

void wf_lua_open_arithmetic(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
    const wf_registry *ops = wf_ops();
    for (int i = 0; i < ops->count; i++) {
        const wf_op *op = ops->rows[i];
        if ((op->flags & WF_OP_ELEMENTWISE) && !(op->flags & WF_OP_INTERNAL) &&
            !wf_plugin_op_of(op))
            add_op_as_method(L, op);
    }
}
