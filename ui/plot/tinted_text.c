/* The panel of a text whose tokens are coloured by their groups. */
#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "ui/plot/panel.h"
#include "ui/plot/print.h"
#include "ui/plot/readout.h"
#include "ui/plot/tokens.h"

enum { WIDTH = 1000, LINE = 34, TINT = 22, STRIP = 6, SLIVER = 5, PAD = 2, NOTE_MARGIN = 5 };
enum { ENTRY = 20, ENTRY_WIDTH = 245, ENTRY_COLUMNS = 39, SWATCH = 26, GAP = 8 };

static const wf_pen typed = {15, WF_COLOR_PAGE, .mono = true};

void wf_plot_add_tinted_text(wf_plot *plot, const char *title, const wf_tinted_text *text)
{
    json_t *panel = wf_plot_add_panel(plot, &wf_tinted_text_panel, title);
    if (!panel)
        return;
    const wf_shape *shape = WF_SHAPE({"token", text->count}, {"k", text->k});
    wf_plot_set_strings(plot, panel, "tokens", text->tokens, text->count);
    wf_plot_set_strings(plot, panel, "legend", text->legend, text->group_count);
    wf_plot_set(plot, panel, "noun", wf_plot_string(text->noun));
    wf_plot_set(plot, panel, "groups",
                wf_plot_keep(plot, wf_tensor_new(WF_INT32, shape, text->groups, &plot->error)));
    wf_plot_set(plot, panel, "weights",
                wf_plot_keep(plot, wf_tensor_new(WF_FLOAT64, shape, text->weights, &plot->error)));
    wf_plot_widen(plot);
}

/* The panel, as it is read back. */
typedef struct {
    const json_t *json;
    const wf_tensor *groups;
    const wf_tensor *weights;
    int64_t count;
    int64_t k;
    int group_count;
} tinted;

static tinted tinted_of(const wf_panel *panel)
{
    tinted t = {panel->json, wf_member_tensor(panel, panel->json, "groups"),
                wf_member_tensor(panel, panel->json, "weights"),
                .group_count = (int)wf_member_count(panel->json, "legend")};
    const int64_t count = wf_member_count(panel->json, "tokens");
    if (count > 0 && t.groups && t.weights &&
        wf_tensor_count(t.groups) == wf_tensor_count(t.weights))
        t.k = wf_tensor_count(t.groups) / count;
    t.count = t.k > 0 ? count : 0;
    return t;
}

static int group_of(const tinted *t, int64_t token, int64_t choice)
{
    return (int)wf_tensor_get(t->groups, token * t->k + choice);
}

static double weight_of(const tinted *t, int64_t token, int64_t choice)
{
    const double weight = wf_tensor_get(t->weights, token * t->k + choice);
    return group_of(t, token, choice) > 0 && isfinite(weight) ? fmax(weight, 0) : 0;
}

static wf_color blend(wf_color from, wf_color to, double share)
{
    wf_color color = 0;
    for (int shift = 0; shift < 24; shift += 8)
        color |= (wf_color)((from >> shift & 0xFF) * (1 - share) + (to >> shift & 0xFF) * share)
                 << shift;
    return color;
}

/* All are light enough to write on. Each further round of the palette is paler or mixed. */
static wf_color tint_of(int group)
{
    if (group < 1)
        return WF_COLOR_RULE;
    const int round = (group - 1) / WF_PALETTE_SIZE;
    const wf_color mixed = blend(wf_palette(group), wf_palette(group + round / 2), 0.5);
    return blend(mixed, WF_COLOR_INK, round % 2 ? 0.62 : 0.15);
}

static wf_color ink_on(int group)
{
    return group < 1 ? WF_COLOR_INK : WF_COLOR_PAGE;
}

/* A token on one line. */
static wf_phrase spelling_of(const tinted *t, int64_t token)
{
    wf_text spelled = {0};
    for (const char *at = wf_member_text_at(t->json, "tokens", token); *at; at++)
        wf_text_add_bytes(&spelled, *at == '\n' ? WF_SIGN_NEWLINE : at,
                          *at == '\n' ? (int64_t)strlen(WF_SIGN_NEWLINE) : 1);
    const wf_phrase phrase = wf_format("%s", wf_text_string(&spelled));
    wf_text_clear(&spelled);
    return phrase;
}

/* Breaking the text into lines, in pixels or in a terminal's columns. */
typedef struct {
    const tinted *text;
    double room;
    double column; /* the width of a letter */
    double least;  /* of a token */
    double pad;    /* added to each that has letters */
} flow;

static double width_of(const flow *f, int64_t token)
{
    const int columns = wf_print_width(spelling_of(f->text, token).text);
    return fmax(columns * f->column + (columns > 0 ? f->pad : 0), f->least);
}

/* The token after the last of the line. A line ends between words if it can, and never inside a
 * character. Empty lines join the one before. */
static int64_t line_end(const flow *f, int64_t first)
{
    int64_t between_words = first;
    double used = 0;
    for (int64_t i = first; i < f->text->count; i++) {
        const char *token = wf_member_text_at(f->text->json, "tokens", i);
        const size_t length = strlen(token);
        between_words = *token == ' ' && length > 1 ? i : between_words;
        used += width_of(f, i);
        if (used > f->room && between_words > first)
            return between_words;
        if (used > f->room && i > first && *token)
            return i;
        if (strchr(token, '\n') && *wf_member_text_at(f->text->json, "tokens", i + 1) != '\n')
            return i + 1;
        between_words = length > 0 && token[length - 1] == ' ' ? i + 1 : between_words;
    }
    return f->text->count;
}

/* Pictures */

static flow flow_in(const tinted *t, double width)
{
    return (flow){t, width, wf_text_width(typed, "0"), SLIVER, 2 * PAD};
}

static int entries_across(double width)
{
    return (int)fmax(width / ENTRY_WIDTH, 1);
}

static double height_in(const tinted *t, double width)
{
    const flow f = flow_in(t, width);
    int lines = 0;
    for (int64_t first = 0; first < t->count; first = line_end(&f, first))
        lines++;
    return lines * LINE + GAP + ceil(t->group_count / (double)entries_across(width)) * ENTRY;
}

static void measure(const wf_panel *panel, wf_figure *figure)
{
    const tinted t = tinted_of(panel);
    figure->width = WIDTH;
    figure->height = (int)fmin(height_in(&t, WIDTH), WF_FIGURE_MAX_SIDE);
}

static void draw_token(cairo_t *cr, const tinted *t, int64_t token, wf_box box)
{
    const int group = group_of(t, token, 0);
    wf_pen pen = typed;
    pen.color = ink_on(group);
    wf_draw_box(cr, (wf_box){box.x, box.y, box.width - 1, TINT}, tint_of(group));
    wf_draw_text(cr, (wf_box){box.x + PAD - 0.5, box.y, 2 * WIDTH, TINT}, pen,
                 spelling_of(t, token).text);
    double total = 0;
    for (int64_t choice = 0; choice < t->k; choice++)
        total += weight_of(t, token, choice);
    wf_box part = {box.x, box.y + TINT + 1, 0, STRIP};
    for (int64_t choice = 0; choice < t->k; choice++) {
        part.x += part.width;
        part.width = (box.width - 1) * weight_of(t, token, choice) / fmax(total, 1);
        wf_draw_box(cr, part, tint_of(group_of(t, token, choice)));
    }
}

static void draw_legend(cairo_t *cr, const tinted *t, double top, double width)
{
    const int across = entries_across(width);
    const double pitch = width / across;
    for (int i = 0; i < t->group_count; i++) {
        const int row = i / across;
        wf_box box = {round(i % across * pitch), top + row * ENTRY, SWATCH, ENTRY - 4};
        wf_draw_box(cr, box, tint_of(i + 1));
        wf_draw_text(cr, box, (wf_pen){11, WF_COLOR_PAGE, WF_ANCHOR_CENTER, .bold = true},
                     wf_format("%d", i + 1).text);
        box = (wf_box){box.x + SWATCH + GAP / 2.0, box.y, pitch - SWATCH - GAP, box.height};
        wf_draw_text(cr, box, (wf_pen){12, WF_COLOR_INK, .mono = true},
                     wf_member_text_at(t->json, "legend", i));
    }
}

static void draw_card(cairo_t *cr, const wf_panel *panel, const tinted *t, int64_t token,
                      wf_box box)
{
    wf_card card = {wf_format("token %" PRId64 " \"%s\"", token + 1, spelling_of(t, token).text),
                    .y = INFINITY};
    for (int64_t choice = 0; choice < t->k; choice++) {
        const int group = group_of(t, token, choice);
        if (group > 0)
            wf_card_add(&card, wf_format("%s %d", wf_member_text(t->json, "noun"), group).text,
                        round(1000 * weight_of(t, token, choice)) / 1000, tint_of(group));
    }
    wf_draw_card(cr, box, panel->view, &card);
}

/* In a box that is too small, it shrinks until all of it shows. */
static double scale_for(const tinted *t, wf_box box)
{
    double scale = 1;
    while (scale > 0.01 && height_in(t, box.width / scale) * scale > box.height + 2)
        scale *= 0.9;
    return scale;
}

/* From the text's own coordinates to the figure's. */
static cairo_matrix_t placement(wf_zoom zoom, wf_box box, double scale)
{
    const double across = 1 / (1 - zoom.across.start - zoom.across.end);
    const double down = 1 / (1 - zoom.down.start - zoom.down.end);
    return (cairo_matrix_t){.xx = scale * across,
                            .yy = scale * down,
                            .x0 = box.x - zoom.across.start * box.width * across,
                            .y0 = box.y - zoom.down.start * box.height * down};
}

static void draw(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const tinted t = tinted_of(panel);
    const double scale = scale_for(&t, box);
    const flow f = flow_in(&t, box.width / scale);
    const cairo_matrix_t seen = placement(panel->zoom, box, scale);
    const double pointer_x = (panel->view->pointer_x - seen.x0) / seen.xx;
    const double pointer_y = (panel->view->pointer_y - seen.y0) / seen.yy;
    int64_t pointed = -1;
    cairo_save(cr);
    cairo_transform(cr, &seen);
    wf_box place = {.height = LINE};
    for (int64_t token = 0; token < t.count; place.y += LINE) {
        place.x = 0;
        for (const int64_t end = line_end(&f, token); token < end; token++) {
            place.width = width_of(&f, token);
            draw_token(cr, &t, token, place);
            pointed = wf_box_holds(place, pointer_x, pointer_y) ? token : pointed;
            place.x += place.width;
        }
    }
    draw_legend(cr, &t, place.y + GAP, f.room);
    cairo_restore(cr);
    const wf_viewpoint *view = panel->view;
    if (view->pointing && pointed >= 0 && wf_box_holds(box, view->pointer_x, view->pointer_y))
        draw_card(cr, panel, &t, pointed, box);
}

static wf_box area(const wf_panel *panel, wf_box box)
{
    (void)panel;
    return box;
}

/* Terminals */

static void print_on_tint(wf_text *out, const wf_terminal *terminal, int group, const char *text,
                          int columns)
{
    wf_print_paper(out, terminal, tint_of(group));
    wf_print_ink(out, terminal, ink_on(group));
    wf_print_fitting(out, terminal, text, columns);
    wf_text_add(out, "%*s", (int)wf_max_i64(columns - wf_print_width(text), 0), "");
    wf_print_plain(out, terminal);
}

/* What a line under the text tells of each token, where colours cannot. */
typedef enum { FIRST, SECOND, WEIGHT, NOTES } note;

static wf_phrase note_of(const tinted *t, int64_t token, note kind)
{
    const int group = group_of(t, token, kind == SECOND);
    if (group < 1)
        return wf_format("-");
    if (kind != WEIGHT)
        return wf_format("%d", group);
    return wf_format("%d", (int)fmin(10 * weight_of(t, token, 0), 9));
}

/* Each note stands under its token's first letter. */
static void print_notes(wf_text *out, const flow *f, int64_t first, int64_t end, note kind)
{
    static const char *const names[NOTES] = {"1st", "2nd", "gate"};
    wf_text_add(out, "%-*s", NOTE_MARGIN, names[kind]);
    int blanks = 0;
    for (int64_t token = first; token < end; token++) {
        const wf_phrase number = note_of(f->text, token, kind);
        const int width = (int)fmin(width_of(f, token), f->room);
        const int indent = *spelling_of(f->text, token).text == ' ' && width > f->least;
        wf_text_add(out, "%*s%s", blanks + indent, "", number.text);
        blanks = (int)wf_max_i64(width - indent - (int)strlen(number.text), 0);
    }
    wf_text_add(out, "\n");
}

/* A bar in the colour of each token's second group, thick if that has a third of the weight. */
static void print_seconds(wf_text *out, const wf_terminal *terminal, const flow *f, int64_t first,
                          int64_t end)
{
    for (int64_t token = first; token < end; token++) {
        const int group = group_of(f->text, token, 1);
        const bool thick = 2 * weight_of(f->text, token, 1) >= weight_of(f->text, token, 0);
        const char *bar = terminal->unicode ? (thick ? "▀" : "▔") : (thick ? "=" : "-");
        wf_print_ink(out, terminal, tint_of(group));
        for (int i = 0; i < (int)fmin(width_of(f, token), f->room); i++)
            wf_text_add(out, "%s", group > 0 ? bar : " ");
    }
    wf_print_plain(out, terminal);
    wf_text_add(out, "\n");
}

static void print_legend(wf_text *out, const wf_terminal *terminal, const tinted *t)
{
    const int across = (int)wf_max_i64(terminal->columns / ENTRY_COLUMNS, 1);
    const int swatch = (int)strlen(wf_format(" %d ", t->group_count).text);
    const int room = terminal->columns / across - swatch - 2;
    for (int i = 0; i < t->group_count; i++) {
        const char *entry = wf_member_text_at(t->json, "legend", i);
        print_on_tint(out, terminal, i + 1, wf_format("%*d", swatch - 1, i + 1).text, swatch);
        wf_text_add(out, " ");
        const char *rest = wf_print_fitting(out, terminal, entry, room);
        if ((i + 1) % across == 0 || i + 1 == t->group_count)
            wf_text_add(out, "\n");
        else
            wf_text_add(out, "%*s", room + 1 - wf_print_width(entry) + wf_print_width(rest), "");
    }
}

/* Where colours cannot tell the groups apart, lines of numbers follow each line of text. */
static void print(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    const tinted t = tinted_of(panel);
    const bool numbered = terminal->colors == WF_NO_COLORS || t.group_count > 2 * WF_PALETTE_SIZE;
    const size_t digits = strlen(wf_format("%d", t.group_count).text);
    const int margin = numbered ? NOTE_MARGIN : 0;
    const flow f = {&t, fmax(terminal->columns - margin, 2), 1,
                    numbered ? (double)(digits + (digits > 1)) : 0};
    for (int64_t first = 0, end = 0; first < t.count; first = end) {
        end = line_end(&f, first);
        wf_text_add(out, "%*s", margin, "");
        for (int64_t token = first; token < end; token++)
            print_on_tint(out, terminal, group_of(&t, token, 0), spelling_of(&t, token).text,
                          (int)fmin(width_of(&f, token), f.room));
        wf_text_add(out, "\n");
        for (note kind = FIRST; numbered && kind < NOTES; kind++)
            if (kind != SECOND || t.k > 1)
                print_notes(out, &f, first, end, kind);
        if (!numbered && t.k > 1)
            print_seconds(out, terminal, &f, first, end);
        else if (numbered || end == t.count)
            wf_text_add(out, "\n");
    }
    print_legend(out, terminal, &t);
}

const wf_panel_kind wf_tinted_text_panel = {"tinted_text", measure, draw, area, print};
