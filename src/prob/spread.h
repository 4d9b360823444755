/* Where one scalar's draws lie, with no regard to their order. */
#ifndef WF_PROB_SPREAD_H
#define WF_PROB_SPREAD_H

#include <stdint.h>

/* Of the finite draws; all NaN if there are none. */
typedef struct {
    double mean;
    double sd;
    double q5;
    double q25;
    double q50;
    double q75;
    double q95;
} wf_spread;

/* Copies the finite ones of x[i * stride] to `sorted`, rising. Returns how many they are. */
int64_t wf_sort_finite(const double *x, int64_t count, int64_t stride, double *sorted);
/* Interpolated linearly. NaN if there are no values. */
double wf_sorted_quantile(const double *sorted, int64_t count, double share);
/* `scratch` has room for `count` values. */
wf_spread wf_spread_of(const double *x, int64_t count, int64_t stride, double *scratch);

#endif
