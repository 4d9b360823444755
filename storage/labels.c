/* What runs are told apart by: names, tags, notes, settings and lineage. */
#include <inttypes.h>

#include "storage/catalog.h"
#include "storage/connection.h"
#include "storage/tables.h"
#include "storage/writer.h"

/* A statement about the run ?1, to be run with each text as ?2. */
typedef struct {
    const char *statement;
    int64_t run;
    const char *const *texts;
    int count;
} edit;

static bool apply(sqlite3 *db, void *context, wf_error *err)
{
    const edit *e = context;
    for (int i = 0; i < e->count; i++) {
        if (!wf_sql_run(db, e->statement,
                        WF_VALUES(wf_sql_integer(e->run), wf_sql_text(e->texts[i])), err))
            return false;
        if (sqlite3_changes(db) == 0) /* Only the removal of a tag can find no row. */
            return wf_fail(err, "run %" PRId64 " has no tag '%s'", e->run, e->texts[i]);
    }
    return true;
}

static bool change(wf_store *store, edit e, wf_error *err)
{
    return wf_store_change_run(store, e.run, false, apply, &e, err);
}

bool wf_store_rename(wf_store *store, int64_t id, const char *name, wf_error *err)
{
    return wf_check_run_name(name, err) &&
           change(store, (edit){"UPDATE runs SET name = ?2 WHERE id = ?1", id, &name, 1}, err);
}

bool wf_store_tag(wf_store *store, int64_t id, const char *const *tags, int count, bool remove,
                  wf_error *err)
{
    for (int i = 0; i < count && !remove; i++)
        if (!tags[i][0] || tags[i][0] == '-' || strpbrk(tags[i], ", \t\r\n"))
            return wf_fail_as(err, WF_BAD_USAGE,
                              "'%.200s' cannot be a tag; a tag is one word, with no comma and no "
                              "dash before it",
                              tags[i]);
    const char *statement = remove ? "DELETE FROM tags WHERE run = ?1 AND tag = ?2"
                                   : "INSERT OR REPLACE INTO tags (run, tag) VALUES (?1, ?2)";
    return change(store, (edit){statement, id, tags, count}, err);
}

bool wf_store_note(wf_store *store, int64_t id, const char *text, bool replace, wf_error *err)
{
    if (!text[0] && !replace)
        return wf_fail_as(err, WF_BAD_USAGE, "the note is empty; to clear the notes, replace them");
    const char *statement =
        replace ? "UPDATE runs SET notes = nullif(?2, '') WHERE id = ?1"
                : "UPDATE runs SET notes = coalesce(notes || char(10), '') || ?2 WHERE id = ?1";
    return change(store, (edit){statement, id, &text, 1}, err);
}

enum { FIRST_OBJECT = 1, FIRST_STRING = 5, COLUMNS = 7 };

/* Adds the members of the row's objects, and then its strings. Any may be NULL. */
static bool merge_columns(const wf_sql *row, json_t *settings)
{
    for (int column = FIRST_OBJECT; column < FIRST_STRING; column++) {
        json_t *part = NULL;
        if (!wf_sql_get_json(row, column, &part))
            return false;
        const bool merged = !json_is_object(part) || json_object_update(settings, part) == 0;
        json_decref(part);
        if (!merged)
            return wf_fail(row->err, "out of memory");
    }
    for (int column = FIRST_STRING; column < COLUMNS; column++)
        if (!wf_sql_is_null(row, column) &&
            json_object_set_new(settings, sqlite3_column_name(row->statement, column),
                                json_string_nocheck(wf_sql_get_text(row, column))) != 0)
            return wf_fail(row->err, "out of memory");
    return true;
}

static bool read_settings(sqlite3 *db, int64_t id, json_t *all, wf_error *err)
{
    wf_sql sql =
        wf_sql_start(db,
                     "SELECT run, json_object('seed', seed), options, config,"
                     " (SELECT json_group_object(name, json(value)) FROM (SELECT name, value,"
                     "  max(step) FROM changes WHERE changes.run = recipes.run GROUP BY name)),"
                     " data, data_digest FROM recipes WHERE run BETWEEN ?1 AND ?2",
                     WF_VALUES(wf_sql_integer(id), wf_sql_integer(id ? id : INT64_MAX)), err);
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        json_t *settings = json_object();
        ok = (json_object_set_new(all, wf_sql_get_text(&sql, 0), settings) == 0 ||
              wf_fail(err, "out of memory")) &&
             merge_columns(&sql, settings);
    }
    return wf_sql_finish(&sql) && ok;
}

json_t *wf_store_list_settings(wf_store *store, int64_t id, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    json_t *all = json_object();
    const bool ok = db && (all || wf_fail(err, "out of memory")) && read_settings(db, id, all, err);
    sqlite3_close(db);
    if (ok)
        return all;
    json_decref(all);
    return NULL;
}

/* UNION ends the walk even in a damaged store whose parents form a ring. */
json_t *wf_store_list_lineage(wf_store *store, int64_t id, wf_error *err)
{
    return wf_list_for_run(
        store, id,
        "WITH RECURSIVE"
        " up (run) AS (SELECT ?1 UNION SELECT parent FROM runs JOIN up ON id = run),"
        " down (run) AS (SELECT ?1 UNION SELECT id FROM runs JOIN down ON parent = run)"
        " SELECT json_object('id', id, 'parent', parent, 'parent_step', parent_step)"
        " FROM runs WHERE id IN up OR id IN down ORDER BY id",
        err);
}
