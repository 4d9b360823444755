/* Learning subwords by byte-pair encoding (Sennrich et al. 2016). */
#ifndef WF_DATA_LEARN_H
#define WF_DATA_LEARN_H

#include "src/data/corpus.h"
#include "src/data/vocab.h"

/* Joins the most frequent neighbours within words, again and again; of two as frequent, those met
 * first. It has `size` ids, or fewer if no neighbours occur twice by then. It reads only the
 * training split, and of a large one a sample. */
wf_vocab *wf_vocab_learn(const wf_corpus *corpus, int64_t size, wf_error *err);

enum { WF_WORD_END = -1 };

typedef WF_LIST(wf_merge) wf_merges;

/* The same for words of any alphabet, each followed by WF_WORD_END. Their ids are below `first`,
 * and merge i makes the id first + i, which is below `size`. It adds to `uses` how often each id
 * then occurs in them. Of very many distinct words it reads only the first. */
bool wf_merges_learn(const wf_ids *words, int32_t first, int64_t size, wf_merges *merges,
                     int64_t *uses, wf_error *err);

#endif
