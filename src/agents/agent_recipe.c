#include "src/agents/agent_recipe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/agents/agenda.h"
#include "src/agents/agent_family.h"
#include "src/agents/ppo.h"
#include "src/agents/venue.h"
#include "src/agents/world_model.h"
#include "src/models/saved.h"
#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"

#define WORLD_OPTION "world_model"

static bool assign(wf_config *config, const char *name, int64_t value, wf_error *err)
{
    return wf_config_assign(config, name, wf_format("%" PRId64, value).text, err);
}

static bool differs(const wf_config *a, const wf_config *b, const char *name)
{
    const int index = wf_config_find(a, name, &(wf_error){0});
    return index >= 0 && wf_config_differs(a, b, index);
}

bool wf_agent_check(const wf_config *config, wf_error *err)
{
    const wf_evaluation e = wf_agent_evaluation(config);
    return wf_evaluation_check(&e, "eval_", wf_agent_loops(config), err) &&
           wf_schedule_read(&(wf_schedule){0}, config, err) && wf_optimizer_check(config, err) &&
           wf_ppo_check(config, wf_config_integer(config, "games"), err);
}

/* The loop's world model */

/* A setting cannot hold an override string's commas, so spaces or semicolons stand for them. */
static bool apply_world_hparams(wf_config *world, const char *hparams, wf_error *err)
{
    static const char gaps[] = " ;,";
    wf_text overrides = {0};
    for (const char *at = hparams + strspn(hparams, gaps); *at; at += strspn(at, gaps)) {
        const int length = (int)strcspn(at, gaps);
        wf_text_add(&overrides, "%s%.*s", overrides.length > 0 ? "," : "", length, at);
        at += length;
    }
    const bool ok = wf_config_set(world, wf_text_string(&overrides), err);
    wf_text_clear(&overrides);
    if (!ok)
        wf_error_prefix(err, "world_hparams");
    return ok;
}

/* The loop decides these, or has its own. */
static bool check_world_hparams(const wf_config *world, wf_error *err)
{
    const char *const *name =
        WF_WORDS("train_steps", "epochs", "eval_every", "early_stopping", "time_limit",
                 "checkpoint_every", "keep_latest", "keep_best", "keep_every");
    for (; *name; name++)
        if (wf_setting_is_given(world, *name))
            return wf_fail_as(err, WF_BAD_USAGE,
                              "world_hparams: %s has no effect there, as the loop's own settings "
                              "say how long the model learns and when it is kept; leave it out",
                              *name);
    return true;
}

static bool check_stack(const wf_config *config, int64_t input_frames, wf_error *err)
{
    const int64_t stack = wf_config_integer(config, "frame_stack");
    return stack >= input_frames ||
           wf_fail(err,
                   "the world model reads %" PRId64 " frames, but frame_stack is %" PRId64
                   "; make that at least as large",
                   input_frames, stack);
}

static int64_t sum_over_epochs(const wf_config *config,
                               int64_t (*in_epoch)(const wf_config *, int64_t))
{
    int64_t sum = 0;
    for (int64_t epoch = 1; epoch <= wf_config_integer(config, "epochs"); epoch++)
        sum += in_epoch(config, epoch);
    return sum;
}

static bool span_epochs(wf_config *world, const wf_config *config, wf_error *err)
{
    return assign(world, "train_steps", wf_max_i64(sum_over_epochs(config, wf_epoch_updates), 1),
                  err);
}

static bool suit_world(wf_config *world, const wf_config *config, wf_error *err)
{
    wf_policy_spec spec;
    if (wf_config_preset(world)->family != &wf_world_family)
        return wf_fail(err, "world_preset is %s, but must be a world model, such as world_tiny",
                       wf_config_name(world));
    if (!wf_agent_spec(&spec, config, err))
        return false;
    wf_game_traits traits = *spec.traits;
    traits.stack = spec.stack;
    return apply_world_hparams(world, wf_config_string(config, "world_hparams"), err) &&
           check_world_hparams(world, err) && wf_world_suit(world, &traits, err) &&
           check_stack(config, wf_config_integer(world, "input_frames"), err) &&
           span_epochs(world, config, err) && wf_optimizer_suit(world, NULL, NULL, err) &&
           wf_train_kind.check(world, err);
}

static wf_config *configure_world(const wf_config *config, wf_error *err)
{
    wf_config *world = wf_preset_config(wf_config_string(config, "world_preset"), err);
    if (!world)
        wf_error_prefix(err, "world_preset");
    if (world && suit_world(world, config, err))
        return world;
    wf_config_free(world);
    return NULL;
}

/* Settling */

static bool settle_loop(wf_config *config, const wf_venue *venue, const wf_watcher *watcher,
                        wf_error *err)
{
    if (venue->world)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "%s trains a world model of its own, so give it the real game; ppo_tiny "
                          "learns in one that is trained already",
                          wf_config_name(config));
    if (wf_setting_is_given(config, "train_steps"))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "in %s, train_steps follows from epochs and policy_iterations; set "
                          "those, or give the run's steps",
                          wf_config_name(config));
    wf_config *world = configure_world(config, err);
    const bool ok =
        world && assign(config, "train_steps", sum_over_epochs(config, wf_epoch_iterations), err);
    if (ok)
        wf_warn_of_idle_settings(watcher, world);
    wf_config_free(world);
    return ok;
}

static bool settle_dream(const wf_config *config, const wf_venue *venue, const wf_watcher *watcher,
                         wf_error *err)
{
    for (const char *const *name = WF_WORDS("max_noops", "step_limit"); *name; name++)
        if (wf_setting_is_given(config, *name))
            wf_watcher_note(watcher, true,
                            "%s has no effect in a dream, where each game lasts rollout_steps from "
                            "a random start",
                            *name);
    return check_stack(config, wf_world_traits(venue->world)->stack, err);
}

static bool settle_stack(wf_config *config, const wf_venue *venue, wf_error *err)
{
    wf_policy_spec spec;
    if (!wf_agent_spec(&spec, config, err))
        return false;
    const int64_t usual = venue->world ? wf_world_traits(venue->world)->stack : spec.stack;
    return wf_config_integer(config, "frame_stack") > 0 ||
           assign(config, "frame_stack", venue->options.stack > 0 ? venue->options.stack : usual,
                  err);
}

bool wf_agent_settle(wf_config *config, const wf_dataset *data, const wf_watcher *watcher,
                     wf_error *err)
{
    const wf_venue *venue = wf_venue_of(data);
    const wf_game_traits *traits = &venue->game->traits;
    if (!wf_config_is(config, "game", traits->name))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "game is %s, but the data is %s; leave the setting out",
                          wf_config_string(config, "game"), traits->name);
    if (venue->options.seed != 0)
        wf_watcher_note(watcher, true,
                        "the environment's seed has no effect, as the run plays games of its own; "
                        "give the seed to the run");
    if (!traits->has_noop && !wf_setting_is_given(config, "max_noops") &&
        !assign(config, "max_noops", 0, err))
        return false;
    if (!traits->has_noop && wf_setting_is_given(config, "eval_max_noops"))
        wf_watcher_note(watcher, true, "eval_max_noops has no effect, as %s has no no-op",
                        traits->name);
    if (!settle_stack(config, venue, err) || !wf_policy_suit(config, traits, watcher, err))
        return false;
    if (wf_agent_loops(config))
        return wf_world_check_game(traits, err) && settle_loop(config, venue, watcher, err);
    return !venue->world || settle_dream(config, venue, watcher, err);
}

/* Keeping */

/* Takes the graph, which may be NULL for a failure that `err` has. A fork's replaces another. */
static bool keep_graph(wf_recipe *recipe, const char *name, wf_graph *g, wf_error *err)
{
    const bool replaces = json_object_get(recipe->graphs, name) != NULL;
    const bool ok = g && (!replaces || wf_saved_check_weights(recipe, name, g, err)) &&
                    wf_saved_put(recipe, name, g, err);
    wf_graph_free(g);
    return ok;
}

static bool keep_policy(wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_policy_spec spec;
    return wf_agent_spec(&spec, config, err) &&
           keep_graph(recipe, WF_POLICY_TRAIN_GRAPH, wf_ppo_graph(&spec, err), err) &&
           keep_graph(recipe, WF_POLICY_EVAL_GRAPH, wf_policy_graph(&spec, err), err);
}

/* All of its settings are kept, so that the run does not depend on what becomes of the preset. */
static bool keep_world_config(wf_recipe *recipe, const wf_config *world, wf_error *err)
{
    json_t *settings = wf_config_save(world, err);
    if (!settings)
        return false;
    if (!recipe->options)
        recipe->options = json_object();
    json_t *kept = json_pack("{ss so}", "preset", wf_config_name(world), "config", settings);
    return json_object_set_new(recipe->options, WORLD_OPTION, kept) == 0 ||
           wf_fail(err, "out of memory");
}

static bool keep_own_world(wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_config *world = configure_world(config, err);
    const bool ok =
        world && keep_world_config(recipe, world, err) &&
        keep_graph(recipe, WF_WORLD_TRAIN_GRAPH, wf_model_build(world, true, err), err) &&
        keep_graph(recipe, WF_WORLD_EVAL_GRAPH, wf_model_build(world, false, err), err);
    wf_config_free(world);
    return ok;
}

static bool keep_dream(wf_recipe *recipe, wf_world *world, wf_error *err)
{
    return keep_world_config(recipe, wf_world_config(world), err) &&
           wf_saved_put(recipe, WF_WORLD_EVAL_GRAPH, wf_world_graph(world), err) &&
           wf_world_weights(world, WF_AGENT_WORLD, &recipe->tensors, err) &&
           wf_rollouts_pack(wf_world_rollouts(world), &recipe->tensors, err);
}

bool wf_agent_keep(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                   wf_error *err)
{
    wf_world *world = wf_venue_of(data)->world;
    const bool loops = wf_agent_loops(config);
    recipe->steps =
        loops ? wf_agenda_end(&(wf_agenda){0}, config, wf_config_integer(config, "epochs"))
              : wf_config_integer(config, "train_steps");
    return wf_recipe_set(&recipe->data, data->source, err) &&
           wf_recipe_set(&recipe->data_digest, wf_dataset_digest(data).text, err) &&
           keep_policy(recipe, config, err) && (!loops || keep_own_world(recipe, config, err)) &&
           (!world || keep_dream(recipe, world, err));
}

/* Reading */

static wf_config *load_config(const char *preset, const json_t *saved, wf_error *err)
{
    wf_config *config = wf_preset_config(preset ? preset : "", err);
    if (config && wf_config_load(config, saved, err))
        return config;
    wf_error_prefix(err, "the run's settings");
    wf_config_free(config);
    return NULL;
}

wf_config *wf_agent_config(const wf_recipe *recipe, wf_error *err)
{
    if (!wf_same(recipe->kind, wf_agent_kind.name)) {
        wf_error_set(err, WF_FAILED, "this needs an agent, but the run is of the kind '%s'",
                     recipe->kind);
        return NULL;
    }
    wf_config *config = load_config(recipe->model, recipe->config, err);
    const wf_own_runs *own = config ? wf_config_preset(config)->family->own_runs : NULL;
    if (!config || (own && own->kind == &wf_agent_kind))
        return config;
    wf_error_set(err, WF_FAILED, "the run's recipe is damaged: %s is no agent", recipe->model);
    wf_config_free(config);
    return NULL;
}

bool wf_agent_has_world(const wf_recipe *recipe)
{
    return wf_same(recipe->kind, wf_agent_kind.name) &&
           json_object_get(recipe->options, WORLD_OPTION);
}

wf_config *wf_agent_world_config(const wf_recipe *recipe, wf_error *err)
{
    if (!wf_agent_has_world(recipe)) {
        wf_error_set(err, WF_FAILED,
                     "the run has no world model; one of simple_tiny or world_tiny has");
        return NULL;
    }
    const json_t *kept = json_object_get(recipe->options, WORLD_OPTION);
    return load_config(json_string_value(json_object_get(kept, "preset")),
                       json_object_get(kept, "config"), err);
}

bool wf_agent_verify(const wf_recipe *recipe, wf_error *err)
{
    if (!wf_agent_has_world(recipe))
        return true;
    wf_config *world = wf_agent_world_config(recipe, err);
    const bool ok = world != NULL;
    wf_config_free(world);
    return ok;
}

/* Forking */

static bool check_same_learner(const wf_config *before, const wf_config *after, wf_error *err)
{
    const char *const *name =
        WF_WORDS("game", "frame_stack", "policy_network", "policy_channels", "policy_window",
                 "policy_stride", "policy_layers", "world_preset", "optimizer");
    for (; *name; name++)
        if (differs(before, after, *name))
            return wf_fail_as(err, WF_BAD_USAGE,
                              "%s changes what the agent has learned with, so the checkpoint would "
                              "not fit; train a new run with it",
                              *name);
    return true;
}

/* Other lengths of the loop leave the model as it was stored. */
static bool revise_world(wf_recipe *recipe, const wf_config *before, const wf_config *after,
                         wf_error *err)
{
    if (differs(before, after, "world_hparams"))
        return keep_own_world(recipe, after, err);
    wf_config *world = wf_agent_world_config(recipe, err);
    const bool ok = world && span_epochs(world, after, err) && wf_train_kind.check(world, err) &&
                    keep_world_config(recipe, world, err);
    wf_config_free(world);
    return ok;
}

/* A fork from the end of the last epoch has one more. */
static bool revise_loop(wf_recipe *recipe, const wf_config *before, const wf_config *after,
                        wf_error *err)
{
    wf_agenda at;
    if (!wf_agenda_read(&at, recipe, before, wf_recipe_step(recipe, WF_FORK_STEP), err) ||
        !wf_agenda_keep(&at, recipe, err))
        return false;
    bool is_resized = false;
    for (int i = 0; i < wf_loop_settings.count; i++)
        is_resized |= differs(before, after, wf_loop_settings.rows[i].name);
    if (!is_resized && recipe->steps > at.step)
        return true;
    recipe->steps =
        wf_agenda_end(&at, after, wf_max_i64(wf_config_integer(after, "epochs"), at.epoch));
    return !is_resized || revise_world(recipe, before, after, err);
}

bool wf_agent_revise(wf_recipe *recipe, const wf_config *settings, wf_error *err)
{
    wf_config *before = wf_agent_config(recipe, err);
    bool ok = before && check_same_learner(before, settings, err) &&
              (!wf_may_change_graphs(before, settings) || keep_policy(recipe, settings, err)) &&
              (!wf_agent_loops(before) || revise_loop(recipe, before, settings, err));
    if (ok && (differs(before, settings, "games") || differs(before, settings, "max_noops") ||
               differs(before, settings, "step_limit")))
        ok = wf_recipe_set_step(recipe, WF_GAMES_BEGAN, wf_recipe_step(recipe, WF_FORK_STEP), err);
    wf_config_free(before);
    json_t *saved = ok ? wf_config_save(settings, err) : NULL;
    if (!saved)
        return false;
    json_decref(recipe->config);
    recipe->config = saved;
    return true;
}
