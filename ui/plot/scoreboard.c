#include "ui/plot/scoreboard.h"

#include <stdlib.h>

#include "ui/plot/tile.h"

enum { TITLE = 24, GAP = 16, MOST_DOTTED = 24, THIN_COLOR = 1, BASELINE_COLOR = 8 };

#define LETTER_SCALE 1.15 /* A chart's letters are small for the back of a room. */

/* Its keys are those of the details; "" is none. */
typedef struct {
    wf_reel_kind kind;
    const char *title;
    int decimals;
    const char *unit;
    const char *across;
    const char *key;
    const char *label;
    const char *baseline_key;
    const char *baseline_label;
    const char *thin_key; /* of a second curve, for a lone maker */
    const char *thin_label;
} score;

/* clang-format off */
static const score scores[] = {
    {WF_REEL_SUMMARY, "PSNR", 1, " dB", "frames ahead",
     "psnr", "prediction", "psnr_repeat", "last input repeated", ""},
    {WF_REEL_SUMMARY, "SSIM", 3, "", "frames ahead",
     "ssim", "prediction", "ssim_repeat", "last input repeated", ""},
    {WF_REEL_GRID, "bits per dimension", 3, "", "step",
     "bits_held_out", "held out", "bits_histogram", "histogram", "bits_training", "training"},
};
/* clang-format on */

/* Values */

/* The most that any reel has under a key. */
static int64_t point_count(const wf_reels *reels, const char *key)
{
    int64_t count = 0;
    for (int i = 0; i < reels->count; i++)
        count = wf_max_i64(count, wf_member_count(reels->items[i].item->details, key));
    return count;
}

static bool is_known(const wf_reels *reels, const score *s)
{
    return s->kind == reels->kind && point_count(reels, s->key) > 0;
}

bool wf_reels_have_scores(const wf_reels *reels)
{
    for (int i = 0; i < WF_COUNT(scores); i++)
        if (is_known(reels, &scores[i]))
            return true;
    return false;
}

/* A page's curves, which last until the next is asked for. */
typedef struct {
    const wf_reels *reels;
    wf_page page;
    double *x;
    double *y;
} tracer;

static wf_layer mean_curve(const tracer *t, int maker, const char *key)
{
    const int64_t points = point_count(t->reels, key);
    wf_layer curve = {WF_MARK_LINE, .x = t->x, .y = t->y};
    for (int64_t i = 0; i < points; i++) {
        double sum = 0;
        int count = 0;
        for (int card = t->page.first; card < t->page.first + t->page.count; card++) {
            const wf_reel *reel = wf_reels_find(t->reels, t->page.moment, card, maker);
            const double value = reel ? wf_reel_score(reel, key, i) : NAN;
            sum += isfinite(value) ? value : 0;
            count += isfinite(value);
        }
        t->x[curve.count] = (double)(i + 1);
        t->y[curve.count] = sum / fmax(count, 1);
        curve.count += count > 0;
    }
    return curve;
}

/* It is the whole run's, and any one of its grids may hold it. */
static wf_layer run_curve(const tracer *t, int maker, const char *key)
{
    const json_t *points = NULL;
    for (int i = 0; !points && i < t->reels->count; i++)
        if (t->reels->items[i].maker == maker)
            points = json_object_get(t->reels->items[i].item->details, key);
    for (size_t i = 0; i < json_array_size(points); i++) {
        t->x[i] = json_number_value(json_array_get(json_array_get(points, i), 0));
        t->y[i] = json_number_value(json_array_get(json_array_get(points, i), 1));
    }
    return (wf_layer){WF_MARK_LINE, NULL, (int64_t)json_array_size(points), t->x, t->y};
}

static wf_layer curve_of(const tracer *t, int maker, const char *key)
{
    return (t->reels->kind == WF_REEL_GRID ? run_curve : mean_curve)(t, maker, key);
}

/* It suits the page's samples at every moment, so that a timeline shows the curves move. */
static wf_axis value_axis(tracer t, const score *s)
{
    const char *const keys[] = {s->key, s->baseline_key,
                                t.reels->maker_count > 1 ? "" : s->thin_key};
    wf_extent all = {INFINITY, -INFINITY};
    for (t.page.moment = 0; t.page.moment < t.reels->moments.count; t.page.moment++) {
        for (int i = 0; i < WF_COUNT(keys) * t.reels->maker_count; i++) {
            const wf_layer curve = curve_of(&t, i / WF_COUNT(keys), keys[i % WF_COUNT(keys)]);
            const wf_extent e = wf_extent_of(curve.y, curve.count, false);
            all = (wf_extent){fmin(all.low, e.low), fmax(all.high, e.high)};
        }
    }
    const double pad = fmax((all.high - all.low) / 10, 2 * pow(10, -s->decimals));
    return all.low <= all.high ? (wf_axis){.from = all.low - pad, .to = all.high + pad}
                               : (wf_axis){0};
}

/* Charts */

static void add_curve(wf_plot *plot, wf_layer curve, const char *label, int color, bool thin)
{
    if (curve.count == 0)
        return;
    curve.label = label;
    curve.color = color;
    curve.opacity = thin ? 0.7 : 0;
    wf_plot_add_layer(plot, &curve);
    curve.mark = WF_MARK_POINTS;
    curve.label = NULL;
    if (curve.count <= MOST_DOTTED)
        wf_plot_add_layer(plot, &curve);
}

/* Clips with one truth share a baseline, and so do grids whose data gave the same. */
static bool baselines_differ(const tracer *t, const score *s)
{
    double first = NAN;
    for (int maker = 0; s->kind == WF_REEL_GRID && maker < t->reels->maker_count; maker++) {
        const wf_layer curve = curve_of(t, maker, s->baseline_key);
        if (curve.count > 0 && !isnan(first) && curve.y[0] != first)
            return true;
        first = curve.count > 0 ? curve.y[0] : first;
    }
    return t->reels->truths_differ;
}

/* More than two would be a tangle. */
static void add_baselines(wf_plot *plot, const tracer *t, const score *s)
{
    const wf_reels *reels = t->reels;
    const bool differ = baselines_differ(t, s);
    if (reels->maker_count == 1)
        add_curve(plot, curve_of(t, 0, s->thin_key), s->thin_label, THIN_COLOR, true);
    if (!differ)
        add_curve(plot, curve_of(t, reels->lanes[reels->lane_count - 1].maker, s->baseline_key),
                  s->baseline_label, BASELINE_COLOR, true);
    for (int maker = 0; differ && reels->maker_count == 2 && maker < 2; maker++)
        add_curve(plot, curve_of(t, maker, s->baseline_key),
                  wf_format("%s: %s", reels->makers[maker], s->baseline_label).text,
                  wf_maker_color(maker), true);
}

static void add_chart(wf_plot *plot, const wf_reels *reels, wf_page page, const score *s)
{
    const int64_t most = point_count(reels, s->key) + point_count(reels, s->baseline_key) +
                         point_count(reels, s->thin_key);
    double *room = wf_alloc_array(2 * most, sizeof *room, &plot->error);
    if (!room)
        return;
    const tracer t = {reels, page, room, room + most};
    const bool lone = s->kind == WF_REEL_SUMMARY && point_count(reels, s->key) == 1;
    const wf_axis across = {s->across, .from = lone ? 0.5 : 0, .to = lone ? 1.5 : 0};
    wf_plot_add_chart(plot, &(wf_chart){s->title, across, value_axis(t, s)});
    for (int maker = 0; maker < reels->maker_count; maker++)
        add_curve(plot, curve_of(&t, maker, s->key),
                  reels->maker_count > 1 ? reels->makers[maker] : s->label, wf_maker_color(maker),
                  false);
    add_baselines(plot, &t, s);
    free(room);
}

/* Side by side in a wide box, and otherwise one above another. */
static wf_box share_of(wf_box box, int index, int count)
{
    if (box.width > 2 * box.height) {
        const double pitch = (box.width + 2 * GAP) / count;
        return (wf_box){box.x + index * pitch, box.y, pitch - 2 * GAP, box.height};
    }
    const double pitch = (box.height + GAP) / count;
    return (wf_box){box.x, box.y + index * pitch, box.width, pitch - GAP};
}

static wf_box below_title(wf_box box)
{
    return (wf_box){box.x, box.y + TITLE, box.width, box.height - TITLE};
}

void wf_scoreboard_set(wf_scoreboard *board, const wf_reels *reels, wf_page page, wf_box box,
                       double unit)
{
    wf_scoreboard_clear(board);
    for (int i = 0; i < WF_COUNT(scores); i++) {
        if (is_known(reels, &scores[i])) {
            board->scores[board->count++] = i;
            add_chart(&board->plot, reels, page, &scores[i]);
        }
    }
    if (board->plot.error.status != WF_OK) /* The pictures are still worth seeing. */
        wf_scoreboard_clear(board);
    board->makers = reels->maker_count;
    board->scale = unit * LETTER_SCALE;
    box = (wf_box){box.x / board->scale, box.y / board->scale, box.width / board->scale,
                   box.height / board->scale};
    for (int i = 0; i < board->count; i++) {
        const wf_panel panel = wf_plot_panel(&board->plot, i, NULL);
        board->boxes[i] = share_of(box, i, board->count);
        board->stages[i] = wf_chart_stage(&panel, below_title(board->boxes[i]));
    }
}

void wf_scoreboard_clear(wf_scoreboard *board)
{
    wf_plot_clear(&board->plot);
    *board = (wf_scoreboard){.scale = 1};
}

/* Drawing */

static wf_box title_line(wf_box box)
{
    return (wf_box){box.x, box.y, box.width, TITLE - 4};
}

static const wf_pen title_pen = {14, WF_COLOR_INK, .bold = true};

void wf_scoreboard_draw(const wf_scoreboard *board, cairo_t *cr)
{
    cairo_save(cr);
    cairo_scale(cr, board->scale, board->scale);
    for (int i = 0; i < board->count; i++) {
        const wf_panel panel = wf_plot_panel(&board->plot, i, NULL);
        wf_draw_text(cr, title_line(board->boxes[i]), title_pen, scores[board->scores[i]].title);
        wf_chart_panel.draw(&panel, cr, below_title(board->boxes[i]));
    }
    cairo_restore(cr);
}

/* NaN unless the layer is a maker's line, which is opaque, with a point there. */
static double value_at(const wf_layer *layer, double place)
{
    for (int64_t i = 0; layer->mark == WF_MARK_LINE && layer->opacity == 0 && i < layer->count; i++)
        if (layer->x[i] >= place)
            return layer->x[i] == place ? layer->y[i] : NAN;
    return NAN;
}

static void draw_cursor(const wf_scoreboard *board, int chart, cairo_t *cr, double place)
{
    const wf_panel panel = wf_plot_panel(&board->plot, chart, NULL);
    const wf_stage *stage = &board->stages[chart];
    const score *s = &scores[board->scores[chart]];
    const double x = wf_ruler_place(&stage->x, place);
    if (stage->area.height < 8 || !wf_box_holds(stage->area, x, stage->area.y))
        return;
    wf_draw_box(cr, (wf_box){x - 0.5, stage->area.y, 1, stage->area.height}, WF_COLOR_FAINT);
    wf_box line = title_line(board->boxes[chart]);
    const char *unit = s->unit;
    const double taken = 0.7 * title_pen.size * (double)strlen(s->title);
    line.x += taken;
    line.width -= taken;
    const bool named = line.width >= board->makers * (s->decimals + 3) * 0.72 * title_pen.size;
    for (int i = wf_chart_layer_count(&panel) - 1; i >= 0; i--) {
        const wf_layer layer = wf_chart_layer(&panel, i);
        const double value = value_at(&layer, place);
        if (isnan(value))
            continue;
        const wf_pen pen = {14, wf_palette(layer.color), WF_ANCHOR_RIGHT, .bold = true};
        wf_set_color(cr, pen.color, 1);
        cairo_arc(cr, x, wf_ruler_place(&stage->y, value), 5.5, 0, 2 * M_PI);
        cairo_fill(cr);
        if (named)
            line.width -=
                wf_draw_text(cr, line, pen, wf_format("%.*f%s", s->decimals, value, unit).text) +
                10;
        unit = "";
    }
}

void wf_scoreboard_draw_cursor(const wf_scoreboard *board, cairo_t *cr, double place)
{
    cairo_save(cr);
    cairo_scale(cr, board->scale, board->scale);
    for (int i = 0; i < board->count; i++)
        draw_cursor(board, i, cr, place);
    cairo_restore(cr);
}
