/* The settings of the transformer family, and what follows from several of them together. */
#ifndef WF_MODELS_TRANSFORMER_SETTINGS_H
#define WF_MODELS_TRANSFORMER_SETTINGS_H

#include "src/run/config.h"

extern const wf_settings wf_transformer_settings;

typedef enum { WF_DECODER, WF_ENCODER } wf_stack_kind;

/* The letters of a sequence of steps around a block. */
enum { WF_STEP_NORM = 'n', WF_STEP_DROPOUT = 'd', WF_STEP_ADD = 'a' };

/* Refuses settings that are each in range, but do not go together. */
bool wf_transformer_check(const wf_config *config, wf_error *err);

/* 0 for the encoder of a model that has none. */
int64_t wf_transformer_layers(const wf_config *config, wf_stack_kind stack);
/* The most tokens that the stack sees. */
int64_t wf_transformer_length(const wf_config *config, wf_stack_kind stack);
int64_t wf_transformer_head_depth(const wf_config *config);
/* The steps before each block, and after it. They last as long as the process. */
const char *wf_transformer_steps_before(const wf_config *config);
const char *wf_transformer_steps_after(const wf_config *config);

#endif
