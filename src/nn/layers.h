/* Layers: ops together with the weights that they own. They follow the rules of graph.h: NULL in,
 * NULL out. A layer's name ("layer0/attention") starts the names of its weights and random sites,
 * so a name used twice shares them. */
#ifndef WF_NN_LAYERS_H
#define WF_NN_LAYERS_H

#include "src/graph/build.h"

/* The trainable variable "layer/part", drawn from N(0, deviation^2) or filled with `value`. */
wf_value *wf_nn_random_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double deviation);
wf_value *wf_nn_filled_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double value);

typedef struct {
    const wf_names *from; /* the dimensions of x that are summed over */
    const wf_shape *to;   /* the new ones, which come last */
    bool bias;
    double gain; /* weights start with deviation gain / sqrt(fan in) */
} wf_dense_spec;

/* x times "name/weight" [from..., to...], plus "name/bias" [to...]. */
wf_value *wf_nn_dense(wf_graph *g, const char *name, wf_value *x, const wf_dense_spec *spec);
/* The rows of "name/weight" [vocab, width] that the int32 `ids` name. */
wf_value *wf_nn_embedding(wf_graph *g, const char *name, wf_value *ids, wf_dim vocab, wf_dim width,
                          double deviation);
/* Layer norm along `dim`, with "name/scale" and "name/bias". */
wf_value *wf_nn_norm(wf_graph *g, const char *name, wf_value *x, const char *dim, double epsilon);
/* Zeroes each element with probability `rate`, and scales the rest to keep the mean. */
wf_value *wf_nn_dropout(wf_graph *g, const char *name, wf_value *x, double rate);

#endif
