/* The moving figure of some reels: a heading, a page of cards, and a timeline. A card is one
 * reel's tracks side by side, over a caption. */
#include "ui/plot/reel.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"

enum {
    CARDS_A_PAGE = 6,
    MARGIN = 32,
    HEADING = 72,
    TIMELINE = 72,
    CAPTION = 44,
    TRACK_GAP = 8,
    CARD_GAP = 32,
    MIN_WIDTH = 560,
};

/* A summary is slowed down until a page lasts this long. */
#define PAGE_SECONDS 2.5

typedef struct {
    int columns;
    int rows;
} grid;

static grid grid_of(const wf_reels *reels)
{
    const int cards = reels->count < CARDS_A_PAGE ? reels->count : CARDS_A_PAGE;
    const int rows = cards > 3 ? 2 : 1;
    return (grid){(cards + rows - 1) / rows, rows};
}

static bool is_summary(const wf_reels *reels)
{
    return reels->items[0].tag != NULL;
}

static int caption_height(const wf_reels *reels)
{
    return is_summary(reels) || reels->count > 1 ? CAPTION : 0;
}

/* The width and height of all that is not a tile. */
static int trim_across(const wf_reels *reels)
{
    const int columns = grid_of(reels).columns;
    return 2 * MARGIN + (columns - 1) * CARD_GAP + columns * (reels->tracks - 1) * TRACK_GAP;
}

static int trim_down(const wf_reels *reels)
{
    return HEADING + grid_of(reels).rows * caption_height(reels) +
           (reels->frames > 1 ? TIMELINE : MARGIN);
}

static void draw_heading(const wf_reels *reels, cairo_t *cr, wf_box box, int page, int64_t time)
{
    wf_phrase counter = {0};
    if (reels->count > CARDS_A_PAGE) {
        const int last = (int)wf_min_i64((page + 1) * CARDS_A_PAGE, reels->count);
        counter = wf_format("%s %d–%d of %d     ", is_summary(reels) ? "samples" : "pictures",
                            page * CARDS_A_PAGE + 1, last, reels->count);
    }
    if (reels->frames > 1)
        counter =
            wf_format("%sframe %" PRId64 " of %" PRId64, counter.text, time + 1, reels->frames);
    wf_box line = {box.x + MARGIN, box.y, box.width - 2 * MARGIN, HEADING};
    line.width -=
        wf_draw_text(cr, line, (wf_pen){16, WF_COLOR_FAINT, WF_ANCHOR_RIGHT}, counter.text);
    line.width -= CARD_GAP;
    wf_draw_text(cr, line, (wf_pen){20, WF_COLOR_INK, .bold = true}, reels->title);
}

static void draw_caption(const wf_reel *reel, int track, int64_t time, cairo_t *cr, wf_box line)
{
    wf_pen pen = {15, WF_COLOR_FAINT};
    if (!reel->tag) {
        wf_draw_text(cr, line, pen, reel->name);
        return;
    }
    if (track == WF_TRACK_TRUTH) {
        wf_draw_text(cr, line, pen, "truth");
        return;
    }
    const bool given = time < reel->inputs;
    pen.color = given ? WF_COLOR_INPUT_TEXT : WF_COLOR_PREDICTED_TEXT;
    const double taken = wf_draw_text(cr, line, pen, given ? "input" : "prediction") + TRACK_GAP;
    if (line.width - taken >= 4 * pen.size)
        wf_draw_text(cr, line, (wf_pen){15, WF_COLOR_INK, WF_ANCHOR_RIGHT},
                     wf_reel_score(reel, time).text);
}

static void draw_cards(const wf_reels *reels, cairo_t *cr, wf_box box, int page, int64_t time)
{
    const grid cards = grid_of(reels);
    const int tiles_across = cards.columns * reels->tracks;
    const double room_across = box.width - trim_across(reels);
    const double room_down = box.height - trim_down(reels);
    const double zoom =
        wf_reels_zoom_into(reels, room_across / tiles_across, room_down / cards.rows);
    const double width = wf_even((double)reels->width * zoom);
    const double height = wf_even((double)reels->height * zoom);
    const double left = wf_even(box.x + MARGIN + (room_across - tiles_across * width) / 2);
    const double top = wf_even(box.y + HEADING + (room_down - cards.rows * height) / 2);
    const double card_pitch = reels->tracks * (width + TRACK_GAP) - TRACK_GAP + CARD_GAP;

    for (int i = 0; i < CARDS_A_PAGE && page * CARDS_A_PAGE + i < reels->count; i++) {
        const wf_reel *reel = &reels->items[page * CARDS_A_PAGE + i];
        const int row = i / cards.columns;
        const double y = top + row * (height + caption_height(reels));
        for (int track = 0; track < reels->tracks && reel->tracks[track].count > 0; track++) {
            const double x = left + i % cards.columns * card_pitch + track * (width + TRACK_GAP);
            wf_reel_draw(reel, track, time, cr, x, y, zoom);
            if (caption_height(reels) > 0)
                draw_caption(reel, track, time, cr, (wf_box){x, y + height, width, 30});
        }
    }
}

/* A bar with one part for each frame, lit up to the current one. */
static void draw_timeline(const wf_reels *reels, cairo_t *cr, wf_box box, int64_t time)
{
    const wf_box bar = {box.x + MARGIN, wf_even(box.y + box.height - TIMELINE + 16),
                        box.width - 2 * MARGIN, 6};
    const double part = bar.width / (double)reels->frames;
    const double given = wf_even(part * (double)reels->inputs);
    const double played = wf_even(part * (double)(time + 1));
    wf_draw_box(cr, bar, WF_COLOR_RULE);
    wf_draw_box(cr, (wf_box){bar.x, bar.y, played, bar.height},
                is_summary(reels) ? WF_COLOR_PREDICTED_TEXT : WF_COLOR_FAINT);
    wf_draw_box(cr, (wf_box){bar.x, bar.y, fmin(given, played), bar.height}, WF_COLOR_INPUT_TEXT);
    for (int64_t t = 1; part >= 16 && t < reels->frames; t++)
        wf_draw_box(cr, (wf_box){bar.x + wf_even(part * (double)t) - 4, bar.y, 4, bar.height},
                    WF_COLOR_PAGE);
    if (!is_summary(reels))
        return;
    const double y = bar.y + bar.height + 4;
    wf_draw_text(cr, (wf_box){bar.x, y, given, 28}, (wf_pen){15, WF_COLOR_INPUT_TEXT},
                 "given to the model");
    wf_draw_text(cr, (wf_box){bar.x + given, y, bar.width - given, 28},
                 (wf_pen){15, WF_COLOR_PREDICTED_TEXT}, "predicted by the model");
}

static void draw_film(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    const wf_reels *reels = subject;
    const int64_t frame = view->frame;
    const int page = (int)(frame / reels->frames);
    const int64_t time = frame % reels->frames;
    draw_heading(reels, cr, box, page, time);
    draw_cards(reels, cr, box, page, time);
    if (reels->frames > 1)
        draw_timeline(reels, cr, box, time);
}

wf_figure wf_film_figure(const wf_reels *reels)
{
    const grid cards = grid_of(reels);
    const int tiles_across = cards.columns * reels->tracks;
    const double zoom = wf_reels_zoom_to(
        reels, fmin(512, 1152.0 / tiles_across / (cards.columns < 3 ? cards.rows : 1)));
    const double width = trim_across(reels) + tiles_across * wf_even((double)reels->width * zoom);
    const double height = trim_down(reels) + cards.rows * wf_even((double)reels->height * zoom);
    const bool slowed = is_summary(reels) || reels->frames == 1;
    return (wf_figure){
        .width = (int)fmin(fmax(width, MIN_WIDTH), WF_FIGURE_MAX_SIDE),
        .height = (int)fmin(height, WF_FIGURE_MAX_SIDE),
        .frames = reels->frames * ((reels->count + CARDS_A_PAGE - 1) / CARDS_A_PAGE),
        .fps = slowed ? fmin(reels->fps, (double)reels->frames / PAGE_SECONDS) : reels->fps,
        .draw = draw_film,
        .subject = reels,
    };
}
