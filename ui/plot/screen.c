/* A plot's panels side by side, within one screen of a terminal. */
#include "src/base/memory.h"
#include "ui/plot/panel.h"
#include "ui/plot/print.h"

enum { GAP = 2, MIN_COLUMNS = 38, MOST_ACROSS = 3, MIN_ROWS = 7, MAX_ROWS = 20 };

static int line_count(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* A panel takes only about the rows that it is offered, so the offer shrinks until it fits. */
static void print_panel(wf_text *out, const wf_terminal *room, const wf_panel *panel)
{
    wf_terminal offer = *room;
    for (offer.rows = room->rows - 1; offer.rows > 1; offer.rows--) {
        wf_text_clear(out);
        wf_print_title(out, room, wf_member_text(panel->json, "title"));
        wf_panel_kind_of(panel)->print(panel, &offer, out);
        if (line_count(wf_text_string(out)) <= room->rows)
            return;
    }
}

/* Moving the cursor to each column saves measuring text that has colours in it. */
static void add_row(wf_text *out, const wf_terminal *room, const wf_plot *plot, int first,
                    int count)
{
    wf_text panels[MOST_ACROSS] = {0};
    const char *rest[MOST_ACROSS];
    int height = 0;
    for (int i = 0; i < count; i++) {
        const wf_panel panel = wf_plot_panel(plot, first + i, NULL);
        print_panel(&panels[i], room, &panel);
        rest[i] = wf_text_string(&panels[i]);
        height = (int)wf_max_i64(height, line_count(rest[i]));
    }
    for (int row = 0; row < height && row < room->rows; row++) {
        for (int i = 0; i < count; i++) {
            const int length = (int)strcspn(rest[i], "\n");
            if (i > 0 && length > 0)
                wf_text_add(out, "\033[%dG", 1 + i * (room->columns + GAP));
            wf_text_add_bytes(out, rest[i], length);
            rest[i] += length + (rest[i][length] == '\n');
        }
        wf_text_add(out, "\n");
    }
    for (int i = 0; i < count; i++)
        wf_text_clear(&panels[i]);
}

/* The first `count` panels, or as many of them as fit. */
static void add_grid(wf_text *out, const wf_terminal *terminal, const wf_plot *plot, int count)
{
    const int fit_across = (int)wf_min_i64((terminal->columns + GAP) / (MIN_COLUMNS + GAP), count);
    const int across = (int)wf_max_i64(wf_min_i64(fit_across, MOST_ACROSS), 1);
    const int down =
        (int)wf_min_i64((count + across - 1) / across, wf_max_i64(terminal->rows / MIN_ROWS, 1));
    wf_terminal room = *terminal;
    room.columns = (int)wf_max_i64((terminal->columns + GAP) / across - GAP, 12);
    room.rows = (int)wf_min_i64(terminal->rows / down, MAX_ROWS);
    const bool spaced = room.rows > MIN_ROWS + 2;
    room.rows -= spaced;
    for (int first = 0; first < count && first < across * down; first += across) {
        wf_text_add(out, "%s", spaced ? "\n" : "");
        add_row(out, &room, plot, first, (int)wf_min_i64(across, count - first));
    }
}

/* A wide panel at the end has the lower half to itself. */
void wf_text_add_plot_screen(wf_text *out, const wf_terminal *terminal, const wf_plot *plot)
{
    const int last = wf_plot_panel_count(plot) - 1;
    const bool wide = last > 0 && wf_member_flag(wf_plot_panel(plot, last, NULL).json, "wide");
    wf_terminal upper = *terminal;
    wf_terminal lower = *terminal;
    upper.rows -= *wf_plot_title(plot) != '\0';
    lower.rows = wide ? (int)wf_min_i64((upper.rows + 3) / 2, upper.rows) : 0;
    upper.rows -= lower.rows;
    wf_print_title(out, terminal, wf_plot_title(plot));
    add_grid(out, &upper, plot, wide ? last : last + 1);
    if (wide)
        add_row(out, &lower, plot, last, 1);
}
