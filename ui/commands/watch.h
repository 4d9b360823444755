/* A run's dashboard and its replay, wherever they can be shown. */
#ifndef WF_UI_COMMANDS_WATCH_H
#define WF_UI_COMMANDS_WATCH_H

#include "ui/commands/session.h"

typedef struct {
    const char *to; /* a file to write it to, instead of showing it */
    bool terminal;  /* show it there even if there is a display */
} wf_watch_options;

/* With a display, it returns once the window is open. A terminal is redrawn until the run ends or
 * there is an interrupt, and a pipe gets the dashboard once. */
bool wf_session_watch(wf_session *session, int64_t id, const wf_watch_options *options,
                      wf_error *err);
/* The same for the run's replay, which in a terminal plays to its end or until the user leaves. */
bool wf_session_replay(wf_session *session, int64_t id, const wf_watch_options *options,
                       wf_error *err);
bool wf_watch_wants_window(const wf_watch_options *options);

#endif
