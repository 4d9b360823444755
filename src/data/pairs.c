#include "src/data/pairs.h"

#include <stdlib.h>

#include "src/data/pair_files.h"

/* A row of the index: where a pair's ids are, the source's first. */
typedef struct {
    int64_t begin;
    int32_t source;
    int32_t target;
} place;

typedef struct {
    const wf_vocab *vocab;
    wf_tokens *tokens;
    wf_ids ids;
} encoder;

static bool add_sentence(encoder *e, wf_span text, wf_error *err)
{
    return wf_vocab_encode(e->vocab, text.bytes, (int64_t)text.count, &e->ids, err) &&
           wf_list_add(&e->ids, WF_EOS, err);
}

static bool encode_pair(void *context, wf_span source, wf_span target, wf_error *err)
{
    encoder *e = context;
    e->ids.count = 0;
    if (!add_sentence(e, source, err))
        return false;
    place p = {wf_tokens_count(e->tokens), (int32_t)e->ids.count};
    if (!add_sentence(e, target, err))
        return false;
    p.target = (int32_t)e->ids.count - p.source;
    return wf_spool_add(&e->tokens->index, &p, sizeof p, err) &&
           wf_tokens_add(e->tokens, &e->ids, err);
}

static bool encode(const wf_corpus *corpus, wf_split split, const wf_vocab *vocab,
                   wf_tokens *tokens, wf_error *err)
{
    if (!wf_vocab_is_padded(vocab))
        return wf_fail(err, "pairs need a vocabulary with padding and an end of sentence");
    encoder e = {vocab, tokens};
    const bool ok = wf_corpus_visit(corpus, split, INT64_MAX, encode_pair, &e, err);
    free(e.ids.items);
    return ok;
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const int64_t length = wf_form_sequence(form, "targets");
    if (form->count != 3 || wf_form_sequence(form, "source") == 0 || length == 0 ||
        wf_form_sequence(form, "tokens") != length)
        return wf_fail(err, "pairs give a source, tokens and their targets, but the model wants "
                            "something else; try the preset translate_tiny");
    if (wf_corpus_pair_count(wf_dataset_corpus(data), WF_SPLIT_EVAL) == 0)
        return wf_fail(err, "the data '%s' has one pair, but needs another to hold out",
                       data->source);
    return true;
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    return wf_dataset_tokens(data, split)->index.size / (int64_t)sizeof(place);
}

static void read_places(const wf_tokens *tokens, int64_t first, int64_t count, place *places)
{
    const int64_t size = sizeof *places;
    wf_spool_read(&tokens->index, first * size, count * size, places);
}

static void measure(const wf_dataset *data, wf_split split, int64_t first, int count,
                    wf_lengths *lengths)
{
    place places[WF_MEASURED_AT_ONCE];
    read_places(wf_dataset_tokens(data, split), first, count, places);
    for (int i = 0; i < count; i++)
        lengths[i] = (wf_lengths){places[i].source, places[i].target};
}

static void read_padded(const wf_tokens *tokens, int64_t begin, int64_t count, int32_t *field,
                        int64_t length)
{
    const int64_t kept = wf_min_i64(count, length);
    wf_tokens_read(tokens, begin, kept, field);
    for (int64_t i = kept; i < length; i++)
        field[i] = WF_PAD;
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const wf_tokens *ids = wf_dataset_tokens(data, example.split);
    place p;
    read_places(ids, example.index, 1, &p);
    const int64_t length = wf_form_sequence(form, "targets");
    int32_t *tokens = fields[wf_form_find(form, "tokens")];
    int32_t *targets = fields[wf_form_find(form, "targets")];
    read_padded(ids, p.begin, p.source, fields[wf_form_find(form, "source")],
                wf_form_sequence(form, "source"));
    read_padded(ids, p.begin + p.source, p.target, targets, length);
    for (int64_t i = 0; i < length; i++)
        tokens[i] = i > 0 && i < p.target ? targets[i - 1] : WF_PAD;
}

static const wf_corpus_format format = {true, wf_pairs_read, wf_pairs_parse, encode};

const wf_data_kind wf_pairs_data = {
    .name = "pairs",
    .content = "pairs",
    .help = "Sentences and their translations, from aligned files, a TSV file or a folder.",
    .format = &format,
    .state_size = sizeof(wf_texts),
    .open = wf_texts_open,
    .unpack = wf_texts_unpack,
    .parse = wf_texts_parse,
    .clear = wf_texts_clear,
    .describe = wf_texts_describe,
    .is_intact = wf_texts_are_intact,
    .check = check,
    .count = count,
    .fill = fill,
    .measure = measure,
};
