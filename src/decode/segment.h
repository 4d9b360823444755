/* A sentence cut into the units that a score counts, as sacreBLEU or SQuAD cuts it. */
#ifndef WF_DECODE_SEGMENT_H
#define WF_DECODE_SEGMENT_H

#include "src/base/memory.h"
#include "src/base/text.h"

/* Start from {0}. Cutting replaces what it held. */
typedef struct {
    wf_text text;          /* the units, one after another */
    WF_LIST(int64_t) ends; /* of each of them there */
} wf_segment;

/* The words of mteval-v13a, each with a space after it. */
bool wf_segment_words(wf_segment *segment, const char *sentence, wf_error *err);
/* The characters that are not white space. A byte that is not UTF-8 counts as one. */
bool wf_segment_characters(wf_segment *segment, const char *sentence, wf_error *err);
/* The words of an answer, each with a space after it: in lower case, and without ASCII punctuation
 * or the articles a, an and the. */
bool wf_segment_answer(wf_segment *segment, const char *answer, wf_error *err);
void wf_segment_clear(wf_segment *segment);

/* Appends the words of the first `length` bytes of a string, with one space between them. */
void wf_text_add_squeezed(wf_text *out, const char *text, int64_t length);

#endif
