#include "src/decode/stages.h"

#include <stdlib.h>

#include "src/data/dataset.h"

int64_t wf_lane_count(const wf_engine *engine)
{
    const wf_sharding *sharding = wf_engine_sharding(engine);
    const int axis = wf_axis_of(sharding, WF_BATCH);
    return axis < 0 ? 1 : sharding->mesh.dims[axis].size;
}

/* Takes over `g`, which may be NULL. Its exports are the outputs. */
static bool load(wf_stage *stage, wf_engine *engine, wf_graph *g, wf_error *err)
{
    int count = 0;
    const wf_export *exports = g ? wf_graph_exports(g, &count) : NULL;
    wf_value **outputs = g ? wf_alloc_array(count, sizeof *outputs, err) : NULL;
    if (outputs) {
        for (int i = 0; i < count; i++)
            outputs[i] = exports[i].value;
        stage->executable = wf_engine_load(engine, &(wf_request){g, outputs, count}, err);
    }
    free(outputs);
    wf_graph_free(g);
    return stage->executable != NULL;
}

bool wf_stage_load_start(wf_stage *stage, wf_engine *engine, const wf_graph *model, int64_t rows,
                         int64_t length, wf_error *err)
{
    *stage = (wf_stage){.rows = rows, .length = length};
    return load(stage, engine, wf_start_graph(model, rows, length, err), err);
}

bool wf_stage_load_step(wf_stage *stage, wf_engine *engine, const wf_graph *model,
                        const wf_step_sizes *sizes, int caches, wf_error *err)
{
    *stage = (wf_stage){.rows = sizes->rows, .caches = wf_alloc_array(caches, sizeof(int), err)};
    if (!stage->caches || !load(stage, engine, wf_step_graph(model, sizes, err), err))
        return false;
    for (int i = 0; i < caches; i++) {
        stage->caches[i] = wf_executable_input(stage->executable, wf_cache_name(i).text);
        if (stage->caches[i] < 0)
            return wf_fail(err, "the model has an attention whose result it does not use");
    }
    return true;
}

void wf_stage_clear(wf_stage *stage)
{
    wf_executable_free(stage->executable);
    free(stage->caches);
    *stage = (wf_stage){0};
}

wf_row_span wf_stage_rows(const wf_stage *stage, const wf_engine *engine, const wf_device *device)
{
    const wf_sharding *sharding = wf_engine_sharding(engine);
    const int axis = wf_axis_of(sharding, WF_BATCH);
    const int lane = axis < 0 ? 0 : wf_coordinate(sharding, wf_device_index(device), axis);
    const int64_t each = stage->rows / wf_lane_count(engine);
    return (wf_row_span){lane * each, (lane + 1) * each};
}

int32_t *wf_stage_ids(const wf_stage *stage, wf_device *device, const char *name)
{
    const int input = wf_executable_input(stage->executable, name);
    return input < 0 ? NULL : wf_device_input(device, stage->executable, input)->data;
}

const wf_view *wf_stage_cache(const wf_stage *step, wf_device *device, int cache)
{
    return wf_device_input(device, step->executable, step->caches[cache]);
}

static int64_t slot_elements(const wf_view *view)
{
    int64_t count = 1;
    for (int i = 2; i < view->shape.rank; i++)
        count *= view->shape.dims[i].size;
    return count;
}

void *wf_slots_address(wf_slots slots)
{
    const wf_view *view = slots.view;
    const int64_t index = (slots.row - view->first[0]) * view->shape.dims[1].size + slots.slot;
    return wf_view_at(view, index * slot_elements(view));
}

void wf_slots_copy(wf_slots to, wf_slots from, int64_t count)
{
    const int64_t bytes = count * slot_elements(to.view) * wf_dtype_size(to.view->dtype);
    if (bytes > 0)
        memcpy(wf_slots_address(to), wf_slots_address(from), (size_t)bytes);
}
