/* Upcycling (Komatsuzaki et al. 2023): a pretrained model's feed-forward layers as experts. Each
 * starts as a copy of the layer and a token's gates sum to 1, so the function starts the same.
 *
 * The settings are wf_expert_settings and WF_SETTING_LAYER_PATTERN, in any config. */
#ifndef WF_MODELS_PRETRAINED_UPCYCLE_H
#define WF_MODELS_PRETRAINED_UPCYCLE_H

#include "src/models/pretrained/architecture.h"
#include "src/nn/feed_forward.h"
#include "src/run/config.h"

/* A new config of only those settings. */
wf_config *wf_upcycling_new(wf_error *err);
/* Refuses settings that would change the function, or do not suit a model of so many layers. */
bool wf_upcycling_check(const wf_config *config, int64_t layers, wf_error *err);

/* A line for people. */
void wf_upcycling_describe(const wf_config *config, int64_t layers, wf_text *text);
/* Gives `to` the settings of `from`, which may be NULL, where the user has given none. */
bool wf_upcycling_adopt(const wf_config *from, wf_config *to, wf_error *err);

/* The block `name`, which is "layerN/feed_forward": as "layerN/experts", if `f` gives it them.
 * `x` is of all positions, or of some along "pick". */
wf_value *wf_upcycled_block(const wf_forward *f, const char *name, wf_value *x,
                            const wf_feed_forward_spec *block);

typedef enum {
    WF_UPCYCLED_NOT,  /* it is no part of an expert layer */
    WF_UPCYCLED_COPY, /* it holds the variable `dense` once for each expert */
    WF_UPCYCLED_NEW,  /* a dense model has nothing like it, as it is a router's or a shared expert's
                       */
} wf_upcycled;

wf_upcycled wf_upcycled_origin(const char *variable, wf_phrase *dense);

/* A config file. That of a model with experts has their settings, and a model_type that the
 * transformers library refuses; that of any other is left as it is. */

/* From the file of a dense model. */
bool wf_upcycling_write(const wf_config *config, json_t *file, wf_error *err);
/* Back to that. `config` stays NULL if the model has no experts, and is the caller's to free. */
bool wf_upcycling_read(json_t *file, wf_config **config, wf_error *err);

#endif
