/* What the trainer does between steps: a pass over held-out data, and the family's own records. */
#include <math.h>

#include "src/models/trainer.h"

/* The last batch of a bucket may run past the examples that count. */
static void add_batch(wf_trainer *t, wf_device *device, const wf_executable *program,
                      int64_t examples)
{
    const int64_t outputs = wf_phase_program(&t->evaluation)->outputs.count;
    for (int64_t row = 0; row < examples; row++) {
        const double weight = wf_output_at(device, program, WF_OUTPUT_WEIGHT, row);
        for (int i = 0; weight > 0 && i < outputs; i++)
            t->eval_sums[i] +=
                i == WF_OUTPUT_WEIGHT ? weight : weight * wf_output_at(device, program, i, row);
    }
}

static bool drive_evaluation(wf_device *device, void *context, wf_error *err)
{
    wf_trainer *t = context;
    const wf_phase *phase = &t->evaluation;
    const uint64_t seed = t->run->recipe->seed;
    for (int64_t i = 0; i < wf_batch_plan_count(phase->plan); i++) {
        bool interrupted;
        if (!wf_device_poll_interrupt(device, &interrupted, err))
            return false;
        if (interrupted)
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const wf_batch batch = wf_batch_plan_at(phase->plan, seed, i);
        const wf_executable *program = wf_phase_feed(phase, 0, device, &batch);
        if (!wf_device_attempt(device, program, (wf_key){seed, (uint64_t)i}, err))
            return false;
        if (wf_device_leads(device))
            add_batch(t, device, program, batch.count);
    }
    return true;
}

static double eval_mean(const wf_trainer *t, int output)
{
    return t->eval_sums[output] / t->eval_sums[WF_OUTPUT_WEIGHT];
}

static bool measure(wf_trainer *t, wf_error *err)
{
    const wf_model_program *program = wf_phase_program(&t->evaluation);
    memset(t->eval_sums, 0, (size_t)program->outputs.count * sizeof *t->eval_sums);
    wf_batch_plan_limit(t->evaluation.plan, wf_config_integer(t->config, "eval_examples"));
    bool ok = wf_engine_run(t->engine, drive_evaluation, t, err);
    for (int i = 0; ok && i < program->labels.count; i++)
        if (program->labels.items[i].use == WF_AS_METRIC)
            ok = wf_trainer_record(t, program->labels.items[i].name, t->run->step, eval_mean(t, i),
                                   err);
    return ok;
}

static wf_snapshot snapshot_of(const wf_trainer *t)
{
    return (wf_snapshot){
        .engine = t->engine,
        .graph = t->evaluation.graph,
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
    return wf_trainer_record(t, t->family->baseline.metric, t->run->step, t->baseline, err);
}

bool wf_trainer_evaluate(void *trainer, double *loss, wf_error *err)
{
    wf_trainer *t = trainer;
    if (!measure(t, err))
        return false;
    *loss = eval_mean(t, WF_OUTPUT_LOSS);
    if (!isfinite(*loss))
        return wf_trainer_diverged(t, t->run->step, "eval/loss", *loss, err);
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
