#include "ui/plot/print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "src/base/memory.h"
#include "ui/plot/panel.h"
#include "ui/plot/tokens.h"

enum { INK = 38, PAPER = 48, MAX_COLUMNS = 120, MIN_ROWS = 9, MAX_ROWS = 22 };

static int channel(wf_color color, int index)
{
    return (int)(color >> (16 - 8 * index) & 0xFF);
}

/* The nearest of xterm's colour cube, or of its greys. */
static int indexed(wf_color color)
{
    int cube = 0;
    int cube_error = 0;
    int grey_error = 0;
    const int mean = (channel(color, 0) + channel(color, 1) + channel(color, 2)) / 3;
    const int grey = (int)fmin(fmax((mean - 3) / 10.0, 0), 23);
    for (int i = 0; i < 3; i++) {
        const int value = channel(color, i);
        const int level = value < 115 ? value >= 48 : (value - 35) / 40;
        cube = cube * 6 + level;
        cube_error += abs(value - (level ? 55 + 40 * level : 0));
        grey_error += abs(value - (8 + 10 * grey));
    }
    return grey_error < cube_error ? 232 + grey : 16 + cube;
}

static void set_color(wf_text *out, const wf_terminal *terminal, int which, wf_color color)
{
    if (terminal->colors == WF_TRUE_COLORS)
        wf_text_add(out, "\033[%d;2;%d;%d;%dm", which, channel(color, 0), channel(color, 1),
                    channel(color, 2));
    else if (terminal->colors == WF_256_COLORS)
        wf_text_add(out, "\033[%d;5;%dm", which, indexed(color));
}

void wf_print_ink(wf_text *out, const wf_terminal *terminal, wf_color color)
{
    set_color(out, terminal, INK, color);
}

void wf_print_paper(wf_text *out, const wf_terminal *terminal, wf_color color)
{
    set_color(out, terminal, PAPER, color);
}

void wf_print_plain(wf_text *out, const wf_terminal *terminal)
{
    if (terminal->colors != WF_NO_COLORS)
        wf_text_add(out, "\033[0m");
}

/* Returns its length in bytes. */
static int64_t next_character(const char *text, int *width)
{
    utf8proc_int32_t code = 0;
    const int64_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    *width = length > 0 ? utf8proc_charwidth(code) : 1;
    return wf_max_i64(length, 1);
}

static const char *stand_in(const char *character)
{
    static const char *const signs[][2] = {
        {WF_SIGN_SPACE, "_"}, {WF_SIGN_NEWLINE, "$"}, {WF_SIGN_REST, "~"}, {"→", ">"}};
    for (int i = 0; i < WF_COUNT(signs); i++)
        if (strncmp(character, signs[i][0], strlen(signs[i][0])) == 0)
            return signs[i][1];
    return "??";
}

const char *wf_print_fitting(wf_text *out, const wf_terminal *terminal, const char *text,
                             int columns)
{
    while (*text && *text != '\n') {
        int width = 0;
        const int64_t length = next_character(text, &width);
        columns -= width;
        if (columns < 0)
            break;
        if (length > 1 && !terminal->unicode)
            wf_text_add(out, "%.*s", width, stand_in(text));
        else
            wf_text_add_bytes(out, text, length);
        text += length;
    }
    return text;
}

int wf_print_width(const char *text)
{
    int total = 0;
    for (int width = 0; *text && *text != '\n'; total += width)
        text += next_character(text, &width);
    return total;
}

static cairo_t *picture_new(cairo_format_t format, int width, int height)
{
    cairo_surface_t *surface = cairo_image_surface_create(format, width, height);
    cairo_t *cr = cairo_create(surface);
    cairo_surface_destroy(surface);
    return cr;
}

cairo_t *wf_blocks_new(int columns, int rows)
{
    return picture_new(CAIRO_FORMAT_RGB24, columns, 2 * rows);
}

cairo_t *wf_dots_new(int columns, int rows)
{
    cairo_t *cr = picture_new(CAIRO_FORMAT_ARGB32, 2 * columns, 4 * rows);
    cairo_set_antialias(cr, CAIRO_ANTIALIAS_NONE);
    return cr;
}

static uint32_t pixel_at(cairo_surface_t *surface, int64_t x, int64_t y)
{
    const uint32_t *pixels = (const uint32_t *)(void *)cairo_image_surface_get_data(surface);
    return pixels[y * (cairo_image_surface_get_stride(surface) / 4) + x];
}

static double brightness(wf_color color)
{
    return (0.299 * channel(color, 0) + 0.587 * channel(color, 1) + 0.114 * channel(color, 2)) /
           256;
}

static void add_shade(wf_text *out, const wf_terminal *terminal, wf_color upper, wf_color lower)
{
    static const char *const shades[] = {" ", "░", "▒", "▓", "█"};
    static const char letters[] = " .:-=+*#%@";
    const double share = (brightness(upper) + brightness(lower)) / 2;
    if (upper == WF_COLOR_ALARM || lower == WF_COLOR_ALARM)
        wf_text_add(out, "!");
    else if (terminal->unicode)
        wf_text_add(out, "%s", shades[(int)(share * WF_COUNT(shades))]);
    else
        wf_text_add(out, "%c", letters[(int)(share * (WF_COUNT(letters) - 1))]);
}

void wf_print_blocks(wf_text *out, const wf_terminal *terminal, cairo_t *blocks, int row)
{
    cairo_surface_t *surface = cairo_get_target(blocks);
    cairo_surface_flush(surface);
    wf_color ink = UINT32_MAX;
    wf_color paper = UINT32_MAX;
    for (int x = 0; x < cairo_image_surface_get_width(surface); x++) {
        const wf_color upper = pixel_at(surface, x, 2L * row) & 0xFFFFFF;
        const wf_color lower = pixel_at(surface, x, 2L * row + 1) & 0xFFFFFF;
        if (terminal->colors == WF_NO_COLORS) {
            add_shade(out, terminal, upper, lower);
            continue;
        }
        if (upper != ink && terminal->unicode)
            set_color(out, terminal, INK, upper);
        if (lower != paper)
            set_color(out, terminal, PAPER, lower);
        wf_text_add(out, "%s", terminal->unicode ? "▀" : " ");
        ink = upper;
        paper = lower;
    }
    wf_print_plain(out, terminal);
}

char wf_print_letter(const wf_terminal *terminal, wf_color color)
{
    if (terminal->unicode && terminal->colors != WF_NO_COLORS)
        return 0;
    for (int place = 2; place <= WF_PALETTE_SIZE; place++)
        if (color == wf_palette(place))
            return wf_palette_letter(place);
    return 0;
}

static void add_cell(wf_text *out, const wf_terminal *terminal, int dots, wf_color color)
{
    const bool upper = dots & 0x1B;
    const bool lower = dots & 0xE4;
    const char letter = wf_print_letter(terminal, color);
    if (letter)
        wf_text_add(out, "%c", letter);
    else if (terminal->unicode) /* U+2800 and the dots, in UTF-8 */
        wf_text_add(out, "\xE2%c%c", 0xA0 | dots >> 6, 0x80 | (dots & 0x3F));
    else if (upper && lower)
        wf_text_add(out, "*");
    else
        wf_text_add(out, "%s", upper ? "'" : ".");
}

void wf_print_dots(wf_text *out, const wf_terminal *terminal, cairo_t *dots, int row)
{
    static const int bits[] = {0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80};
    cairo_surface_t *surface = cairo_get_target(dots);
    cairo_surface_flush(surface);
    wf_color ink = 0;
    int blanks = 0;
    for (int x = 0; x < cairo_image_surface_get_width(surface); x += 2) {
        int set = 0;
        wf_color color = 0;
        for (int k = 0; k < WF_COUNT(bits); k++) {
            const uint32_t pixel = pixel_at(surface, x + k % 2, 4L * row + k / 2);
            set |= pixel ? bits[k] : 0;
            color = pixel ? pixel & 0xFFFFFF : color;
        }
        if (!set) {
            blanks++;
            continue;
        }
        wf_text_add(out, "%*s", blanks, "");
        if (color != ink)
            wf_print_ink(out, terminal, color);
        add_cell(out, terminal, set, color);
        ink = color;
        blanks = 0;
    }
    wf_print_plain(out, terminal);
}

void wf_print_title(wf_text *out, const wf_terminal *terminal, const char *title)
{
    if (!*title)
        return;
    wf_text_add(out, "%s", terminal->colors == WF_NO_COLORS ? "" : "\033[1m");
    wf_print_fitting(out, terminal, title, terminal->columns);
    wf_print_plain(out, terminal);
    wf_text_add(out, "\n");
}

void wf_text_add_plot(wf_text *out, const wf_terminal *terminal, const wf_plot *plot)
{
    const int count = wf_plot_panel_count(plot);
    wf_terminal room = *terminal;
    room.columns = (int)fmax(fmin(terminal->columns, MAX_COLUMNS), 12);
    room.rows = (int)fmin(fmax((terminal->rows - 3.0) / count - 2, MIN_ROWS), MAX_ROWS);
    wf_print_title(out, &room, wf_plot_title(plot));
    for (int i = 0; i < count; i++) {
        const wf_panel panel = wf_plot_panel(plot, i, NULL);
        wf_text_add(out, "%s", i ? "\n" : "");
        wf_print_title(out, &room, wf_member_text(panel.json, "title"));
        wf_panel_kind_of(&panel)->print(&panel, &room, out);
    }
}
