#include "src/engine/sums.h"

#include <math.h>
#include <stdalign.h>

#include "src/base/memory.h"

enum { CHUNK_BYTES = 8192 }; /* so that the temporaries stay in the first-level cache */

typedef struct {
    alignas(WF_ALIGNMENT) char bytes[CHUNK_BYTES];
} temporary;

/* A stretch of elements that is reduced in one go. The functions below return where their result
 * is: in `room`, which they write only once they have read all else, or where it already was. */
typedef struct {
    const wf_summation *r;
    int64_t in_terms; /* where it starts */
    int64_t in_box;
    int64_t count;
} chunk;

static const void *join(const chunk *k, void *room, const void *a, const void *b)
{
    const wf_dtype dtype = k->r->dtype;
    if (wf_dtype_is_real(dtype)) {
        const wf_kernels *kernels = wf_kernels_for(wf_kernel_set_active(), dtype);
        kernels->map[k->r->join](k->count, room, (const void *[]){a, b}, (int64_t[]){1, 1});
        return room;
    }
    for (int64_t i = 0; i < k->count; i++) {
        const double x = wf_element_get(dtype, a, i);
        const double y = wf_element_get(dtype, b, i);
        wf_element_set(dtype, room, i, k->r->join == WF_MAP_ADD ? x + y : fmax(x, y));
    }
    return room;
}

static const void *round_off(const chunk *k, void *room, const void *x)
{
    uint16_t narrow[CHUNK_BYTES / sizeof(float)];
    wf_move_run(WF_MOVE_NARROW, WF_FLOAT32, k->count, narrow, x);
    wf_move_run(WF_MOVE_WIDEN, WF_FLOAT32, k->count, room, narrow);
    return room;
}

static int left_part(int count)
{
    int left = 1;
    while (2 * left < count)
        left *= 2;
    return left;
}

static const void *reduce_members(const chunk *k, void *room, int first, int count)
{
    if (count == 1)
        return (const char *)k->r->terms[first] + k->in_terms * wf_dtype_size(k->r->dtype);
    const int left = left_part(count);
    temporary parts[2];
    const void *a = reduce_members(k, &parts[0], first, left);
    const void *b = reduce_members(k, &parts[1], first + left, count - left);
    return join(k, room, a, b);
}

static const void *read_parcel(const chunk *k, void *room, const wf_addend *addend)
{
    if (!addend->rounded)
        return (const char *)addend->parcel + k->in_box * wf_dtype_size(k->r->dtype);
    wf_move_run(WF_MOVE_WIDEN, WF_FLOAT32, k->count, room,
                (const uint16_t *)addend->parcel + k->in_box);
    return room;
}

static const void *reduce_tree(const chunk *k, void *room, int first, int count)
{
    const wf_addend *addend = &k->r->addends[first];
    if (addend->places == count && addend->parcel)
        return read_parcel(k, room, addend);
    if (addend->places == count) {
        const void *x = reduce_members(k, room, addend->members.first, addend->members.count);
        return addend->rounded ? round_off(k, room, x) : x;
    }
    const int left = left_part(count);
    temporary parts[2];
    const void *a = reduce_tree(k, &parts[0], first, left);
    const void *b = reduce_tree(k, &parts[1], first + left, count - left);
    return join(k, room, a, b);
}

/* What reaches the centre of a ring from one of its ends. */
static const void *pass_inward(const chunk *k, void *room, int end, int centre)
{
    const void *passed = NULL;
    temporary own;
    for (int place = end; place != centre; place += end < centre ? 1 : -1) {
        const wf_addend *addend = &k->r->addends[place];
        const void *x = reduce_members(k, &own, addend->members.first, addend->members.count);
        x = passed ? join(k, room, x, passed) : x;
        passed = addend->rounded ? round_off(k, room, x) : x;
    }
    return passed;
}

static const void *reduce_ring(const chunk *k, void *room)
{
    const int last = k->r->places - 1;
    const int centre = k->r->places / 2;
    temporary parts[2];
    const void *x = reduce_tree(k, &parts[0], centre, 1);
    if (last > centre)
        x = join(k, &parts[0], x, pass_inward(k, &parts[1], last, centre));
    return join(k, room, x, pass_inward(k, &parts[1], 0, centre));
}

static const void *reduce_chunk(const chunk *k, void *room)
{
    return k->r->order == WF_ORDER_RING ? reduce_ring(k, room)
                                        : reduce_tree(k, room, 0, k->r->places);
}

static void write_totals(const chunk *k, void *totals)
{
    const wf_summation *r = k->r;
    temporary exact;
    if (r->form == WF_TOTAL_NARROW) {
        wf_move_run(WF_MOVE_NARROW, r->dtype, k->count, (uint16_t *)totals + k->in_box,
                    reduce_chunk(k, &exact));
        return;
    }
    char *to = (char *)totals + k->in_box * wf_dtype_size(r->dtype);
    const void *x = reduce_chunk(k, to);
    if (r->form == WF_TOTAL_ROUNDED)
        round_off(k, to, x);
    else if (x != to)
        wf_move_run(WF_MOVE_COPY, r->dtype, k->count, to, x);
}

static void reduce_run(chunk k, int64_t length, void *totals)
{
    const int64_t most = CHUNK_BYTES / wf_dtype_size(k.r->dtype);
    for (; length > 0; length -= most, k.in_terms += most, k.in_box += most) {
        k.count = wf_min_i64(most, length);
        write_totals(&k, totals);
    }
}

void wf_reduce_box(const wf_summation *r, const wf_box *box, void *totals)
{
    if (wf_box_is_stretch(box, r->held)) {
        reduce_run((chunk){r, wf_box_offset(box, r->held)}, wf_box_count(box), totals);
        return;
    }
    wf_runs runs;
    wf_find_runs(&runs, box, r->held, box);
    for (wf_cursor at = {0}; at.index < runs.loop.count; wf_loop_next(&runs.loop, &at))
        reduce_run((chunk){r, runs.start[0] + at.offset[0], at.offset[1]}, runs.length, totals);
}
