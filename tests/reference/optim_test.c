#include "tests/support/stepping.h"

#include <math.h>

#include "src/graph/autodiff.h"
#include "src/models/family.h"
#include "src/nn/layers.h"
#include "src/optim/schedule.h"
#include "tests/support/trial.h"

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
    const wf_token_loss_spec spec = {"vocab", reference_member(c, "label_smoothing"), .padding = 0};
    const wf_token_loss loss = wf_nn_token_loss(g, logits, wf_constant(g, labels), &spec);
    wf_value *outputs[3] = {loss.mean, loss.tokens};
    wf_gradients(g, outputs, NULL, 1, &logits, 1, &outputs[2]);
    wf_tensor *got[3];
    compute_on("all:2", layout, &(wf_request){g, outputs, 3}, NULL, NULL, got);
    const double rel = reference_member(json_object_get(file, "tolerance"), "rel");
    const double abs = reference_member(json_object_get(file, "tolerance"), "abs");
    assert_close(wf_tensor_get(got[0], 0), reference_member(expect, "loss"), rel, abs);
    assert_close(wf_tensor_get(got[1], 0), reference_member(expect, "tokens"), 0, 0);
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
    assert_close(got, want, reference_member(tolerance, "rel"), reference_member(tolerance, "abs"));
}

static void copy_setting(wf_config *config, const json_t *from, const char *name)
{
    wf_error err = {0};
    assert_ok(wf_config_assign_json(config, name, json_object_get(from, name), &err), err);
}

/* Nested lists of any depth, with the dimensions a, b, c and d. */
static wf_tensor *tensor_of(const json_t *lists)
{
    wf_names names = {0, {"a", "b", "c", "d"}};
    for (const json_t *list = lists; json_is_array(list); list = json_array_get(list, 0))
        names.count++;
    require(names.count <= 4);
    return reference_tensor(lists, WF_FLOAT64, &names);
}

/* The config's schedule gives the rates. */
static void check_steps(const json_t *file, const json_t *c, const wf_config *config,
                        const char *mesh, const char *layout)
{
    wf_schedule schedule;
    wf_error err = {0};
    assert_ok(wf_schedule_read(&schedule, config, &err), err);
    wf_tensor *initial = tensor_of(json_object_get(c, "param"));
    stepped_tensors s = stepping_start(config, initial, WF_FLOAT32, mesh, layout);
    for (size_t t = 0; t < json_array_size(json_object_get(c, "grads")); t++) {
        wf_tensor *gradient = tensor_of(json_array_get(json_object_get(c, "grads"), t));
        wf_tensor *expected = tensor_of(json_array_get(json_object_get(c, "expect"), t));
        stepping_step(&s, wf_schedule_rate(&schedule, (double)t), wf_tensor_data(gradient),
                      wf_tensor_data(gradient));
        for (int64_t i = 0; i < wf_tensor_count(expected); i++)
            assert_within(file, stepping_get(&s, "weight", i), wf_tensor_get(expected, i));
        wf_tensor_unref(expected);
        wf_tensor_unref(gradient);
    }
    stepping_clear(&s);
    wf_tensor_unref(initial);
}

static void check_optimizer(const char *path, wf_config *(*configure)(const json_t *c))
{
    static const char *const arrangements[][2] = {
        {"", ""},       {"x:3", "a:x"},         {"x:3", "b:x"},
        {"x:2", "c:x"}, {"x:2;y:2", "a:x;b:y"}, {"x:2;y:2", "b:x;c:y"},
    };
    json_t *file = reference_read(path);
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        wf_config *config = configure(c);
        for (int j = 0; j < WF_COUNT(arrangements); j++)
            check_steps(file, c, config, arrangements[j][0], arrangements[j][1]);
        wf_config_free(config);
    }
    json_decref(file);
}

static wf_config *adam_of(const json_t *c)
{
    wf_config *config = preset_config("bench_dense", "optimizer=adam, weight_decay=0");
    for (const char *const *name = WF_WORDS("lr", "beta1", "beta2", "epsilon"); *name; name++)
        copy_setting(config, c, *name);
    return config;
}

static wf_config *adafactor_of(const json_t *c)
{
    const char *const *const names =
        WF_WORDS("decay_type", "memory_exponent", "beta1", "beta2", "clipping_threshold",
                 "factored", "multiply_by_parameter_scale");
    wf_config *config = preset_config(
        "bench_dense", "optimizer=Adafactor, weight_decay=0, adafactor_clipping_threshold=0");
    wf_error err = {0};
    for (const char *const *name = names; *name; name++) {
        const json_t *value = json_object_get(c, *name);
        const wf_phrase setting = wf_format("optimizer_adafactor_%s", *name);
        assert_ok(json_is_null(value) || wf_config_assign_json(config, setting.text, value, &err),
                  err);
    }
    if (json_is_null(json_object_get(c, "lr")))
        assert_ok(wf_config_set(config, "lr=1, learning_rate_schedule=adafactor", &err), err);
    else
        copy_setting(config, c, "lr");
    return config;
}

static void adam_matches_whole_and_split(void **state)
{
    (void)state;
    check_optimizer("optim/adam.json", adam_of);
}

static void adafactor_matches_whole_and_split(void **state)
{
    (void)state;
    check_optimizer("optim/adafactor.json", adafactor_of);
}

/* Tensor2Tensor has two rates, each of which only one factor reads. Weft's one scales all. */
static double joint_rate(const json_t *hparams, const char *factors)
{
    return (strstr(factors, "constant") ? reference_member(hparams, "learning_rate_constant") : 1) *
           (strstr(factors, "legacy") ? reference_member(hparams, "learning_rate") : 1);
}

static wf_schedule schedule_of(const json_t *c)
{
    const char *factors = json_string_value(json_object_get(c, "schedule"));
    json_t *hparams = json_deep_copy(json_object_get(c, "hparams"));
    require(factors && hparams);
    json_object_set_new(hparams, "learning_rate", json_real(joint_rate(hparams, factors)));
    json_object_del(hparams, "learning_rate_constant");
    json_object_set_new(hparams, "learning_rate_schedule", json_string(factors));
    wf_config *config = preset_config("bench_dense", "");
    wf_schedule schedule;
    wf_error err = {0};
    assert_ok(wf_config_load(config, hparams, &err) && wf_schedule_read(&schedule, config, &err),
              err);
    wf_config_free(config);
    json_decref(hparams);
    return schedule;
}

/* The file counts batches, and a schedule counts steps, which may be of several. */
static void check_schedule(const json_t *file, const json_t *c, wf_schedule schedule)
{
    const double batches = fmax(
        reference_member(json_object_get(c, "hparams"), "optimizer_multistep_accumulate_steps"), 1);
    const json_t *steps = json_object_get(c, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        assert_within(
            file, wf_schedule_rate(&schedule, reference_number(json_array_get(steps, i)) / batches),
            reference_number(json_array_get(json_object_get(c, "expect"), i)));
}

/* A case may be one of Tensor2Tensor's presets, of which weft has some. */
static void check_preset(const json_t *file, const json_t *c)
{
    const char *name = json_string_value(json_object_get(c, "preset"));
    wf_error err = {0};
    if (!name || !wf_registry_find(wf_presets(), name, &err))
        return;
    wf_config *config = preset_config(name, "");
    wf_schedule schedule;
    assert_ok(wf_schedule_read(&schedule, config, &err), err);
    check_schedule(file, c, schedule);
    wf_config_free(config);
}

static void schedules_match(void **state)
{
    (void)state;
    json_t *file = reference_read("optim/lr_schedules.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        check_schedule(file, c, schedule_of(c));
        check_preset(file, c);
    }
    json_decref(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(label_smoothing_matches_whole_and_split),
        cmocka_unit_test(adam_matches_whole_and_split),
        cmocka_unit_test(adafactor_matches_whole_and_split),
        cmocka_unit_test(schedules_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
