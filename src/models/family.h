/* Model families and their presets. A family only describes a forward graph: gradients, the
 * optimizer, sharding, evaluation and checkpoints are the trainer's. */
#ifndef WF_MODELS_FAMILY_H
#define WF_MODELS_FAMILY_H

#include "src/data/dataset.h"
#include "src/engine/engine.h"
#include "src/run/config.h"
#include "src/run/recorder.h"

enum { WF_WARNING_STEPS = 20 };

/* An input that a graph for training may read: the step, from 1, as a float64 scalar. */
#define WF_TRAINING_STEP "training/step"
/* Starts the names of state that only that graph has. Checkpoints hold it, but it is no part of the
 * trained model. */
#define WF_TRAINING_STATE "training/state/"

/* A run in training, between two steps. No driver is running. All of it is borrowed. */
typedef struct {
    wf_engine *engine;     /* has the weights; free what you load into it */
    const wf_graph *graph; /* for evaluation */
    const wf_recipe *recipe;
    const wf_config *config;
    const wf_dataset *data;
    uint64_t seed;
    int64_t step;
    const wf_recorder *recorder;
} wf_snapshot;

/* For a family whose models may start from something outside their settings, as a checkpoint. */
typedef struct {
    /* Finds it, attaches what the graphs need to the config, and fills the settings that it
     * decides. `data` is open, or NULL if the model is only planned. */
    bool (*settle)(wf_config *config, const wf_dataset *data, const wf_watcher *watcher,
                   wf_error *err);
    /* From such a config to a recipe that has its graphs, and back. */
    bool (*keep)(wf_recipe *recipe, const wf_config *config, const wf_watcher *watcher,
                 wf_error *err);
    bool (*recall)(wf_config *config, const wf_recipe *recipe, wf_error *err);
    /* Gives variables their first values, in a run that has no checkpoint. */
    bool (*give)(const wf_recipe *recipe, wf_engine *engine, wf_error *err);
    /* Adds the tensors with which `give` needs no file. */
    bool (*pack)(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err);
    const char *const *settings; /* that only a start reads, so no fork can change: WF_WORDS(...) */
    wf_variable_test *gives;     /* of a recipe: whether `give` sets a variable */
} wf_origin;

typedef struct wf_content wf_content;
typedef struct wf_own_runs wf_own_runs; /* train.h */

typedef struct {
    const char *name;
    const wf_settings *settings;      /* its own; those of the trainer and optimizer are added */
    const char *content;              /* that it learns from, a row of content.h: "clips" */
    const char *unit;                 /* of its work: "tokens", "frames" */
    const wf_settings *more_settings; /* optional: of a part that families share */
    int64_t (*units_per_example)(const wf_config *config);
    bool (*reads_pairs)(const wf_config *config); /* optional: in place of running text */
    const wf_content *own_content; /* optional: of that name, in place of the listed row */
    bool takes_experts;            /* it has wf_expert_settings besides */
    const wf_origin *origin;       /* optional */

    /* Builds the forward pass in `g`, whose real type is the setting `precision`, and leaves any
     * error there. Both graphs have the same variables, but for WF_TRAINING_STATE;
     * weights are the trainable ones, and those whose names end in "bias" or "scale" escape weight
     * decay. Inputs are fields of the data, with WF_BATCH of the setting `batch_size` first. The
     * trainer resizes the graphs to each bucket of the data, and reads these exports:
     *
     *   "loss"         in training: the scalar to minimise, auxiliary terms included
     *   "task_loss"    in evaluation: [batch], each example's own; logged as eval/loss
     *   "weight"       optional: [batch], the real units (tokens) that each example's loss is a
     *                  mean over; in training their sum will do. Batches count by it when they are
     *                  accumulated or evaluated. Without it, all examples count alike.
     *   "metric/NAME"  optional: a scalar or [batch], whose mean by that weight is logged as
     *                  NAME at each step of training, or as eval/NAME at each evaluation
     *   "scores/..."   optional, in evaluation: figures that are no means (src/nn/scores.h)
     *
     * In training these are optional too:
     *
     *   "gauge/NAME"       a vector of counts, summed over a step's batches
     *   "update/VARIABLE"  the next value of a variable that is not trainable. It is written with
     *                      the weights; if a step has several batches, it is their mean by weight.
     *   "warning/TEXT"     a scalar. If it is above 0 for WF_WARNING_STEPS in a row, or for all
     *                      of a shorter run, the user is told TEXT, once.
     *   "learns/TEXT"      a weight. The same, if its gradient is all zeros for so long.
     *   "start/VARIABLE"   written before the first step of a run or a resumption, from that step's
     *                      whole batch. Each sees what earlier exports have set. To be set only
     *                      once, it must depend on a flag that is started after it.
     *   "notice/TEXT"      if an element of it is above 0 at that time, the user is told TEXT.
     *
     * Others are saved too. src/decode/rewrite.h says what decoding needs. */
    void (*build)(wf_graph *g, const wf_config *config, bool training);

    /* Optional: records media or metrics. Called just before each checkpoint, except one that is
     * forced by an interruption or a failure. */
    bool (*summarize)(const wf_snapshot *snapshot, wf_error *err);
    /* Optional: the same after each evaluation, and costing no more than that. */
    bool (*sample)(const wf_snapshot *snapshot, wf_error *err);
    /* Optional: as a content's `suggest` (content.h), on the config that that has left. */
    bool (*suggest)(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err);
    /* Optional: a figure to beat, which depends only on the data and on eval_examples. It is
     * measured once, and logged with each evaluation. */
    struct {
        const char *metric;
        bool (*measure)(const wf_snapshot *snapshot, double *value, wf_error *err);
    } baseline;
    /* Optional, for a family whose runs are not of the kind "train". Its `build` then serves only
     * to plan and arrange them. */
    const wf_own_runs *own_runs;
} wf_family;

extern const wf_settings wf_trainer_settings;
/* The same without epochs, eval_examples and early stopping, for a learner that has no data set. */
extern const wf_settings wf_dataless_trainer_settings;

/* These settings are in every config, and a preset may set them:
 *
 *   batch_size  precision  epochs  train_steps  eval_every  eval_examples  checkpoint_every
 *   optimizer (adam, adamw, ...)  learning_rate  learning_rate_schedule  learning_rate_floor
 *   warmup_steps  warmup_proportion  decay_steps  beta1  beta2  epsilon  momentum  weight_decay
 *   layer_decay  clip_grad_norm
 *
 * The schedule "linear_warmup*linear_decay" rises for warmup_steps, and falls over the last
 * decay_steps of train_steps. */
typedef struct {
    const char *name;
    const char *help;
    const wf_family *family;
    const char *settings; /* an override string */
} wf_preset;

/* The rows are wf_preset. Built-in ones are listed in presets.c. */
wf_registry *wf_presets(void);
/* One of those, or of those for networks that users write (traced.h). */
const wf_preset *wf_preset_find(const char *name, wf_error *err);
/* A new config with the values of the named preset. */
wf_config *wf_preset_config(const char *name, wf_error *err);
/* The preset of a config that wf_preset_config made. */
const wf_preset *wf_config_preset(const wf_config *config);
/* Whether the setting early_stopping is in force. */
bool wf_stops_early(const wf_config *config);
/* The most devices that a batch can keep busy. */
int64_t wf_devices_for_batch(const wf_config *config);
/* A new copy, which the family's origin has settled if it has one. */
wf_config *wf_model_settle(const wf_config *config, const wf_dataset *data,
                           const wf_watcher *watcher, wf_error *err);
/* A new graph: the family's forward pass under these settings. */
wf_graph *wf_model_build(const wf_config *config, bool training, wf_error *err);
/* The same in two halves, for a forward pass that needs more than settings. The first gives an
 * empty graph of their precision. The second returns it, or frees it if it has an error. */
wf_graph *wf_model_begin(const wf_config *config, wf_error *err);
wf_graph *wf_model_finish(wf_graph *g, wf_error *err);

#endif
