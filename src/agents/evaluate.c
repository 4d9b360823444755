#include "src/agents/evaluate.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/agents/videos.h"
#include "src/base/memory.h"

wf_world_scoring wf_evaluation_scoring(const wf_evaluation *e)
{
    return (wf_world_scoring){
        .batch_size = e->model_batch_size,
        .batches = e->model_batches,
        .length = e->simulated_steps,
        .ratios = e->model_ratios,
        .seed = e->seed,
    };
}

bool wf_evaluation_check(const wf_evaluation *e, const char *prefix, bool scores_model,
                         wf_error *err)
{
    const wf_numbers *temperatures = &e->temperatures;
    if (temperatures->count == 0)
        return wf_fail(err, "%stemperatures is empty; give one or more", prefix);
    for (int i = 0; i < temperatures->count; i++)
        for (int j = 0; j < i; j++)
            if (temperatures->items[i] == temperatures->items[j])
                return wf_fail(err, "%stemperatures has %g twice; leave one out", prefix,
                               temperatures->items[i]);
    if (e->step_limit == 0)
        return wf_fail(err, "%sstep_limit is 0; give 1 or more, or -1 for no limit", prefix);
    if (!scores_model)
        return true;
    if (e->model_ratios.count == 0)
        return wf_fail(err, "there is no ratio at which to score the model; give one or more");
    const wf_world_scoring scoring = wf_evaluation_scoring(e);
    return wf_world_scoring_check(&scoring, err);
}

wf_phrase wf_trial_name(double temperature, int64_t max_noops)
{
    const wf_phrase number = temperature == floor(temperature) ? wf_format("%.1f", temperature)
                                                               : wf_format_real(temperature);
    if (max_noops < 0)
        return wf_format("sampling_temp_%s", number.text);
    return wf_format("sampling_temp_%s_max_noops_%" PRId64, number.text, max_noops);
}

static void show_portion(void *context, const wf_progress *progress)
{
    wf_portions *portions = context;
    const wf_watcher *whole = portions->whole;
    wf_progress overall = *progress;
    overall.step += portions->done * progress->steps;
    overall.steps *= portions->parts;
    overall.work += portions->earlier_work;
    portions->work = overall.work;
    if (whole && whole->progress)
        whole->progress(whole->context, &overall);
}

wf_watcher wf_portions_watcher(wf_portions *portions)
{
    return (wf_watcher){portions, show_portion};
}

void wf_portions_next(wf_portions *portions)
{
    portions->done++;
    portions->earlier_work = portions->work;
}

/* Each use of chance has a stream of its own, which no training with that seed shares. */
static wf_key key_of(const wf_evaluation *e, const char *use)
{
    return wf_key_fold((wf_key){e->seed}, wf_random_site(use));
}

static bool log_figure(void *evaluation, const char *name, double value, wf_error *err)
{
    const wf_evaluation *e = evaluation;
    return e->recorder->metric(e->recorder->context, name, e->step, value, err);
}

static bool log_under(wf_evaluation *e, const char *figure, const char *trial, double value,
                      wf_error *err)
{
    return log_figure(e, wf_format("%s/%s", figure, trial).text, value, err);
}

static bool log_score(wf_evaluation *e, const char *trial, wf_mean_score score, wf_error *err)
{
    return log_under(e, WF_MEAN_REWARD, trial, score.mean, err) &&
           (isnan(score.standard_error) ||
            log_under(e, "standard_error", trial, score.standard_error, err));
}

static bool poll_ranks(void *ranks, const wf_env *env, const wf_choices *choices, wf_error *err)
{
    (void)env;
    (void)choices;
    return wf_ranks_poll(ranks, err);
}

static bool play_and_film(const wf_evaluation *e, wf_env *env, wf_player *player,
                          wf_play_options options, wf_play_result *result, wf_error *err)
{
    wf_videos *videos = wf_videos_new(wf_env_traits(env), e->videos, err);
    const bool ok = videos && wf_play_add_observer(&options, wf_videos_observer(videos), err) &&
                    wf_play(env, player, &options, result, err) &&
                    wf_videos_record(videos, e->recorder, e->step, err);
    wf_videos_free(videos);
    return ok;
}

static wf_play_options play_options(const wf_evaluation *e, double temperature, const char *use)
{
    return (wf_play_options){
        .temperature = temperature,
        .key = key_of(e, use),
        .observers = {{e->ranks, .after = poll_ranks}},
        .watcher = e->watcher,
        .progress_every = e->progress_every,
    };
}

static int temperatures_to_play(const wf_evaluation *e, const wf_player *player)
{
    return wf_player_is_tempered(player) ? e->temperatures.count : 1;
}

/* One episode in each game. */
static bool play_trial(const wf_evaluation *e, wf_env *env, wf_player *player, int index,
                       wf_portions *trials, wf_play_result *result, wf_error *err)
{
    const wf_watcher watcher = wf_portions_watcher(trials);
    const double temperature = e->temperatures.items[index];
    const wf_phrase label = wf_format("temperature %g", temperature);
    wf_play_options options = play_options(e, temperature, "evaluation/player");
    options.label = wf_player_is_tempered(player) ? label.text : NULL;
    options.watcher = &watcher;
    const bool ok = play_and_film(e, env, player, options, result, err);
    wf_portions_next(trials);
    return ok;
}

/* In the real game */

static bool log_real_trial(wf_evaluation *e, double temperature, int64_t max_noops,
                           const wf_play_result *result, wf_error *err)
{
    const wf_phrase trial = wf_format("eval/%s", wf_trial_name(temperature, max_noops).text);
    return log_score(e, wf_format("%s_clipped", trial.text).text, result->clipped, err) &&
           log_score(e, wf_format("%s_unclipped", trial.text).text, result->unclipped, err) &&
           log_under(e, "episodes", trial.text, (double)result->episodes, err) &&
           log_under(e, "episodes_cut", trial.text, (double)result->cut, err);
}

/* The first temperature gives the headlines. Only the first trial of all has videos. */
static bool try_temperatures(wf_evaluation *e, const wf_env *real, wf_player *player,
                             int64_t max_noops, wf_portions *trials, wf_error *err)
{
    const wf_env_options options = {
        .games = e->games,
        .stack = wf_env_settings(real)->stack,
        .max_noops = max_noops,
        .step_limit = e->step_limit,
        .seed = key_of(e, "evaluation/games").seed,
    };
    const char *headline = trials->done == 0 ? WF_MEAN_REWARD : WF_REWARD_WITHOUT_NOOPS;
    wf_play_result result = {0};
    for (int i = 0; i < e->temperatures.count; i++) {
        if (i < temperatures_to_play(e, player)) {
            wf_env *env = wf_env_like(real, &options, err);
            const bool played = env && play_trial(e, env, player, i, trials, &result, err);
            wf_env_free(env);
            if (!played)
                return false;
        }
        if (!log_real_trial(e, e->temperatures.items[i], max_noops, &result, err) ||
            (i == 0 && !log_figure(e, headline, result.unclipped.mean, err)))
            return false;
        e->videos = 0;
    }
    return true;
}

bool wf_evaluate_real(const wf_evaluation *evaluation, const wf_env *real, wf_player *player,
                      wf_error *err)
{
    wf_evaluation e = *evaluation;
    const int64_t max_noops = wf_env_traits(real)->has_noop ? e.max_noops : 0;
    wf_portions trials = {e.watcher,
                          (int64_t)temperatures_to_play(&e, player) * (max_noops ? 2 : 1)};
    return try_temperatures(&e, real, player, max_noops, &trials, err) &&
           (max_noops == 0 || try_temperatures(&e, real, player, 0, &trials, err));
}

/* In the model */

/* Returns a new reference. */
static wf_rollouts *collect_starts(const wf_evaluation *e, const wf_env *real, wf_player *player,
                                   wf_error *err)
{
    wf_play_options options = play_options(e, e->temperatures.items[0], "evaluation/starts");
    options.steps = e->random_starts_steps;
    options.label = "real play";
    const wf_env_options limited = {.stack = wf_env_settings(real)->stack,
                                    .step_limit = e->step_limit};
    wf_env *game = wf_env_like(real, &limited, err);
    wf_rollouts *played = game ? wf_rollouts_new(wf_env_traits(real), err) : NULL;
    if (played && !wf_collect_frames_for_random_starts(game, player, &options, played, err)) {
        wf_rollouts_unref(played);
        played = NULL;
    }
    wf_env_free(game);
    return played;
}

static bool start_games(const wf_evaluation *e, const wf_rollouts *played, wf_env *dream,
                        wf_error *err)
{
    const int64_t stack = wf_env_settings(dream)->stack;
    void *frames = wf_alloc_array(stack, (size_t)wf_observation_bytes(wf_env_traits(dream)), err);
    bool ok = frames != NULL;
    for (int64_t game = 0; ok && game < e->games; game++) {
        wf_random random = wf_random_start(key_of(e, "evaluation/games"), 0, (uint64_t)game);
        wf_rollout_window window;
        ok = wf_rollouts_draw(played, WF_ALL_ROLLOUTS, stack, false, &random, &window, err);
        if (ok)
            wf_rollouts_read(played, window, (wf_record_arrays){frames});
        ok = ok && wf_env_start(dream, game, frames, err);
    }
    free(frames);
    return ok;
}

static bool dream_at_temperatures(wf_evaluation *e, const wf_rollouts *played, wf_env *dream,
                                  wf_player *player, wf_error *err)
{
    wf_play_result result = {0};
    wf_portions trials = {e->watcher, temperatures_to_play(e, player)};
    for (int i = 0; i < e->temperatures.count; i++) {
        if (i < trials.parts && !(start_games(e, played, dream, err) &&
                                  play_trial(e, dream, player, i, &trials, &result, err)))
            return false;
        const wf_phrase trial =
            wf_format("simulated/%s", wf_trial_name(e->temperatures.items[i], -1).text);
        if (!log_score(e, trial.text, result.clipped, err) ||
            !log_under(e, "episodes", trial.text, (double)result.episodes, err))
            return false;
        e->videos = 0;
    }
    return true;
}

bool wf_evaluate_simulated(const wf_evaluation *evaluation, const wf_env *real, wf_player *player,
                           wf_world *world, wf_error *err)
{
    wf_evaluation e = *evaluation;
    const wf_env_options options = {e.games, wf_env_settings(real)->stack,
                                    .step_limit = e.simulated_steps};
    wf_env *dream = wf_env_simulated(world, NULL, &options, err);
    wf_rollouts *played = dream ? collect_starts(&e, real, player, err) : NULL;
    const bool ok = played && dream_at_temperatures(&e, played, dream, player, err);
    wf_rollouts_unref(played);
    wf_env_free(dream);
    return ok;
}

/* Of the model */

/* What hears from the scoring of a model. */
typedef struct {
    wf_evaluation evaluation;
    wf_videos *videos;
} audience;

static bool log_model_figure(void *context, const char *name, double value, wf_error *err)
{
    audience *a = context;
    return log_figure(&a->evaluation, name, value, err);
}

static bool film_sequence(void *context, const wf_world_sequence *sequence, wf_error *err)
{
    const audience *a = context;
    return wf_videos_see(a->videos, sequence, err);
}

bool wf_evaluate_model_on(const wf_evaluation *evaluation, const wf_rollouts *played, bool held_out,
                          wf_world *world, wf_error *err)
{
    const wf_evaluation e = *evaluation;
    audience a = {e, wf_videos_new(wf_world_traits(world), e.videos, err)};
    wf_world_scoring scoring = wf_evaluation_scoring(&e);
    scoring.held_out = held_out;
    scoring.context = &a;
    scoring.log = log_model_figure;
    scoring.see = film_sequence;
    const bool ok = a.videos && wf_world_score(world, played, &scoring, err) &&
                    wf_videos_record(a.videos, e.recorder, e.step, err);
    wf_videos_free(a.videos);
    return ok;
}

bool wf_evaluate_model(const wf_evaluation *evaluation, const wf_env *real, wf_player *player,
                       wf_world *world, wf_error *err)
{
    wf_rollouts *played = collect_starts(evaluation, real, player, err);
    const bool ok = played && wf_evaluate_model_on(evaluation, played, false, world, err);
    wf_rollouts_unref(played);
    return ok;
}
