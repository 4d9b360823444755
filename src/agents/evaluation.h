/* Runs of the kind "evaluate". The recipe holds the weights that its player needs, so it can be
 * computed again when the runs that trained them have gone.
 *
 * The figures of evaluate.h are recorded at step 0, or with all_epochs at each epoch's number. With
 * a list of games the mesh is "worker:N", and each name begins with wf_worker_prefix. */
#ifndef WF_AGENTS_EVALUATION_H
#define WF_AGENTS_EVALUATION_H

#include "src/agents/evaluate.h"
#include "src/agents/players.h"
#include "src/run/run.h"

extern const wf_run_kind wf_evaluation_kind;

/* A new config with the settings of an evaluation and of its player. */
wf_config *wf_evaluation_config(wf_error *err);
/* Those settings, with no recorder yet. */
wf_evaluation wf_evaluation_of(const wf_config *config);

/* Start from {0}. All is borrowed. */
typedef struct {
    wf_config *config;      /* it is settled in place */
    wf_player_parts *parts; /* its world is loaded if that is needed */
    const char *game;       /* or a list of them; NULL for that of the parts, or for game_list */
    int64_t stack;          /* 0 for that of the parts, or the game's usual one */
    uint64_t seed;
    const char *name; /* may be NULL */
    int ranks;        /* that there are to deal games to */
} wf_evaluation_request;

/* Fills `recipe`, which must be {0} and is so again on failure. It refuses a player that could not
 * play. The watcher, which may be NULL, hears of doubts, and of settings that have no effect. */
bool wf_evaluation_recipe(wf_recipe *recipe, const wf_evaluation_request *request,
                          const wf_watcher *watcher, wf_error *err);

/* What such a recipe holds. */

/* A new config. */
wf_config *wf_evaluation_settings(const wf_recipe *recipe, wf_error *err);
/* Fills empty parts. They have a world only if the evaluation needs one. */
bool wf_evaluation_parts(const wf_recipe *recipe, wf_player_parts *parts, wf_error *err);
/* The id that the run of its "policy" or "model" had, or 0. */
int64_t wf_evaluation_source(const wf_recipe *recipe, const char *part);
/* Borrowed: the preset of one of those, or NULL. */
const char *wf_evaluation_preset(const wf_recipe *recipe, const char *part);
/* 0 unless games are dealt. */
int64_t wf_evaluation_workers(const wf_recipe *recipe);
/* Borrowed: the game of a worker, from 1; or of worker 0 if there are none. */
const char *wf_evaluation_game(const wf_recipe *recipe, int64_t worker);
/* "worker3/catch/"; "" for worker 0. */
wf_phrase wf_worker_prefix(const wf_recipe *recipe, int64_t worker);
/* A new environment of one such game. */
wf_env *wf_evaluation_env(const wf_recipe *recipe, int64_t worker, wf_error *err);

#endif
