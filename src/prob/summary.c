#include "src/prob/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/json.h"
#include "src/base/system.h"
#include "src/prob/diagnostics.h"
#include "src/prob/draws.h"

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

/* Warnings */

enum { NAMES_SHOWN = 4, ESS_PER_CHAIN = 100 };

static bool is_unmixed(const wf_summary *summary, const wf_figures *f)
{
    (void)summary;
    return f->rhat > 1.01;
}

static bool is_imprecise(const wf_summary *summary, const wf_figures *f)
{
    return fmin(f->ess_bulk, f->ess_tail) < (double)(ESS_PER_CHAIN * summary->chains);
}

static bool is_not_finite(const wf_summary *summary, const wf_figures *f)
{
    (void)summary;
    return isnan(f->mean);
}

/* "mu, z[1] and 3 more"; "" if no row is at fault. */
static wf_phrase culprits(const wf_summary *summary,
                          bool (*at_fault)(const wf_summary *, const wf_figures *))
{
    wf_phrase names = {""};
    int64_t count = 0;
    for (int64_t i = 0; i < summary->row_count; i++)
        if (at_fault(summary, &summary->rows[i].figures) && count++ < NAMES_SHOWN)
            names = wf_format("%s%s%s", names.text, count > 1 ? ", " : "", summary->rows[i].name);
    if (count > NAMES_SHOWN)
        names = wf_format("%s and %s more", names.text, wf_format_count(count - NAMES_SHOWN).text);
    return names;
}

static int64_t count_at_least(const wf_draws *draws, int figure, double least)
{
    const double *values = wf_draws_figure(draws, figure);
    int64_t count = 0;
    for (int64_t i = 0; i < draws->chains * draws->draws; i++)
        count += values[i] >= least;
    return count;
}

static double lowest_energy_fraction(const wf_draws *draws)
{
    const double *energy = wf_draws_figure(draws, WF_ENERGY);
    double lowest = NAN;
    for (int64_t c = 0; c < draws->chains; c++)
        lowest = fmin(lowest, wf_energy_fraction(energy + c * draws->draws, draws->draws));
    return lowest;
}

/* Each of these adds a line for each doubt. */

static void doubt_sampler(const wf_draws *draws, const wf_summary *summary, wf_text *text)
{
    const wf_phrase total = wf_format_count(draws->chains * draws->draws);
    if (summary->divergences > 0)
        wf_text_add(
            text,
            "%s of %s transitions diverged, so the draws may miss a narrow part of the posterior; "
            "raise target_accept (try 0.95), and write any hierarchy as mu + tau * z\n",
            wf_format_count(summary->divergences).text, total.text);
    const int64_t deepest = count_at_least(draws, WF_DEPTH, draws->max_depth);
    if (deepest > 0)
        wf_text_add(
            text,
            "%s of %s transitions reached max_depth = %d, so the chains move slowly; centre and "
            "scale the predictors, check that the posterior is proper, or raise max_depth\n",
            wf_format_count(deepest).text, total.text, draws->max_depth);
    const double fraction = lowest_energy_fraction(draws);
    if (fraction < 0.3)
        wf_text_add(text,
                    "E-BFMI is %.2f in one chain, below 0.3, so the tails are explored poorly; "
                    "write a hierarchy as mu + tau * z, or use priors with lighter tails\n",
                    fraction);
}

static void doubt_rows(const wf_summary *summary, wf_text *text)
{
    wf_phrase names = culprits(summary, is_unmixed);
    if (names.text[0])
        wf_text_add(text,
                    "R-hat is above 1.01 for %s: the chains disagree, so do not trust them yet; "
                    "lengthen warmup and draws, or tighten the priors\n",
                    names.text);
    names = culprits(summary, is_imprecise);
    if (names.text[0])
        wf_text_add(text,
                    "the effective sample size is below %d a chain for %s, so the figures are "
                    "rough; take more draws\n",
                    ESS_PER_CHAIN, names.text);
    names = culprits(summary, is_not_finite);
    if (names.text[0])
        wf_text_add(
            text,
            "some draws of %s are not finite; check the formula, and that the priors are proper\n",
            names.text);
}

static char *keep(wf_summary *summary, const char *text, wf_error *err)
{
    return wf_arena_copy(&summary->memory, text, (int64_t)strlen(text) + 1, 1, err);
}

static bool add_warnings(const wf_draws *draws, wf_summary *summary, wf_error *err)
{
    wf_text text = {0};
    doubt_sampler(draws, summary, &text);
    doubt_rows(summary, &text);
    char *taken = wf_text_take(&text, err);
    char *lines = taken ? keep(summary, taken, err) : NULL;
    free(taken);
    for (char *rest = lines; rest && *rest;)
        summary->warnings[summary->warning_count++] = strsep(&rest, "\n");
    return lines != NULL;
}

/* Rows */

static bool add_rows(const wf_draws *draws, const wf_columns *columns, wf_summary *summary,
                     wf_error *err)
{
    summary->rows = wf_arena_alloc(&summary->memory, columns->count, sizeof *summary->rows, err);
    wf_diagnostics *diagnostics =
        summary->rows ? wf_diagnostics_new(draws->chains, draws->draws, err) : NULL;
    bool ok = diagnostics != NULL;
    for (int64_t i = 0; ok && i < columns->count; i++) {
        const wf_column *column = &columns->items[i];
        const char *name = keep(summary, column->name.text, err);
        ok = name && (!wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted"));
        if (ok)
            summary->rows[summary->row_count++] =
                (wf_summary_row){name, wf_diagnose(diagnostics, column->data, column->stride)};
    }
    wf_diagnostics_free(diagnostics);
    return ok;
}

bool wf_summarize(const wf_draws *draws, wf_summary *summary, wf_error *err)
{
    wf_columns columns = {0};
    const bool ok =
        wf_draws_columns(draws, false, &columns, err) && add_rows(draws, &columns, summary, err);
    free(columns.items);
    if (!ok)
        return false;
    summary->chains = draws->chains;
    summary->draws = draws->draws;
    summary->divergences = count_at_least(draws, WF_DIVERGENT, 1);
    return add_warnings(draws, summary, err);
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
    json_t *object = json_pack(
        "{sIsIsIsoso}", "chains", (json_int_t)summary->chains, "draws", (json_int_t)summary->draws,
        "divergences", (json_int_t)summary->divergences, "warnings", warnings, "rows", rows);
    if (object && !failures)
        return object;
    json_decref(object);
    wf_error_set(err, WF_FAILED, "out of memory for the summary as JSON");
    return NULL;
}
