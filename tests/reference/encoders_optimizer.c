/* BERT's AdamW, and the schedules of BERT and XLNet. */
#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"
#include "tests/reference/encoders_cases.h"
#include "tests/support/stepping.h"

enum { MOST_VALUES = 256 };

static void assert_within(const json_t *file, double got, const json_t *want)
{
    const json_t *tolerance = json_object_get(file, "tolerance");
    assert_close(got, reference_number(want), reference_member(tolerance, "rel"),
                 reference_member(tolerance, "abs"));
}

static wf_config *config_of(const json_t *c, const char *settings, wf_schedule *schedule)
{
    static const char *const names[][2] = {{"lr", "learning_rate"},
                                           {"total_steps", "train_steps"},
                                           {"warmup_steps", "warmup_steps"},
                                           {"min_lr_ratio", "min_lr_ratio"}};
    wf_config *config = preset_config("bench_dense", settings);
    wf_error err = {0};
    for (int i = 0; i < WF_COUNT(names); i++) {
        const json_t *value = json_object_get(c, names[i][0]);
        assert_ok(!value || wf_config_assign_json(config, names[i][1], value, &err), err);
    }
    assert_ok(wf_schedule_read(schedule, config, &err), err);
    return config;
}

static void check_schedule(const json_t *file, const json_t *c, const char *settings)
{
    wf_schedule schedule;
    wf_config_free(config_of(c, settings, &schedule));
    const json_t *steps = json_object_get(c, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        assert_within(file, wf_schedule_rate(&schedule, reference_number(json_array_get(steps, i))),
                      json_array_get(json_object_get(c, "expect"), i));
}

/* Both stepped tensors hold the kernel and then the bias. Each has zeros for a gradient where the
 * other's values are, so their norm is the case's. */
static int64_t read_part(const json_t *holder, bool bias, double *values)
{
    const json_t *part = json_object_get(holder, bias ? "bias" : "kernel");
    const size_t first = bias ? json_array_size(json_object_get(holder, "kernel")) : 0;
    require(first + json_array_size(part) <= MOST_VALUES);
    for (size_t i = 0; i < json_array_size(part); i++)
        values[first + i] = reference_number(json_array_get(part, i));
    return (int64_t)(first + json_array_size(part));
}

static void check_values(const json_t *file, const stepped_tensors *s, const json_t *expect)
{
    const json_t *kernel = json_object_get(expect, "kernel");
    const json_t *bias = json_object_get(expect, "bias");
    const size_t first = json_array_size(kernel);
    for (size_t i = 0; i < first; i++)
        assert_within(file, stepping_get(s, "weight", (int64_t)i), json_array_get(kernel, i));
    for (size_t i = 0; i < json_array_size(bias); i++)
        assert_within(file, stepping_get(s, "bias", (int64_t)(first + i)), json_array_get(bias, i));
}

static void check_steps(const json_t *file, const json_t *c, const char *mesh, const char *layout)
{
    wf_schedule schedule;
    wf_config *config = config_of(c, WF_BERT_OPTIMIZER, &schedule);
    double values[MOST_VALUES];
    read_part(c, false, values);
    const int64_t count = read_part(c, true, values);
    wf_error err = {0};
    wf_tensor *initial = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"a", count}), values, &err);
    assert_ok(initial, err);
    stepped_tensors s = stepping_start(config, initial, WF_FLOAT32, mesh, layout);
    const json_t *gradients = json_object_get(c, "gradients");
    for (size_t t = 0; t < json_array_size(gradients); t++) {
        double kernel[MOST_VALUES] = {0};
        double bias[MOST_VALUES] = {0};
        read_part(json_array_get(gradients, t), false, kernel);
        read_part(json_array_get(gradients, t), true, bias);
        stepping_step(&s, wf_schedule_rate(&schedule, (double)t), kernel, bias);
        check_values(file, &s, json_array_get(json_object_get(c, "expect"), t));
    }
    stepping_clear(&s);
    wf_tensor_unref(initial);
    wf_config_free(config);
}

void adamw_and_the_schedules_match_whole_and_split(void **state)
{
    (void)state;
    json_t *file = reference_read("encoders/adamw.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        const char *kind = json_string_value(json_object_get(c, "kind"));
        if (wf_same(kind, "bert_schedule")) {
            check_schedule(file, c, WF_BERT_OPTIMIZER);
        } else if (wf_same(kind, "xlnet_schedule")) {
            check_schedule(file, c, WF_XLNET_OPTIMIZER);
        } else {
            assert_string_equal(kind, "bert_adamw");
            check_steps(file, c, "", "");
            check_steps(file, c, "x:4", "a:x");
        }
    }
    json_decref(file);
}
