/* The inside of a world, for its own files. */
#ifndef WF_AGENTS_WORLD_PARTS_H
#define WF_AGENTS_WORLD_PARTS_H

#include <stdatomic.h>

#include "src/agents/memo.h"
#include "src/agents/world.h"
#include "src/models/next_frame_sequel.h"

/* A step is computed in calls of up to WF_WORLD_ROWS games. There is a program for one game, and
 * for each multiple of WF_WORLD_GRAIN. */
enum { WF_WORLD_ROWS = 64, WF_WORLD_GRAIN = 4 };
enum { WF_WORLD_PROGRAMS = WF_WORLD_ROWS / WF_WORLD_GRAIN + 1 };

typedef struct {
    wf_graph *graph; /* NULL until it is needed */
    wf_sequel sequel;
} wf_world_program;

/* A game, and an earlier one of the same step that has its stack and action. */
typedef struct {
    int64_t game;
    int64_t twin;
} wf_world_pair;

struct wf_world {
    atomic_int references;
    wf_config *config;
    wf_rollouts *rollouts;
    wf_game_traits traits;
    wf_graph *graph; /* for evaluation */
    wf_engine *engine;
    bool owns_engine; /* or else the weights may change, and the memo is not used */
    wf_memo memo;

    wf_world_program programs[WF_WORLD_PROGRAMS];
    uint8_t *rgb;              /* a frame */
    WF_LIST(int64_t) distinct; /* the games that are computed in a step */
    WF_LIST(wf_world_pair) twins;
    WF_LIST(int64_t) slots; /* a hash table of the former, with -1 for none */
};

#endif
