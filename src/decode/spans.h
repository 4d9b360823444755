/* The best answers in a passage, from a model's scores of where one starts and ends. */
#ifndef WF_DECODE_SPANS_H
#define WF_DECODE_SPANS_H

#include "src/data/question_windows.h"

/* Both are from 1. */
typedef struct {
    int64_t n_best;        /* starts and ends tried in a window, and answers kept */
    int64_t answer_length; /* in tokens, at most */
} wf_span_search;

#define WF_USUAL_SPAN_SEARCH ((wf_span_search){.n_best = 20, .answer_length = 30})

/* Of one window's input. */
typedef struct {
    const float *start;
    const float *end;
    int64_t count;
} wf_span_logits;

typedef struct {
    char *text; /* with each run of white space as one space */
    wf_extent place;
    double probability; /* among the answers that were kept */
    double start_logit;
    double end_logit;
} wf_found_answer;

/* Start from {0}. */
typedef WF_LIST(wf_found_answer) wf_found_answers;

/* Replaces the answers by those with the greatest sums of logits, best first and no text twice.
 * There may be none. `logits` has an item for each window. */
bool wf_find_answers(const wf_question_windows *cut, const char *passage,
                     const wf_span_logits *logits, const wf_span_search *search,
                     wf_found_answers *answers, wf_error *err);
void wf_found_answers_clear(wf_found_answers *answers);

#endif
