/* The run itself. Teams advance their chains by a block of steps without waiting for each other;
 * between blocks the owner records, checkpoints and is steered. A chain's draws depend on the
 * seed and its number, and so not on the blocks or on the team that runs it. */
#include "src/prob/infer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/profile.h"
#include "src/graph/save.h"
#include "src/prob/history.h"
#include "src/prob/minibatch.h"
#include "src/prob/posterior.h"
#include "src/run/control.h"

enum { FIRST_BLOCK = 4, LONGEST_BLOCK = 512 };

#define BLOCK_SECONDS 0.2
#define CHECKPOINT_SECONDS 10.0
#define CHECKPOINT_SHARE 0.05 /* of the run's time, at most */

typedef struct {
    wf_share *share;
    wf_chain *chain;
} worker;

typedef struct {
    wf_run *run;
    wf_infer_options options;
    wf_target target;
    wf_posterior posterior;
    wf_history history;
    worker *workers; /* [team, device] */
    double *wanted;  /* where to start: [element], with NaN for anywhere */
    bool *started;   /* [chain] */
    double *figures; /* of the block: [chain, LONGEST_BLOCK, WF_SAMPLER_FIGURES] */
    int64_t block;   /* its steps */
    int64_t divergences;
    int64_t saved_step;
    wf_arena memory;
} sampler;

static int worker_count(const sampler *s)
{
    return s->posterior.teams * s->posterior.team_size;
}

static worker *worker_of(const sampler *s, const wf_device *device)
{
    return &s->workers[wf_device_team(device) * s->posterior.team_size + wf_device_index(device)];
}

static uint64_t seed_of(const sampler *s, int64_t chain)
{
    return wf_key_fold((wf_key){s->options.seed}, (uint64_t)chain).seed;
}

static double *figures_of(const sampler *s, int64_t chain, int64_t turn)
{
    return s->figures + (chain * LONGEST_BLOCK + turn) * WF_SAMPLER_FIGURES;
}

static int64_t draws_at(const sampler *s, int64_t step)
{
    return wf_max_i64(step - s->options.warmup, 0);
}

/* Drivers */

static bool equip(wf_device *device, void *context, wf_error *err)
{
    const sampler *s = context;
    worker *w = worker_of(s, device);
    w->share = wf_share_new(&s->posterior, device, err);
    w->chain = w->share ? wf_chain_new(wf_share_density(w->share), &s->options, err) : NULL;
    return w->chain != NULL;
}

static void put_down(const sampler *s, const wf_device *device, int64_t chain)
{
    const wf_chain_state state = wf_history_state(&s->history, true, chain);
    wf_chain_save(worker_of(s, device)->chain, &state, wf_device_index(device) == 0);
}

static bool start_chains(wf_device *device, void *context, wf_error *err)
{
    const sampler *s = context;
    for (int64_t c = wf_device_team(device); c < s->options.chains; c += s->posterior.teams) {
        bool found;
        if (!wf_chain_start(worker_of(s, device)->chain, seed_of(s, c), s->wanted, &found, err))
            return false;
        put_down(s, device, c);
        if (wf_device_index(device) == 0)
            s->started[c] = found;
    }
    return true;
}

static bool take_step(const sampler *s, wf_device *device, int64_t chain, int64_t turn,
                      wf_error *err)
{
    const worker *w = worker_of(s, device);
    const int64_t step = s->run->step + turn + 1;
    double figures[WF_SAMPLER_FIGURES] = {0};
    if (!s->options.method->step(w->chain, step, figures, err))
        return false;
    if (wf_device_index(device) == 0)
        memcpy(figures_of(s, chain, turn), figures, sizeof figures);
    if (step <= s->options.warmup)
        return true;
    if (!wf_share_compute_values(w->share, w->chain->point.u, err))
        return false;
    for (int i = 0; i < s->target.values.count; i++)
        wf_device_fetch(device, s->posterior.values, i,
                        wf_history_value(&s->history, i, chain, draws_at(s, step) - 1));
    return true;
}

static bool advance_chains(wf_device *device, void *context, wf_error *err)
{
    const sampler *s = context;
    for (int64_t c = wf_device_team(device); c < s->options.chains; c += s->posterior.teams) {
        const wf_chain_state state = wf_history_state(&s->history, false, c);
        if (!wf_chain_load(worker_of(s, device)->chain, seed_of(s, c), &state, err))
            return false;
        for (int64_t turn = 0; turn < s->block; turn++)
            if (!take_step(s, device, c, turn, err))
                return false;
        put_down(s, device, c);
    }
    return true;
}

/* Setting up */

static bool read_start(sampler *s, wf_error *err)
{
    const wf_tensor *init = wf_bundle_get(&s->run->recipe->tensors, "init");
    if (init && wf_tensor_count(init) != s->target.size)
        return wf_fail(err, "the run's starting values do not fit its model");
    s->wanted = wf_arena_alloc(&s->memory, s->target.size, sizeof *s->wanted, err);
    for (int64_t i = 0; s->wanted && i < s->target.size; i++)
        s->wanted[i] = init ? wf_tensor_get(init, i) : NAN;
    return s->wanted != NULL;
}

static bool start(sampler *s, wf_error *err)
{
    if (!read_start(s, err) || !wf_engine_run(s->posterior.engine, start_chains, s, err))
        return false;
    wf_history_commit(&s->history, 0);
    for (int64_t c = 0; c < s->options.chains; c++) {
        if (s->started[c])
            continue;
        wf_error_set(err, WF_FAILED, "chain %" PRId64 " found no point to start from in %d tries",
                     c + 1, WF_START_TRIES);
        wf_target_explain(&s->target, wf_history_state(&s->history, false, c).vectors, err);
        wf_error_append(
            err, "; give each latent variable a support (or :bounded) on which all "
                 "that depends on it is valid, or start where it is with init = {name = value}");
        return false;
    }
    return true;
}

static bool restore(sampler *s, wf_error *err)
{
    const wf_run *run = s->run;
    if (run->step > run->recipe->steps)
        return wf_fail(err, "the run is at step %" PRId64 " already; ask for more steps",
                       run->step);
    if (!wf_history_restore(&s->history, run->checkpoint, draws_at(s, run->step), err))
        return false;
    for (int64_t c = 0; c < s->options.chains; c++)
        for (int64_t t = 0; t < s->history.draws; t++)
            s->divergences += *wf_history_figure(&s->history, WF_DIVERGENT, c, t) != 0;
    return true;
}

static bool allocate(sampler *s, wf_error *err)
{
    const int64_t chains = s->options.chains;
    s->workers = wf_arena_alloc(&s->memory, worker_count(s), sizeof *s->workers, err);
    s->started = wf_arena_alloc(&s->memory, chains, sizeof *s->started, err);
    s->figures = wf_arena_alloc(&s->memory, chains * LONGEST_BLOCK * WF_SAMPLER_FIGURES,
                                sizeof *s->figures, err);
    return s->workers && s->started && s->figures &&
           wf_history_open(&s->history, &s->target, &s->options, err);
}

static bool open_target(sampler *s, wf_error *err)
{
    const wf_recipe *recipe = s->run->recipe;
    const json_t *saved = json_object_get(recipe->graphs, "target");
    const int64_t batch_size = s->options.batch_size;
    wf_dim dim;
    if (!wf_target_open(&s->target, wf_graph_load(saved, &recipe->tensors, err), err))
        return false;
    if (batch_size == 0)
        return true;
    if (!wf_minibatch_dim(&s->target, s->options.batch_dim, batch_size, &dim, err))
        return false;
    if (!s->options.batch_dim)
        wf_watcher_note(s->run->watcher, false, "using minibatches of %s from the %s along '%s'",
                        wf_format_count(batch_size).text, wf_format_count(dim.size).text, dim.name);
    wf_graph *batched = wf_minibatch_target(&s->target, dim, batch_size, err);
    wf_target_close(&s->target);
    return wf_target_open(&s->target, batched, err);
}

static bool set_up(sampler *s, wf_error *err)
{
    const wf_recipe *recipe = s->run->recipe;
    wf_sharding sharding;
    return wf_infer_read_options(recipe, &s->options, err) &&
           wf_recipe_sharding(recipe, &sharding, err) && open_target(s, err) &&
           wf_posterior_open(&s->posterior, &s->target, &sharding, &s->options, s->run->watcher,
                             err) &&
           allocate(s, err) && wf_engine_run(s->posterior.engine, equip, s, err) &&
           (s->run->checkpoint.send ? restore(s, err) : start(s, err));
}

static void tear_down(sampler *s)
{
    for (int i = 0; s->workers && i < worker_count(s); i++) {
        wf_chain_free(s->workers[i].chain);
        wf_share_free(s->workers[i].share);
    }
    wf_history_close(&s->history);
    wf_posterior_close(&s->posterior);
    wf_target_close(&s->target);
    wf_arena_clear(&s->memory);
}

/* Between blocks */

static bool record_step(sampler *s, int64_t turn, wf_error *err)
{
    const wf_method *method = s->options.method;
    const wf_recorder *recorder = s->run->recorder;
    const int64_t step = s->run->step + turn + 1;
    const int64_t draw = draws_at(s, step) - 1;
    double sums[WF_SAMPLER_FIGURES] = {0};
    for (int64_t c = 0; c < s->options.chains; c++) {
        for (int i = 0; i < WF_SAMPLER_FIGURES; i++) {
            sums[i] += figures_of(s, c, turn)[i];
            if (draw >= 0)
                *wf_history_figure(&s->history, i, c, draw) = figures_of(s, c, turn)[i];
        }
    }
    if (draw >= 0)
        s->divergences += (int64_t)sums[WF_DIVERGENT];
    if (draw >= 0 && !method->markov)
        return true;
    for (int i = 0; i < WF_MOST_LOGGED && method->logged[i].name; i++) {
        const double mean = sums[method->logged[i].figure] / (double)s->options.chains;
        if (!isnan(mean) &&
            !recorder->metric(recorder->context, method->logged[i].name, step, mean, err))
            return false;
    }
    return !method->markov ||
           recorder->metric(recorder->context, "divergences", step, (double)s->divergences, err);
}

static bool run_block(sampler *s, wf_error *err)
{
    if (!wf_engine_run(s->posterior.engine, advance_chains, s, err))
        return false;
    for (int64_t turn = 0; turn < s->block; turn++)
        if (!record_step(s, turn, err))
            return false;
    s->run->step += s->block;
    wf_history_commit(&s->history, draws_at(s, s->run->step));
    return true;
}

static bool show_progress(const sampler *s, int64_t first_step, wf_error *err)
{
    wf_run *run = s->run;
    const bool markov = s->options.method->markov;
    const wf_phrase drawing = markov
                                  ? wf_format("%s divergent", wf_format_count(s->divergences).text)
                                  : wf_format("drawing");
    const char *preparing = markov ? "warm-up" : "optimising";
    const double work = (double)((run->step - first_step) * s->options.chains);
    const wf_progress progress = {run->step, run->recipe->steps, work, markov ? "draws" : "steps",
                                  run->step < s->options.warmup ? preparing : drawing.text};
    return wf_run_progress(run, &progress, err);
}

static bool save(sampler *s, wf_error *err)
{
    const wf_recorder *recorder = s->run->recorder;
    const wf_checkpoint checkpoint = wf_history_checkpoint(&s->history, s->run->step);
    if (checkpoint.step == s->saved_step)
        return true;
    s->saved_step = checkpoint.step;
    return recorder->checkpoint(recorder->context, &checkpoint, err);
}

static bool advance(sampler *s, wf_error *err)
{
    const wf_run *run = s->run;
    const int64_t first_step = run->step;
    double save_at = wf_seconds() + CHECKPOINT_SECONDS;
    int64_t block = FIRST_BLOCK;
    if (!show_progress(s, first_step, err))
        return false;
    while (run->step < wf_run_last_step(run)) {
        const wf_checkpoint state = wf_history_checkpoint(&s->history, run->step);
        wf_control_serve(run->control, &state);
        const double began = wf_seconds();
        s->block = wf_min_i64(block, wf_run_last_step(run) - run->step);
        if (!run_block(s, err) || !show_progress(s, first_step, err))
            return false;
        const double now = wf_seconds();
        const double growth = fmin(BLOCK_SECONDS / (now - began), 4);
        block = wf_min_i64((int64_t)ceil((double)block * growth), LONGEST_BLOCK);
        if (now < save_at)
            continue;
        if (!save(s, err))
            return false;
        save_at = now + fmax(CHECKPOINT_SECONDS, (wf_seconds() - now) / CHECKPOINT_SHARE);
    }
    return true;
}

/* The draws are safe by now, so a failure here costs only the warnings. */
static void voice_doubts(const sampler *s)
{
    wf_draws draws = {.max_depth = (int)s->options.max_depth};
    wf_summary summary = {0};
    wf_error ignored;
    if (s->run->watcher && wf_draws_read(&s->history.columns, &draws, &ignored) &&
        wf_fit_read(&s->options, s->history.states[0].scalars, &draws.fit, &ignored) &&
        wf_summarize(&draws, &summary, &ignored)) {
        if (summary.verdict[0])
            wf_watcher_note(s->run->watcher, false, "%s", summary.verdict);
        for (int i = 0; i < summary.warning_count; i++)
            wf_watcher_note(s->run->watcher, true, "%s", summary.warnings[i]);
    }
    wf_summary_clear(&summary);
    wf_draws_clear(&draws);
}

static bool execute(wf_run *run, wf_error *err)
{
    sampler s = {.run = run, .saved_step = run->step};
    bool ok = set_up(&s, err) && wf_run_begin(run, s.posterior.engine, err);
    if (ok) {
        const bool done = advance(&s, err);
        ok = (done || err->status == WF_INTERRUPTED) && save(&s, err) && done;
    }
    if (ok && run->step == run->recipe->steps)
        voice_doubts(&s);
    tear_down(&s);
    return ok;
}

/* At the place that the first chain has reached. */
static bool take_gradient(void *context, wf_device *device, int64_t turn, wf_error *err)
{
    const sampler *s = context;
    const worker *w = worker_of(s, device);
    if (turn == 0) {
        const wf_chain_state state = wf_history_state(&s->history, false, 0);
        if (!wf_chain_load(w->chain, seed_of(s, 0), &state, err))
            return false;
    }
    const wf_density *density = wf_share_density(w->share);
    wf_point *at = &w->chain->point;
    return density->evaluate(density->context, (wf_key){s->options.seed, (uint64_t)turn}, at->u,
                             &at->log_prob, at->gradient, err);
}

static json_t *profile(wf_run *run, int64_t turns, wf_error *err)
{
    sampler s = {.run = run};
    const wf_workload gradients = {"gradient", turns, &s, take_gradient};
    json_t *result =
        set_up(&s, err) ? wf_engine_profile(s.posterior.engine, &gradients, err) : NULL;
    tear_down(&s);
    return result;
}

static bool verify(const wf_recipe *recipe, wf_error *err)
{
    return wf_infer_read_options(recipe, &(wf_infer_options){0}, err) &&
           (json_object_get(recipe->graphs, "target") || wf_fail(err, "its graph is missing"));
}

const wf_run_kind wf_infer_kind = {"infer", execute, .verify = verify, .profile = profile};
