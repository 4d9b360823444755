/* What a text model has besides its settings. It is attached to its config, and a recipe keeps it.
 *
 * As JSON, each member optional:
 *
 *   name      what init_checkpoint was
 *   file      the checkpoint's config file
 *   path      of its folder; without one, the weights are among the tensors
 *   specials  the id of each wf_special
 *   digest    in a recipe, that of the weights
 *   taken     in a recipe, the variables that start from the checkpoint
 *
 * The tensors are the vocabulary's, and any weights under WF_ORIGIN_WEIGHTS. */
#ifndef WF_MODELS_TUNING_ORIGIN_H
#define WF_MODELS_TUNING_ORIGIN_H

#include "src/models/tuning/objective.h"

#define WF_ORIGIN_OPTION "origin"
#define WF_ORIGIN_WEIGHTS "origin/"

static inline wf_phrase wf_origin_name(const char *variable)
{
    return wf_format(WF_ORIGIN_WEIGHTS "%s", variable);
}

/* A member of what is attached. Borrowed, or NULL. */
const json_t *wf_origin_member(const wf_config *config, const char *name);
void wf_origin_specials(const wf_config *config, int32_t specials[WF_SPECIALS]);

/* Gives the settings that the user has not given the values of the checkpoint's file. Fails if one
 * that was given would change the weights' shapes. */
bool wf_origin_adopt_sizes(wf_config *config, wf_error *err);

/* Members of wf_tuning_origin. */
bool wf_origin_keep(wf_recipe *recipe, const wf_config *config, const wf_watcher *watcher,
                    wf_error *err);
bool wf_origin_gives(const void *recipe, const char *name);
bool wf_origin_give(const wf_recipe *recipe, wf_engine *engine, wf_error *err);
bool wf_origin_pack(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err);

#endif
