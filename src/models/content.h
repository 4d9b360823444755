/* What a model can learn from, and what a run does with data of each content. */
#ifndef WF_MODELS_CONTENT_H
#define WF_MODELS_CONTENT_H

#include "src/models/family.h"
#include "src/run/recipe.h"

struct wf_content {
    const char *name; /* "text", "pairs", "clips", "images" or "tensors" */
    const wf_settings
        *settings; /* optional: every config of a family that learns from it has them */
    /* Optional: adds to an object the values that the data would give to settings. A setting that
     * the config lacks, or that the user has given, is then passed over. */
    bool (*suggest)(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err);
    /* Optional: adds to a recipe what a run must know of its data when that is gone. */
    bool (*keep)(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                 const wf_watcher *watcher, wf_error *err);
    /* Optional: makes data that was just opened able to give examples to the recipe's graphs. */
    bool (*ready)(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err);
    /* Adds the tensors from which wf_dataset_unpack makes data that gives the same examples. */
    bool (*pack)(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                 wf_bundle *tensors, wf_error *err);
    bool recasts; /* `ready` makes the data another kind, so only then can it be checked */
    /* Optional: makes the data that the user names, in place of wf_dataset_open. */
    wf_dataset *(*open)(const wf_config *config, const char *source, wf_error *err);
};

extern const wf_content wf_text_content;
/* The same for a family that has kept a vocabulary itself. */
extern const wf_content wf_tokenized_text_content;
extern const wf_content wf_pairs_content;
extern const wf_content wf_clips_content;
extern const wf_content wf_images_content;
extern const wf_content wf_tensors_content;

/* The `keep` and `pack` of wf_tokenized_text_content, for others that read running text. */
bool wf_text_warn(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                  const wf_watcher *watcher, wf_error *err);
bool wf_text_pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  wf_bundle *tensors, wf_error *err);

/* A wrong name is a bug. */
const wf_content *wf_content_named(const char *name);
const wf_content *wf_family_content(const wf_family *family);
/* That which the config's model learns from. */
const wf_content *wf_content_of(const wf_config *config);
/* Whether the config has the setting, and the user has given it a value. */
bool wf_setting_is_given(const wf_config *config, const char *name);

#endif
