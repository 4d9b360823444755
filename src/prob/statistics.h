/* Moments, entropies and divergences, of a distribution or of a joint. What has no closed form is
 * an error; a moment that does not exist is NaN, and one that diverges is +inf. */
#ifndef WF_PROB_STATISTICS_H
#define WF_PROB_STATISTICS_H

#include "src/prob/query.h"

typedef enum {
    /* For each element of a value. */
    WF_STATISTIC_MEAN,
    WF_STATISTIC_MODE,
    WF_STATISTIC_VARIANCE,
    WF_STATISTIC_STDDEV,
    /* Where a whole value is a vector along "k", a matrix over "k" and "k2". Where it is one
     * number, the variance. */
    WF_STATISTIC_COVARIANCE,
    /* These are summed as wf_dist_event_log_prob is. The last two take a second distribution. */
    WF_STATISTIC_ENTROPY,
    WF_STATISTIC_CROSS_ENTROPY,
    WF_STATISTIC_KL,
} wf_statistic;

static inline bool wf_statistic_compares(wf_statistic statistic)
{
    return statistic >= WF_STATISTIC_CROSS_ENTROPY;
}

/* A builder. `q` is NULL unless the statistic compares. */
wf_value *wf_dist_statistic(wf_graph *g, wf_statistic statistic, const wf_dist *p,
                            const wf_dist *q);

/* Of the variables that are not given, none of which may have a dependent: the statistic of each by
 * name, or from the entropy on, the one scalar that is their sum. */
bool wf_joint_statistic(wf_statistic statistic, const wf_joint *p, const wf_joint *q,
                        const wf_query_options *options, wf_bundle *answer, wf_error *err);

#endif
