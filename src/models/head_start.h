/* Starting a model from weights that another has learned. The recipe keeps those that it takes. */
#ifndef WF_MODELS_HEAD_START_H
#define WF_MODELS_HEAD_START_H

#include "src/engine/engine.h"
#include "src/run/run.h"

/* An option of such a recipe: the digest of those weights. */
#define WF_HEAD_START "init_digest"

/* Adds to a recipe, which has its graphs, the `weights` whose names its model has. It is an error
 * if there are none, or if one has another shape. The watcher hears which start afresh. */
bool wf_head_start_keep(wf_recipe *recipe, const wf_bundle *weights, const wf_watcher *watcher,
                        wf_error *err);
/* Gives them to the engine's variables, in place of their initial values. */
bool wf_head_start_give(const wf_recipe *recipe, wf_engine *engine, wf_error *err);

/* A new reference to the tensor of a variable's name, in its type and order of dimensions. Fails if
 * there is none, or the shapes disagree. */
wf_tensor *wf_weight_among(const wf_value *variable, const wf_bundle *weights, wf_error *err);

#endif
