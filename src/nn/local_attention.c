#include "src/nn/local_attention.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/graph/local.h"
#include "src/graph/op.h"

#define LENGTH "length"

static bool check_block(const char *name, int64_t block, int64_t size, const char *what,
                        wf_error *err)
{
    if (block >= 1 && size % block == 0)
        return true;
    int64_t nearest = wf_max_i64(wf_min_i64(block, size), 1);
    while (size % nearest != 0)
        nearest--;
    return wf_fail(err, "%s is %" PRId64 ", but must divide the %" PRId64 " %s; try %" PRId64, name,
                   block, size, what, nearest);
}

bool wf_locality_check(const wf_locality *locality, wf_error *err)
{
    const int64_t rows = locality->rows;
    const int64_t columns = locality->columns;
    if (rows < 1 || columns < 1 || rows > INT32_MAX / columns)
        return wf_fail(err,
                       "an image has %" PRId64 " rows of %" PRId64
                       " values, but must have from 1 to %d values in all",
                       rows, columns, INT32_MAX);
    if (locality->type == WF_LOCAL_1D)
        return locality->block_length >= 1 ||
               wf_fail(err, "block_length is %" PRId64 ", but must be at least 1",
                       locality->block_length);
    if (locality->type == WF_LOCAL_1D_SPATIAL)
        return check_block("block_length", locality->block_length, rows * columns,
                           "values of an image", err);
    return check_block("block_height", locality->block_height, rows, "rows of an image", err) &&
           check_block("block_width", locality->block_width, columns, "values in a row of an image",
                       err);
}

wf_shape wf_locality_positions(const wf_locality *locality)
{
    const int64_t length = locality->rows * locality->columns;
    if (locality->type == WF_LOCAL_1D)
        return *WF_SHAPE({LENGTH, length});
    if (locality->type == WF_LOCAL_1D_SPATIAL)
        return *WF_SHAPE({"num_wblocks", length / locality->block_length},
                         {"blocksw", locality->block_length});
    return *WF_SHAPE({"num_h_blocks", locality->rows / locality->block_height},
                     {"num_w_blocks", locality->columns / locality->block_width},
                     {"blocksh", locality->block_height}, {"blocksw", locality->block_width});
}

/* False, with the graph's error set, if the locality fails its check. */
static bool find_positions(wf_graph *g, const wf_locality *locality, wf_shape *positions)
{
    wf_error err;
    if (!wf_locality_check(locality, &err)) {
        wf_graph_reject(g, &err);
        return false;
    }
    *positions = wf_locality_positions(locality);
    return true;
}

wf_value *wf_nn_to_blocks(wf_graph *g, wf_value *x, const wf_locality *locality)
{
    wf_shape positions;
    return find_positions(g, locality, &positions) ? wf_to_blocks(g, x, LENGTH, &positions) : NULL;
}

wf_value *wf_nn_from_blocks(wf_graph *g, wf_value *x, const wf_locality *locality)
{
    wf_shape positions;
    return find_positions(g, locality, &positions) ? wf_from_blocks(g, x, &positions, LENGTH)
                                                   : NULL;
}

static wf_value *places_of(wf_graph *g, const wf_locality *locality)
{
    wf_shape positions;
    return find_positions(g, locality, &positions) ? wf_raster_places(g, &positions) : NULL;
}

static wf_value *real_rows(wf_graph *g, const wf_locality *locality)
{
    wf_value *places = places_of(g, locality);
    return wf_floor(g, wf_div(g, places, wf_scalar_like(g, places, (double)locality->columns)));
}

wf_value *wf_nn_grid_rows(wf_graph *g, const wf_locality *locality)
{
    return wf_cast(g, real_rows(g, locality), WF_INT32);
}

wf_value *wf_nn_grid_columns(wf_graph *g, const wf_locality *locality)
{
    wf_value *starts = wf_scale(g, real_rows(g, locality), (double)locality->columns);
    return wf_cast(g, wf_sub(g, places_of(g, locality), starts), WF_INT32);
}

wf_value *wf_nn_attend_locally(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                               const wf_locality *locality, const char *depth, double scale)
{
    wf_neighbourhood near = {.window = locality->type == WF_LOCAL_1D ? locality->block_length : 0};
    if (!find_positions(g, locality, &near.positions))
        return NULL;
    return wf_local_attention(g, q, k, v, &near, depth, scale);
}
