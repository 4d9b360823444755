/* Collectives between threads. Members meet, read each other's slices, write only their own, and
 * meet again before anyone may change what the others were reading. */
#include <assert.h>

#include "src/engine/devices.h"

enum { CHUNK_BYTES = 8192 }; /* of a reduction: its temporaries stay in the first-level cache */

static_assert(WF_COUNT(((wf_traffic){0}).collectives) == WF_COLLECTIVE_KINDS, "one count a kind");

/* One member's part in one collective. */
typedef struct {
    wf_device *device;
    const wf_seat *seat;
    int size;
    const wf_routine *routine;
    int64_t position;
} exchange;

static const wf_task *task_of(const exchange *x, int member)
{
    return &x->routine->instances[x->seat->group->members[member]].tasks[x->position];
}

static void count_received(const exchange *x, int member, int64_t bytes)
{
    if (member != x->seat->member)
        x->device->traffic.received_bytes += bytes;
}

/* A stretch of elements, which each member has somewhere. */
typedef struct {
    const char *const *starts; /* by member */
    wf_dtype dtype;
    wf_map_id join;
    int64_t offset; /* in bytes */
    int64_t count;
} stretch;

static void join_pair(const stretch *s, void *out, const void *a, const void *b)
{
    if (wf_dtype_is_real(s->dtype)) {
        const wf_kernels *kernels = wf_kernels_for(wf_kernel_set_active(), s->dtype);
        kernels->map[s->join](s->count, out, (const void *[]){a, b}, (int64_t[]){1, 1});
        return;
    }
    for (int64_t i = 0; i < s->count; i++)
        wf_element_set(s->dtype, out, i,
                       wf_element_get(s->dtype, a, i) + wf_element_get(s->dtype, b, i));
}

/* Reduces the terms of members [first, first + count) by a fixed binary tree, whose left part has a
 * power of two of them. Returns `out`, written only once all terms are read, or the one term. */
static const void *reduce_tree(const stretch *s, int first, int count, void *out)
{
    if (count == 1)
        return s->starts[first] + s->offset;
    int left = 1;
    while (2 * left < count)
        left *= 2;
    alignas(WF_ALIGNMENT) char temporaries[2][CHUNK_BYTES];
    const void *a = reduce_tree(s, first, left, temporaries[0]);
    const void *b = reduce_tree(s, first + left, count - left, temporaries[1]);
    join_pair(s, out, a, b);
    return out;
}

/* The part of a slice that one member reduces, in bytes. */
static wf_stripe share_of(const wf_view *view, int size, int member)
{
    const int64_t count = wf_shape_count(&view->shape);
    const int64_t element = wf_dtype_size(view->dtype);
    const int64_t first = wf_stripe_start(count, size, member);
    return (wf_stripe){first * element,
                       (wf_stripe_start(count, size, member + 1) - first) * element};
}

static wf_map_id join_of(const wf_buffer *terms)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (terms->placement.along[axis].spread == WF_PARTIAL_MAX)
            return WF_MAP_MAXIMUM;
    return WF_MAP_ADD;
}

/* Reduces `bytes` from the stretch's offset, a chunk at a time. */
static void reduce_run(stretch s, int members, int64_t bytes, char *out)
{
    for (int64_t done = 0; done < bytes; done += CHUNK_BYTES, s.offset += CHUNK_BYTES) {
        s.count = wf_min_i64(CHUNK_BYTES, bytes - done) / wf_dtype_size(s.dtype);
        reduce_tree(&s, 0, members, out + done);
    }
}

/* Lists where the members have an operand's terms, of which this one will read `bytes` each. */
static stretch find_terms(const exchange *x, int operand, int64_t bytes, const char **starts)
{
    const wf_buffer *terms = task_of(x, x->seat->member)->step->in[operand];
    assert(x->size > 1);
    for (int member = 0; member < x->size; member++) {
        starts[member] = task_of(x, member)->call.in[operand].data;
        count_received(x, member, bytes);
    }
    return (stretch){starts, terms->value->dtype, join_of(terms)};
}

static void reduce_own_stripe(const exchange *x, int operand)
{
    const wf_view *in = &task_of(x, x->seat->member)->call.in[operand];
    const wf_view *out = &task_of(x, x->seat->member)->call.out[operand];
    const char *starts[WF_MAX_DEVICES];
    stretch s = find_terms(x, operand, wf_view_bytes(out), starts);
    const int64_t size = wf_dtype_size(s.dtype);
    const int64_t corner = wf_view_index(in, out->first);
    wf_loop loop = wf_loop_over(&out->shape, (const wf_shape *[]){&out->shape, &in->shape}, 2);
    int64_t strides[2];
    const int64_t run = loop.stride[loop.rank - 1][1] == 1 ? wf_loop_take_inner(&loop, strides) : 1;
    for (wf_cursor at = {0}; at.index < loop.count; wf_loop_next(&loop, &at)) {
        s.offset = (corner + at.offset[1]) * size;
        reduce_run(s, x->size, run * size, wf_view_at(out, at.offset[0]));
    }
}

static void reduce_own_share(const exchange *x, int operand)
{
    const wf_view *out = &task_of(x, x->seat->member)->call.out[operand];
    const wf_stripe share = share_of(out, x->size, x->seat->member);
    const char *starts[WF_MAX_DEVICES];
    stretch s = find_terms(x, operand, share.size, starts);
    s.offset = share.first;
    reduce_run(s, x->size, share.size, (char *)out->data + share.first);
}

static void copy_other_shares(const exchange *x, int operand)
{
    const wf_view *out = &task_of(x, x->seat->member)->call.out[operand];
    for (int member = 0; member < x->size; member++) {
        const wf_stripe share = share_of(out, x->size, member);
        const char *total = task_of(x, member)->call.out[operand].data;
        if (member != x->seat->member)
            memcpy((char *)out->data + share.first, total + share.first, (size_t)share.size);
        count_received(x, member, share.size);
    }
}

/* Each element is reduced once, by one member, so that all get the same bits. */
static bool all_reduce(const exchange *x, int operands)
{
    for (int i = 0; i < operands; i++)
        reduce_own_share(x, i);
    if (!wf_meet(x->device, x->seat))
        return false;
    for (int i = 0; i < operands; i++)
        copy_other_shares(x, i);
    return true;
}

/* An all-gather, an all-to-all and a halo: take from each member what belongs in this slice. */
static void copy_overlaps(const exchange *x, int operand)
{
    const wf_task *task = task_of(x, x->seat->member);
    const wf_view *out = &task->call.out[operand];
    const bool in_place = task->step->in[operand]->root == task->step->out[operand]->root;
    for (int member = 0; member < x->size; member++)
        if (!in_place || member != x->seat->member)
            count_received(x, member, wf_view_copy(out, &task_of(x, member)->call.in[operand]));
}

/* In the order of the members, so the bits do not vary. */
static void add_overlaps(const exchange *x, int operand)
{
    const wf_view *out = &task_of(x, x->seat->member)->call.out[operand];
    const wf_kernels *kernels = wf_kernels_for(wf_kernel_set_active(), out->dtype);
    wf_view_fill(out, 0);
    for (int member = 0; member < x->size; member++)
        count_received(x, member, wf_view_add(out, &task_of(x, member)->call.in[operand], kernels));
}

/* Rows move between the members that have their tokens (sources) and the one that has their expert
 * (its holder). A holder keeps each expert's rows in the order of their sources. */
typedef struct {
    const exchange *x;
    int by_source; /* which operand is split by source; the other is split by expert */
    int64_t row_bytes;
    int64_t source_rows[WF_MAX_DEVICES]; /* passed so far, on each source */
} row_walk;

static void move_rows(const row_walk *walk, int source, int holder, int64_t holder_row,
                      int64_t rows)
{
    const exchange *x = walk->x;
    const bool to_holder = walk->by_source == 0;
    if ((to_holder ? holder : source) != x->seat->member)
        return;
    char *at_source = task_of(x, source)->call.in[walk->by_source].data;
    char *at_holder = task_of(x, holder)->call.in[1 - walk->by_source].data;
    at_source += walk->source_rows[source] * walk->row_bytes;
    at_holder += holder_row * walk->row_bytes;
    const int64_t bytes = rows * walk->row_bytes;
    memcpy(to_holder ? at_holder : at_source, to_holder ? at_source : at_holder, (size_t)bytes);
    count_received(x, to_holder ? source : holder, bytes);
}

static void exchange_with_holder(row_walk *walk, int holder)
{
    const wf_groups *held = &task_of(walk->x, holder)->rows[1 - walk->by_source];
    int64_t holder_row = 0;
    for (int64_t expert = held->first; expert < held->first + held->experts; expert++) {
        for (int source = 0; source < walk->x->size; source++) {
            const int64_t rows = task_of(walk->x, source)->rows[walk->by_source].counts[expert];
            move_rows(walk, source, holder, holder_row, rows);
            walk->source_rows[source] += rows;
            holder_row += rows;
        }
    }
}

static void exchange_rows(const exchange *x)
{
    const wf_task *task = task_of(x, x->seat->member);
    const wf_buffer *from = task->step->in[0];
    const wf_view *in = task->call.in;
    row_walk walk = {
        .x = x,
        .by_source =
            wf_placement_axis(&from->placement, wf_ragged_of(from->value).experts.name) >= 0,
        .row_bytes = wf_shape_stride(&in->shape, in->shape.dims[0].name) * wf_dtype_size(in->dtype),
    };
    for (int holder = 0; holder < x->size; holder++)
        exchange_with_holder(&walk, holder);
}

static bool transfer(const exchange *x, const wf_step *step)
{
    if (step->kind == WF_STEP_ALL_REDUCE)
        return all_reduce(x, step->in_count);
    for (int i = 0; i < step->in_count; i++) {
        if (step->kind == WF_STEP_HALO_SUM)
            add_overlaps(x, i);
        else if (step->kind == WF_STEP_REDUCE_SCATTER)
            reduce_own_stripe(x, i);
        else if (wf_step_moves_rows(step))
            exchange_rows(x);
        else
            copy_overlaps(x, i);
    }
    return true;
}

bool wf_run_collective(wf_device *device, const wf_routine *routine, int64_t position)
{
    const wf_step *step = &routine->program->steps.items[position];
    const wf_seat *seat = &device->seats[step->axes];
    const exchange x = {device, seat, seat->group->size, routine, position};
    if (!wf_meet(device, seat))
        return false;
    device->traffic.collectives[step->kind]++;
    device->in_collective = true;
    const bool done = transfer(&x, step) && wf_meet(device, seat);
    device->in_collective = false;
    return done;
}

bool wf_sum_over_team(wf_device *device, double *values, int64_t count)
{
    const wf_engine *engine = device->engine;
    const wf_seat *seat = &device->seats[wf_all_axes(&engine->sharding)];
    const char *starts[WF_MAX_DEVICES];
    assert(engine->team_size > 0);
    for (int member = 0; member < engine->team_size; member++)
        starts[member] = (const char *)engine->devices[seat->group->members[member]].terms;
    do { /* At least once, as a sum of nothing is still a meeting. */
        const stretch s = {starts, WF_FLOAT64, WF_MAP_ADD, 0, wf_min_i64(count, WF_SHARED_SUMS)};
        for (int64_t i = 0; i < s.count; i++)
            device->terms[i] = values[i];
        if (!wf_share_terms(device, s.count))
            return false;
        if (s.count > 0)
            reduce_tree(&s, 0, engine->team_size, values);
        if (!wf_meet(device, seat))
            return false;
        count -= s.count;
        values = count > 0 ? values + s.count : NULL;
    } while (count > 0);
    return true;
}
