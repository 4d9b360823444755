/* A head is read in place by its strides, a tile of queries at a time, so its weights never leave
 * the cache: the gradient computes them again. A tile spans only the keys that its queries see, so
 * neither later tokens, trailing padding nor what lies before a window costs anything. */
#include "src/graph/ops/attention_tiles.h"

#include "src/base/memory.h"

/* Queries in a tile. All of them pay for the keys that any sees, which counts under a window.
 * Both are multiples of the register tile's six rows. */
enum { TILE = 48, WINDOW_TILE = 24 };

/* The parts of the scratch. Only the gradient uses the last two. */
enum { PRODUCTS, KEYS_BY_DEPTH, WEIGHTS, VALUES_BY_DEPTH, WEIGHT_GRADS };

static int64_t element_bytes(const wf_call *call)
{
    return wf_dtype_size(call->out->dtype);
}

static bool is_gradient(const wf_call *call)
{
    return call->node->op->forward != NULL;
}

/* A number of keys, up to the end of a cache line. A product reads such rows where they are, and
 * would first copy others. */
static int64_t padded(const wf_call *call, int64_t keys)
{
    return wf_align(keys * element_bytes(call)) / element_bytes(call);
}

/* The same in an odd number of cache lines, so that a column spreads over the cache. */
static int64_t spread(const wf_call *call, int64_t keys)
{
    return padded(call, keys) | padded(call, 1);
}

wf_tiling wf_tiling_of(const wf_call *call, int64_t depth, double scale, int64_t keys,
                       int64_t window)
{
    const int64_t size = element_bytes(call);
    const int64_t widest = window ? wf_min_i64(keys, window + WINDOW_TILE - 1) : keys;
    const int64_t longest = wf_max_i64(wf_max_i64(padded(call, widest), depth), TILE);
    wf_tiling tiling = {
        .depth = depth,
        .scale = scale,
        /* Under a window, a tile's padding may start anywhere in a line. */
        .turned_row = window ? spread(call, keys + padded(call, 1)) : padded(call, keys),
        .weights_row = spread(call, widest),
    };
    int64_t bytes[WF_TILING_PARTS] = {call->kernels->gemm_scratch(longest, longest, longest)};
    bytes[KEYS_BY_DEPTH] = bytes[VALUES_BY_DEPTH] = depth * tiling.turned_row * size;
    bytes[WEIGHTS] = bytes[WEIGHT_GRADS] = TILE * tiling.weights_row * size;
    for (int i = 0; i < WF_TILING_PARTS; i++)
        tiling.part[i + 1] = tiling.part[i] + wf_align(bytes[i]);
    tiling.bytes = tiling.part[is_gradient(call) ? WF_TILING_PARTS : VALUES_BY_DEPTH];
    return tiling;
}

/* So that its padding holds ordinary numbers. */
static void clear_part(const wf_call *call, const wf_tiling *tiling, int part)
{
    memset((char *)call->scratch + tiling->part[part], 0,
           (size_t)(tiling->part[part + 1] - tiling->part[part]));
}

void wf_tiling_begin(const wf_call *call, const wf_tiling *tiling)
{
    clear_part(call, tiling, KEYS_BY_DEPTH);
    if (!is_gradient(call))
        return;
    clear_part(call, tiling, VALUES_BY_DEPTH);
    wf_view_fill(&call->out[K], 0);
    wf_view_fill(&call->out[V], 0);
}

void wf_head_locate(wf_head *head, const wf_call *call, const int64_t *offsets, const int64_t *rows)
{
    for (int i = Q; i <= V; i++) {
        head->in[i] = (wf_rows){wf_view_at(&call->in[i], offsets[i]), rows[i]};
        if (is_gradient(call))
            head->grads[i] = (wf_rows){wf_view_at(&call->out[i], offsets[i]), rows[i]};
    }
    const wf_view *y = is_gradient(call) ? &call->in[call->node->input_count - 1] : call->out;
    head->y = (wf_rows){wf_view_at(y, offsets[Q]), rows[Q]};
}

/* Where a query's sight ends, which may be past the last key. */
static int64_t horizon(const wf_sight *sight, int64_t query)
{
    return sight->seen + query + (sight->run ? query / sight->run * sight->skip : 0);
}

static int64_t first_key_of(const wf_head *head, int64_t query)
{
    const wf_sight *sight = &head->sight;
    return sight->window ? wf_max_i64(horizon(sight, query) - sight->window, 0) : 0;
}

static int64_t end_key_of(const wf_head *head, int64_t query)
{
    return wf_min_i64(horizon(&head->sight, query), head->keys);
}

double wf_head_pairs(const wf_head *head)
{
    double pairs = 0;
    for (int64_t query = 0; query < head->queries; query++)
        pairs += (double)(end_key_of(head, query) - first_key_of(head, query));
    return pairs;
}

/* Some queries of one head, with the keys that any of them sees. */
typedef struct {
    const wf_call *call;
    const wf_tiling *tiling;
    const wf_head *head;
    int64_t size; /* of an element */
    int64_t first;
    int64_t queries;
    int64_t first_key;
    int64_t keys;
} tile;

static wf_rows from_row(const tile *t, wf_rows x, int64_t row)
{
    return (wf_rows){x.data + row * x.row * t->size, x.row};
}

/* The tile's part of a matrix with a row for each query, or for each key. */
static wf_rows of_queries(const tile *t, wf_rows x)
{
    return from_row(t, x, t->first);
}

static wf_rows of_keys(const tile *t, wf_rows x)
{
    return from_row(t, x, t->first_key);
}

static wf_rows weights_part(const tile *t, int part)
{
    return (wf_rows){(char *)t->call->scratch + t->tiling->part[part], t->tiling->weights_row};
}

static wf_matrix as_is(wf_rows x)
{
    return (wf_matrix){x.data, x.row, 1};
}

static wf_matrix transposed(wf_rows x)
{
    return (wf_matrix){x.data, 1, x.row};
}

/* out[queries, keys] = x[queries, depth] y[depth, keys]; and likewise in their padding. */
static void sum_over_depth(const tile *t, wf_rows x, wf_rows y, wf_rows out)
{
    const int64_t keys = padded(t->call, t->keys);
    const wf_gemm gemm = {t->queries, keys,     t->tiling->depth, as_is(x), as_is(y),
                          {0},        out.data, out.row,          1};
    t->call->kernels->gemm(&gemm, t->call->scratch);
}

/* out[queries, depth] = x[queries, keys] y[keys, depth] */
static void sum_over_keys(const tile *t, wf_rows x, wf_rows y, wf_rows out)
{
    const wf_gemm gemm = {t->queries, t->tiling->depth, t->keys, as_is(x), as_is(y),
                          {0},        out.data,         out.row, 1};
    t->call->kernels->gemm(&gemm, t->call->scratch);
}

/* out[keys, depth] += x[queries, keys]' y[queries, depth] */
static void add_over_queries(const tile *t, wf_rows x, wf_rows y, wf_rows out)
{
    const wf_gemm gemm = {t->keys,       t->tiling->depth, t->queries,
                          transposed(x), as_is(y),         as_is(out),
                          out.data,      out.row,          1};
    t->call->kernels->gemm(&gemm, t->call->scratch);
}

/* The first tile of a head turns its keys or values for all the tiles. */
static wf_rows by_depth(const tile *t, int input, int part)
{
    char *turned = (char *)t->call->scratch + t->tiling->part[part];
    if (t->first == 0) {
        const wf_matrix from = transposed(t->head->in[input]);
        t->call->kernels->copy(t->tiling->depth, end_key_of(t->head, t->head->queries - 1), &from,
                               turned, t->tiling->turned_row);
    }
    return (wf_rows){turned + t->first_key * t->size, t->tiling->turned_row};
}

/* From products to weights, in the tile's rows from `row` to the end of their run. Returns how many
 * those are. */
static int64_t normalize_run(const tile *t, wf_rows weights, int64_t row)
{
    const wf_sight *sight = &t->head->sight;
    const int64_t query = t->first + row;
    const int64_t left = t->queries - row;
    char *data = from_row(t, weights, row).data;
    const wf_softmax_rows scores = {
        .rows = sight->run ? wf_min_i64(left, sight->run - query % sight->run) : left,
        .width = t->keys,
        .stride = weights.row,
        .seen = horizon(sight, query) - t->first_key,
        .scale = t->tiling->scale,
        .x = data,
        .bias = t->head->bias,
        .window = sight->window,
    };
    t->call->kernels->softmax(&scores, data);
    return scores.rows;
}

/* softmax(scale q.k), and zero for the keys that a query does not see. */
static wf_rows weigh(const tile *t)
{
    const wf_head *head = t->head;
    const wf_rows weights = weights_part(t, WEIGHTS);
    sum_over_depth(t, of_queries(t, head->in[Q]), by_depth(t, K, KEYS_BY_DEPTH), weights);
    for (int64_t row = 0; row < t->queries;)
        row += normalize_run(t, weights, row);
    const int64_t blind =
        wf_min_i64(t->queries, head->hidden - horizon(&head->sight, t->first) + 1);
    if (blind > 0)
        memset(weights.data, 0, (size_t)(blind * weights.row * t->size));
    return weights;
}

/* Dropout on a tile of weights or of their gradients. Returns `to`, or `from` if there is none. */
static wf_rows drop(const tile *t, wf_rows from, wf_rows to)
{
    if (t->head->dropout.rate == 0)
        return from;
    wf_dropout_rows dropout = t->head->dropout;
    dropout.rows = t->queries;
    dropout.width = t->keys;
    dropout.stride = from.row;
    dropout.first += t->first * dropout.pitch + t->first_key;
    dropout.x = from.data;
    t->call->kernels->dropout(&dropout, to.data);
    return to;
}

static void forward_tile(const tile *t)
{
    const wf_rows weights = weigh(t);
    sum_over_keys(t, drop(t, weights, weights), of_keys(t, t->head->in[V]),
                  of_queries(t, t->head->y));
}

static void backward_tile(const tile *t)
{
    const wf_head *head = t->head;
    const wf_rows dy = of_queries(t, head->y);
    const wf_rows weights = weigh(t);
    const wf_rows grads = weights_part(t, WEIGHT_GRADS);
    add_over_queries(t, drop(t, weights, grads), dy, of_keys(t, head->grads[V]));
    sum_over_depth(t, dy, by_depth(t, V, VALUES_BY_DEPTH), grads);
    drop(t, grads, grads);
    for (int64_t i = 0; i < t->queries; i++)
        t->call->kernels->softmax_grad(t->keys, t->tiling->scale, from_row(t, weights, i).data,
                                       from_row(t, grads, i).data);
    sum_over_keys(t, grads, of_keys(t, head->in[K]), of_queries(t, head->grads[Q]));
    add_over_queries(t, grads, of_queries(t, head->in[Q]), of_keys(t, head->grads[K]));
}

void wf_head_compute(const wf_call *call, const wf_tiling *tiling, const wf_head *head)
{
    const int64_t most = head->sight.window ? WINDOW_TILE : TILE;
    tile t = {call, tiling, head, element_bytes(call)};
    for (; t.first < head->queries; t.first += most) {
        t.queries = wf_min_i64(most, head->queries - t.first);
        t.first_key = first_key_of(head, t.first);
        t.keys = end_key_of(head, t.first + t.queries - 1) - t.first_key;
        if (is_gradient(call))
            backward_tile(&t);
        else
            forward_tile(&t);
    }
}

/* One product in two makes weights, or their gradient. */
wf_grain wf_head_grain(const wf_tiling *tiling, const wf_head *head)
{
    const double queries = (double)wf_max_i64(head->queries, 1);
    return (wf_grain){queries, wf_head_pairs(head) / queries, (double)tiling->depth, 0.5};
}
