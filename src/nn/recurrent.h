/* Recurrent layers, as scans. They follow the rules of layers.h.
 *
 * A layer has the dense layers "name/input", with a bias, which is applied to all positions at
 * once, and "name/recurrent", without one, on the state h. Where a cell has gates, both make the
 * dimension "gate" before the units. With a and b for their results, and s for the sigmoid:
 *
 *     plain   h' = activation(a + b)
 *     GRU     r = s(a0 + b0), z = s(a1 + b1), h' = z h + (1 - z) tanh(a2 + r b2)
 *     LSTM    with y = a + b: c' = s(y1 + 1) c + s(y0) tanh(y2), h' = s(y3) tanh(c')
 *
 * The 1 opens the LSTM's forget gate at the start (Jozefowicz et al. 2015). */
#ifndef WF_NN_RECURRENT_H
#define WF_NN_RECURRENT_H

#include "src/nn/layers.h"

typedef enum { WF_CELL_PLAIN, WF_CELL_GRU, WF_CELL_LSTM } wf_cell_kind;

typedef struct {
    wf_value *h;
    wf_value *c; /* only an LSTM has it */
} wf_cell_state;

typedef struct {
    wf_cell_kind cell;
    const char *length;
    const char *from; /* the features of x */
    wf_dim units;
    bool reverse;
    bool glorot; /* these three are as in wf_dense_spec */
    bool truncated;
    double gain;
    /* The rest are optional. */
    wf_value *(*activation)(wf_graph *g, wf_value *x); /* of a plain cell; tanh by default */
    wf_cell_state start;                               /* zeros by default */
    wf_value *mask; /* with `length`: where it is 0, the state stays as it is, and gives zeros */
} wf_recurrent_spec;

/* h at each position, with `units` in place of `from`. Sets `last` to the state at the end. */
wf_value *wf_nn_recurrent(wf_graph *g, const char *name, wf_value *x, const wf_recurrent_spec *spec,
                          wf_cell_state *last);

#endif
