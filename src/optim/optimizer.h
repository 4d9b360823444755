/* Optimizers. An update is more nodes in the graph, so it is split like everything else, and
 * replicas each make a stripe of it. Its state is variables named "optimizer/SLOT/WEIGHT". */
#ifndef WF_OPTIM_OPTIMIZER_H
#define WF_OPTIM_OPTIMIZER_H

#include "src/optim/rhythm.h"
#include "src/optim/update.h"
#include "src/run/config.h"
#include "src/run/recorder.h"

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

/* What an optimizer is given. */
typedef struct {
    const wf_config *config;
    wf_value *const *weights;
    wf_value *const *gradients; /* over all the batches of a step */
    int count;
    /* Only an optimizer that looks at the model needs the rest. */
    wf_value *loss;      /* of one batch: a scalar */
    wf_value *step_loss; /* over all of them */
    wf_batches batches;
} wf_objective;

wf_rhythm wf_optimizer_rhythm(const wf_config *config);
/* Builds a step of the config's optimizer, with its clipping and weight decay, for each occasion
 * that its rhythm has. Errors go to the graph. */
void wf_optimizer_update(wf_graph *g, const wf_objective *objective,
                         wf_update updates[WF_OCCASIONS]);

#endif
