/* nn.model: the object, and tracing its function. */
#include "ui/lua/network.h"

#include <stdlib.h>

#include "ui/lua/feeding.h"
#include "ui/lua/internal.h"
#include "ui/lua/labels.h"
#include "ui/lua/modules.h"

enum { SUMMARY_BATCH = 16 };

static const char traced_kind[] = "network";

/* Its user value is the function. */
typedef struct {
    char *description; /* of its latest trace, or NULL */
    wf_network_sizes sizes;
} model;

static void release(void *object)
{
    free(((model *)object)->description);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    const model *m = object;
    wf_text_add(text, "%s",
                m->description ? m->description
                               : "network; its sizes come from the data. To list its layers, train "
                                 "it, or call\n:summary(data), or with shapes :summary{x = "
                                 "{feature = 4}, label = {}}");
}

const wf_lua_type wf_lua_network_type = {
    .name = "network",
    .size = sizeof(model),
    .release = release,
    .describe = describe,
};

static int l_model(lua_State *L)
{
    if (!lua_isfunction(L, 1))
        wf_lua_expected(L, 1, "a function of (batch) that returns a loss");
    wf_lua_check_at_most(L, 1);
    wf_lua_new(L, &wf_lua_network_type);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

wf_network *wf_lua_test_network(lua_State *L)
{
    return wf_lua_model_context(L, traced_kind);
}

wf_network *wf_lua_check_network(lua_State *L)
{
    wf_network *net = wf_lua_test_network(L);
    if (!net)
        wf_lua_fail(L,
                    "%s works only inside the function of a network: nn.model(function(batch) "
                    "... end)",
                    wf_lua_row(L) ? wf_lua_row(L)->name : "this");
    return net;
}

/* Tracing */

/* Called as (batch, key). */
static int refuse_field(lua_State *L)
{
    wf_suggestion suggestion = {.unknown = luaL_tolstring(L, 2, NULL)};
    const int count = wf_lua_push_keys(L, 1);
    luaL_checkstack(L, count, "listing the fields");
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -i, i);
        wf_suggestion_offer(&suggestion, lua_tostring(L, -1));
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "field of the batch", &err);
    wf_lua_raise(L, &err);
}

void wf_lua_push_batch(lua_State *L, wf_network *net)
{
    const wf_form *form = wf_network_form(net);
    lua_newtable(L);
    for (int i = 0; i < form->count; i++) {
        wf_lua_push_value(L, wf_network_field(net, i));
        wf_lua_set_levels(L, &form->fields[i].levels);
        lua_setfield(L, -2, form->fields[i].name);
    }
    lua_newtable(L);
    lua_pushcfunction(L, refuse_field);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
}

/* For what is wrong after the function, at index 1, has returned. */
static _Noreturn void fail_in_function(lua_State *L, const char *message)
{
    lua_Debug function;
    lua_pushvalue(L, 1);
    lua_getinfo(L, ">S", &function);
    wf_lua_fail(L, "the network at %s:%d: %s", function.short_src, function.linedefined, message);
}

static void take_loss(lua_State *L, wf_network *net, const char *name, int index)
{
    if (!wf_lua_is_traced(L, index))
        fail_in_function(L, wf_format("its function must return a loss that is computed from the "
                                      "batch or the weights, but returned %s",
                                      wf_lua_kind_of(L, index).text)
                                .text);
    wf_graph *g = wf_network_graph(net);
    wf_network_task_loss(net, name, wf_lua_check_value(L, g, index));
    wf_error err = {0};
    if (!wf_graph_check(g, &err))
        fail_in_function(L, err.message);
}

static void take_losses(lua_State *L, wf_network *net, int index)
{
    const int count =
        lua_istable(L, index) && !lua_rawlen(L, index) ? wf_lua_push_keys(L, index) : 0;
    if (count == 0)
        take_loss(L, net, NULL, index);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        const char *name = wf_lua_check_name(L, -1);
        lua_rawget(L, index);
        take_loss(L, net, name, -1);
        lua_pop(L, 1);
    }
}

/* Called as (function). */
static int call_function(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    lua_pushvalue(L, 1);
    wf_lua_push_batch(L, net);
    lua_call(L, 1, LUA_MULTRET);
    luaL_checkstack(L, LUA_MINSTACK, "reading the losses");
    if (lua_gettop(L) > 2)
        fail_in_function(L, "its function must return one loss, or a table of them by name; use "
                            "nn.output for other results");
    take_losses(L, net, 2);
    return 0;
}

typedef struct {
    wf_network *training;
    wf_network *evaluation;
    wf_network_graphs graphs;
} traces;

static void release_traces(void *memory)
{
    traces *t = memory;
    wf_network_free(t->training);
    wf_network_free(t->evaluation);
    wf_network_graphs_clear(&t->graphs);
}

void wf_lua_trace_within(lua_State *L, wf_network *net, lua_CFunction body, int argument_count,
                         int result_count)
{
    const wf_lua_model traced = {wf_network_graph(net), traced_kind, net};
    wf_lua_trace(L, &traced, body, argument_count, result_count);
}

static void trace(lua_State *L, int index, const wf_network_setup *setup, bool training,
                  wf_network **net)
{
    wf_error err = {0};
    *net = wf_network_new(setup, training, &err);
    if (!*net)
        wf_lua_raise(L, &err);
    lua_getiuservalue(L, index, 1);
    wf_lua_trace_within(L, *net, call_function, 1, 0);
}

const wf_network_graphs *wf_lua_trace_network(lua_State *L, int index,
                                              const wf_network_setup *setup)
{
    index = lua_absindex(L, index);
    model *m = wf_lua_check(L, index, &wf_lua_network_type);
    traces *t = wf_lua_hold(L, sizeof *t, release_traces);
    trace(L, index, setup, true, &t->training);
    trace(L, index, setup, false, &t->evaluation);
    wf_error err = {0};
    if (!wf_network_finish(t->training, t->evaluation, &t->graphs, &err))
        wf_lua_raise(L, &err);
    wf_text text = {0};
    wf_network_describe(t->training, &text);
    free(m->description);
    *m = (model){wf_text_take(&text, &err), wf_network_measure(t->training)};
    if (!m->description)
        wf_lua_raise(L, &err);
    return &t->graphs;
}

/* Summaries */

/* Whether the value is a table of tables, and not data. */
static bool gives_shapes(lua_State *L, int index)
{
    if (!lua_istable(L, index))
        return false;
    lua_pushnil(L);
    if (!lua_next(L, index))
        return false;
    const bool is_shape = lua_istable(L, -1);
    lua_pop(L, 2);
    return is_shape;
}

static void trace_shapes(lua_State *L)
{
    wf_lua_check_at_most(L, 2);
    wf_form form = {wf_lua_push_keys(L, 2)};
    if (form.count > WF_MAX_FIELDS)
        wf_lua_fail(L, "a batch has %d fields at most, but this has %d", WF_MAX_FIELDS, form.count);
    for (int i = 0; i < form.count; i++) {
        lua_rawgeti(L, -1, i + 1);
        const char *name = wf_lua_check_name(L, -1);
        lua_rawget(L, 2);
        form.fields[i] = (wf_field){name, WF_FLOAT32, wf_lua_check_sizes(L, -1)};
        lua_pop(L, 1);
    }
    wf_lua_trace_network(L, 1, &(wf_network_setup){&form, SUMMARY_BATCH, WF_FLOAT32});
}

static void trace_data(lua_State *L)
{
    const wf_lua_option none[1] = {0};
    const wf_lua_lesson lesson = wf_lua_check_lesson(L, 2, 3, none, 0, &(wf_arrangement){0});
    wf_lua_lesson_config(L, &lesson);
}

static int l_summary(lua_State *L)
{
    const model *m = wf_lua_check(L, 1, &wf_lua_network_type);
    if (gives_shapes(L, 2))
        trace_shapes(L);
    else
        trace_data(L);
    wf_text *text = wf_lua_hold_text(L);
    wf_text_add(text, "%s", m->description);
    lua_newtable(L);
    lua_pushinteger(L, m->sizes.trained);
    lua_setfield(L, -2, "parameters");
    lua_pushinteger(L, m->sizes.frozen);
    lua_setfield(L, -2, "frozen");
    lua_pushinteger(L, m->sizes.state);
    lua_setfield(L, -2, "state");
    wf_lua_print_as(L, text);
    return 1;
}

static int refuse_call(lua_State *L)
{
    wf_lua_fail(L, "a network cannot be called, as its weights belong to a run; name a result "
                   "with nn.output, and use train(net, data):predict(new_data)");
}

#define EXAMPLE                                                      \
    WF_LUA_EXAMPLE_NETWORK(                                          \
        "  local h = nn.dense('hidden', batch.x, {to = 8}):tanh()\n" \
        "  return nn.cross_entropy(nn.dense('class', h, {to = 3}), batch.label)")

static const wf_lua_function functions[] = {
    {"nn.model", l_model, "nn.model(function(batch))",
     "A network, for train(). The function gets the fields of the data, with 'batch' as their "
     "first dimension, and returns a loss, or a table of them by name. It is traced twice, for "
     "training and for evaluation.",
     EXAMPLE},
};

static const wf_lua_function methods[] = {
    {"summary", l_summary, "net:summary(data, {settings})",
     "The layers, with their shapes and sizes, for this data or for the shapes of one example by "
     "field. It has the counts `parameters`, `frozen` and `state`.",
     EXAMPLE},
    {"__call", refuse_call, "net(x)", "An error, which points to run:predict.", EXAMPLE},
};

void wf_lua_open_network(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_network_type, methods, WF_COUNT(methods));
}
