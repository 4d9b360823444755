#include "src/data/text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/text_files.h"
#include "src/data/tokenizer.h"
#include "src/data/words.h"

/* Encodes the block's whole words, and leaves the rest in it. */
static bool encode_block(wf_text *block, bool is_last, const wf_vocab *vocab, wf_ids *ids,
                         wf_error *err)
{
    const int64_t whole = is_last ? block->length : wf_last_word_start(block->bytes, block->length);
    ids->count = 0;
    if (!wf_vocab_encode(vocab, block->bytes, whole, ids, err))
        return false;
    block->length -= whole;
    memmove(block->bytes, block->bytes + whole, (size_t)block->length);
    return true;
}

/* Plain bytes need no ids: they are read where they lie. */
static bool encode(const wf_corpus *corpus, wf_split split, const wf_vocab *vocab,
                   wf_tokens *tokens, wf_error *err)
{
    if (!wf_vocab_is_padded(vocab) && !wf_vocab_is_pretrained(vocab))
        return true;
    wf_text block = {0};
    wf_ids ids = {0};
    bool ok = true;
    for (wf_passage rest = wf_corpus_passage(corpus, split); ok && rest.size > 0;)
        ok = wf_passage_take(&rest, &block, err) &&
             encode_block(&block, rest.size == 0, vocab, &ids, err) &&
             wf_tokens_add(tokens, &ids, err);
    free(ids.items);
    wf_text_clear(&block);
    return ok;
}

static bool is_in_bytes(const wf_dataset *data)
{
    return wf_tokens_count(wf_dataset_tokens(data, WF_SPLIT_TRAIN)) == 0;
}

static int64_t token_count(const wf_dataset *data, wf_split split)
{
    return is_in_bytes(data) ? wf_corpus_passage(wf_dataset_corpus(data), split).size
                             : wf_tokens_count(wf_dataset_tokens(data, split));
}

static void read_tokens(const wf_dataset *data, wf_split split, int64_t begin, int64_t count,
                        int32_t *ids)
{
    if (!is_in_bytes(data)) {
        wf_tokens_read(wf_dataset_tokens(data, split), begin, count, ids);
        return;
    }
    const wf_passage text = wf_corpus_passage(wf_dataset_corpus(data), split);
    const uint8_t *bytes = (const uint8_t *)ids;
    wf_spool_read(text.spool, text.begin + begin, count, ids);
    for (int64_t i = count - 1; i >= 0; i--) /* widened in place */
        ids[i] = bytes[i];
}

static int64_t window_length(const wf_form *form)
{
    return wf_max_i64(wf_form_sequence(form, "tokens"), wf_form_sequence(form, "targets"));
}

static bool check_size(const wf_dataset *data, wf_split split, int64_t length, wf_error *err)
{
    const int64_t needed = (split == WF_SPLIT_TRAIN ? 2 * length : length) + 1;
    if (token_count(data, split) >= needed)
        return true;
    return wf_fail(err,
                   "the data '%s' has %s %s %s, but needs %s for windows of %" PRId64
                   "; give more text, or lower the setting length",
                   data->source, wf_format_count(token_count(data, split)).text,
                   is_in_bytes(data) ? "bytes" : "tokens",
                   split == WF_SPLIT_TRAIN                         ? "to train on"
                   : wf_dataset_corpus(data)->sizes[WF_SPLIT_EVAL] ? "in its validation split"
                                                                   : "in its held-out tenth",
                   wf_format_count(needed).text, length);
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const int64_t length = window_length(form);
    const int known = (wf_form_sequence(form, "tokens") == length) +
                      (wf_form_sequence(form, "targets") == length);
    if (length == 0 || form->count != known)
        return wf_fail(err, "a text gives only tokens and their targets, but the model wants "
                            "something else; try the preset moe_tiny");
    return check_size(data, WF_SPLIT_EVAL, length, err) &&
           check_size(data, WF_SPLIT_TRAIN, length, err);
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    const int64_t windows = wf_max_i64(token_count(data, split) - 1, 0) / window_length(form);
    return split == WF_SPLIT_TRAIN ? windows - 1 : windows; /* leaves room to shift the cuts */
}

static int64_t window_start(const wf_dataset *data, const wf_form *form, wf_example example)
{
    const int64_t length = window_length(form);
    const int64_t windows = count(data, form, example.split);
    const int64_t start = wf_example_item(example, windows) * length;
    if (example.split != WF_SPLIT_TRAIN)
        return start;
    const int64_t shifts = token_count(data, example.split) - windows * length;
    wf_random random =
        wf_random_start(wf_example_epoch(example, windows), wf_random_site("text/shift"), 0);
    return start + wf_random_below(&random, shifts);
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const int64_t start = window_start(data, form, example);
    for (int i = 0; i < form->count; i++)
        read_tokens(data, example.split, start + wf_same(form->fields[i].name, "targets"),
                    window_length(form), fields[i]);
}

static const wf_corpus_format format = {false, wf_running_text_read, wf_running_text_parse, encode};

const wf_data_kind wf_text_data = {
    .name = "text",
    .content = "text",
    .help = "Running text, from a file or a folder.",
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
};
