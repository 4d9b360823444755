/* A run's model, made ready to decode from its recipe and a checkpoint. */
#ifndef WF_MODELS_TEXT_MODEL_H
#define WF_MODELS_TEXT_MODEL_H

#include "src/decode/decode.h"

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    wf_graph *graph;
    wf_vocab *vocab;
    wf_engine *engine; /* once it is placed */
} wf_text_model;

bool wf_text_model_open(wf_text_model *model, const wf_recipe *recipe, wf_error *err);
/* Puts the weights on a mesh, as placing.h does. */
bool wf_text_model_place(wf_text_model *model, const wf_recipe *recipe, const wf_bundle *checkpoint,
                         const char *mesh, const char *layout, int64_t searches, wf_error *err);
void wf_text_model_clear(wf_text_model *model);

/* All the steps for one input: adds its first output to `text`. `options` is an override string. */
bool wf_train_decode(const wf_recipe *recipe, const wf_bundle *checkpoint, const char *input,
                     const char *options, wf_text *text, wf_error *err);

#endif
