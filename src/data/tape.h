/* A tape is one epoch of recorded play, as one tensor of bytes that is read where it lies. Its
 * frames are runs of equal cells, which are pixels or numbers. src/agents/rollouts.h tells what the
 * records mean. */
#ifndef WF_DATA_TAPE_H
#define WF_DATA_TAPE_H

#include <jansson.h>

#include "src/base/memory.h"
#include "src/graph/tensor.h"

/* How the names of the tensors of recorded play begin: "game" is a JSON object with its "shape"
 * and "fps", and "0", "1", ... are its tapes. A tensor of such a name never changes in a run. */
#define WF_PACKED_ROLLOUTS "rollouts/"

enum {
    WF_TAPE_OPENS = 1 << 0,      /* the first record of a rollout */
    WF_TAPE_FROM_START = 1 << 1, /* and of an episode */
    WF_TAPE_DONE = 1 << 2,
};

typedef struct {
    int64_t end; /* of its frame among the runs */
    int32_t action;
    float reward;
    float raw_reward;
    uint32_t flags;
} wf_tape_note;

typedef struct {
    int64_t count; /* of records */
    int64_t frame_bytes;
    int64_t cell_bytes;
} wf_tape_size;

/* A borrowed view. */
typedef struct {
    wf_tape_size size;
    const wf_tape_note *notes;
    const uint8_t *runs;
} wf_tape;

/* Fails unless the tensor is a sound tape with a record or more, and frames of this many bytes. */
bool wf_tape_view(const wf_tensor *t, int64_t frame_bytes, wf_tape *tape, wf_error *err);
void wf_tape_frame(const wf_tape *tape, int64_t record, void *frame);
/* Its first records, ten in eleven, are for training. */
int64_t wf_tape_training_count(const wf_tape *tape);

/* A tape in the making. Start from {0} with the two sizes in bytes set. */
typedef struct {
    int64_t frame_bytes;
    int64_t cell_bytes; /* divides the other */
    WF_LIST(wf_tape_note) notes;
    WF_LIST(uint8_t) runs;
} wf_tape_draft;

/* The note's `end` is filled in. */
bool wf_tape_add(wf_tape_draft *draft, wf_tape_note note, const void *frame, wf_error *err);
/* Adds `count` records of another draft with the same sizes. */
bool wf_tape_copy(wf_tape_draft *draft, const wf_tape_draft *from, int64_t first, int64_t count,
                  wf_error *err);
/* Keeps its first `count` records. */
void wf_tape_cut(wf_tape_draft *draft, int64_t count);
/* Returns a new reference. */
wf_tensor *wf_tape_finish(const wf_tape_draft *draft, wf_error *err);
void wf_tape_draft_clear(wf_tape_draft *draft);

/* Among tensors whose names have `prefix` before WF_PACKED_ROLLOUTS: */

wf_phrase wf_tape_name(const char *prefix, int64_t epoch);
wf_phrase wf_tape_game_name(const char *prefix);
/* A new reference to the JSON of the game, or NULL. */
json_t *wf_tape_game(const wf_bundle *tensors, const char *prefix, wf_error *err);

#endif
