/* What the files behind tasks.h share. */
#ifndef WF_MODELS_PRETRAINED_TASK_PARTS_H
#define WF_MODELS_PRETRAINED_TASK_PARTS_H

#include "src/models/pretrained/inputs.h"
#include "src/models/pretrained/tasks.h"

/* A task under way. Clear its inputs whatever the outcome. */
typedef struct {
    const wf_task *task;
    const wf_model_sizes *sizes;
    const wf_vocab *vocab;
    wf_head head;
    int64_t length; /* of an input, at most */
    wf_inputs inputs;
    int64_t cut_count; /* of texts that were too long */
    int64_t first_cut;
} wf_task_work;

bool wf_task_begin(wf_task_work *work, const wf_task *task, wf_head head, wf_error *err);
/* "the text", or "text 3" if there are several. */
wf_phrase wf_task_item(const wf_task_work *work, const char *noun, int64_t index);
/* Counts a text that was too long. */
void wf_task_mark_cut(wf_task_work *work, int64_t index);
/* One warning for all of those, if there are any. `outcome` ends its sentence. */
void wf_task_warn_of_cuts(const wf_task_work *work, const char *noun, int64_t most,
                          const char *outcome);
/* The log of the sum of the exponentials. */
double wf_task_log_total(const float *logits, int64_t count);

/* Answers */

/* With the usual value for each that is 0, for inputs of at most `length` tokens. */
wf_reply_options wf_reply_options_filled(wf_reply_options options,
                                         const wf_architecture *architecture, int64_t length);
/* From filled options. */
wf_windowing wf_reply_windowing(const wf_reply_options *options,
                                const wf_architecture *architecture, int64_t length);
/* Makes filled options, and the length, those that a config file states. */
bool wf_reply_options_state(const wf_reply_options *options, int64_t length, json_t *file,
                            wf_error *err);
/* As wf_task_answer, with no model: the task has its length, and the options are filled. */
wf_reply *wf_task_answer_by(const wf_stand_in *stand_in, const wf_architecture *architecture,
                            const wf_vocab *vocab, const wf_task *task,
                            const wf_reply_options *options, wf_error *err);

#endif
