#include "src/run/monitor.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/base/text.h"

#define SHORTEST_SPAN 0.25 /* seconds */
#define SPAN_GROWTH                                                              \
    0.001 /* of the time so far, so that a week takes some thousands of readings \
           */

static const char *const activities[] = {"time/arithmetic", "time/collectives", "time/waiting"};

bool wf_monitor_open(wf_monitor *monitor, const wf_engine *engine, const wf_recorder *recorder,
                     wf_error *err)
{
    const int64_t devices = wf_engine_device_count(engine);
    const double now = wf_seconds();
    *monitor = (wf_monitor){
        .engine = engine, .recorder = recorder, .began = now, .called_at = now, .read_at = now};
    monitor->busy = wf_alloc_array(devices, sizeof *monitor->busy, err);
    monitor->shares = wf_alloc_array(devices * WF_COUNT(activities), sizeof *monitor->shares, err);
    for (int i = 0; monitor->busy && i < devices; i++)
        monitor->busy[i] = wf_engine_busy_time(engine, i);
    return monitor->busy && monitor->shares;
}

void wf_monitor_follow(wf_monitor *monitor, const wf_engine *engine)
{
    for (int i = 0; engine != monitor->engine && i < wf_engine_device_count(engine); i++)
        monitor->busy[i] = wf_engine_busy_time(engine, i);
    monitor->engine = engine;
}

void wf_monitor_skip(wf_monitor *monitor)
{
    const double now = wf_seconds();
    monitor->read_at += now - monitor->called_at;
    monitor->called_at = now;
}

void wf_monitor_close(wf_monitor *monitor)
{
    free(monitor->busy);
    free(monitor->shares);
    *monitor = (wf_monitor){0};
}

/* A device counts its time a little late, so it may seem to have worked for more than the span. */
static void share_out(wf_monitor *monitor, int devices, double span)
{
    for (int i = 0; i < devices; i++) {
        const wf_busy_time busy = wf_engine_busy_time(monitor->engine, i);
        const double arithmetic = busy.arithmetic - monitor->busy[i].arithmetic;
        const double collectives = busy.collectives - monitor->busy[i].collectives;
        const double whole = fmax(span, arithmetic + collectives);
        monitor->shares[i] = arithmetic / whole;
        monitor->shares[devices + i] = collectives / whole;
        monitor->shares[2 * devices + i] = (whole - (arithmetic + collectives)) / whole;
        monitor->busy[i] = busy;
    }
}

bool wf_monitor_read(wf_monitor *monitor, const wf_progress *progress, wf_error *err)
{
    const double now = wf_seconds();
    const double span = now - monitor->read_at;
    const bool due = span >= fmax(SHORTEST_SPAN, (now - monitor->began) * SPAN_GROWTH) ||
                     progress->step == progress->steps;
    monitor->called_at = now;
    if (!due || progress->work == monitor->work)
        return true;
    const int devices = wf_engine_device_count(monitor->engine);
    const double rate = (progress->work - monitor->work) / span;
    share_out(monitor, devices, span);
    monitor->read_at = now;
    monitor->work = progress->work;

    const wf_recorder *recorder = monitor->recorder;
    const wf_phrase name = wf_format("throughput/%s", progress->unit);
    wf_reading reading = {name.text, progress->step, &rate, 1};
    bool ok = recorder->reading(recorder->context, &reading, err);
    for (int64_t i = 0; ok && i < WF_COUNT(activities); i++) {
        reading = (wf_reading){activities[i], reading.step, monitor->shares + i * devices, devices};
        ok = recorder->reading(recorder->context, &reading, err);
    }
    return ok;
}
