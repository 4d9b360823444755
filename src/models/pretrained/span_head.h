/* A model's span head, of either kind, as the scores that src/decode/spans.h searches. */
#ifndef WF_MODELS_PRETRAINED_SPAN_HEAD_H
#define WF_MODELS_PRETRAINED_SPAN_HEAD_H

#include "src/decode/spans.h"
#include "src/models/pretrained/architecture.h"

/* [batch, length, edge], on the last layer `x`. Only a stepwise head reads the last two arguments:
 * where an answer may lie, as int32 [batch, length], and how many starts get ends. */
wf_value *wf_span_scores(const wf_architecture *architecture, const wf_forward *f, wf_value *x,
                         wf_value *allowed, int64_t start_n_top);

/* Reads those scores for a row of `count` tokens into the arena. `start_n_top` is 0 unless the head
 * is stepwise. */
bool wf_span_logits_read(const float *scores, int64_t count, int64_t start_n_top, wf_arena *arena,
                         wf_span_logits *logits, wf_error *err);

#endif
