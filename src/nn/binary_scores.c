#include "src/nn/binary_scores.h"

enum { THRESHOLDS = 200 };

#define THRESHOLD "threshold"

static wf_value *ratio(wf_graph *g, wf_value *part, wf_value *whole, double otherwise)
{
    wf_value *quotient = wf_div(g, part, wf_maximum(g, whole, wf_scalar(g, 1)));
    return wf_where(g, whole, quotient, wf_scalar(g, otherwise));
}

/* The trapezoids under the curve of true against false positives. */
static wf_value *auc(wf_graph *g, wf_value *chances, wf_value *positive, wf_value *negative)
{
    wf_value *above =
        wf_ge(g, wf_scale(g, chances, THRESHOLDS), wf_range(g, (wf_dim){THRESHOLD, THRESHOLDS}));
    wf_value *hits = wf_dot(g, above, positive, NULL);
    wf_value *alarms = wf_dot(g, above, negative, NULL);
    wf_value *heights = wf_scale(g, wf_add(g, hits, wf_shift(g, hits, THRESHOLD, -1, 0)), 0.5);
    wf_value *widths = wf_sub(g, alarms, wf_shift(g, alarms, THRESHOLD, -1, 0));
    wf_value *pairs = wf_mul(g, wf_sum(g, positive, NULL), wf_sum(g, negative, NULL));
    return ratio(g, wf_sum(g, wf_mul(g, heights, widths), NULL), pairs, 0.5);
}

wf_binary_scores wf_nn_binary_scores(wf_graph *g, wf_value *chances, wf_value *targets,
                                     wf_value *mask)
{
    wf_value *half = wf_scalar(g, 0.5);
    wf_value *positive = wf_mul(g, mask, wf_gt(g, targets, half));
    wf_value *called = wf_mul(g, mask, wf_gt(g, chances, half));
    wf_value *right = wf_sum(g, wf_mul(g, mask, wf_eq(g, called, positive)), NULL);
    wf_value *hits = wf_sum(g, wf_mul(g, called, positive), NULL);
    wf_binary_scores scores;
    scores.accuracy = ratio(g, right, wf_sum(g, mask, NULL), 0);
    scores.precision = ratio(g, hits, wf_sum(g, called, NULL), 0);
    scores.recall = ratio(g, hits, wf_sum(g, positive, NULL), 0);
    scores.auc = auc(g, chances, positive, wf_sub(g, mask, positive));
    return scores;
}
