/* The per-device view: shards, maps over them, and collectives by hand. */
#include "tests/support/lua.h"

/* each(p) is each device's values as lists of integers. */
#define SETUP                                                                                 \
    "m = mesh('x:4') grid = mesh('r:2;c:2')\n"                                                \
    "t = m:split(positions{t = 10}, 't:x')\n"                                                 \
    "two = m:split(positions{t = 2}, 't:x')\n"                                                \
    "square = positions{row = 3} * 10 + positions{col = 3}\n"                                 \
    "function each(p)\n"                                                                      \
    "  local lists = p:totable()\n"                                                           \
    "  for i, part in ipairs(lists) do lists[i] = (part + tensor(0)):int32():totable() end\n" \
    "  return lists\n"                                                                        \
    "end"

static void stripes_may_be_uneven_or_empty(void **state)
{
    assert_runs(state, SETUP);
    assert_gives(state, "each(t)", "[[1,2],[3,4,5],[6,7],[8,9,10]]");
    assert_gives(state, "each(two)", "[[],[1],[],[2]]");
    assert_gives(state, "{#two, #grid, two[4]:item(), two:join()}", "[4,4,2.0,[1.0,2.0]]");
    assert_gives(state, "each(grid:split(square, 'col:c;row:r'))",
                 "[[[11]],[[12,13]],[[21],[31]],[[22,23],[32,33]]]");
    assert_gives(state, "each(mesh('x:2', 'col:x;absent:x'):split(square:at{row = 1}))",
                 "[[11],[12,13]]");
    assert_refuses(state, "return t[5]", "there is no device 5: they are 1 to 4");
    assert_refuses(state, "m:split(square, 'rwo:x')", "did you mean 'row'?");
    assert_refuses(state, "m:split(square, 'row:data')", "unknown mesh axis 'data'");
    assert_refuses(state, "m:split(square, 'row:x;col:x')", "two dimensions on one mesh axis");
    assert_refuses(state, "mesh('x:0')", "1 or more");
}

static void a_stripe_keeps_its_labels(void **state)
{
    assert_runs(state, "p = mesh('x:2'):split(positions{town = {'a', 'b', 'c'}}, 'town:x')");
    assert_gives(state, "{p[2]:at{town = 'c'}, p:all_gather('x')[1]:at{town = 'b'}}", "[3.0,2.0]");
    assert_gives(state, "p:join():at{town = 'c'}", "3.0");
}

static void shards_show_coordinates_stripes_and_traffic(void **state)
{
    assert_runs(state, SETUP);
    assert_shows(state, "grid:split(square, 'row:r')",
                 "shards [row=3, col=3] float64 on r:2;c:2, split row:r\n"
                 "  device  r  c  row  values\n"
                 "       1  1  1    1  11  12  13\n"
                 "       2  1  2    1  as on device 1\n"
                 "       3  2  1  2-3  21  22  23\n"
                 "                     31  32  33\n"
                 "       4  2  2  2-3  as on device 3");
    assert_shows(state, "two:halo('x', 1, 0)",
                 "shards [t=2] float64 on x:4, split t:x\n"
                 "  device  x     t  sent  values\n"
                 "       1  1  none   0 B\n"
                 "       2  2     1   8 B  1\n"
                 "       3  3  none   0 B\n"
                 "       4  4   1-2   0 B  1  2\n"
                 "The halo along x sent 8 B in all.");
    assert_shows(state, "mesh('x:2'):place{'a', positions{i = 2}}",
                 "shards on x:2\n"
                 "  device  x  values\n"
                 "       1  1  a\n"
                 "       2  2  [i=2] float64\n"
                 "             1  2");
}

static void map_takes_one_for_each_or_one_for_all(void **state)
{
    assert_runs(state, SETUP);
    assert_runs(state, "a, b = m:map(function(i, k, c) return i * k + c.n, -i end,\n"
                       "  m:index(), {1, 10, 100, 1000}, {n = 5})");
    assert_gives(state, "{a:totable(), b:totable()}", "[[6,25,305,4005],[-1,-2,-3,-4]]");
    assert_gives(state, "m:map({math.min, math.max, math.min, math.max}, 1, 2):totable()",
                 "[1,2,1,2]");
    assert_gives(state, "{grid:index('r'):totable(), grid:index('c'):totable()}",
                 "[[1,1,2,2],[1,2,1,2]]");
    assert_gives(state, "select('#', m:map(function() end))", "0");
    assert_gives(state, "m:map(function(i) if i == 3 then return 7 end end, m:index())[3]", "7");
    assert_refuses(state, "m:map(math.max, 1, {1, 2})",
                   "argument 2 is a list of 2, but there are 4");
    assert_refuses(state, "m:map({math.max}, 1)", "the function is a list of 1");
    assert_refuses(state, "grid:map(math.abs, t)", "argument 1 is on x:4, not on r:2;c:2");
    assert_refuses(state, "grid:map(function(i) assert(i < 3, 'no') end, grid:index())",
                   "on device 3 (r=2, c=1): test:1: no");
}

static void results_are_split_as_the_arguments_were(void **state)
{
    assert_runs(state, SETUP);
    assert_gives(state, "m:map(function(x) return -x end, two):join()", "[-1.0,-2.0]");
    assert_runs(state, "sums = m:map(function(x) return x:sum() end, t)");
    assert_refuses(state, "sums:join()", "device 2 (x=2) differs from an earlier device");
    assert_gives(state, "sums:all_reduce('x'):join()", "55.0");
    assert_runs(state, "function inner(x, i)\n"
                       "  local difference = x - x:shift('t', 1)\n"
                       "  return difference:slice{t = {i > 1 and 2 or 1, x:size('t')}}\n"
                       "end");
    assert_gives(state, "m:map(inner, t:halo('x', 1, 0), m:index()):join():int32()",
                 "[1,1,1,1,1,1,1,1,1,1]");
    assert_refuses(state, "m:place{1, 2, 'c', 4}:join()", "device 3 (x=3) holds neither");
    assert_refuses(state, "m:place{1, 2, square, 4}:all_reduce('x')", "they must be alike");
}

static void reductions_stay_in_their_groups(void **state)
{
    assert_runs(state, SETUP " p = grid:place{1, -20, 300, 4000}");
    assert_gives(state, "each(p:all_reduce('c'))", "[-19,-19,4300,4300]");
    assert_gives(state, "each(p:all_reduce('r', {op = 'max'}))", "[300,4000,300,4000]");
    assert_gives(state, "each(p:all_reduce({'r', 'c'}, {op = 'min'}))", "[-20,-20,-20,-20]");
    assert_gives(state, "each(m:split(positions{t = 8}, 't:x'):all_reduce('x'))[3]", "[16,20]");
    assert_gives(state, "each(m:split(positions{t = 2}):reduce_scatter('x', 't'))",
                 "[[],[4],[],[8]]");
    assert_gives(state, "grid:split(square, 'row:r'):reduce_scatter('c', 'col'):join():int32()",
                 "[[22,24,26],[42,44,46],[62,64,66]]");
    assert_refuses(state, "t:all_reduce('x')", "the stripes of 't' along 'x' differ in size");
    assert_refuses(state, "p:all_reduce('r', {op = 'mean'})", "unknown op 'mean'");
    assert_refuses(state, "p:all_reduce()", "the name of a mesh axis");
    assert_refuses(state, "m:split(square:int32()):all_reduce('x')", "these are int32");
}

/* 1 is lost beside 2^53, so the total shows the order of the sum. */
static void the_algorithm_and_the_messages_are_chosen(void **state)
{
    assert_runs(state,
                "m = mesh('x:4')\n"
                "p = m:map(fill, {2^53, 1, 1, -2^53}, {i = 4})\n"
                "long = m:map(function(i) return fill(i + 1 / 1024, {i = 2048}):float32() end,\n"
                "  m:index())\n"
                "rounded = long:all_reduce('x', {messages = 'bfloat16'})");
    assert_gives(state, "p:all_reduce('x'):join()", "[1.0,1.0,1.0,1.0]");
    assert_gives(state, "p:all_reduce('x', {all_reduce_alg = 'ring'}):join()", "[1.0,2.0,1.0,2.0]");
    assert_gives(state, "long:all_reduce('x'):join():max()", "10.00390625");
    assert_gives(state, "rounded:join():max()", "10.0");
    /* A device's own term does not travel, and so keeps its fraction. */
    assert_gives(state, "long:reduce_scatter('x', 'i', {messages = 'bfloat16'}):join():max()",
                 "10.0009765625");
    assert_refuses(state, "p:all_reduce('x', {messages = 'bfloat16'})", "would have no effect");
    assert_refuses(state, "p:all_reduce('x', {all_reduce = 'rign'})", "did you mean 'ring'?");
}

static void stripes_are_gathered_split_and_exchanged(void **state)
{
    assert_runs(state, SETUP " rows = m:split(square, 'row:x')");
    assert_gives(state, "each(two:all_gather('x'))", "[[1,2],[1,2],[1,2],[1,2]]");
    assert_gives(state, "each(grid:split(square, 'row:r;col:c'):all_gather{'r', 'c'})[3]",
                 "[[11,12,13],[21,22,23],[31,32,33]]");
    assert_gives(state,
                 "each(grid:map(function(i) return fill(i, {k = 1}) end, grid:index())"
                 ":all_gather('r', 'k'))",
                 "[[1,3],[2,4],[1,3],[2,4]]");
    assert_gives(state, "each(m:split(positions{t = 3}):all_split('x', 't'))", "[[],[1],[2],[3]]");
    assert_gives(state, "each(rows:all_to_all('x', 'col'))",
                 "[[[],[],[]],[[11],[21],[31]],[[12],[22],[32]],[[13],[23],[33]]]");
    assert_refuses(state, "m:split(square):all_gather('x')", "name the one along which to join");
    assert_refuses(state, "rows:all_gather('x', 'col')", "'x' splits 'row', not 'col'");
    assert_refuses(state, "rows:all_split('x', 'col')", "'x' splits 'row' already");
    assert_refuses(state, "rows:all_to_all('x', 'row')", "'row' is split along 'x' already");
    assert_refuses(state, "grid:split(square):all_split({'r', 'c'}, 'row')", "one mesh axis");
}

static void a_shift_brings_zeros_or_wraps(void **state)
{
    assert_runs(state, SETUP);
    assert_gives(state, "each(t:shift('x', 1))", "[[0,0],[1,2],[3,4,5],[6,7]]");
    assert_gives(state, "each(two:shift('x', -1, {wrap = true}))", "[[1],[],[2],[]]");
    assert_gives(state, "each(m:index():shift('x', 6, {wrap = true}))", "[3,4,1,2]");
    assert_gives(state, "each(m:index():shift('x', math.mininteger))", "[0,0,0,0]");
    assert_gives(state, "each(grid:index():shift('r', 1))", "[0,0,1,2]");
    assert_gives(state, "m:split(positions{t = 4}, 't:x'):shift('x', 1):join():int32()",
                 "[0,1,2,3]");
}

static void a_halo_sum_undoes_the_way_of_a_halo(void **state)
{
    assert_runs(state, SETUP);
    assert_gives(state, "each(t:halo('x', 3, 0))",
                 "[[1,2],[1,2,3,4,5],[3,4,5,6,7],[5,6,7,8,9,10]]");
    assert_gives(state, "each(t:halo('x', 1):halo_sum('x'))", "[[1,4],[6,4,10],[12,14],[16,9,10]]");
    assert_runs(state, "tiles = grid:split(square, 'row:r;col:c')");
    assert_gives(state, "each(tiles:halo({'r', 'c'}, 0, 1))[1]", "[[11,12],[21,22]]");
    assert_gives(state, "each(tiles:halo('r', 0, 1):halo('c', 0, 1):halo_sum('r'))[3]",
                 "[[42,44],[31,32]]");
    assert_refuses(state, "t:halo('x', -1)", "0 or more");
    assert_refuses(state, "t:halo_sum('x')", "there is no halo along 'x'");
    assert_refuses(state, "t:halo('x', 1):all_gather('x')", "'t' has a halo along 'x'");
}

static void a_halo_may_end_in_zeros_or_wrap(void **state)
{
    assert_runs(state, SETUP "\nzeros, wrap = {ends = 'zeros'}, {ends = 'wrap'}");
    assert_gives(state, "each(t:halo('x', 3, 0, zeros))",
                 "[[0,0,0,1,2],[0,1,2,3,4,5],[3,4,5,6,7],[5,6,7,8,9,10]]");
    assert_gives(state, "each(t:halo('x', 3, 1, wrap))",
                 "[[8,9,10,1,2,3],[10,1,2,3,4,5,6],[3,4,5,6,7,8],[5,6,7,8,9,10,1]]");
    assert_gives(state, "each(grid:split(square, 'row:r;col:c'):halo({'r', 'c'}, 1, 0, zeros))[1]",
                 "[[0,0],[0,11]]");
    assert_gives(state, "each(mesh('x:1'):split(positions{t = 3}, 't:x'):halo('x', 1, wrap))",
                 "[[3,1,2,3,1]]");
    assert_runs(state, "function left(part) return part:slice{t = {1, part:size('t') - 2}} end");
    assert_gives(state, "m:map(left, t:halo('x', 1, wrap)):join():int32()",
                 "[10,1,2,3,4,5,6,7,8,9]");
    assert_refuses(state, "t:halo('x', 11, wrap)", "at most the 10 elements of 't'");
    assert_refuses(state, "t:halo('x', 1, {ends = 'zero'})", "did you mean 'zeros'");
    assert_refuses(state, "t:halo('x', 1, zeros):halo_sum('x')", "made without ends");
}

/* For 4 devices with slices of s = 16 elements of 8 bytes. */
static void each_collective_sends_what_its_formula_says(void **state)
{
    assert_runs(state, "m = mesh('x:4') p = m:split(fill(1, {i = 16, j = 4}), 'i:x')\n"
                       "terms = m:split(fill(1, {i = 16}))");
    assert_gives(state, "terms:all_reduce('x'):sent()", "[192,192,192,192]");
    assert_gives(state, "terms:reduce_scatter('x', 'i'):sent()", "[96,96,96,96]");
    assert_gives(state, "terms:all_split('x', 'i'):sent()", "[0,0,0,0]");
    assert_gives(state, "p:all_gather('x'):sent()", "[384,384,384,384]");
    assert_gives(state, "p:all_to_all('x', 'j'):sent()", "[96,96,96,96]");
    assert_gives(state, "p:shift('x', 1):sent()", "[128,128,128,0]");
    assert_gives(state, "p:shift('x', 1, {wrap = true}):sent()", "[128,128,128,128]");
    assert_gives(state, "p:halo('x', 1):sent()", "[32,64,64,32]");
    assert_gives(state, "p:halo('x', 1, {ends = 'wrap'}):sent()", "[64,64,64,64]");
}

static void a_group_of_one_sends_nothing(void **state)
{
    assert_runs(state, SETUP " p = mesh('x:1'):split(square, 'row:x')");
    assert_runs(state, "p = p:halo('x', 1):halo_sum('x'):all_to_all('x', 'col'):all_gather('x')\n"
                       "p = p:reduce_scatter('x', 'row'):shift('x', 1, {wrap = true})");
    assert_gives(state, "{p:all_reduce('x'):sent(), p:join():eq(square):min()}", "[[0],1.0]");
}

static void a_runs_weights_lie_as_its_layout_says(void **state)
{
    assert_runs(state, "run = train(config('moe_tiny', 'batch_size=2,eval_examples=2'),\n"
                       "  data.string(('warp '):rep(300)),\n"
                       "  {steps = 1, mesh = 'model:2', layout = 'vocab:model'})\n"
                       "for _, w in pairs(run:weights()) do\n"
                       "  if w:dims()[1] == 'vocab' then p = mesh(run):split(w) end\n"
                       "end");
    assert_gives(state, "{#p, p[2]:size('vocab')}", "[2,128]");
}

static void values_are_reduced_and_expanded_by_device(void **state)
{
    assert_gives(state, "{reduce_by_device({'A', 'B', 'A'}, {1, 2, 3})}", "[[\"A\",\"B\"],[4,2]]");
    assert_gives(state,
                 "{reduce_by_device({2, 1, 2, 2}, {'a', 'b', 'c', 'd'},\n"
                 "  function(a, b) return a .. b end)}",
                 "[[2,1],[\"acd\",\"b\"]]");
    assert_gives(state, "expand_by_device({'A', 'B', 'A'}, {4, 2})", "[4,2,4]");
    assert_refuses(state, "reduce_by_device({'A'}, {1, 2})", "2 values, but 1 device");
    assert_refuses(state, "expand_by_device({'A', 'A'}, {1, 2})", "2 values, but 1 device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(stripes_may_be_uneven_or_empty),
        lua_test(a_stripe_keeps_its_labels),
        lua_test(shards_show_coordinates_stripes_and_traffic),
        lua_test(map_takes_one_for_each_or_one_for_all),
        lua_test(results_are_split_as_the_arguments_were),
        lua_test(reductions_stay_in_their_groups),
        lua_test(the_algorithm_and_the_messages_are_chosen),
        lua_test(stripes_are_gathered_split_and_exchanged),
        lua_test(a_shift_brings_zeros_or_wraps),
        lua_test(a_halo_sum_undoes_the_way_of_a_halo),
        lua_test(a_halo_may_end_in_zeros_or_wrap),
        lua_test(each_collective_sends_what_its_formula_says),
        lua_test(a_group_of_one_sends_nothing),
        lua_test(a_runs_weights_lie_as_its_layout_says),
        lua_test(values_are_reduced_and_expanded_by_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
