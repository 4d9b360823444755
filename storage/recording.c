/* The store as a recorder. */
#include <stdlib.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/run/plugins.h"
#include "storage/claim.h"
#include "storage/connection.h"
#include "storage/tables.h"
#include "storage/writer.h"

struct wf_recording {
    wf_store *store;
    wf_writer *writer; /* NULL until there is something to write */
    int64_t id;
    int64_t parent;   /* of a fork that is new, or 0 */
    int claim;        /* or -1 */
    double origin;    /* when the run would have begun, had it never stopped */
    double paused_at; /* 0 unless it is paused */
};

/* The arguments of one recorder call, for its transaction. */
typedef struct {
    wf_recording *recording;
    int64_t step;
    const wf_recipe *recipe;
    const wf_media *media;
    const wf_checkpoint *checkpoint;
    const wf_error *outcome;
    const json_t *changes;
    wf_run_status status;
} request;

static double seconds_spent(const wf_recording *recording)
{
    return (recording->paused_at > 0 ? recording->paused_at : wf_seconds()) - recording->origin;
}

static bool claim_run(sqlite3 *db, void *context, wf_error *err)
{
    wf_recording *recording = context;
    if (!wf_mark_dead_runs(db, err))
        return false;
    recording->claim = wf_claim(db, recording->id, err);
    return recording->claim >= 0;
}

static void release_claim(wf_recording *recording)
{
    if (recording->claim >= 0)
        close(recording->claim);
    recording->claim = -1;
}

static bool hold_writer(wf_recording *recording, wf_error *err)
{
    if (!recording->writer)
        recording->writer = wf_store_hold_writer(recording->store, err);
    return recording->writer != NULL;
}

/* Asked of a reader, because a writer would create the store. */
static bool run_exists(wf_store *store, int64_t id, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool exists = db && wf_require_run(db, id, err);
    sqlite3_close(db);
    return exists;
}

wf_recording *wf_recording_new(wf_store *store, int64_t id, wf_error *err)
{
    wf_recording *recording = wf_alloc_array(1, sizeof *recording, err);
    if (!recording)
        return NULL;
    *recording = (wf_recording){.store = store, .id = id, .claim = -1};
    if (id == 0 ||
        (run_exists(store, id, err) && hold_writer(recording, err) &&
         wf_writer_transact(recording->writer, WF_SURVIVES_KILL, claim_run, recording, err)))
        return recording;
    wf_recording_free(recording);
    return NULL;
}

wf_recording *wf_recording_fork(wf_store *store, int64_t parent, wf_error *err)
{
    wf_recording *recording = wf_recording_new(store, 0, err);
    if (recording)
        recording->parent = parent;
    return recording;
}

void wf_recording_release(wf_recording *recording)
{
    if (recording->claim >= 0)
        wf_writer_forget(recording->writer, recording->id);
    release_claim(recording);
    if (recording->writer)
        wf_store_release_writer(recording->store);
    recording->writer = NULL;
}

void wf_recording_free(wf_recording *recording)
{
    if (recording)
        wf_recording_release(recording);
    free(recording);
}

int64_t wf_recording_id(const wf_recording *recording)
{
    return recording->id;
}

/* The claim is taken before the commit, so no reader sees the run without it. */
static bool create_run(sqlite3 *db, wf_recording *recording, const wf_recipe *recipe, int64_t step,
                       wf_error *err)
{
    if (!wf_sql_run(db,
                    "INSERT INTO runs (name, kind, model, status, steps)"
                    " VALUES (?1, ?2, ?3, 'running', 0)",
                    WF_VALUES(wf_sql_text(recipe->name), wf_sql_text(recipe->kind),
                              wf_sql_text(recipe->model)),
                    err))
        return false;
    recording->id = sqlite3_last_insert_rowid(db);
    return claim_run(db, recording, err) && wf_write_recipe(db, recording->id, recipe, err) &&
           (!recording->parent || wf_write_fork(db, recording->id, recording->parent, step, err));
}

/* Drops what was recorded after `step`, which is about to be computed again. Changes stay, to be
 * made again. */
static bool rewind_run(sqlite3 *db, int64_t id, int64_t step, wf_error *err)
{
    static const char *const deletions[] = {
        ("DELETE FROM points WHERE step > ?2"
         " AND series IN (SELECT id FROM series WHERE run = ?1 AND NOT by_user)"),
        ("DELETE FROM series WHERE run = ?1 AND NOT by_user"
         " AND NOT EXISTS (SELECT 1 FROM points WHERE series = id AND step <= ?2)"),
        ("DELETE FROM gauge_points WHERE step > ?2"
         " AND gauge IN (SELECT id FROM gauges WHERE run = ?1)"),
        "DELETE FROM media WHERE run = ?1 AND step > ?2 AND NOT by_user",
        "DELETE FROM checkpoints WHERE run = ?1 AND step > ?2",
        "DELETE FROM stretches WHERE run = ?1 AND from_step >= ?2",
    };
    for (int i = 0; i < WF_COUNT(deletions); i++)
        if (!wf_sql_run(db, deletions[i], WF_VALUES(wf_sql_integer(id), wf_sql_integer(step)), err))
            return false;
    return true;
}

static bool begin_stretch(sqlite3 *db, void *context, wf_error *err)
{
    const request *call = context;
    const wf_recipe *recipe = call->recipe;
    wf_recording *recording = call->recording;
    if (!(recording->id ? rewind_run(db, recording->id, call->step, err)
                        : create_run(db, recording, recipe, call->step, err)))
        return false;

    char *plugins = NULL;
    if (!wf_sql_dump_json(wf_recipe_plugins(recipe), &plugins, err))
        return false;
    const wf_cell stretch[] = {
        wf_sql_integer(recording->id),
        wf_sql_integer(call->step),
        wf_sql_integer(recipe->steps),
        wf_sql_text(recipe->mesh),
        wf_sql_text(recipe->layout),
        wf_sql_text(recipe->teamwork),
        wf_sql_text(recipe->version),
        wf_sql_text(recipe->kernels),
        wf_sql_integer(wf_max_i64(recipe->ranks, 1)),
        wf_sql_text(plugins),
    };
    int64_t milliseconds = 0;
    const bool ok =
        wf_sql_run(db,
                   "INSERT INTO stretches (run, from_step, steps, mesh, layout, teamwork, version,"
                   " kernels, ranks, plugins) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
                   (wf_sql_values){WF_COUNT(stretch), stretch}, err) &&
        wf_sql_run(db,
                   "UPDATE runs SET status = 'running', message = NULL, step = ?2, steps = ?3,"
                   " mesh = ?4, layout = ?5, teamwork = ?6 WHERE id = ?1",
                   (wf_sql_values){6, stretch}, err) &&
        wf_sql_run(db, "UPDATE recipes SET data = ?2 WHERE run = ?1 AND data IS NOT ?2",
                   WF_VALUES(stretch[0], wf_sql_text(recipe->data)), err) &&
        wf_sql_number(db, "SELECT seconds * 1000 FROM runs WHERE id = ?1", WF_VALUES(stretch[0]),
                      &milliseconds, err);
    free(plugins);
    recording->origin = wf_seconds() - (double)milliseconds / 1000;
    return ok;
}

static bool record_begin(void *context, const wf_recipe *recipe, int64_t from_step, wf_error *err)
{
    wf_recording *recording = context;
    const bool is_new = recording->id == 0;
    request call = {recording, from_step, .recipe = recipe};
    if (wf_check_run_name(recipe->name, err) && hold_writer(recording, err) &&
        wf_writer_transact(recording->writer, WF_SURVIVES_KILL, begin_stretch, &call, err))
        return true;
    if (is_new) {
        release_claim(recording);
        recording->id = 0;
    }
    return false;
}

static bool record_metric(void *context, const char *name, int64_t step, double value,
                          wf_error *err)
{
    const wf_recording *recording = context;
    const wf_point point = {recording->id, wf_intern(name, err), step, value,
                            seconds_spent(recording)};
    return point.name && wf_writer_add(recording->writer, &point, 1, err);
}

static bool record_reading(void *context, const wf_reading *reading, wf_error *err)
{
    const wf_recording *recording = context;
    const char *name = wf_intern(reading->name, err);
    const double seconds = seconds_spent(recording);
    wf_point *points = name ? wf_alloc_array(reading->count, sizeof *points, err) : NULL;
    for (int64_t i = 0; points && i < reading->count; i++)
        points[i] =
            (wf_point){recording->id, name, reading->step, reading->values[i], seconds, i + 1};
    const bool ok = points && wf_writer_add(recording->writer, points, reading->count, err);
    free(points);
    return ok;
}

static bool write_media(sqlite3 *db, void *context, wf_error *err)
{
    const request *call = context;
    return wf_vacate_media_name(db, call->recording->id, call->media->name, err) &&
           wf_write_media(db, call->recording->id, call->media, err);
}

static bool record_media(void *context, const wf_media *media, wf_error *err)
{
    request call = {context, .media = media};
    return wf_writer_transact(call.recording->writer, WF_SURVIVES_KILL, write_media, &call, err);
}

static bool write_checkpoint(sqlite3 *db, void *context, wf_error *err)
{
    const request *call = context;
    return wf_write_checkpoint(db, call->recording->id, call->checkpoint, err);
}

static bool record_checkpoint(void *context, const wf_checkpoint *checkpoint, wf_error *err)
{
    request call = {context, .checkpoint = checkpoint};
    return wf_writer_transact(call.recording->writer, WF_SURVIVES_POWER_CUT, write_checkpoint,
                              &call, err);
}

static bool write_changes(sqlite3 *db, void *context, wf_error *err)
{
    const request *call = context;
    return wf_write_changes(db, call->recording->id, call->changes, err);
}

static bool record_change(void *context, const json_t *changes, wf_error *err)
{
    request call = {context, .changes = changes};
    return wf_writer_transact(call.recording->writer, WF_SURVIVES_KILL, write_changes, &call, err);
}

static bool write_status(sqlite3 *db, void *context, wf_error *err)
{
    const request *call = context;
    return wf_sql_run(
        db, "UPDATE runs SET status = ?2, message = ?3, step = ?4, seconds = ?5 WHERE id = ?1",
        WF_VALUES(wf_sql_integer(call->recording->id),
                  wf_sql_text(wf_run_status_name(call->status)),
                  wf_sql_text(call->status == WF_RUN_FAILED ? call->outcome->message : NULL),
                  wf_sql_integer(call->step), wf_sql_real(seconds_spent(call->recording))),
        err);
}

static bool record_pause(void *context, int64_t step, bool paused, wf_error *err)
{
    wf_recording *recording = context;
    request call = {recording, step, .status = paused ? WF_RUN_PAUSED : WF_RUN_RUNNING};
    if (!wf_writer_transact(recording->writer, WF_SURVIVES_KILL, write_status, &call, err))
        return false;
    const double now = wf_seconds();
    if (recording->paused_at > 0)
        recording->origin += now - recording->paused_at;
    recording->paused_at = paused ? now : 0;
    return true;
}

static bool record_end(void *context, int64_t step, const wf_error *outcome, wf_error *err)
{
    request call = {context, step, .outcome = outcome, .status = WF_RUN_FAILED};
    if (outcome->status == WF_OK)
        call.status = WF_RUN_DONE;
    else if (outcome->status == WF_INTERRUPTED)
        call.status = WF_RUN_INTERRUPTED;
    return wf_writer_transact(call.recording->writer, WF_SURVIVES_KILL, write_status, &call, err);
}

wf_recorder wf_recording_recorder(wf_recording *recording)
{
    return (wf_recorder){
        .context = recording,
        .begin = record_begin,
        .metric = record_metric,
        .media = record_media,
        .checkpoint = record_checkpoint,
        .end = record_end,
        .reading = record_reading,
        .change = record_change,
        .pause = record_pause,
    };
}
