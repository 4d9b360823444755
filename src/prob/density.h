/* A log density over the unconstrained reals, as one device of a team sees it. This is all that a
 * sampler knows of a model. The team's members call its functions together. */
#ifndef WF_PROB_DENSITY_H
#define WF_PROB_DENSITY_H

#include <stdint.h>

#include "src/base/error.h"

typedef struct {
    /* The device holds `size` elements of each vector. A sum over all elements takes only its first
     * `counted`, as other devices count the rest. */
    int64_t size;
    int64_t counted;
    const int64_t *positions; /* of its elements in the whole vector */
    void *context;
    /* The log density is the same on every device. Where it is 0 or undefined, it is not finite. */
    bool (*evaluate)(void *context, const double *u, double *log_prob, double *gradient,
                     wf_error *err);
    /* Turns each device's terms into their sums. NULL if every device has the whole vector. */
    bool (*sum)(void *context, double *values, int count, wf_error *err);
} wf_density;

static inline bool wf_density_sum(const wf_density *density, double *values, int count,
                                  wf_error *err)
{
    return !density->sum || density->sum(density->context, values, count, err);
}

#endif
