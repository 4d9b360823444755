#include <inttypes.h>
#include <unistd.h>

#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/commands/selection.h"

enum { PRINT_EVERY_BYTES = 1 << 16 };

/* Only the table is held whole; the other forms are printed as the rows come. */
typedef struct {
    wf_text out;
    int64_t rows;
    wf_grid table;
    json_t *keys;
} listing;

static void add_cell(wf_text *out, const wf_cell *cell)
{
    switch (cell->type) {
    case WF_CELL_INTEGER:
        wf_text_add(out, "%" PRId64, cell->integer);
        break;
    case WF_CELL_REAL:
        wf_text_add(out, "%s", wf_format_real(cell->real).text);
        break;
    case WF_CELL_TEXT:
        wf_text_add_line(out, cell->bytes, cell->length);
        break;
    case WF_CELL_BLOB:
        wf_text_add(out, "<blob of %s>", wf_format_bytes(cell->length).text);
        break;
    default:
        wf_text_add(out, "NULL");
    }
}

static bool end_row(listing *list, wf_error *err)
{
    list->rows++;
    return list->out.length < PRINT_EVERY_BYTES || wf_print(&list->out, err);
}

static bool table_columns(void *context, const char *const *names, int count, wf_error *err)
{
    (void)err;
    listing *list = context;
    for (int i = 0; i < count; i++)
        wf_grid_column(&list->table, names[i], WF_LEFT);
    return true;
}

static bool table_row(void *context, const wf_cell *cells, int count, wf_error *err)
{
    listing *list = context;
    for (int i = 0; i < count; i++) {
        if (cells[i].type == WF_CELL_INTEGER)
            wf_grid_align(&list->table, i, WF_RIGHT);
        wf_text text = {0};
        add_cell(&text, &cells[i]);
        wf_grid_text(&list->table, &text);
    }
    return end_row(list, err);
}

static bool tabbed_columns(void *context, const char *const *names, int count, wf_error *err)
{
    (void)err;
    listing *list = context;
    for (int i = 0; i < count; i++) {
        wf_text_add_inline(&list->out, names[i]);
        wf_text_add(&list->out, i + 1 < count ? "\t" : "\n");
    }
    return true;
}

static bool tabbed_row(void *context, const wf_cell *cells, int count, wf_error *err)
{
    listing *list = context;
    for (int i = 0; i < count; i++) {
        add_cell(&list->out, &cells[i]);
        wf_text_add(&list->out, i + 1 < count ? "\t" : "\n");
    }
    return end_row(list, err);
}

/* A name that comes again, as in a join, gets its column's number: "value", "value:2". */
static bool json_columns(void *context, const char *const *names, int count, wf_error *err)
{
    listing *list = context;
    list->keys = json_object();
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        wf_text key = {0};
        wf_text_add(&key, "%s", names[i]);
        while (!key.failed && json_object_get(list->keys, wf_text_string(&key)))
            wf_text_add(&key, ":%d", i + 1);
        ok = !key.failed && wf_json_put(list->keys, wf_text_string(&key), json_integer(i));
        wf_text_clear(&key);
    }
    wf_text_add(&list->out, "[");
    return ok || wf_fail(err, "out of memory");
}

static bool json_row(void *context, const wf_cell *cells, int count, wf_error *err)
{
    (void)count;
    listing *list = context;
    json_t *row = json_object();
    for (void *at = json_object_iter(list->keys); at; at = json_object_iter_next(list->keys, at)) {
        const wf_cell *cell = &cells[json_integer_value(json_object_iter_value(at))];
        list->out.failed |=
            json_object_set_new(row, json_object_iter_key(at), wf_cell_json(cell)) != 0;
    }
    wf_text_add(&list->out, list->rows > 0 ? ",\n  " : "\n  ");
    wf_text_add_json(&list->out, row, 0);
    return end_row(list, err);
}

static bool query(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    listing list = {0};
    const bool as_json = wf_argument_given(arguments, "--json");
    wf_row_reader reader = {&list, tabbed_columns, tabbed_row};
    if (as_json)
        reader = (wf_row_reader){&list, json_columns, json_row};
    else if (isatty(STDOUT_FILENO))
        reader = (wf_row_reader){&list, table_columns, table_row};

    bool ok = wf_store_query(session->store, wf_argument_text(arguments, "QUERY"), &reader, err);
    wf_grid_finish(&list.table, "", &list.out);
    if (as_json)
        wf_text_add(&list.out, list.rows > 0 ? "\n]\n" : "]\n");
    ok = ok && wf_print(&list.out, err);
    wf_text_clear(&list.out);
    json_decref(list.keys);
    return ok;
}

const wf_command wf_command_sql = {
    .name = "sql",
    .help = "query the store, read-only",
    .details =
        "The view metrics(run, name, step, value) has every point, with NULL for NaN, and\n"
        "the table runs has a row for each run. A terminal gets aligned columns, and a pipe\n"
        "gets tab-separated lines.",
    .example = "sql \"SELECT run, min(value) FROM metrics WHERE name = 'eval/loss' GROUP BY run\"",
    .parameters = {{"QUERY", WF_ARG_LINE, NULL, "one SQLite statement; in the shell, in quotes",
                    .required = true},
                   WF_PARAMETER_JSON},
    .run = query,
};
