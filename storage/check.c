#include "storage/check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "storage/connection.h"
#include "storage/schema.h"
#include "storage/tables.h"

typedef struct {
    sqlite3 *db;
    wf_recipe_check *check_recipe;
    wf_findings *findings;
    wf_checked_run run; /* the one being checked, or {0} */
    wf_error fault;     /* where each check puts what it finds */
    wf_error *err;
    bool stopped; /* and `err` says why */
} checker;

/* Keeps the fault that was just found. */
static void report(checker *c)
{
    if (c->stopped)
        return;
    if (c->fault.status == WF_INTERRUPTED) {
        *c->err = c->fault;
        c->stopped = true;
        return;
    }
    const int64_t size = (int64_t)strlen(c->fault.message) + 1;
    const wf_fault fault = {c->run.id,
                            wf_arena_copy(&c->findings->arena, c->fault.message, size, 1, c->err)};
    c->stopped = !fault.message || !wf_list_add(&c->findings->faults, fault, c->err);
    c->run.faults++;
}

static bool next_row(const checker *c, wf_sql *rows)
{
    return !c->stopped && wf_sql_next(rows);
}

/* Reports rows that could not all be read, as `what`. */
static void finish(checker *c, wf_sql *rows, const char *what)
{
    if (wf_sql_finish(rows))
        return;
    wf_error_prefix(&c->fault, "cannot read %s", what);
    report(c);
}

/* Each row of `select` is the message of a fault. */
static void report_rows(checker *c, const char *select, const char *what)
{
    wf_sql rows = wf_sql_start(c->db, select, WF_NO_VALUES, &c->fault);
    while (next_row(c, &rows)) {
        wf_error_set(&c->fault, WF_FAILED, "%s", wf_sql_get_text(&rows, 0));
        report(c);
    }
    finish(c, &rows, what);
}

/* SQLite lets any column hold any type. One with no declared type is for numbers. */
static void check_types(checker *c, const char *table)
{
    wf_text select = {0};
    wf_text_add(&select,
                "SELECT printf('the column %s.%%s has %%d value(s) of the wrong type', odd,"
                " count(*)) FROM (SELECT CASE",
                table);
    wf_sql columns = wf_sql_start(c->db, "SELECT name, lower(type) FROM pragma_table_info(?1)",
                                  WF_VALUES(wf_sql_text(table)), &c->fault);
    while (wf_sql_next(&columns)) {
        const char *name = wf_sql_get_text(&columns, 0);
        const char *type = wf_sql_get_text(&columns, 1);
        wf_text_add(&select, " WHEN typeof(\"%s\") NOT IN ('null', '%s') THEN '%s'", name,
                    type[0] ? type : "integer', 'real", name);
    }
    wf_text_add(&select, " END AS odd FROM %s) WHERE odd NOT NULL GROUP BY odd", table);
    const wf_phrase what = wf_format("the table %s", table);
    finish(c, &columns, what.text);
    report_rows(c, wf_text_string(&select), what.text);
    wf_text_clear(&select);
}

/* Only weft's own tables, whose names are safe in a statement. */
static void check_tables(checker *c)
{
    json_t *objects = wf_schema_objects(&wf_current_schema, wf_current_schema.version, c->err);
    c->stopped |= !objects;
    for (void *at = json_object_iter(objects); at; at = json_object_iter_next(objects, at))
        if (strstr(json_string_value(json_object_iter_value(at)), "CREATE TABLE") &&
            !wf_same(json_object_iter_key(at), "sqlite_sequence"))
            check_types(c, json_object_iter_key(at));
    json_decref(objects);
}

static void check_file(checker *c)
{
    report_rows(c,
                "SELECT 'the file is damaged: ' || replace(replace(integrity_check,"
                " '*** in database main ***' || char(10), ''), char(10), '; ')"
                " FROM pragma_integrity_check WHERE integrity_check != 'ok'",
                "all of the file");
    report_rows(c,
                "SELECT printf('%d row(s) of the table %s refer to missing rows of %s', count(*),"
                " \"table\", parent) FROM pragma_foreign_key_check GROUP BY \"table\", parent",
                "the references between tables");
    check_tables(c);
}

static void check_stored_recipe(checker *c)
{
    wf_recipe recipe = {0};
    c->run.recipe =
        wf_read_recipe(c->db, c->run.id, &recipe, &c->fault) && c->check_recipe(&recipe, &c->fault);
    wf_recipe_clear(&recipe);
    if (c->run.recipe)
        return;
    wf_error_prefix(&c->fault, "the recipe");
    report(c);
}

static void check_metrics(checker *c)
{
    wf_sql row = wf_sql_start(c->db,
                              "SELECT count(*), sum(typeof(step) != 'integer' OR typeof(value) IN"
                              " ('text', 'blob')) FROM series JOIN points ON series = id"
                              " WHERE run = ?1",
                              WF_VALUES(wf_sql_integer(c->run.id)), &c->fault);
    const bool counted = next_row(c, &row);
    const int64_t odd = counted ? wf_sql_get_integer(&row, 1) : 0;
    c->run.points = counted ? wf_sql_get_integer(&row, 0) - odd : 0;
    finish(c, &row, "the metrics");
    if (odd == 0)
        return;
    wf_error_set(&c->fault, WF_FAILED, "%" PRId64 " of its points are not numbers", odd);
    report(c);
}

static void check_checkpoints(checker *c)
{
    wf_sql rows = wf_sql_start(c->db, "SELECT step FROM checkpoints WHERE run = ?1 ORDER BY step",
                               WF_VALUES(wf_sql_integer(c->run.id)), &c->fault);
    while (next_row(c, &rows)) {
        const int64_t step = wf_sql_get_integer(&rows, 0);
        if (wf_read_checkpoint(c->db, c->run.id, step, (wf_sink){0}, &c->fault)) {
            c->run.checkpoints++;
            c->run.latest_checkpoint = step;
        } else {
            wf_error_prefix(&c->fault, "the checkpoint at step %" PRId64, step);
            report(c);
        }
    }
    finish(c, &rows, "the list of checkpoints");
}

static void check_media(checker *c)
{
    wf_sql rows =
        wf_sql_start(c->db,
                     "SELECT name, step FROM media WHERE run = ?1 AND NOT " WF_MEDIA_IS_PLAY
                     " ORDER BY name, step",
                     WF_VALUES(wf_sql_integer(c->run.id)), &c->fault);
    while (next_row(c, &rows)) {
        const char *name = wf_sql_get_text(&rows, 0);
        const int64_t step = wf_sql_get_integer(&rows, 1);
        wf_media media = {0};
        if (wf_read_media(c->db, c->run.id, name, step, &media, &c->fault)) {
            c->run.media++;
        } else {
            wf_error_prefix(&c->fault, "the media '%s' at step %" PRId64, name, step);
            report(c);
        }
        wf_media_clear(&media);
    }
    finish(c, &rows, "the list of media");
}

static void check_runs(checker *c)
{
    wf_sql rows = wf_sql_start(c->db, "SELECT id FROM runs ORDER BY id", WF_NO_VALUES, &c->fault);
    while (next_row(c, &rows)) {
        c->run = (wf_checked_run){.id = wf_sql_get_integer(&rows, 0)};
        check_stored_recipe(c);
        check_metrics(c);
        check_checkpoints(c);
        check_media(c);
        c->stopped = c->stopped || !wf_list_add(&c->findings->runs, c->run, c->err);
    }
    c->run = (wf_checked_run){0};
    finish(c, &rows, "the list of runs");
}

bool wf_store_check(wf_store *store, wf_recipe_check *check_recipe, wf_findings *findings,
                    wf_error *err)
{
    const char *path = wf_store_path(store);
    checker c = {wf_connect_reader(path, err), check_recipe, findings, .err = err};
    if (!c.db)
        return false;
    if (access(path, F_OK) == 0) {
        wf_sql_heed_interrupts(c.db);
        check_file(&c);
        check_runs(&c);
    } else {
        wf_error_set(err, WF_FAILED, "there is no store '%s'; name one with --db", path);
        c.stopped = true;
    }
    sqlite3_close(c.db);
    if (c.stopped)
        wf_findings_clear(findings);
    return !c.stopped;
}

void wf_findings_clear(wf_findings *findings)
{
    free(findings->faults.items);
    free(findings->runs.items);
    wf_arena_clear(&findings->arena);
    *findings = (wf_findings){0};
}
