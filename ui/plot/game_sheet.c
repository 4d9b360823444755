/* The still of debug videos: a row of a few frames for each screen. */
#include <stdlib.h>

#include "ui/plot/captions.h"
#include "ui/plot/game_film.h"
#include "ui/plot/game_reel.h"

enum { MOST_COLUMNS = 8, MOST_ROWS = 12, WIDTH = 1720, ROW_HEIGHT = 320, FOOT = 16 };

typedef struct {
    int columns;
    int count;
    wf_game_screen screens[MOST_ROWS * MOST_COLUMNS];
} sheet;

/* From the last frame that was given to the end of the first take. */
static int64_t frames_to_show(const wf_reel *reel)
{
    const wf_take take = wf_take_at(reel, 0);
    return take.count - take.given + 1;
}

/* Frames are evenly spaced. Of a planner it takes only what was imagined. */
static void add_rows(sheet *s, const wf_reels *reels, const wf_reel *reel)
{
    const int first = wf_video_sort_of(reel) == WF_VIDEO_PLANS;
    const int rows = (int)wf_video_sort_of(reel) - first;
    const int64_t frames = frames_to_show(reel);
    const int64_t shown = wf_min_i64(frames, s->columns);
    if (s->count / s->columns + rows > MOST_ROWS)
        return;
    for (int64_t column = 0; column < shown; column++) {
        wf_game_screen screens[WF_VIDEO_MODEL];
        const int64_t later = column * (frames - 1) / wf_max_i64(shown - 1, 1);
        wf_video_screens(reels, reel, wf_take_at(reel, 0).given - 1 + later, screens);
        for (int row = 0; row < rows; row++) {
            wf_game_screen *screen = &s->screens[s->count + row * s->columns + column];
            *screen = screens[first + row];
            screen->name = column == 0 ? screen->name : (wf_phrase){0};
        }
    }
    s->count += rows * s->columns;
}

/* For free(); NULL without memory. */
static sheet *sheet_of(const wf_reels *reels)
{
    wf_error ignored;
    sheet *s = wf_alloc_array(1, sizeof *s, &ignored);
    for (int i = 0; s && i < reels->count; i++)
        s->columns =
            (int)wf_max_i64(s->columns, wf_min_i64(frames_to_show(&reels->items[i]), MOST_COLUMNS));
    for (int i = 0; s && i < reels->count; i++)
        add_rows(s, reels, &reels->items[i]);
    return s;
}

static wf_screen_wall wall_in(const sheet *s, wf_box box, double unit)
{
    const wf_box body = {box.x + WF_PAGE_MARGIN * unit, box.y + WF_PAGE_HEADING * unit,
                         box.width - 2 * WF_PAGE_MARGIN * unit,
                         box.height - (WF_PAGE_HEADING + FOOT) * unit};
    return wf_screen_wall_fit(s->screens, s->count, s->columns, body, unit);
}

static wf_box suited_size(const sheet *s)
{
    const int rows = s->count / s->columns;
    const wf_box room = {0, 0, WIDTH, WF_PAGE_HEADING + FOOT + rows * ROW_HEIGHT};
    const wf_box whole = wall_in(s, room, 1).whole;
    return (wf_box){0, 0, fmax(whole.width + 2 * WF_PAGE_MARGIN, WF_PAGE_MIN_WIDTH),
                    whole.height + WF_PAGE_HEADING + FOOT};
}

static void draw_sheet(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    (void)view;
    const wf_reels *reels = subject;
    sheet *s = sheet_of(reels);
    if (!s)
        return;
    const wf_box suited = suited_size(s);
    const double unit = wf_page_unit(suited.width, suited.height, box);
    const wf_screen_wall wall = wall_in(s, box, unit);
    wf_draw_heading(reels, (wf_page){0, reels->cards}, wf_video_remark(reels->items).text, 0, cr,
                    box, unit);
    wf_screen_wall_draw(&wall, s->screens, s->count, cr);
    free(s);
}

wf_figure wf_game_sheet_figure(const wf_reels *reels)
{
    sheet *s = sheet_of(reels);
    const wf_box suited = s ? suited_size(s) : (wf_box){0, 0, WIDTH, ROW_HEIGHT};
    wf_figure figure = {.frames = 1, .fps = 1, .draw = draw_sheet, .subject = reels};
    wf_page_set_size(&figure, &reels->exhibit, suited.width, suited.height);
    free(s);
    return figure;
}
