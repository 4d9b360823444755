/* Progress on standard error: one line redrawn on a terminal, and a plain line now and then
 * elsewhere. */
#ifndef WF_UI_COMMANDS_PROGRESS_H
#define WF_UI_COMMANDS_PROGRESS_H

#include "src/run/recorder.h"

typedef struct {
    int64_t step;
    double work;
    double time;
} wf_meter_reading;

/* Start from {0}. */
typedef struct {
    wf_meter_reading first, latest;
    double drawn_at;
    char unit[32];
    bool started;
    bool redraws;   /* standard error is a terminal */
    bool on_screen; /* the cursor is at the end of a progress line */
} wf_meter;

/* Valid for as long as the meter. */
wf_watcher wf_meter_watcher(wf_meter *meter);
/* Takes the progress line off the screen. */
void wf_meter_finish(wf_meter *meter);
/* "12,345 tokens/s", or "" if too little was seen. */
wf_phrase wf_meter_rate(const wf_meter *meter);

/* For work that has notes and warnings, but no progress. */
const wf_watcher *wf_terminal_notes(void);

#endif
