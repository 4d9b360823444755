/* The settings of expert layers, and what follows from several of them together. */
#ifndef WF_MODELS_EXPERT_SETTINGS_H
#define WF_MODELS_EXPERT_SETTINGS_H

#include "src/nn/router.h"
#include "src/run/config.h"

extern const wf_settings wf_expert_settings;

/* Whether num_experts is above 0, and that as what another setting needs. */
bool wf_has_experts(const wf_config *config);
extern const wf_condition wf_with_experts;

/* Refuses settings that are each in range, but do not go together. */
bool wf_expert_settings_check(const wf_config *config, wf_error *err);

/* A row for a model with a stack of layers, which count from 0. */
#define WF_SETTING_LAYER_PATTERN                                                              \
    {                                                                                         \
        "layer_pattern", WF_SETTING_STRING, "e",                                              \
            "Which layers are dense (d) and which have experts (e), repeated up each stack.", \
            .check = wf_layer_pattern_check, .needs = &wf_with_experts                        \
    }
bool wf_layer_pattern_check(const char *text, wf_error *err);
bool wf_layer_has_experts(const wf_config *config, int64_t layer);
/* Refuses a pattern that is longer than the highest stack, or gives no layer experts. */
bool wf_layer_pattern_fits(const wf_config *config, int64_t layers, wf_error *err);

const wf_router *wf_config_router(const wf_config *config);
/* All that the settings say of a router's spec. Outside training, a `causal` stack has no capacity,
 * and any other has one only if it is each sequence's own. */
wf_router_spec wf_config_router_spec(const wf_config *config, bool training, bool causal);

#endif
