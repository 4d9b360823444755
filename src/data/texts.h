/* What data sets of running text and of pairs share: a corpus, and its ids in a vocabulary. */
#ifndef WF_DATA_TEXTS_H
#define WF_DATA_TEXTS_H

#include "src/data/corpus.h"
#include "src/data/dataset.h"
#include "src/data/tokens.h"

/* Of a data set of text or pairs; any other is a bug. */
const wf_corpus *wf_dataset_corpus(const wf_dataset *data);
const wf_tokens *wf_dataset_tokens(const wf_dataset *data, wf_split split);
/* Turns the corpus into the vocabulary's ids, which examples are then made of. Call it once. */
bool wf_dataset_encode(wf_dataset *data, const wf_vocab *vocab, wf_error *err);

/* Adds the first `most` pairs of a split, in the order of its files, however long they are. Running
 * text has only targets, which are its lines. Fails if the data has no text, or no such split. */
bool wf_dataset_read(const wf_dataset *data, wf_split split, int64_t most, wf_lines *sources,
                     wf_lines *targets, wf_error *err);

/* The rest is for the two kinds: their state, their `format`, and their functions. */

typedef struct {
    wf_corpus corpus;
    wf_tokens tokens[WF_SPLITS];
} wf_texts;

typedef struct {
    bool paired;
    /* Both fill an empty corpus. */
    bool (*read)(wf_corpus *corpus, const char *source, wf_text *absolute, wf_error *err);
    bool (*parse)(wf_corpus *corpus, const char *label, wf_passage bytes, wf_error *err);
    bool (*encode)(const wf_corpus *corpus, wf_split split, const wf_vocab *vocab,
                   wf_tokens *tokens, wf_error *err);
} wf_corpus_format;

bool wf_texts_open(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err);
bool wf_texts_unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err);
bool wf_texts_parse(wf_dataset *data, const char *label, wf_passage bytes, wf_error *err);
void wf_texts_clear(wf_dataset *data);
bool wf_texts_describe(const wf_dataset *data, wf_text *text, wf_error *err);
bool wf_texts_are_intact(const wf_dataset *data);

#endif
