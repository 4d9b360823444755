/* The still figure of some reels. Each is a block, with a row for each track and a column for each
 * of a few frames. */
#include "ui/plot/reel.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"

enum {
    MAX_BLOCKS = 4,
    MAX_FRAMES = 6,
    MARGIN = 32,
    HEADING = 64,
    FRAME_LABEL = 32,
    TRACK_LABEL = 96,
    TILE_GAP = 6,
    BLOCK_GAP = 32,
    MIN_WIDTH = 560,
};

typedef struct {
    int blocks;
    int columns; /* of blocks */
    int rows;
    int frames;      /* in a block */
    int label;       /* the width left of the blocks */
    int trim_across; /* the width and height of all that is not a tile */
    int trim_down;
} layout;

static layout layout_of(const wf_reels *reels)
{
    layout l = {
        .blocks = (int)wf_min_i64(reels->count, MAX_BLOCKS),
        .frames = (int)wf_min_i64(reels->frames, MAX_FRAMES),
        .label = reels->items[0].tag ? TRACK_LABEL : 0,
    };
    l.columns = l.blocks > 2 ? 2 : 1;
    l.rows = (l.blocks + l.columns - 1) / l.columns;
    l.trim_across =
        2 * MARGIN + l.label + (l.columns - 1) * BLOCK_GAP + l.columns * (l.frames - 1) * TILE_GAP;
    l.trim_down = HEADING + MARGIN + (l.rows - 1) * TILE_GAP * 2 +
                  l.rows * (FRAME_LABEL + (reels->tracks - 1) * TILE_GAP);
    return l;
}

/* Frames are evenly spaced, from the first to the last. */
static int64_t frame_in_column(const wf_reels *reels, const layout *l, int column)
{
    return l->frames > 1 ? column * (reels->frames - 1) / (l->frames - 1) : 0;
}

static void draw_frame_label(const wf_reel *reel, int64_t frame, cairo_t *cr, wf_box line)
{
    const bool still = reel->tracks[WF_TRACK_SHOWN].count == 1;
    if (!reel->tag) {
        const wf_phrase number = wf_format("frame %" PRId64, frame + 1);
        wf_draw_text(cr, line, (wf_pen){14, WF_COLOR_FAINT}, still ? reel->name : number.text);
    } else if (frame < reel->inputs) {
        wf_draw_text(cr, line, (wf_pen){14, WF_COLOR_INPUT_TEXT},
                     wf_format("input %" PRId64, frame + 1).text);
    } else {
        wf_draw_text(cr, line, (wf_pen){14, WF_COLOR_PREDICTED_TEXT},
                     wf_format("+%" PRId64, frame - reel->inputs + 1).text);
        wf_draw_text(cr, line, (wf_pen){14, WF_COLOR_FAINT, WF_ANCHOR_RIGHT},
                     wf_reel_score(reel, frame).text);
    }
}

/* `tile` is the block's first. */
static void draw_block(const wf_reels *reels, const wf_reel *reel, cairo_t *cr, wf_box tile,
                       double zoom)
{
    const layout l = layout_of(reels);
    for (int column = 0; column < l.frames; column++) {
        const int64_t frame = frame_in_column(reels, &l, column);
        const double x = tile.x + column * (tile.width + TILE_GAP);
        if (frame < reel->tracks[WF_TRACK_SHOWN].count)
            draw_frame_label(reel, frame, cr,
                             (wf_box){x, tile.y - FRAME_LABEL + 4, tile.width, FRAME_LABEL - 4});
        for (int track = 0; track < reels->tracks; track++)
            if (frame < reel->tracks[track].count)
                wf_reel_draw(reel, track, frame, cr, x, tile.y + track * (tile.height + TILE_GAP),
                             zoom);
    }
}

static void draw_sheet(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    static const char *const track_names[WF_TRACKS] = {"prediction", "truth"};
    (void)view;
    const wf_reels *reels = subject;
    const layout l = layout_of(reels);
    const double zoom =
        wf_reels_zoom_into(reels, (box.width - l.trim_across) / (l.columns * l.frames),
                           (box.height - l.trim_down) / (l.rows * reels->tracks));
    wf_box tile = {0, 0, wf_even((double)reels->width * zoom),
                   wf_even((double)reels->height * zoom)};
    const double pitch_across = l.frames * (tile.width + TILE_GAP) - TILE_GAP + BLOCK_GAP;
    const double pitch_down = FRAME_LABEL + reels->tracks * (tile.height + TILE_GAP) + TILE_GAP;

    wf_draw_text(cr, (wf_box){box.x + MARGIN, box.y + 8, box.width - 2 * MARGIN, HEADING - 8},
                 (wf_pen){20, WF_COLOR_INK, .bold = true}, reels->title);
    for (int i = 0; i < l.blocks; i++) {
        const int row = i / l.columns;
        tile.x = box.x + MARGIN + l.label + i % l.columns * pitch_across;
        tile.y = box.y + HEADING + FRAME_LABEL + row * pitch_down;
        draw_block(reels, &reels->items[i], cr, tile, zoom);
        for (int track = 0; i % l.columns == 0 && track < WF_TRACKS && track < reels->tracks;
             track++)
            wf_draw_text(cr,
                         (wf_box){box.x + MARGIN, tile.y + track * (tile.height + TILE_GAP),
                                  l.label, tile.height},
                         (wf_pen){15, WF_COLOR_INK}, track_names[track]);
    }
}

wf_figure wf_sheet_figure(const wf_reels *reels)
{
    const layout l = layout_of(reels);
    const int tiles_across = l.columns * l.frames;
    const double zoom = wf_reels_zoom_to(reels, fmin(512, 1280.0 / tiles_across));
    const double width = l.trim_across + tiles_across * wf_even((double)reels->width * zoom);
    const double height =
        l.trim_down + l.rows * reels->tracks * wf_even((double)reels->height * zoom);
    return (wf_figure){
        .width = (int)fmin(fmax(width, MIN_WIDTH), WF_FIGURE_MAX_SIDE),
        .height = (int)fmin(height, WF_FIGURE_MAX_SIDE),
        .frames = 1,
        .fps = 1,
        .draw = draw_sheet,
        .subject = reels,
    };
}
