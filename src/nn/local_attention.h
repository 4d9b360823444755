/* The three local attentions of the image transformer. The builders follow the rules of layers.h.
 *
 * An image is a grid of values, read in raster order as the dimension "length". A model cuts that
 * into the position dimensions of its type of attention, once, and stays in them:
 *
 *     local1d           length
 *     local1d_spatial   num_wblocks, blocksw
 *     local2d_spatial   num_h_blocks, num_w_blocks, blocksh, blocksw
 *
 * A layout may split `length` and the numbers of blocks; the devices then exchange halos.
 *
 * wf_generate can write images with such a model if its graph for evaluation exports
 *
 *     "tokens"   int32 [batch, positions...]: the values, already shifted right and cut
 *     "logits"   [batch, positions..., vocab]
 *
 * and if between the two, positions meet only in wf_nn_attend_locally. Other inputs that the logits
 * need must be int32 [batch], such as "label"; they are the generation's `conditions`. An image of
 * which n values are given has the ids {0, those n values}, and `length - n` steps. */
#ifndef WF_NN_LOCAL_ATTENTION_H
#define WF_NN_LOCAL_ATTENTION_H

#include "src/nn/layers.h"

typedef enum {
    WF_LOCAL_1D,         /* a query sees the last block_length positions, itself included */
    WF_LOCAL_1D_SPATIAL, /* the block before its own, and its own up to itself */
    WF_LOCAL_2D_SPATIAL, /* its tile and the eight around it, up to itself in raster order */
} wf_local_type;

typedef struct {
    wf_local_type type;
    int64_t rows;
    int64_t columns;      /* values in a row: pixels times channels */
    int64_t block_length; /* of the 1-D types */
    int64_t block_height; /* of the 2-D type */
    int64_t block_width;
} wf_locality;

/* Fails unless the blocks divide what they cut. The window of local1d cuts nothing. */
bool wf_locality_check(const wf_locality *locality, wf_error *err);
/* The position dimensions, in order. The locality must have passed its check. */
wf_shape wf_locality_positions(const wf_locality *locality);

/* From "length" to the position dimensions, which take its place, and back. Any type of value. */
wf_value *wf_nn_to_blocks(wf_graph *g, wf_value *x, const wf_locality *locality);
wf_value *wf_nn_from_blocks(wf_graph *g, wf_value *x, const wf_locality *locality);

/* int32 [positions...]: the row and the column of each position, for wf_gather from a table. Each
 * device works out its own, and a step of decoding reads only one row of the table. */
wf_value *wf_nn_grid_rows(wf_graph *g, const wf_locality *locality);
wf_value *wf_nn_grid_columns(wf_graph *g, const wf_locality *locality);

/* softmax(scale q.k) v over what each query sees. All three have the same dimensions, best in the
 * order [batch, positions..., heads, depth], and so has the result. */
wf_value *wf_nn_attend_locally(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                               const wf_locality *locality, const char *depth, double scale);

#endif
