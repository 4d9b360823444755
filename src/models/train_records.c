/* What a run of training records and shows of its learner's steps, and between them. */
#include <inttypes.h>
#include <math.h>

#include "src/models/trainer.h"

/* Gauges are read at each of the first steps, and then less often, to keep a long run small. */
enum { GAUGE_FIRST = 10000, GAUGE_EVERY = 10 };

static double scalar(const wf_learner_step *s, int output)
{
    return wf_output_at(s->device, s->program, output, 0);
}

static bool read_gauge(wf_trainer *t, const wf_learner_step *s, int output, const char *name,
                       wf_error *err)
{
    const int64_t count = wf_shape_count(&wf_device_output(s->device, s->program, output)->shape);
    t->gauge_values.count = 0;
    for (int64_t i = 0; i < count; i++)
        if (!wf_list_add(&t->gauge_values, wf_output_at(s->device, s->program, output, i), err))
            return false;
    const wf_reading reading = {name, s->step, t->gauge_values.items, count};
    return t->run->recorder->reading(t->run->recorder->context, &reading, err);
}

static void watch(const wf_trainer *t, const wf_learner_step *s, int output, const char *text)
{
    const int64_t patience = wf_min_i64(WF_WARNING_STEPS, t->run->recipe->steps);
    int64_t *streak = &t->streaks[output];
    if (*streak == patience) /* It has been told. */
        return;
    *streak = scalar(s, output) > 0 ? *streak + 1 : 0;
    if (*streak == patience)
        wf_watcher_note(t->run->watcher, true, "since step %" PRId64 ", %s", s->step - patience + 1,
                        text);
}

static bool log_step(wf_trainer *t, const wf_learner_step *s, wf_error *err)
{
    const wf_model_program *program = wf_phase_program(&t->learner.training);
    const bool reads_gauges = s->step <= GAUGE_FIRST || s->step % GAUGE_EVERY == 0;
    t->figures.count = 0;
    bool ok = wf_learner_report(s, &t->figures, err) &&
              wf_figures_record(&t->figures, t->run->recorder, "", s->step, err);
    for (int i = 0; ok && i < program->labels.count; i++) {
        const wf_output_label label = program->labels.items[i];
        if (label.use == WF_AS_GAUGE && reads_gauges)
            ok = read_gauge(t, s, i, label.name, err);
        else if (label.use == WF_AS_WARNING)
            watch(t, s, i, label.name);
    }
    return ok;
}

static bool show_progress(wf_trainer *t, const wf_learner_step *s, wf_error *err)
{
    t->work += scalar(s, WF_OUTPUT_WEIGHT);
    const wf_phrase detail =
        wf_format("loss %#.4g%s", scalar(s, WF_OUTPUT_LOSS), t->eval_text.text);
    const wf_progress progress = {
        .step = s->step,
        .steps = t->run->recipe->steps,
        .work = t->work,
        .unit = t->family->unit,
        .detail = detail.text,
    };
    wf_device_count_time(s->device);
    return wf_run_progress(t->run, &progress, err);
}

bool wf_trainer_rehearse(void *trainer, wf_device *device, int64_t turn, wf_error *err)
{
    const wf_trainer *t = trainer;
    wf_learner_step s = {&t->learner, device, t->run->step + turn + 1};
    if (!wf_learner_compute(&s, err))
        return false;
    return wf_learner_check(&s, err) ||
           wf_fail(err,
                   "training diverges at step %" PRId64 ", and such a step leaves out the "
                   "optimizer; time it with a lower learning_rate",
                   s.step);
}

wf_step_result wf_trainer_step(void *trainer, wf_device *device, int64_t step, wf_error *err)
{
    wf_trainer *t = trainer;
    const bool leads = wf_device_leads(device);
    wf_learner_step s = {&t->learner, device, step};
    if (!wf_learner_compute(&s, err) ||
        (leads && !(wf_dataset_check_intact(t->data, err) && log_step(t, &s, err))))
        return WF_STEP_FAILED;
    if (!wf_learner_check(&s, err))
        return WF_STEP_REFUSED;
    return !leads || show_progress(t, &s, err) ? WF_STEP_DONE : WF_STEP_FAILED;
}

static wf_snapshot snapshot_of(const wf_trainer *t)
{
    return (wf_snapshot){
        .engine = t->learner.engine,
        .graph = t->learner.evaluation.graph,
        .recipe = t->run->recipe,
        .config = t->config,
        .data = t->data,
        .seed = t->run->recipe->seed,
        .step = t->run->step,
        .recorder = t->run->recorder,
    };
}

static bool record_baseline(wf_trainer *t, const wf_snapshot *snapshot, wf_error *err)
{
    const int64_t examples = wf_config_integer(t->config, "eval_examples");
    if (!t->family->baseline.metric)
        return true;
    if (t->baseline_examples != examples &&
        !t->family->baseline.measure(snapshot, &t->baseline, err))
        return false;
    t->baseline_examples = examples;
    const wf_recorder *recorder = t->run->recorder;
    return recorder->metric(recorder->context, t->family->baseline.metric, t->run->step,
                            t->baseline, err);
}

bool wf_trainer_evaluate(void *trainer, double *loss, wf_error *err)
{
    wf_trainer *t = trainer;
    t->figures.count = 0;
    if (!wf_learner_evaluate(&t->learner, &t->figures, err) ||
        !wf_figures_record(&t->figures, t->run->recorder, "", t->run->step, err))
        return false;
    *loss = t->figures.items[0].value;
    if (!isfinite(*loss))
        return wf_learner_diverged(&t->learner, t->run->step, "eval/loss", *loss, err);
    t->eval_text = wf_format("  eval/loss %#.4g", *loss);
    const wf_snapshot snapshot = snapshot_of(t);
    return record_baseline(t, &snapshot, err) &&
           (!t->family->sample || t->family->sample(&snapshot, err));
}

bool wf_trainer_summarize(void *trainer, wf_error *err)
{
    const wf_trainer *t = trainer;
    const wf_snapshot snapshot = snapshot_of(t);
    return !t->family->summarize || t->family->summarize(&snapshot, err);
}
