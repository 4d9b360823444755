/* Reading gauges. The writer's batches put them in. */
#include <stdlib.h>

#include "storage/connection.h"
#include "storage/tables.h"

typedef WF_LIST(double) number_list;

static bool add_reading(wf_reading_list *list, wf_reading reading, number_list *values,
                        wf_error *err)
{
    if (values->count == 0)
        return true;
    reading.count = values->count;
    reading.values = wf_arena_copy(&list->arena, values->items, reading.count, sizeof(double), err);
    values->count = 0;
    return reading.values && wf_list_add(list, reading, err);
}

/* The cross join makes SQLite seek in each gauge. */
static bool read_gauges(sqlite3 *db, wf_sql_values asked, wf_reading_list *list, wf_error *err)
{
    wf_sql sql = wf_sql_start(db,
                              "SELECT name, step, item, value FROM gauges CROSS JOIN gauge_points"
                              " ON gauge = id AND step > iif(?3 >= 0, ?3,"
                              "  (SELECT max(step) - 1 FROM gauge_points WHERE gauge = id))"
                              " WHERE run = ?1 AND instr(name, ?2) = 1 ORDER BY id, step, item",
                              asked, err);
    number_list values = {0};
    wf_reading reading = {0};
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        if (!reading.name || wf_sql_get_integer(&sql, 2) == 1) {
            ok = add_reading(list, reading, &values, err);
            reading.name = wf_intern(wf_sql_get_text(&sql, 0), err);
            reading.step = wf_sql_get_integer(&sql, 1);
        }
        ok = ok && reading.name && wf_list_add(&values, wf_sql_get_real(&sql, 3), err);
    }
    ok = wf_sql_finish(&sql) && ok && add_reading(list, reading, &values, err);
    free(values.items);
    return ok;
}

bool wf_store_read_gauges(wf_store *store, int64_t id, const char *prefix, int64_t after,
                          wf_reading_list *list, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const wf_sql_values asked =
        WF_VALUES(wf_sql_integer(id), wf_sql_text(prefix), wf_sql_integer(after));
    const bool ok = db && wf_require_run(db, id, err) && read_gauges(db, asked, list, err);
    sqlite3_close(db);
    return ok;
}

void wf_reading_list_clear(wf_reading_list *list)
{
    free(list->items);
    wf_arena_clear(&list->arena);
    *list = (wf_reading_list){0};
}
