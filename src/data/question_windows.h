/* A question and its passage as inputs of a bounded length: each has the question, and a window of
 * the passage. The windows overlap, so that an answer lies whole in at least one. */
#ifndef WF_DATA_QUESTION_WINDOWS_H
#define WF_DATA_QUESTION_WINDOWS_H

#include "src/data/squad.h"
#include "src/data/tokenizer.h"

/* The counts are of tokens, and from 1. */
typedef struct {
    int64_t length;          /* of an input, at most */
    int64_t stride;          /* from a window's start to the next, if a window holds that many */
    int64_t question_length; /* a longer question loses its end */
    bool passage_first;
} wf_windowing;

#define WF_USUAL_WINDOWING ((wf_windowing){.length = 384, .stride = 128, .question_length = 64})

/* Tokens of the passage. */
typedef struct {
    int64_t first;
    int64_t count;
} wf_passage_window;

/* Start from {0}. */
typedef struct {
    wf_token_list question;
    wf_token_list passage;
    bool question_is_cut;
    bool passage_first;
    int64_t offset;                     /* where the passage's tokens begin in each input */
    int64_t nowhere;                    /* where [CLS] would be if a window had one token */
    WF_LIST(wf_passage_window) windows; /* none if the passage has no token */
    /* For each token of the passage, the window in which it has the most context. */
    int64_t *owners;
} wf_question_windows;

/* Replaces what `cut` held. Fails if the question leaves no room for the passage. */
bool wf_question_cut(const wf_vocab *vocab, const char *question, const char *passage,
                     const wf_windowing *windowing, wf_question_windows *cut, wf_error *err);
/* The same for another question about the passage that `cut` holds. */
bool wf_question_cut_again(const wf_vocab *vocab, const char *question,
                           const wf_windowing *windowing, wf_question_windows *cut, wf_error *err);
void wf_question_windows_clear(wf_question_windows *cut);

/* Appends a window's input, without padding. */
bool wf_question_input(const wf_vocab *vocab, const wf_question_windows *cut, int64_t window,
                       wf_token_list *input, wf_error *err);

/* The position that stands for "no answer here": that of [CLS] in a window's input. */
int64_t wf_question_nowhere(const wf_question_windows *cut, int64_t window);

/* Positions in an input. */
typedef struct {
    int64_t start;
    int64_t end; /* the last, not the one after it */
} wf_answer_target;

/* The first and last token that overlap an answer. Both are nowhere unless the window holds both.
 */
wf_answer_target wf_question_target(const wf_question_windows *cut, int64_t window,
                                    wf_extent answer);

#endif
