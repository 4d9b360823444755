/* A summary as a table for people. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/prob/summary.h"

enum { MEAN, SD, Q5, Q50, Q95, MCSE, ESS_BULK, ESS_TAIL, RHAT, COLUMNS };
enum { GAP = 2, NARROWEST_NAME = 12, FIRST_SHOWN = 3, LAST_SHOWN = 1, LONGEST_WHOLE = 10 };

typedef struct {
    char cells[COLUMNS][32];
} line;

static const line titles = {
    {"mean", "sd", "5%", "50%", "95%", "mcse", "ess_bulk", "ess_tail", "rhat"}};

typedef struct {
    const wf_summary *summary;
    bool *hidden; /* for each row */
    int name_width;
    int widths[COLUMNS]; /* 0 for a column that is left out */
} layout;

/* Cells */

static void set_cell(line *row, int column, double value, int decimals)
{
    char *cell = row->cells[column];
    if (isnan(value))
        snprintf(cell, sizeof *row->cells, "-");
    else if (decimals > 8 || fabs(value) >= 1e9)
        snprintf(cell, sizeof *row->cells, "%.3e", value);
    else
        snprintf(cell, sizeof *row->cells, "%.*f", decimals, value);
}

/* A row has the decimals that give its deviation two digits or more. */
static line line_of(const wf_summary_row *row)
{
    const wf_figures *f = &row->figures;
    const int decimals = f->sd > 0 ? (int)fmax(f->sd >= 100 ? 0 : 2, 1 - floor(log10(f->sd))) : 2;
    const double values[] = {f->mean, f->sd,       f->q5,       f->q50, f->q95,
                             f->mcse, f->ess_bulk, f->ess_tail, f->rhat};
    const int places[] = {decimals, decimals, decimals, decimals, decimals, decimals + 1, 0, 0, 3};
    line result;
    for (int i = 0; i < COLUMNS; i++)
        set_cell(&result, i, values[i], places[i]);
    return result;
}

/* The cells that a terminal gives it. */
static int width_of(const char *text)
{
    int width = 0;
    while (*text) {
        int32_t code;
        const int64_t taken = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        width += taken > 0 ? utf8proc_charwidth(code) : 1;
        text += taken > 0 ? taken : 1;
    }
    return width;
}

/* Variables */

static int variable_length(const wf_summary_row *row)
{
    return (int)strcspn(row->name, "[");
}

static bool is_of_variable(const wf_summary_row *row, const char *name, int length)
{
    return variable_length(row) == length && strncmp(row->name, name, (size_t)length) == 0;
}

/* The row after the last of the variable that starts at `first`. */
static int64_t end_of_variable(const wf_summary *summary, int64_t first)
{
    const wf_summary_row *row = &summary->rows[first];
    int64_t end = first + 1;
    while (end < summary->row_count &&
           is_of_variable(&summary->rows[end], row->name, variable_length(row)))
        end++;
    return end;
}

static bool is_named(const wf_summary_row *row, const char *name)
{
    return wf_same(row->name, name) || is_of_variable(row, name, (int)strlen(name));
}

static bool refuse_name(const wf_summary *summary, const char *name, wf_error *err)
{
    const bool element = strchr(name, '[') != NULL;
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < summary->row_count; i = element ? i + 1 : end_of_variable(summary, i)) {
        const wf_summary_row *row = &summary->rows[i];
        const char *known =
            element ? row->name
                    : wf_intern(wf_format("%.*s", variable_length(row), row->name).text, err);
        if (!known)
            return false;
        wf_suggestion_offer(&suggestion, known);
    }
    return wf_suggestion_fail(&suggestion, element ? "element" : "variable", err);
}

bool wf_summary_restrict(wf_summary *summary, const char *const *names, int count, wf_error *err)
{
    wf_summary_row *kept = wf_arena_alloc(&summary->memory, summary->row_count, sizeof *kept, err);
    bool *taken = wf_arena_alloc(&summary->memory, summary->row_count, sizeof *taken, err);
    if (!kept || !taken)
        return false;
    int64_t kept_count = 0;
    for (int n = 0; n < count; n++) {
        bool found = false;
        for (int64_t i = 0; i < summary->row_count; i++) {
            if (!is_named(&summary->rows[i], names[n]))
                continue;
            if (!taken[i])
                kept[kept_count++] = summary->rows[i];
            found = taken[i] = true;
        }
        if (!found)
            return refuse_name(summary, names[n], err);
    }
    summary->rows = kept;
    summary->row_count = kept_count;
    return true;
}

/* Fitting */

/* Of a long variable it leaves the ends, and the two elements in which the chains did worst. */
static void hide_rows(layout *l, int64_t first, int64_t end)
{
    const wf_summary_row *rows = l->summary->rows;
    int64_t least_mixed = first;
    int64_t least_precise = first;
    for (int64_t i = first; i < end; i++) {
        if (rows[i].figures.rhat > rows[least_mixed].figures.rhat)
            least_mixed = i;
        if (rows[i].figures.ess_bulk < rows[least_precise].figures.ess_bulk)
            least_precise = i;
    }
    for (int64_t i = first + FIRST_SHOWN; i < end - LAST_SHOWN; i++)
        l->hidden[i] = i != least_mixed && i != least_precise;
}

static void fit_rows(layout *l, int most)
{
    for (int64_t i = 0; most > 0 && l->summary->row_count > most && i < l->summary->row_count;) {
        const int64_t end = end_of_variable(l->summary, i);
        if (end - i > LONGEST_WHOLE)
            hide_rows(l, i, end);
        i = end;
    }
}

static void measure(layout *l)
{
    for (int j = 0; j < COLUMNS; j++)
        l->widths[j] = width_of(titles.cells[j]);
    for (int64_t i = 0; i < l->summary->row_count; i++) {
        if (l->hidden[i])
            continue;
        const line row = line_of(&l->summary->rows[i]);
        l->name_width = (int)wf_max_i64(l->name_width, width_of(l->summary->rows[i].name));
        for (int j = 0; j < COLUMNS; j++)
            l->widths[j] = (int)wf_max_i64(l->widths[j], width_of(row.cells[j]));
    }
}

static int figures_width(const layout *l)
{
    int width = 0;
    for (int j = 0; j < COLUMNS; j++)
        width += l->widths[j] ? GAP + l->widths[j] : 0;
    return width;
}

/* First the lesser figures go, then long names get lines of their own, and then the interval goes.
 */
static void fit_columns(layout *l, int width)
{
    static const int lesser[] = {MCSE, Q50, ESS_TAIL};
    for (int i = 0; i < WF_COUNT(lesser) && l->name_width + figures_width(l) > width; i++)
        l->widths[lesser[i]] = 0;
    if (wf_min_i64(l->name_width, NARROWEST_NAME) + figures_width(l) > width)
        l->widths[Q5] = l->widths[Q95] = 0;
    l->name_width = (int)wf_max_i64(0, wf_min_i64(l->name_width, width - figures_width(l)));
}

/* Writing */

static void add_line(const layout *l, const char *name, const line *row, wf_text *text)
{
    const int room = l->name_width - width_of(name);
    wf_text_add(text, "%s%s%*s", name, room < 0 ? "\n" : "", room < 0 ? l->name_width : room, "");
    for (int j = 0; j < COLUMNS; j++)
        if (l->widths[j])
            wf_text_add(text, "%*s", GAP + l->widths[j], row->cells[j]);
    wf_text_add(text, "\n");
}

static void add_variable(const layout *l, int64_t first, int64_t end, wf_text *text)
{
    int64_t hidden = 0;
    for (int64_t i = first; i < end; i++) {
        hidden += l->hidden[i];
        if (l->hidden[i])
            continue;
        const line row = line_of(&l->summary->rows[i]);
        add_line(l, l->summary->rows[i].name, &row, text);
    }
    const wf_summary_row *row = &l->summary->rows[first];
    if (hidden > 0)
        wf_text_add(text, "  and %s more: run:summary(\"%.*s\")\n", wf_format_count(hidden).text,
                    variable_length(row), row->name);
}

static void add_footer(const wf_summary *summary, wf_text *text)
{
    const wf_phrase draws = wf_format_count(summary->draws);
    if (summary->fit.kind == WF_FIT_SAMPLED)
        wf_text_add(text, "%" PRId64 " chain%s of %s draws, %s divergent\n", summary->chains,
                    summary->chains == 1 ? "" : "s", draws.text,
                    wf_format_count(summary->divergences).text);
    else if (summary->fit.spread)
        wf_text_add(text, "%s draws from %s approximation\n", draws.text,
                    summary->fit.kind == WF_FIT_MODE ? "Laplace's" : "a mean-field");
    if (summary->verdict && summary->verdict[0])
        wf_text_add(text, "%s\n", summary->verdict);
    for (int i = 0; i < summary->warning_count; i++)
        wf_text_add(text, "warning: %s\n", summary->warnings[i]);
}

char *wf_summary_text_within(const wf_summary *summary, wf_summary_room room, wf_error *err)
{
    layout l = {summary, wf_alloc_array(summary->row_count, sizeof(bool), err)};
    if (!l.hidden)
        return NULL;
    fit_rows(&l, room.rows);
    measure(&l);
    if (summary->fit.kind != WF_FIT_SAMPLED)
        l.widths[MCSE] = l.widths[ESS_BULK] = l.widths[ESS_TAIL] = l.widths[RHAT] = 0;
    if (room.columns > 0)
        fit_columns(&l, room.columns);
    wf_text text = {0};
    line heading = titles;
    if (summary->fit.kind == WF_FIT_MODE)
        snprintf(heading.cells[MEAN], sizeof *heading.cells, "mode");
    add_line(&l, "", &heading, &text);
    for (int64_t i = 0; i < summary->row_count; i = end_of_variable(summary, i))
        add_variable(&l, i, end_of_variable(summary, i), &text);
    add_footer(summary, &text);
    free(l.hidden);
    return wf_text_take(&text, err);
}

char *wf_summary_text(const wf_summary *summary, wf_error *err)
{
    return wf_summary_text_within(summary, (wf_summary_room){0}, err);
}
