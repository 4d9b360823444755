/* Distributions, joint models and inference, as a script sees them. */
#include "tests/support/lua.h"
#include "tests/support/program.h"
#include "ui/lua/binding.h"

#define NEAR                                                      \
    "function near(got, want, within)\n"                          \
    "  local off = (tensor(0) + got - want):abs():max():item()\n" \
    "  assert(off <= (within or 1e-12), tostring(got))\n"         \
    "end\n"

#define SEQUENCE                                                                  \
    "m = joint.sequential{dist.normal(0, 1),\n"                                   \
    "  function(w) return dist.normal(w, 1):over{i = 4}:sharded('i:data') end,\n" \
    "  {y = function(x) return dist.normal(x, 1) end}}\n"

static void the_three_styles_are_one_model(void **state)
{
    assert_runs(state, SEQUENCE
                "local function x(w) return dist.normal(w, 1):over{i = 4}:sharded('i:data') end\n"
                "local named = joint.named{x = x, w = dist.normal(0, 1)}\n"
                "named:add('y', function(x) return dist.normal(x, 1) end)\n"
                "local coroutine = joint.coroutine(function()\n"
                "  sample('y', dist.normal(sample('x', x(sample('w', dist.normal(0, 1)))), 1))\n"
                "end)\n"
                "for _, other in ipairs{named, coroutine} do\n"
                "  assert(tostring(other) == tostring(m))\n"
                "  assert(json.encode(other:sample{seed = 2}) == json.encode(m:sample{seed = 2}))\n"
                "end");
    assert_shows(state, "m:given{w = 1}",
                 "joint model\n"
                 "  w      ~ normal(0, 1), given\n"
                 "  x[i=4] ~ normal(w, 1), sharded i:data\n"
                 "  y[i=4] ~ normal(x, 1)");
}

static void a_sequence_gives_the_nearest_value_first(void **state)
{
    assert_runs(state, "m = joint.sequential{dist.flat(), dist.half_flat(),\n"
                       "                     function(b, a) return dist.normal(a, b) end}");
    assert_shows(state, "m",
                 "joint model\n  a    ~ flat()\n  b    ~ half_flat()\n  var2 ~ normal(a, b)");
}

static void queries_give_the_same_on_any_mesh(void **state)
{
    assert_runs(state, NEAR SEQUENCE
                "local values, term = {w = 1, x = 2, y = 3}, -(1 + math.log(2 * math.pi)) / 2\n"
                "for _, opts in ipairs{{}, {mesh = 'data:4'}, {mesh = 'a:3', layout = 'i:a'}} do\n"
                "  near(m:log_prob(values, opts), 9 * term)\n"
                "  near(m:log_prob_parts(values, opts).x, 4 * term)\n"
                "  near(m:grad(values, opts).w, 3)\n"
                "  near(m:grad(values, opts).y, tensor({-1, -1, -1, -1}, 'i'))\n"
                "  near(joint.log_prob_ratio(m, values, m, {w = 0, x = 2, y = 3}, opts), 5.5)\n"
                "  near(m:sample(opts).y, m:sample().y)\n"
                "end\n"
                "x = m:distributions(values).x\n"
                "near(x:log_prob(2), 4 * term)");
    assert_gives(state, "{x.family, x.loc, math.type(m:log_prob(m:sample()))}",
                 "[\"normal\",1.0,\"float\"]");
    assert_gives(state, "{m:sample{values = {w = 7}}.w, m:sample{draws = 2}.x:dims()}",
                 "[7.0,[\"draw\",\"i\"]]");
}

static void a_lone_distribution_sums_only_its_event(void **state)
{
    assert_runs(
        state,
        NEAR "loc = tensor({0, 1}, 'k')\n"
             "d = dist.normal(loc, 1):over{i = 3}\n"
             "near(d:log_prob(0), 3 * dist.normal(loc, 1):log_prob(0))\n"
             "near(dist.normal(0, 1):bounded(0):log_prob(1), dist.normal(0, 1):log_prob(1))\n"
             "assert(dist.normal(0, 1):bounded(1, math.huge):sample{draws = 99}:min():item() > 1)");
    assert_gives(state, "{d:log_prob(0):dims(), d:sample():size(), d:ordered('k'):log_prob(-loc)}",
                 "[[\"k\"],6,\"-inf\"]");
    assert_shows(state, "dist.normal(loc, 2):bounded(nil, 5)",
                 "[k=2] ~ normal(tensor [k=2], 2), at most 5");
    assert_refuses(state, "dist.normal(0, loc):log_prob(0)", "normal: scale[1] is 0");
    assert_refuses(state, "dist.normal(0)", "as scale, got nothing");
    assert_refuses(state, "d:over{k = 3}", "'k' has the size");
    assert_refuses(state, "d:bounded(0):bounded(1)", "lower bound already");
    assert_refuses(state, "dist.flat():sample()", "improper");
}

static void factors_and_scans_are_part_of_the_density(void **state)
{
    assert_runs(state,
                NEAR "local ys = tensor({1, 2, 3}, 't')\n"
                     "local m = joint.coroutine(function()\n"
                     "  local a = sample('a', dist.flat())\n"
                     "  local _, last = scan('t', 0, ys, function(s, y) return a * s + y end)\n"
                     "  factor('end', dist.normal(derived('last', last), 1):log_prob(0))\n"
                     "end)\n"
                     "near(m:log_prob{a = 2}, dist.normal(11, 1):log_prob(0))\n"
                     "near(m:grad{a = 2}.a, -11 * 6)\n"
                     "near(m:sample{values = {a = 2}, derived = true}.last, 11)");
}

static void mistakes_in_a_model_name_their_culprit(void **state)
{
    assert_refuses(state,
                   "joint.coroutine(function()\n"
                   "  if sample('x', dist.normal(0, 1)):ne(0) then factor('f', 1) end end)",
                   "the comparison at test:2 is never used");
    static const char *const cases[][2] = {
        {"m:add('x', dist.flat())", "the name 'x' twice"},
        {"m:add('z', function(v) return dist.flat() end)", "variable 'z': unknown parent 'v'"},
        {"m:add('z', function(w) return w end)", "for 'z' must return a distribution"},
        {"m:add('z', function(w) error('mine') end)", "test:1: mine"},
        {"m:add('z', function(...) return dist.flat() end)", "must name the values"},
        {"m:add('z', 3)", "for 'z', got 3"},
        {"m:add('z', function(w) return dist.normal(sample('v', dist.flat()), 1) end)",
         "inside joint.coroutine"},
        {"joint.named{a = function(b) end, b = function(a) end}", "a needs b, which needs a"},
        {"joint.sequential{dist.flat(), 'normal'}", "for entry 2"},
        {"joint.coroutine(function() sample('a', 1) end)", "a distribution for 'a'"},
        {"joint.coroutine(function() dist.normal(0, 1):sample() end)", "one fixed draw"},
        {"joint.coroutine(function() scan('t', 0, tensor({1}, 't'), function() return sample('a', "
         "dist.flat()) end) end)",
         "inside scan's function"},
        {"joint.coroutine(function() kept = dist.normal(sample('a', dist.flat()), 1) end) "
         "tostring(kept) m:add('z', kept)",
         "no meaning outside"},
        {"m:log_prob{w = 1}", "none for 'x', 'y'"},
        {"m:given{y = 1}", "'y' has the shape [i=4]"},
        {"m:grad({}, {mash = 'data:2'})", "did you mean 'mesh'?"},
    };
    assert_runs(state, SEQUENCE "before = tostring(m)");
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refuses(state, cases[i][0], cases[i][1]);
    assert_runs(
        state, "assert(tostring(m) == before)\nm:add('z', dist.normal(0, 1)):log_prob(m:sample())");
}

static void a_fit_to_a_table_gives_its_summary_and_draws(void **state)
{
    scratch_write("t.csv", "group,y\n1,-5\n2,5\n1,-4\n2,4\n2,3\n");
    assert_runs(state, NEAR
                "local t = data.table('t.csv')\n"
                "local m = joint.coroutine(function()\n"
                "  local z = sample('z', dist.flat():over{group = 2})\n"
                "  derived('gap', z:at{group = 2} - z:at{group = 1})\n"
                "  sample('y', dist.normal(z:at{group = t.group}, 1))\n"
                "end)\n"
                "run = infer(m:given{y = t.y}, {chains = 2, warmup = 200, draws = 500, seed = 1})\n"
                "summary = run:summary()\n"
                "near(summary['z[1]'].mean, -4.5, 4.5 * summary['z[1]'].mcse)\n"
                "near(summary.gap.mean, 8.5, 4.5 * summary.gap.mcse)\n"
                "near(run:draws().gap:mean(), summary.gap.mean)\n"
                "assert(tostring(summary):find('ess_tail +rhat\\nz%[1%] '))");
    assert_gives(state, "{run:draws().z:dims(), run:draws{sampler = true}.divergent:size()}",
                 "[[\"chain\",\"draw\",\"group\"],1000]");
    assert_gives(state, "run:resume{steps = 710}:draws().z:size('draw')", "510");
}

static void only_a_sound_inference_run_has_a_summary(void **state)
{
    assert_refuses(state, "infer(joint.named{k = dist.poisson(1)})", "sum it out");
    assert_refuses(state, "infer(joint.named{x = dist.normal(0, 1)}, {chain = 1})",
                   "did you mean 'chains'?");
    assert_gives(state, "#runs()", "0");
    assert_refuses(state, WF_LUA_EXAMPLE_RUN "run:summary()", "only a run of infer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(the_three_styles_are_one_model),
        lua_test(a_sequence_gives_the_nearest_value_first),
        lua_test(queries_give_the_same_on_any_mesh),
        lua_test(a_lone_distribution_sums_only_its_event),
        lua_test(factors_and_scans_are_part_of_the_density),
        lua_test(mistakes_in_a_model_name_their_culprit),
        lua_test(a_fit_to_a_table_gives_its_summary_and_draws),
        lua_test(only_a_sound_inference_run_has_a_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
