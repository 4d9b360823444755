/* What the user logs into a run. It cannot be computed again, so it is marked `by_user`, and
 * resuming leaves it alone. No name holds both the user's entries and the run's. */
#include <inttypes.h>

#include "storage/catalog.h"
#include "storage/tables.h"
#include "storage/writer.h"

typedef struct {
    int64_t run;
    const char *name;
    int64_t step;
    double value;
    const wf_media *media; /* or NULL, for the value */
} entry;

/* Statements about the name ?2 of the run ?1. */
typedef struct {
    const char *is_computed;
    const char *last_step;
} questions;

static const questions of_metrics = {
    "SELECT NOT by_user FROM series WHERE run = ?1 AND name = ?2",
    "SELECT max(step) FROM points"
    " WHERE series = (SELECT id FROM series WHERE run = ?1 AND name = ?2)",
};
static const questions of_media = {
    "SELECT 1 FROM media WHERE run = ?1 AND name = ?2 AND NOT by_user",
    "SELECT max(step) FROM media WHERE run = ?1 AND name = ?2",
};

/* Renames the user's rows to the first of "user/NAME", "user/user/NAME", ... that is free. */
#define MOVE_ASIDE(table)                                                                          \
    "WITH RECURSIVE tried (name) AS (SELECT 'user/' || ?2 UNION ALL"                               \
    "  SELECT 'user/' || tried.name FROM tried"                                                    \
    "  WHERE EXISTS (SELECT 1 FROM " table " t WHERE t.run = ?1 AND t.name = tried.name))"         \
    " UPDATE " table " SET name = (SELECT tried.name FROM tried ORDER BY length(tried.name) DESC)" \
    " WHERE run = ?1 AND name = ?2 AND by_user"

bool wf_vacate_metric_name(sqlite3 *db, int64_t id, const char *name, wf_error *err)
{
    return wf_sql_run(db, MOVE_ASIDE("series"), WF_VALUES(wf_sql_integer(id), wf_sql_text(name)),
                      err);
}

bool wf_vacate_media_name(sqlite3 *db, int64_t id, const char *name, wf_error *err)
{
    return wf_sql_run(db, MOVE_ASIDE("media"), WF_VALUES(wf_sql_integer(id), wf_sql_text(name)),
                      err);
}

/* Checks the name, and settles the step. A run that is only logged into advances to it. */
static bool place(sqlite3 *db, entry *e, wf_error *err)
{
    const questions *ask = e->media ? &of_media : &of_metrics;
    const wf_sql_values run = WF_VALUES(wf_sql_integer(e->run));
    const wf_sql_values named = WF_VALUES(wf_sql_integer(e->run), wf_sql_text(e->name));
    int64_t computed = 0;
    int64_t only_logged = 0;
    if (!wf_sql_number(db, ask->is_computed, named, &computed, err) ||
        !wf_sql_number(db, "SELECT kind = '" WF_LOG_KIND "' FROM runs WHERE id = ?1", run,
                       &only_logged, err))
        return false;
    if (computed)
        return wf_fail(err, "run %" PRId64 " computes '%s' itself; log yours under another name",
                       e->run, e->name);
    if (!only_logged)
        return e->step != WF_LATEST ||
               wf_sql_number(db, "SELECT step FROM runs WHERE id = ?1", run, &e->step, err);
    if (e->step == WF_LATEST) {
        if (!wf_sql_number(db, ask->last_step, named, &e->step, err))
            return false;
        e->step += e->step < INT64_MAX;
    }
    return wf_sql_run(db, "UPDATE runs SET step = ?2, steps = ?2 WHERE id = ?1 AND step < ?2",
                      WF_VALUES(wf_sql_integer(e->run), wf_sql_integer(e->step)), err);
}

static bool insert(sqlite3 *db, void *context, wf_error *err)
{
    entry *e = context;
    if (!place(db, e, err))
        return false;
    const wf_cell row[] = {wf_sql_integer(e->run), wf_sql_text(e->name), wf_sql_integer(e->step),
                           wf_sql_real(e->value)};
    if (!e->media)
        return wf_sql_run(db,
                          "INSERT OR IGNORE INTO series (run, name, by_user) VALUES (?1, ?2, 1)",
                          (wf_sql_values){2, row}, err) &&
               wf_sql_run(db,
                          "INSERT OR REPLACE INTO points (series, step, value)"
                          " SELECT id, ?3, ?4 FROM series WHERE run = ?1 AND name = ?2",
                          (wf_sql_values){4, row}, err);
    wf_media placed = *e->media;
    placed.step = e->step;
    return wf_write_media(db, e->run, &placed, err) &&
           wf_sql_run(db, "UPDATE media SET by_user = 1 WHERE run = ?1 AND name = ?2 AND step = ?3",
                      (wf_sql_values){3, row}, err);
}

static bool log_entry(wf_store *store, entry e, wf_error *err)
{
    if (!e.name[0])
        return wf_fail_as(err, WF_BAD_USAGE, "what is logged needs a name, such as 'accuracy'");
    return wf_store_change_run(store, e.run, true, insert, &e, err);
}

bool wf_store_log_at(wf_store *store, int64_t id, const char *name, int64_t step, double value,
                     wf_error *err)
{
    return log_entry(store, (entry){id, name, step, value, NULL}, err);
}

bool wf_store_log(wf_store *store, int64_t id, const char *name, double value, wf_error *err)
{
    return wf_store_log_at(store, id, name, WF_LATEST, value, err);
}

bool wf_store_log_media(wf_store *store, int64_t id, const wf_media *media, wf_error *err)
{
    return log_entry(store, (entry){id, media->name, media->step, 0, media}, err);
}
