/* The ops convolve in two dimensions, with one padding on all sides and no dilation. Whatever else
 * a layer asks for is made of those, so that its weight enters a convolution and nothing else. */
#include "src/nn/convolution.h"

#include "src/base/memory.h"
#include "src/graph/convolution.h"
#include "src/graph/op.h"
#include "src/nn/windows.h"

/* The second side of a sequence, whose size is 1. */
#define ONLY_COLUMN "only_column"
#define MULTIPLIER "multiplier"

static const char *const phase_names[] = {"row_phase", "column_phase"};

typedef wf_value *convolver(wf_graph *g, wf_value *x, wf_value *filter,
                            const wf_convolution_spec *spec);

static wf_convolution_spec geometry_of(const wf_window *w, int64_t stride, int64_t padding)
{
    const char *columns = w->over.count == 2 ? w->over.names[1] : ONLY_COLUMN;
    return (wf_convolution_spec){w->over.names[0], columns, stride, padding};
}

static wf_value *apply(wf_graph *g, convolver *op, wf_value *x, wf_value *filter,
                       const wf_window *w, int64_t stride, int64_t padding)
{
    const wf_convolution_spec geometry = geometry_of(w, stride, padding);
    if (!x || w->over.count == 2)
        return op(g, x, filter, &geometry);
    const wf_dim side = wf_shape_dim(&x->shape, geometry.rows);
    x = wf_reshape(g, x, WF_NAMES(side.name), WF_SHAPE(side, {ONLY_COLUMN, 1}));
    return wf_reshape(g, op(g, x, filter, &geometry), WF_NAMES(ONLY_COLUMN), WF_SCALAR);
}

/* Whether the op's own padding, which copies nothing, gives the same positions. */
static bool pads_evenly(const wf_value *x, const wf_window *w, int64_t padding)
{
    wf_window even = *w;
    even.margin = WF_MARGIN_GIVEN;
    even.padding = padding;
    for (int side = 0; side < w->over.count; side++) {
        const int64_t size = wf_shape_size(&x->shape, w->over.names[side]);
        if (wf_window_margins(w, side).before != padding || padding >= w->sizes[side] ||
            wf_window_positions(w, side, size) != wf_window_positions(&even, side, size))
            return false;
    }
    return w->over.count == 2;
}

/* Positions that are a dilation apart form an image of their own, a phase. */
static wf_value *split_phases(wf_graph *g, wf_value *x, const wf_window *w, int side)
{
    const char *name = w->over.names[side];
    const int64_t size = wf_shape_size(&x->shape, name);
    const wf_dim coarse = {name, wf_divide_up(size, w->dilation)};
    x = wf_nn_fit(g, x, name, (wf_margins){0, coarse.size * w->dilation - size}, 0);
    return wf_reshape(g, x, WF_NAMES(name), WF_SHAPE(coarse, {phase_names[side], w->dilation}));
}

static wf_value *join_phases(wf_graph *g, wf_value *y, const wf_window *w, int side,
                             int64_t positions)
{
    const char *name = w->over.names[side];
    const int64_t size = wf_shape_size(&y->shape, name) * w->dilation;
    y = wf_reshape(g, y, WF_NAMES(name, phase_names[side]), WF_SHAPE({name, size}));
    y = wf_nn_fit(g, y, name, (wf_margins){0, positions * w->stride - size}, 0);
    if (w->stride == 1)
        return y;
    y = wf_reshape(g, y, WF_NAMES(name), WF_SHAPE({name, positions}, {"skipped", w->stride}));
    return wf_reshape(g, wf_slice(g, y, "skipped", 0, 1), WF_NAMES("skipped"), WF_SCALAR);
}

static wf_value *slide(wf_graph *g, convolver *op, wf_value *x, wf_value *filter,
                       const wf_window *w)
{
    const wf_shape shape = x->shape;
    const int64_t padding = wf_window_margins(w, 0).before;
    if (w->dilation <= 1 && pads_evenly(x, w, padding))
        return apply(g, op, x, filter, w, w->stride, padding);
    for (int side = 0; side < w->over.count; side++)
        x = wf_nn_fit(g, x, w->over.names[side], wf_window_margins(w, side), 0);
    if (w->dilation <= 1)
        return apply(g, op, x, filter, w, w->stride, 0);
    for (int side = 0; x && side < w->over.count; side++)
        x = split_phases(g, x, w, side);
    x = apply(g, op, x, filter, w, 1, 0);
    for (int side = 0; x && side < w->over.count; side++) {
        const int64_t size = wf_shape_size(&shape, w->over.names[side]);
        x = join_phases(g, x, w, side, wf_window_positions(w, side, size));
    }
    return x;
}

/* Weights */

static bool check_channels(wf_graph *g, const wf_value *x, const wf_nn_convolution_spec *spec)
{
    wf_error err = {0};
    if (wf_shape_require(&x->shape, spec->from, &err) < 0)
        wf_graph_reject(g, &err);
    else if (wf_names_has(&spec->window.over, spec->from))
        wf_graph_fail(g, "'%s' cannot be both its channels and what it slides over", spec->from);
    else if (spec->to.name && !wf_same(spec->to.name, spec->from) &&
             wf_shape_find(&x->shape, spec->to.name) >= 0)
        wf_graph_fail(g, "its input %s keeps the dimension '%s', so the new one needs another name",
                      wf_shape_text(&x->shape).text, spec->to.name);
    return wf_graph_check(g, &err);
}

static wf_dim filters_of(const wf_nn_convolution_spec *spec)
{
    return wf_same(spec->to.name, spec->from) ? (wf_dim){"filters", spec->to.size} : spec->to;
}

/* An output sums `inputs` channels, and an input reaches `outputs`, at each place that it meets. */
static wf_value *filter_weight(wf_graph *g, const char *name, const wf_nn_convolution_spec *spec,
                               const wf_shape *channels, double inputs, int64_t outputs)
{
    const wf_window *w = &spec->window;
    const wf_dim rows = {"window_row", w->sizes[0]};
    const wf_dim columns = {"window_column", w->over.count == 2 ? w->sizes[1] : 1};
    const wf_dense_spec draws = {.to = WF_SHAPE(rows, columns, {"outputs", outputs}),
                                 .gain = spec->gain,
                                 .glorot = spec->glorot,
                                 .truncated = spec->truncated};
    return wf_nn_dense_weight(g, name,
                              WF_SHAPE(rows, columns, channels->dims[0], channels->dims[1]),
                              inputs * (double)(rows.size * columns.size), &draws);
}

static wf_value *finish(wf_graph *g, const char *name, wf_value *y,
                        const wf_nn_convolution_spec *spec)
{
    const wf_dim filters = filters_of(spec);
    if (spec->bias)
        y = wf_add(g, y, wf_nn_filled_weight(g, name, "bias", WF_SHAPE(filters), 0));
    return wf_same(filters.name, spec->to.name)
               ? y
               : wf_rename(g, y, WF_NAMES(filters.name), WF_NAMES(spec->to.name));
}

/* Layers */

wf_value *wf_nn_convolution(wf_graph *g, const char *name, wf_value *x,
                            const wf_nn_convolution_spec *spec)
{
    if (!wf_window_fits(g, x, &spec->window) || !check_channels(g, x, spec))
        return NULL;
    const wf_dim from = wf_shape_dim(&x->shape, spec->from);
    const wf_dim to = filters_of(spec);
    wf_value *filter = filter_weight(g, name, spec, WF_SHAPE(from, to), (double)from.size, to.size);
    return finish(g, name, slide(g, wf_convolution, x, filter, &spec->window), spec);
}

/* From a window's first place to its last. */
static int64_t span(const wf_window *w, int side)
{
    return (w->sizes[side] - 1) * wf_max_i64(w->dilation, 1) + 1;
}

/* What is cut from the ends of all that the windows cover. */
static wf_margins overhang(const wf_window *w, int side)
{
    const int64_t total = span(w, side) - w->stride;
    if (w->margin == WF_MARGIN_GIVEN)
        return (wf_margins){w->padding, w->padding};
    const int64_t before = w->margin == WF_MARGIN_SAME ? wf_max_i64(total, 0) / 2 : 0;
    return (wf_margins){before, total - before};
}

/* Puts stride - 1 zeros after each position. */
static wf_value *space_out(wf_graph *g, wf_value *x, const char *name, int64_t stride)
{
    const wf_dim side = wf_shape_dim(&x->shape, name);
    x = wf_reshape(g, x, WF_NAMES(name), WF_SHAPE(side, {"skipped", 1}));
    x = wf_nn_fit(g, x, "skipped", (wf_margins){0, stride - 1}, 0);
    return wf_reshape(g, x, WF_NAMES(name, "skipped"), WF_SHAPE({name, side.size * stride}));
}

/* All that dilated windows cover. Each phase spreads by itself. */
static wf_value *spread_phases(wf_graph *g, wf_value *x, wf_value *filter, const wf_window *w)
{
    const wf_shape shape = x->shape;
    wf_window steady = *w;
    steady.stride = 1;
    for (int side = 0; x && side < w->over.count; side++) {
        x = space_out(g, x, w->over.names[side], w->stride);
        x = x ? split_phases(g, x, w, side) : NULL;
    }
    x = apply(g, wf_convolution_transposed, x, filter, w, 1, 0);
    for (int side = 0; x && side < w->over.count; side++) {
        const int64_t size = wf_shape_size(&shape, w->over.names[side]);
        x = join_phases(g, x, &steady, side, (size - 1) * w->stride + span(w, side));
    }
    return x;
}

static wf_value *spread(wf_graph *g, wf_value *x, wf_value *filter, const wf_window *w)
{
    const bool dilated = w->dilation > 1;
    int64_t padding = w->over.count == 2 && !dilated ? wf_min_i64(w->sizes[0], w->sizes[1]) - 1 : 0;
    for (int side = 0; side < w->over.count; side++) {
        const wf_margins cut = overhang(w, side);
        const int64_t size = wf_shape_size(&x->shape, w->over.names[side]);
        if ((size - 1) * w->stride + span(w, side) <= cut.before + cut.after)
            return wf_graph_fail(g,
                                 "the padding is cut from its result, and leaves nothing of '%s'",
                                 w->over.names[side]);
        padding = wf_max_i64(wf_min_i64(padding, wf_min_i64(cut.before, cut.after)), 0);
    }
    x = dilated ? spread_phases(g, x, filter, w)
                : apply(g, wf_convolution_transposed, x, filter, w, w->stride, padding);
    for (int side = 0; side < w->over.count; side++) {
        const wf_margins cut = overhang(w, side);
        x = wf_nn_fit(g, x, w->over.names[side],
                      (wf_margins){padding - cut.before, padding - cut.after}, 0);
    }
    return x;
}

wf_value *wf_nn_transposed_convolution(wf_graph *g, const char *name, wf_value *x,
                                       const wf_nn_convolution_spec *spec)
{
    const wf_window *w = &spec->window;
    if (!wf_window_check(g, x, w) || !check_channels(g, x, spec))
        return NULL;
    const wf_dim from = wf_shape_dim(&x->shape, spec->from);
    const wf_dim to = filters_of(spec);
    /* Along each side, an output meets one in `stride` of the window's places. */
    const int64_t strides = w->stride * (w->over.count == 2 ? w->stride : 1);
    wf_value *filter = filter_weight(g, name, spec, WF_SHAPE(to, from),
                                     (double)from.size / (double)strides, to.size);
    return finish(g, name, spread(g, x, filter, w), spec);
}

wf_value *wf_nn_depthwise_convolution(wf_graph *g, const char *name, wf_value *x,
                                      const wf_nn_convolution_spec *spec)
{
    if (!wf_window_fits(g, x, &spec->window) || !check_channels(g, x, spec))
        return NULL;
    const wf_dim from = wf_shape_dim(&x->shape, spec->from);
    const wf_dim copies = {MULTIPLIER, wf_max_i64(spec->multiplier, 1)};
    wf_value *filter = filter_weight(g, name, spec, WF_SHAPE(from, copies), 1, copies.size);
    wf_value *y = slide(g, wf_depthwise_convolution, x, filter, &spec->window);
    if (!y || copies.size == 1)
        return wf_reshape(g, y, WF_NAMES(MULTIPLIER), WF_SCALAR);
    return wf_reshape(g, y, WF_NAMES(from.name, MULTIPLIER),
                      WF_SHAPE({from.name, from.size * copies.size}));
}

wf_value *wf_nn_separable_convolution(wf_graph *g, const char *name, wf_value *x,
                                      const wf_nn_convolution_spec *spec)
{
    wf_nn_convolution_spec part = *spec;
    part.gain = 1;
    x = wf_nn_depthwise_convolution(g, wf_format("%s/depthwise", name).text, x, &part);
    part.gain = spec->gain;
    part.window = (wf_window){spec->window.over, {1, 1}, .stride = 1};
    return wf_nn_convolution(g, wf_format("%s/pointwise", name).text, x, &part);
}
