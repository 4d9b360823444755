/* The user's own SQL, on a connection that cannot write. */
#include <stdlib.h>

#include "storage/connection.h"

/* A mistake in the query is the user's to mend; anything else is the store's. */
static bool explain_failure(sqlite3 *db, wf_error *err)
{
    if (sqlite3_errcode(db) != SQLITE_ERROR)
        return wf_sql_fail(db, err);
    wf_error_set(err, WF_FAILED, "%s", sqlite3_errmsg(db));
    if (strstr(err->message, "no such table") || strstr(err->message, "no such column"))
        wf_error_append(err, "; \"SELECT sql FROM sqlite_schema\" shows the tables, and most "
                             "queries need only runs and metrics(run, name, step, value)");
    return false;
}

static bool prepare(sqlite3 *db, const char *text, sqlite3_stmt **statement, wf_error *err)
{
    const char *tail = NULL;
    if (sqlite3_prepare_v2(db, text, -1, statement, &tail) != SQLITE_OK)
        return explain_failure(db, err);
    if (!*statement)
        return wf_fail_as(err, WF_BAD_USAGE, "the query is empty; try \"SELECT * FROM runs\"");
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_column_count(*statement) == 0)
        return wf_fail(err, "a query may only read the store; begin it with SELECT");

    sqlite3_stmt *second = NULL;
    const bool alone = sqlite3_prepare_v2(db, tail, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return alone || wf_fail(err, "a query is one statement; remove what follows the semicolon");
}

static wf_cell read_cell(sqlite3_stmt *statement, int column)
{
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return wf_sql_integer(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return wf_sql_real(sqlite3_column_double(statement, column));
    if (type == SQLITE_NULL)
        return (wf_cell){.type = WF_CELL_NULL};
    const char *bytes = type == SQLITE_TEXT ? (const char *)sqlite3_column_text(statement, column)
                                            : sqlite3_column_blob(statement, column);
    return (wf_cell){
        .type = type == SQLITE_TEXT ? WF_CELL_TEXT : WF_CELL_BLOB,
        .bytes = bytes ? bytes : "",
        .length = bytes ? sqlite3_column_bytes(statement, column) : 0,
    };
}

static bool send_columns(sqlite3_stmt *statement, const wf_row_reader *reader, wf_error *err)
{
    const int count = sqlite3_column_count(statement);
    const char **names = wf_alloc_array(count, sizeof *names, err);
    bool ok = names != NULL;
    for (int i = 0; ok && i < count; i++) {
        names[i] = sqlite3_column_name(statement, i);
        ok = names[i] || wf_fail(err, "out of memory");
    }
    ok = ok && reader->columns(reader->context, names, count, err);
    free(names);
    return ok;
}

static bool send_rows(sqlite3_stmt *statement, const wf_row_reader *reader, wf_error *err)
{
    const int count = sqlite3_column_count(statement);
    wf_cell *cells = wf_alloc_array(count, sizeof *cells, err);
    bool ok = cells != NULL;
    int code = SQLITE_ROW;
    while (ok && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            cells[i] = read_cell(statement, i);
        ok = reader->row(reader->context, cells, count, err);
    }
    free(cells);
    return ok && (code == SQLITE_DONE || explain_failure(sqlite3_db_handle(statement), err));
}

bool wf_store_query(wf_store *store, const char *sql, const wf_row_reader *reader, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    if (!db)
        return false;
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 1, NULL);
    wf_sql_heed_interrupts(db);
    sqlite3_stmt *statement = NULL;
    const bool ok = prepare(db, sql, &statement, err) && send_columns(statement, reader, err) &&
                    send_rows(statement, reader, err);
    sqlite3_finalize(statement);
    sqlite3_close(db);
    return ok;
}
