/* Distribution strategies: names for a mesh of one axis, and a layout that splits the batch. */
#ifndef WF_RUN_STRATEGY_H
#define WF_RUN_STRATEGY_H

#include "src/run/arrangement.h"

/* Up to a NULL. */
extern const char *const wf_strategy_names[];

/* Sets the mesh and layout that the strategy stands for, adds to the teamwork, and tells the
 * watcher. With no name it is "default". `threads` is that option, or 0. */
bool wf_strategy_apply(const wf_arrangement *asked, int threads, const wf_arranger *arranger,
                       const wf_watcher *watcher, wf_sharding *sharding, wf_error *err);
/* Gives a teamwork the name, and what follows from it. */
bool wf_strategy_recall(const char *name, wf_teamwork *teamwork, wf_error *err);
/* Fails if the teamwork has a strategy that the rest of it does not go with. */
bool wf_strategy_check(const wf_teamwork *teamwork, wf_error *err);

#endif
