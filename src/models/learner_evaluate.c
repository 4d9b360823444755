/* A learner's pass over held-out data. */
#include <math.h>
#include <stdlib.h>

#include "src/models/learner.h"
#include "src/run/loop.h"

/* What a pass has gathered of one output. */
typedef struct {
    double sum;
    WF_LIST(wf_scored_row) rows; /* of scores */
} gathering;

/* Only the first device touches it while the driver runs. */
typedef struct {
    const wf_learner *l;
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
    const wf_phase *phase = &p->l->evaluation;
    const uint64_t seed = p->l->seed;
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

static bool report_output(const pass *p, int output, wf_figures *figures, wf_error *err)
{
    const wf_output_label *label = &p->labels[output];
    const gathering *gathered = &p->outputs[output];
    if (label->use != WF_AS_SCORES)
        return label->use != WF_AS_METRIC ||
               wf_figures_add(figures, label->name, mean_of(p, output), err);
    const wf_score_list scores =
        wf_scores_of(label->scores, gathered->rows.items, gathered->rows.count);
    bool ok = true;
    for (int i = 0; ok && i < scores.count; i++)
        ok = wf_figures_add(figures, wf_format("%s%s", label->name, scores.items[i].name).text,
                            scores.items[i].value, err);
    return ok;
}

bool wf_learner_evaluate(const wf_learner *l, wf_figures *figures, wf_error *err)
{
    if (!l->evaluation.plan)
        return wf_fail(err, "there is nothing to evaluate on, as no examples are held out");
    const wf_model_program *program = wf_phase_program(&l->evaluation);
    pass p = {l, program->labels.items, (int)program->labels.count};
    p.outputs = wf_alloc_array(p.count, sizeof *p.outputs, err);
    if (!p.outputs)
        return false;
    wf_batch_plan_limit(l->evaluation.plan, wf_config_integer(l->config, "eval_examples"));
    bool ok = wf_engine_run(l->engine, drive_evaluation, &p, err);
    for (int i = 0; ok && i < p.count; i++)
        ok = report_output(&p, i, figures, err);
    for (int i = 0; i < p.count; i++)
        free(p.outputs[i].rows.items);
    free(p.outputs);
    return ok;
}
