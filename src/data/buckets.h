/* Choosing a few pairs of lengths to pad examples to. */
#ifndef WF_DATA_BUCKETS_H
#define WF_DATA_BUCKETS_H

#include "src/data/dataset.h"

/* How many examples have each pair of lengths, where long ones are rounded up a little. */
typedef struct wf_census wf_census;

/* No length will be above `limit`. Free it with free(). */
wf_census *wf_census_new(wf_lengths limit, wf_error *err);
void wf_census_add(wf_census *census, wf_lengths lengths);
/* Fills `bounds` with at most `most` that hold every example with little padding, the cheapest
 * first. Returns how many, or -1. The census must not be empty. */
int wf_census_bounds(const wf_census *census, int most, wf_lengths *bounds, wf_error *err);

static inline bool wf_lengths_fit(wf_lengths lengths, wf_lengths bound)
{
    return lengths.source <= bound.source && lengths.target <= bound.target;
}

#endif
