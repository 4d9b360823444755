/* Training a model of any family: making its recipe, running it, and using what it leaves.
 *
 *     config = wf_preset_config("moe_tiny", err);
 *     data = wf_train_data(config, "plays.txt", err);
 *     wf_train_recipe(&recipe, config, data, &options, watcher, err);
 *     wf_run_execute(&(wf_run){.recipe = &recipe, .recorder = recorder, .watcher = watcher}, err);
 *
 * A watcher may always be NULL. */
#ifndef WF_MODELS_TRAIN_H
#define WF_MODELS_TRAIN_H

#include "src/data/vocab.h"
#include "src/models/family.h"
#include "src/run/arrangement.h"
#include "src/run/run.h"

/* Start from {0}. */
typedef struct {
    int64_t steps;            /* the step to reach; 0 for the setting train_steps */
    int64_t checkpoint_every; /* 0 for the setting of that name */
    wf_arrangement where;
    uint64_t seed;
    const char *name;             /* may be NULL */
    const char *source;           /* the command or lines typed; may be NULL */
    const wf_bundle *initial;     /* weights to start from, where their names match; may be NULL */
    wf_machine_changes elsewhere; /* only for a plan: a machine other than this one */
} wf_train_options;

/* "train", for wf_run_kinds. It computes from the recipe's saved graphs, from the start or from a
 * checkpoint made on any mesh, and refuses data that has changed. The rate at a step depends only
 * on the settings, so raising recipe->steps and resuming gives the bits of one longer run. */
extern const wf_run_kind wf_train_kind;

/* What a family has instead, if its runs are of another kind. */
struct wf_own_runs {
    const wf_run_kind *kind;
    const wf_settings *const *tables; /* all of its config's, the trainer's among them */
    int table_count;
    /* Fills the settings that follow from others and from the data. */
    bool (*settle)(wf_config *config, const wf_dataset *data, const wf_watcher *watcher,
                   wf_error *err);
    /* Gives a recipe, which has those settings, its data and its usual steps. */
    bool (*keep)(wf_recipe *recipe, const wf_config *config, const wf_dataset *data, wf_error *err);
};

/* Opens a path or a built-in name as the kind of data that the config's family learns from. */
wf_dataset *wf_train_data(const wf_config *config, const char *source, wf_error *err);

/* Fills `recipe`, which must be {0} and is so again on failure. It borrows nothing. The watcher
 * hears of choices made for the user, and of changed settings that have no effect. */
bool wf_train_recipe(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                     const wf_train_options *options, const wf_watcher *watcher, wf_error *err);
/* Arranges such a recipe again, to resume it, as wf_arrange_recipe does. */
bool wf_train_arrange(wf_recipe *recipe, const wf_arrangement *asked, const wf_watcher *watcher,
                      wf_error *err);

/* The plan (src/engine/plan.h) of the program that each step of training runs, with an estimate,
 * and as "search" the wf_ranking of any. Of the options it reads `where` and `elsewhere`. Returns a
 * new reference. */
json_t *wf_train_plan(const wf_config *config, const wf_train_options *options,
                      const wf_watcher *watcher, wf_error *err);
/* How many numbers are learned, or -1 if the settings make no model. */
int64_t wf_train_parameter_count(const wf_config *config, wf_error *err);

/* These take a recipe of any kind, and fail unless it is "train". */

/* A new config with the settings that the run began with. */
wf_config *wf_train_config(const wf_recipe *recipe, wf_error *err);
/* Whether the run stops early, so that its model is its best checkpoint and not its latest. */
bool wf_train_seeks_best(const wf_recipe *recipe);
/* Adds the model's variables to `weights`: a checkpoint without the optimizer's state. */
bool wf_train_weights(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *weights,
                      wf_error *err);
/* A new copy of its vocabulary. Fails unless the model is one of text. */
wf_vocab *wf_train_vocab(const wf_recipe *recipe, wf_error *err);
/* Adds the tensors in which a recipe holds its own data, unless that is generated. */
bool wf_train_pack_data(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err);

#endif
