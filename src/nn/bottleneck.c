#include "src/nn/bottleneck.h"

#include <inttypes.h>
#include <math.h>

#include "src/nn/averages.h"
#include "src/nn/digits.h"
#include "src/nn/feed_forward.h"

enum {
    MOST_BITS = 31,       /* a code is an int32 */
    MOST_BLOCK_BITS = 24, /* float32 holds an index */
};

/* Checks */

static bool check_sizes(const wf_bottleneck_spec *spec, wf_error *err)
{
    if (spec->bits < 1 || spec->bits > MOST_BITS)
        return wf_fail(err, "bits is %" PRId64 ", but must be from 1 to %d", spec->bits, MOST_BITS);
    if (spec->blocks < 1 || spec->bits % spec->blocks != 0 || spec->width.size % spec->blocks != 0)
        return wf_fail(err,
                       "blocks is %" PRId64 ", but must divide both the %" PRId64
                       " bits and the %" PRId64 " entries of '%s'",
                       spec->blocks, spec->bits, spec->width.size, spec->width.name);
    if (spec->bits / spec->blocks > MOST_BLOCK_BITS)
        return wf_fail(err, "a block has %" PRId64 " bits, but can have at most %d: raise blocks",
                       spec->bits / spec->blocks, MOST_BLOCK_BITS);
    if (spec->filter < 0)
        return wf_fail(err, "filter is %" PRId64 ", but cannot be negative", spec->filter);
    return true;
}

static bool check_options(const wf_vq_options *o, int64_t entries, wf_error *err)
{
    if (!isfinite(o->beta) || o->beta < 0)
        return wf_fail(err, "beta is %g, but must be finite and at least 0", o->beta);
    if (o->samples < 0)
        return wf_fail(err, "samples is %" PRId64 ", but cannot be negative", o->samples);
    if (o->nearest < 0 || o->nearest > entries)
        return wf_fail(
            err, "random_top_k is %" PRId64 ", but must be from 1 to a block's %" PRId64 " entries",
            o->nearest, entries);
    if ((o->samples > 0) + (o->nearest > 1) + o->scales > 1)
        return wf_fail(err, "soft_em, random_top_k and scales each choose in their own way: "
                            "give only one");
    if (o->ema && !(o->decay >= 0 && o->decay < 1))
        return wf_fail(err, "decay is %g, but must be at least 0 and below 1", o->decay);
    if (o->ema && !(o->epsilon > 0 && isfinite(o->epsilon)))
        return wf_fail(err, "epsilon is %g, but must be finite and above 0", o->epsilon);
    return true;
}

/* `others` are the dimensions beside the width. */
static bool check_names(const wf_shape *others, const wf_bottleneck_spec *spec, wf_error *err)
{
    const wf_names *own = WF_NAMES(WF_VQ_BLOCK, WF_VQ_ENTRY, WF_VQ_PART, WF_VQ_FILTER);
    const wf_shape taken = wf_shape_only(others, own);
    if (taken.rank > 0 || wf_names_has(own, spec->width.name))
        return wf_fail(err, "it needs the dimension '%s' for itself: rename that of its input",
                       taken.rank > 0 ? taken.dims[0].name : spec->width.name);
    return true;
}

/* False, with the error in the graph, if the spec is unsound. */
static bool make_quantizer(wf_graph *g, const char *name, const wf_shape *others,
                           const wf_bottleneck_spec *spec, wf_quantizer *q)
{
    wf_error err = {0};
    if (check_sizes(spec, &err) && check_names(others, spec, &err)) {
        *q = (wf_quantizer){name,
                            *WF_SHAPE({WF_VQ_BLOCK, spec->blocks}),
                            {WF_VQ_ENTRY, INT64_C(1) << (spec->bits / spec->blocks)},
                            {WF_VQ_PART, spec->width.size / spec->blocks},
                            spec->real,
                            spec->training,
                            spec->options};
        if (check_options(&spec->options, q->entry.size, &err))
            return true;
    }
    wf_graph_fail(g, "%s", err.message);
    return false;
}

/* The layer */

static wf_value *join_blocks(wf_graph *g, const wf_bottleneck_spec *spec, wf_value *blocks)
{
    return wf_reshape(g, blocks, WF_NAMES(WF_VQ_BLOCK, WF_VQ_PART), WF_SHAPE(spec->width));
}

static wf_value *output_of(wf_graph *g, const char *name, const wf_bottleneck_spec *spec,
                           wf_value *value)
{
    if (spec->filter == 0)
        return value;
    const wf_feed_forward_spec network = {
        spec->width.name, {WF_VQ_FILTER, spec->filter}, wf_relu, .bias = true, .output_gain = 1};
    return wf_nn_feed_forward(g, wf_format("%s/output", name).text, wf_relu(g, value), NULL,
                              &network);
}

/* Unlike x + (chosen - x), it is `chosen` to the last bit. */
static wf_value *straight_through(wf_graph *g, wf_value *x, wf_value *chosen)
{
    wf_value *nothing = wf_sub(g, x, wf_stop_gradient(g, x));
    return wf_add(g, nothing, wf_stop_gradient(g, chosen));
}

static void measure_usage(wf_graph *g, const wf_quantizer *q, wf_bottleneck *b)
{
    const wf_names *entry = WF_NAMES(WF_VQ_ENTRY);
    wf_value *counts = b->quantized.counts;
    wf_value *shares = wf_per_count(g, counts, wf_sum(g, counts, entry));
    wf_value *entropy = wf_neg(g, wf_sum(g, wf_xlogy(g, shares, shares), entry));
    b->usage = wf_mean(g, wf_gt(g, counts, wf_scalar(g, 0)), NULL);
    b->perplexity = wf_mean(g, wf_exp(g, entropy), NULL);
    wf_graph_export(g, wf_format("metric/code_usage/%s", q->name).text, b->usage);
    wf_graph_export(g, wf_format("metric/code_perplexity/%s", q->name).text, b->perplexity);
    if (b->book.scales) {
        wf_value *overlap = wf_mean(g, wf_dot(g, shares, b->book.scales, entry), NULL);
        b->scale_loss = wf_scale(g, overlap, (double)q->entry.size);
    }
}

wf_bottleneck wf_nn_bottleneck(wf_graph *g, const char *name, wf_value *x,
                               const wf_bottleneck_spec *spec)
{
    wf_bottleneck b = {0};
    wf_quantizer q;
    if (!x)
        return b;
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(spec->width.name));
    if (spec->real && !wf_shape_covers(&others, &spec->real->shape))
        wf_graph_fail(g, "the mask is %s, but must lie within %s",
                      wf_shape_text(&spec->real->shape).text, wf_shape_text(&others).text);
    if (!make_quantizer(g, name, &others, spec, &q))
        return b;

    wf_value *blocks =
        wf_reshape(g, x, WF_NAMES(spec->width.name), WF_SHAPE(q.books.dims[0], q.width));
    b.book = wf_nn_codebook(g, &q);
    b.quantized = wf_nn_quantize(g, &q, &b.book, blocks);
    b.indices = wf_move_last(g, b.quantized.picks, WF_VQ_BLOCK);
    b.code = wf_bit_to_int(g, b.indices, WF_VQ_BLOCK, q.entry.size);
    b.value = straight_through(g, x, join_blocks(g, spec, b.quantized.chosen));
    b.output = wf_broadcast(g, output_of(g, name, spec, b.value), &x->shape);
    measure_usage(g, &q, &b);
    b.loss = b.scale_loss ? wf_add(g, b.quantized.loss, b.scale_loss) : b.quantized.loss;
    return b;
}

wf_value *wf_nn_bottleneck_embed(wf_graph *g, const char *name, wf_value *code,
                                 const wf_bottleneck_spec *spec)
{
    wf_quantizer q;
    if (!code || !make_quantizer(g, name, &code->shape, spec, &q))
        return NULL;
    /* Digits alone would wrap round. A bad code stands for its digits, so the lookup refuses it. */
    wf_value *exact = wf_cast(g, code, WF_FLOAT64);
    wf_value *beyond = wf_floor(g, wf_scale(g, exact, ldexp(1, -(int)spec->bits)));
    wf_value *indices =
        wf_where(g, beyond, exact, wf_int_to_bit(g, code, q.books.dims[0], q.entry.size));
    wf_value *entries = wf_gather(g, wf_nn_codebook(g, &q).codes, indices, WF_VQ_ENTRY);
    wf_value *value = wf_move_last(g, join_blocks(g, spec, entries), spec->width.name);
    return output_of(g, name, spec, value);
}
