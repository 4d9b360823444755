/* A table whose cells are still text, for data whose columns are chosen after it is opened. */
#ifndef WF_DATA_CELLS_H
#define WF_DATA_CELLS_H

#include <jansson.h>

#include "src/data/table.h"

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    wf_phrase origin; /* for messages: the file's name, or what the user calls the table */
    bool numbered;    /* it had no header, so its columns are called "1", "2" and so on */
    int64_t columns;
    int64_t rows;
    wf_text bytes;           /* the names and then each row, with a zero after each cell */
    WF_LIST(int64_t) starts; /* of those */
} wf_cells;

/* Reads CSV, TSV, a .txt file of one text a line, JSON Lines, or JSON that is a list of objects or
 * an object of lists; any may be gzipped. In TSV a quotation mark is an ordinary character, unless
 * the whole file is quoted as CSV would be. */
bool wf_cells_read(wf_cells *cells, const char *path, wf_error *err);
/* The columns that are over its rows alone. NaN is an empty cell. */
bool wf_cells_of_table(wf_cells *cells, const wf_table *table, wf_error *err);
/* From an object of lists, or a list of rows, which it may rewrite. A row is an object, a text, or
 * a list: of a text and its label, or of two texts and their label. */
bool wf_cells_of_json(wf_cells *cells, json_t *rows, wf_error *err);
/* For making one by hand: set `columns`, and add the names and then each row. */
bool wf_cells_add(wf_cells *cells, const char *text, wf_error *err);
void wf_cells_clear(wf_cells *cells);

/* As two tensors, whose names start with `prefix`. Loading leaves it empty if they are absent. */
bool wf_cells_save(const wf_cells *cells, const char *prefix, wf_bundle *tensors, wf_error *err);
bool wf_cells_load(wf_cells *cells, const char *prefix, const wf_bundle *tensors, wf_error *err);

/* Both are borrowed, and count from 0. */
const char *wf_cells_name(const wf_cells *cells, int64_t column);
const char *wf_cells_at(const wf_cells *cells, int64_t row, int64_t column);
/* The position of a column, or -1 with an error that lists those that there are. */
int64_t wf_cells_find(const wf_cells *cells, const char *name, wf_error *err);
/* Adds the first names, in quotes and with commas between. */
void wf_cells_list(const wf_cells *cells, wf_text *text);
/* "row 3 of 'dev.tsv'" */
wf_phrase wf_cells_place(const wf_cells *cells, int64_t row);

/* Whether it is empty, or "NA" or the like. */
bool wf_cell_is_missing(const char *cell);
/* A finite number, whose decimal mark may be a comma; or true or false. */
bool wf_cell_number(const char *cell, double *value);
/* Adds a cell of CSV, or with a tab of TSV, but no separator. In TSV a row stays one line, so tabs
 * and line ends become spaces, and a cell is quoted only if it has a quotation mark. */
void wf_cell_write(wf_text *out, char separator, const char *cell);

#endif
