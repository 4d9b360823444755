/* A mesh at the prompt: putting values on its devices, and mapping a function over them. */
#include <stdlib.h>

#include "ui/commands/output.h"
#include "ui/lua/modules.h"
#include "ui/lua/shards.h"

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    const wf_sharding *sharding = object;
    wf_text_add(text, "mesh of %s", wf_mesh_title(sharding).text);
    for (int i = 0; i < sharding->rule_count; i++)
        wf_text_add(text, "%s%s:%s", i ? ";" : ", with the layout ", sharding->rules[i].dim,
                    sharding->rules[i].axis);
}

static const wf_lua_type mesh_type = {
    .name = "mesh",
    .size = sizeof(wf_sharding),
    .describe = describe,
    .axes = wf_lua_list_axes,
};

static const wf_sharding *check_self(lua_State *L)
{
    return wf_lua_check(L, 1, &mesh_type);
}

/* Replaces a run, which is the only argument, by its mesh and its layout. */
static void unpack_run(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    lua_settop(L, 1);
    lua_getfield(L, 1, "mesh");
    if (lua_isnil(L, -1))
        wf_lua_fail(L, "mesh: that run was not computed on a mesh");
    lua_getfield(L, 1, "layout");
    lua_remove(L, 1);
}

static int l_mesh(lua_State *L)
{
    if (wf_lua_test(L, 1, &wf_lua_run_type))
        unpack_run(L);
    if (lua_type(L, 1) != LUA_TSTRING)
        wf_lua_expected(L, 1, "axes such as \"data:2;model:2\", or a run");
    const char *axes = wf_lua_check_string(L, 1);
    const char *layout = lua_isnoneornil(L, 2) ? NULL : wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_sharding *sharding = wf_lua_new(L, &mesh_type);
    wf_error err = {0};
    if (!wf_sharding_parse(sharding, axes, layout, &err))
        wf_lua_raise(L, &err);
    for (int i = 0; i < sharding->rule_count; i++)
        if (wf_require_axis(sharding, sharding->rules[i].axis, &err) < 0)
            wf_print_note("warning: the rule %s:%s has no effect: %s", sharding->rules[i].dim,
                          sharding->rules[i].axis, err.message);
    return 1;
}

static int l_length(lua_State *L)
{
    lua_pushinteger(L, wf_device_count(check_self(L)));
    return 1;
}

/* A layout that is written for one tensor has no use for a rule without effect. */
static wf_sharding check_layout(lua_State *L, const wf_sharding *mesh, const wf_shape *shape)
{
    const char *layout = wf_lua_check_string(L, 3);
    wf_sharding sharding = {0};
    wf_error err = {0};
    char *axes = wf_mesh_text(mesh, &err);
    bool ok = axes && wf_sharding_parse(&sharding, axes, layout, &err);
    free(axes);
    for (int i = 0; ok && i < sharding.rule_count; i++)
        ok = wf_shape_require(shape, sharding.rules[i].dim, &err) >= 0 &&
             wf_require_axis(&sharding, sharding.rules[i].axis, &err) >= 0;
    if (!ok)
        wf_lua_raise(L, &err);
    return sharding;
}

static int l_split(lua_State *L)
{
    const wf_sharding *mesh = check_self(L);
    const wf_tensor *t = wf_lua_check_tensor(L, 2);
    wf_lua_check_at_most(L, 3);
    const wf_sharding sharding =
        lua_isnoneornil(L, 3) ? *mesh : check_layout(L, mesh, wf_tensor_shape(t));
    wf_shards *s = wf_lua_hold_shards(L);
    wf_error err = {0};
    if (!wf_shards_split(s, &sharding, t, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_shards(L, s);
    return 1;
}

static int l_index(lua_State *L)
{
    const wf_sharding *mesh = check_self(L);
    const char *name = lua_isnoneornil(L, 2) ? NULL : wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    const int axis = name ? wf_require_axis(mesh, name, &err) : 0;
    if (axis < 0)
        wf_lua_raise(L, &err);
    wf_lua_new_shards(L, mesh);
    const int result = lua_gettop(L);
    for (int device = 0; device < wf_device_count(mesh); device++) {
        lua_pushinteger(L, 1 + (name ? wf_coordinate(mesh, device, axis) : device));
        wf_lua_set_shard(L, result, device);
    }
    return 1;
}

/* Mapping. An argument is shards or a list, with a value for each device, or else one for all. */

static void check_argument(lua_State *L, const wf_sharding *mesh, int index, const char *what)
{
    const wf_shards *s = wf_lua_test(L, index, &wf_lua_shards_type);
    const int devices = wf_device_count(mesh);
    if (s && !wf_shape_equal(&s->sharding.mesh, &mesh->mesh))
        wf_lua_fail(L, "%s: %s is on %s, not on %s; join it, and split it again",
                    wf_lua_row(L)->name, what, wf_mesh_title(&s->sharding).text,
                    wf_mesh_title(mesh).text);
    if (wf_lua_is_list(L, index) && lua_rawlen(L, index) != (size_t)devices)
        wf_lua_fail(L,
                    "%s: %s is a list of %zu, but there are %d devices; a list gives one value "
                    "to each, so repeat one that is meant for all",
                    wf_lua_row(L)->name, what, (size_t)lua_rawlen(L, index), devices);
}

static void push_argument(lua_State *L, int index, int device)
{
    if (wf_lua_test(L, index, &wf_lua_shards_type))
        wf_lua_get_shard(L, index, device);
    else if (wf_lua_is_list(L, index))
        lua_rawgeti(L, index, device + 1);
    else
        lua_pushvalue(L, index);
}

static int l_place(lua_State *L)
{
    const wf_sharding *mesh = check_self(L);
    if (!wf_lua_is_list(L, 2))
        wf_lua_expected(L, 2, "a list with a value for each device");
    wf_lua_check_at_most(L, 2);
    check_argument(L, mesh, 2, "this");
    wf_lua_new_shards(L, mesh);
    const int result = lua_gettop(L);
    for (int device = 0; device < wf_device_count(mesh); device++) {
        push_argument(L, 2, device);
        wf_lua_set_shard(L, result, device);
    }
    return 1;
}

/* Calls the values from 2 to `last` as a device sees them, and leaves the results. */
static void call_on_device(lua_State *L, const wf_sharding *mesh, int last, int device)
{
    luaL_checkstack(L, last + LUA_MINSTACK, "too many arguments");
    for (int i = 2; i <= last; i++)
        push_argument(L, i, device);
    if (lua_pcall(L, last - 2, LUA_MULTRET, 0) == LUA_OK)
        return;
    if (lua_type(L, -1) == LUA_TSTRING)
        lua_pushfstring(L, "on %s: %s", wf_device_title(mesh, device).text, lua_tostring(L, -1));
    lua_error(L);
}

/* The shards so far follow the arguments, and the device's results follow those. */
static int keep_results(lua_State *L, const wf_sharding *mesh, int last, int count, int device)
{
    const int returned = lua_gettop(L) - last - count;
    luaL_checkstack(L, returned + LUA_MINSTACK, "too many results");
    for (; count < returned; count++) {
        wf_lua_new_shards(L, mesh);
        lua_insert(L, last + count + 1);
    }
    for (int i = returned; i > 0; i--)
        wf_lua_set_shard(L, last + i, device);
    return count;
}

static int l_map(lua_State *L)
{
    const wf_sharding *mesh = check_self(L);
    const int last = lua_gettop(L);
    if (!lua_isfunction(L, 2) && !lua_istable(L, 2) && !wf_lua_test(L, 2, &wf_lua_shards_type))
        wf_lua_expected(L, 2, "a function, or one for each device");
    check_argument(L, mesh, 2, "the function");
    for (int i = 3; i <= last; i++)
        check_argument(L, mesh, i, wf_format("argument %d", i - 2).text);
    int count = 0;
    for (int device = 0; device < wf_device_count(mesh); device++) {
        call_on_device(L, mesh, last, device);
        count = keep_results(L, mesh, last, count, device);
    }
    for (int i = 3; i <= last; i++) {
        const wf_shards *origin = wf_lua_test(L, i, &wf_lua_shards_type);
        for (int result = 1; origin && result <= count; result++)
            wf_shards_inherit(lua_touserdata(L, last + result), origin);
    }
    return count;
}

/* Lists in which a device may come several times */

/* Returns its length, which must be `length` unless that is negative. */
static int check_list(lua_State *L, int index, const char *what, int length)
{
    if (!wf_lua_is_list(L, index))
        wf_lua_expected(L, index, wf_format("a list of %s", what).text);
    const int found = (int)lua_rawlen(L, index);
    if (length >= 0 && found != length)
        wf_lua_fail(L, "%s: there are %d %s, but %d device%s for them", wf_lua_row(L)->name, found,
                    what, length, length == 1 ? "" : "s");
    return found;
}

/* Pushes a list with the place of each of the first argument's devices among the distinct ones,
 * and then those, in the order of their first appearance. */
static void push_distinct(lua_State *L, int count)
{
    lua_createtable(L, count, 0);
    lua_newtable(L);
    lua_newtable(L);
    const int seen = lua_gettop(L);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, 1, i);
        if (lua_rawget(L, seen) == LUA_TNIL) {
            const lua_Integer place = (lua_Integer)lua_rawlen(L, seen - 1) + 1;
            lua_rawgeti(L, 1, i);
            lua_rawseti(L, seen - 1, place);
            lua_rawgeti(L, 1, i);
            lua_pushinteger(L, place);
            lua_rawset(L, seen);
            lua_pushinteger(L, place);
        }
        lua_rawseti(L, seen - 2, i);
        lua_settop(L, seen);
    }
    lua_pop(L, 1);
}

static lua_Integer integer_at(lua_State *L, int list, int position)
{
    lua_rawgeti(L, list, position);
    const lua_Integer value = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

/* Replaces the top two values by one, with the third argument or else with +. */
static void fold(lua_State *L)
{
    if (lua_isnil(L, 3)) {
        lua_arith(L, LUA_OPADD);
        return;
    }
    lua_pushvalue(L, 3);
    lua_insert(L, -3);
    lua_call(L, 2, 1);
}

static int l_reduce_by_device(lua_State *L)
{
    enum { VALUES = 2, FUNCTION, PLACES, DISTINCT, TOTALS };
    const int count = check_list(L, 1, "devices", -1);
    check_list(L, VALUES, "values", count);
    if (!lua_isnoneornil(L, FUNCTION) && !lua_isfunction(L, FUNCTION))
        wf_lua_expected(L, FUNCTION, "a function of two values");
    wf_lua_check_at_most(L, FUNCTION);
    lua_settop(L, FUNCTION);
    push_distinct(L, count);
    lua_newtable(L);
    for (int i = 1; i <= count; i++) {
        const lua_Integer place = integer_at(L, PLACES, i);
        const bool begun = lua_rawgeti(L, TOTALS, place) != LUA_TNIL;
        lua_rawgeti(L, VALUES, i);
        if (begun)
            fold(L);
        if (lua_isnil(L, -1))
            wf_lua_fail(L, "reduce_by_device: the function must return a value");
        lua_rawseti(L, TOTALS, place);
        lua_settop(L, TOTALS);
    }
    return 2;
}

static int l_expand_by_device(lua_State *L)
{
    enum { VALUES = 2, PLACES, DISTINCT, EXPANDED };
    const int count = check_list(L, 1, "devices", -1);
    check_list(L, VALUES, "values", -1);
    wf_lua_check_at_most(L, VALUES);
    lua_settop(L, VALUES);
    push_distinct(L, count);
    check_list(L, VALUES, "values", (int)lua_rawlen(L, DISTINCT));
    lua_createtable(L, count, 0);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, VALUES, integer_at(L, PLACES, i));
        lua_rawseti(L, EXPANDED, i);
    }
    return 1;
}

static const wf_lua_function functions[] = {
    {"mesh", l_mesh, "mesh(axes, layout)",
     "A grid of devices, to see what each holds and to call collectives by hand. The layout is "
     "optional. mesh(run) has the mesh and the layout of a run.",
     "local m = mesh('data:2;model:2')\n"
     "return m:split(tensor({{1, 2}, {3, 4}, {5, 6}}, 'batch', 'd'), 'batch:data')"},
    {"reduce_by_device", l_reduce_by_device, "reduce_by_device(devices, values, function)",
     "The distinct devices of a list, in the order of their first appearance, and the sum of each "
     "one's values. A function of two values takes the place of the sum.",
     "reduce_by_device({'a', 'b', 'a'}, {1, 2, 3})"},
    {"expand_by_device", l_expand_by_device, "expand_by_device(devices, values)",
     "The way back from reduce_by_device: from a value for each distinct device, one for each of "
     "the list.",
     "expand_by_device({'a', 'b', 'a'}, {4, 2})"},
};

static const wf_lua_function methods[] = {
    {"__len", l_length, "#m", "The number of devices.", "#mesh('data:2;model:3')"},
    {"split", l_split, "m:split(x, layout)",
     "Gives each device its slice of a tensor. Without a layout it follows that of the mesh, and "
     "with neither each device gets a copy.",
     "mesh('data:3'):split(positions{batch = 8}, 'batch:data')"},
    {"place", l_place, "m:place(values)", "Gives each device one value of a list.",
     "mesh('data:2'):place{tensor({1, 2}, 'i'), tensor({10, 20}, 'i')}"},
    {"index", l_index, "m:index(axis)",
     "Gives each device its coordinate along an axis, or without one its number. Both count from "
     "1.",
     "mesh('data:2;model:2'):index('model')"},
    {"map", l_map, "m:map(function, argument...)",
     "Calls the function for each device, and gives shards for each of its results. Shards and "
     "lists have a value for each device, and anything else goes to all; so too the function.",
     "local m = mesh('data:2')\n"
     "return m:map(function(x, k) return x * k end,\n"
     "  m:split(positions{i = 4}, 'i:data'), m:index())"},
};

void wf_lua_open_devices(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &mesh_type, methods, WF_COUNT(methods));
}
