#include "ui/plot/reel.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/media/border.h"

/* Details come from a store, which may be damaged: what is missing reads as "" or 0. */
static const char *detail_text(const wf_media *item, const char *key)
{
    const char *text = json_string_value(json_object_get(item->details, key));
    return text ? text : "";
}

static int64_t detail_integer(const wf_media *item, const char *key)
{
    return json_integer_value(json_object_get(item->details, key));
}

static bool has_role(const wf_media *item, const char *role)
{
    return item->kind == WF_MEDIA_CLIP && wf_same(detail_text(item, "role"), role);
}

static bool view_pixels(const wf_media *item, wf_frames *frames, wf_error *err)
{
    if (wf_frames_of(item->data, frames, err) && wf_frames_check_visible(frames, err))
        return true;
    wf_error_prefix(err, "cannot show '%s'", item->name);
    return false;
}

static bool read_sample(wf_reel *reel, const wf_media *item, const wf_exhibit *exhibit,
                        wf_error *err)
{
    const double percent = json_number_value(json_object_get(item->details, "border_percent"));
    reel->tag = detail_text(item, "tag");
    reel->sample = wf_min_i64(detail_integer(item, "sample"), INT32_MAX);
    reel->inputs = wf_min_i64(wf_max_i64(detail_integer(item, "inputs"), 0),
                              reel->tracks[WF_TRACK_SHOWN].count);
    reel->border_percent = fmin(fmax(percent, 0), 100);
    reel->psnr = json_object_get(item->details, "psnr");
    for (int i = 0; i < exhibit->count; i++) {
        const wf_media *other = &exhibit->items[i];
        if (has_role(other, "truth") && wf_same(detail_text(other, "tag"), reel->tag) &&
            detail_integer(other, "sample") == reel->sample)
            return view_pixels(other, &reel->tracks[WF_TRACK_TRUTH], err);
    }
    return true;
}

static void take_measure(wf_reels *reels, const wf_reel *reel)
{
    for (int t = 0; t < WF_TRACKS && reel->tracks[t].count > 0; t++) {
        reels->tracks = t < reels->tracks ? reels->tracks : t + 1;
        reels->frames = wf_max_i64(reels->frames, reel->tracks[t].count);
        reels->width = wf_max_i64(reels->width, reel->tracks[t].width);
        reels->height = wf_max_i64(reels->height, reel->tracks[t].height);
    }
    reels->inputs = wf_max_i64(reels->inputs, reel->inputs);
}

static bool add_reel(wf_reels *reels, const wf_media *item, const wf_exhibit *exhibit,
                     wf_error *err)
{
    wf_reel *reel = &reels->items[reels->count++];
    reel->name = item->name;
    if (!view_pixels(item, &reel->tracks[WF_TRACK_SHOWN], err))
        return false;
    if (has_role(item, "output") && !read_sample(reel, item, exhibit, err))
        return false;
    take_measure(reels, reel);
    if (item->kind == WF_MEDIA_CLIP && item->fps >= 0.001 && item->fps <= 1000)
        reels->fps = fmax(reels->fps, item->fps);
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const wf_reel *)a)->name, ((const wf_reel *)b)->name);
}

bool wf_reels_gather(wf_reels *reels, const wf_exhibit *exhibit, wf_error *err)
{
    *reels = (wf_reels){.title = exhibit->title ? exhibit->title : ""};
    if (!wf_exhibit_has_pictures(exhibit))
        return wf_fail(err, "there is no clip or image to show");
    bool has_summary = false;
    for (int i = 0; i < exhibit->count; i++)
        has_summary |= has_role(&exhibit->items[i], "output");

    reels->items = wf_alloc_array(exhibit->count, sizeof *reels->items, err);
    if (!reels->items)
        return false;
    for (int i = 0; i < exhibit->count; i++) {
        const wf_media *item = &exhibit->items[i];
        const bool wanted = has_summary ? has_role(item, "output") : item->kind != WF_MEDIA_TEXT;
        if (wanted && !add_reel(reels, item, exhibit, err)) {
            wf_reels_clear(reels);
            return false;
        }
    }
    if (reels->fps == 0)
        reels->fps = WF_USUAL_FPS;
    qsort(reels->items, (size_t)reels->count, sizeof *reels->items, by_name);
    return true;
}

void wf_reels_clear(wf_reels *reels)
{
    free(reels->items);
    *reels = (wf_reels){0};
}

double wf_reels_zoom_to(const wf_reels *reels, double side)
{
    return fmax(1, 2 * floor(side / 2 / (double)wf_max_i64(reels->width, reels->height)));
}

double wf_reels_zoom_into(const wf_reels *reels, double width, double height)
{
    const double zoom = fmin(width / (double)reels->width, height / (double)reels->height);
    return zoom >= 1 ? floor(zoom) : fmax(zoom, 0);
}

double wf_even(double pixels)
{
    return 2 * ceil(pixels / 2);
}

void wf_reel_draw(const wf_reel *reel, int track, int64_t frame, cairo_t *cr, double x, double y,
                  double zoom)
{
    const wf_frames *frames = &reel->tracks[track];
    if (frames->count == 0)
        return;
    const wf_frames shown = wf_frames_slice(frames, wf_min_i64(frame, frames->count - 1), 1);
    const wf_box box = {wf_even(x), wf_even(y), round((double)shown.width * zoom),
                        round((double)shown.height * zoom)};
    wf_draw_frame(cr, box, &shown);
    /* The stored border is only a tint, which white and grey frames hide: paint over it. */
    wf_draw_border(cr, box,
                   ceil(zoom * (double)wf_border_thickness(reel->border_percent, shown.width)),
                   ceil(zoom * (double)wf_border_thickness(reel->border_percent, shown.height)),
                   frame < reel->inputs ? WF_COLOR_INPUT : WF_COLOR_PREDICTED);
}

wf_phrase wf_reel_score(const wf_reel *reel, int64_t frame)
{
    const json_t *score =
        frame < reel->inputs ? NULL : json_array_get(reel->psnr, (size_t)(frame - reel->inputs));
    return json_is_number(score) ? wf_format("%.1f dB", json_number_value(score)) : (wf_phrase){0};
}
