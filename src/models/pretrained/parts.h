/* The layers of src/nn, at the sizes of a pretrained model. They follow the rules of layers.h. */
#ifndef WF_MODELS_PRETRAINED_PARTS_H
#define WF_MODELS_PRETRAINED_PARTS_H

#include "src/graph/narrow.h"
#include "src/models/pretrained/architecture.h"
#include "src/nn/feed_forward.h"

#define WF_WIDTH "d_model"
#define WF_LENGTH "length"

/* The table "name/weight" [rows, d_model]. */
wf_value *wf_part_table(const wf_forward *f, const char *name, wf_dim rows);
/* Each token's row of the tokens' table. */
wf_value *wf_part_look_up(const wf_forward *f);
/* The sum of each token's and each position's rows. */
wf_value *wf_part_embed(const wf_forward *f);
/* [..., vocab]: the product with the tokens' table. */
wf_value *wf_part_unembed(const wf_forward *f, wf_value *x);
wf_value *wf_part_norm(const wf_forward *f, const char *name, wf_value *x);
/* Only in training. */
wf_value *wf_part_dropout(const wf_forward *f, const char *name, wf_value *x, double rate);
/* How new weights start. It has no dimensions. */
wf_dense_spec wf_part_dense_spec(const wf_forward *f, int64_t fan_in);
wf_value *wf_part_dense(const wf_forward *f, const char *name, wf_value *x, wf_dim to);
wf_value *wf_part_attention(const wf_forward *f, const char *name, wf_value *x, bool causal);
wf_feed_forward_spec wf_part_feed_forward_spec(const wf_forward *f);
wf_value *wf_part_feed_forward(const wf_forward *f, const char *name, wf_value *x);

/* What a block adds to `x`, with its norm, its dropout and the sum. */
typedef wf_value *wf_part_block(const wf_forward *f, const char *name, wf_value *x);

/* All the layers, on the embeddings `x`. Exports the hidden states. */
wf_value *wf_part_stack(const wf_forward *f, wf_value *x, wf_part_block *attend,
                        wf_part_block *feed_forward);

#endif
