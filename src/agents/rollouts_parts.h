/* What the files of rollouts share. */
#ifndef WF_AGENTS_ROLLOUTS_PARTS_H
#define WF_AGENTS_ROLLOUTS_PARTS_H

#include <stdatomic.h>

#include "src/agents/rollouts.h"

typedef struct {
    wf_tensor *tensor;
    wf_tape tape; /* a view of it */
} wf_epoch;

typedef struct {
    wf_rollout facts;
    int64_t first; /* on its epoch's tape */
} wf_placed_rollout;

/* What one game has played in the epoch that is open. */
typedef struct {
    wf_tape_draft draft;
    int64_t newest; /* the first record of its newest rollout */
    int64_t steps;  /* of the episode, at its last record */
    int32_t action; /* of the step that is under way, or WF_NO_ACTION */
} wf_track;

struct wf_rollouts {
    atomic_int references;
    wf_game_traits traits;
    WF_LIST(wf_epoch) epochs;
    WF_LIST(wf_placed_rollout) rollouts;
    wf_track *tracks; /* NULL unless an epoch is open */
    int64_t games;
};

/* Takes a reference of its own. Adds nothing if the tape is not sound. */
bool wf_rollouts_add_epoch(wf_rollouts *rollouts, wf_tensor *tape, wf_error *err);
/* Forgets the epoch that is open, if any. */
void wf_rollouts_drop_tracks(wf_rollouts *rollouts);

#endif
