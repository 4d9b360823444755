#include "ui/lua/applying.h"

#include "src/models/apply.h"
#include "src/models/new_data.h"
#include "src/models/traced.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/lua/corpus.h"
#include "ui/lua/feeding.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* What the running function owns. */
typedef struct {
    wf_loaded_run run;
    wf_bundle weights;
    wf_bundle outputs;
    wf_predictor predictor;
    wf_fields fields; /* these four are for a new function */
    wf_form form;
    wf_network *net;
    wf_graph *graph;
} applying;

static void release(void *memory)
{
    applying *a = memory;
    wf_graph_free(a->graph);
    wf_network_free(a->net);
    wf_fields_clear(&a->fields);
    wf_predictor_clear(&a->predictor);
    wf_bundle_clear(&a->outputs);
    wf_bundle_clear(&a->weights);
    wf_loaded_run_clear(&a->run);
}

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

static applying *hold_run(lua_State *L, int64_t id)
{
    applying *a = wf_lua_hold(L, sizeof *a, release);
    wf_error err = {0};
    check(L,
          wf_session_load_model(wf_lua_session(L), id, &a->run, &err) &&
              wf_check_traced(&a->run.recipe, &err) &&
              wf_train_weights(&a->run.recipe, &a->run.checkpoint, &a->weights, &err),
          &err);
    return a;
}

typedef struct {
    wf_apply_options apply;
    const char *split;
    const char *examples; /* only for a new function */
} request;

static request read_options(lua_State *L, int index, bool is_new)
{
    request asked = {0};
    int64_t seed = 0;
    const wf_lua_option options[] = {
        {"seed", WF_LUA_WHOLE, &seed},
        {"split", WF_LUA_STRING, &asked.split},
        {"mesh", WF_LUA_STRING, &asked.apply.where.mesh},
        {"layout", WF_LUA_STRING, &asked.apply.where.layout},
        {"examples", WF_LUA_STRING, &asked.examples},
    };
    wf_lua_read_options(L, index, options, WF_COUNT(options) - !is_new);
    lua_settop(L, index);
    asked.apply.seed = (uint64_t)seed;
    return asked;
}

/* Where it gives a dimension of examples, and the user has named none, that is put in `asked`. */
static const wf_bundle *hold_data(lua_State *L, int index, const applying *a, request *asked)
{
    wf_dataset **data = wf_lua_test(L, index, &wf_lua_data_type);
    const bool is_own = asked->split && lua_isnil(L, index);
    if (asked->split && !data && !is_own)
        wf_lua_fail(L, "`split` chooses among data.images or data.text, or with nil as the data "
                       "among the run's own");
    const char *rows = NULL;
    wf_bundle *fields =
        data || lua_isnil(L, index) ? wf_lua_hold_bundle(L) : wf_lua_check_fields(L, index, &rows);
    asked->examples = asked->examples ? asked->examples : rows;
    wf_split split = WF_SPLITS;
    wf_error err = {0};
    check(L, !asked->split || wf_split_parse(asked->split, &split, &err), &err);
    if (data || is_own)
        check(L,
              wf_fields_of_dataset(&a->run.recipe, data ? *data : NULL, split, wf_terminal_notes(),
                                   fields, &err),
              &err);
    return fields;
}

static const wf_bundle *hold_file(lua_State *L, const char *path, const applying *a)
{
    wf_bundle *fields = wf_lua_hold_bundle(L);
    wf_error err = {0};
    check(L,
          wf_fields_of_file(&a->run.recipe, &a->predictor.form, path, wf_terminal_notes(), fields,
                            &err),
          &err);
    return fields;
}

bool wf_lua_is_network_run(lua_State *L, int64_t id)
{
    return wf_model_commands_of(wf_lua_session(L), id) == &wf_network_commands;
}

int wf_lua_predict_network(lua_State *L, int64_t id)
{
    request asked = read_options(L, 3, false);
    applying *a = hold_run(L, id);
    wf_error err = {0};
    check(L, wf_predictor_open(&a->predictor, &a->run.recipe, &err), &err);
    const bool is_path = lua_type(L, 2) == LUA_TSTRING && !asked.split;
    const wf_bundle *given =
        is_path ? hold_file(L, wf_lua_check_string(L, 2), a) : hold_data(L, 2, a, &asked);
    check(L, wf_predictor_run(&a->predictor, &a->weights, given, &asked.apply, &a->outputs, &err),
          &err);
    wf_lua_push_bundle(L, &a->outputs);
    return 1;
}

/* A new function */

/* The name of the nth value that a function returns. No name of the user's begins so. */
static wf_phrase returned_name(int n)
{
    return wf_format("/%d", n);
}

static void add_output(lua_State *L, wf_network *net, const char *name, int index)
{
    wf_graph *g = wf_network_graph(net);
    if (!wf_lua_is_operand(L, index))
        wf_lua_fail(L,
                    "the function must return tensors, or one table of them by name, but gave %s",
                    wf_lua_kind_of(L, index).text);
    wf_graph_export(g, wf_format(WF_OUTPUT_PREFIX "%s", name).text,
                    wf_lua_check_value(L, g, index));
    wf_lua_check_graph(L, g);
}

/* Called as (function). Gives how many plain values that returned. */
static int call_function(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    wf_lua_push_batch(L, net);
    lua_call(L, 1, LUA_MULTRET);
    luaL_checkstack(L, LUA_MINSTACK, "reading the results");
    const bool by_name = lua_gettop(L) == 1 && lua_istable(L, 1);
    const int count = by_name ? wf_lua_push_keys(L, 1) : lua_gettop(L);
    for (int i = 1; by_name && i <= count; i++) {
        lua_rawgeti(L, 2, i);
        const char *name = wf_lua_check_name(L, -1);
        lua_rawget(L, 1);
        add_output(L, net, name, 3);
        lua_pop(L, 1);
    }
    for (int i = 1; !by_name && i <= count; i++)
        add_output(L, net, returned_name(i).text, i);
    lua_pushinteger(L, by_name ? 0 : count);
    return 1;
}

/* Traces the function at index 2. */
static int trace_function(lua_State *L, applying *a)
{
    wf_error err = {0};
    wf_network_setup setup;
    check(L,
          wf_form_of_fields(&a->fields.tensors, &a->form, &err) &&
              wf_traced_setup(&a->run.recipe, &a->form, a->fields.examples.size, &setup, &err),
          &err);
    a->net = wf_network_new(&setup, false, &err);
    check(L, a->net != NULL, &err);
    lua_pushvalue(L, 2);
    wf_lua_trace_within(L, a->net, call_function, 1, 1);
    const int returned = (int)lua_tointeger(L, -1);
    a->graph = wf_outputs_graph(wf_network_graph(a->net), &err);
    check(L, a->graph != NULL, &err);
    int count;
    wf_graph_exports(a->graph, &count);
    if (count == 0)
        wf_lua_fail(L, "the function gives nothing; return a tensor, or a table of them by name");
    return returned;
}

static int l_apply(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    if (!lua_isfunction(L, 2))
        wf_lua_expected(L, 2, "a function of (batch)");
    request asked = read_options(L, 4, true);
    applying *a = hold_run(L, id);
    const wf_bundle *given = hold_data(L, 3, a, &asked);
    wf_error err = {0};
    if (given->count > 0 || asked.examples)
        check(L, wf_apply_gather(&a->fields, &a->run.recipe, given, asked.examples, &err), &err);
    if (a->fields.remark.text[0])
        wf_print_note("%s", a->fields.remark.text);
    const int returned = trace_function(L, a);
    check(L, wf_apply_graph(a->graph, &a->weights, &a->fields, &asked.apply, &a->outputs, &err),
          &err);
    luaL_checkstack(L, returned + 1, "giving the results");
    for (int i = 1; i <= returned; i++)
        wf_lua_push_tensor(L, wf_bundle_get(&a->outputs, returned_name(i).text));
    if (returned == 0)
        wf_lua_push_bundle(L, &a->outputs);
    return returned > 0 ? returned : 1;
}

static const wf_lua_function methods[] = {
    {"apply", l_apply, "run:apply(function(batch), data, {examples, split, seed, mesh, layout})",
     "Traces a new function as a network's is for evaluation, and computes it on all of the data, "
     "which may be nil. Its layers have the run's weights of the same names. It gives what the "
     "function returns: tensors, or a table of them by name.",
     "local function line(x) return nn.dense('line', x, {to = {y = 1}}) end\n"
     "local net = nn.model(function(batch) return nn.squared_error(line(batch.x), 1) end)\n"
     "local run = train(net, {x = tensor({{1}, {2}}, 'batch', 'feature')}, {steps = 2})\n"
     "return run:apply(function() return line(tensor({3}, 'feature')) end)"},
};

void wf_lua_open_applying(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
