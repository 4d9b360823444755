#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ui/commands/output.h"
#include "ui/commands/wrap.h"
#include "ui/plot/terminal.h"

enum { GAP = 2, LEAST_ROOM = 24, HANGING = 6 };

struct wf_grid_column {
    wf_alignment alignment;
    int64_t width;
    bool shown; /* in the block that is being added */
};

/* The titles are the first row of cells. */
static void add_cell(wf_grid *grid, const char *text)
{
    const int64_t start = grid->cells.length;
    wf_text_add_inline(&grid->cells, text);
    wf_text_add_bytes(&grid->cells, "", 1);
    if (grid->cells.failed)
        return;
    struct wf_grid_column *column = &grid->columns[grid->cell_count++ % grid->column_count];
    column->width = wf_max_i64(column->width, wf_text_columns(grid->cells.bytes + start));
}

void wf_grid_column(wf_grid *grid, const char *title, wf_alignment alignment)
{
    wf_error reported_later;
    if (wf_reserve(&grid->columns, &grid->column_capacity, grid->column_count + 1,
                   sizeof *grid->columns, &reported_later))
        grid->columns[grid->column_count++].alignment = alignment;
    else
        grid->cells.failed = true;
    add_cell(grid, title);
}

wf_grid wf_grid_of_terms(void)
{
    wf_grid grid = {.last_column = WF_WRAP};
    wf_grid_column(&grid, "", WF_LEFT);
    wf_grid_column(&grid, "", WF_LEFT);
    return grid;
}

void wf_grid_align(wf_grid *grid, int column, wf_alignment alignment)
{
    if (column < grid->column_count)
        grid->columns[column].alignment = alignment;
}

void wf_grid_cell(wf_grid *grid, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        grid->cells.failed = true;
        return;
    }
    add_cell(grid, text);
    free(text);
}

void wf_grid_text(wf_grid *grid, wf_text *text)
{
    grid->cells.failed |= text->failed;
    add_cell(grid, wf_text_string(text));
    wf_text_clear(text);
}

/* Counts bytes, of which no character has fewer than it has columns. */
static void add_cut(wf_text *out, const char *cell, int64_t room)
{
    int length = (int)wf_max_i64(room - (int64_t)strlen("..."), 0);
    while (length > 0 && (cell[length] & 0xc0) == 0x80)
        length--;
    wf_text_add(out, "%.*s...", length, cell);
}

/* Adds the last cell of a row, which belongs at the column `at`, after `spaces`. */
static void add_last(const wf_grid *grid, const char *cell, int at, int spaces, wf_text *out)
{
    const int room = wf_line_width() - at;
    if (grid->last_column == WF_WRAP && (spaces < GAP || room < LEAST_ROOM)) {
        at = room < LEAST_ROOM ? HANGING : at;
        wf_text_add(out, "\n");
        spaces = at;
    }
    wf_text_add(out, "%*s", spaces, "");
    if (grid->last_column == WF_WRAP)
        wf_text_add_hanging(out, cell, at);
    else if (wf_text_columns(cell) > room)
        add_cut(out, cell, room);
    else
        wf_text_add(out, "%s", cell);
}

/* Returns the next row's first cell. Spaces are held back until something follows them, so a line
 * never ends in any, and a row of empty cells gives no line. */
static const char *add_row(const wf_grid *grid, const char *cell, const char *indent, wf_text *out)
{
    int64_t spaces = 0;
    int64_t at = (int64_t)strlen(indent);
    bool begun = false;
    for (int64_t i = 0; i < grid->column_count; i++, cell += strlen(cell) + 1) {
        const struct wf_grid_column *column = &grid->columns[i];
        if (!column->shown)
            continue;
        const int64_t padding = column->width - wf_text_columns(cell);
        if (column->alignment == WF_RIGHT)
            spaces += padding;
        if (cell[0] && begun && i == grid->column_count - 1 && grid->last_column != WF_FOLD) {
            add_last(grid, cell, (int)at, (int)spaces, out);
        } else if (cell[0] && !begun && grid->last_column == WF_WRAP) {
            wf_text_add(out, "%s", indent);
            wf_text_add_hanging(out, cell, (int)at);
            spaces = 0;
            begun = true;
        } else if (cell[0]) {
            wf_text_add(out, "%s%*s%s", begun ? "" : indent, (int)spaces, "", cell);
            spaces = 0;
            begun = true;
        }
        spaces += GAP + (column->alignment == WF_LEFT ? padding : 0);
        at += column->width + GAP;
    }
    if (begun)
        wf_text_add(out, "\n");
    return cell;
}

/* Shows the first column, and as many from `first` on as fit. Returns the one after those. */
static int64_t choose_block(wf_grid *grid, int64_t first, const char *indent)
{
    const wf_terminal terminal = wf_terminal_of(STDOUT_FILENO);
    const bool folds = terminal.redraws && grid->last_column == WF_FOLD;
    int64_t room = terminal.columns - (int64_t)strlen(indent) - grid->columns[0].width;
    int64_t end = first;
    for (; end < grid->column_count; end++) {
        room -= GAP + grid->columns[end].width;
        if (folds && room < 0 && end > first)
            break;
    }
    for (int64_t i = 0; i < grid->column_count; i++)
        grid->columns[i].shown = i == 0 || (i >= first && i < end);
    return end;
}

static void add_blocks(wf_grid *grid, const char *indent, wf_text *out)
{
    int64_t next = 1;
    do {
        wf_text_add(out, "%s", next > 1 ? "\n" : "");
        next = choose_block(grid, next, indent);
        const char *cell = grid->cells.bytes;
        for (int64_t left = grid->cell_count; left > 0; left -= grid->column_count)
            cell = add_row(grid, cell, indent, out);
    } while (next < grid->column_count);
}

void wf_grid_finish(wf_grid *grid, const char *indent, wf_text *out)
{
    out->failed |= grid->cells.failed;
    if (grid->last_column == WF_WRAP && grid->column_count == 2) /* A long term has its own line. */
        grid->columns[0].width = wf_min_i64(grid->columns[0].width, wf_line_width() * 2 / 5);
    if (!out->failed && grid->cell_count > 0)
        add_blocks(grid, indent, out);
    free(grid->columns);
    wf_text_clear(&grid->cells);
    *grid = (wf_grid){0};
}
