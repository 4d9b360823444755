#include "src/agents/game.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_BYTES = 1 << 26, /* of a state, an observation or a picture */
    MOST_REWARD = 1 << 20,
    MOST_NAMED = 12, /* more actions than this are only counted */
};

int64_t wf_observation_bytes(const wf_game_traits *traits)
{
    return wf_shape_count(&traits->shape) * wf_dtype_size(traits->dtype);
}

wf_frames wf_observation_frame(const wf_game_traits *traits)
{
    const wf_dim *dims = traits->shape.dims;
    if (traits->dtype != WF_UINT8 || traits->shape.rank != 3 ||
        (dims[2].size != 1 && dims[2].size != 3))
        return (wf_frames){0};
    return (wf_frames){NULL, 1, dims[0].size, dims[1].size, dims[2].size};
}

float wf_reward_clip(const wf_game_traits *traits, double raw)
{
    /* Adding zero turns the -0 of a small loss into 0. */
    return (float)nearbyint(fmin(fmax(raw, traits->lowest_reward), traits->highest_reward)) + 0.0F;
}

static bool have_same_sizes(const wf_shape *a, const wf_shape *b)
{
    bool same = a->rank == b->rank;
    for (int i = 0; same && i < a->rank; i++)
        same = a->dims[i].size == b->dims[i].size;
    return same;
}

bool wf_game_traits_check_alike(const wf_game_traits *a, const wf_game_traits *b, wf_error *err)
{
    if (a->actions != b->actions)
        return wf_fail(err, "%s has %d actions, but %s has %d", a->name, a->actions, b->name,
                       b->actions);
    if (a->dtype != b->dtype || !have_same_sizes(&a->shape, &b->shape))
        return wf_fail(err, "the observations of %s are %s %s, but those of %s are %s %s", a->name,
                       wf_dtype_name(a->dtype), wf_shape_text(&a->shape).text, b->name,
                       wf_dtype_name(b->dtype), wf_shape_text(&b->shape).text);
    if (a->lowest_reward != b->lowest_reward || a->highest_reward != b->highest_reward)
        return wf_fail(err, "the rewards of %s are from %d to %d, but those of %s from %d to %d",
                       a->name, a->lowest_reward, a->highest_reward, b->name, b->lowest_reward,
                       b->highest_reward);
    return true;
}

bool wf_action_parse(const wf_game_traits *traits, const char *name, int32_t *action, wf_error *err)
{
    if (!traits->action_names)
        return wf_fail(err, "the actions of %s have no names; give a number from 0 to %d",
                       traits->name, traits->actions - 1);
    wf_suggestion suggestion = {.unknown = name};
    for (*action = 0; *action < traits->actions; ++*action) {
        if (wf_same(traits->action_names[*action], name))
            return true;
        wf_suggestion_offer(&suggestion, traits->action_names[*action]);
    }
    return wf_suggestion_fail(&suggestion, "action", err);
}

bool wf_game_traits_describe(const wf_game_traits *traits, wf_text *text, wf_error *err)
{
    wf_text_add(text, "%d action%s", traits->actions, traits->actions == 1 ? "" : "s");
    const bool named = traits->action_names && traits->actions <= MOST_NAMED;
    for (int i = 0; named && i < traits->actions; i++)
        wf_text_add(text, "%s%d %s", i == 0 ? ": " : ", ", i, traits->action_names[i]);
    wf_text_add(text, "\nobservations %s %s, rewards from %d to %d", wf_dtype_name(traits->dtype),
                wf_shape_text(&traits->shape).text, traits->lowest_reward, traits->highest_reward);
    return !text->failed || wf_fail(err, "out of memory while describing %s", traits->name);
}

static bool check_observations(const wf_game_traits *traits, wf_error *err)
{
    const wf_shape *shape = &traits->shape;
    if (!wf_shape_check(shape, err))
        return false;
    if (wf_shape_find(shape, "game") >= 0 || wf_shape_find(shape, "time") >= 0 ||
        wf_shape_find(shape, "batch") >= 0 || shape->rank > WF_MAX_RANK - 2)
        return wf_fail(err,
                       "its observations are %s, but they may have at most %d dimensions, and "
                       "none named game, time or batch",
                       wf_shape_text(shape).text, WF_MAX_RANK - 2);
    const int64_t bytes = wf_observation_bytes(traits);
    return (bytes > 0 && bytes <= MOST_BYTES) ||
           wf_fail(err, "its observations are %s, but they must take from 1 byte to %s",
                   wf_shape_text(shape).text, wf_format_bytes(MOST_BYTES).text);
}

bool wf_game_traits_check(const wf_game_traits *traits, wf_error *err)
{
    if (traits->actions < 1 || traits->actions > WF_MAX_ACTIONS)
        return wf_fail(err, "it has %d actions, but must have from 1 to %d", traits->actions,
                       WF_MAX_ACTIONS);
    for (int i = 0; i < traits->actions; i++)
        if ((traits->action_names && !traits->action_names[i]) ||
            (traits->action_keys && !traits->action_keys[i]))
            return wf_fail(err, "action %d lacks a name or a key; give one for each, or none", i);
    if (traits->lowest_reward > 0 || traits->highest_reward < 0 ||
        traits->lowest_reward == traits->highest_reward || traits->lowest_reward < -MOST_REWARD ||
        traits->highest_reward > MOST_REWARD)
        return wf_fail(err,
                       "its rewards are from %d to %d, but the range must hold 0 and another "
                       "value, within %d of it",
                       traits->lowest_reward, traits->highest_reward, MOST_REWARD);
    if (traits->stack < 0 || traits->stack > WF_MAX_STACK)
        return wf_fail(err, "its stack is %" PRId64 " frames, but must be from 0 to %d",
                       traits->stack, WF_MAX_STACK);
    if (!(traits->fps >= 0 && traits->fps <= 1000))
        return wf_fail(err, "it has %g steps a second, but must have from 0 to 1000", traits->fps);
    return check_observations(traits, err);
}

wf_registry *wf_games(void)
{
    static wf_registry games = {.what = "environment"};
    return &games;
}

const wf_game *wf_game_find(const char *name, wf_error *err)
{
    return wf_registry_find(wf_games(), name, err);
}

static bool check_picture(const wf_game *game, wf_error *err)
{
    const int64_t height = game->picture_height;
    const int64_t width = game->picture_width;
    return !game->draw || (height > 0 && width > 0 && height <= MOST_BYTES / 3 / width) ||
           wf_fail(err,
                   "its picture is %" PRId64 " pixels wide and %" PRId64
                   " high, but must take from 1 pixel to %s",
                   width, height, wf_format_bytes(MOST_BYTES).text);
}

bool wf_game_check(const wf_game *game, wf_error *err)
{
    if (!game->reset || !game->step || !game->observe)
        return wf_fail(err, "it lacks one of the functions reset, step and observe");
    if (game->state_size < 1 || game->state_size > MOST_BYTES)
        return wf_fail(err, "its state is %" PRId64 " bytes, but must be from 1 byte to %s",
                       game->state_size, wf_format_bytes(MOST_BYTES).text);
    return wf_game_traits_check(&game->traits, err) && check_picture(game, err);
}
