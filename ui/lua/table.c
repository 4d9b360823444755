/* Tables of data, whose fields are their columns. */
#include "src/data/table.h"

#include <inttypes.h>

#include "ui/commands/output.h"
#include "ui/lua/feeding.h"
#include "ui/lua/labels.h"
#include "ui/lua/modules.h"

typedef struct {
    wf_table table;
    bool listed; /* it prints its rows, and not a line for each column */
} table_object;

static void release(void *object)
{
    wf_table_clear(&((table_object *)object)->table);
}

/* Printing */

static bool is_plain_column(const wf_table *table, const wf_tensor *column)
{
    return wf_shape_equal(wf_tensor_shape(column), &(wf_shape){1, {table->rows}});
}

static wf_phrase cell_text(const wf_tensor *column, int64_t row)
{
    const double value = wf_tensor_get(column, row);
    const wf_dim *levels = wf_tensor_levels(column);
    return levels ? wf_position_text(levels, (int64_t)value) : wf_format("%.10g", value);
}

static void list_rows(const wf_table *table, wf_text *text)
{
    const wf_named_tensor *end = table->columns.items + table->columns.count;
    wf_grid grid = {0};
    wf_grid_column(&grid, "", WF_RIGHT);
    for (const wf_named_tensor *c = table->columns.items; c < end; c++)
        if (is_plain_column(table, c->tensor))
            wf_grid_column(&grid, c->name, wf_tensor_levels(c->tensor) ? WF_LEFT : WF_RIGHT);
    for (int64_t row = 0; row < table->rows.size; row++) {
        wf_grid_cell(&grid, "%" PRId64, row + 1);
        for (const wf_named_tensor *c = table->columns.items; c < end; c++)
            if (is_plain_column(table, c->tensor))
                wf_grid_cell(&grid, "%s", cell_text(c->tensor, row).text);
    }
    wf_grid_finish(&grid, "", text);
    for (const wf_named_tensor *c = table->columns.items; c < end; c++)
        if (wf_tensor_shape(c->tensor)->rank > 0 && !is_plain_column(table, c->tensor))
            wf_text_add(text, "and %s over %s\n", wf_quoted(c->name).text,
                        wf_shape_text(wf_tensor_shape(c->tensor)).text);
    if (!text->failed && text->length > 0 && text->bytes[text->length - 1] == '\n')
        text->bytes[--text->length] = '\0';
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    const table_object *t = object;
    if (t->listed)
        list_rows(&t->table, text);
    else
        wf_table_describe(&t->table, text);
}

/* Columns */

/* A lone value, as JSON has them, is a plain one of Lua's, so that it can be a size. */
static void push_column(lua_State *L, wf_tensor *column)
{
    if (wf_tensor_shape(column)->rank > 0) {
        wf_lua_push_tensor(L, column);
        return;
    }
    const double value = wf_tensor_get(column, 0);
    if (wf_tensor_levels(column))
        lua_pushstring(L, wf_labels_at(wf_tensor_levels(column)->labels, (int64_t)value));
    else if (value > -0x1p53 && value < 0x1p53 && value == (double)(lua_Integer)value)
        lua_pushinteger(L, (lua_Integer)value);
    else
        lua_pushnumber(L, value);
}

static int get_column(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    const table_object *t = lua_touserdata(L, 1);
    wf_error err = {0};
    wf_tensor *column = wf_table_column(&t->table, lua_tostring(L, 2), &err);
    if (!column)
        wf_lua_raise(L, &err);
    push_column(L, column);
    return 1;
}

static void list_columns(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_table *table = &((table_object *)object)->table;
    for (int64_t i = 0; i < table->columns.count; i++)
        wf_text_add(names, "%s\n", table->columns.items[i].name);
}

static const wf_lua_type table_type = {
    .name = "data table",
    .size = sizeof(table_object),
    .release = release,
    .describe = describe,
    .get = get_column,
    .fields = list_columns,
    .labels = list_columns,
    .announced = true,
};

const wf_table *wf_lua_test_table(lua_State *L, int index)
{
    const table_object *t = wf_lua_test(L, index, &table_type);
    return t ? &t->table : NULL;
}

static const wf_table *check_table(lua_State *L)
{
    return &((table_object *)wf_lua_check(L, 1, &table_type))->table;
}

/* Ends a function that has tried to fill the table on top of the stack. */
static int finish_table(lua_State *L, bool filled, const wf_error *err)
{
    if (!filled)
        wf_lua_raise(L, err);
    const wf_table *table = &((table_object *)lua_touserdata(L, -1))->table;
    for (int64_t i = 0; i < table->columns.count; i++)
        wf_lua_charge(L, wf_tensor_bytes(table->columns.items[i].tensor));
    return 1;
}

/* Reading. An option that is not given has the stack index 0, and gives NULL. */

/* A held list of the strings at `index`, which keeps them alive, and then NULL. */
static const char *const *hold_names(lua_State *L, int index, const char *what)
{
    if (index == 0)
        return NULL;
    const size_t count = wf_lua_is_list(L, index) ? lua_rawlen(L, index) : 0;
    if (count == 0)
        wf_lua_expected(L, index, what);
    const char **names = wf_lua_hold(L, (count + 1) * sizeof *names, NULL);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        names[i] = wf_lua_check_string(L, -1);
        lua_pop(L, 1);
    }
    return names;
}

static const wf_dim *hold_levels(lua_State *L, int index)
{
    if (index == 0)
        return NULL;
    const int count = wf_lua_push_keys(L, index);
    const int keys = lua_gettop(L);
    wf_dim *levels = wf_lua_hold(L, (size_t)(count + 1) * sizeof *levels, NULL);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, keys, i + 1);
        levels[i].name = wf_lua_check_name(L, -1);
        lua_rawget(L, index);
        levels[i].labels = wf_lua_check_labels(L, -1);
        lua_pop(L, 1);
    }
    return levels;
}

static const wf_field_dims *hold_dims(lua_State *L, int index)
{
    if (index == 0)
        return NULL;
    const int count = wf_lua_push_keys(L, index);
    const int keys = lua_gettop(L);
    wf_field_dims *dims = wf_lua_hold(L, (size_t)(count + 1) * sizeof *dims, NULL);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, keys, i + 1);
        dims[i].field = wf_lua_check_name(L, -1);
        lua_rawget(L, index);
        dims[i].names = wf_lua_check_names(L, lua_gettop(L));
        lua_pop(L, 1);
    }
    return dims;
}

static wf_missing check_missing(lua_State *L, const char *name)
{
    static const char *const names[] = {
        [WF_MISSING_REFUSE] = "error", [WF_MISSING_DROP] = "drop", [WF_MISSING_KEEP] = "keep"};
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(names); i++) {
        if (wf_same(name, names[i]))
            return (wf_missing)i;
        wf_suggestion_offer(&suggestion, names[i]);
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "value of `missing`", &err);
    wf_lua_raise(L, &err);
}

static char check_mark(lua_State *L, const char *option, const char *mark, const char *choices)
{
    if (!mark)
        return '\0';
    if (strlen(mark) != 1 || !strchr(choices, *mark))
        wf_lua_fail(L, "`%s` must be one of the characters in %s, but is %s", option,
                    wf_quoted(choices).text, wf_quoted(mark).text);
    return *mark;
}

static wf_date_order check_dates(lua_State *L, const char *order)
{
    if (!order)
        return WF_DATES_UNKNOWN;
    if (!wf_same(order, "dmy") && !wf_same(order, "mdy"))
        wf_lua_fail(L, "`dates` must be \"dmy\" or \"mdy\", but is %s", wf_quoted(order).text);
    return wf_same(order, "dmy") ? WF_DAY_FIRST : WF_MONTH_FIRST;
}

static wf_table_options hold_options(lua_State *L)
{
    wf_table_options asked = {.rows = "row"};
    const char *missing = "error";
    struct {
        const char *separator, *decimal, *dates;
        int columns, categorical, levels, dims, na, header, numeric;
    } given = {0};
    const wf_lua_option options[] = {
        {"rows", WF_LUA_STRING, &asked.rows},
        {"columns", WF_LUA_ANY, &given.columns},
        {"dims", WF_LUA_ANY, &given.dims},
        {"categorical", WF_LUA_ANY, &given.categorical},
        {"levels", WF_LUA_ANY, &given.levels},
        {"missing", WF_LUA_STRING, &missing},
        {"header", WF_LUA_ANY, &given.header},
        {"na", WF_LUA_ANY, &given.na},
        {"separator", WF_LUA_STRING, &given.separator},
        {"decimal", WF_LUA_STRING, &given.decimal},
        {"numeric", WF_LUA_ANY, &given.numeric},
        {"skip", WF_LUA_WHOLE, &asked.skip},
        {"dates", WF_LUA_STRING, &given.dates},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    asked.missing = check_missing(L, missing);
    asked.separator = check_mark(L, "separator", given.separator, ",;|: \t");
    asked.decimal = check_mark(L, "decimal", given.decimal, ".,");
    asked.columns = hold_names(L, given.columns, "a list of names for 'columns'");
    asked.categorical = hold_names(L, given.categorical, "a list of names for 'categorical'");
    asked.dates = check_dates(L, given.dates);
    asked.numeric = hold_names(L, given.numeric, "a list of names for 'numeric'");
    asked.header = hold_names(L, given.header, "a list of names for 'header'");
    asked.na = hold_names(L, given.na, "a list of strings for 'na'");
    asked.levels = hold_levels(L, given.levels);
    asked.dims = hold_dims(L, given.dims);
    return asked;
}

static int l_table(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    const wf_table_options options = hold_options(L);
    table_object *t = wf_lua_new(L, &table_type);
    wf_error err = {0};
    const bool read = wf_table_read(&t->table, path, &options, &err);
    if (read && t->table.dropped.text[0])
        wf_print_note("%s: %s", path, t->table.dropped.text);
    for (const char *note = wf_text_string(&t->table.notes); *note; note = strchr(note, '\n') + 1)
        wf_print_note("warning: %s: %.*s", path, (int)strcspn(note, "\n"), note);
    for (int64_t i = 0; read && i < t->table.unread.count; i++) {
        const wf_unread_column *column = &t->table.unread.items[i];
        wf_print_note("warning: %s: %s is left out: %s", path, wf_quoted(column->name).text,
                      column->reason.message);
    }
    return finish_table(L, read, &err);
}

/* Methods */

static int l_length(lua_State *L)
{
    lua_pushinteger(L, check_table(L)->rows.size);
    return 1;
}

static int l_pairs(lua_State *L)
{
    const wf_bundle *columns = &check_table(L)->columns;
    lua_getglobal(L, "next");
    lua_newtable(L);
    for (int64_t i = 0; i < columns->count; i++) {
        push_column(L, columns->items[i].tensor);
        lua_setfield(L, -2, columns->items[i].name);
    }
    return 2;
}

static int l_column(lua_State *L)
{
    check_table(L);
    wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    return get_column(L);
}

static int l_matrix(lua_State *L)
{
    const wf_table *table = check_table(L);
    const char *dim = lua_isnoneornil(L, 3) ? "feature" : wf_lua_check_name(L, 3);
    wf_lua_check_at_most(L, 3);
    const char *const *names = hold_names(L, 2, "a list of the columns' names");
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    return wf_lua_push_made(L, held, wf_table_matrix(table, names, dim, &err), &err);
}

static int l_filter(lua_State *L)
{
    const wf_table *table = check_table(L);
    if (!wf_lua_test(L, 2, &wf_lua_tensor_type))
        wf_lua_expected(L, 2, "a condition such as t.x:gt(0) or t.sex:is(\"f\")");
    const wf_tensor *mask = wf_lua_check_tensor(L, 2);
    wf_lua_check_at_most(L, 2);
    table_object *part = wf_lua_new(L, &table_type);
    wf_error err = {0};
    return finish_table(L, wf_table_filter(table, mask, &part->table, &err), &err);
}

static int push_slice(lua_State *L, int64_t first, int64_t count, bool listed)
{
    table_object *part = wf_lua_new(L, &table_type);
    part->listed = listed;
    wf_error err = {0};
    return finish_table(L, wf_table_slice(check_table(L), first, count, &part->table, &err), &err);
}

static int l_slice(lua_State *L)
{
    const int64_t rows = check_table(L)->rows.size;
    const int64_t from = wf_lua_check_integer(L, 2);
    const int64_t to = wf_lua_check_integer(L, 3);
    wf_lua_check_at_most(L, 3);
    if (from < 1 || from > to || to > rows)
        wf_lua_fail(L, "%" PRId64 " to %" PRId64 " is not a range of the rows, 1 to %" PRId64, from,
                    to, rows);
    return push_slice(L, from - 1, to - from + 1, false);
}

static int l_head(lua_State *L)
{
    const int64_t rows = check_table(L)->rows.size;
    const int64_t count = lua_isnoneornil(L, 2) ? 6 : wf_lua_check_integer(L, 2);
    wf_lua_check_at_most(L, 2);
    if (count < 1)
        wf_lua_expected(L, 2, "a whole number from 1");
    return push_slice(L, 0, wf_min_i64(count, rows), true);
}

#define EXAMPLE_TABLE                                                                     \
    "io.open('schools.csv', 'w'):write('school,y,sigma\\nA,28,15\\nB,8,10\\n'):close()\n" \
    "local schools = data.table('schools.csv', {rows = 'school'})\n"

static const wf_lua_function functions[] = {
    {"data.table", l_table,
     "data.table(path, {rows, columns, dims, categorical, levels, missing, na, separator, "
     "decimal, header, skip, numeric, dates})",
     "A CSV, TSV or Stan JSON file, gzipped or not. Each column is a field, and a tensor over the "
     "dimension `rows` (\"row\" by default); one of text is categorical, as are those listed in "
     "`categorical` or given `levels`. `columns` lists the only ones to read. `dims` names those "
     "of JSON's arrays, as in {X = {\"row\", \"feature\"}}. A missing cell, whose spellings `na` "
     "may "
     "list, is an error unless `missing` is \"drop\" (its row) or \"keep\" (as NaN). `header` "
     "names the columns of a file that does not, and `skip` passes over lines above them. Digits "
     "such as 007 make a column categorical unless `numeric` lists it. `dates` is \"dmy\" or "
     "\"mdy\", where they do not show it.",
     EXAMPLE_TABLE "return schools.y / schools.sigma"},
};

static const wf_lua_function methods[] = {
    {"__len", l_length, "#t", "The number of rows.", EXAMPLE_TABLE "return #schools"},
    {"__pairs", l_pairs, "pairs(t)", "Goes through the columns.",
     EXAMPLE_TABLE "for name, column in pairs(schools) do print(name, column) end"},
    {"column", l_column, "t:column(name)", "A column, even one that has the name of a method.",
     EXAMPLE_TABLE "return schools:column('y')"},
    {"matrix", l_matrix, "t:matrix(names, dim)",
     "The columns side by side along a labelled dimension, \"feature\" by default. A categorical "
     "gives a column of 0 and 1 for each level after its first.",
     EXAMPLE_TABLE "return schools:matrix({'y', 'sigma'})"},
    {"filter", l_filter, "t:filter(condition)",
     "A table of the rows where the condition is 1. Categoricals keep all their levels.",
     EXAMPLE_TABLE "return schools:filter(schools.y:gt(10))"},
    {"slice", l_slice, "t:slice(from, to)", "A table of these rows, both included.",
     EXAMPLE_TABLE "return schools:slice(2, 2)"},
    {"head", l_head, "t:head(count)", "A table of the first rows (6), which prints them.",
     EXAMPLE_TABLE "return schools:head()"},
};

void wf_lua_open_table(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &table_type, methods, WF_COUNT(methods));
}
