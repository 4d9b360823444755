/* MADE: a dense network whose output for each position depends only on the inputs that come earlier
 * in an order. It follows the rules of layers.h. */
#ifndef WF_NN_MADE_H
#define WF_NN_MADE_H

#include "src/nn/layers.h"
#include "src/prob/order.h"

enum { WF_MADE_MOST_HIDDEN = 8 };

typedef struct {
    wf_dim along;      /* the positions */
    wf_shape channels; /* further dimensions of the input, which are summed over */
    wf_shape units;    /* further dimensions of the output */
    int depth;
    wf_dim hidden[WF_MADE_MOST_HIDDEN];
    wf_order order; /* the degree of each position */
    bool random_hidden;
    wf_value *(*activation)(wf_graph *g, wf_value *x); /* optional; after each hidden layer */
    bool silent;                                       /* the last layer starts at 0 */
} wf_made_spec;

typedef struct {
    /* Of the positions, and of each hidden layer. Random ones are the variables "name/degrees" and
     * "name/hiddenN/degrees", which are drawn with the weights and are not trained. */
    wf_value *degrees[1 + WF_MADE_MOST_HIDDEN];
    /* [from, to], into each hidden layer and then into the output, which is over `to`. */
    wf_value *masks[1 + WF_MADE_MOST_HIDDEN];
    wf_dim to; /* the positions; under another name if there is no hidden layer */
} wf_made_masks;

wf_made_masks wf_made_make_masks(wf_graph *g, const char *name, const wf_made_spec *spec);
/* [along, along + "_out"]: 1 where the output can depend on the input. */
wf_value *wf_made_reaches(wf_graph *g, const wf_made_spec *spec, const wf_made_masks *masks);
/* What a user should be told if a hidden layer is too narrow to link all positions, or "". */
wf_phrase wf_made_warning(const char *name, const wf_made_spec *spec);

typedef struct {
    wf_made_spec spec;
    wf_made_masks masks;
    wf_value *kernels[1 + WF_MADE_MOST_HIDDEN]; /* times their masks */
    wf_value *biases[1 + WF_MADE_MOST_HIDDEN];
} wf_made;

/* The weights are those of the dense layers "name/hidden1", ... and "name/out". Its warning is
 * exported as a notice (models/family.h). */
wf_made wf_made_make(wf_graph *g, const char *name, const wf_made_spec *spec);
/* [..., along, channels...] to [..., along, units...]. `g` may be the body of a scan. */
wf_value *wf_made_apply(wf_graph *g, const wf_made *made, wf_value *x);

#endif
