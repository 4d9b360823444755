#include "src/prob/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/json.h"
#include "src/base/system.h"
#include "src/prob/diagnostics.h"
#include "src/prob/doubts.h"

#define FIGURE(member) #member, offsetof(wf_figures, member)

static const struct {
    const char *name;
    size_t offset;
} members[] = {
    {FIGURE(mean)},     {FIGURE(sd)},       {FIGURE(mcse)},     {FIGURE(mcse_sd)},
    {FIGURE(q5)},       {FIGURE(q50)},      {FIGURE(q95)},      {FIGURE(rhat)},
    {FIGURE(ess_bulk)}, {FIGURE(ess_tail)}, {FIGURE(ess_mean)},
};

const char *wf_figure_name(int index)
{
    return index < WF_COUNT(members) ? members[index].name : NULL;
}

double wf_figure_value(const wf_figures *figures, int index)
{
    return *(const double *)((const char *)figures + members[index].offset);
}

static char *keep(wf_summary *summary, const char *text, wf_error *err)
{
    return wf_arena_copy(&summary->memory, text, (int64_t)strlen(text) + 1, 1, err);
}

/* Rows */

/* The draws of an approximation have no convergence to judge, and a mode is the first of them. */
static wf_figures figures_of(wf_diagnostics *diagnostics, const wf_fit_report *fit,
                             const wf_column *column)
{
    const wf_figures f = wf_diagnose(diagnostics, column->data, column->stride);
    if (fit->kind == WF_FIT_SAMPLED)
        return f;
    wf_figures own = {column->data[0], NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (fit->spread)
        own = (wf_figures){own.mean, f.sd, NAN, f.mcse_sd, f.q5, f.q50, f.q95, NAN, NAN, NAN, NAN};
    if (fit->kind != WF_FIT_MODE) {
        own.mean = f.mean;
        own.mcse = f.mcse;
    }
    return own;
}

enum { MOST_THREADS = 16, NUMBERS_WORTH_A_THREAD = 16384 };

/* Neighbouring rows, which one thread fills in unless it is interrupted. */
typedef struct {
    const wf_fit_report *fit;
    const wf_column *columns;
    wf_summary_row *rows;
    int64_t count;
    wf_diagnostics *diagnostics;
    pthread_t thread;
    bool started;
    bool finished;
} portion;

static void *fill_portion(void *context)
{
    portion *p = context;
    int64_t i = 0;
    for (; i < p->count && !wf_interrupt_requested(); i++)
        p->rows[i].figures = figures_of(p->diagnostics, p->fit, &p->columns[i]);
    p->finished = i == p->count;
    return NULL;
}

/* The caller takes the first, and any for which no thread can be had. */
static bool fill_portions(portion *portions, int64_t count, wf_error *err)
{
    for (portion *p = portions + 1; p < portions + count; p++)
        p->started = wf_thread_start(&p->thread, wf_interrupt_flag(), fill_portion, p) == 0;
    bool finished = true;
    for (portion *p = portions; p < portions + count; p++) {
        if (p->started)
            pthread_join(p->thread, NULL);
        else
            fill_portion(p);
        finished &= p->finished;
    }
    return finished || wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

static int64_t threads_for(const wf_draws *draws, int64_t rows)
{
    const int64_t useful =
        wf_min_i64(rows, rows * draws->chains * draws->draws / NUMBERS_WORTH_A_THREAD);
    return wf_max_i64(wf_min_i64(useful, wf_min_i64(wf_core_count(), MOST_THREADS)), 1);
}

static bool name_rows(const wf_columns *columns, wf_summary *summary, wf_error *err)
{
    summary->rows = wf_arena_alloc(&summary->memory, columns->count, sizeof *summary->rows, err);
    bool ok = summary->rows != NULL;
    for (int64_t i = 0; ok && i < columns->count; i++) {
        summary->rows[i].name = keep(summary, columns->items[i].name.text, err);
        ok = summary->rows[i].name != NULL;
        summary->row_count += ok;
    }
    return ok;
}

static bool add_rows(const wf_draws *draws, const wf_columns *columns, wf_summary *summary,
                     wf_error *err)
{
    portion portions[MOST_THREADS] = {0};
    const int64_t count = columns->count > 0 ? threads_for(draws, columns->count) : 0;
    bool ok = name_rows(columns, summary, err);
    for (int64_t i = 0; ok && i < count; i++) {
        const int64_t first = columns->count * i / count;
        portions[i] = (portion){&draws->fit, columns->items + first, summary->rows + first,
                                columns->count * (i + 1) / count - first,
                                wf_diagnostics_new(draws->chains, draws->draws, err)};
        ok = portions[i].diagnostics != NULL;
    }
    ok = ok && fill_portions(portions, count, err);
    for (int64_t i = 0; i < count; i++)
        wf_diagnostics_free(portions[i].diagnostics);
    return ok;
}

bool wf_summarize(const wf_draws *draws, wf_summary *summary, wf_error *err)
{
    summary->chains = draws->chains;
    summary->draws = draws->draws;
    summary->fit = draws->fit;
    const double *divergent = wf_draws_figure(draws, WF_DIVERGENT);
    for (int64_t i = 0; i < draws->chains * draws->draws; i++)
        summary->divergences += divergent[i] != 0;
    wf_columns columns = {0};
    const bool ok = wf_draws_columns(draws, false, &columns, err) &&
                    add_rows(draws, &columns, summary, err) &&
                    wf_summary_judge(summary, draws, &columns, err);
    free(columns.items);
    return ok;
}

void wf_summary_clear(wf_summary *summary)
{
    wf_arena_clear(&summary->memory);
    *summary = (wf_summary){0};
}

/* Writing */

char *wf_summary_csv(const wf_summary *summary, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "name");
    for (int j = 0; wf_figure_name(j); j++)
        wf_text_add(&text, ",%s", wf_figure_name(j));
    for (int64_t i = 0; i < summary->row_count; i++) {
        wf_text_add(&text, "\n");
        wf_text_add_csv(&text, summary->rows[i].name);
        for (int j = 0; wf_figure_name(j); j++)
            wf_text_add(&text, ",%s",
                        wf_format_real(wf_figure_value(&summary->rows[i].figures, j)).text);
    }
    wf_text_add(&text, "\n");
    return wf_text_take(&text, err);
}

json_t *wf_summary_json(const wf_summary *summary, wf_error *err)
{
    json_t *warnings = json_array();
    json_t *rows = json_object();
    int failures = 0;
    for (int i = 0; i < summary->warning_count; i++)
        failures |= json_array_append_new(warnings, json_string(summary->warnings[i]));
    for (int64_t i = 0; i < summary->row_count; i++) {
        json_t *row = json_object();
        for (int j = 0; wf_figure_name(j); j++)
            failures |=
                json_object_set_new(row, wf_figure_name(j),
                                    wf_json_number(wf_figure_value(&summary->rows[i].figures, j)));
        failures |= json_object_set_new(rows, summary->rows[i].name, row);
    }
    json_t *object =
        json_pack("{sIsIsIss?so*soso}", "chains", (json_int_t)summary->chains, "draws",
                  (json_int_t)summary->draws, "divergences", (json_int_t)summary->divergences,
                  "verdict", summary->verdict, "pareto_k",
                  summary->fit.spread ? wf_json_number(summary->pareto_k) : NULL, "warnings",
                  warnings, "rows", rows);
    if (object && !failures)
        return object;
    json_decref(object);
    wf_error_set(err, WF_FAILED, "out of memory for the summary as JSON");
    return NULL;
}
