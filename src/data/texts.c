#include "src/data/texts.h"

#include <assert.h>

static bool has_texts(const wf_dataset *data)
{
    return data->kind->open == wf_texts_open;
}

static wf_texts *texts_of(const wf_dataset *data)
{
    assert(has_texts(data));
    return data->state;
}

static const wf_corpus_format *format_of(const wf_dataset *data)
{
    return data->kind->format;
}

const wf_corpus *wf_dataset_corpus(const wf_dataset *data)
{
    return &texts_of(data)->corpus;
}

const wf_tokens *wf_dataset_tokens(const wf_dataset *data, wf_split split)
{
    return &texts_of(data)->tokens[split];
}

static wf_corpus *begin(wf_dataset *data)
{
    wf_corpus *corpus = &texts_of(data)->corpus;
    corpus->paired = format_of(data)->paired;
    return corpus;
}

static bool finish(wf_dataset *data, wf_error *err)
{
    wf_corpus *corpus = &texts_of(data)->corpus;
    const bool ok = wf_corpus_finish(corpus, err);
    data->digest = corpus->digest;
    return ok;
}

bool wf_texts_open(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err)
{
    return format_of(data)->read(begin(data), source, absolute, err) && finish(data, err);
}

bool wf_texts_unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err)
{
    return wf_corpus_unpack(begin(data), tensors, err) && finish(data, err);
}

bool wf_texts_parse(wf_dataset *data, const char *label, wf_passage bytes, wf_error *err)
{
    return format_of(data)->parse(begin(data), label, bytes, err) && finish(data, err);
}

void wf_texts_clear(wf_dataset *data)
{
    wf_texts *texts = texts_of(data);
    for (int split = 0; split < WF_SPLITS; split++)
        wf_tokens_clear(&texts->tokens[split]);
    wf_corpus_clear(&texts->corpus);
}

static wf_phrase split_size(const wf_corpus *corpus, wf_split split)
{
    return corpus->paired ? wf_format_count(wf_corpus_pair_count(corpus, split))
                          : wf_format_bytes(wf_corpus_passage(corpus, split).size);
}

bool wf_texts_describe(const wf_dataset *data, wf_text *text, wf_error *err)
{
    (void)err;
    const wf_corpus *corpus = wf_dataset_corpus(data);
    for (int split = 0; split < WF_SPLITS; split++)
        if (wf_corpus_has(corpus, split))
            wf_text_add(text, "%s%s %s", split > 0 ? ", " : "", wf_split_name(split),
                        split_size(corpus, split).text);
    if (corpus->warning.status != WF_OK)
        wf_text_add(text, "\nwarning: %s", corpus->warning.message);
    return true;
}

bool wf_texts_are_intact(const wf_dataset *data)
{
    return wf_spool_is_intact(&wf_dataset_corpus(data)->text);
}

bool wf_dataset_encode(wf_dataset *data, const wf_vocab *vocab, wf_error *err)
{
    wf_texts *texts = texts_of(data);
    for (int split = 0; split < WF_SPLITS; split++)
        if (!format_of(data)->encode(&texts->corpus, split, vocab, &texts->tokens[split], err))
            return false;
    return wf_dataset_check_intact(data, err);
}

typedef struct {
    wf_lines *sources; /* NULL for running text */
    wf_lines *targets;
} collector;

static bool collect(void *context, wf_span source, wf_span target, wf_error *err)
{
    const collector *c = context;
    return (!c->sources || wf_lines_add(c->sources, source.bytes, source.count, err)) &&
           wf_lines_add(c->targets, target.bytes, target.count, err);
}

bool wf_dataset_read(const wf_dataset *data, wf_split split, int64_t most, wf_lines *sources,
                     wf_lines *targets, wf_error *err)
{
    if (!has_texts(data))
        return wf_fail(err, "%s holds %s, and no text", data->source, data->kind->content);
    const wf_corpus *corpus = wf_dataset_corpus(data);
    if (!wf_corpus_has(corpus, split))
        return wf_fail(err,
                       "the data '%s' has no test split; use val, or a folder that has files "
                       "named test",
                       data->source);
    collector c = {corpus->paired ? sources : NULL, targets};
    return wf_corpus_visit(corpus, split, most, collect, &c, err);
}
