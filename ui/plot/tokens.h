/* Panels about the tokens of a text. As everywhere in a plot, all is copied, and text may be any
 * bytes. */
#ifndef WF_UI_PLOT_TOKENS_H
#define WF_UI_PLOT_TOKENS_H

#include "ui/plot/plot.h"

/* Running text, each token on the colour of its first group, over a strip that its groups fill by
 * their weights. Groups count from 1, and 0 is none. */
typedef struct {
    const char *const *tokens; /* joined, they are the text; one may be "" */
    int64_t count;
    int64_t k;
    const int32_t *groups;     /* [count, k] */
    const double *weights;     /* [count, k] */
    const char *noun;          /* "expert" */
    const char *const *legend; /* a line for each group */
    int group_count;
} wf_tinted_text;

void wf_plot_add_tinted_text(wf_plot *plot, const char *title, const wf_tinted_text *text);

/* Heat maps of shares, from 0 to 1, side by side, with the same tokens on their axes. */
typedef struct {
    const double *shares; /* [count, rows, columns] */
    int64_t count;
    int64_t rows;
    int64_t columns;
    const char *const *names; /* of each map */
    const char *const *row_labels;
    const char *const *column_labels;
} wf_token_maps;

void wf_plot_add_token_maps(wf_plot *plot, const char *title, const wf_token_maps *maps);

/* The signs in a label for a space, a line's end, and the rest of a character that began in an
 * earlier token. A terminal without Unicode gets _, $ and ~. */
#define WF_SIGN_SPACE "␣"
#define WF_SIGN_NEWLINE "↵"
#define WF_SIGN_REST "⋯"

#endif
