/* Tables of data, from delimited text or Stan's JSON. */
#ifndef WF_DATA_TABLE_H
#define WF_DATA_TABLE_H

#include "src/base/memory.h"
#include "src/graph/tensor.h"

/* A field that cannot be used, and that only matters to someone who asks for it. */
typedef struct {
    const char *name;
    wf_error reason;
} wf_unread_column;

/* Start from {0}. */
typedef struct {
    wf_dim rows;
    /* Float64, in the file's order; those of text are categorical. From JSON they have any shape.
     */
    wf_bundle columns;
    WF_LIST(wf_unread_column) unread;
    wf_phrase dropped; /* a sentence about the rows that were, or "" */
    wf_text notes;     /* a line for each guess or doubt in the reading */
} wf_table;

typedef enum {
    WF_MISSING_REFUSE, /* an error gives the row and the column */
    WF_MISSING_DROP,   /* its whole row */
    WF_MISSING_KEEP,   /* as NaN */
} wf_missing;

/* Of a date such as 01/02/2024. */
typedef enum { WF_DATES_UNKNOWN, WF_DAY_FIRST, WF_MONTH_FIRST } wf_date_order;

typedef struct {
    const char *field;
    wf_names names;
} wf_field_dims;

/* All but `rows` are optional. Each list ends in NULL, or in an item whose name is NULL. Names of
 * dimensions and levels must be interned. */
typedef struct {
    const char *rows;               /* the name of that dimension */
    const char *const *columns;     /* the only ones to read */
    const char *const *categorical; /* even if they hold numbers */
    const wf_dim *levels;           /* of columns, where they are not to be found and sorted */
    wf_missing missing;
    /* For delimited text. */
    const char *const *header;  /* the names of the columns, if no line has them */
    const char *const *na;      /* the spellings of a missing cell */
    const char *const *numeric; /* columns of numbers even if written as codes are, such as 007 */
    int64_t skip;               /* lines above the table; with 0, a title is found by its look */
    wf_date_order dates;
    char separator;
    char decimal;
    /* For JSON. */
    const wf_field_dims *dims;
} wf_table_options;

/* The file may be gzipped. A text column that is named as the rows are, and has no value twice,
 * labels them. Clear the table whatever the outcome, here and below. */
bool wf_table_read(wf_table *table, const char *path, const wf_table_options *options,
                   wf_error *err);
void wf_table_clear(wf_table *table);

/* Borrowed. */
wf_tensor *wf_table_column(const wf_table *table, const char *name, wf_error *err);
/* A new reference to the columns, of which the list ends in NULL, side by side along a labelled
 * dimension. A categorical gives a column of 0 and 1 for each level after its first. */
wf_tensor *wf_table_matrix(const wf_table *table, const char *const *names, const char *dim,
                           wf_error *err);

/* Some of the rows: those where a mask over them is 1, or a range. Categoricals keep all their
 * levels, and fields without rows are shared. */
bool wf_table_filter(const wf_table *table, const wf_tensor *mask, wf_table *part, wf_error *err);
bool wf_table_slice(const wf_table *table, int64_t first, int64_t count, wf_table *part,
                    wf_error *err);

/* Adds a line for the table and one for each column, with no newline after the last. */
void wf_table_describe(const wf_table *table, wf_text *text);

#endif
