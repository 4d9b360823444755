/* Keeping some of a model's variables as they are. A frozen weight is not trainable, so it gets no
 * gradient, no decay and no state in the optimizer; and a frozen state gets no update. */
#ifndef WF_MODELS_FREEZING_H
#define WF_MODELS_FREEZING_H

#include "src/graph/graph.h"
#include "src/run/config.h"

/* An export "part/NAME" gives a name to all the variables that its value depends on. */
#define WF_PART_PREFIX "part/"

/* Whether `name` is the pattern or is under it, or starts as a pattern does that ends in '*'. */
bool wf_freezes(const char *pattern, const char *name);
/* A new graph, in which what the patterns name is frozen. It is an error if one names nothing, or
 * if they leave no weight to train. */
wf_graph *wf_graph_freeze(const wf_graph *g, const char *const *patterns, int count, wf_error *err);
/* The same by the setting `freeze`. It takes over `g`, which may be NULL, and may return it. */
wf_graph *wf_freeze_as_set(wf_graph *g, const wf_config *config, wf_error *err);

#endif
