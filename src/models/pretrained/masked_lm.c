#include "src/models/pretrained/masked_lm.h"

#include "src/graph/op.h"
#include "src/models/pretrained/parts.h"

wf_value *wf_ordinary_tokens(const wf_forward *f, const wf_vocab *vocab)
{
    wf_error err = {0};
    wf_tensor *table = wf_tensor_new(WF_INT32, WF_SHAPE({"token", f->sizes->vocab}), NULL, &err);
    if (!table) {
        wf_graph_reject(f->g, &err);
        return NULL;
    }
    int32_t *ordinary = wf_tensor_edit(table);
    for (int32_t id = 0; id < f->sizes->vocab; id++)
        ordinary[id] = !wf_vocab_is_special(vocab, id);
    wf_value *result = wf_gather(f->g, wf_constant(f->g, table), f->tokens, "token");
    wf_tensor_unref(table);
    return f->mask ? wf_mul(f->g, result, f->mask) : result;
}

static wf_value *choose_ids(wf_graph *g, wf_value *condition, wf_value *a, wf_value *b)
{
    return wf_cast(g, wf_where(g, condition, a, b), WF_INT32);
}

wf_picks wf_mask_afresh(wf_forward *f, wf_value *ordinary, wf_value *mask_token, wf_mask_rule rule)
{
    wf_graph *g = f->g;
    if (!f->tokens)
        return (wf_picks){0};
    const wf_shape *shape = &f->tokens->shape;
    wf_value *zero = wf_scalar(g, 0);
    wf_value *draws = wf_where(g, ordinary, wf_uniform(g, "masks", shape), zero);
    draws = wf_pad(g, draws, WF_LENGTH, 0, rule.most, 0); /* A bucket may be shorter than that. */
    wf_value *highest = wf_top_k(g, draws, WF_LENGTH, (wf_dim){WF_PICK, rule.most});
    wf_picks picks = {
        .used = wf_gt(g, wf_gather(g, draws, highest, WF_LENGTH), wf_scalar(g, 1 - rule.share))};
    picks.positions = choose_ids(g, picks.used, highest, zero);
    picks.labels = wf_gather(g, f->tokens, picks.positions, WF_LENGTH);
    wf_value *masked = wf_scatter_add(g, picks.used, picks.positions, WF_LENGTH, shape);
    f->tokens = choose_ids(g, masked, mask_token, f->tokens);
    return picks;
}

wf_guesses wf_masked_lm(const wf_architecture *architecture, const wf_forward *f, wf_value *x,
                        const wf_picks *picks)
{
    x = wf_gather_early(f->g, x, picks->positions, WF_LENGTH);
    wf_value *logits = wf_architecture_head(architecture, f, WF_HEAD_MASKED_LM, x);
    const wf_loss_spec spec = {*WF_NAMES("vocab"), picks->used};
    return (wf_guesses){logits, wf_nn_cross_entropy(f->g, logits, picks->labels, 0, &spec),
                        wf_nn_accuracy(f->g, logits, picks->labels, &spec)};
}
