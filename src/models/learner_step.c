/* A learner's step, as each device takes it, and a driver for several. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/models/family.h"
#include "src/models/learner.h"
#include "src/run/loop.h"

bool wf_learner_diverged(const wf_learner *l, int64_t step, const char *what, double value,
                         wf_error *err)
{
    return wf_fail(err,
                   "%s is %s at %s %" PRId64 ", so training has diverged; train again with a "
                   "learning_rate below %g, or with %s",
                   what, isnan(value) ? "NaN" : "infinite", l->step_name ? l->step_name : "step",
                   step, l->schedule.rate,
                   wf_config_real(l->config, "clip_grad_norm") > 0 ? "a longer warm-up"
                                                                   : "clip_grad_norm=1");
}

static double scalar(const wf_learner_step *s, int output)
{
    return wf_output_at(s->device, s->program, output, 0);
}

static const wf_model_program *program_of(const wf_learner_step *s)
{
    return wf_phase_program(&s->learner->training);
}

static double remark_value(const wf_learner_step *s, int64_t remark)
{
    return scalar(s, (int)(program_of(s)->outputs.count + remark));
}

static void feed(const wf_learner_step *s, const char *input, const void *whole)
{
    wf_device_feed(s->device, s->program, wf_executable_input(s->program, input), whole);
}

static void feed_number(const wf_learner_step *s, const char *input, double value)
{
    feed(s, input, &value);
}

static void feed_given(wf_learner_step *s, int stage, const wf_bundle *batch)
{
    s->program = s->learner->training.buckets[0].executables[stage];
    for (int64_t i = 0; i < batch->count; i++)
        feed(s, batch->items[i].name, wf_tensor_data(batch->items[i].tensor));
}

static void feed_planned(wf_learner_step *s, int stage, int64_t index)
{
    const wf_phase *phase = &s->learner->training;
    const wf_batch batch = wf_batch_plan_at(phase->plan, s->learner->seed, index);
    s->program = wf_phase_feed(phase, stage, s->device, &batch);
}

/* Batches are numbered from 1 over all steps, and that keys their random numbers. */
static bool call_stage(wf_learner_step *s, int stage, int64_t batch_in_step, wf_error *err)
{
    const wf_learner *l = s->learner;
    const int64_t number = (s->step - 1) * l->batches + batch_in_step + 1;
    if (s->given)
        feed_given(s, stage, &s->given[batch_in_step]);
    else
        feed_planned(s, stage, number - 1);
    feed_number(s, WF_TRAINING_STEP, (double)s->step);
    feed_number(s, WF_GATHER_KEEPS, batch_in_step > 0);
    feed_number(s, WF_OPTIMIZER_RATE, s->rate);
    feed_number(s, WF_OPTIMIZER_STEP, (double)(s->step - l->optimizer_began));
    return wf_device_attempt(s->device, s->program, (wf_key){l->seed, (uint64_t)number}, err);
}

/* Only the last stage writes more than scratch, so a step that is abandoned has changed nothing. */
bool wf_learner_compute(wf_learner_step *s, wf_error *err)
{
    const wf_learner *l = s->learner;
    const wf_model_program *program = program_of(s);
    const int64_t done = (s->step - l->schedule_began - 1) / wf_max_i64(l->stride, 1);
    s->rate = wf_schedule_rate(&l->schedule, (double)done);
    s->occasion = wf_rhythm_occasion(&program->rhythm, s->step - l->optimizer_began);
    const wf_course *course = &program->courses[s->occasion];
    for (const int *stage = course->stages; stage < course->stages + course->count; stage++)
        for (int64_t i = 0; i < (program->stages[*stage].reads_batch ? l->batches : 1); i++)
            if (!call_stage(s, *stage, i, err))
                return false;
    return true;
}

bool wf_learner_check(const wf_learner_step *s, wf_error *err)
{
    const wf_update *update = &program_of(s)->updates[s->occasion];
    for (int64_t i = 0; i < update->remarks.count; i++) {
        const wf_remark *remark = &update->remarks.items[i];
        if (remark->advice && !isfinite(remark_value(s, i)))
            return wf_fail(err, "%s is not finite at step %" PRId64 ", so no weight has moved; %s",
                           remark->name, s->step, remark->advice);
    }
    const double loss = scalar(s, WF_OUTPUT_LOSS);
    const double norm = scalar(s, WF_OUTPUT_GRAD_NORM);
    return isfinite(loss + norm) ||
           wf_learner_diverged(s->learner, s->step, isfinite(loss) ? "the gradient" : "the loss",
                               isfinite(loss) ? norm : loss, err);
}

bool wf_learner_report(const wf_learner_step *s, wf_figures *figures, wf_error *err)
{
    const wf_model_program *program = program_of(s);
    const wf_update *update = &program->updates[s->occasion];
    bool ok = true;
    for (int i = 0; ok && i < program->labels.count; i++)
        if (program->labels.items[i].use == WF_AS_METRIC)
            ok = wf_figures_add(figures, program->labels.items[i].name, scalar(s, i), err);
    for (int64_t i = 0; ok && i < update->remarks.count; i++)
        if (!update->remarks.items[i].advice)
            ok = wf_figures_add(figures, update->remarks.items[i].name, remark_value(s, i), err);
    return ok && (!s->learner->has_rate || wf_figures_add(figures, "learning_rate", s->rate, err));
}

/* Only the first device writes to it, or to the learner, while the driver runs. */
typedef struct {
    wf_learner *l;
    int64_t from;
    int64_t steps;
    const wf_bundle *given;
    wf_figures *figures;
    wf_error halt; /* why it has stopped early, with its state whole */
} stretch;

static bool drive(wf_device *device, void *context, wf_error *err)
{
    stretch *r = context;
    const bool leads = wf_device_leads(device);
    for (int64_t i = 0; i < r->steps; i++) {
        wf_learner_step s = {r->l, device, r->from + i + 1,
                             r->given ? r->given + i * r->l->batches : NULL};
        wf_error why = {WF_INTERRUPTED, "interrupted"};
        bool interrupted;
        if (!wf_device_poll_interrupt(device, &interrupted, err) ||
            (!interrupted && !wf_learner_compute(&s, err)))
            return false;
        if (interrupted || !wf_learner_check(&s, &why)) {
            if (leads)
                r->halt = why;
            break;
        }
        if (!leads)
            continue;
        r->l->step = s.step;
        if (!wf_learner_report(&s, r->figures, err))
            return false;
    }
    return true;
}

static bool run_stretch(stretch *r, wf_error *err)
{
    if (!wf_engine_run(r->l->engine, drive, r, err))
        return false;
    if (r->halt.status != WF_OK)
        *err = r->halt;
    return r->halt.status == WF_OK;
}

bool wf_learner_train(wf_learner *l, int64_t steps, wf_figures *figures, wf_error *err)
{
    if (!l->data)
        return wf_fail(err, "the model has no data to learn from");
    return run_stretch(&(stretch){l, l->step, steps, NULL, figures}, err) &&
           wf_dataset_check_intact(l->data, err);
}

static bool check_field(const wf_field *field, int64_t rows, const wf_tensor *t, wf_error *err)
{
    if (!t)
        return wf_fail(err, "the batch lacks '%s'", field->name);
    const wf_shape *shape = wf_tensor_shape(t);
    const wf_shape example = wf_shape_without(shape, WF_NAMES(WF_BATCH));
    return (wf_tensor_dtype(t) == field->dtype && wf_shape_find(shape, WF_BATCH) == 0 &&
            shape->dims[0].size == rows && wf_shape_equal(&example, &field->shape)) ||
           wf_fail(err, "the batch's '%s' is %s %s, but must be %" PRId64 " examples of %s %s",
                   field->name, wf_dtype_name(wf_tensor_dtype(t)), wf_shape_text(shape).text, rows,
                   wf_dtype_name(field->dtype), wf_shape_text(&field->shape).text);
}

bool wf_learner_train_on(wf_learner *l, const wf_bundle *batches, int64_t steps,
                         wf_figures *figures, wf_error *err)
{
    wf_form form;
    int64_t rows;
    bool ok = wf_form_of_graph(l->training.buckets[0].graph, &form, &rows, err);
    for (int64_t i = 0; ok && i < steps * l->batches; i++)
        for (const wf_field *f = form.fields; ok && f < form.fields + form.count; f++)
            ok = check_field(f, rows, wf_bundle_get(&batches[i], f->name), err);
    return ok && run_stretch(&(stretch){l, l->step, steps, batches, figures}, err);
}
