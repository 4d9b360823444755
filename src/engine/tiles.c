#include "src/engine/tiles.h"

#include "src/graph/op.h"

enum {
    MOST_OPERANDS = WF_MAP_INPUTS + 1,
    CACHED_BYTES = 4 << 20, /* a matrix up to this size is not worth fetching ahead */
    FETCHED_BYTES = 18 * WF_ALIGNMENT,
    STRETCH = 32, /* elements of a map between two fetches */
};

/* An operand that is whole in memory, and of which each tile takes the next stretch. */
typedef struct {
    int operand;
    char *first;
    int64_t tile_bytes;
} stream;

/* One step, for tiles of one size. */
typedef struct {
    wf_direct_map direct;
    void (*kernel)(const wf_call *call);
    wf_call call;
    const wf_task *task;
    int stream_count;
    stream streams[MOST_OPERANDS];
    /* If it reduces the rows: the first tile writes the total, and the others join it. */
    wf_map_kernel *join;
    int64_t total_count;
    int64_t term_offset; /* of a later tile's result, in the scratch */
} member;

struct wf_tiles {
    int64_t count;
    int64_t member_count;
    member *full; /* for all tiles but the last */
    member *last;
    const stream *matrix; /* to be fetched ahead, or NULL */
};

static void describe_operands(member *m, const wf_instance *instance, int64_t rows)
{
    const wf_step *step = m->task->step;
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        wf_view *view = &m->call.in[i];
        *view = m->task->call.in[i];
        if (wf_shape_find(&view->shape, step->chain->dim) < 0)
            continue;
        if (!buffer->chain) {
            view->shape.dims[0].size = step->chain->rows;
            m->streams[m->stream_count++] = (stream){i, NULL, wf_view_bytes(view)};
        }
        *view = wf_buffer_tile(instance->routine->program, buffer, instance->device, rows);
    }
}

static bool make_member(member *m, wf_instance *instance, const wf_task *task, int64_t rows,
                        wf_error *err)
{
    const wf_step *step = task->step;
    const wf_op *op = step->node->op;
    *m = (member){.kernel = op->kernel, .call = task->call, .task = task};
    m->call.in = wf_arena_alloc(&instance->arena, step->in_count + 1, sizeof *m->call.in, err);
    m->call.plan = wf_arena_alloc(&instance->arena, 1, op->plan_bytes, err);
    if (!m->call.in || !m->call.plan)
        return false;
    m->call.out = m->call.in + step->in_count;
    describe_operands(m, instance, rows);
    int64_t scratch = op->prepare ? op->prepare(&m->call) : 0;
    if (wf_shape_find(&m->call.out->shape, step->chain->dim) < 0) {
        m->join = m->call.kernels->map[op->flags & WF_OP_REDUCES_MAX ? WF_MAP_MAXIMUM : WF_MAP_ADD];
        m->total_count = wf_shape_count(&m->call.out->shape);
        m->term_offset = wf_align(scratch);
        scratch = m->term_offset + wf_view_bytes(m->call.out);
    }
    instance->scratch_bytes = wf_max_i64(instance->scratch_bytes, scratch);
    return true;
}

static int64_t rows_on_device(const wf_task *task)
{
    const char *dim = task->step->chain->dim;
    const wf_view *view = task->call.in;
    while (wf_shape_find(&view->shape, dim) < 0)
        view++;
    return view->shape.dims[0].size;
}

static const stream *matrix_to_fetch(const wf_tiles *tiles, int64_t rows)
{
    const stream *widest = NULL;
    for (const member *m = tiles->full; m < tiles->last; m++)
        for (const stream *s = m->streams; s < m->streams + m->stream_count; s++)
            if (!widest || s->tile_bytes > widest->tile_bytes)
                widest = s;
    const bool wide = widest && widest->tile_bytes >= rows * WF_ALIGNMENT;
    return wide && widest->tile_bytes * tiles->count > CACHED_BYTES ? widest : NULL;
}

wf_tiles *wf_tiles_new(wf_instance *instance, const wf_chain *chain, wf_error *err)
{
    const wf_task *tasks = instance->tasks + chain->first;
    const int64_t count = chain->end - chain->first;
    wf_tiles *tiles = wf_arena_alloc(&instance->arena, 1, sizeof *tiles, err);
    member *members = wf_arena_alloc(&instance->arena, 2 * count, sizeof *members, err);
    if (!tiles || !members)
        return NULL;
    const int64_t rows = rows_on_device(tasks);
    const int64_t full = wf_max_i64(rows - 1, 0) / chain->rows;
    *tiles = (wf_tiles){full + 1, count, members, members + count};
    for (int64_t i = 0; i < count; i++)
        if (!make_member(&tiles->full[i], instance, &tasks[i], wf_min_i64(rows, chain->rows),
                         err) ||
            !make_member(&tiles->last[i], instance, &tasks[i], rows - full * chain->rows, err))
            return NULL;
    tiles->matrix = matrix_to_fetch(tiles, chain->rows);
    return tiles;
}

void wf_tiles_bind(wf_tiles *tiles)
{
    for (member *m = tiles->full; m < tiles->last + tiles->member_count; m++) {
        const wf_call *whole = &m->task->call;
        m->call.scratch = whole->scratch;
        m->call.err = whole->err;
        m->call.interrupt = whole->interrupt;
        for (int i = 0; i <= m->task->step->in_count; i++)
            m->call.in[i].data = whole->in[i].data;
        m->direct = wf_map_direct(&m->call);
        for (int i = 0; i < m->stream_count; i++)
            m->streams[i].first = whole->in[m->streams[i].operand].data;
    }
}

/* The next tile of a large matrix. It is fetched a few lines at a time between short stretches of
 * arithmetic, which hide the wait; the CPU would stall on more requests at once. */
typedef struct {
    const char *next;
    int64_t bytes;
} lookahead;

static void fetch_some(lookahead *ahead)
{
    const int64_t bytes = wf_min_i64(ahead->bytes, FETCHED_BYTES);
    for (int64_t i = 0; i < bytes; i += WF_ALIGNMENT)
        __builtin_prefetch(ahead->next + i, 0, 2);
    ahead->next += bytes;
    ahead->bytes -= bytes;
}

static void run_map_fetching(wf_direct_map piece, lookahead *ahead)
{
    for (int64_t left = piece.count; left > 0; left -= piece.count) {
        fetch_some(ahead);
        piece.count = ahead->bytes > 0 ? wf_min_i64(left, STRETCH) : left;
        wf_map_run_direct(&piece);
        piece.out = (double *)piece.out + piece.count;
        for (int i = 0; i < WF_MAP_INPUTS && piece.in[i]; i++)
            piece.in[i] = (const double *)piece.in[i] + piece.count * piece.stride[i];
    }
}

static void run_map(member *m, int64_t tile, lookahead *ahead)
{
    for (const stream *s = m->streams; s < m->streams + m->stream_count; s++) {
        if (m->call.in + s->operand == m->call.out)
            m->direct.out = s->first + tile * s->tile_bytes;
        else
            m->direct.in[s->operand] = s->first + tile * s->tile_bytes;
    }
    if (ahead->bytes > 0)
        run_map_fetching(m->direct, ahead);
    else
        wf_map_run_direct(&m->direct);
}

static void run_kernel(const member *m, int64_t tile)
{
    static const int64_t neighbours[] = {1, 1};
    for (const stream *s = m->streams; s < m->streams + m->stream_count; s++)
        m->call.in[s->operand].data = s->first + tile * s->tile_bytes;
    if (!m->join) {
        m->kernel(&m->call);
        return;
    }
    void *total = m->task->call.out->data;
    void *term = (char *)m->call.scratch + m->term_offset;
    m->call.out->data = tile == 0 ? total : term;
    m->kernel(&m->call);
    if (tile > 0)
        m->join(m->total_count, total, (const void *[]){total, term}, neighbours);
}

static lookahead lookahead_from(const wf_tiles *tiles, int64_t tile)
{
    const stream *s = tiles->matrix;
    if (!s || tile + 2 >= tiles->count)
        return (lookahead){0};
    return (lookahead){s->first + (tile + 1) * s->tile_bytes, s->tile_bytes};
}

const wf_task *wf_tiles_run(const wf_tiles *tiles)
{
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        member *members = tile + 1 < tiles->count ? tiles->full : tiles->last;
        lookahead ahead = lookahead_from(tiles, tile);
        if (wf_call_give_up(&members->call))
            return members->task;
        for (member *m = members; m < members + tiles->member_count; m++) {
            if (m->direct.map) {
                run_map(m, tile, &ahead);
                continue;
            }
            if (ahead.bytes > 0)
                fetch_some(&ahead);
            run_kernel(m, tile);
            if (m->call.err->status != WF_OK)
                return m->task;
        }
    }
    return NULL;
}
