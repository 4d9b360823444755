/* Optimizers. An update is more nodes in the graph, so it is split like everything else, and
 * replicas each make a stripe of it. Its state is variables named "optimizer/SLOT/WEIGHT". */
#ifndef WF_OPTIM_OPTIMIZER_H
#define WF_OPTIM_OPTIMIZER_H

#include "src/base/memory.h"
#include "src/run/config.h"
#include "src/run/recorder.h"
#include "src/shard/request.h"

extern const wf_settings wf_optimizer_settings;

/* Whether the setting `optimizer` is adam or adamw. */
bool wf_optimizer_is_adam(const wf_config *config);
/* Whether decay shrinks the weights directly, rather than by way of their gradients. */
bool wf_optimizer_decouples(const wf_config *config);
/* Tells of a preset's rate and decay that ill suit the optimizer that it was changed to. */
void wf_optimizer_advise(const wf_config *config, const wf_watcher *watcher);
/* Sets Adafactor to step as nearly as it can like the config's Adam, at the same rates. Without an
 * Adam it fails, and changes nothing. */
bool wf_mimic_adam_with_adafactor(wf_config *config, wf_error *err);

/* How the names of its state begin. */
#define WF_OPTIMIZER_PREFIX "optimizer/"

/* The inputs that an update may read, each a float64 scalar. Steps count from 1. */
#define WF_OPTIMIZER_RATE "optimizer/learning_rate"
#define WF_OPTIMIZER_STEP "optimizer/step"

/* Start from {0}, and free writes.items. */
typedef struct {
    WF_LIST(wf_write) writes; /* the new weights and state */
    wf_value *grad_norm;      /* over all the weights, before clipping */
} wf_update;

/* Builds one step of the config's optimizer, with its clipping and weight decay. Errors go to the
 * graph. */
void wf_optimizer_update(wf_graph *g, const wf_config *config, wf_value *const *weights,
                         wf_value *const *gradients, int count, wf_update *update);

#endif
