/* The marks of a chart. The work that Cairo gets grows with the pixels, not with the points. */
#include "ui/plot/chart.h"

#include <stdlib.h>

#include "src/base/memory.h"

#define FAR 1e6 /* pixels: Cairo's coordinates end not far beyond */
#define TAU 6.283185307179586

enum { SEGMENTS_A_STROKE = 2048, POINTS_DRAWN_SINGLY = 10000, FLAG = 4 };

static double near(double position)
{
    if (position < -FAR)
        return -FAR;
    return position > FAR ? FAR : position;
}

static void set_ink(cairo_t *cr, const wf_stage *stage, const wf_layer *layer, double opacity)
{
    opacity = layer->opacity > 0 ? layer->opacity : opacity;
    wf_set_color(cr, wf_palette(layer->color), stage->coarse ? 1 : opacity);
}

static void add_dot(cairo_t *cr, const wf_stage *stage, double x, double y, double radius)
{
    cairo_new_sub_path(cr);
    if (stage->coarse)
        cairo_rectangle(cr, floor(x), floor(y), 1, 1);
    else
        cairo_arc(cr, x, y, radius, 0, TAU);
}

/* Successive points that fall in one column of pixels. */
typedef struct {
    int64_t count;
    double column;
    double first_x;
    double first_y;
    double last_x;
    double last_y;
    double top;
    double bottom;
} bunch;

typedef struct {
    cairo_t *cr;
    const wf_stage *stage;
    bunch before; /* empty after a gap */
    bunch now;
    int segments;
} pen;

static void draw_bunch(pen *p)
{
    const bunch *a = &p->before;
    const bunch *b = &p->now;
    const bool touching = a->count > 2 && b->count > 2 && fabs(a->column - b->column) == 1 &&
                          a->top <= b->bottom && b->top <= a->bottom;
    if (a->count == 0 || touching)
        cairo_move_to(p->cr, b->first_x, b->first_y);
    if (!touching)
        cairo_line_to(p->cr, b->first_x, b->first_y);
    if (b->count > 2) {
        cairo_move_to(p->cr, b->column + 0.5, b->top);
        cairo_line_to(p->cr, b->column + 0.5, b->bottom);
        cairo_move_to(p->cr, b->last_x, b->last_y);
    } else if (b->count == 2) {
        cairo_line_to(p->cr, b->last_x, b->last_y);
    }
    if (++p->segments % SEGMENTS_A_STROKE == 0) {
        cairo_stroke(p->cr);
        cairo_move_to(p->cr, b->last_x, b->last_y);
    }
    p->before = p->now;
    p->now.count = 0;
}

/* A point with no neighbour becomes a dot. */
static void lift(pen *p)
{
    if (p->now.count == 1 && p->before.count == 0) {
        add_dot(p->cr, p->stage, p->now.last_x, p->now.last_y, 2);
        p->now.count = 0;
    }
    if (p->now.count > 0)
        draw_bunch(p);
    p->before.count = 0;
}

static void extend(pen *p, double x, double y)
{
    const wf_box *area = &p->stage->area;
    double column = x < area->x - 4 ? area->x - 4 : x;
    column = floor(column > area->x + area->width + 4 ? area->x + area->width + 4 : column);
    if (p->now.count > 0 && column != p->now.column)
        draw_bunch(p);
    bunch *b = &p->now;
    if (b->count == 0)
        *b = (bunch){0, column, x, y, x, y, y, y};
    b->count++;
    b->last_x = x;
    b->last_y = y;
    b->top = y < b->top ? y : b->top;
    b->bottom = y > b->bottom ? y : b->bottom;
}

/* The moving average is divided by the sum of its weights, so it starts at the first value. */
static void trace(cairo_t *cr, const wf_stage *stage, const wf_layer *layer, double smoothing)
{
    pen p = {.cr = cr, .stage = stage};
    double sum = 0;
    double weight = 0;
    for (int64_t i = 0; i < layer->count; i++) {
        double value = layer->y[i];
        if (smoothing > 0 && isfinite(value)) {
            sum = sum * smoothing + value * (1 - smoothing);
            weight = weight * smoothing + (1 - smoothing);
            value = sum / weight;
        }
        const double x = wf_ruler_place(&stage->x, wf_layer_x(layer, i));
        const double y = wf_ruler_place(&stage->y, value);
        if (isfinite(x) && isfinite(y))
            extend(&p, near(x), near(y));
        else
            lift(&p);
    }
    lift(&p);
    cairo_stroke(cr);
}

static void draw_line(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    cairo_set_line_cap(cr, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(cr, CAIRO_LINE_JOIN_ROUND);
    cairo_set_line_width(cr, 1);
    if (stage->smoothing > 0 && !stage->coarse) {
        set_ink(cr, stage, layer, 0.3);
        trace(cr, stage, layer, 0);
    }
    set_ink(cr, stage, layer, 1);
    cairo_set_line_width(cr, stage->coarse || layer->opacity > 0 ? 1 : 1.6);
    trace(cr, stage, layer, stage->smoothing);
}

/* Each point darkens a square of a mask. One is enough to be seen. */
static void draw_cloud(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    const wf_box area = stage->area;
    const int side = stage->coarse ? 1 : 2;
    cairo_surface_t *mask = cairo_image_surface_create(CAIRO_FORMAT_A8, (int)area.width + side + 1,
                                                       (int)area.height + side + 1);
    uint8_t *pixels = cairo_image_surface_get_data(mask);
    const int64_t stride = cairo_image_surface_get_stride(mask);
    const int first = stage->coarse ? 255 : 110;
    for (int64_t i = 0; pixels && i < layer->count; i++) {
        const double x = wf_ruler_place(&stage->x, wf_layer_x(layer, i));
        const double y = wf_ruler_place(&stage->y, layer->y[i]);
        for (int k = 0; k < side * side && wf_box_holds(area, x, y); k++) {
            uint8_t *at = &pixels[((int)(y - area.y) + k / 2) * stride + (int)(x - area.x) + k % 2];
            *at = (uint8_t)(*at ? *at + (255 - *at + 31) / 32 : first);
        }
    }
    cairo_surface_mark_dirty(mask);
    set_ink(cr, stage, layer, 1);
    cairo_mask_surface(cr, mask, floor(area.x), floor(area.y));
    cairo_surface_destroy(mask);
}

static void draw_points(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    if (layer->count > POINTS_DRAWN_SINGLY) {
        draw_cloud(cr, stage, layer);
        return;
    }
    const bool few = layer->count <= 200;
    set_ink(cr, stage, layer, few ? 0.9 : 0.55);
    for (int64_t i = 0; i < layer->count; i++) {
        const double x = wf_ruler_place(&stage->x, wf_layer_x(layer, i));
        const double y = wf_ruler_place(&stage->y, layer->y[i]);
        if (wf_box_holds(stage->area, x, y)) {
            add_dot(cr, stage, x, y, few ? 3.2 : 2);
            cairo_fill(cr);
        }
    }
}

/* One edge of a band over the points from `first` to `last`, in either direction, by its extreme
 * in each column of pixels. */
static void add_edge(cairo_t *cr, const wf_stage *stage, const wf_layer *layer, int64_t first,
                     int64_t last, bool upper)
{
    const int64_t step = first <= last ? 1 : -1;
    const double *values = upper ? layer->high : layer->low;
    double x = wf_ruler_place(&stage->x, wf_layer_x(layer, first));
    double extreme = values[first];
    for (int64_t i = first; i != last + step; i += step) {
        const double next =
            i == last ? NAN : wf_ruler_place(&stage->x, wf_layer_x(layer, i + step));
        extreme = upper ? fmax(extreme, values[i]) : fmin(extreme, values[i]);
        if (floor(next) == floor(x))
            continue;
        const double y = wf_ruler_place(&stage->y, extreme);
        cairo_line_to(cr, near(x), isnan(y) ? FAR : near(y));
        x = next;
        extreme = NAN;
    }
}

static void draw_band(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    int64_t first = 0;
    for (int64_t i = 0; i <= layer->count; i++) {
        if (i < layer->count && isfinite(layer->low[i]) && isfinite(layer->high[i]) &&
            isfinite(wf_ruler_place(&stage->x, wf_layer_x(layer, i))))
            continue;
        if (i > first) {
            cairo_new_sub_path(cr);
            add_edge(cr, stage, layer, first, i - 1, true);
            add_edge(cr, stage, layer, i - 1, first, false);
        }
        first = i + 1;
    }
    set_ink(cr, stage, layer, 0.22);
    cairo_fill(cr);
}

/* Between two positions along the layer's x, and two along its values, in whole pixels. */
static void add_block(cairo_t *cr, const wf_layer *layer, const double along[2],
                      const double across[2])
{
    if (isnan(along[0] + along[1] + across[0] + across[1]))
        return;
    const double a = round(near(fmin(along[0], along[1])));
    const double b = round(near(fmin(across[0], across[1])));
    const double width = fmax(round(near(fmax(along[0], along[1]))) - a, 1);
    const double length =
        fmax(round(near(fmax(across[0], across[1]))) - b, across[0] != across[1] ? 1 : 0);
    if (layer->sideways)
        cairo_rectangle(cr, b, a, length, width);
    else
        cairo_rectangle(cr, a, b, width, length);
}

static void draw_bars(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    const wf_ruler *places = layer->sideways ? &stage->y : &stage->x;
    const wf_ruler *values = layer->sideways ? &stage->x : &stage->y;
    for (int64_t i = 0; i < layer->count; i++) {
        const double x = wf_layer_x(layer, i);
        double along[] = {wf_ruler_place(places, x - layer->width / 2),
                          wf_ruler_place(places, x + layer->width / 2)};
        const double across[] = {wf_ruler_place(values, layer->low ? layer->low[i] : 0),
                                 wf_ruler_place(values, layer->y[i])};
        along[1] -= along[1] - along[0] > 5 ? 1 : 0;
        if (isfinite(across[1]))
            add_block(cr, layer, along, across);
    }
    set_ink(cr, stage, layer, 0.8);
    cairo_fill(cr);
}

static void draw_ranges(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    const wf_ruler *places = layer->sideways ? &stage->y : &stage->x;
    const wf_ruler *values = layer->sideways ? &stage->x : &stage->y;
    const double room = fabs(places->end - places->start) / (double)layer->count;
    const double radius = fmin(4, fmax(room / 3.5, 1.2));
    const double centring = stage->coarse || radius == 4 ? 0 : 0.5; /* for strokes of odd width */
    const double half =
        stage->coarse ? layer->thick : 1 - centring + (layer->thick && radius > 1.5);
    set_ink(cr, stage, layer, 1);
    for (int64_t i = 0; i < layer->count; i++) {
        const double at = round(wf_ruler_place(places, wf_layer_x(layer, i))) + centring;
        const double middle = wf_ruler_place(values, layer->y[i]);
        add_block(cr, layer, (double[]){at - half, at + half},
                  (double[]){wf_ruler_place(values, layer->low[i]),
                             wf_ruler_place(values, layer->high[i])});
        if (stage->coarse && room > 2)
            add_block(cr, layer, (double[]){at - 1, at + 2}, (double[]){middle, middle + 1});
        else if (isfinite(at + middle))
            add_dot(cr, stage, near(layer->sideways ? middle : at),
                    near(layer->sideways ? at : middle), radius);
        cairo_fill(cr);
    }
}

static void draw_rules(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    for (int64_t i = 0; i < layer->count; i++) {
        const double at =
            wf_ruler_place(layer->sideways ? &stage->y : &stage->x, wf_layer_x(layer, i));
        add_block(cr, layer, (double[]){at - 0.5, at - 0.5}, (double[]){-FAR, FAR});
    }
    set_ink(cr, stage, layer, 0.7);
    cairo_fill(cr);
}

/* The cells from `first` to before `end` that lie under a pixel, of `count` in all. */
static void cells_under(const wf_ruler *scale, int pixel, int64_t count, int64_t *first,
                        int64_t *end)
{
    const double from = wf_ruler_value(scale, scale->start + pixel) - 0.5;
    const double to = wf_ruler_value(scale, scale->start + pixel + 1) - 0.5;
    *first = (int64_t)fmin(fmax(to - from < 1 ? (from + to) / 2 : from, 0), (double)count - 1);
    *end = (int64_t)fmin(fmax(to - from < 1 ? 0 : to, (double)*first + 1), (double)count);
}

static double finite_mean(const wf_layer *layer)
{
    double mean = 0;
    double n = 0;
    for (int64_t i = 0; i < layer->count; i++) {
        if (isfinite(layer->y[i])) {
            n++;
            mean += layer->y[i] / n - mean / n;
        }
    }
    return mean;
}

/* A pixel that covers many cells shows the farthest from the mean, or one that is not finite. */
static double cell_at(const wf_stage *stage, const wf_layer *layer, double mean, int x, int y)
{
    int64_t left = 0;
    int64_t right = 0;
    int64_t top = 0;
    int64_t bottom = 0;
    cells_under(&stage->x, x, layer->columns, &left, &right);
    cells_under(&stage->y, y, layer->count / layer->columns, &top, &bottom);
    double farthest = layer->y[top * layer->columns + left];
    for (int64_t row = top; row < bottom; row++) {
        for (int64_t column = left; column < right; column++) {
            const double value = layer->y[row * layer->columns + column];
            if (!isfinite(value))
                return value;
            farthest = fabs(value - mean) > fabs(farthest - mean) ? value : farthest;
        }
    }
    return farthest;
}

static void draw_cells(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    const wf_extent e = wf_extent_of(layer->y, layer->count, false);
    const wf_ruler heat = {.from = e.low, .to = e.high, .end = 1};
    const double mean = finite_mean(layer);
    const int width = (int)stage->area.width;
    const int height = (int)stage->area.height;
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    uint32_t *row = (uint32_t *)(void *)cairo_image_surface_get_data(image);
    for (int y = 0; row && y < height; y++, row += cairo_image_surface_get_stride(image) / 4) {
        for (int x = 0; x < width; x++) {
            const double value = cell_at(stage, layer, mean, x, y);
            row[x] = isfinite(value) ? wf_heat(wf_ruler_place(&heat, value)) : WF_COLOR_ALARM;
        }
    }
    cairo_surface_mark_dirty(image);
    cairo_set_source_surface(cr, image, stage->area.x, stage->area.y);
    cairo_paint(cr);
    cairo_surface_destroy(image);
}

static void draw_flag(cairo_t *cr, wf_box area, wf_flag flag)
{
    const double size = FLAG;
    const double x = fmin(fmax(flag.x, area.x + size + 1), area.x + area.width - size - 1);
    const double y = fmin(fmax(flag.y, area.y + size + 1), area.y + area.height - size - 1);
    if (flag.kind == WF_FLAG_CROSS) {
        cairo_move_to(cr, x - size, y - size);
        cairo_line_to(cr, x + size, y + size);
        cairo_move_to(cr, x + size, y - size);
        cairo_line_to(cr, x - size, y + size);
        cairo_stroke(cr);
        return;
    }
    const double right = size * ((flag.kind == WF_FLAG_RIGHT) - (flag.kind == WF_FLAG_LEFT));
    const double down = size * ((flag.kind == WF_FLAG_DOWN) - (flag.kind == WF_FLAG_UP));
    cairo_move_to(cr, x + right, y + down);
    cairo_line_to(cr, x - right + 1.25 * down, y - down + 1.25 * right);
    cairo_line_to(cr, x - right - 1.25 * down, y - down - 1.25 * right);
    cairo_fill(cr);
}

static void draw_flags(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    wf_flag last[WF_FLAGS] = {0}; /* of each kind, so that a stretch of them stays legible */
    set_ink(cr, stage, layer, 1);
    cairo_set_line_width(cr, 1.8);
    for (int64_t i = 0; i < layer->count; i++) {
        const wf_flag flag = wf_stage_flag(stage, layer, i);
        wf_flag *before = &last[flag.kind];
        if (flag.kind != WF_FLAG_NONE &&
            (before->kind == WF_FLAG_NONE ||
             hypot(flag.x - before->x, flag.y - before->y) >= 3 * FLAG)) {
            draw_flag(cr, stage->area, flag);
            *before = flag;
        }
    }
}

void wf_draw_layer(cairo_t *cr, const wf_stage *stage, const wf_layer *layer)
{
    static void (*const marks[WF_MARKS])(cairo_t *, const wf_stage *, const wf_layer *) = {
        [WF_MARK_LINE] = draw_line,   [WF_MARK_POINTS] = draw_points, [WF_MARK_BAND] = draw_band,
        [WF_MARK_BARS] = draw_bars,   [WF_MARK_RANGES] = draw_ranges, [WF_MARK_RULES] = draw_rules,
        [WF_MARK_CELLS] = draw_cells,
    };
    const wf_box area = stage->area;
    if (layer->count == 0)
        return;
    cairo_save(cr);
    const double slack = layer->mark == WF_MARK_LINE ? 3 : 0.5; /* for a dot at the very end */
    wf_confine(cr, (wf_box){floor(area.x - slack), floor(area.y - 0.5),
                            ceil(area.width + 2 * slack + 1), ceil(area.height + 2)});
    marks[layer->mark](cr, stage, layer);
    cairo_restore(cr);
    if (layer->y && !stage->coarse)
        draw_flags(cr, stage, layer);
}
