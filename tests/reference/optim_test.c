#include "tests/support/stepping.h"

#include "src/graph/autodiff.h"
#include "src/nn/layers.h"
#include "src/optim/schedule.h"
#include "tests/support/trial.h"

static double number_at(const json_t *object, const char *key)
{
    return reference_number(json_object_get(object, key));
}

static void check_smoothing(const json_t *file, const json_t *c, const char *layout)
{
    const json_t *expect = json_object_get(c, "expect");
    const wf_names *names = WF_NAMES("token", "vocab");
    wf_tensor *given = reference_tensor(json_object_get(c, "logits"), WF_FLOAT32, names);
    wf_tensor *labels = reference_tensor(json_object_get(c, "labels"), WF_INT32, WF_NAMES("token"));
    wf_tensor *gradient =
        reference_tensor(json_object_get(expect, "grad_logits"), WF_FLOAT32, names);
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_value *logits = wf_constant(g, given);
    const wf_token_loss_spec spec = {"vocab", number_at(c, "label_smoothing"), .padding = 0};
    const wf_token_loss loss = wf_nn_token_loss(g, logits, wf_constant(g, labels), &spec);
    wf_value *outputs[3] = {loss.mean, loss.tokens};
    wf_gradients(g, outputs, NULL, 1, &logits, 1, &outputs[2]);
    wf_tensor *got[3];
    compute_on("all:2", layout, &(wf_request){g, outputs, 3}, NULL, NULL, got);
    const double rel = number_at(json_object_get(file, "tolerance"), "rel");
    const double abs = number_at(json_object_get(file, "tolerance"), "abs");
    assert_close(wf_tensor_get(got[0], 0), number_at(expect, "loss"), rel, abs);
    assert_close(wf_tensor_get(got[1], 0), number_at(expect, "tokens"), 0, 0);
    assert_tensors_close(got[2], gradient, rel, abs);
    wf_tensor *const held[] = {given, labels, gradient, got[0], got[1], got[2]};
    for (int i = 0; i < WF_COUNT(held); i++)
        wf_tensor_unref(held[i]);
    wf_graph_free(g);
}

static void label_smoothing_matches_whole_and_split(void **state)
{
    (void)state;
    json_t *file = reference_read("optim/label_smoothing.json");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_smoothing(file, json_array_get(cases, i), "");
        check_smoothing(file, json_array_get(cases, i), "token:all");
        check_smoothing(file, json_array_get(cases, i), "vocab:all");
    }
    json_decref(file);
}

static void assert_within(const json_t *file, double got, double want)
{
    const json_t *tolerance = json_object_get(file, "tolerance");
    assert_close(got, want, number_at(tolerance, "rel"), number_at(tolerance, "abs"));
}

static void copy_setting(wf_config *config, const json_t *from, const char *name)
{
    wf_error err = {0};
    assert_ok(wf_config_assign_json(config, name, json_object_get(from, name), &err), err);
}

/* Nested lists of any depth as one float64 vector, since Adam treats each element alone. */
static wf_tensor *flattened(const json_t *lists)
{
    wf_names names = {0, {"a", "b", "c", "d"}};
    for (const json_t *list = lists; json_is_array(list); list = json_array_get(list, 0))
        names.count++;
    require(names.count <= 4);
    wf_tensor *nested = reference_tensor(lists, WF_FLOAT64, &names);
    wf_error err = {0};
    wf_tensor *flat = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"i", wf_tensor_count(nested)}),
                                    wf_tensor_data(nested), &err);
    assert_ok(flat, err);
    wf_tensor_unref(nested);
    return flat;
}

static void check_adam(const json_t *file, const json_t *c, int devices)
{
    wf_config *config = preset_config("bench_dense", "optimizer=adam, weight_decay=0");
    copy_setting(config, c, "beta1");
    copy_setting(config, c, "beta2");
    copy_setting(config, c, "epsilon");
    wf_tensor *initial = flattened(json_object_get(c, "param"));
    stepped_vectors s = stepping_start(config, initial, WF_FLOAT32, devices);
    for (size_t t = 0; t < json_array_size(json_object_get(c, "grads")); t++) {
        wf_tensor *gradient = flattened(json_array_get(json_object_get(c, "grads"), t));
        wf_tensor *expected = flattened(json_array_get(json_object_get(c, "expect"), t));
        stepping_step(&s, number_at(c, "lr"), wf_tensor_data(gradient), wf_tensor_data(gradient));
        for (int64_t i = 0; i < wf_tensor_count(expected); i++)
            assert_within(file, stepping_get(&s, "weight", i), wf_tensor_get(expected, i));
        wf_tensor_unref(expected);
        wf_tensor_unref(gradient);
    }
    stepping_clear(&s);
    wf_tensor_unref(initial);
    wf_config_free(config);
}

static void adam_matches_whole_and_split(void **state)
{
    (void)state;
    json_t *file = reference_read("optim/adam.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_adam(file, json_array_get(cases, i), 1);
        check_adam(file, json_array_get(cases, i), 3);
    }
    json_decref(file);
}

static void check_schedule(const json_t *file, const json_t *c, const char *factors)
{
    static const char *const shared[] = {
        "learning_rate_warmup_steps",
        "learning_rate_decay_steps",
        "learning_rate_decay_rate",
        "learning_rate_decay_staircase",
        "train_steps",
        "hidden_size",
    };
    const json_t *hparams = json_object_get(c, "hparams");
    wf_config *config = preset_config(
        "bench_dense", wf_format("learning_rate=1, learning_rate_schedule=%s", factors).text);
    for (int i = 0; i < WF_COUNT(shared); i++)
        copy_setting(config, hparams, shared[i]);
    /* Tensor2Tensor applies this only where the schedule asks for it, and weft always does. */
    if (strstr(factors, "constant"))
        copy_setting(config, hparams, "learning_rate_constant");
    wf_schedule schedule;
    wf_error err = {0};
    assert_ok(wf_schedule_read(&schedule, config, &err), err);
    const json_t *steps = json_object_get(c, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        assert_within(file, wf_schedule_rate(&schedule, reference_number(json_array_get(steps, i))),
                      reference_number(json_array_get(json_object_get(c, "expect"), i)));
    wf_config_free(config);
}

static void schedules_match(void **state)
{
    (void)state;
    json_t *file = reference_read("optim/lr_schedules.json");
    const json_t *cases = json_object_get(file, "cases");
    size_t checked = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        const char *factors = json_string_value(json_object_get(c, "schedule"));
        require(factors);
        if (strstr(factors, "legacy") ||
            number_at(json_object_get(c, "hparams"), "optimizer_multistep_accumulate_steps") != 0)
            continue;
        check_schedule(file, c, factors);
        checked++;
    }
    print_message("checked %zu of %zu: weft has no legacy schedule, and no accumulation\n", checked,
                  json_array_size(cases));
    assert_true(checked > 0);
    json_decref(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(label_smoothing_matches_whole_and_split),
        cmocka_unit_test(adam_matches_whole_and_split),
        cmocka_unit_test(schedules_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
