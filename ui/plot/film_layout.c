#include "ui/plot/film_layout.h"

#include <math.h>

#include "ui/plot/scoreboard.h"

enum {
    MOST_CARDS = 4,
    FOOT = 52,
    CAPTION = 28,
    LANE_GAP = 8,
    CARD_GAP = 24,
    ROW_GAP = 20,     /* if there is room */
    LEAST_TILE = 160, /* pixels across, which a caption needs */
    LEAST_CHART_WIDTH = 300,
    MOST_CHART_WIDTH = 560,
    LEAST_CHART_HEIGHT = 200,
    MOST_CHART_HEIGHT = 300,
};

typedef enum { NO_CHARTS, CHARTS_BESIDE, CHARTS_BENEATH } chart_place;

static double above_height(const wf_reels *reels, double unit)
{
    return reels->maker_count > 1 ? wf_even(CAPTION * unit) : 0;
}

static double below_height(const wf_reels *reels, double unit)
{
    return reels->kind != WF_REEL_PLAIN || reels->cards > 1 ? wf_even(CAPTION * unit) : 0;
}

static double foot_height(const wf_reels *reels, double unit)
{
    const bool bare = reels->kind == WF_REEL_PLAIN && reels->frames * reels->moments.count == 1;
    return wf_even((bare ? WF_PAGE_MARGIN : FOOT) * unit);
}

/* The width of so many cards with tiles of a width. */
static double row_width(const wf_reels *reels, int columns, double tile, double unit)
{
    const double lane_gap = wf_even(LANE_GAP * unit);
    const double card_gap = wf_even(CARD_GAP * unit);
    return columns * (reels->lane_count * (tile + lane_gap) - lane_gap + card_gap) - card_gap;
}

static double row_height(const wf_reels *reels, double tile, double unit)
{
    return above_height(reels, unit) + tile + below_height(reels, unit);
}

/* The charts take what the cards leave, within limits, and both stand in the middle of the body. */
static void share_body(wf_film_layout *l, wf_box body, chart_place charts)
{
    const double gap = CARD_GAP * l->unit;
    wf_box both = l->cards;
    if (charts == CHARTS_BESIDE) {
        l->charts.width = fmin(body.width - both.width - gap, MOST_CHART_WIDTH * l->unit);
        l->charts.height = fmin(body.height - gap, 2.7 * LEAST_CHART_HEIGHT * l->unit);
        l->charts.height = fmax(l->charts.height, both.height - gap / 3);
        both.width += gap + l->charts.width;
    } else if (charts == CHARTS_BENEATH) {
        l->charts.width = body.width;
        l->charts.height = fmin(body.height - both.height - gap / 2, MOST_CHART_HEIGHT * l->unit);
        both.height += l->charts.height + gap / 2;
    }
    l->cards.x = 2 * floor((body.x + (body.width - both.width) / 2) / 2);
    l->cards.y = 2 * floor((body.y + (body.height - both.height) / 2) / 2);
    const bool beside = charts == CHARTS_BESIDE;
    l->charts.x = beside ? l->cards.x + l->cards.width + gap : body.x;
    l->charts.y = beside ? body.y + (body.height - l->charts.height - gap / 3) / 2
                         : l->cards.y + l->cards.height + gap / 6;
}

static wf_film_layout arrange(const wf_reels *reels, int cards, int columns, chart_place charts,
                              wf_box box, double unit)
{
    wf_film_layout l = {unit, columns, (cards + columns - 1) / columns};
    const double margin = wf_even(WF_PAGE_MARGIN * unit);
    const double heading = wf_even(WF_PAGE_HEADING * unit);
    const double foot = foot_height(reels, unit);
    const wf_box body = {box.x + margin, box.y + heading, box.width - 2 * margin,
                         box.height - heading - foot};
    l.foot = (wf_box){body.x, body.y + body.height, body.width, foot};
    const double across =
        body.width - (charts == CHARTS_BESIDE) * (LEAST_CHART_WIDTH + CARD_GAP) * unit;
    const double down = body.height - (charts == CHARTS_BENEATH) * LEAST_CHART_HEIGHT * unit;
    l.room.width = (across - row_width(reels, columns, 0, unit)) / (columns * reels->lane_count);
    l.room.height = down / l.rows - row_height(reels, 0, unit);
    l.cell = wf_tile_fit_all(reels, l.room.width, l.room.height, unit);
    if (reels->kind == WF_REEL_SUMMARY)
        l.cell.width =
            fmax(l.cell.width, fmin(2 * floor(l.room.width / 2), wf_even(LEAST_TILE * unit)));
    l.cards.width = row_width(reels, columns, l.cell.width, unit);
    l.cards.height = l.rows * row_height(reels, l.cell.height, unit);
    l.row_gap = fmin(2 * floor((down - l.cards.height) / l.rows / 2), wf_even(ROW_GAP * unit));
    l.row_gap = fmax(l.row_gap, 0);
    l.cards.height += (l.rows - 1) * l.row_gap;
    share_body(&l, body, charts);
    return l;
}

/* The one in which the pictures are largest; of equals, the one with the widest tiles. Charts are
 * cramped beneath, so that must gain more. */
static wf_film_layout best_layout(const wf_reels *reels, int cards, wf_box box, double unit)
{
    const bool scored = wf_reels_have_scores(reels);
    wf_film_layout best = {0};
    double best_merit = -1;
    for (chart_place charts = scored; charts <= (scored ? CHARTS_BENEATH : NO_CHARTS); charts++) {
        for (int columns = 1; columns <= cards; columns++) {
            const wf_film_layout l = arrange(reels, cards, columns, charts, box, unit);
            const double merit = l.cell.zoom * (charts == CHARTS_BENEATH ? 0.8 : 1);
            if (merit > best_merit || (merit == best_merit && l.cell.width > best.cell.width)) {
                best = l;
                best_merit = merit;
            }
        }
    }
    return best;
}

/* Without charts to take up the room that is left, the film ends where its cards do. */
static wf_film_format trim(const wf_reels *reels, wf_film_format format, const wf_film_layout *l)
{
    if (wf_reels_have_scores(reels))
        return format;
    format.width = l->cards.width + 2 * wf_even(WF_PAGE_MARGIN * format.unit);
    format.width = fmax(format.width, WF_PAGE_MIN_WIDTH * format.unit);
    format.height = l->cards.height + wf_even(WF_PAGE_HEADING * format.unit) + l->foot.height;
    return format;
}

/* The first size of slide on which the pictures are enlarged, with as many cards as stay large.
 * Pages are as full as each other: 6 cards are 3 and 3. */
wf_film_format wf_film_format_of(const wf_reels *reels)
{
    static const wf_film_format slides[] = {{0, 1280, 720, 1}, {0, 1920, 1080, 1.25}};
    const int most = (int)wf_min_i64(reels->cards, MOST_CARDS);
    const int fewest = reels->kind == WF_REEL_GRID ? (int)wf_min_i64(most, 2) : 1;
    wf_film_format format = {0};
    wf_film_layout l = {0};
    for (int i = 0; i < WF_COUNT(slides) && l.cell.zoom < 2; i++) {
        format = slides[i];
        const wf_box box = {0, 0, format.width, format.height};
        for (int cards = most; cards >= fewest; cards--) {
            const int64_t pages = reels->exhibit.glance ? 1 : wf_divide_up(reels->cards, cards);
            format.cards = (int)wf_min_i64(wf_divide_up(reels->cards, pages), cards);
            l = best_layout(reels, format.cards, box, format.unit);
            if (l.cell.zoom >= 2 && l.cell.width * l.cell.height >= 1.2 * LEAST_TILE * LEAST_TILE)
                break;
        }
    }
    return trim(reels, format, &l);
}

wf_film_layout wf_film_lay_out(const wf_reels *reels, const wf_film_format *format, wf_box box)
{
    const double unit = format->unit * wf_page_unit(format->width, format->height, box);
    return best_layout(reels, format->cards, box, unit);
}

/* A row that is not full stands in the middle, and so does a page. */
wf_film_place wf_film_place_of(const wf_film_layout *layout, const wf_reels *reels, wf_page page,
                               int card, int lane, const wf_reel *reel)
{
    const double unit = layout->unit;
    const wf_tile *cell = &layout->cell;
    const int row = card / layout->columns;
    const int rows = (page.count + layout->columns - 1) / layout->columns;
    const int in_row = (int)wf_min_i64(page.count - row * layout->columns, layout->columns);
    const double card_pitch = row_width(reels, 1, cell->width, unit) + wf_even(CARD_GAP * unit);
    const double x =
        layout->cards.x +
        wf_even((card % layout->columns + (layout->columns - in_row) / 2.0) * card_pitch) +
        lane * (cell->width + wf_even(LANE_GAP * unit));
    const double y =
        layout->cards.y + wf_even((row + (layout->rows - rows) / 2.0) *
                                  (row_height(reels, cell->height, unit) + layout->row_gap));
    wf_film_place place = {wf_tile_fit(reel, layout->room.width, layout->room.height, unit)};
    const double above = above_height(reels, unit);
    place.picture = (wf_box){x, y + above + 2 * floor((cell->height - place.tile.height) / 4),
                             place.tile.width, place.tile.height};
    place.above = (wf_box){x, y + above / 8, cell->width, above * 7 / 8};
    place.below =
        (wf_box){x, y + above + cell->height, cell->width, below_height(reels, unit) * 7 / 8};
    return place;
}
