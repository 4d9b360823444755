#include "tests/support/counting.h"

static void reset(const wf_game *game, void *state, wf_random *random)
{
    (void)game;
    ((counting_frame *)state)->mark = (uint8_t)wf_random_bits(random);
}

static wf_game_turn step(const wf_game *game, void *state, int32_t action, wf_random *random)
{
    (void)game;
    counting_frame *frame = state;
    frame->noise = (uint8_t)wf_random_bits(random);
    return (wf_game_turn){1.3 * (action - 1), ++frame->steps == COUNTING_STEPS};
}

static void observe(const wf_game *game, const void *state, void *observation)
{
    memcpy(observation, state, (size_t)game->state_size);
}

wf_env *counting_games(wf_env_options options)
{
    static const wf_game game = {
        .traits = {"counting", COUNTING_ACTIONS, .has_noop = true, .dtype = WF_UINT8,
                   .shape = {3, {{"height", 1}, {"width", 1}, {"channel", 3}}}, .lowest_reward = -1,
                   .highest_reward = 2},
        .state_size = sizeof(counting_frame),
        .reset = reset,
        .step = step,
        .observe = observe,
    };
    wf_error err = {0};
    wf_env *env = wf_game_check(&game, &err) ? wf_env_real(&game, &options, &err) : NULL;
    assert_ok(env, err);
    return env;
}

counting_frame counted(const wf_env *env, int64_t game, int64_t time)
{
    return ((const counting_frame *)wf_env_stack(env, game))[time];
}
