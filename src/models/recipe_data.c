/* What a recipe keeps of its data: where it is, its digest, and the vocabulary. */
#include <inttypes.h>

#include "src/data/learn.h"
#include "src/models/saved.h"
#include "src/models/text_settings.h"
#include "src/models/train.h"

enum { LARGE_CORPUS = 32 << 20 }; /* one that keeps the user waiting for a second or more */

static const char *content_of(const wf_config *config)
{
    const wf_family *family = wf_config_preset(config)->family;
    return family->reads_pairs && family->reads_pairs(config) ? "pairs" : family->content;
}

wf_dataset *wf_train_data(const wf_config *config, const char *source, wf_error *err)
{
    return wf_dataset_open(source, content_of(config), err);
}

bool wf_saved_keep_data(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                        wf_error *err)
{
    const char *content = content_of(config);
    if (!wf_same(data->kind->content, content))
        return wf_fail(err, "the data '%s' holds %s, but this model learns from %s", data->source,
                       data->kind->content, content);
    return wf_recipe_set(&recipe->data, data->source, err) &&
           wf_recipe_set(&recipe->data_digest, wf_dataset_digest(data).text, err) &&
           (!data->in_memory || wf_corpus_pack(&data->corpus, &recipe->tensors, err));
}

bool wf_saved_keep_vocab(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                         const wf_watcher *watcher, wf_error *err)
{
    if (data->kind->generated)
        return true;
    if (data->corpus.warning.status != WF_OK)
        wf_watcher_note(watcher, true, "%s", data->corpus.warning.message);
    const bool pairs = data->corpus.paired;
    if (data->corpus.text.size > LARGE_CORPUS && wf_config_vocab_is_padded(config, pairs))
        wf_watcher_note(watcher, false, "encoding %s of text, into temporary files",
                        wf_format_bytes(data->corpus.text.size).text);
    const int64_t size = wf_config_vocab_size(config, pairs);
    wf_vocab *vocab = size > WF_FIRST_SUBWORD
                          ? wf_vocab_learn(&data->corpus, size, err)
                          : wf_vocab_bytes(wf_config_vocab_is_padded(config, pairs), err);
    if (vocab && wf_vocab_size(vocab) < size)
        wf_watcher_note(watcher, true,
                        "the data repeats too little for %s subwords, so some ids are unused; "
                        "vocab_size=%" PRId64 " would do",
                        wf_format_count(size).text, wf_vocab_size(vocab));
    const bool ok = vocab && wf_vocab_save(vocab, &recipe->tensors, err);
    wf_vocab_free(vocab);
    return ok;
}

static wf_dataset *reopen(const wf_recipe *recipe, const char *content, wf_error *err)
{
    if (wf_corpus_is_packed(&recipe->tensors))
        return wf_dataset_unpack(recipe->data, content, &recipe->tensors, err);
    wf_dataset *data = wf_dataset_open(recipe->data, content, err);
    if (!data && recipe->data[0] == '/' && !wf_source_exists(recipe->data))
        wf_error_set(err, WF_FAILED,
                     "the run's data is no longer at '%s'; say where it is with --data",
                     recipe->data);
    return data;
}

wf_dataset *wf_saved_text(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_dataset *data = reopen(recipe, content_of(config), err);
    if (!data || wf_same(wf_dataset_digest(data).text, recipe->data_digest))
        return data;
    wf_error_set(err, WF_FAILED,
                 "the data '%s' has changed since the run began (it was %s, and is %s); put the "
                 "original back, or start a new run",
                 recipe->data, recipe->data_digest, wf_dataset_digest(data).text);
    wf_dataset_free(data);
    return NULL;
}

wf_dataset *wf_saved_data(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_dataset *data = wf_saved_text(recipe, config, err);
    wf_vocab *vocab = data ? wf_vocab_load(&recipe->tensors, err) : NULL;
    if (!vocab || !wf_dataset_encode(data, vocab, err)) {
        wf_dataset_free(data);
        data = NULL;
    }
    wf_vocab_free(vocab);
    return data;
}

wf_vocab *wf_train_vocab(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    const char *content = config ? wf_config_preset(config)->family->content : NULL;
    const bool ok = content && (wf_same(content, "text") ||
                                wf_fail(err, "a model of %s has no vocabulary", content));
    wf_config_free(config);
    return ok ? wf_vocab_load(&recipe->tensors, err) : NULL;
}

bool wf_train_pack_data(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    wf_dataset *data = config ? wf_saved_text(recipe, config, err) : NULL;
    const bool ok = data && (data->kind->generated || wf_corpus_pack(&data->corpus, tensors, err));
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}

bool wf_saved_move_data(wf_recipe *recipe, const char *path, wf_error *err)
{
    if (wf_corpus_is_packed(&recipe->tensors))
        return wf_fail_as(err, WF_BAD_USAGE, "the run has its data in the store; give it none");
    wf_config *config = wf_train_config(recipe, err);
    wf_dataset *data = config ? wf_train_data(config, path, err) : NULL;
    const bool ok = data && wf_recipe_set(&recipe->data, data->source, err);
    wf_dataset_free(data);
    wf_config_free(config);
    return ok;
}
