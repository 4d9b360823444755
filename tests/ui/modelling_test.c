/* Matrices, and the other functions that models are written with. */
#include "tests/support/lua.h"

#define HELPERS                                                 \
    "function close(got, want, tolerance)\n"                    \
    "  local gap = (got - want):abs():max():item()\n"           \
    "  assert(gap <= (tolerance or 1e-12), 'off by ' .. gap)\n" \
    "end\n"                                                     \
    "K = tensor({{4, 2}, {2, 5}}, 'i', 'j')\n"                  \
    "x = tensor({{1, 2, 4}, {0, -5, 3}}, 'row', 'col')"

static void small_matrices_give_the_known_results(void **state)
{
    assert_runs(state, HELPERS);
    assert_gives(state, "K:cholesky('i', 'j')", "[[2.0,0.0],[1.0,2.0]]");
    assert_gives(state, "K:cholesky('j', 'i'):totable('i', 'j')", "[[2.0,1.0],[0.0,2.0]]");
    assert_gives(state, "K:float32():cholesky('i', 'j'):dtype()", "\"float32\"");
    assert_runs(state, "L, b = K:cholesky('i', 'j'), tensor({2, 5}, 'i')");
    assert_gives(state, "L:triangular_solve(b, 'i', 'j')", "[1.0,2.0]");
    assert_gives(state, "L:triangular_solve(b, 'i', 'j', {transpose = true})", "[-0.25,2.5]");
    assert_gives(state, "K:solve(b, 'i', 'j')", "[0.0,1.0]");
    assert_gives(state, "16 * K:solve(eye(2, 'i', 'j'), 'i', 'j')", "[[5.0,-2.0],[-2.0,4.0]]");
    assert_runs(state, "close(K:logdet('i', 'j'), math.log(16))");
    assert_gives(state, "K:diagonal('i', 'j')", "[4.0,5.0]");
    assert_gives(state, "b:diagonal_matrix('i', 'j')", "[[2.0,0.0],[0.0,5.0]]");
    assert_gives(state, "K:lower_triangle('i', 'j')", "[[4.0,0.0],[2.0,5.0]]");
    assert_gives(state, "L:transpose('i', 'j'):totable('i', 'j')", "[[2.0,1.0],[0.0,2.0]]");
}

static void a_batch_of_large_matrices_is_factored_and_solved(void **state)
{
    assert_runs(state, HELPERS);
    assert_runs(state, "local gap = positions{i = 70} - positions{j = 70}\n"
                       "local C = (-gap:abs() / positions{batch = 3}):exp()\n"
                       "local L = C:cholesky('i', 'j')\n"
                       "close(dot(L:rename{j = 'k'}, L:rename{i = 'j', j = 'k'}, 'k'), C)\n"
                       "local b = (positions{side = 9} * positions{i = 70}):sin()\n"
                       "close(dot(C, C:solve(b, 'i', 'j'):rename{i = 'j'}, 'j'), b)");
}

static void a_matrix_without_a_factor_is_refused_with_the_reason(void **state)
{
    assert_runs(state, HELPERS);
    assert_refuses(state, "tensor({{1, 2}, {2, 1}}, 'i', 'j'):cholesky('i', 'j')",
                   "not positive definite: row 2 is left with a variance of -3");
    assert_refuses(state, "(K * tensor({1, 1, -1}, 'batch')):cholesky('i', 'j')",
                   "matrix 3 of the batch");
    assert_refuses(state, "tensor({{4, 1}, {2, 5}}, 'i', 'j'):cholesky('i', 'j')",
                   "not symmetric: [2,1] is 2, but [1,2] is 1");
    assert_refuses(state, "(K / 0):cholesky('i', 'j')", "not finite");
    assert_refuses(state, "x:cholesky('row', 'col')", "must have one size");
    assert_refuses(state, "K:cholesky('i', 'i')", "two different dimensions");
    assert_refuses(state, "(0 * K):triangular_solve(K, 'i', 'j')", "singular");
    assert_refuses(state, "K:solve(tensor({1, 2, 3}, 'i'), 'i', 'j')", "'i'");
}

/* The determinant is 1 - r^2, so this is a density on (-1, 1) with a variance of 1/5. */
static void a_sampler_finds_no_density_where_a_matrix_has_no_factor(void **state)
{
    assert_runs(state, "function model(diagonal)\n"
                       "  return joint.coroutine(function()\n"
                       "    local r = sample('r', dist.flat())\n"
                       "    factor('f', where(eye(2, 'i', 'j'), diagonal, r):logdet('i', 'j'))\n"
                       "  end)\n"
                       "end\n"
                       "local run = infer(model(1), {chains = 2, warmup = 200})\n"
                       "assert(run:draws().r:abs():max():item() < 1)\n"
                       "assert(math.abs(run:summary().r.sd - 0.2 ^ 0.5) < 0.04)");
    assert_refuses(state, "model(1):log_prob{r = 2}", "not positive definite");
    assert_refuses(state, "infer(model(-1))", "not positive definite");
}

static void tensors_are_assembled_from_parts(void **state)
{
    assert_runs(state, HELPERS);
    assert_gives(state, "positions{t = 3}", "[1.0,2.0,3.0]");
    assert_gives(state, "fill(7, {a = 1, b = 2})", "[[7.0,7.0]]");
    assert_gives(state, "stack('k', {1, tensor({2, 3}, 'i'), 4})",
                 "[[1.0,1.0],[2.0,3.0],[4.0,4.0]]");
    assert_gives(state, "concat('col', {9, x}):totable('row', 'col')",
                 "[[9.0,1.0,2.0,4.0],[9.0,0.0,-5.0,3.0]]");
    assert_gives(state, "x:sum_by(tensor({2, 1, 2}, 'col'), {group = 3})",
                 "[[2.0,-5.0],[5.0,3.0],[0.0,0.0]]");
    assert_runs(state, "io.open('t.csv', 'w'):write('c,y\\nb,1\\na,2\\nb,4\\n'):close()\n"
                       "t = data.table('t.csv')");
    assert_gives(state, "t.y:sum_by(t.c):at{c = 'b'}", "5.0");
    assert_gives(state, "t.y:sum_by(t.c, {g = {'b', 'z', 'a'}}):totable()", "[5.0,0.0,2.0]");
    assert_refuses(state, "stack('col', {x, x})", "has 'col' already");
    assert_refuses(state, "stack('k', {})", "a list of tensors or numbers");
    assert_refuses(state, "concat('k', {1, 'two'})", "part 2");
    assert_refuses(state, "x:sum_by(tensor({0, 1}, 'row'), {group = 3})", "0 is not a position");
    assert_refuses(state, "positions{a = 1, b = 2}", "one dimension");
}

static void functions_along_dimensions_give_the_known_results(void **state)
{
    assert_runs(state, HELPERS);
    assert_gives(state, "x:prod('col')", "[8.0,0.0]");
    assert_gives(state, "x:slice{col = {2, 3}}:prod()", "-120.0");
    assert_gives(state, "x:cumprod('col'):at{row = 1}", "[1.0,2.0,8.0]");
    assert_gives(state, "x:var('row')", "[0.5,24.5,0.5]");
    assert_gives(state, "tensor({1, 3, 5}, 'i'):sd()", "2.0");
    assert_gives(state, "x:diff('col')", "[[1.0,2.0],[-5.0,8.0]]");
    assert_gives(state, "x:reverse('col')", "[[4.0,2.0,1.0],[3.0,-5.0,0.0]]");
    assert_gives(state, "{x:argmax('col'), x:argmin('col')}", "[[3.0,3.0],[1.0,2.0]]");
    assert_runs(state, "close(tensor({1e9, 1e9}, 'i'):log_softmax(), -math.log(2))");
}

static void functions_of_elements_hold_at_their_extremes(void **state)
{
    assert_runs(state, HELPERS);
    assert_gives(state, "tensor({-2.5, -0.2, 0.49999999999999994, 1.5}, 'i'):round()",
                 "[-3.0,0.0,0.0,2.0]");
    assert_gives(state, "tensor({-0.5, 1.2}, 'i'):ceil()", "[0.0,2.0]");
    assert_gives(state, "x:clamp(0, 2)", "[[1.0,2.0,2.0],[0.0,0.0,2.0]]");
    assert_gives(state, "tensor({-1 / 0, 1000}, 'i'):logaddexp(-1 / 0)", "[\"-inf\",1000.0]");
    assert_runs(state, "close(x:sigmoid():logit(), x)\n"
                       "close(tensor(1):tan(), math.tan(1))\n"
                       "close(tensor(-800):log_sigmoid(), -800)\n"
                       "close(tensor(-1e-20):log1mexp(), math.log(1e-20))\n"
                       "close(tensor(-50):log1mexp() / math.exp(-50), -1)\n"
                       "close(tensor(1.959963984540054):normal_cdf(), 0.975)\n"
                       "close(tensor(-40):log_normal_cdf(), -804.6084420137538, 1e-9)");
}

static void they_have_gradients_at_ties_and_zeros(void **state)
{
    assert_runs(state, "function slope(f, at)\n"
                       "  return joint.coroutine(function()\n"
                       "    factor('f', f(sample('v', dist.flat():over{i = 3})))\n"
                       "  end):grad{v = tensor(at, 'i')}.v\n"
                       "end");
    assert_gives(state, "slope(function(v) return v:prod() end, {2, 0, 3})", "[0.0,6.0,0.0]");
    assert_gives(state, "slope(function(v) return v:logaddexp(1) end, {1, 1, 1})", "[0.5,0.5,0.5]");
    assert_gives(state,
                 "slope(function(v) return stack('k', {1, v}) * positions{k = 2} end, {0, 0, 0})",
                 "[2.0,2.0,2.0]");
    assert_runs(state, "local got = slope(function(v) return v:normal_cdf() end, {0, 0, 0})\n"
                       "assert(math.abs(got:mean():item() - (2 * math.pi) ^ -0.5) < 1e-12)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(small_matrices_give_the_known_results),
        lua_test(a_batch_of_large_matrices_is_factored_and_solved),
        lua_test(a_matrix_without_a_factor_is_refused_with_the_reason),
        lua_test(a_sampler_finds_no_density_where_a_matrix_has_no_factor),
        lua_test(tensors_are_assembled_from_parts),
        lua_test(functions_along_dimensions_give_the_known_results),
        lua_test(functions_of_elements_hold_at_their_extremes),
        lua_test(they_have_gradients_at_ties_and_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
