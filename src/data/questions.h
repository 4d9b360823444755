/* Questions about passages as a data set, from "FILE" or "FILE,HELD_OUT" in the format of squad.h.
 * An example is one window of a question (question_windows.h), and has:
 *
 *     "tokens", "segments", "mask"   int32 [length], with the padding last, where the mask is 0
 *     "allowed"                      int32 [length]: 1 in the passage and at `nowhere`
 *     "start", "end"                 int32: the answer's first and last position, or `nowhere`
 *     "nowhere"                      int32: the position of [CLS]
 *     "present"                      int32: 1, so that it is 0 in a row that only pads a batch */
#ifndef WF_DATA_QUESTIONS_H
#define WF_DATA_QUESTIONS_H

#include "src/data/dataset.h"
#include "src/data/question_windows.h"

extern const wf_data_kind wf_questions_data;

/* The functions take a data set of this kind. */

/* Borrowed: the first file's for WF_SPLIT_TRAIN; for WF_SPLIT_EVAL the second's, or NULL. */
const wf_questions *wf_questions_file(const wf_dataset *data, wf_split file);
/* Adds the tensors that wf_dataset_unpack reads. */
bool wf_questions_pack(const wf_dataset *data, wf_bundle *tensors, wf_error *err);
/* Adds a line for each kind of flaw that its answers have. */
void wf_questions_list_flaws(const wf_dataset *data, wf_text *lines);

/* Borrowed from the data set. Start from {0}, and free its `items`. */
typedef WF_LIST(const wf_question *) wf_question_list;

/* Adds the questions of a split, in their file's order. Without a second file, `share` of the
 * passages are held out with all their questions, the same whatever the seed: at least one, unless
 * it is 0. Fails if a file keeps its answers back, or nothing is left to train on. */
bool wf_questions_of_split(const wf_dataset *data, double share, wf_split split,
                           wf_question_list *questions, wf_error *err);

typedef struct {
    const wf_vocab *vocab;
    wf_windowing windowing;
    double share; /* as above */
} wf_questions_use;

/* Cuts the questions into windows, but for those whose answers are not in their passages. Adds a
 * line to `warnings` if any are too long. */
bool wf_questions_ready(wf_dataset *data, const wf_questions_use *use, wf_text *warnings,
                        wf_error *err);

#endif
