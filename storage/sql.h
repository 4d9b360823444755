/* Statements, with SQLite's codes turned into errors that a user can act on. */
#ifndef WF_STORAGE_SQL_H
#define WF_STORAGE_SQL_H

#include <sqlite3.h>

#include "storage/store.h"

/* Values for ?1, ?2 and so on. Text and blobs are borrowed until the statement has run. */
typedef struct {
    int count;
    const wf_cell *cells;
} wf_sql_values;

#define WF_VALUES(...) \
    ((wf_sql_values){WF_COUNT(((wf_cell[]){__VA_ARGS__})), (wf_cell[]){__VA_ARGS__}})
#define WF_NO_VALUES ((wf_sql_values){0})

wf_cell wf_sql_integer(int64_t value);
/* NaN is NULL, as is a NULL string. */
wf_cell wf_sql_real(double value);
wf_cell wf_sql_text(const char *text);
wf_cell wf_sql_blob(const void *bytes, int64_t length);
/* Sets `text` to the value as it is stored, for free(), or to NULL for NULL. */
bool wf_sql_dump_json(const json_t *value, char **text, wf_error *err);

/* A statement in use. After a failure it gives no more rows, and wf_sql_finish returns false. */
typedef struct {
    sqlite3 *db;
    sqlite3_stmt *statement;
    wf_error *err;
    bool failed;
    uint8_t types[32]; /* for the first columns, a bit for each SQLite type that is wrong there */
} wf_sql;

wf_sql wf_sql_start(sqlite3 *db, const char *text, wf_sql_values values, wf_error *err);
/* Moves to the next row, if there is one. A stored value of the wrong type is a failure. */
bool wf_sql_next(wf_sql *sql);
/* Goes back to before the first row, with other values. */
void wf_sql_restart(wf_sql *sql, wf_sql_values values);
/* Runs a statement that gives no rows, once more, with other values. */
bool wf_sql_repeat(wf_sql *sql, wf_sql_values values);
bool wf_sql_finish(wf_sql *sql);

/* Columns of the current row. NULL reads as 0, NaN and "". Text is borrowed until the next row. */
int64_t wf_sql_get_integer(const wf_sql *sql, int column);
double wf_sql_get_real(const wf_sql *sql, int column);
const char *wf_sql_get_text(const wf_sql *sql, int column);
bool wf_sql_is_null(const wf_sql *sql, int column);
/* Sets `value` to a new reference, or to NULL for NULL. */
bool wf_sql_get_json(const wf_sql *sql, int column, json_t **value);

/* One statement that gives no rows. */
bool wf_sql_run(sqlite3 *db, const char *text, wf_sql_values values, wf_error *err);
/* Any number of statements without values. */
bool wf_sql_script(sqlite3 *db, const char *text, wf_error *err);
/* The first column of the first row, or 0 if there is none. */
bool wf_sql_number(sqlite3 *db, const char *text, wf_sql_values values, int64_t *number,
                   wf_error *err);
/* A new reference to an array of the rows, whose one column is a JSON object. */
json_t *wf_sql_objects(sqlite3 *db, const char *text, wf_sql_values values, wf_error *err);

/* From now on, an interrupt fails the connection's statements. */
void wf_sql_heed_interrupts(sqlite3 *db);

typedef bool wf_sql_work(sqlite3 *db, void *context, wf_error *err);

/* Does the work in a write transaction: all of it or none. */
bool wf_sql_transact(sqlite3 *db, wf_sql_work *work, void *context, wf_error *err);

/* Explains the connection's latest failure. Returns false. */
bool wf_sql_fail(sqlite3 *db, wf_error *err);
bool wf_sql_fail_damaged(const char *path, wf_error *err);
bool wf_sql_fail_not_a_store(const char *path, wf_error *err);

#endif
