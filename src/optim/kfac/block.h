/* One block of K-FAC's Fisher matrix: that of one layer's weight and bias. From the layer's inputs
 * and the gradients at its outputs, these build its statistics, their moving averages, the damped
 * inverse and the products with both. They follow the rules of graph.h, and errors name the layer.
 *
 *     sums     = wf_block_measure(rows)                of a batch; those of towers add up
 *     averages = wf_block_average(sums, decay)         written to wf_block_averages
 *     inverses = wf_block_invert(averages, damping)    written to wf_block_inverses
 *     wf_block_solve(inverses, v)     wf_block_multiply(averages, damping, v)
 *
 * Averages and inverses may be the variables, or their next values. `decay`, `damping` and `terms`
 * are scalars of any real type. */
#ifndef WF_OPTIM_KFAC_BLOCK_H
#define WF_OPTIM_KFAC_BLOCK_H

#include "src/graph/convolution.h"
#include "src/optim/optimizer.h"

/* With the approximations of each, the default first. */
typedef enum {
    WF_BLOCK_DENSE,       /* kron, diagonal; repeated: kron_indep, kron_series_1, kron_series_2 */
    WF_BLOCK_CONVOLUTION, /* kron, diagonal; repeated: kron_indep */
    WF_BLOCK_TRANSPOSED,  /* a convolution's transpose: the same, but it has no bias */
    WF_BLOCK_DEPTHWISE,   /* diagonal; no bias */
    WF_BLOCK_EMBEDDING,   /* kron; repeated: kron_indep; no bias */
    WF_BLOCK_SCALE_SHIFT, /* full, diagonal; it may lack either its weight or its bias */
    WF_BLOCK_GENERIC,     /* diagonal, full; any one variable, as its weight */
} wf_block_kind;

/* {0} is the usual choice. */
typedef struct {
    const char *approximation; /* NULL for the default */
    bool diagonal_inputs;      /* cuts A to its diagonal, in kron and kron_indep */
    bool diagonal_outputs;     /* and G */
    bool identity_start;       /* averages start from the identity, and not from nothing */
    bool without_pi;           /* both factors get the same damping */
    double extra_power;        /* the factors share a damping of lambda / R^(1 + this) */
} wf_block_options;

/* What stays the same from batch to batch. */
typedef struct {
    const char *name; /* the layer's: for messages, and in the names of the variables */
    wf_block_kind kind;
    bool repeated; /* an example uses the weights more than once */
    /* Only the shapes and types of these two are read, so they may be another graph's. */
    const wf_value *weight;
    const wf_value *bias; /* optional: [batch..., outputs...] in any order */
    /* The weight's dimensions that the layer sums over or looks up. A filter's count by position,
     * so only dense layers and embeddings need these. */
    wf_names inputs;
    /* Those that number separate blocks, such as experts. The rest are its outputs. */
    wf_names batch;
    wf_block_options options;
    const char *shares; /* set by wf_blocks_share: the block whose A this one reads, or NULL */
} wf_block;

/* One application of the layer. Features have the names that they have in the weight, and all other
 * dimensions, but for the block's batch, number rows. Rows that are ragged are sorted into the
 * block's batch by their experts. */
typedef struct {
    /* The input: an image for a convolution, ids for an embedding, what the weight multiplies for a
     * scale (NULL if there is only a shift), and NULL for a generic block. */
    wf_value *a;
    /* The gradient of the SUM of the loss terms at the output; in a generic block, at the weight.
     */
    wf_value *g;
    wf_value *mask; /* optional, over some of the rows' dimensions: 1, or 0 for padding */
    wf_convolution_spec convolution; /* of the three kinds that have a filter */
} wf_block_use;

/* What one tower gives a block. */
typedef struct {
    const wf_block_use *uses; /* in the order of time, if there is no `along` */
    int use_count;
    /* Optional: the dimension of time, which a series needs unless the list is its time. Uses that
     * are folded into another dimension are first taken out of it with wf_reshape. */
    const char *along;
    /* The dimensions that number examples. Diagonal and full blocks sum an example's gradient over
     * its other rows before they square it. */
    wf_names examples;
    /* How many terms the loss is the mean of. R is the number of rows over this. */
    wf_value *terms;
    /* Which backward pass of the batch this is, from 0: the mode `exact` has several. After the
     * first, only what comes from `g` is measured, and the other sums are NULL. */
    int64_t pass;
} wf_block_rows;

enum { WF_BLOCK_MOST_VALUES = 9 };

/* Sums, averages or inverses. What each of them means is the block's own matter. */
typedef struct {
    int count;
    wf_value *values[WF_BLOCK_MOST_VALUES];
} wf_block_values;

/* In the shapes of the block's weight and bias; NULL where it has none. */
typedef struct {
    wf_value *weight;
    wf_value *bias;
} wf_block_vector;

/* Refuses an approximation, an option or a bias that this kind of layer does not have. */
bool wf_block_check(const wf_block *block, wf_error *err);
/* Whether this kind of layer has an approximation. */
bool wf_block_offers(const wf_block *block, const char *approximation);
/* These two need a block that passes the check. The name of its approximation, and whether that has
 * a product with F, which a series has not. */
const char *wf_block_approximation(const wf_block *block);
bool wf_block_multiplies(const wf_block *block);
/* Optional. Lets blocks that read the same inputs keep one A. Only `a`, `mask` and `convolution` of
 * the uses are read. All of the blocks must then be averaged in the same steps. */
void wf_blocks_share(wf_block *blocks, const wf_block_rows *rows, int count);

wf_block_values wf_block_measure(wf_graph *g, const wf_block *block, const wf_block_rows *rows);
/* The sums of two towers or passes. Either may be {0}. */
wf_block_values wf_block_add(wf_graph *g, const wf_block_values *a, const wf_block_values *b);

/* The variables, named WF_OPTIMIZER_PREFIX "kfac/WHAT/NAME". Sums have the shapes of averages. */
wf_block_values wf_block_averages(wf_graph *g, const wf_block *block);
wf_block_values wf_block_inverses(wf_graph *g, const wf_block *block);
/* Adds a write of each value to its variable, unless the update has one, as it may of a shared A.
 */
void wf_block_assign(wf_graph *g, const wf_block_values *variables, const wf_block_values *values,
                     wf_update *update);

/* The next values of wf_block_averages. */
wf_block_values wf_block_average(wf_graph *g, const wf_block *block, const wf_block_values *sums,
                                 wf_value *decay);
/* A float64 scalar that is finite only if the averages are, and cheap. Nothing else checks them:
 * what is not finite passes on to the inverses. */
wf_value *wf_block_size(wf_graph *g, const wf_block *block, const wf_block_values *averages);
/* The next values of wf_block_inverses. */
wf_block_values wf_block_invert(wf_graph *g, const wf_block *block, const wf_block_values *averages,
                                wf_value *damping);
/* The same for several blocks, in an order that lets their owners work at once: no collective comes
 * between two inversions. */
void wf_blocks_invert(wf_graph *g, const wf_block *blocks, int count,
                      const wf_block_values *averages, wf_value *damping,
                      wf_block_values *inverses);

/* F^-1 v and F v, both damped. While a block has seen no rows, F is the damping alone. */
wf_block_vector wf_block_solve(wf_graph *g, const wf_block *block, const wf_block_values *inverses,
                               wf_block_vector v);
wf_block_vector wf_block_multiply(wf_graph *g, const wf_block *block,
                                  const wf_block_values *averages, wf_value *damping,
                                  wf_block_vector v);

#endif
