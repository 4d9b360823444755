#include "ui/commands/screen.h"

#include <unistd.h>

#include "ui/commands/output.h"

/* It leaves some rows free, and one more for the prompt. */
static void add_plot(wf_text *out, const wf_plot *plot, int free_rows)
{
    wf_terminal terminal = wf_terminal_of(STDOUT_FILENO);
    terminal.rows -= free_rows + 1;
    (terminal.redraws ? wf_text_add_plot_screen : wf_text_add_plot)(out, &terminal, plot);
}

bool wf_screen_take(wf_error *err)
{
    wf_text out = {0};
    for (int row = wf_terminal_of(STDOUT_FILENO).rows; row > 1; row--)
        wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

/* Writing over the screen line by line does not flicker. */
bool wf_screen_redraw(const wf_plot *plot, const char *footer, wf_error *err)
{
    int footer_rows = 1;
    for (const char *c = footer; *c; c++)
        footer_rows += *c == '\n';
    wf_text lines = {0};
    wf_text out = {0};
    add_plot(&lines, plot, footer_rows);
    wf_text_add(&out, "\033[H");
    for (const char *line = wf_text_string(&lines); *line;) {
        const int length = (int)strcspn(line, "\n");
        wf_text_add(&out, "\033[2K%.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
    wf_text_add(&out, "\033[J%s\r", footer);
    wf_text_clear(&lines);
    return wf_print(&out, err);
}

bool wf_screen_release(bool ok, wf_error *err)
{
    wf_text out = {0};
    wf_text_add(&out, "\033[H\033[J");
    wf_error later;
    return wf_print(&out, ok ? err : &later) && ok;
}

bool wf_screen_print(const wf_plot *plot, wf_error *err)
{
    wf_text out = {0};
    add_plot(&out, plot, 1);
    return wf_print(&out, err);
}
