#include "src/engine/tiles.h"

#include "src/graph/op.h"

enum { MOST_OPERANDS = 4 };

/* An operand that is whole in memory, and of which each tile takes the next stretch. */
typedef struct {
    int operand;
    char *first;
    int64_t tile_bytes;
} stream;

/* One step, for tiles of one size. */
typedef struct {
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
        for (int i = 0; i < m->stream_count; i++)
            m->streams[i].first = whole->in[m->streams[i].operand].data;
    }
}

static void run_member(const member *m, int64_t tile)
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

const wf_task *wf_tiles_run(const wf_tiles *tiles)
{
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        const member *members = tile + 1 < tiles->count ? tiles->full : tiles->last;
        if (wf_call_give_up(&members->call))
            return members->task;
        for (const member *m = members; m < members + tiles->member_count; m++) {
            run_member(m, tile);
            if (m->call.err->status != WF_OK)
                return m->task;
        }
    }
    return NULL;
}
