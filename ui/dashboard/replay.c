#include "ui/dashboard/replay.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/run/changes.h"
#include "ui/dashboard/panels.h"

enum {
    MOST_MOMENTS = 150,
    SECONDS = 15, /* that so many take */
    LEAST_FPS = 4,
    LEAST_HOLD = 2, /* seconds on the last step, which is held while its clips play once */
    MOST_HOLD = 10,
    FOOT = 56,
    MARGIN = 24,
};

/* The dashboard on show, which drawing a frame replaces. */
typedef struct {
    wf_records records;
    wf_plot plot;
    int64_t step;
} scene;

struct wf_replay {
    scene *scene;
    int64_t origin; /* the step before its first: usually 0, or where it was forked */
    int64_t last;
    int64_t moments; /* the steps that are shown; later frames hold the last */
    wf_figure figure;
};

const wf_records *wf_replay_records(const wf_replay *replay)
{
    return &replay->scene->records;
}

int64_t wf_replay_step(const wf_replay *replay, int64_t frame)
{
    if (frame + 1 >= replay->moments)
        return replay->last;
    const double span = (double)(replay->last - replay->origin);
    return replay->origin + (int64_t)(span * (double)(frame + 1) / (double)replay->moments);
}

double wf_replay_share(const wf_replay *replay, int64_t step)
{
    const double span = (double)(replay->last - replay->origin);
    return fmin(fmax(((double)step - (double)replay->origin) / span, 0), 1);
}

static const wf_plot *plot_at(scene *s, int64_t step, wf_error *err)
{
    if (step != s->step && !wf_dashboard_plot(&s->records, step, &s->plot, err))
        return NULL;
    s->step = step;
    return &s->plot;
}

const wf_plot *wf_replay_plot(wf_replay *replay, int64_t frame, wf_error *err)
{
    return plot_at(replay->scene, wf_replay_step(replay, frame), err);
}

wf_phrase wf_replay_caption(const wf_replay *replay, int64_t frame)
{
    const json_t *changes = replay->scene->records.changes;
    wf_phrase caption = {0};
    int64_t latest = -1;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const int64_t step = wf_change_step(change);
        if (step > wf_replay_step(replay, frame))
            break;
        const wf_phrase lead = step == latest
                                   ? wf_format("%s,", caption.text)
                                   : wf_format("from step %s:", wf_format_count(step).text);
        caption = wf_format("%s %s", lead.text, wf_change_text(change).text);
        latest = step;
    }
    return caption;
}

/* Drawing */

static void draw_timeline(const wf_replay *replay, cairo_t *cr, wf_box bar, int64_t step)
{
    const json_t *changes = replay->scene->records.changes;
    wf_draw_box(cr, bar, WF_COLOR_RULE);
    wf_draw_box(cr, (wf_box){bar.x, bar.y, bar.width * wf_replay_share(replay, step), bar.height},
                WF_COLOR_FAINT);
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const double share = wf_replay_share(replay, wf_change_step(json_array_get(changes, i)));
        wf_draw_box(cr,
                    (wf_box){round(bar.x + bar.width * share) - 2, bar.y - 4, 4, bar.height + 8},
                    wf_palette(WF_CHANGE_COLOR));
    }
}

static void draw_foot(const wf_replay *replay, cairo_t *cr, wf_box foot, int64_t frame)
{
    const int64_t step = wf_replay_step(replay, frame);
    const wf_phrase counter =
        wf_format("step %s of %s", wf_format_count(step).text, wf_format_count(replay->last).text);
    wf_box line = {foot.x + MARGIN, foot.y + 16, foot.width - 2 * MARGIN, FOOT - 20};
    draw_timeline(replay, cr, (wf_box){line.x, foot.y + 6, line.width, 6}, step);
    line.width -=
        wf_draw_text(cr, line, (wf_pen){16, WF_COLOR_INK, WF_ANCHOR_RIGHT}, counter.text) + MARGIN;
    wf_draw_text(cr, line, (wf_pen){16, wf_palette(WF_CHANGE_COLOR)},
                 wf_replay_caption(replay, frame).text);
}

static wf_box above_foot(wf_box box)
{
    return (wf_box){box.x, box.y, box.width, box.height - FOOT};
}

/* The dashboard's clips play at their own rate while the steps pass. */
static void draw(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    const wf_replay *replay = subject;
    wf_error reason = {0};
    const wf_plot *plot = plot_at(replay->scene, wf_replay_step(replay, view->frame), &reason);
    if (plot) {
        const wf_figure board = wf_plot_figure(plot);
        wf_viewpoint inner = *view;
        inner.frame =
            (int64_t)((double)view->frame / replay->figure.fps * board.fps) % board.frames;
        board.draw(board.subject, cr, above_foot(box), &inner);
    } else {
        wf_draw_text(cr, above_foot(box), (wf_pen){16, WF_COLOR_ALARM, WF_ANCHOR_CENTER},
                     reason.message);
    }
    draw_foot(replay, cr, (wf_box){box.x, box.y + box.height - FOOT, box.width, FOOT}, view->frame);
}

static int locate(const void *subject, wf_box box, const wf_viewpoint *view, double x, double y,
                  wf_box *area)
{
    const wf_replay *replay = subject;
    const wf_figure board = wf_plot_figure(&replay->scene->plot);
    return board.locate ? board.locate(board.subject, above_foot(box), view, x, y, area) : -1;
}

void wf_replay_resize(wf_replay *replay, int width, int height)
{
    wf_figure_resize(&replay->figure, width, height);
}

wf_figure wf_replay_figure(const wf_replay *replay)
{
    return replay->figure;
}

bool wf_replay_export(wf_replay *replay, const char *path, wf_error *err)
{
    for (int64_t frame = 0; frame < replay->moments; frame++)
        if (!wf_records_load_samples(&replay->scene->records, wf_replay_step(replay, frame), err))
            return false;
    const wf_viewpoint end = {.frame = replay->figure.frames - 1};
    return wf_figure_export(&replay->figure, &end, path, err);
}

/* Opening */

static int64_t origin_of(const wf_records *records)
{
    int64_t first = wf_records_run(records)->step;
    for (int64_t i = 0; i < records->metrics.count; i++) {
        const wf_curve *curve = &records->metrics.items[i].curve;
        if (curve->count > 0)
            first = wf_min_i64(first, curve->steps[0]);
    }
    return wf_max_i64(first, 1) - 1;
}

static bool lay_out(wf_replay *replay, wf_error *err)
{
    const wf_run_info *run = wf_records_run(&replay->scene->records);
    const bool is_instant = run->steps == 0 && run->figure_count > 0; /* as an evaluation is */
    if (run->step < 1 && !is_instant)
        return wf_fail(err, "run %" PRId64 " has taken no step, so there is nothing to replay",
                       run->id);
    replay->last = run->step;
    replay->origin = run->step < 1 ? -1 : origin_of(&replay->scene->records);
    replay->moments = wf_min_i64(replay->last - replay->origin, MOST_MOMENTS);
    const wf_plot *plot = plot_at(replay->scene, replay->last, err);
    if (!plot)
        return false;
    const wf_figure board = wf_plot_figure(plot);
    const int64_t fps = wf_max_i64(replay->moments / SECONDS, LEAST_FPS);
    const double hold =
        fmin(fmax(board.frames > 1 ? (double)board.frames / board.fps : 0, LEAST_HOLD), MOST_HOLD);
    replay->figure = (wf_figure){.width = board.width,
                                 .height = board.height + FOOT,
                                 .frames = replay->moments + (int64_t)ceil(hold) * fps,
                                 .fps = (double)fps,
                                 .draw = draw,
                                 .locate = locate,
                                 .subject = replay};
    return true;
}

wf_replay *wf_replay_open(wf_store *store, int64_t id, wf_error *err)
{
    wf_replay *replay = wf_alloc_array(1, sizeof *replay, err);
    scene *s = replay ? wf_alloc_array(1, sizeof *s, err) : NULL;
    if (!s) {
        free(replay);
        return NULL;
    }
    *s = (scene){{store, id}, .step = -1};
    replay->scene = s;
    bool changed = false;
    if (wf_records_update(&s->records, &changed, err) && lay_out(replay, err))
        return replay;
    wf_replay_free(replay);
    return NULL;
}

void wf_replay_free(wf_replay *replay)
{
    if (!replay)
        return;
    wf_records_clear(&replay->scene->records);
    wf_plot_clear(&replay->scene->plot);
    free(replay->scene);
    free(replay);
}
