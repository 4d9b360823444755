/* Arithmetic, comparisons and choices, element by element. */
#include "src/graph/build.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"

/* The gradient goes to the input `first` where the condition holds, and to the next elsewhere. */
static void choose(const wf_backward *b, wf_value *condition, int first)
{
    wf_value *zero = wf_scalar_like(b->g, b->y, 0);
    b->dx[first] = wf_where(b->g, condition, b->dy[0], zero);
    b->dx[first + 1] = wf_where(b->g, condition, zero, b->dy[0]);
}

static void neg_grad(const wf_backward *b)
{
    b->dx[0] = wf_neg(b->g, b->dy[0]);
}

static const wf_op neg_op = {
    .name = "neg",
    .help = "Minus each element.",
    .grad = neg_grad,
    WF_MAP_ROW(WF_MAP_NEG, 1, WF_OP_ADDITIVE),
};

wf_value *wf_neg(wf_graph *g, wf_value *x)
{
    return wf_map(g, &neg_op, &x);
}

static void abs_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_sign(b->g, b->x[0]));
}

static const wf_op abs_op = {
    .name = "abs",
    .help = "The absolute value of each element.",
    .grad = abs_grad,
    WF_MAP_ROW(WF_MAP_ABS, 1, 0),
};

wf_value *wf_abs(wf_graph *g, wf_value *x)
{
    return wf_map(g, &abs_op, &x);
}

static const wf_op sign_op = {
    .name = "sign",
    .help = "-1, 0 or 1, by the sign of each element.",
    WF_MAP_ROW(WF_MAP_SIGN, 1, WF_OP_FLAT),
};

wf_value *wf_sign(wf_graph *g, wf_value *x)
{
    return wf_map(g, &sign_op, &x);
}

static const wf_op floor_op = {
    .name = "floor",
    .help = "Each element rounded down.",
    WF_MAP_ROW(WF_MAP_FLOOR, 1, WF_OP_FLAT),
};

wf_value *wf_floor(wf_graph *g, wf_value *x)
{
    return wf_map(g, &floor_op, &x);
}

static void add_grad(const wf_backward *b)
{
    b->dx[0] = b->dy[0];
    b->dx[1] = b->dy[0];
}

const wf_op wf_op_add = {
    .name = "add",
    .help = "a + b.",
    .grad = add_grad,
    WF_MAP_ROW(WF_MAP_ADD, 2, WF_OP_ADDITIVE),
};

wf_value *wf_add(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &wf_op_add, (wf_value *[]){a, b});
}

static void sub_grad(const wf_backward *b)
{
    b->dx[0] = b->dy[0];
    b->dx[1] = wf_neg(b->g, b->dy[0]);
}

static const wf_op sub_op = {
    .name = "sub",
    .help = "a - b.",
    .grad = sub_grad,
    WF_MAP_ROW(WF_MAP_SUB, 2, WF_OP_ADDITIVE),
};

wf_value *wf_sub(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &sub_op, (wf_value *[]){a, b});
}

static void mul_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], b->x[1]);
    b->dx[1] = wf_mul(b->g, b->dy[0], b->x[0]);
}

static const wf_op mul_op = {
    .name = "mul",
    .help = "a * b.",
    .linear = 3,
    .grad = mul_grad,
    WF_MAP_ROW(WF_MAP_MUL, 2, 0),
};

wf_value *wf_mul(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &mul_op, (wf_value *[]){a, b});
}

static void mul_add_grad(const wf_backward *b)
{
    mul_grad(b);
    b->dx[2] = b->dy[0];
}

const wf_op wf_op_mul_add = {
    .name = "mul_add",
    .help = "a * b + c, in one pass.",
    .grad = mul_add_grad,
    WF_MAP_ROW(WF_MAP_MUL_ADD, 3, WF_OP_INTERNAL),
};

static void div_grad(const wf_backward *b)
{
    b->dx[0] = wf_div(b->g, b->dy[0], b->x[1]);
    b->dx[1] = wf_neg(b->g, wf_mul(b->g, b->dx[0], b->y));
}

static const wf_op div_op = {
    .name = "div",
    .help = "a / b.",
    .linear = 1,
    .grad = div_grad,
    WF_MAP_ROW(WF_MAP_DIV, 2, 0),
};

wf_value *wf_div(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &div_op, (wf_value *[]){a, b});
}

static void pow_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    /* For b = 0 any finite power serves, and a^-1 is not finite at 0. */
    wf_value *lowered = wf_where(g, b->x[1], wf_offset(g, b->x[1], -1), b->x[1]);
    b->dx[0] = wf_mul(g, b->dy[0], wf_mul(g, b->x[1], wf_pow(g, b->x[0], lowered)));
    b->dx[1] = wf_mul(g, b->dy[0], wf_xlogy(g, b->y, b->x[0]));
}

static const wf_op pow_op = {
    .name = "pow",
    .help = "a to the power b.",
    .grad = pow_grad,
    WF_MAP_ROW(WF_MAP_POW, 2, WF_OP_POSITIVE),
};

wf_value *wf_pow(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &pow_op, (wf_value *[]){a, b});
}

static void maximum_grad(const wf_backward *b)
{
    choose(b, wf_ge(b->g, b->x[0], b->x[1]), 0);
}

static const wf_op maximum_op = {
    .name = "maximum",
    .help = "The larger of a and b.",
    .grad = maximum_grad,
    WF_MAP_ROW(WF_MAP_MAXIMUM, 2, 0),
};

wf_value *wf_maximum(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &maximum_op, (wf_value *[]){a, b});
}

static void minimum_grad(const wf_backward *b)
{
    choose(b, wf_ge(b->g, b->x[1], b->x[0]), 0);
}

static const wf_op minimum_op = {
    .name = "minimum",
    .help = "The smaller of a and b.",
    .grad = minimum_grad,
    WF_MAP_ROW(WF_MAP_MINIMUM, 2, 0),
};

wf_value *wf_minimum(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &minimum_op, (wf_value *[]){a, b});
}

static const wf_op gt_op = {
    .name = "gt",
    .help = "1 where a > b, else 0.",
    WF_MAP_ROW(WF_MAP_GT, 2, WF_OP_FLAT),
};

wf_value *wf_gt(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &gt_op, (wf_value *[]){a, b});
}

static const wf_op ge_op = {
    .name = "ge",
    .help = "1 where a >= b, else 0.",
    WF_MAP_ROW(WF_MAP_GE, 2, WF_OP_FLAT),
};

wf_value *wf_ge(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &ge_op, (wf_value *[]){a, b});
}

static const wf_op eq_op = {
    .name = "eq",
    .help = "1 where a equals b, else 0.",
    WF_MAP_ROW(WF_MAP_EQ, 2, WF_OP_FLAT),
};

wf_value *wf_eq(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &eq_op, (wf_value *[]){a, b});
}

static void where_grad(const wf_backward *b)
{
    choose(b, b->x[0], 1);
    wf_value *zero = wf_scalar_like(b->g, b->y, 0);
    b->used[2] = wf_eq(b->g, b->x[0], zero);
    b->used[1] = wf_eq(b->g, b->used[2], zero);
}

static wf_value *where_example(wf_graph *g)
{
    wf_value *a = wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 19}));
    wf_value *b = wf_example_input(g, WF_SHAPE({"col", 19}));
    return wf_where(g, wf_gt(g, a, b), wf_example_input(g, WF_SHAPE({"row", 3})), b);
}

static const wf_op where_op = {
    .name = "where",
    .help = "b where a is not 0, else c.",
    .grad = where_grad,
    .example = where_example,
    WF_MAP_ROW(WF_MAP_WHERE, 3, 0),
};

wf_value *wf_where(wf_graph *g, wf_value *condition, wf_value *a, wf_value *b)
{
    return wf_map(g, &where_op, (wf_value *[]){condition, a, b});
}

wf_value *wf_square(wf_graph *g, wf_value *x)
{
    return wf_mul(g, x, x);
}

wf_value *wf_scale(wf_graph *g, wf_value *x, double factor)
{
    return wf_mul(g, x, wf_scalar_like(g, x, factor));
}

wf_value *wf_offset(wf_graph *g, wf_value *x, double amount)
{
    return wf_add(g, x, wf_scalar_like(g, x, amount));
}

const wf_op *const wf_arithmetic_ops[] = {
    &neg_op, &abs_op, &sign_op,  &floor_op,      &wf_op_add,  &sub_op,
    &mul_op, &div_op, &pow_op,   &maximum_op,    &minimum_op, &gt_op,
    &ge_op,  &eq_op,  &where_op, &wf_op_mul_add, NULL,
};
