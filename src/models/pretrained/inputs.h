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
    WF_LIST(int32_t) picks; /* the only positions in its row that a result is wanted at */
    WF_LIST(wf_input_row) rows;
} wf_inputs;

bool wf_inputs_end_row(wf_inputs *inputs, wf_error *err);
void wf_inputs_clear(wf_inputs *inputs);

typedef struct {
    wf_head head;
    /* Called once for each row, the longest first, with its part of the head's result. */
    bool (*read)(void *context, int64_t row, const float *result, wf_error *err);
    void *context;
} wf_row_reader;

/* No row may be empty. A step of progress is a row; `watcher` may be NULL. Fails if a result is not
 * finite, and stops with WF_INTERRUPTED if that is requested. */
bool wf_inputs_run(const wf_inputs *inputs, wf_pretrained *model, const wf_row_reader *reader,
                   const wf_watcher *watcher, wf_error *err);

#endif
