/* What a profile holds, and that its parts add up. Nothing here depends on how long they take. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

#define SMALL                                                                   \
    "cfg = config('moe_tiny', 'hidden_size=16,batch_size=4,eval_examples=4')\n" \
    "text = data.string(('the warp and the weft '):rep(99))\n"                  \
    "function total(rows, key, op)\n"                                           \
    "  local sum = 0\n"                                                         \
    "  for _, row in ipairs(rows) do\n"                                         \
    "    if not op or row.op == op then sum = sum + row[key] end\n"             \
    "  end\n"                                                                   \
    "  return sum\n"                                                            \
    "end\n"                                                                     \
    "function same(a, b) assert(math.abs(a - b) <= 1e-6 * b, a .. ' ~= ' .. b) end\n"

static void the_parts_add_up_and_the_costliest_come_first(void **state)
{
    assert_runs(state, SMALL
                "p = profile(cfg, {data = text, steps = 3, quiet = true, mesh = 'data:2',\n"
                "                  layout = 'batch:data;experts:data'})\n"
                "same(p.parts.ops + p.parts.collectives + p.parts.waiting + p.parts.outside,\n"
                "     p.seconds)\n"
                "assert(p.parts.outside > 0)\n"
                "same(total(p.ops, 'seconds'), p.parts.ops)\n"
                "same(total(p.collectives, 'seconds'), p.parts.collectives)\n"
                "assert(total(p.collectives, 'waiting') <= p.parts.waiting + 1e-6)\n"
                "for i, op in ipairs(p.ops) do\n"
                "  assert(i == 1 or op.seconds <= p.ops[i - 1].seconds)\n"
                "  for _, key in ipairs{'calls', 'seconds', 'flops'} do\n"
                "    same(total(p.steps, key, op.op), op[key])\n"
                "  end\n"
                "end");
    assert_gives(state, "{p.unit, p.turns, p.step, p.model, #p.devices}",
                 "[\"step\",3,0,\"moe_tiny\",2]");
    assert_runs(state, "for _, part in ipairs{'By op', 'By device', 'all-to-all over data'} do\n"
                       "  assert(tostring(p):find(part, 1, true), part)\n"
                       "end");
    assert_false(scratch_exists("weft.db"));
}

static void it_has_the_collectives_of_the_plan(void **state)
{
    assert_runs(state, SMALL
                "local mesh, layout = 'data:2', 'batch:data'\n"
                "p = profile(cfg, {data = text, steps = 2, quiet = true, mesh = mesh,\n"
                "                  layout = layout})\n"
                "local planned = plan(cfg, {mesh = mesh, layout = layout, quiet = true})\n"
                "same(total(p.collectives, 'calls') - total(p.collectives, 'calls', 'barrier'),\n"
                "     total(planned.collectives, 'times'))\n"
                "same(total(p.collectives, 'sent_bytes'), planned.devices[2].sent_bytes)");
}

static void accumulated_batches_count_as_calls(void **state)
{
    assert_runs(state, SMALL "local function calls(op)\n"
                             "  local p = profile(cfg, {data = text, steps = 2, quiet = true,\n"
                             "                          mesh = 'data:1'})\n"
                             "  assert(#p.collectives == 0)\n"
                             "  return total(p.ops, 'calls', op)\n"
                             "end\n"
                             "local once = calls('attention')\n"
                             "assert(once > 0)\n"
                             "cfg.accumulate_steps = 3\n"
                             "same(calls('attention'), 3 * once)");
}

static void a_run_is_timed_from_its_checkpoint_and_stays_as_it_was(void **state)
{
    assert_runs(state, SMALL "run = train(cfg, text, {steps = 3})\n"
                             "p = profile(run, {steps = 2, quiet = true, mesh = 'data:3'})\n"
                             "assert(run:rerun().identical)");
    assert_gives(state, "{p.step, #p.devices, #runs(), run.step}", "[3,3,1,3]");
    assert_refuses(state, "profile(run, {data = text})", "give only a path");
    assert_refuses(state, "profile(cfg)", "need data");
    assert_refuses(state, "profile(3)", "a run, a network, a config or the name of a preset");
}

static void steps_that_diverge_are_not_passed_off_as_whole(void **state)
{
    assert_runs(state, SMALL "cfg.warmup_steps = 1\n"
                             "cfg.learning_rate = 1e30");
    assert_refuses(state, "profile(cfg, {data = text, steps = 5, mesh = 'data:2'})", "diverges");
}

static void a_fit_is_timed_by_its_gradient(void **state)
{
    assert_runs(state, "local model = joint.named{x = dist.normal(0, 1)}\n"
                       "local fit = infer(model, {chains = 1, warmup = 20, draws = 20})\n"
                       "p = profile(fit, {steps = 50, quiet = true})");
    assert_gives(state, "{p.unit, p.turns, #p.devices, #p.ops > 0}", "[\"gradient\",50,1,true]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(the_parts_add_up_and_the_costliest_come_first),
        lua_test(it_has_the_collectives_of_the_plan),
        lua_test(accumulated_batches_count_as_calls),
        lua_test(a_run_is_timed_from_its_checkpoint_and_stays_as_it_was),
        lua_test(steps_that_diverge_are_not_passed_off_as_whole),
        lua_test(a_fit_is_timed_by_its_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
