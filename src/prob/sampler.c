#include "src/prob/sampler.h"

#include <inttypes.h>
#include <math.h>

#include "src/graph/save.h"

/* Places */

static int worker_count(const wf_sampler *s)
{
    return s->posterior.teams * s->posterior.team_size;
}

static uint64_t seed_of(const wf_sampler *s, int64_t chain)
{
    return wf_key_fold((wf_key){s->options.seed}, (uint64_t)chain).seed;
}

static int64_t value_size(const wf_sampler *s, int value)
{
    return wf_shape_count(&s->target.values.values[value]->shape);
}

static int64_t part_room(const wf_sampler *s, const wf_worker *w)
{
    return wf_part_numbers(s->state_size, w->chain->density->size, true);
}

double *wf_sampler_part(const wf_sampler *s, const wf_worker *w, int64_t chain, bool written)
{
    const int64_t place = 2 * (chain / s->posterior.teams) + (written != s->current);
    return w->parts + place * part_room(s, w);
}

static wf_chain_state part_of(const wf_sampler *s, const wf_worker *w, int64_t chain, bool written)
{
    return wf_part_in(wf_sampler_part(s, w, chain, written), s->state_size, w->chain->density->size,
                      wf_sampler_warming(s));
}

double *wf_sampler_draws_of(const wf_sampler *s, int64_t chain, int value)
{
    return wf_sampler_records(s) ? wf_history_value(&s->history, value, chain, s->history.draws)
                                 : s->outboxes[chain * s->target.values.count + value];
}

/* Drivers */

static bool equip(wf_device *device, void *context, wf_error *err)
{
    const wf_sampler *s = context;
    wf_worker *w = wf_sampler_worker(s, device);
    w->share = wf_share_new(&s->posterior, device, err);
    w->chain = w->share ? wf_chain_new(wf_share_density(w->share), &s->options, err) : NULL;
    return w->chain != NULL;
}

static void put_down(const wf_sampler *s, const wf_worker *w, int64_t chain)
{
    const wf_chain_state part = part_of(s, w, chain, true);
    if (w->writes_parts)
        wf_chain_put_down(w->chain, &part);
}

bool wf_sampler_take_up(const wf_sampler *s, const wf_device *device, int64_t chain, wf_error *err)
{
    const wf_worker *w = wf_sampler_worker(s, device);
    const wf_chain_state part = part_of(s, w, chain, false);
    return wf_chain_take_up(w->chain, seed_of(s, chain), &part, err);
}

static bool start_chains(wf_device *device, void *context, wf_error *err)
{
    const wf_sampler *s = context;
    const wf_worker *w = wf_sampler_worker(s, device);
    for (int64_t c = wf_device_team(device); c < s->options.chains; c += s->posterior.teams) {
        bool found;
        if (!wf_chain_start(w->chain, seed_of(s, c), s->wanted, &found, err))
            return false;
        put_down(s, w, c);
        if (wf_device_leads(device))
            s->started[c] = found;
    }
    return true;
}

static bool take_step(const wf_sampler *s, wf_device *device, int64_t chain, int64_t turn,
                      wf_error *err)
{
    const wf_worker *w = wf_sampler_worker(s, device);
    const int64_t step = s->run->step + turn + 1;
    double figures[WF_SAMPLER_FIGURES] = {0};
    if (!s->options.method->step(w->chain, step, figures, err))
        return false;
    if (wf_device_leads(device))
        memcpy(wf_sampler_figures_of(s, chain, turn), figures, sizeof figures);
    if (step <= s->options.warmup)
        return true;
    if (!wf_share_compute_values(w->share, w->chain->point.u, err))
        return false;
    const int64_t draw = wf_sampler_draws_at(s, step) - wf_sampler_draws_at(s, s->run->step) - 1;
    for (int i = 0; i < s->target.values.count; i++)
        wf_device_fetch(device, s->posterior.values, i,
                        wf_sampler_draws_of(s, chain, i) + draw * value_size(s, i));
    return true;
}

static bool advance_chains(wf_device *device, void *context, wf_error *err)
{
    const wf_sampler *s = context;
    for (int64_t c = wf_device_team(device); c < s->options.chains; c += s->posterior.teams) {
        if (!wf_sampler_take_up(s, device, c, err))
            return false;
        for (int64_t turn = 0; turn < s->block; turn++)
            if (!take_step(s, device, c, turn, err))
                return false;
        put_down(s, wf_sampler_worker(s, device), c);
    }
    return true;
}

/* Blocks */

bool wf_sampler_advance(wf_sampler *s, int64_t steps, wf_error *err)
{
    s->block = steps;
    return wf_engine_run(s->posterior.engine, advance_chains, s, err) &&
           wf_sampler_collect_block(s, err);
}

void wf_sampler_commit(wf_sampler *s)
{
    s->current = !s->current;
    s->run->step += s->block;
    s->history.draws = wf_sampler_draws_at(s, s->run->step);
}

/* Starting and restoring */

static bool read_start(wf_sampler *s, wf_error *err)
{
    const wf_tensor *init = wf_bundle_get(&s->run->recipe->tensors, "init");
    if (init && wf_tensor_count(init) != s->target.size)
        return wf_fail(err, "the run's starting values do not fit its model");
    s->wanted = wf_arena_alloc(&s->memory, s->target.size, sizeof *s->wanted, err);
    for (int64_t i = 0; s->wanted && i < s->target.size; i++)
        s->wanted[i] = init ? wf_tensor_get(init, i) : NAN;
    return s->wanted != NULL;
}

/* Every rank says the same, as none is at fault. */
static bool fail_to_start(wf_sampler *s, int64_t chain, wf_error *err)
{
    if (!wf_sampler_collect_states(s, err))
        return false;
    double *tried =
        wf_sampler_records(s) ? wf_history_state(&s->history, chain).vectors : s->wanted;
    if (!wf_ranks_broadcast(s->run->ranks, 0, tried, s->target.size * (int64_t)sizeof *tried, err))
        return false;
    wf_error_set(err, WF_FAILED, "chain %" PRId64 " found no point to start from in %d tries",
                 chain + 1, WF_START_TRIES);
    wf_target_explain(&s->target, tried, err);
    wf_error_append(err,
                    "; give each latent variable a support (or :bounded) on which all "
                    "that depends on it is valid, or start where it is with init = {name = value}");
    return false;
}

static bool start(wf_sampler *s, wf_error *err)
{
    const int64_t chains = s->options.chains;
    if (!read_start(s, err) || !wf_engine_run(s->posterior.engine, start_chains, s, err) ||
        !wf_ranks_merge(s->run->ranks, s->started, chains * (int64_t)sizeof *s->started, err))
        return false;
    wf_sampler_commit(s);
    for (int64_t c = 0; c < chains; c++)
        if (!s->started[c])
            return fail_to_start(s, c, err);
    return true;
}

static void hand_out(const wf_sampler *s, const wf_history *history, int64_t chain)
{
    const int64_t size = s->posterior.team_size;
    const wf_worker *team = s->workers + chain % s->posterior.teams * size;
    const wf_chain_state whole = wf_history_state(history, chain);
    for (const wf_worker *w = team; w < team + size; w++) {
        if (!w->writes_parts)
            continue;
        const wf_chain_state part = part_of(s, w, chain, false);
        wf_part_cut(w->chain->density, s->state_size, &whole, &part);
    }
}

/* The other ranks keep only their parts of the states. */
static bool restore(wf_sampler *s, wf_error *err)
{
    const wf_run *run = s->run;
    if (run->step > run->recipe->steps)
        return wf_fail(err, "the run is at step %" PRId64 " already; ask for more steps",
                       run->step);
    wf_history passing = {0};
    wf_history *history = wf_sampler_records(s) ? &s->history : &passing;
    const bool ok =
        (wf_sampler_records(s) || wf_history_open(history, &s->target, &s->options, err)) &&
        wf_history_restore(history, run->checkpoint, wf_sampler_draws_at(s, run->step), err);
    for (int64_t c = 0; ok && c < s->options.chains; c++)
        hand_out(s, history, c);
    wf_history_close(&passing);
    return ok;
}

/* Memory */

static bool allocate(wf_sampler *s, wf_error *err)
{
    const int64_t chains = s->options.chains;
    s->state_size = s->options.method->state_size(&s->options, s->target.size);
    s->workers = wf_arena_alloc(&s->memory, worker_count(s), sizeof *s->workers, err);
    s->started = wf_arena_alloc(&s->memory, chains, sizeof *s->started, err);
    s->figures = wf_arena_alloc(&s->memory, chains * WF_LONGEST_BLOCK * WF_SAMPLER_FIGURES,
                                sizeof *s->figures, err);
    s->outboxes =
        wf_arena_alloc(&s->memory, chains * s->target.values.count, sizeof *s->outboxes, err);
    if (!s->workers || !s->started || !s->figures || !s->outboxes)
        return false;
    return !wf_sampler_records(s) || (wf_history_open(&s->history, &s->target, &s->options, err) &&
                                      wf_history_add_columns(&s->history, err));
}

static bool provide_outboxes(wf_sampler *s, int team, wf_error *err)
{
    const int64_t draws = wf_min_i64(s->options.draws, WF_LONGEST_BLOCK);
    const int values = s->target.values.count;
    for (int64_t c = team; c < s->options.chains; c += s->posterior.teams) {
        for (int i = 0; i < values; i++) {
            double **outbox = &s->outboxes[c * values + i];
            *outbox = wf_arena_alloc(&s->memory, draws * value_size(s, i), sizeof **outbox, err);
            if (!*outbox)
                return false;
        }
    }
    return true;
}

static bool provide_for_team(wf_sampler *s, int team, wf_error *err)
{
    const int64_t chains = (s->options.chains - 1 - team) / s->posterior.teams + 1;
    wf_worker *members = s->workers + (int64_t)team * s->posterior.team_size;
    double *parts = NULL;
    for (wf_worker *w = members; w < members + s->posterior.team_size; w++) {
        if (!w->chain)
            continue;
        w->writes_parts = !parts || s->posterior.splits_a_latent;
        if (w->writes_parts)
            parts = wf_arena_alloc(&s->memory, 2 * chains * part_room(s, w), sizeof *parts, err);
        if (!parts)
            return false;
        w->parts = parts;
    }
    return !parts || wf_sampler_records(s) || provide_outboxes(s, team, err);
}

static bool equip_workers(wf_sampler *s, wf_error *err)
{
    bool ok = wf_engine_run(s->posterior.engine, equip, s, err);
    for (int team = 0; ok && team < s->posterior.teams; team++)
        ok = provide_for_team(s, team, err);
    return ok;
}

/* Opening and closing */

bool wf_sampler_open(wf_sampler *s, wf_error *err)
{
    const wf_run *run = s->run;
    wf_sharding sharding;
    return wf_infer_read_options(run->recipe, &s->options, err) &&
           wf_recipe_sharding(run->recipe, &sharding, err) &&
           wf_posterior_target(&s->target, run->recipe, &s->options, run->watcher, err) &&
           wf_posterior_open(&s->posterior, &s->target, run->ranks, &sharding, &s->options,
                             run->watcher, err) &&
           allocate(s, err) && equip_workers(s, err) &&
           (run->checkpoint.send ? restore(s, err) : start(s, err));
}

void wf_sampler_close(wf_sampler *s)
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
