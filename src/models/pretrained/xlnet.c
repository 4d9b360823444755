/* XLNet (Yang et al. 2019): an encoder with relative attention, two streams and memory. */
#include "src/models/pretrained/xlnet.h"

#include "src/data/dataset.h"
#include "src/models/pretrained/parts.h"
#include "src/models/pretrained/upcycle.h"
#include "src/nn/relative_attention.h"

static wf_value *real(const wf_forward *f, wf_value *x)
{
    return wf_cast(f->g, x, wf_graph_real(f->g));
}

static wf_value *as_keys(const wf_forward *f, wf_value *x)
{
    return wf_rename(f->g, x, WF_NAMES(WF_LENGTH), WF_NAMES(WF_XLNET_KEYS));
}

static wf_value *places(const wf_forward *f)
{
    return real(f, wf_range(f->g, wf_shape_dim(&f->tokens->shape, WF_LENGTH)));
}

/* Who sees what */

wf_value *wf_xlnet_sight(wf_graph *g, wf_value *order, wf_value *marked)
{
    wf_value *least = wf_add(g, order, marked);
    return wf_ge(g, order, wf_rename(g, least, WF_NAMES(WF_LENGTH), WF_NAMES(WF_XLNET_KEYS)));
}

/* Either may be NULL, for all. */
static wf_value *both(wf_graph *g, wf_value *a, wf_value *b)
{
    return a && b ? wf_mul(g, a, b) : a ? a : b;
}

static int64_t memory_rows(const wf_xlnet_context *context)
{
    const wf_value *first = context->memory ? context->memory[0] : NULL;
    return first ? wf_shape_size(&first->shape, WF_XLNET_MEMORY) : 0;
}

static wf_value *after_memory(const wf_forward *f, const wf_xlnet_context *context, wf_value *keys,
                              double fill)
{
    const int64_t rows = memory_rows(context);
    return keys && rows > 0 ? wf_pad(f->g, keys, WF_XLNET_KEYS, rows, 0, fill) : keys;
}

/* The part of a value of all positions that belongs to a stream's. */
static wf_value *at(const wf_forward *f, wf_value *x, wf_value *targets)
{
    return x && targets ? wf_gather(f->g, x, targets, WF_LENGTH) : x;
}

/* The query stream, or without `targets` the content stream. */
static wf_relative_queries begin_stream(const wf_forward *f, const wf_xlnet_context *context,
                                        wf_value *targets)
{
    wf_graph *g = f->g;
    wf_value *own = targets ? real(f, targets) : places(f);
    wf_value *keys = as_keys(f, places(f));
    wf_value *seen = at(f, context->seen, targets);
    if (seen && !targets)
        seen = wf_maximum(g, seen, wf_eq(g, own, keys));
    if (f->mask)
        seen = both(g, seen, as_keys(f, wf_abs(g, wf_sign(g, real(f, f->mask)))));
    if (f->sizes->causal)
        seen = both(g, seen, wf_ge(g, own, keys));
    wf_relative_queries stream = {
        .length = targets ? "pick" : WF_LENGTH,
        .positions = wf_offset(g, own, (double)memory_rows(context)),
        .seen = after_memory(f, context, seen, 1),
    };
    if (f->segments) {
        wf_value *segments = real(f, f->segments);
        wf_value *same =
            wf_eq(g, at(f, segments, targets), after_memory(f, context, as_keys(f, segments), 0));
        stream.apart = wf_sub(g, wf_scalar(g, 1), same);
    }
    return stream;
}

/* Layers */

static wf_value *add_and_norm(const wf_forward *f, const char *name, const char *site, wf_value *x,
                              wf_value *y)
{
    y = wf_part_dropout(f, site, y, f->sizes->dropout);
    return wf_part_norm(f, wf_format("%s/post_norm", name).text, wf_add(f->g, x, y));
}

/* The streams share their weights, but not their dropout. */
static wf_phrase site_of(const char *name, const wf_relative_queries *stream)
{
    return wf_format("%s/%s", name, stream->length);
}

static wf_value *attend(const wf_forward *f, const wf_xlnet_context *context, const char *name,
                        wf_relative_queries stream, wf_value *keys)
{
    const wf_model_sizes *sizes = f->sizes;
    const wf_relative_spec spec = {
        .width = WF_WIDTH,
        .keys = WF_XLNET_KEYS,
        .heads = {"heads", sizes->heads},
        .depth = {"d_kv", sizes->depth > 0 ? sizes->depth : sizes->width / sizes->heads},
        .deviation = sizes->deviation,
        .reach = sizes->reach,
        .reversed = context->reversed,
        .biases = sizes->ties_biases ? "layer0/attention" : NULL,
        .dropout = f->training ? sizes->attention_dropout : 0,
    };
    const wf_phrase site = site_of(name, &stream);
    stream.site = site.text;
    wf_graph_scope(f->g, name);
    wf_value *y = wf_nn_relative_attention(f->g, name, &stream, keys, &spec);
    return add_and_norm(f, name, site.text, stream.x, y);
}

static wf_value *feed_forward(const wf_forward *f, const char *name,
                              const wf_relative_queries *stream)
{
    const wf_phrase site = site_of(name, stream);
    wf_feed_forward_spec spec = wf_part_feed_forward_spec(f);
    spec.dropout = f->training ? f->sizes->dropout : 0;
    spec.site = site.text;
    wf_graph_scope(f->g, name);
    wf_value *y = wf_upcycled_block(f, name, stream->x, &spec);
    return add_and_norm(f, name, site.text, stream->x, y);
}

static void advance(const wf_forward *f, const wf_xlnet_context *context, int64_t layer,
                    wf_relative_queries *stream, wf_value *keys)
{
    stream->x = attend(f, context, wf_numbered_name("layer#/attention", layer).text, *stream, keys);
    stream->x = feed_forward(f, wf_numbered_name("layer#/feed_forward", layer).text, stream);
}

/* A layer's memory, if any, and then some of its input, along `name`. */
static wf_value *with_memory(const wf_forward *f, const wf_xlnet_context *context, int64_t layer,
                             wf_value *x, const char *name)
{
    x = wf_rename(f->g, x, WF_NAMES(WF_LENGTH), WF_NAMES(name));
    if (!context->memory)
        return x;
    wf_value *old =
        wf_rename(f->g, context->memory[layer], WF_NAMES(WF_XLNET_MEMORY), WF_NAMES(name));
    return wf_concat(f->g, old, x, name);
}

static wf_value *first_queries(const wf_forward *f, wf_value *targets)
{
    const wf_dim width = {WF_WIDTH, f->sizes->width};
    const wf_dense_spec start = wf_part_dense_spec(f, 1);
    wf_value *unknown = wf_nn_dense_weight(f->g, "unknown", WF_SHAPE(width), 1, &start);
    const wf_dim *dims = targets->shape.dims;
    unknown = wf_broadcast(f->g, unknown, WF_SHAPE(dims[0], dims[1], width));
    return wf_part_dropout(f, "unknown", unknown, f->sizes->dropout);
}

wf_value *wf_xlnet_streams(const wf_forward *f, const wf_xlnet_context *context)
{
    wf_graph *g = f->g;
    if (!f->tokens)
        return NULL;
    wf_graph_scope(g, "embedding");
    wf_relative_queries content = begin_stream(f, context, NULL);
    wf_relative_queries query = begin_stream(f, context, context->targets);
    content.x = wf_part_dropout(f, "embedding", wf_part_look_up(f), f->sizes->dropout);
    query.x = context->targets ? first_queries(f, context->targets) : NULL;
    wf_graph_export(g, "hidden/0", content.x);
    for (int64_t layer = 0; layer < f->sizes->layers; layer++) {
        wf_value *keys = with_memory(f, context, layer, content.x, WF_XLNET_KEYS);
        if (context->targets)
            advance(f, context, layer, &query, keys);
        advance(f, context, layer, &content, keys);
        wf_graph_export(g, wf_numbered_name("hidden/#", layer + 1).text, content.x);
    }
    return wf_part_dropout(f, "output", context->targets ? query.x : content.x, f->sizes->dropout);
}

wf_value *wf_xlnet_remember(const wf_forward *f, const wf_xlnet_context *context, int64_t layer,
                            int64_t reused, int64_t kept)
{
    wf_graph *g = f->g;
    wf_value *x = wf_graph_exported(g, wf_numbered_name("hidden/#", layer).text);
    x = x ? with_memory(f, context, layer, x, WF_XLNET_KEYS) : NULL;
    if (!x)
        return NULL;
    const int64_t all = wf_shape_size(&x->shape, WF_XLNET_KEYS);
    const int64_t end = reused > 0 ? wf_min_i64(memory_rows(context) + reused, all) : all;
    const int64_t count = wf_min_i64(kept, end);
    x = wf_slice(g, wf_stop_gradient(g, x), WF_XLNET_KEYS, end - count, count);
    return wf_rename(g, x, WF_NAMES(WF_XLNET_KEYS), WF_NAMES(WF_XLNET_MEMORY));
}

static wf_value *body(const wf_forward *f)
{
    return wf_xlnet_streams(f, &(wf_xlnet_context){0});
}

/* No position sees any of those that are guessed. */
static wf_value *guess(const wf_forward *f, wf_value *picks)
{
    wf_graph *g = f->g;
    if (!f->tokens || !picks)
        return NULL;
    const wf_dim length = wf_shape_dim(&f->tokens->shape, WF_LENGTH);
    wf_value *unknown = wf_max(g, wf_one_hot(g, picks, length), WF_NAMES("pick"));
    wf_value *seen = as_keys(f, wf_sub(g, wf_scalar(g, 1), unknown));
    if (!seen)
        return NULL;
    seen = wf_broadcast(g, seen, WF_SHAPE(seen->shape.dims[0], length, seen->shape.dims[1]));
    return wf_xlnet_streams(f, &(wf_xlnet_context){seen, picks});
}

/* Heads */

static wf_dim width(const wf_forward *f)
{
    return (wf_dim){WF_WIDTH, f->sizes->width};
}

/* Of each row, on whichever side its padding is. */
static wf_value *last_token(const wf_forward *f, wf_value *x)
{
    wf_graph *g = f->g;
    if (!x)
        return NULL;
    wf_value *counted =
        f->mask ? wf_where(g, real(f, f->mask), places(f), wf_scalar(g, 0)) : places(f);
    return wf_gather_early(g, x, wf_max(g, counted, WF_NAMES(WF_LENGTH)), WF_LENGTH);
}

static wf_value *pooled(const wf_forward *f, wf_value *x)
{
    return wf_tanh(f->g, wf_part_dense(f, "pooled", last_token(f, x), width(f)));
}

static wf_value *classifier(const wf_forward *f, wf_value *x)
{
    x = wf_part_dropout(f, "classifier", pooled(f, x), f->sizes->classifier_dropout);
    return wf_part_dense(f, "classifier", x, (wf_dim){"label", f->sizes->labels});
}

static wf_value *token_logits(const wf_forward *f, wf_value *x)
{
    const wf_dim vocab = {"vocab", f->sizes->vocab};
    return wf_add(f->g, wf_part_unembed(f, x),
                  wf_nn_filled_weight(f->g, "masked_lm", "bias", WF_SHAPE(vocab), 0));
}

/* One number for each vector of `x`. */
static wf_value *score(const wf_forward *f, const char *name, wf_value *x, bool bias)
{
    wf_dense_spec spec = wf_part_dense_spec(f, f->sizes->width);
    spec.from = WF_NAMES(WF_WIDTH);
    spec.to = WF_SHAPE({"score", 1});
    spec.bias = bias;
    return wf_sum(f->g, wf_nn_dense(f->g, name, x, &spec), WF_NAMES("score"));
}

/* tanh of a dense layer on `a` and `b` side by side, which are never broadcast to each other. */
static wf_value *hidden_of_two(const wf_forward *f, const char *name, wf_value *a, wf_value *b)
{
    wf_graph *g = f->g;
    const wf_dim input = {WF_WIDTH "_in", f->sizes->width};
    const wf_dense_spec spec = wf_part_dense_spec(f, 1);
    wf_value *halves =
        wf_nn_dense_weight(g, name, WF_SHAPE({"half", 2}, input, width(f)), 1, &spec);
    wf_value *parts[] = {a, b};
    for (int i = 0; i < WF_COUNT(parts); i++) {
        wf_value *half = wf_gather(g, halves, wf_fill(g, WF_INT32, WF_SCALAR, i), "half");
        wf_value *x = wf_rename(g, parts[i], WF_NAMES(WF_WIDTH), WF_NAMES(input.name));
        parts[i] = wf_dot(g, x, half, WF_NAMES(input.name));
    }
    wf_value *bias = wf_nn_filled_weight(g, name, "bias", WF_SHAPE(width(f)), 0);
    return wf_tanh(g, wf_add(g, parts[0], wf_add(g, parts[1], bias)));
}

static wf_value *only_allowed(const wf_forward *f, wf_value *logits, wf_value *allowed)
{
    if (allowed)
        logits = wf_where(f->g, real(f, allowed), logits, wf_scalar(f->g, -1e30));
    return wf_move_last(f->g, logits, WF_LENGTH);
}

wf_value *wf_xlnet_starts(const wf_forward *f, wf_value *x, wf_value *allowed)
{
    return only_allowed(f, score(f, "span/start", x, true), allowed);
}

wf_value *wf_xlnet_ends(const wf_forward *f, wf_value *x, wf_value *starts, wf_value *allowed)
{
    x = hidden_of_two(f, "span/end/hidden", x, wf_gather(f->g, x, starts, WF_LENGTH));
    return only_allowed(f, score(f, "span/end", wf_part_norm(f, "span/end/norm", x), true),
                        allowed);
}

wf_value *wf_xlnet_no_answer(const wf_forward *f, wf_value *x, wf_value *allowed)
{
    wf_graph *g = f->g;
    wf_value *chances = wf_softmax(g, wf_xlnet_starts(f, x, allowed), WF_LENGTH);
    wf_value *start = wf_einsum(g, chances, x, WF_NAMES(WF_BATCH, WF_WIDTH));
    x = hidden_of_two(f, "no_answer/hidden", start, last_token(f, x));
    return score(f, "no_answer", x, false);
}

static wf_value *no_answer(const wf_forward *f, wf_value *x)
{
    return wf_xlnet_no_answer(f, x, f->mask);
}

static wf_value *span(const wf_forward *f, wf_value *x)
{
    wf_graph *g = f->g;
    wf_value *starts = wf_xlnet_starts(f, x, f->mask);
    wf_value *best = wf_top_k(g, starts, WF_LENGTH, (wf_dim){"edge", 1});
    wf_value *ends = wf_move_last(g, wf_xlnet_ends(f, x, best, f->mask), "edge");
    return ends ? wf_concat(g, wf_broadcast(g, starts, &ends->shape), ends, "edge") : NULL;
}

/* Files */

static const wf_model_key keys[] = {
    {"vocab_size", WF_KEY_COUNT, "32000", WF_SIZE(vocab)},
    {"n_token", WF_KEY_COUNT, NULL, WF_SIZE(vocab)}, /* the original code's name */
    {"vocab_size", WF_KEY_COUNT, NULL, WF_SIZE(vocab)},
    {"d_model", WF_KEY_COUNT, "1024", WF_SIZE(width)},
    {"d_inner", WF_KEY_COUNT, "4096", WF_SIZE(d_ff)},
    {"n_layer", WF_KEY_COUNT, "24", WF_SIZE(layers)},
    {"n_head", WF_KEY_COUNT, "16", WF_SIZE(heads)},
    {"d_head", WF_KEY_COUNT, NULL, WF_SIZE(depth)},
    {"ff_activation", WF_KEY_ACTIVATION, "\"gelu\""},
    {"layer_norm_eps", WF_KEY_FRACTION, "1e-12", WF_SIZE(epsilon)},
    {"initializer_range", WF_KEY_FRACTION, "0.02", WF_SIZE(deviation)},
    {"dropout", WF_KEY_FRACTION, "0.1", WF_SIZE(dropout)},
    {"dropout", WF_KEY_FRACTION, "0.1", WF_SIZE(attention_dropout)},
    {"summary_last_dropout", WF_KEY_FRACTION, "0.1", WF_SIZE(classifier_dropout)},
    {"clamp_len", WF_KEY_LIMIT, "-1", WF_SIZE(reach)},
    {"attn_type", WF_KEY_EITHER, "\"bi\"", WF_SIZE(causal), "\"uni\""},
    {"untie_r", WF_KEY_EITHER, "true", WF_SIZE(ties_biases), "false"},
    {"same_length", WF_KEY_FIXED, "false"},
    {"summary_type", WF_KEY_FIXED, "\"last\""},
    {"summary_use_proj", WF_KEY_FIXED, "true"},
    {"summary_activation", WF_KEY_FIXED, "\"tanh\""},
    {"tie_word_embeddings", WF_KEY_FIXED, "true"},
    {0},
};

static const wf_stored_layer names[] = {
    {"embedding", "word_embedding"},
    {"unknown", "mask_emb", WF_STORED_BARE, .ones = 2},
    {"layer#/attention/query", "layer.#.rel_attn.q", WF_STORED_BARE},
    {"layer#/attention/key", "layer.#.rel_attn.k", WF_STORED_BARE},
    {"layer#/attention/value", "layer.#.rel_attn.v", WF_STORED_BARE},
    {"layer#/attention/distance", "layer.#.rel_attn.r", WF_STORED_BARE},
    {"layer#/attention/output", "layer.#.rel_attn.o", WF_STORED_BARE},
    {"layer#/attention/segments", "layer.#.rel_attn.seg_embed", WF_STORED_BARE},
    {"layer#/attention/for_content", "layer.#.rel_attn.r_w_bias", WF_STORED_BARE},
    {"layer#/attention/for_distance", "layer.#.rel_attn.r_r_bias", WF_STORED_BARE},
    {"layer#/attention/for_segment", "layer.#.rel_attn.r_s_bias", WF_STORED_BARE},
    {"layer#/attention/post_norm", "layer.#.rel_attn.layer_norm", WF_STORED_NORM},
    {"layer#/feed_forward/up", "layer.#.ff.layer_1", WF_STORED_LINEAR},
    {"layer#/feed_forward/down", "layer.#.ff.layer_2", WF_STORED_LINEAR},
    {"layer#/feed_forward/post_norm", "layer.#.ff.layer_norm", WF_STORED_NORM},
    {"pooled", "sequence_summary.summary", WF_STORED_LINEAR, WF_HEAD_POOLED, true},
    {"masked_lm", "lm_loss", WF_STORED_PLAIN, WF_HEAD_MASKED_LM, true},
    {"span/start", "start_logits.dense", WF_STORED_LINEAR, WF_HEAD_SPAN, true},
    {"span/end/hidden", "end_logits.dense_0", WF_STORED_LINEAR, WF_HEAD_SPAN, true, .inputs = 2},
    {"span/end/norm", "end_logits.LayerNorm", WF_STORED_NORM, WF_HEAD_SPAN, true},
    {"span/end", "end_logits.dense_1", WF_STORED_LINEAR, WF_HEAD_SPAN, true},
    {"no_answer/hidden", "answer_class.dense_0", WF_STORED_LINEAR, WF_HEAD_NO_ANSWER, true,
     .inputs = 2},
    {"no_answer", "answer_class.dense_1", WF_STORED_LINEAR, WF_HEAD_NO_ANSWER, true},
    {"classifier", "logits_proj", WF_STORED_LINEAR, WF_HEAD_CLASSIFIER, true},
    {0},
};

static const wf_model_class classes[] = {
    {"XLNetForSequenceClassification",
     WF_HEAD_BIT(WF_HEAD_POOLED) | WF_HEAD_BIT(WF_HEAD_CLASSIFIER)},
    {"XLNetForQuestionAnswering", WF_HEAD_BIT(WF_HEAD_SPAN) | WF_HEAD_BIT(WF_HEAD_NO_ANSWER)},
    {"XLNetLMHeadModel", WF_HEAD_BIT(WF_HEAD_MASKED_LM)},
    {"XLNetModel"},
};

static bool untie_biases(const wf_model_sizes *sizes, wf_bundle *weights, wf_error *err)
{
    static const char *const biases[] = {"layer#/attention/for_content/weight",
                                         "layer#/attention/for_distance/weight",
                                         "layer#/attention/for_segment/weight"};
    for (int i = 0; i < WF_COUNT(biases); i++) {
        wf_tensor *first = wf_bundle_get(weights, wf_numbered_name(biases[i], 0).text);
        for (int64_t layer = 1; first && layer < sizes->layers; layer++)
            if (!wf_bundle_put(weights, wf_numbered_name(biases[i], layer).text, first, err))
                return false;
    }
    return true;
}

/* Only a model that guesses tokens reads the start of the query stream. */
static bool complete(const wf_model_sizes *sizes, wf_bundle *weights, wf_error *err)
{
    if (sizes->ties_biases && !untie_biases(sizes, weights, err))
        return false;
    if (wf_bundle_get(weights, "unknown/weight"))
        return true;
    wf_tensor *zeros = wf_tensor_new(WF_FLOAT32, WF_SHAPE({WF_WIDTH, sizes->width}), NULL, err);
    const bool ok = zeros && wf_bundle_put(weights, "unknown/weight", zeros, err);
    wf_tensor_unref(zeros);
    return ok;
}

const wf_architecture wf_xlnet = {
    .name = "xlnet",
    .title = "XLNet",
    .prefix = "transformer.",
    .keys = keys,
    .names = names,
    .classes = classes,
    .complete = complete,
    .unstated = {.positions = 512, .segments = 3},
    .relative = true,
    .body = body,
    .guess = guess,
    .heads[WF_HEAD_POOLED] = pooled,
    .heads[WF_HEAD_MASKED_LM] = token_logits,
    .heads[WF_HEAD_NO_ANSWER] = no_answer,
    .heads[WF_HEAD_SPAN] = span,
    .heads[WF_HEAD_CLASSIFIER] = classifier,
    .stepwise = &(const wf_stepwise_span){wf_xlnet_starts, wf_xlnet_ends, wf_xlnet_no_answer},
};
