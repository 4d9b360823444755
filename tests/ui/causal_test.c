/* Effects from predictions, and the heads that make those. */
#include <stdlib.h>

#include "tests/support/lua.h"
#include "tests/support/program.h"

/* `with` gives them with some columns changed, or for false left out. */
#define SIX_ROWS                                                                               \
    "function with(changes)\n"                                                                 \
    "  local p = {treatment = {0, 0, 0, 1, 1, 1}, outcome = {0, 1, 0, 1, 1, 0},\n"             \
    "    g = {.01, .5, .5, .5, .5, .9}, q0 = {.2, .4, .4, .4, .4, .6}, q1 = {.3, .6, .6, .6, " \
    ".6, .8}}\n"                                                                               \
    "  for name, column in pairs(changes) do p[name] = column or nil end\n"                    \
    "  return p\n"                                                                             \
    "end\n"                                                                                    \
    "function near(a, b) assert(math.abs(a - b) < 1e-9, a .. ' is not ' .. b) end\n"

#define TSV                                             \
    "\tindex\ttreatment\toutcome\tin_test\tg\tq0\tq1\n" \
    "0\t7\tnone\t0\t1\t0.01\t0.2\t0.3\n"                \
    "1\t8\tnone\t1\t1\t0.5\t0.4\t0.6\n"                 \
    "2\t9\tnone\t0\t0\t0.5\t0.4\t0.6\n"                 \
    "3\t10\tpill\t1\t1\t0.5\t0.4\t0.6\n"                \
    "4\t11\tpill\t1\t0\t0.5\t0.4\t0.6\n"                \
    "5\t12\tpill\t0\t0\t0.9\t0.6\t0.8\n"

static void trimming_says_what_it_dropped(void **state)
{
    assert_runs(state, SIX_ROWS "e = effects(with{})");
    assert_gives(state, "{e.rows, e.dropped, #e.warnings}", "[5,1,1]");
    assert_runs(state, "near(e.ate.q_only.estimate, 0.2) assert(e.ate.q_only.se == nil)\n"
                       "assert(tostring(e):find('dropped 0 treated and 1 control rows'))\n"
                       "assert(effects(with{}, {trim = 0}).dropped == 0)\n"
                       "assert(#effects(with{g = {.2, .5, .5, .5, .5, .9}}).warnings == 0)\n"
                       "e = effects(with{g = {.999, .5, .5, .5, .5, .9}}, {trim = 0})\n"
                       "assert(e.warnings[2]:find('one row counts as 1000'))\n"
                       "plot(e, {to = 'overlap.svg'})");
    assert_true(scratch_exists("overlap.svg"));
}

static void propensities_that_hardly_vary_are_warned_of(void **state)
{
    assert_runs(state, SIX_ROWS "e = effects(with{g = {.4, .401, .4, .399, .4, .4}})\n"
                                "assert(#e.warnings == 1 and e.warnings[1]:find('all near 0.40'))");
}

static void a_file_gives_what_its_columns_do(void **state)
{
    scratch_write("my 100% prédictions.tsv", TSV);
    assert_runs(state, SIX_ROWS "path = 'my 100% prédictions.tsv'\n"
                                "e = effects(path)\n"
                                "near(e.att.tmle.estimate, effects(with{}).att.tmle.estimate)\n"
                                "near(e.ate.aiptw.se, effects(data.table(path)).ate.aiptw.se)\n"
                                "near(effects(path, {control = 'pill'}).ate.aiptw.estimate,\n"
                                "     -e.ate.aiptw.estimate)");
    assert_gives(state, "effects(path, {split = 'test'}).rows", "2");
    assert_refuses(state, "effects(path, {split = 'dev'})", "need 'in_dev'");
    assert_refuses(state, "effects(path, {treated = 'pil'})", "\"none\", \"pill\"");
}

static void two_arms_of_three_are_compared_on_their_own_rows(void **state)
{
    assert_runs(state,
                SIX_ROWS "local other = {.5, .2, .4, .6, .2, .5, .3}\n"
                         "local p, g = with{g = false, g_0 = {}, g_1 = other, g_2 = {}}, with{}.g\n"
                         "p.treatment, p.q2, p.q1 = {0, 0, 0, 2, 2, 2, 1}, p.q1, other\n"
                         "p.outcome[7], p.q0[7], p.q2[7], g[7] = 1, .5, .5, .5\n"
                         "for i, o in ipairs(other) do\n"
                         "  p.g_0[i], p.g_2[i] = (1 - g[i]) * (1 - o), g[i] * (1 - o)\n"
                         "end\n"
                         "e = effects(p)\n"
                         "near(e[2].ate.aiptw.estimate, effects(with{}).ate.aiptw.estimate)\n"
                         "assert(effects(p, {treated = 2, control = 1}).rows == 4)");
    assert_refuses(state, "return e.ate", "choose one, as in e[1].ate");
}

static void bad_predictions_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"with{q1 = false}", "the predictions need 'q1'"},
        {"with{g = false}", "the predictions need 'g'"},
        {"with{q0 = {.5}}", "'q0' has 1 rows, but 'treatment' has 6"},
        {"with{g = {.5, 1.5, .5, .5, .5, .5}}", "'g' is 1.5 in row 2, but must be a probability"},
        {"with{g = {.5, 0/0, .5, .5, .5, .5}}", "'g' is missing in row 2"},
        {"with{q0 = {.5, .5, 2, .5, .5, .5}}", "give `outcome` as \"real\""},
        {"with{treatment = {0, 0, 2, 1, 1, 1}}", "'treatment' is 2 in row 3"},
        {"with{treatment = {0, 0, 0, 0, 0, 0}}", "arm 1 is empty"},
        {"with{}, {trim = 0.2, control = 2}", "the arms are 0 to 1"},
        {"with{g = {0, 0, 0, .5, .5, .5}}", "arm 0 is empty after trimming"},
        {"with{outcome = {0, -1, 0, 1, 1, 0}}", "no column 'prob_y_obs'"},
        {"with{outcome = {0, 3, 0, 1, 1, 0}}, {outcome = 'binary'}", "'outcome' is 3 in row 2"},
        {"with{g = false, g_0 = with{}.q0, g_1 = with{}.q1}", "add up to 0.5 in row 1"},
        {"with{g = {'a'}}", "has a string in row 1"},
        {"with{}, {trim = 0.5}", "`trim` is 0.5"},
    };
    assert_runs(state, SIX_ROWS);
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refuses(state, wf_format("effects(%s)", cases[i][0]).text, cases[i][1]);
}

/* Arm k adds 0.2 k to the chance of y. The confounder c favours later arms, and hides outcomes. */
#define STUDY                                                                                     \
    "local function u(seed) return dist.uniform(0, 1):over{row = 4000}:sample{seed = seed} end\n" \
    "local c = u(1):lt(0.5)\n"                                                                    \
    "local t = u(2):lt(0.3 + 0.4 * c) + u(3):lt(0.3 + 0.4 * c)\n"                                 \
    "local y = u(4):lt(0.05 + 0.5 * c + 0.2 * t)\n"                                               \
    "local seen = u(5):lt(0.9 - 0.3 * c)\n"                                                       \
    "study = {x = stack('feature', {c, 1 - c}), t = t, y = where(seen, y, -1), seen = seen,\n"    \
    "         all = y, some = t:gt(0)}\n"                                                         \
    "function fit(head, steps, mesh, layout)\n"                                                   \
    "  return train(nn.model(head), study, {steps = steps,\n"                                     \
    "    learning_rate = 0.03, mesh = mesh or 'a:1', layout = layout or 'batch:a'})\n"            \
    "end\n"

static void a_hydra_finds_the_effects_although_outcomes_are_missing(void **state)
{
    assert_runs(state, STUDY "for _, options in ipairs{{missing = true}, {outcome = 'real'}} do\n"
                             "  local e = effects(fit(function(b)\n"
                             "    options.arms, options.head_units = 3, 8\n"
                             "    options.observed = options.outcome and b.seen\n"
                             "    return nn.hydra('head', b.x, b.t, b.y, options)\n"
                             "  end, 100):predict(study))\n"
                             "  assert(e[2].missing > 100 and e[2].ate.unadjusted.estimate > 0.6)\n"
                             "  assert(math.abs(e[1].ate.aiptw.estimate - 0.2) < 0.06)\n"
                             "  assert(math.abs(e[2].ate.aiptw.estimate - 0.4) < 0.06)\n"
                             "end");
}

static void a_dragon_learns_and_logs_the_same_on_any_layout(void **state)
{
    assert_runs(
        state, STUDY
        "local function head(b) return nn.dragon('h', b.x, b.some, b.all, {head_units = 6}) end\n"
        "local one = fit(head, 3)\n"
        "for _, layout in ipairs{'batch:a;head_units:b', 'batch:a;arm:b'} do\n"
        "  local split = fit(head, 3, 'a:3;b:2', layout)\n"
        "  for _, name in ipairs{'loss', 'h/q1/loss', 'h/g/auc', 'eval/h/q0/auc'} do\n"
        "    assert(math.abs(one:metric(name).last - split:metric(name).last) < 1e-5)\n"
        "  end\n"
        "end");
}

static void a_run_gives_the_effects_of_all_its_rows(void **state)
{
    assert_runs(state,
                STUDY "local run = fit(function(b)\n"
                      "  return nn.dragon('h', b.x, b.some, b.all, {head_units = 6})\n"
                      "end, 3)\n"
                      "local own, given = effects(run), effects(run:predict(study))\n"
                      "assert(own.rows == 4000)\n"
                      "assert(math.abs(own.ate.aiptw.estimate - given.ate.aiptw.estimate) < 1e-6)");
}

/* The chances are those of x: rows 1, 2 and 4 are called treated, and 1 and 3 are. */
static void the_logged_figures_are_those_of_the_predictions(void **state)
{
    assert_runs(
        state,
        "local t = tensor({1, 0, 1, 0, 0}, 'row')\n"
        "local run = train(nn.model(function(b)\n"
        "  return nn.dragon('h', b.x, b.t, b.t, {init = {['g/weight'] = 1}})\n"
        "end), {x = tensor({{3}, {2}, {-1}, {1}, {-2}}, 'row', 'f'), t = t}, {steps = 1})\n"
        "for name, want in pairs{accuracy = 2/5, precision = 1/3, recall = 1/2, auc = 4/6} do\n"
        "  assert(math.abs(run:metric('h/g/' .. name).last - want) < 1e-6, name)\n"
        "end");
}

/* The same five rows are held out, and come in batches of two. */
static void held_out_figures_are_over_all_the_rows_at_once(void **state)
{
    assert_runs(
        state,
        "local rows = {x = tensor({{3}, {2}, {-1}, {1}, {-2}}, 'row', 'f'),\n"
        "              t = tensor({1, 0, 1, 0, 0}, 'row')}\n"
        "local run = train(nn.model(function(b)\n"
        "  return nn.dragon('h', b.x, b.t, b.t, {init = {['g/weight'] = 1}})\n"
        "end), rows, {steps = 1, batch_size = 2, eval = rows, mesh = 'a:2', layout = 'batch:a'})\n"
        "for name, want in pairs{accuracy = 2/5, precision = 1/3, recall = 1/2, auc = 4/6} do\n"
        "  assert(math.abs(run:metric('eval/h/g/' .. name).last - want) < 1e-12, name)\n"
        "end");
}

static void heads_refuse_what_they_cannot_use(void **state)
{
    static const char *const cases[][2] = {
        {"nn.dragon('h', b.x, b.x, b.y)", "the treatment is [batch"},
        {"nn.dragon('h', b.t, b.t, b.y)", "need 'batch' and a further dimension"},
        {"nn.dragon('h', b.x, b.t, b.y, {arms = 3})", "unknown option 'arms'"},
        {"nn.dragon('h', b.x, b.t, b.y, {mean = 3})", "no effect unless"},
        {"nn.dragon('h', b.x, b.t, b.all)", "'arm' has 2 entries"},
        {"nn.hydra('h', b.x, b.t, b.y, {arms = 1})", "from 2 to 32"},
        {"nn.hydra('h', b.x, b.t, b.y, {missing = true, outcome = 'real'})", "give `observed`"},
    };
    assert_runs(state, STUDY);
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refuses(state, wf_format("fit(function(b) return %s end, 1)", cases[i][0]).text,
                       cases[i][1]);
}

static void a_table_without_a_header_is_given_one(void **state)
{
    scratch_write("bare.csv", "1,5\n0,7\n");
    assert_gives(state, "data.table('bare.csv', {header = {'t', 'y'}}).y:sum():item() == 12",
                 "true");
    assert_refuses(state, "data.table('bare.csv', {header = {'t'}})",
                   "line 1 has 2 cells, but `header` names 1");
    assert_refuses(state, "data.table('bare.csv')", "the option `header`");
}

static double first_figure(const char *table, const char *row)
{
    const char *line = strstr(table, row);
    require(line);
    return strtod(line + strlen(row), NULL);
}

static void the_example_finds_an_effect_that_confounding_reverses(void **state)
{
    (void)state;
    const char *out = weft_ok("run", source_path("assets/examples/effects.lua").text, "150").out;
    assert_true(first_figure(out, "unadjusted") < 0);
    assert_close(first_figure(out, "aiptw"), first_figure(out, "truth"), 0, 0.15);
    assert_true(scratch_exists("overlap.png"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(trimming_says_what_it_dropped),
        lua_test(propensities_that_hardly_vary_are_warned_of),
        lua_test(a_file_gives_what_its_columns_do),
        lua_test(two_arms_of_three_are_compared_on_their_own_rows),
        lua_test(bad_predictions_are_named),
        lua_test(a_hydra_finds_the_effects_although_outcomes_are_missing),
        lua_test(a_dragon_learns_and_logs_the_same_on_any_layout),
        lua_test(a_run_gives_the_effects_of_all_its_rows),
        lua_test(the_logged_figures_are_those_of_the_predictions),
        lua_test(held_out_figures_are_over_all_the_rows_at_once),
        lua_test(heads_refuse_what_they_cannot_use),
        lua_test(a_table_without_a_header_is_given_one),
        cmocka_unit_test_setup(the_example_finds_an_effect_that_confounding_reverses, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
