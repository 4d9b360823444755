/* Finding and listing runs, and reading their metrics. */
#include <inttypes.h>
#include <stdlib.h>

#include "storage/catalog.h"
#include "storage/claim.h"
#include "storage/connection.h"
#include "storage/tables.h"
#include "storage/writer.h"

static const char *const status_names[] = {
    [WF_RUN_RUNNING] = "running", [WF_RUN_DONE] = "done",     [WF_RUN_INTERRUPTED] = "interrupted",
    [WF_RUN_FAILED] = "failed",   [WF_RUN_PAUSED] = "paused",
};
static const char died[] = "its process ended without warning";

const char *wf_run_status_name(wf_run_status status)
{
    return status_names[status];
}

static wf_run_status parse_status(const char *name)
{
    for (int i = 0; i < WF_COUNT(status_names); i++)
        if (wf_same(name, status_names[i]))
            return (wf_run_status)i;
    return WF_RUN_FAILED;
}

bool wf_check_run_name(const char *name, wf_error *err)
{
    int64_t number = 0;
    if (name && (!name[0] || wf_same(name, "last") || wf_parse_integer(name, &number)))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a run cannot be named '%s'; choose a name that is not empty, a whole "
                          "number or 'last'",
                          name);
    return true;
}

/* `values` are for a statement that lists the known names. */
static bool fail_with_suggestion(sqlite3 *db, const char *select, wf_sql_values values,
                                 const char *what, const char *unknown, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = unknown};
    wf_sql sql = wf_sql_start(db, select, values, err);
    while (wf_sql_next(&sql)) {
        const char *known = wf_intern(wf_sql_get_text(&sql, 0), err);
        if (known)
            wf_suggestion_offer(&suggestion, known);
    }
    if (wf_sql_finish(&sql))
        wf_suggestion_fail(&suggestion, what, err);
    return false;
}

static bool find_last(sqlite3 *db, int64_t *id, wf_error *err)
{
    return wf_sql_number(db, "SELECT max(id) FROM runs", WF_NO_VALUES, id, err);
}

bool wf_require_run(sqlite3 *db, int64_t id, wf_error *err)
{
    int64_t found = 0;
    int64_t last = 0;
    if (!wf_sql_number(db, "SELECT id FROM runs WHERE id = ?1", WF_VALUES(wf_sql_integer(id)),
                       &found, err))
        return false;
    if (found > 0)
        return true;
    if (!find_last(db, &last, err))
        return false;
    if (last == 0)
        return wf_fail(err, "there is no run %" PRId64 ": the store has no runs yet", id);
    return wf_fail(err, "there is no run %" PRId64 "; the last is %" PRId64, id, last);
}

static bool find_named(sqlite3 *db, const char *name, int64_t *id, wf_error *err)
{
    if (!wf_sql_number(db, "SELECT max(id) FROM runs WHERE name = ?1", WF_VALUES(wf_sql_text(name)),
                       id, err))
        return false;
    return *id > 0 ||
           fail_with_suggestion(db, "SELECT 'last' UNION SELECT name FROM runs WHERE name NOT NULL",
                                WF_NO_VALUES, "run", name, err);
}

bool wf_store_find_run(wf_store *store, const char *reference, int64_t *id, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    bool ok = db && find_last(db, id, err);
    if (ok && *id <= 0)
        ok = wf_fail(err,
                     "there are no runs yet in '%s'; train one, or name another store with --db",
                     wf_store_path(store));
    if (ok && !wf_same(reference, "last"))
        ok = wf_parse_integer(reference, id) ? wf_require_run(db, *id, err)
                                             : find_named(db, reference, id, err);
    sqlite3_close(db);
    return ok;
}

bool wf_mark_dead_runs(sqlite3 *db, wf_error *err)
{
    for (int64_t id = 0;;) {
        if (!wf_sql_number(
                db, "SELECT min(id) FROM runs WHERE status IN ('running', 'paused') AND id > ?1",
                WF_VALUES(wf_sql_integer(id)), &id, err))
            return false;
        if (id == 0)
            return true;
        if (!wf_is_claimed(db, id) &&
            !wf_sql_run(db, "UPDATE runs SET status = 'interrupted', message = ?2 WHERE id = ?1",
                        WF_VALUES(wf_sql_integer(id), wf_sql_text(died)), err))
            return false;
    }
}

/* Copies a column into the arena. On failure it gives "" and fails the statement. */
static const char *keep_text(wf_sql *sql, int column, wf_arena *arena)
{
    const char *text = wf_sql_get_text(sql, column);
    const char *copy = wf_arena_copy(arena, text, (int64_t)strlen(text) + 1, 1, sql->err);
    sql->failed |= !copy;
    return copy ? copy : "";
}

/* Each figure is one seek to the end of its curve, however long that is. */
static const char select_figures[] =
    "SELECT name, step, value FROM series JOIN points"
    " ON series = id"
    " AND step = (SELECT max(step) FROM points WHERE series = id)"
    " WHERE run = ?1 AND (?2 IS NULL OR instr(?2, name)) ORDER BY name";

/* `sql` is select_figures, which is prepared once for all runs. */
static bool read_figures(wf_sql *sql, const char *mentions, wf_run_info *run, wf_arena *arena,
                         wf_error *err)
{
    wf_sql_restart(sql, WF_VALUES(wf_sql_integer(run->id), wf_sql_text(mentions)));
    wf_last_point *figures = NULL;
    int64_t capacity = 0;
    bool ok = true;
    while (ok && wf_sql_next(sql)) {
        ok = wf_reserve(&figures, &capacity, run->figure_count + 1, sizeof *figures, err);
        if (ok)
            figures[run->figure_count++] = (wf_last_point){
                keep_text(sql, 0, arena), wf_sql_get_integer(sql, 1), wf_sql_get_real(sql, 2)};
    }
    if (ok && figures) {
        run->figures = wf_arena_copy(arena, figures, run->figure_count, sizeof *figures, err);
        ok = run->figures != NULL;
    }
    free(figures);
    return ok && !sql->failed;
}

static bool read_runs(sqlite3 *db, int64_t id, const char *mentions, wf_run_list *list,
                      wf_error *err)
{
    wf_sql sql =
        wf_sql_start(db,
                     "SELECT id, name, kind, model, status, message, step, steps, mesh,"
                     " layout, created, seconds, parent, parent_step, notes,"
                     " (SELECT group_concat(tag, ' ') FROM tags WHERE run = id), teamwork"
                     " FROM runs WHERE id BETWEEN ?1 AND ?2 ORDER BY id",
                     WF_VALUES(wf_sql_integer(id), wf_sql_integer(id ? id : INT64_MAX)), err);
    wf_sql figures = wf_sql_start(db, select_figures, WF_NO_VALUES, err);
    bool ok = !figures.failed;
    while (ok && wf_sql_next(&sql)) {
        wf_run_info run = {
            .id = wf_sql_get_integer(&sql, 0),
            .name = keep_text(&sql, 1, &list->arena),
            .kind = keep_text(&sql, 2, &list->arena),
            .model = keep_text(&sql, 3, &list->arena),
            .status = parse_status(wf_sql_get_text(&sql, 4)),
            .message = keep_text(&sql, 5, &list->arena),
            .step = wf_sql_get_integer(&sql, 6),
            .steps = wf_sql_get_integer(&sql, 7),
            .mesh = keep_text(&sql, 8, &list->arena),
            .layout = keep_text(&sql, 9, &list->arena),
            .created = keep_text(&sql, 10, &list->arena),
            .seconds = wf_sql_get_real(&sql, 11),
            .parent = wf_sql_get_integer(&sql, 12),
            .parent_step = wf_sql_get_integer(&sql, 13),
            .notes = keep_text(&sql, 14, &list->arena),
            .tags = keep_text(&sql, 15, &list->arena),
            .teamwork = keep_text(&sql, 16, &list->arena),
        };
        ok = read_figures(&figures, mentions, &run, &list->arena, err) &&
             wf_reserve(&list->items, &list->capacity, list->count + 1, sizeof run, err);
        if (ok)
            list->items[list->count++] = run;
    }
    wf_sql_finish(&figures);
    return wf_sql_finish(&sql) && ok;
}

/* A run that is stored as running, but that nobody has claimed, died: unless it ended after the
 * listing was read, which a fresh look at its row tells. */
static bool notice_deaths(sqlite3 *db, wf_run_list *list, wf_error *err)
{
    if (!wf_sql_script(db, "COMMIT", err))
        return false;
    for (int64_t i = 0; i < list->count; i++) {
        wf_run_info *run = &list->items[i];
        int64_t unfinished = 0;
        if (!wf_run_is_live(run->status) || wf_is_claimed(db, run->id))
            continue;
        if (!wf_sql_number(db, "SELECT status IN ('running', 'paused') FROM runs WHERE id = ?1",
                           WF_VALUES(wf_sql_integer(run->id)), &unfinished, err))
            return false;
        if (unfinished) {
            run->status = WF_RUN_INTERRUPTED;
            run->message = died;
        }
    }
    return true;
}

static bool list_runs(wf_store *store, int64_t id, const char *mentions, wf_run_list *list,
                      wf_error *err)
{
    wf_store_catch_up(store);
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool ok = db && (id == 0 || wf_require_run(db, id, err)) &&
                    read_runs(db, id, mentions, list, err) && notice_deaths(db, list, err);
    sqlite3_close(db);
    if (!ok)
        wf_run_list_clear(list);
    return ok;
}

bool wf_store_list_runs(wf_store *store, int64_t id, wf_run_list *list, wf_error *err)
{
    return list_runs(store, id, NULL, list, err);
}

bool wf_store_list_briefly(wf_store *store, const char *mentions, wf_run_list *list, wf_error *err)
{
    return list_runs(store, 0, mentions, list, err);
}

void wf_run_list_clear(wf_run_list *list)
{
    free(list->items);
    wf_arena_clear(&list->arena);
    *list = (wf_run_list){0};
}

const wf_last_point *wf_run_figure(const wf_run_info *run, const char *name)
{
    for (int64_t i = 0; i < run->figure_count; i++)
        if (wf_same(run->figures[i].name, name))
            return &run->figures[i];
    return NULL;
}

/* Appends the points that the curve lacks. */
static bool read_points(sqlite3 *db, int64_t id, const char *name, wf_curve *curve, wf_error *err)
{
    const int64_t after = curve->count > 0 ? curve->steps[curve->count - 1] : INT64_MIN;
    wf_sql sql =
        wf_sql_start(db,
                     "SELECT step, value FROM points WHERE step > ?3 AND series ="
                     " (SELECT id FROM series WHERE run = ?1 AND name = ?2) ORDER BY step",
                     WF_VALUES(wf_sql_integer(id), wf_sql_text(name), wf_sql_integer(after)), err);
    int64_t step_room = curve->count;
    int64_t value_room = curve->count;
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        if (curve->count == value_room)
            ok = wf_reserve(&curve->steps, &step_room, curve->count + 1, sizeof *curve->steps,
                            err) &&
                 wf_reserve(&curve->values, &value_room, curve->count + 1, sizeof *curve->values,
                            err);
        if (ok) {
            curve->steps[curve->count] = wf_sql_get_integer(&sql, 0);
            curve->values[curve->count++] = wf_sql_get_real(&sql, 1);
        }
    }
    return wf_sql_finish(&sql) && ok;
}

bool wf_store_extend_curve(wf_store *store, int64_t id, const char *name, wf_curve *curve,
                           wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool ok = db && wf_require_run(db, id, err) && read_points(db, id, name, curve, err);
    sqlite3_close(db);
    return ok;
}

static bool read_curve(sqlite3 *db, int64_t id, const char *name, wf_curve *curve, wf_error *err)
{
    if (!read_points(db, id, name, curve, err))
        return false;
    return curve->count > 0 ||
           fail_with_suggestion(db, "SELECT name FROM series WHERE run = ?1 ORDER BY name",
                                WF_VALUES(wf_sql_integer(id)), "metric", name, err);
}

bool wf_store_read_curve(wf_store *store, int64_t id, const char *name, wf_curve *curve,
                         wf_error *err)
{
    wf_store_catch_up(store);
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool ok = db && wf_require_run(db, id, err) && read_curve(db, id, name, curve, err);
    sqlite3_close(db);
    if (!ok)
        wf_curve_clear(curve);
    return ok;
}

bool wf_store_read_extremes(wf_store *store, const wf_run_list *runs, const char *name, bool least,
                            wf_cell *cells, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    if (!db)
        return false;
    const wf_phrase select = wf_format("SELECT (SELECT %s(value) FROM points WHERE series = id)"
                                       " FROM series WHERE run = ?1 AND name = ?2",
                                       least ? "min" : "max");
    wf_sql sql = wf_sql_start(db, select.text, WF_NO_VALUES, err);
    for (int64_t i = 0; i < runs->count; i++) {
        wf_sql_restart(&sql, WF_VALUES(wf_sql_integer(runs->items[i].id), wf_sql_text(name)));
        if (wf_sql_next(&sql))
            cells[i].real = wf_sql_get_real(&sql, 0);
    }
    const bool ok = wf_sql_finish(&sql);
    sqlite3_close(db);
    return ok;
}

void wf_curve_clear(wf_curve *curve)
{
    free(curve->steps);
    free(curve->values);
    *curve = (wf_curve){0};
}
