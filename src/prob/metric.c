#include "src/prob/metric.h"

#include <math.h>

bool wf_metric_apply(const wf_metric *metric, const wf_density *density, const double *x,
                     double *to, wf_error *err)
{
    const double *scale = metric->scale;
    if (metric->rank == 0) {
        for (int64_t i = 0; i < density->size; i++)
            to[i] = scale[i] * scale[i] * x[i];
        return true;
    }
    double weights[WF_METRIC_MAX_RANK];
    for (int64_t i = 0; i < density->size; i++)
        to[i] = scale[i] * x[i];
    if (!wf_density_products(density, metric->directions, metric->rank, to, weights, err))
        return false;
    for (int64_t k = 0; k < metric->rank; k++)
        weights[k] *= metric->stretches[k] - 1;
    wf_density_combine(density, metric->directions, metric->rank, weights, to);
    for (int64_t i = 0; i < density->size; i++)
        to[i] *= scale[i];
    return true;
}

bool wf_metric_shape(const wf_metric *metric, const wf_density *density, double *noise,
                     wf_error *err)
{
    double weights[WF_METRIC_MAX_RANK];
    if (!wf_density_products(density, metric->directions, metric->rank, noise, weights, err))
        return false;
    for (int64_t k = 0; k < metric->rank; k++)
        weights[k] *= 1 / sqrt(metric->stretches[k]) - 1;
    wf_density_combine(density, metric->directions, metric->rank, weights, noise);
    for (int64_t i = 0; i < density->size; i++)
        noise[i] /= metric->scale[i];
    return true;
}
