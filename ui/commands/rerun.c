#include "ui/commands/rerun.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "src/run/plugins.h"
#include "src/run/precision.h"
#include "src/run/rerun.h"
#include "src/run/spread.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"
#include "ui/commands/spreading.h"

/* What is read of a run, which `rerun` borrows. */
typedef struct {
    wf_store *store;
    int64_t id;
    wf_recipe recipe;
    wf_stored_checkpoint start;
    json_t *stretch_rows;
    json_t *metric_rows;
    WF_LIST(wf_stretch) stretches;
    WF_LIST(wf_curve) curves;
    WF_LIST(wf_recorded_metric) metrics;
    json_t *reasons; /* in words, how this computing differs from the run's own */
    bool is_live;
    wf_rerun rerun;
} original;

static void clear_original(original *o)
{
    for (int64_t i = 0; i < o->stretches.count; i++) {
        free(o->stretches.items[i].mesh);
        free(o->stretches.items[i].layout);
        free(o->stretches.items[i].teamwork);
    }
    for (int64_t i = 0; i < o->curves.count; i++)
        wf_curve_clear(&o->curves.items[i]);
    free(o->stretches.items);
    free(o->curves.items);
    free(o->metrics.items);
    json_decref(o->stretch_rows);
    json_decref(o->metric_rows);
    json_decref(o->reasons);
    wf_recipe_clear(&o->recipe);
}

/* Reading */

static bool read_standing(original *o, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(o->store, o->id, &runs, err))
        return false;
    o->is_live = wf_run_is_live(runs.items[0].status);
    o->rerun.failed = runs.items[0].status == WF_RUN_FAILED;
    o->rerun.last_step = runs.items[0].step;
    wf_run_list_clear(&runs);
    return true;
}

static void note_once(original *o, const char *reason)
{
    for (size_t i = 0; i < json_array_size(o->reasons); i++)
        if (wf_same(json_string_value(json_array_get(o->reasons, i)), reason))
            return;
    json_array_append_new(o->reasons, wf_json_text(reason, (int64_t)strlen(reason)));
}

static void note_difference(original *o, const char *what, const char *then, const char *now)
{
    if (!wf_same(then, now))
        note_once(o, wf_format("%s '%s', not '%s'", what, now, then).text);
}

static void note_precision(original *o, const char *kernels)
{
    const char *asked = wf_precision_asked(&o->recipe);
    if (asked)
        note_difference(o, "products in", wf_precision_used(asked, kernels),
                        wf_precision_used(asked, wf_kernel_set_active()->name));
}

static void note_plugins(original *o, json_t *used)
{
    wf_text changed = {0};
    wf_add_plugin_changes(used, &changed);
    if (changed.length > 0)
        note_once(o, wf_text_string(&changed));
    wf_text_clear(&changed);
}

/* Only the tree, with nothing rounded, sums alike on any ranks. A sharding that is wrong is for the
 * run to report. */
static void note_ranks(original *o, const wf_stretch *stretch, int64_t then)
{
    const wf_recipe recipe = {
        .mesh = stretch->mesh, .layout = stretch->layout, .teamwork = stretch->teamwork};
    wf_sharding sharding;
    if (!wf_recipe_sharding(&recipe, &sharding, &(wf_error){0}) ||
        (sharding.teamwork.all_reduce == WF_ALL_REDUCE_TREE && !sharding.teamwork.bfloat16))
        return;
    const int now = wf_spread_devices(o->rerun.ranks, &sharding, NULL);
    note_difference(o, "the number of ranks", wf_format_count(then).text,
                    wf_format_count(now).text);
}

/* A run that is `moved` takes the recipe's sharding throughout. */
static bool add_stretch(original *o, const json_t *row, bool moved, wf_error *err)
{
    const char *mesh = moved ? o->recipe.mesh : wf_json_string(row, "mesh");
    const char *layout = moved ? o->recipe.layout : wf_json_string(row, "layout");
    const char *own = o->recipe.teamwork ? o->recipe.teamwork : "";
    const char *teamwork = moved ? own : wf_json_string(row, "teamwork");
    note_difference(o, "the version", wf_json_string(row, "version"), wf_version());
    note_difference(o, "the kernels", wf_json_string(row, "kernels"), wf_kernel_set_active()->name);
    note_precision(o, wf_json_string(row, "kernels"));
    note_plugins(o, json_object_get(row, "plugins"));
    note_difference(o, "the mesh", wf_json_string(row, "mesh"), mesh);
    note_difference(o, "the layout", wf_json_string(row, "layout"), layout);
    note_difference(o, "the options", wf_json_string(row, "teamwork"), teamwork);
    const wf_stretch span = {.from_step = wf_json_integer(row, "from_step"),
                             .steps = wf_json_integer(row, "steps")};
    if (!wf_list_add(&o->stretches, span, err))
        return false;
    wf_stretch *added = &o->stretches.items[o->stretches.count - 1];
    if (!wf_recipe_set(&added->mesh, mesh, err) || !wf_recipe_set(&added->layout, layout, err) ||
        !wf_recipe_set(&added->teamwork, teamwork, err))
        return false;
    note_ranks(o, added, wf_json_integer(row, "ranks"));
    return true;
}

static bool read_stretches(original *o, bool moved, wf_error *err)
{
    o->stretch_rows = wf_store_list_stretches(o->store, o->id, err);
    if (!o->stretch_rows)
        return false;
    for (size_t i = 0; i < json_array_size(o->stretch_rows); i++)
        if (!add_stretch(o, json_array_get(o->stretch_rows, i), moved, err))
            return false;
    if (o->stretches.count == 0)
        return wf_fail(
            err, "the store does not say how it began; see what else is damaged with: weft check");
    o->rerun.stretches = o->stretches.items;
    o->rerun.stretch_count = o->stretches.count;
    o->start = (wf_stored_checkpoint){o->store, o->id, o->stretches.items[0].from_step};
    if (o->start.step > 0)
        o->rerun.start = wf_stored_checkpoint_stream(&o->start);
    return true;
}

static bool add_metric(original *o, const char *name, wf_error *err)
{
    if (!wf_list_add(&o->curves, (wf_curve){0}, err))
        return false;
    wf_curve *curve = &o->curves.items[o->curves.count - 1];
    if (!wf_store_read_curve(o->store, o->id, name, curve, err))
        return false;
    if (!o->is_live && curve->count > 0) /* A step that failed has points, but was not reached. */
        o->rerun.last_step = wf_max_i64(o->rerun.last_step, curve->steps[curve->count - 1]);
    const wf_recorded_metric metric = {name, curve->steps, curve->values, curve->count};
    return wf_list_add(&o->metrics, metric, err);
}

static bool read_metrics(original *o, wf_error *err)
{
    o->metric_rows = wf_store_list_computed_metrics(o->store, o->id, err);
    if (!o->metric_rows)
        return false;
    for (size_t i = 0; i < json_array_size(o->metric_rows); i++)
        if (!add_metric(o, wf_json_string(json_array_get(o->metric_rows, i), "name"), err))
            return false;
    o->rerun.metrics = o->metrics.items;
    o->rerun.metric_count = o->metrics.count;
    return (o->metrics.count > 0 && (o->rerun.last_step > 0 || o->recipe.steps == 0)) ||
           wf_fail(err, "it has recorded nothing to compare with; resume it first");
}

/* A damaged checkpoint costs only this part of the comparison. */
static bool read_state(original *o, wf_error *err)
{
    json_t *rows = wf_store_list_checkpoints(o->store, o->id, err);
    if (!rows)
        return false;
    const size_t count = json_array_size(rows);
    const wf_stored_checkpoint last = {
        o->store, o->id, count ? wf_json_integer(json_array_get(rows, count - 1), "step") : 0};
    json_decref(rows);
    if (last.step <= o->start.step)
        return true;
    wf_error damage = {0};
    if (wf_stream_digest(wf_stored_checkpoint_stream(&last), &o->rerun.state_digest, &damage))
        o->rerun.state_step = last.step;
    else
        wf_print_note("warning: %s; only the metrics are compared", damage.message);
    return true;
}

static bool read_original(original *o, const wf_rerun_options *options, wf_error *err)
{
    const wf_resume_options place = {.where = options->where, .data = options->data};
    if (!(options->tolerance >= 0))
        return wf_fail_as(err, WF_BAD_USAGE, "the tolerance is %g, but must be 0 or more",
                          options->tolerance);
    o->rerun.recipe = &o->recipe;
    o->reasons = json_array();
    if (!o->reasons)
        return wf_fail(err, "out of memory");
    if (!read_standing(o, err) || !wf_store_read_recipe(o->store, o->id, &o->recipe, err) ||
        !wf_check_computes(&o->recipe, err) || !wf_resume_options_apply(&place, &o->recipe, err) ||
        !read_stretches(o, wf_arrangement_given(&place.where), err) || !read_metrics(o, err))
        return false;
    const double usual = json_array_size(o->reasons) > 0 ? WF_RERUN_TOLERANCE : 0;
    o->rerun.tolerance = options->has_tolerance ? options->tolerance : usual;
    return read_state(o, err);
}

/* Reporting */

static void report_outcome(wf_text *out, const original *o, const wf_verdict *v)
{
    const wf_phrase recorded = wf_format_real(v->recorded);
    switch (v->outcome) {
    case WF_RERUN_IDENTICAL:
        wf_text_add(out, "is identical: %s value%s up to step %" PRId64,
                    wf_format_count(v->points).text, v->points == 1 ? "" : "s", o->rerun.last_step);
        if (v->same_state)
            wf_text_add(out, ", and the checkpoint at step %" PRId64, o->rerun.state_step);
        break;
    case WF_RERUN_CLOSE:
        wf_text_add(out,
                    "matches within the tolerance of %g: %s values are off by at most %.2g, first "
                    "at step %" PRId64 " in %s",
                    o->rerun.tolerance, wf_format_count(v->points).text, v->deviation, v->step,
                    v->metric ? v->metric : "the checkpoint");
        break;
    case WF_RERUN_VALUE_DIFFERS:
        wf_text_add(out, "differs at step %" PRId64 ": %s was %s, and is now %s", v->step,
                    v->metric, recorded.text, wf_format_real(v->computed).text);
        if (o->rerun.tolerance > 0)
            wf_text_add(out, ", beyond the tolerance of %g", o->rerun.tolerance);
        break;
    case WF_RERUN_VALUE_MISSING:
        wf_text_add(out, "differs at step %" PRId64 ": %s was %s, and is now not computed", v->step,
                    v->metric, recorded.text);
        break;
    case WF_RERUN_STATE_DIFFERS:
        wf_text_add(
            out, "differs at step %" PRId64 ": the metrics are the same, but the checkpoint is not",
            v->step);
        break;
    }
}

static void report_reasons(wf_text *out, const json_t *reasons, const wf_verdict *verdict)
{
    const char *lead =
        verdict->outcome == WF_RERUN_IDENTICAL ? "; this time with " : "; the likely reason is ";
    for (size_t i = 0; i < json_array_size(reasons); i++)
        wf_text_add(out, "%s%s", i == 0 ? lead : ", and ",
                    json_string_value(json_array_get(reasons, i)));
    if (json_array_size(reasons) == 0 && verdict->outcome != WF_RERUN_IDENTICAL)
        wf_text_add(out, "; the data, version, kernels and mesh are the same, so the store was "
                         "probably edited or damaged, or weft was built differently");
}

static json_t *describe(const original *o, const wf_verdict *v, wf_error *err)
{
    wf_text report = {0};
    wf_text_add(&report, "run %" PRId64 " ", o->id);
    report_outcome(&report, o, v);
    report_reasons(&report, o->reasons, v);
    const bool identical = v->outcome == WF_RERUN_IDENTICAL;
    json_t *result = json_pack(
        "{sI sb sb so sI so so so so so sO so}", "run", (json_int_t)o->id, "matches",
        wf_verdict_matches(v), "identical", identical, "tolerance",
        wf_json_number(o->rerun.tolerance), "points", (json_int_t)v->points, "deviation",
        wf_json_number(v->deviation), "step", identical ? json_null() : json_integer(v->step),
        "metric", wf_json_optional(v->metric), "recorded",
        v->metric ? wf_json_number(v->recorded) : json_null(), "computed",
        v->metric ? wf_json_number(v->computed) : json_null(), "reasons", o->reasons, "report",
        wf_json_text(wf_text_string(&report), report.length));
    wf_text_clear(&report);
    if (!result)
        wf_error_set(err, WF_FAILED, "out of memory");
    return result;
}

static bool compute(wf_session *session, wf_rerun rerun, wf_verdict *verdict, wf_error *err)
{
    wf_meter meter = {0};
    wf_watcher watcher = wf_meter_watcher(&meter);
    watcher.note = NULL; /* They were said when the run was made. */
    rerun.watcher = &watcher;
    session->computing = true;
    const bool ok = wf_rerun_execute(&rerun, verdict, err);
    session->computing = false;
    wf_meter_finish(&meter);
    if (!ok && err->status == WF_INTERRUPTED)
        wf_error_set(err, WF_INTERRUPTED, "interrupted");
    return ok;
}

json_t *wf_session_rerun(wf_session *session, int64_t id, const wf_rerun_options *options,
                         wf_error *err)
{
    original o = {.store = session->store, .id = id, .rerun.ranks = wf_session_take_ranks(session)};
    wf_verdict verdict = {0};
    const bool ok = read_original(&o, options, err) && compute(session, o.rerun, &verdict, err);
    if (!ok)
        wf_error_prefix(err, "cannot rerun run %" PRId64, id);
    json_t *result = ok ? describe(&o, &verdict, err) : NULL;
    clear_original(&o);
    return result;
}

static bool print_result(json_t *result, bool as_json, wf_error *err)
{
    if (as_json)
        return wf_print_json(json_incref(result), err);
    wf_text out = {0};
    wf_text_add_inline(&out, wf_json_string(result, "report"));
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool rerun(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_rerun_options options = {
        .where = wf_argument_arrangement(session, arguments),
        .data = wf_argument_text(arguments, "--data"),
        .has_tolerance = wf_argument_given(arguments, "--tolerance"),
        .tolerance = wf_argument_real(arguments, "--tolerance", 0),
    };
    int64_t id = 0;
    json_t *result = wf_argument_run(session, arguments, &id, err)
                         ? wf_session_rerun(session, id, &options, err)
                         : NULL;
    const bool ok = result && print_result(result, wf_argument_given(arguments, "--json"), err) &&
                    (json_is_true(json_object_get(result, "matches")) ||
                     wf_fail(err, "the rerun does not match run %" PRId64, id));
    json_decref(result);
    return ok;
}

const wf_command wf_command_rerun = {
    .name = "rerun",
    .help = "compute a run again from its recipe, and compare",
    .details =
        "It stores nothing, and fails unless the result matches. With the same version, kernels,\n"
        "mesh and layout that means to the bit. Otherwise a value may be off by 0.001, times its\n"
        "size if that is above 1.",
    .example = "rerun last --data moved/plays.txt",
    .parameters = {WF_PARAMETER_RUN,
                   WF_PARAMETER_MOVED_DATA,
                   WF_PARAMETERS_ARRANGEMENT,
                   {"--tolerance", WF_ARG_REAL, "T",
                    "how far a value may be off; 0 for the same bits"},
                   WF_PARAMETER_JSON},
    .run = rerun,
};
