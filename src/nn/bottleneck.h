/* The vector-quantised bottleneck: a vector is cut into blocks, each block takes the nearest entry
 * of its own codebook, and the entries' numbers make one code. It follows the rules of layers.h.
 * docs/bottlenecks.md has the formulas. */
#ifndef WF_NN_BOTTLENECK_H
#define WF_NN_BOTTLENECK_H

#include "src/nn/quantizer.h"

/* Its own dimensions. A codebook is [block, entry, part]. */
#define WF_VQ_BLOCK "block"
#define WF_VQ_ENTRY "entry"
#define WF_VQ_PART "part"
#define WF_VQ_FILTER "filter"

typedef struct {
    wf_dim width;   /* of x; the blocks are equal runs of it */
    int64_t bits;   /* of a whole code; each block has an equal share, the first the lowest */
    int64_t blocks; /* at least 1 */
    int64_t filter; /* hidden units of the network "name/output"; 0 for no network */
    wf_value *real; /* optional, on other dimensions of x: 0 for padding, and else 1 */
    bool training;
    wf_vq_options options; /* at most one of samples, nearest and scales */
} wf_bottleneck_spec;

typedef struct {
    wf_value *value;   /* as x: the chosen entries, but with the gradient of x */
    wf_value *output;  /* as x: the network's result on relu(value), or else the value */
    wf_value *code;    /* int32, as x without its width: from 0 to 2^bits - 1 */
    wf_value *indices; /* int32 [..., block], from 0 */
    wf_value *loss;    /* to be added to the model's: quantized.loss, and any scale_loss */
    /* With scales: the mean over blocks of entries * sum(share taken * scale). It is 1 if even. */
    wf_value *scale_loss;
    wf_value *usage;      /* the share of the entries that this batch took */
    wf_value *perplexity; /* of the batch's choices; the mean over the blocks */
    wf_codebook book;
    wf_quantized quantized;
} wf_bottleneck;

/* Exports "metric/code_usage/NAME" and "metric/code_perplexity/NAME". */
wf_bottleneck wf_nn_bottleneck(wf_graph *g, const char *name, wf_value *x,
                               const wf_bottleneck_spec *spec);
/* [dimensions of code..., width]: the `output` that each code stands for, from the same weights.
 * A code out of range fails the call. */
wf_value *wf_nn_bottleneck_embed(wf_graph *g, const char *name, wf_value *code,
                                 const wf_bottleneck_spec *spec);

#endif
