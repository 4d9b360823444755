#include "src/models/next_frame_sequel.h"

#include <inttypes.h>

#include "src/graph/build.h"

bool wf_check_decodes_differ(int64_t decodes, double temperature, wf_error *err)
{
    return decodes == 1 || temperature > 0 ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "at a temperature of 0 all %" PRId64 " decodes would be the same; give a "
                      "temperature too, such as 0.5",
                      decodes);
}

static bool add_feed(wf_sequel *sequel, const wf_value *input, wf_error *err)
{
    wf_tensor *t = wf_tensor_new(input->dtype, &input->shape, NULL, err);
    const bool ok = t && wf_bundle_put(&sequel->feeds, wf_value_name(input), t, err);
    if (ok && wf_same(wf_value_name(input), "temperature") && wf_tensor_count(t) > 0)
        wf_element_set(input->dtype, wf_tensor_edit(t), 0, sequel->temperature);
    wf_tensor_unref(t);
    return ok;
}

/* A stored graph may come from anywhere, and its sizes decide what is copied. */
static bool is_predictor(const wf_sequel *sequel, const wf_value *next)
{
    const wf_tensor *frames = wf_bundle_get(&sequel->feeds, "frames");
    const wf_tensor *actions = wf_bundle_get(&sequel->feeds, "actions");
    if (!next || !frames || next->dtype != WF_UINT8 || wf_tensor_dtype(frames) != WF_UINT8)
        return false;
    const wf_shape *window = wf_tensor_shape(frames);
    const wf_dim *dims = window->dims;
    return window->rank == 5 && dims[1].size >= sequel->inputs && dims[4].size == 3 &&
           wf_shape_count(window) > 0 &&
           wf_shape_equal(&next->shape, WF_SHAPE(dims[0], dims[2], dims[3], dims[4])) &&
           (!actions || (wf_tensor_dtype(actions) == WF_INT32 &&
                         wf_shape_equal(wf_tensor_shape(actions), WF_SHAPE(dims[0], dims[1]))));
}

static bool predicts_rewards(const wf_value *next, const wf_value *reward)
{
    return reward && reward->dtype == WF_INT32 &&
           wf_shape_equal(&reward->shape, WF_SHAPE(next->shape.dims[0]));
}

static bool load(wf_sequel *sequel, wf_value *const *outputs, int count, wf_error *err)
{
    for (int i = 0; i < count; i++) {
        sequel->newest[i] = wf_tensor_new(outputs[i]->dtype, &outputs[i]->shape, NULL, err);
        if (!sequel->newest[i])
            return false;
    }
    sequel->program =
        wf_engine_load(sequel->engine, &(wf_request){sequel->graph, outputs, count}, err);
    return sequel->program != NULL;
}

bool wf_sequel_open(wf_sequel *sequel, wf_error *err)
{
    const wf_graph *g = sequel->graph;
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_input(x) && !add_feed(sequel, x, err))
            return false;
    }
    wf_value *next = wf_graph_exported(g, sequel->temperature > 0 ? "drawn" : "next");
    wf_value *reward = wf_graph_exported(g, "next_reward");
    if (!is_predictor(sequel, next) || (sequel->rewards && !predicts_rewards(next, reward)))
        return wf_fail(err, "the run's recipe is damaged: its graph does not predict frames");
    const wf_dim *dims = next->shape.dims;
    sequel->size = (wf_frames){NULL, dims[0].size, dims[1].size, dims[2].size, dims[3].size};
    return load(sequel, (wf_value *[]){next, reward}, sequel->rewards ? 2 : 1, err);
}

void wf_sequel_clear(wf_sequel *sequel)
{
    wf_executable_free(sequel->program);
    wf_bundle_clear(&sequel->feeds);
    for (int i = 0; i < WF_COUNT(sequel->newest); i++)
        wf_tensor_unref(sequel->newest[i]);
    *sequel = (wf_sequel){0};
}

void wf_sequel_give(wf_sequel *sequel, int64_t row, const wf_frames *frames)
{
    wf_tensor *window = wf_bundle_get(&sequel->feeds, "frames");
    const int64_t bytes = wf_frame_bytes(&sequel->size);
    const int64_t count = wf_min_i64(frames->count, sequel->inputs);
    const int64_t kept = sequel->inputs - count;
    uint8_t *history = wf_tensor_edit(window);
    history += row * wf_tensor_shape(window)->dims[1].size * bytes;
    memmove(history, history + count * bytes, (size_t)(kept * bytes));
    memcpy(history + kept * bytes, frames->pixels + (frames->count - count) * bytes,
           (size_t)(count * bytes));
}

void wf_sequel_act(wf_sequel *sequel, int64_t row, int32_t action)
{
    wf_tensor *actions = wf_bundle_get(&sequel->feeds, "actions");
    if (!actions)
        return;
    int32_t *values = wf_tensor_edit(actions);
    values[row * wf_tensor_shape(actions)->dims[1].size + sequel->inputs - 1] = action;
}

bool wf_sequel_step(wf_sequel *sequel, wf_key key, wf_frames *frames, wf_error *err)
{
    if (!wf_engine_call_into(sequel->engine, sequel->program, &sequel->feeds, key, sequel->newest,
                             err))
        return false;
    *frames = sequel->size;
    frames->pixels = wf_tensor_data(sequel->newest[0]);
    for (int64_t row = 0; row < frames->count; row++) {
        const wf_frames frame = wf_frames_slice(frames, row, 1);
        wf_sequel_give(sequel, row, &frame);
    }
    return true;
}

int32_t wf_sequel_reward(const wf_sequel *sequel, int64_t row)
{
    const int32_t *classes = wf_tensor_data(sequel->newest[1]);
    return classes[row];
}
