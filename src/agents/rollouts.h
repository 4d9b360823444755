/* Recorded play. Record t of a rollout holds observation t, the reward and the done flag that came
 * on arriving there, and the action then taken. So action t explains frame and reward t + 1. The
 * first record has no reward, and the last has action 0, which was never taken.
 *
 * Rollouts are kept by epoch, and within one by game and then by time. The first ten elevenths of
 * an epoch's records are for training and the rest are held out, so one rollout may be cut in two.
 * Frames are kept as runs of equal pixels. */
#ifndef WF_AGENTS_ROLLOUTS_H
#define WF_AGENTS_ROLLOUTS_H

#include "src/agents/env.h"
#include "src/data/dataset.h"
#include "src/data/tape.h"

/* Any thread may read it while none records. References are atomic. */
typedef struct wf_rollouts wf_rollouts;

/* Returns a new reference, with no epochs. `traits` are copied. */
wf_rollouts *wf_rollouts_new(const wf_game_traits *traits, wf_error *err);
/* Returns `rollouts`. */
wf_rollouts *wf_rollouts_ref(wf_rollouts *rollouts);
/* Accepts NULL. */
void wf_rollouts_unref(wf_rollouts *rollouts);
const wf_game_traits *wf_rollouts_traits(const wf_rollouts *rollouts);

/* Recording. Call these two just before and just after each wf_env_step of one environment. The
 * first call opens an epoch. A game that is reset in between begins another rollout. */
bool wf_rollouts_before_step(wf_rollouts *rollouts, const wf_env *env, const int32_t *actions,
                             wf_error *err);
bool wf_rollouts_after_step(wf_rollouts *rollouts, const wf_env *env, wf_error *err);
/* Ends the epoch, with or without its unfinished episodes. Only now can it be read. One without a
 * rollout is an error, and is dropped. */
bool wf_rollouts_end_epoch(wf_rollouts *rollouts, bool keep_unfinished, wf_error *err);

/* Reading */

enum { WF_ALL_EPOCHS = -1 };

/* Which records are meant. */
typedef struct {
    int64_t epoch;  /* from 0, or WF_ALL_EPOCHS */
    wf_split split; /* WF_SPLIT_TRAIN, WF_SPLIT_EVAL, or WF_SPLITS for both, uncut */
} wf_rollout_choice;

#define WF_ALL_ROLLOUTS ((wf_rollout_choice){WF_ALL_EPOCHS, WF_SPLITS})

/* Records in a row, of one rollout. */
typedef struct {
    int64_t rollout; /* from 0, over all epochs */
    int64_t first;
    int64_t count;
} wf_rollout_window;

typedef struct {
    int64_t epoch;
    int64_t records;      /* one more than its steps */
    int64_t for_training; /* its first records; the rest are held out */
    bool from_start;      /* its first record is that of an episode */
    bool finished;        /* its last record is done, by the rules or by the step limit */
    double score;         /* the sum of its clipped rewards */
    double raw_score;
} wf_rollout;

int64_t wf_rollouts_epochs(const wf_rollouts *rollouts);
int64_t wf_rollouts_count(const wf_rollouts *rollouts);
wf_rollout wf_rollouts_get(const wf_rollouts *rollouts, int64_t index);
/* The chosen records of one rollout, which may be none. */
wf_rollout_window wf_rollouts_part(const wf_rollouts *rollouts, int64_t index,
                                   wf_rollout_choice choice);

typedef struct {
    int64_t rollouts;
    int64_t steps;
    int64_t finished;
    double mean_score; /* of those that finished; NaN if none did */
    double mean_raw_score;
} wf_rollout_totals;

/* Of one epoch, or of WF_ALL_EPOCHS. */
wf_rollout_totals wf_rollouts_totals(const wf_rollouts *rollouts, int64_t epoch);
/* The memory that it holds. */
int64_t wf_rollouts_bytes(const wf_rollouts *rollouts);
/* A line in all, and one for each epoch if there are several. The last has no newline. */
bool wf_rollouts_describe(const wf_rollouts *rollouts, wf_text *text, wf_error *err);

/* Where to write, each with room for the window's count. Any may be NULL. */
typedef struct {
    void *frames;
    int32_t *actions;
    float *rewards; /* clipped */
    float *raw_rewards;
    bool *done;
} wf_record_arrays;

void wf_rollouts_read(const wf_rollouts *rollouts, wf_rollout_window window,
                      wf_record_arrays records);
/* Adds "frames", "actions", "rewards", "raw_rewards" and "done", each over "time" first. */
bool wf_rollouts_tensors(const wf_rollouts *rollouts, wf_rollout_window window, wf_bundle *tensors,
                         wf_error *err);

/* A random start: a uniform rollout among those that have `length` chosen records, and then a
 * uniform window of it. With `from_start`, the window is the beginning of an episode. Fails if no
 * rollout is long enough. */
bool wf_rollouts_draw(const wf_rollouts *rollouts, wf_rollout_choice choice, int64_t length,
                      bool from_start, wf_random *random, wf_rollout_window *window, wf_error *err);

/* Keeping */

/* Adds the epochs that have ended, under names that begin with WF_PACKED_ROLLOUTS. They are shared,
 * not copied, and the store writes each once for a run, however many checkpoints hold it. */
bool wf_rollouts_pack(const wf_rollouts *rollouts, wf_bundle *tensors, wf_error *err);
bool wf_rollouts_are_packed(const wf_bundle *tensors);
/* Returns a new reference. It needs no plugin, and refuses tensors that are damaged. */
wf_rollouts *wf_rollouts_unpack(const wf_bundle *tensors, wf_error *err);

/* Of a pixel game: a data set of clips in memory, with actions, rewards and done flags, split as
 * the rollouts are. It has the epochs that have ended by now, and does not borrow them. A run keeps
 * it as those epochs, so wf_rollouts_unpack also reads the tensors of its recipe. */
wf_dataset *wf_rollouts_dataset(const wf_rollouts *rollouts, wf_error *err);
/* Whether it is such a data set, and a new reference to its rollouts. */
bool wf_dataset_has_rollouts(const wf_dataset *data);
wf_rollouts *wf_dataset_rollouts(const wf_dataset *data, wf_error *err);

#endif
