#include "ui/plot/film_layout.h"

#include <math.h>

#include "ui/plot/scoreboard.h"

enum {
    FOOT = 52,
    LANE_GAP = 8,
    ROW_GAP = 20,     /* if there is room */
    LEAST_TILE = 160, /* pixels across, which a caption needs */
    MOST_CHART_HEIGHT = 280,
};

/* With an empty body. */
static wf_film_layout frame_of(const wf_reels *reels, wf_box box, double unit)
{
    const bool plain = reels->kind == WF_REEL_PLAIN;
    const bool grid = reels->kind == WF_REEL_GRID;
    const bool footless = plain && reels->frames * reels->moments.count == 1;
    const double caption = wf_even(WF_FILM_CAPTION * unit);
    const double margin = wf_even(WF_PAGE_MARGIN * unit);
    const double heading = wf_even(WF_PAGE_HEADING * unit);
    const double foot = footless ? margin : wf_even(FOOT * unit);
    const wf_box body = {box.x + margin, box.y + heading, box.width - 2 * margin,
                         box.height - heading - foot};
    return (wf_film_layout){
        .unit = unit,
        .above = grid || reels->maker_count > 1 ? caption : 0,
        .below = grid || (plain && reels->cards == 1) ? 0 : caption,
        .lane_gap = wf_even((grid ? WF_FILM_CARD_GAP : LANE_GAP) * unit),
        .lanes = reels->lane_count,
        .body = body,
        .foot = {body.x, body.y + body.height, body.width, foot},
    };
}

/* Clips, in cells that are all alike */

typedef enum { NO_CHARTS, CHARTS_BESIDE, CHARTS_BENEATH } chart_place;

typedef struct {
    int columns; /* of cards */
    int lanes;   /* in a row of a card */
    chart_place charts;
    /* What follows from those: */
    int rows;
    wf_tile_room room;
    wf_tile cell;
    double across; /* from one card to the next */
    double down;
    wf_box cards;
} table;

static table tabulate(const wf_film_layout *l, const wf_reels *reels, int cards, table t)
{
    const double gap = wf_even(WF_FILM_CARD_GAP * l->unit);
    const double width =
        l->body.width - (t.charts == CHARTS_BESIDE ? WF_LEAST_CHART_WIDTH * l->unit + gap : 0);
    const double height =
        l->body.height - (t.charts == CHARTS_BENEATH ? WF_LEAST_CHART_HEIGHT * l->unit : 0);
    const int tiers = (reels->lane_count + t.lanes - 1) / t.lanes;
    t.rows = (cards + t.columns - 1) / t.columns;
    t.room.width = ((width + gap) / t.columns - gap + l->lane_gap) / t.lanes - l->lane_gap;
    t.room.height = height / (t.rows * tiers) - l->above - l->below;
    t.room.unit = l->unit;
    t.cell = wf_tile_fit_all(reels, t.room);
    if (reels->kind == WF_REEL_SUMMARY)
        t.cell.width = fmax(t.cell.width, wf_even_below(fmin(t.room.width, LEAST_TILE * l->unit)));
    const double row_gap =
        wf_even_below(fmin(fmax(t.room.height - t.cell.height, 0), ROW_GAP * l->unit));
    t.across = t.lanes * (t.cell.width + l->lane_gap) - l->lane_gap + gap;
    t.down = tiers * (l->above + t.cell.height + l->below) + row_gap;
    t.cards = (wf_box){0, 0, t.columns * t.across - gap, t.rows * t.down - row_gap};
    return t;
}

/* Charts are cramped beneath the cards, so that must gain more. */
static double merit(const table *t)
{
    return t->cell.zoom * (t->charts == CHARTS_BENEATH ? 0.8 : 1);
}

/* Of equals, it is the one with the wider cells, up to what a caption needs. */
static table better(table a, table b, double unit)
{
    const bool wider =
        fmin(b.cell.width, LEAST_TILE * unit) > fmin(a.cell.width, LEAST_TILE * unit);
    return merit(&b) > merit(&a) || (merit(&b) == merit(&a) && wider) ? b : a;
}

/* The one in which the pictures are largest. A lone card with many lanes may take two rows, which
 * do not part a prediction from its own truth. */
static table best_table(const wf_film_layout *l, const wf_reels *reels, int cards)
{
    const bool scored = wf_reels_have_scores(reels);
    const int lanes = reels->lane_count;
    const int half = reels->truths_differ ? (lanes + 3) / 4 * 2 : (lanes + 1) / 2;
    table best = {.cell.zoom = -1};
    for (chart_place charts = scored; charts <= (scored ? CHARTS_BENEATH : NO_CHARTS); charts++) {
        for (int columns = 1; columns <= cards; columns++)
            best =
                better(best, tabulate(l, reels, cards, (table){columns, lanes, charts}), l->unit);
        if (cards == 1 && lanes > 3)
            best = better(best, tabulate(l, reels, cards, (table){1, half, charts}), l->unit);
    }
    return best;
}

/* The charts take what the cards leave, within limits, and both stand in the middle of the body. */
static void place_charts(wf_film_layout *l, table *t)
{
    const wf_box body = l->body;
    const double gap = WF_FILM_CARD_GAP * l->unit;
    l->width = t->cards.width;
    l->height = t->cards.height;
    if (t->charts == CHARTS_BESIDE) {
        l->charts.width = fmin(body.width - l->width - gap, WF_MOST_CHART_WIDTH * l->unit);
        l->charts.height = fmin(body.height - gap, 2 * MOST_CHART_HEIGHT * l->unit);
        l->width += gap + l->charts.width;
    } else if (t->charts == CHARTS_BENEATH) {
        l->charts.width = body.width;
        l->charts.height = fmin(body.height - l->height - gap / 2, MOST_CHART_HEIGHT * l->unit);
        l->height += gap / 2 + l->charts.height;
    }
    t->cards.x = wf_even_below(body.x + (body.width - l->width) / 2);
    t->cards.y = wf_even_below(body.y + (body.height - l->height) / 2);
    const bool beside = t->charts == CHARTS_BESIDE;
    l->charts.x = beside ? t->cards.x + t->cards.width + gap : body.x;
    l->charts.y = beside ? body.y + (body.height - l->charts.height - gap / 3) / 2
                         : t->cards.y + t->cards.height + gap / 6;
}

/* A row that is not full stands in the middle, and so does a page. */
static void place_clips(wf_film_layout *l, const wf_reels *reels, int cards, wf_page page)
{
    table t = best_table(l, reels, cards);
    place_charts(l, &t);
    l->zoom = t.cell.zoom;
    l->lanes = t.lanes;
    const int rows = (page.count + t.columns - 1) / t.columns;
    for (int card = 0; card < page.count; card++) {
        const int row = card / t.columns;
        const int in_row = (int)wf_min_i64(page.count - row * t.columns, t.columns);
        const double x = (card % t.columns + (t.columns - in_row) / 2.0) * t.across;
        const double y = (row + (t.rows - rows) / 2.0) * t.down + l->above;
        l->slots[card] = (wf_film_slot){
            {t.cards.x + wf_even(x), t.cards.y + wf_even(y), t.cell.width, t.cell.height}, t.room};
    }
}

static wf_film_layout lay_out(const wf_reels *reels, int cards, wf_page page, wf_box box,
                              double unit)
{
    wf_film_layout l = frame_of(reels, box, unit);
    if (reels->kind == WF_REEL_GRID)
        wf_pack_grids(&l, reels, page);
    else
        place_clips(&l, reels, cards, page);
    return l;
}

wf_film_layout wf_film_lay_out(const wf_reels *reels, const wf_film_format *format, wf_page page,
                               wf_box box)
{
    const double unit = format->unit * wf_page_unit(format->width, format->height, box);
    return lay_out(reels, format->cards, page, box, unit);
}

/* The format */

static wf_film_layout first_page(const wf_reels *reels, const wf_film_format *format)
{
    return lay_out(reels, format->cards, (wf_page){0, format->cards},
                   (wf_box){0, 0, format->width, format->height}, format->unit);
}

/* As many as stay large. Pages are as full as each other: 6 cards are 3 and 3. */
static void count_cards(const wf_reels *reels, wf_film_format *format)
{
    for (int most = WF_MOST_CARDS; most >= 1; most--) {
        const int64_t pages = reels->exhibit.glance ? 1 : wf_divide_up(reels->cards, most);
        format->cards = (int)wf_min_i64(wf_divide_up(reels->cards, pages), most);
        const wf_film_layout l = first_page(reels, format);
        const wf_box cell = l.slots[0].cell;
        if (reels->kind == WF_REEL_GRID ||
            (l.zoom >= 2 && cell.width >= LEAST_TILE &&
             cell.width * cell.height >= 1.2 * LEAST_TILE * LEAST_TILE))
            return;
    }
}

/* The first size of slide on which the pictures are enlarged. Only the charts of clips can take up
 * all the room that is left, so any other film ends where its content does. */
wf_film_format wf_film_format_of(const wf_reels *reels)
{
    static const wf_film_format slides[] = {{0, 1280, 720, 1}, {0, 1920, 1080, 1.25}};
    static const wf_film_format posters[] = {{0, 1440, 900, 1}, {0, 1920, 1200, 1.25}};
    const bool grid = reels->kind == WF_REEL_GRID;
    wf_film_format format = {0};
    wf_film_layout l = {0};
    for (int i = 0; i < WF_COUNT(slides) && l.zoom < 2; i++) {
        format = (grid ? posters : slides)[i];
        count_cards(reels, &format);
        l = first_page(reels, &format);
    }
    if (grid || !wf_reels_have_scores(reels)) {
        format.width = fmax(format.width - l.body.width + l.width, WF_PAGE_MIN_WIDTH * format.unit);
        format.height += l.height - l.body.height;
    }
    return format;
}

wf_film_place wf_film_place_of(const wf_film_layout *layout, int card, int lane,
                               const wf_reel *reel)
{
    wf_box cell = layout->slots[card].cell;
    const int tier = lane / layout->lanes;
    cell.x += lane % layout->lanes * (cell.width + layout->lane_gap);
    cell.y += tier * (layout->above + cell.height + layout->below);
    const wf_tile tile = wf_tile_fit(reel, layout->slots[card].room);
    const double indent = wf_tile_indent(&tile, reel);
    const double top = cell.y + wf_even_below((cell.height - tile.height) / 2);
    return (wf_film_place){
        tile,
        {cell.x, top, tile.width, tile.height},
        {cell.x + indent, top - layout->above * 7 / 8, cell.width - indent, layout->above * 7 / 8},
        {cell.x, top + tile.height, cell.width, layout->below * 7 / 8},
    };
}
