/* Making environments, and the table of functions of real ones. */
#include <assert.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>

#include "src/agents/env_parts.h"
#include "src/base/system.h"

enum { MOST_GAMES = 1 << 20 };

int64_t wf_usual_stack(const wf_game_traits *traits)
{
    return traits->stack > 0 ? traits->stack : WF_USUAL_STACK;
}

static bool check_range(const char *name, int64_t value, int64_t low, int64_t high, wf_error *err)
{
    return (value >= low && value <= high) ||
           wf_fail(err, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name, value,
                   low, high);
}

static bool settle_options(wf_env *env, wf_error *err)
{
    wf_env_options *options = &env->options;
    const char *name = env->traits.name;
    if (options->games == 0)
        options->games = 1;
    if (options->stack == 0)
        options->stack = wf_usual_stack(&env->traits);
    if (options->step_limit == -1)
        options->step_limit = 0;
    if (options->step_limit < 0)
        return wf_fail(err, "step_limit is %" PRId64 ", but must be above 0, or -1 for none",
                       options->step_limit);
    if (options->max_noops > 0 && !env->game)
        return wf_fail(err, "a %s environment has no no-op starts; leave out max_noops",
                       env->kind->name);
    if (options->max_noops > 0 && !env->traits.has_noop)
        return wf_fail(err, "%s has no action that does nothing; leave out max_noops", name);
    if (options->strict && !(env->game && env->game->legal))
        return wf_fail(err, "every move of %s is legal; leave out strict", name);
    return check_range("games", options->games, 1, MOST_GAMES, err) &&
           check_range("stack", options->stack, 1, WF_MAX_STACK, err) &&
           check_range("max_noops", options->max_noops, 0, WF_MAX_NOOPS, err);
}

static bool check_memory(const wf_env *env, wf_error *err)
{
    const wf_env_options *options = &env->options;
    const int64_t bytes =
        options->games * ((options->stack + 1) * env->frame_bytes + env->state_bytes);
    return bytes <= wf_memory_bytes() ||
           wf_fail(err,
                   "%s games of %s with a stack of %" PRId64 " need %s, but the memory is %s; "
                   "ask for fewer",
                   wf_format_count(options->games).text, env->traits.name, options->stack,
                   wf_format_bytes(bytes).text, wf_format_bytes(wf_memory_bytes()).text);
}

/* Room for `size` bytes for each game, or NULL, as it also is after an earlier failure. */
static void *room(wf_env *env, int64_t size, wf_error *err)
{
    if (err->status != WF_OK)
        return NULL;
    return wf_arena_alloc(&env->memory, env->options.games, (size_t)wf_max_i64(size, 1), err);
}

/* The same for a part of the state. */
static void *kept(wf_env *env, const char *name, int64_t size, wf_error *err)
{
    wf_env_array *array = env->arrays;
    while (array->name)
        array++;
    assert(array < env->arrays + WF_ENV_ARRAYS);
    *array = (wf_env_array){name, room(env, size, err), size};
    return array->items;
}

static bool allocate(wf_env *env, wf_error *err)
{
    wf_error failure = {0};
    env->stacks = kept(env, "stacks", env->options.stack * env->frame_bytes, &failure);
    env->states = kept(env, "states", env->state_bytes, &failure);
    env->clocks = kept(env, "clocks", sizeof *env->clocks, &failure);
    env->rewards = kept(env, "rewards", sizeof *env->rewards, &failure);
    env->raw_rewards = kept(env, "raw_rewards", sizeof *env->raw_rewards, &failure);
    env->status = kept(env, "status", sizeof *env->status, &failure);
    env->steps = kept(env, "steps", sizeof *env->steps, &failure);
    env->scores = kept(env, "scores", sizeof *env->scores, &failure);
    env->raw_scores = kept(env, "raw_scores", sizeof *env->raw_scores, &failure);
    if (env->game && env->game->legal)
        env->legal = room(env, env->traits.actions * (int64_t)sizeof *env->legal, &failure);
    env->randoms = room(env, sizeof *env->randoms, &failure);
    env->frames = room(env, env->frame_bytes, &failure);
    env->gains = room(env, sizeof *env->gains, &failure);
    env->done = room(env, sizeof *env->done, &failure);
    env->view = (wf_env_view){
        .games = env->options.games,
        .stack = env->options.stack,
        .stacks = env->stacks,
        .legal = env->legal,
        .rewards = env->rewards,
        .raw_rewards = env->raw_rewards,
        .status = env->status,
        .steps = env->steps,
        .scores = env->scores,
        .raw_scores = env->raw_scores,
    };
    return failure.status == WF_OK || wf_fail(err, "%s", failure.message);
}

static bool begin(wf_env *env, wf_error *err)
{
    memset(env->status, WF_GAME_OVER, (size_t)env->options.games);
    return !env->kind->reset || wf_env_reset(env, NULL, 0, err);
}

static wf_env *open_env(const wf_env_kind *kind, void *context, const wf_game *game,
                        const wf_game_traits *traits, const wf_env_options *options, wf_error *err)
{
    wf_env *env = wf_alloc_array(1, sizeof *env, err);
    if (!env) {
        if (kind->free)
            kind->free(context);
        return NULL;
    }
    const int64_t unit = alignof(max_align_t);
    *env = (wf_env){
        .kind = kind,
        .context = game ? &env->game : context,
        .game = game,
        .traits = *traits,
        .options = *options,
        .frame_bytes = wf_observation_bytes(traits),
        .state_bytes = game ? wf_divide_up(game->state_size, unit) * unit : 0,
        .site = wf_random_site("game"),
    };
    if (settle_options(env, err) && check_memory(env, err) && allocate(env, err) && begin(env, err))
        return env;
    wf_env_free(env);
    return NULL;
}

wf_env *wf_env_new(const wf_env_kind *kind, void *context, const wf_game_traits *traits,
                   const wf_env_options *options, wf_error *err)
{
    return open_env(kind, context, NULL, traits, options, err);
}

wf_env *wf_env_like(const wf_env *env, const wf_env_options *options, wf_error *err)
{
    return env->kind->like(env->context, options, err);
}

void wf_env_free(wf_env *env)
{
    if (!env)
        return;
    if (env->kind->free)
        env->kind->free(env->context);
    wf_arena_clear(&env->memory);
    free(env);
}

void *wf_env_context(const wf_env *env, const wf_env_kind *kind)
{
    return env->kind == kind ? env->context : NULL;
}

/* Real games. The context is the address of the environment's `game`. */

static const wf_game *game_of(const void *context)
{
    return *(const wf_game *const *)context;
}

static void observe(const wf_game *game, const void *state, void *frame)
{
    memset(frame, 0, (size_t)wf_observation_bytes(&game->traits));
    game->observe(game, state, frame);
}

static bool reset_real(void *context, wf_env_opening *opening, wf_error *err)
{
    (void)err;
    const wf_game *game = game_of(context);
    memset(opening->state, 0, (size_t)game->state_size);
    game->reset(game, opening->state, &opening->random);
    observe(game, opening->state, opening->stack);
    opening->has_one_frame = true;
    return true;
}

static bool step_real(void *context, const wf_env_move *move, wf_error *err)
{
    (void)err;
    const wf_game *game = game_of(context);
    const int64_t bytes = wf_observation_bytes(&game->traits);
    for (int64_t i = 0; i < move->games; i++) {
        if (move->actions[i] == WF_NO_ACTION)
            continue;
        void *state = (uint8_t *)move->states + i * move->state_bytes;
        const wf_game_turn turn = game->step(game, state, move->actions[i], &move->randoms[i]);
        move->rewards[i] = (float)turn.reward;
        move->done[i] = turn.done;
        observe(game, state, (uint8_t *)move->frames + i * bytes);
    }
    return true;
}

static wf_env *like_real(void *context, const wf_env_options *options, wf_error *err)
{
    return wf_env_real(game_of(context), options, err);
}

wf_env *wf_env_real(const wf_game *game, const wf_env_options *options, wf_error *err)
{
    static const wf_env_kind real = {"real", reset_real, step_real, like_real};
    assert(game);
    return open_env(&real, NULL, game, &game->traits, options, err);
}
