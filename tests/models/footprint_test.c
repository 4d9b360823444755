/* The memory that training takes, and what is said when there is too little. */
#include "tests/support/training.h"

#include <sys/stat.h>

#include "src/base/quota.h"
#include "src/models/footprint.h"
#include "tests/support/program.h"

#define MIB ((int64_t)1 << 20)

static int64_t bytes_at(const json_t *memory, const char *key)
{
    return json_integer_value(json_object_get(memory, key));
}

static wf_memory_need need_of(const wf_config *config, const char *mesh, const char *layout)
{
    wf_error err = {0};
    json_t *plan = wf_train_plan(
        config, &(wf_train_options){.where.mesh = mesh, .where.layout = layout}, NULL, &err);
    assert_ok(plan, err);
    const json_t *memory = json_object_get(plan, "memory");
    const wf_memory_need need = {bytes_at(memory, "weights"), bytes_at(memory, "state"),
                                 bytes_at(memory, "working")};
    assert_int_equal(bytes_at(memory, "total"), wf_memory_total(&need));
    json_decref(plan);
    return need;
}

static void plan_counts_each_copy_of_the_weights_and_the_state_once(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_config *config = preset_config("bench_dense", "num_layers=1");
    const int64_t bytes = 4 * wf_train_parameter_count(config, &err);
    const wf_memory_need adam = need_of(config, "data:3", "batch:data");
    assert_int_equal(adam.weights, 3 * bytes);
    assert_int_equal(adam.state, 2 * bytes);
    assert_true(need_of(config, "model:3", "d_ff:model").weights < 2 * bytes);

    assert_ok(wf_config_set(config, "batch_size=4, accumulate_steps=4", &err), err);
    const wf_memory_need in_parts = need_of(config, "data:3", "batch:data");
    assert_in_range(in_parts.state, 3 * bytes, 3 * bytes + 1024);
    assert_true(in_parts.working < adam.working);

    assert_ok(wf_config_set(config, "accumulate_steps=1, optimizer=adafactor", &err), err);
    assert_true(need_of(config, "", "").state < bytes / 10);
    wf_config_free(config);
}

static double figure_of(const char *overrides, const char *key)
{
    wf_error err = {0};
    wf_config *config = preset_config("moe_tiny", "num_experts=16, d_ff=2048, num_layers=4");
    assert_ok(wf_config_set(config, overrides, &err), err);
    const wf_train_options options = {.where.mesh = "data:2",
                                      .where.layout = "batch:data;experts:data"};
    json_t *plan = wf_train_plan(config, &options, NULL, &err);
    assert_ok(plan, err);
    const json_t *device = json_array_get(json_object_get(plan, "devices"), 1);
    const double figure = json_number_value(json_object_get(device, key));
    json_decref(plan);
    wf_config_free(config);
    return figure;
}

static void experts_cost_only_the_rows_that_they_have_room_for(void **state)
{
    (void)state;
    const double one = figure_of("router=mixtral, moe_k=1", "flops");
    const double two = figure_of("router=mixtral", "flops");
    assert_true(two > 1.5 * one);
    assert_close(figure_of("router=expert_choice", "flops"), two, 0.01, 0);
    assert_close(figure_of("router=mixtral, capacity_factor=0.5", "flops"), one, 0.01, 0);
    assert_close(figure_of("router=mixtral, capacity_factor=3", "flops"), two, 0.01, 0);
    assert_true(figure_of("router=expert_choice", "working_bytes") <
                figure_of("router=expert_choice, capacity_factor=16", "working_bytes") / 3);
}

static void the_advised_batch_fits_and_keeps_the_size_of_a_step(void **state)
{
    (void)state;
    wf_config *config = preset_config("bench_dense", "num_layers=1, batch_size=512");
    const wf_memory_need need = need_of(config, "data:2", "batch:data");
    wf_error err = {0};
    wf_graph *g = wf_model_build(config, true, &err);
    assert_ok(g && wf_check_footprint(&need, wf_memory_total(&need), g, config, &err), err);
    assert_false(wf_check_footprint(&need, 200 * MIB, g, config, &err));
    assert_contains(err.message, wf_format_bytes(wf_memory_total(&need)).text);
    assert_contains(err.message, "but there is 200.0 MiB");

    const char *advice = strstr(err.message, "batch_size=");
    require(advice);
    const wf_phrase settings = wf_format("%.*s", (int)strcspn(advice, ";"), advice);
    assert_ok(wf_config_set(config, settings.text, &err), err);
    const wf_memory_need smaller = need_of(config, "data:2", "batch:data");
    assert_in_range(wf_memory_total(&smaller), 100 * MIB, 200 * MIB);
    assert_int_equal(wf_config_integer(config, "batch_size") *
                         wf_config_integer(config, "accumulate_steps"),
                     512);
    wf_graph_free(g);
    wf_config_free(config);
}

static void a_model_of_terabytes_is_refused_and_leaves_no_record(void **state)
{
    (void)state;
    training t = {0};
    assert_false(
        train_small(&t, "hidden_size=65536, d_ff=1048576, num_experts=64",
                    (wf_train_options){1, .where.mesh = "data:2", .where.layout = "batch:data"}));
    for (const char *const *part = WF_WORDS("TiB of memory (weights", "2 copies of the weights",
                                            "optimizer=adafactor", "narrower or shallower");
         *part; part++)
        assert_contains(t.error.message, *part);
    assert_false(t.begun);
    training_clear(&t);
}

static int64_t quota_of(const char *membership)
{
    scratch_write("membership", membership);
    return wf_memory_quota(scratch_path("membership").text, scratch_path("groups").text);
}

static void the_tightest_control_group_above_a_process_limits_it(void **state)
{
    (void)state;
    for (const char *const *folder = WF_WORDS("groups", "groups/a", "groups/a/b", "groups/memory");
         *folder; folder++)
        require(mkdir(scratch_path(*folder).text, 0700) == 0);
    scratch_write("groups/a/b/memory.max", "max\n");
    assert_int_equal(quota_of("0::/a/b\n"), INT64_MAX);
    scratch_write("groups/a/memory.max", "3000\n");
    scratch_write("groups/memory.max", "5000\n");
    assert_int_equal(quota_of("0::/a/b\n"), 3000);
    assert_int_equal(quota_of("0::/elsewhere\n"), 5000);
    scratch_write("groups/memory/memory.limit_in_bytes", "2000\n");
    assert_int_equal(quota_of("5:cpu:/a\n4:memory:/docker/1f\n0::/\n"), 2000);
    assert_int_equal(quota_of("nonsense"), INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plan_counts_each_copy_of_the_weights_and_the_state_once),
        cmocka_unit_test(experts_cost_only_the_rows_that_they_have_room_for),
        cmocka_unit_test(the_advised_batch_fits_and_keeps_the_size_of_a_step),
        cmocka_unit_test(a_model_of_terabytes_is_refused_and_leaves_no_record),
        cmocka_unit_test(the_tightest_control_group_above_a_process_limits_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
