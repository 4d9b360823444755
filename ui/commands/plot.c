/* The command `plot`. */
#include <stdlib.h>

#include "ui/commands/checking.h"
#include "ui/commands/comma_list.h"
#include "ui/commands/curves.h"
#include "ui/commands/output.h"
#include "ui/commands/present.h"
#include "ui/commands/rows.h"
#include "ui/viewer/viewer.h"

/* The parts of "a,b,c[1,2]". */
static bool build_fits(wf_plot *plot, wf_session *session, const wf_arguments *arguments,
                       const wf_curves *asked, wf_error *err)
{
    if (asked->chart.smoothing > 0 || asked->chart.x.log || asked->chart.y.log || asked->mean)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "--smooth, --log-x, --log-y and --mean are for metrics; leave them out");
    wf_comma_list names = {0};
    bool ok = wf_comma_list_read(wf_argument_text(arguments, "--variables"), &names, err);
    const wf_fit_picture picture = {asked->metrics[0],
                                    asked->runs,
                                    asked->run_count,
                                    {names.parts.items, (int)names.parts.count}};
    ok = ok && wf_plot_fits(plot, session, &picture, err);
    wf_comma_list_clear(&names);
    return ok;
}

static bool build(wf_plot *plot, wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_store *store = session->store;
    wf_comma_list runs = {0};
    wf_comma_list metrics = {0};
    bool ok = wf_comma_list_read(wf_argument_text(arguments, "RUN"), &runs, err) &&
              wf_comma_list_read(wf_argument_text(arguments, "METRIC"), &metrics, err);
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
    if (ok && curves.metric_count == 1 &&
        wf_session_is_fit_picture(session, ids[0], curves.metrics[0]))
        ok = build_fits(plot, session, arguments, &curves, err);
    else if (ok && wf_argument_given(arguments, "--variables"))
        ok = wf_fail_as(err, WF_BAD_USAGE, "--variables is for a picture of a fit, such as trace");
    else
        ok = ok && wf_plot_add_curves(plot, store, &curves, err);
    free(ids);
    wf_comma_list_clear(&runs);
    wf_comma_list_clear(&metrics);
    return ok;
}

static bool plot_runs(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_destination where = {wf_argument_text(arguments, "--to"),
                                  wf_argument_given(arguments, "--terminal")};
    wf_plot plot = {0};
    const bool ok = build(&plot, session, arguments, err) &&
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
    .help = "draw the metrics of one run or several, or a picture of a fit",
    .details = "It opens a window if there is a display, and otherwise draws in the terminal.\n"
               "For a fitted joint model, METRIC may be trace, rank, density, pair, forest,\n"
               "energy, predictive or loo. Several runs can share a forest or a density.\n"
               "For a mixture of experts, it may be routing: all that the routers logged.",
    .example = "plot 1,2 loss --smooth 0.9 --to loss.svg",
    .parameters = {{"RUN", WF_ARG_RUN, NULL, "a run, or several with commas", .required = true},
                   {"METRIC", WF_ARG_TEXT, NULL,
                    "a metric, or several with commas; by default all"},
                   {"--variables", WF_ARG_TEXT, "NAMES", "of a fit, with commas: 'mu,z[1]'"},
                   {"--smooth", WF_ARG_REAL, "W", "a moving average that keeps W of the past"},
                   {"--log-x", WF_ARG_SWITCH, NULL, "steps on a logarithmic axis"},
                   {"--log-y", WF_ARG_SWITCH, NULL, "values on a logarithmic axis"},
                   {"--mean", WF_ARG_SWITCH, NULL, "the runs' mean, in a band of one deviation"},
                   {"--to", WF_ARG_PATH, "FILE", "write a .png or .svg instead"},
                   {"--terminal", WF_ARG_SWITCH, NULL, "draw in the terminal even with a display"}},
    .run = plot_runs,
};
