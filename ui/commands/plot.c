/* The command `plot`. */
#include <stdlib.h>

#include "ui/commands/curves.h"
#include "ui/commands/output.h"
#include "ui/commands/present.h"
#include "ui/commands/rows.h"
#include "ui/viewer/viewer.h"

/* The parts of "a,b,c". */
typedef struct {
    char *text;
    WF_LIST(const char *) parts;
} word_list;

static bool split(const char *text, word_list *list, wf_error *err)
{
    list->text = wf_copy_string(text ? text : "", err);
    bool ok = list->text != NULL;
    for (char *rest = text ? list->text : NULL; ok && rest;)
        ok = wf_list_add(&list->parts, strsep(&rest, ","), err);
    return ok;
}

static void clear_words(word_list *list)
{
    free(list->text);
    free(list->parts.items);
}

static bool build(wf_plot *plot, wf_store *store, const wf_arguments *arguments, wf_error *err)
{
    word_list runs = {0};
    word_list metrics = {0};
    bool ok = split(wf_argument_text(arguments, "RUN"), &runs, err) &&
              split(wf_argument_text(arguments, "METRIC"), &metrics, err);
    int64_t *ids = ok ? wf_alloc_array(runs.parts.count, sizeof *ids, err) : NULL;
    ok = ids != NULL;
    for (int64_t i = 0; ok && i < runs.parts.count; i++)
        ok = wf_store_find_run(store, runs.parts.items[i], &ids[i], err);
    const wf_curves curves = {
        .runs = ids,
        .run_count = (int)runs.parts.count,
        .metrics = metrics.parts.items,
        .metric_count = (int)metrics.parts.count,
        .chart.smoothing = wf_argument_real(arguments, "--smooth", 0),
        .chart.x.log = wf_argument_given(arguments, "--log-x"),
        .chart.y.log = wf_argument_given(arguments, "--log-y"),
        .mean = wf_argument_given(arguments, "--mean"),
    };
    ok = ok && wf_plot_add_curves(plot, store, &curves, err);
    free(ids);
    clear_words(&runs);
    clear_words(&metrics);
    return ok;
}

static bool plot_runs(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_destination where = {wf_argument_text(arguments, "--to"),
                                  wf_argument_given(arguments, "--terminal")};
    wf_plot plot = {0};
    const bool ok = build(&plot, session->store, arguments, err) &&
                    wf_present(&plot, where, "add --to FILE.png or FILE.svg", err);
    wf_plot_clear(&plot);
    if (ok && where.to)
        wf_print_note("wrote %s", where.to);
    if (ok && !session->at_prompt)
        wf_viewer_wait();
    return ok;
}

const wf_command wf_command_plot = {
    .name = "plot",
    .help = "draw the metrics of one run or several",
    .details = "It opens a window if there is a display, and otherwise draws in the terminal.",
    .example = "plot 1,2 loss --smooth 0.9 --to loss.svg",
    .parameters = {{"RUN", WF_ARG_RUN, NULL, "a run, or several with commas", .required = true},
                   {"METRIC", WF_ARG_TEXT, NULL,
                    "a metric, or several with commas; by default all"},
                   {"--smooth", WF_ARG_REAL, "W", "a moving average that keeps W of the past"},
                   {"--log-x", WF_ARG_SWITCH, NULL, "steps on a logarithmic axis"},
                   {"--log-y", WF_ARG_SWITCH, NULL, "values on a logarithmic axis"},
                   {"--mean", WF_ARG_SWITCH, NULL, "the runs' mean, in a band of one deviation"},
                   {"--to", WF_ARG_PATH, "FILE", "write a .png or .svg instead"},
                   {"--terminal", WF_ARG_SWITCH, NULL, "draw in the terminal even with a display"}},
    .run = plot_runs,
};
