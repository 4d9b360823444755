/* The graphs that decode, made from a model's graph for evaluation.
 *
 * That graph has the input "tokens" [batch, length], perhaps "source" [batch, source_length], and
 * the export "logits" [batch, length, vocab]. Its positions may meet only in causal attention.
 * Whatever has a `length` but depends on no token, as every kind of position signal does, is a
 * table in which a step looks its position up.
 *
 * A graph that makes its tokens from other inputs exports them as "tokens". They and the logits may
 * have the blocks of src/graph/local.h in place of `length`. Any other input that the logits need
 * is a condition, int32 [batch], which the new graphs read under the same name. Under local
 * attention it may also export "history", the tokens as one sequence under another name, and gather
 * from that those up to each position. A step has them in its input "history" [batch, token].
 *
 * A cache is the keys or the values of one attention, [batch, slot, heads..., depth]. Those of
 * causal attention come first, and grow with each step. The others hold what the encoder made. */
#ifndef WF_DECODE_REWRITE_H
#define WF_DECODE_REWRITE_H

#include "src/graph/local.h"

typedef struct {
    int64_t context;        /* the most tokens that the model sees of what it writes */
    int64_t source_context; /* of a source; 0 for a language model */
    int64_t granule;        /* a start's length must be a multiple of this */
    int64_t vocab;
    wf_names conditions;
    wf_neighbourhood near; /* without positions, unless its attention is local */
    int growing_caches;
    int caches;
    int64_t slot_bytes;   /* of one slot of all the growing caches */
    int64_t source_bytes; /* of one slot of all the others */
} wf_model_outline;

static inline bool wf_model_is_local(const wf_model_outline *model)
{
    return model->near.positions.rank > 0;
}

/* Fails, saying why, unless the model can be decoded. */
bool wf_outline_model(const wf_graph *model, wf_model_outline *outline, wf_error *err);

/* A new graph that reads a whole prompt or source at once, from the input "ids" [batch, token],
 * which is padded with 0. It exports the caches that it fills, in order:
 * a language model's, or the encoder's. */
wf_graph *wf_start_graph(const wf_graph *model, int64_t rows, int64_t length, wf_error *err);

typedef struct {
    int64_t rows;
    int64_t beams; /* sequences of one row, which share its caches and its position */
    int64_t slots;
    int64_t path; /* the longest sequence */
    int64_t source_slots;
} wf_step_sizes;

/* A new graph that reads one token of each beam. Its int32 inputs are "ids" and "extents" [batch,
 * beam], "paths" [batch, beam, path], and "positions", "used" and "lengths" (of sources) [batch];
 * see src/graph/cache.h. Cache i is the input wf_cache_name(i). It exports the logits [batch, beam,
 * candidate], and then the new slots of each growing cache. Of these dimensions a layout splits
 * only the batch. */
wf_graph *wf_step_graph(const wf_graph *model, const wf_step_sizes *sizes, wf_error *err);

wf_phrase wf_cache_name(int cache);

#endif
