#include "src/data/feeder.h"

#include <stdlib.h>

#include "src/base/memory.h"

bool wf_feeder_start(wf_feeder *feeder, const wf_batch_plan *plan, int bucket,
                     const wf_engine *engine, const wf_executable *program, wf_error *err)
{
    *feeder = (wf_feeder){plan, wf_batch_plan_bucket(plan, bucket), program};
    const wf_form *form = &feeder->bucket->form;
    for (int i = 0; i < form->count; i++) {
        feeder->inputs[i] = wf_executable_input(program, form->fields[i].name);
        feeder->example_bytes += wf_align(wf_field_bytes(&form->fields[i]));
    }
    const int devices = wf_device_count(wf_engine_sharding(engine));
    feeder->examples = wf_alloc_aligned(devices * feeder->example_bytes, err);
    return feeder->examples != NULL;
}

/* Copies the part of one example that belongs to a slice, which may be split in any way. */
static void place(const wf_view *slice, int64_t row, const void *field)
{
    wf_view example = wf_view_whole(slice->dtype, slice->whole, field);
    example.shape.dims[0].size = 1;
    example.first[0] = row;
    wf_view_copy(slice, &example);
}

void wf_feeder_feed(const wf_feeder *feeder, wf_device *device, const wf_batch *batch)
{
    const wf_form *form = &feeder->bucket->form;
    const wf_view *slices[WF_MAX_FIELDS] = {0};
    void *fields[WF_MAX_FIELDS];
    char *room = feeder->examples + wf_device_index(device) * feeder->example_bytes;
    int64_t begin = feeder->bucket->rows;
    int64_t end = 0;
    for (int i = 0; i < form->count; i++) {
        fields[i] = room;
        room += wf_align(wf_field_bytes(&form->fields[i]));
        if (feeder->inputs[i] < 0)
            continue;
        slices[i] = wf_device_input(device, feeder->program, feeder->inputs[i]);
        begin = wf_min_i64(begin, slices[i]->first[0]);
        end = wf_max_i64(end, slices[i]->first[0] + slices[i]->shape.dims[0].size);
    }
    for (int64_t row = begin; row < end; row++) {
        wf_batch_plan_fill(feeder->plan, batch, row, fields);
        for (int i = 0; i < form->count; i++)
            if (slices[i])
                place(slices[i], row, fields[i]);
    }
}

void wf_feeder_clear(wf_feeder *feeder)
{
    free(feeder->examples);
    *feeder = (wf_feeder){0};
}
