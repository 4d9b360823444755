/* A corpus: running text or pairs of sentences, in splits, whatever files it came from. */
#ifndef WF_DATA_CORPUS_H
#define WF_DATA_CORPUS_H

#include "src/base/draft.h"
#include "src/data/files.h"
#include "src/graph/tensor.h"

/* Start from {0}. A reader adds to `text`, sets the fields before `digest`, and finishes it. */
typedef struct {
    /* The splits that were given, one after another. A pair is two lines, the source first. */
    wf_spool text;
    int64_t sizes[WF_SPLITS];   /* in bytes; 0 for one that was not given */
    WF_LIST(int64_t) file_ends; /* in the text, if it is running text from a folder */
    bool paired;
    wf_error warning; /* what the user should be told, unless its status is WF_OK */

    uint64_t digest;
    int64_t lines[WF_SPLITS]; /* of pairs, in those that were given */
} wf_corpus;

/* Ends a split at the end of the text. They are added in order. */
void wf_corpus_end_split(wf_corpus *corpus, wf_split split);
bool wf_corpus_finish(wf_corpus *corpus, wf_error *err);
void wf_corpus_clear(wf_corpus *corpus);

/* Where no validation split was given, a part of the training split is held out in its place. Of
 * running text that is the last tenth. Of pairs, which are often sorted, it is every tenth, or
 * fewer so as to make about WF_HELD_OUT_PAIRS. */
enum { WF_HELD_OUT_PARTS = 10, WF_HELD_OUT_PAIRS = 2000 };

bool wf_corpus_has(const wf_corpus *corpus, wf_split split);
/* Of running text. */
wf_passage wf_corpus_passage(const wf_corpus *corpus, wf_split split);
int64_t wf_corpus_pair_count(const wf_corpus *corpus, wf_split split);

typedef bool wf_pair_visitor(void *context, wf_span source, wf_span target, wf_error *err);
/* Visits the first `most` pairs of a split. Running text has only targets, which are its lines. */
bool wf_corpus_visit(const wf_corpus *corpus, wf_split split, int64_t most, wf_pair_visitor *visit,
                     void *context, wf_error *err);
/* Adds about `most` bytes from all over the training split, with a space before each sentence. */
bool wf_corpus_sample(const wf_corpus *corpus, int64_t most, wf_text *sample, wf_error *err);

/* Adds the whole corpus to a recipe's tensors. */
bool wf_corpus_pack(const wf_corpus *corpus, wf_bundle *tensors, wf_error *err);
/* Reads it back into one that has only `paired` set, and leaves it to be finished. */
bool wf_corpus_unpack(wf_corpus *corpus, const wf_bundle *tensors, wf_error *err);

#endif
