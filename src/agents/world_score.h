/* The mode `model` of evaluation: a world model is given the first frames of stretches of real
 * play, and then only their actions. What it makes of those is compared with what happened. */
#ifndef WF_AGENTS_WORLD_SCORE_H
#define WF_AGENTS_WORLD_SCORE_H

#include "src/agents/world.h"
#include "src/run/config.h"

/* One stretch. Entry 0 of each member is the last starting frame, whose reward is given as 0, and
 * entry t is what step t brought. All is borrowed. */
typedef struct {
    int64_t index; /* from 0, over all batches */
    wf_frames simulated;
    wf_frames real;
    const float *simulated_rewards;
    const float *real_rewards;
} wf_world_sequence;

/* A member that is 0 has the value in brackets. */
typedef struct {
    int64_t batch_size; /* [16] */
    int64_t batches;    /* [8] */
    int64_t length;     /* R [WF_SIMULATED_STEPS] */
    wf_numbers ratios;  /* [0.25, 1]: the model is scored after each floor(ratio * R) steps */
    bool held_out;      /* draws only from that split, and not from all records */
    uint64_t seed;

    void *context;
    /* For each such length l, in rising order:
     *
     *   reward_accuracy/at_<l>  the share of stretches whose rewards so far have the real sum
     *   reward_baseline/at_<l>  the same for always guessing the commonest real sum
     *   psnr/at_<l>             of frame l, as a mean */
    bool (*log)(void *context, const char *name, double value, wf_error *err);
    /* Optional. */
    bool (*see)(void *context, const wf_world_sequence *sequence, wf_error *err);
} wf_world_scoring;

/* Refuses too many stretches, and lengths that are out of range. */
bool wf_world_scoring_check(const wf_world_scoring *scoring, wf_error *err);
/* The records in a row that a stretch needs: the model's stack, and the steps. */
int64_t wf_world_scoring_records(const wf_world *world, const wf_world_scoring *scoring);
/* `real` is of the same game. Fails if none of its rollouts is long enough, and at an interrupt. */
bool wf_world_score(wf_world *world, const wf_rollouts *real, const wf_world_scoring *scoring,
                    wf_error *err);

#endif
