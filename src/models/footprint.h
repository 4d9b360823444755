/* Whether training fits in memory, and what to change if it does not. */
#ifndef WF_MODELS_FOOTPRINT_H
#define WF_MODELS_FOOTPRINT_H

#include "src/engine/engine.h"
#include "src/run/config.h"

/* Fails, with the figures and the remedies that apply, if `need` is more than `available` bytes.
 * `g` is the model's forward graph. */
bool wf_check_footprint(const wf_memory_need *need, int64_t available, const wf_graph *g,
                        const wf_config *config, wf_error *err);

#endif
