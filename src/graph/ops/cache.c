/* Attention to a key-value cache. A slot holds all the heads of one token, as a new row does, so
 * a query finds its rows once, wherever they lie, and each head is an offset into them. */
#include "src/graph/cache.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

enum { BATCH_DIM, TOKEN_DIM }; /* of queries, new rows and caches */

/* What a row has: all but the first two dimensions. */
static wf_shape row_shape(const wf_shape *shape)
{
    return wf_shape_without(shape,
                            WF_NAMES(shape->dims[BATCH_DIM].name, shape->dims[TOKEN_DIM].name));
}

static int64_t row_elements(const wf_shape *shape)
{
    const wf_shape row = row_shape(shape);
    return wf_shape_count(&row);
}

/* Checks that an input is [batch, `tokens`, the row of the first input]. */
static bool check_rows(const wf_node *node, int input, const char *tokens, wf_error *err)
{
    const wf_shape *shape = &node->inputs[input]->shape;
    wf_shape expected = node->inputs[0]->shape;
    if (expected.rank < 3)
        return wf_fail(err, "it needs a batch, positions and features, but got %s",
                       wf_shape_text(&expected).text);
    expected.dims[TOKEN_DIM] = wf_shape_dim(shape, tokens);
    if (!wf_shape_equal(shape, &expected))
        return wf_fail(err, "it got %s, but expected %s", wf_shape_text(shape).text,
                       wf_shape_text(&expected).text);
    return wf_node_check_dense(node, shape, err);
}

/* Checks that an input is int32, with the first `rank` dimensions of the first input, and then
 * `last` unless that is NULL. */
static bool check_index(const wf_node *node, int input, int rank, const char *last, wf_error *err)
{
    const wf_shape *shape = &node->inputs[input]->shape;
    wf_shape expected = node->inputs[0]->shape;
    expected.rank = rank;
    if (last && !wf_shape_append(&expected, wf_shape_dim(shape, last), err))
        return false;
    if (!wf_shape_equal(shape, &expected))
        return wf_fail(err, "it got the indices %s, but expected %s", wf_shape_text(shape).text,
                       wf_shape_text(&expected).text);
    return wf_node_check_ids(node, input, err);
}

static wf_attr name_of_dim(const wf_value *x, int position)
{
    return (wf_attr){.name = position >= 0 && position < x->shape.rank
                                 ? x->shape.dims[position].name
                                 : "missing"};
}

static wf_value *example_ids(wf_graph *g, const wf_shape *shape, const int32_t *values)
{
    wf_error err;
    wf_tensor *t = wf_tensor_new(WF_INT32, shape, values, &err);
    wf_value *ids = t ? wf_constant(g, t) : wf_graph_reject(g, &err);
    wf_tensor_unref(t);
    return ids;
}

static wf_value *example_rows(wf_graph *g, const char *name, int64_t count)
{
    return wf_example_input(g, WF_SHAPE({"batch", 2}, {name, count}, {"heads", 2}, {"d_kv", 3}));
}

enum { Q, K, V, CACHED_K, CACHED_V, USED, PATHS, EXTENTS, INPUTS };
enum { SLOTS, KEYS, PATH, DEPTH, SCALE };

typedef struct {
    int64_t queries;
    int64_t keys;
    int64_t slots;
    int64_t path;
    int64_t depth;
    int64_t width; /* of a row */
} attend_plan;

static bool attend_shape(wf_node *node, wf_error *err)
{
    const wf_value *q = node->inputs[Q];
    const char *queries = name_of_dim(q, TOKEN_DIM).name;
    const char *keys = node->attrs[KEYS].name;
    const char *slots = node->attrs[SLOTS].name;
    const char *path = node->attrs[PATH].name;
    wf_shape all = q->shape; /* Each of these needs a name of its own. */
    return wf_node_check_reals(node, USED, err) && check_rows(node, Q, queries, err) &&
           wf_shape_extend(&all, WF_SHAPE({keys, 1}, {slots, 1}, {path, 1}), err) &&
           wf_shape_require_last(&q->shape, node->attrs[DEPTH].name, err) &&
           check_rows(node, K, keys, err) && check_rows(node, V, keys, err) &&
           check_rows(node, CACHED_K, slots, err) && check_rows(node, CACHED_V, slots, err) &&
           wf_shape_merge(&(wf_shape){1, {node->inputs[K]->shape.dims[TOKEN_DIM]}},
                          &node->inputs[V]->shape, err) &&
           wf_shape_merge(&(wf_shape){1, {node->inputs[CACHED_K]->shape.dims[TOKEN_DIM]}},
                          &node->inputs[CACHED_V]->shape, err) &&
           check_index(node, USED, 1, NULL, err) && check_index(node, PATHS, 2, path, err) &&
           check_index(node, EXTENTS, 2, NULL, err) &&
           wf_node_output(node, q->dtype, &q->shape, err);
}

/* The scratch has the addresses of a path's keys and of its values, and then its weights. */
static int64_t attend_prepare(wf_call *call)
{
    attend_plan *plan = call->plan;
    const wf_shape *q = &call->in[Q].shape;
    *plan = (attend_plan){
        .queries = q->dims[TOKEN_DIM].size,
        .keys = call->in[K].shape.dims[TOKEN_DIM].size,
        .slots = call->in[CACHED_K].shape.dims[TOKEN_DIM].size,
        .path = wf_shape_size(&call->in[PATHS].shape, call->attrs[PATH].name),
        .depth = q->dims[q->rank - 1].size,
        .width = row_elements(q),
    };
    return wf_align(plan->path * (2 * (int64_t)sizeof(void *) + wf_dtype_size(call->out->dtype)));
}

/* Finds the rows on the path of one query. False if one is in no slot. */
static bool follow_path(const wf_call *call, int64_t query, int64_t extent, const void **keys,
                        const void **values)
{
    const attend_plan *plan = call->plan;
    const int64_t b = query / plan->queries;
    const int64_t used = ((const int32_t *)call->in[USED].data)[b];
    const int32_t *path = (const int32_t *)call->in[PATHS].data + query * plan->path;
    const int64_t bytes = plan->width * wf_dtype_size(call->out->dtype);
    for (int64_t i = 0; i < extent; i++) {
        const int64_t slot = path[i];
        if (slot < 0 || slot >= plan->slots) {
            wf_error_set(call->err, WF_FAILED,
                         "the slot %" PRId64 " is out of range: the cache has %" PRId64, slot,
                         plan->slots);
            return false;
        }
        const bool is_new = slot >= used && slot < used + plan->keys;
        const int64_t row = is_new ? b * plan->keys + slot - used : b * plan->slots + slot;
        keys[i] = (const char *)call->in[is_new ? K : CACHED_K].data + row * bytes;
        values[i] = (const char *)call->in[is_new ? V : CACHED_V].data + row * bytes;
    }
    return true;
}

static void attend_kernel(const wf_call *call)
{
    const attend_plan *plan = call->plan;
    const int32_t *extents = call->in[EXTENTS].data;
    const void **keys = call->scratch;
    const void **values = keys + plan->path;
    void *weights = values + plan->path;
    for (int64_t query = 0; query < wf_shape_count(&call->in[EXTENTS].shape); query++) {
        const int64_t extent = wf_max_i64(0, wf_min_i64(extents[query], plan->path));
        if (wf_call_give_up(call) || !follow_path(call, query, extent, keys, values))
            return;
        const wf_softmax_rows scores = {1,      extent, extent, extent, call->attrs[SCALE].real,
                                        weights};
        for (int64_t head = 0; head < plan->width; head += plan->depth) {
            const int64_t at = query * plan->width + head;
            call->kernels->dot_rows(&(wf_picked_rows){extent, keys, head, plan->depth},
                                    wf_view_at(&call->in[Q], at), weights);
            if (extent > 0)
                call->kernels->softmax(&scores, weights);
            call->kernels->weigh_rows(&(wf_picked_rows){extent, values, head, plan->depth}, weights,
                                      wf_view_at(call->out, at));
        }
    }
}

/* With every path full. */
static double attend_cost(const wf_call *call)
{
    const attend_plan *plan = call->plan;
    return 4 * (double)wf_shape_count(&call->out->shape) * (double)plan->path;
}

/* The cache with the new rows in their slots. */
static wf_value *with_new_rows(wf_graph *g, wf_value *cache, wf_value *rows, wf_value *used)
{
    const wf_dim keys = rows->shape.dims[TOKEN_DIM];
    wf_value *places = wf_add(g, used, wf_range(g, keys));
    wf_value *hits = wf_eq(g, places, wf_range(g, cache->shape.dims[TOKEN_DIM]));
    hits = wf_cast(g, hits, cache->dtype);
    return wf_where(g, wf_sum(g, hits, WF_NAMES(keys.name)),
                    wf_dot(g, hits, rows, WF_NAMES(keys.name)), cache);
}

/* Finite, so that a query which sees nothing has weights to be multiplied by zero. */
#define HIDDEN_SCORE (-1e30)

static void attend_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    const char *slots = attrs[SLOTS].name;
    const wf_dim path = wf_shape_dim(&in[PATHS]->shape, attrs[PATH].name);
    wf_value *k = wf_gather(g, with_new_rows(g, in[CACHED_K], in[K], in[USED]), in[PATHS], slots);
    wf_value *v = wf_gather(g, with_new_rows(g, in[CACHED_V], in[V], in[USED]), in[PATHS], slots);
    wf_value *seen = wf_cast(g, wf_gt(g, in[EXTENTS], wf_range(g, path)), in[Q]->dtype);
    wf_value *scores =
        wf_scale(g, wf_dot(g, in[Q], k, WF_NAMES(attrs[DEPTH].name)), attrs[SCALE].real);
    scores = wf_where(g, seen, scores, wf_scalar_like(g, scores, HIDDEN_SCORE));
    const wf_names result = wf_shape_names(&in[Q]->shape);
    *out = wf_einsum(g, wf_mul(g, wf_softmax(g, scores, path.name), seen), v, &result);
}

static wf_value *attend_example(wf_graph *g)
{
    const wf_dim batch = {"batch", 2};
    const wf_dim length = {"length", 2};
    wf_cached_inputs in = {.q = example_rows(g, "length", 2)};
    in.k = example_rows(g, "memory", 2);
    in.v = wf_sin(g, in.k);
    in.cached_k = example_rows(g, "slot", 5);
    in.cached_v = wf_cos(g, in.cached_k);
    in.used = example_ids(g, WF_SHAPE(batch), (int32_t[]){3, 1});
    in.paths = example_ids(g, WF_SHAPE(batch, length, {"path", 3}),
                           (int32_t[]){0, 2, 3, 0, 1, 4, 0, 1, 0, 0, 0, 0});
    in.extents = example_ids(g, WF_SHAPE(batch, length), (int32_t[]){3, 3, 2, 0});
    return wf_cached_attention(g, &in, 0.7);
}

static const wf_op attend_op = {
    .name = "cached_attention",
    .help = "Attention of each query to the slots of a cache that are on its path.",
    .inputs = INPUTS,
    .attrs = {{"slots", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"keys", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"path", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"depth", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"scale", WF_ATTR_REAL}},
    .flags = WF_OP_INTERNAL,
    .shape = attend_shape,
    .decompose = attend_decompose,
    .cost = attend_cost,
    .prepare = attend_prepare,
    .plan_bytes = sizeof(attend_plan),
    .kernel = attend_kernel,
    .example = attend_example,
};

wf_value *wf_cached_attention(wf_graph *g, const wf_cached_inputs *inputs, double scale)
{
    wf_value *const in[INPUTS] = {inputs->q,        inputs->k,    inputs->v,     inputs->cached_k,
                                  inputs->cached_v, inputs->used, inputs->paths, inputs->extents};
    for (int i = 0; i < INPUTS; i++)
        if (!in[i])
            return NULL;
    const wf_attr attrs[] = {
        name_of_dim(in[CACHED_K], TOKEN_DIM),
        name_of_dim(in[K], TOKEN_DIM),
        name_of_dim(in[PATHS], in[PATHS]->shape.rank - 1),
        name_of_dim(in[Q], in[Q]->shape.rank - 1),
        {.real = scale},
    };
    return wf_apply(g, &attend_op, in, INPUTS, attrs);
}

const wf_op *const wf_cache_ops[] = {&attend_op, NULL};
