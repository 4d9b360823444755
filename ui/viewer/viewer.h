/* The window. It belongs to a child process, so it never waits for weft, nor weft for it. */
#ifndef WF_UI_VIEWER_VIEWER_H
#define WF_UI_VIEWER_VIEWER_H

#include "ui/plot/game_scene.h"
#include "ui/plot/plot.h"

/* Whether the environment names a display to open a window on. */
bool wf_viewer_has_display(void);

/* Each opens a new window, and returns once that is open. If none can open, it fails with a message
 * that ends in `remedy`, such as "write a file with: weft export 3 summary.mp4". */
bool wf_viewer_show_plot(const wf_plot *plot, const char *remedy, wf_error *err);
/* The live dashboard of a run in the store at that path. */
bool wf_viewer_watch(const char *store, int64_t id, const char *remedy, wf_error *err);
/* The same run on a timeline. */
bool wf_viewer_replay(const char *store, int64_t id, const char *remedy, wf_error *err);
/* A game, from its first scene. `line` is set to a socket for what follows (wire.h), which is the
 * caller's to close. Shutting it down closes the window. */
bool wf_viewer_open_game(const wf_game_scene *scene, int *line, wf_error *err);

/* Opens a window on the plot, and closes it again. */
bool wf_viewer_try(const wf_plot *plot, wf_error *err);

/* Waits until the user has closed every window; an interrupt (wf_interrupt_requested) closes them.
 * A command or script calls it before it ends, since windows close with the process. */
void wf_viewer_wait(void);

#endif
