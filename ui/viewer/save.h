/* Saving from a window, where there is nobody to ask for a name. */
#ifndef WF_UI_VIEWER_SAVE_H
#define WF_UI_VIEWER_SAVE_H

#include "ui/plot/figure.h"

/* Exports the figure to the current folder, under a name made of the title and the extension, and
 * a number if that is taken: no file is ever replaced. Returns its absolute path, for free(). */
char *wf_figure_save(const wf_figure *figure, const wf_viewpoint *view, const char *title,
                     const char *extension, wf_error *err);

#endif
