/* A recipe and its data: the settings that the data decides, where it is, and its digest. */
#include "src/models/content.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "src/run/plugins.h"

wf_dataset *wf_train_data(const wf_config *config, const char *source, wf_error *err)
{
    const wf_content *content = wf_content_of(config);
    return content->open ? content->open(config, source, err)
                         : wf_dataset_open(source, content->name, err);
}

/* Adds each change to `told`. */
static bool take_suggestions(wf_config *decided, const wf_config *asked, json_t *values,
                             wf_text *told, wf_error *err)
{
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at)) {
        const char *name = json_object_iter_key(at);
        wf_error absent;
        const int index = wf_config_find(asked, name, &absent);
        if (index < 0 || wf_setting_is_given(asked, name) || !wf_config_has_effect(asked, index))
            continue;
        if (!wf_config_assign_json(decided, name, json_object_iter_value(at), err)) {
            wf_error_prefix(err, "the data does not suit the model");
            return false;
        }
        if (wf_config_differs(decided, asked, index))
            wf_text_add(told, "%s%s=%s", told->length > 0 ? "," : "", name,
                        wf_config_text(decided, index).text);
    }
    return true;
}

/* Of the same sort as the config's: one that starts from a checkpoint, or one that cannot. */
static const wf_preset *preset_for(const wf_config *config, const char *content)
{
    const wf_registry *presets = wf_presets();
    for (int i = 0; i < presets->count; i++) {
        const wf_preset *preset = presets->rows[i];
        if (wf_same(preset->family->content, content) &&
            preset->family->origin == wf_config_preset(config)->family->origin)
            return preset;
    }
    return NULL;
}

static bool check_content(const wf_config *config, const wf_dataset *data, wf_error *err)
{
    const wf_content *content = wf_content_of(config);
    if (wf_same(data->kind->content, content->name))
        return true;
    wf_error_set(err, WF_FAILED, "the data '%s' holds %s, but this model learns from %s",
                 data->source, data->kind->content, content->name);
    const wf_preset *other = preset_for(config, data->kind->content);
    if (other)
        wf_error_append(err, "; use a preset such as %s", other->name);
    return false;
}

static bool decide(wf_config *decided, const wf_config *asked, const wf_dataset *data,
                   const wf_watcher *watcher, wf_error *err)
{
    const wf_content *content = wf_content_of(asked);
    const wf_family *family = wf_config_preset(asked)->family;
    json_t *values = json_object();
    wf_text told = {0};
    bool ok = (!content->suggest || content->suggest(data, decided, values, err)) &&
              take_suggestions(decided, asked, values, &told, err);
    json_object_clear(values);
    ok = ok && (!family->suggest || family->suggest(data, decided, values, err)) &&
         take_suggestions(decided, asked, values, &told, err);
    if (ok && told.length > 0)
        wf_watcher_note(watcher, false, "to suit the data: %s", wf_text_string(&told));
    wf_text_clear(&told);
    json_decref(values);
    return ok;
}

wf_config *wf_saved_decide(const wf_config *config, const wf_dataset *data,
                           const wf_watcher *watcher, wf_error *err)
{
    wf_config *decided =
        check_content(config, data, err) ? wf_model_settle(config, data, watcher, err) : NULL;
    if (decided && decide(decided, config, data, watcher, err))
        return decided;
    wf_config_free(decided);
    return NULL;
}

bool wf_saved_keep_data(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                        const wf_watcher *watcher, wf_error *err)
{
    const wf_content *content = wf_content_of(config);
    const wf_origin *origin = wf_config_preset(config)->family->origin;
    return wf_recipe_set(&recipe->data, data->source, err) &&
           wf_recipe_set(&recipe->data_digest, wf_dataset_digest(data).text, err) &&
           (!origin || origin->keep(recipe, config, watcher, err)) &&
           (!data->in_memory || content->pack(data, recipe, config, &recipe->tensors, err)) &&
           (!content->keep || content->keep(recipe, config, data, watcher, err));
}

static wf_dataset *reopen(const wf_recipe *recipe, const char *content, wf_error *err)
{
    if (wf_dataset_is_packed(&recipe->tensors))
        return wf_dataset_unpack(recipe->data, content, &recipe->tensors, err);
    wf_dataset *data = wf_dataset_open(recipe->data, content, err);
    if (!data && recipe->data[0] == '/' && !wf_source_exists(recipe->data))
        wf_error_set(err, WF_FAILED,
                     "the run's data is no longer at '%s'; say where it is with --data",
                     recipe->data);
    else if (!data && recipe->data[0] != '/')
        wf_recipe_blame_plugins(recipe, err);
    return data;
}

wf_dataset *wf_saved_source(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_dataset *data = reopen(recipe, wf_content_of(config)->name, err);
    if (!data || wf_same(wf_dataset_digest(data).text, recipe->data_digest))
        return data;
    wf_error_set(err, WF_FAILED,
                 "the data '%s' has changed since the run began (it was %s, and is %s); put the "
                 "original back, or start a new run",
                 recipe->data, recipe->data_digest, wf_dataset_digest(data).text);
    wf_dataset_free(data);
    return NULL;
}

/* If rank 0 has a complaint too, the user hears only that. So this one is about this machine. */
static wf_dataset *open_own_copy(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_dataset *data = reopen(recipe, wf_content_of(config)->name, err);
    if (data && wf_same(wf_dataset_digest(data).text, recipe->data_digest))
        return data;
    if (data)
        wf_error_set(err, WF_FAILED,
                     "the data '%s' is not the same as on rank 0 (%s here, %s there)", recipe->data,
                     wf_dataset_digest(data).text, recipe->data_digest);
    else if (recipe->data[0] == '/' && !wf_source_exists(recipe->data))
        wf_error_set(err, WF_FAILED, "there is no data at '%s'", recipe->data);
    if (err->status != WF_INTERRUPTED)
        wf_error_append(err, "; each rank reads the data itself, so put the same files at that "
                             "path on every machine");
    wf_dataset_free(data);
    return NULL;
}

/* Takes over the data, which may be NULL. */
static wf_dataset *make_ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                              const wf_watcher *watcher, wf_error *err)
{
    const wf_content *content = wf_content_of(config);
    if (data && (!content->ready || content->ready(data, recipe, config, watcher, err)))
        return data;
    wf_dataset_free(data);
    return NULL;
}

wf_dataset *wf_saved_data(const wf_recipe *recipe, const wf_config *config,
                          const wf_watcher *watcher, wf_error *err)
{
    return make_ready(wf_saved_source(recipe, config, err), recipe, config, watcher, err);
}

wf_dataset *wf_data_of_run(const wf_run *run, wf_error *err)
{
    const bool leads = wf_ranks_index(run->ranks) == 0;
    wf_dataset *data = (leads ? wf_saved_source : open_own_copy)(run->recipe, run->settings, err);
    return make_ready(data, run->recipe, run->settings, run->watcher, err);
}

bool wf_train_pack_data(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    wf_dataset *data = config ? wf_saved_source(recipe, config, err) : NULL;
    const wf_origin *origin = data ? wf_config_preset(config)->family->origin : NULL;
    const bool ok = data &&
                    (data->kind->generated ||
                     wf_content_of(config)->pack(data, recipe, config, tensors, err)) &&
                    (!origin || origin->pack(recipe, tensors, err));
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}

bool wf_saved_move_data(wf_recipe *recipe, const char *path, wf_error *err)
{
    if (wf_dataset_is_packed(&recipe->tensors))
        return wf_fail_as(err, WF_BAD_USAGE, "the run has its data in the store; give it none");
    wf_config *config = wf_train_config(recipe, err);
    wf_dataset *data = config ? wf_train_data(config, path, err) : NULL;
    const bool ok = data && wf_recipe_set(&recipe->data, data->source, err);
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}
