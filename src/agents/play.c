#include "src/agents/play.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/base/system.h"

/* Scores */

typedef struct {
    int64_t count;
    double sum;
    double squares; /* about the mean */
} score_tally;

static void add_score(score_tally *tally, double score)
{
    const double before = tally->count > 0 ? tally->sum / (double)tally->count : 0;
    tally->count++;
    tally->sum += score;
    tally->squares += (score - before) * (score - tally->sum / (double)tally->count);
}

static wf_mean_score summarize(const score_tally *tally)
{
    const double n = (double)tally->count;
    return (wf_mean_score){n > 0 ? tally->sum / n : NAN,
                           n > 1 ? sqrt(fmax(tally->squares, 0) / (n - 1) / n) : NAN};
}

/* The loop */

typedef struct {
    wf_env *env;
    wf_player *player;
    const wf_play_options *options;
    int64_t imagined;
    int64_t step;
    int64_t moves;
    int64_t cut;
    score_tally clipped;
    score_tally unclipped;
} match;

static bool has_steps_left(const match *m)
{
    const wf_play_options *options = m->options;
    return (options->steps <= 0 || m->step < options->steps) &&
           (options->collecting || m->clipped.count < wf_env_look(m->env)->games);
}

static bool check_ending(const wf_env *env, const wf_play_options *options, wf_error *err)
{
    if (options->steps > 0)
        return true;
    if (options->collecting)
        return wf_fail(err, "collecting restarts each game that ends, so it needs a number of "
                            "steps; give steps");
    return wf_env_game(env) || wf_env_settings(env)->step_limit > 0 ||
           wf_fail(err, "a simulated game never ends; give it a step limit");
}

static bool tell(const match *m, bool before, const wf_choices *choices, wf_error *err)
{
    for (int i = 0; i < WF_PLAY_OBSERVERS; i++) {
        const wf_play_observer *o = &m->options->observers[i];
        if (before && o->before && !o->before(o->context, m->env, choices, err))
            return false;
        if (!before && o->after && !o->after(o->context, m->env, choices, err))
            return false;
    }
    return true;
}

static void count_step(match *m, const int32_t *actions)
{
    const wf_env_view *view = wf_env_look(m->env);
    m->step++;
    for (int64_t game = 0; game < view->games; game++) {
        m->moves += actions[game] != WF_NO_ACTION;
        if (actions[game] == WF_NO_ACTION || view->status[game] == WF_GAME_PLAYING)
            continue;
        m->cut += view->status[game] == WF_GAME_CUT;
        add_score(&m->clipped, view->scores[game]);
        add_score(&m->unclipped, view->raw_scores[game]);
    }
}

/* Only collecting knows its number of steps beforehand. Otherwise what advances is the episodes. */
static void show_progress(const match *m)
{
    const wf_play_options *options = m->options;
    const wf_watcher *watcher = options->watcher;
    if (!watcher || !watcher->progress ||
        (options->progress_every > 1 && m->step % options->progress_every != 0))
        return;
    const int64_t ended = m->clipped.count;
    wf_phrase standing = wf_format("%" PRId64 " steps", m->step);
    if (ended > 0)
        standing = wf_format("%" PRId64 " episodes, mean score %.3g", ended,
                             summarize(&m->unclipped).mean);
    const wf_phrase detail =
        options->label ? wf_format("%s: %s", options->label, standing.text) : standing;
    const wf_progress progress = {
        .step = options->collecting ? m->step : ended,
        .steps = options->collecting ? options->steps : wf_env_look(m->env)->games,
        .work = (double)m->moves,
        .unit = "moves",
        .detail = detail.text,
    };
    watcher->progress(watcher->context, &progress);
}

static bool take_step(match *m, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if ((m->options->collecting || m->step == 0) && !wf_env_reset_done(m->env, err))
        return false;
    const wf_key key = wf_key_fold(m->options->key, (uint64_t)m->step);
    wf_turn turn = wf_turn_of(m->env, key, m->options->temperature);
    turn.imagined = m->imagined;
    const wf_choices *choices = wf_player_act(m->player, &turn, err);
    if (!choices || !tell(m, true, choices, err) || !wf_env_step(m->env, choices->actions, err) ||
        !tell(m, false, choices, err))
        return false;
    count_step(m, choices->actions);
    show_progress(m);
    return true;
}

bool wf_play(wf_env *env, wf_player *player, const wf_play_options *options, wf_play_result *result,
             wf_error *err)
{
    if (!check_ending(env, options, err) || !wf_player_check(player, env, err))
        return false;
    match m = {env, player, options};
    for (int i = 0; i < WF_PLAY_OBSERVERS; i++)
        m.imagined = wf_max_i64(m.imagined, options->observers[i].imagined);
    wf_player_forget(player);
    while (has_steps_left(&m))
        if (!take_step(&m, err))
            return false;
    if (result)
        *result = (wf_play_result){m.moves, m.clipped.count, m.cut, summarize(&m.clipped),
                                   summarize(&m.unclipped)};
    return true;
}

/* Recording */

static bool record_before(void *rollouts, const wf_env *env, const wf_choices *choices,
                          wf_error *err)
{
    return wf_rollouts_before_step(rollouts, env, choices->actions, err);
}

static bool record_after(void *rollouts, const wf_env *env, const wf_choices *choices,
                         wf_error *err)
{
    (void)choices;
    return wf_rollouts_after_step(rollouts, env, err);
}

bool wf_play_add_observer(wf_play_options *options, wf_play_observer observer, wf_error *err)
{
    for (int i = 0; i < WF_PLAY_OBSERVERS; i++) {
        if (!options->observers[i].before && !options->observers[i].after) {
            options->observers[i] = observer;
            return true;
        }
    }
    return wf_fail(err, "play has more than %d observers", WF_PLAY_OBSERVERS);
}

bool wf_collect(wf_env *env, wf_player *player, const wf_play_options *options,
                wf_rollouts *rollouts, wf_play_result *result, wf_error *err)
{
    wf_play_options recording = *options;
    recording.collecting = true;
    const wf_play_observer recorder = {rollouts, record_before, record_after};
    if (!wf_play_add_observer(&recording, recorder, err))
        return false;
    const bool played = wf_play(env, player, &recording, result, err);
    return wf_rollouts_end_epoch(rollouts, true, played ? err : &(wf_error){0}) && played;
}

bool wf_collect_frames_for_random_starts(const wf_env *env, wf_player *player,
                                         const wf_play_options *options, wf_rollouts *rollouts,
                                         wf_error *err)
{
    if (!wf_env_game(env))
        return wf_fail(err, "random starts are taken from real play, but the environment is "
                            "simulated; give the game itself");
    wf_random random = wf_random_start(options->key, wf_random_site("random starts"), 0);
    wf_env_options single = *wf_env_settings(env);
    single.games = 1;
    single.max_noops = 0;
    single.first_game = 0;
    single.seed = wf_random_bits(&random);
    wf_env *game = wf_env_like(env, &single, err);
    const bool ok = game && wf_collect(game, player, options, rollouts, NULL, err);
    wf_env_free(game);
    return ok;
}
