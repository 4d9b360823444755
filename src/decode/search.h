/* The search for one input's output, by beams or by sampling. It knows nothing of models:
 *
 *     while (!wf_search_done(search))
 *         wf_search_advance(search, dtype, logits_for_each_alive_sequence, err); */
#ifndef WF_DECODE_SEARCH_H
#define WF_DECODE_SEARCH_H

#include "src/base/dtype.h"
#include "src/decode/sample.h"

typedef struct {
    int64_t vocab;
    int64_t steps;   /* the most tokens to write */
    int32_t eos;     /* -1 if no token ends a sequence */
    int64_t beam;    /* 0 follows one sequence by `sampling`, which is not the same as 1 */
    double alpha;    /* from 0: a finished beam scores log p / ((5 + length) / 6)^alpha */
    bool stop_early; /* once the best result is certain, whatever the others */
    wf_token_sampling sampling;
    wf_key key;
} wf_search_spec;

typedef struct {
    int32_t *tokens; /* the last is EOS if it is finished */
    int64_t count;
    double score; /* the log-probability; of a finished beam, with the length penalty */
    bool finished;
} wf_hypothesis;

/* Best first. Start from {0}. */
typedef struct {
    wf_hypothesis *items;
    int64_t count;
} wf_hypotheses;

void wf_hypotheses_clear(wf_hypotheses *hypotheses);

/* How an alive sequence came to be: the rank of its parent before the latest step, and its token.
 */
typedef struct {
    int64_t parent;
    int32_t token;
} wf_extension;

typedef struct wf_search wf_search;

/* One sequence is alive, and empty. */
wf_search *wf_search_new(const wf_search_spec *spec, wf_error *err);
/* Accepts NULL. */
void wf_search_free(wf_search *search);

bool wf_search_done(const wf_search *search);
int64_t wf_search_steps(const wf_search *search);
int64_t wf_search_alive(const wf_search *search);
/* After the first step. */
wf_extension wf_search_extension(const wf_search *search, int64_t rank);
/* Writes the last tokens of an alive sequence, at most `most`, to just before `end`, and returns
 * how many. */
int64_t wf_search_recall(const wf_search *search, int64_t rank, int64_t most, int32_t *end);

/* `logits` is [alive, vocab], of a real type. Fails if they give no distribution. */
bool wf_search_advance(wf_search *search, wf_dtype dtype, const void *logits, wf_error *err);

/* The finished sequences, or the alive ones if there are none. It may be asked at any step. */
bool wf_search_results(const wf_search *search, wf_hypotheses *results, wf_error *err);

#endif
