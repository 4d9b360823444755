/* Pretrained models and runs as what a config starts from. */
#include "ui/lua/tuning.h"

#include "src/data/labelled.h"
#include "src/models/tuning/objective.h"
#include "ui/commands/tuned.h"
#include "ui/lua/config.h"
#include "ui/lua/corpus.h"
#include "ui/lua/feeding.h"
#include "ui/lua/modules.h"
#include "ui/lua/pretrained.h"

bool wf_lua_is_pretrained(lua_State *L, int index)
{
    return wf_lua_test(L, index, &wf_lua_pretrained_type) != NULL;
}

/* Pushes a field of the table, and replaces that by a copy which lacks it. Returns its type. */
static int take_field(lua_State *L, int table, const char *name)
{
    if (lua_getfield(L, table, name) == LUA_TNIL)
        return LUA_TNIL;
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, table);) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, -4);
    }
    lua_pushnil(L);
    lua_setfield(L, -2, name);
    lua_replace(L, table);
    return lua_type(L, -1);
}

/* The name is left on the stack. */
static const char *take_objective(lua_State *L, int table)
{
    const int type = lua_istable(L, table) ? take_field(L, table, "objective") : LUA_TNIL;
    if (type != LUA_TNIL && type != LUA_TSTRING)
        wf_lua_fail(L, "objective must be the name of a preset, such as 'classify'");
    return type == LUA_TNIL ? NULL : lua_tostring(L, -1);
}

static const char *content_at(lua_State *L, int index)
{
    if (index == 0 || lua_isnoneornil(L, index))
        return NULL;
    if (lua_type(L, index) == LUA_TSTRING)
        return wf_source_content(wf_lua_check_string(L, index));
    if (wf_lua_test_table(L, index))
        return wf_labelled_data.content;
    wf_dataset **data = wf_lua_test(L, index, &wf_lua_data_type);
    if (!data)
        wf_lua_expected(L, index, "data, such as data.labelled(path), data.text(path) or a path");
    return (*data)->kind->content;
}

static bool names_a_treatment(lua_State *L, int index)
{
    wf_dataset **data = index ? wf_lua_test(L, index, &wf_lua_data_type) : NULL;
    return data && (*data)->kind == &wf_labelled_data &&
           json_object_get(wf_labelled_choices(*data), "treatment_column");
}

/* That of the stored run that the table's `name` names, if it trained a text model. */
static const char *preset_of_named_run(lua_State *L, int table)
{
    if (!lua_istable(L, table) || lua_getfield(L, table, "name") != LUA_TSTRING)
        return NULL;
    wf_store *store = wf_lua_session(L)->store;
    wf_error absent;
    int64_t id;
    wf_run_list runs = {0};
    const bool found = wf_store_find_run(store, lua_tostring(L, -1), &id, &absent) &&
                       wf_store_list_runs(store, id, &runs, &absent) && runs.items->model;
    const wf_preset *preset = found ? wf_preset_find(runs.items->model, &absent) : NULL;
    wf_run_list_clear(&runs);
    return preset && wf_family_objective(preset->family) ? preset->name : NULL;
}

void wf_lua_config_for_model(lua_State *L, int index, int data, int table)
{
    const int top = lua_gettop(L);
    wf_pretrained *model = wf_lua_check_pretrained(L, index);
    const char *content = content_at(L, data);
    const char *preset = take_objective(L, table);
    if (!preset && !content)
        preset = preset_of_named_run(L, table);
    wf_config **config = wf_lua_new_config(L);
    wf_error err = {0};
    if (!preset && names_a_treatment(L, data))
        preset = wf_effects_objective.presets->name;
    if (!preset)
        preset = wf_tuning_preset(wf_pretrained_folder(model), content, &err);
    *config = preset ? wf_preset_config(preset, &err) : NULL;
    if (*config && !wf_objective_of(*config))
        wf_lua_fail(L, "the preset %s trains no pretrained model; try objective = 'classify'",
                    preset);
    if (!*config || !wf_tuning_start_from(*config, model, &err))
        wf_lua_raise(L, &err);
    lua_replace(L, index);
    lua_settop(L, top);
}

void wf_lua_assign(lua_State *L, wf_config *config, const char *name, int index)
{
    const bool starts = wf_same(name, "init_checkpoint") && wf_objective_of(config);
    const int64_t *run = starts ? wf_lua_test(L, index, &wf_lua_run_type) : NULL;
    wf_error err = {0};
    bool ok;
    if (run)
        ok = wf_session_start_from(wf_lua_session(L), config, *run, NULL, &err);
    else if (starts && wf_lua_is_pretrained(L, index))
        ok = wf_tuning_start_from(config, wf_lua_check_pretrained(L, index), &err);
    else
        ok = wf_config_assign_json(config, name, wf_lua_check_json(L, index), &err) &&
             (!starts || wf_session_find_origin(wf_lua_session(L), config, &err));
    if (!ok)
        wf_lua_raise(L, &err);
}

void wf_lua_take_origin(lua_State *L, wf_config *config, int table)
{
    if (take_field(L, table, "init_checkpoint") != LUA_TNIL)
        wf_lua_assign(L, config, "init_checkpoint", lua_gettop(L));
}
