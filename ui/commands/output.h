/* Printing results: text that cannot steer a terminal, tables and JSON. */
#ifndef WF_UI_COMMANDS_OUTPUT_H
#define WF_UI_COMMANDS_OUTPUT_H

#include <jansson.h>

#include "src/base/json.h"
#include "src/base/memory.h"
#include "src/base/text.h"
#include "ui/plot/terminal.h"

/* Appends bytes of any origin. Control characters and broken UTF-8 become escapes such as \x1b;
 * newlines and tabs are kept. */
void wf_text_add_safe(wf_text *out, const char *bytes, int64_t length);
/* The same for what must stay on one line: newlines and tabs are escaped too. */
void wf_text_add_line(wf_text *out, const char *bytes, int64_t length);
void wf_text_add_inline(wf_text *out, const char *string);
/* Appends a string of our own, in a style if standard output has colours. */
void wf_text_add_styled(wf_text *out, wf_style style, const char *string);
/* The cells that a terminal gives a string with no control characters. */
int64_t wf_text_columns(const char *string);
/* "layer*" for "layer12": what names that differ only by their numbers have in common. */
wf_phrase wf_fold_numbers(const char *name);
/* Appends JSON in ASCII, taking over the reference. `flags` are Jansson's. */
void wf_text_add_json(wf_text *out, json_t *value, size_t flags);

/* Writes the text to standard output and clears it. Fails if it could not all be written. */
bool wf_print(wf_text *text, wf_error *err);
/* Prints a document, taking over the reference. NULL means that memory ran out. */
bool wf_print_json(json_t *document, wf_error *err);
/* Whether results and notes go to one place, as they do on a terminal. */
bool wf_streams_are_joined(void);
/* A line on standard error, made safe. */
void wf_print_note(const char *format, ...) WF_PRINTF(1, 2);
/* The same after "error: ". That word, like "warning: " in a note, stands out on a terminal. */
#define wf_print_error(...) wf_print_note("error: " __VA_ARGS__)

/* A new reference, in which bytes that are not UTF-8 become U+FFFD. */
json_t *wf_json_text(const char *bytes, int64_t length);
/* The same for a string; NULL and "" give null. */
json_t *wf_json_optional(const char *string);
/* Sets a member whose key is of any origin, taking over the value. False if memory ran out. */
bool wf_json_put(json_t *object, const char *key, json_t *value);
/* A member of an object, or "" or 0 if it has no such member of that type. */
const char *wf_json_string(const json_t *object, const char *key);
int64_t wf_json_integer(const json_t *object, const char *key);
double wf_json_real(const json_t *object, const char *key);

/* Columns of text. Start from {0}, add the columns, then the cells row by row. */
typedef struct {
    struct wf_grid_column *columns;
    int64_t column_count, column_capacity;
    int64_t cell_count;
    wf_text cells; /* each ends in a zero */
    /* What the last column does where a line would pass the edge of a terminal. Folding puts
     * the columns that do not fit in further blocks, each beside the first column again. */
    enum { WF_FOLD, WF_CUT, WF_WRAP } last_column;
} wf_grid;

typedef enum { WF_LEFT, WF_RIGHT } wf_alignment;

/* Two columns without titles: terms, and what they mean, which is wrapped. */
wf_grid wf_grid_of_terms(void);
/* A grid whose titles are all "" has no line of titles. */
void wf_grid_column(wf_grid *grid, const char *title, wf_alignment alignment);
void wf_grid_align(wf_grid *grid, int column, wf_alignment alignment);
/* The text is made safe. */
void wf_grid_cell(wf_grid *grid, const char *format, ...) WF_PRINTF(2, 3);
/* The same for text that was built, which it clears. */
void wf_grid_text(wf_grid *grid, wf_text *text);
/* Appends the lines, each after `indent`, and clears the grid. */
void wf_grid_finish(wf_grid *grid, const char *indent, wf_text *out);

#endif
