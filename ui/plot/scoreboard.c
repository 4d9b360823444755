#include "ui/plot/scoreboard.h"

#include <stdlib.h>

#include "ui/plot/tile.h"

enum { TITLE = 24, GAP = 16, MOST_DOTTED = 24, BASELINE_COLOR = 8 };

#define LETTER_SCALE 1.15 /* A chart's letters are small for the back of a room. */

typedef struct {
    wf_reel_kind kind;
    const char *key; /* in the details */
    const char *baseline;
    const char *title;
    int decimals;
    const char *unit;
    const char *across;
} score;

static const score scores[] = {
    {WF_REEL_SUMMARY, "psnr", "psnr_repeat", "PSNR", 1, " dB", "frames ahead"},
    {WF_REEL_SUMMARY, "ssim", "ssim_repeat", "SSIM", 3, "", "frames ahead"},
    {WF_REEL_GRID, "bits_per_dim", "", "bits per dimension", 3, "", "step"},
};

/* Values */

static int64_t point_count(const wf_reels *reels)
{
    if (reels->kind == WF_REEL_GRID)
        return reels->moments.count > 1 ? reels->moments.count : 0;
    int64_t count = 0;
    for (int i = 0; i < reels->count; i++)
        count = wf_max_i64(count, wf_member_count(reels->items[i].item->details, "psnr"));
    return count;
}

static double value_of(const wf_reel *reel, const char *key, int64_t point)
{
    return reel->kind == WF_REEL_GRID ? wf_reel_bits(reel) : wf_reel_score(reel, key, point);
}

static bool is_known(const wf_reels *reels, const score *s)
{
    bool known = false;
    for (int i = 0; s->kind == reels->kind && i < reels->count; i++)
        known |= isfinite(value_of(&reels->items[i], s->key, 0));
    return known && point_count(reels) > 0;
}

bool wf_reels_have_scores(const wf_reels *reels)
{
    for (int i = 0; i < WF_COUNT(scores); i++)
        if (is_known(reels, &scores[i]))
            return true;
    return false;
}

static double mean_at(const wf_reels *reels, wf_page page, int maker, const char *key,
                      int64_t point)
{
    const int moment = reels->kind == WF_REEL_GRID ? (int)point : page.moment;
    double sum = 0;
    int count = 0;
    for (int card = page.first; card < page.first + page.count; card++) {
        const wf_reel *reel = wf_reels_find(reels, moment, card, maker);
        const double value = reel ? value_of(reel, key, point) : NAN;
        sum += isfinite(value) ? value : 0;
        count += isfinite(value);
    }
    return count > 0 ? sum / count : NAN;
}

/* The points that a maker has, in `room`, which holds twice point_count. */
static wf_layer curve_of(const wf_reels *reels, wf_page page, int maker, const char *key,
                         double *room)
{
    const int64_t points = point_count(reels);
    wf_layer curve = {WF_MARK_LINE, .x = room, .y = room + points};
    for (int64_t i = 0; *key && i < points; i++) {
        room[curve.count] = (double)(reels->kind == WF_REEL_GRID ? reels->moments.items[i] : i + 1);
        room[points + curve.count] = mean_at(reels, page, maker, key, i);
        curve.count += isfinite(curve.y[curve.count]);
    }
    return curve;
}

/* Over the page's samples at every moment, so that a timeline shows the curves move. */
static wf_axis value_axis(const wf_reels *reels, wf_page page, const score *s, double *room)
{
    wf_extent all = {INFINITY, -INFINITY};
    for (page.moment = 0; page.moment < reels->moments.count; page.moment++) {
        for (int i = 0; i < 2 * reels->maker_count; i++) {
            const wf_layer curve = curve_of(reels, page, i / 2, i % 2 ? s->baseline : s->key, room);
            const wf_extent e = wf_extent_of(curve.y, curve.count, false);
            all = (wf_extent){fmin(all.low, e.low), fmax(all.high, e.high)};
        }
    }
    const double pad = fmax((all.high - all.low) / 10, 2 * pow(10, -s->decimals));
    return all.low <= all.high ? (wf_axis){.from = all.low - pad, .to = all.high + pad}
                               : (wf_axis){0};
}

/* Charts */

static void add_curve(wf_plot *plot, wf_layer curve, const char *label, int color)
{
    if (curve.count == 0)
        return;
    curve.label = label;
    curve.color = color;
    wf_plot_add_layer(plot, &curve);
    curve.mark = WF_MARK_POINTS;
    curve.label = NULL;
    if (curve.count <= MOST_DOTTED)
        wf_plot_add_layer(plot, &curve);
}

static void add_baselines(wf_plot *plot, const wf_reels *reels, wf_page page, const score *s,
                          double *room)
{
    for (const wf_lane *lane = reels->lanes; lane < reels->lanes + reels->lane_count; lane++) {
        if (lane->track != WF_TRACK_TRUTH)
            continue;
        wf_layer curve = curve_of(reels, page, lane->maker, s->baseline, room);
        curve.opacity = 0.7;
        const wf_phrase own = wf_format("%s: last input", reels->makers[lane->maker]);
        add_curve(plot, curve, reels->truths_differ ? own.text : "last input repeated",
                  reels->truths_differ ? wf_maker_color(lane->maker) : BASELINE_COLOR);
    }
}

static void add_chart(wf_plot *plot, const wf_reels *reels, wf_page page, const score *s)
{
    const int64_t points = point_count(reels);
    double *room = wf_alloc_array(2 * points, sizeof *room, &plot->error);
    if (!room)
        return;
    wf_plot_add_chart(plot, &(wf_chart){s->title, {s->across}, value_axis(reels, page, s, room)});
    const char *alone = s->kind == WF_REEL_GRID ? "held out" : "prediction";
    for (int maker = 0; maker < reels->maker_count; maker++)
        add_curve(plot, curve_of(reels, page, maker, s->key, room),
                  reels->maker_count > 1 ? reels->makers[maker] : alone, wf_maker_color(maker));
    add_baselines(plot, reels, page, s, room);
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
    for (int i = wf_chart_layer_count(&panel) - 1; i >= 0; i--) {
        const wf_layer layer = wf_chart_layer(&panel, i);
        const double value = value_at(&layer, place);
        if (isnan(value))
            continue;
        const wf_pen pen = {14, wf_palette(layer.color), WF_ANCHOR_RIGHT, .bold = true};
        wf_set_color(cr, pen.color, 1);
        cairo_arc(cr, x, wf_ruler_place(&stage->y, value), 5.5, 0, 2 * M_PI);
        cairo_fill(cr);
        line.width -=
            wf_draw_text(cr, line, pen, wf_format("%.*f%s", s->decimals, value, unit).text) + 10;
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
