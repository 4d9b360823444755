/* What a pretrained model does with texts: fill masks, classify, answer and embed. Results come in
 * the order of the texts. Each task fails if the model lacks its head. */
#ifndef WF_MODELS_PRETRAINED_TASKS_H
#define WF_MODELS_PRETRAINED_TASKS_H

#include "src/decode/spans.h"
#include "src/models/pretrained/pretrained.h"
#include "src/run/recorder.h"

typedef struct {
    wf_pretrained *model;
    const char *const *first;
    const char *const *second; /* optional; an item is NULL for a text that is no pair */
    int64_t count;
    int64_t length;            /* of an input in tokens, at most; 0 for the usual one */
    const wf_watcher *watcher; /* optional; it is warned of texts that are too long */
    wf_arena *results;         /* owns what the task returns */
} wf_task;

/* Masks */

typedef struct {
    int32_t id;
    const char *token; /* as the vocabulary spells it */
    double probability;
} wf_guess;

typedef struct {
    const char *text;  /* with the best guess in place of each mask */
    wf_guess *guesses; /* [masks][top], best first */
    int64_t masks;
    int64_t top;
    bool cut; /* it was too long, so each mask saw only the tokens around it */
} wf_filling;

/* All the masks of a text are guessed at once. A text without one is an error. */
wf_filling *wf_task_fill(const wf_task *task, int64_t top, wf_error *err);

/* Classes */

typedef struct {
    double *logits; /* [labels]; a regression has one, which is its value */
    /* [labels]: the softmax, or each one's sigmoid if the config allows several; else NULL. */
    double *probabilities;
    int64_t best;
    bool cut; /* it was too long, and lost its end */
} wf_verdict;

wf_verdict *wf_task_classify(const wf_task *task, wf_error *err);

/* Embeddings */

typedef enum {
    WF_POOL_MEAN,   /* of the last layer, over all tokens of the input */
    WF_POOL_FIRST,  /* the last layer at the first token */
    WF_POOL_LAST,   /* and at the last */
    WF_POOL_POOLED, /* the head of that name */
} wf_pooling;

/* "mean", "first", "last" or "pooled". An unknown name suggests the nearest. */
bool wf_pooling_named(const char *name, wf_pooling *pooling, wf_error *err);
/* [count, width]. A text that is too long loses its end. `normalize` gives each row length 1. */
float *wf_task_embed(const wf_task *task, wf_pooling pooling, bool normalize, wf_error *err);

/* Answers */

typedef struct {
    wf_found_answer *answers; /* best first; there may be none */
    int64_t count;
    int64_t windows;
    double no_answer; /* the probability that the passage has none */
    bool abstains;    /* that is above the threshold */
    bool cut;         /* the question was too long, and lost its end */
} wf_reply;

/* The best answer, or "" if there is none or it abstains. Borrowed. */
const char *wf_reply_text(const wf_reply *reply);

enum {
    WF_MOST_TRIED = 1024
}; /* starts of a window, each of which has its own pass over the ends */

/* Each is 0 for what the config file states, or else the usual one. */
typedef struct {
    int64_t stride;
    int64_t question_length;
    wf_span_search search;
    int64_t start_n_top; /* like end_n_top, only for a stepwise head */
    double no_answer_threshold;
} wf_reply_options;

/* The first texts are the questions, and the second their passages, of any length. */
wf_reply *wf_task_answer(const wf_task *task, const wf_reply_options *options, wf_error *err);

#endif
