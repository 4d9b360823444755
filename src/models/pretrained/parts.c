#include "src/models/pretrained/parts.h"

#include <inttypes.h>
#include <math.h>

#include "src/models/pretrained/upcycle.h"
#include "src/nn/attention.h"

/* That gives new weights the config's deviation. */
static double gain(const wf_forward *f, int64_t fan_in)
{
    return f->sizes->deviation * sqrt((double)fan_in);
}

wf_dense_spec wf_part_dense_spec(const wf_forward *f, int64_t fan_in)
{
    return (wf_dense_spec){.gain = gain(f, fan_in), .truncated = true};
}

wf_value *wf_part_table(const wf_forward *f, const char *name, wf_dim rows)
{
    return wf_nn_dense_weight(f->g, name, WF_SHAPE(rows, {WF_WIDTH, f->sizes->width}), 1,
                              &(wf_dense_spec){.gain = gain(f, 1), .truncated = true});
}

static wf_value *token_table(const wf_forward *f)
{
    return wf_part_table(f, "embedding", (wf_dim){"vocab", f->sizes->vocab});
}

wf_value *wf_part_look_up(const wf_forward *f)
{
    return wf_nn_look_up(f->g, token_table(f), f->tokens);
}

wf_value *wf_part_embed(const wf_forward *f)
{
    wf_graph *g = f->g;
    if (!f->tokens)
        return NULL;
    wf_graph_scope(g, "embedding");
    const wf_dim length = wf_shape_dim(&f->tokens->shape, WF_LENGTH);
    if (length.size > f->sizes->positions)
        return wf_graph_fail(g,
                             "the input has %" PRId64
                             " tokens, but the model reads at most %" PRId64 "; cut it or split it",
                             length.size, f->sizes->positions);
    wf_value *words = wf_part_look_up(f);
    wf_value *positions = wf_part_table(f, "positions", (wf_dim){"position", f->sizes->positions});
    return wf_add(g, words, wf_nn_look_up(g, positions, wf_range(g, length)));
}

wf_value *wf_part_unembed(const wf_forward *f, wf_value *x)
{
    return wf_dot(f->g, x, token_table(f), WF_NAMES(WF_WIDTH));
}

wf_value *wf_part_norm(const wf_forward *f, const char *name, wf_value *x)
{
    return wf_nn_norm(f->g, name, x, WF_WIDTH, f->sizes->epsilon);
}

wf_value *wf_part_dropout(const wf_forward *f, const char *name, wf_value *x, double rate)
{
    return wf_nn_dropout(f->g, name, x, f->training ? rate : 0);
}

wf_value *wf_part_dense(const wf_forward *f, const char *name, wf_value *x, wf_dim to)
{
    const wf_dense_spec spec = {WF_NAMES(WF_WIDTH), WF_SHAPE(to), .bias = true,
                                .gain = gain(f, f->sizes->width), .truncated = true};
    return wf_nn_dense(f->g, name, x, &spec);
}

/* Padding comes last, so causal attention needs no mask. */
wf_value *wf_part_attention(const wf_forward *f, const char *name, wf_value *x, bool causal)
{
    const wf_model_sizes *sizes = f->sizes;
    const wf_sequence self = {x, WF_LENGTH, causal ? NULL : f->mask};
    const wf_multi_head_spec spec = {
        .width = WF_WIDTH,
        .heads = {"heads", sizes->heads},
        .depth = {"d_kv", sizes->width / sizes->heads},
        .causal = causal,
        .bias = true,
        .input_gain = gain(f, sizes->width),
        .output_gain = gain(f, sizes->width),
        .truncated = true,
        .dropout = f->training ? sizes->attention_dropout : 0,
    };
    return wf_nn_attention(f->g, name, &self, &self, &spec);
}

wf_feed_forward_spec wf_part_feed_forward_spec(const wf_forward *f)
{
    return (wf_feed_forward_spec){
        .width = WF_WIDTH,
        .hidden = {"d_ff", f->sizes->d_ff},
        .activation = f->sizes->activation,
        .bias = true,
        .input_gain = gain(f, f->sizes->width),
        .output_gain = gain(f, f->sizes->d_ff),
        .truncated = true,
    };
}

wf_value *wf_part_feed_forward(const wf_forward *f, const char *name, wf_value *x)
{
    const wf_feed_forward_spec spec = wf_part_feed_forward_spec(f);
    return wf_upcycled_block(f, name, x, &spec);
}

static wf_value *add_block(const wf_forward *f, int64_t layer, const char *kind,
                           wf_part_block *block, wf_value *x)
{
    const wf_phrase name = wf_format("layer%" PRId64 "/%s", layer, kind);
    wf_graph_scope(f->g, name.text);
    return block(f, name.text, x);
}

wf_value *wf_part_stack(const wf_forward *f, wf_value *x, wf_part_block *attend,
                        wf_part_block *feed_forward)
{
    wf_graph_export(f->g, "hidden/0", x);
    for (int64_t layer = 0; layer < f->sizes->layers; layer++) {
        x = add_block(f, layer, "attention", attend, x);
        x = add_block(f, layer, "feed_forward", feed_forward, x);
        wf_graph_export(f->g, wf_format("hidden/%" PRId64, layer + 1).text, x);
    }
    return x;
}
