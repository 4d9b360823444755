/* Tables of numbers, from CSV files whose first line names the columns. */
#ifndef WF_DATA_TABLE_H
#define WF_DATA_TABLE_H

#include "src/base/memory.h"
#include "src/graph/tensor.h"

/* A column with no number in it, which is left out. */
typedef struct {
    const char *name;
    wf_phrase reason;
} wf_unread_column;

/* Start from {0}. */
typedef struct {
    wf_dim rows;
    wf_bundle columns; /* float64 over `rows`, in the file's order */
    WF_LIST(wf_unread_column) unread;
} wf_table;

/* `wanted`, which ends in NULL, names the only columns to read; NULL is all that have a name and a
 * number. Any other cell in such a column is an error that gives its row, line and column. Clear
 * the table whatever the outcome. */
bool wf_table_read(wf_table *table, const char *path, const char *rows, const char *const *wanted,
                   wf_error *err);
void wf_table_clear(wf_table *table);

/* Borrowed. */
wf_tensor *wf_table_column(const wf_table *table, const char *name, wf_error *err);
/* Adds a line for the table and one for each column, with no newline after the last. */
void wf_table_describe(const wf_table *table, wf_text *text);

#endif
