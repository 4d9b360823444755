/* The geometry of windows, and the layers on them that have no weights. */
#include "src/nn/windows.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/data/dataset.h"
#include "src/graph/op.h"

#define PLACE "window_place"

enum { LARGEST = 1 << 20 };

wf_window wf_image_window(int64_t size, int64_t stride, int64_t padding)
{
    return (wf_window){{2, {"height", "width"}}, {size, size}, stride, padding};
}

static bool check_number(wf_graph *g, const char *what, int64_t value, int64_t least)
{
    if (value < least || value > LARGEST)
        wf_graph_fail(g, "the %s must be from %" PRId64 " to %d, but is %" PRId64, what, least,
                      LARGEST, value);
    return value >= least && value <= LARGEST;
}

bool wf_window_check(wf_graph *g, const wf_value *x, const wf_window *window)
{
    wf_error err = {0};
    if (!x)
        return false;
    if (window->over.count < 1 || window->over.count > 2)
        wf_graph_fail(g, "a window slides over one or two dimensions, not %d", window->over.count);
    else if (wf_names_has(&window->over, WF_BATCH))
        wf_graph_fail(g, "'%s' counts the examples, and a window cannot slide over it", WF_BATCH);
    else if (!wf_shape_require_all(&x->shape, &window->over, &err))
        wf_graph_reject(g, &err);
    return wf_graph_check(g, &err) && check_number(g, "window", window->sizes[0], 1) &&
           check_number(g, "window", window->sizes[window->over.count - 1], 1) &&
           check_number(g, "stride", window->stride, 1) &&
           check_number(g, "padding", window->padding, 0) &&
           check_number(g, "dilation", window->dilation, 0);
}

static int64_t span(const wf_window *window, int side)
{
    return (window->sizes[side] - 1) * wf_max_i64(window->dilation, 1) + 1;
}

wf_margins wf_window_margins(const wf_window *window, int side)
{
    const int64_t total = span(window, side) - 1;
    if (window->margin == WF_MARGIN_GIVEN)
        return (wf_margins){window->padding, window->padding};
    return window->margin == WF_MARGIN_SAME ? (wf_margins){total / 2, total - total / 2}
                                            : (wf_margins){total, 0};
}

int64_t wf_window_positions(const wf_window *window, int side, int64_t size)
{
    const wf_margins margins = wf_window_margins(window, side);
    const int64_t room = size + margins.before + margins.after - span(window, side);
    return room < 0 ? 0 : room / window->stride + 1;
}

bool wf_window_fits(wf_graph *g, const wf_value *x, const wf_window *window)
{
    if (!wf_window_check(g, x, window))
        return false;
    for (int side = 0; side < window->over.count; side++) {
        const char *name = window->over.names[side];
        if (wf_window_positions(window, side, wf_shape_size(&x->shape, name)) == 0) {
            wf_graph_fail(g, "a window that spans %" PRId64 " does not fit '%s' of its input %s",
                          span(window, side), name, wf_shape_text(&x->shape).text);
            return false;
        }
    }
    return true;
}

wf_value *wf_nn_fit(wf_graph *g, wf_value *x, const char *name, wf_margins margins, double fill)
{
    if (x && (margins.before > 0 || margins.after > 0))
        x = wf_pad(g, x, name, wf_max_i64(margins.before, 0), wf_max_i64(margins.after, 0), fill);
    if (!x || (margins.before >= 0 && margins.after >= 0))
        return x;
    const int64_t first = wf_max_i64(-margins.before, 0);
    const int64_t end = wf_shape_size(&x->shape, name) + wf_min_i64(margins.after, 0);
    return wf_slice(g, x, name, first, end - first);
}

/* Pooling */

/* Gives x the dimension PLACE, for the places of each window along one side. */
static wf_value *spread(wf_graph *g, wf_value *x, const wf_window *window, int side, double fill)
{
    const char *name = window->over.names[side];
    const int64_t size = wf_shape_size(&x->shape, name);
    const wf_dim positions = {name, wf_window_positions(window, side, size)};
    const wf_dim places = {PLACE, window->sizes[side]};
    const int64_t before = wf_window_margins(window, side).before;
    const int64_t covered = (positions.size - 1) * window->stride + places.size;
    x = wf_nn_fit(g, x, name, (wf_margins){before, covered - before - size}, fill);
    if (window->stride == places.size)
        return wf_reshape(g, x, WF_NAMES(name), WF_SHAPE(positions, places));
    wf_value *starts = wf_scale(g, wf_range(g, positions), (double)window->stride);
    wf_value *ids = wf_cast(g, wf_add(g, starts, wf_range(g, places)), WF_INT32);
    x = wf_rename(g, x, WF_NAMES(name), WF_NAMES("window_source"));
    return wf_gather(g, x, ids, "window_source");
}

typedef wf_value *reduction(wf_graph *g, wf_value *x, const wf_names *names);

/* A side at a time, which gives the same as the whole window at once. */
static wf_value *pool(wf_graph *g, wf_value *x, const wf_window *window, reduction *reduce,
                      double fill)
{
    for (int side = 0; x && side < window->over.count; side++) {
        const wf_names order = wf_shape_names(&x->shape);
        wf_shape shape;
        wf_error err;
        x = reduce(g, spread(g, x, window, side, fill), WF_NAMES(PLACE));
        if (x && wf_shape_pick(&x->shape, &order, &shape, &err))
            x = wf_broadcast(g, x, &shape);
    }
    return x;
}

static bool can_pool(wf_graph *g, const wf_value *x, const wf_window *window)
{
    if (!wf_window_fits(g, x, window))
        return false;
    const int64_t least = wf_min_i64(window->sizes[0], window->sizes[window->over.count - 1]);
    if (window->padding >= least)
        wf_graph_fail(g, "the padding must be less than the window, %" PRId64 ", but is %" PRId64,
                      least, window->padding);
    return window->padding < least;
}

wf_value *wf_nn_max_pool(wf_graph *g, wf_value *x, const wf_window *window)
{
    return can_pool(g, x, window) ? pool(g, x, window, wf_max, -INFINITY) : NULL;
}

wf_value *wf_nn_mean_pool(wf_graph *g, wf_value *x, const wf_window *window)
{
    if (!can_pool(g, x, window))
        return NULL;
    const wf_shape sides = wf_shape_only(&x->shape, &window->over);
    wf_value *counts = pool(g, wf_fill(g, x->dtype, &sides, 1), window, wf_sum, 0);
    return wf_div(g, pool(g, x, window, wf_sum, 0), counts);
}

wf_value *wf_nn_upsample(wf_graph *g, wf_value *x, const wf_window *window)
{
    if (!wf_window_check(g, x, window))
        return NULL;
    for (int side = 0; x && side < window->over.count; side++) {
        const char *name = window->over.names[side];
        wf_shape shape = x->shape;
        wf_error err = {0};
        if (!wf_shape_append(&shape, (wf_dim){PLACE, window->sizes[side]}, &err))
            return wf_graph_reject(g, &err);
        const wf_dim longer = {name, wf_shape_size(&shape, name) * window->sizes[side]};
        x = wf_reshape(g, wf_broadcast(g, x, &shape), WF_NAMES(name, PLACE), WF_SHAPE(longer));
    }
    return x;
}
