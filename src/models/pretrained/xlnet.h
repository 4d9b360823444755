/* What XLNet has beyond a wf_architecture: a second stream, memory, and a span head whose end
 * depends on its start. These follow the rules of graph.h. */
#ifndef WF_MODELS_PRETRAINED_XLNET_H
#define WF_MODELS_PRETRAINED_XLNET_H

#include "src/models/pretrained/architecture.h"

#define WF_XLNET_KEYS "memory_length"
#define WF_XLNET_MEMORY "memory"

/* All of it is optional. */
typedef struct {
    /* Real [batch, length, WF_XLNET_KEYS], both of the input's length: 0 where a position may not
     * see another. The content stream sees its own position regardless. */
    wf_value *seen;
    wf_value *targets;       /* int32 [batch, pick]: the positions of the query stream */
    wf_value *reversed;      /* int32 [batch]: 1 for a row that reads its text backwards */
    wf_value *const *memory; /* for each layer, [batch, WF_XLNET_MEMORY, d_model] */
} wf_xlnet_context;

/* A context's `seen`, for an `order` [batch, length] as src/data/permutations.h has it. `marked` is
 * likewise, and 1 for a target. */
wf_value *wf_xlnet_sight(wf_graph *g, wf_value *order, wf_value *marked);
/* The last layer: of the query stream if there are targets, and else of the content stream. It
 * exports the content stream as a body does. */
wf_value *wf_xlnet_streams(const wf_forward *f, const wf_xlnet_context *context);
/* After that, a layer's next memory: the last `kept` rows of its memory, if any, and the first
 * `reused` of its input, or all if that is 0. It has no gradient. */
wf_value *wf_xlnet_remember(const wf_forward *f, const wf_xlnet_context *context, int64_t layer,
                            int64_t reused, int64_t kept);

/* The span head, on the last layer `x`. Where the optional `allowed` [batch, length] is 0, a logit
 * is -1e30. WF_HEAD_SPAN has the starts, and the ends for the best of them. */

/* [batch, length] */
wf_value *wf_xlnet_starts(const wf_forward *f, wf_value *x, wf_value *allowed);
/* For the int32 `starts` [batch, others...]: [batch, others..., length]. */
wf_value *wf_xlnet_ends(const wf_forward *f, wf_value *x, wf_value *starts, wf_value *allowed);
/* [batch]: the logit that there is no answer. It reads each row's last token, which is <cls>. */
wf_value *wf_xlnet_no_answer(const wf_forward *f, wf_value *x, wf_value *allowed);

#endif
