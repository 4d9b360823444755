/* The planner: a flat Monte Carlo search over the first action. At each turn it copies a game into
 * an inner environment many times, tries a first action in each, lets its rollout player go on for
 * a while, and plays the action whose rollouts did best. */
#ifndef WF_AGENTS_PLANNER_H
#define WF_AGENTS_PLANNER_H

#include "src/agents/player.h"
#include "src/run/recorder.h"

typedef struct {
    int64_t num_rollouts; /* rounded down to whole batches */
    int64_t batch_size;   /* over which first actions are spread */
    int64_t horizon;      /* steps after the first */
    double discount;
    double uct_const;
    bool uniform_first_action; /* or else the rollout player chooses it */
    int64_t window;            /* of earlier best returns, whose spread scales these */
    double least_spread;
} wf_planning;

/* Fails if that would run no rollout. The watcher, which may be NULL, is warned of rollouts that
 * are not run, and of actions that are never tried. */
bool wf_planning_check(const wf_planning *planning, const wf_game_traits *traits,
                       const wf_watcher *watcher, wf_error *err);

/* It owns `rollout_player`, even if it fails, and passes each turn's temperature on to it. It plans
 * in environments like `inner`, which it does not borrow; if those are real, each turn must have a
 * real environment. It does not know of that one's step limit. */
wf_player *wf_player_planner(const wf_planning *planning, wf_player *rollout_player,
                             const wf_env *inner, wf_error *err);
/* Borrowed: what the latest turn made of each action in a game that was playing; -inf for one that
 * was not tried. NULL if the player is no planner. */
const double *wf_planner_scores(const wf_player *player, int64_t game);

#endif
