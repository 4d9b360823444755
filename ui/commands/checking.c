/* Leaving out and predicting from stored fits, and the command `loo`. */
#include "ui/commands/checking.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/draft.h"
#include "src/prob/infer.h"
#include "ui/commands/comma_list.h"
#include "ui/commands/organize.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"

typedef struct {
    wf_loaded_run run;
    wf_draws draws;
} loaded_fit;

static bool load_fit(wf_session *session, int64_t id, loaded_fit *fit, wf_error *err)
{
    return wf_session_load(session, id, &fit->run, err) &&
           wf_infer_draws(&fit->run.recipe, &fit->run.checkpoint, &fit->draws, err);
}

static void clear_fit(loaded_fit *fit)
{
    wf_loaded_run_clear(&fit->run);
    wf_draws_clear(&fit->draws);
}

/* Leaving out */

bool wf_session_loo(wf_session *session, int64_t id, const wf_loo_options *options, wf_loo *loo,
                    wf_error *err)
{
    loaded_fit fit = {0};
    const bool ok = load_fit(session, id, &fit, err) &&
                    wf_loo_compute(&fit.run.recipe, &fit.draws, options, loo, err);
    clear_fit(&fit);
    return ok;
}

static bool enter_rival(wf_session *session, int64_t id, const wf_loo_options *options,
                        wf_rival *rival, wf_error *err)
{
    rival->run = id;
    if (!wf_session_fit_label(session, id, &rival->name, err))
        return false;
    if (wf_session_loo(session, id, options, &rival->loo, err))
        return true;
    if (err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "run %" PRId64, id);
    return false;
}

json_t *wf_session_rank(wf_session *session, const int64_t *ids, int count,
                        const wf_loo_options *options, wf_text *text, wf_error *err)
{
    wf_rival *rivals = wf_alloc_array(count, sizeof *rivals, err);
    bool ok = rivals && (count > 1 || wf_fail(err, "a comparison needs two runs or more"));
    for (int i = 0; ok && i < count; i++)
        ok = enter_rival(session, ids[i], options, &rivals[i], err);
    ok = ok && wf_loo_compare(rivals, count, err);
    json_t *json = ok ? wf_rivals_json(rivals, count) : NULL;
    if (json)
        wf_rivals_describe(rivals, count, text);
    else if (ok)
        wf_error_set(err, WF_FAILED, "out of memory");
    for (int i = 0; rivals && i < count; i++)
        wf_loo_clear(&rivals[i].loo);
    free(rivals);
    return json;
}

json_t *wf_fits_rank(wf_session *session, const int64_t *ids, int count, wf_text *text,
                     wf_error *err)
{
    return wf_session_rank(session, ids, count, &(wf_loo_options){0}, text, err);
}

static json_t *loo_alone(wf_session *session, int64_t id, const wf_loo_options *options,
                         wf_text *text, wf_error *err)
{
    wf_loo loo = {0};
    json_t *json = NULL;
    if (wf_session_loo(session, id, options, &loo, err)) {
        wf_loo_describe(&loo, text);
        json = wf_loo_json(&loo);
        if (!json)
            wf_error_set(err, WF_FAILED, "out of memory");
    }
    wf_loo_clear(&loo);
    return json;
}

static bool leave_out(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_comma_list names = {0};
    const bool named = wf_comma_list_read(wf_argument_text(arguments, "--variables"), &names, err);
    const wf_loo_options options = {names.parts.items, (int)names.parts.count};
    wf_run_ids ids = {0};
    wf_text text = {0};
    json_t *json = NULL;
    if (named && wf_argument_runs(session, arguments, &ids, err))
        json = ids.count == 1
                   ? loo_alone(session, ids.items[0], &options, &text, err)
                   : wf_session_rank(session, ids.items, (int)ids.count, &options, &text, err);
    const bool ok =
        json && (wf_argument_given(arguments, "--json") ? wf_print_json(json_incref(json), err)
                                                        : wf_print(&text, err));
    json_decref(json);
    wf_text_clear(&text);
    free(ids.items);
    wf_comma_list_clear(&names);
    return ok;
}

const wf_command wf_command_loo = {
    .name = "loo",
    .help = "score a fit by leaving out each observation, or rank several",
    .details = "It estimates the log predictive density of each observation given the others, by\n"
               "Pareto-smoothed importance sampling of the stored draws.",
    .example = "loo pooled by_county",
    .parameters = {WF_PARAMETER_RUN,
                   WF_PARAMETER_MORE_RUNS,
                   {"--variables", WF_ARG_TEXT, "NAMES",
                    "observed variables or factors, with commas; by default all observed"},
                   WF_PARAMETER_JSON},
    .run = leave_out,
};

/* Predicting */

bool wf_session_predict(wf_session *session, int64_t id, const wf_joint *joint,
                        const wf_predict_options *options, wf_prediction *prediction, wf_error *err)
{
    loaded_fit fit = {0};
    const bool ok = load_fit(session, id, &fit, err) &&
                    (joint ? wf_predict(joint, &fit.draws, options, prediction, err)
                           : wf_replicate(&fit.run.recipe, &fit.draws, options, prediction, err));
    clear_fit(&fit);
    return ok;
}

static bool write_text(const char *path, char *text, wf_error *err)
{
    const bool ok = text && wf_write_file(path, text, strlen(text), err);
    free(text);
    return ok;
}

static char *json_text(const wf_prediction *prediction, wf_error *err)
{
    json_t *json = wf_prediction_json(prediction, err);
    if (!json)
        return NULL;
    wf_text text = {0};
    wf_text_add_json(&text, json, 0);
    wf_text_add(&text, "\n");
    return wf_text_take(&text, err);
}

static bool write_picture(const wf_prediction *prediction, const char *path, wf_error *err)
{
    wf_plot plot = {0};
    wf_plot_prediction(&plot, prediction, (wf_variables){0}, NULL, NULL);
    const bool ok = wf_plot_check(&plot, err) && wf_plot_export(&plot, path, err);
    wf_plot_clear(&plot);
    return ok;
}

bool wf_prediction_export(const wf_prediction *prediction, const char *path, wf_error *err)
{
    const char *dot = strrchr(path, '.');
    if (dot && strcasecmp(dot, ".csv") == 0)
        return write_text(path, wf_prediction_csv(prediction, err), err);
    if (dot && strcasecmp(dot, ".json") == 0)
        return write_text(path, json_text(prediction, err), err);
    if (wf_figure_path_is_still(path))
        return write_picture(prediction, path, err);
    return wf_fail_as(err, WF_BAD_USAGE,
                      "cannot tell a format from the name '%s'; end it in .csv or .json for each "
                      "element's figures, or in .png or .svg for a picture",
                      path);
}

static bool print_prediction(const wf_prediction *prediction, wf_error *err)
{
    wf_text text = {0};
    const bool ok = wf_prediction_describe(prediction, &text, err) && wf_print(&text, err);
    wf_text_clear(&text);
    return ok;
}

bool wf_fit_predict(wf_session *session, int64_t id, const wf_predict_request *request,
                    wf_error *err)
{
    if (request->from)
        return wf_fail(err,
                       "run %" PRId64 " keeps its data only as the numbers that its model made of "
                       "them, so it cannot read another file; build the model on the new data in "
                       "Lua, and call runs(%" PRId64 "):predict(model). Without --from, this "
                       "replicates the run's own data",
                       id, id);
    const wf_predict_options options = {request->seed, .where.watcher = wf_terminal_notes()};
    wf_prediction prediction = {0};
    const bool ok = wf_session_predict(session, id, NULL, &options, &prediction, err) &&
                    (request->to ? wf_prediction_export(&prediction, request->to, err)
                                 : print_prediction(&prediction, err));
    wf_prediction_clear(&prediction);
    return ok;
}
