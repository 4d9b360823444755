/* Grids are stacked in columns, and the chart goes in the room that the last column or card has
 * left. */
#include "ui/plot/film_layout.h"

#include <math.h>

#include "ui/plot/scoreboard.h"

enum { LARGEST_IMAGE = 224 }; /* pixels a side */

#define LEAST_ZOOM 0.02
#define FOLDED_LETTERS 0.8 /* A fold doubles the labels. */

/* What holds each maker's grid at that zoom. */
static wf_tile_room room_for(const wf_reels *reels, int card, double zoom, wf_tile_room room)
{
    for (const wf_reel *reel = reels->items; reel < reels->items + reels->count; reel++) {
        if (reel->card != card)
            continue;
        const wf_tile tile = wf_tile_at(reel, zoom, room);
        room.width = fmax(room.width, tile.width);
        room.height = fmax(room.height, tile.height);
    }
    return room;
}

/* Right of a last card that is narrower than one above it. Tells whether there is room. */
static bool tuck_chart(wf_film_layout *l, wf_box last)
{
    const double gap = WF_FILM_CARD_GAP * l->unit;
    const double left = last.x + last.width + gap;
    const double top = last.y + gap / 4;
    const double least = WF_LEAST_CHART_HEIGHT * l->unit;
    if (l->width - left < WF_LEAST_CHART_WIDTH * l->unit)
        return false;
    l->height = fmax(l->height, fmax(fmin(top + 1.5 * least, l->body.height), top + least));
    l->charts = (wf_box){left, top, l->width - left, l->height - top - gap / 4};
    return true;
}

static void add_chart(wf_film_layout *l, wf_box column, wf_box last)
{
    const double gap = WF_FILM_CARD_GAP * l->unit;
    const double least = WF_LEAST_CHART_HEIGHT * l->unit;
    if (l->height - column.height - gap >= least &&
        column.width >= WF_LEAST_CHART_WIDTH * l->unit) {
        l->charts = (wf_box){column.x, column.height + gap / 2, column.width,
                             l->height - column.height - gap};
        return;
    }
    if (tuck_chart(l, last))
        return;
    const double width = fmin(l->body.width - l->width - gap, WF_MOST_CHART_WIDTH * l->unit);
    l->height = fmax(l->height, 1.5 * least);
    l->charts = (wf_box){l->width + gap, 0, fmax(width, WF_LEAST_CHART_WIDTH * l->unit),
                         fmin(l->height - gap / 2, 2.5 * least)};
    l->width += gap + l->charts.width;
}

/* From (0, 0). Tells whether it fits the body. */
static bool pack(wf_film_layout *l, const wf_reels *reels, wf_page page, double zoom, bool folded)
{
    const double gap = wf_even(WF_FILM_CARD_GAP * l->unit);
    const double skirt = wf_even(gap / 3);
    const wf_tile_room empty = {0, 0, (folded ? FOLDED_LETTERS : 1) * l->unit, folded};
    wf_box column = {0};
    wf_box last = {0};
    l->zoom = zoom;
    l->height = 0;
    for (int i = 0; i < page.count; i++) {
        const wf_tile_room room = room_for(reels, page.first + i, zoom, empty);
        const double height = l->above + room.height + skirt;
        /* A card that would make the whole taller goes beside it, unless it is folded to be wide.
         */
        const bool wide = folded || reels->lane_count > 1;
        if (i > 0 && column.height + height > (wide ? l->body.height : l->height))
            column = (wf_box){column.x + column.width + gap};
        l->slots[i] =
            (wf_film_slot){{column.x, column.height + l->above, room.width, room.height}, room};
        last = (wf_box){column.x, column.height,
                        reels->lane_count * (room.width + l->lane_gap) - l->lane_gap, height};
        column.width = fmax(column.width, last.width);
        column.height += height;
        l->height = fmax(l->height, column.height);
    }
    l->width = column.x + column.width;
    if (wf_reels_have_scores(reels))
        add_chart(l, column, last);
    else if (last.y > 0) /* It is centred under those above it. */
        l->slots[page.count - 1].cell.x += wf_even_below((column.width - last.width) / 2);
    return l->width <= l->body.width && l->height <= l->body.height;
}

static double next_zoom(double zoom)
{
    return zoom > 1 ? wf_grid_zoom(zoom - 0.25) : 0.8 * zoom;
}

void wf_pack_grids(wf_film_layout *layout, const wf_reels *reels, wf_page page)
{
    const wf_mosaic *first = &reels->items->mosaic;
    const double side = (double)wf_max_i64(first->width, first->height);
    double zoom = fmax(wf_even_below(LARGEST_IMAGE * layout->unit / side), 2);
    while (!pack(layout, reels, page, zoom, false) && !pack(layout, reels, page, zoom, true) &&
           zoom > LEAST_ZOOM)
        zoom = next_zoom(zoom);
    const double x = wf_even_below(layout->body.x + (layout->body.width - layout->width) / 2);
    const double y = wf_even_below(layout->body.y + (layout->body.height - layout->height) / 2);
    for (int i = 0; i < page.count; i++) {
        layout->slots[i].cell.x += x;
        layout->slots[i].cell.y += y;
    }
    layout->charts.x += x;
    layout->charts.y += y;
}
