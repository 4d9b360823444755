/* A stored run on a timeline: each frame is its dashboard at a step, over a caption. It reads only
 * what was recorded, and computes nothing. */
#ifndef WF_UI_DASHBOARD_REPLAY_H
#define WF_UI_DASHBOARD_REPLAY_H

#include "ui/dashboard/dashboard.h"

typedef struct wf_replay wf_replay;

/* Of the run as it is now. It borrows the store. */
wf_replay *wf_replay_open(wf_store *store, int64_t id, wf_error *err);
/* Accepts NULL. */
void wf_replay_free(wf_replay *replay);

/* As wf_figure_resize. */
void wf_replay_resize(wf_replay *replay, int width, int height);
/* It borrows the replay. A frame that cannot be read shows the reason. */
wf_figure wf_replay_figure(const wf_replay *replay);
/* Writes the figure: all of it as video, or its last frame as a still. Here a frame that cannot be
 * read is an error. */
bool wf_replay_export(wf_replay *replay, const char *path, wf_error *err);

/* The parts of a frame, for the terminal. */

const wf_records *wf_replay_records(const wf_replay *replay);
int64_t wf_replay_step(const wf_replay *replay, int64_t frame);
/* Borrowed until another frame is asked for or drawn. */
const wf_plot *wf_replay_plot(wf_replay *replay, int64_t frame, wf_error *err);
/* Tells of the latest change of settings by then, or is "". It may hold any bytes. */
wf_phrase wf_replay_caption(const wf_replay *replay, int64_t frame);
/* How far along the timeline a step is, from 0 to 1. */
double wf_replay_share(const wf_replay *replay, int64_t step);

#endif
