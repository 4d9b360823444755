/* What the files of environments share. */
#ifndef WF_AGENTS_ENV_PARTS_H
#define WF_AGENTS_ENV_PARTS_H

#include "src/agents/env.h"
#include "src/base/memory.h"

/* Where a game is in its stream of random numbers. */
typedef struct {
    wf_key key;       /* of its episode */
    uint64_t turns;   /* that have drawn under that key */
    int64_t episodes; /* that resets have begun */
} wf_env_clock;

/* One of the arrays that make up the state of the games. */
typedef struct {
    const char *name;
    void *items;
    int64_t size; /* in bytes, for one game */
} wf_env_array;

enum { WF_ENV_ARRAYS = 9 };

struct wf_env {
    const wf_env_kind *kind;
    void *context;
    const wf_game *game; /* or NULL */
    wf_game_traits traits;
    wf_env_options options;
    int64_t frame_bytes;
    int64_t state_bytes; /* from one game's to the next */
    uint64_t site;
    wf_arena memory;
    wf_env_view view;

    wf_env_array arrays[WF_ENV_ARRAYS]; /* lists those that follow */
    uint8_t *stacks;
    uint8_t *states;
    wf_env_clock *clocks;
    float *rewards;
    float *raw_rewards;
    uint8_t *status;
    int64_t *steps;
    double *scores;
    double *raw_scores;

    bool *legal; /* follows from the stacks */

    /* For a step: */
    wf_random *randoms;
    uint8_t *frames;
    float *gains;
    bool *done;
};

/* Brings the legal moves of a game up to date with its stack. */
void wf_env_find_legal(wf_env *env, int64_t game);

#endif
