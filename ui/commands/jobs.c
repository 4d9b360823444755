#include "ui/commands/jobs.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/run/changes.h"
#include "src/run/control.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/spreading.h"

enum { GLANCE_MILLISECONDS = 50, STORE_GLANCE_MILLISECONDS = 100 };

typedef struct wf_job {
    struct wf_job *next;
    const wf_store *store;
    int64_t id;
    int news;
    wf_control *control;

    /* The run's thread has these until the control is finished. */
    wf_recording *recording;
    wf_loaded_run from;
    wf_recorder recorder;
    wf_watcher watcher;
    wf_run run;

    pthread_mutex_t lock; /* guards the rest */
    wf_text notes;        /* lines that wait to be printed */
    wf_progress progress; /* its unit is NULL until there is some */
    wf_phrase detail;
} job;

/* Held while a job joins or leaves its list, so that a rescue finds every run that goes on. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

/* On the run's thread */

static void keep_progress(void *context, const wf_progress *progress)
{
    job *j = context;
    pthread_mutex_lock(&j->lock);
    j->progress = *progress;
    j->detail = wf_format("%s", progress->detail ? progress->detail : "");
    pthread_mutex_unlock(&j->lock);
}

static void keep_note(void *context, bool warning, const char *text)
{
    job *j = context;
    pthread_mutex_lock(&j->lock);
    wf_text_add(&j->notes, "%s%s%s", j->notes.length > 0 ? "\n" : "", warning ? "warning: " : "",
                text);
    pthread_mutex_unlock(&j->lock);
}

/* The claim goes at once, so that another process may resume the run while a script is busy. */
static void on_end(void *context)
{
    const job *j = context;
    wf_recording_release(j->recording);
    eventfd_write(j->news, 1);
}

/* Starting and ending */

static void print_notes(job *j)
{
    pthread_mutex_lock(&j->lock);
    wf_text notes = j->notes;
    j->notes = (wf_text){0};
    pthread_mutex_unlock(&j->lock);
    if (notes.length > 0)
        wf_print_note("%s", wf_text_string(&notes));
    wf_text_clear(&notes);
}

static void free_job(job *j)
{
    wf_recording_free(j->recording);
    wf_loaded_run_clear(&j->from);
    wf_text_clear(&j->notes);
    pthread_mutex_destroy(&j->lock);
    free(j);
}

static bool launch(wf_session *session, job *j, wf_error *err)
{
    j->recorder = wf_recording_recorder(j->recording);
    j->watcher = (wf_watcher){.context = j, .progress = keep_progress, .note = keep_note};
    j->run = wf_run_from(&j->from);
    j->run.recorder = &j->recorder;
    j->run.watcher = &j->watcher;
    wf_session_spread(session, j->recording, &j->run);
    j->control = wf_control_start(&j->run, on_end, j, err);
    j->id = wf_recording_id(j->recording);
    print_notes(j);
    return j->control != NULL;
}

bool wf_job_start(wf_session *session, wf_recording *recording, wf_loaded_run *from, int64_t *id,
                  wf_error *err)
{
    if (!session->lua)
        wf_error_set(err, WF_BAD_USAGE,
                     "only the prompt or a script can keep a run in the background; from the "
                     "shell, end the command with & instead");
    job *j = session->lua ? wf_alloc_array(1, sizeof *j, err) : NULL;
    if (!j) {
        wf_recording_free(recording);
        wf_loaded_run_clear(from);
        return false;
    }
    *j = (job){.next = session->jobs,
               .store = session->store,
               .news = session->job_news,
               .recording = recording,
               .from = *from};
    *from = (wf_loaded_run){0};
    pthread_mutex_init(&j->lock, NULL);
    if (!launch(session, j, err)) {
        free_job(j);
        return false;
    }
    pthread_mutex_lock(&list_lock);
    session->jobs = j;
    pthread_mutex_unlock(&list_lock);
    *id = j->id;
    if (!session->quiet)
        wf_print_note(
            "run %" PRId64 " is in the background; you can pause, set, stop or wait for it", *id);
    return true;
}

static bool close_run(wf_session *session, const job *j, wf_error *err)
{
    wf_run_list runs = {0};
    const bool ok = wf_store_list_runs(session->store, j->id, &runs, err) &&
                    wf_session_close_run(session, j->id, &j->from.recipe,
                                         wf_format_seconds(runs.items[0].seconds).text, err);
    wf_run_list_clear(&runs);
    return ok;
}

/* Stops the run if need be, and frees the job. Only a failure is left for the caller to tell. */
static bool finish(wf_session *session, job *j, wf_error *err)
{
    job **link = &session->jobs;
    while (*link != j)
        link = &(*link)->next;
    pthread_mutex_lock(&list_lock);
    *link = j->next;
    wf_error outcome = {0};
    bool ok = wf_control_finish(j->control, &outcome);
    pthread_mutex_unlock(&list_lock);
    eventfd_read(j->news, &(eventfd_t){0}); /* the one that on_end wrote */
    print_notes(j);
    if (ok) {
        ok = session->quiet || close_run(session, j, err);
    } else {
        wf_session_explain(session, j->id, &outcome);
        ok = outcome.status == WF_INTERRUPTED;
        if (ok)
            wf_print_note("%s", outcome.message);
        else
            *err = outcome;
    }
    free_job(j);
    return ok;
}

static void finish_aloud(wf_session *session, job *j)
{
    wf_error err = {0};
    if (!finish(session, j, &err))
        wf_print_note("%s", err.message);
}

static void finish_each(wf_session *session, bool only_ended)
{
    for (job *next = session->jobs; next;) {
        job *j = next;
        next = j->next;
        if (j->store == session->store && (!only_ended || wf_control_has_ended(j->control)))
            finish_aloud(session, j);
    }
}

void wf_jobs_announce(wf_session *session)
{
    finish_each(session, true);
}

void wf_jobs_stop_all(wf_session *session)
{
    finish_each(session, false);
}

void wf_jobs_rescue(wf_session *session)
{
    pthread_mutex_lock(&list_lock);
    for (const job *j = session->jobs; j; j = j->next)
        wf_control_stop(j->control);
    for (const job *j = session->jobs; j; j = j->next) {
        while (!wf_control_wait(j->control, 1))
            continue;
    }
    /* Past the streams, whose locks the foreground may hold. */
    for (const job *j = session->jobs; j; j = j->next)
        dprintf(STDERR_FILENO, "\nrun %" PRId64 " has stopped; see: weft show %" PRId64 "\n", j->id,
                j->id);
}

/* Steering */

static job *find(const wf_session *session, int64_t id)
{
    job *j = session->jobs;
    while (j && (j->id != id || j->store != session->store))
        j = j->next;
    return j;
}

static job *find_live(wf_session *session, int64_t id)
{
    job *j = find(session, id);
    if (!j || !wf_control_has_ended(j->control))
        return j;
    finish_aloud(session, j);
    return NULL;
}

bool wf_job_is_live(wf_session *session, int64_t id)
{
    return find_live(session, id) != NULL;
}

int64_t wf_job_any(const wf_session *session)
{
    const job *j = session->jobs;
    while (j && wf_control_has_ended(j->control))
        j = j->next;
    return j ? j->id : 0;
}

int64_t wf_job_on_ranks(const wf_session *session)
{
    for (const job *j = session->jobs; j; j = j->next)
        if (j->run.ranks && !wf_control_has_ended(j->control))
            return j->id;
    return 0;
}

/* What the store says of a run. */
typedef struct {
    wf_run_status status;
    int64_t step;
    int64_t steps;
    wf_error failure;
} standing;

static bool look_up(const wf_session *session, int64_t id, standing *run, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, err))
        return false;
    *run = (standing){runs.items[0].status, runs.items[0].step, runs.items[0].steps};
    wf_error_set(&run->failure, WF_FAILED, "%s", runs.items[0].message);
    wf_run_list_clear(&runs);
    return true;
}

/* Explains why the run cannot be steered. Returns false. */
static bool refuse(const wf_session *session, int64_t id, wf_error *err)
{
    standing run;
    if (!look_up(session, id, &run, err))
        return false;
    if (wf_run_is_live(run.status))
        return wf_fail(err, "run %" PRId64 " belongs to another process; steer it there", id);
    const char *further = run.step < run.steps ? "" : " --steps N";
    return wf_fail(err,
                   "run %" PRId64 " is not running (%s, at step %" PRId64 "); to go on with it, "
                   "type this at the prompt: :resume %" PRId64 "%s --background",
                   id, wf_run_status_name(run.status), run.step, id, further);
}

/* For a request that has failed, perhaps because the run ended first. Returns false. */
static bool explain(wf_session *session, int64_t id, wf_error *err)
{
    if (!find_live(session, id))
        return refuse(session, id, err);
    if (err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "run %" PRId64, id);
    return false;
}

bool wf_job_load(wf_session *session, int64_t id, wf_loaded_run *run, bool *found, wf_error *err)
{
    const job *j = find_live(session, id);
    *found = j && wf_control_copy_state(j->control, &run->checkpoint, &run->step, err);
    if (*found)
        return wf_store_read_recipe(session->store, id, &run->recipe, err);
    wf_bundle_clear(&run->checkpoint);
    return !find_live(session, id);
}

static bool set_paused(wf_session *session, int64_t id, bool paused, wf_error *err)
{
    const job *j = find_live(session, id);
    standing run;
    if (!j || !wf_control_pause(j->control, paused, err))
        return explain(session, id, err);
    if (!look_up(session, id, &run, err))
        return false;
    if (!session->quiet)
        wf_print_note("run %" PRId64 " %s step %" PRId64, id,
                      paused ? "is paused after" : "is running, at", run.step);
    return true;
}

bool wf_job_pause(wf_session *session, int64_t id, wf_error *err)
{
    return set_paused(session, id, true, err);
}

bool wf_job_resume(wf_session *session, int64_t id, const wf_resume_options *options, wf_error *err)
{
    if (options->steps || wf_arrangement_given(&options->where) || options->data)
        return wf_fail(err,
                       "run %" PRId64 " is still in the background; stop it first, to resume it "
                       "with other steps, mesh or layout",
                       id);
    return set_paused(session, id, false, err);
}

static void print_changes(int64_t id, const json_t *changes)
{
    wf_text list = {0};
    for (size_t i = 0; i < json_array_size(changes); i++) {
        wf_text_add(&list, "%s", i > 0 ? ", " : "");
        wf_text_add(&list, "%s", wf_change_text(json_array_get(changes, i)).text);
    }
    if (json_array_size(changes) == 0)
        wf_print_note("run %" PRId64 " has those settings already", id);
    else
        wf_print_note("run %" PRId64 ": %s from step %" PRId64, id, wf_text_string(&list),
                      wf_change_step(json_array_get(changes, 0)));
    wf_text_clear(&list);
}

bool wf_job_set(wf_session *session, int64_t id, const json_t *asked, wf_error *err)
{
    const job *j = find_live(session, id);
    json_t *changes = j ? wf_control_change(j->control, asked, err) : NULL;
    if (!changes)
        return explain(session, id, err);
    if (!session->quiet)
        print_changes(id, changes);
    json_decref(changes);
    return true;
}

bool wf_job_stop(wf_session *session, int64_t id, wf_error *err)
{
    job *j = find(session, id);
    if (j)
        return finish(session, j, err);
    standing run;
    if (!look_up(session, id, &run, err))
        return false;
    if (wf_run_is_live(run.status))
        return refuse(session, id, err);
    wf_print_note("run %" PRId64 " is not running (%s)", id, wf_run_status_name(run.status));
    return true;
}

/* Waiting */

static bool give_up(int64_t id, wf_error *err)
{
    return wf_fail_as(err, WF_INTERRUPTED, "stopped waiting; run %" PRId64 " goes on", id);
}

static bool wait_for_store(const wf_session *session, int64_t id, wf_error *err)
{
    standing run;
    while (look_up(session, id, &run, err)) {
        if (run.status == WF_RUN_FAILED) {
            *err = run.failure;
            wf_session_explain(session, id, err);
        }
        if (!wf_run_is_live(run.status))
            return run.status != WF_RUN_FAILED;
        if (wf_interrupt_requested())
            return give_up(id, err);
        poll(NULL, 0, STORE_GLANCE_MILLISECONDS);
    }
    return false;
}

static void show_progress(job *j, const wf_watcher *watcher)
{
    pthread_mutex_lock(&j->lock);
    wf_progress progress = j->progress;
    const wf_phrase detail = j->detail;
    pthread_mutex_unlock(&j->lock);
    progress.detail = detail.text;
    if (progress.unit)
        watcher->progress(watcher->context, &progress);
}

bool wf_job_wait(wf_session *session, int64_t id, wf_error *err)
{
    job *j = find(session, id);
    if (!j)
        return wait_for_store(session, id, err);
    if (wf_control_is_paused(j->control))
        return wf_fail(err, "run %" PRId64 " is paused, so it would never end; resume it first",
                       id);
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    bool ended = false;
    while (!ended && !wf_interrupt_requested()) {
        show_progress(j, &watcher);
        ended = wf_control_wait(j->control, GLANCE_MILLISECONDS / 1000.0);
    }
    wf_meter_finish(&meter);
    return ended ? finish(session, j, err) : give_up(id, err);
}
