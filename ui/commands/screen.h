/* Filling the terminal on standard output with a plot, again and again. No mode of the terminal is
 * changed, so there is nothing to restore however the process ends. */
#ifndef WF_UI_COMMANDS_SCREEN_H
#define WF_UI_COMMANDS_SCREEN_H

#include "ui/plot/plot.h"

/* Moves what the screen has into the scrollback. */
bool wf_screen_take(wf_error *err);
/* Draws the plot over a footer of one or more lines, which must fit and must not end in a newline.
 */
bool wf_screen_redraw(const wf_plot *plot, const char *footer, wf_error *err);
/* Leaves the screen clear. It gives `ok` back, and keeps the error that goes with that. */
bool wf_screen_release(bool ok, wf_error *err);
/* Prints the plot to stay: within one screen of a terminal, or whole for a pipe. */
bool wf_screen_print(const wf_plot *plot, wf_error *err);

#endif
