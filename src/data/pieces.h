/* Vocabularies for fresh encoders, learned from the user's text. They are tokenizers as those of
 * tokenizer.h are, with files that the transformers library reads. */
#ifndef WF_DATA_PIECES_H
#define WF_DATA_PIECES_H

#include "src/data/corpus.h"
#include "src/data/tokenizer.h"

enum { WF_PIECES_SAMPLE = 8 << 20 }; /* bytes of text that are enough to learn from */

typedef enum {
    WF_PIECES_WORDPIECE, /* BERT's; its first ids are [PAD] [UNK] [CLS] [SEP] [MASK] */
    WF_PIECES_UNIGRAM,   /* XLNet's; <unk> <s> </s> <cls> <sep> <pad> <mask> <eod> <eop> */
} wf_pieces_kind;

typedef struct {
    wf_pieces_kind kind;
    int64_t size; /* the most tokens; there are fewer if no neighbours occur twice by then */
    bool lower_case;
} wf_pieces_spec;

/* The special tokens, the commonest characters, and then what byte-pair encoding joins them into.
 * The unigram model scores a piece by how often that encoding uses it. */
wf_vocab *wf_pieces_learn(wf_pieces_spec spec, const char *text, int64_t length, wf_error *err);
/* The same from a sample of the training split. */
wf_vocab *wf_pieces_of_corpus(wf_pieces_spec spec, const wf_corpus *corpus, wf_error *err);

#endif
