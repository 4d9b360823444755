/* Any number of inputs of any lengths, put through a model in batches with little padding. */
#ifndef WF_MODELS_PRETRAINED_INPUTS_H
#define WF_MODELS_PRETRAINED_INPUTS_H

#include "src/data/tokenizer.h"
#include "src/models/pretrained/pretrained.h"
#include "src/run/recorder.h"

/* Its stretches of the tokens and of the picks. */
typedef struct {
    int64_t first;
    int64_t count;
    int64_t first_pick;
    int64_t pick_count;
} wf_input_row;

/* Start from {0}. Append a row's tokens, and its picks if any, and then end it. */
typedef struct {
    wf_token_list tokens;
    WF_LIST(int32_t) picks;   /* the only positions in its row that a result is wanted at */
    WF_LIST(int32_t) allowed; /* none, or one for each token: as in wf_token_batch */
    WF_LIST(wf_input_row) rows;
} wf_inputs;

bool wf_inputs_end_row(wf_inputs *inputs, wf_error *err);
void wf_inputs_clear(wf_inputs *inputs);

/* Computes in place of a model: returns a new float32 result, as wf_pretrained_logits does. Its
 * batches always have a mask. */
typedef struct {
    wf_tensor *(*compute)(const void *context, const wf_token_batch *batch, wf_error *err);
    const void *context;
} wf_stand_in;

typedef struct {
    wf_head head;
    /* Called once for each row, the longest first, with its part of the head's result. */
    bool (*read)(void *context, int64_t row, const float *result, wf_error *err);
    void *context;
    int64_t start_n_top;         /* as in wf_token_batch */
    const wf_stand_in *stand_in; /* optional */
} wf_row_reader;

/* No row may be empty. A step of progress is a row; `watcher` may be NULL. Fails if a result is not
 * finite, and stops with WF_INTERRUPTED if that is requested. */
bool wf_inputs_run(const wf_inputs *inputs, wf_pretrained *model, const wf_row_reader *reader,
                   const wf_watcher *watcher, wf_error *err);

#endif
