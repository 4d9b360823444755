/* The places where a graph uses its weights and its losses, those in scans included. */
#ifndef WF_OPTIM_KFAC_SITES_H
#define WF_OPTIM_KFAC_SITES_H

#include "src/optim/kfac/block.h"

/* What the gradient of a value comes from. */
typedef enum {
    WF_REACHES_NOTHING,    /* or only a regulariser, which reads no data */
    WF_REACHES_LOSS,       /* the total, but through none of the losses of losses.h */
    WF_REACHES_LIKELIHOOD, /* the outputs of one of those */
} wf_reach;

/* One use of a weight. Its values are in the outermost graph, with the turns of scans first. */
typedef struct {
    wf_value *weight; /* the variable */
    wf_names names;   /* what its dimensions are called here */
    double gain;      /* a number that multiplies it here */
    wf_reach reach;
    wf_block_kind kind; /* if generic, the rest is not set */
    wf_names inputs;    /* these two are as in wf_block, but among `names` */
    wf_names batch;
    wf_convolution_spec convolution;
    wf_value *a;         /* as in wf_block_use */
    const wf_node *norm; /* optional: `a` has yet to pass through this, without scale and shift */
    wf_value *s;         /* has the shape and the gradient of the layer's output */
    wf_value *bias;      /* optional: a variable that is added to `s`, and has a site of its own */
    wf_names turns;      /* of the scans around it, the innermost first */
} wf_site;

/* One of the losses, likewise. */
typedef struct {
    const wf_node *node; /* only its op and attributes count */
    wf_value *outputs;
    wf_value *targets;
    wf_value *terms; /* has the shape and the gradient of its terms */
} wf_loss_site;

/* Start from {0}, and free the items. Each list is in the order of the graph. */
typedef struct {
    WF_LIST(wf_site) weights;
    WF_LIST(wf_loss_site) losses;
} wf_sites;

/* Finds those under `loss`, and returns the loss as wf_kfac_model has it. Errors go to the graph.
 */
wf_value *wf_sites_find(wf_graph *g, wf_value *loss, wf_sites *sites);

/* For the table of patterns */

/* What is known of a value of one graph. */
typedef struct {
    wf_value *weight; /* the variable that it is, apart from names, order, a mask and a gain */
    wf_names names;
    double gain;
    bool varies; /* with the data, or at random */
    bool learns; /* depends on a weight */
    wf_reach reach;
    int readers;           /* that pass a gradient to it */
    const wf_node *reader; /* one of those; NULL for a result of the graph */
} wf_traits;

/* Given the first four members of `site`, sets the others for a node that reads the weight as one
 * of its inputs. The values are those of the node's graph, and `traits` goes by their ids. */
void wf_site_match(const wf_traits *traits, const wf_node *node, int input, wf_site *site);

#endif
