/* Leaving the layout of a run to the search, and planning for other machines. */
#include "tests/support/training.h"

#include "tests/support/machines.h"
#include "tests/support/program.h"

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_t *plan_of(const char *preset, const char *overrides, wf_arrangement where)
{
    wf_error err = {0};
    wf_config *config = preset_config(preset, overrides);
    json_t *plan = wf_train_plan(config, &(wf_train_options){.where = where}, NULL, &err);
    assert_ok(plan, err);
    wf_config_free(config);
    return plan;
}

static void a_run_records_the_choice_and_resumes_without_a_search(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 4);
    training found = {0};
    training one = {0};
    assert_ok(train_small(&found, "", (wf_train_options){2, .where = {"3", .machine = &machine}}),
              found.error);
    assert_ok(train_small(&one, "", (wf_train_options){3, .where = {"", ""}}), one.error);
    assert_contains(found.recipe.mesh, ":3");
    assert_contains(wf_text_string(&found.notes), "The fastest of");
    assert_contains(
        wf_text_string(&found.notes),
        wf_format("using mesh %s and layout %s\n", found.recipe.mesh, found.recipe.layout).text);
    wf_text_clear(&found.notes);
    assert_ok(training_resume(&found, 3), found.error);
    assert_null(strstr(wf_text_string(&found.notes), "fastest"));
    assert_close(training_metric(&found, "loss", 3), training_metric(&one, "loss", 3), 1e-4, 0);
    training_clear(&found);
    training_clear(&one);
}

static void one_example_is_split_by_its_layers_and_many_by_the_batch(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 2);
    const wf_arrangement where = {"x:2", "auto", .machine = &machine};
    json_t *many = plan_of("bench_dense", "num_hidden_layers=1, batch_size=64", where);
    assert_string_equal(string_at(many, "layout"), "batch:x");
    json_t *one = plan_of("bench_dense", "num_hidden_layers=1, batch_size=1, length=16", where);
    assert_contains(string_at(one, "layout"), "d_ff:x");
    assert_contains(string_at(one, "layout"), "heads:x");
    const json_t *best = json_array_get(json_object_get(json_object_get(one, "search"), "best"), 0);
    assert_close(number_at(best, "seconds"), number_at(json_object_get(one, "estimate"), "seconds"),
                 0, 0);
    const json_t *last = json_array_get(json_object_get(one, "devices"), 1);
    assert_close(number_at(best, "memory"),
                 number_at(last, "variable_bytes") + number_at(last, "working_bytes"), 0, 0);
    json_decref(many);
    json_decref(one);
}

static void the_setting_auto_means_what_the_option_does(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 2);
    const wf_arrangement where = {.machine = &machine};
    json_t *usual = plan_of("mtf_image_transformer_single", "", where);
    json_t *searched = plan_of("mtf_image_transformer_single", "default_layout=auto", where);
    assert_null(json_object_get(usual, "search"));
    assert_non_null(json_object_get(searched, "search"));
    assert_contains(string_at(searched, "mesh"), ":2");
    json_decref(usual);
    json_decref(searched);
}

static void a_plan_for_a_thousand_devices_has_figures_for_a_few(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(64, 16);
    json_t *plan = plan_of("bench_dense", "num_hidden_layers=1, batch_size=4096",
                           (wf_arrangement){.machine = &machine});
    const json_t *devices = json_object_get(plan, "devices");
    const json_t *estimate = json_object_get(plan, "estimate");
    assert_int_equal(json_array_size(devices), 1024);
    assert_null(json_object_get(json_array_get(devices, 1), "flops"));
    const json_t *last = json_array_get(devices, 1023);
    assert_close(number_at(estimate, "rank_memory"),
                 16 * (number_at(last, "variable_bytes") + number_at(last, "working_bytes")), 0, 0);
    assert_close(number_at(estimate, "efficiency"),
                 number_at(estimate, "one_device_seconds") / number_at(estimate, "seconds") / 1024,
                 1e-12, 0);
    assert_true(number_at(estimate, "efficiency") < 1 && number_at(estimate, "network_bytes") > 0);
    json_decref(plan);
}

static void the_shell_labels_estimates_and_refuses_half_a_network(void **state)
{
    (void)state;
    const char *text =
        weft_ok("plan", "next_frame_tiny", "--ranks", "2", "--cores", "3", "--bandwidth", "10Gbit",
                "--latency", "50us", "--gflops", "40", "--memory", "1GiB", "--mesh", "6")
            .out;
    assert_contains(text, "Estimates for a machine as described, not measurements");
    assert_contains(text, "2 ranks, each with 3 cores at 40 GFLOP/s and 1.0 GiB");
    assert_contains(text, "1.25 GB/s from each, with a latency of 50.0 µs");
    assert_contains(text, "The fastest of");
    assert_contains(assert_status(weft("plan", "moe_tiny", "--ranks", "2"), 2).err, "give both");
    assert_contains(
        assert_status(weft("plan", "next_frame_tiny", "--mesh", "2", "--memory-limit", "1K"), 1)
            .err,
        "the least found is");
}

/* Whatever this machine's speeds, a few numbers are not worth a meeting. */
static void chains_of_a_small_model_are_dealt_out_and_a_rerun_repeats_that(void **state)
{
    (void)state;
    const program_result run =
        weft_ok("-e", "m = joint.named{w = dist.normal(0, 1):over{i = 3}} "
                      "infer(m, {mesh = 2, chains = 2, warmup = 20, draws = 10})");
    assert_contains(run.err, "using mesh chain:2 and layout chain:chain");
    assert_null(strstr(weft_ok("rerun", "last").err, "fastest"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_records_the_choice_and_resumes_without_a_search),
        cmocka_unit_test(one_example_is_split_by_its_layers_and_many_by_the_batch),
        cmocka_unit_test(the_setting_auto_means_what_the_option_does),
        cmocka_unit_test(a_plan_for_a_thousand_devices_has_figures_for_a_few),
        cmocka_unit_test(the_shell_labels_estimates_and_refuses_half_a_network),
        cmocka_unit_test(chains_of_a_small_model_are_dealt_out_and_a_rerun_repeats_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
