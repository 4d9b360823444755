#include "src/prob/revisit.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/build.h"
#include "src/run/run.h"

/* Names may differ, as new data can give a dimension's name another size. */
static bool has_sizes_of(const wf_tensor *draws, const wf_value *input)
{
    const wf_shape *shape = wf_tensor_shape(draws);
    bool same = input->dtype == WF_FLOAT64 && shape->rank == input->shape.rank + 2;
    for (int i = 0; same && i < input->shape.rank; i++)
        same = shape->dims[i + 2].size == input->shape.dims[i].size;
    return same;
}

static bool add_input(wf_revisit *revisit, const wf_value *value, const wf_bundle *fitted,
                      wf_error *err)
{
    const char *name = wf_value_name(value);
    const wf_tensor *draws = wf_bundle_get(fitted, name);
    if (!draws || !has_sizes_of(draws, value))
        return wf_fail(err, "the run's draws of '%s' are missing or of the wrong shape", name);
    const wf_fitted_input input = {value, wf_executable_input(revisit->executable, name),
                                   wf_tensor_data(draws)};
    return wf_list_add(&revisit->inputs, input, err);
}

bool wf_revisit_open(wf_revisit *revisit, wf_engine *engine, const wf_request *request,
                     const wf_bundle *fitted, const wf_watcher *watcher, wf_error *err)
{
    *revisit = (wf_revisit){engine, engine ? wf_engine_load(engine, request, err) : NULL};
    if (!revisit->executable)
        return false;
    for (int id = 0; id < wf_graph_node_count(request->graph); id++) {
        const wf_value *value = wf_graph_node(request->graph, id)->outputs;
        if (wf_value_is_input(value) && !add_input(revisit, value, fitted, err))
            return false;
    }
    for (int i = 0; wf_executable_warning(revisit->executable, i); i++)
        wf_watcher_note(watcher, true, "%s", wf_executable_warning(revisit->executable, i));
    return true;
}

void wf_revisit_close(wf_revisit *revisit)
{
    wf_engine_free(revisit->engine);
    free(revisit->inputs.items);
    *revisit = (wf_revisit){0};
}

static const double *at_draw(const wf_fitted_input *input, int64_t draw)
{
    return input->draws + draw * wf_shape_count(&input->value->shape);
}

bool wf_revisit_call(const wf_revisit *revisit, wf_device *device, int64_t draw, wf_key key,
                     wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    for (int64_t i = 0; i < revisit->inputs.count; i++) {
        const wf_fitted_input *input = &revisit->inputs.items[i];
        wf_device_feed(device, revisit->executable, input->input, at_draw(input, draw));
    }
    return wf_device_call(device, revisit->executable, key, err);
}

bool wf_revisit_feeds(const wf_revisit *revisit, int64_t draw, wf_bundle *feeds, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < revisit->inputs.count; i++) {
        const wf_fitted_input *input = &revisit->inputs.items[i];
        wf_tensor *t = wf_tensor_new(WF_FLOAT64, &input->value->shape, at_draw(input, draw), err);
        ok = t && wf_bundle_put(feeds, wf_value_name(input->value), t, err);
        wf_tensor_unref(t);
    }
    return ok;
}
