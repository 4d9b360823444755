/* The trainer: the one kind of run that every family of models shares. */
#include "src/models/train.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/feeder.h"
#include "src/models/programs.h"
#include "src/models/saved.h"
#include "src/optim/schedule.h"
#include "src/run/checkpoint.h"
#include "src/run/loop.h"

enum { GAUGE_EVERY = 10 };

/* One of the two programs, with all that it needs to run. */
typedef struct {
    wf_graph *graph;
    wf_model_program program;
    wf_executable *executable;
    wf_batch_plan *plan;
    wf_feeder feeder;
} phase;

typedef struct {
    wf_run *run;
    const wf_config *config; /* the run's settings */
    const wf_family *family;
    wf_dataset *data;
    wf_schedule schedule;
    wf_stepper stepper;
    wf_engine *engine;
    phase training;
    phase evaluation;
    int64_t first_step; /* the run's when this stretch began */

    /* Only the first device touches these while a driver runs. */
    WF_LIST(double) gauge_values;
    double *eval_sums; /* for each output of the evaluation */
    wf_phrase eval_text;
    wf_phrase loss_text;
} trainer;

static bool record(const trainer *t, const char *name, int64_t step, double value, wf_error *err)
{
    const wf_recorder *recorder = t->run->recorder;
    return recorder->metric(recorder->context, name, step, value, err);
}

static double output_at(wf_device *device, const phase *p, int output, int64_t index)
{
    const wf_view *view = wf_device_output(device, p->executable, output);
    return wf_element_get(view->dtype, view->data, view->shape.rank > 0 ? index : 0);
}

static bool show_progress(const trainer *t, int64_t step, wf_error *err)
{
    const double examples =
        (double)(step - t->first_step) * (double)t->training.feeder.bucket->rows;
    const wf_phrase detail = wf_format("%s%s", t->loss_text.text, t->eval_text.text);
    const wf_progress progress = {
        .step = step,
        .steps = t->run->recipe->steps,
        .work = examples * (double)t->family->units_per_example(t->config),
        .unit = t->family->unit,
        .detail = detail.text,
    };
    return wf_run_progress(t->run, &progress, err);
}

static bool read_gauge(trainer *t, wf_device *device, int output, int64_t step, wf_error *err)
{
    const wf_recorder *recorder = t->run->recorder;
    const wf_model_program *program = &t->training.program;
    t->gauge_values.count = 0;
    for (int64_t i = 0; i < wf_shape_count(&program->outputs.items[output]->shape); i++)
        if (!wf_list_add(&t->gauge_values, output_at(device, &t->training, output, i), err))
            return false;
    const wf_reading reading = {program->names.items[output], step, t->gauge_values.items,
                                t->gauge_values.count};
    return recorder->reading(recorder->context, &reading, err);
}

static bool log_step(trainer *t, wf_device *device, int64_t step, double rate, wf_error *err)
{
    const wf_model_program *program = &t->training.program;
    const int metrics = (int)program->names.count - program->gauge_count;
    for (int i = 0; i < metrics; i++)
        if (!record(t, program->names.items[i], step, output_at(device, &t->training, i, 0), err))
            return false;
    for (int i = metrics; (step == 1 || step % GAUGE_EVERY == 0) && i < program->names.count; i++)
        if (!read_gauge(t, device, i, step, err))
            return false;
    return record(t, "learning_rate", step, rate, err);
}

/* `what` has the `value` that is not finite. */
static void explain_divergence(const trainer *t, int64_t step, const char *what, double value,
                               wf_error *err)
{
    wf_error_set(err, WF_FAILED,
                 "%s is %s at step %" PRId64 ", so training has diverged; train again with a "
                 "learning_rate below %g, or with %s",
                 what, isnan(value) ? "NaN" : "infinite", step, t->schedule.rate,
                 wf_config_real(t->config, "clip_grad_norm") > 0 ? "a longer warm-up"
                                                                 : "clip_grad_norm=1");
}

static wf_step_result take_step(void *context, wf_device *device, int64_t step, wf_error *err)
{
    trainer *t = context;
    const wf_executable *executable = t->training.executable;
    const uint64_t seed = t->run->recipe->seed;
    const bool leads = wf_device_index(device) == 0;
    const double rate = wf_schedule_rate(&t->schedule, (double)(step - 1));
    const double count = (double)step;
    const wf_batch batch = wf_batch_plan_at(t->training.plan, seed, step - 1);
    wf_feeder_feed(&t->training.feeder, device, &batch);
    wf_device_feed(device, executable, wf_executable_input(executable, WF_OPTIMIZER_RATE), &rate);
    wf_device_feed(device, executable, wf_executable_input(executable, WF_OPTIMIZER_STEP), &count);
    if (!wf_device_attempt(device, executable, (wf_key){seed, (uint64_t)step}, err) ||
        (leads && !log_step(t, device, step, rate, err)))
        return WF_STEP_FAILED;

    const double loss = output_at(device, &t->training, WF_OUTPUT_LOSS, 0);
    const double norm = output_at(device, &t->training, WF_OUTPUT_GRAD_NORM, 0);
    if (!isfinite(loss + norm)) {
        explain_divergence(t, step, isfinite(loss) ? "the gradient" : "the loss",
                           isfinite(loss) ? norm : loss, err);
        return WF_STEP_REFUSED;
    }
    if (!leads)
        return WF_STEP_DONE;
    t->loss_text = wf_format("loss %#.4g", loss);
    wf_device_count_time(device);
    return show_progress(t, step, err) ? WF_STEP_DONE : WF_STEP_FAILED;
}

static int64_t eval_count(const trainer *t)
{
    const int64_t all = t->evaluation.feeder.bucket->examples;
    return wf_min_i64(all, wf_config_integer(t->config, "eval_examples"));
}

/* The last batch may run past the examples that count. */
static void add_batch(trainer *t, wf_device *device, int64_t examples)
{
    for (int i = 0; i < t->evaluation.program.outputs.count; i++)
        for (int64_t row = 0; row < examples; row++)
            t->eval_sums[i] += output_at(device, &t->evaluation, i, row);
}

static bool drive_evaluation(wf_device *device, void *context, wf_error *err)
{
    trainer *t = context;
    const phase *p = &t->evaluation;
    const uint64_t seed = t->run->recipe->seed;
    const int64_t count = eval_count(t);
    for (int64_t first = 0; first < count; first += p->feeder.bucket->rows) {
        bool interrupted;
        if (!wf_device_poll_interrupt(device, &interrupted, err))
            return false;
        if (interrupted)
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const wf_batch batch = wf_batch_plan_at(p->plan, seed, first / p->feeder.bucket->rows);
        wf_feeder_feed(&p->feeder, device, &batch);
        if (!wf_device_attempt(device, p->executable, (wf_key){seed, (uint64_t)first}, err))
            return false;
        if (wf_device_index(device) == 0)
            add_batch(t, device, wf_min_i64(batch.count, count - first));
    }
    return true;
}

static wf_snapshot snapshot_of(const trainer *t)
{
    return (wf_snapshot){
        .engine = t->engine,
        .graph = t->evaluation.graph,
        .config = t->config,
        .data = t->data,
        .seed = t->run->recipe->seed,
        .step = t->run->step,
        .recorder = t->run->recorder,
    };
}

static bool evaluate(void *context, wf_error *err)
{
    trainer *t = context;
    const wf_model_program *program = &t->evaluation.program;
    const int64_t step = t->run->step;
    const double count = (double)eval_count(t);
    memset(t->eval_sums, 0, (size_t)program->outputs.count * sizeof *t->eval_sums);
    if (!wf_engine_run(t->engine, drive_evaluation, t, err))
        return false;
    for (int i = 0; i < program->outputs.count; i++)
        if (!record(t, program->names.items[i], step, t->eval_sums[i] / count, err))
            return false;
    const double loss = t->eval_sums[WF_OUTPUT_LOSS] / count;
    if (!isfinite(loss)) {
        explain_divergence(t, step, "eval/loss", loss, err);
        return false;
    }
    t->eval_text = wf_format("  eval/loss %#.4g", loss);
    const wf_snapshot snapshot = snapshot_of(t);
    return !t->family->sample || t->family->sample(&snapshot, err);
}

static bool summarize(void *context, wf_error *err)
{
    const trainer *t = context;
    const wf_snapshot snapshot = snapshot_of(t);
    return !t->family->summarize || t->family->summarize(&snapshot, err);
}

static bool load_phase(trainer *t, phase *p, bool training, wf_error *err)
{
    p->graph = wf_saved_graph(t->run->recipe, training, err);
    if (!p->graph || !(training ? wf_step_program(&p->program, p->graph, t->config, err)
                                : wf_eval_program(&p->program, p->graph, err)))
        return false;
    p->executable = wf_engine_load(t->engine, &p->program.request, err);
    wf_form form;
    int64_t rows;
    if (!p->executable || !wf_form_of_graph(p->graph, &form, &rows, err))
        return false;
    p->plan = wf_batch_plan_new(t->data, &form, training ? WF_SPLIT_TRAIN : WF_SPLIT_EVAL,
                                (wf_batch_size){rows}, err);
    return p->plan && wf_feeder_start(&p->feeder, p->plan, 0, t->engine, p->executable, err);
}

static void clear_phase(phase *p)
{
    wf_feeder_clear(&p->feeder);
    wf_batch_plan_free(p->plan);
    wf_model_program_clear(&p->program);
    wf_executable_free(p->executable);
    wf_graph_free(p->graph);
    *p = (phase){0};
}

static bool read_recipe(trainer *t, wf_sharding *sharding, wf_error *err)
{
    const wf_recipe *recipe = t->run->recipe;
    if (recipe->steps < wf_max_i64(t->run->step, 1))
        return wf_fail(err,
                       "the run is at step %" PRId64 ", so it cannot stop at %" PRId64
                       "; give a later step",
                       t->run->step, recipe->steps);
    t->family = wf_config_preset(t->config)->family;
    t->data = wf_saved_data(recipe, t->config, err);
    return t->data && wf_schedule_read(&t->schedule, t->config, err) &&
           wf_sharding_parse(sharding, recipe->mesh, recipe->layout, err);
}

static bool set_up(trainer *t, wf_error *err)
{
    wf_sharding sharding;
    if (!read_recipe(t, &sharding, err))
        return false;
    t->engine = wf_engine_new(&sharding, 1, err);
    if (!t->engine || !load_phase(t, &t->training, true, err) ||
        !load_phase(t, &t->evaluation, false, err))
        return false;
    t->eval_sums = wf_alloc_array(t->evaluation.program.outputs.count, sizeof *t->eval_sums, err);
    if (!t->eval_sums)
        return false;
    if (t->run->checkpoint.send)
        return wf_checkpoint_restore(t->engine, t->run->checkpoint, err);
    return wf_engine_initialize(t->engine, t->training.graph, t->run->recipe->seed, err);
}

static void warn(const trainer *t)
{
    const wf_watcher *watcher = t->run->watcher;
    const char *text;
    for (int i = 0; (text = wf_executable_warning(t->training.executable, i)); i++)
        wf_watcher_note(watcher, true, "%s", text);
    const int64_t span = wf_config_integer(t->config, "train_steps");
    const int64_t last = t->run->recipe->steps;
    const double rate = wf_schedule_rate(&t->schedule, (double)(last - 1));
    const bool has_bottomed = rate == t->schedule.rate * t->schedule.floor;
    if (last > span && has_bottomed && rate < t->schedule.rate)
        wf_watcher_note(watcher, true,
                        "the schedule ends at step %" PRId64 ", after which the learning rate "
                        "stays at %g; a new run with train_steps=%" PRId64 " stretches it",
                        span, rate, last);
}

static void read_intervals(trainer *t)
{
    t->stepper.eval_every = wf_config_integer(t->config, "eval_every");
    t->stepper.checkpoint_every = wf_config_integer(t->config, "checkpoint_every");
    t->stepper.keep = (wf_keep_policy){
        .latest = wf_config_integer(t->config, "keep_latest"),
        .best = wf_config_boolean(t->config, "keep_best"),
        .every = wf_config_integer(t->config, "keep_every"),
    };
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
static bool adjust(void *context, const wf_config *before, wf_error *err)
{
    trainer *t = context;
    read_intervals(t);
    if (!wf_schedule_read(&t->schedule, t->config, err))
        return false;
    if (!optimizer_differs(before, t->config))
        return true;
    clear_phase(&t->training);
    return load_phase(t, &t->training, true, err);
}

static bool train(trainer *t, wf_error *err)
{
    t->stepper = (wf_stepper){
        .engine = t->engine,
        .context = t,
        .step = take_step,
        .evaluate = evaluate,
        .summarize = summarize,
        .adjust = adjust,
    };
    read_intervals(t);
    warn(t);
    return wf_run_begin(t->run, t->engine, err) && wf_run_loop(t->run, &t->stepper, err);
}

static bool execute(wf_run *run, wf_error *err)
{
    trainer t = {.run = run, .config = run->settings, .first_step = run->step};
    const bool ok = set_up(&t, err) && train(&t, err);
    free(t.gauge_values.items);
    free(t.eval_sums);
    clear_phase(&t.evaluation);
    clear_phase(&t.training);
    wf_engine_free(t.engine);
    wf_dataset_free(t.data);
    return ok;
}

static bool check_settings(const wf_config *settings, wf_error *err)
{
    return wf_schedule_read(&(wf_schedule){0}, settings, err);
}

static bool verify(const wf_recipe *recipe, wf_error *err)
{
    wf_graph *training = wf_saved_graph(recipe, true, err);
    wf_graph *evaluation = training ? wf_saved_graph(recipe, false, err) : NULL;
    const bool ok = evaluation != NULL;
    wf_graph_free(training);
    wf_graph_free(evaluation);
    return ok;
}

const wf_run_kind wf_train_kind = {
    .name = "train",
    .execute = execute,
    .settings = wf_train_config,
    .check = check_settings,
    .revise = wf_saved_revise,
    .move_data = wf_saved_move_data,
    .verify = verify,
};
