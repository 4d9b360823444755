#include "src/models/phase.h"

#include "src/base/system.h"
#include "src/graph/copy.h"
#include "src/models/family.h"
#include "src/models/footprint.h"
#include "src/models/freezing.h"
#include "src/models/text_settings.h"

enum { MOST_PROGRAMS = 2 * WF_MAX_BUCKETS * WF_MOST_PARTS };

/* Adds those of a bucket's lengths that are not already the graph's. */
static void add_new_lengths(const wf_form *form, const wf_bucket *bucket, wf_shape *sizes)
{
    for (int i = 0; i < bucket->sizes.rank; i++) {
        const wf_dim dim = bucket->sizes.dims[i];
        bool differs = false;
        for (int j = 0; j < form->count; j++)
            differs |= wf_shape_find(&form->fields[j].shape, dim.name) >= 0 &&
                       !wf_shape_equal(&form->fields[j].shape, &bucket->form.fields[j].shape);
        if (differs)
            sizes->dims[sizes->rank++] = dim;
    }
}

static wf_graph *graph_of_bucket(const wf_phase *phase, int index, const wf_config *config,
                                 wf_error *err)
{
    wf_form form;
    int64_t rows;
    if (!wf_form_of_graph(phase->graph, &form, &rows, err))
        return NULL;
    wf_shape sizes = {1, {{WF_BATCH, wf_batch_rows(&form, wf_config_batch_size(config))}}};
    if (phase->plan) {
        const wf_bucket *bucket = wf_batch_plan_bucket(phase->plan, index);
        sizes.dims[0].size = bucket->rows;
        add_new_lengths(&form, bucket, &sizes);
    }
    wf_graph *g = wf_graph_resize(phase->graph, &sizes, err);
    return phase->training ? wf_freeze_as_set(g, config, err) : g;
}

static bool write_program(wf_phase *phase, int index, const wf_config *config, wf_error *err)
{
    wf_bucket_program *b = &phase->buckets[index];
    b->graph = graph_of_bucket(phase, index, config, err);
    return b->graph && (phase->training ? wf_step_program : wf_eval_program)(&b->program, b->graph,
                                                                             config, err);
}

static bool prepare_bucket(wf_phase *phase, int index, wf_engine *engine, const wf_config *config,
                           wf_error *err)
{
    wf_bucket_program *b = &phase->buckets[index];
    if (!write_program(phase, index, config, err))
        return false;
    for (int i = 0; i < b->program.stage_count; i++) {
        const wf_step_stage *stage = &b->program.stages[i];
        if (index > 0 && !stage->reads_batch)
            continue;
        b->executables[i] = wf_engine_prepare(engine, &stage->request, err);
        if (!b->executables[i])
            return false;
        if (phase->plan && stage->reads_batch &&
            !wf_feeder_start(&b->feeders[i], phase->plan, index, engine, b->executables[i], err))
            return false;
    }
    return true;
}

static void clear_programs(wf_phase *phase)
{
    for (wf_bucket_program *b = phase->buckets; b < phase->buckets + phase->count; b++) {
        for (int i = 0; i < b->program.stage_count; i++) {
            wf_feeder_clear(&b->feeders[i]);
            wf_executable_free(b->executables[i]);
        }
        wf_model_program_clear(&b->program);
        wf_graph_free(b->graph);
    }
    *phase = (wf_phase){phase->training, phase->graph, phase->plan};
}

bool wf_phase_prepare(wf_phase *phase, wf_engine *engine, const wf_config *config, wf_error *err)
{
    clear_programs(phase);
    phase->count = phase->plan ? wf_batch_plan_bucket_count(phase->plan) : 1;
    for (int i = 0; i < phase->count; i++)
        if (!prepare_bucket(phase, i, engine, config, err))
            return false;
    return true;
}

typedef struct {
    int count;
    wf_executable *executables[MOST_PROGRAMS];
    wf_memory_need need;
} roster;

static void enrol(roster *r, const wf_phase *phase)
{
    for (const wf_bucket_program *b = phase->buckets; b < phase->buckets + phase->count; b++)
        for (int i = 0; i < b->program.stage_count; i++)
            if (b->executables[i])
                r->executables[r->count++] = b->executables[i];
}

static bool call_roll(roster *r, const wf_phase *training, const wf_phase *evaluation,
                      const wf_engine *engine, wf_error *err)
{
    *r = (roster){0};
    enrol(r, training);
    enrol(r, evaluation);
    return wf_engine_need(engine, r->executables, r->count, &r->need, err);
}

bool wf_phases_place(const wf_phase *training, const wf_phase *evaluation, wf_engine *engine,
                     const wf_config *config, wf_error *err)
{
    roster r;
    return call_roll(&r, training, evaluation, engine, err) &&
           wf_check_footprint(&r.need, wf_engine_memory(engine), training->graph, config, err) &&
           wf_engine_place(engine, r.executables, r.count, err);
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

const wf_executable *wf_phase_feed(const wf_phase *phase, int stage, wf_device *device,
                                   const wf_batch *batch)
{
    if (!wf_phase_program(phase)->stages[stage].reads_batch)
        return phase->buckets[0].executables[stage];
    const wf_bucket_program *b = &phase->buckets[batch->bucket];
    wf_feeder_feed(&b->feeders[stage], device, batch);
    return b->executables[stage];
}

static bool write_phase(wf_phase *phase, const wf_config *config, wf_error *err)
{
    phase->graph = wf_model_build(config, phase->training, err);
    phase->count = 1;
    return phase->graph && write_program(phase, 0, config, err);
}

static void add_part(wf_work *work, const wf_request *request, double times)
{
    work->requests[work->count] = request;
    work->times[work->count++] = times;
}

bool wf_model_work_open(wf_model_work *model, const wf_config *config, wf_error *err)
{
    *model = (wf_model_work){.training.training = true};
    const bool is_evaluated = !wf_config_preset(config)->family->own_runs;
    if (!write_phase(&model->training, config, err) ||
        (is_evaluated && !write_phase(&model->evaluation, config, err)))
        return false;
    const wf_model_program *step = wf_phase_program(&model->training);
    for (int i = 0; i < step->stage_count; i++)
        add_part(&model->work, &step->stages[i].request,
                 wf_stage_calls(step, i, wf_batches_in_step(config)));
    if (is_evaluated)
        add_part(&model->work, &wf_phase_program(&model->evaluation)->stages[0].request, 0);
    return true;
}

void wf_model_work_close(wf_model_work *model)
{
    wf_phase_clear(&model->evaluation);
    wf_phase_clear(&model->training);
}
