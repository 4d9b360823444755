/* The recipe of an evaluation. Its options are
 *
 *   game, or games    a name, or one for each worker
 *   stack             0 for each game's usual one
 *   mesh, layout      of the policy and the world model, if they were given
 *   policy, model     if they are needed: the id of a run, its preset and its settings
 *
 * Its graphs are those that the two are evaluated with, named as in an agent's recipe. Its tensors
 * are the policy's, the model's under "model/", and the real play of that. */
#include <inttypes.h>

#include "src/agents/agent_recipe.h"
#include "src/agents/evaluation.h"
#include "src/agents/workers.h"
#include "src/base/names.h"
#include "src/models/content.h"
#include "src/models/saved.h"

/* Reading */

static const char *string_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int64_t integer_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool check_settings(const wf_config *config, wf_error *err)
{
    const wf_evaluation e = wf_evaluation_of(config);
    return wf_evaluation_check(&e, "", wf_config_is(config, "mode", "model"), err);
}

wf_config *wf_evaluation_settings(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_evaluation_config(err);
    if (config && wf_config_load(config, recipe->config, err) && check_settings(config, err))
        return config;
    wf_config_free(config);
    return NULL;
}

int64_t wf_evaluation_source(const wf_recipe *recipe, const char *part)
{
    return integer_in(json_object_get(recipe->options, part), "run");
}

const char *wf_evaluation_preset(const wf_recipe *recipe, const char *part)
{
    return string_in(json_object_get(recipe->options, part), "preset");
}

int64_t wf_evaluation_workers(const wf_recipe *recipe)
{
    return (int64_t)json_array_size(json_object_get(recipe->options, "games"));
}

const char *wf_evaluation_game(const wf_recipe *recipe, int64_t worker)
{
    const json_t *games = json_object_get(recipe->options, "games");
    const char *name = worker == 0 ? string_in(recipe->options, "game")
                                   : json_string_value(json_array_get(games, (size_t)worker - 1));
    return name ? name : "";
}

wf_phrase wf_worker_prefix(const wf_recipe *recipe, int64_t worker)
{
    if (worker == 0)
        return (wf_phrase){0};
    return wf_format("worker%" PRId64 "/%s/", worker, wf_evaluation_game(recipe, worker));
}

wf_env *wf_evaluation_env(const wf_recipe *recipe, int64_t worker, wf_error *err)
{
    const wf_game *game = wf_game_find(wf_evaluation_game(recipe, worker), err);
    const wf_env_options options = {.stack = integer_in(recipe->options, "stack")};
    return game ? wf_env_real(game, &options, err) : NULL;
}

/* The policy and the model */

#define MODEL_WEIGHTS "model/"

static bool set_option(wf_recipe *recipe, const char *name, json_t *value, wf_error *err)
{
    return json_object_set_new(recipe->options, name, value) == 0 || wf_fail(err, "out of memory");
}

/* The weights of the latest policy, and of those of the first so many epochs. */
static bool copy_policies(const wf_bundle *from, int64_t epochs, wf_bundle *to, wf_error *err)
{
    bool ok = wf_pick_learned(from, WF_AGENT_POLICY, WF_AGENT_POLICY, to, err);
    for (int64_t epoch = 1; ok && epoch <= epochs; epoch++)
        ok = wf_pick_learned(from, wf_epoch_prefix(epoch).text, wf_epoch_prefix(epoch).text, to,
                             err);
    return ok;
}

static bool copy_policy_graph(const wf_recipe *from, wf_recipe *to, wf_error *err)
{
    wf_graph *g = wf_saved_get(from, WF_POLICY_EVAL_GRAPH, err);
    const bool ok = g && wf_saved_put(to, WF_POLICY_EVAL_GRAPH, g, err);
    wf_graph_free(g);
    return ok;
}

static bool keep_policy(wf_recipe *recipe, const wf_trained *run, wf_error *err)
{
    const wf_recipe *own = &run->recipe;
    json_t *saved = json_pack("{sI ss sO* sO*}", "run", (json_int_t)run->id, "preset", own->model,
                              "config", own->config, "options", own->options);
    return set_option(recipe, "policy", saved, err) && copy_policy_graph(own, recipe, err) &&
           copy_policies(&run->checkpoint, recipe->steps, &recipe->tensors, err);
}

static bool take_policy(const wf_recipe *recipe, wf_trained *run, wf_error *err)
{
    const json_t *saved = json_object_get(recipe->options, "policy");
    if (!saved)
        return true;
    if (!string_in(saved, "preset"))
        return wf_fail(err, "what the evaluation keeps of its policy is damaged");
    run->id = integer_in(saved, "run");
    run->recipe.config = json_incref(json_object_get(saved, "config"));
    run->recipe.options = json_incref(json_object_get(saved, "options"));
    return wf_recipe_set(&run->recipe.kind, wf_agent_kind.name, err) &&
           wf_recipe_set(&run->recipe.model, string_in(saved, "preset"), err) &&
           copy_policy_graph(recipe, &run->recipe, err) &&
           copy_policies(&recipe->tensors, wf_agent_epochs(&recipe->tensors), &run->checkpoint,
                         err);
}

static bool keep_model(wf_recipe *recipe, const wf_world *world, int64_t id, wf_error *err)
{
    const wf_config *config = wf_world_config(world);
    json_t *saved = json_pack("{sI ss so}", "run", (json_int_t)id, "preset", wf_config_name(config),
                              "config", wf_config_save(config, err));
    return set_option(recipe, "model", saved, err) &&
           wf_saved_put(recipe, WF_WORLD_EVAL_GRAPH, wf_world_graph(world), err) &&
           wf_world_weights(world, MODEL_WEIGHTS, &recipe->tensors, err) &&
           wf_rollouts_pack(wf_world_rollouts(world), &recipe->tensors, err);
}

static bool take_model(const wf_recipe *recipe, wf_player_parts *parts, wf_error *err)
{
    const json_t *saved = json_object_get(recipe->options, "model");
    if (!saved)
        return true;
    if (!string_in(saved, "preset"))
        return wf_fail(err, "what the evaluation keeps of its world model is damaged");
    wf_config *config = wf_preset_config(string_in(saved, "preset"), err);
    wf_rollouts *starts = config && wf_config_load(config, json_object_get(saved, "config"), err)
                              ? wf_rollouts_unpack(&recipe->tensors, err)
                              : NULL;
    if (starts)
        parts->world = wf_world_from_weights(config, wf_saved_get(recipe, WF_WORLD_EVAL_GRAPH, err),
                                             &recipe->tensors, MODEL_WEIGHTS, starts, parts->mesh,
                                             parts->layout, err);
    wf_rollouts_unref(starts);
    wf_config_free(config);
    return parts->world != NULL;
}

bool wf_evaluation_parts(const wf_recipe *recipe, wf_player_parts *parts, wf_error *err)
{
    parts->mesh = string_in(recipe->options, "mesh");
    parts->layout = string_in(recipe->options, "layout");
    return take_policy(recipe, &parts->policy, err) && take_model(recipe, parts, err);
}

/* Making */

typedef struct {
    wf_recipe *recipe;
    const wf_evaluation_request *request;
    wf_config *config;
    wf_player_parts *parts;
    const wf_watcher *watcher;
    bool has_own_world; /* that came from no run */
    const char *game;   /* that was asked for, if it is no list */
} maker;

static bool needs_world(const wf_config *config)
{
    return wf_player_needs_world(config) || !wf_config_is(config, "mode", "agent_real");
}

/* A world model, with nobody named to play, is itself what is to be evaluated. */
static bool settle(const maker *m, wf_error *err)
{
    wf_config *config = m->config;
    const bool only_model = m->parts->model.recipe.kind && !m->parts->policy.recipe.kind &&
                            !wf_setting_is_given(config, "player") &&
                            !wf_setting_is_given(config, "mode");
    if ((only_model && !wf_config_assign(config, "mode", "model", err)) ||
        !check_settings(config, err) || !wf_player_settle(config, m->parts, m->watcher, err))
        return false;
    if (needs_world(config) && !wf_parts_have_world(m->parts))
        return wf_fail(err,
                       "the mode %s needs a world model, but there is none; give the run of one "
                       "as the model",
                       wf_config_string(config, "mode"));
    if (wf_setting_is_given(config, "temperatures") && !wf_player_needs_policy(config))
        wf_watcher_note(m->watcher, true, "temperatures has no effect unless a policy plays");
    if ((m->parts->mesh || m->parts->layout) && !needs_world(config) &&
        !wf_player_needs_policy(config))
        wf_watcher_note(m->watcher, true,
                        "a mesh or a layout has no effect without a policy or a world model");
    return true;
}

static bool count_epochs(const maker *m, wf_error *err)
{
    if (!wf_config_boolean(m->config, "all_epochs"))
        return true;
    if (!wf_player_needs_policy(m->config))
        return wf_fail(err, "all_epochs takes each epoch's policy, but no policy plays here");
    m->recipe->steps = wf_agent_epochs(&m->parts->policy.checkpoint);
    return m->recipe->steps > 0 ||
           wf_fail(err,
                   "run %" PRId64 " has ended no epoch; only the loop, as of simple_tiny, keeps a "
                   "policy for each",
                   m->parts->policy.id);
}

/* The game and the stack that a policy or a model was trained on, if there is one. */
static bool find_home(const maker *m, const char **game, int64_t *stack, wf_error *err)
{
    if (m->parts->policy.recipe.kind) {
        const wf_game *own = wf_agent_game(&m->parts->policy.recipe, stack, err);
        *game = own ? own->traits.name : NULL;
        return own != NULL;
    }
    if (!wf_parts_have_world(m->parts) || (m->game && !needs_world(m->config)))
        return true;
    const wf_world *world = wf_parts_world(m->parts, err);
    if (!world)
        return false;
    *game = wf_world_traits(world)->name;
    *stack = wf_world_traits(world)->stack;
    return true;
}

static bool deal_games(const maker *m, wf_error *err)
{
    wf_game_list list;
    if (!wf_game_list_parse(wf_config_string(m->config, "game_list"), &list, err))
        return false;
    const int64_t each = wf_config_integer(m->config, "workers_per_game");
    int64_t workers = wf_config_integer(m->config, "workers");
    if (workers == 0)
        workers = m->request->ranks > 1 ? m->request->ranks : list.count * each;
    if (workers > WF_MAX_DEVICES)
        return wf_fail(err, "that makes %" PRId64 " workers, but there may be %d at most", workers,
                       WF_MAX_DEVICES);
    json_t *games = json_array();
    bool ok = set_option(m->recipe, "games", games, err);
    for (int64_t worker = 1; ok && worker <= workers; worker++) {
        const char *name = wf_game_for_worker(&list, each, worker, err);
        ok = name && (json_array_append_new(games, json_string(name)) == 0 ||
                      wf_fail(err, "out of memory"));
    }
    if (ok && wf_divide_up(workers, each) < list.count)
        wf_watcher_note(m->watcher, true,
                        "with %" PRId64 " workers, %" PRId64 " to a game, only %" PRId64
                        " of the %d games are played; lower workers_per_game, or have more workers",
                        workers, each, wf_divide_up(workers, each), list.count);
    return ok && wf_recipe_set(&m->recipe->mesh, wf_format("worker:%" PRId64, workers).text, err);
}

static bool choose_games(const maker *m, wf_error *err)
{
    const char *game = NULL;
    int64_t stack = 0;
    if (!find_home(m, &game, &stack, err))
        return false;
    const char *list = wf_config_string(m->config, "game_list");
    if (list[0] && m->game)
        return wf_fail(err, "both the game %s and a game_list are given; keep one of them",
                       m->game);
    game = m->game ? m->game : game;
    if (!game && !list[0])
        return wf_fail(err, "there is no game to play; give one, or the run of an agent");
    const wf_phrase title =
        wf_format("%s on %s",
                  wf_config_is(m->config, "mode", "model") ? "world model"
                                                           : wf_config_string(m->config, "player"),
                  list[0] ? list : game);
    return wf_recipe_set(&m->recipe->model, title.text, err) &&
           wf_recipe_set_step(m->recipe, "stack", m->request->stack ? m->request->stack : stack,
                              err) &&
           (list[0] ? deal_games(m, err) : set_option(m->recipe, "game", json_string(game), err));
}

/* Sets up as the run will, so that what is wrong is said before anything is recorded. */
static bool rehearse(const maker *m, int64_t worker, wf_error *err)
{
    wf_env *env = wf_evaluation_env(m->recipe, worker, err);
    wf_player *player =
        env ? wf_player_make(m->config, m->parts, WF_LATEST_POLICY, env, m->watcher, err) : NULL;
    const bool ok = player && (!needs_world(m->config) || wf_parts_world_for(m->parts, env, err));
    if (ok && !wf_env_traits(env)->has_noop && wf_setting_is_given(m->config, "max_noops") &&
        wf_config_integer(m->config, "max_noops") > 0)
        wf_watcher_note(m->watcher, true, "max_noops has no effect in %s, which has no idle action",
                        wf_env_traits(env)->name);
    wf_player_free(player);
    wf_env_free(env);
    return ok;
}

static bool rehearse_each_game(const maker *m, wf_error *err)
{
    const int64_t workers = wf_evaluation_workers(m->recipe);
    const int64_t each = wf_config_integer(m->config, "workers_per_game");
    for (int64_t worker = workers > 0; worker <= workers; worker += each)
        if (!rehearse(m, worker, err))
            return false;
    return true;
}

static bool keep_parts(const maker *m, wf_error *err)
{
    const wf_player_parts *parts = m->parts;
    const bool world = needs_world(m->config);
    if (parts->model.id && !world)
        wf_watcher_note(m->watcher, true,
                        "the model of run %" PRId64 " has no effect unless the planner plans in "
                        "it, or mode is agent_simulated or model",
                        parts->model.id);
    const int64_t id = parts->model.id || m->has_own_world ? parts->model.id : parts->policy.id;
    return (!wf_player_needs_policy(m->config) || keep_policy(m->recipe, &parts->policy, err)) &&
           (!world || keep_model(m->recipe, parts->world, id, err)) &&
           (!parts->mesh || set_option(m->recipe, "mesh", json_string(parts->mesh), err)) &&
           (!parts->layout || set_option(m->recipe, "layout", json_string(parts->layout), err));
}

/* Most of the settings are for another mode or player, and would only hide those that matter. */
static json_t *save_in_effect(const wf_config *config, wf_error *err)
{
    json_t *saved = wf_config_save(config, err);
    for (int i = 0; saved && i < wf_config_count(config); i++)
        if (!wf_config_has_effect(config, i))
            json_object_del(saved, wf_config_setting(config, i)->name);
    return saved;
}

bool wf_evaluation_recipe(wf_recipe *recipe, const wf_evaluation_request *request,
                          const wf_watcher *watcher, wf_error *err)
{
    const bool is_list = request->game && wf_is_game_list(request->game) &&
                         !wf_setting_is_given(request->config, "game_list");
    const maker m = {recipe,
                     request,
                     request->config,
                     request->parts,
                     watcher,
                     request->parts->world != NULL,
                     is_list ? NULL : request->game};
    recipe->seed = request->seed;
    recipe->options = json_object();
    if (wf_recipe_set(&recipe->kind, wf_evaluation_kind.name, err) &&
        wf_recipe_set(&recipe->name, request->name, err) &&
        (!is_list || wf_config_assign(m.config, "game_list", request->game, err)) &&
        settle(&m, err) && count_epochs(&m, err) && choose_games(&m, err) &&
        rehearse_each_game(&m, err) && keep_parts(&m, err))
        recipe->config = save_in_effect(m.config, err);
    if (recipe->config)
        return true;
    wf_recipe_clear(recipe);
    return false;
}
