/* Deleting runs, and giving their space back. */
#include <inttypes.h>
#include <unistd.h>

#include "storage/catalog.h"
#include "storage/claim.h"
#include "storage/connection.h"
#include "storage/tables.h"
#include "storage/writer.h"

typedef struct {
    const int64_t *ids;
    int count;
} run_set;

static bool contains(const run_set *runs, int64_t id)
{
    for (int i = 0; i < runs->count; i++)
        if (runs->ids[i] == id)
            return true;
    return false;
}

static bool check_forks(sqlite3 *db, const run_set *runs, wf_error *err)
{
    wf_sql sql =
        wf_sql_start(db, "SELECT id, parent FROM runs WHERE parent NOT NULL", WF_NO_VALUES, err);
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        const int64_t fork = wf_sql_get_integer(&sql, 0);
        const int64_t parent = wf_sql_get_integer(&sql, 1);
        if (contains(runs, parent) && !contains(runs, fork))
            ok = wf_fail(err,
                         "run %" PRId64 " is a fork of run %" PRId64 ", and would lose its "
                         "history; delete the two together, or keep both",
                         fork, parent);
    }
    return wf_sql_finish(&sql) && ok;
}

static bool check(sqlite3 *db, const run_set *runs, wf_error *err)
{
    for (int i = 0; i < runs->count; i++) {
        if (!wf_require_run(db, runs->ids[i], err))
            return false;
        if (wf_is_claimed(db, runs->ids[i]))
            return wf_fail(err, "run %" PRId64 " is running now; wait for it, or stop it first",
                           runs->ids[i]);
    }
    return check_forks(db, runs, err);
}

bool wf_store_check_deletion(wf_store *store, const int64_t *ids, int count, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool ok = db && check(db, &(run_set){ids, count}, err);
    sqlite3_close(db);
    return ok;
}

/* Claims are taken inside write transactions, so none can come between the check and the end. */
static bool delete_runs(sqlite3 *db, void *context, wf_error *err)
{
    const run_set *runs = context;
    bool ok = check(db, runs, err);
    for (int i = 0; ok && i < runs->count; i++)
        ok = wf_sql_run(db, "DELETE FROM runs WHERE id = ?1",
                        WF_VALUES(wf_sql_integer(runs->ids[i])), err);
    return ok;
}

bool wf_store_delete(wf_store *store, const int64_t *ids, int count, wf_error *err)
{
    return count == 0 ||
           wf_store_change_run(store, ids[0], false, delete_runs, &(run_set){ids, count}, err);
}

static bool measure(sqlite3 *db, int64_t *bytes, wf_error *err)
{
    return wf_sql_number(db,
                         "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                         WF_NO_VALUES, bytes, err);
}

/* Rewriting a large store could keep a run from logging for longer than it waits. */
static bool require_idle(sqlite3 *db, void *context, wf_error *err)
{
    (void)context;
    int64_t id = 0;
    if (!wf_mark_dead_runs(db, err) ||
        !wf_sql_number(db, "SELECT id FROM runs WHERE status IN ('running', 'paused')",
                       WF_NO_VALUES, &id, err))
        return false;
    return id == 0 ||
           wf_fail(err, "run %" PRId64 " is running now; wait for it, or stop it first", id);
}

static bool drop_checkpoints(sqlite3 *db, void *context, wf_error *err)
{
    int64_t *dropped = context;
    const bool ok = wf_sql_run(
        db,
        "DELETE FROM checkpoints WHERE run IN (SELECT id FROM runs WHERE status = 'done')"
        " AND step < (SELECT max(step) FROM checkpoints c WHERE c.run = checkpoints.run)"
        " AND NOT " WF_CHECKPOINT_IS_NEEDED " AND NOT " WF_CHECKPOINT_IS_BEST,
        WF_NO_VALUES, err);
    *dropped = sqlite3_changes(db);
    return ok;
}

bool wf_store_shrink(wf_store *store, bool checkpoints, wf_shrinkage *result, wf_error *err)
{
    *result = (wf_shrinkage){0};
    if (access(wf_store_path(store), F_OK) != 0)
        return wf_fail(err, "there is no store at '%s'; name one with --db", wf_store_path(store));
    wf_store_settle(store);
    sqlite3 *db = wf_connect_writer(wf_store_path(store), err);
    if (!db)
        return false;
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 1); /* VACUUM attaches its scratch file. */
    const bool ok =
        wf_sql_transact(db, require_idle, NULL, err) && measure(db, &result->bytes_before, err) &&
        (!checkpoints || wf_sql_transact(db, drop_checkpoints, &result->checkpoints, err)) &&
        wf_sql_script(db, "VACUUM; PRAGMA wal_checkpoint", err) &&
        measure(db, &result->bytes_after, err);
    sqlite3_close(db);
    return ok;
}
