/* Choosing a token from a model's scores. */
#ifndef WF_DECODE_SAMPLE_H
#define WF_DECODE_SAMPLE_H

#include "src/base/random.h"

/* {0} is greedy: it takes the first of the largest. */
typedef struct {
    double temperature;
    int64_t top_k; /* if above 0, exactly this many are kept; ties go to the lower id */
    double top_p;  /* if in (0, 1), the fewest of those that have this share of their probability */
} wf_token_sampling;

/* A token or a beam's extension, and what it is ranked by. */
typedef struct {
    double value;
    int64_t id;
} wf_ranked;

/* Keeps the `most` best of what it is offered, best first; earlier offers win ties. `count` starts
 * from 0. */
void wf_rank(wf_ranked *best, int64_t *count, int64_t most, wf_ranked offer);
/* Sorts them best first; the lower id wins a tie. */
void wf_rank_all(wf_ranked *items, int64_t count);

/* A draw from softmax(logits / temperature), among the tokens that are kept. `scratch` has room
 * for `count`. Returns -1 if the logits give no distribution: one is NaN, or the largest is
 * infinite. */
int64_t wf_sample_token(const double *logits, int64_t count, const wf_token_sampling *sampling,
                        wf_random *random, wf_ranked *scratch);

#endif
