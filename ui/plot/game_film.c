#include "ui/plot/game_film.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ui/plot/captions.h"
#include "ui/plot/game_reel.h"
#include "ui/plot/plot.h"

enum {
    WIDTH = 1280,
    HEIGHT = 720,
    FOOT = 56,
    BAR = 6,
    COUNTER = 190,
    CHART_GAP = 28,
    USUAL_SCREENS = 4,
    MOST_REELS = WF_MAX_MAKERS,
    MOST_SCREENS = MOST_REELS * WF_VIDEO_MODEL,
    GLANCE_FRAMES = 200,
    QUICK_FRAMES = 20, /* a video that is shorter is slowed down */
    HELD_FRAMES = 10,  /* at the end of a page */
};

/* Pages */

/* Videos that play together. */
typedef struct {
    const wf_reel *reels[MOST_REELS];
    int count;
    int next_card;
    int moment;
    int64_t frames;
    bool mixed; /* they are of several sorts */
} page;

static int64_t length_of(const wf_reel *reel)
{
    return reel->tracks[WF_TRACK_SHOWN].count;
}

/* Adds what each maker has of a card, if that goes with what the page has. */
static bool take_card(const wf_reels *reels, int card, page *p)
{
    const bool glance = reels->exhibit.glance;
    page fuller = *p;
    for (int maker = 0; maker < reels->maker_count; maker++) {
        const wf_reel *reel = wf_reels_find(reels, p->moment, card, maker);
        if (!reel)
            continue;
        const wf_video_sort sort = wf_video_sort_of(reel);
        const bool alike = p->count == 0 || sort == wf_video_sort_of(p->reels[p->count - 1]);
        const bool fits =
            glance ? !alike && reels->maker_count == 1
                   : alike && (p->count + reels->maker_count) * (int)sort <= USUAL_SCREENS;
        if (p->count > 0 && !fits)
            return false;
        fuller.reels[fuller.count++] = reel;
        fuller.mixed |= !alike;
        fuller.frames = alike ? wf_max_i64(fuller.frames, length_of(reel)) : fuller.frames;
    }
    *p = fuller;
    return true;
}

/* It has no reels if the cards from there on had not been made by the moment. */
static page page_from(const wf_reels *reels, int moment, int card)
{
    page p = {.next_card = card, .moment = moment};
    while (p.next_card < reels->cards &&
           (take_card(reels, p.next_card, &p) || reels->exhibit.glance))
        p.next_card++;
    if (reels->exhibit.glance)
        p.frames = wf_min_i64(p.frames, GLANCE_FRAMES);
    return p;
}

static int slowing_of(const wf_reels *reels)
{
    const wf_exhibit *exhibit = &reels->exhibit;
    const double least = exhibit->most_fps > 0 ? ceil(reels->fps / exhibit->most_fps) : 1;
    return exhibit->fps > 0 ? 1 : (int)fmax(floor(QUICK_FRAMES / (double)reels->frames), least);
}

/* The page that has a frame of the film, which becomes a frame of that page. If there is none, it
 * is empty, and the frame has been lessened by the film's length. */
static page page_at(const wf_reels *reels, int64_t *frame)
{
    const int64_t held = wf_divide_up(HELD_FRAMES, slowing_of(reels));
    for (int moment = 0; moment < reels->moments.count; moment++) {
        for (page p = page_from(reels, moment, 0); p.count > 0;
             p = page_from(reels, moment, p.next_card)) {
            if (*frame < p.frames + held) {
                *frame = wf_min_i64(*frame, p.frames - 1);
                return p;
            }
            *frame -= p.frames + held;
        }
    }
    return (page){0};
}

/* The chart of scores */

/* Its axes hold the whole episode, and its line ends at the frame. */
static void add_score_line(wf_plot *plot, const wf_reel *reel, int64_t frame, int color)
{
    const wf_take take = wf_take_at(reel, 0);
    const int64_t now = wf_min_i64(frame, take.count - 1);
    double *steps = wf_alloc_array(2 * take.count, sizeof *steps, &plot->error);
    if (!steps)
        return;
    double *scores = steps + take.count;
    for (int64_t t = 0; t < take.count; t++) {
        steps[t] = (double)wf_max_i64(t - take.given + 1, 0);
        scores[t] = (t > 0 ? scores[t - 1] : take.score) + wf_reward_at(reel, t);
    }
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_LINE, NULL, take.count, steps, scores,
                                        .color = color, .opacity = 0.3});
    wf_plot_add_layer(plot,
                      &(wf_layer){WF_MARK_LINE, NULL, now + 1, steps, scores, .color = color});
    wf_plot_add_layer(
        plot, &(wf_layer){WF_MARK_POINTS, NULL, 1, steps + now, scores + now, .color = color});
    free(steps);
}

static int color_of(const wf_reels *reels, const page *p, int place)
{
    return wf_maker_color(reels->maker_count > 1 ? p->reels[place]->maker : place);
}

/* It only adorns the page, so without memory it is left out. */
static void draw_scores(const wf_reels *reels, const page *p, int64_t frame, cairo_t *cr,
                        wf_box box, double unit)
{
    const double scale = 1.2 * unit;
    wf_plot plot = {0};
    wf_error ignored;
    wf_plot_add_chart(&plot, &(wf_chart){"score", {"frame"}});
    for (int i = 0; i < p->count; i++)
        add_score_line(&plot, p->reels[i], frame, color_of(reels, p, i));
    if (wf_plot_check(&plot, &ignored)) {
        const wf_figure chart = wf_plot_figure(&plot);
        cairo_save(cr);
        cairo_translate(cr, box.x, box.y);
        cairo_scale(cr, scale, scale);
        wf_figure_draw(&chart, cr, (wf_box){0, 0, box.width / scale, box.height / scale},
                       &(wf_viewpoint){0}, &ignored);
        cairo_restore(cr);
    }
    wf_plot_clear(&plot);
}

/* The film */

/* Play has its chart at the right of the screens. */
static void draw_body(const wf_reels *reels, const page *p, int64_t frame, cairo_t *cr, wf_box body,
                      double unit)
{
    const wf_video_sort sort = wf_video_sort_of(p->reels[0]);
    const bool charted = !p->mixed && sort == WF_VIDEO_PLAY;
    wf_game_screen screens[MOST_SCREENS];
    int count = 0;
    for (int i = 0; i < p->count; i++) {
        count += wf_video_screens(reels, p->reels[i], frame, screens + count);
        if (charted && p->count > 1)
            screens[i].name_color = wf_palette(color_of(reels, p, i));
    }
    wf_box room = body;
    room.width *= !charted ? 1 : p->count > 1 ? 0.62 : 0.45;
    wf_screen_wall wall = wf_screen_wall_fit(screens, count, p->mixed ? 1 : (int)sort, room, unit);
    if (charted)
        wall.whole.x = wall.cell.x = wf_even(body.x);
    wf_screen_wall_draw(&wall, screens, count, cr);
    const double left = wall.whole.x + wall.whole.width + CHART_GAP * unit;
    if (charted)
        draw_scores(reels, p, frame, cr,
                    (wf_box){left, wall.whole.y, body.x + body.width - left, wall.whole.height},
                    unit);
}

/* How far the page has played. The rewards of a lone episode are marked on it. */
static void draw_foot(const page *p, int64_t frame, cairo_t *cr, wf_box foot, double unit)
{
    const wf_box bar = {foot.x, wf_even(foot.y + 10 * unit), foot.width, wf_even(BAR * unit)};
    const double part = bar.width / (double)p->frames;
    const bool marked = wf_video_sort_of(p->reels[0]) == WF_VIDEO_PLAY && p->count == 1;
    wf_draw_box(cr, bar, WF_COLOR_RULE);
    wf_draw_box(cr, (wf_box){bar.x, bar.y, wf_even(floor(part * (double)(frame + 1))), bar.height},
                WF_COLOR_FAINT);
    for (int64_t t = 0; marked && t <= frame; t++) {
        const double reward = wf_reward_at(p->reels[0], t);
        const wf_box mark = {bar.x + wf_even(floor(part * (double)(t + 1))) - bar.height, bar.y - 4,
                             bar.height, bar.height + 8};
        if (reward != 0)
            wf_draw_box(cr, mark, reward > 0 ? WF_COLOR_GAIN : WF_COLOR_LOSS);
    }
    wf_draw_text(cr, (wf_box){foot.x, foot.y + 22 * unit, foot.width, 28 * unit},
                 (wf_pen){WF_LABEL_SIZE * unit, WF_COLOR_FAINT},
                 wf_video_legend(wf_video_sort_of(p->reels[p->count - 1])));
}

static void draw_film(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    const wf_reels *reels = subject;
    int64_t frame = view->frame;
    const page p = page_at(reels, &frame);
    if (p.count == 0)
        return;
    const double unit = wf_page_unit(WIDTH, HEIGHT, box);
    const double margin = wf_even(WF_PAGE_MARGIN * unit);
    const wf_box body = {box.x + margin, box.y + WF_PAGE_HEADING * unit, box.width - 2 * margin,
                         box.height - (WF_PAGE_HEADING + FOOT) * unit};
    const bool timeline = reels->exhibit.timeline;
    const int slowing = slowing_of(reels);
    const wf_phrase pace = slowing > 1 ? wf_format(", slowed %d×", slowing) : (wf_phrase){0};
    wf_draw_heading(reels, (wf_page){0, reels->cards},
                    wf_format("%s%s", wf_video_remark(p.reels[0]).text, pace.text).text,
                    timeline ? COUNTER * unit : 0, cr, box, unit);
    if (timeline)
        wf_draw_step(reels, p.moment, cr, box, unit);
    draw_body(reels, &p, frame, cr, body, unit);
    draw_foot(&p, frame, cr, (wf_box){body.x, body.y + body.height, body.width}, unit);
}

wf_figure wf_game_film_figure(const wf_reels *reels)
{
    int64_t left = INT64_MAX;
    page_at(reels, &left);
    const int slowing = slowing_of(reels);
    wf_figure figure = {
        .frames = INT64_MAX - left,
        .fps = reels->exhibit.fps > 0 ? reels->exhibit.fps : reels->fps / slowing,
        .draw = draw_film,
        .subject = reels,
        .repeats = slowing,
        .watcher = reels->exhibit.watcher,
    };
    wf_page_set_size(&figure, &reels->exhibit, WIDTH, HEIGHT);
    return figure;
}
