#include "storage/copier.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "storage/schema.h"

enum { MAX_TABLES = 48, MAX_COLUMNS = 32 };

typedef struct table table;

typedef struct {
    const char *name; /* interned */
    table *target;    /* that it refers to, or NULL */
    bool owned;       /* the row is deleted with the one that this refers to */
    wf_sql select;    /* the rows that have ?1 here; prepared at the first use */
} column;

typedef struct {
    int64_t from;
    int64_t to;
} id_pair;

struct table {
    const char *name; /* interned */
    column columns[MAX_COLUMNS];
    int count;
    int id; /* the column that is its INTEGER PRIMARY KEY, or -1 */
    wf_sql insert;
    WF_LIST(id_pair) copied;
};

struct wf_copier {
    sqlite3 *from;
    sqlite3 *to;
    bool keep_ids;
    table tables[MAX_TABLES];
    int count;
};

static table *table_named(wf_copier *copier, const char *name)
{
    table *t = copier->tables;
    while (t < copier->tables + copier->count && !wf_same(t->name, name))
        t++;
    assert(t < copier->tables + copier->count);
    return t;
}

/* Reading the schema */

static bool read_tables(wf_copier *copier, sqlite3 *model, wf_error *err)
{
    wf_sql sql = wf_sql_start(
        model, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'",
        WF_NO_VALUES, err);
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        assert(copier->count < MAX_TABLES);
        table *t = &copier->tables[copier->count++];
        t->name = wf_intern(wf_sql_get_text(&sql, 0), err);
        t->id = -1;
        ok = t->name != NULL;
    }
    return wf_sql_finish(&sql) && ok;
}

static bool read_columns(wf_copier *copier, sqlite3 *model, table *t, wf_error *err)
{
    wf_sql sql = wf_sql_start(model,
                              "SELECT name, \"table\", on_delete = 'CASCADE', pk AND type ="
                              " 'INTEGER' AND (SELECT max(pk) FROM pragma_table_info(?1)) = 1"
                              " FROM pragma_table_info(?1)"
                              " LEFT JOIN pragma_foreign_key_list(?1) ON \"from\" = name",
                              WF_VALUES(wf_sql_text(t->name)), err);
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        assert(t->count < MAX_COLUMNS);
        if (wf_sql_get_integer(&sql, 3))
            t->id = t->count;
        column *c = &t->columns[t->count++];
        c->name = wf_intern(wf_sql_get_text(&sql, 0), err);
        c->target = wf_sql_is_null(&sql, 1) ? NULL : table_named(copier, wf_sql_get_text(&sql, 1));
        c->owned = wf_sql_get_integer(&sql, 2) != 0;
        ok = c->name != NULL;
    }
    return wf_sql_finish(&sql) && ok;
}

/* The schema is read from a new store in memory, since a user may have added tables to a file. */
wf_copier *wf_copier_new(sqlite3 *from, sqlite3 *to, bool keep_ids, wf_error *err)
{
    wf_copier *copier = wf_alloc_array(1, sizeof *copier, err);
    if (!copier)
        return NULL;
    copier->from = from;
    copier->to = to;
    copier->keep_ids = keep_ids;
    sqlite3 *model = NULL;
    bool ok = (sqlite3_open(":memory:", &model) == SQLITE_OK || wf_fail(err, "out of memory")) &&
              wf_schema_migrate(model, &wf_current_schema, err) && read_tables(copier, model, err);
    for (table *t = copier->tables; ok && t < copier->tables + copier->count; t++)
        ok = read_columns(copier, model, t, err);
    sqlite3_close(model);
    if (ok)
        return copier;
    wf_copier_free(copier);
    return NULL;
}

void wf_copier_free(wf_copier *copier)
{
    for (int i = 0; copier && i < copier->count; i++) {
        table *t = &copier->tables[i];
        for (int j = 0; j < t->count; j++)
            wf_sql_finish(&t->columns[j].select);
        wf_sql_finish(&t->insert);
        free(t->copied.items);
    }
    free(copier);
}

/* Statements */

/* Brackets, because SQLite takes a name in double quotes for a string if no column has it. */
static void add_names(wf_text *out, const table *t)
{
    for (int i = 0; i < t->count; i++)
        wf_text_add(out, "%s[%s]", i > 0 ? ", " : "", t->columns[i].name);
}

/* Clears the text. */
static bool prepare(wf_sql *sql, sqlite3 *db, wf_text *text, wf_error *err)
{
    char *statement = wf_text_take(text, err);
    if (statement)
        *sql = wf_sql_start(db, statement, WF_NO_VALUES, err);
    free(statement);
    return sql->statement != NULL;
}

static bool prepare_select(const wf_copier *copier, const table *t, column *by, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "SELECT ");
    add_names(&text, t);
    wf_text_add(&text, " FROM [%s] WHERE [%s] = ?1", t->name, by->name);
    return prepare(&by->select, copier->from, &text, err);
}

static bool prepare_insert(const wf_copier *copier, table *t, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "INSERT INTO [%s] (", t->name);
    add_names(&text, t);
    for (int i = 0; i < t->count; i++)
        wf_text_add(&text, "%s?", i > 0 ? ", " : ") VALUES (");
    wf_text_add(&text, ")");
    return prepare(&t->insert, copier->to, &text, err);
}

/* Copying */

static wf_cell cell_at(const wf_sql *row, int index)
{
    switch (sqlite3_column_type(row->statement, index)) {
    case SQLITE_INTEGER:
        return wf_sql_integer(wf_sql_get_integer(row, index));
    case SQLITE_FLOAT:
        return wf_sql_real(wf_sql_get_real(row, index));
    case SQLITE_TEXT:
        return wf_sql_text(wf_sql_get_text(row, index));
    case SQLITE_BLOB: {
        const void *bytes = sqlite3_column_blob(row->statement, index); /* NULL if it is empty */
        return wf_sql_blob(bytes ? bytes : "", sqlite3_column_bytes(row->statement, index));
    }
    default:
        return (wf_cell){WF_CELL_NULL};
    }
}

/* From the end, where a row's owner is. */
static wf_cell follow(const table *target, wf_cell reference)
{
    for (int64_t i = target->copied.count - 1; reference.type == WF_CELL_INTEGER && i >= 0; i--)
        if (target->copied.items[i].from == reference.integer)
            return wf_sql_integer(target->copied.items[i].to);
    return (wf_cell){WF_CELL_NULL};
}

static bool insert_row(const wf_copier *copier, table *t, const wf_sql *row, wf_error *err)
{
    wf_cell cells[MAX_COLUMNS];
    for (int i = 0; i < t->count; i++) {
        cells[i] = cell_at(row, i);
        if (t->columns[i].target)
            cells[i] = follow(t->columns[i].target, cells[i]);
        else if (i == t->id && !copier->keep_ids)
            cells[i] = (wf_cell){WF_CELL_NULL};
    }
    if (!t->insert.statement && !prepare_insert(copier, t, err))
        return false;
    t->insert.err = err;
    if (wf_sql_repeat(&t->insert, (wf_sql_values){t->count, cells}))
        return true;
    if (sqlite3_errcode(copier->to) == SQLITE_CONSTRAINT)
        wf_error_set(err, WF_FAILED, "its table '%s' is damaged (%s); export it again", t->name,
                     sqlite3_errmsg(copier->to));
    return false;
}

static bool copy_rows(wf_copier *copier, table *t, column *by, int64_t value, wf_error *err);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schema's chain of owners. */
static bool copy_belongings(wf_copier *copier, table *owner, int64_t id, wf_error *err)
{
    const id_pair pair = {id, sqlite3_last_insert_rowid(copier->to)};
    if (!wf_list_add(&owner->copied, pair, err))
        return false;
    for (table *t = copier->tables; t < copier->tables + copier->count; t++)
        for (column *c = t->columns; c < t->columns + t->count; c++)
            if (c->owned && c->target == owner && !copy_rows(copier, t, c, id, err))
                return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool copy_rows(wf_copier *copier, table *t, column *by, int64_t value, wf_error *err)
{
    wf_sql *row = &by->select;
    if (!row->statement && !prepare_select(copier, t, by, err))
        return false;
    row->err = err;
    sqlite3_reset(row->statement);
    sqlite3_bind_int64(row->statement, 1, value);
    while (wf_sql_next(row)) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (!insert_row(copier, t, row, err) ||
            (t->id >= 0 && !copy_belongings(copier, t, wf_sql_get_integer(row, t->id), err)))
            return false;
    }
    return !row->failed;
}

bool wf_copier_copy(wf_copier *copier, const char *name, int64_t id, int64_t *copy, wf_error *err)
{
    table *t = table_named(copier, name);
    assert(t->id >= 0);
    const int64_t before = t->copied.count;
    if (!copy_rows(copier, t, &t->columns[t->id], id, err))
        return false;
    if (t->copied.count != before + 1)
        return wf_fail(err, "its table '%s' is damaged at the id %" PRId64 "; export it again",
                       name, id);
    *copy = t->copied.items[before].to;
    return true;
}

bool wf_copier_pair(wf_copier *copier, const char *name, int64_t id, int64_t copy, wf_error *err)
{
    table *t = table_named(copier, name);
    const id_pair pair = {id, copy};
    return wf_list_add(&t->copied, pair, err);
}
