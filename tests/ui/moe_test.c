/* The building blocks of mixtures of experts, as a script sees them. */
#include "tests/support/lua.h"

#define TOKENS                                             \
    "x = tensor({{1, 2}, {3, 4}, {5, 6}}, 'token', 'd')\n" \
    "w = tensor({{1, 1}, {1, -1}}, 'd', 'expert')\n"       \
    "gates = tensor({{1, 0}, {0.5, 0.5}, {0, 0}}, 'token', 'expert')"

static void gates_send_tokens_to_experts(void **state)
{
    assert_runs(state, TOKENS);
    assert_gives(state, "moe.top_k(tensor({3, 1, 3}, 'e'), 'e', 2)", "[0.5,0.0,0.5]");
    assert_gives(state, "moe.sparse(x, gates, 'expert', {w})", "[3.0,3.0,0.0]");
    assert_gives(state, "moe.sparse(x, gates, 'expert', {w, tensor({2, 9}, 'expert')})",
                 "[6.0,7.0,0.0]");
    assert_refuses(state, "moe.top_k(x, 'd', 3)", "cannot take the best 3 of the 2");
    assert_refuses(state, "moe.sparse(x, gates, 'expert', {x})", "'expert'");
}

static void a_model_differentiates_through_them(void **state)
{
    assert_runs(state, TOKENS);
    assert_runs(state, "m = joint.coroutine(function()\n"
                       "  local a = sample('a', dist.flat())\n"
                       "  factor('f', moe.sparse(x, gates, 'expert', {w * a}):sum())\n"
                       "  factor('g', moe.map_truncated(x, gates, 'expert', 'token', 1,\n"
                       "    function(slots) return slots * a end):sum())\n"
                       "end)");
    assert_gives(state, "m:grad{a = 1}.a", "16.0");
}

static void maps_see_slots_and_sequences(void **state)
{
    assert_runs(state, "requests = tensor({{1, 0}, {1, 1}, {1, 0}}, 't', 'e')\n"
                       "function map(ids, f)\n"
                       "  return moe.map_ids(positions{row = 3}, tensor(ids, 'row'), {s = 3},\n"
                       "    {t = 2}, f or function(batch) return batch:cumsum('t') end)\n"
                       "end");
    assert_gives(state, "moe.truncate(requests, 'e', 't', 2)", "[[1.0,0.0],[1.0,1.0],[0.0,0.0]]");
    assert_gives(state,
                 "moe.map_truncated(positions{t = 3}, requests, 'e', 't', 2,"
                 "function(slots) return slots:cumsum('slot') end)",
                 "[1.0,5.0,0.0]");
    assert_gives(state, "map{0, 2, 2}", "[1.0,2.0,5.0]");
    assert_refuses(state, "map{0, 2, 1}", "must never decrease");
    assert_refuses(state, "map{-1, 0, 1}", "the id -1 is out of range: 's' has 3 entries");
    assert_refuses(state, "map({0, 1, 2}, function() end)", "must return a tensor");
    assert_refuses(state, "moe.truncate(requests, 'e', 't', 0)", "the capacity must be from 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(gates_send_tokens_to_experts),
        lua_test(a_model_differentiates_through_them),
        lua_test(maps_see_slots_and_sequences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
