#include "storage/transfer.h"

#include <errno.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "storage/connection.h"
#include "storage/copier.h"
#include "storage/facts.h"
#include "storage/tables.h"
#include "storage/writer.h"

#define EVERY_RUN "SELECT id, uid, name FROM runs ORDER BY id" /* so parents come first */

typedef struct {
    wf_store *store;
    sqlite3 *from;
    int64_t id;                /* to export */
    wf_recipe_extras *extras;  /* of an export */
    wf_arrival_list *arrivals; /* of an import */
} transfer;

typedef bool comparison(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err);

/* Sets `id` to the first run of `db` that has the uid of a row of EVERY_RUN and passes, or to 0. */
static bool find_same(sqlite3 *db, const wf_sql *run, comparison *passes, int64_t *id,
                      wf_error *err)
{
    const wf_run_copy theirs = {run->db, wf_sql_get_integer(run, 0)};
    wf_sql candidate = wf_sql_start(db, "SELECT id FROM runs WHERE uid = ?1 ORDER BY id",
                                    WF_VALUES(wf_sql_text(wf_sql_get_text(run, 1))), err);
    bool ok = true;
    *id = 0;
    for (bool found = false; ok && !found && wf_sql_next(&candidate);) {
        const wf_run_copy ours = {db, wf_sql_get_integer(&candidate, 0)};
        ok = passes(ours, theirs, &found, err);
        *id = found ? ours.id : 0;
    }
    return wf_sql_finish(&candidate) && ok;
}

/* No process computes the copy of a live run. */
static bool copy_run(wf_copier *copier, sqlite3 *to, int64_t id, int64_t *copy, wf_error *err)
{
    return wf_copier_copy(copier, "runs", id, copy, err) &&
           wf_sql_run(to,
                      "UPDATE runs SET status = 'interrupted', message = 'copied before it ended'"
                      " WHERE id = ?1 AND status IN ('running', 'paused')",
                      WF_VALUES(wf_sql_integer(*copy)), err);
}

static bool recipe_has(sqlite3 *db, int64_t id, const char *name, int64_t *found, wf_error *err)
{
    return wf_sql_number(db, "SELECT count(*) FROM tensors WHERE recipe = ?1 AND name = ?2",
                         WF_VALUES(wf_sql_integer(id), wf_sql_text(name)), found, err);
}

/* Out */

static bool add_extras(const transfer *t, sqlite3 *to, int64_t id, wf_error *err)
{
    wf_bundle tensors = {0};
    bool ok = t->extras(t->store, id, &tensors, err);
    for (int64_t i = 0; ok && i < tensors.count; i++) {
        const wf_named_tensor *item = &tensors.items[i];
        const wf_tensor_owner owner = {WF_OF_RECIPE, id};
        int64_t found = 0;
        ok = recipe_has(to, id, item->name, &found, err) &&
             (found || wf_write_tensor(to, owner, item->name, item->tensor, err));
    }
    wf_bundle_clear(&tensors);
    return ok;
}

/* Extras come last, when no copied row can want the ids that they take. */
static bool copy_lineage(sqlite3 *to, void *context, wf_error *err)
{
    const transfer *t = context;
    wf_copier *copier = wf_copier_new(t->from, to, true, err);
    if (!copier)
        return false;
    wf_sql line = wf_sql_start(t->from,
                               "WITH RECURSIVE line (run) AS (SELECT ?1 UNION"
                               " SELECT parent FROM runs JOIN line ON id = run)"
                               " SELECT id FROM runs WHERE id IN line ORDER BY id",
                               WF_VALUES(wf_sql_integer(t->id)), err);
    bool ok = true;
    for (int64_t copy = 0; ok && wf_sql_next(&line);)
        ok = copy_run(copier, to, wf_sql_get_integer(&line, 0), &copy, err);
    sqlite3_reset(line.statement);
    while (ok && t->extras && wf_sql_next(&line))
        ok = add_extras(t, to, wf_sql_get_integer(&line, 0), err);
    wf_copier_free(copier);
    return wf_sql_finish(&line) && ok;
}

static bool holds_all_of(const transfer *t, sqlite3 *other)
{
    wf_error ignored;
    wf_sql run = wf_sql_start(other, EVERY_RUN, WF_NO_VALUES, &ignored);
    int64_t same = 1;
    bool ok = true;
    while (ok && wf_sql_next(&run))
        ok = find_same(t->from, &run, t->extras ? wf_facts_include : wf_facts_include_data, &same,
                       &ignored) &&
             same != 0;
    return wf_sql_finish(&run) && ok;
}

/* A log that stays once we have closed the file is another process's, and would spoil the copy. */
static bool check_replaceable(const transfer *t, const char *path, wf_error *err)
{
    wf_error ignored;
    sqlite3 *old = wf_connect_reader(path, &ignored);
    const bool known = old && holds_all_of(t, old);
    sqlite3_close(old);
    if (!known)
        return wf_fail(err, "that would lose what it holds; choose another name, or remove it");
    wf_text log = {0};
    wf_text_add(&log, "%s-wal", path);
    const bool busy = access(wf_text_string(&log), F_OK) == 0;
    wf_text_clear(&log);
    return !busy || wf_fail(err, "a process has it open; choose another name");
}

static bool fill_file(const char *path, transfer *t, wf_error *err)
{
    sqlite3 *to = wf_connect_writer(path, err);
    /* Without a log, it is one file at every moment, and each page is written once. */
    const bool ok = to && wf_sql_script(to, "PRAGMA journal_mode = MEMORY", err) &&
                    wf_sql_transact(to, copy_lineage, t, err);
    sqlite3_close(to);
    return ok;
}

bool wf_store_export(wf_store *store, int64_t id, const char *path, wf_recipe_extras *extras,
                     wf_error *err)
{
    wf_store_catch_up(store);
    transfer t = {store, wf_connect_reader(wf_store_path(store), err), id, extras};
    wf_draft draft = {0};
    const bool ok = t.from && wf_require_run(t.from, id, err) &&
                    wf_draft_begin(&draft, path, err) && check_replaceable(&t, path, err) &&
                    fill_file(draft.path, &t, err) && wf_draft_publish(&draft, err);
    wf_draft_clear(&draft);
    sqlite3_close(t.from);
    if (!ok)
        wf_error_prefix(err, "cannot write '%s'", path);
    return ok;
}

/* In */

/* A run that is here gains what only the file has: its data, and what a user added. */
static bool complete_run(const transfer *t, wf_copier *copier, sqlite3 *to, wf_arrival *run,
                         wf_error *err)
{
    if (!wf_copier_pair(copier, "runs", run->from, run->id, err) ||
        !wf_copier_pair(copier, "recipes", run->from, run->id, err))
        return false;
    wf_sql tensor = wf_sql_start(t->from, "SELECT id, name FROM tensors WHERE recipe = ?1",
                                 WF_VALUES(wf_sql_integer(run->from)), err);
    bool ok = true;
    for (int64_t copy = 0; ok && wf_sql_next(&tensor);)
        ok =
            recipe_has(to, run->id, wf_sql_get_text(&tensor, 1), &copy, err) &&
            (copy || wf_copier_copy(copier, "tensors", wf_sql_get_integer(&tensor, 0), &copy, err));
    return wf_sql_finish(&tensor) && ok &&
           wf_facts_merge((wf_run_copy){to, run->id}, (wf_run_copy){t->from, run->from}, copier,
                          run->additions, err);
}

static bool merge_run(const transfer *t, wf_copier *copier, sqlite3 *to, const wf_sql *row,
                      wf_error *err)
{
    wf_arrival run = {wf_sql_get_integer(row, 0)};
    if (!wf_check_run_name(wf_sql_is_null(row, 2) ? NULL : wf_sql_get_text(row, 2), err) ||
        !find_same(to, row, wf_facts_continue, &run.id, err))
        return false;
    run.added = run.id == 0;
    const bool ok = run.added ? copy_run(copier, to, run.from, &run.id, err)
                              : complete_run(t, copier, to, &run, err);
    return ok && wf_list_add(t->arrivals, run, err);
}

static bool merge_runs(sqlite3 *to, void *context, wf_error *err)
{
    const transfer *t = context;
    wf_copier *copier = wf_copier_new(t->from, to, false, err);
    if (!copier)
        return false;
    wf_sql row = wf_sql_start(t->from, EVERY_RUN, WF_NO_VALUES, err);
    bool ok = true;
    while (ok && wf_sql_next(&row))
        ok = merge_run(t, copier, to, &row, err);
    wf_copier_free(copier);
    return wf_sql_finish(&row) && ok;
}

static bool check_sound(wf_store *source, wf_recipe_check *check_recipe, wf_error *err)
{
    wf_findings found = {0};
    bool ok = wf_store_check(source, check_recipe, &found, err);
    if (ok && found.faults.count > 0)
        ok = wf_fail(err,
                     "%s; `weft check --db` on it tells which runs are whole, and can be exported",
                     found.faults.items[0].message);
    else if (ok && found.runs.count == 0)
        ok = wf_fail(err, "it holds no runs");
    wf_findings_clear(&found);
    return ok;
}

static sqlite3 *open_source(const char *path, wf_recipe_check *check_recipe, wf_error *err)
{
    if (access(path, R_OK) != 0) {
        wf_error_set(err, WF_FAILED, "%s", strerror(errno));
        return NULL;
    }
    wf_store *source = wf_store_open(path, err);
    const bool sound = source && check_sound(source, check_recipe, err);
    wf_store_close(source);
    return sound ? wf_connect_reader(path, err) : NULL;
}

bool wf_store_import(wf_store *store, const char *path, wf_recipe_check *check_recipe,
                     wf_arrival_list *arrivals, wf_error *err)
{
    transfer t = {store, open_source(path, check_recipe, err), .arrivals = arrivals};
    wf_writer *writer = t.from ? wf_store_hold_writer(store, err) : NULL;
    const bool ok =
        writer && wf_writer_transact(writer, WF_SURVIVES_POWER_CUT, merge_runs, &t, err);
    sqlite3_close(t.from);
    if (writer)
        wf_store_release_writer(store);
    if (ok)
        return true;
    if (err->status == WF_BAD_USAGE) /* The fault is the file's, and not the command's. */
        err->status = WF_FAILED;
    wf_error_prefix(err, "cannot import '%s'", path);
    return false;
}
