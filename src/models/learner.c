/* A learner's programs and state. */
#include "src/models/learner.h"

#include "src/models/text_settings.h"
#include "src/run/checkpoint.h"

static bool plan_batches(const wf_learner *l, wf_phase *phase, wf_error *err)
{
    if (!l->data || !phase->graph || (!phase->training && l->data->holds_none_out))
        return true;
    wf_form form;
    int64_t rows;
    if (!wf_form_of_graph(phase->graph, &form, &rows, err))
        return false;
    phase->plan =
        wf_batch_plan_new(l->data, &form, phase->training ? WF_SPLIT_TRAIN : WF_SPLIT_EVAL,
                          wf_config_batch_size(l->config), err);
    return phase->plan != NULL;
}

static bool load_programs(wf_learner *l, wf_error *err)
{
    return wf_phase_prepare(&l->training, l->engine, l->config, err) &&
           (!l->evaluation.graph || wf_phase_prepare(&l->evaluation, l->engine, l->config, err)) &&
           wf_phases_place(&l->training, &l->evaluation, l->engine, l->config, err);
}

static bool meet_data(wf_learner *l, wf_error *err)
{
    return plan_batches(l, &l->training, err) && plan_batches(l, &l->evaluation, err) &&
           load_programs(l, err);
}

bool wf_learner_open_training(wf_learner *l, wf_graph *training, wf_error *err)
{
    l->training = (wf_phase){true, training};
    l->has_rate = wf_with_rate.holds(l->config);
    l->batches = wf_batches_in_step(l->config);
    return training && wf_schedule_read(&l->schedule, l->config, err) && meet_data(l, err);
}

bool wf_learner_open(wf_learner *l, wf_graph *training, wf_graph *evaluation, wf_error *err)
{
    l->training.graph = training;
    l->evaluation.graph = evaluation;
    return evaluation && wf_learner_open_training(l, training, err);
}

void wf_learner_close(wf_learner *l)
{
    wf_phase_clear(&l->evaluation);
    wf_phase_clear(&l->training);
}

static void drop_plan(wf_phase *phase)
{
    wf_batch_plan_free(phase->plan);
    phase->plan = NULL;
}

bool wf_learner_change_data(wf_learner *l, const wf_dataset *data, wf_error *err)
{
    drop_plan(&l->training);
    drop_plan(&l->evaluation);
    l->data = data;
    return meet_data(l, err);
}

static bool optimizer_differs(const wf_config *a, const wf_config *b)
{
    for (int i = 0; i < wf_config_count(a); i++)
        if (wf_same(wf_config_group(a, i), wf_optimizer_settings.title) &&
            wf_config_differs(a, b, i))
            return true;
    return false;
}

/* The optimizer's settings are constants of the program, so it is made again. Its state is in
 * variables, which stay. */
bool wf_learner_adjust(wf_learner *l, const wf_config *before, wf_error *err)
{
    return wf_schedule_read(&l->schedule, l->config, err) &&
           (!optimizer_differs(before, l->config) || load_programs(l, err));
}

bool wf_learner_initialize(wf_learner *l, wf_error *err)
{
    const wf_graph *with_optimizer = l->training.buckets[0].graph;
    return wf_engine_initialize(l->engine, with_optimizer, l->seed, err);
}

bool wf_learner_save(const wf_learner *l, const char *prefix, wf_sink sink, wf_error *err)
{
    wf_prefixed prefixed = {prefix, sink};
    const wf_sink under = wf_prefixing_sink(&prefixed);
    const double step = (double)l->step;
    const wf_piece count = {WF_LEARNER_STEP, WF_FLOAT64, WF_SCALAR, 0, 1, &step};
    return wf_stream_send(wf_checkpoint_of(l->engine, l->step, WF_KEEP_USUAL).tensors, under,
                          err) &&
           wf_sink_take(under, &count, err);
}

/* A stream that notes the count of steps as it goes by. */
typedef struct {
    wf_stream source;
    double *step;
    wf_sink sink;
} step_finder;

static bool look_for_step(void *context, const wf_piece *piece, wf_error *err)
{
    const step_finder *finder = context;
    if (wf_same(piece->name, WF_LEARNER_STEP) && piece->count == 1)
        *finder->step = wf_element_get(piece->dtype, piece->data, 0);
    return finder->sink.take(finder->sink.context, piece, err);
}

static bool send_past_finder(const void *context, wf_sink sink, wf_error *err)
{
    step_finder finder = *(const step_finder *)context;
    finder.sink = sink;
    return wf_stream_send(finder.source, (wf_sink){look_for_step, &finder}, err);
}

bool wf_learner_restore(wf_learner *l, const char *prefix, wf_stream saved, wf_error *err)
{
    double step = -1;
    const wf_prefixed prefixed = {prefix, .stream = saved};
    const step_finder finder = {wf_stream_under(&prefixed), &step};
    if (!wf_checkpoint_restore(l->engine, (wf_stream){send_past_finder, &finder}, err))
        return false;
    if (!(step >= 0 && step <= 0x1p53))
        return wf_fail(err,
                       "the checkpoint has no count of steps in '%s" WF_LEARNER_STEP
                       "', so it is damaged",
                       prefix);
    l->step = (int64_t)step;
    return true;
}
