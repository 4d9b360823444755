/* The three ways to measure a player and a world model. Each gives its figures and videos to a
 * recorder, and depends on nothing but its arguments. evaluation.h makes a run of them. */
#ifndef WF_AGENTS_EVALUATE_H
#define WF_AGENTS_EVALUATE_H

#include "src/agents/play.h"
#include "src/agents/world_score.h"

/* The unclipped score in the real game, at the first temperature and with no-ops. */
#define WF_MEAN_REWARD "mean_reward"
/* Its twin, where it had no-ops: they can put a game's best score out of reach. */
#define WF_REWARD_WITHOUT_NOOPS WF_MEAN_REWARD "/without_noops"

typedef struct {
    int64_t games;
    int64_t step_limit;      /* of a real episode; -1 for none */
    int64_t max_noops;       /* taken as 0 in a game that has no such action */
    wf_numbers temperatures; /* one or more */
    int64_t random_starts_steps;
    int64_t simulated_steps; /* R */
    int64_t model_batch_size;
    int64_t model_batches;
    wf_numbers model_ratios;
    int64_t videos; /* of so many games */
    uint64_t seed;

    const wf_recorder *recorder;
    int64_t step;              /* at which all is recorded */
    const wf_watcher *watcher; /* optional */
    int64_t progress_every;
    wf_ranks *ranks; /* optional: it stops when one of them has failed */
} wf_evaluation;

/* Refuses what could only fail, or would log a figure twice. The settings for the temperatures and
 * the step limit are named with the prefix. */
bool wf_evaluation_check(const wf_evaluation *e, const char *prefix, bool scores_model,
                         wf_error *err);
/* How it scores a world model, with nobody to hear of it yet. */
wf_world_scoring wf_evaluation_scoring(const wf_evaluation *e);

/* "sampling_temp_0.5_max_noops_8". With a limit of -1 it has only the temperature. */
wf_phrase wf_trial_name(double temperature, int64_t max_noops);

/* Shows the progress of equal parts of some work as that of the whole. Start from {whole, parts},
 * where the first may be NULL. */
typedef struct {
    const wf_watcher *whole;
    int64_t parts;
    int64_t done;
    double earlier_work;
    double work;
} wf_portions;

/* It borrows the argument. */
wf_watcher wf_portions_watcher(wf_portions *portions);
void wf_portions_next(wf_portions *portions);

/* In each of these `real` is a real environment. It gives the game and the stack, and is left as it
 * is. */

/* One episode in each game of a new batch, for each temperature, with no-ops and without:
 *
 *   mean_reward/eval/TRIAL_clipped      and _unclipped
 *   standard_error/eval/TRIAL_clipped   and _unclipped; only of two episodes or more
 *   episodes/eval/TRIAL
 *   episodes_cut/eval/TRIAL             those of them that the step limit ended
 *
 * and the two headlines. All trials have the same games and the same chance, so a player that no
 * temperature affects plays only at the first. */
bool wf_evaluate_real(const wf_evaluation *evaluation, const wf_env *real, wf_player *player,
                      wf_error *err);
/* The sum of the model's rewards over R steps, from random starts of the player's own real play,
 * as mean_reward/simulated/TRIAL, with standard_error/ and episodes/ likewise. */
bool wf_evaluate_simulated(const wf_evaluation *evaluation, const wf_env *real, wf_player *player,
                           wf_world *world, wf_error *err);
/* Collects real play at the first temperature, and logs what wf_world_score makes of it. */
bool wf_evaluate_model(const wf_evaluation *evaluation, const wf_env *real, wf_player *player,
                       wf_world *world, wf_error *err);
/* The same on play that there is already, or only on its held-out part. */
bool wf_evaluate_model_on(const wf_evaluation *evaluation, const wf_rollouts *played, bool held_out,
                          wf_world *world, wf_error *err);

#endif
