/* Vocabularies: from text to token ids and back.
 *
 * Those made here lose nothing, whatever the bytes. Running text in bytes has 256 ids, each its
 * byte. Every other one is padded: 0 is padding, 1 ends a sentence, the 256 bytes follow, and each
 * later id is a subword that joins two earlier ones. Those of pretrained models come from
 * tokenizer.h, and are not padded. */
#ifndef WF_DATA_VOCAB_H
#define WF_DATA_VOCAB_H

#include "src/base/draft.h"
#include "src/base/memory.h"
#include "src/graph/tensor.h"

enum {
    WF_BYTE_VALUES = 256,
    WF_PAD = 0,
    WF_EOS = 1,
    WF_FIRST_BYTE = 2,
    WF_FIRST_SUBWORD = WF_FIRST_BYTE + WF_BYTE_VALUES,
    WF_MAX_VOCAB = 1 << 20,
};

/* Immutable, so any thread may use it. */
typedef struct wf_vocab wf_vocab;

/* Start from {0}, and free its `items`. */
typedef WF_LIST(int32_t) wf_ids;

typedef struct {
    int32_t left;
    int32_t right;
} wf_merge;

wf_vocab *wf_vocab_bytes(bool padded, wf_error *err);
/* Id WF_FIRST_SUBWORD + i is merges[i]. One for `sentences` reads each text as if a space came
 * before it, so that a first word has the pieces that it has elsewhere. */
wf_vocab *wf_vocab_subwords(const wf_merge *merges, int64_t count, bool sentences, wf_error *err);
/* Accepts NULL. */
void wf_vocab_free(wf_vocab *vocab);

/* Adds it to a recipe's tensors; running text in bytes needs none. */
bool wf_vocab_save(const wf_vocab *vocab, wf_bundle *tensors, wf_error *err);
/* The vocabulary of a run, from &recipe->tensors. */
wf_vocab *wf_vocab_load(const wf_bundle *tensors, wf_error *err);

int64_t wf_vocab_size(const wf_vocab *vocab);
/* Whether it has WF_PAD and WF_EOS. */
bool wf_vocab_is_padded(const wf_vocab *vocab);
/* The id that ends a text, or -1. */
int32_t wf_vocab_end(const wf_vocab *vocab);
/* Its size and parts, and a few of its subwords. */
void wf_vocab_describe(const wf_vocab *vocab, wf_text *text);

/* Appends the ids of a text. It adds no WF_EOS. */
bool wf_vocab_encode(const wf_vocab *vocab, const char *text, int64_t length, wf_ids *ids,
                     wf_error *err);
/* The bytes of one id, which need not be whole characters; none for WF_PAD, WF_EOS and an id out of
 * range. `first` says that it begins a text. Borrowed. */
wf_span wf_vocab_piece(const wf_vocab *vocab, int32_t id, bool first);
/* Appends the text of the ids before the first WF_EOS. */
void wf_vocab_decode(const wf_vocab *vocab, const int32_t *ids, int64_t count, wf_text *text);

#endif
