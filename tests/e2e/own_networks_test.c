/* A network that was typed at the prompt goes on in other processes, from the store alone. */
#include <sqlite3.h>
#include <stdlib.h>

#include "tests/support/mpirun.h"

/* It has a captured tensor, state, dropout and a draw. */
#define TYPED                                                                         \
    "x = dist.normal(0, 1):over{row = 40}:over{feature = 3}:sample{seed = 1}\n"       \
    "scales = tensor({1, 2, 3}, 'feature')\n"                                         \
    "net = nn.model(function(b)\n"                                                    \
    "  local h = nn.batch_norm('norm', nn.dense('hidden', b.x * scales, {to = 6}))\n" \
    "  h = nn.dropout(dist.normal(h, 0.1):sample(), 0.2)\n"                           \
    "  local logits = nn.output('logits', nn.dense('class', h:tanh(), {to = 2}))\n"   \
    "  return nn.cross_entropy(logits, b.label)\n"                                    \
    "end)\n"                                                                          \
    "function go(steps) train(net, {x = x, label = x:sum('feature'):gt(0)},\n"        \
    "  {steps = steps, batch_size = 8, mesh = 'data:2', eval_every = 3}) end\n"       \
    "go(6)\n"                                                                         \
    "go(12)\n"

/* Run 1 has 6 steps, and run 2 has 12. Their stored lines would now leave a file if they ran. */
static int type_two_runs(void **state)
{
    remove_store(state);
    assert_status(program_run(&(program_options){.input = TYPED}, (const char *[]){NULL}), 0);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(scratch_path("weft.db").text, &db), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(db, "UPDATE recipes SET source = 'io.open(\"ran\", \"w\")'", NULL, NULL, NULL),
        SQLITE_OK);
    sqlite3_close(db);
    return 0;
}

static double loss_at(int run, int step)
{
    const wf_phrase query = wf_format(
        "select value from metrics where name = 'loss' and run = %d and step = %d", run, step);
    json_t *rows = program_json(weft_ok("sql", query.text, "--json"));
    const json_t *value = json_object_get(json_array_get(rows, 0), "value");
    require(value);
    const double loss = json_number_value(value);
    json_decref(rows);
    return loss;
}

static void it_reruns_resumes_and_forks_with_no_lua(void **state)
{
    (void)state;
    assert_contains(weft_ok("rerun", "2").out, "is identical");
    weft_ok("fork", "1", "--steps", "12");
    assert_true(loss_at(3, 12) == loss_at(2, 12));
    weft_ok("resume", "1", "--steps", "12", "--mesh", "data:3;model:2", "--layout",
            "batch:data;hidden:model");
    assert_close(loss_at(1, 12), loss_at(2, 12), 1e-4, 0);

    weft_ok("fork", "2", "--steps", "14", "--hparams", "optimizer=sgd,learning_rate=0.1");
    weft_ok("fork", "2", "--steps", "14");
    weft_ok("fork", "2", "--steps", "14", "--hparams", "batch_size=5");
    assert_true(loss_at(4, 13) == loss_at(5, 13));
    assert_true(loss_at(4, 14) != loss_at(5, 14));
    assert_true(loss_at(6, 13) != loss_at(5, 13));
    assert_contains(weft_ok("rerun", "6").out, "is identical");
    assert_contains(assert_status(weft("fork", "2", "--hparams", "precision=float64"), 1).err,
                    "traced with another precision");
    weft_ok("check");
    assert_false(scratch_exists("ran"));
}

static void it_is_shown_exported_and_used_from_another_store(void **state)
{
    (void)state;
    assert_contains(weft_ok("show", "2").out, "batch_norm");
    weft_ok("export", "2", "shared.db");
    weft_ok("import", "shared.db", "--db", "other.db");
    assert_contains(weft_ok("rerun", "last", "--db", "other.db").out, "is identical");
    scratch_write("new.json", "{\"x\": [[1, 2, 3], [0, -1, 0]]}");
    const char *here = weft_ok("predict", "2", "--from", "new.json", "--json").out;
    assert_contains(here, "logits");
    assert_string_equal(
        weft_ok("predict", "last", "--from", "new.json", "--json", "--db", "other.db").out, here);
}

static void a_fork_warns_if_the_function_took_the_batch_size_as_a_number(void **state)
{
    (void)state;
    weft_ok("-e", "for _, dim in ipairs{'d', 'batch'} do train(nn.model(function(b)\n"
                  "  return (b.x * nn.parameter('p', 1)):sum() / b.x:size(dim)\n"
                  "end), fill(1, {batch = 4, d = 2}), {steps = 1}) end");
    assert_null(
        strstr(weft_ok("fork", "1", "--steps", "2", "--hparams", "batch_size=2").err, "warning"));
    assert_contains(weft_ok("fork", "2", "--steps", "2", "--hparams", "batch_size=2").err,
                    "read the size of its batch");
}

static void it_resumes_across_ranks(void **state)
{
    (void)state;
    weft_ranks_ok(2, "resume", "1", "--steps", "12");
    assert_true(loss_at(1, 12) == loss_at(2, 12));
}

static void a_mixture_beats_any_one_normal_where_there_are_several_answers(void **state)
{
    (void)state;
    const char *out =
        weft_ok("run", source_path("assets/examples/mixture_density.lua").text, "500").out;
    const char *figure = strstr(out, "log density: ");
    require(figure);
    assert_true(strtod(strchr(figure, ':') + 1, NULL) > 0.8);
    assert_true(scratch_exists("mixture_density.png"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(it_reruns_resumes_and_forks_with_no_lua, type_two_runs),
        cmocka_unit_test_setup(it_is_shown_exported_and_used_from_another_store, type_two_runs),
        cmocka_unit_test_setup(a_fork_warns_if_the_function_took_the_batch_size_as_a_number,
                               remove_store),
        cmocka_unit_test_setup(it_resumes_across_ranks, type_two_runs),
        cmocka_unit_test_setup(a_mixture_beats_any_one_normal_where_there_are_several_answers,
                               remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
