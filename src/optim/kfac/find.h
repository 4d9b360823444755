/* What K-FAC reads from a forward graph, so that nothing is registered: the losses, and the layer
 * and the uses of each weight. These follow the rules of graph.h, and errors name the layer. All
 * that they return lives as long as the graph.
 *
 *     model = wf_kfac_find(g, loss, options)     the blocks; differentiate model->loss
 *     sums  = wf_kfac_measure(model)             the Fisher's backward pass, and each block's sums
 */
#ifndef WF_OPTIM_KFAC_FIND_H
#define WF_OPTIM_KFAC_FIND_H

#include "src/optim/kfac/block.h"

/* The modes of estimation, the default first. */
#define WF_KFAC_ESTIMATIONS "gradients", "curvature_prop", "exact", "empirical"

enum { WF_KFAC_WIDEST_FACTOR = 2048 };

/* {0} is the usual choice. */
typedef struct {
    const char *estimation;
    /* "PATTERN:APPROXIMATION ...", in which * stands for any part of a layer's name. The last that
     * matches counts, and overrides what the graph carries (choice.h). */
    const char *approximations;
    int64_t widest_factor;   /* a wider one is cut to its diagonal; 0 for WF_KFAC_WIDEST_FACTOR */
    wf_block_options blocks; /* what every block starts from */
} wf_kfac_find_options;

typedef struct {
    /* The loss again, to take gradients of. A scan that uses weights is rebuilt to show its turns;
     * this and the graph's exports then come from the new scan, so that it runs once. */
    wf_value *loss;
    /* Each trainable variable of the graph is the weight or the bias of one block. They have passed
     * wf_block_check and wf_blocks_share, and do not depend on the sizes of a batch. */
    const wf_block *blocks;
    int block_count;
    const char *estimation; /* the one in force */
    const char *notice;     /* optional: what the user should be told of how that was chosen */
    struct wf_kfac_reading *reading;
} wf_kfac_model;

/* `loss` is the scalar that training minimises. */
const wf_kfac_model *wf_kfac_find(wf_graph *g, wf_value *loss, const wf_kfac_find_options *options);

/* For each block, the sums of this batch, as from wf_block_measure. */
const wf_block_values *wf_kfac_measure(const wf_kfac_model *model);

/* How many values of the data the loss adds up: 1 for a mean over tokens, and 784 for a sum over as
 * many pixels. It is 0 without a likelihood. */
wf_value *wf_kfac_predicted(const wf_kfac_model *model);

/* Products with the true Fisher of this batch, undamped. Direction i is the `weight_count` values
 * from directions[i * weight_count]. Sets products[i * count + j] to the scalar (J p_i)' H (J p_j),
 * added over the losses with the weights that their terms have in the loss. */
void wf_kfac_fisher_products(const wf_kfac_model *model, wf_value *const *weights, int weight_count,
                             wf_value *const *directions, int count, wf_value **products);

#endif
