/* The gauges that every kind of run has: its throughput, and where its devices' time goes. */
#ifndef WF_RUN_MONITOR_H
#define WF_RUN_MONITOR_H

#include "src/engine/engine.h"
#include "src/run/recorder.h"

/* Start from {0}. */
typedef struct {
    const wf_engine *engine;
    const wf_recorder *recorder;
    double began;
    double called_at;
    double read_at; /* this and the next two are as they were at the last reading */
    double work;
    wf_busy_time *busy; /* [device] */
    double *shares;     /* [activity, device] */
} wf_monitor;

bool wf_monitor_open(wf_monitor *monitor, const wf_engine *engine, const wf_recorder *recorder,
                     wf_error *err);
/* From now on it reads the devices of another engine, which has as many. */
void wf_monitor_follow(wf_monitor *monitor, const wf_engine *engine);
/* Leaves the time since the last call to wf_monitor_read out of the next span. */
void wf_monitor_skip(wf_monitor *monitor);
void wf_monitor_close(wf_monitor *monitor);
/* Records readings if they are due, as they are at the last step. A driver may call it. */
bool wf_monitor_read(wf_monitor *monitor, const wf_progress *progress, wf_error *err);

#endif
