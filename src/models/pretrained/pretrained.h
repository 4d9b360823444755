/* A pretrained text model from a Hugging Face folder or a run, with its weights on the devices of a
 * mesh. One thread uses it at a time. */
#ifndef WF_MODELS_PRETRAINED_PRETRAINED_H
#define WF_MODELS_PRETRAINED_PRETRAINED_H

#include "src/data/tokenizer.h"
#include "src/engine/engine.h"
#include "src/models/pretrained/folder.h"

typedef struct wf_pretrained wf_pretrained;

/* `name` is as for wf_hub_find. With neither `mesh` nor `layout`, the cores share the weights of a
 * model that is large enough. Stops with WF_INTERRUPTED if that is requested. */
wf_pretrained *wf_pretrained_open(const char *name, const char *mesh, const char *layout,
                                  wf_error *err);
/* The same from a folder that is open or held. It takes over that, leaving {0}, and the vocabulary,
 * whatever the outcome. Without one, it has the folder's if any. Held weights are let go. */
wf_pretrained *wf_pretrained_new(wf_model_folder *folder, wf_vocab *vocab, const char *mesh,
                                 const char *layout, wf_error *err);
/* A new model, whose feed-forward layers are experts under the settings of wf_upcycling_new. */
wf_pretrained *wf_pretrained_upcycle(const wf_pretrained *model, const wf_config *experts,
                                     const char *mesh, const char *layout, wf_error *err);
/* Accepts NULL. */
void wf_pretrained_free(wf_pretrained *model);

/* Its path, architecture, sizes and heads. Borrowed, as the engine is. */
const wf_model_folder *wf_pretrained_folder(const wf_pretrained *model);
/* Has the variables of the folder's heads. Free what you load into it. */
wf_engine *wf_pretrained_engine(const wf_pretrained *model);
/* Its tokenizer, which is read when it is first asked for. Borrowed. */
const wf_vocab *wf_pretrained_vocab(wf_pretrained *model, wf_error *err);
/* Adds a copy of each variable. */
bool wf_pretrained_weights(const wf_pretrained *model, wf_bundle *weights, wf_error *err);
int64_t wf_pretrained_parameters(const wf_pretrained *model);
/* A few lines for people. */
void wf_pretrained_describe(const wf_pretrained *model, wf_text *text);

/* Row-major, and borrowed for the call. */
typedef struct {
    int64_t rows;
    int64_t length;
    const int32_t *ids; /* [rows, length] */
    /* The rest are optional. */
    const int32_t *mask;     /* [rows, length]: 0 for padding, which comes last but for XLNet */
    const int32_t *segments; /* [rows, length]; ignored by a model that has none */
    /* [rows, pick_count]: the only positions that a head with a `length` is wanted at. Its result
     * then has `pick` in place of `length`. XLNet's masked_lm does not see the tokens there. */
    const int32_t *picks;
    int64_t pick_count;
    /* With these, a stepwise span head gives the scores of span_head.h. */
    const int32_t *allowed; /* [rows, length] */
    int64_t start_n_top;
} wf_token_batch;

/* Adds a tensor for each of its arrays, under the name of a graph's input. */
bool wf_token_batch_feed(const wf_token_batch *batch, wf_bundle *feeds, wf_error *err);

/* A new reference to a head's float32 result, in the shape that wf_head gives. A head that the
 * checkpoint lacks is an error that names those it has. The programs of the latest calls are kept,
 * so sizes that come again are the quickest. */
wf_tensor *wf_pretrained_logits(wf_pretrained *model, wf_head head, const wf_token_batch *batch,
                                wf_error *err);

/* A new graph for src/decode (rewrite.h). Fails unless the model predicts the next token. */
wf_graph *wf_pretrained_decoding_graph(const wf_pretrained *model, wf_error *err);

#endif
