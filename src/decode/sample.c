#include "src/decode/sample.h"

#include <math.h>

int64_t wf_sample_token(const double *logits, int64_t count, double temperature, wf_random *random)
{
    int64_t best = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(logits[i]))
            return -1;
        if (logits[i] > logits[best])
            best = i;
    }
    if (isinf(logits[best]))
        return -1;
    if (temperature == 0)
        return best;
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += exp((logits[i] - logits[best]) / temperature);
    double left = wf_random_uniform(random) * total;
    for (int64_t i = 0; i < count; i++) {
        left -= exp((logits[i] - logits[best]) / temperature);
        if (left < 0)
            return i;
    }
    return best; /* Rounding left a sliver. */
}
