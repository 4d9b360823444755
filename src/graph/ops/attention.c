/* The attention op: its shape, its decomposition and its builder. */
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/attention_heads.h"
#include "src/graph/ops/dropout.h"
#include "src/graph/ops/rows.h"

static const wf_op attention_op;

static bool check_mask(const wf_node *node, wf_error *err)
{
    const wf_shape *mask = &node->inputs[MASK]->shape;
    const wf_shape keys =
        wf_shape_without(&node->inputs[K]->shape, WF_NAMES(node->attrs[DEPTH].name));
    if (!wf_node_check_ids(node, MASK, err))
        return false;
    if (!wf_shape_covers(&keys, mask))
        return wf_fail(err, "the mask is %s, but may have only dimensions of %s",
                       wf_shape_text(mask).text, wf_shape_text(&keys).text);
    return mask->rank == 0 || wf_shape_require_last(mask, node->attrs[KEYS].name, err);
}

static bool attention_shape(wf_node *node, wf_error *err)
{
    const char *depth = node->attrs[DEPTH].name;
    wf_shape shared[3];
    if (!wf_node_check_reals(node, 3, err))
        return false;
    for (int i = Q; i <= V; i++) {
        const wf_shape *shape = &node->inputs[i]->shape;
        const char *positions = node->attrs[i == Q ? QUERIES : KEYS].name;
        if (wf_shape_require(shape, positions, err) < 0 ||
            !wf_shape_require_last(shape, depth, err))
            return false;
        shared[i] = wf_shape_without(shape, WF_NAMES(positions));
    }
    const char *queries = node->attrs[QUERIES].name;
    const char *keys = node->attrs[KEYS].name;
    if (wf_same(queries, keys) || wf_same(queries, depth) || wf_same(keys, depth))
        return wf_fail(err,
                       "the queries, keys and depth need a name each, but are '%s', '%s' and "
                       "'%s'; rename one",
                       queries, keys, depth);
    const wf_value *q = node->inputs[Q];
    const wf_shape *k = &node->inputs[K]->shape;
    const wf_shape *v = &node->inputs[V]->shape;
    if (!wf_shape_covers(k, v) || k->rank != v->rank || k->rank != q->shape.rank ||
        !wf_shape_covers(&shared[Q], &shared[K]))
        return wf_fail(err,
                       "q is %s, k is %s and v is %s, but they may differ only in that q has "
                       "'%s' where k and v have '%s'",
                       wf_shape_text(&q->shape).text, wf_shape_text(k).text, wf_shape_text(v).text,
                       queries, keys);
    const wf_shape positions = wf_shape_only(&q->shape, WF_NAMES(queries));
    const double dropout = node->attrs[DROPOUT].real;
    return wf_node_check_dense(node, dropout > 0 ? &q->shape : &positions, err) &&
           check_mask(node, err) && wf_dropout_check(dropout, err) &&
           wf_node_output(node, q->dtype, &q->shape, err);
}

/* Five products, where attention has two. */
static double backward_cost(const wf_call *call)
{
    return 2.5 * wf_attention_cost(call);
}

static wf_value *positions_of(wf_graph *g, const wf_value *x, const char *name)
{
    return wf_range(g, wf_shape_dim(&x->shape, name));
}

/* 1 where a query sees a key, and else 0; NULL if all do. */
static wf_value *visibility(wf_graph *g, const wf_value *scores, const wf_attention_spec *spec)
{
    wf_value *seen = NULL;
    if (spec->causal)
        seen =
            wf_ge(g, positions_of(g, scores, spec->queries), positions_of(g, scores, spec->keys));
    if (spec->mask) {
        wf_value *shown = wf_abs(g, wf_sign(g, spec->mask));
        seen = seen ? wf_mul(g, seen, shown) : shown;
    }
    return seen ? wf_cast(g, seen, scores->dtype) : NULL;
}

wf_value *wf_attention_weights(wf_graph *g, wf_value *q, wf_value *k, const wf_attention_spec *spec)
{
    if (!q)
        return NULL;
    const wf_shape heads = wf_shape_without(&q->shape, WF_NAMES(spec->queries, spec->depth));
    if (heads.rank + 2 > WF_MAX_RANK)
        return wf_graph_fail(g, "q is %s, but needs '%s' and '%s'", wf_shape_text(&q->shape).text,
                             spec->queries, spec->depth);
    wf_names order = wf_shape_names(&heads);
    order.names[order.count++] = spec->queries;
    order.names[order.count++] = spec->keys;
    wf_value *scores = wf_scale(g, wf_einsum(g, q, k, &order), spec->scale);
    wf_value *seen = scores ? visibility(g, scores, spec) : NULL;
    if (!seen)
        return wf_softmax(g, scores, spec->keys);
    /* A query that sees no key gets equal scores, which stay finite, and then no weight. */
    wf_value *any = wf_max(g, seen, WF_NAMES(spec->keys));
    wf_value *hidden =
        wf_where(g, any, wf_scalar_like(g, scores, -INFINITY), wf_scalar_like(g, scores, 0));
    wf_value *weights = wf_softmax(g, wf_where(g, seen, scores, hidden), spec->keys);
    return weights ? wf_broadcast(g, wf_mul(g, weights, any), &scores->shape) : NULL;
}

static wf_attention_spec spec_of(const wf_attr *attrs, wf_value *const *in)
{
    return (wf_attention_spec){
        .queries = attrs[QUERIES].name,
        .keys = attrs[KEYS].name,
        .depth = attrs[DEPTH].name,
        .scale = attrs[SCALE].real,
        .causal = attrs[CAUSAL].integer != 0,
        .mask = in[MASK] && in[MASK]->shape.rank > 0 ? in[MASK] : NULL,
        .dropout = attrs[DROPOUT].real,
        .site = attrs[SITE].name,
    };
}

bool wf_attention_read(const wf_node *node, wf_value *const *inputs, wf_attention_spec *spec)
{
    if (node->op == &attention_op)
        *spec = spec_of(node->attrs, inputs);
    return node->op == &attention_op;
}

static void attention_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                wf_value **out)
{
    const wf_attention_spec spec = spec_of(attrs, in);
    wf_value *weights = wf_attention_weights(g, in[Q], in[K], &spec);
    const wf_names result = wf_shape_names(&in[Q]->shape);
    *out = wf_einsum(g, wf_dropout(g, weights, spec.site, spec.dropout), in[V], &result);
}

static wf_value *attention_example(wf_graph *g)
{
    wf_value *q = wf_example_input(g, WF_SHAPE({"length", 5}, {"heads", 2}, {"d_kv", 3}));
    wf_value *k = wf_example_input(g, WF_SHAPE({"memory", 6}, {"heads", 2}, {"d_kv", 3}));
    wf_value *v = wf_example_input(g, WF_SHAPE({"heads", 2}, {"memory", 6}, {"d_kv", 3}));
    wf_attention_spec spec = {"length", "memory", "d_kv", .scale = 0.7, .causal = true};
    wf_value *first = wf_attention(g, q, k, v, &spec);
    spec.causal = false;
    spec.mask = wf_example_ids(g, WF_SHAPE({"memory", 6}, {"heads", 2}), 3);
    spec.dropout = 0.25;
    spec.site = "weights";
    return wf_add(g, first, wf_attention(g, q, v, k, &spec));
}

#define ATTENTION_ROW                                                         \
    .attrs = {{"queries", WF_ATTR_NAME},                                      \
              {"keys", WF_ATTR_NAME, WF_DIM_WHOLE},                           \
              {"depth", WF_ATTR_NAME, WF_DIM_WHOLE},                          \
              {"scale", WF_ATTR_REAL},                                        \
              {"causal", WF_ATTR_INTEGER},                                    \
              {"dropout", WF_ATTR_REAL},                                      \
              {"site", WF_ATTR_NAME}},                                        \
    .prepare = wf_attention_prepare, .plan_bytes = sizeof(wf_attention_plan), \
    .kernel = wf_attention_kernel, .example = attention_example

static const wf_op backward_op = {
    .name = "attention_backward",
    .help = "The gradients of attention.",
    .inputs = 5,
    .flags = WF_OP_INTERNAL | WF_OP_RANDOM,
    .forward = &attention_op,
    .shape = wf_shape_of_backward,
    .cost = backward_cost,
    .grain = wf_attention_grain,
    ATTENTION_ROW,
};

static const wf_op attention_op = {
    .name = "attention",
    .help = "For each query, the values averaged by the softmax of its products with the keys.",
    .inputs = 4,
    .flags = WF_OP_RANDOM,
    .shape = attention_shape,
    .backward = &backward_op,
    .decompose = attention_decompose,
    .cost = wf_attention_cost,
    .grain = wf_attention_grain,
    ATTENTION_ROW,
};

wf_value *wf_attention(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                       const wf_attention_spec *spec)
{
    wf_value *in[] = {q, k, v, NULL};
    for (int i = Q; i <= V; i++)
        in[i] = wf_move_last(g, in[i], spec->depth);
    if (!wf_promote(g, in, 3))
        return NULL;
    in[MASK] =
        spec->mask ? wf_move_last(g, spec->mask, spec->keys) : wf_fill(g, WF_INT32, WF_SCALAR, 1);
    const wf_attr attrs[] = {
        {.name = spec->queries},
        {.name = spec->keys},
        {.name = spec->depth},
        {.real = spec->scale},
        {.integer = spec->causal},
        {.real = spec->dropout},
        {.name = spec->site ? spec->site : "attention"},
    };
    return wf_apply(g, &attention_op, in, WF_COUNT(in), attrs);
}

const wf_op *const wf_attention_ops[] = {&attention_op, &backward_op, NULL};
