/* What the files behind find.h share. */
#ifndef WF_OPTIM_KFAC_READING_H
#define WF_OPTIM_KFAC_READING_H

#include "src/graph/losses.h"
#include "src/optim/kfac/choice.h"
#include "src/optim/kfac/find.h"
#include "src/optim/kfac/sites.h"

/* Uses that lie in one dimension with the examples. */
typedef struct {
    const char *dim; /* NULL if there are none */
    wf_shape parts;  /* that it is read as */
} wf_folding;

/* The uses of one block. */
typedef struct {
    const wf_site *sites; /* one generic site stands for all uses of a generic block */
    wf_block_use *uses;   /* for each site, without `g`; `mask` is 0 for what may be padding */
    wf_block_rows rows;   /* of those */
    wf_folding folding;
    bool empirical; /* no likelihood depends on it, so its `g` comes from the loss itself */
} wf_layer;

typedef struct {
    wf_loss loss;
    wf_value *weights; /* of its terms in the total; 0 for one that is ignored */
} wf_weighted_loss;

typedef struct wf_kfac_reading {
    wf_graph *g;
    wf_layer *layers; /* for each block */
    wf_weighted_loss *losses;
    int loss_count;
    wf_value *terms; /* how many the loss is the mean of */
} wf_kfac_reading;

/* uses.c */

/* A value that has the features of a site, under the names and in the rows that its block reads. */
wf_value *wf_layer_arrange(wf_graph *g, const wf_layer *layer, const wf_site *site, wf_value *x);
/* The dimensions of the rows of one of its uses. */
wf_shape wf_layer_rows(const wf_layer *layer, const wf_site *site);
/* What the graph says of a block, or else of the layer that it is a part of. */
wf_kfac_choice wf_block_choice(wf_graph *g, const wf_block *block);
/* Given the sites and how many there are, sets the rest of the layer, and whether its block is
 * repeated. */
void wf_layer_read_uses(wf_graph *g, wf_block *block, wf_layer *layer);

/* approximations.c */

/* Sets the options of each block, and checks it. */
void wf_choose_approximations(wf_graph *g, wf_block *blocks, const wf_layer *layers, int count,
                              const wf_kfac_find_options *options);
/* How many inputs and outputs one of a block's weights has, without the bias. */
void wf_block_sides(const wf_block *block, int64_t *inputs, int64_t *outputs);

/* likelihoods.c */

/* Sets the losses and the terms. */
void wf_weigh_losses(wf_kfac_reading *reading, wf_value *loss, const wf_loss_site *sites,
                     int count);
/* How many backward passes the mode takes for a batch. */
int wf_count_passes(const wf_kfac_reading *reading, const char *estimation);
/* What one of them sends back from the outputs of a loss; NULL for nothing. */
wf_value *wf_pass_seed(const wf_kfac_reading *reading, const char *estimation, int pass, int loss);

/* measure.c */

/* Sets the masks of the uses, and lets the blocks that have none share their inputs. */
void wf_find_padding(const wf_kfac_model *model, wf_block *blocks);

#endif
