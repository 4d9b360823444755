/* The run itself. Between blocks of steps, rank 0 records, checkpoints and is steered. It alone
 * reads the clock, and tells the others what comes next. */
#include "src/prob/infer.h"

#include <math.h>

#include "src/base/system.h"
#include "src/engine/profile.h"
#include "src/prob/sampler.h"

enum { FIRST_BLOCK = 4 };

#define BLOCK_SECONDS 0.2
#define CHECKPOINT_SECONDS 10.0
#define CHECKPOINT_SHARE 0.05 /* of the run's time, at most */

typedef struct {
    wf_sampler sampler;
    int64_t first_step;
    int64_t saved_step;
    /* Only rank 0's of these count. */
    int64_t divergences;
    int64_t block; /* the steps that the next should have */
    double save_at;
} inference;

/* What comes next. */
typedef struct {
    int64_t steps;
    int64_t saves; /* 1 if a checkpoint comes before them */
} orders;

/* Recording */

static int64_t count_divergences(const wf_history *history)
{
    int64_t count = 0;
    for (int64_t c = 0; c < history->chains; c++)
        for (int64_t t = 0; t < history->draws; t++)
            count += *wf_history_figure(history, WF_DIVERGENT, c, t) != 0;
    return count;
}

static bool record_step(inference *job, int64_t turn, wf_error *err)
{
    const wf_sampler *s = &job->sampler;
    const wf_method *method = s->options.method;
    const wf_recorder *recorder = s->run->recorder;
    const int64_t step = s->run->step + turn + 1;
    const int64_t draw = wf_sampler_draws_at(s, step) - 1;
    double sums[WF_SAMPLER_FIGURES] = {0};
    for (int64_t c = 0; c < s->options.chains; c++) {
        for (int i = 0; i < WF_SAMPLER_FIGURES; i++) {
            sums[i] += wf_sampler_figures_of(s, c, turn)[i];
            if (draw >= 0)
                *wf_history_figure(&s->history, i, c, draw) = wf_sampler_figures_of(s, c, turn)[i];
        }
    }
    if (draw >= 0)
        job->divergences += (int64_t)sums[WF_DIVERGENT];
    if (draw >= 0 && !method->markov)
        return true;
    for (int i = 0; i < WF_MOST_LOGGED && method->logged[i].name; i++) {
        const double mean = sums[method->logged[i].figure] / (double)s->options.chains;
        if (!isnan(mean) &&
            !recorder->metric(recorder->context, method->logged[i].name, step, mean, err))
            return false;
    }
    return !method->markov ||
           recorder->metric(recorder->context, "divergences", step, (double)job->divergences, err);
}

static bool show_progress(const inference *job, wf_error *err)
{
    const wf_sampler *s = &job->sampler;
    wf_run *run = s->run;
    const bool markov = s->options.method->markov;
    const wf_phrase drawing =
        markov ? wf_format("%s divergent", wf_format_count(job->divergences).text)
               : wf_format("drawing");
    const char *preparing = markov ? "warm-up" : "optimising";
    const double work = (double)((run->step - job->first_step) * s->options.chains);
    const wf_progress progress = {run->step, run->recipe->steps, work, markov ? "draws" : "steps",
                                  run->step < s->options.warmup ? preparing : drawing.text};
    return wf_run_progress(run, &progress, err);
}

/* All ranks send it together, and only the first has the tensors. */
static bool send_state(const void *context, wf_sink sink, wf_error *err)
{
    const wf_sampler *s = context;
    return wf_sampler_collect_states(s, err) &&
           (!wf_sampler_records(s) || wf_stream_send(wf_history_stream(&s->history), sink, err));
}

static wf_checkpoint state_of(const wf_sampler *s)
{
    return (wf_checkpoint){s->run->step, {send_state, s}, WF_KEEP_USUAL};
}

static bool save(inference *job, wf_error *err)
{
    const wf_run *run = job->sampler.run;
    const wf_checkpoint state = state_of(&job->sampler);
    if (state.step == job->saved_step)
        return true;
    const double began = wf_seconds();
    if (!wf_run_save(run, &state, err))
        return false;
    const double now = wf_seconds();
    job->saved_step = state.step;
    job->save_at = now + fmax(CHECKPOINT_SECONDS, (now - began) / CHECKPOINT_SHARE);
    return true;
}

/* Blocks */

static bool compute_block(inference *job, wf_error *err)
{
    wf_sampler *s = &job->sampler;
    wf_run *run = s->run;
    const wf_checkpoint state = state_of(s);
    if (!wf_run_serve(run, &state, err))
        return false;
    orders next = {wf_min_i64(job->block, wf_run_last_step(run) - run->step),
                   wf_seconds() >= job->save_at};
    if (!wf_ranks_broadcast(run->ranks, 0, &next, sizeof next, err) ||
        (next.saves && !save(job, err)))
        return false;
    const double began = wf_seconds();
    if (!wf_sampler_advance(s, next.steps, err))
        return false;
    const double growth = fmin(BLOCK_SECONDS / (wf_seconds() - began), 4);
    job->block = wf_min_i64((int64_t)ceil((double)job->block * growth), WF_LONGEST_BLOCK);
    return true;
}

static bool record_block(inference *job, wf_error *err)
{
    for (int64_t turn = 0; wf_sampler_records(&job->sampler) && turn < job->sampler.block; turn++)
        if (!record_step(job, turn, err))
            return false;
    return true;
}

/* A block counts on every rank or on none, so an interrupt finds them all at one step. */
static bool advance(inference *job, wf_error *err)
{
    const wf_run *run = job->sampler.run;
    job->divergences = count_divergences(&job->sampler.history);
    job->save_at = wf_seconds() + CHECKPOINT_SECONDS;
    for (;;) {
        const bool last = run->step >= wf_run_last_step(run);
        wf_ranks_begin(run->ranks);
        const bool ok = show_progress(job, err) &&
                        (last || (compute_block(job, err) && record_block(job, err)));
        if (!wf_ranks_agree(run->ranks, ok, err))
            return false;
        if (last)
            return true;
        wf_sampler_commit(&job->sampler);
    }
}

/* The draws are safe by now, so a failure here costs only the warnings. */
static void voice_doubts(const wf_sampler *s)
{
    wf_draws draws = {.max_depth = (int)s->options.max_depth};
    wf_summary summary = {0};
    wf_error ignored;
    if (s->run->watcher && wf_draws_read(&s->history.columns, &draws, &ignored) &&
        wf_fit_read(&s->options, s->history.states.scalars, &draws.fit, &ignored) &&
        wf_summarize(&draws, &summary, &ignored)) {
        if (summary.verdict[0])
            wf_watcher_note(s->run->watcher, false, "%s", summary.verdict);
        for (int i = 0; i < summary.warning_count; i++)
            wf_watcher_note(s->run->watcher, true, "%s", summary.warnings[i]);
    }
    wf_summary_clear(&summary);
    wf_draws_clear(&draws);
}

/* A recorder need not have asked for the last states. */
static bool conclude(const wf_sampler *s, wf_error *err)
{
    if (s->options.method->report && !wf_sampler_collect_states(s, err))
        return false;
    if (wf_sampler_records(s))
        voice_doubts(s);
    return true;
}

static bool execute(wf_run *run, wf_error *err)
{
    inference job = {{run}, .first_step = run->step, .block = FIRST_BLOCK, .saved_step = run->step};
    wf_sampler *s = &job.sampler;
    wf_ranks_begin(run->ranks);
    bool ok = wf_ranks_agree(run->ranks, wf_sampler_open(s, err), err) &&
              wf_run_begin(run, s->posterior.engine, err);
    if (ok) {
        const bool done = advance(&job, err);
        ok = (done || err->status == WF_INTERRUPTED) && save(&job, err) && done;
    }
    if (ok && run->step == run->recipe->steps)
        ok = conclude(s, err);
    wf_sampler_close(s);
    return ok;
}

/* At the place that the team's first chain has reached. */
static bool take_gradient(void *context, wf_device *device, int64_t turn, wf_error *err)
{
    const wf_sampler *s = context;
    if (turn == 0 && !wf_sampler_take_up(s, device, wf_device_team(device), err))
        return false;
    wf_chain *chain = wf_sampler_worker(s, device)->chain;
    wf_point *at = &chain->point;
    return chain->density->evaluate(chain->density->context,
                                    (wf_key){s->options.seed, (uint64_t)turn}, at->u, &at->log_prob,
                                    at->gradient, err);
}

static json_t *profile(wf_run *run, int64_t turns, wf_error *err)
{
    wf_sampler s = {run};
    const wf_workload gradients = {"gradient", turns, &s, take_gradient};
    json_t *result =
        wf_sampler_open(&s, err) ? wf_engine_profile(s.posterior.engine, &gradients, err) : NULL;
    wf_sampler_close(&s);
    return result;
}

static bool verify(const wf_recipe *recipe, wf_error *err)
{
    return wf_infer_read_options(recipe, &(wf_infer_options){0}, err) &&
           (json_object_get(recipe->graphs, "target") || wf_fail(err, "its graph is missing"));
}

const wf_run_kind wf_infer_kind = {"infer", execute, .verify = verify, .profile = profile};
