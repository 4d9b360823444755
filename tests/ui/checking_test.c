/* Leaving out, predicting and the pictures of fits, as a script and the shell see them. */
#include "tests/support/lua.h"
#include "ui/commands/command.h"
#include "ui/lua/binding.h"

#define HELPERS                                                                              \
    "function near(got, want, within)\n"                                                     \
    "  local off = (tensor(0) + got - want):abs():max():item()\n"                            \
    "  assert(off <= within, tostring(got) .. ' against ' .. tostring(want))\n"              \
    "end\n"                                                                                  \
    "function has(text, part)\n"                                                             \
    "  assert(tostring(text):find(part, 1, true), tostring(text))\n"                         \
    "end\n"                                                                                  \
    "function read(path)\n"                                                                  \
    "  local file <close> = assert(io.open(path))\n"                                         \
    "  return file:read('a')\n"                                                              \
    "end\n"                                                                                  \
    "function fit(m, draws)\n"                                                               \
    "  return infer(m, {chains = 2, warmup = 150, draws = draws or 100, mesh = 'data:1'})\n" \
    "end\n"

/* mu ~ N(0, 1) and y ~ N(mu, scale). */
#define MEAN                                                                          \
    HELPERS "y = tensor({0.3, -0.8, 1.1, 0.5, 1.9, -0.2, 0.7}, 'i')\n"                \
            "function model(values, scale)\n"                                         \
            "  return joint.named{mu = dist.normal(0, 1), y = function(mu)\n"         \
            "    return dist.normal(mu, scale or 1):over{i = values:size('i')} end\n" \
            "  }:given{y = values}\n"                                                 \
            "end\n"

#define GROUPS                                                                     \
    HELPERS "function rows(text)\n"                                                \
            "  io.open('rows.csv', 'w'):write(text):close()\n"                     \
            "  return data.table('rows.csv')\n"                                    \
            "end\n"                                                                \
            "function model(t)\n"                                                  \
            "  return joint.coroutine(function()\n"                                \
            "    local mu = sample('mu', dist.normal(0, 5))\n"                     \
            "    local a = sample('a', dist.normal(mu, 2):over(t.g:levels()))\n"   \
            "    sample('y', dist.normal(derived('level', a:at{g = t.g}), 0.3))\n" \
            "  end)\n"                                                             \
            "end\n"                                                                \
            "t = rows('g,y\\nb,1\\nc,5\\nd,9\\nb,1.2\\nc,5.1\\nd,8.8\\n')\n"       \
            "run = fit(model(t):given{y = t.y}, 500)\n"

static void leaving_out_matches_the_exact_refits(void **state)
{
    assert_runs(state, MEAN "local loo = fit(model(y), 2000):loo()\n"
                            "local exact = dist.normal((y:sum() - y) / 7, math.sqrt(8 / 7))"
                            ":log_prob(y)\n"
                            "near(loo.elpd_i.y, exact, 0.05)\n"
                            "near(loo.elpd, loo.elpd_i.y:sum(), 1e-9)\n"
                            "local offsets = loo.elpd_i.y - loo.elpd / 7\n"
                            "near(loo.se, ((offsets * offsets):sum() * 7 / 6):sqrt(), 1e-9)\n"
                            "has(loo, 'every Pareto k is within 0.70')");
}

static void neither_the_mesh_nor_the_memory_changes_a_loo(void **state)
{
    assert_runs(state, MEAN "local run = fit(model(y))\n"
                            "local whole = run:loo()\n"
                            "for _, options in ipairs{{memory = 1}, {mesh = 'a:3', memory = 999},\n"
                            "    {mesh = 'a:2;b:2', layout = 'i:b'}, {mesh = 'a:9'}} do\n"
                            "  local loo = run:loo(options)\n"
                            "  near(loo.elpd_i.y, whole.elpd_i.y, 1e-12)\n"
                            "  near(loo.pareto_k.y, whole.pareto_k.y, 1e-9)\n"
                            "end");
}

static void an_outlier_is_named_with_its_remedy(void **state)
{
    assert_runs(state, MEAN "local loo = fit(model(tensor({0, 0.1, 14}, 'i')), 500):loo()\n"
                            "has(loo, 'for y[3] (')\n"
                            "has(loo, 'student_t')");
}

static void an_event_is_one_observation(void **state)
{
    assert_runs(
        state, HELPERS
        "local counts = tensor({{3, 1, 0}, {2, 2, 0}, {1, 2, 1}}, 'i', 'k')\n"
        "local run = fit(joint.named{p = dist.dirichlet(tensor({2, 2, 2}, 'k')),\n"
        "  y = function(p) return dist.multinomial(4, p):over{i = 3} end}:given{y = counts})\n"
        "assert(run:loo().points == 3)\n"
        "near(run:predict().y:sum('k'), 4, 0)");
}

static void a_factor_can_be_the_likelihood(void **state)
{
    assert_runs(state,
                MEAN "function by_factor(terms, more) return joint.coroutine(function()\n"
                     "  local mu = sample('mu', dist.normal(0, 1))\n"
                     "  factor('fit', terms(dist.normal(mu, 1):log_prob(y)))\n"
                     "  if more then factor('nothing', 0 * mu) end end)\n"
                     "end\n"
                     "two = fit(by_factor(function(x) return x end, true), 500)\n"
                     "near(two:loo{variables = 'fit'}.elpd, fit(model(y), 500):loo().elpd, 0.3)");
    assert_refuses(state, "two:loo()", "name the one that is the likelihood");
    assert_refuses(state, "two:loo{variables = 'fat'}", "did you mean 'fit'?");
    assert_refuses(state, "two:predict()", "a factor has no draws");
    assert_refuses(state, "fit(by_factor(function(x) return x:sum() end)):loo()", "not their sum");
    assert_refuses(state, "fit(joint.named{x = dist.normal(0, 1)}):loo()", "no observation");
    assert_refuses(state, "fit(model(y), 5):loo()", "25 draws or more");
}

static void fits_are_ranked_only_on_the_same_observations(void **state)
{
    assert_runs(state,
                MEAN "wide, good = fit(model(y, 30)), fit(model(y))\n"
                     "local ranking = loo(wide, good)\n"
                     "assert(ranking[1].run == good.id and ranking[1].weight > 0.99)\n"
                     "local gaps = wide:loo().elpd_i.y - good:loo().elpd_i.y\n"
                     "near(ranking[2].difference, gaps:sum(), 1e-9)\n"
                     "gaps = gaps - gaps:mean()\n"
                     "near(ranking[2].difference_se, ((gaps * gaps):sum() * 7 / 6):sqrt(), 1e-9)\n"
                     "has(ranking, 'run 2 predicts best')\n"
                     "assert(compare(wide, good, {quiet = true}).ranking[1].run == good.id)\n"
                     "other = fit(model(y * 2))\n"
                     "has(compare(good, other, {quiet = true}), 'They are not ranked')");
    assert_refuses(state, "loo{good, other}", "observe different values");
    assert_refuses(state, "loo(good, fit(model(y:slice{i = {1, 3}})))", "has 7 observations");
}

static void replicates_have_the_exact_moments_on_any_mesh(void **state)
{
    assert_runs(state,
                MEAN "local run = fit(model(y), 1000)\n"
                     "local p = run:predict()\n"
                     "near(p.y:mean(), y:sum() / 8, 0.05)\n"
                     "near((p.y * p.y):mean() - p.y:mean() * p.y:mean(), 9 / 8, 0.05)\n"
                     "near(run:predict{mesh = 'a:3'}.y, p.y, 0)\n"
                     "near(run:predict{mesh = 'a:3', layout = 'i:a'}.y, p.y, 1e-12)\n"
                     "near(run:predict(model(y)).y, p.y, 1e-12)\n"
                     "near(run:predict{draws = 10}.y:at{draw = 2}, p.y:at{draw = 101}, 0)\n"
                     "local twice = run:predict{draws = 2000}.y\n"
                     "near(twice:at{draw = 3}, p.y:at{draw = 2}, 0)\n"
                     "assert((twice:at{draw = 3} - twice:at{draw = 4}):abs():min():item() > 0)\n"
                     "assert((run:predict{seed = 2}.y - p.y):abs():min():item() > 0)\n"
                     "assert(p:summary()['y[5]'].observed == 1.9)\n"
                     "has(p, 'hold 7 of its 7 observations')");
}

static void approximations_are_checked_by_their_draws(void **state)
{
    assert_runs(state, MEAN "local exact = dist.normal((y:sum() - y) / 7, math.sqrt(8 / 7))"
                            ":log_prob(y):sum()\n"
                            "for _, method in ipairs{'map', 'advi'} do\n"
                            "  run = infer(model(y), {method = method})\n"
                            "  near(run:loo().elpd, exact, 0.3)\n"
                            "  has(run:loo(), 'only approximate')\n"
                            "  near(run:predict().y:mean(), y:sum() / 8, 0.1)\n"
                            "  run:export('fit.svg')\n"
                            "  has(read('fit.svg'), 'intervals')\n"
                            "end");
    assert_refuses(state, "plot(run, 'energy')", "only the chains of NUTS");
}

static void a_prior_predicts_without_regard_to_the_data(void **state)
{
    assert_runs(state, MEAN "local p = model(y + 50):predict{draws = 3000}\n"
                            "near(p.y:mean(), 0, 0.1)\n"
                            "near((p.y * p.y):mean(), 2, 0.15)\n"
                            "near((p.y * p.mu):mean(), 1, 0.1)\n"
                            "has(p, 'hold 0 of its 7')");
    assert_refuses(state, "joint.named{x = dist.flat()}:predict()", "improper");
    assert_refuses(state,
                   "joint.named{s = dist.normal(0, 1),\n"
                   "            x = function(s) return dist.normal(0, s) end}:predict()",
                   "must be positive");
}

static void new_data_matches_labels_and_draws_the_unseen(void **state)
{
    assert_runs(state, GROUPS "local p = run:predict(model(rows('g\\nd\\na\\nb\\ne\\n')))\n"
                              "local fitted = run:draws()\n"
                              "near(p.a:at{g = 'd'}, fitted.a:at{g = 'd'}, 0)\n"
                              "near(p.level:at{row = 3}, fitted.a:at{g = 'b'}, 0)\n"
                              "near(p.y:at{row = 1}:mean(), 8.9, 0.15)\n"
                              "local a, e = p.a:at{g = 'a'} - p.mu, p.a:at{g = 'e'} - p.mu\n"
                              "near(a:mean(), 0, 0.25)\n"
                              "near((a * a):mean(), 4, 0.6)\n"
                              "near((a * e):mean(), 0, 0.5)\n"
                              "has(p, 'a[e]')");
    assert_refuses(state, "run:predict(joint.named{a = dist.normal(0, 1):over{g = 5}})",
                   "without labels its elements cannot be matched");
    assert_refuses(state, "run:predict(joint.named{mu = dist.normal(0, 1):over{k = 2}})",
                   "was fitted as");
    assert_refuses(state, "run:predict(joint.named{nu = dist.normal(0, 1)})",
                   "none of the variables");
    assert_refuses(state,
                   "run:predict(joint.named{a = dist.normal(0, 1)"
                   ":over(rows('g\\nb\\nz\\n').g:levels()):ordered('g')})",
                   "cannot be drawn alone");
    assert_refuses(state, "return run:predict().why", "unknown predicted variable");
}

static void each_picture_shows_what_it_is_of(void **state)
{
    assert_runs(state, GROUPS "local function svg(subject, kind, options)\n"
                              "  options = options or {}\n"
                              "  options.to = 'fit.svg'\n"
                              "  plot(subject, kind, options)\n"
                              "  return read('fit.svg')\n"
                              "end\n"
                              "has(svg(run, 'trace'), '6 of 10 elements')\n"
                              "has(svg(run, 'rank', {variables = 'a[c]'}), 'a[c]: R-hat')\n"
                              "has(svg(run, 'pair', {variables = {'mu', 'a[d]'}}), 'a[d]')\n"
                              "has(svg({run, run}, 'density', {variables = 'mu'}), 'run 1')\n"
                              "has(svg({run, run}, 'forest'), 'a[b]')\n"
                              "has(svg(run, 'energy'), 'E-BFMI')\n"
                              "has(svg(run, 'loo'), 'Pareto k of y')\n"
                              "has(svg(run, 'predictive', {x = t.y, x_label = 'dose'}), 'dose')\n"
                              "run:export('fit.svg')\n"
                              "has(read('fit.svg'), 'chain 2')");
    assert_refuses(state, "plot(run, 'forrest')", "did you mean 'forest'?");
    assert_refuses(state, "plot(run, 'trace', {variables = 'a[x]'})", "its first is a[b]");
    assert_refuses(state, "plot({run, run}, 'trace')", "shows one run");
    assert_refuses(state, "plot(run, 'pair', {variables = 'mu'})", "two elements");
    assert_refuses(state, "plot(run, 'trace', {x = t.y})", "only \"predictive\"");
    assert_refuses(state, "plot(run, 'predictive', {x = tensor({1}, 'k')})", "x has the shape");
}

static void pictures_hold_hundreds_of_elements_and_mark_divergences(void **state)
{
    assert_runs(state, HELPERS "local run = infer(joint.named{v = dist.normal(0, 3),\n"
                               "  x = function(v) return dist.normal(0, v:exp()) end,\n"
                               "  z = dist.normal(0, 1):over{k = 300}},\n"
                               "  {chains = 2, warmup = 100, draws = 100, target_accept = 0.3,\n"
                               "   max_depth = 5})\n"
                               "local count = run:draws{sampler = true}.divergent:sum():item()\n"
                               "plot(run, 'pair', {to = 'pair.svg'})\n"
                               "has(read('pair.svg'), ('%d divergent'):format(count))\n"
                               "has(read('pair.svg'), '4 of 302 elements')\n"
                               "plot(run, 'forest', {to = 'forest.svg'})\n"
                               "has(read('forest.svg'), '300 elements by their medians')");
}

static void the_commands_work_from_the_store_alone(void **state)
{
    assert_runs(state, MEAN "fit(model(y)):predict():export('lua.csv')");
    wf_session later;
    wf_error err = {0};
    assert_ok(wf_session_open(&later, wf_store_path(wf_lua_session(*state)->store), &err), err);
    assert_ok(wf_command_run_line(&later, "predict last --to shell.csv", &err), err);
    assert_ok(wf_command_run_line(&later, "plot 1 forest --variables mu --to fit.svg", &err), err);
    assert_ok(wf_command_run_line(&later, "loo last --json", &err), err);
    assert_false(wf_command_run_line(&later, "predict last --from new.csv", &err));
    assert_non_null(strstr(err.message, "runs(1):predict(model)"));
    wf_session_close(&later);
    assert_runs(state, "assert(read('lua.csv') == read('shell.csv'))\n"
                       "has(read('shell.csv'), 'y[7],')\n"
                       "has(read('fit.svg'), '>mu<')");
}

static void an_export_for_arviz_says_what_made_the_draws(void **state)
{
    assert_runs(state, MEAN "fit(model(y)):export('n.csv')\n"
                            "has(read('n.csv'), 'chain,draw,')\n"
                            "has(read('n_2.csv'), 'engine = nuts')\n"
                            "infer(model(y), {method = 'map', draws = 5}):export('m.csv')\n"
                            "has(read('m_1.csv'), 'approximation = laplace')\n"
                            "assert(not read('m_1.csv'):find('nuts'))\n"
                            "fit(model(y)):export('alone.csv', {what = 'table'})\n"
                            "assert(read('alone.csv') == read('n.csv'))\n"
                            "assert(not io.open('alone_1.csv'))");
}

static void fits_are_compared_in_a_forest_unless_a_metric_is_named(void **state)
{
    assert_runs(state, MEAN "local a, b = fit(model(y)), fit(model(y, 2))\n"
                            "compare(a, b, {to = 'both.svg', quiet = true})\n"
                            "has(read('both.svg'), '>mu<')\n"
                            "compare(a, b, {to = 'both.svg', quiet = true, metric = 'log_prob'})\n"
                            "assert(not read('both.svg'):find('>mu<'))");
}

static void chains_in_different_modes_are_not_told_to_run_longer(void **state)
{
    assert_runs(state, HELPERS "local m = joint.named{a = dist.normal(0, 5),\n"
                               "  y = function(a) return dist.normal(a * a, 0.1) end}\n"
                               "local text = tostring(infer(m:given{y = 4},\n"
                               "  {chains = 8, warmup = 100, draws = 100}):summary())\n"
                               "has(text, 'several modes')\n"
                               "assert(not text:find('extend'))");
}

static void an_option_by_its_name_in_stan_is_pointed_to_ours(void **state)
{
    assert_refuses(state, MEAN "infer(model(y), {adapt_delta = 0.9})",
                   "did you mean 'target_accept'?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(leaving_out_matches_the_exact_refits),
        lua_test(neither_the_mesh_nor_the_memory_changes_a_loo),
        lua_test(an_outlier_is_named_with_its_remedy),
        lua_test(an_event_is_one_observation),
        lua_test(a_factor_can_be_the_likelihood),
        lua_test(fits_are_ranked_only_on_the_same_observations),
        lua_test(replicates_have_the_exact_moments_on_any_mesh),
        lua_test(approximations_are_checked_by_their_draws),
        lua_test(a_prior_predicts_without_regard_to_the_data),
        lua_test(new_data_matches_labels_and_draws_the_unseen),
        lua_test(each_picture_shows_what_it_is_of),
        lua_test(pictures_hold_hundreds_of_elements_and_mark_divergences),
        lua_test(an_export_for_arviz_says_what_made_the_draws),
        lua_test(fits_are_compared_in_a_forest_unless_a_metric_is_named),
        lua_test(chains_in_different_modes_are_not_told_to_run_longer),
        lua_test(an_option_by_its_name_in_stan_is_pointed_to_ours),
        lua_test(the_commands_work_from_the_store_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
