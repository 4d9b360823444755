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
    wf_map_kernel *join; /* NULL for whole numbers */
    int64_t size;        /* of an element */
    int64_t in_terms;    /* where it starts */
    int64_t in_box;
    int64_t count;
} chunk;

static void join_whole_numbers(const chunk *k, void *room, const void *a, const void *b)
{
    const wf_dtype dtype = k->r->dtype;
    for (int64_t i = 0; i < k->count; i++) {
        const double x = wf_element_get(dtype, a, i);
        const double y = wf_element_get(dtype, b, i);
        wf_element_set(dtype, room, i, k->r->join == WF_MAP_ADD ? x + y : fmax(x, y));
    }
}

static inline const void *join(const chunk *k, void *room, const void *a, const void *b)
{
    static const int64_t strides[] = {1, 1};
    if (k->join)
        k->join(k->count, room, (const void *[]){a, b}, strides);
    else
        join_whole_numbers(k, room, a, b);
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

static const void *terms_of(const chunk *k, int member)
{
    return (const char *)k->r->terms[member] + k->in_terms * k->size;
}

static const void *reduce_members(const chunk *k, void *room, int first, int count)
{
    if (count <= 2)
        return count == 1 ? terms_of(k, first)
                          : join(k, room, terms_of(k, first), terms_of(k, first + 1));
    const int left = left_part(count);
    temporary parts[2];
    const void *a = reduce_members(k, &parts[0], first, left);
    const void *b = reduce_members(k, &parts[1], first + left, count - left);
    return join(k, room, a, b);
}

static const void *read_parcel(const chunk *k, void *room, const wf_addend *addend)
{
    if (!addend->rounded)
        return (const char *)addend->parcel + k->in_box * k->size;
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
    for (int place = end; place != centre; place += end < centre ? 1 : -1) {
        const wf_addend *addend = &k->r->addends[place];
        const void *x = terms_of(k, addend->members.first);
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
    char *to = (char *)totals + k->in_box * k->size;
    const void *x = reduce_chunk(k, to);
    if (r->form == WF_TOTAL_ROUNDED)
        round_off(k, to, x);
    else if (x != to)
        wf_move_run(WF_MOVE_COPY, r->dtype, k->count, to, x);
}

/* The usual case, whose runs may be short. */
static bool is_one_tree(const wf_summation *r)
{
    const wf_addend *only = r->addends;
    return r->places == 1 && r->form == WF_TOTAL_EXACT && !only->rounded && only->members.count > 1;
}

static void reduce_run(chunk *k, int64_t length, void *totals)
{
    const wf_span members = k->r->addends->members;
    for (; length > 0; length -= k->count, k->in_terms += k->count, k->in_box += k->count) {
        k->count = length * k->size <= CHUNK_BYTES ? length : CHUNK_BYTES / k->size;
        if (is_one_tree(k->r))
            reduce_members(k, (char *)totals + k->in_box * k->size, members.first, members.count);
        else
            write_totals(k, totals);
    }
}

void wf_reduce_box(const wf_summation *r, const wf_box *box, void *totals)
{
    const wf_kernels *kernels = wf_kernels_for(wf_kernel_set_active(), r->dtype);
    chunk k = {r, wf_dtype_is_real(r->dtype) ? kernels->map[r->join] : NULL,
               wf_dtype_size(r->dtype), wf_box_offset(box, r->held)};
    if (wf_box_is_stretch(box, r->held)) {
        reduce_run(&k, wf_box_count(box), totals);
        return;
    }
    wf_runs runs;
    wf_find_runs(&runs, box, r->held, box);
    for (wf_cursor at = {0}; at.index < runs.loop.count; wf_loop_next(&runs.loop, &at)) {
        k.in_terms = runs.start[0] + at.offset[0];
        k.in_box = at.offset[1];
        reduce_run(&k, runs.length, totals);
    }
}
