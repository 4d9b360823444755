/* What the trainer does between steps: a pass over held-out data, and the family's own records. */
#include <math.h>
#include <stdlib.h>

#include "src/models/trainer.h"

/* What a pass has gathered of one output. */
typedef struct {
    double sum;
    WF_LIST(wf_scored_row) rows; /* of scores */
} gathering;

/* Only the first device touches it while the driver runs. */
typedef struct {
    const wf_trainer *t;
    const wf_output_label *labels;
    int count;
    gathering *outputs;
} pass;

static bool add_scored(gathering *to, const wf_view *scored, int64_t row, wf_error *err)
{
    double parts[WF_SCORE_PARTS];
    for (int i = 0; i < WF_SCORE_PARTS; i++)
        parts[i] = wf_element_get(scored->dtype, scored->data, row * WF_SCORE_PARTS + i);
    const wf_scored_row guess = {parts[WF_SCORE_GUESS], parts[WF_SCORE_TRUTH]};
    return parts[WF_SCORE_COUNTS] == 0 || wf_list_add(&to->rows, guess, err);
}

/* The last batch of a bucket may run past the examples that count. */
static bool add_batch(const pass *p, wf_device *device, const wf_executable *program,
                      int64_t examples, wf_error *err)
{
    for (int64_t row = 0; row < examples; row++) {
        const double weight = wf_output_at(device, program, WF_OUTPUT_WEIGHT, row);
        for (int i = 0; weight > 0 && i < p->count; i++) {
            if (p->labels[i].use == WF_AS_WEIGHT)
                p->outputs[i].sum += weight;
            else if (p->labels[i].use == WF_AS_METRIC)
                p->outputs[i].sum += weight * wf_output_at(device, program, i, row);
            else if (!add_scored(&p->outputs[i], wf_device_output(device, program, i), row, err))
                return false;
        }
    }
    return true;
}

static bool drive_evaluation(wf_device *device, void *context, wf_error *err)
{
    const pass *p = context;
    const wf_phase *phase = &p->t->evaluation;
    const uint64_t seed = p->t->run->recipe->seed;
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
        if (wf_device_leads(device) && !add_batch(p, device, program, batch.count, err))
            return false;
    }
    return true;
}

static double mean_of(const pass *p, int output)
{
    return p->outputs[output].sum / p->outputs[WF_OUTPUT_WEIGHT].sum;
}

static bool record_output(const pass *p, int output, wf_error *err)
{
    const wf_output_label *label = &p->labels[output];
    const gathering *gathered = &p->outputs[output];
    const int64_t step = p->t->run->step;
    if (label->use != WF_AS_SCORES)
        return label->use != WF_AS_METRIC ||
               wf_trainer_record(p->t, label->name, step, mean_of(p, output), err);
    const wf_score_list scores =
        wf_scores_of(label->scores, gathered->rows.items, gathered->rows.count);
    bool ok = true;
    for (int i = 0; ok && i < scores.count; i++)
        ok = wf_trainer_record(p->t, wf_format("%s%s", label->name, scores.items[i].name).text,
                               step, scores.items[i].value, err);
    return ok;
}

static bool measure(const wf_trainer *t, double *loss, wf_error *err)
{
    const wf_model_program *program = wf_phase_program(&t->evaluation);
    pass p = {t, program->labels.items, (int)program->labels.count};
    p.outputs = wf_alloc_array(p.count, sizeof *p.outputs, err);
    if (!p.outputs)
        return false;
    wf_batch_plan_limit(t->evaluation.plan, wf_config_integer(t->config, "eval_examples"));
    bool ok = wf_engine_run(t->engine, drive_evaluation, &p, err);
    *loss = mean_of(&p, WF_OUTPUT_LOSS);
    for (int i = 0; i < p.count; i++) {
        ok = ok && record_output(&p, i, err);
        free(p.outputs[i].rows.items);
    }
    free(p.outputs);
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
    if (!measure(t, loss, err))
        return false;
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
