/* Playing: resets, steps and copies, for any kind of environment. */
#include <inttypes.h>
#include <math.h>

#include "src/agents/env_parts.h"

const wf_game_traits *wf_env_traits(const wf_env *env)
{
    return &env->traits;
}

const wf_env_options *wf_env_settings(const wf_env *env)
{
    return &env->options;
}

const wf_game *wf_env_game(const wf_env *env)
{
    return env->game;
}

const wf_env_view *wf_env_look(const wf_env *env)
{
    return &env->view;
}

static uint8_t *frame_at(const wf_env *env, int64_t game, int64_t time)
{
    return env->stacks + (game * env->options.stack + time) * env->frame_bytes;
}

static uint8_t *state_of(const wf_env *env, int64_t game)
{
    return env->states + game * env->state_bytes;
}

const void *wf_env_stack(const wf_env *env, int64_t game)
{
    return frame_at(env, game, 0);
}

const void *wf_env_frame(const wf_env *env, int64_t game)
{
    return frame_at(env, game, env->options.stack - 1);
}

static bool check_game(const wf_env *env, int64_t game, wf_error *err)
{
    return (game >= 0 && game < env->options.games) ||
           wf_fail(err, "there is no game %" PRId64 "; they are from 1 to %" PRId64, game + 1,
                   env->options.games);
}

void wf_env_find_legal(wf_env *env, int64_t game)
{
    if (!env->game || !env->game->legal)
        return;
    bool *legal = env->legal + game * env->traits.actions;
    memset(legal, 0, (size_t)env->traits.actions * sizeof *legal);
    env->game->legal(env->game, wf_env_frame(env, game), legal);
}

/* Each turn has numbers of its own, so how many one takes changes no other. */
static wf_random peek_random(const wf_env *env, int64_t game)
{
    return wf_random_start(env->clocks[game].key, env->site, env->clocks[game].turns);
}

static wf_random take_random(wf_env *env, int64_t game)
{
    const wf_random random = peek_random(env, game);
    env->clocks[game].turns++;
    return random;
}

/* Has the kind move `count` games from `first` on. */
static bool move(wf_env *env, int64_t first, int64_t count, const int32_t *actions, wf_error *err)
{
    for (int64_t i = first; i < first + count; i++) {
        env->randoms[i] = peek_random(env, i);
        env->done[i] = false;
    }
    const wf_env_move moves = {
        .games = count,
        .actions = actions,
        .stacks = frame_at(env, first, 0),
        .states = state_of(env, first),
        .state_bytes = env->state_bytes,
        .randoms = env->randoms + first,
        .frames = env->frames + first * env->frame_bytes,
        .rewards = env->gains + first,
        .done = env->done + first,
    };
    if (!env->kind->step(env->context, &moves, err))
        return false;
    for (int64_t i = 0; i < count; i++)
        env->clocks[first + i].turns += actions[i] != WF_NO_ACTION;
    return true;
}

/* Beginnings */

static void begin_episode(wf_env *env, int64_t game, wf_game_status status)
{
    env->rewards[game] = 0;
    env->raw_rewards[game] = 0;
    env->status[game] = (uint8_t)status;
    env->steps[game] = 0;
    env->scores[game] = 0;
    env->raw_scores[game] = 0;
    wf_env_find_legal(env, game);
}

static void fill_stack(wf_env *env, int64_t game, const void *frame)
{
    for (int64_t time = 0; time < env->options.stack; time++)
        memmove(frame_at(env, game, time), frame, (size_t)env->frame_bytes);
}

static bool open_game(wf_env *env, int64_t game, wf_error *err)
{
    wf_env_opening opening = {
        .game = game,
        .episode = env->clocks[game].episodes - 1,
        .random = take_random(env, game),
        .state = state_of(env, game),
        .stack = frame_at(env, game, 0),
    };
    if (!env->kind->reset(env->context, &opening, err))
        return false;
    if (opening.has_one_frame)
        fill_stack(env, game, opening.stack);
    return true;
}

/* A game that ends meanwhile is opened again. */
static bool take_noops(wf_env *env, int64_t game, wf_error *err)
{
    if (env->options.max_noops == 0)
        return true;
    wf_random random = take_random(env, game);
    for (int64_t left = 1 + wf_random_below(&random, env->options.max_noops); left > 0; left--) {
        if (!move(env, game, 1, &(int32_t){0}, err))
            return false;
        fill_stack(env, game, env->frames + game * env->frame_bytes);
        if (env->done[game] && !open_game(env, game, err))
            return false;
    }
    return true;
}

static bool reset_game(wf_env *env, int64_t game, wf_error *err)
{
    if (!env->kind->reset)
        return wf_fail(err, "this %s environment has no real play to start from; give it frames",
                       env->kind->name);
    wf_env_clock *clock = &env->clocks[game];
    const uint64_t number = (uint64_t)env->options.first_game + (uint64_t)game;
    const wf_key key = wf_key_fold((wf_key){env->options.seed, 0}, number);
    *clock = (wf_env_clock){wf_key_fold(key, (uint64_t)clock->episodes), 0, clock->episodes + 1};
    const bool ok = open_game(env, game, err) && take_noops(env, game, err);
    begin_episode(env, game, ok ? WF_GAME_PLAYING : WF_GAME_OVER);
    return ok;
}

bool wf_env_reset(wf_env *env, const int64_t *games, int64_t count, wf_error *err)
{
    for (int64_t i = 0; games && i < count; i++)
        if (!check_game(env, games[i], err))
            return false;
    for (int64_t i = 0; i < (games ? count : env->options.games); i++)
        if (!reset_game(env, games ? games[i] : i, err))
            return false;
    return true;
}

bool wf_env_reset_done(wf_env *env, wf_error *err)
{
    for (int64_t game = 0; game < env->options.games; game++)
        if (env->status[game] != WF_GAME_PLAYING && !reset_game(env, game, err))
            return false;
    return true;
}

bool wf_env_start(wf_env *env, int64_t game, const void *frames, wf_error *err)
{
    if (!check_game(env, game, err))
        return false;
    if (env->game)
        return wf_fail(err, "frames do not tell the state of a real game; copy another game");
    memmove(frame_at(env, game, 0), frames, (size_t)(env->options.stack * env->frame_bytes));
    begin_episode(env, game, WF_GAME_PLAYING);
    return true;
}

static bool check_copy(const wf_env *env, const wf_env *from, wf_error *err)
{
    if (env->game && env->game != from->game)
        return wf_fail(err, "a real game of %s cannot take the state of a %s game of %s",
                       env->traits.name, from->kind->name, from->traits.name);
    if (env->options.stack != from->options.stack)
        return wf_fail(err,
                       "a game with a stack of %" PRId64 " cannot start from one with %" PRId64
                       "; give both the same stack",
                       env->options.stack, from->options.stack);
    return env->game || wf_game_traits_check_alike(&env->traits, &from->traits, err);
}

/* Dimensions count by position, whatever their names. */
static bool has_stacks(const wf_env *env, const wf_tensor *stacks)
{
    const wf_shape *frame = &env->traits.shape;
    const wf_shape *shape = wf_tensor_shape(stacks);
    const int outer = shape->rank - frame->rank;
    bool fits = wf_tensor_dtype(stacks) == env->traits.dtype && (outer == 1 || outer == 2) &&
                shape->dims[outer - 1].size == env->options.stack &&
                (outer == 1 || shape->dims[0].size == env->options.games);
    for (int i = 0; fits && i < frame->rank; i++)
        fits = shape->dims[outer + i].size == frame->dims[i].size;
    return fits;
}

bool wf_env_start_all(wf_env *env, const wf_tensor *stacks, wf_error *err)
{
    if (!has_stacks(env, stacks))
        return wf_fail(
            err,
            "found %s %s, but expected %" PRId64 " frames of %s %s, for all games or for "
            "each of the %" PRId64,
            wf_dtype_name(wf_tensor_dtype(stacks)), wf_shape_text(wf_tensor_shape(stacks)).text,
            env->options.stack, wf_dtype_name(env->traits.dtype),
            wf_shape_text(&env->traits.shape).text, env->options.games);
    const uint8_t *frames = wf_tensor_data(stacks);
    const int64_t bytes = env->options.stack * env->frame_bytes;
    bool ok = true;
    for (int64_t game = 0; ok && game < env->options.games; game++)
        ok = wf_env_start(env, game, frames + game * bytes % wf_tensor_bytes(stacks), err);
    return ok;
}

bool wf_env_copy(wf_env *env, int64_t game, const wf_env *from, int64_t other, wf_key key,
                 wf_error *err)
{
    if (!check_game(env, game, err) || !check_game(from, other, err) || !check_copy(env, from, err))
        return false;
    memmove(state_of(env, game), state_of(from, other), (size_t)env->state_bytes);
    memmove(frame_at(env, game, 0), frame_at(from, other, 0),
            (size_t)(env->options.stack * env->frame_bytes));
    env->clocks[game].key = key;
    env->clocks[game].turns = 0;
    begin_episode(env, game, from->status[other] == WF_GAME_OVER ? WF_GAME_OVER : WF_GAME_PLAYING);
    return true;
}

/* Steps */

static bool check_action(const wf_env *env, int64_t game, int32_t action, wf_error *err)
{
    const int actions = env->traits.actions;
    if (action == WF_NO_ACTION)
        return true;
    if (action < 0 || action >= actions)
        return wf_fail(err, "%s has no action %" PRId32 "; they are from 0 to %d", env->traits.name,
                       action, actions - 1);
    if (env->status[game] == WF_GAME_CUT)
        return wf_fail(err, "it has reached its limit of %" PRId64 " steps; reset it first",
                       env->options.step_limit);
    if (env->status[game] == WF_GAME_OVER)
        return wf_fail(err, "it is over; reset it first");
    return !env->options.strict || env->legal[game * actions + action] ||
           wf_fail(err, "action %" PRId32 " is not legal now", action);
}

static void arrive(wf_env *env, int64_t game)
{
    const int64_t older = env->options.stack - 1;
    memmove(frame_at(env, game, 0), frame_at(env, game, 1), (size_t)(older * env->frame_bytes));
    memcpy(frame_at(env, game, older), env->frames + game * env->frame_bytes,
           (size_t)env->frame_bytes);
    env->raw_rewards[game] = env->gains[game];
    env->rewards[game] = wf_reward_clip(&env->traits, (double)env->gains[game]);
    env->scores[game] += (double)env->rewards[game];
    env->raw_scores[game] += (double)env->raw_rewards[game];
    env->steps[game]++;
    if (env->done[game])
        env->status[game] = WF_GAME_OVER;
    else if (env->options.step_limit > 0 && env->steps[game] >= env->options.step_limit)
        env->status[game] = WF_GAME_CUT;
    wf_env_find_legal(env, game);
}

/* Its state has moved on, so a game that gives no number is over. */
static bool check_reward(wf_env *env, int64_t game, wf_error *err)
{
    const double reward = (double)env->gains[game];
    if (isfinite(reward))
        return true;
    env->gains[game] = 0;
    env->done[game] = true;
    return wf_fail(err, "%s gave a reward of %g, but it must be finite", env->traits.name, reward);
}

bool wf_env_step(wf_env *env, const int32_t *actions, wf_error *err)
{
    const int64_t games = env->options.games;
    for (int64_t game = 0; game < games; game++) {
        if (!check_action(env, game, actions[game], err)) {
            wf_error_prefix(err, "game %" PRId64, game + 1);
            return false;
        }
    }
    if (!move(env, 0, games, actions, err))
        return false;
    bool ok = true;
    for (int64_t game = 0; game < games; game++) {
        env->rewards[game] = 0;
        env->raw_rewards[game] = 0;
        if (actions[game] == WF_NO_ACTION)
            continue;
        ok = check_reward(env, game, err) && ok;
        arrive(env, game);
    }
    return ok;
}
