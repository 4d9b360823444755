/* Batch normalisation (Ioffe and Szegedy 2015). It follows the rules of layers.h. */
#ifndef WF_NN_BATCH_NORM_H
#define WF_NN_BATCH_NORM_H

#include "src/nn/layers.h"

typedef struct {
    const char *features;
    double epsilon;
    double decay;  /* of the moving averages */
    bool training; /* uses the batch's moments, and updates the averages */
} wf_batch_norm_spec;

/* Normalises each feature over all other dimensions, however they are split. It has the weights
 * "name/scale" and "name/bias". The states "name/mean" and "name/variance" are averages of the
 * batches so far, whose total weight is "name/seen"; so they owe nothing to their first values. */
wf_value *wf_nn_batch_norm(wf_graph *g, const char *name, wf_value *x,
                           const wf_batch_norm_spec *spec);

#endif
