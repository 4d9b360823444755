/* Choosing the tokens that BERT must guess in pre-training. */
#ifndef WF_DATA_MASKS_H
#define WF_DATA_MASKS_H

#include "src/base/random.h"
#include "src/data/tokenizer.h"

typedef struct {
    double share; /* of the tokens: 0.15 */
    int64_t most; /* in one example: 20 */
} wf_mask_rule;

/* Each array has the rule's `most` slots. Those that are used come first, by position. */
typedef struct {
    int32_t *positions;
    int32_t *labels; /* the tokens that were there */
    int32_t *used;   /* 1, or else all three are 0 */
} wf_mask_slots;

/* That share of so many tokens, rounded, from one to the most. */
int64_t wf_mask_count(wf_mask_rule rule, int64_t tokens);
/* Picks so many of `count` tokens, but never a special one. Of those, 80%
 * become the mask token, 10% any token that is not special, and 10% stay. Returns how many. */
int64_t wf_mask_tokens(const wf_vocab *vocab, wf_mask_rule rule, wf_random *random, int32_t *tokens,
                       int64_t count, wf_mask_slots slots);

#endif
