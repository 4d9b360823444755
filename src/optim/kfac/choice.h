/* What a model may tell K-FAC of one layer. It is kept among the graph's exports, so it is saved
 * with the graph, and no other optimizer sees it. */
#ifndef WF_OPTIM_KFAC_CHOICE_H
#define WF_OPTIM_KFAC_CHOICE_H

#include "src/graph/graph.h"

/* All of it is optional. */
typedef struct {
    const char *approximation; /* as block.h lists them: "kron_series_2" */
    const char *uses;          /* the dimension of time, along which an example uses the layer */
    /* How many times an example uses the layer. If it is applied once, to rows that have no
     * dimension of time, then the uses are folded into those rows, in this order: */
    const int64_t *num_uses;
    const char *order; /* "time_major" (row = t * examples + b) or "batch_major" */
} wf_kfac_choice;

/* `layer` is the name of a weight without its "/weight" or "/scale", or of any other parameter.
 * `g` is the graph that has the variables. A layer may be told the same again, but nothing else.
 * Errors go to the graph, and the caller says which layer they are of. */
void wf_kfac_choose(wf_graph *g, const char *layer, const wf_kfac_choice *choice);
/* What the graph carries. It lives as long as the graph. */
wf_kfac_choice wf_kfac_chosen(wf_graph *g, const char *layer);
/* The layer that an export speaks of, or NULL. */
const char *wf_kfac_chosen_layer(const wf_export *e);

#endif
