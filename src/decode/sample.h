/* Choosing a token from a model's scores. */
#ifndef WF_DECODE_SAMPLE_H
#define WF_DECODE_SAMPLE_H

#include "src/base/random.h"

/* A draw from softmax(logits / temperature). At temperature 0 it is the first of the largest.
 * Returns -1 if the logits give no distribution: one is NaN, or the largest is infinite. */
int64_t wf_sample_token(const double *logits, int64_t count, double temperature, wf_random *random);

#endif
