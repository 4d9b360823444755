#include "src/models/phase.h"

#include "src/graph/copy.h"

/* Those of a bucket's sizes that are not already the graph's. */
static bool find_new_sizes(const wf_graph *g, const wf_bucket *bucket, wf_shape *sizes,
                           wf_error *err)
{
    wf_form form;
    int64_t rows;
    if (!wf_form_of_graph(g, &form, &rows, err))
        return false;
    *sizes = (wf_shape){0};
    for (int i = 0; i < bucket->sizes.rank; i++) {
        const wf_dim dim = bucket->sizes.dims[i];
        bool differs = wf_same(dim.name, WF_BATCH) && dim.size != rows;
        for (int j = 0; j < form.count; j++)
            differs |= wf_shape_find(&form.fields[j].shape, dim.name) >= 0 &&
                       !wf_shape_equal(&form.fields[j].shape, &bucket->form.fields[j].shape);
        if (differs)
            sizes->dims[sizes->rank++] = dim;
    }
    return true;
}

static bool prepare_bucket(wf_phase *phase, int index, wf_engine *engine, const wf_config *config,
                           wf_error *err)
{
    wf_bucket_program *b = &phase->buckets[index];
    wf_shape sizes;
    if (!find_new_sizes(phase->graph, wf_batch_plan_bucket(phase->plan, index), &sizes, err))
        return false;
    b->graph = wf_graph_resize(phase->graph, &sizes, err);
    if (!b->graph ||
        !(phase->training ? wf_step_program : wf_eval_program)(&b->program, b->graph, config, err))
        return false;
    b->executable = wf_engine_prepare(engine, wf_batch_request(&b->program), err);
    return b->executable &&
           wf_feeder_start(&b->feeder, phase->plan, index, engine, b->executable, err);
}

static void clear_programs(wf_phase *phase)
{
    for (wf_bucket_program *b = phase->buckets; b < phase->buckets + phase->count; b++) {
        wf_feeder_clear(&b->feeder);
        wf_executable_free(b->executable);
        wf_model_program_clear(&b->program);
        wf_graph_free(b->graph);
    }
    wf_executable_free(phase->update);
    *phase = (wf_phase){phase->training, phase->graph, phase->plan};
}

bool wf_phase_prepare(wf_phase *phase, wf_engine *engine, const wf_config *config, wf_error *err)
{
    clear_programs(phase);
    phase->count = wf_batch_plan_bucket_count(phase->plan);
    for (int i = 0; i < phase->count; i++)
        if (!prepare_bucket(phase, i, engine, config, err))
            return false;
    if (!wf_phase_program(phase)->gather.graph)
        return true;
    phase->update = wf_engine_prepare(engine, &wf_phase_program(phase)->request, err);
    return phase->update != NULL;
}

/* Returns how many. */
static int list_executables(const wf_phase *phase, wf_executable **list)
{
    for (int i = 0; i < phase->count; i++)
        list[i] = phase->buckets[i].executable;
    list[phase->count] = phase->update;
    return phase->count + (phase->update != NULL);
}

bool wf_phases_place(wf_phase *training, wf_phase *evaluation, wf_engine *engine, wf_error *err)
{
    wf_executable *all[2 * (WF_MAX_BUCKETS + 1)];
    int count = list_executables(training, all);
    count += list_executables(evaluation, all + count);
    return wf_engine_place(engine, all, count, err);
}

void wf_phase_clear(wf_phase *phase)
{
    clear_programs(phase);
    wf_batch_plan_free(phase->plan);
    wf_graph_free(phase->graph);
    *phase = (wf_phase){0};
}

const wf_model_program *wf_phase_program(const wf_phase *phase)
{
    return &phase->buckets[0].program;
}

const wf_executable *wf_phase_feed(const wf_phase *phase, wf_device *device, const wf_batch *batch)
{
    const wf_bucket_program *b = &phase->buckets[batch->bucket];
    wf_feeder_feed(&b->feeder, device, batch);
    return b->executable;
}
