#include "src/agents/advantages.h"
#include "tests/reference/agents_cases.h"

static wf_tensor *table_of(const json_t *object, const char *key, wf_dtype dtype)
{
    return reference_tensor(json_object_get(object, key), dtype, WF_NAMES("step", "game"));
}

static void check_case(const json_t *c, double tolerance)
{
    wf_error err = {0};
    wf_tensor *rewards = table_of(c, "rewards", WF_FLOAT32);
    wf_tensor *done = table_of(c, "dones", WF_UINT8);
    wf_tensor *values = table_of(c, "values", WF_FLOAT32);
    const wf_shape *shape = wf_tensor_shape(rewards);
    wf_tensor *advantages = wf_tensor_new(WF_FLOAT32, shape, NULL, &err);
    wf_tensor *returns = wf_tensor_new(WF_FLOAT32, shape, NULL, &err);
    assert_ok(advantages && returns, err);
    const wf_trajectories played = {shape->dims[0].size, shape->dims[1].size,
                                    wf_tensor_data(rewards), wf_tensor_data(done),
                                    wf_tensor_data(values)};
    wf_advantages(&played, reference_member(c, "gamma"), reference_member(c, "gae_lambda"),
                  wf_tensor_edit(advantages), wf_tensor_edit(returns));

    wf_tensor *want_advantages = table_of(json_object_get(c, "expect"), "advantages", WF_FLOAT32);
    wf_tensor *want_returns = table_of(json_object_get(c, "expect"), "returns", WF_FLOAT32);
    assert_tensors_close(advantages, want_advantages, 0, tolerance);
    assert_tensors_close(returns, want_returns, 0, tolerance);
    wf_tensor *const held[] = {rewards,         done,        values, advantages, returns,
                               want_advantages, want_returns};
    for (int i = 0; i < WF_COUNT(held); i++)
        wf_tensor_unref(held[i]);
}

void advantages_match(void **state)
{
    (void)state;
    json_t *file = reference_read("agents/gae.json");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check_case(json_array_get(cases, i),
                   reference_member(json_object_get(file, "tolerance"), "abs"));
    json_decref(file);
}
