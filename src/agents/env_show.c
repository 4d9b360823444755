/* An environment as tensors, pictures and text. */
#include <inttypes.h>

#include "src/agents/env_parts.h"

enum { MOST_SHOWN = 4, MOST_TEXT = 4096 };

wf_tensor *wf_env_observations(const wf_env *env, wf_error *err)
{
    wf_shape shape = *WF_SHAPE({"game", env->options.games});
    wf_tensor *t = wf_shape_extend(&shape, &env->traits.shape, err)
                       ? wf_tensor_new(env->traits.dtype, &shape, NULL, err)
                       : NULL;
    for (int64_t game = 0; t && game < env->options.games; game++)
        memcpy((uint8_t *)wf_tensor_edit(t) + game * env->frame_bytes, wf_env_frame(env, game),
               (size_t)env->frame_bytes);
    return t;
}

wf_tensor *wf_env_stacks(const wf_env *env, wf_error *err)
{
    wf_shape shape = *WF_SHAPE({"game", env->options.games}, {"time", env->options.stack});
    return wf_shape_extend(&shape, &env->traits.shape, err)
               ? wf_tensor_new(env->traits.dtype, &shape, env->stacks, err)
               : NULL;
}

wf_tensor *wf_env_picture(const wf_env *env, int64_t game, wf_error *err)
{
    wf_tensor *clip =
        wf_observations_draw(&env->traits, env->game, wf_env_frame(env, game), 1, err);
    wf_frames frames;
    wf_tensor *image =
        clip && wf_frames_of(clip, &frames, err) ? wf_frames_to_image(&frames, err) : NULL;
    wf_tensor_unref(clip);
    return image;
}

static bool check_text(const wf_env *env, const wf_text *text, wf_error *err)
{
    return !text->failed || wf_fail(err, "out of memory while describing %s", env->traits.name);
}

bool wf_env_write(const wf_env *env, int64_t game, wf_text *text, wf_error *err)
{
    if (!env->game || !env->game->write)
        return true;
    char lines[MOST_TEXT] = "";
    env->game->write(env->game, wf_env_frame(env, game), lines, sizeof lines);
    lines[sizeof lines - 1] = '\0';
    wf_text_add(text, "%s%s", lines, !*lines || wf_ends_with(lines, "\n") ? "" : "\n");
    return check_text(env, text, err);
}

static void describe_options(const wf_env *env, wf_text *text)
{
    const wf_env_options *options = &env->options;
    wf_text_add(text, "%s environment '%s': %" PRId64 " game%s, stack %" PRId64, env->kind->name,
                env->traits.name, options->games, options->games == 1 ? "" : "s", options->stack);
    if (options->max_noops > 0)
        wf_text_add(text, ", up to %" PRId64 " no-ops", options->max_noops);
    if (options->step_limit > 0)
        wf_text_add(text, ", step limit %" PRId64, options->step_limit);
    wf_text_add(text, "%s, seed %" PRIu64 "\n", options->strict ? ", strict" : "", options->seed);
}

static bool describe_game(const wf_env *env, int64_t game, wf_text *text, wf_error *err)
{
    static const char *const endings[] = {
        [WF_GAME_PLAYING] = "", [WF_GAME_OVER] = ", over", [WF_GAME_CUT] = ", at its limit"};
    wf_text_add(text, "game %" PRId64 ": step %" PRId64 ", score %g%s\n", game + 1,
                env->steps[game], env->raw_scores[game], endings[env->status[game]]);
    return wf_env_write(env, game, text, err);
}

bool wf_env_describe(const wf_env *env, wf_text *text, wf_error *err)
{
    const int64_t games = env->options.games;
    describe_options(env, text);
    bool ok = wf_game_traits_describe(&env->traits, text, err);
    wf_text_add(text, "\n");
    for (int64_t game = 0; ok && game < wf_min_i64(games, MOST_SHOWN); game++)
        ok = describe_game(env, game, text, err);
    if (games > MOST_SHOWN)
        wf_text_add(text, "and %" PRId64 " more\n", games - MOST_SHOWN);
    return ok && check_text(env, text, err);
}
