/* Optimizers. An update is more nodes in the graph, so it is split like everything else, and
 * replicas each make a stripe of it. Its state is variables named "optimizer/SLOT/WEIGHT". */
#ifndef WF_OPTIM_OPTIMIZER_H
#define WF_OPTIM_OPTIMIZER_H

#include "src/optim/rhythm.h"
#include "src/optim/update.h"
#include "src/run/config.h"
#include "src/run/recorder.h"

extern const wf_settings wf_optimizer_settings;
extern const wf_settings wf_kfac_settings;
/* For presets: how BERT and XLNet were trained, but for the rate and the warm-up. */
#define WF_BERT_OPTIMIZER                                              \
    "optimizer=adamw,epsilon=1e-6,weight_decay=0.01,clip_grad_norm=1," \
    "learning_rate_schedule=linear_warmup*bert_decay"
#define WF_XLNET_OPTIMIZER                                          \
    "optimizer=adamw,epsilon=1e-8,weight_decay=0,clip_grad_norm=1," \
    "learning_rate_schedule=linear_warmup*xlnet_decay"
/* Of the settings that only a learning rate gives an effect. */
extern const wf_condition wf_with_rate;

/* Whether the setting `optimizer` is adam or adamw. */
bool wf_optimizer_is_adam(const wf_config *config);
/* Whether decay shrinks the weights directly, rather than by way of their gradients. */
bool wf_optimizer_decouples(const wf_config *config);
/* Refuses settings that do not go together. */
bool wf_optimizer_check(const wf_config *config, wf_error *err);
/* Gives the rate, the schedule and the clipping the optimizer's own defaults, unless the user has
 * chosen them, and tells of that. `parent` is NULL, or the config that this one is forked from. */
bool wf_optimizer_suit(wf_config *config, const wf_config *parent, const wf_watcher *watcher,
                       wf_error *err);
/* Whether state of the same names and shapes means the same under both configs. */
bool wf_optimizer_can_go_on(const wf_config *before, const wf_config *after);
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
    const void *model; /* what it has made of the graph */
} wf_objective;

wf_rhythm wf_optimizer_rhythm(const wf_config *config);
/* Lets the optimizer read the forward graph, before any gradient is taken. Only the config and the
 * loss need be set. It may replace the loss, and the graph's exports, by equal values. */
void wf_optimizer_study(wf_graph *g, wf_objective *objective);
/* Builds a step of the config's optimizer, with its clipping and weight decay, for each occasion
 * that its rhythm has. Errors go to the graph. */
void wf_optimizer_update(wf_graph *g, const wf_objective *objective,
                         wf_update updates[WF_OCCASIONS]);

#endif
