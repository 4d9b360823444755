#include "ui/commands/play.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/agents/agent.h"
#include "src/base/system.h"
#include "ui/commands/evaluate.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"
#include "ui/viewer/viewer.h"

#define LONGEST_REST 0.05 /* after which an interrupt is noticed */

/* In a window */

/* Takes all that the viewer has sent, and waits for the first of it until a step is due. */
static bool listen_to(int viewer, wf_arcade *a, bool *heard, wf_error *err)
{
    struct pollfd line = {viewer, POLLIN};
    int wait = (int)ceil(1000 * fmin(wf_arcade_rest(a, wf_seconds()), LONGEST_REST));
    for (; !a->ended && poll(&line, 1, wait) > 0; wait = 0) {
        wf_game_input input;
        a->ended = !wf_wire_receive(viewer, &input, sizeof input, &(wf_error){0});
        if (!a->ended && !wf_arcade_take(a, &input, wf_seconds(), err))
            return false;
        *heard = true;
    }
    return true;
}

static bool play_in_window(int viewer, wf_arcade *a, wf_error *err)
{
    while (!a->ended && !wf_interrupt_requested()) {
        const uint64_t moves = a->moves;
        bool heard = false;
        if (!listen_to(viewer, a, &heard, err) ||
            (!a->ended && !wf_arcade_advance(a, wf_seconds(), err)))
            return false;
        if (a->ended || (!heard && a->moves == moves))
            continue;
        wf_game_scene scene;
        if (!wf_arcade_scene(a, &scene, err))
            return false;
        a->ended = !wf_wire_send_scene(viewer, &scene, &(wf_error){0});
    }
    return true;
}

/* Choosing where */

static bool refuse_terminal(const wf_session *session, const wf_arcade *a, const char *reason,
                            wf_error *err)
{
    const char *name = wf_env_traits(a->games[0])->name;
    return wf_fail(err,
                   "%s%s has no text form, so it needs a window, but %s; play where there is a "
                   "display, or film a player: %s, and then %s",
                   wf_env_game(a->games[0]) ? "" : "the simulated ", name, reason,
                   wf_session_advice(session, "evaluate %s", name).text,
                   wf_session_advice(session, "export last FILE.mp4").text);
}

static bool play_anywhere(const wf_session *session, wf_arcade *a, bool terminal, wf_error *err)
{
    const wf_game *game = wf_env_game(a->games[0]);
    wf_error refusal = {0};
    wf_game_scene scene;
    int viewer = -1;
    if (!terminal && wf_arcade_scene(a, &scene, &refusal) &&
        wf_viewer_open_game(&scene, &viewer, &refusal)) {
        wf_print_note("playing in a window; close it to finish");
        const bool ok = play_in_window(viewer, a, err);
        shutdown(viewer, SHUT_RDWR);
        close(viewer);
        return ok;
    }
    if (refusal.status == WF_INTERRUPTED)
        return true;
    if (!game || !game->write)
        return refuse_terminal(session, a,
                               terminal ? "the terminal was asked for" : refusal.message, err);
    if (!terminal && wf_viewer_has_display())
        wf_print_note("no window would open (%s)", refusal.message);
    if (a->speed != 1)
        wf_print_note("warning: speed has no effect in the terminal");
    return wf_arcade_in_terminal(a, err);
}

bool wf_session_play(const wf_session *session, const wf_arcade_options *options, bool terminal,
                     double scores[WF_SCENE_SCREENS], wf_error *err)
{
    wf_arcade arcade;
    wf_error failure = {0};
    if (options->speed != 1 && !options->player && wf_env_traits(options->env)->fps == 0) {
        return wf_fail_as(err, WF_BAD_USAGE, "%s waits for each move, so it has no speed",
                          wf_env_traits(options->env)->name);
    }
    const bool opened = wf_arcade_open(&arcade, options, &failure);
    bool ok = opened && (play_anywhere(session, &arcade, terminal, &failure) ||
                         failure.status == WF_INTERRUPTED);
    if (ok) {
        wf_text out = {0};
        wf_text_add_inline(&out, wf_arcade_result(&arcade).text);
        wf_text_add(&out, "\n");
        memcpy(scores, arcade.scores, sizeof arcade.scores);
        ok = wf_print(&out, err);
    } else {
        *err = failure;
    }
    wf_arcade_clear(&arcade);
    return ok;
}

/* The command */

typedef struct {
    wf_player_parts parts;
    wf_env *env;
    wf_config *config; /* of the player */
    wf_player *player;
} setting;

static bool open_game(setting *s, const wf_game *game, wf_env_options options, wf_error *err)
{
    s->env = game ? wf_env_real(game, &options, err) : NULL;
    return s->env != NULL;
}

/* An agent's policy may see more frames than its model reads. */
static bool read_stack(const wf_recipe *agent, int64_t *stack, wf_error *err)
{
    wf_config *config = wf_agent_config(agent, err);
    if (!config)
        return false;
    *stack = wf_config_integer(config, "frame_stack");
    wf_config_free(config);
    return true;
}

/* A run that has a world model is played in it, unless the real game is asked for. */
static bool open_run(setting *s, bool real, wf_env_options options, wf_error *err)
{
    if (s->parts.policy.id && (real || !wf_parts_have_world(&s->parts))) {
        const wf_game *game = wf_agent_game(&s->parts.policy.recipe, &options.stack, err);
        return open_game(s, game, options, err);
    }
    wf_world *world = wf_parts_world(&s->parts, err);
    if (!world)
        return false;
    options.stack = wf_world_traits(world)->stack;
    if (s->parts.policy.id && !read_stack(&s->parts.policy.recipe, &options.stack, err))
        return false;
    if (real)
        return open_game(s, wf_game_find(wf_world_traits(world)->name, err), options, err);
    s->env = wf_env_simulated(world, &(wf_world_starts){.first_from_start = true}, &options, err);
    return s->env != NULL;
}

/* A game wins over a run of its name, which still has its number. */
static bool open_subject(wf_session *session, const wf_arguments *arguments, setting *s,
                         wf_error *err)
{
    const char *word = wf_argument_text(arguments, "GAME|RUN");
    const wf_env_options options = {.seed = (uint64_t)wf_argument_integer(arguments, "--seed", 0)};
    const wf_game *game = wf_game_find(word, &(wf_error){0});
    int64_t id = 0;
    if (game)
        return open_game(s, game, options, err);
    if (wf_store_find_run(session->store, word, &id, err))
        return wf_session_load_subject(session, id, &s->parts, err) &&
               open_run(s, wf_argument_given(arguments, "--real"), options, err);
    return wf_fail_as_no_game_or_run(word, err);
}

static bool make_player(const wf_arguments *arguments, setting *s, wf_error *err)
{
    const wf_watcher *notes = wf_terminal_notes();
    s->config = wf_player_config(err);
    if (!s->config)
        return false;
    if (!wf_config_set(s->config, wf_argument_text(arguments, "--hparams"), err) ||
        !wf_config_assign(s->config, "player", wf_argument_text(arguments, "--player"), err)) {
        err->status = WF_BAD_USAGE;
        return false;
    }
    if (wf_player_settle(s->config, &s->parts, notes, err))
        s->player = wf_player_make(s->config, &s->parts, WF_LATEST_POLICY, s->env, notes, err);
    if (s->player && wf_argument_given(arguments, "--temperature") &&
        !wf_player_is_tempered(s->player))
        wf_watcher_note(notes, true, "temperature has no effect unless a policy plays");
    return s->player != NULL;
}

static bool check_flags(const wf_arguments *arguments, wf_error *err)
{
    if (wf_argument_given(arguments, "--real") && wf_argument_given(arguments, "--beside"))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "--beside plays both games, and --real only one; keep one of them");
    return wf_argument_given(arguments, "--player") ||
           !(wf_argument_given(arguments, "--hparams") ||
             wf_argument_given(arguments, "--temperature")) ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "--hparams and --temperature are for a player; add --player");
}

static bool play_setting(wf_session *session, const wf_arguments *arguments, const setting *s,
                         wf_error *err)
{
    const wf_phrase who = s->player ? wf_player_description(s->config) : (wf_phrase){0};
    const wf_arcade_options options = {
        .env = s->env,
        .beside = wf_argument_given(arguments, "--beside"),
        .has_step_limit = true,
        .step_limit = wf_argument_integer(arguments, "--step-limit", 0),
        .speed = wf_argument_real(arguments, "--speed", 1),
        .player = s->player,
        .who = who.text,
        .temperature = wf_argument_real(arguments, "--temperature", 1),
        .key = wf_key_fold((wf_key){wf_env_settings(s->env)->seed}, wf_random_site("play")),
    };
    double scores[WF_SCENE_SCREENS];
    return wf_session_play(session, &options, wf_argument_given(arguments, "--terminal"), scores,
                           err) &&
           (!wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "stopped playing"));
}

static bool play(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    setting s = {0};
    const bool ok =
        check_flags(arguments, err) && open_subject(session, arguments, &s, err) &&
        (!wf_argument_given(arguments, "--player") || make_player(arguments, &s, err)) &&
        play_setting(session, arguments, &s, err);
    wf_player_free(s.player);
    wf_config_free(s.config);
    wf_env_free(s.env);
    wf_player_parts_clear(&s.parts);
    return ok;
}

const wf_command wf_command_play = {
    .name = "play",
    .help = "play a game, or a world model's dream of it, or watch a player",
    .details = "It opens a window, which shows the game's keys; p pauses, r restarts, [ and ]\n"
               "change the speed, and q leaves. With no display, a game that has a text form is\n"
               "played in the terminal, a move on each line. A run that has a world model is\n"
               "played in that model. It prints the score, and stores nothing.",
    .example = "play tictactoe",
    .parameters =
        {
            {"GAME|RUN", WF_ARG_RUN_OR_GAME, NULL, "a game, or a world model's or an agent's run",
             true},
            {"--beside", WF_ARG_SWITCH, NULL, "the real game too, from the same start and keys"},
            {"--real", WF_ARG_SWITCH, NULL, "the run's real game, and not its model"},
            {"--player", WF_ARG_TEXT, "KIND", "watch this one play: policy, random or planner"},
            {"--temperature", WF_ARG_REAL, "T", "of a policy; 0 is greedy (1)"},
            {"--hparams", WF_ARG_SETTINGS, "K=V,...", "a planner's settings, as for evaluate"},
            {"--speed", WF_ARG_REAL, "X", "a factor on the game's own rate (1)"},
            {"--step-limit", WF_ARG_POSITIVE, "N", "end an episode after so many steps"},
            {"--seed", WF_ARG_WHOLE, "N", "of the game and the player (0)"},
            {"--terminal", WF_ARG_SWITCH, NULL, "stay in the terminal, even with a display"},
        },
    .run = play,
};
