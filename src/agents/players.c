#include "src/agents/players.h"

#include <inttypes.h>

#include "src/agents/agent.h"
#include "src/base/names.h"
#include "src/models/content.h"

/* Settings */

static bool plans(const wf_config *config)
{
    return wf_config_is(config, "player", "planner");
}

static const wf_condition with_planner = {plans, "player is planner"};

static const wf_setting rows[] = {
    {"player", WF_SETTING_CHOICE, "policy", "Who plays; without a policy's run, random.",
     .choices = WF_WORDS("policy", "random", "planner"), .aliases = WF_WORDS("agent_type")},
    {"preset", WF_SETTING_CHOICE, "small", "The planner's settings, where they are not given.",
     .choices = WF_WORDS("tiny", "small", "base", "planner_tiny", "planner_small", "planner_base"),
     .aliases = WF_WORDS("planner_hparams_set"), .needs = &with_planner},
    {"num_rollouts", WF_SETTING_INTEGER, "64", "Rollouts for each decision.", 1, 1e6,
     .needs = &with_planner},
    {"batch_size", WF_SETTING_INTEGER, "64",
     "Rollouts over which first actions are spread; it follows num_rollouts unless given.", 1, 1e6,
     .aliases = WF_WORDS("planner_batch_size"), .needs = &with_planner},
    {"planning_horizon", WF_SETTING_INTEGER, "16", "Steps of a rollout after the first.", 0, 1e5,
     .aliases = WF_WORDS("horizon"), .needs = &with_planner},
    {"rollout_player", WF_SETTING_CHOICE, "policy",
     "Who takes those steps; without a policy's run, random.",
     .choices = WF_WORDS("policy", "random"), .aliases = WF_WORDS("rollout_agent_type"),
     .needs = &with_planner},
    {"planning_env", WF_SETTING_CHOICE, "simulated",
     "Where rollouts are played; without a world model, real.",
     .choices = WF_WORDS("simulated", "real"), .aliases = WF_WORDS("env_type"),
     .needs = &with_planner},
    {"discount", WF_SETTING_REAL, "0.9", "Of each later reward; with a policy's run, its own.", 0,
     1, .aliases = WF_WORDS("gamma", "gae_gamma"), .needs = &with_planner},
    {"uct_const", WF_SETTING_REAL, "0",
     "Weight of a bonus for actions that the rollout player likes and that were seldom tried.", 0,
     1e6, .needs = &with_planner},
    {"uniform_first_action", WF_SETTING_BOOLEAN, "true",
     "Tries all first actions equally often, or else those that the rollout player chooses.",
     .needs = &with_planner},
    {"normalizer_window_size", WF_SETTING_INTEGER, "30",
     "Decisions whose best returns give the scale of returns against that bonus.", 1, 1e5,
     .needs = &with_planner},
    {"normalizer_epsilon", WF_SETTING_REAL, "0.001", "The least such scale.", 1e-12, 1e6,
     .aliases = WF_WORDS("normalizer_eps"), .needs = &with_planner},
};

const wf_settings wf_player_settings = {"player", rows, WF_COUNT(rows)};

static const struct {
    const char *name;
    const char *overrides;
} presets[] = {
    {"tiny", "num_rollouts=1,batch_size=1,planning_horizon=2,rollout_player=random"},
    {"small", ""},
    {"base", "num_rollouts=96,batch_size=96,planning_horizon=8"},
};

static wf_config *config_with(const char *overrides, wf_error *err)
{
    static const wf_settings *const tables[] = {&wf_player_settings};
    return wf_config_new("player", tables, WF_COUNT(tables), overrides, err);
}

wf_config *wf_player_config(wf_error *err)
{
    return config_with("", err);
}

bool wf_player_needs_policy(const wf_config *config)
{
    return wf_config_is(config, plans(config) ? "rollout_player" : "player", "policy");
}

bool wf_player_needs_world(const wf_config *config)
{
    return plans(config) && wf_config_is(config, "planning_env", "simulated");
}

static wf_planning planning_of(const wf_config *config)
{
    return (wf_planning){
        .num_rollouts = wf_config_integer(config, "num_rollouts"),
        .batch_size = wf_config_integer(config, "batch_size"),
        .horizon = wf_config_integer(config, "planning_horizon"),
        .discount = wf_config_real(config, "discount"),
        .uct_const = wf_config_real(config, "uct_const"),
        .uniform_first_action = wf_config_boolean(config, "uniform_first_action"),
        .window = wf_config_integer(config, "normalizer_window_size"),
        .least_spread = wf_config_real(config, "normalizer_epsilon"),
    };
}

wf_phrase wf_player_description(const wf_config *config)
{
    if (!plans(config))
        return wf_format("the %s", wf_player_needs_policy(config) ? "policy" : "random player");
    const wf_planning planning = planning_of(config);
    return wf_format("the planner (%" PRId64 " %s rollout%s, horizon %" PRId64 ", in the %s)",
                     planning.num_rollouts, wf_config_string(config, "rollout_player"),
                     planning.num_rollouts == 1 ? "" : "s", planning.horizon,
                     wf_player_needs_world(config) ? "model" : "real game");
}

/* Parts */

static bool share_tensors(const wf_bundle *from, wf_bundle *to, wf_error *err)
{
    for (int64_t i = 0; i < from->count; i++)
        if (!wf_bundle_put(to, from->items[i].name, from->items[i].tensor, err))
            return false;
    return true;
}

bool wf_trained_share(const wf_trained *from, wf_trained *to, wf_error *err)
{
    wf_recipe borrowed = from->recipe;
    const wf_recipe_fields theirs = wf_fields_of(&borrowed);
    const wf_recipe_fields ours = wf_fields_of(&to->recipe);
    to->id = from->id;
    for (int i = 0; i < WF_COUNT(ours.values); i++)
        *ours.values[i] = json_incref(*theirs.values[i]);
    for (int i = 0; i < WF_COUNT(ours.strings); i++)
        if (!wf_recipe_set(ours.strings[i], *theirs.strings[i], err))
            return false;
    return share_tensors(&borrowed.tensors, &to->recipe.tensors, err) &&
           share_tensors(&from->checkpoint, &to->checkpoint, err);
}

static void clear_trained(wf_trained *run)
{
    wf_recipe_clear(&run->recipe);
    wf_bundle_clear(&run->checkpoint);
}

void wf_player_parts_clear(wf_player_parts *parts)
{
    clear_trained(&parts->policy);
    clear_trained(&parts->model);
    wf_world_unref(parts->world);
    *parts = (wf_player_parts){0};
}

static bool is_agent(const wf_recipe *recipe)
{
    return recipe->kind && wf_same(recipe->kind, wf_agent_kind.name);
}

bool wf_has_world(const wf_recipe *recipe)
{
    return is_agent(recipe) ? wf_agent_has_world(recipe)
                            : recipe->kind && wf_is_world_recipe(recipe);
}

static const wf_trained *world_source(const wf_player_parts *parts)
{
    return parts->model.recipe.kind ? &parts->model : &parts->policy;
}

bool wf_parts_have_world(const wf_player_parts *parts)
{
    return parts->world || wf_has_world(&world_source(parts)->recipe);
}

wf_world *wf_parts_world(wf_player_parts *parts, wf_error *err)
{
    const wf_trained *run = world_source(parts);
    if (!wf_parts_have_world(parts))
        wf_error_set(err, WF_FAILED, "there is no world model");
    else if (!parts->world)
        parts->world = (is_agent(&run->recipe) ? wf_agent_world : wf_world_load)(
            &run->recipe, &run->checkpoint, parts->mesh, parts->layout, err);
    return parts->world;
}

wf_world *wf_parts_world_for(wf_player_parts *parts, const wf_env *env, wf_error *err)
{
    wf_world *world = wf_parts_world(parts, err);
    if (!world || wf_game_traits_check_alike(wf_world_traits(world), wf_env_traits(env), err))
        return world;
    wf_error_prefix(err, "the model is one of %s", wf_world_traits(world)->name);
    return NULL;
}

/* Settling */

static bool take_preset(wf_config *draft, const wf_config *asked, wf_error *err)
{
    int at = 0;
    while (!wf_ends_with(wf_config_string(asked, "preset"), presets[at].name))
        at++;
    wf_config *preset = config_with(presets[at].overrides, err);
    bool ok = preset != NULL;
    for (int i = 0; ok && i < WF_COUNT(rows); i++)
        if (rows[i].needs && !wf_setting_is_given(asked, rows[i].name))
            ok = wf_config_assign(draft, rows[i].name, wf_config_text(preset, i).text, err);
    wf_config_free(preset);
    return ok;
}

static bool take_gamma(wf_config *draft, const wf_recipe *policy, wf_error *err)
{
    wf_config *trained = wf_agent_config(policy, err);
    const int at = trained ? wf_config_find(trained, "discount", err) : -1;
    const bool ok =
        at >= 0 && wf_config_assign(draft, "discount", wf_config_text(trained, at).text, err);
    wf_config_free(trained);
    return ok;
}

/* Assigns the value if the condition holds, unless the user has spoken. */
static bool suit(wf_config *draft, const wf_config *asked, bool condition, const char *name,
                 const char *value, wf_error *err)
{
    return !condition || wf_setting_is_given(asked, name) ||
           wf_config_assign(draft, name, value, err);
}

static bool settle_planner(wf_config *draft, const wf_player_parts *parts, wf_error *err)
{
    const bool has_policy = is_agent(&parts->policy.recipe);
    wf_config *asked = wf_config_copy(draft, err);
    bool ok = asked && take_preset(draft, asked, err);
    const wf_phrase rollouts = wf_format("%" PRId64, wf_config_integer(draft, "num_rollouts"));
    ok = ok && suit(draft, asked, true, "batch_size", rollouts.text, err) &&
         suit(draft, asked, !has_policy, "rollout_player", "random", err) &&
         suit(draft, asked, !wf_parts_have_world(parts), "planning_env", "real", err) &&
         (!has_policy || wf_setting_is_given(asked, "discount") ||
          take_gamma(draft, &parts->policy.recipe, err));
    wf_config_free(asked);
    return ok;
}

static bool check_parts(const wf_config *config, const wf_player_parts *parts, wf_error *err)
{
    const wf_trained *policy = &parts->policy;
    const wf_trained *model = &parts->model;
    if (policy->recipe.kind && !is_agent(&policy->recipe))
        return wf_fail(err,
                       "run %" PRId64 " has no policy; give one that trained an agent, as the "
                       "preset ppo_tiny does",
                       policy->id);
    if (model->recipe.kind && !wf_has_world(&model->recipe))
        return wf_fail(err,
                       "run %" PRId64 " has no world model; give one that trained such a model, "
                       "as the presets world_tiny and simple_tiny do",
                       model->id);
    if (wf_player_needs_policy(config) && !policy->recipe.kind)
        return wf_fail(err, "a policy plays with the weights of a run, but none is given; train "
                            "one, as with the preset ppo_tiny, and give that run");
    return !wf_player_needs_world(config) || wf_parts_have_world(parts) ||
           wf_fail(err, "planning_env is simulated, but there is no world model; give the run of "
                        "one as the model, or make it real");
}

bool wf_player_settle(wf_config *config, const wf_player_parts *parts, const wf_watcher *watcher,
                      wf_error *err)
{
    if (!suit(config, config, !parts->policy.recipe.kind, "player", "random", err))
        return false;
    wf_warn_of_idle_settings(watcher, config);
    return (!plans(config) || settle_planner(config, parts, err)) &&
           check_parts(config, parts, err);
}

/* Making */

static wf_player *make_plain(const wf_config *config, const wf_player_parts *parts, int64_t epoch,
                             const wf_env *env, wf_error *err)
{
    if (!wf_player_needs_policy(config))
        return wf_player_random(wf_env_traits(env), err);
    wf_player *player = wf_agent_player(&parts->policy.recipe, &parts->policy.checkpoint, epoch,
                                        parts->mesh, parts->layout, err);
    if (!player || wf_player_check(player, env, err))
        return player;
    wf_player_free(player);
    return NULL;
}

static wf_env *make_inner(const wf_config *config, wf_player_parts *parts, const wf_env *env,
                          wf_error *err)
{
    const wf_env_options options = {.stack = wf_env_settings(env)->stack};
    if (!wf_player_needs_world(config))
        return wf_env_like(env, &options, err);
    wf_world *world = wf_parts_world_for(parts, env, err);
    return world ? wf_env_simulated(world, NULL, &options, err) : NULL;
}

wf_player *wf_player_make(const wf_config *config, wf_player_parts *parts, int64_t epoch,
                          const wf_env *env, const wf_watcher *watcher, wf_error *err)
{
    if (!plans(config))
        return make_plain(config, parts, epoch, env, err);
    if (!wf_player_needs_world(config) && !wf_env_game(env)) {
        wf_error_set(err, WF_FAILED,
                     "this planner plans in copies of the real game, so it cannot play in a "
                     "simulated one; give it the model to plan in");
        return NULL;
    }
    const wf_planning planning = planning_of(config);
    wf_env *inner = wf_planning_check(&planning, wf_env_traits(env), watcher, err)
                        ? make_inner(config, parts, env, err)
                        : NULL;
    wf_player *rollout_player = inner ? make_plain(config, parts, epoch, env, err) : NULL;
    wf_player *player =
        rollout_player ? wf_player_planner(&planning, rollout_player, inner, err) : NULL;
    wf_env_free(inner);
    return player;
}
