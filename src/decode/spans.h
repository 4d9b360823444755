/* The best answers in a passage, from a model's scores of where one starts and ends. */
#ifndef WF_DECODE_SPANS_H
#define WF_DECODE_SPANS_H

#include "src/data/question_windows.h"

/* All are from 1. */
typedef struct {
    int64_t n_best;        /* answers kept; also the starts and the ends tried in a window */
    int64_t answer_length; /* in tokens, at most */
    int64_t end_n_top;     /* where ends depend on the start: how many are tried for each */
} wf_span_search;

#define WF_USUAL_SPAN_SEARCH ((wf_span_search){.n_best = 20, .answer_length = 30})

/* Of one window's input. */
typedef struct {
    const float *start; /* [count] */
    const float *end;   /* [count], or with `starts` [start_count][count] */
    int64_t count;
    /* Optional: the only starts to try, each with ends of its own. All the logits are then
     * log-probabilities, and the model judges for itself whether the window lacks the answer. */
    const int32_t *starts;
    int64_t start_count;
    double no_answer; /* the logit of that */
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

/* The probability that the passage has no answer, by the window that is surest of having it. It is
 * the model's own, or else that of [CLS] against the best of the answers that were found. */
double wf_no_answer_probability(const wf_question_windows *cut, const wf_span_logits *logits,
                                const wf_found_answers *answers);

#endif
