/* What a run on clips or images knows of its data, even when that is gone. */
#ifndef WF_MODELS_PICTURE_CONTENT_H
#define WF_MODELS_PICTURE_CONTENT_H

#include "src/data/pictures/set.h"
#include "src/run/config.h"
#include "src/run/recipe.h"

/* The rate of the frames that the model learned from: that of its clips, over frame_step. */
double wf_train_fps(const wf_recipe *recipe);
/* How many classes its images had; 0 for none. */
const json_t *wf_train_class_names(const wf_recipe *recipe);
int64_t wf_train_class_count(const wf_recipe *recipe);
/* Borrowed from the recipe; NULL for a label that the data did not have. */
const char *wf_train_class_name(const wf_recipe *recipe, int64_t label);

/* Which frames of each clip the settings of a model of clips take. */
wf_trim wf_config_trim(const wf_config *config);

#endif
