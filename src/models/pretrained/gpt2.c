/* GPT-2 (Radford et al. 2019): a decoder with a norm before each block. */
#include "src/models/pretrained/parts.h"

static wf_value *norm(const wf_forward *f, const char *name, wf_value *x)
{
    return wf_part_norm(f, wf_format("%s/norm", name).text, x);
}

static wf_value *attend(const wf_forward *f, const char *name, wf_value *x)
{
    wf_value *y = wf_part_attention(f, name, norm(f, name, x), true);
    return wf_add(f->g, x, wf_part_dropout(f, name, y, f->sizes->dropout));
}

static wf_value *feed_forward(const wf_forward *f, const char *name, wf_value *x)
{
    wf_value *y = wf_part_feed_forward(f, name, norm(f, name, x));
    return wf_add(f->g, x, wf_part_dropout(f, name, y, f->sizes->dropout));
}

static wf_value *body(const wf_forward *f)
{
    wf_value *x = wf_part_dropout(f, "embedding", wf_part_embed(f), f->sizes->embedding_dropout);
    x = wf_part_stack(f, x, attend, feed_forward);
    wf_graph_scope(f->g, "head");
    return norm(f, "head", x);
}

static const wf_model_key keys[] = {
    {"vocab_size", WF_KEY_COUNT, "50257", WF_SIZE(vocab)},
    {"n_positions", WF_KEY_COUNT, "1024", WF_SIZE(positions)},
    {"n_embd", WF_KEY_COUNT, "768", WF_SIZE(width)},
    {"n_inner", WF_KEY_COUNT, NULL, WF_SIZE(d_ff)},
    {"n_layer", WF_KEY_COUNT, "12", WF_SIZE(layers)},
    {"n_head", WF_KEY_COUNT, "12", WF_SIZE(heads)},
    {"activation_function", WF_KEY_ACTIVATION, "\"gelu_new\""},
    {"layer_norm_epsilon", WF_KEY_FRACTION, "1e-5", WF_SIZE(epsilon)},
    {"initializer_range", WF_KEY_FRACTION, "0.02", WF_SIZE(deviation)},
    {"resid_pdrop", WF_KEY_FRACTION, "0.1", WF_SIZE(dropout)},
    {"attn_pdrop", WF_KEY_FRACTION, "0.1", WF_SIZE(attention_dropout)},
    {"embd_pdrop", WF_KEY_FRACTION, "0.1", WF_SIZE(embedding_dropout)},
    {"scale_attn_weights", WF_KEY_FIXED, "true"},
    {"scale_attn_by_inverse_layer_idx", WF_KEY_FIXED, "false"},
    {"add_cross_attention", WF_KEY_FIXED, "false"},
    {"tie_word_embeddings", WF_KEY_FIXED, "true"},
    {0},
};

static const wf_stored_layer names[] = {
    {"embedding", "wte"},
    {"positions", "wpe"},
    {"layer#/attention/norm", "h.#.ln_1", WF_STORED_NORM},
    {"layer#/attention/query", "h.#.attn.c_attn", .part = 0, .parts = 3},
    {"layer#/attention/key", "h.#.attn.c_attn", .part = 1, .parts = 3},
    {"layer#/attention/value", "h.#.attn.c_attn", .part = 2, .parts = 3},
    {"layer#/attention/output", "h.#.attn.c_proj", .inputs = 2},
    {"layer#/feed_forward/norm", "h.#.ln_2", WF_STORED_NORM},
    {"layer#/feed_forward/up", "h.#.mlp.c_fc"},
    {"layer#/feed_forward/down", "h.#.mlp.c_proj"},
    {"head/norm", "ln_f", WF_STORED_NORM},
    {0},
};

static const wf_model_class classes[] = {
    {"GPT2LMHeadModel", WF_HEAD_BIT(WF_HEAD_NEXT_TOKEN)},
    {"GPT2Model"},
};

const wf_architecture wf_gpt2 = {
    .name = "gpt2",
    .title = "GPT-2",
    .prefix = "transformer.",
    .keys = keys,
    .names = names,
    .classes = classes,
    .body = body,
    .heads[WF_HEAD_NEXT_TOKEN] = wf_part_unembed,
};
