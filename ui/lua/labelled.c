/* Labelled texts as data. */
#include "src/data/labelled.h"

#include "ui/lua/corpus.h"
#include "ui/lua/feeding.h"
#include "ui/lua/modules.h"

static void release_cells(void *memory)
{
    wf_cells_clear(memory);
}

/* Held as by wf_lua_hold. */
static wf_cells *check_cells(lua_State *L, int index)
{
    const wf_table *table = wf_lua_test_table(L, index);
    if (!table && !lua_istable(L, index) && lua_type(L, index) != LUA_TSTRING)
        wf_lua_expected(L, index, "a path, a data table or a list of rows");
    wf_cells *cells = wf_lua_hold(L, sizeof *cells, release_cells);
    wf_error err = {0};
    bool ok;
    if (table)
        ok = wf_cells_of_table(cells, table, &err);
    else if (lua_istable(L, index))
        ok = wf_cells_of_json(cells, wf_lua_check_json(L, index), &err);
    else
        ok = wf_cells_read(cells, wf_lua_check_string(L, index), &err);
    if (!ok)
        wf_lua_raise(L, &err);
    return cells;
}

/* Pushes it. `held_out` is 0 if there is none. Two paths stay paths; anything else is copied. */
static wf_dataset *push_labelled(lua_State *L, int index, int held_out, const char *name)
{
    const bool paths =
        lua_type(L, index) == LUA_TSTRING && (!held_out || lua_type(L, held_out) == LUA_TSTRING);
    if (paths && name)
        wf_lua_fail(L, "`name` is for rows that no file has; leave it out");
    const wf_cells *cells = paths ? NULL : check_cells(L, index);
    const wf_cells *held = paths || !held_out ? NULL : check_cells(L, held_out);
    wf_dataset **data = wf_lua_new(L, &wf_lua_data_type);
    wf_error err = {0};
    *data = paths ? wf_dataset_open_both(wf_lua_check_string(L, index),
                                         held_out ? wf_lua_check_string(L, held_out) : NULL,
                                         wf_labelled_data.content, &err)
                  : wf_dataset_of_cells(name ? name : "a table", cells, held, &err);
    if (!*data)
        wf_lua_raise(L, &err);
    wf_lua_charge(L, wf_labelled_cells(*data, WF_SPLIT_TRAIN)->bytes.length);
    return *data;
}

const wf_dataset *wf_lua_push_labelled(lua_State *L, int index)
{
    return push_labelled(L, index, 0, NULL);
}

static void choose(lua_State *L, const wf_dataset *data, const char *setting, json_t *value)
{
    if (json_object_set_new(wf_labelled_choices(data), setting, value) != 0)
        wf_lua_fail(L, "%s is not UTF-8", setting);
}

static void choose_column(lua_State *L, const wf_dataset *data, const char *setting,
                          const char *name)
{
    wf_error err = {0};
    if (name && name[0] && !wf_labelled_column(data, name, &(wf_column){0}, &err))
        wf_lua_raise(L, &err);
    if (name)
        choose(L, data, setting, json_string(name));
}

/* `eval` may be a share of the rows, or false for none. */
static bool is_share(lua_State *L, int eval, double *share)
{
    if (!eval || (lua_type(L, eval) != LUA_TNUMBER && lua_toboolean(L, eval)))
        return false;
    *share = lua_tonumber(L, eval);
    if (!(*share >= 0 && *share < 1))
        wf_lua_fail(L, "the share that is held out is %g, but must be from 0 and below 1", *share);
    return true;
}

static int l_labelled(lua_State *L)
{
    const char *text = NULL;
    const char *pair = NULL;
    const char *label = NULL;
    const char *treatment = NULL;
    const char *outcome = NULL;
    const char *name = NULL;
    int eval = 0;
    const wf_lua_option options[] = {
        {"text", WF_LUA_TEXT, &text},       {"pair", WF_LUA_TEXT, &pair},
        {"label", WF_LUA_TEXT, &label},     {"eval", WF_LUA_ANY, &eval},
        {"name", WF_LUA_STRING, &name},     {"treatment", WF_LUA_TEXT, &treatment},
        {"outcome", WF_LUA_TEXT, &outcome},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    double share;
    const bool shared = is_share(L, eval, &share);
    const wf_dataset *data = push_labelled(L, 1, shared ? 0 : eval, name);
    choose_column(L, data, "text_column", text);
    choose_column(L, data, "pair_column", pair);
    choose_column(L, data, "label_column", label);
    choose_column(L, data, "treatment_column", treatment);
    choose_column(L, data, "outcome_column", outcome);
    if (shared)
        choose(L, data, "eval_share", json_real(share));
    return 1;
}

static const wf_lua_function functions[] = {
    {"data.labelled", l_labelled,
     "data.labelled(path or rows, {text, pair, label, treatment, outcome, eval, name})",
     "Texts with a class or a number each: from a CSV, TSV or JSON file, or from a data table or a "
     "list of rows, which is stored with each run on it. `text`, `pair` and `label` name columns, "
     "which are otherwise guessed; `treatment` and `outcome` do for a model of effects. `eval` is "
     "the rows to hold out, or their share (0.1).",
     "io.open('films.tsv', 'w'):write('line\\tmood\\nA fine "
     "film.\\tglad\\nDull.\\tsad\\n'):close()\n"
     "print(data.labelled('films.tsv', {text = 'line', label = 'mood'}))\n"
     "return data.labelled{{text = 'A fine film.', label = 1}, {text = 'Dull.', label = 0}}"},
};

void wf_lua_open_labelled(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
