/* Tensors and scan, as a script sees them. */
#include "tests/support/lua.h"

#define MATRIX "x = tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col')"

static void lists_go_in_and_come_back_in_any_order(void **state)
{
    assert_runs(state, MATRIX);
    assert_gives(state, "x:totable()", "[[1.0,2.0,3.0],[4.0,5.0,6.0]]");
    assert_gives(state, "x:int32():totable('col', 'row')", "[[1,4],[2,5],[3,6]]");
    assert_gives(state, "{x:size('col'), x:size(), x:dims(), x:dtype()}",
                 "[3,6,[\"row\",\"col\"],\"float64\"]");
    assert_gives(state, "tensor({}, 'i'):sum()", "0.0");
    assert_gives(state, "tensor({-3, 127.6, 300}, 'i'):uint8()", "[0,128,255]");
}

static void bad_lists_are_refused_with_the_place(void **state)
{
    assert_refuses(state, "tensor({{1, 2}, {3}}, 'row', 'col')",
                   "expected a list of 2 at row = 2, got a list of 1");
    assert_refuses(state, "tensor({1, 'two'}, 'i')", "expected a number at i = 2");
    assert_refuses(state, "tensor({1, 2, x = 3}, 'i')", "expected a list of 2");
    assert_refuses(state, "tensor({{1}}, 'i')", "2 dimensions, but 1 name was given");
    assert_refuses(state, "tensor({{1}}, 'i', 'i')", "'i' is named twice");
}

static void arithmetic_broadcasts_by_name(void **state)
{
    assert_runs(state, MATRIX);
    assert_gives(state, "x + tensor({10, 20}, 'row')", "[[11.0,12.0,13.0],[24.0,25.0,26.0]]");
    assert_gives(state, "(1 - x * 2 / 4 + -x ^ 2):at{row = 1}", "[-0.5,-4.0,-9.5]");
    assert_gives(state, "{(x // 2):at{row = 1}, (-x % 3):at{row = 1}}",
                 "[[0.0,1.0,1.0],[2.0,1.0,0.0]]");
    assert_gives(state, "dot(x, tensor({1, 0, -1}, 'col'), 'col')", "[-2.0,-2.0]");
    assert_runs(state, "assert(math.abs(x:exp():log():mean():item() - 3.5) < 1e-14)");
}

static void a_number_keeps_a_tensor_in_single_precision(void **state)
{
    assert_runs(state, MATRIX);
    assert_gives(state, "{(x:float32() + 1):dtype(), (x:float32() + x):dtype()}",
                 "[\"float32\",\"float64\"]");
}

static void one_name_with_two_sizes_gives_both_and_the_line(void **state)
{
    const char *code = MATRIX "\nlocal y = x + tensor({1, 2}, 'col')";
    assert_refuses(state, code, "test:2: ");
    assert_refuses(state, code, "'col'");
    assert_refuses(state, code, " 3 ");
    assert_refuses(state, code, " 2 ");
}

static void reductions_take_any_dimensions(void **state)
{
    assert_runs(state, MATRIX);
    assert_gives(state, "{x:sum('col'), x:mean('row'), x:max(), x:min{'row', 'col'}}",
                 "[[6.0,15.0],[2.5,3.5,4.5],6.0,1.0]");
    assert_gives(state, "x:cumsum('col'):at{row = 2}", "[4.0,9.0,15.0]");
    assert_gives(state, "tensor({7, 7}, 'i'):softmax():float32()", "[0.5,0.5]");
    assert_refuses(state, "x:sum('cols')", "'cols'");
    assert_refuses(state, "x:softmax()", "name one dimension of [row=2, col=3]");
}

static void comparisons_are_methods(void **state)
{
    assert_runs(state, "v = tensor({1, 2, 3}, 'i')");
    assert_gives(state, "{v:lt(2):int32(), v:le(2):int32(), v:ne(2):int32(), v:ge(2):int32()}",
                 "[[1,0,0],[1,1,0],[1,0,1],[0,1,1]]");
    assert_gives(state, "where(v:gt(1), v, 0)", "[0.0,2.0,3.0]");
    assert_refuses(state, "return v < 2", "use x:lt(y)");
    assert_refuses(state, "return 2 >= v", "use x:lt(y)");
    assert_refuses(state, "where(v == 2, v, 0)", "the condition is a Lua boolean");
}

static void positions_count_from_one(void **state)
{
    assert_runs(state, MATRIX);
    assert_gives(state, "x:at{row = 2, col = 3}", "6.0");
    assert_gives(state, "x:at{row = 2, col = tensor({3, 1}, 'pick')}", "[6.0,4.0]");
    assert_gives(state, "x:at{col = tensor({3, 1, 2}, 'col')}:totable('row', 'col')",
                 "[[3.0,1.0,2.0],[6.0,4.0,5.0]]");
    assert_gives(state, "x:slice{col = {2, 3}}", "[[2.0,3.0],[5.0,6.0]]");
    assert_gives(state, "x:shift('col', 1, 9)", "[[9.0,1.0,2.0],[9.0,4.0,5.0]]");
    assert_gives(state, "x:roll('col', 1)", "[[3.0,1.0,2.0],[6.0,4.0,5.0]]");
    assert_gives(state, "x:roll('col', -4)", "[[2.0,3.0,1.0],[5.0,6.0,4.0]]");
    assert_gives(state, "x:rename{row = 'col', col = 'row'}:dims()", "[\"col\",\"row\"]");
}

static void positions_out_of_range_are_refused(void **state)
{
    assert_runs(state, MATRIX);
    assert_refuses(state, "x:at{row = 0}",
                   "0 is not a position along 'row', which runs from 1 to 2");
    assert_refuses(state, "x:at{row = 1.5}", "1.5 is not a position");
    assert_refuses(state, "x:at{col = tensor({1, 4}, 'i')}", "4 is not a position along 'col'");
    assert_refuses(state, "x:slice{col = {3, 2}}", "starts at 3, after its end at 2");
    assert_refuses(state, "return x[1]", "x:at{row = 2}");
}

static void slips_get_a_remedy(void **state)
{
    assert_runs(state, MATRIX);
    assert_refuses(state, "x:summ()", "did you mean 'sum'?");
    assert_refuses(state, "x.sum('row')", "call a method with ':', not '.'");
    assert_refuses(state, "x:item()", "use :at or :totable");
    assert_refuses(state, "tensr({1}, 'i')", "did you mean 'tensor'?");
}

static void scan_emits_each_turn_and_gives_the_last_carry(void **state)
{
    assert_runs(state, "xs = tensor({1, 2, 3}, 't')\n"
                       "function add(carry, x) return carry + x, carry end");
    assert_gives(state, "{scan('t', 10, xs, add)}", "[[10.0,11.0,13.0],16.0]");
    assert_gives(state, "{scan('t', 0, xs, add, {reverse = true})}", "[[5.0,3.0,0.0],6.0]");
    assert_gives(state,
                 "{scan('t', {sum = 0, product = 1}, xs, function(c, x)\n"
                 "  return {sum = c.sum + x, product = c.product * x}, c.sum end)}",
                 "[[0.0,1.0,3.0],{\"product\":6.0,\"sum\":6.0}]");
}

static void an_inner_scan_sees_the_outer_one(void **state)
{
    assert_runs(state, MATRIX);
    assert_gives(state,
                 "(scan('row', 1, x, function(outer, row)\n"
                 "  local _, last = scan('col', 0, row, function(c, v) return c + v * outer end)\n"
                 "  return last\n"
                 "end))",
                 "[6.0,90.0]");
}

static void a_traced_tensor_has_no_values_and_ends_with_its_function(void **state)
{
    assert_runs(state, "xs = tensor({1, 2, 3}, 't')");
    assert_refuses(state, "scan('t', 0, xs, function(c, x) return x:item() end)", "no values yet");
    assert_refuses(state, "scan('t', 0, xs, function(c, x) end)", "the function's first result");
    assert_runs(state, "scan('t', 0, xs, function(c, x) kept = x return c + x end)");
    assert_refuses(state, "return kept + 1", "no meaning outside that call");
    assert_refuses(state, "scan('t', 0, xs, function(c) return c + kept end)",
                   "no meaning outside");
}

static void tensors_print_their_dimensions_and_ends(void **state)
{
    assert_shows(state, "tensor({{1, 2.5}, {-3, 4}}, 'a', 'b')",
                 "tensor [a=2, b=2] float64\n    1  2.5\n   -3    4");
    assert_shows(state, "tensor({{{1}, {2}}, {{3}, {4}}}, 'y', 'x', 'c')",
                 "tensor [y=2, x=2, c=1] float64\n  1  2\n  3  4");
    assert_shows(state, "tensor({1, 2}, 'i'):mean()", "1.5");
    assert_runs(state, "list = {} for i = 1, 1000 do list[i] = i end");
    assert_shows(state, "tensor(list, 'i'):int32()",
                 "tensor [i=1000] int32\n"
                 "     1     2     3     4     5     6  ...   995   996   997   998   999  1000");
}

/* Whole numbers, so that the sum of (i + k) (j + k) over k is exact. */
static void a_product_that_is_done_in_slabs_is_whole(void **state)
{
    assert_runs(state, "local function ramp(n, dim)\n"
                       "  local t = {} for i = 1, n do t[i] = i end return tensor(t, dim)\n"
                       "end\n"
                       "local i, j, k = ramp(1500, 'i'), ramp(900, 'j'), ramp(800, 'k')\n"
                       "local want = 800 * i * j + (i + j) * k:sum() + (k * k):sum()\n"
                       "assert(dot(i + k, j + k, 'k'):eq(want):min():item() == 1)\n"
                       "assert(dot(j + k, i + k, 'k'):eq(want):min():item() == 1)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(lists_go_in_and_come_back_in_any_order),
        lua_test(bad_lists_are_refused_with_the_place),
        lua_test(arithmetic_broadcasts_by_name),
        lua_test(a_number_keeps_a_tensor_in_single_precision),
        lua_test(one_name_with_two_sizes_gives_both_and_the_line),
        lua_test(reductions_take_any_dimensions),
        lua_test(comparisons_are_methods),
        lua_test(positions_count_from_one),
        lua_test(positions_out_of_range_are_refused),
        lua_test(slips_get_a_remedy),
        lua_test(scan_emits_each_turn_and_gives_the_last_carry),
        lua_test(an_inner_scan_sees_the_outer_one),
        lua_test(a_traced_tensor_has_no_values_and_ends_with_its_function),
        lua_test(tensors_print_their_dimensions_and_ends),
        lua_test(a_product_that_is_done_in_slabs_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
