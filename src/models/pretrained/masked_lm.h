/* The masked language model's loss, and masks that are drawn in the graph, so that any data can
 * have them. They follow the rules of graph.h. */
#ifndef WF_MODELS_PRETRAINED_MASKED_LM_H
#define WF_MODELS_PRETRAINED_MASKED_LM_H

#include "src/data/masks.h"
#include "src/models/pretrained/architecture.h"
#include "src/nn/losses.h"

#define WF_PICK "pick"

/* As wf_mask_slots, each [batch, pick]. */
typedef struct {
    wf_value *positions; /* int32 */
    wf_value *labels;    /* int32 */
    wf_value *used;
} wf_picks;

/* [batch, length]: 1 for a token that is not special in the vocabulary, else 0. */
wf_value *wf_ordinary_tokens(const wf_forward *f, const wf_vocab *vocab);
/* Replaces each of f->tokens where `ordinary` is not 0 by `mask_token`, an int32 scalar or [batch],
 * with the rule's share as its probability. Each step draws afresh. Where that would be more than
 * the rule's most, a random choice of them is masked. Call it before the body. */
wf_picks wf_mask_afresh(wf_forward *f, wf_value *ordinary, wf_value *mask_token, wf_mask_rule rule);

/* The mean over the batch of a loss is that over all the used picks of the global batch. */
typedef struct {
    wf_value *logits; /* [batch, pick, vocab] */
    wf_example_loss loss;
    wf_example_loss accuracy;
} wf_guesses;

/* The head WF_HEAD_MASKED_LM, at the picked positions only of the last layer `x`. */
wf_guesses wf_masked_lm(const wf_architecture *architecture, const wf_forward *f, wf_value *x,
                        const wf_picks *picks);

#endif
