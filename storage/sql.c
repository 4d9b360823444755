#include "storage/sql.h"

#include <math.h>

#include "src/base/system.h"

wf_cell wf_sql_integer(int64_t value)
{
    return (wf_cell){.type = WF_CELL_INTEGER, .integer = value};
}

wf_cell wf_sql_real(double value)
{
    return (wf_cell){.type = WF_CELL_REAL, .real = value};
}

wf_cell wf_sql_text(const char *text)
{
    if (!text)
        return (wf_cell){.type = WF_CELL_NULL};
    return (wf_cell){.type = WF_CELL_TEXT, .bytes = text, .length = (int64_t)strlen(text)};
}

wf_cell wf_sql_blob(const void *bytes, int64_t length)
{
    return (wf_cell){.type = WF_CELL_BLOB, .bytes = bytes, .length = length};
}

bool wf_sql_dump_json(const json_t *value, char **text, wf_error *err)
{
    *text = value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
    return *text || !value || wf_fail(err, "out of memory while writing JSON");
}

bool wf_sql_fail_not_a_store(const char *path, wf_error *err)
{
    return wf_fail(err, "'%s' is not a weft store; name another file with --db", path);
}

bool wf_sql_fail_damaged(const char *path, wf_error *err)
{
    return wf_fail(err, "the store '%s' is damaged or cut off; restore it from a copy", path);
}

bool wf_sql_fail(sqlite3 *db, wf_error *err)
{
    const char *path = sqlite3_db_filename(db, "main");
    const char *cause = sqlite3_errmsg(db);
    const int code = sqlite3_extended_errcode(db);
    /* A commit does not keep its errno. */
    if (code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_SHMSIZE || code == SQLITE_IOERR_SHMOPEN)
        return wf_fail(err,
                       "the store '%s' has no room to grow, or its disk is failing; check the "
                       "free space, the quota and the limit on file size (ulimit -f)",
                       path);
    if (code == SQLITE_IOERR_FSYNC)
        return wf_fail(err, "the store '%s' could not be saved: its disk is failing or full", path);
    switch (sqlite3_errcode(db)) {
    case SQLITE_NOTADB:
        return wf_sql_fail_not_a_store(path, err);
    case SQLITE_CORRUPT:
        return wf_sql_fail_damaged(path, err);
    case SQLITE_FULL:
        return wf_fail(err, "the disk that holds the store '%s' is full; free some space", path);
    case SQLITE_READONLY:
        return wf_fail(err, "the store '%s' or its folder is read-only; name another with --db",
                       path);
    case SQLITE_BUSY:
        return wf_fail(err, "another process has kept the store '%s' locked; let it finish", path);
    case SQLITE_INTERRUPT:
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        if (sqlite3_system_errno(db) != 0)
            cause = strerror(sqlite3_system_errno(db));
        break;
    default:
        break;
    }
    return wf_fail(err, "cannot use the store '%s': %s", path, cause);
}

static void record_failure(wf_sql *sql)
{
    wf_sql_fail(sql->db, sql->err);
    sql->failed = true;
}

static int bind_cell(sqlite3_stmt *statement, int position, const wf_cell *cell)
{
    const sqlite3_uint64 length = (sqlite3_uint64)cell->length;
    switch (cell->type) {
    case WF_CELL_INTEGER:
        return sqlite3_bind_int64(statement, position, cell->integer);
    case WF_CELL_REAL:
        return sqlite3_bind_double(statement, position, cell->real);
    case WF_CELL_TEXT:
        return sqlite3_bind_text64(statement, position, cell->bytes, length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case WF_CELL_BLOB:
        return sqlite3_bind_blob64(statement, position, cell->bytes, length, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, position);
    }
}

static void bind_values(wf_sql *sql, wf_sql_values values)
{
    for (int i = 0; i < values.count && !sql->failed; i++)
        if (bind_cell(sql->statement, i + 1, &values.cells[i]) != SQLITE_OK)
            record_failure(sql);
}

/* SQLite lets any column hold any type, and would read text as the number 0. */
static uint8_t wrong_types(sqlite3_stmt *statement, int column)
{
    enum { INTEGER = 1 << SQLITE_INTEGER, REAL = 1 << SQLITE_FLOAT };
    enum { TEXT = 1 << SQLITE_TEXT, BLOB = 1 << SQLITE_BLOB };
    const char *declared = sqlite3_column_decltype(statement, column);
    if (!declared) { /* an expression, or the value of a point */
        const char *table = sqlite3_column_table_name(statement, column);
        return table && strstr(table, "points") ? TEXT | BLOB : 0;
    }
    if (wf_same(declared, "INTEGER"))
        return REAL | TEXT | BLOB;
    if (wf_same(declared, "TEXT"))
        return INTEGER | REAL | BLOB;
    return wf_same(declared, "REAL") ? TEXT | BLOB : 0;
}

static int checked_columns(const wf_sql *sql)
{
    return (int)wf_min_i64(sqlite3_column_count(sql->statement), WF_COUNT(sql->types));
}

static bool check_types(wf_sql *sql)
{
    const int count = checked_columns(sql);
    for (int i = 0; i < count; i++) {
        if (sql->types[i] && sql->types[i] >> sqlite3_column_type(sql->statement, i) & 1) {
            sql->failed = true;
            return wf_fail(sql->err,
                           "the store '%s' has a value of the wrong type in %s.%s; `weft check` "
                           "tells what is whole",
                           sqlite3_db_filename(sql->db, "main"),
                           sqlite3_column_table_name(sql->statement, i),
                           sqlite3_column_origin_name(sql->statement, i));
        }
    }
    return true;
}

wf_sql wf_sql_start(sqlite3 *db, const char *text, wf_sql_values values, wf_error *err)
{
    wf_sql sql = {.db = db, .err = err};
    if (sqlite3_prepare_v2(db, text, -1, &sql.statement, NULL) != SQLITE_OK)
        record_failure(&sql);
    for (int i = 0; i < checked_columns(&sql); i++)
        sql.types[i] = wrong_types(sql.statement, i);
    bind_values(&sql, values);
    return sql;
}

bool wf_sql_next(wf_sql *sql)
{
    if (sql->failed)
        return false;
    const int code = sqlite3_step(sql->statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        record_failure(sql);
    return code == SQLITE_ROW && check_types(sql);
}

void wf_sql_restart(wf_sql *sql, wf_sql_values values)
{
    sqlite3_reset(sql->statement);
    bind_values(sql, values);
}

bool wf_sql_repeat(wf_sql *sql, wf_sql_values values)
{
    wf_sql_restart(sql, values);
    wf_sql_next(sql);
    return !sql->failed;
}

bool wf_sql_finish(wf_sql *sql)
{
    sqlite3_finalize(sql->statement); /* Its code only repeats that of the last step. */
    sql->statement = NULL;
    return !sql->failed;
}

int64_t wf_sql_get_integer(const wf_sql *sql, int column)
{
    return sqlite3_column_int64(sql->statement, column);
}

bool wf_sql_is_null(const wf_sql *sql, int column)
{
    return sqlite3_column_type(sql->statement, column) == SQLITE_NULL;
}

double wf_sql_get_real(const wf_sql *sql, int column)
{
    const double value = sqlite3_column_double(sql->statement, column); /* 0 for NULL */
    return value == 0 && wf_sql_is_null(sql, column) ? NAN : value;
}

const char *wf_sql_get_text(const wf_sql *sql, int column)
{
    const unsigned char *text = sqlite3_column_text(sql->statement, column);
    return text ? (const char *)text : "";
}

bool wf_sql_get_json(const wf_sql *sql, int column, json_t **value)
{
    *value = NULL;
    if (wf_sql_is_null(sql, column))
        return true;
    json_error_t error;
    *value = json_loads(wf_sql_get_text(sql, column), JSON_DECODE_ANY, &error);
    if (!*value)
        return wf_fail(sql->err, "the store's column '%s' is damaged: %s",
                       sqlite3_column_name(sql->statement, column), error.text);
    return true;
}

bool wf_sql_run(sqlite3 *db, const char *text, wf_sql_values values, wf_error *err)
{
    wf_sql sql = wf_sql_start(db, text, values, err);
    wf_sql_next(&sql);
    return wf_sql_finish(&sql);
}

bool wf_sql_script(sqlite3 *db, const char *text, wf_error *err)
{
    return sqlite3_exec(db, text, NULL, NULL, NULL) == SQLITE_OK || wf_sql_fail(db, err);
}

bool wf_sql_number(sqlite3 *db, const char *text, wf_sql_values values, int64_t *number,
                   wf_error *err)
{
    wf_sql sql = wf_sql_start(db, text, values, err);
    *number = wf_sql_next(&sql) ? wf_sql_get_integer(&sql, 0) : 0;
    return wf_sql_finish(&sql);
}

json_t *wf_sql_objects(sqlite3 *db, const char *text, wf_sql_values values, wf_error *err)
{
    json_t *objects = json_array();
    bool ok = objects || wf_fail(err, "out of memory");
    wf_sql sql = wf_sql_start(db, text, values, err);
    while (ok && wf_sql_next(&sql)) {
        json_t *object = NULL;
        ok = wf_sql_get_json(&sql, 0, &object) &&
             (json_array_append_new(objects, object) == 0 || wf_fail(err, "out of memory"));
    }
    if (wf_sql_finish(&sql) && ok)
        return objects;
    json_decref(objects);
    return NULL;
}

static int should_stop(void *context)
{
    (void)context;
    return wf_interrupt_requested();
}

void wf_sql_heed_interrupts(sqlite3 *db)
{
    const int instructions_between_checks = 10000;
    sqlite3_progress_handler(db, instructions_between_checks, should_stop, NULL);
}

bool wf_sql_transact(sqlite3 *db, wf_sql_work *work, void *context, wf_error *err)
{
    /* Only IMMEDIATE waits for another writer. */
    if (wf_sql_script(db, "BEGIN IMMEDIATE", err) && work(db, context, err) &&
        wf_sql_script(db, "COMMIT", err))
        return true;
    if (!sqlite3_get_autocommit(db)) /* Some failures have rolled back already. */
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
