#include "src/agents/ppo.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/agents/ppo_samples.h"
#include "src/data/fields.h"
#include "src/engine/profile.h"
#include "src/graph/copy.h"
#include "src/models/learner.h"
#include "src/run/checkpoint.h"

struct wf_ppo {
    wf_learner learner; /* whose stride is the steps of an iteration */
    int64_t games;
    wf_player *player;
    wf_bundle settled; /* the learner's variables as the latest whole iteration left them */
};

static bool copy_variables(wf_engine *engine, wf_bundle *to, wf_error *err)
{
    bool ok = true;
    const char *name;
    for (int i = 0; ok && (name = wf_engine_variable(engine, i)); i++) {
        if (wf_starts_with(name, WF_SCRATCH_PREFIX))
            continue;
        wf_tensor *value = wf_engine_get(engine, name, err);
        ok = value && wf_bundle_put(to, name, value, err);
        wf_tensor_unref(value);
    }
    return ok;
}

/* Keeps what the learner has become, and gives the player its weights. */
static bool settle(wf_ppo *ppo, wf_error *err)
{
    wf_bundle latest = {0};
    wf_ranks *ranks = wf_engine_ranks(ppo->learner.engine);
    wf_ranks_begin(ranks);
    const bool copied = copy_variables(ppo->learner.engine, &latest, err) &&
                        (!ppo->player || wf_policy_set_weights(ppo->player, &latest, "", err));
    if (!wf_ranks_agree(ranks, copied, err)) {
        wf_bundle_clear(&latest);
        return false;
    }
    wf_bundle_clear(&ppo->settled);
    ppo->settled = latest;
    return true;
}

static int64_t samples_in_iteration(const wf_ppo *ppo)
{
    return ppo->games * wf_config_integer(ppo->learner.config, "rollout_steps");
}

/* The passes follow each other without a break, and what is left of the last is dropped. */
static int64_t steps_in_iteration(const wf_ppo *ppo)
{
    const wf_config *config = ppo->learner.config;
    return wf_config_integer(config, "passes") * samples_in_iteration(ppo) /
           (wf_config_integer(config, "batch_size") * wf_batches_in_step(config));
}

wf_ppo *wf_ppo_new(const wf_config *config, wf_ppo_graphs graphs, const wf_env *env,
                   wf_engine *engine, uint64_t seed, wf_error *err)
{
    const wf_env_view *view = wf_env_look(env);
    wf_ppo *ppo =
        wf_ppo_check(config, view->games, err) ? wf_alloc_array(1, sizeof *ppo, err) : NULL;
    if (!ppo)
        return NULL;
    wf_learner *l = &ppo->learner;
    l->config = config;
    l->engine = engine;
    l->seed = seed;
    l->step_name = "the policy's update";
    ppo->games = view->games;
    l->stride = steps_in_iteration(ppo);
    if (wf_learner_open_training(l, wf_graph_resize(graphs.loss, WF_SCALAR, err), err) &&
        wf_learner_initialize(l, err) && settle(ppo, err))
        ppo->player =
            wf_player_policy(wf_graph_resize(graphs.policy, WF_SCALAR, err), wf_env_traits(env),
                             view->stack, &ppo->settled, "", NULL, NULL, err);
    if (ppo->player)
        return ppo;
    wf_ppo_free(ppo);
    return NULL;
}

void wf_ppo_free(wf_ppo *ppo)
{
    if (!ppo)
        return;
    wf_player_free(ppo->player);
    wf_bundle_clear(&ppo->settled);
    wf_learner_close(&ppo->learner);
    free(ppo);
}

int64_t wf_ppo_iterations(const wf_ppo *ppo)
{
    return ppo->learner.step / ppo->learner.stride;
}

wf_player *wf_ppo_player(const wf_ppo *ppo)
{
    return ppo->player;
}

/* One iteration */

typedef struct {
    wf_ppo *ppo;
    wf_key key;
    wf_bundle samples;
    wf_example next;        /* of those, in the order of the passes */
    int64_t *rows;          /* room for those of a minibatch */
    wf_bundle *minibatches; /* of one pass */
    wf_figures figures;
} iteration;

static bool draw_minibatch(iteration *it, wf_bundle *minibatch, wf_error *err)
{
    const wf_config *config = it->ppo->learner.config;
    const int64_t size = wf_config_integer(config, "batch_size");
    const int64_t count = samples_in_iteration(it->ppo);
    for (int64_t i = 0; i < size; i++, it->next.index++)
        it->rows[i] = wf_example_item(it->next, count);
    bool ok = wf_ppo_feed_settings(config, minibatch, err);
    for (int64_t i = 0; ok && i < it->samples.count; i++) {
        const wf_named_tensor *field = &it->samples.items[i];
        wf_tensor *t = wf_field_rows(field->tensor, it->rows, 0, size, err);
        ok = t && wf_bundle_put(minibatch, field->name, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

static int64_t steps_in_pass(const wf_learner *l)
{
    return wf_divide_up(l->stride, wf_config_integer(l->config, "passes"));
}

static bool begin_passes(iteration *it, wf_error *err)
{
    const wf_learner *l = &it->ppo->learner;
    wf_random random = wf_random_start(it->key, wf_random_site("ppo/order"), 0);
    it->next = (wf_example){wf_random_bits(&random), WF_SPLIT_TRAIN};
    it->rows = wf_alloc_array(wf_config_integer(l->config, "batch_size"), sizeof *it->rows, err);
    it->minibatches = wf_alloc_array(steps_in_pass(l) * l->batches, sizeof *it->minibatches, err);
    return it->rows && it->minibatches;
}

static bool draw_steps(iteration *it, int64_t steps, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < steps * it->ppo->learner.batches; i++)
        ok = draw_minibatch(it, &it->minibatches[i], err);
    return ok;
}

/* The devices' threads start once for a pass, at the price of a second copy of the samples. */
static bool learn(iteration *it, wf_error *err)
{
    wf_learner *l = &it->ppo->learner;
    bool ok = begin_passes(it, err);
    for (int64_t done = 0; ok && done < l->stride; done += steps_in_pass(l)) {
        const int64_t steps = wf_min_i64(steps_in_pass(l), l->stride - done);
        ok = draw_steps(it, steps, err) &&
             wf_learner_train_on(l, it->minibatches, steps, &it->figures, err);
    }
    return ok;
}

static bool report(const iteration *it, const wf_play_result *played, wf_figures *to, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < it->figures.count; i++)
        ok = wf_figures_add(to, it->figures.items[i].name, it->figures.items[i].value, err);
    return ok && wf_figures_add(to, "episodes", (double)played->episodes, err) &&
           (played->episodes == 0 || wf_figures_add(to, "score", played->clipped.mean, err));
}

static void clear_iteration(iteration *it)
{
    const wf_learner *l = &it->ppo->learner;
    for (int64_t i = 0; it->minibatches && i < steps_in_pass(l) * l->batches; i++)
        wf_bundle_clear(&it->minibatches[i]);
    free(it->minibatches);
    free(it->rows);
    free(it->figures.items);
    wf_bundle_clear(&it->samples);
}

static bool iterate(wf_ppo *ppo, wf_env *env, wf_figures *figures, wf_error *err)
{
    const wf_learner *l = &ppo->learner;
    iteration it = {ppo, wf_key_fold((wf_key){l->seed, (uint64_t)l->step}, wf_random_site("ppo"))};
    const wf_ppo_play play = {l->config, l->training.graph, ppo->player, it.key};
    wf_play_result played;
    const bool ok = wf_ppo_sample(&play, env, &it.samples, &played, err) && learn(&it, err) &&
                    report(&it, &played, figures, err);
    clear_iteration(&it);
    return ok;
}

/* So that a run that is stopped in the middle of an iteration has a state to resume from. */
static bool take_back(wf_ppo *ppo, int64_t step, wf_env *env, const wf_bundle *games, wf_error *err)
{
    ppo->learner.step = step;
    return wf_checkpoint_restore(ppo->learner.engine, wf_bundle_stream(&ppo->settled), err) &&
           wf_policy_set_weights(ppo->player, &ppo->settled, "", err) &&
           (games->count == 0 || wf_env_restore(env, "", games, err));
}

static bool check_games(const wf_ppo *ppo, const wf_env *env, wf_error *err)
{
    const int64_t games = wf_env_look(env)->games;
    return games == ppo->games ||
           wf_fail(err, "the policy learns in %" PRId64 " games at once, but is given %" PRId64,
                   ppo->games, games);
}

bool wf_ppo_iterate(wf_ppo *ppo, wf_env *env, wf_figures *figures, wf_error *err)
{
    wf_ranks *ranks = wf_engine_ranks(ppo->learner.engine);
    const int64_t step = ppo->learner.step;
    wf_bundle games = {0};
    wf_ranks_begin(ranks);
    const bool saved = check_games(ppo, env, err) && wf_env_save(env, "", &games, err);
    if (!saved)
        wf_bundle_clear(&games);
    const bool ok =
        wf_ranks_agree(ranks, saved && iterate(ppo, env, figures, err), err) && settle(ppo, err);
    wf_error why;
    if (!ok && !take_back(ppo, step, env, &games, &why))
        *err = why;
    wf_bundle_clear(&games);
    return ok;
}

static bool rehearse(void *context, wf_device *device, int64_t turn, wf_error *err)
{
    const iteration *it = context;
    const wf_learner *l = &it->ppo->learner;
    return wf_learner_compute(&(wf_learner_step){l, device, l->step + turn + 1, it->minibatches},
                              err);
}

json_t *wf_ppo_profile(wf_ppo *ppo, wf_env *env, int64_t turns, wf_error *err)
{
    const wf_learner *l = &ppo->learner;
    iteration it = {ppo, {l->seed}};
    const wf_ppo_play play = {l->config, l->training.graph, ppo->player, it.key};
    const wf_workload updates = {"update", turns, &it, rehearse};
    const bool ready = wf_ppo_sample(&play, env, &it.samples, NULL, err) &&
                       begin_passes(&it, err) && draw_steps(&it, 1, err);
    json_t *profile = ready ? wf_engine_profile(l->engine, &updates, err) : NULL;
    clear_iteration(&it);
    return profile;
}

/* State */

bool wf_ppo_save(const wf_ppo *ppo, const char *prefix, wf_sink sink, wf_error *err)
{
    return wf_learner_save(&ppo->learner, prefix, sink, err);
}

bool wf_ppo_restore(wf_ppo *ppo, const char *prefix, wf_stream saved, wf_error *err)
{
    return wf_learner_restore(&ppo->learner, prefix, saved, err) && settle(ppo, err);
}

bool wf_ppo_adjust(wf_ppo *ppo, const wf_config *before, wf_error *err)
{
    return wf_learner_adjust(&ppo->learner, before, err) && settle(ppo, err);
}
