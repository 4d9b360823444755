/* What is shown and said of a game that is being played. */
#include <inttypes.h>
#include <stdio.h>

#include "ui/commands/arcade.h"

static bool add_screen(wf_arcade *a, int place, wf_game_scene *scene, wf_error *err)
{
    const wf_env *game = a->games[place];
    const wf_env_view *view = wf_env_look(game);
    wf_game_screen *screen = &scene->screens[scene->screen_count++];
    *screen = (wf_game_screen){
        .name = wf_format("%s game", wf_env_game(game) ? "real" : "simulated"),
        .scored = true,
        .score = view->raw_scores[0],
        .reward = view->raw_rewards[0],
        .place = wf_format("frame %" PRId64, view->steps[0]),
    };
    if (a->last_action != WF_NO_ACTION)
        screen->remark = wf_action_text(wf_env_traits(game), a->last_action);
    wf_tensor_unref(a->pictures[place]);
    a->pictures[place] = wf_env_picture(game, 0, err);
    return a->pictures[place] && wf_frames_of(a->pictures[place], &screen->picture, err);
}

static bool is_lit(const wf_arcade *a, int32_t action)
{
    for (int i = 0; i < a->held_count; i++)
        if (a->held[i] == action)
            return true;
    return a->options.player && a->last_action == action;
}

static void add_keys(const wf_arcade *a, wf_game_scene *scene)
{
    const wf_game_traits *traits = wf_env_traits(a->games[0]);
    for (int32_t action = 0; action < traits->actions; action++) {
        const wf_phrase key = wf_action_key(traits, action);
        if (!*key.text || scene->key_count == WF_SCENE_KEYS)
            continue;
        wf_key_cap *cap = &scene->keys[scene->key_count++];
        snprintf(cap->key, sizeof cap->key, "%.*s", (int)sizeof cap->key - 1, key.text);
        snprintf(cap->action, sizeof cap->action, "%.*s", (int)sizeof cap->action - 1,
                 wf_action_text(traits, action).text);
        cap->lit = is_lit(a, action);
        cap->barred = !wf_arcade_allows(a, action);
    }
}

static void add_banner(const wf_arcade *a, wf_game_scene *scene)
{
    if (wf_arcade_is_over(a)) {
        const bool cut = wf_env_look(a->games[a->games[1] != NULL])->status[0] == WF_GAME_CUT;
        scene->banner = wf_format("%s: score %g", cut ? "step limit" : "game over", a->scores[0]);
        scene->advice = wf_format("r plays again, and q leaves");
    } else if (a->paused) {
        scene->banner = wf_format("paused");
        scene->advice = wf_format("p goes on");
    } else if (!a->begun) {
        scene->banner = wf_format("ready");
        scene->advice = wf_format("a move or p begins");
    }
}

static wf_phrase remark_of(const wf_arcade *a, bool timed)
{
    const bool board = wf_board_columns(wf_env_traits(a->games[0])) > 0;
    wf_phrase remark = wf_format("%s", a->options.player ? a->options.who
                                       : board           ? "click a square, or press its key"
                                       : a->games[1]     ? "both games take your keys"
                                                         : "you are playing");
    if (timed && a->speed != 1)
        remark = wf_format("%s  ·  speed ×%g", remark.text, a->speed);
    return a->episodes > 0 ? wf_format("%s  ·  best score %g", remark.text, a->best) : remark;
}

bool wf_arcade_scene(wf_arcade *a, wf_game_scene *scene, wf_error *err)
{
    const wf_game_traits *traits = wf_env_traits(a->games[0]);
    const bool timed = traits->fps > 0 || a->options.player;
    *scene = (wf_game_scene){
        .title =
            wf_format("%s%s", traits->name, wf_env_game(a->games[0]) ? "" : ", in a world model"),
        .remark = remark_of(a, timed),
        .controls =
            wf_format("%sr  restart      q  leave", timed ? "p  pause      [  ]  speed      " : ""),
    };
    add_keys(a, scene);
    add_banner(a, scene);
    return add_screen(a, 0, scene, err) && (!a->games[1] || add_screen(a, 1, scene, err));
}

wf_phrase wf_arcade_result(const wf_arcade *a)
{
    wf_phrase line =
        wf_format("%s: %sscore %g %s %" PRId64 " step%s", wf_env_traits(a->games[0])->name,
                  wf_env_game(a->games[0]) ? "" : "simulated ", a->scores[0],
                  a->finished ? "in" : "when left, after", a->steps, a->steps == 1 ? "" : "s");
    if (a->games[1])
        line = wf_format("%s; real score %g", line.text, a->scores[1]);
    if (a->episodes > a->finished)
        line = wf_format("%s; the best of %" PRId64 " finished was %g", line.text, a->episodes,
                         a->best);
    return line;
}
