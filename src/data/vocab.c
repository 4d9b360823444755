#include "src/data/vocab.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/base/names.h"
#include "src/data/tokenizers/kind.h"
#include "src/data/words.h"

/* int32 [id, part]: each subword's merge. Row 0 starts with whether it is for sentences. */
#define TENSOR "vocabulary"

enum { NO_MERGE = INT32_MAX };

struct wf_vocab {
    int64_t size;
    bool padded;
    bool sentences;
    int64_t *starts; /* of each id's bytes, and of the end */
    wf_text bytes;   /* of all the ids */

    wf_tokenizer *tokenizer; /* cuts the text of a pretrained one, in place of what follows */

    wf_merge *merges;  /* by id */
    uint64_t mask;     /* both tables have mask + 1 slots: a subword's id, or 0 */
    int32_t *by_merge; /* open addressing */
    int32_t *by_bytes;
};

static wf_span bytes_of(const wf_vocab *vocab, int32_t id)
{
    return (wf_span){vocab->bytes.bytes + vocab->starts[id],
                     (size_t)(vocab->starts[id + 1] - vocab->starts[id])};
}

/* The slot that has the subword, or the empty one where it would go. */
static int32_t *merge_slot(const wf_vocab *vocab, int32_t left, int32_t right)
{
    const uint64_t key = (uint64_t)left << 32 | (uint64_t)right;
    for (uint64_t i = key * UINT64_C(0x9e3779b97f4a7c15) >> 40;; i++) {
        int32_t *slot = &vocab->by_merge[i & vocab->mask];
        if (!*slot || (vocab->merges[*slot].left == left && vocab->merges[*slot].right == right))
            return slot;
    }
}

static int32_t *bytes_slot(const wf_vocab *vocab, wf_span word)
{
    for (uint64_t i = wf_hash(word.bytes, word.count, 0);; i++) {
        int32_t *slot = &vocab->by_bytes[i & vocab->mask];
        const wf_span held = bytes_of(vocab, *slot);
        if (!*slot || (held.count == word.count && !memcmp(held.bytes, word.bytes, word.count)))
            return slot;
    }
}

static bool add_bytes(wf_vocab *vocab, wf_error *err)
{
    const int first = vocab->padded ? WF_FIRST_BYTE : 0;
    for (int byte = 0; byte < WF_BYTE_VALUES; byte++) {
        wf_text_add_bytes(&vocab->bytes, &(uint8_t){(uint8_t)byte}, 1);
        vocab->starts[first + byte + 1] = byte + 1;
    }
    return !vocab->bytes.failed || wf_fail(err, "out of memory for a vocabulary");
}

static wf_vocab *vocab_new(bool padded, int64_t subwords, wf_error *err)
{
    wf_vocab *vocab = wf_alloc_array(1, sizeof *vocab, err);
    if (!vocab)
        return NULL;
    int64_t slots = 1;
    while (slots < 4 * subwords)
        slots *= 2;
    vocab->size = padded ? WF_FIRST_SUBWORD + subwords : WF_BYTE_VALUES;
    vocab->padded = padded;
    vocab->mask = (uint64_t)slots - 1;
    vocab->merges = wf_alloc_array(vocab->size, sizeof *vocab->merges, err);
    vocab->starts = wf_alloc_array(vocab->size + 1, sizeof *vocab->starts, err);
    vocab->by_merge = wf_alloc_array(slots, sizeof *vocab->by_merge, err);
    vocab->by_bytes = wf_alloc_array(slots, sizeof *vocab->by_bytes, err);
    if (vocab->merges && vocab->starts && vocab->by_merge && vocab->by_bytes &&
        add_bytes(vocab, err))
        return vocab;
    wf_vocab_free(vocab);
    return NULL;
}

wf_vocab *wf_vocab_bytes(bool padded, wf_error *err)
{
    return vocab_new(padded, 0, err);
}

static bool add_subword(wf_vocab *vocab, int32_t id, wf_merge merge, wf_error *err)
{
    if (merge.left < WF_FIRST_BYTE || merge.left >= id || merge.right < WF_FIRST_BYTE ||
        merge.right >= id)
        return wf_fail(err, "subword %" PRId32 " is not made of two earlier ones", id);
    const wf_span left = bytes_of(vocab, merge.left);
    const wf_span right = bytes_of(vocab, merge.right);
    if (left.count + right.count > WF_LONGEST_WORD)
        return wf_fail(err, "subword %" PRId32 " has over %d bytes", id, WF_LONGEST_WORD);
    char joined[WF_LONGEST_WORD];
    memcpy(joined, left.bytes, left.count);
    memcpy(joined + left.count, right.bytes, right.count);
    wf_text_add_bytes(&vocab->bytes, joined, (int64_t)(left.count + right.count));
    if (vocab->bytes.failed)
        return wf_fail(err, "out of memory for a vocabulary");
    vocab->starts[id + 1] = vocab->bytes.length;
    vocab->merges[id] = merge;
    *merge_slot(vocab, merge.left, merge.right) = id;
    *bytes_slot(vocab, bytes_of(vocab, id)) = id;
    return true;
}

wf_vocab *wf_vocab_subwords(const wf_merge *merges, int64_t count, bool sentences, wf_error *err)
{
    wf_vocab *vocab = vocab_new(true, count, err);
    if (!vocab)
        return NULL;
    vocab->sentences = sentences;
    for (int32_t i = 0; i < count; i++)
        if (!add_subword(vocab, WF_FIRST_SUBWORD + i, merges[i], err)) {
            wf_vocab_free(vocab);
            return NULL;
        }
    return vocab;
}

static bool print_tokens(wf_vocab *vocab, wf_error *err)
{
    const wf_tokenizer *t = vocab->tokenizer;
    vocab->starts = wf_alloc_array(vocab->size + 1, sizeof *vocab->starts, err);
    if (!vocab->starts)
        return false;
    for (int64_t id = 0; id < vocab->size; id++) {
        if (t->entries.items[id].spelling)
            t->kind->print(t, &t->entries.items[id], &vocab->bytes);
        vocab->starts[id + 1] = vocab->bytes.length;
    }
    return !vocab->bytes.failed || wf_fail(err, "out of memory for a vocabulary");
}

wf_vocab *wf_vocab_around(wf_tokenizer *tokenizer, wf_error *err)
{
    wf_vocab *vocab = wf_alloc_array(1, sizeof *vocab, err);
    if (!vocab) {
        wf_tokenizer_free(tokenizer);
        return NULL;
    }
    vocab->tokenizer = tokenizer;
    vocab->size = tokenizer->entries.count;
    vocab->sentences = tokenizer->spaced;
    if (print_tokens(vocab, err))
        return vocab;
    wf_vocab_free(vocab);
    return NULL;
}

const wf_tokenizer *wf_vocab_tokenizer(const wf_vocab *vocab)
{
    return vocab->tokenizer;
}

wf_merge wf_vocab_merge(const wf_vocab *vocab, int32_t id)
{
    return vocab->merges[id];
}

void wf_vocab_free(wf_vocab *vocab)
{
    if (!vocab)
        return;
    wf_tokenizer_free(vocab->tokenizer);
    free(vocab->merges);
    free(vocab->starts);
    free(vocab->by_merge);
    free(vocab->by_bytes);
    wf_text_clear(&vocab->bytes);
    free(vocab);
}

bool wf_vocab_save(const wf_vocab *vocab, wf_bundle *tensors, wf_error *err)
{
    if (vocab->tokenizer)
        return wf_tokenizer_save(vocab->tokenizer, tensors, err);
    if (!vocab->padded)
        return true;
    wf_tensor *t =
        wf_tensor_new(WF_INT32, WF_SHAPE({"id", vocab->size}, {"part", 2}), vocab->merges, err);
    if (t)
        *(int32_t *)wf_tensor_edit(t) = vocab->sentences;
    const bool ok = t && wf_bundle_put(tensors, TENSOR, t, err);
    wf_tensor_unref(t);
    return ok;
}

static wf_vocab *load_subwords(const wf_tensor *t, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(t);
    const wf_merge *rows = wf_tensor_data(t);
    if (wf_tensor_dtype(t) != WF_INT32 || shape->rank != 2 || shape->dims[1].size != 2 ||
        shape->dims[0].size < WF_FIRST_SUBWORD || shape->dims[0].size > WF_MAX_VOCAB) {
        wf_error_set(err, WF_FAILED, "it has the shape %s", wf_shape_text(shape).text);
        return NULL;
    }
    return wf_vocab_subwords(rows + WF_FIRST_SUBWORD, shape->dims[0].size - WF_FIRST_SUBWORD,
                             rows[0].left != 0, err);
}

wf_vocab *wf_vocab_load(const wf_bundle *tensors, wf_error *err)
{
    const wf_tensor *t = wf_bundle_get(tensors, TENSOR);
    if (!t && !wf_tokenizer_is_saved(tensors))
        return wf_vocab_bytes(false, err);
    wf_vocab *vocab = t ? load_subwords(t, err) : wf_tokenizer_load(tensors, err);
    if (!vocab)
        wf_error_prefix(err, "the run's vocabulary is damaged");
    return vocab;
}

int64_t wf_vocab_size(const wf_vocab *vocab)
{
    return vocab->size;
}

bool wf_vocab_is_padded(const wf_vocab *vocab)
{
    return vocab->padded;
}

int32_t wf_vocab_end(const wf_vocab *vocab)
{
    if (vocab->tokenizer)
        return vocab->tokenizer->specials[WF_SPECIAL_EOS];
    return vocab->padded ? WF_EOS : WF_NO_TOKEN;
}

/* Whether it is whole characters that show. */
static bool is_legible(wf_span piece)
{
    const uint8_t *bytes = piece.bytes;
    for (size_t at = 0; at < piece.count;) {
        int32_t code;
        const utf8proc_ssize_t length =
            utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(piece.count - at), &code);
        if (length < 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC)
            return false;
        at += (size_t)length;
    }
    return true;
}

void wf_vocab_describe(const wf_vocab *vocab, wf_text *text)
{
    enum { SHOWN = 8 };
    if (vocab->tokenizer) {
        wf_tokenizer_describe(vocab->tokenizer, text);
        return;
    }
    const int64_t subwords = vocab->size - WF_FIRST_SUBWORD;
    wf_text_add(text, "vocabulary of %s ids: %sthe 256 bytes", wf_format_count(vocab->size).text,
                vocab->padded ? "padding, the end of a sentence, " : "");
    if (subwords <= 0)
        return;
    wf_text_add(text, " and %s subwords\n", wf_format_count(subwords).text);
    for (int64_t id = WF_FIRST_SUBWORD; id < vocab->size; id += (subwords + SHOWN - 1) / SHOWN) {
        const wf_span piece = bytes_of(vocab, (int32_t)id);
        if (is_legible(piece))
            wf_text_add(text, "  %" PRId64 " \"%.*s\"", id, (int)piece.count,
                        (const char *)piece.bytes);
    }
}

static int32_t merged(const wf_vocab *vocab, const int32_t *pair)
{
    const int32_t id = *merge_slot(vocab, pair[0], pair[1]);
    return id ? id : NO_MERGE;
}

/* Joins neighbours, the earliest learned first. Returns how many ids are left. */
static int merge_all(const wf_vocab *vocab, int32_t *ids, int count)
{
    int32_t joined[WF_LONGEST_WORD]; /* of ids[i] and ids[i + 1] */
    for (int i = 0; i + 1 < count; i++)
        joined[i] = merged(vocab, ids + i);
    while (count > 1) {
        int best = 0;
        for (int i = 1; i + 1 < count; i++)
            best = joined[i] < joined[best] ? i : best;
        if (joined[best] == NO_MERGE)
            break;
        ids[best] = joined[best];
        count--;
        for (int i = best + 1; i < count; i++)
            ids[i] = ids[i + 1];
        for (int i = best + 1; i + 1 < count; i++)
            joined[i] = joined[i + 1];
        for (int i = best > 0 ? best - 1 : 0; i <= best && i + 1 < count; i++)
            joined[i] = merged(vocab, ids + i);
    }
    return count;
}

/* `ids` has room for one a byte. */
static void add_word(const wf_vocab *vocab, const char *word, int length, wf_ids *ids)
{
    int32_t *out = ids->items + ids->count;
    out[0] = length > 1 ? *bytes_slot(vocab, (wf_span){word, (size_t)length}) : 0;
    if (out[0]) {
        ids->count++;
        return;
    }
    for (int i = 0; i < length; i++)
        out[i] = (vocab->padded ? WF_FIRST_BYTE : 0) + (uint8_t)word[i];
    ids->count += merge_all(vocab, out, length);
}

/* Returns how many bytes of the text it took. */
static int add_first_word(const wf_vocab *vocab, const char *text, int64_t length, wf_ids *ids)
{
    char spaced[1 + WF_WORD_REACH] = {' '};
    const int64_t reach = wf_min_i64(length, WF_WORD_REACH);
    memcpy(spaced + 1, text, (size_t)reach);
    const int word = wf_word_length(spaced, 1 + reach);
    add_word(vocab, spaced, word, ids);
    return word - 1;
}

bool wf_vocab_encode(const wf_vocab *vocab, const char *text, int64_t length, wf_ids *ids,
                     wf_error *err)
{
    if (vocab->tokenizer)
        return wf_tokenizer_encode(vocab, text, length, ids, err);
    if (!wf_reserve(&ids->items, &ids->capacity, ids->count + length + 1, sizeof *ids->items, err))
        return false;
    int64_t at = vocab->sentences && length > 0 ? add_first_word(vocab, text, length, ids) : 0;
    while (at < length) {
        const int word = wf_word_length(text + at, length - at);
        add_word(vocab, text + at, word, ids);
        at += word;
    }
    return true;
}

wf_span wf_vocab_piece(const wf_vocab *vocab, int32_t id, bool first)
{
    if (id < 0 || id >= vocab->size)
        return (wf_span){"", 0};
    const wf_span piece = bytes_of(vocab, id);
    const char *bytes = piece.bytes;
    const bool implied = first && vocab->sentences && piece.count > 0 && bytes[0] == ' ';
    return (wf_span){bytes + implied, piece.count - implied};
}

void wf_vocab_decode(const wf_vocab *vocab, const int32_t *ids, int64_t count, wf_text *text)
{
    bool first = true;
    for (int64_t i = 0; i < count && !(vocab->padded && ids[i] == WF_EOS); i++) {
        const wf_span piece = wf_vocab_piece(vocab, ids[i], first);
        wf_text_add_bytes(text, piece.bytes, (int64_t)piece.count);
        first = first && vocab->padded && ids[i] == WF_PAD;
    }
}
