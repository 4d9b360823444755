/* The still figure of some clips. Each card is a block, with a row for each lane and a column for
 * each of a few frames. Any charts are beneath the blocks. */
#include "ui/plot/film.h"

#include <inttypes.h>
#include <math.h>

#include "ui/plot/captions.h"
#include "ui/plot/scoreboard.h"

enum {
    MOST_ROWS = 8, /* of tiles in a column of blocks */
    USUAL_BLOCKS = 4,
    MOST_FRAMES = 8,
    MOST_INPUTS = 2,
    MOST_ACROSS = 10, /* tiles */
    SUITED_WIDTH = 1700,
    SMALLEST_TILE = 110,
    LARGEST_TILE = 400,
    FRAME_LABEL = 28,
    TILE_GAP = 6,
    BLOCK_GAP = 28,
    CHARTS = 250,
    CHARTS_WIDTH = 900,
};

#define THINNING 0.7 /* of borders, since tiles are smaller than in a film */

typedef struct {
    const wf_reels *reels;
    double unit;
    int blocks;
    int columns; /* of blocks */
    int rows;
    int inputs;   /* frames in a block */
    int frames;   /* with the inputs */
    double label; /* the width left of the blocks */
    double charts;
    wf_tile_room room; /* what each reel is fitted into */
    wf_tile cell;
} layout;

static double px(const layout *l, double pixels)
{
    return wf_even(pixels * l->unit);
}

static const char *lane_name(const wf_reels *reels, wf_lane lane)
{
    if (lane.track == WF_TRACK_TRUTH)
        return "truth";
    if (reels->maker_count > 1)
        return reels->makers[lane.maker];
    return reels->kind == WF_REEL_SUMMARY ? "prediction" : "";
}

/* As yet without the size of a tile. */
static layout layout_of(const wf_reels *reels, double unit)
{
    layout l = {reels, unit, .inputs = (int)wf_min_i64(reels->inputs, MOST_INPUTS)};
    l.frames = (int)wf_min_i64(l.inputs + reels->frames - reels->inputs, MOST_FRAMES);
    l.columns = reels->cards > 2 && 2 * l.frames <= MOST_ACROSS ? 2 : 1;
    const int fitting = l.columns * (int)wf_max_i64(MOST_ROWS / reels->lane_count, 1);
    const int64_t glanced = wf_min_i64(l.columns > 1 ? USUAL_BLOCKS : 2, fitting);
    l.blocks = (int)wf_min_i64(reels->cards, reels->exhibit.glance ? glanced : 2 * fitting);
    l.rows = (l.blocks + l.columns - 1) / l.columns;
    for (int i = 0; i < reels->lane_count; i++) {
        const double width = wf_text_width((wf_pen){WF_LABEL_SIZE * unit, .bold = true},
                                           lane_name(reels, reels->lanes[i]));
        l.label = fmax(l.label, width > 0 ? wf_even(fmin(width, 220 * unit) + 12 * unit) : 0);
    }
    l.charts = wf_reels_have_scores(reels) ? px(&l, CHARTS) : 0;
    return l;
}

static double block_width(const layout *l)
{
    return l->frames * (l->cell.width + px(l, TILE_GAP)) - px(l, TILE_GAP) + px(l, BLOCK_GAP);
}

static double block_height(const layout *l)
{
    return px(l, FRAME_LABEL) + l->reels->lane_count * (l->cell.height + px(l, TILE_GAP)) +
           px(l, TILE_GAP);
}

static double whole_width(const layout *l)
{
    return 2 * px(l, WF_PAGE_MARGIN) + l->label + l->columns * block_width(l) - px(l, BLOCK_GAP);
}

static double whole_height(const layout *l)
{
    return px(l, WF_PAGE_HEADING) + l->rows * block_height(l) + l->charts + px(l, 16);
}

/* Until now the cell is empty, so the whole is all that is not a tile. */
static void fit_tiles(layout *l, double width, double height)
{
    l->room.unit = THINNING * l->unit;
    l->room.width = (width - whole_width(l)) / (l->columns * l->frames);
    l->room.height = (height - whole_height(l)) / (l->rows * l->reels->lane_count);
    l->cell = wf_tile_fit_all(l->reels, l->room);
}

static bool is_legible(const wf_tile *tile)
{
    return tile->zoom >= 2 && fmax(tile->width, tile->height) >= SMALLEST_TILE;
}

/* It grows until the pictures are enlarged, if they can be. */
static wf_box suited_size(const wf_reels *reels)
{
    layout l = {0};
    for (int width = SUITED_WIDTH; width < 2 * SUITED_WIDTH && !is_legible(&l.cell); width += 200) {
        l = layout_of(reels, 1);
        const double across = l.columns * l.frames * LARGEST_TILE * (double)width / SUITED_WIDTH;
        const double down =
            l.rows * reels->lane_count * LARGEST_TILE * (double)width / SUITED_WIDTH;
        fit_tiles(&l, fmin(whole_width(&l) + across, width),
                  fmin(whole_height(&l) + down, WF_FIGURE_MAX_SIDE));
    }
    return (wf_box){0, 0, fmax(whole_width(&l), l.charts > 0 ? CHARTS_WIDTH : WF_PAGE_MIN_WIDTH),
                    whole_height(&l)};
}

/* The last inputs, and then frames that are evenly spaced from the first predicted to the last. */
static int64_t time_in_column(const layout *l, int column)
{
    const int64_t later = column - l->inputs;
    const int64_t span = l->reels->frames - l->reels->inputs - 1;
    return l->reels->inputs + (later <= 0 ? later : later * span / (l->frames - l->inputs - 1));
}

static void draw_frame_label(const layout *l, const wf_reel *reel, int64_t time, cairo_t *cr,
                             wf_box line)
{
    const wf_reels *reels = l->reels;
    const double size = 14 * l->unit;
    const int64_t frame = wf_reel_frame(reels, reel, time);
    if (reels->kind == WF_REEL_PLAIN) {
        wf_draw_text(cr, line, (wf_pen){size, WF_COLOR_FAINT},
                     time == 0 && reels->cards > 1 ? reel->item->name
                                                   : wf_format("frame %" PRId64, time + 1).text);
    } else if (time < reels->inputs) {
        wf_draw_text(cr, line, (wf_pen){size, WF_COLOR_INPUT_TEXT},
                     wf_format("input %" PRId64, time + 1).text);
    } else {
        const double taken = wf_draw_text(cr, line, (wf_pen){size, WF_COLOR_PREDICTED_TEXT},
                                          wf_format("+%" PRId64, time - reels->inputs + 1).text);
        line.width -= size / 2;
        if (reels->maker_count == 1 && line.width - taken > 4.5 * size)
            wf_draw_text(cr, line, (wf_pen){size, WF_COLOR_FAINT, WF_ANCHOR_RIGHT},
                         wf_psnr_text(reel, frame).text);
    }
}

/* `cell` is the lane's first. */
static void draw_lane(const layout *l, const wf_reel *reel, int track, cairo_t *cr, wf_box cell)
{
    const wf_tile tile = wf_tile_fit(reel, l->room);
    for (int column = 0; column < l->frames; column++) {
        const int64_t frame = wf_reel_frame(l->reels, reel, time_in_column(l, column));
        if (frame >= 0 && frame < reel->tracks[track].count)
            wf_tile_draw(&tile, reel, track, frame, cr, cell.x,
                         cell.y + (cell.height - tile.height) / 2);
        cell.x += cell.width + px(l, TILE_GAP);
    }
}

static void draw_lane_name(const layout *l, wf_lane lane, cairo_t *cr, wf_box cell)
{
    const bool made = l->reels->maker_count > 1 && lane.track == WF_TRACK_SHOWN;
    const wf_pen pen = {WF_LABEL_SIZE * l->unit,
                        made ? wf_palette(wf_maker_color(lane.maker)) : WF_COLOR_INK, .bold = made};
    wf_draw_text(cr, (wf_box){cell.x - l->label, cell.y, l->label - 8 * l->unit, cell.height}, pen,
                 lane_name(l->reels, lane));
}

static void draw_block(const layout *l, int card, cairo_t *cr, double x, double y)
{
    const wf_reels *reels = l->reels;
    wf_box cell = {x, y + px(l, FRAME_LABEL), l->cell.width, l->cell.height};
    const wf_reel *named = NULL;
    for (const wf_lane *lane = reels->lanes; lane < reels->lanes + reels->lane_count; lane++) {
        const wf_reel *reel =
            wf_reels_find(reels, (int)reels->moments.count - 1, card, lane->maker);
        named = named ? named : reel;
        if (reel)
            draw_lane(l, reel, lane->track, cr, cell);
        if (card % l->columns == 0)
            draw_lane_name(l, *lane, cr, cell);
        cell.y += cell.height + px(l, TILE_GAP);
    }
    for (int column = 0; named && column < l->frames; column++)
        draw_frame_label(l, named, time_in_column(l, column), cr,
                         (wf_box){x + column * (cell.width + px(l, TILE_GAP)), y + 2 * l->unit,
                                  cell.width, px(l, FRAME_LABEL) - 2 * l->unit});
}

static void draw_sheet(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    (void)view;
    const wf_reels *reels = subject;
    const wf_box suited = suited_size(reels);
    layout l = layout_of(reels, wf_page_unit(suited.width, suited.height, box));
    fit_tiles(&l, box.width, box.height);
    const wf_page page = {0, l.blocks, (int)reels->moments.count - 1};
    const double margin = px(&l, WF_PAGE_MARGIN);
    const double left = box.x + margin + l.label + wf_even_below((box.width - whole_width(&l)) / 2);
    const double top =
        box.y + px(&l, WF_PAGE_HEADING) + wf_even_below((box.height - whole_height(&l)) / 2);
    wf_draw_heading(reels, page, "", 0, cr, box, l.unit);
    for (int card = 0; card < l.blocks; card++) {
        const int row = card / l.columns;
        draw_block(&l, card, cr, left + card % l.columns * block_width(&l),
                   top + row * block_height(&l));
    }
    wf_scoreboard board = {0};
    wf_scoreboard_set(&board, reels, page,
                      (wf_box){box.x + margin, top + l.rows * block_height(&l) + 8 * l.unit,
                               box.width - 2 * margin, l.charts - 8 * l.unit},
                      l.unit);
    wf_scoreboard_draw(&board, cr);
    wf_scoreboard_clear(&board);
}

wf_figure wf_sheet_figure(const wf_reels *reels)
{
    const wf_box suited = suited_size(reels);
    wf_figure figure = {.frames = 1, .fps = 1, .draw = draw_sheet, .subject = reels};
    wf_page_set_size(&figure, &reels->exhibit, suited.width, suited.height);
    return figure;
}
