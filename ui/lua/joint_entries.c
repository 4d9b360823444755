/* The sequential and named styles, whose entries are distributions or functions that give one. */
#include <stdlib.h>

#include "ui/lua/internal.h"
#include "ui/lua/joint.h"
#include "ui/lua/modules.h"

typedef bool style(wf_joint *joint, const wf_entries *entries, wf_error *err);

typedef struct {
    lua_State *L;
    wf_joint *joint;
    WF_LIST(wf_entry) entries;
    wf_arena names;
    style *add;

    /* The entry being made. */
    int index;
    wf_value *const *args;
    wf_dist *dist;
    bool raised; /* its Lua error is on top of the stack */
} builder;

static void release_builder(void *memory)
{
    builder *b = memory;
    free(b->entries.items);
    wf_arena_clear(&b->names);
}

/* Pushes the builder, and then the list that will hold the entries' Lua values. */
static builder *begin(lua_State *L, wf_joint *joint, style *add)
{
    builder *b = wf_lua_hold(L, sizeof *b, release_builder);
    *b = (builder){.L = L, .joint = joint, .add = add};
    lua_newtable(L);
    return b;
}

static wf_phrase entry_text(const builder *b, int index)
{
    const char *name = b->entries.items[index].name;
    return name ? wf_format("'%s'", name) : wf_format("entry %d", index + 1);
}

/* Reading entries */

/* Of the function on top of the stack, which is the newest entry. */
static void read_parameters(lua_State *L, builder *b)
{
    const int index = (int)b->entries.count - 1;
    lua_Debug info;
    lua_pushvalue(L, -1);
    lua_getinfo(L, ">u", &info);
    if (info.isvararg)
        wf_lua_fail(L,
                    "the function for %s must name the values that it needs, as in "
                    "function(mu) return dist.normal(mu, 1) end",
                    entry_text(b, index).text);
    wf_error err = {0};
    const char **names = wf_arena_alloc(&b->names, info.nparams, sizeof *names, &err);
    if (!names)
        wf_lua_raise(L, &err);
    for (int i = 0; i < info.nparams; i++)
        names[i] = lua_getlocal(L, NULL, i + 1); /* The function keeps them alive. */
    b->entries.items[index].arg_count = info.nparams;
    b->entries.items[index].arg_names = names;
}

/* Pops an entry into the list that is under it. */
static void take_entry(lua_State *L, builder *b, const char *name)
{
    wf_error err = {0};
    if (!wf_list_add(&b->entries, (wf_entry){.name = name}, &err))
        wf_lua_raise(L, &err);
    const wf_phrase entry = entry_text(b, (int)b->entries.count - 1);
    if (lua_isfunction(L, -1))
        read_parameters(L, b);
    else if (!wf_lua_is_dist(L, -1))
        wf_lua_expected(
            L, -1,
            wf_format("a distribution, or a function that gives one, for %s", entry.text).text);
    lua_rawseti(L, -2, b->entries.count);
}

/* Replaces {name = entry} on top of the stack by its entry. NULL for anything else. */
static const char *unwrap_name(lua_State *L)
{
    if (!lua_istable(L, -1) || wf_lua_is_list(L, -1))
        return NULL;
    if (wf_lua_push_keys(L, -1) != 1)
        wf_lua_fail(L, "a named entry of a sequence has one name, as in {y = dist.normal(0, 1)}");
    lua_rawgeti(L, -1, 1);
    const char *name = wf_lua_check_name(L, -1);
    lua_rawget(L, -3);
    lua_replace(L, -3);
    lua_pop(L, 1);
    return name;
}

/* Making their distributions */

/* Called as (builder, entry). */
static int call_entry(lua_State *L)
{
    const builder *b = lua_touserdata(L, 1);
    if (lua_isfunction(L, 2)) {
        const int count = b->entries.items[b->index].arg_count;
        luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
        for (int i = 0; i < count; i++)
            wf_lua_push_value(L, b->args[i]);
        lua_call(L, count, 1);
    }
    if (!wf_lua_is_dist(L, 2))
        wf_lua_fail(L, "the function for %s must return a distribution, but gave %s",
                    entry_text(b, b->index).text, wf_lua_kind_of(L, 2).text);
    *b->dist = wf_lua_check_dist(L, wf_lua_graph(L), 2);
    return 0;
}

/* The core calls it, so it must not raise. It runs inside add_entries, and uses its stack. */
static bool make(void *context, int index, wf_value *const *args, wf_dist *dist, wf_error *err)
{
    builder *b = context;
    b->index = index;
    b->args = args;
    b->dist = dist;
    lua_pushcfunction(b->L, call_entry);
    lua_pushvalue(b->L, 1);
    lua_rawgeti(b->L, 2, index + 1);
    b->raised = lua_pcall(b->L, 2, 0, 0) != LUA_OK;
    return !b->raised || wf_fail(err, "%s failed", entry_text(b, index).text);
}

/* Called as (builder, list). */
static int add_entries(lua_State *L)
{
    builder *b = lua_touserdata(L, 1);
    wf_error err = {0};
    if (b->add(b->joint, &(wf_entries){b->entries.items, (int)b->entries.count, make, b}, &err))
        return 0;
    if (b->raised)
        return lua_error(L);
    wf_lua_raise(L, &err);
}

/* Adds the list on top of the stack to the joint, and returns the value at `result`. */
static int finish(lua_State *L, builder *b, int result)
{
    lua_pushlightuserdata(L, b);
    lua_insert(L, -2);
    wf_lua_trace(L, &(wf_lua_model){wf_joint_graph(b->joint), "joint entries"}, add_entries, 2, 0);
    lua_pushvalue(L, result);
    return 1;
}

/* The styles */

static int l_sequential(lua_State *L)
{
    if (!wf_lua_is_list(L, 1))
        wf_lua_expected(L, 1, "a list of distributions and functions, with no gaps or keys");
    wf_lua_check_at_most(L, 1);
    lua_settop(L, 1);
    builder *b = begin(L, wf_lua_push_joint(L), wf_joint_add_sequence);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, 1); i++) {
        lua_rawgeti(L, 1, i);
        take_entry(L, b, unwrap_name(L));
    }
    return finish(L, b, 2);
}

static int l_named(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    if (!lua_istable(L, 1))
        wf_lua_expected(L, 1, "a table of distributions and functions by name");
    lua_settop(L, 1);
    const int count = wf_lua_push_keys(L, 1);
    builder *b = begin(L, wf_lua_push_joint(L), wf_joint_add_named);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, 2, i);
        const char *name = wf_lua_check_name(L, -1);
        lua_rawget(L, 1);
        take_entry(L, b, name);
    }
    return finish(L, b, 3);
}

static int l_add(lua_State *L)
{
    wf_joint *joint = wf_lua_check_joint(L, 1);
    const char *name = wf_lua_check_name(L, 2);
    wf_lua_check_at_most(L, 3);
    lua_settop(L, 3);
    builder *b = begin(L, joint, wf_joint_add_named);
    lua_pushvalue(L, 3);
    take_entry(L, b, name);
    return finish(L, b, 1);
}

static const wf_lua_function functions[] = {
    {"joint.sequential", l_sequential, "joint.sequential{entry...}",
     "A joint model from a list of distributions, and of functions that give one from the earlier "
     "values, nearest first. An entry takes the name that a later one calls it by, or is written "
     "{name = entry}; otherwise it is var0, var1... by its place.",
     "joint.sequential{dist.normal(0, 1),\n"
     "                 function(w) return dist.normal(w, 1):over{i = 3} end,\n"
     "                 {y = function(x, w) return dist.normal(x * w, 1) end}}"},
    {"joint.named", l_named, "joint.named{name = entry}",
     "A joint model from distributions, and from functions that give one. The names of a "
     "function's arguments say which variables it needs.",
     WF_LUA_EXAMPLE_JOINT "return m"},
};

static const wf_lua_function methods[] = {
    {"add", l_add, "m:add(name, entry)",
     "Adds a variable to this model, as an entry of joint.named, and gives the model.",
     WF_LUA_EXAMPLE_JOINT "m:add('y', function(x) return dist.poisson_log(x) end)"},
};

void wf_lua_open_joint_entries(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_joint_type, methods, WF_COUNT(methods));
}
