/* What all commands share: words, help, exit statuses, the choice of a store, and safe output. */
#include "tests/e2e/small_runs.h"

static void help_describes_each_command_and_preset(void **state)
{
    (void)state;
    const char *overview = weft_ok("--help").out;
    const char *const commands[] = {"train", "plan",   "decode", "runs",
                                    "show",  "resume", "export", "sql"};
    for (int i = 0; i < WF_COUNT(commands); i++) {
        assert_contains(overview, wf_format("\n  %s ", commands[i]).text);
        const char *page = weft_ok("help", commands[i]).out;
        assert_contains(page, wf_format("usage: weft %s", commands[i]).text);
        assert_string_equal(weft_ok(commands[i], "--help").out, page);
    }
    assert_contains(overview, "moe_tiny");
    assert_contains(weft_ok("help", "moe_tiny").out, "num_experts=8");
    assert_contains(weft_ok("--version").out, "weft 0.");
}

static void a_preset_is_profiled_on_data_and_nothing_is_stored(void **state)
{
    (void)state;
    json_t *profile = program_json(weft_ok("profile", "next_frame_tiny", "--data=moving_shapes",
                                           "--hparams=batch_size=1", "--steps=2", "--json"));
    assert_int_equal(json_integer_value(json_object_get(profile, "turns")), 2);
    json_decref(profile);
    assert_refused(weft("profile", "moe_tyni", "--data=text.txt"), 1, "'weft presets' lists them");
    assert_false(scratch_exists("weft.db"));
}

static void presets_are_listed_with_their_sizes_and_settings(void **state)
{
    (void)state;
    const char *table = weft_ok("presets").out;
    json_t *rows = program_json(weft_ok("presets", "--json"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        assert_contains(table, json_string_value(json_object_get(row, "name")));
        assert_contains(
            table, wf_format_count(json_integer_value(json_object_get(row, "parameters"))).text);
        assert_non_null(json_object_get(json_object_get(row, "settings"), "learning_rate"));
    }
    assert_true(json_array_size(rows) > 0);
    assert_contains(table, "\ntransformer_base ");
    json_decref(rows);
}

static void mistake_in_the_words_is_bad_usage(void **state)
{
    (void)state;
    assert_refused(weft("trian"), 2, "did you mean 'train'?");
    assert_refused(weft("help", "moe_tyni"), 2, "did you mean 'moe_tiny'?");
    assert_refused(weft("runs", "--jsno"), 2, "did you mean '--json'?");
    assert_refused(weft("loo", "1", "--variable", "y"), 2, "did you mean '--variables'?");
    assert_refused(weft("runs", "--json=yes"), 2, "takes no value");
    assert_refused(weft("runs", "extra"), 2, "one word too many");
    assert_refused(weft("show"), 2, "show needs RUN");
    assert_refused(weft("train", "moe_tiny"), 2, "train needs --data PATH");
    assert_refused(weft(TRAIN_SMALL, "--steps"), 2, "--steps needs a value");
    assert_refused(weft(TRAIN_SMALL, "--steps", "0"), 2, "a whole number from 1");
    assert_refused(weft(TRAIN_SMALL, "--seed", "-1"), 2, "a whole number from 0");
    assert_refused(weft(TRAIN_SMALL, "--hparams", "dropout=0"), 2, "join the settings with commas");
    assert_refused(weft("decode", "last", "--temperature", "nan"), 2, "a number from 0");
    assert_false(scratch_exists("weft.db"));
}

static void commands_that_only_read_create_no_store(void **state)
{
    (void)state;
    assert_string_equal(weft_ok("runs").out, "no runs yet\n");
    assert_string_equal(weft_ok("runs", "--json").out, "[]\n");
    assert_string_equal(weft_ok("sql", "SELECT * FROM metrics", "--json").out, "[]\n");
    const char *const commands[] = {"show", "decode", "resume"};
    for (int i = 0; i < WF_COUNT(commands); i++)
        assert_refused(weft(commands[i], "last"), 1, "there are no runs yet in 'weft.db'");
    assert_false(scratch_exists("weft.db"));
}

static void store_is_the_flag_or_else_the_variable(void **state)
{
    (void)state;
    const program_options variable = {.variable = "WEFT_DB=variable.db"};
    assert_status(program_run(&variable, WORDS("--db=flag.db", TRAIN_SMALL, "--steps", "1")), 0);
    assert_true(scratch_exists("flag.db"));
    assert_false(scratch_exists("variable.db"));
    assert_status(program_run(&variable, WORDS(TRAIN_SMALL, "--steps", "2")), 0);
    assert_contains(weft_ok("show", "last", "--db", "variable.db").out, "done at step 2");
    assert_false(scratch_exists("weft.db"));
}

static void file_that_is_no_store_is_left_as_it_was(void **state)
{
    (void)state;
    const char *before = scratch_read("text.txt");
    assert_refused(weft(TRAIN_SMALL, "--db", "text.txt"), 1, "is not a weft store");
    assert_string_equal(scratch_read("text.txt"), before);
}

static void sql_prints_exact_values_as_lines_or_json(void **state)
{
    (void)state;
    const char *query = "SELECT 7 a, 0.1 + 0.2 b, 9e999 c, NULL d, 'x' || char(9) a";
    assert_string_equal(weft_ok("sql", query).out,
                        "a\tb\tc\td\ta\n7\t0.30000000000000004\tinf\tNULL\tx\\t\n");
    json_t *got = program_json(weft_ok("sql", "--json", query));
    json_t *want =
        json_pack("[{si sf ss sn ss}]", "a", 7, "b", 0.1 + 0.2, "c", "inf", "d", "a:5", "x\t");
    assert_true(json_equal(got, want));
    json_decref(got);
    json_decref(want);
    assert_refused(weft("sql", "DELETE FROM runs"), 1, "may only read");
}

static void stored_text_cannot_steer_the_terminal(void **state)
{
    (void)state;
    const program_result results[] = {
        weft_ok(TRAIN_SMALL, "--steps", "1", "--name", "red\033[31m\xff"),
        weft_ok("runs"),
        weft_ok("show", "1"),
        weft_ok("sql", "SELECT name FROM runs"),
    };
    for (int i = 0; i < WF_COUNT(results); i++) {
        assert_contains(results[i].out, "red\\x1b[31m\\xff");
        assert_null(strchr(results[i].out, '\033'));
    }
    json_decref(program_json(weft_ok("show", "1", "--json")));
}

static void output_that_cannot_be_written_is_a_failure(void **state)
{
    (void)state;
    assert_refused(program_run(&(program_options){.output = "/dev/full"}, WORDS("runs")), 1,
                   "cannot write to standard output");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(help_describes_each_command_and_preset),
        program_test(a_preset_is_profiled_on_data_and_nothing_is_stored),
        program_test(presets_are_listed_with_their_sizes_and_settings),
        program_test(mistake_in_the_words_is_bad_usage),
        program_test(commands_that_only_read_create_no_store),
        program_test(store_is_the_flag_or_else_the_variable),
        program_test(file_that_is_no_store_is_left_as_it_was),
        program_test(sql_prints_exact_values_as_lines_or_json),
        program_test(stored_text_cannot_steer_the_terminal),
        program_test(output_that_cannot_be_written_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
