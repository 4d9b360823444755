/* The geometry of blocks and neighbourhoods. The op itself is in ops/local_attention.c. */
#include "src/graph/local.h"

#include "src/base/memory.h"
#include "src/graph/build.h"

wf_blocking wf_blocking_of(const wf_shape *positions)
{
    const wf_dim *dims = positions->dims;
    if (positions->rank == 4)
        return (wf_blocking){dims[0].size, dims[1].size, dims[2].size, dims[3].size};
    return (wf_blocking){1, dims[0].size, 1, positions->rank == 2 ? dims[1].size : 1};
}

/* The positions in the order in which the sequence runs through them. */
static wf_shape raster_order(const wf_shape *positions)
{
    const wf_dim *dims = positions->dims;
    return positions->rank == 4 ? *WF_SHAPE(dims[0], dims[2], dims[1], dims[3]) : *positions;
}

wf_value *wf_to_blocks(wf_graph *g, wf_value *x, const char *length, const wf_shape *positions)
{
    if (!x || (positions->rank == 1 && wf_same(positions->dims[0].name, length)))
        return x;
    const wf_shape raster = raster_order(positions);
    const int first = wf_shape_find(&x->shape, length);
    x = wf_reshape(g, x, WF_NAMES(length), &raster);
    if (!x)
        return NULL;
    wf_shape shape = x->shape;
    for (int i = 0; i < positions->rank; i++)
        shape.dims[first + i] = positions->dims[i];
    return wf_broadcast(g, x, &shape);
}

wf_value *wf_from_blocks(wf_graph *g, wf_value *x, const wf_shape *positions, const char *length)
{
    if (positions->rank == 1 && wf_same(positions->dims[0].name, length))
        return x;
    const wf_shape raster = raster_order(positions);
    const wf_names names = wf_shape_names(&raster);
    return wf_reshape(g, x, &names, WF_SHAPE({length, wf_shape_count(positions)}));
}

wf_value *wf_raster_places(wf_graph *g, const wf_shape *positions)
{
    const wf_shape raster = raster_order(positions);
    wf_value *places = NULL;
    for (int i = 0; i < positions->rank; i++) {
        const wf_dim dim = positions->dims[i];
        wf_value *term = wf_scale(g, wf_cast(g, wf_range(g, dim), WF_FLOAT64),
                                  (double)wf_shape_stride(&raster, dim.name));
        places = i > 0 ? wf_add(g, places, term) : term;
    }
    return places;
}

int64_t wf_neighbourhood_size(const wf_neighbourhood *near)
{
    const wf_blocking b = wf_blocking_of(&near->positions);
    if (near->positions.rank < 4)
        return wf_neighbourhood_span(near);
    return wf_min_i64(b.bands, 2) * b.height * wf_min_i64(b.blocks, 3) * b.width;
}

int64_t wf_neighbourhood_span(const wf_neighbourhood *near)
{
    const wf_blocking b = wf_blocking_of(&near->positions);
    const int64_t in_blocks = 2 * b.height * b.width * (near->positions.rank == 4 ? b.blocks : 1);
    return wf_min_i64(near->window ? near->window : in_blocks, wf_shape_count(&near->positions));
}

int64_t wf_neighbourhood_list(const wf_neighbourhood *near, int64_t place, int32_t *places)
{
    const wf_blocking b = wf_blocking_of(&near->positions);
    const int64_t columns = b.blocks * b.width;
    const int64_t row = place / columns;
    const int64_t block = place % columns / b.width;
    const int64_t left = wf_max_i64(block - (near->window ? near->window - 1 : 1), 0) * b.width;
    const int64_t right = wf_min_i64(block + 2, b.blocks) * b.width;
    int64_t count = 0;
    for (int64_t r = wf_max_i64(row / b.height - 1, 0) * b.height; r <= row; r++) {
        const int64_t end = r < row ? r * columns + right : place + 1;
        for (int64_t seen = r * columns + left; seen < end; seen++)
            places[count++] = (int32_t)seen;
    }
    return count;
}
