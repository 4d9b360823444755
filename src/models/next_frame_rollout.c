#include "src/models/next_frame_rollout.h"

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

static bool add_feed(wf_rollout *rollout, const wf_value *input, wf_error *err)
{
    wf_tensor *t = wf_tensor_new(input->dtype, &input->shape, NULL, err);
    const bool ok = t && wf_bundle_put(&rollout->feeds, wf_value_name(input), t, err);
    if (ok && wf_same(wf_value_name(input), "temperature") && wf_tensor_count(t) > 0)
        wf_element_set(input->dtype, wf_tensor_edit(t), 0, rollout->temperature);
    wf_tensor_unref(t);
    return ok;
}

/* A stored graph may come from anywhere, and its sizes decide what is copied. */
static bool is_predictor(const wf_rollout *rollout, const wf_value *next)
{
    const wf_tensor *frames = wf_bundle_get(&rollout->feeds, "frames");
    const wf_tensor *actions = wf_bundle_get(&rollout->feeds, "actions");
    if (!next || !frames || next->dtype != WF_UINT8 || wf_tensor_dtype(frames) != WF_UINT8)
        return false;
    const wf_shape *window = wf_tensor_shape(frames);
    const wf_dim *dims = window->dims;
    return window->rank == 5 && dims[1].size >= rollout->inputs && dims[4].size == 3 &&
           wf_shape_count(window) > 0 &&
           wf_shape_equal(&next->shape, WF_SHAPE(dims[0], dims[2], dims[3], dims[4])) &&
           (!actions || (wf_tensor_dtype(actions) == WF_INT32 &&
                         wf_shape_equal(wf_tensor_shape(actions), WF_SHAPE(dims[0], dims[1]))));
}

bool wf_rollout_open(wf_rollout *rollout, wf_error *err)
{
    const wf_graph *g = rollout->graph;
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_input(x) && !add_feed(rollout, x, err))
            return false;
    }
    wf_value *next = wf_graph_exported(g, rollout->temperature > 0 ? "drawn" : "next");
    if (!is_predictor(rollout, next))
        return wf_fail(err, "the run's recipe is damaged: its graph does not predict frames");
    const wf_dim *dims = next->shape.dims;
    rollout->size = (wf_frames){NULL, dims[0].size, dims[1].size, dims[2].size, dims[3].size};
    rollout->program = wf_engine_load(rollout->engine, &(wf_request){g, &next, 1}, err);
    return rollout->program != NULL;
}

void wf_rollout_clear(wf_rollout *rollout)
{
    wf_executable_free(rollout->program);
    wf_bundle_clear(&rollout->feeds);
    wf_tensor_unref(rollout->newest);
    *rollout = (wf_rollout){0};
}

void wf_rollout_give(wf_rollout *rollout, int64_t row, const wf_frames *frames)
{
    wf_tensor *window = wf_bundle_get(&rollout->feeds, "frames");
    const int64_t bytes = wf_frame_bytes(&rollout->size);
    const int64_t count = wf_min_i64(frames->count, rollout->inputs);
    const int64_t kept = rollout->inputs - count;
    uint8_t *history = wf_tensor_edit(window);
    history += row * wf_tensor_shape(window)->dims[1].size * bytes;
    memmove(history, history + count * bytes, (size_t)(kept * bytes));
    memcpy(history + kept * bytes, frames->pixels + (frames->count - count) * bytes,
           (size_t)(count * bytes));
}

void wf_rollout_act(wf_rollout *rollout, int64_t row, int32_t action)
{
    wf_tensor *actions = wf_bundle_get(&rollout->feeds, "actions");
    if (!actions)
        return;
    int32_t *values = wf_tensor_edit(actions);
    values[row * wf_tensor_shape(actions)->dims[1].size + rollout->inputs - 1] = action;
}

bool wf_rollout_step(wf_rollout *rollout, wf_key key, wf_frames *frames, wf_error *err)
{
    wf_tensor_unref(rollout->newest);
    rollout->newest = NULL;
    if (!wf_engine_call(rollout->engine, rollout->program, &rollout->feeds, key, &rollout->newest,
                        err))
        return false;
    *frames = rollout->size;
    frames->pixels = wf_tensor_data(rollout->newest);
    for (int64_t row = 0; row < frames->count; row++) {
        const wf_frames frame = wf_frames_slice(frames, row, 1);
        wf_rollout_give(rollout, row, &frame);
    }
    return true;
}
