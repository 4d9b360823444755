/* The moving figure of an exhibit. Each page of cards is played at each moment in turn. What stays
 * for as long as a page does is its backdrop. */
#include "ui/plot/film.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ui/plot/film_layout.h"
#include "ui/plot/game_film.h"
#include "ui/plot/scoreboard.h"

enum { BAR = 6, COUNTER = 190 };

/* A short page is slowed down, by a whole factor, to last about this long. */
#define PAGE_SECONDS 2.5
/* A timeline moves faster, to last about this long in all. */
#define TIMELINE_SECONDS 15.0

/* The page on show, which drawing another replaces. */
typedef struct {
    int64_t number;
    wf_box box;
    wf_page page;
    wf_film_layout layout;
    wf_scoreboard board;
} scene;

struct wf_film {
    wf_reels reels;
    wf_film_format format;
    int64_t pages;
    int slowing;
    scene *scene;
};

static const scene *scene_at(const wf_film *film, int64_t frame, wf_box box)
{
    const wf_reels *reels = &film->reels;
    const int64_t number = frame / reels->frames;
    scene *s = film->scene;
    if (s->number == number && s->box.x == box.x && s->box.y == box.y &&
        s->box.width == box.width && s->box.height == box.height)
        return s;
    const int first = (int)(number / reels->moments.count) * film->format.cards;
    s->number = number;
    s->box = box;
    s->page = (wf_page){first, (int)wf_min_i64(reels->cards - first, film->format.cards),
                        (int)(number % reels->moments.count)};
    s->layout = wf_film_lay_out(reels, &film->format, s->page, box);
    wf_scoreboard_set(&s->board, reels, s->page, s->layout.charts, s->layout.unit);
    return s;
}

/* Cards */

/* One reel as it is on show. */
typedef struct {
    const wf_reels *reels;
    const wf_reel *reel;
    wf_lane lane;
    wf_film_place place;
    int64_t frame;
} shot;

static wf_pen label_pen(const shot *s, wf_color color)
{
    return (wf_pen){WF_LABEL_SIZE * s->place.tile.unit, color};
}

/* Takes the start of the line, and a space. */
static void draw_word(cairo_t *cr, wf_box *line, wf_pen pen, const char *text)
{
    const double taken = wf_draw_text(cr, *line, pen, text) + 0.7 * pen.size;
    line->x += taken;
    line->width -= taken;
}

/* The second text is left out where both do not fit. */
static void draw_caption(const shot *s, cairo_t *cr, wf_color color, const char *first,
                         wf_color second_color, const char *second)
{
    const wf_pen pen = label_pen(s, second_color);
    wf_box line = s->place.below;
    draw_word(cr, &line, label_pen(s, color), first);
    if (*second && line.width >= wf_text_width(pen, second))
        draw_word(cr, &line, pen, second);
}

static void draw_sample_caption(const shot *s, cairo_t *cr)
{
    const wf_reel *reel = s->reel;
    const bool truth = s->lane.track == WF_TRACK_TRUTH;
    const bool last = s->reels->lanes[s->reels->lane_count - 1].track == s->lane.track;
    const wf_phrase score = truth ? (wf_phrase){0} : wf_psnr_text(reel, s->frame);
    const wf_phrase number = last && (s->reels->cards > 1 || reel->sample > 0)
                                 ? wf_format("sample %" PRId64, reel->sample + 1)
                                 : (wf_phrase){0};
    if (s->frame >= reel->tracks[s->lane.track].count)
        draw_caption(s, cr, WF_COLOR_FAINT, truth ? "truth ended" : "ended", 0, "");
    else if (s->frame < 0)
        draw_caption(s, cr, WF_COLOR_FAINT, "not begun", 0, "");
    else if (truth)
        draw_caption(s, cr, WF_COLOR_INK, "truth", WF_COLOR_FAINT, number.text);
    else if (s->frame < reel->inputs)
        draw_caption(s, cr, WF_COLOR_INPUT_TEXT, "input", WF_COLOR_FAINT, number.text);
    else
        draw_caption(s, cr, WF_COLOR_PREDICTED_TEXT, "prediction",
                     *score.text ? WF_COLOR_INK : WF_COLOR_FAINT,
                     *score.text ? score.text : number.text);
}

static void draw_moving_part(const shot *s, cairo_t *cr)
{
    wf_tile_draw(&s->place.tile, s->reel, s->lane.track, s->frame, cr, s->place.picture.x,
                 s->place.picture.y);
    if (s->reel->kind == WF_REEL_SUMMARY)
        draw_sample_caption(s, cr);
}

/* "samples  run 3  3.120 bits/dim" */
static void draw_grid_title(const shot *s, cairo_t *cr)
{
    const double bits = s->reel->card == 0 ? wf_reel_bits(s->reel) : NAN;
    wf_box line = s->place.above;
    wf_pen pen = label_pen(s, WF_COLOR_INK);
    pen.bold = true;
    draw_word(cr, &line, pen, s->reel->item->name);
    pen.color = wf_palette(wf_maker_color(s->lane.maker));
    if (s->reels->maker_count > 1)
        draw_word(cr, &line, pen, s->reels->makers[s->lane.maker]);
    if (isfinite(bits))
        draw_word(cr, &line, label_pen(s, WF_COLOR_FAINT), wf_format("%.3f bits/dim", bits).text);
}

static void draw_standing_part(const shot *s, cairo_t *cr)
{
    const wf_reels *reels = s->reels;
    if (reels->kind == WF_REEL_GRID) {
        draw_grid_title(s, cr);
        return;
    }
    wf_pen pen = label_pen(s, wf_palette(wf_maker_color(s->lane.maker)));
    pen.bold = s->lane.track == WF_TRACK_SHOWN;
    if (reels->maker_count > 1 && (pen.bold || reels->truths_differ))
        wf_draw_text(cr, s->place.above, pen, reels->makers[s->lane.maker]);
    if (reels->kind == WF_REEL_PLAIN && reels->cards > 1)
        wf_draw_text(cr, s->place.below, label_pen(s, WF_COLOR_FAINT), s->reel->item->name);
}

static void draw_cards(const wf_reels *reels, const scene *s, int64_t time, cairo_t *cr,
                       void (*draw)(const shot *, cairo_t *))
{
    for (int card = 0; card < s->page.count; card++) {
        for (int i = 0; i < reels->lane_count; i++) {
            const wf_lane lane = reels->lanes[i];
            const wf_reel *reel =
                wf_reels_find(reels, s->page.moment, s->page.first + card, lane.maker);
            if (reel && reel->tracks[lane.track].count > 0)
                draw(&(shot){reels, reel, lane, wf_film_place_of(&s->layout, card, i, reel),
                             wf_reel_frame(reels, reel, time)},
                     cr);
        }
    }
}

/* The foot */

/* One part for each frame, or in a timeline of stills for each moment, lit up to this one. */
static void draw_bar(const wf_reels *reels, const scene *s, int64_t time, cairo_t *cr)
{
    const double unit = s->layout.unit;
    const wf_box foot = s->layout.foot;
    const wf_box bar = {foot.x, wf_even(foot.y + 4 * unit), foot.width, wf_even(BAR * unit)};
    const int64_t parts = reels->frames > 1 ? reels->frames : reels->moments.count;
    const int64_t lit = 1 + (reels->frames > 1 ? time : s->page.moment);
    if (parts == 1)
        return;
    const double part = bar.width / (double)parts;
    const double played = wf_even(floor(part * (double)lit));
    const double given = fmin(wf_even(part * (double)reels->inputs), played);
    wf_draw_box(cr, bar, WF_COLOR_RULE);
    wf_draw_box(cr, (wf_box){bar.x, bar.y, played, bar.height},
                reels->kind == WF_REEL_SUMMARY ? WF_COLOR_PREDICTED : WF_COLOR_FAINT);
    wf_draw_box(cr, (wf_box){bar.x, bar.y, given, bar.height}, WF_COLOR_INPUT);
    for (int64_t t = 1; part >= 16 && t < parts; t++)
        wf_draw_box(cr, (wf_box){bar.x + wf_even(part * (double)t) - 4, bar.y, 4, bar.height},
                    WF_COLOR_PAGE);
}

static wf_box key_line(const scene *s)
{
    const wf_box foot = s->layout.foot;
    return (wf_box){foot.x, foot.y + 14 * s->layout.unit, foot.width, 28 * s->layout.unit};
}

static void draw_keys(const wf_reels *reels, const scene *s, cairo_t *cr)
{
    bool given = reels->inputs > 0;
    for (int i = 0; i < reels->count; i++)
        given |= reels->items[i].mosaic.given_rows > 0;
    const bool has_truth = reels->lane_count > reels->maker_count;
    wf_box line = key_line(s);
    if (reels->kind == WF_REEL_PLAIN)
        return;
    if (given)
        line.x += wf_draw_border_key(cr, line, s->layout.unit, true, "given to the model");
    wf_draw_border_key(cr, line, s->layout.unit, false,
                       reels->kind == WF_REEL_GRID ? "generated"
                       : has_truth                 ? "to be predicted"
                                                   : "predicted");
}

/* The whole */

static wf_phrase pace_text(const wf_film *film)
{
    const bool slowed_clip = film->slowing > 1 && film->reels.frames > 1;
    if ((film->reels.kind != WF_REEL_SUMMARY && !slowed_clip) || film->reels.exhibit.fps > 0)
        return (wf_phrase){0};
    return film->slowing > 1 ? wf_format("%.4g fps, slowed %d×", film->reels.fps, film->slowing)
                             : wf_format("%.4g fps", film->reels.fps);
}

static void draw_backdrop(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    const wf_film *film = subject;
    const wf_reels *reels = &film->reels;
    const scene *s = scene_at(film, view->frame, box);
    const double unit = s->layout.unit;
    const double spare = reels->exhibit.timeline ? COUNTER * unit : 0;
    wf_draw_heading(reels, s->page, pace_text(film).text, spare, cr, box, unit);
    if (reels->exhibit.timeline)
        wf_draw_step(reels, s->page.moment, cr, box, unit);
    draw_cards(reels, s, 0, cr, draw_standing_part);
    wf_scoreboard_draw(&s->board, cr);
    draw_keys(reels, s, cr);
}

static void draw_motion(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    const wf_film *film = subject;
    const wf_reels *reels = &film->reels;
    const scene *s = scene_at(film, view->frame, box);
    const int64_t time = view->frame % reels->frames;
    const int64_t step =
        reels->exhibit.timeline ? reels->moments.items[s->page.moment] : reels->items->item->step;
    const int64_t place = reels->kind == WF_REEL_GRID ? step : time - reels->inputs + 1;
    draw_cards(reels, s, time, cr, draw_moving_part);
    if (place > 0)
        wf_scoreboard_draw_cursor(&s->board, cr, (double)place);
    draw_bar(reels, s, time, cr);
    if (reels->frames > 1)
        wf_draw_text(cr, key_line(s),
                     (wf_pen){WF_LABEL_SIZE * s->layout.unit, WF_COLOR_INK, WF_ANCHOR_RIGHT},
                     wf_format("frame %" PRId64 " of %" PRId64, time + 1, reels->frames).text);
}

/* A plain clip plays as it is. */
static int slowing_of(const wf_film *film)
{
    const wf_reels *reels = &film->reels;
    if (reels->exhibit.fps > 0 || film->pages * reels->frames == 1 ||
        (reels->kind == WF_REEL_PLAIN && reels->frames > 1))
        return 1;
    const double least = reels->frames > 1 ? PAGE_SECONDS / 2 : PAGE_SECONDS / 10;
    const double most = reels->frames > 1 || reels->moments.count == 1 ? PAGE_SECONDS : 1;
    const double seconds = fmin(fmax(TIMELINE_SECONDS / (double)reels->moments.count, least), most);
    return (int)fmax(floor(seconds * reels->fps / (double)reels->frames), 1);
}

wf_film *wf_film_open(const wf_exhibit *exhibit, wf_error *err)
{
    wf_film *film = wf_alloc_array(1, sizeof *film, err);
    if (!film)
        return NULL;
    film->scene = wf_alloc_array(1, sizeof *film->scene, err);
    if (!film->scene || !wf_reels_gather(&film->reels, exhibit, err)) {
        wf_film_free(film);
        return NULL;
    }
    if (film->reels.kind == WF_REEL_GAME)
        return film;
    film->scene->number = -1;
    film->format = wf_film_format_of(&film->reels);
    film->pages = film->reels.moments.count *
                  (exhibit->glance ? 1 : wf_divide_up(film->reels.cards, film->format.cards));
    film->slowing = slowing_of(film);
    if (exhibit->most_fps > 0 && !(exhibit->fps > 0))
        film->slowing = (int)fmax(film->slowing, ceil(film->reels.fps / exhibit->most_fps));
    return film;
}

void wf_film_free(wf_film *film)
{
    if (!film)
        return;
    if (film->scene)
        wf_scoreboard_clear(&film->scene->board);
    free(film->scene);
    wf_reels_clear(&film->reels);
    free(film);
}

const wf_reels *wf_film_reels(const wf_film *film)
{
    return &film->reels;
}

wf_figure wf_film_figure(const wf_film *film)
{
    const wf_reels *reels = &film->reels;
    if (reels->kind == WF_REEL_GAME)
        return wf_game_film_figure(reels);
    wf_figure figure = {
        .frames = film->pages * reels->frames,
        .fps = reels->exhibit.fps > 0 ? reels->exhibit.fps : reels->fps / film->slowing,
        .draw = draw_motion,
        .subject = film,
        .backdrop = draw_backdrop,
        .scene_frames = reels->frames,
        .repeats = film->slowing,
        .watcher = reels->exhibit.watcher,
    };
    wf_page_set_size(&figure, &reels->exhibit, film->format.width, film->format.height);
    return figure;
}

wf_figure wf_film_still(const wf_film *film)
{
    if (film->reels.kind == WF_REEL_GAME)
        return wf_game_sheet_figure(&film->reels);
    const bool moves = film->reels.kind == WF_REEL_SUMMARY || film->reels.frames > 1;
    return moves ? wf_sheet_figure(&film->reels) : wf_film_figure(film);
}
