/* Running a frame predictor on its own frames, for as long as one likes and in constant memory.
 * Each row of the graph's batch continues a clip of its own. */
#ifndef WF_MODELS_NEXT_FRAME_ROLLOUT_H
#define WF_MODELS_NEXT_FRAME_ROLLOUT_H

#include "src/media/frames.h"
#include "src/models/family.h"

/* Set the first four members, which are borrowed, and leave the rest 0. */
typedef struct {
    wf_engine *engine;     /* has the weights */
    const wf_graph *graph; /* for evaluation */
    int64_t inputs;        /* frames that the model reads */
    double temperature;    /* 0 gives the likeliest frames */

    wf_frames size; /* of what a step predicts: a frame for each row */
    wf_executable *program;
    wf_bundle feeds;
    wf_tensor *newest;
} wf_rollout;

/* Refuses several decodes that would all be the same. */
bool wf_check_decodes_differ(int64_t decodes, double temperature, wf_error *err);

bool wf_rollout_open(wf_rollout *rollout, wf_error *err);
/* Before its engine goes, whether or not it opened. */
void wf_rollout_clear(wf_rollout *rollout);

/* Appends frames of the model's size to those that a row reads, and drops as many old ones. */
void wf_rollout_give(wf_rollout *rollout, int64_t row, const wf_frames *frames);
/* Sets the action that is taken at a row's last frame, if the model has actions. */
void wf_rollout_act(wf_rollout *rollout, int64_t row, int32_t action);
/* Predicts a frame for each row, and gives it to that row. `frames` is borrowed until the next
 * step. A draw depends on the key and the row, and not on the mesh or on how many rows there are.
 */
bool wf_rollout_step(wf_rollout *rollout, wf_key key, wf_frames *frames, wf_error *err);

#endif
