#include "src/engine/box.h"

#include "src/base/memory.h"

wf_box wf_box_of(const wf_view *view)
{
    wf_box box = {.rank = view->shape.rank};
    for (int i = 0; i < box.rank; i++) {
        box.first[i] = view->first[i];
        box.size[i] = view->shape.dims[i].size;
    }
    return box;
}

int64_t wf_box_count(const wf_box *box)
{
    int64_t count = 1;
    for (int i = 0; i < box->rank; i++)
        count *= box->size[i];
    return count;
}

wf_box wf_box_overlap(const wf_box *a, const wf_box *b)
{
    wf_box common = {.rank = a->rank};
    for (int i = 0; i < common.rank; i++) {
        const int64_t end = wf_min_i64(a->first[i] + a->size[i], b->first[i] + b->size[i]);
        common.first[i] = wf_max_i64(a->first[i], b->first[i]);
        common.size[i] = wf_max_i64(end - common.first[i], 0);
    }
    return common;
}

int64_t wf_box_offset(const wf_box *box, const wf_box *within)
{
    int64_t offset = 0;
    for (int i = 0; i < box->rank; i++)
        offset = offset * within->size[i] + box->first[i] - within->first[i];
    return offset;
}

/* The dimension at which a run begins: the box has all of those after it. */
static int run_dim(const wf_box *box, const wf_box *within)
{
    int dim = box->rank - 1;
    while (dim > 0 && box->size[dim] == within->size[dim])
        dim--;
    return dim > 0 ? dim : 0;
}

bool wf_box_is_stretch(const wf_box *box, const wf_box *within)
{
    for (int i = run_dim(box, within) - 1; i >= 0; i--)
        if (box->size[i] > 1)
            return false;
    return true;
}

static int64_t stride_in(const wf_box *box, int dim)
{
    int64_t stride = 1;
    for (int i = dim + 1; i < box->rank; i++)
        stride *= box->size[i];
    return stride;
}

void wf_find_runs(wf_runs *runs, const wf_box *box, const wf_box *first, const wf_box *second)
{
    const int outer = (int)wf_max_i64(run_dim(box, first), run_dim(box, second));
    wf_loop *loop = &runs->loop; /* It is large, so only what is used is set. */
    loop->rank = 1;
    loop->operands = 2;
    loop->count = 1;
    loop->size[0] = 1;
    memset(loop->stride[0], 0, sizeof loop->stride[0]);
    for (int i = 0; i < outer; i++)
        wf_loop_add(loop, box->size[i], (int64_t[]){stride_in(first, i), stride_in(second, i)});
    runs->length = stride_in(box, outer - 1);
    runs->start[0] = wf_box_offset(box, first);
    runs->start[1] = wf_box_offset(box, second);
}

/* To the nearest, ties to even. A NaN is made quiet, as its payload may be in the lost half. */
static uint16_t narrowed(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static float widened(uint16_t x)
{
    const uint32_t bits = (uint32_t)x << 16;
    float wide;
    memcpy(&wide, &bits, sizeof wide);
    return wide;
}

enum { LANES = 16 }; /* The compiler makes vector code of a loop whose length it knows. */

static void narrow(int64_t count, uint16_t *restrict to, const float *restrict from)
{
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
        for (int i = 0; i < LANES; i++)
            to[done + i] = narrowed(from[done + i]);
    for (; done < count; done++)
        to[done] = narrowed(from[done]);
}

static void widen(int64_t count, float *restrict to, const uint16_t *restrict from)
{
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
        for (int i = 0; i < LANES; i++)
            to[done + i] = widened(from[done + i]);
    for (; done < count; done++)
        to[done] = widened(from[done]);
}

void wf_move_run(wf_move move, wf_dtype dtype, int64_t count, void *to, const void *from)
{
    switch (move) {
    case WF_MOVE_COPY:
        memcpy(to, from, (size_t)(count * wf_dtype_size(dtype)));
        break;
    case WF_MOVE_ADD:
        wf_kernels_for(wf_kernel_set_active(), dtype)->axpy(count, 1, from, to);
        break;
    case WF_MOVE_NARROW:
        narrow(count, to, from);
        break;
    case WF_MOVE_WIDEN:
        widen(count, to, from);
        break;
    }
}

int64_t wf_move_overlap(wf_move move, wf_dtype dtype, wf_block to, wf_block from)
{
    const wf_box common = wf_box_overlap(to.box, from.box);
    const int64_t count = wf_box_count(&common);
    if (count == 0)
        return 0;
    const int64_t to_size = move == WF_MOVE_NARROW ? 2 : wf_dtype_size(dtype);
    const int64_t from_size = move == WF_MOVE_WIDEN ? 2 : wf_dtype_size(dtype);
    wf_runs runs;
    wf_find_runs(&runs, &common, to.box, from.box);
    char *target = (char *)to.data + runs.start[0] * to_size;
    const char *source = (const char *)from.data + runs.start[1] * from_size;
    if (runs.loop.count == 1) {
        wf_move_run(move, dtype, count, target, source);
        return count;
    }
    for (wf_cursor at = {0}; at.index < runs.loop.count; wf_loop_next(&runs.loop, &at))
        wf_move_run(move, dtype, runs.length, target + at.offset[0] * to_size,
                    source + at.offset[1] * from_size);
    return count;
}
