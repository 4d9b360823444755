/* Inside a plot: the kinds of panel, and what they share. */
#ifndef WF_UI_PLOT_PANEL_H
#define WF_UI_PLOT_PANEL_H

#include "ui/plot/plot.h"

/* A panel as it is being looked at. */
typedef struct {
    const json_t *json;
    const wf_bundle *data;
    const wf_viewpoint *view;
    wf_zoom zoom;
} wf_panel;

typedef struct {
    const char *name;
    /* Sets the size that suits it, below its title, and its frames and rate if it moves. */
    void (*measure)(const wf_panel *panel, wf_figure *figure);
    void (*draw)(const wf_panel *panel, cairo_t *cr, wf_box box);
    /* Optional: the part of the box that zooms. */
    wf_box (*area)(const wf_panel *panel, wf_box box);
    /* Adds lines within the terminal's columns, and about its rows. */
    void (*print)(const wf_panel *panel, const wf_terminal *terminal, wf_text *out);
} wf_panel_kind;

extern const wf_panel_kind wf_chart_panel;
extern const wf_panel_kind wf_exhibit_panel;
extern const wf_panel_kind wf_images_panel;
extern const wf_panel_kind wf_table_panel;
extern const wf_panel_kind wf_text_panel;
extern const wf_panel_kind wf_tinted_text_panel;
extern const wf_panel_kind wf_token_maps_panel;

/* Building. Each keeps its error in the plot, and accepts the NULL that a failed one returns. */

/* Returns the panel's object, borrowed. */
json_t *wf_plot_add_panel(wf_plot *plot, const wf_panel_kind *kind, const char *title);
json_t *wf_plot_last_panel(wf_plot *plot, const wf_panel_kind *kind);
/* These two take over `value`. The second adds it to the array under `key`. */
void wf_plot_set(wf_plot *plot, json_t *object, const char *key, json_t *value);
void wf_plot_append(wf_plot *plot, json_t *object, const char *key, json_t *value);
/* Takes over the tensor, and returns its name in the plot's data. */
json_t *wf_plot_keep(wf_plot *plot, wf_tensor *tensor);
/* A JSON string of any bytes, in which only the line feed is left of the control characters. */
json_t *wf_plot_string(const char *text);
/* Sets a member to an array of those. */
void wf_plot_set_strings(wf_plot *plot, json_t *object, const char *key, const char *const *texts,
                         int64_t count);

/* Reading. What is absent is "", 0, false or NULL. */

int wf_plot_panel_count(const wf_plot *plot);
wf_panel wf_plot_panel(const wf_plot *plot, int index, const wf_viewpoint *view);
const wf_panel_kind *wf_panel_kind_of(const wf_panel *panel);
const char *wf_member_text(const json_t *object, const char *key);
/* One of an array of strings. */
const char *wf_member_text_at(const json_t *object, const char *key, int64_t index);
int64_t wf_member_count(const json_t *object, const char *key);
double wf_member_number(const json_t *object, const char *key);
bool wf_member_flag(const json_t *object, const char *key);
wf_tensor *wf_member_tensor(const wf_panel *panel, const json_t *object, const char *key);

#endif
