#include "src/prob/spread.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"

static int rising(const void *a, const void *b)
{
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x > y) - (x < y);
}

int64_t wf_sort_finite(const double *x, int64_t count, int64_t stride, double *sorted)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(x[i * stride]))
            sorted[kept++] = x[i * stride];
    qsort(sorted, (size_t)kept, sizeof *sorted, rising);
    return kept;
}

double wf_sorted_quantile(const double *sorted, int64_t count, double share)
{
    if (count == 0)
        return NAN;
    const double at = share * (double)(count - 1);
    const int64_t below = (int64_t)at;
    const double high = sorted[wf_min_i64(below + 1, count - 1)];
    return sorted[below] + (high - sorted[below]) * (at - (double)below);
}

wf_spread wf_spread_of(const double *x, int64_t count, int64_t stride, double *scratch)
{
    const int64_t kept = wf_sort_finite(x, count, stride, scratch);
    const double median = wf_sorted_quantile(scratch, kept, 0.5);
    double offset = 0;
    for (int64_t i = 0; i < kept; i++)
        offset += (scratch[i] - median) / (double)kept;
    const double mean = median + offset;
    double squares = 0;
    for (int64_t i = 0; i < kept; i++)
        squares += (scratch[i] - mean) * (scratch[i] - mean);
    return (wf_spread){
        .mean = mean,
        .sd = kept > 1 ? sqrt(squares / (double)(kept - 1)) : NAN,
        .q5 = wf_sorted_quantile(scratch, kept, 0.05),
        .q25 = wf_sorted_quantile(scratch, kept, 0.25),
        .q50 = median,
        .q75 = wf_sorted_quantile(scratch, kept, 0.75),
        .q95 = wf_sorted_quantile(scratch, kept, 0.95),
    };
}
