/* Finding what a text model starts from: a checkpoint's config file, and a vocabulary. */
#include "src/models/tuning/origin.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/texts.h"
#include "src/models/pretrained/hub.h"
#include "src/models/pretrained/upcycle.h"
#include "src/run/run.h"

/* How the names of the tensors begin that wf_vocab_save adds. */
#define VOCABULARY "vocabulary"

const json_t *wf_origin_member(const wf_config *config, const char *name)
{
    const wf_bundle *tensors;
    return json_object_get(wf_config_attached(config, &tensors), name);
}

void wf_origin_specials(const wf_config *config, int32_t specials[WF_SPECIALS])
{
    const json_t *ids = wf_origin_member(config, "specials");
    for (size_t role = 0; role < WF_SPECIALS; role++)
        specials[role] = (int32_t)json_integer_value(json_array_get(ids, role));
}

wf_vocab *wf_tuning_vocab(const wf_config *config, wf_error *err)
{
    const wf_bundle *tensors;
    if (json_object_get(wf_config_attached(config, &tensors), "specials"))
        return wf_vocab_load(tensors, err);
    wf_error_set(err, WF_FAILED, "the model has no vocabulary until it is given data");
    return NULL;
}

/* What is to be attached. */
typedef struct {
    json_t *json;
    wf_bundle tensors;
} draft;

static bool attach(wf_config *config, draft *d, bool ok, wf_error *err)
{
    ok = ok && (d->json || wf_fail(err, "out of memory")) &&
         wf_config_attach(config, d->json, &d->tensors, err);
    json_decref(d->json);
    wf_bundle_clear(&d->tensors);
    return ok;
}

static bool add_vocab(draft *d, const wf_vocab *vocab, wf_error *err)
{
    json_t *ids = json_array();
    for (wf_special role = 0; role < WF_SPECIALS; role++)
        json_array_append_new(ids, json_integer(wf_vocab_special(vocab, role)));
    return (json_object_set_new(d->json, "specials", ids) == 0 || wf_fail(err, "out of memory")) &&
           wf_vocab_save(vocab, &d->tensors, err);
}

static bool copy_tensors(const wf_bundle *from, const char *prefix, wf_bundle *to, wf_error *err)
{
    for (int64_t i = 0; i < from->count; i++)
        if (wf_starts_with(from->items[i].name, prefix) &&
            !wf_bundle_put(to, from->items[i].name, from->items[i].tensor, err))
            return false;
    return true;
}

/* Checkpoints */

static bool attach_folder(wf_config *config, const char *name, wf_error *err)
{
    wf_model_folder folder = {0};
    const bool opened = wf_model_folder_open(&folder, name, err);
    char *path = opened ? realpath(folder.path, NULL) : NULL;
    draft d = {json_pack("{sssOss}", "name", name, "file", folder.config, "path", path)};
    const bool ok = opened && (d.json || wf_fail(err, "the path of '%s' is not UTF-8", name)) &&
                    wf_upcycling_adopt(folder.experts, config, err);
    free(path);
    wf_model_folder_clear(&folder);
    return attach(config, &d, ok, err);
}

static bool add_weights(draft *d, const wf_bundle *weights, wf_error *err)
{
    for (int64_t i = 0; i < weights->count; i++)
        if (!wf_bundle_put(&d->tensors, wf_origin_name(weights->items[i].name).text,
                           weights->items[i].tensor, err))
            return false;
    return true;
}

bool wf_tuning_start_from(wf_config *config, wf_pretrained *model, wf_error *err)
{
    const wf_model_folder *folder = wf_pretrained_folder(model);
    if (!wf_config_assign(config, "init_checkpoint", folder->name, err) ||
        !wf_upcycling_adopt(folder->experts, config, err))
        return false;
    if (wf_weight_files_are_current(&folder->weights))
        return attach_folder(config, folder->name, err);
    wf_error none;
    const wf_vocab *vocab = wf_pretrained_vocab(model, &none);
    draft d = {json_pack("{sssO}", "name", folder->name, "file", folder->config)};
    wf_bundle weights = {0};
    const bool ok = wf_pretrained_weights(model, &weights, err) && add_weights(&d, &weights, err) &&
                    (!vocab || add_vocab(&d, vocab, err));
    wf_bundle_clear(&weights);
    return attach(config, &d, ok, err);
}

bool wf_tuning_start_from_run(wf_config *config, const char *name, const wf_recipe *recipe,
                              const wf_bundle *checkpoint, wf_error *err)
{
    wf_model_folder folder = {0};
    bool ok = wf_tuning_folder(&folder, name, recipe, checkpoint, err) &&
              wf_config_assign(config, "init_checkpoint", name, err) &&
              wf_upcycling_adopt(folder.experts, config, err);
    wf_vocab *vocab = ok ? wf_vocab_load(&recipe->tensors, err) : NULL;
    draft d = {json_pack("{sssO}", "name", name, "file", folder.config)};
    ok = vocab && add_vocab(&d, vocab, err) && add_weights(&d, &folder.held, err);
    wf_vocab_free(vocab);
    wf_model_folder_clear(&folder);
    return attach(config, &d, ok, err);
}

bool wf_tuning_holds_weights(const wf_config *config)
{
    const char *name = json_string_value(wf_origin_member(config, "name"));
    return name && wf_config_is(config, "init_checkpoint", name) &&
           !wf_origin_member(config, "path");
}

static bool find_checkpoint(wf_config *config, wf_error *err)
{
    const char *name = wf_config_string(config, "init_checkpoint");
    if (!*name)
        return attach(config, &(draft){json_object()}, true, err);
    if (!wf_tuning_holds_weights(config) && !attach_folder(config, name, err)) {
        wf_error_prefix(err, "init_checkpoint");
        return false;
    }
    return wf_origin_adopt_sizes(config, err);
}

/* Vocabularies */

static wf_vocab *open_named(const char *name, wf_error *err)
{
    const bool names_file = wf_ends_with(name, ".txt") || wf_ends_with(name, ".json");
    if ((names_file || wf_path_exists(name)) && !wf_path_is_folder(name))
        return wf_vocab_open_file(name, err);
    char *path = wf_hub_find(name, err);
    wf_vocab *vocab = path ? wf_vocab_open(path, err) : NULL;
    if (path && !vocab && !wf_folder_has_tokenizer(path)) {
        wf_error_append(err, "; the setting vocabulary can name a folder that has one");
        wf_hub_advise(name, err);
    }
    free(path);
    return vocab;
}

wf_vocab *wf_tuning_learn_pieces(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    return wf_pieces_of_corpus(wf_tuning_pieces(config), wf_dataset_corpus(data), err);
}

static wf_vocab *learn(const wf_config *config, const wf_dataset *data, wf_error *err)
{
    const wf_text_objective *objective = wf_objective_of(config);
    if (objective->learn_vocab && !wf_origin_member(config, "file"))
        return objective->learn_vocab(data, config, err);
    wf_error_set(err, WF_BAD_USAGE,
                 "the model has no vocabulary; set vocabulary to a folder that has a tokenizer");
    return NULL;
}

/* A fresh model's table has a row for each token, unless it is asked to have more. */
static bool fit_table(wf_config *config, const wf_vocab *vocab, bool learned,
                      const wf_watcher *watcher, wf_error *err)
{
    const int64_t size = wf_vocab_size(vocab);
    const int64_t rows = wf_config_integer(config, "vocab_size");
    const bool given = wf_setting_is_given(config, "vocab_size");
    if (learned)
        wf_watcher_note(watcher, false, "learned a vocabulary of %s tokens",
                        wf_format_count(size).text);
    if (!wf_origin_member(config, "file") && (learned || !given))
        return size == rows ||
               wf_config_assign(config, "vocab_size", wf_format("%" PRId64, size).text, err);
    return size <= rows ||
           wf_fail(err, "the vocabulary has %s tokens, but the model's vocab_size is only %s",
                   wf_format_count(size).text, wf_format_count(rows).text);
}

static bool attach_vocab(wf_config *config, const wf_vocab *vocab, wf_error *err)
{
    const wf_bundle *tensors;
    draft d = {json_deep_copy(wf_config_attached(config, &tensors))};
    return attach(config, &d,
                  copy_tensors(tensors, WF_ORIGIN_WEIGHTS, &d.tensors, err) &&
                      add_vocab(&d, vocab, err),
                  err);
}

/* Without data, only a vocabulary that decides a size is read. */
static bool find_vocab(wf_config *config, const wf_dataset *data, const wf_watcher *watcher,
                       wf_error *err)
{
    const char *name = wf_config_string(config, "vocabulary");
    if (!*name && (!data || wf_origin_member(config, "specials")))
        return true;
    if (!*name && wf_origin_member(config, "path"))
        name = wf_config_string(config, "init_checkpoint");
    wf_vocab *vocab = *name ? open_named(name, err) : learn(config, data, err);
    const bool ok =
        vocab && fit_table(config, vocab, !*name, watcher, err) && attach_vocab(config, vocab, err);
    wf_vocab_free(vocab);
    return ok;
}

static bool settle(wf_config *config, const wf_dataset *data, const wf_watcher *watcher,
                   wf_error *err)
{
    return find_checkpoint(config, err) && find_vocab(config, data, watcher, err);
}

/* Recipes */

static bool keep(wf_recipe *recipe, const wf_config *config, const wf_watcher *watcher,
                 wf_error *err)
{
    const wf_bundle *tensors;
    json_t *kept = json_deep_copy(wf_config_attached(config, &tensors));
    if (!recipe->options)
        recipe->options = json_object();
    if (json_object_set_new(recipe->options, WF_ORIGIN_OPTION, kept) != 0)
        return wf_fail(err, "out of memory");
    return copy_tensors(tensors, VOCABULARY, &recipe->tensors, err) &&
           (!json_object_get(kept, "file") || wf_origin_keep(recipe, config, watcher, err));
}

static bool recall(wf_config *config, const wf_recipe *recipe, wf_error *err)
{
    json_t *kept = json_object_get(recipe->options, WF_ORIGIN_OPTION);
    if (!json_is_object(kept))
        return wf_fail(err, "the recipe is damaged: it does not say what its model began from");
    draft d = {json_incref(kept)};
    const bool ok = copy_tensors(&recipe->tensors, WF_ORIGIN_WEIGHTS, &d.tensors, err) &&
                    copy_tensors(&recipe->tensors, VOCABULARY, &d.tensors, err);
    return attach(config, &d, ok, err);
}

const wf_origin wf_tuning_origin = {
    settle,
    keep,
    recall,
    wf_origin_give,
    wf_origin_pack,
    WF_WORDS("init_checkpoint", "init_heads", "initializer_range", "architecture", "vocabulary"),
    wf_origin_gives,
};
