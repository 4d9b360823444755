/* What one step writes and tells. A step of one batch is one program. A step of several is a series
 * of stages: passes, which run on each batch and add to sums, and after each a stage that runs
 * once. All but the last write only scratch variables, so a step is done whole or not at all.
 *
 * The builders follow the rules of graph.h. In a step of one batch they give `x` itself. */
#ifndef WF_OPTIM_UPDATE_H
#define WF_OPTIM_UPDATE_H

#include "src/base/memory.h"
#include "src/shard/request.h"

enum { WF_MOST_PASSES = 3 };

typedef WF_LIST(wf_write) wf_writes;

/* How the batches of a step are put together. {0} is one batch. */
typedef struct {
    wf_value *keeps;  /* 0 for the first batch, and 1 for the others */
    wf_value *weight; /* of one batch */
    wf_value *total;  /* of all */
} wf_batches;

/* What a batch's `x` adds up to over a step. The write that adds it joins `sums`, and its variable
 * is named after `name`. */
wf_value *wf_batches_sum(wf_graph *g, const wf_batches *batches, wf_writes *sums, const char *name,
                         wf_value *x);
/* Its mean by weight, in its own type. */
wf_value *wf_batches_mean(wf_graph *g, const wf_batches *batches, wf_writes *sums, const char *name,
                          wf_value *x);
/* sum / weight, but 0 where there is no weight, as in a batch of nothing but padding. */
wf_value *wf_per_weight(wf_graph *g, wf_value *sum, wf_value *weight);

/* A scalar that is logged, or else one that must be finite for the step to be done. */
typedef struct {
    const char *name;   /* of the metric; or what is checked: "the update of 'hidden'" */
    const char *advice; /* NULL for a metric; or what to do if the check fails */
    wf_value *value;
} wf_remark;

/* Start from {0}, and end with wf_update_clear. */
typedef struct {
    wf_writes writes;    /* the new weights and state */
    wf_value *grad_norm; /* over all the weights, before clipping */
    WF_LIST(wf_remark) remarks;
    int pass; /* the latest, from 0 */
    wf_writes sums[WF_MOST_PASSES];
    wf_writes held[WF_MOST_PASSES]; /* what is written just before each pass but the first */
} wf_update;

/* Adds a write, and returns `value`. */
wf_value *wf_writes_add(wf_graph *g, wf_writes *writes, wf_value *variable, wf_value *value);
/* The name is copied, and the advice must last. */
void wf_update_remark(wf_graph *g, wf_update *update, wf_remark remark);
/* Begins another pass. The writes and remarks so far are held, so their work is not repeated. */
void wf_update_next_pass(wf_graph *g, const wf_batches *batches, wf_update *update);
/* Holds another value from before the latest pass began, in a variable named after `name`. */
wf_value *wf_update_hold(wf_graph *g, const wf_batches *batches, wf_update *update,
                         const char *name, wf_value *x);
void wf_update_clear(wf_update *update);

#endif
