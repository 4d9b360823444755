/* BERT's examples for pre-training, from running text. The fields are int32:
 *
 *     tokens         [length]  [CLS] A [SEP] B [SEP], with masks, and then padding
 *     mask           [length]  0 for padding
 *     segments       [length]  optional: 1 for B and its [SEP]
 *     positions, labels, used  [pick], as in wf_mask_slots
 *     next_sentence  a scalar  only of pairs: 0 if B follows A, and 1 if it is from elsewhere
 *
 * An epoch has one example for each stretch of a document that fills the length. Its cut, its B
 * and its masks are drawn again in each epoch. */
#ifndef WF_DATA_MASKED_TEXT_H
#define WF_DATA_MASKED_TEXT_H

#include "src/data/dataset.h"
#include "src/data/masks.h"
#include "src/data/sentences.h"

enum { WF_LEAST_MASKED_LENGTH = 5 };

typedef struct {
    int64_t length;
    bool pairs;         /* else an example is [CLS] A [SEP] */
    double short_share; /* of examples that aim at a random shorter length: 0.1 */
    wf_mask_rule masks;
    wf_document_ends ends;
} wf_masked_text_spec;

/* Makes a data set of running text, which is not yet encoded, give such examples instead. It takes
 * over the vocabulary, even if it fails. */
bool wf_masked_text_ready(wf_dataset *data, wf_vocab *vocab, const wf_masked_text_spec *spec,
                          wf_error *err);
/* Of data that has been made ready so. Both are borrowed. */
const wf_sentences *wf_masked_text_sentences(const wf_dataset *data, wf_split split);
const wf_vocab *wf_masked_text_vocab(const wf_dataset *data);

#endif
