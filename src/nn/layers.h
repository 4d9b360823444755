/* Layers: ops together with the weights that they own. They follow the rules of graph.h: NULL in,
 * NULL out. A layer's name ("layer0/attention") starts the names of its weights and random sites,
 * so a name used twice shares them. */
#ifndef WF_NN_LAYERS_H
#define WF_NN_LAYERS_H

#include "src/graph/build.h"
#include "src/graph/variables.h"

/* Of the first values of a table that is looked up. */
#define WF_EMBEDDING_DEVIATION 0.3

/* As wf_variable, but if there is one of that name and shape, it stays as it is. */
wf_value *wf_nn_variable(wf_graph *g, const char *name, wf_value *initial, bool trainable);
/* Exports "update/NAME": the value of a state after this step, broadcast to its shape. */
void wf_nn_update(wf_graph *g, wf_value *state, wf_value *next);
/* That value if there is one, and else the state: what a layer that is used again goes on from. */
wf_value *wf_nn_latest(wf_graph *g, wf_value *state);
/* `fresh`, in the shape of the state, which takes its place if it is frozen. That is exported as
 * "fresh/NUMBER/STATE". */
#define WF_FRESH_PREFIX "fresh/"
wf_value *wf_nn_unless_frozen(wf_graph *g, wf_value *state, wf_value *fresh);

/* The trainable variable "layer/part", drawn from N(0, deviation^2) or filled with `value`. */
wf_value *wf_nn_random_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double deviation);
wf_value *wf_nn_filled_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double value);

typedef struct {
    const wf_names *from; /* the dimensions of x that are summed over */
    const wf_shape *to;   /* the new ones, which come last */
    bool bias;
    double gain;    /* weights start with deviation gain / sqrt(fan in) */
    bool glorot;    /* or else uniform, with deviation gain / sqrt(the mean of both fans) */
    bool truncated; /* normal draws are kept within two deviations */
} wf_dense_spec;

/* "layer/weight" as such a dense layer starts it. `shape` may hold several such matrices. */
wf_value *wf_nn_dense_weight(wf_graph *g, const char *layer, const wf_shape *shape, double fan_in,
                             const wf_dense_spec *spec);
/* x times "name/weight" [from..., to...], plus "name/bias" [to...]. A dimension that is both summed
 * and made is "NAME_in" as the former. If the weight exists, `from` need only have its sizes. */
wf_value *wf_nn_dense(wf_graph *g, const char *name, wf_value *x, const wf_dense_spec *spec);
/* The rows of `table` [ids, features...] that the int32 `ids` name. */
wf_value *wf_nn_look_up(wf_graph *g, wf_value *table, wf_value *ids);
/* Sines of the real `positions` in the first half of `width`, and cosines in the second, with
 * wavelengths from 2 pi to 10,000 times that. An odd width ends in a zero. */
wf_value *wf_nn_timing_signal(wf_graph *g, wf_value *positions, wf_dim width);
/* [length, width]: that signal, or else the rows of "name/weight" [position, width]. */
wf_value *wf_nn_positions(wf_graph *g, const char *name, wf_dim length, wf_dim width, bool learned);
/* Layer norm along `dim`, with "name/scale" and "name/bias". */
wf_value *wf_nn_norm(wf_graph *g, const char *name, wf_value *x, const char *dim, double epsilon);
/* RMS norm, with "name/scale". */
wf_value *wf_nn_rms_norm(wf_graph *g, const char *name, wf_value *x, const char *dim,
                         double epsilon);
/* Zeroes each element with probability `rate`, and scales the rest to keep the mean. */
wf_value *wf_nn_dropout(wf_graph *g, const char *name, wf_value *x, double rate);
/* Standard Gumbel draws, as wf_uniform makes its own. */
wf_value *wf_nn_gumbel(wf_graph *g, const char *site, const wf_shape *shape);

typedef struct {
    const char *vocab;
    double smoothing;
    int64_t padding;      /* the label that does not count, or WF_NO_LABEL */
    const wf_names *over; /* what the mean is over; NULL for all */
} wf_token_loss_spec;

typedef struct {
    wf_value *mean;   /* 0 if there is no token */
    wf_value *tokens; /* how many it is over; NULL without padding */
} wf_token_loss;

/* The mean cross-entropy of the real tokens. */
wf_token_loss wf_nn_token_loss(wf_graph *g, wf_value *logits, wf_value *labels,
                               const wf_token_loss_spec *spec);

#endif
