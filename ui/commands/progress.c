#include "ui/commands/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/output.h"

enum { BAR_CELLS = 16 };

static const char erase_line[] = "\r\033[K";

/* Rates leave out the first step, which pays for cold caches and fresh pages. */
static double seconds_watched(const wf_meter *meter)
{
    return meter->latest.time - meter->first.time;
}

wf_phrase wf_meter_rate(const wf_meter *meter)
{
    const double work = meter->latest.work - meter->first.work;
    if (!(work > 0 && seconds_watched(meter) > 0))
        return (wf_phrase){0};
    const double rate = work / seconds_watched(meter);
    if (rate < 100)
        return wf_format("%.1f %s/s", rate, meter->unit);
    return wf_format("%s %s/s", wf_format_count(llround(rate)).text, meter->unit);
}

/* "  12,345 tokens/s  31s left", or as much of it as is known. */
static wf_phrase pace(const wf_meter *meter, int64_t steps)
{
    const wf_phrase rate = wf_meter_rate(meter);
    const char *gap = rate.text[0] ? "  " : "";
    const int64_t done = meter->latest.step - meter->first.step;
    if (done <= 0)
        return wf_format("%s%s", gap, rate.text);
    const double left =
        seconds_watched(meter) / (double)done * (double)(steps - meter->latest.step);
    return wf_format("%s%s  %s left", gap, rate.text, wf_format_seconds(left).text);
}

static wf_phrase bar(const wf_progress *progress)
{
    const double share = (double)progress->step / (double)wf_max_i64(progress->steps, 1);
    const int filled = (int)(fmin(share, 1) * BAR_CELLS);
    return wf_format(" [%.*s%*s]", filled, "================", BAR_CELLS - filled, "");
}

/* On a terminal the line must not wrap: the bar is the first to go, then the end of the detail. */
static void draw(wf_meter *meter, const wf_progress *progress)
{
    const wf_phrase count = wf_format("step %" PRId64 "/%" PRId64, progress->step, progress->steps);
    const wf_phrase speed = pace(meter, progress->steps);
    const wf_phrase detail = wf_format(progress->detail && progress->detail[0] ? "  %s" : "%.0s",
                                       progress->detail ? progress->detail : "");
    if (!meter->redraws) {
        wf_print_note("%s%s%s", count.text, detail.text, speed.text);
        return;
    }
    const int width = wf_terminal_of(STDERR_FILENO).columns - 1;
    const int room = width - (int)(strlen(count.text) + strlen(speed.text));
    const wf_phrase gauge = bar(progress);
    const bool gauge_fits = (int)(strlen(gauge.text) + strlen(detail.text)) <= room;
    const wf_phrase line = wf_format("%s%s%.*s%s", count.text, gauge_fits ? gauge.text : "",
                                     room > 0 ? room : 0, detail.text, speed.text);
    wf_text safe = {0};
    wf_text_add_inline(&safe, line.text);
    fprintf(stderr, "%s%.*s", erase_line, width, wf_text_string(&safe));
    wf_text_clear(&safe);
    meter->on_screen = true;
}

/* A log gets fewer lines as a run grows long. */
static double seconds_between_draws(const wf_meter *meter)
{
    return meter->redraws ? 0.1 : fmin(fmax(seconds_watched(meter) / 10, 5), 300);
}

static void show_progress(void *context, const wf_progress *progress)
{
    wf_meter *meter = context;
    meter->latest = (wf_meter_reading){progress->step, progress->work, wf_seconds()};
    if (!meter->started) {
        meter->started = true;
        meter->first = meter->latest;
        meter->drawn_at = meter->latest.time;
        meter->redraws = wf_terminal_of(STDERR_FILENO).redraws;
        snprintf(meter->unit, sizeof meter->unit, "%s", progress->unit);
    }
    if (meter->latest.time - meter->drawn_at >= seconds_between_draws(meter)) {
        meter->drawn_at = meter->latest.time;
        draw(meter, progress);
    }
}

void wf_meter_finish(wf_meter *meter)
{
    if (meter->on_screen)
        fputs(erase_line, stderr);
    meter->on_screen = false;
}

static void show_note(void *meter, bool warning, const char *text)
{
    if (meter)
        wf_meter_finish(meter);
    wf_print_note("%s%s", warning ? "warning: " : "", text);
}

wf_watcher wf_meter_watcher(wf_meter *meter)
{
    return (wf_watcher){.context = meter, .progress = show_progress, .note = show_note};
}

const wf_watcher *wf_terminal_notes(void)
{
    static const wf_watcher notes = {.note = show_note};
    return &notes;
}
