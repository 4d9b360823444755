/* Tables of data, whose fields are their columns. */
#include "src/data/table.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"

static void release(void *object)
{
    wf_table_clear(object);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    wf_table_describe(object, text);
}

static int get_column(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    wf_error err = {0};
    wf_tensor *column = wf_table_column(lua_touserdata(L, 1), lua_tostring(L, 2), &err);
    if (!column)
        wf_lua_raise(L, &err);
    wf_lua_push_tensor(L, column);
    return 1;
}

static void list_columns(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_table *table = object;
    for (int64_t i = 0; i < table->columns.count; i++)
        wf_text_add(names, "%s\n", table->columns.items[i].name);
}

static const wf_lua_type table_type = {
    .name = "data table",
    .size = sizeof(wf_table),
    .release = release,
    .describe = describe,
    .get = get_column,
    .fields = list_columns,
    .announced = true,
};

/* A held list of the strings at `index`, which keeps them alive, and then NULL. */
static const char *const *hold_names(lua_State *L, int index)
{
    const size_t count = wf_lua_is_list(L, index) ? lua_rawlen(L, index) : 0;
    if (count == 0)
        wf_lua_expected(L, index, "a list of names for 'columns'");
    const char **names = wf_lua_hold(L, (count + 1) * sizeof *names, NULL);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        names[i] = wf_lua_check_string(L, -1);
        lua_pop(L, 1);
    }
    return names;
}

static int l_table(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    const char *rows = "row";
    int columns = 0;
    const wf_lua_option options[] = {
        {"rows", WF_LUA_STRING, &rows},
        {"columns", WF_LUA_ANY, &columns},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    const char *const *wanted = columns ? hold_names(L, columns) : NULL;
    wf_table *table = wf_lua_new(L, &table_type);
    wf_error err = {0};
    if (!wf_table_read(table, path, rows, wanted, &err))
        wf_lua_raise(L, &err);
    wf_lua_charge(L, table->rows.size * table->columns.count * (int64_t)sizeof(double));
    return 1;
}

static int l_length(lua_State *L)
{
    lua_pushinteger(L, ((const wf_table *)wf_lua_check(L, 1, &table_type))->rows.size);
    return 1;
}

static int l_pairs(lua_State *L)
{
    const wf_table *table = wf_lua_check(L, 1, &table_type);
    lua_getglobal(L, "next");
    wf_lua_push_bundle(L, &table->columns);
    return 2;
}

#define EXAMPLE_TABLE                                                          \
    "io.open('schools.csv', 'w'):write('y,sigma\\n28,15\\n8,10\\n'):close()\n" \
    "local schools = data.table('schools.csv', {rows = 'school'})\n"

static const wf_lua_function functions[] = {
    {"data.table", l_table, "data.table(path, {rows, columns})",
     "A CSV file whose first line names its columns. Each column of numbers is a field, and a "
     "tensor over the dimension `rows` (\"row\" by default). `columns` lists the only ones to "
     "read.",
     EXAMPLE_TABLE "return schools.y / schools.sigma"},
};

static const wf_lua_function methods[] = {
    {"__len", l_length, "#t", "The number of rows.", EXAMPLE_TABLE "return #schools"},
    {"__pairs", l_pairs, "pairs(t)", "Goes through the columns of numbers.",
     EXAMPLE_TABLE "for name, column in pairs(schools) do print(name, column:mean()) end"},
};

void wf_lua_open_table(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &table_type, methods, WF_COUNT(methods));
}
