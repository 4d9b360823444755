/* The models of a study: a causal head (src/nn/causal.h) on an encoder, or on columns of features.
 * In evaluation they export each column of predictions as "output/NAME". */
#ifndef WF_MODELS_STUDY_MODELS_H
#define WF_MODELS_STUDY_MODELS_H

#include "src/models/tuning/objective.h"

/* Those without text. The others are those of wf_effects_objective. */
void wf_study_add_presets(wf_registry *presets);

#endif
