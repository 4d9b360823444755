#include "src/graph/call.h"

#include <assert.h>

#include "src/base/memory.h"

int64_t wf_view_bytes(const wf_view *view)
{
    return wf_shape_count(&view->shape) * wf_dtype_size(view->dtype);
}

int64_t wf_view_first(const wf_view *view, const char *name)
{
    const int position = wf_shape_find(&view->shape, name);
    return position < 0 ? 0 : view->first[position];
}

int64_t wf_view_position(const wf_view *view, int64_t index)
{
    int64_t position = 0;
    int64_t stride = 1;
    for (int i = view->shape.rank - 1; i >= 0; i--) {
        position += (view->first[i] + index % view->shape.dims[i].size) * stride;
        index /= view->shape.dims[i].size;
        stride *= view->whole->dims[i].size;
    }
    return position;
}

void wf_view_fill(const wf_view *view, double value)
{
    const int64_t bytes = wf_view_bytes(view);
    if (bytes == 0)
        return;
    wf_element_set(view->dtype, view->data, 0, value);
    for (int64_t done = wf_dtype_size(view->dtype); done < bytes; done *= 2)
        memcpy((char *)view->data + done, view->data, (size_t)wf_min_i64(done, bytes - done));
}

wf_view wf_view_whole(wf_dtype dtype, const wf_shape *shape, const void *data)
{
    wf_view view = {.dtype = dtype, .shape = *shape, .whole = shape, .primary = true};
    memcpy(&view.data, &data, sizeof data); /* A view of constant data is only ever read. */
    return view;
}

int64_t wf_view_index(const wf_view *view, const int64_t *corner)
{
    int64_t index = 0;
    for (int i = 0; i < view->shape.rank; i++)
        index = index * view->shape.dims[i].size + corner[i] - view->first[i];
    return index;
}

wf_view wf_view_overlap(const wf_view *a, const wf_view *b)
{
    wf_view common = wf_view_whole(a->dtype, a->whole, NULL);
    for (int i = 0; i < common.shape.rank; i++) {
        common.first[i] = wf_max_i64(a->first[i], b->first[i]);
        const int64_t end =
            wf_min_i64(a->first[i] + a->shape.dims[i].size, b->first[i] + b->shape.dims[i].size);
        common.shape.dims[i].size = wf_max_i64(end - common.first[i], 0);
    }
    return common;
}

/* Copies what two slices have in common, or adds it if there are kernels. */
static int64_t transfer(const wf_view *to, const wf_view *from, const wf_kernels *kernels)
{
    const wf_view common = wf_view_overlap(to, from);
    const int64_t bytes = wf_view_bytes(&common);
    if (bytes == 0)
        return 0;
    if (!kernels && bytes == wf_view_bytes(to) && bytes == wf_view_bytes(from)) {
        memcpy(to->data, from->data, (size_t)bytes);
        return bytes;
    }
    const int64_t size = wf_dtype_size(to->dtype);
    wf_loop loop = wf_loop_over(&common.shape, (const wf_shape *[]){&to->shape, &from->shape}, 2);
    const int64_t *last = loop.stride[loop.rank - 1];
    int64_t strides[2];
    const int64_t run = last[0] == 1 && last[1] == 1 ? wf_loop_take_inner(&loop, strides) : 1;
    char *target = wf_view_at(to, wf_view_index(to, common.first));
    const char *source = wf_view_at(from, wf_view_index(from, common.first));
    for (wf_cursor at = {0}; at.index < loop.count; wf_loop_next(&loop, &at)) {
        if (kernels)
            kernels->axpy(run, 1, source + at.offset[1] * size, target + at.offset[0] * size);
        else
            memcpy(target + at.offset[0] * size, source + at.offset[1] * size,
                   (size_t)(run * size));
    }
    return bytes;
}

int64_t wf_view_copy(const wf_view *to, const wf_view *from)
{
    return transfer(to, from, NULL);
}

int64_t wf_view_add(const wf_view *to, const wf_view *from, const wf_kernels *kernels)
{
    return transfer(to, from, kernels);
}

/* Whether the walk's last dimension and a new one step through every array as one would. */
static bool joins(const wf_loop *loop, int64_t size, const int64_t *strides)
{
    bool joined = loop->rank > 0;
    for (int j = 0; joined && j < loop->operands; j++)
        joined = loop->stride[loop->rank - 1][j] == strides[j] * size;
    return joined;
}

void wf_loop_add(wf_loop *loop, int64_t size, const int64_t *strides)
{
    loop->count *= size;
    if (size == 1)
        return;
    if (loop->rank == 1 && loop->size[0] == 1)
        loop->rank = 0;
    if (joins(loop, size, strides)) {
        loop->size[loop->rank - 1] *= size;
    } else {
        assert(loop->rank < WF_MAX_RANK);
        loop->size[loop->rank++] = size;
    }
    memcpy(loop->stride[loop->rank - 1], strides, (size_t)loop->operands * sizeof *strides);
}

wf_loop wf_loop_over(const wf_shape *dims, const wf_shape *const *arrays, int array_count)
{
    assert(array_count <= WF_LOOP_OPERANDS);
    wf_loop loop = {.rank = 1, .operands = array_count, .count = 1, .size = {1}};
    for (int i = 0; i < dims->rank; i++) {
        int64_t strides[WF_LOOP_OPERANDS] = {0};
        for (int j = 0; j < array_count; j++)
            strides[j] = wf_shape_stride(arrays[j], dims->dims[i].name);
        wf_loop_add(&loop, dims->dims[i].size, strides);
    }
    return loop;
}

int64_t wf_loop_take(wf_loop *loop, int position, int64_t *strides)
{
    const wf_loop whole = *loop;
    *loop = (wf_loop){.rank = 1, .operands = whole.operands, .count = 1, .size = {1}};
    for (int i = 0; i < whole.rank; i++)
        if (i != position)
            wf_loop_add(loop, whole.size[i], whole.stride[i]);
    memcpy(strides, whole.stride[position], (size_t)whole.operands * sizeof *strides);
    return whole.size[position];
}

int64_t wf_loop_take_inner(wf_loop *loop, int64_t *strides)
{
    return wf_loop_take(loop, loop->rank - 1, strides);
}

void wf_loop_next(const wf_loop *loop, wf_cursor *at)
{
    at->index++;
    for (int i = loop->rank - 1; i >= 0; i--) {
        const bool wraps = ++at->coordinate[i] == loop->size[i];
        const int64_t steps = wraps ? 1 - loop->size[i] : 1;
        for (int j = 0; j < loop->operands; j++)
            at->offset[j] += steps * loop->stride[i][j];
        if (!wraps)
            return;
        at->coordinate[i] = 0;
    }
}
