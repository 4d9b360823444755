/* Each head is read in place by its strides, a tile of queries at a time, so its weights
 * never leave the cache: the gradient computes them again. A tile stops at the last key that it
 * sees, so neither later tokens nor trailing padding cost anything. */
#include "src/graph/ops/attention_tiles.h"

#include <math.h>

#include "src/base/memory.h"
#include "src/graph/ops/dropout.h"
#include "src/graph/ops/rows.h"

enum { TILE = 32 }; /* queries */

/* Dropout goes by a weight's position in the whole of [heads..., queries, keys]. */
static void plan_dropout(const wf_call *call, const wf_shape *heads, wf_attention_plan *plan)
{
    const wf_view *q = &call->in[Q];
    const wf_names names = wf_shape_names(heads);
    plan->site = wf_random_site(call->attrs[SITE].name);
    plan->whole_queries = wf_shape_size(q->whole, call->attrs[QUERIES].name);
    plan->whole_heads = wf_shape_only(q->whole, &names);
    plan->own_heads = (wf_view){.shape = *heads};
    for (int i = 0; i < heads->rank; i++)
        plan->own_heads.first[i] = wf_view_first(q, heads->dims[i].name);
}

int64_t wf_attention_prepare(wf_call *call)
{
    wf_attention_plan *plan = call->plan;
    const char *queries = call->attrs[QUERIES].name;
    const char *keys = call->attrs[KEYS].name;
    const char *depth = call->attrs[DEPTH].name;
    const wf_shape *const arrays[] = {&call->in[Q].shape, &call->in[K].shape, &call->in[V].shape,
                                      &call->in[MASK].shape};
    const wf_shape heads = wf_shape_without(arrays[Q], WF_NAMES(queries, depth));
    plan->queries = wf_shape_size(arrays[Q], queries);
    plan->keys = wf_shape_size(arrays[K], keys);
    plan->depth = wf_shape_size(arrays[Q], depth);
    plan->first_query = wf_view_first(&call->in[Q], queries);
    plan->causal = call->attrs[CAUSAL].integer != 0;
    plan->masked = arrays[MASK]->rank > 0;
    plan_dropout(call, &heads, plan);
    plan->heads = wf_loop_over(&heads, arrays, WF_COUNT(arrays));
    for (int i = Q; i <= V; i++)
        plan->row[i] = wf_shape_stride(arrays[i], i == Q ? queries : keys);

    const int64_t size = wf_dtype_size(call->out->dtype);
    const int64_t longest = wf_max_i64(wf_max_i64(plan->keys, plan->depth), TILE);
    /* An odd number of cache lines, so that a column of weights spreads over the cache. */
    plan->weights_row = (wf_align(plan->keys * size) | WF_ALIGNMENT) / size;
    int64_t bytes[PARTS] = {[PRODUCTS] = call->kernels->gemm_scratch(longest, longest, longest)};
    bytes[KEY_BIAS] = plan->keys * size;
    bytes[KEYS_BY_DEPTH] = bytes[VALUES_BY_DEPTH] = plan->depth * wf_align(plan->keys * size);
    bytes[WEIGHTS] = bytes[WEIGHT_GRADS] = TILE * plan->weights_row * size;
    plan->part[0] = 0;
    for (int i = 0; i < PARTS; i++)
        plan->part[i + 1] = plan->part[i] + wf_align(bytes[i]);
    return plan->part[call->node->op->forward ? PARTS : VALUES_BY_DEPTH];
}

/* One head of one example. */
typedef struct {
    const wf_cursor *at; /* its offsets in q, k, v and the mask */
    int64_t first_key;   /* the mask hides all the keys before this, */
    int64_t end_key;     /* and all from this on */
    const void *bias;    /* -inf for the hidden keys before end_key; NULL if there is none */
} head;

/* Some queries of one head, with the keys that any of them sees. */
typedef struct {
    const wf_call *call;
    const wf_attention_plan *plan;
    const head *head;
    int64_t first;
    int64_t queries;
    int64_t keys;
} tile;

/* A matrix with dense rows. */
typedef struct {
    char *data;
    int64_t row;
} rows;

static int64_t keys_seen_by(const wf_attention_plan *plan, int64_t query)
{
    return plan->causal ? wf_min_i64(plan->keys, plan->first_query + query + 1) : plan->keys;
}

/* The tile's part of an array that is shaped like q, k or v. */
static rows operand(const tile *t, const wf_view *view, int like)
{
    const int64_t row = t->plan->row[like];
    return (rows){wf_view_at(view, t->head->at->offset[like] + (like == Q ? t->first * row : 0)),
                  row};
}

/* A number of keys, up to the end of a cache line. A product reads such rows where they are, and
 * would first copy others. */
static int64_t padded(const wf_call *call, int64_t keys)
{
    const int64_t size = wf_dtype_size(call->out->dtype);
    return wf_align(keys * size) / size;
}

static rows scratch_part(const tile *t, int part)
{
    const bool by_depth = part == KEYS_BY_DEPTH || part == VALUES_BY_DEPTH;
    return (rows){(char *)t->call->scratch + t->plan->part[part],
                  by_depth ? padded(t->call, t->plan->keys) : t->plan->weights_row};
}

static wf_matrix as_is(rows x)
{
    return (wf_matrix){x.data, x.row, 1};
}

static wf_matrix transposed(rows x)
{
    return (wf_matrix){x.data, 1, x.row};
}

/* out[queries, keys] = x[queries, depth] y[depth, keys]; and likewise in their padding. */
static void sum_over_depth(const tile *t, rows x, rows y, rows out)
{
    const wf_gemm gemm = {t->queries,
                          padded(t->call, t->keys),
                          t->plan->depth,
                          as_is(x),
                          as_is(y),
                          {0},
                          out.data,
                          out.row,
                          1};
    t->call->kernels->gemm(&gemm, t->call->scratch);
}

/* out[queries, depth] = x[queries, keys] y[keys, depth] */
static void sum_over_keys(const tile *t, rows x, rows y, rows out)
{
    const wf_gemm gemm = {t->queries, t->plan->depth, t->keys, as_is(x), as_is(y),
                          {0},        out.data,       out.row, 1};
    t->call->kernels->gemm(&gemm, t->call->scratch);
}

/* out[keys, depth] += x[queries, keys]' y[queries, depth] */
static void add_over_queries(const tile *t, rows x, rows y, rows out)
{
    const wf_gemm gemm = {t->keys,  t->plan->depth, t->queries, transposed(x), as_is(y), as_is(out),
                          out.data, out.row,        1};
    t->call->kernels->gemm(&gemm, t->call->scratch);
}

/* The first tile of a head turns its keys or values for all the tiles. */
static rows by_depth(const tile *t, int input, int part)
{
    const rows turned = scratch_part(t, part);
    if (t->first == 0) {
        const wf_matrix from = transposed(operand(t, &t->call->in[input], input));
        const int64_t keys =
            wf_min_i64(t->head->end_key, keys_seen_by(t->plan, t->plan->queries - 1));
        t->call->kernels->copy(t->plan->depth, keys, &from, turned.data, turned.row);
    }
    return turned;
}

/* softmax(scale q.k), and zero for the keys that a query does not see. */
static rows weigh(const tile *t)
{
    const wf_call *call = t->call;
    const rows weights = scratch_part(t, WEIGHTS);
    sum_over_depth(t, operand(t, &call->in[Q], Q), by_depth(t, K, KEYS_BY_DEPTH), weights);
    const wf_softmax_rows scores = {
        .rows = t->queries,
        .width = t->keys,
        .stride = weights.row,
        .seen = keys_seen_by(t->plan, t->first),
        .scale = call->attrs[SCALE].real,
        .x = weights.data,
        .bias = t->head->bias,
    };
    call->kernels->softmax(&scores, weights.data);
    const int64_t blind = wf_min_i64(t->queries, t->head->first_key - scores.seen + 1);
    if (t->plan->causal && blind > 0)
        memset(weights.data, 0, (size_t)(blind * weights.row * wf_dtype_size(call->out->dtype)));
    return weights;
}

/* Dropout on a tile of weights or of their gradients. Returns `to`, or `from` if there is none. */
static rows drop(const tile *t, rows from, rows to)
{
    const wf_attention_plan *plan = t->plan;
    const double rate = t->call->attrs[DROPOUT].real;
    if (rate == 0)
        return from;
    wf_view heads = plan->own_heads;
    heads.whole = &plan->whole_heads;
    const int64_t number = wf_view_position(&heads, t->head->at->index);
    wf_dropout_rows dropout = wf_dropout_of(t->call, plan->site, rate);
    dropout.rows = t->queries;
    dropout.width = t->keys;
    dropout.stride = from.row;
    dropout.first = (number * plan->whole_queries + plan->first_query + t->first) * plan->keys;
    dropout.pitch = plan->keys;
    dropout.x = from.data;
    t->call->kernels->dropout(&dropout, to.data);
    return to;
}

static void forward_tile(const tile *t)
{
    const rows weights = weigh(t);
    sum_over_keys(t, drop(t, weights, weights), operand(t, &t->call->in[V], V),
                  operand(t, t->call->out, Q));
}

static void backward_tile(const tile *t)
{
    const wf_call *call = t->call;
    const int64_t size = wf_dtype_size(call->out->dtype);
    const rows dy = operand(t, &call->in[DY], Q);
    const rows weights = weigh(t);
    const rows grads = scratch_part(t, WEIGHT_GRADS);
    add_over_queries(t, drop(t, weights, grads), dy, operand(t, &call->out[V], V));
    sum_over_depth(t, dy, by_depth(t, V, VALUES_BY_DEPTH), grads);
    drop(t, grads, grads);
    for (int64_t i = 0; i < t->queries; i++) {
        const int64_t start = i * weights.row * size;
        call->kernels->softmax_grad(t->keys, call->attrs[SCALE].real, weights.data + start,
                                    grads.data + start);
    }
    sum_over_keys(t, grads, operand(t, &call->in[K], K), operand(t, &call->out[Q], Q));
    add_over_queries(t, grads, operand(t, &call->in[Q], Q), operand(t, &call->out[K], K));
}

static head head_at(const wf_call *call, const wf_cursor *at)
{
    const wf_attention_plan *plan = call->plan;
    head h = {at, 0, plan->keys, NULL};
    if (!plan->masked)
        return h;
    const int32_t *mask = wf_view_at(&call->in[MASK], at->offset[MASK]);
    while (h.end_key > 0 && !mask[h.end_key - 1])
        h.end_key--;
    while (h.first_key < h.end_key && !mask[h.first_key])
        h.first_key++;
    bool gaps = false;
    for (int64_t i = 0; i < h.end_key; i++)
        gaps |= !mask[i];
    void *bias = (char *)call->scratch + plan->part[KEY_BIAS];
    for (int64_t i = 0; gaps && i < h.end_key; i++)
        wf_element_set(call->out->dtype, bias, i, mask[i] ? 0 : -INFINITY);
    h.bias = gaps ? bias : NULL;
    return h;
}

static void for_each_tile(const wf_call *call, void (*compute)(const tile *t))
{
    const wf_attention_plan *plan = call->plan;
    for (wf_cursor at = {0}; at.index < plan->heads.count; wf_loop_next(&plan->heads, &at)) {
        const head h = head_at(call, &at);
        for (int64_t first = 0; first < plan->queries; first += TILE) {
            const int64_t count = wf_min_i64(TILE, plan->queries - first);
            const int64_t keys = wf_min_i64(h.end_key, keys_seen_by(plan, first + count - 1));
            compute(&(tile){call, plan, &h, first, count, keys});
        }
    }
}

/* So that its padding holds ordinary numbers. */
static void clear_part(const wf_call *call, int part)
{
    const wf_attention_plan *plan = call->plan;
    memset((char *)call->scratch + plan->part[part], 0,
           (size_t)(plan->part[part + 1] - plan->part[part]));
}

void wf_attention_kernel(const wf_call *call)
{
    clear_part(call, KEYS_BY_DEPTH);
    for_each_tile(call, forward_tile);
}

void wf_attention_backward_kernel(const wf_call *call)
{
    clear_part(call, KEYS_BY_DEPTH);
    clear_part(call, VALUES_BY_DEPTH);
    wf_view_fill(&call->out[K], 0);
    wf_view_fill(&call->out[V], 0);
    for_each_tile(call, backward_tile);
}

/* Two products over the pairs of a query and a key that it sees. */
double wf_attention_cost(const wf_call *call)
{
    const wf_attention_plan *plan = call->plan;
    double pairs = 0;
    for (int64_t query = 0; query < plan->queries; query++)
        pairs += (double)keys_seen_by(plan, query);
    return 4 * (double)plan->heads.count * pairs * (double)plan->depth;
}
