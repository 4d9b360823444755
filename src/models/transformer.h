/* A decoder-only, pre-norm transformer over bytes, with dense or expert feed-forward blocks.
 *
 * Its inputs are "tokens" and "targets", int32 [batch, length]. Besides what family.h asks for, it
 * exports "logits", and the int32 choices [batch, length, k] of a layer as
 * "layerN/experts/choices". A layout may name batch, length, d_model, heads, d_kv, d_ff, experts
 * and vocab. */
#ifndef WF_MODELS_TRANSFORMER_H
#define WF_MODELS_TRANSFORMER_H

#include "src/models/family.h"

extern const wf_family wf_transformer_family;

#endif
