/* A vocabulary for a fresh GPT-2, learned from the user's text. */
#ifndef WF_DATA_BYTE_PIECES_H
#define WF_DATA_BYTE_PIECES_H

#include "src/data/corpus.h"
#include "src/data/tokenizer.h"

/* Byte-level BPE, with files that the transformers library reads: the 256 bytes, the subwords of
 * wf_vocab_learn, and <|endoftext|>. It has at most `size` tokens. */
wf_vocab *wf_byte_pieces_learn(const wf_corpus *corpus, int64_t size, wf_error *err);

#endif
