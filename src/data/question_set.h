/* What the files behind questions.h share. */
#ifndef WF_DATA_QUESTION_SET_H
#define WF_DATA_QUESTION_SET_H

#include "src/data/questions.h"

typedef struct {
    wf_questions files[2]; /* the second may be empty */
    /* Once it is ready. */
    wf_spool ids; /* int32, as the segments are */
    wf_spool segments;
    wf_spool windows[WF_SPLITS];
} wf_question_set;

wf_question_set *wf_question_set_of(const wf_dataset *data);
/* Undoes wf_questions_ready. */
void wf_question_set_forget(wf_question_set *set);

static inline const char *wf_question_split_title(int split)
{
    return split == WF_SPLIT_TRAIN ? "training" : "held-out";
}

/* Members of the kind. */
bool wf_question_set_check(const wf_dataset *data, const wf_form *form, wf_error *err);
int64_t wf_question_set_count(const wf_dataset *data, const wf_form *form, wf_split split);
void wf_question_set_measure(const wf_dataset *data, wf_split split, int64_t first, int count,
                             wf_lengths *lengths);
void wf_question_set_fill(const wf_dataset *data, const wf_form *form, wf_example example,
                          void *const *fields);

#endif
