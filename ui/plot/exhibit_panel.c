/* The panel of an exhibit: its film, or in a terminal a few of its frames. */
#include "ui/plot/panel.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ui/plot/captions.h"
#include "ui/plot/film.h"
#include "ui/plot/game_reel.h"
#include "ui/plot/print.h"

enum { FRAMES_PRINTED = 4, CARDS_PRINTED = 2, ROWS_FOR_SEVERAL = 20 };

/* An exhibit, as it is read back from a panel. */
typedef struct {
    wf_media *items;
    const char **makers;
    wf_film *film;
} showing;

static void close_showing(showing *s)
{
    wf_film_free(s->film);
    free(s->items);
    free(s->makers);
}

static bool open_showing(showing *s, const wf_panel *panel, wf_error *err)
{
    const json_t *json = panel->json;
    const int count = (int)wf_member_count(json, "media");
    *s = (showing){wf_alloc_array(count, sizeof *s->items, err),
                   wf_alloc_array(count, sizeof *s->makers, err)};
    for (int i = 0; s->items && s->makers && i < count; i++) {
        const json_t *item = json_array_get(json_object_get(json, "media"), (size_t)i);
        s->makers[i] = wf_member_text(item, "maker");
        s->items[i] = (wf_media){.name = wf_member_text(item, "name"),
                                 .step = json_integer_value(json_object_get(item, "step")),
                                 .kind = (wf_media_kind)wf_member_number(item, "kind"),
                                 .data = wf_member_tensor(panel, item, "data"),
                                 .fps = wf_member_number(item, "fps"),
                                 .details = json_object_get(item, "details")};
    }
    const wf_exhibit exhibit = {.title = wf_member_text(json, "heading"),
                                .items = s->items,
                                .count = count,
                                .note = wf_member_text(json, "note"),
                                .makers = s->makers,
                                .timeline = wf_member_flag(json, "timeline"),
                                .glance = wf_member_flag(json, "glance"),
                                .fps = wf_member_number(json, "fps")};
    if (s->items && s->makers)
        s->film = wf_film_open(&exhibit, err);
    if (!s->film)
        close_showing(s);
    return s->film != NULL;
}

void wf_plot_add_exhibit(wf_plot *plot, const wf_exhibit *exhibit)
{
    json_t *panel = wf_plot_add_panel(plot, &wf_exhibit_panel, NULL);
    wf_plot_set(plot, panel, "heading", wf_plot_string(exhibit->title));
    wf_plot_set(plot, panel, "note", wf_plot_string(exhibit->note));
    wf_plot_set(plot, panel, "timeline", json_boolean(exhibit->timeline));
    wf_plot_set(plot, panel, "glance", json_boolean(exhibit->glance));
    wf_plot_set(plot, panel, "fps", json_real(exhibit->fps));
    for (int i = 0; i < exhibit->count; i++) {
        const wf_media *item = &exhibit->items[i];
        if (item->kind == WF_MEDIA_TEXT)
            continue;
        wf_tensor *pixels = wf_exhibit_pixels(exhibit, i, &plot->error);
        if (!pixels)
            return;
        /* clang-format off */
        wf_plot_append(plot, panel, "media", json_pack("{so so sI si so sf sO*}",
            "name", wf_plot_string(item->name),
            "maker", wf_plot_string(exhibit->makers ? exhibit->makers[i] : ""),
            "step", (json_int_t)item->step,
            "kind", item->kind,
            "data", wf_plot_keep(plot, pixels),
            "fps", item->fps,
            "details", item->details));
        /* clang-format on */
    }
    showing s;
    if (plot->error.status != WF_OK ||
        !open_showing(&s, &(wf_panel){.json = panel, .data = &plot->data}, &plot->error))
        return;
    wf_figure size = wf_film_figure(s.film);
    wf_figure_resize(&size, exhibit->width, exhibit->height);
    if (exhibit->width > 0)
        wf_plot_set_size(plot, size.width, size.height);
    close_showing(&s);
}

static void measure_exhibit(const wf_panel *panel, wf_figure *figure)
{
    showing s;
    wf_error ignored;
    if (!open_showing(&s, panel, &ignored))
        return;
    const wf_figure film = wf_film_figure(s.film);
    *figure = (wf_figure){film.width, film.height, film.frames, film.fps, .repeats = film.repeats};
    close_showing(&s);
}

static void draw_exhibit(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    showing s;
    wf_error ignored;
    if (!open_showing(&s, panel, &ignored))
        return;
    const wf_figure film = wf_film_figure(s.film);
    wf_figure_draw(&film, cr, box, &(wf_viewpoint){.frame = panel->view->frame % film.frames},
                   &ignored);
    close_showing(&s);
}

/* In a terminal */

static void print_line(wf_text *out, const wf_terminal *terminal, wf_text *line)
{
    wf_print_fitting(out, terminal, wf_text_string(line), terminal->columns);
    wf_text_add(out, "\n");
    wf_text_clear(line);
}

/* Evenly spaced from the first to the last. */
static int64_t frame_printed(const wf_frames *track, int64_t place)
{
    return place * (track->count - 1) / wf_max_i64(wf_min_i64(track->count, FRAMES_PRINTED) - 1, 1);
}

/* The first of several rows, if there are enough of those, since each may be of another class. */
static int64_t image_printed(const wf_mosaic *m, int64_t place, int64_t count)
{
    return m->given_rows == 0 && m->rows >= count ? place * m->rows / count * m->columns : place;
}

/* How a track's frames or images lie across a terminal, with borders of one pixel. */
typedef struct {
    wf_tile tile;
    double pitch;
    double height;
    int64_t count;
} band;

/* Frames shrink until they fit, and images are left for another band. */
static band band_of(const wf_terminal *terminal, const wf_reel *reel, int track, int64_t wanted)
{
    const wf_frames *frames = &reel->tracks[track];
    const bool grid = reel->kind == WF_REEL_GRID;
    const double width = (double)(grid ? reel->mosaic.width : frames->width);
    const double height = (double)(grid ? reel->mosaic.height : frames->height);
    const double border = reel->kind != WF_REEL_PLAIN && reel->kind != WF_REEL_GAME;
    const double trim = 2 * border + 1;
    const double most = fmax(2.0 * terminal->rows - 2 * border, 1) / height;
    const double abreast = floor(terminal->columns / (width * fmin(most, 1) + trim));
    const int64_t count = grid ? wf_min_i64(wanted, (int64_t)fmax(abreast, 1)) : wanted;
    const double zoom = fmin(most, fmax(terminal->columns / (double)count - trim, 1) / width);
    const wf_tile tile = {zoom >= 1 ? floor(zoom) : zoom, .border = border};
    return (band){tile, fmax(floor(width * tile.zoom), 1) + trim,
                  fmax(floor(height * tile.zoom), 1) + 2 * border, count};
}

/* A grid's images from `first` on, or if that is negative a choice of its images or frames. */
static void print_band(wf_text *out, const wf_terminal *terminal, const wf_reel *reel, int track,
                       band b, int64_t first)
{
    const bool grid = reel->kind == WF_REEL_GRID;
    const int rows = (int)ceil(b.height / 2);
    cairo_t *cr = wf_blocks_new((int)fmin((double)b.count * b.pitch - 1, terminal->columns), rows);
    for (int64_t i = 0; i < b.count; i++) {
        const int64_t frame = grid ? 0 : frame_printed(&reel->tracks[track], i);
        const int64_t chosen = grid ? image_printed(&reel->mosaic, i, b.count) : 0;
        wf_tile_draw_image(&b.tile, reel, track, frame, first < 0 ? chosen : first + i, cr,
                           (wf_box){(double)i * b.pitch, 0, b.pitch - 1, b.height});
    }
    for (int row = 0; row < rows; row++) {
        wf_print_blocks(out, terminal, cr, row);
        wf_text_add(out, "\n");
    }
    cairo_destroy(cr);
}

static void print_choice(wf_text *out, const wf_terminal *terminal, const wf_reel *reel, int track)
{
    const int64_t wanted = reel->kind == WF_REEL_GRID
                               ? reel->mosaic.count
                               : wf_min_i64(reel->tracks[track].count, FRAMES_PRINTED);
    print_band(out, terminal, reel, track, band_of(terminal, reel, track, wanted), -1);
}

/* Each row comes under its label, in as many bands as it takes. */
static void print_grid(wf_text *out, const wf_terminal *terminal, const wf_reel *reel)
{
    const wf_mosaic *m = &reel->mosaic;
    const band full = band_of(terminal, reel, WF_TRACK_SHOWN, m->columns);
    for (int64_t row = 0; row < m->rows; row++) {
        const int64_t end = wf_min_i64((row + 1) * m->columns, m->count);
        wf_text label = {0};
        json_t *clean = wf_plot_string(wf_member_text_at(reel->item->details, "labels", row));
        wf_text_add(&label, "%s", clean ? json_string_value(clean) : "");
        json_decref(clean);
        if (label.length > 0)
            print_line(out, terminal, &label);
        wf_text_clear(&label);
        for (int64_t first = row * m->columns; first < end; first += full.count) {
            band part = full;
            part.count = wf_min_i64(full.count, end - first);
            print_band(out, terminal, reel, WF_TRACK_SHOWN, part, first);
        }
    }
}

static void describe(wf_text *line, const wf_reels *reels, const wf_reel *reel, int track)
{
    static const char *const track_names[WF_TRACKS] = {"prediction", "truth"};
    const wf_frames *frames = &reel->tracks[track];
    if (reels->maker_count > 1 && (track == WF_TRACK_SHOWN || reels->truths_differ))
        wf_text_add(line, "%s, ", reels->makers[reel->maker]);
    wf_text_add(line, "%s", reel->kind == WF_REEL_SUMMARY ? track_names[track] : reel->item->name);
    for (int64_t i = 0; frames->count > 1 && i < wf_min_i64(frames->count, FRAMES_PRINTED); i++)
        wf_text_add(line, "%s %" PRId64, i ? "," : ": frames", frame_printed(frames, i) + 1);
    if (track == WF_TRACK_SHOWN && *wf_psnr_text(reel, reel->inputs).text)
        wf_text_add(line, "; frame %" PRId64 " scores %s", reel->inputs + 1,
                    wf_psnr_text(reel, reel->inputs).text);
    if (isfinite(wf_reel_bits(reel)))
        wf_text_add(line, ": %.3f bits/dim", wf_reel_bits(reel));
}

/* A debug video is mostly its numbers, so they go with the last frame of its first take. */
static void print_video(wf_text *out, const wf_terminal *terminal, const wf_reels *reels,
                        const wf_reel *reel)
{
    const wf_take take = wf_take_at(reel, 0);
    wf_game_screen screens[WF_VIDEO_MODEL];
    const int count = wf_video_screens(reels, reel, take.count - 1, screens);
    wf_phrase caption = wf_format("%s, %s:", reel->item->name, screens[count > 1].place.text);
    for (int i = count == WF_VIDEO_PLANS; i < count; i++) {
        caption = wf_format("%s%s %s", caption.text, wf_ends_with(caption.text, ":") ? "" : " |",
                            screens[i].name.text);
        if (screens[i].scored)
            caption = wf_format("%s, score %g", caption.text, screens[i].score);
    }
    wf_text line = {0};
    wf_text_add(&line, "%s", caption.text);
    print_line(out, terminal, &line);
    wf_reel last = *reel;
    last.tracks[WF_TRACK_SHOWN] = wf_frames_slice(&reel->tracks[WF_TRACK_SHOWN], take.count - 1, 1);
    print_choice(out, terminal, &last, WF_TRACK_SHOWN);
}

static void print_exhibit(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    showing s;
    wf_error ignored;
    if (!open_showing(&s, panel, &ignored))
        return;
    const wf_reels *reels = wf_film_reels(s.film);
    const bool whole = reels->kind == WF_REEL_GRID && !reels->exhibit.glance;
    const int most = terminal->rows >= ROWS_FOR_SEVERAL ? CARDS_PRINTED : 1;
    wf_terminal room = *terminal;
    if (reels->maker_count > 1 || whole) {
        wf_text remarks = {0};
        wf_text_add_remarks(&remarks, "; ", reels);
        wf_print_title(out, terminal, reels->exhibit.title);
        print_line(out, terminal, &remarks);
    }
    room.rows = terminal->rows / reels->lane_count;
    for (int card = 0; card < reels->cards && (whole || card < most); card++) {
        for (const wf_lane *lane = reels->lanes; lane < reels->lanes + reels->lane_count; lane++) {
            const wf_reel *reel =
                wf_reels_find(reels, (int)reels->moments.count - 1, card, lane->maker);
            if (!reel || reel->tracks[lane->track].count == 0)
                continue;
            if (reel->kind == WF_REEL_GAME) {
                print_video(out, &room, reels, reel);
                continue;
            }
            wf_text line = {0};
            describe(&line, reels, reel, lane->track);
            print_line(out, terminal, &line);
            if (whole)
                print_grid(out, terminal, reel);
            else
                print_choice(out, &room, reel, lane->track);
        }
    }
    close_showing(&s);
}

const wf_panel_kind wf_exhibit_panel = {"exhibit", measure_exhibit, draw_exhibit, NULL,
                                        print_exhibit};
