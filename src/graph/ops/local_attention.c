/* The op of local attention: its shape, its halo, its decomposition and its builder. */
#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/local_blocks.h"
#include "src/graph/ops/rows.h"

static const wf_op local_op;

static bool check_form(const wf_attr *attrs, wf_error *err)
{
    const int across = attrs[ACROSS].names->count;
    const int within = attrs[WITHIN].names->count;
    const int64_t window = attrs[WINDOW].integer;
    if (across < 1 || across > 2 || (within != across && across + within != 1))
        return wf_fail(err, "it got %d position dimensions, but expected 1, 2 or 4",
                       across + within);
    if (within == 0 && (window < 1 || window > WF_MAX_ELEMENTS))
        return wf_fail(err, "the window is %" PRId64 ", but must be from 1 to %" PRId64, window,
                       WF_MAX_ELEMENTS);
    return within == 0 || window == 0 ||
           wf_fail(err, "it got both blocks and a window; blocks alone say what a query sees");
}

static bool local_shape(wf_node *node, wf_error *err)
{
    const wf_shape *q = &node->inputs[Q]->shape;
    if (!wf_node_check_reals(node, 3, err) || !check_form(node->attrs, err) ||
        !wf_shape_require_last(q, node->attrs[DEPTH].name, err))
        return false;
    for (int i = K; i <= V; i++)
        if (!wf_shape_equal(&node->inputs[i]->shape, q))
            return wf_fail(err, "q is %s, but %s is %s; they must be alike", wf_shape_text(q).text,
                           i == K ? "k" : "v", wf_shape_text(&node->inputs[i]->shape).text);
    const wf_shape positions = wf_local_positions(node->attrs, q);
    const int first = wf_shape_find(q, positions.dims[0].name);
    for (int i = 0; i < positions.rank; i++)
        if (first < 0 || first + i + 1 >= q->rank ||
            wf_shape_find(q, positions.dims[i].name) != first + i)
            return wf_fail(err, "q is %s, but needs the positions %s together, before its depth",
                           wf_shape_text(q).text, wf_shape_text(&positions).text);
    return wf_node_check_dense(node, q, err) &&
           wf_node_output(node, node->inputs[Q]->dtype, q, err);
}

/* Keys and values, and their gradients, reach back a window or a block. Tiles also see the one to
 * their right, whose upper rows come earlier; the band below is all later. */
static wf_halo local_halo(const wf_node *node, int operand, const char *dim)
{
    const int like = operand < node->input_count ? operand : operand - node->input_count;
    const wf_names *across = node->attrs[ACROSS].names;
    const int64_t window = node->attrs[WINDOW].integer;
    if (like != K && like != V)
        return (wf_halo){0};
    return (wf_halo){
        .size = wf_shape_size(&node->inputs[Q]->shape, dim),
        .stride = 1,
        .before = window ? window - 1 : 1,
        .after = across->count == 2 && wf_same(dim, across->names[1]),
    };
}

/* Five products, where attention has two. */
static double backward_cost(const wf_call *call)
{
    return 2.5 * wf_local_cost(call);
}

/* The decomposition gives each block a copy of the keys of its neighbourhood, and masks them by
 * their places. A plain length is first cut into blocks as long as its window. */

typedef struct {
    wf_graph *g;
    const wf_shape *given; /* the op's positions */
    wf_shape positions;    /* those, or the blocks of its length */
    const char *keys;      /* the dimension of a neighbourhood */
} blocks;

static wf_value *in_blocks(const blocks *b, wf_value *x)
{
    if (b->given->rank > 1)
        return x;
    const wf_dim length = b->given->dims[0];
    x = wf_pad(b->g, x, length.name, 0, wf_shape_count(&b->positions) - length.size, 0);
    return wf_reshape(b->g, x, WF_NAMES(length.name), &b->positions);
}

static wf_value *out_of_blocks(const blocks *b, wf_value *x)
{
    if (b->given->rank > 1)
        return x;
    const wf_dim length = b->given->dims[0];
    x = wf_from_blocks(b->g, x, &b->positions, length.name);
    return wf_slice(b->g, x, length.name, 0, length.size);
}

/* Each block's own elements and its neighbours', along b->keys, with `fill` beyond the edges. */
static wf_value *with_neighbours(const blocks *b, wf_value *x, double fill)
{
    wf_graph *g = b->g;
    const wf_dim *dims = b->positions.dims;
    const bool tiled = b->positions.rank == 4;
    const wf_shape within = tiled ? *WF_SHAPE(dims[2], dims[3]) : *WF_SHAPE(dims[1]);
    const wf_names names = wf_shape_names(&within);
    x = wf_reshape(g, x, &names, WF_SHAPE({b->keys, wf_shape_count(&within)}));
    wf_value *all = wf_concat(g, wf_shift(g, x, dims[tiled].name, 1, fill), x, b->keys);
    if (!tiled)
        return all;
    all = wf_concat(g, all, wf_shift(g, x, dims[1].name, -1, fill), b->keys);
    return wf_concat(g, wf_shift(g, all, dims[0].name, 1, fill), all, b->keys);
}

/* 1 where a query sees a key of its neighbourhood, and else 0. */
static wf_value *visibility(const blocks *b, int64_t window)
{
    wf_graph *g = b->g;
    wf_value *places = wf_raster_places(g, &b->positions);
    const double later = (double)wf_shape_count(&b->positions);
    wf_value *age = wf_sub(g, places, with_neighbours(b, places, later));
    wf_value *seen = wf_ge(g, age, wf_scalar_like(g, age, 0));
    return window ? wf_mul(g, seen, wf_gt(g, wf_scalar_like(g, age, (double)window), age)) : seen;
}

static void local_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    const wf_shape given = wf_local_positions(attrs, &in[Q]->shape);
    const wf_dim last = given.dims[given.rank - 1];
    const wf_phrase keys = wf_format("memory_%s", last.name);
    const wf_phrase within = wf_format("window_%s", last.name);
    const int64_t window = wf_min_i64(attrs[WINDOW].integer, wf_max_i64(last.size, 1));
    blocks b = {g, &given, given, keys.text};
    if (window)
        b.positions =
            *WF_SHAPE({last.name, wf_divide_up(last.size, window)}, {within.text, window});
    wf_value *q = in_blocks(&b, in[Q]);
    wf_value *k = with_neighbours(&b, in_blocks(&b, in[K]), 0);
    wf_value *v = with_neighbours(&b, in_blocks(&b, in[V]), 0);
    wf_value *scores = wf_scale(g, wf_dot(g, q, k, WF_NAMES(attrs[DEPTH].name)), attrs[SCALE].real);
    if (!scores)
        return;
    wf_value *seen = wf_cast(g, visibility(&b, window), scores->dtype);
    scores = wf_where(g, seen, scores, wf_scalar_like(g, scores, -INFINITY));
    const wf_names result = wf_shape_names(&q->shape);
    *out = out_of_blocks(&b, wf_einsum(g, wf_softmax(g, scores, keys.text), v, &result));
}

static wf_value *example_of(wf_graph *g, const wf_neighbourhood *near)
{
    wf_shape shape = near->positions;
    shape.dims[shape.rank++] = (wf_dim){"d_kv", 2};
    wf_value *q = wf_example_input(g, &shape);
    wf_value *k = wf_example_input(g, &shape);
    wf_value *y = wf_local_attention(g, q, k, wf_example_input(g, &shape), near, "d_kv", 0.7);
    return wf_from_blocks(g, y, &near->positions, "length");
}

static wf_value *local_example(wf_graph *g)
{
    const wf_neighbourhood window = {*WF_SHAPE({"length", 24}), 5};
    const wf_neighbourhood tiles = {
        *WF_SHAPE({"bands", 2}, {"blocks", 3}, {"height", 2}, {"width", 2})};
    wf_value *first = example_of(g, &window);
    return wf_add(g, first, example_of(g, &tiles));
}

#define LOCAL_ROW                                                                         \
    .attrs = {{"across", WF_ATTR_NAMES, WF_DIM_HALO},                                     \
              {"within", WF_ATTR_NAMES, WF_DIM_WHOLE},                                    \
              {"depth", WF_ATTR_NAME, WF_DIM_WHOLE},                                      \
              {"scale", WF_ATTR_REAL},                                                    \
              {"window", WF_ATTR_INTEGER}},                                               \
    .halo = local_halo, .prepare = wf_local_prepare, .plan_bytes = sizeof(wf_local_plan), \
    .kernel = wf_local_kernel, .example = local_example

static const wf_op backward_op = {
    .name = "local_attention_backward",
    .help = "The gradients of local attention.",
    .inputs = 4,
    .flags = WF_OP_INTERNAL,
    .forward = &local_op,
    .shape = wf_shape_of_backward,
    .cost = backward_cost,
    .grain = wf_local_grain,
    LOCAL_ROW,
};

static const wf_op local_op = {
    .name = "local_attention",
    .help = "Causal attention to a window of positions, or to neighbouring blocks of them.",
    .inputs = 3,
    .shape = local_shape,
    .backward = &backward_op,
    .decompose = local_decompose,
    .cost = wf_local_cost,
    .grain = wf_local_grain,
    LOCAL_ROW,
};

bool wf_local_attention_read(const wf_node *node, wf_neighbourhood *near, double *scale)
{
    if (node->op != &local_op)
        return false;
    near->positions = wf_local_positions(node->attrs, &node->outputs->shape);
    near->window = node->attrs[WINDOW].integer;
    *scale = node->attrs[SCALE].real;
    return true;
}

/* The shape of `q` with the positions together, where the first of them is, and the depth last. */
static bool arrange(const wf_shape *q, const wf_shape *positions, const char *depth,
                    wf_shape *shape, wf_error *err)
{
    const wf_names names = wf_shape_names(positions);
    *shape = (wf_shape){0};
    if (names.count != 1 && names.count != 2 && names.count != 4)
        return wf_fail(err, "local attention got the positions %s, but expected 1, 2 or 4 of them",
                       wf_shape_text(positions).text);
    bool ok = wf_shape_require_all(q, &names, err) && wf_shape_require(q, depth, err) >= 0;
    for (int i = 0; ok && i < q->rank; i++) {
        if (wf_same(q->dims[i].name, names.names[0]))
            ok = wf_shape_extend(shape, positions, err);
        else if (!wf_names_has(&names, q->dims[i].name) && !wf_same(q->dims[i].name, depth))
            ok = wf_shape_append(shape, q->dims[i], err);
    }
    return ok && wf_shape_append(shape, wf_shape_dim(q, depth), err);
}

wf_value *wf_local_attention(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                             const wf_neighbourhood *near, const char *depth, double scale)
{
    wf_value *in[] = {q, k, v};
    wf_shape shape;
    wf_error err;
    if (!wf_promote(g, in, 3))
        return NULL;
    if (!arrange(&q->shape, &near->positions, depth, &shape, &err))
        return wf_graph_reject(g, &err);
    for (int i = Q; i <= V; i++)
        in[i] = wf_broadcast(g, in[i], &shape);
    wf_names across = {0};
    wf_names within = {0};
    for (int i = 0; i < near->positions.rank; i++) {
        wf_names *names = 2 * i < near->positions.rank ? &across : &within;
        names->names[names->count++] = near->positions.dims[i].name;
    }
    const wf_attr attrs[] = {
        {.names = &across}, {.names = &within},        {.name = depth},
        {.real = scale},    {.integer = near->window},
    };
    return wf_apply(g, &local_op, in, WF_COUNT(in), attrs);
}

const wf_op *const wf_local_attention_ops[] = {&local_op, &backward_op, NULL};
