/* The one loop in which a player plays a batch of games. */
#ifndef WF_AGENTS_PLAY_H
#define WF_AGENTS_PLAY_H

#include "src/agents/player.h"
#include "src/agents/rollouts.h"
#include "src/run/recorder.h"

/* Sees each step twice. A game takes part in it unless its action is WF_NO_ACTION, and begins an
 * episode with it if the view counts no steps beforehand. Either function may be NULL. */
typedef struct {
    void *context;
    /* The games stand as the player saw them. */
    bool (*before)(void *context, const wf_env *env, const wf_choices *choices, wf_error *err);
    /* They have the step's frames and rewards, and none that ended has been reset yet. */
    bool (*after)(void *context, const wf_env *env, const wf_choices *choices, wf_error *err);
    int64_t imagined; /* it wants wf_choices.imagined of the first so many games */
} wf_play_observer;

enum { WF_PLAY_OBSERVERS = 4 };

typedef struct {
    /* Of all games together; 0 or -1 for no limit. Unlike an environment's step limit, it ends no
     * episode. */
    int64_t steps;
    bool collecting; /* games restart, so that only `steps` stops the loop */
    double temperature;
    wf_key key; /* of the player's chance: step t, from 0, is a turn with wf_key_fold(key, t) */
    wf_play_observer observers[WF_PLAY_OBSERVERS]; /* those not used are {0} */

    const wf_watcher *watcher; /* optional */
    int64_t progress_every;    /* steps; 0 for every one */
    const char *label;         /* optional: begins the detail of the progress */
} wf_play_options;

/* Takes the first free place. */
bool wf_play_add_observer(wf_play_options *options, wf_play_observer observer, wf_error *err);

/* Of the episodes that ended. The mean is NaN without any, and its error without two. */
typedef struct {
    double mean;
    double standard_error;
} wf_mean_score;

typedef struct {
    int64_t steps;    /* of single games */
    int64_t episodes; /* that ended */
    int64_t cut;      /* of those, by the environment's step limit */
    wf_mean_score clipped;
    wf_mean_score unclipped;
} wf_play_result;

/* Plays on from where the games stand, having reset those that are done. Unless it is collecting,
 * each game plays one episode and then sits out. It refuses a loop that could never end, and an
 * interrupt stops it between two steps. `result` may be NULL. */
bool wf_play(wf_env *env, wf_player *player, const wf_play_options *options, wf_play_result *result,
             wf_error *err);

/* Collects for `options->steps` as a new epoch, with its unfinished episodes. It needs one free
 * observer. If it fails, the epoch has what was played until then. */
bool wf_collect(wf_env *env, wf_player *player, const wf_play_options *options,
                wf_rollouts *rollouts, wf_play_result *result, wf_error *err);

enum { WF_RANDOM_STARTS_STEPS = 10000 };

/* The same in one new game like those of `env`, which must be real and is left as it is. The game
 * has no no-ops, and its chance too comes from `options->key`. */
bool wf_collect_frames_for_random_starts(const wf_env *env, wf_player *player,
                                         const wf_play_options *options, wf_rollouts *rollouts,
                                         wf_error *err);

#endif
