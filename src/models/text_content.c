/* Runs on text and on pairs keep a vocabulary. */
#include <inttypes.h>

#include "src/data/learn.h"
#include "src/data/texts.h"
#include "src/models/content.h"
#include "src/models/text_settings.h"
#include "src/models/train.h"
#include "src/models/tuning/objective.h"

enum { LARGE_CORPUS = 32 << 20 }; /* one that keeps the user waiting for a second or more */

static void tell_of_text(const wf_dataset *data, bool encodes, const wf_watcher *watcher)
{
    const wf_corpus *corpus = wf_dataset_corpus(data);
    if (corpus->warning.status != WF_OK)
        wf_watcher_note(watcher, true, "%s", corpus->warning.message);
    const char *seeming = data->in_memory ? "text" : wf_source_content(data->source);
    const bool is_table = wf_same(seeming, "labelled");
    if (is_table && !corpus->paired)
        wf_watcher_note(watcher, true,
                        "the data '%s' looks like a table, but this model reads it as running "
                        "text, labels and all; the preset classify learns from its columns",
                        data->source);
    if (!is_table && !wf_same(seeming, "text"))
        wf_watcher_note(watcher, true,
                        "the data '%s' looks like %s, but this model reads it as text",
                        data->source, seeming);
    if (corpus->text.size > LARGE_CORPUS && encodes)
        wf_watcher_note(watcher, false, "encoding %s of text, into temporary files",
                        wf_format_bytes(corpus->text.size).text);
}

bool wf_text_warn(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                  const wf_watcher *watcher, wf_error *err)
{
    (void)recipe;
    (void)config;
    (void)err;
    tell_of_text(data, true, watcher);
    return true;
}

static bool keep_vocab(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                       const wf_watcher *watcher, wf_error *err)
{
    const wf_corpus *corpus = wf_dataset_corpus(data);
    const bool padded = wf_config_vocab_is_padded(config, corpus->paired);
    tell_of_text(data, padded, watcher);
    const int64_t size = wf_config_vocab_size(config, corpus->paired);
    wf_vocab *vocab =
        size > WF_FIRST_SUBWORD ? wf_vocab_learn(corpus, size, err) : wf_vocab_bytes(padded, err);
    if (vocab && wf_vocab_size(vocab) < size)
        wf_watcher_note(watcher, true,
                        "the data repeats too little for %s subwords, so some ids are unused; "
                        "vocab_size=%" PRId64 " would do",
                        wf_format_count(size).text, wf_vocab_size(vocab));
    const bool ok = vocab && wf_vocab_save(vocab, &recipe->tensors, err);
    wf_vocab_free(vocab);
    return ok;
}

static bool encode(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                   const wf_watcher *watcher, wf_error *err)
{
    (void)config;
    (void)watcher;
    wf_vocab *vocab = wf_vocab_load(&recipe->tensors, err);
    const bool ok = vocab && wf_dataset_encode(data, vocab, err);
    wf_vocab_free(vocab);
    return ok;
}

bool wf_text_pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  wf_bundle *tensors, wf_error *err)
{
    (void)recipe;
    (void)config;
    return wf_corpus_pack(wf_dataset_corpus(data), tensors, err);
}

const wf_content wf_text_content = {"text", &wf_text_settings, .keep = keep_vocab, encode,
                                    wf_text_pack};
const wf_content wf_tokenized_text_content = {"text", .keep = wf_text_warn, encode, wf_text_pack};
const wf_content wf_pairs_content = {"pairs", &wf_text_settings, .keep = keep_vocab, encode,
                                     wf_text_pack};

wf_vocab *wf_train_vocab(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    const wf_content *content = config ? wf_content_of(config) : NULL;
    const bool ok = content && (content->keep == keep_vocab || wf_objective_of(config) ||
                                wf_fail(err, "a model of %s has no vocabulary", content->name));
    wf_config_free(config);
    return ok ? wf_vocab_load(&recipe->tensors, err) : NULL;
}
