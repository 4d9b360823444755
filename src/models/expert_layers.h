/* The expert layers of a model, as its settings shape them. A family that
 * `takes_experts` calls wf_expert_layer for each such layer, and ends with wf_expert_loss. */
#ifndef WF_MODELS_EXPERT_LAYERS_H
#define WF_MODELS_EXPERT_LAYERS_H

#include "src/models/expert_settings.h"
#include "src/nn/feed_forward.h"

/* One for each graph. Set the first three, and leave the losses NULL. */
typedef struct wf_expert_layers {
    wf_graph *g;
    const wf_config *config;
    bool training;
    wf_value *balance_loss; /* these two are of the layers so far; NULL if there is none */
    wf_value *z_loss;
    const char *task_metric; /* optional: the export for a task's loss that is of another sort */
} wf_expert_layers;

/* The tokens that a layer sees: x is [batch, length, block.width]. */
typedef struct {
    const char *length;
    bool causal;    /* in evaluation, each token is then routed without sight of any other */
    wf_value *real; /* optional [batch, length]: 1 for a token, and 0 for padding */
    wf_feed_forward_spec block; /* of one expert */
    /* A token's gates sum to 1 under any router, and shared experts start at 0. So experts that are
     * alike give what one block would. */
    bool averages;
    bool repeats; /* the layer is applied to several values; the last one's exports stay */
} wf_expert_site;

/* `name` is "PLACE/experts", as in "layer0/experts". Exports "NAME/choices", int32 [batch, length,
 * k] with -1 for none, and "NAME/gates". In training it also exports metrics and gauges named after
 * PLACE, and "update/VARIABLE" for state that has no gradient. Padding gives zeros. */
wf_value *wf_expert_layer(wf_expert_layers *layers, const char *name, wf_value *x,
                          const wf_expert_site *site);
/* In training: the scalar `task_loss` plus the layers' weighted auxiliary losses. It exports each
 * as a metric, and `task_loss` as "metric/cross_entropy". */
wf_value *wf_expert_loss(const wf_expert_layers *layers, wf_value *task_loss);
/* Only those weighted losses, or NULL if there are none. It exports nothing. */
wf_value *wf_expert_penalty(const wf_expert_layers *layers);

#endif
