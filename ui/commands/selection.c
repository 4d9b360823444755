#include "ui/commands/selection.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "storage/catalog.h"
#include "ui/commands/output.h"
#include "ui/commands/report.h"

/* Cells */

static wf_cell text_cell(const char *text)
{
    return (wf_cell){text[0] ? WF_CELL_TEXT : WF_CELL_NULL, .bytes = text,
                     .length = (int64_t)strlen(text)};
}

static wf_cell integer_cell(int64_t value)
{
    return (wf_cell){WF_CELL_INTEGER, .integer = value, .real = (double)value};
}

static wf_cell real_cell(double value)
{
    return (wf_cell){WF_CELL_REAL, .real = value};
}

wf_cell wf_cell_of_json(const json_t *value)
{
    if (json_is_integer(value))
        return integer_cell(json_integer_value(value));
    if (json_is_real(value))
        return real_cell(json_real_value(value));
    if (json_is_boolean(value))
        return text_cell(json_is_true(value) ? "true" : "false");
    return text_cell(json_is_string(value) ? json_string_value(value) : "");
}

json_t *wf_cell_json(const wf_cell *cell)
{
    if (cell->type == WF_CELL_INTEGER)
        return json_integer(cell->integer);
    if (cell->type == WF_CELL_REAL)
        return wf_json_number(cell->real);
    if (cell->type == WF_CELL_TEXT)
        return wf_json_text(cell->bytes, cell->length);
    if (cell->type == WF_CELL_BLOB)
        return json_pack("{sI}", "blob_bytes", (json_int_t)cell->length);
    return json_null();
}

/* Values of different ranks have no order of their own; lower ranks are always listed first. */
typedef enum { NUMBER, TEXT, NOT_A_NUMBER, ABSENT } rank;

static rank rank_of(const wf_cell *cell)
{
    if (cell->type == WF_CELL_NULL)
        return ABSENT;
    if (cell->type == WF_CELL_TEXT)
        return TEXT;
    return isnan(cell->real) ? NOT_A_NUMBER : NUMBER;
}

/* For cells of one rank. */
static int compare_cells(const wf_cell *a, const wf_cell *b)
{
    if (a->type == WF_CELL_TEXT)
        return strverscmp(a->bytes, b->bytes);
    if (a->type == WF_CELL_INTEGER && b->type == WF_CELL_INTEGER)
        return (a->integer > b->integer) - (a->integer < b->integer);
    return (a->real > b->real) - (a->real < b->real);
}

/* Columns */

enum { OWN_FIELDS = 16 };

typedef struct {
    struct {
        const char *name;
        wf_cell cell;
    } at[OWN_FIELDS];
} own_fields;

static own_fields fields_of(const wf_run_info *run)
{
    return (own_fields){{
        {"id", integer_cell(run->id)},
        {"name", text_cell(run->name)},
        {"kind", text_cell(run->kind)},
        {"model", text_cell(run->model)},
        {"status", text_cell(wf_run_status_name(run->status))},
        {"message", text_cell(run->message)},
        {"step", integer_cell(run->step)},
        {"steps", integer_cell(run->steps)},
        {"mesh", text_cell(run->mesh)},
        {"layout", text_cell(run->layout)},
        {"created", text_cell(run->created)},
        {"seconds", real_cell(run->seconds)},
        {"parent", run->parent ? integer_cell(run->parent) : text_cell("")},
        {"parent_step", run->parent ? integer_cell(run->parent_step) : text_cell("")},
        {"tags", text_cell(run->tags)},
        {"notes", text_cell(run->notes)},
    }};
}

static bool fill_own(const wf_run_list *runs, const char *name, wf_cell *cells)
{
    const own_fields first = fields_of(&runs->items[0]);
    int field = 0;
    while (field < OWN_FIELDS && !wf_same(first.at[field].name, name))
        field++;
    for (int64_t i = 0; field < OWN_FIELDS && i < runs->count; i++)
        cells[i] = fields_of(&runs->items[i]).at[field].cell;
    return field < OWN_FIELDS;
}

static bool fill_metric(const wf_run_list *runs, const char *name, wf_cell *cells)
{
    bool found = false;
    for (int64_t i = 0; i < runs->count; i++) {
        const wf_last_point *figure = wf_run_figure(&runs->items[i], name);
        if (figure)
            cells[i] = real_cell(figure->value);
        found |= figure != NULL;
    }
    return found;
}

static json_t *settings_of(const wf_selection *s, int64_t place)
{
    return json_object_get(s->settings, wf_format("%" PRId64, s->runs.items[place].id).text);
}

static bool fill_setting(const wf_selection *s, const char *name, wf_cell *cells)
{
    bool found = false;
    for (int64_t i = 0; i < s->runs.count; i++) {
        const json_t *value = json_object_get(settings_of(s, i), name);
        cells[i] = wf_cell_of_json(value);
        found |= value != NULL;
    }
    return found;
}

static bool fail_unknown(const wf_selection *s, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    const own_fields own = fields_of(&s->runs.items[0]);
    for (int field = 0; field < OWN_FIELDS; field++)
        wf_suggestion_offer(&suggestion, own.at[field].name);
    for (int64_t i = 0; i < s->runs.count; i++) {
        for (int64_t f = 0; f < s->runs.items[i].figure_count; f++)
            wf_suggestion_offer(&suggestion, s->runs.items[i].figures[f].name);
        json_t *settings = settings_of(s, i);
        for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at))
            wf_suggestion_offer(&suggestion, json_object_iter_key(at));
    }
    wf_suggestion_fail(&suggestion, "column", err);
    err->status = WF_BAD_USAGE;
    return false;
}

/* Settings come before metrics,
 * since the metric learning_rate is only where the schedule has got to. */
static bool fill_cells(wf_store *store, wf_selection *s, const char *name, wf_cell *cells,
                       wf_error *err)
{
    if (s->runs.count == 0 || fill_own(&s->runs, name, cells))
        return true;
    for (int i = 0; wf_main_figures[i]; i++) /* Spares reading the settings. */
        if (wf_same(name, wf_main_figures[i]) && fill_metric(&s->runs, name, cells))
            return true;
    if (strncmp(name, "last:", 5) == 0 && fill_metric(&s->runs, name + 5, cells))
        return true;
    const bool least = strncmp(name, "min:", 4) == 0;
    if ((least || strncmp(name, "max:", 4) == 0) && fill_metric(&s->runs, name + 4, cells))
        return wf_store_read_extremes(store, &s->runs, name + 4, least, cells, err);
    if (!s->settings)
        s->settings = wf_store_list_settings(store, 0, err);
    return s->settings && (fill_setting(s, name, cells) || fill_metric(&s->runs, name, cells) ||
                           fail_unknown(s, name, err));
}

/* The cells of a column, which is added to those of the selection unless it is there. */
static const wf_cell *use_column(wf_store *store, wf_selection *s, const char *name, wf_error *err)
{
    name = wf_same(name, "tag") ? "tags" : name;
    for (int64_t i = 0; i < s->columns.count; i++)
        if (wf_same(s->columns.items[i].name, name))
            return s->columns.items[i].cells;
    wf_cell *cells = wf_arena_alloc(&s->runs.arena, s->runs.count + 1, sizeof *cells, err);
    const wf_run_column column = {name, cells};
    const bool ok =
        cells && fill_cells(store, s, name, cells, err) && wf_list_add(&s->columns, column, err);
    return ok ? cells : NULL;
}

/* Parsing */

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    return text;
}

typedef bool item_user(wf_store *store, wf_selection *s, char *item, void *context, wf_error *err);

/* The items of "a, b" last as long as the selection. Accepts NULL. */
static bool for_each_item(wf_store *store, wf_selection *s, const char *list, item_user *use,
                          void *context, wf_error *err)
{
    char *rest =
        list ? wf_arena_copy(&s->runs.arena, list, (int64_t)strlen(list) + 1, 1, err) : NULL;
    bool ok = rest || !list;
    while (ok && rest) {
        char *item = trim(strsep(&rest, ","));
        ok = !item[0] || use(store, s, item, context, err);
    }
    return ok;
}

/* Filtering */

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, CONTAINS = 16 };

/* Longer signs first. */
static const struct {
    const char *sign;
    int accepts;
} operators[] = {
    {"!=", LESS | GREATER | UNORDERED},
    {"~=", LESS | GREATER | UNORDERED},
    {"<=", LESS | EQUAL},
    {">=", GREATER | EQUAL},
    {"==", EQUAL},
    {"=", EQUAL},
    {"<", LESS},
    {">", GREATER},
    {"~", CONTAINS},
};

static bool has_word(const char *words, const char *word)
{
    for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}

/* The word, read as a value of the cell's type. */
static wf_cell read_like(const wf_cell *cell, const char *word)
{
    int64_t whole = 0;
    if (cell->type == WF_CELL_TEXT)
        return text_cell(word);
    if (wf_parse_integer(word, &whole))
        return integer_cell(whole);
    char *end = NULL;
    const double real = strtod(word, &end);
    return end > word && !*end ? real_cell(real) : text_cell(word);
}

static int relate(const wf_cell *cell, const char *word)
{
    const wf_cell other = read_like(cell, word);
    const int inside = cell->type == WF_CELL_TEXT && strstr(cell->bytes, word) ? CONTAINS : 0;
    if (rank_of(cell) != rank_of(&other))
        return inside | UNORDERED;
    const int order = compare_cells(cell, &other);
    return inside | (order < 0 ? LESS : order > 0 ? GREATER : EQUAL);
}

static bool filter(wf_store *store, wf_selection *s, char *test, void *context, wf_error *err)
{
    (void)context;
    char *sign = test + strcspn(test, "!<>=~");
    int op = 0;
    while (op < WF_COUNT(operators) &&
           strncmp(sign, operators[op].sign, strlen(operators[op].sign)) != 0)
        op++;
    if (op == WF_COUNT(operators) || sign == test)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "'%.200s' is no test; write a column, one of = != < <= > >= ~ and a "
                          "value, such as 'loss<2' (in quotes, in a shell)",
                          test);
    const char *word = trim(sign + strlen(operators[op].sign));
    *sign = '\0';
    const char *name = trim(test);
    const wf_cell *cells = use_column(store, s, name, err);
    if (!cells)
        return false;
    const bool of_tags = wf_same(name, "tag") || wf_same(name, "tags");
    int64_t kept = 0;
    for (int64_t i = 0; i < s->rows.count; i++) {
        const int64_t row = s->rows.items[i];
        const int relation = of_tags && has_word(cells[row].bytes, word)
                                 ? EQUAL | CONTAINS
                                 : relate(&cells[row], word);
        if (relation & operators[op].accepts)
            s->rows.items[kept++] = row;
    }
    s->rows.count = kept;
    return true;
}

/* Sorting */

typedef struct {
    const wf_cell *cells;
    bool descending;
} sort_key;

typedef WF_LIST(sort_key) sort_keys;

static bool add_key(wf_store *store, wf_selection *s, char *item, void *context, wf_error *err)
{
    sort_keys *keys = context;
    const bool descending = item[0] == '-';
    const sort_key key = {use_column(store, s, item + descending, err), descending};
    return key.cells && wf_list_add(keys, key, err);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const sort_keys *keys = context;
    const int64_t a = *(const int64_t *)left;
    const int64_t b = *(const int64_t *)right;
    for (int64_t i = 0; i < keys->count; i++) {
        const wf_cell *cells = keys->items[i].cells;
        if (rank_of(&cells[a]) != rank_of(&cells[b]))
            return rank_of(&cells[a]) < rank_of(&cells[b]) ? -1 : 1;
        const int order = compare_cells(&cells[a], &cells[b]);
        if (order != 0)
            return keys->items[i].descending ? -order : order;
    }
    return (a > b) - (a < b);
}

static bool sort(wf_store *store, wf_selection *s, const char *by, wf_error *err)
{
    sort_keys keys = {0};
    const bool ok = for_each_item(store, s, by, add_key, &keys, err);
    if (ok && s->rows.count > 1)
        qsort_r(s->rows.items, (size_t)s->rows.count, sizeof *s->rows.items, compare_rows, &keys);
    free(keys.items);
    return ok;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): an item_user. */
static bool add_column(wf_store *store, wf_selection *s, char *item, void *context, wf_error *err)
{
    (void)context;
    return use_column(store, s, item, err) != NULL;
}

static bool add_rows(wf_selection *s, const wf_run_query *query, wf_error *err)
{
    for (int64_t at = 0; at < (query->among ? query->among_count : 1); at++)
        for (int64_t i = 0; i < s->runs.count; i++)
            if ((!query->among || s->runs.items[i].id == query->among[at]) &&
                !wf_list_add(&s->rows, i, err))
                return false;
    return true;
}

static bool list_briefly(wf_store *store, const wf_run_query *query, wf_run_list *runs,
                         wf_error *err)
{
    const char *const parts[] = {query->where, query->sort, query->columns};
    wf_text mentions = {0};
    for (int i = 0; i < WF_COUNT(parts); i++)
        wf_text_add(&mentions, "%s,", parts[i] ? parts[i] : "");
    for (int i = 0; wf_main_figures[i]; i++)
        wf_text_add(&mentions, "%s,", wf_main_figures[i]);
    char *text = wf_text_take(&mentions, err);
    const bool ok = text && wf_store_list_briefly(store, text, runs, err);
    free(text);
    return ok;
}

static bool choose(wf_store *store, const wf_run_query *query, wf_selection *s, wf_error *err)
{
    bool ok = add_rows(s, query, err) && (!query->columns || use_column(store, s, "id", err)) &&
              for_each_item(store, s, query->columns, add_column, NULL, err);
    const int64_t asked = s->columns.count;
    ok = ok && for_each_item(store, s, query->where, filter, NULL, err) &&
         sort(store, s, query->sort, err);
    s->extra = !query->columns;
    if (!s->extra)
        s->columns.count = asked;
    if (query->limit > 0)
        s->rows.count = wf_min_i64(s->rows.count, query->limit);
    return ok;
}

bool wf_select_runs(wf_store *store, const wf_run_query *query, wf_selection *s, wf_error *err)
{
    if (query->brief && list_briefly(store, query, &s->runs, err) && choose(store, query, s, err))
        return true;
    wf_selection_clear(s); /* A mistaken name is best explained with all the metrics at hand. */
    return wf_store_list_runs(store, 0, &s->runs, err) && choose(store, query, s, err);
}

void wf_selection_clear(wf_selection *selection)
{
    wf_run_list_clear(&selection->runs);
    free(selection->rows.items);
    free(selection->columns.items);
    json_decref(selection->settings);
    *selection = (wf_selection){0};
}
