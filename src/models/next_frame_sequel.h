/* Running a frame predictor on its own frames, for as long as one likes and in constant memory.
 * Each row of the graph's batch continues a clip of its own. */
#ifndef WF_MODELS_NEXT_FRAME_SEQUEL_H
#define WF_MODELS_NEXT_FRAME_SEQUEL_H

#include "src/media/frames.h"
#include "src/models/family.h"

/* Set the first group of members, which are borrowed, and leave the rest 0. */
typedef struct {
    wf_engine *engine;     /* has the weights */
    const wf_graph *graph; /* for evaluation */
    int64_t inputs;        /* frames that the model reads */
    double temperature;    /* 0 gives the likeliest frames */
    bool rewards;          /* they are predicted too */

    wf_frames size; /* of what a step predicts: a frame for each row */
    wf_executable *program;
    wf_bundle feeds;
    wf_tensor *newest[2]; /* the frames, and any rewards */
} wf_sequel;

/* Refuses several decodes that would all be the same. */
bool wf_check_decodes_differ(int64_t decodes, double temperature, wf_error *err);

bool wf_sequel_open(wf_sequel *sequel, wf_error *err);
/* Before its engine goes, whether or not it opened. */
void wf_sequel_clear(wf_sequel *sequel);

/* Appends frames of the model's size to those that a row reads, and drops as many old ones. */
void wf_sequel_give(wf_sequel *sequel, int64_t row, const wf_frames *frames);
/* Sets the action that is taken at a row's last frame, if the model has actions. */
void wf_sequel_act(wf_sequel *sequel, int64_t row, int32_t action);
/* Predicts a frame for each row, and gives it to that row. `frames` is borrowed until the next
 * step. A draw depends on the key and the row, and not on the mesh or on how many rows there are.
 */
bool wf_sequel_step(wf_sequel *sequel, wf_key key, wf_frames *frames, wf_error *err);
/* The class of the reward that came with a row's frame in that step. */
int32_t wf_sequel_reward(const wf_sequel *sequel, int64_t row);

#endif
