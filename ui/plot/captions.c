#include "ui/plot/captions.h"

#include <inttypes.h>
#include <math.h>

enum { SWATCH = 12, KEY_GAP = 28 };

#define DOT "  ·  "

/* Letters shrink only once the pictures have given way a little. */
double wf_page_unit(double width, double height, wf_box box)
{
    const double ratio = fmin(box.width / width, box.height / height);
    return ratio >= 1 ? ratio : fmin(1.25 * ratio, 1);
}

void wf_page_set_size(wf_figure *figure, const wf_exhibit *exhibit, double width, double height)
{
    figure->width = (int)fmin(wf_even(width), WF_FIGURE_MAX_SIDE);
    figure->height = (int)fmin(wf_even(height), WF_FIGURE_MAX_SIDE);
    wf_figure_resize(figure, exhibit->width, exhibit->height);
}

static void add_remark(wf_text *line, const char *joint, const char *remark)
{
    if (remark && *remark)
        wf_text_add(line, "%s%s", line->length > 0 ? joint : "", remark);
}

/* Of a frame, or of an image of a grid. */
static wf_phrase size_of(const wf_reel *reel)
{
    const wf_frames *frames = &reel->tracks[WF_TRACK_SHOWN];
    const bool grid = reel->kind == WF_REEL_GRID;
    return wf_format("%" PRId64 "x%" PRId64 " pixels", grid ? reel->mosaic.width : frames->width,
                     grid ? reel->mosaic.height : frames->height);
}

static wf_phrase size_text(const wf_reels *reels)
{
    if (reels->kind == WF_REEL_PLAIN || reels->kind == WF_REEL_GAME)
        return (wf_phrase){0};
    for (int i = 1; i < reels->count; i++)
        if (!wf_same(size_of(&reels->items[i]).text, size_of(reels->items).text))
            return wf_format("different sizes");
    return size_of(reels->items);
}

static wf_phrase page_text(const wf_reels *reels, wf_page page)
{
    const bool samples = reels->kind == WF_REEL_SUMMARY;
    if (page.count == reels->cards)
        return samples && page.count > 1 ? wf_format("%d samples", page.count) : (wf_phrase){0};
    if (samples &&
        reels->items[reels->count - 1].sample + 1 != reels->cards) /* Some are left out. */
        return wf_format("%d of %d samples", page.count, reels->cards);
    const char *noun = samples ? "sample" : "picture";
    if (page.count == 1)
        return wf_format("%s %d of %d", noun, page.first + 1, reels->cards);
    return wf_format("%ss %d–%d of %d", noun, page.first + 1, page.first + page.count,
                     reels->cards);
}

static double rate_of(const wf_reel *reel)
{
    return reel->item->fps;
}

static double length_of(const wf_reel *reel)
{
    return (double)reel->tracks[WF_TRACK_SHOWN].count;
}

static bool makers_differ(const wf_reels *reels, double (*measure)(const wf_reel *))
{
    for (int i = 1; reels->kind == WF_REEL_SUMMARY && i < reels->count; i++)
        if (reels->items[i].maker != reels->items->maker &&
            measure(&reels->items[i]) != measure(reels->items))
            return true;
    return false;
}

void wf_text_add_remarks(wf_text *line, const char *joint, const wf_reels *reels)
{
    add_remark(line, joint, size_text(reels).text);
    add_remark(line, joint, makers_differ(reels, length_of) ? "different lengths" : "");
    add_remark(line, joint, makers_differ(reels, rate_of) ? "different rates" : "");
    add_remark(line, joint,
               reels->truths_differ ? "different clips, so each has its own truth" : "");
    add_remark(line, joint, reels->exhibit.note);
}

void wf_draw_title(const char *title, const char *remarks, double spare, cairo_t *cr, wf_box box,
                   double unit)
{
    const wf_box line = {box.x + WF_PAGE_MARGIN * unit, box.y + 16 * unit,
                         box.width - 2 * WF_PAGE_MARGIN * unit, 28 * unit};
    wf_draw_text(cr, (wf_box){line.x, line.y, line.width - spare, line.height},
                 (wf_pen){21 * unit, WF_COLOR_INK, .bold = true}, title);
    wf_draw_text(cr, (wf_box){line.x, line.y + line.height, line.width, 20 * unit},
                 (wf_pen){14 * unit, WF_COLOR_FAINT}, remarks);
}

void wf_draw_heading(const wf_reels *reels, wf_page page, const char *remark, double spare,
                     cairo_t *cr, wf_box box, double unit)
{
    wf_text remarks = {0};
    add_remark(&remarks, DOT, page_text(reels, page).text);
    wf_text_add_remarks(&remarks, DOT, reels);
    add_remark(&remarks, DOT, remark);
    wf_draw_title(reels->exhibit.title ? reels->exhibit.title : "", wf_text_string(&remarks), spare,
                  cr, box, unit);
    wf_text_clear(&remarks);
}

void wf_draw_step(const wf_reels *reels, int moment, cairo_t *cr, wf_box box, double unit)
{
    const double margin = wf_even(WF_PAGE_MARGIN * unit);
    wf_draw_text(cr, (wf_box){box.x + margin, box.y + 16 * unit, box.width - 2 * margin, 28 * unit},
                 (wf_pen){21 * unit, WF_COLOR_INK, WF_ANCHOR_RIGHT, .bold = true},
                 wf_format("step %s", wf_format_count(reels->moments.items[moment]).text).text);
}

double wf_draw_border_key(cairo_t *cr, wf_box line, double unit, bool given, const char *text)
{
    const wf_pen pen = {WF_LABEL_SIZE * unit,
                        given ? WF_COLOR_INPUT_TEXT : WF_COLOR_PREDICTED_TEXT};
    const double side = wf_even(SWATCH * unit);
    const double indent = side + 8 * unit;
    wf_draw_border(
        cr, (wf_box){wf_even(line.x), wf_even(line.y + (line.height - side) / 2), side, side}, 2, 2,
        given ? WF_COLOR_INPUT : WF_COLOR_PREDICTED);
    line.x += indent;
    line.width -= indent;
    return indent + wf_draw_text(cr, line, pen, text) + KEY_GAP * unit;
}

wf_phrase wf_psnr_text(const wf_reel *reel, int64_t frame)
{
    const double score = wf_reel_score(reel, "psnr", frame - reel->inputs);
    return isfinite(score) ? wf_format("%.1f dB", score) : (wf_phrase){0};
}
