/* A block of queries and its neighbourhood are a short causal head of their own. In raster order,
 * the keys that a query sees in a neighbourhood of tiles are the first so many, so no mask is
 * needed. A plain length has no blocks, and is taken in stretches. */
#include "src/graph/ops/local_blocks.h"

#include "src/base/memory.h"

enum { BAND, BLOCK };
enum { STRETCH = 432 }; /* queries: whole tiles, whose keys stay in the cache */

wf_shape wf_local_positions(const wf_attr *attrs, const wf_shape *shape)
{
    wf_shape positions = {0};
    for (int a = ACROSS; a <= WITHIN; a++)
        for (int i = 0; i < attrs[a].names->count; i++)
            positions.dims[positions.rank++] = wf_shape_dim(shape, attrs[a].names->names[i]);
    return positions;
}

static wf_block_range blocks_in(const wf_view *view, const wf_names *across)
{
    wf_block_range range = {.end = {1}};
    for (int i = 0; i < across->count; i++) {
        const int along = i + 2 - across->count;
        range.first[along] = wf_view_first(view, across->names[i]);
        range.end[along] = range.first[along] + wf_shape_size(&view->shape, across->names[i]);
    }
    return range;
}

/* After the tiles' scratch come the packed keys and values, and then their gradients. */
int64_t wf_local_prepare(wf_call *call)
{
    wf_local_plan *plan = call->plan;
    const wf_attr *attrs = call->attrs;
    const wf_shape *const arrays[] = {&call->in[Q].shape, &call->in[K].shape, &call->in[V].shape};
    const wf_neighbourhood near = {wf_local_positions(attrs, call->in[Q].whole),
                                   attrs[WINDOW].integer};
    const wf_shape features = wf_shape_minus(arrays[Q], &near.positions);
    const wf_shape heads = wf_shape_without(&features, WF_NAMES(attrs[DEPTH].name));
    const int64_t depth = wf_shape_size(arrays[Q], attrs[DEPTH].name);
    const int64_t keys = wf_neighbourhood_size(&near) + (near.window ? STRETCH : 0);
    *plan = (wf_local_plan){
        .tiling = wf_tiling_of(call, depth, attrs[SCALE].real, keys, near.window),
        .blocking = wf_blocking_of(&near.positions),
        .window = near.window,
        .tiled = near.positions.rank == 4,
        .queries = blocks_in(&call->in[Q], attrs[ACROSS].names),
        .keys = blocks_in(&call->in[K], attrs[ACROSS].names),
        .heads = wf_loop_over(&heads, arrays, WF_COUNT(arrays)),
    };
    for (int i = Q; i <= V; i++)
        plan->row[i] =
            wf_shape_stride(arrays[i], near.positions.dims[near.positions.rank - 1].name);
    plan->pack_bytes = plan->tiled ? wf_align(keys * depth * wf_dtype_size(call->out->dtype)) : 0;
    return plan->tiling.bytes + (call->node->op->forward ? 4 : 2) * plan->pack_bytes;
}

/* Queries that are computed together, and the blocks that they see. */
typedef struct {
    wf_block_range queries;
    wf_block_range keys;
} patch;

static patch patch_at(const wf_local_plan *plan, int64_t band, int64_t block)
{
    const int64_t end = wf_min_i64(block + (plan->window ? STRETCH : 1), plan->queries.end[BLOCK]);
    const int64_t left = wf_max_i64(block - (plan->window ? plan->window - 1 : 1), 0);
    const int64_t right = wf_min_i64(end + plan->tiled, plan->blocking.blocks);
    return (patch){{{band, block}, {band + 1, end}},
                   {{wf_max_i64(band - 1, 0), left}, {band + 1, right}}};
}

/* Positions in one row of some blocks. */
static int64_t columns_in(const wf_local_plan *plan, const wf_block_range *range)
{
    return (range->end[BLOCK] - range->first[BLOCK]) * plan->blocking.width;
}

/* Its sizes and its sight. */
static wf_head head_of(const wf_local_plan *plan, const patch *p)
{
    const wf_blocking *b = &plan->blocking;
    const int64_t columns = columns_in(plan, &p->keys);
    const int64_t above = (p->queries.first[BAND] - p->keys.first[BAND]) * b->height;
    const int64_t before = (p->queries.first[BLOCK] - p->keys.first[BLOCK]) * b->width;
    return (wf_head){
        .queries = b->height * columns_in(plan, &p->queries),
        .keys = (above + b->height) * columns,
        .sight = {.seen = above * columns + before + 1,
                  .window = plan->window,
                  .run = plan->tiled && columns > b->width ? b->width : 0,
                  .skip = columns - b->width},
    };
}

/* How many positions of a slice come before the first block of `part`. */
static int64_t positions_before(const wf_local_plan *plan, const wf_block_range *slice,
                                const wf_block_range *part)
{
    const int64_t above = (part->first[BAND] - slice->first[BAND]) * columns_in(plan, slice);
    const int64_t before = (part->first[BLOCK] - slice->first[BLOCK]) * plan->blocking.width;
    return (above + before) * plan->blocking.height;
}

typedef enum { PACK, ADD_BACK } direction;

static void move_rows(const wf_call *call, direction way, wf_rows apart, char *packed)
{
    const wf_local_plan *plan = call->plan;
    const int64_t depth = plan->tiling.depth;
    const int64_t size = wf_dtype_size(call->out->dtype);
    for (int64_t i = 0; i < plan->blocking.width; i++, packed += depth * size) {
        char *row = apart.data + i * apart.row * size;
        if (way == PACK)
            memcpy(packed, row, (size_t)(depth * size));
        else
            call->kernels->axpy(depth, 1, packed, row);
    }
}

/* Between a neighbourhood of tiles, whose first is at `tiles`, and its copy in raster order. */
static void move_tiles(const wf_call *call, direction way, const wf_block_range *keys,
                       wf_rows tiles, char *packed)
{
    const wf_local_plan *plan = call->plan;
    const wf_blocking *b = &plan->blocking;
    const int64_t size = wf_dtype_size(call->out->dtype);
    const int64_t rows = (keys->end[BAND] - keys->first[BAND]) * b->height;
    const int64_t band = columns_in(plan, &plan->keys) * b->height;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns_in(plan, keys); column += b->width) {
            const int64_t at =
                row / b->height * band + column * b->height + row % b->height * b->width;
            move_rows(call, way, (wf_rows){tiles.data + at * tiles.row * size, tiles.row}, packed);
            packed += b->width * plan->tiling.depth * size;
        }
    }
}

static void compute_packed(const wf_call *call, const wf_block_range *keys, const wf_head *head)
{
    const wf_local_plan *plan = call->plan;
    const bool gradient = call->node->op->forward;
    char *packs = (char *)call->scratch + plan->tiling.bytes;
    wf_head packed = *head;
    for (int i = K; i <= V; i++) {
        packed.in[i] = (wf_rows){packs + (i - K) * plan->pack_bytes, plan->tiling.depth};
        move_tiles(call, PACK, keys, head->in[i], packed.in[i].data);
        if (!gradient)
            continue;
        packed.grads[i] = (wf_rows){packed.in[i].data + 2 * plan->pack_bytes, plan->tiling.depth};
        memset(packed.grads[i].data, 0, (size_t)plan->pack_bytes);
    }
    wf_head_compute(call, &plan->tiling, &packed);
    for (int i = K; gradient && i <= V; i++)
        move_tiles(call, ADD_BACK, keys, head->grads[i], packed.grads[i].data);
}

static void compute_patch(const wf_call *call, const wf_cursor *at, const patch *p)
{
    const wf_local_plan *plan = call->plan;
    const int64_t query = positions_before(plan, &plan->queries, &p->queries);
    const int64_t key = positions_before(plan, &plan->keys, &p->keys);
    int64_t offsets[3];
    for (int i = Q; i <= V; i++)
        offsets[i] = at->offset[i] + (i == Q ? query : key) * plan->row[i];
    wf_head head = head_of(plan, p);
    wf_head_locate(&head, call, offsets, plan->row);
    if (plan->tiled)
        compute_packed(call, &p->keys, &head);
    else
        wf_head_compute(call, &plan->tiling, &head);
}

/*     for (patch p = first_patch(plan); is_patch(plan, &p); p = next_patch(plan, &p)) */
static patch first_patch(const wf_local_plan *plan)
{
    return patch_at(plan, plan->queries.first[BAND], plan->queries.first[BLOCK]);
}

static bool is_patch(const wf_local_plan *plan, const patch *p)
{
    return p->queries.first[BAND] < plan->queries.end[BAND] && columns_in(plan, &p->queries) > 0;
}

static patch next_patch(const wf_local_plan *plan, const patch *p)
{
    if (p->queries.end[BLOCK] < plan->queries.end[BLOCK])
        return patch_at(plan, p->queries.first[BAND], p->queries.end[BLOCK]);
    return patch_at(plan, p->queries.end[BAND], plan->queries.first[BLOCK]);
}

void wf_local_kernel(const wf_call *call)
{
    const wf_local_plan *plan = call->plan;
    wf_tiling_begin(call, &plan->tiling);
    for (wf_cursor at = {0}; at.index < plan->heads.count; wf_loop_next(&plan->heads, &at)) {
        if (wf_call_give_up(call))
            return;
        for (patch p = first_patch(plan); is_patch(plan, &p); p = next_patch(plan, &p))
            compute_patch(call, &at, &p);
    }
}

/* Two products over the pairs of a query and a key that it sees. */
double wf_local_cost(const wf_call *call)
{
    const wf_local_plan *plan = call->plan;
    double pairs = 0;
    for (patch p = first_patch(plan); is_patch(plan, &p); p = next_patch(plan, &p)) {
        const wf_head head = head_of(plan, &p);
        pairs += wf_head_pairs(&head);
    }
    return 4 * (double)plan->heads.count * pairs * (double)plan->tiling.depth;
}

/* That of the last patch, whose neighbourhood is not cut short by an edge. */
wf_grain wf_local_grain(const wf_call *call)
{
    const wf_local_plan *plan = call->plan;
    wf_head head = {0};
    for (patch p = first_patch(plan); is_patch(plan, &p); p = next_patch(plan, &p))
        head = head_of(plan, &p);
    return wf_head_grain(&plan->tiling, &head);
}
