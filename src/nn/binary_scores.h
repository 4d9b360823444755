/* How well probabilities tell two classes apart in one batch of training; scores.h has the
 * figures of an evaluation. It follows the rules of layers.h. */
#ifndef WF_NN_BINARY_SCORES_H
#define WF_NN_BINARY_SCORES_H

#include "src/graph/build.h"

/* Scalars. One that has no row to be taken over is 0, or for the AUC a half. */
typedef struct {
    wf_value *accuracy;
    wf_value *precision;
    wf_value *recall;
    wf_value *auc; /* from 200 thresholds, so no row is compared with another device's */
} wf_binary_scores;

/* All three have one shape. Only the rows where `mask` is 1 count. */
wf_binary_scores wf_nn_binary_scores(wf_graph *g, wf_value *chances, wf_value *targets,
                                     wf_value *mask);

#endif
