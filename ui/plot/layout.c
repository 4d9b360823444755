/* A plot's panels in their grid, as a figure. */
#include "ui/plot/panel.h"

#include <math.h>

#include "src/base/memory.h"

enum { MARGIN = 16, GAP = 20, HEADING = 36, TITLE = 26, MIN_COLUMN = 300, MAX_COLUMNS = 4 };

typedef struct {
    int count;
    wf_box boxes[WF_MAX_PANELS]; /* with their titles */
    double width;                /* that would suit it */
    double height;
} grid;

static wf_figure measure(const wf_plot *plot, int index)
{
    const wf_panel panel = wf_plot_panel(plot, index, NULL);
    wf_figure size = {.frames = 1, .fps = 1};
    wf_panel_kind_of(&panel)->measure(&panel, &size);
    const double suited = fmin(wf_member_number(panel.json, "suited_height"), WF_FIGURE_MAX_SIDE);
    size.height = suited >= 1 ? (int)suited : size.height;
    size.height += *wf_member_text(panel.json, "title") ? TITLE : 0;
    return size;
}

static bool is_wide(const wf_plot *plot, int index)
{
    return wf_member_flag(wf_plot_panel(plot, index, NULL).json, "wide");
}

static int columns_in(const wf_plot *plot, double width)
{
    const int asked = (int)wf_member_number(plot->description, "columns");
    int narrow = 0;
    for (int i = 0; i < wf_plot_panel_count(plot); i++)
        narrow += !is_wide(plot, i);
    const double most = fmin(narrow > 20 ? 2 * MAX_COLUMNS : MAX_COLUMNS, width / MIN_COLUMN);
    return asked > 0 ? asked : (int)fmax(fmin(ceil(sqrt(narrow)), most), 1);
}

/* The panel after the last one in the row that starts with `first`. */
static int row_end(const wf_plot *plot, int first, int columns)
{
    int end = first + 1;
    while (end < wf_plot_panel_count(plot) && end - first < columns && !is_wide(plot, first) &&
           !is_wide(plot, end))
        end++;
    return end;
}

/* A film has margins of its own. */
static double margin_of(const wf_plot *plot)
{
    const wf_panel first = wf_plot_panel(plot, 0, NULL);
    const bool film = wf_panel_kind_of(&first) == &wf_exhibit_panel;
    return film && wf_plot_panel_count(plot) == 1 && !*wf_plot_title(plot) ? 0 : MARGIN;
}

/* Rows share the height in proportion to what would suit them. */
static grid arrange(const wf_plot *plot, wf_box box)
{
    grid g = {.count = wf_plot_panel_count(plot)};
    const int columns = columns_in(plot, box.width);
    const double margin = margin_of(plot);
    const double top = margin + (*wf_plot_title(plot) ? HEADING : 0);
    for (int first = 0, end = 0; first < g.count; first = end) {
        end = row_end(plot, first, columns);
        const int places = first > 0 && !is_wide(plot, first) ? columns : end - first;
        const double pitch = (box.width - 2 * margin + GAP) / places;
        double height = 0;
        for (int i = first; i < end; i++) {
            const wf_figure size = measure(plot, i);
            height = fmax(height, size.height);
            g.width = fmax(g.width, (size.width + GAP) * places - GAP + 2 * margin);
        }
        for (int i = first; i < end; i++)
            g.boxes[i] = (wf_box){margin + (i - first) * pitch, g.height, pitch - GAP, height};
        g.height += height + GAP;
    }
    const double stretch = (box.height - top - margin + GAP) / g.height;
    for (wf_box *b = g.boxes; b < g.boxes + g.count; b++)
        *b = (wf_box){round(box.x + b->x), round(box.y + top + b->y * stretch), round(b->width),
                      round((b->height + GAP) * stretch - GAP)};
    g.height += top + margin - GAP;
    return g;
}

static wf_box below_title(const wf_panel *panel, wf_box box)
{
    const double title = *wf_member_text(panel->json, "title") ? TITLE : 0;
    return (wf_box){box.x, box.y + title, box.width, box.height - title};
}

static void draw_plot(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view)
{
    const wf_plot *plot = subject;
    const grid g = arrange(plot, box);
    wf_draw_text(cr, (wf_box){box.x + MARGIN, box.y + MARGIN, box.width - 2 * MARGIN, 22},
                 (wf_pen){17, WF_COLOR_INK, .bold = true}, wf_plot_title(plot));
    for (int i = 0; i < g.count; i++) {
        const wf_panel panel = wf_plot_panel(plot, i, view);
        const wf_box body = below_title(&panel, g.boxes[i]);
        if (body.width < 1 || body.height < 1)
            continue;
        wf_draw_text(cr, (wf_box){body.x, g.boxes[i].y, body.width, TITLE - 6},
                     (wf_pen){14, WF_COLOR_INK, .bold = true}, wf_member_text(panel.json, "title"));
        cairo_save(cr);
        wf_confine(cr, body);
        wf_panel_kind_of(&panel)->draw(&panel, cr, body);
        cairo_restore(cr);
    }
}

static int locate(const void *subject, wf_box box, const wf_viewpoint *view, double x, double y,
                  wf_box *area)
{
    const grid g = arrange(subject, box);
    for (int i = 0; i < g.count; i++) {
        const wf_panel panel = wf_plot_panel(subject, i, view);
        const wf_panel_kind *kind = wf_panel_kind_of(&panel);
        if (kind->area && wf_box_holds(g.boxes[i], x, y)) {
            *area = kind->area(&panel, below_title(&panel, g.boxes[i]));
            return area->width >= 1 && area->height >= 1 ? i : -1;
        }
    }
    return -1;
}

static int side_of(const wf_plot *plot, const char *key, double suited)
{
    const double asked = wf_member_number(plot->description, key);
    return (int)fmin(wf_even(asked > 0 ? asked : suited), WF_FIGURE_MAX_SIDE);
}

wf_figure wf_plot_figure(const wf_plot *plot)
{
    wf_figure figure = {.frames = 1, .fps = 1, .draw = draw_plot, .subject = plot};
    const wf_panel first = wf_plot_panel(plot, 0, NULL);
    const bool lone_chart =
        wf_plot_panel_count(plot) == 1 && wf_panel_kind_of(&first) == &wf_chart_panel;
    const double scale = lone_chart ? 1.7 : 1;
    const wf_box room = {.width = side_of(plot, "width", WF_FIGURE_MAX_SIDE)};
    const grid g = arrange(plot, room);
    figure.width = side_of(plot, "width", g.width * scale);
    figure.height = side_of(plot, "height", g.height * scale);
    for (int i = 0; i < g.count; i++) {
        const wf_figure own = measure(plot, i);
        const wf_panel panel = wf_plot_panel(plot, i, NULL);
        figure.locate = wf_panel_kind_of(&panel)->area ? locate : figure.locate;
        figure.fps = own.frames > figure.frames ? own.fps : figure.fps;
        figure.repeats = own.frames > figure.frames ? own.repeats : figure.repeats;
        figure.frames = wf_max_i64(figure.frames, own.frames);
    }
    return figure;
}
