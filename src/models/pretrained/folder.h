/* A Hugging Face model folder: its config file and its safetensors, checked against each other.
 * Or the like in memory, from a run. */
#ifndef WF_MODELS_PRETRAINED_FOLDER_H
#define WF_MODELS_PRETRAINED_FOLDER_H

#include "src/engine/engine.h"
#include "src/models/pretrained/architecture.h"
#include "src/models/pretrained/weight_files.h"
#include "src/run/config.h"

#define WF_MODEL_CONFIG "config.json"

/* Start from {0}, and clear it whatever the outcome. Read-only. */
typedef struct {
    char *name; /* as the user gave it */
    char *path; /* of the folder, which also has the tokenizer's files; NULL in memory */
    json_t *config;
    const wf_architecture *architecture;
    wf_model_sizes sizes;
    bool has[WF_HEAD_COUNT]; /* whether it has a head's weights */
    wf_config *experts;      /* NULL unless it is upcycled */
    bool stores_experts;     /* in its files; else they start as copies of its layers */
    wf_weight_files weights; /* none in memory */
    wf_bundle held;          /* in their place: variables by name */
} wf_model_folder;

/* `name` is as for wf_hub_find. Reads no weight yet. */
bool wf_model_folder_open(wf_model_folder *folder, const char *name, wf_error *err);
/* One in memory. It copies the config, and takes references to the weights, which must not change.
 */
bool wf_model_folder_hold(wf_model_folder *folder, const char *name, const json_t *config,
                          const wf_bundle *weights, wf_error *err);
void wf_model_folder_clear(wf_model_folder *folder);

/* Fails, naming the heads that it has, unless it has this one. */
bool wf_model_folder_require(const wf_model_folder *folder, wf_head head, wf_error *err);
/* "masked_lm, pooled, hidden": the most specific first. */
wf_phrase wf_model_folder_heads(const wf_model_folder *folder);
/* The first of those. */
wf_head wf_model_folder_main_head(const wf_model_folder *folder);
/* The name of a class, from 0: that of the config's id2label, or else "LABEL_0". */
wf_phrase wf_model_folder_label(const wf_model_folder *folder, int64_t label);

/* A dense model may start one that has experts (upcycle.h). It then has nothing for a variable that
 * is new, and an expert's source is the variable of its layer. Any other is its own source. */
bool wf_model_folder_is_new(const wf_model_folder *folder, const char *variable);
wf_phrase wf_model_folder_source(const wf_model_folder *folder, const char *variable);

/* Fails, naming the tensor, unless the folder has one of the right shape for each variable. */
bool wf_model_folder_check(const wf_model_folder *folder, const wf_graph *g, wf_error *err);
bool wf_model_folder_check_variable(const wf_model_folder *folder, const wf_value *variable,
                                    wf_error *err);
/* A new float32 tensor with a variable's weights, from a folder that is not in memory. */
wf_tensor *wf_model_folder_tensor(const wf_model_folder *folder, const wf_value *variable,
                                  wf_error *err);
/* Reads one of the engine's real variables onto its devices. A table goes a piece at a time. */
bool wf_model_folder_read(const wf_model_folder *folder, wf_engine *engine, int variable,
                          wf_error *err);
/* The same on all the cores, for those that are `wanted`, by their index; NULL wants all. */
bool wf_model_folder_read_all(const wf_model_folder *folder, wf_engine *engine, const bool *wanted,
                              wf_error *err);

#endif
