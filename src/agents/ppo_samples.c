#include "src/agents/ppo_samples.h"

#include <math.h>

#include "src/agents/advantages.h"
#include "src/data/dataset.h"

/* The arrays are [steps, games, ...]. */
typedef struct {
    const wf_ppo_play *play;
    int64_t steps;
    int64_t games;
    int64_t row; /* of game 0, in the step that is being played */
    const wf_bundle *samples;
    float *rewards;
    bool *done;
    float *values; /* with one more step */
} sampler;

static void *rows_from(const sampler *s, const char *field, int64_t row)
{
    wf_tensor *t = wf_bundle_get(s->samples, field);
    return (char *)wf_tensor_edit(t) + wf_tensor_bytes(t) / (s->steps * s->games) * row;
}

static bool keep_turn(void *context, const wf_env *env, const wf_choices *choices, wf_error *err)
{
    (void)err;
    const sampler *s = context;
    const wf_env_view *view = wf_env_look(env);
    const wf_game_traits *traits = wf_env_traits(env);
    memcpy(rows_from(s, WF_POLICY_STACKS, s->row), view->stacks,
           (size_t)(s->games * view->stack * wf_observation_bytes(traits)));
    uint8_t *legal = rows_from(s, WF_PPO_LEGAL, s->row);
    for (int64_t i = 0; i < s->games * traits->actions; i++)
        legal[i] = !view->legal || view->legal[i];
    int32_t *actions = rows_from(s, WF_PPO_ACTION, s->row);
    float *log_probabilities = rows_from(s, WF_PPO_LOG_PROBABILITY, s->row);
    for (int64_t i = 0; i < s->games; i++) {
        actions[i] = choices->actions[i];
        log_probabilities[i] = logf(choices->probabilities[i * traits->actions + actions[i]]);
        s->values[s->row + i] = choices->values[i];
    }
    return true;
}

/* A game that is cut short is about to be reset, so the value of what would have followed is taken
 * now, as part of its last reward. */
static bool keep_outcome(void *context, const wf_env *env, const wf_choices *choices, wf_error *err)
{
    (void)choices;
    sampler *s = context;
    const wf_env_view *view = wf_env_look(env);
    const double gamma = wf_config_real(s->play->config, "discount");
    const bool is_last = s->row + s->games == s->steps * s->games;
    float *next_values = s->values + s->row + s->games;
    if ((is_last || memchr(view->status, WF_GAME_CUT, (size_t)s->games)) &&
        !wf_policy_values(s->play->policy, env, next_values, err))
        return false;
    for (int64_t i = 0; i < s->games; i++, s->row++) {
        const double lost = view->status[i] == WF_GAME_CUT ? gamma * next_values[i] : 0;
        s->rewards[s->row] = (float)(view->rewards[i] + lost);
        s->done[s->row] = view->status[i] != WF_GAME_PLAYING;
    }
    return true;
}

static bool has_field(const wf_form *form, const char *name, wf_dtype dtype, int64_t count)
{
    const int at = wf_form_find(form, name);
    return at >= 0 && form->fields[at].dtype == dtype &&
           wf_shape_count(&form->fields[at].shape) == count;
}

/* A stored graph may come from anywhere, and its sizes decide what is written. */
static bool check_form(const wf_form *form, const wf_env *env, wf_error *err)
{
    const wf_game_traits *traits = wf_env_traits(env);
    const int64_t numbers = wf_env_look(env)->stack * wf_shape_count(&traits->shape);
    return (has_field(form, WF_POLICY_STACKS, traits->dtype, numbers) &&
            has_field(form, WF_PPO_LEGAL, WF_UINT8, traits->actions) &&
            has_field(form, WF_PPO_ACTION, WF_INT32, 1) &&
            has_field(form, WF_PPO_LOG_PROBABILITY, WF_FLOAT32, 1) &&
            has_field(form, WF_PPO_ADVANTAGE, WF_FLOAT32, 1) &&
            has_field(form, WF_PPO_RETURN, WF_FLOAT32, 1)) ||
           wf_fail(err, "the run's recipe is damaged: its loss does not read samples of %s",
                   traits->name);
}

static bool make_room(sampler *s, const wf_env *env, wf_bundle *samples, wf_arena *memory,
                      wf_error *err)
{
    const int64_t count = s->steps * s->games;
    wf_form form;
    int64_t rows;
    bool ok = wf_form_of_graph(s->play->loss, &form, &rows, err) && check_form(&form, env, err);
    for (int i = 0; ok && i < form.count; i++)
        ok = wf_field_batch(&form.fields[i], count, samples, err) != NULL;
    s->rewards = ok ? wf_arena_alloc(memory, count, sizeof *s->rewards, err) : NULL;
    s->done = s->rewards ? wf_arena_alloc(memory, count, sizeof *s->done, err) : NULL;
    s->values = s->done ? wf_arena_alloc(memory, count + s->games, sizeof *s->values, err) : NULL;
    return s->values != NULL;
}

static void estimate_advantages(const sampler *s)
{
    const wf_config *config = s->play->config;
    const wf_trajectories played = {s->steps, s->games, s->rewards, s->done, s->values};
    float *advantages = rows_from(s, WF_PPO_ADVANTAGE, 0);
    wf_advantages(&played, wf_config_real(config, "discount"), wf_config_real(config, "gae_lambda"),
                  advantages, rows_from(s, WF_PPO_RETURN, 0));
    wf_normalize_advantages(advantages, s->steps * s->games);
}

bool wf_ppo_sample(const wf_ppo_play *play, wf_env *env, wf_bundle *samples, wf_play_result *result,
                   wf_error *err)
{
    sampler s = {play, wf_config_integer(play->config, "rollout_steps"), wf_env_look(env)->games,
                 .samples = samples};
    const wf_play_options options = {
        .steps = s.steps,
        .collecting = true,
        .temperature = 1,
        .key = play->key,
        .observers = {{&s, keep_turn, keep_outcome}},
    };
    wf_arena memory = {0};
    const bool ok = make_room(&s, env, samples, &memory, err) &&
                    wf_play(env, play->policy, &options, result, err);
    if (ok)
        estimate_advantages(&s);
    wf_arena_clear(&memory);
    return ok;
}
