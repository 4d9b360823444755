#include "src/nn/attention.h"

#include <math.h>

#include "src/graph/layers.h"

#define ROTARY_BASE 10000.0

static wf_value *project(wf_graph *g, const char *name, const char *part, wf_value *x,
                         const wf_self_attention_spec *spec)
{
    const wf_dense_spec dense = {WF_NAMES(spec->width), WF_SHAPE(spec->heads, spec->depth),
                                 spec->bias, .gain = 1};
    return wf_nn_dense(g, wf_format("%s/%s", name, part).text, x, &dense);
}

static wf_value *turn(wf_graph *g, wf_value *x, const wf_self_attention_spec *spec)
{
    if (!x || !spec->rotary)
        return x;
    const wf_dim length = {spec->length, wf_shape_size(&x->shape, spec->length)};
    wf_value *positions = wf_cast(g, wf_range(g, length), x->dtype);
    return wf_rotary(g, x, positions, spec->depth.name, ROTARY_BASE);
}

wf_value *wf_nn_self_attention(wf_graph *g, const char *name, wf_value *x,
                               const wf_self_attention_spec *spec)
{
    if (!x)
        return NULL;
    const wf_phrase memory = wf_format("memory_%s", spec->length);
    wf_value *q = turn(g, project(g, name, "query", x, spec), spec);
    wf_value *k = turn(g, project(g, name, "key", x, spec), spec);
    wf_value *v = project(g, name, "value", x, spec);
    k = wf_rename(g, k, WF_NAMES(spec->length), WF_NAMES(memory.text));
    v = wf_rename(g, v, WF_NAMES(spec->length), WF_NAMES(memory.text));
    const wf_attention_spec attention = {spec->length, memory.text, spec->depth.name,
                                         1 / sqrt((double)spec->depth.size), spec->causal};
    const wf_dense_spec output = {WF_NAMES(spec->heads.name, spec->depth.name),
                                  WF_SHAPE({spec->width, wf_shape_size(&x->shape, spec->width)}),
                                  spec->bias, spec->output_gain};
    return wf_nn_dense(g, wf_format("%s/output", name).text, wf_attention(g, q, k, v, &attention),
                       &output);
}
