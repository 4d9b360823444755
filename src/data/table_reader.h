/* What the readers of tables share. One for a format turns the file into cells; table_reader.c then
 * decides what each field is. */
#ifndef WF_DATA_TABLE_READER_H
#define WF_DATA_TABLE_READER_H

#include "src/data/cells.h"
#include "src/data/encoding.h"
#include "src/graph/labels.h"

/* The cells of one sort in a field. */
typedef struct {
    int64_t count;
    int64_t first; /* its place among all the cells, from 0 */
    int64_t line;  /* of the first; 0 in JSON */
} wf_tally;

typedef struct {
    const char *name; /* interned */
    wf_shape shape;
    bool wanted;
    bool categorical;       /* on request, so numbers are to be added as words */
    bool coded;             /* the same, as a cell such as 007 has shown it to hold codes */
    bool numeric;           /* on request, so no cell makes it `coded` */
    bool row_names;         /* R's unnamed first column */
    WF_LIST(double) values; /* a number, a position in `words`, or NaN */
    wf_lexicon words;
    wf_tally numbers, texts, missing;
} wf_field;

typedef struct {
    const wf_table_options *options;
    wf_table *table;
    wf_error *err;
    wf_text_file *file;
    wf_text bytes; /* read, and not yet parsed */
    bool ended;
    int64_t line; /* being parsed, from 1; 0 in JSON */
    WF_LIST(wf_field) fields;
    wf_text notes;    /* for the table, once it is made */
    wf_cells *cells;  /* that takes the text of each cell, in place of the fields and the table */
    bool bare_quotes; /* are ordinary characters */
} wf_table_reader;

/* Reads the first block. Close it whatever the outcome. */
bool wf_reader_open(wf_table_reader *r, const char *path);
void wf_reader_close(wf_table_reader *r);
/* Adds the next block of the file to `bytes`, or sets `ended`. */
bool wf_reader_fill(wf_table_reader *r);
/* Valid until the next is added. */
wf_field *wf_reader_add_field(wf_table_reader *r, const char *name);
/* Once all are added: that the options name only fields of the file. */
bool wf_reader_check_names(const wf_table_reader *r);
/* Leaves a field out, for a reason that it takes from r->err. False if it was asked for. */
bool wf_reader_skip(wf_table_reader *r, wf_field *field);

/* Tells the user of a choice that was made for them. */
void wf_reader_note(wf_table_reader *r, wf_phrase note);

bool wf_field_add_number(wf_table_reader *r, wf_field *field, double value);
/* Accents are composed. */
bool wf_field_add_word(wf_table_reader *r, wf_field *field, const char *word);
bool wf_field_add_missing(wf_table_reader *r, wf_field *field);

/* If `cell` is digits that no number would keep, as in 007, and the field has had only whole
 * numbers or only words, it becomes `coded`. */
bool wf_field_notice_code(wf_table_reader *r, wf_field *field, const char *cell);
/* If all its words are dates, spells them as 2024-01-31. Fails if day and month could be either
 * way round. */
bool wf_field_settle_dates(wf_table_reader *r, wf_field *field);

/* What stands above the names of the columns. */
typedef struct {
    int64_t lines;  /* 0 if there is no sign of a title */
    char separator; /* of the table below it */
    bool set_off;   /* by a blank line */
} wf_title;

/* From the start of delimited text. `separator` is 0 if it is not known. */
wf_title wf_find_title(const char *text, char separator);

/* Each fills the fields with their shapes and cells, and sets the number of rows. */
bool wf_read_delimited(wf_table_reader *r);
bool wf_read_stan_json(wf_table_reader *r);
/* Fills `cells`, of which the first line becomes the names. */
bool wf_read_delimited_cells(wf_table_reader *r);

/* Whether the mark in a number stands as the one in "1,234" does. */
bool wf_could_part_thousands(const char *cell, const char *mark);
/* Python and R write NaN and Infinity bare, which JSON does not allow. This puts them in quotes. */
void wf_quote_non_finite(const char *text, wf_text *out);

#endif
