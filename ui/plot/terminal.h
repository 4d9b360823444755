/* What a stream can show, by its terminal and the environment. */
#ifndef WF_UI_PLOT_TERMINAL_H
#define WF_UI_PLOT_TERMINAL_H

#include "src/base/text.h"

typedef enum { WF_NO_COLORS, WF_256_COLORS, WF_TRUE_COLORS } wf_color_depth;

typedef struct {
    bool redraws;          /* it is a terminal that can move its cursor */
    bool unicode;          /* the locale is UTF-8 */
    wf_color_depth colors; /* none for a pipe, or with $NO_COLOR */
    int columns;           /* 80 by 24 if it has no size */
    int rows;
} wf_terminal;

/* Of a file descriptor, as it is now. */
wf_terminal wf_terminal_of(int stream);

typedef enum {
    WF_STYLE_PLAIN,
    WF_STYLE_HEADING,
    WF_STYLE_FAINT,
    WF_STYLE_PROMPT,
    WF_STYLE_WARNING,
    WF_STYLE_ERROR,
} wf_style;

/* What switches the stream to a style; "" if it has no colours. */
const char *wf_style_code(int stream, wf_style style);

/* Adds at most `cells` characters whose heights follow the means of equal runs of the values. A run
 * with a value that is not finite is a '!'. */
void wf_text_add_sparkline(wf_text *out, const wf_terminal *terminal, const double *values,
                           int64_t count, int cells);

#endif
