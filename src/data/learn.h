/* Learning subwords by byte-pair encoding (Sennrich et al. 2016). */
#ifndef WF_DATA_LEARN_H
#define WF_DATA_LEARN_H

#include "src/data/corpus.h"
#include "src/data/vocab.h"

/* Joins the most frequent neighbours within words, again and again; of two as frequent, those met
 * first. It has `size` ids, or fewer if no neighbours occur twice by then. It reads only the
 * training split, and of a large one a sample. */
wf_vocab *wf_vocab_learn(const wf_corpus *corpus, int64_t size, wf_error *err);

#endif
