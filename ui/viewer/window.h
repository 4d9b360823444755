/* An SDL window that shows a figure. Only the viewer's own process has one. Times are seconds on
 * any one clock. docs/window.md lists the keys. */
#ifndef WF_UI_VIEWER_WINDOW_H
#define WF_UI_VIEWER_WINDOW_H

#include <SDL.h>

#include "ui/plot/figure.h"
#include "ui/viewer/controls.h"

typedef enum { WF_DRAG_NOTHING, WF_DRAG_SLIDER, WF_DRAG_PANEL } wf_drag;

typedef struct {
    SDL_Window *handle;
    wf_figure figure; /* its subject is borrowed */
    wf_phrase title;
    wf_playhead playhead;
    wf_viewpoint view;
    double scroll; /* the pixels of a long page that are above the window */
    wf_drag drag;
    SDL_Point grip;     /* where the drag began */
    const char *legend; /* optional and borrowed: all that the bar has */
    bool lists_keys;
    wf_text notice;
    double notice_ends;
    bool stale; /* it must be drawn again */
    bool closed;
} wf_window;

/* Starts SDL too. A display that cannot be reached is an error. */
bool wf_window_open(wf_window *window, const wf_figure *figure, const char *title, double now,
                    wf_error *err);
/* Call it after a failed opening too. */
void wf_window_close(wf_window *window);
/* Shows a newer figure, at the same zoom and frame. */
void wf_window_replace(wf_window *window, const wf_figure *figure, const char *title, double now);
/* Shows a message for a few seconds. */
void wf_window_notify(wf_window *window, double now, const char *format, ...) WF_PRINTF(3, 4);
wf_controls wf_window_controls(const wf_window *window);
/* Where the figure is drawn: on the stage or, if its charts would be crushed there, on a page of
 * their own height that scrolls behind it. */
wf_box wf_window_page(const wf_window *window);
bool wf_window_scrolls(const wf_window *window);

void wf_window_handle(wf_window *window, const SDL_Event *event, double now);
/* Draws what is due, unless it is on show already. */
bool wf_window_update(wf_window *window, double now, wf_error *err);
/* The seconds until something will be due; infinite if nothing will. */
double wf_window_rest(const wf_window *window, double now);

#endif
