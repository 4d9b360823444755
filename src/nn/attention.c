#include "src/nn/attention.h"

#include <math.h>

#include "src/graph/layers.h"

#define ROTARY_BASE 10000.0

static wf_value *project(wf_graph *g, const char *name, const char *part, const wf_sequence *s,
                         const wf_multi_head_spec *spec)
{
    const wf_dense_spec dense = {WF_NAMES(s->width ? s->width : spec->width),
                                 WF_SHAPE(spec->heads, spec->depth),
                                 spec->bias,
                                 spec->input_gain > 0 ? spec->input_gain : 1,
                                 spec->glorot,
                                 spec->truncated};
    return wf_nn_dense(g, wf_format("%s/%s", name, part).text, s->x, &dense);
}

static wf_value *turn(wf_graph *g, wf_value *x, const char *length, const wf_multi_head_spec *spec)
{
    if (!x || !spec->rotary)
        return x;
    wf_value *positions = wf_range(g, wf_shape_dim(&x->shape, length));
    return wf_rotary(g, x, wf_cast(g, positions, x->dtype), spec->depth.name, ROTARY_BASE);
}

/* What each head has read. */
static wf_value *read_heads(wf_graph *g, const char *name, const wf_sequence *from,
                            const wf_sequence *to, const wf_multi_head_spec *spec)
{
    const wf_phrase memory = wf_format("memory_%s", to->length);
    const wf_phrase site = wf_format("%s/map/dropout", spec->site ? spec->site : name);
    const wf_names *positions = WF_NAMES(to->length);
    const wf_names *keys = WF_NAMES(memory.text);
    wf_value *q = turn(g, project(g, name, "query", from, spec), from->length, spec);
    wf_value *k = turn(g, project(g, name, "key", to, spec), to->length, spec);
    wf_value *v = project(g, name, "value", to, spec);
    k = wf_rename(g, k, positions, keys);
    v = wf_rename(g, v, positions, keys);
    const wf_attention_spec attention = {
        .queries = from->length,
        .keys = memory.text,
        .depth = spec->depth.name,
        .scale = 1 / sqrt((double)spec->depth.size),
        .causal = spec->causal,
        .mask = to->mask ? wf_rename(g, to->mask, positions, keys) : NULL,
        .dropout = spec->dropout,
        .site = site.text,
    };
    return wf_attention(g, q, k, v, &attention);
}

wf_value *wf_nn_attention(wf_graph *g, const char *name, const wf_sequence *from,
                          const wf_sequence *to, const wf_multi_head_spec *spec)
{
    if (!from->x)
        return NULL;
    const wf_dim width = wf_shape_dim(&from->x->shape, spec->width);
    const wf_dense_spec output = {WF_NAMES(spec->heads.name, spec->depth.name),
                                  WF_SHAPE(width),
                                  spec->bias,
                                  spec->output_gain,
                                  spec->glorot,
                                  spec->truncated};
    return wf_nn_dense(g, wf_format("%s/output", name).text, read_heads(g, name, from, to, spec),
                       &output);
}
