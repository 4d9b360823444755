/* Putting the weights of a stored run on devices, to use the model rather than to train it. */
#ifndef WF_MODELS_PLACING_H
#define WF_MODELS_PLACING_H

#include "src/engine/engine.h"
#include "src/run/recipe.h"

/* A new engine with the checkpoint's values for the variables of `graph`. If only one of `mesh` and
 * `layout` is NULL, it is chosen as for training. If both are, a model whose weights were split is
 * split alike, and any other gets as many cores as a batch of `rows` can keep busy. If that is one,
 * the cores share the heads and the feed-forward units of a model that is large enough. */
wf_engine *wf_place_model(const wf_graph *graph, const wf_recipe *recipe,
                          const wf_bundle *checkpoint, const char *mesh, const char *layout,
                          int64_t rows, wf_error *err);

/* Two of those choices. The first shares the heads and the feed-forward units among the cores, if
 * the model is large enough, and says whether it did. The second refuses a rule with no effect. */
bool wf_split_layers(wf_sharding *sharding, const wf_graph *g);
bool wf_split_as_given(wf_sharding *sharding, const wf_graph *g, const char *mesh,
                       const char *layout, int64_t rows, wf_error *err);

/* Whether its layout splits no weight, and something besides the batch: positions, that is.
 * A step of decoding has only one, so those devices would repeat each other's work. */
bool wf_splits_only_positions(const wf_engine *engine, const wf_graph *graph);
/* Adds an engine's values for the variables of `graph`, with `prefix` before each name. */
bool wf_copy_weights(wf_engine *from, const wf_graph *graph, const char *prefix, wf_bundle *weights,
                     wf_error *err);
/* A new engine with the other's values for the variables of `graph`, and as many of its devices as
 * a batch of `rows` can keep busy. It is in this process alone, wherever the other lies. */
wf_engine *wf_place_by_batch(wf_engine *from, const wf_graph *graph, int64_t rows, wf_error *err);

#endif
