/* Configs, plans, training and stored runs, as a script sees them. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

#define SMALL                                                                   \
    "cfg = config('moe_tiny', 'hidden_size=16,batch_size=4,eval_examples=4')\n" \
    "text = data.string(('the warp and the weft '):rep(99))\n"

static void settings_are_checked_when_they_are_assigned(void **state)
{
    assert_runs(state, "cfg = config('moe_tiny')\ncfg.num_experts = 8 / 2");
    assert_gives(state, "cfg.num_experts", "4");
    assert_refuses(state, "cfg.num_expert = 2", "did you mean 'num_experts'?");
    assert_refuses(state, "return cfg.hiden_size", "did you mean 'hidden_size'?");
    assert_refuses(state, "cfg.num_experts = 2.5", "num_experts must be a whole number");
    assert_refuses(state, "cfg.num_experts = nil", "num_experts must be a whole number");
    assert_refuses(state, "config('moe_tinny')", "did you mean 'moe_tiny'?");
    assert_refuses(state, "config()", "moe_tiny");
}

static void several_settings_change_together_or_not_at_all(void **state)
{
    assert_runs(state, "cfg = config('moe_tiny', {num_experts = 4}):set('hidden_size=32')");
    assert_refuses(state, "cfg:set('hidden_size=64,wrong=1')", "'wrong'");
    assert_refuses(state, "cfg:set{hidden_size = 64, wrong = 1}", "'wrong'");
    assert_runs(state, "other = cfg:copy():set{num_experts = 6}");
    assert_gives(state, "{cfg.hidden_size, cfg:totable().num_experts, other.num_experts}",
                 "[32,4,6]");
    assert_runs(state,
                "local shown = tostring(cfg)\n"
                "assert(shown:find('*hidden_size=32', 1, true), shown)\n"
                "assert(shown:find(' batch_size=', 1, true), shown)\n"
                "assert(shown:gsub(',', ''):find(cfg:parameters() .. ' parameters'), shown)");
}

static void a_plan_is_a_table_that_prints_as_a_report(void **state)
{
    assert_runs(state,
                SMALL "p = plan(cfg, {mesh = 'data:2', layout = 'batch:data;experts:data',\n"
                      "               quiet = true})\n"
                      "kinds = {} for _, c in ipairs(p.collectives) do kinds[c.kind] = true end");
    assert_gives(state, "{#p.devices, kinds['all-to-all'], tostring(p):match('all%-to%-all')}",
                 "[2,true,\"all-to-all\"]");
    assert_refuses(state, "plan(cfg, {mesh = 'data:2', layout = 'batch:data;heads:data'})",
                   "illegal layout");
    assert_refuses(state, "plan(cfg, {mash = 'data:2'})", "did you mean 'mesh'?");
    assert_false(scratch_exists("weft.db"));
}

static void a_run_gives_its_metrics_weights_and_settings(void **state)
{
    assert_runs(state, SMALL "run = train(cfg, text, {steps = 3, name = 'cloth', mesh = 'data:2',\n"
                             "                        layout = 'batch:data'})\n"
                             "loss = run:metric('loss')");
    assert_gives(state, "{run.id, run.name, run.status, run.step, run.mesh, loss.steps}",
                 "[1,\"cloth\",\"done\",3,\"data:2\",[1,2,3]]");
    assert_runs(state, "assert(loss.last == loss.values[3])\n"
                       "assert(loss.min == math.min(table.unpack(loss.values)))\n"
                       "assert(loss.max == math.max(table.unpack(loss.values)))\n"
                       "local count = 0\n"
                       "for _, w in pairs(run:weights()) do count = count + w:size() end\n"
                       "assert(count == cfg:parameters())");
    assert_gives(state, "{run:config().hidden_size, runs('cloth') == run, runs(1) == runs()[1]}",
                 "[16,true,true]");
    assert_refuses(state, "run:metric('los')", "did you mean 'loss'?");
    assert_refuses(state, "runs(2)", "2");
}

static void a_logged_figure_is_kept_at_the_last_step(void **state)
{
    assert_runs(state, SMALL "run = train(cfg, text, {steps = 2})\nseconds = run.seconds\n"
                             "run:log('bleu', 21.3)");
    assert_gives(state, "{run:metric('bleu').steps, run.metrics.bleu, run.seconds == seconds}",
                 "[[2],21.3,true]");
}

static void a_resumed_run_matches_an_unbroken_one(void **state)
{
    assert_runs(state, SMALL "whole = train(cfg, text, {steps = 4, seed = 7}):metric('loss')\n"
                             "other = train(cfg, text, {steps = 4, seed = 8}):metric('loss')\n"
                             "parts = train(cfg, text, {steps = 2, seed = 7}):resume{steps = 4}");
    assert_gives(state, "{parts:metric('loss').last == whole.last, other.last == whole.last}",
                 "[true,false]");
}

static void decoding_continues_the_prompt_by_its_seed(void **state)
{
    assert_runs(state, SMALL "run = train(cfg, text, {steps = 2})\n"
                             "function write(seed, temperature)\n"
                             "  return run:decode('the', {length = 12, seed = seed,\n"
                             "                            temperature = temperature})\n"
                             "end");
    assert_gives(state, "{#write(1), write(1):sub(1, 3), #run:decode{length = 5}}",
                 "[15,\"the\",5]");
    assert_gives(state,
                 "{write(1) == write(1), write(1) == write(2), write(nil, 0) == write(nil, 0)}",
                 "[true,false,true]");
    assert_refuses(state, "write(1, 0)", "seed has no effect on greedy decoding");
    assert_refuses(state, "write(1, -1)", "temperature");
}

static void a_refused_run_leaves_nothing(void **state)
{
    scratch_write("empty.txt", "");
    assert_runs(state, SMALL);
    assert_refuses(state, "data.text('absent.txt')", "absent.txt");
    assert_refuses(state, "train(cfg, 'empty.txt')", "empty");
    assert_refuses(state, "train(cfg, {steps = 2})", "expected data");
    assert_refuses(state, "train(cfg, text, {steps = 0})", "a whole number from 1 for 'steps'");
    assert_refuses(state, "train(cfg, text, {step = 2})", "did you mean 'steps'?");
    assert_refuses(state, "train('next_frame_tiny', text)", "clips");
    assert_gives(state, "#runs()", "0");
}

static void the_tales_are_the_same_each_time_and_hardly_repeat(void **state)
{
    assert_runs(state, "local tales = require 'weft.tales'\n"
                       "package.loaded['weft.tales'] = nil\n"
                       "assert(tales == require 'weft.tales' and not tales:find('$', 1, true))\n"
                       "local seen, count = {}, 0\n"
                       "for tale in tales:gmatch('(.-)\\n\\n') do\n"
                       "  count, seen[tale] = count + (seen[tale] and 0 or 1), true\n"
                       "end\n"
                       "assert(count > 1490, count)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(settings_are_checked_when_they_are_assigned),
        lua_test(several_settings_change_together_or_not_at_all),
        lua_test(a_plan_is_a_table_that_prints_as_a_report),
        lua_test(a_run_gives_its_metrics_weights_and_settings),
        lua_test(a_logged_figure_is_kept_at_the_last_step),
        lua_test(a_resumed_run_matches_an_unbroken_one),
        lua_test(decoding_continues_the_prompt_by_its_seed),
        lua_test(a_refused_run_leaves_nothing),
        lua_test(the_tales_are_the_same_each_time_and_hardly_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
