/* Running text as documents of sentences, in tokens, at a flat cost in memory. */
#ifndef WF_DATA_SENTENCES_H
#define WF_DATA_SENTENCES_H

#include "src/data/corpus.h"
#include "src/data/tokens.h"

/* What ends a document, besides the end of a file. */
typedef enum { WF_ENDS_AT_BLANK_LINES, WF_ENDS_AT_FILES, WF_ENDS_AT_LINES } wf_document_ends;

/* Start from {0}. Once it is made, any thread may read it. */
typedef struct {
    wf_tokens tokens;   /* the index has a wf_sentence for each */
    wf_spool documents; /* int64: the sentence after each one's last */
} wf_sentences;

/* From `begin` and below `end`. */
typedef struct {
    int64_t begin;
    int64_t end;
} wf_interval;

typedef struct {
    wf_interval tokens; /* never empty */
    int64_t document;
} wf_sentence;

/* A sentence ends at a full stop, a question mark or an exclamation mark, and at the end of a line
 * unless that is in the middle of wrapped prose. One of more than `longest` tokens is taken as
 * several. Special tokens that the text spells out are dropped, but for the unknown one. */
bool wf_sentences_read(wf_sentences *sentences, const wf_corpus *corpus, wf_split split,
                       const wf_vocab *vocab, wf_document_ends ends, int64_t longest,
                       wf_error *err);
void wf_sentences_clear(wf_sentences *sentences);

int64_t wf_sentence_count(const wf_sentences *sentences);
int64_t wf_document_count(const wf_sentences *sentences);
wf_sentence wf_sentence_at(const wf_sentences *sentences, int64_t index);
/* Its sentences. */
wf_interval wf_document_at(const wf_sentences *sentences, int64_t index);

#endif
