/* The presets for effects, from rows to estimates. */
#include <math.h>
#include <stdlib.h>

#include "tests/support/lua.h"
#include "tests/support/program.h"

/* A confounder shows in the column c and in the text. Each arm adds 0.2 to the chance of y. */
#define ROWS                                                                                       \
    "function rows(count, arms, change)\n"                                                         \
    "  local function u(seed) return dist.uniform(0, 1):over{r = count}:sample{seed = seed} end\n" \
    "  local c, list = u(1):lt(0.5), {}\n"                                                         \
    "  local t = u(2):lt(0.25 + 0.5 * c) + (arms - 2) * u(3):lt(0.25 + 0.5 * c)\n"                 \
    "  local y, seen = u(4):lt(0.05 + 0.5 * c + 0.2 * t), u(5):lt(0.9 - 0.3 * c):totable()\n"      \
    "  c, t, y = c:totable(), t:totable(), y:totable()\n"                                          \
    "  for i = 1, count do\n"                                                                      \
    "    list[i] = {treatment = t[i], outcome = y[i], c = c[i] > 0 and 'ill' or 'well',\n"         \
    "      text = ('the '):rep(i % 5) .. (c[i] > 0 and 'old man' or 'new dog')}\n"                 \
    "    if change then change(list[i], seen[i] > 0, i) end\n"                                     \
    "  end\n"                                                                                      \
    "  return list\n"                                                                              \
    "end\n"                                                                                        \
    "function fit(preset, settings, list, options)\n"                                              \
    "  local c = config(preset)\n"                                                                 \
    "  c:set(preset:find('table') and 'trunk=[8],feature_columns=c,early_stopping=0'\n"            \
    "    or settings:find('init_c') and 'length=16'\n"                                             \
    "    or 'num_hidden_layers=1,hidden_size=8,d_ff=8,vocab_size=40,length=16')\n"                 \
    "  c:set('head_units=8,' .. settings)\n"                                                       \
    "  options = options or {steps = 2}\n"                                                         \
    "  options.mode, options.mesh = 'train', options.mesh or 'a:1'\n"                              \
    "  options.layout = options.layout or 'batch:a'\n"                                             \
    "  return train(c, type(list) == 'table' and data.labelled(list) or list, options)\n"          \
    "end\n"                                                                                        \
    "function near(a, b, by) assert(math.abs(a - b) <= by, a .. ' is not ' .. b) end\n"

static void name_folder(void **state, const char *variable, const char *folder)
{
    const test_path path = source_path(wf_format("tests/reference/encoders/%s", folder).text);
    assert_runs(state, wf_format("%s = [[%s]]", variable, path.text).text);
}

static void assert_header(const char *file, const char *header)
{
    const char *text = scratch_read(file);
    assert_string_equal(wf_format("%.*s", (int)strcspn(text, "\n"), text).text, header);
}

#define LABELS "\tindex\ttreatment\toutcome\tin_train\tin_dev\tin_test"

static void each_head_writes_its_own_columns(void **state)
{
    assert_runs(state,
                ROWS "fit('dragon', '', rows(40, 2, function(r) r.y0, r.y1 = 0, 1 end))"
                     ":predict{to = 'dragon.tsv'}\n"
                     "fit('hydra', '', rows(60, 3)):predict{to = 'hydra.tsv'}\n"
                     "fit('hydra_table', '', rows(60, 2, function(r, seen) r.outcome = seen and "
                     "r.outcome or '' end)):predict{to = 'gaps.tsv'}");
    assert_header("dragon.tsv", LABELS "\ty0\ty1\tg\tq0\tq1");
    assert_header("hydra.tsv", LABELS "\tg_0\tg_1\tg_2\tq0\tq1\tq2");
    assert_header("gaps.tsv", LABELS "\tg0_0\tg0_1\tg1_0\tg1_1\tprob_y_obs\tq0\tq1");
    assert_contains(scratch_read("dragon.tsv"), "\n39\t39\t");
    assert_contains(scratch_read("gaps.tsv"), "\t-1\t");
}

static void a_row_keeps_its_name_and_its_one_line(void **state)
{
    assert_runs(state, ROWS "local list = rows(40, 2, function(r, _, i) r.index = '@' .. i end)\n"
                            "list[2].index = 'two\\nlines'\n"
                            "fit('dragon_table', '', list):predict{to = 'named.tsv'}");
    assert_contains(scratch_read("named.tsv"), "\n0\t@1\t");
    assert_contains(scratch_read("named.tsv"), "\n1\ttwo lines\t");
}

static void a_masked_dragon_adjusts_for_what_the_text_says(void **state)
{
    assert_runs(state, ROWS
                "local run = fit('dragon', 'learning_rate=0.01,dropout=0,initializer_range=0.2', "
                "rows(2000, 2), {steps = 200})\n"
                "local guesses = run:metric('masked_lm/loss')\n"
                "assert(guesses.values[1] > 2 * guesses.last)\n"
                "local e = effects(run)\n"
                "assert(e.ate.unadjusted.estimate > 0.4)\n"
                "near(e.ate.aiptw.estimate, 0.2, 0.05)\n"
                "-- Equal rows would differ, were any tokens masked.\n"
                "local p = run:predict({{text = 'old man'}, {text = 'the the new dog'},\n"
                "                       {text = 'old man'}})\n"
                "local g = p.g:totable()\n"
                "near(g[1], g[3], 1e-6) near(g[1], 0.75, 0.1) near(g[2], 0.25, 0.1)\n"
                "assert(p.treatment == nil and p.in_test:sum():item() == 3)");
}

static void unsup_scale_weighs_the_masked_loss(void **state)
{
    assert_runs(state, ROWS
                "local run = fit('dragon', 'unsup_scale=3,treatment_loss_weight=2', rows(50, 2))\n"
                "local function last(name) return run:metric(name).last end\n"
                "assert(last('masked_lm/loss') > 0)\n"
                "near(last('loss'), 2 * last('g/loss') + 0.1 * (last('q0/loss') + "
                "last('q1/loss')) + 3 * last('masked_lm/loss'), 1e-4)");
}

static void a_table_gives_real_effects_of_three_arms_despite_gaps(void **state)
{
    assert_runs(
        state, ROWS
        "local run = fit('hydra_table', 'learning_rate=0.02', rows(4000, 3, function(r, seen)\n"
        "  r.outcome = seen and 500 + 100 * r.outcome or 'NA'\n"
        "  r.treatment = ({'a', 'b', 'c'})[r.treatment + 1]\n"
        "end), {steps = 150})\n"
        "local e = effects(run, {treated = 'c'})\n"
        "assert(e.missing > 100 and e.ate.unadjusted.estimate > 60)\n"
        "near(e.ate.aiptw.estimate, 40, 6) near(e.ate.q_only.estimate, 40, 8)\n"
        "for _, file in ipairs{'p.tsv', 'p.csv', 'p.json'} do\n"
        "  run:predict{to = file}\n"
        "  near(effects(file)[2].att.tmle.estimate, e.att.tmle.estimate, 1e-9)\n"
        "end");
}

static void rows_are_dealt_evenly_and_test_rows_are_never_learned(void **state)
{
    assert_runs(
        state,
        ROWS "local splits = 'dev_splits=[0,1],test_splits=[1,2,3]'\n"
             "local run = fit('dragon_table', splits, rows(100, 2))\n"
             "p = run:predict()\n"
             "assert(p.in_train:sum():item() == 60 and p.in_dev:sum():item() == 20)\n"
             "local chosen, all = run:predict{split = 'test'}, p.g:totable()\n"
             "assert(#chosen.g:totable() == 30 and effects(run, {split = 'test'}).rows == 30)\n"
             "near(chosen.g:totable()[30], all[chosen.index:totable()[30] + 1], 1e-6)\n"
             "assert(#run:predict{split = 'val'}.g:totable() == 20)\n"
             "assert(effects(run, {split = 'val'}).rows == effects(run, {split = 'dev'}).rows)\n"
             "local tests = p.in_test:totable()\n"
             "local other = fit('dragon_table', splits, rows(100, 2, function(r, _, i)\n"
             "  r.outcome = math.abs(r.outcome - tests[i])\n"
             "end))\n"
             "assert((other:predict().q1 - p.q1):abs():max():item() == 0)\n"
             "local function moved(settings, seed)\n"
             "  local q = fit('dragon_table', settings, rows(100, 2), {steps = 1, seed = seed})\n"
             "  return (q:predict().in_test - p.in_test):abs():sum():item()\n"
             "end\n"
             "assert(moved(splits, 5) == 0 and moved(splits .. ',split_seed=1', 0) > 0)");
}

static void the_layout_changes_neither_losses_nor_predictions(void **state)
{
    assert_runs(state, ROWS
                "local one = fit('hydra', '', rows(70, 3))\n"
                "local where = {mesh = 'a:3;b:2', layout = 'batch:a;heads:b;head_units:b'}\n"
                "local split = fit('hydra', '', rows(70, 3),\n"
                "  {steps = 2, mesh = where.mesh, layout = where.layout})\n"
                "for _, name in ipairs{'loss', 'masked_lm/loss', 'eval/loss'} do\n"
                "  near(one:metric(name).last, split:metric(name).last, 1e-5)\n"
                "end\n"
                "near((one:predict().q2 - split:predict(where).q2):abs():max():item(), 0, 1e-5)");
}

static void any_pretrained_encoder_serves(void **state)
{
    name_folder(state, "bert", "bert_tiny");
    name_folder(state, "distilbert", "distilbert_tiny_classifier");
    name_folder(state, "gpt2", "gpt2_tiny");
    assert_runs(
        state,
        ROWS "local list = rows(40, 2, function(r) r.drug, r.treatment = r.treatment end)\n"
             "local run = train(pretrained(distilbert),\n"
             "  data.labelled(list, {treatment = 'drug'}), {steps = 1, mode = 'train'})\n"
             "assert(effects(run, {trim = 0}).rows == 40)\n"
             "fit('dragon', 'masking=false,optimizer=sgd,init_checkpoint=' .. gpt2, rows(40, 2))");
    assert_refuses(state, "fit('dragon', 'init_checkpoint=' .. gpt2, rows(40, 2))",
                   "set masking=false");
}

/* A row's prediction must not depend on how much padding its batch has. */
static void the_fixed_baseline_learns_only_its_head_and_sums_no_padding(void **state)
{
    name_folder(state, "bert", "bert_tiny");
    assert_runs(state, ROWS
                "local settings = 'trunk=[6,4],init_checkpoint=' .. bert\n"
                "local run = fit('dragon_fixed', settings, rows(40, 2), {steps = 3})\n"
                "local first = fit('dragon_fixed', settings, rows(40, 2), {steps = 1}):weights()\n"
                "local learned = 0\n"
                "for name, w in pairs(run:weights()) do\n"
                "  local moved = (w - first[name]):abs():max():item() > 0\n"
                "  assert(not moved or name:find('^head') or name:find('^trunk'), name)\n"
                "  learned = learned + (moved and 1 or 0)\n"
                "end\n"
                "assert(learned > 4)\n"
                "local short, long = {text = 'old man'}, {text = ('the '):rep(12)}\n"
                "near(run:predict({short}).g:totable()[1], run:predict({short, "
                "long}).g:totable()[1], 1e-5)");
}

static void faults_of_a_study_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"'dragon', 'outcome_column=y', rows(40, 2)", "has no column \"y\""},
        {"'dragon', '', rows(40, 3)", "has 3 arms, but a dragon has 2; set head=hydra"},
        {"'hydra', 'num_treatments=4', rows(40, 3)", "has 3 values"},
        {"'dragon', '', rows(40, 2, function(r) r.treatment = 1 end)", "has 1 value"},
        {"'dragon', '', rows(40, 2, function(r) r.text, r.c = nil end)", "preset dragon_table"},
        {"'dragon', '', rows(40, 2, function(r, _, i) r.outcome = i == 7 and -1 or r.outcome end)",
         "is \"-1\" in row 7"},
        {"'dragon', 'outcome=binary', rows(40, 2, function(r) r.outcome = 2 end)", "outcome=real"},
        {"'dragon', 'dev_splits=[10]', rows(40, 2)", "the splits are 0 to 9"},
        {"'dragon', 'num_splits=1', rows(40, 2)", "no row"},
        {"'dragon', 'y0_column=truth', rows(40, 2)", "y0_column"},
        {"'dragon', '', data.labelled(rows(40, 2), {label = 'c'})", "does not read"},
        {"'dragon_table', 'feature_columns=c+outcome', rows(40, 2)", "cannot be a feature too"},
        {"'dragon_table', '', rows(40, 2, function(r, _, i) r.c = i == 3 and 'x' or i end)",
         "has \"x\" in row 3"},
    };
    assert_runs(state, ROWS);
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refuses(state, wf_format("fit(%s)", cases[i][0]).text, cases[i][1]);
    assert_runs(state, "run = fit('dragon_table', '', rows(40, 2))");
    assert_refuses(state, "run:predict({{c = 'odd'}})", "\"odd\"");
    assert_refuses(state, "run:predict{split = 'test'}", "no row is in the test split");
    assert_refuses(state, "run:predict{to = 'p.txt'}", ".tsv, .csv or .json");
    assert_refuses(state, "run:fork{hparams = 'outcome_column=c', steps = 3}", "cannot change");
}

/* From the shell */

static double figure(const char *table, const char *row, int column)
{
    char *at = strstr(table, row);
    require(at);
    at += strlen(row);
    for (int i = 0; i < column; i++)
        (void)strtod(at, &at);
    return strtod(at, NULL);
}

static void a_table_without_a_header_goes_from_training_to_a_plot(void **state)
{
    (void)state;
    wf_text text = {0};
    for (int i = 0; i < 60; i++)
        wf_text_add(&text, "%d,%g,%d,%d\n", i >= 20 && i % 7 < (i < 40 ? 3 : 7), 0.5 * i, i, i % 3);
    scratch_write("bare 100%.csv", wf_text_string(&text));
    wf_text_clear(&text);
#define COLUMNS "treatment_column=1,outcome_column=2,trunk=[4],head_units=4,learning_rate=0.1"
    const program_result unnamed =
        weft("train", "dragon_table", "--data", "bare 100%.csv", "--hparams", COLUMNS);
    assert_contains(assert_status(unnamed, 1).err, "has no header");
    weft_ok("train", "dragon_table", "--data", "bare 100%.csv", "--steps", "60", "--hparams",
            wf_format(COLUMNS ",feature_columns=3:4").text, "--to", "p.tsv");
    const program_result of_run = weft_ok("effects", "last", "--to", "overlap.svg");
    assert_contains(of_run.err, "propensities are extreme");
    assert_true(scratch_exists("overlap.svg"));
    assert_string_equal(weft_ok("effects", "p.tsv").out, of_run.out);
    json_t *figures = program_json(weft_ok("effects", "p.tsv", "--trim", "0", "--json"));
    assert_int_equal(json_integer_value(json_object_get(json_array_get(figures, 0), "rows")), 60);
    json_decref(figures);
    weft_ok("rerun", "last");
    assert_status(weft("effects", "last", "--trim", "0.7"), 2);
    assert_status(weft("predict", "last", "--to", "bare 100%.csv"), 2);
    assert_contains(assert_status(weft("effects", "no.tsv"), 1).err, "no.tsv");
}

static void the_text_problem_is_solved(void **state)
{
    (void)state;
    const test_path sentences = data_path("sst2/train.tsv");
    const char *out =
        weft_ok("run", source_path("assets/examples/effects_text.lua").text, sentences.text, "1")
            .out;
    const double truth = figure(out, "truth", 0);
    assert_close(truth, 0.199, 0, 0.001);
    assert_close(figure(out, "draw 1", 0), truth, 0, 0.05);
    assert_true(fabs(figure(out, "draw 1", 5) - truth) > 0.09);
}

static void the_first_file_of_ihdp_gives_its_effect(void **state)
{
    (void)state;
    const test_path folder = data_path("ihdp");
    const char *out =
        weft_ok("run", source_path("assets/examples/effects_ihdp.lua").text, folder.text, "1").out;
    assert_close(figure(out, "true ATE", 0), 4.016, 0, 0.001);
    assert_close(figure(out, "aiptw", 0), 4.016, 0, 0.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(each_head_writes_its_own_columns),
        lua_test(a_row_keeps_its_name_and_its_one_line),
        lua_test(a_masked_dragon_adjusts_for_what_the_text_says),
        lua_test(unsup_scale_weighs_the_masked_loss),
        lua_test(a_table_gives_real_effects_of_three_arms_despite_gaps),
        lua_test(rows_are_dealt_evenly_and_test_rows_are_never_learned),
        lua_test(the_layout_changes_neither_losses_nor_predictions),
        lua_test(any_pretrained_encoder_serves),
        lua_test(the_fixed_baseline_learns_only_its_head_and_sums_no_padding),
        lua_test(faults_of_a_study_are_named),
        cmocka_unit_test_setup(a_table_without_a_header_goes_from_training_to_a_plot, remove_store),
        cmocka_unit_test_setup(the_text_problem_is_solved, remove_store),
        cmocka_unit_test_setup(the_first_file_of_ihdp_gives_its_effect, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
