#include "ui/commands/evaluate.h"

#include <inttypes.h>

#include "src/agents/agent.h"
#include "src/agents/workers.h"
#include "src/base/names.h"
#include "src/models/family.h"
#include "src/run/plugins.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"

/* After an evaluation, "last" means that and no longer the agent. */
static bool check_is_no_evaluation(wf_session *session, int64_t id, wf_error *err)
{
    wf_recipe recipe = {0};
    if (!wf_store_read_recipe(session->store, id, &recipe, err))
        return false;
    const bool is_evaluation = wf_same(recipe.kind, wf_evaluation_kind.name);
    const int64_t policy = wf_evaluation_source(&recipe, "policy");
    const int64_t source = policy > 0 ? policy : wf_evaluation_source(&recipe, "model");
    wf_recipe_clear(&recipe);
    if (!is_evaluation)
        return true;
    const wf_phrase of = wf_format(" of run %" PRId64, source);
    return wf_fail(
        err, "run %" PRId64 " is an evaluation%s; give the run that did the training (see %s)", id,
        source > 0 ? of.text : "", wf_session_advice(session, "runs").text);
}

bool wf_session_load_trained(wf_session *session, int64_t id, wf_trained *run, wf_error *err)
{
    wf_loaded_run loaded = {0};
    if (!check_is_no_evaluation(session, id, err) ||
        !wf_session_load_model(session, id, &loaded, err))
        return false;
    /* Only its preset is needed here: a world model dreams without its game. */
    if (loaded.recipe.model &&
        !wf_registry_find(wf_presets(), loaded.recipe.model, &(wf_error){0}) &&
        !wf_recipe_check_plugins(&loaded.recipe, err)) {
        wf_loaded_run_clear(&loaded);
        return false;
    }
    *run = (wf_trained){id, loaded.recipe, loaded.checkpoint};
    return true;
}

typedef enum { NEITHER, POLICY, MODEL } role;

static bool find_role(wf_session *session, int64_t id, role *found, wf_error *err)
{
    wf_recipe recipe = {0};
    const bool ok = wf_store_read_recipe(session->store, id, &recipe, err);
    *found = NEITHER;
    if (ok && wf_same(recipe.kind, wf_agent_kind.name))
        *found = POLICY;
    else if (ok && wf_has_world(&recipe))
        *found = MODEL;
    wf_recipe_clear(&recipe);
    return ok;
}

bool wf_fail_as_no_game_or_run(const char *word, wf_error *err)
{
    const wf_registry *games = wf_games();
    wf_suggestion game = {.unknown = word};
    for (int i = 0; i < games->count; i++)
        wf_suggestion_offer(&game, ((const wf_game *)games->rows[i])->traits.name);
    if (game.best)
        wf_error_append(err, " (for a game, did you mean '%s'?)", game.best);
    else
        wf_error_append(err, " (the games are %s)", game.listed);
    return false;
}

bool wf_session_load_subject(wf_session *session, int64_t id, wf_player_parts *parts, wf_error *err)
{
    role found;
    if (!find_role(session, id, &found, err))
        return false;
    if (found == NEITHER)
        return check_is_no_evaluation(session, id, err) &&
               wf_fail(err,
                       "run %" PRId64 " trained neither an agent nor a world model; give a run "
                       "of a preset such as ppo_tiny, world_tiny or simple_tiny (see %s)",
                       id, wf_session_advice(session, "runs").text);
    if (found == MODEL && (parts->model.id || parts->world))
        return wf_fail(err,
                       "run %" PRId64 " is a world model, and so is the one given as the "
                       "model; keep one of them",
                       id);
    return wf_session_load_trained(session, id, found == POLICY ? &parts->policy : &parts->model,
                                   err);
}

bool wf_session_evaluate(wf_session *session, wf_evaluation_request request, int64_t *id,
                         wf_error *err)
{
    wf_recipe recipe = {0};
    request.ranks = wf_ranks_count(session->ranks);
    const bool was_quiet = session->quiet;
    session->quiet = true;
    const bool planned = wf_evaluation_recipe(&recipe, &request, wf_terminal_notes(), err);
    if (!planned && !request.game) /* The game is then the policy's. */
        wf_recipe_blame_plugins(&request.parts->policy.recipe, err);
    const bool ok = planned && wf_session_start(session, &recipe, id, err);
    session->quiet = was_quiet;
    wf_recipe_clear(&recipe);
    return ok;
}

/* The command */

static bool read_settings(const wf_arguments *arguments, wf_config *config, wf_error *err)
{
    static const char *const flags[] = {"--player", "--mode", "--games"};
    bool ok = wf_config_set(config, wf_argument_text(arguments, "--hparams"), err);
    for (int i = 0; ok && i < WF_COUNT(flags); i++)
        ok = !wf_argument_given(arguments, flags[i]) ||
             wf_config_assign(config, flags[i] + 2, wf_argument_text(arguments, flags[i]), err);
    ok = ok && (!wf_argument_given(arguments, "--all-epochs") ||
                wf_config_assign(config, "all_epochs", "true", err));
    if (!ok)
        err->status = WF_BAD_USAGE;
    return ok;
}

static bool read_model(wf_session *session, const wf_arguments *arguments, wf_player_parts *parts,
                       wf_error *err)
{
    const char *name = wf_argument_text(arguments, "--model");
    int64_t id = 0;
    return !name || (wf_store_find_run(session->store, name, &id, err) &&
                     wf_session_load_trained(session, id, &parts->model, err));
}

/* A run that is named after a game wins, if it is one that can be evaluated. */
static bool read_subject(wf_session *session, const char *word, wf_evaluation_request *request,
                         wf_error *err)
{
    int64_t id = 0;
    role found = NEITHER;
    const bool is_game = wf_is_game_list(word) || wf_game_find(word, &(wf_error){0});
    const bool is_run =
        wf_store_find_run(session->store, word, &id, err) && find_role(session, id, &found, err);
    if (is_run && (found != NEITHER || !is_game)) {
        if (is_game)
            wf_print_note("'%s' is taken as run %" PRId64 "; for the game, give --game %s", word,
                          id, word);
        return wf_session_load_subject(session, id, request->parts, err);
    }
    if (!is_game)
        return wf_fail_as_no_game_or_run(word, err);
    if (request->game)
        return wf_fail_as(err, WF_BAD_USAGE, "the game is given twice; keep one of them");
    request->game = word;
    return true;
}

static bool read_request(wf_session *session, const wf_arguments *arguments,
                         wf_evaluation_request *request, wf_error *err)
{
    const char *subject = wf_argument_text(arguments, "RUN|GAME");
    return read_settings(arguments, request->config, err) &&
           read_model(session, arguments, request->parts, err) &&
           (!subject || read_subject(session, subject, request, err));
}

static bool print_figures(wf_session *session, int64_t id, bool as_json, wf_error *err)
{
    json_t *figures = wf_evaluation_figures(session, id, err);
    if (!figures || as_json)
        return figures && wf_print_json(figures, err);
    wf_text out = {0};
    wf_report_evaluation(&out, figures);
    json_decref(figures);
    return wf_print(&out, err);
}

static bool evaluate(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_player_parts parts = {.mesh = wf_argument_text(arguments, "--mesh"),
                             .layout = wf_argument_text(arguments, "--layout")};
    wf_evaluation_request request = {
        .config = wf_evaluation_config(err),
        .parts = &parts,
        .game = wf_argument_text(arguments, "--game"),
        .seed = (uint64_t)wf_argument_integer(arguments, "--seed", 0),
        .name = wf_argument_text(arguments, "--name"),
    };
    int64_t id = 0;
    const bool ok = request.config && read_request(session, arguments, &request, err) &&
                    wf_session_evaluate(session, request, &id, err) &&
                    print_figures(session, id, wf_argument_given(arguments, "--json"), err);
    wf_player_parts_clear(&parts);
    wf_config_free(request.config);
    return ok;
}

const wf_command wf_command_evaluate = {
    .name = "evaluate",
    .help = "score a player or a world model, and store that as a run",
    .details = "An agent's run plays its policy in its game, and a world model's run is compared\n"
               "with real play. In a game alone the player is random, unless another is named.\n"
               "\n"
               "A list of games, as bricks+catch, pixel or all, is dealt to workers: under mpirun\n"
               "each rank is one, and without it this process does the work of them all.",
    .example = "evaluate tictactoe --player planner --hparams num_rollouts=256",
    .parameters =
        {
            {"RUN|GAME", WF_ARG_RUN_OR_GAME, NULL, "an agent's or a world model's run, or a game"},
            {"--player", WF_ARG_TEXT, "KIND", "policy, random or planner"},
            {"--mode", WF_ARG_TEXT, "MODE", "agent_real, agent_simulated or model"},
            {"--model", WF_ARG_RUN, "RUN", "the world model, if it is not RUN's own"},
            {"--game", WF_ARG_TEXT, "GAME", "the game, if it is not RUN's own"},
            {"--games", WF_ARG_POSITIVE, "N", "episodes at each temperature (64)"},
            {"--all-epochs", WF_ARG_SWITCH, NULL, "the policy of each epoch of the loop in turn"},
            {"--hparams", WF_ARG_SETTINGS, "K=V,...", "any of the settings below"},
            {"--seed", WF_ARG_WHOLE, "N", "of the games and the player (0)"},
            {"--name", WF_ARG_TEXT, "NAME", "a name to find the evaluation by"},
            WF_PARAMETER_MESH,
            WF_PARAMETER_LAYOUT,
            WF_PARAMETER_JSON,
        },
    .run = evaluate,
    .settings = wf_evaluation_config,
};
