#include "ui/commands/session.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "src/plugins/uses.h"
#include "src/run/crew.h"
#include "src/run/plugins.h"
#include "src/run/precision.h"
#include "storage/catalog.h"
#include "ui/commands/command.h"
#include "ui/commands/jobs.h"
#include "ui/commands/kinds.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/pictures.h"
#include "ui/commands/progress.h"
#include "ui/commands/report.h"
#include "ui/commands/spreading.h"

bool wf_session_open(wf_session *session, const char *path, wf_error *err)
{
    wf_kinds_register();
    const char *usual = getenv("WEFT_DB");
    if (!usual || !usual[0])
        usual = "weft.db";
    *session =
        (wf_session){.store = wf_store_open(path ? path : usual, err), .path_given = path != NULL};
    if (!session->store)
        return false;
    session->job_news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    if (session->job_news >= 0)
        return true;
    wf_error_set(err, WF_FAILED, "cannot open a descriptor: %s", strerror(errno));
    wf_store_close(session->store);
    return false;
}

void wf_session_close(wf_session *session)
{
    wf_jobs_stop_all(session);
    if (session->store)
        close(session->job_news);
    wf_store_close(session->store);
    wf_text_clear(&session->typed);
    *session = (wf_session){0};
}

void wf_session_add_source(wf_session *session, const char *text)
{
    const size_t length = strlen(text);
    wf_text_add(&session->typed, "%s%s", text, length > 0 && text[length - 1] == '\n' ? "" : "\n");
}

const char *wf_session_prefix(const wf_session *session)
{
    return session->at_prompt ? ":" : "weft ";
}

wf_phrase wf_session_advice(const wf_session *session, const char *format, ...)
{
    wf_error command;
    va_list args;
    va_start(args, format);
    wf_error_vset(&command, WF_OK, format, args);
    va_end(args);
    wf_text store = {0};
    if (session->path_given && !session->at_prompt)
        wf_text_add_words(&store, 2, (const char *[]){"--db", wf_store_path(session->store)});
    const wf_phrase advice =
        wf_format("%s%s%s", wf_session_prefix(session), command.message, wf_text_string(&store));
    wf_text_clear(&store);
    return advice;
}

/* What can be done with a run follows from what it holds. */
static void advise(wf_session *session, int64_t id, const wf_recipe *recipe)
{
    wf_error ignored;
    json_t *media = wf_store_list_media(session->store, id, &ignored);
    wf_phrase next = wf_session_advice(session, "export %" PRId64 " run%" PRId64 ".%s", id, id,
                                       wf_pictures_step(media) >= 0 ? "mp4" : "csv");
    json_decref(media);
    const wf_kind_traits *traits = wf_traits_of(recipe->kind);
    if (traits->writes_text && traits->writes_text(recipe))
        next = wf_session_advice(session, "decode %" PRId64 " --prompt TEXT", id);
    else if (wf_model_commands_of(session, id) == &wf_image_commands)
        next = wf_session_advice(session, "decode %" PRId64, id);
    else if (wf_model_commands_of(session, id) == &wf_objective_commands)
        next = wf_session_advice(session, "predict %" PRId64 " --from FILE", id);
    wf_print_note("next: %s   or   %s", wf_session_advice(session, "show %" PRId64, id).text,
                  next.text);
}

bool wf_session_close_run(wf_session *session, int64_t id, const wf_recipe *recipe,
                          const char *pace, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, err))
        return false;
    wf_text line = {0};
    wf_report_headline(&line, &runs.items[0]);
    wf_run_list_clear(&runs);
    wf_text_add(&line, " (%s)", pace);
    if (session->run_is_result) {
        wf_text_add(&line, "\n");
        if (!wf_print(&line, err))
            return false;
    } else {
        wf_print_note("%s", wf_text_string(&line));
        wf_text_clear(&line);
    }
    if (session->run_is_result || session->at_prompt)
        advise(session, id, recipe);
    return true;
}

void wf_session_explain(const wf_session *session, int64_t id, wf_error *err)
{
    if (err->status != WF_INTERRUPTED) {
        wf_error_prefix(err, "run %" PRId64 " failed", id);
        if (session->ranks) /* The cause may well be one machine's. */
            wf_error_append(err, "; if that can be mended, go on with: %s",
                            wf_session_advice(session, "resume %" PRId64, id).text);
        return;
    }
    wf_error_prefix(err, "run %" PRId64, id);
    wf_error_append(err, "; go on with: %s",
                    wf_session_advice(session, "resume %" PRId64, id).text);
}

/* `from` has the recipe, and the checkpoint if there is one. */
static bool compute(wf_session *session, wf_recording *recording, wf_run from, wf_error *err)
{
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    const wf_recorder recorder = wf_recording_recorder(recording);
    wf_run run = from;
    run.recorder = &recorder;
    run.watcher = &watcher;
    wf_session_spread(session, recording, &run);

    const double start = wf_seconds();
    session->computing = true;
    const bool done = wf_lead_run(&run, err);
    session->computing = false;
    wf_meter_finish(&meter);
    const int64_t id = wf_recording_id(recording);
    if (!done && run.begun)
        wf_session_explain(session, id, err);
    const wf_phrase rate = wf_meter_rate(&meter);
    const wf_phrase pace = wf_format("%s%s%s", wf_format_seconds(wf_seconds() - start).text,
                                     rate.text[0] ? ", " : "", rate.text);
    return done &&
           (session->quiet || wf_session_close_run(session, id, run.recipe, pace.text, err));
}

static bool stamp(const wf_session *session, wf_recipe *recipe, wf_error *err)
{
    wf_text changed = {0};
    wf_add_plugin_changes(wf_recipe_plugins(recipe), &changed);
    if (changed.length > 0)
        wf_print_note("warning: the run goes on with %s, so it may not match an unbroken run",
                      wf_text_string(&changed));
    wf_text_clear(&changed);
    return wf_recipe_note_plugins(recipe, err) &&
           (recipe->source ||
            wf_recipe_set(&recipe->source, wf_text_string(&session->typed), err)) &&
           (recipe->version || wf_recipe_set(&recipe->version, wf_version(), err)) &&
           (recipe->kernels || wf_recipe_set(&recipe->kernels, wf_kernel_set_active()->name, err));
}

bool wf_session_launch(wf_session *session, wf_recipe *recipe, bool background, int64_t *id,
                       wf_error *err)
{
    *id = 0;
    wf_recording *recording =
        stamp(session, recipe, err) ? wf_recording_new(session->store, 0, err) : NULL;
    if (!recording)
        return false;
    if (background) {
        wf_loaded_run from = {*recipe};
        *recipe = (wf_recipe){0};
        return wf_job_start(session, recording, &from, id, err);
    }
    const bool ok = compute(session, recording, (wf_run){.recipe = recipe}, err);
    *id = wf_recording_id(recording);
    wf_recording_free(recording);
    return ok;
}

bool wf_session_start(wf_session *session, wf_recipe *recipe, int64_t *id, wf_error *err)
{
    return wf_session_launch(session, recipe, false, id, err);
}

bool wf_session_go_on(wf_session *session, wf_recording *recording, wf_loaded_run *from,
                      bool background, int64_t *id, wf_error *err)
{
    bool ok = stamp(session, &from->recipe, err);
    if (ok && background)
        return wf_job_start(session, recording, from, id, err);
    ok = ok && compute(session, recording, wf_run_from(from), err);
    *id = wf_recording_id(recording);
    wf_loaded_run_clear(from);
    wf_recording_free(recording);
    return ok;
}

/* Without `tensors`, it only verifies them. `latest->step` is 0 only for a run that has no
 * checkpoint; if all are damaged, that is an error. */
static bool read_latest(wf_stored_checkpoint *latest, wf_bundle *tensors, wf_error *err)
{
    json_t *checkpoints = wf_store_list_checkpoints(latest->store, latest->run, err);
    if (!checkpoints)
        return false;
    const size_t count = json_array_size(checkpoints);
    bool found = false;
    for (size_t left = count; left > 0 && !found; left--) {
        latest->step = wf_json_integer(json_array_get(checkpoints, left - 1), "step");
        found = tensors ? wf_store_read_checkpoint(latest->store, latest->run, latest->step,
                                                   tensors, err)
                        : wf_stored_checkpoint_verify(latest, err);
        if (!found && left > 1)
            wf_print_note("warning: %s; going back to the one before", err->message);
    }
    json_decref(checkpoints);
    return found || count == 0;
}

bool wf_session_find_latest(wf_session *session, int64_t id, wf_stored_checkpoint *latest,
                            wf_error *err)
{
    *latest = (wf_stored_checkpoint){session->store, id, 0};
    return read_latest(latest, NULL, err);
}

/* The step of the best checkpoint, if that is the run's result and a later one exists; or 0. */
static int64_t earlier_best(wf_session *session, int64_t id, const wf_recipe *recipe)
{
    const wf_kind_traits *traits = wf_traits_of(recipe->kind);
    if (!traits->seeks_best || !traits->seeks_best(recipe))
        return 0;
    wf_error ignored;
    json_t *checkpoints = wf_store_list_checkpoints(session->store, id, &ignored);
    int64_t step = 0;
    for (size_t i = 0; i + 1 < json_array_size(checkpoints); i++)
        if (json_is_true(json_object_get(json_array_get(checkpoints, i), "best")))
            step = wf_json_integer(json_array_get(checkpoints, i), "step");
    json_decref(checkpoints);
    return step;
}

static bool load_stored(wf_session *session, int64_t id, wf_loaded_run *run, bool *found,
                        wf_error *err)
{
    if (!wf_store_read_recipe(session->store, id, &run->recipe, err))
        return false;
    run->step = earlier_best(session, id, &run->recipe);
    *found = run->step > 0 &&
             wf_store_read_checkpoint(session->store, id, run->step, &run->checkpoint, err);
    if (*found) {
        wf_print_note("run %" PRId64
                      " has early stopping, so its weights are the best, of step %" PRId64,
                      id, run->step);
        return true;
    }
    if (run->step > 0)
        wf_print_note("warning: %s; going on to the latest", err->message);
    wf_stored_checkpoint latest = {session->store, id, 0};
    const bool ok = read_latest(&latest, &run->checkpoint, err);
    run->step = latest.step;
    *found = latest.step > 0;
    return ok;
}

bool wf_session_load(wf_session *session, int64_t id, wf_loaded_run *run, wf_error *err)
{
    bool found = false;
    const bool ok = wf_job_load(session, id, run, &found, err) &&
                    (found || load_stored(session, id, run, &found, err)) &&
                    (found || wf_fail(err, "run %" PRId64 " has no checkpoint yet; see: %s", id,
                                      wf_session_advice(session, "show %" PRId64, id).text));
    if (!ok)
        wf_loaded_run_clear(run);
    return ok;
}

bool wf_session_load_model(wf_session *session, int64_t id, wf_loaded_run *run, wf_error *err)
{
    if (!wf_check_model_known(session, id, err) || !wf_session_load(session, id, run, err))
        return false;
    if (!session->told_of_precision)
        session->told_of_precision =
            wf_warn_of_precision(wf_terminal_notes(), wf_precision_asked(&run->recipe));
    return true;
}

wf_run wf_run_from(const wf_loaded_run *run)
{
    wf_run stretch = {.recipe = &run->recipe, .step = run->stored.step};
    if (stretch.step > 0)
        stretch.checkpoint = wf_stored_checkpoint_stream(&run->stored);
    return stretch;
}

void wf_loaded_run_clear(wf_loaded_run *run)
{
    wf_recipe_clear(&run->recipe);
    wf_bundle_clear(&run->checkpoint);
    *run = (wf_loaded_run){0};
}

static bool restamp(char **field, const char *what, const char *now, wf_error *err)
{
    if (*field && !wf_same(*field, now))
        wf_print_note("warning: the run began with %s %s and goes on with %s, so it will match an "
                      "unbroken run only up to rounding",
                      what, *field, now);
    return wf_recipe_set(field, now, err);
}

static void note_precision(const wf_recipe *recipe)
{
    const char *asked = wf_precision_asked(recipe);
    if (!asked || !recipe->kernels)
        return;
    const char *then = wf_precision_used(asked, recipe->kernels);
    const char *now = wf_precision_used(asked, wf_kernel_set_active()->name);
    if (!wf_same(then, now))
        wf_print_note("its products were in %s, and are in %s from here on", then, now);
}

bool wf_check_computes(const wf_recipe *recipe, wf_error *err)
{
    if (wf_same(recipe->kind, WF_LOG_KIND))
        return wf_fail(err, "this run holds only what was logged into it, so there is nothing to "
                            "compute; add to it with log");
    return wf_recipe_check_plugins(recipe, err);
}

bool wf_check_stored_recipe(const wf_recipe *recipe, wf_error *err)
{
    if (!wf_run_check_recipe(recipe, err))
        return false;
    wf_error missing = {0};
    if (!wf_recipe_check_plugins(recipe, &missing))
        wf_print_note("a recipe of %s is checked only in part, as %s",
                      recipe->model ? recipe->model : recipe->kind, missing.message);
    return true;
}

bool wf_resume_options_apply(const wf_resume_options *options, wf_recipe *recipe, wf_error *err)
{
    if (options->data && !wf_run_move_data(recipe, options->data, err))
        return false;
    if (options->steps > 0)
        recipe->steps = options->steps;
    if (!wf_arrangement_given(&options->where))
        return true;
    const wf_kind_traits *traits = wf_traits_of(recipe->kind);
    if (!traits->arrange)
        return wf_fail(err, "a run of the kind '%s' cannot move to another mesh", recipe->kind);
    return traits->arrange(recipe, &options->where, wf_terminal_notes(), err);
}

/* Loads a run that has been claimed. It is not `needed` if it is done already. */
static bool prepare_resume(wf_session *session, int64_t id, const wf_resume_options *options,
                           wf_loaded_run *run, bool *needed, wf_error *err)
{
    wf_recipe *recipe = &run->recipe;
    wf_run_list runs = {0};
    if (!wf_store_read_recipe(session->store, id, recipe, err) || !wf_check_computes(recipe, err) ||
        !wf_session_find_latest(session, id, &run->stored, err) ||
        !wf_resume_options_apply(options, recipe, err) ||
        !wf_store_list_runs(session->store, id, &runs, err))
        return false;
    run->step = run->stored.step;
    const bool was_done = runs.items[0].status == WF_RUN_DONE;
    wf_run_list_clear(&runs);

    if (recipe->steps < run->step)
        return wf_fail(err,
                       "run %" PRId64 " is at step %" PRId64 " already; steps is the step to "
                       "reach, so give a later one than that",
                       id, run->step);
    if (recipe->steps == 0 && was_done) {
        wf_print_note("run %" PRId64 " is done", id);
        return true;
    }
    if (recipe->steps == run->step && was_done) {
        wf_print_note("run %" PRId64 " is done, at step %" PRId64 "; to go further: %s", id,
                      run->step,
                      wf_session_advice(session, "resume %" PRId64 " --steps N", id).text);
        return true;
    }
    if (run->step > 0)
        wf_print_note("resuming run %" PRId64 " from step %" PRId64, id, run->step);
    else
        wf_print_note("run %" PRId64 " has no checkpoint, so it starts again", id);
    *needed = true;
    note_precision(recipe);
    return restamp(&recipe->version, "weft", wf_version(), err) &&
           restamp(&recipe->kernels, "the kernels", wf_kernel_set_active()->name, err);
}

bool wf_session_resume(wf_session *session, int64_t id, const wf_resume_options *options,
                       wf_error *err)
{
    if (wf_job_is_live(session, id))
        return wf_job_resume(session, id, options, err);
    /* The claim comes first, so that no other process moves the run on while it is loaded. */
    wf_recording *recording = wf_recording_new(session->store, id, err);
    wf_loaded_run run = {0};
    bool needed = false;
    const bool ok = recording && prepare_resume(session, id, options, &run, &needed, err);
    if (ok && needed)
        return wf_session_go_on(session, recording, &run, options->background, &id, err);
    wf_loaded_run_clear(&run);
    wf_recording_free(recording);
    return ok;
}
