/* Transformers over text: a decoder, which may read an encoder. Settings shape the rest.
 *
 * The inputs are "tokens" and "targets", int32 [batch, length], and for an encoder "source", int32
 * [batch, source_length]. Either length may be resized up to its setting. Positions enter only as
 * the range of that dimension, and in evaluation only the loss reads the targets.
 *
 * The decoder's blocks are "layerN/attention", "layerN/cross_attention" and "layerN/feed_forward"
 * or "layerN/experts"; the encoder's start with "encoderN". Besides what family.h and
 * expert_layers.h say, it exports "logits". A layout may name batch, length, source_length,
 * d_model, heads, d_kv, d_ff, experts and vocab. */
#ifndef WF_MODELS_TRANSFORMER_H
#define WF_MODELS_TRANSFORMER_H

#include "src/models/family.h"

extern const wf_family wf_transformer_family;

#endif
