/* What a stored agent gives: its game, its policies and its world model. */
#include <inttypes.h>

#include "src/agents/agent_recipe.h"
#include "src/agents/policy.h"
#include "src/models/learner.h"
#include "src/models/saved.h"
#include "src/optim/optimizer.h"

wf_phrase wf_epoch_prefix(int64_t epoch)
{
    return wf_format("epoch%" PRId64 "/", epoch);
}

static bool is_weight(const char *name)
{
    return !wf_starts_with(name, WF_OPTIMIZER_PREFIX) && !wf_starts_with(name, WF_TRAINING_STATE) &&
           !wf_same(name, WF_LEARNER_STEP);
}

bool wf_pick_learned(const wf_bundle *state, const char *prefix, const char *new_prefix,
                     wf_bundle *weights, wf_error *err)
{
    for (int64_t i = 0; i < state->count; i++) {
        const wf_named_tensor *item = &state->items[i];
        const char *name = wf_starts_with(item->name, prefix) ? item->name + strlen(prefix) : NULL;
        if (name && is_weight(name) &&
            !wf_bundle_put(weights, wf_format("%s%s", new_prefix, name).text, item->tensor, err))
            return false;
    }
    return true;
}

bool wf_agent_weights(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *weights,
                      wf_error *err)
{
    (void)recipe;
    return wf_pick_learned(checkpoint, WF_AGENT_POLICY, WF_AGENT_POLICY, weights, err) &&
           wf_pick_learned(checkpoint, WF_AGENT_WORLD, WF_AGENT_WORLD, weights, err);
}

const wf_game *wf_agent_game(const wf_recipe *recipe, int64_t *stack, wf_error *err)
{
    wf_config *config = wf_agent_config(recipe, err);
    if (!config)
        return NULL;
    *stack = wf_config_integer(config, "frame_stack");
    const wf_game *game = wf_game_find(wf_config_string(config, "game"), err);
    wf_config_free(config);
    return game;
}

static bool has_epoch(const wf_bundle *checkpoint, int64_t epoch)
{
    const wf_phrase prefix = wf_epoch_prefix(epoch);
    for (int64_t i = 0; i < checkpoint->count; i++)
        if (wf_starts_with(checkpoint->items[i].name, prefix.text))
            return true;
    return false;
}

int64_t wf_agent_epochs(const wf_bundle *checkpoint)
{
    int64_t count = 0;
    while (has_epoch(checkpoint, count + 1))
        count++;
    return count;
}

wf_player *wf_agent_player(const wf_recipe *recipe, const wf_bundle *checkpoint, int64_t epoch,
                           const char *mesh, const char *layout, wf_error *err)
{
    const bool is_latest = epoch == WF_LATEST_POLICY;
    if (!is_latest && !has_epoch(checkpoint, epoch)) {
        wf_error_set(err, WF_FAILED,
                     "the run has no policy of epoch %" PRId64 "; it has ended %" PRId64, epoch,
                     wf_agent_epochs(checkpoint));
        return NULL;
    }
    const wf_phrase prefix = is_latest ? wf_format(WF_AGENT_POLICY) : wf_epoch_prefix(epoch);
    int64_t stack;
    const wf_game *game = wf_agent_game(recipe, &stack, err);
    return game ? wf_player_policy(wf_saved_get(recipe, WF_POLICY_EVAL_GRAPH, err), &game->traits,
                                   stack, checkpoint, prefix.text, mesh, layout, err)
                : NULL;
}

wf_world *wf_agent_world(const wf_recipe *recipe, const wf_bundle *checkpoint, const char *mesh,
                         const char *layout, wf_error *err)
{
    const wf_bundle *home = wf_rollouts_are_packed(checkpoint) ? checkpoint : &recipe->tensors;
    wf_config *config = wf_agent_world_config(recipe, err);
    wf_rollouts *starts = config ? wf_rollouts_unpack(home, err) : NULL;
    wf_world *world =
        starts ? wf_world_from_weights(config, wf_saved_get(recipe, WF_WORLD_EVAL_GRAPH, err), home,
                                       WF_AGENT_WORLD, starts, mesh, layout, err)
               : NULL;
    wf_rollouts_unref(starts);
    wf_config_free(config);
    return world;
}
