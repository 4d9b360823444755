/* One step of training, as each device takes it, and what is told of it. */
#include <inttypes.h>
#include <math.h>

#include "src/models/trainer.h"

/* Gauges are read at each of the first steps, and then less often, to keep a long run small. */
enum { GAUGE_FIRST = 10000, GAUGE_EVERY = 10 };

/* A step that the device has computed. */
typedef struct {
    wf_trainer *t;
    wf_device *device;
    int64_t step;
    double rate;
    int occasion;
    const wf_executable *program; /* that has its outputs */
} outcome;

bool wf_trainer_record(const wf_trainer *t, const char *name, int64_t step, double value,
                       wf_error *err)
{
    const wf_recorder *recorder = t->run->recorder;
    return recorder->metric(recorder->context, name, step, value, err);
}

bool wf_trainer_diverged(const wf_trainer *t, int64_t step, const char *what, double value,
                         wf_error *err)
{
    return wf_fail(err,
                   "%s is %s at step %" PRId64 ", so training has diverged; train again with a "
                   "learning_rate below %g, or with %s",
                   what, isnan(value) ? "NaN" : "infinite", step, t->schedule.rate,
                   wf_config_real(t->config, "clip_grad_norm") > 0 ? "a longer warm-up"
                                                                   : "clip_grad_norm=1");
}

static double scalar(const outcome *o, int output)
{
    return wf_output_at(o->device, o->program, output, 0);
}

static const wf_update *update_of(const outcome *o)
{
    return &wf_phase_program(&o->t->training)->updates[o->occasion];
}

static double remark_value(const outcome *o, int64_t remark)
{
    return scalar(o, (int)(wf_phase_program(&o->t->training)->outputs.count + remark));
}

static bool read_gauge(const outcome *o, int output, const char *name, wf_error *err)
{
    wf_trainer *t = o->t;
    const int64_t count = wf_shape_count(&wf_device_output(o->device, o->program, output)->shape);
    t->gauge_values.count = 0;
    for (int64_t i = 0; i < count; i++)
        if (!wf_list_add(&t->gauge_values, wf_output_at(o->device, o->program, output, i), err))
            return false;
    const wf_reading reading = {name, o->step, t->gauge_values.items, count};
    return t->run->recorder->reading(t->run->recorder->context, &reading, err);
}

static void watch(const outcome *o, int output, const char *text)
{
    const wf_run *run = o->t->run;
    const int64_t patience = wf_min_i64(WF_WARNING_STEPS, run->recipe->steps);
    int64_t *streak = &o->t->streaks[output];
    if (*streak == patience) /* It has been told. */
        return;
    *streak = scalar(o, output) > 0 ? *streak + 1 : 0;
    if (*streak == patience)
        wf_watcher_note(run->watcher, true, "since step %" PRId64 ", %s", o->step - patience + 1,
                        text);
}

static bool log_step(const outcome *o, wf_error *err)
{
    const wf_model_program *program = wf_phase_program(&o->t->training);
    const bool reads_gauges = o->step <= GAUGE_FIRST || o->step % GAUGE_EVERY == 0;
    bool ok = true;
    for (int i = 0; ok && i < program->labels.count; i++) {
        const wf_output_label label = program->labels.items[i];
        if (label.use == WF_AS_METRIC)
            ok = wf_trainer_record(o->t, label.name, o->step, scalar(o, i), err);
        else if (label.use == WF_AS_GAUGE && reads_gauges)
            ok = read_gauge(o, i, label.name, err);
        else if (label.use == WF_AS_WARNING)
            watch(o, i, label.name);
    }
    for (int64_t i = 0; ok && i < update_of(o)->remarks.count; i++) {
        const wf_remark *remark = &update_of(o)->remarks.items[i];
        if (!remark->advice)
            ok = wf_trainer_record(o->t, remark->name, o->step, remark_value(o, i), err);
    }
    return ok &&
           (!o->t->has_rate || wf_trainer_record(o->t, "learning_rate", o->step, o->rate, err));
}

static bool show_progress(const outcome *o, wf_error *err)
{
    wf_trainer *t = o->t;
    t->work += scalar(o, WF_OUTPUT_WEIGHT);
    const wf_phrase detail =
        wf_format("loss %#.4g%s", scalar(o, WF_OUTPUT_LOSS), t->eval_text.text);
    const wf_progress progress = {
        .step = o->step,
        .steps = t->run->recipe->steps,
        .work = t->work,
        .unit = t->family->unit,
        .detail = detail.text,
    };
    wf_device_count_time(o->device);
    return wf_run_progress(t->run, &progress, err);
}

static void feed_number(wf_device *device, const wf_executable *program, const char *input,
                        double value)
{
    wf_device_feed(device, program, wf_executable_input(program, input), &value);
}

/* Batches are numbered from 1 over the whole run, and that keys their random numbers. */
static bool call_stage(outcome *o, int stage, int64_t batch_in_step, wf_error *err)
{
    const wf_trainer *t = o->t;
    const uint64_t seed = t->run->recipe->seed;
    const int64_t number = (o->step - 1) * t->batches + batch_in_step + 1;
    const wf_batch batch = wf_batch_plan_at(t->training.plan, seed, number - 1);
    o->program = wf_phase_feed(&t->training, stage, o->device, &batch);
    feed_number(o->device, o->program, WF_TRAINING_STEP, (double)o->step);
    feed_number(o->device, o->program, WF_GATHER_KEEPS, batch_in_step > 0);
    feed_number(o->device, o->program, WF_OPTIMIZER_RATE, o->rate);
    feed_number(o->device, o->program, WF_OPTIMIZER_STEP, (double)(o->step - t->optimizer_began));
    return wf_device_attempt(o->device, o->program, (wf_key){seed, (uint64_t)number}, err);
}

/* Only the last stage writes more than scratch, so a step that is abandoned has changed nothing. */
static bool compute(outcome *o, wf_error *err)
{
    const wf_trainer *t = o->t;
    const wf_model_program *program = wf_phase_program(&t->training);
    o->rate = wf_schedule_rate(&t->schedule, (double)(o->step - 1));
    o->occasion = wf_rhythm_occasion(&program->rhythm, o->step - t->optimizer_began);
    const wf_course *course = &program->courses[o->occasion];
    for (const int *stage = course->stages; stage < course->stages + course->count; stage++)
        for (int64_t i = 0; i < (program->stages[*stage].reads_batch ? t->batches : 1); i++)
            if (!call_stage(o, *stage, i, err))
                return false;
    return true;
}

/* Whether the guard has let the step write. */
static bool check_finite(const outcome *o, wf_error *err)
{
    for (int64_t i = 0; i < update_of(o)->remarks.count; i++) {
        const wf_remark *remark = &update_of(o)->remarks.items[i];
        if (remark->advice && !isfinite(remark_value(o, i)))
            return wf_fail(err, "%s is not finite at step %" PRId64 ", so no weight has moved; %s",
                           remark->name, o->step, remark->advice);
    }
    const double loss = scalar(o, WF_OUTPUT_LOSS);
    const double norm = scalar(o, WF_OUTPUT_GRAD_NORM);
    return isfinite(loss + norm) ||
           wf_trainer_diverged(o->t, o->step, isfinite(loss) ? "the gradient" : "the loss",
                               isfinite(loss) ? norm : loss, err);
}

bool wf_trainer_rehearse(void *trainer, wf_device *device, int64_t turn, wf_error *err)
{
    wf_trainer *t = trainer;
    outcome o = {t, device, t->run->step + turn + 1};
    if (!compute(&o, err))
        return false;
    return check_finite(&o, err) ||
           wf_fail(err,
                   "training diverges at step %" PRId64 ", and such a step leaves out the "
                   "optimizer; time it with a lower learning_rate",
                   o.step);
}

wf_step_result wf_trainer_step(void *trainer, wf_device *device, int64_t step, wf_error *err)
{
    wf_trainer *t = trainer;
    const bool leads = wf_device_leads(device);
    outcome o = {t, device, step};
    if (!compute(&o, err) ||
        (leads && !(wf_dataset_check_intact(t->data, err) && log_step(&o, err))))
        return WF_STEP_FAILED;
    if (!check_finite(&o, err))
        return WF_STEP_REFUSED;
    return !leads || show_progress(&o, err) ? WF_STEP_DONE : WF_STEP_FAILED;
}
