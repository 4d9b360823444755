/* Plugins as the program's users meet them. */
#include <sys/stat.h>

#include "src/base/text.h"
#include "tests/plugins/built.h"
#include "tests/support/mpirun.h"

#define WITH_SAMPLE "--plugin", BUILT("sample")
#define TRAIN "train", "moe_wee_pair", "--data", "sums", "--steps", "2", "--mesh", "data:1"
#define NEEDED "the run needs the plugin 'sample' (version 1.0); load it with --plugin"

static void refused(program_result result, const char *reason)
{
    assert_contains(assert_status(result, 1).err, reason);
}

static program_result list_with(const char *path)
{
    wf_text variable = {0};
    wf_text_add(&variable, "WEFT_PLUGIN_PATH=%s", path);
    const program_result result =
        program_run(&(program_options){.variable = wf_text_string(&variable)}, WORDS("plugins"));
    wf_text_clear(&variable);
    return result;
}

static void nothing_loads_from_the_current_folder_unasked(void **state)
{
    (void)state;
    require(mkdir(scratch_path("plugins").text, 0700) == 0);
    copy_file(BUILT("sample"), "plugins/catch.so", SIZE_MAX);
    copy_file(BUILT("sample"), "sample.so", SIZE_MAX);
    assert_null(strstr(weft_ok("plugins").out, "sample"));
    assert_null(strstr(assert_status(list_with("::"), 0).out, "sample"));
    refused(list_with("."), "WEFT_PLUGIN_PATH: '.' is not an absolute path");
    refused(list_with(WF_TEST_PLUGINS "/early.so:sample.so"),
            "'sample.so' is not an absolute path");
    assert_contains(weft_ok("plugins", "--plugin", "sample.so").out, "preset moe_wee");
}

static void the_variable_and_the_flag_take_files_and_folders(void **state)
{
    (void)state;
    require(mkdir(scratch_path("mine").text, 0700) == 0);
    copy_file(BUILT("sample"), "mine/a.so", SIZE_MAX);
    scratch_write("mine/notes.txt", "no plugin");
    wf_text both = {0};
    wf_text_add(&both, ":%s:%s", scratch_path("mine").text, BUILT("early"));
    const char *listed = assert_status(list_with(wf_text_string(&both)), 0).out;
    wf_text_clear(&both);
    assert_contains(listed, "environment countdown");
    assert_contains(listed, "environment early");
    assert_string_equal(weft_ok("--plugin=mine", "plugins", "--plugin", BUILT("early")).out,
                        listed);
    refused(list_with(BUILT("alien")), "version 2 of the plugin ABI");
    assert_string_equal(weft_ok("-e", "local p = plugin('mine/a.so') print(p.name, p.bundled, "
                                      "p.adds[1].kind, #plugin('mine'), plugins()[1].bundled)")
                            .out,
                        "sample\tfalse\tenvironment\t1\ttrue\n");
}

static void rows_are_in_help_and_listings(void **state)
{
    (void)state;
    assert_contains(weft_ok("help", WITH_SAMPLE).out, "Hardly a model.");
    assert_contains(weft_ok("help", "sample", WITH_SAMPLE).out, "hook input_bytes");
    assert_contains(weft_ok("help", "input_bytes", WITH_SAMPLE).out, "Bytes that came in.");
    const char *preset = weft_ok("help", "moe_wee_pair", WITH_SAMPLE).out;
    assert_contains(preset, "batch_size=2 ");
    assert_contains(preset, "hidden_size=16 ");
    assert_contains(preset, "optimizer=adamw ");
    assert_contains(weft_ok("data", "doubles", WITH_SAMPLE).out, "train 200, val 40");
    assert_contains(weft_ok("data", "shades", WITH_SAMPLE).out, "2 classes: dark, light");
}

static void data_sets_train_and_hooks_measure(void **state)
{
    (void)state;
    weft_ok("train", "translate_tiny", "--data", "doubles", "--steps", "1", "--hparams",
            "hidden_size=16,d_ff=16,vocab_size=300,batch_tokens=64,eval_examples=4", WITH_SAMPLE);
    assert_contains(weft_ok("decode", "1", "--prompt", "twice 4", "--hooks", "input_bytes",
                            "--json", WITH_SAMPLE)
                        .out,
                    "\"input_bytes\": 7");
    refused(weft("decode", "1", "--split", "val", "--hooks", "input_bytes", WITH_SAMPLE),
            "the hook input_bytes failed: too much to count");
    const char *code =
        "local net = nn.model(function(b)\n"
        "  local x = nn.flatten(b.image / 100 - 1)\n"
        "  return nn.cross_entropy(nn.dense('out', x, {to = b.label}), b.label) end)\n"
        "local run = train(net, data.images('shades'), {steps = 30, learning_rate = 0.1})\n"
        "print(run:metric('eval/loss').last < 0.05)";
    assert_string_equal(weft_ok("-e", code, WITH_SAMPLE).out, "true\n");
}

static void run_records_only_the_plugins_that_it_used(void **state)
{
    (void)state;
    weft_ok(TRAIN, WITH_SAMPLE, "--plugin", BUILT("early"));
    json_t *shown = program_json(weft_ok("show", "1", "--json"));
    json_t *expected = json_pack("{ss}", "sample", "1.0");
    assert_true(json_equal(json_object_get(shown, "plugins"), expected));
    json_decref(expected);
    json_decref(shown);
    assert_contains(weft_ok("show", "1").out, "sample 1.0 (not loaded)");
    assert_contains(weft_ok("rerun", "1", WITH_SAMPLE).out, "identical");
    weft_ok("train", "ppo_tiny", "--data", "countdown", "--steps", "1", WITH_SAMPLE);
    refused(weft("rerun", "2"), NEEDED);
    refused(weft("evaluate", "2"), NEEDED);
    weft_ok("train", "ppo_hasty", "--data", "countdown", "--steps", "1", WITH_SAMPLE);
    refused(weft("evaluate", "3", "--game", "catch"), NEEDED);
}

static void computing_needs_the_plugin_and_looking_does_not(void **state)
{
    (void)state;
    weft_ok(TRAIN, WITH_SAMPLE); /* Its command, with the path, is in the store. */
    refused(weft("rerun", "1"), NEEDED);
    refused(weft("resume", "1", "--steps", "3"), NEEDED);
    refused(weft("fork", "1"), NEEDED);
    refused(weft("decode", "1", "--prompt", "a"), NEEDED);
    refused(weft("predict", "1"), NEEDED);
    refused(weft("export", "1", "all.db", "--with-data"), NEEDED);
    weft_ok("replay", "1", "--to", "replay.png");
    weft_ok("export", "1", "metrics.csv");
    weft_ok("export", "1", "copy.db");
    assert_contains(weft_ok("import", "copy.db", "--db", "other.db").err, "checked only in part");
    assert_contains(weft_ok("check", "--db", "other.db").err, "checked only in part");
    weft_ok("resume", "1", "--steps", "3", "--db", "other.db", WITH_SAMPLE);
}

static void another_version_is_reported(void **state)
{
    (void)state;
    const char *change = "version 2.0 of the plugin 'sample', not 1.0";
    weft_ok(TRAIN, WITH_SAMPLE);
    assert_contains(weft_ok("rerun", "1", "--plugin", BUILT("sample_2")).out, change);
    assert_contains(weft_ok("fork", "1", "--steps", "3", "--plugin", BUILT("sample_2")).err,
                    change);
    assert_contains(weft_ok("show", "2", WITH_SAMPLE).out, "sample 2.0 (1.0 is loaded)");
    assert_contains(weft_ok("resume", "1", "--steps", "3", "--plugin", BUILT("sample_2")).err,
                    change);
    const char *shown = weft_ok("show", "1", WITH_SAMPLE).out;
    assert_contains(shown, "the plugin sample 1.0\n");
    assert_contains(shown, "the plugin sample 2.0 (1.0 is loaded)");
    assert_contains(weft_ok("rerun", "1", WITH_SAMPLE).out,
                    "version 1.0 of the plugin 'sample', not 2.0");
}

static void nothing_new_loads_beside_a_run_in_the_background(void **state)
{
    (void)state;
    scratch_write("busy.lua",
                  "local run = train('moe_wee', 'sums', {steps = 1e9, background = true})\n"
                  "plugin(arg[1])\n"
                  "print(pcall(plugin, arg[2]))\n"
                  "run:stop()\n"
                  "print(plugin(arg[2]).version)");
    assert_contains(weft_ok("run", "busy.lua", BUILT("sample"), BUILT("early"), WITH_SAMPLE).out,
                    "run 1 is in the background; wait for it or stop it first\n0.1\n");
}

static void other_ranks_load_what_the_first_has(void **state)
{
    (void)state;
    skip_without_mpi();
    copy_file(BUILT("sample"), "gone.so", SIZE_MAX);
    const char *code = "local function go() return train('moe_wee', 'sums', {steps = 2, mesh = "
                       "'data:2'}) end\n"
                       "plugin('gone.so') os.rename('gone.so', 'away') print(pcall(go))\n"
                       "os.rename('away', 'gone.so') print(go().step)";
    const char *out = weft_ranks_ok(2, "-e", code).out;
    assert_contains(out, "rank 1 (on ");
    assert_contains(out, "each rank loads it itself");
    assert_contains(out, "\n2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_loads_from_the_current_folder_unasked),
        cmocka_unit_test(the_variable_and_the_flag_take_files_and_folders),
        cmocka_unit_test(rows_are_in_help_and_listings),
        cmocka_unit_test_setup(data_sets_train_and_hooks_measure, remove_store),
        cmocka_unit_test_setup(run_records_only_the_plugins_that_it_used, remove_store),
        cmocka_unit_test_setup(computing_needs_the_plugin_and_looking_does_not, remove_store),
        cmocka_unit_test_setup(another_version_is_reported, remove_store),
        cmocka_unit_test_setup(nothing_new_loads_beside_a_run_in_the_background, remove_store),
        cmocka_unit_test_setup(other_ranks_load_what_the_first_has, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
