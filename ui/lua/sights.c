/* Looking inside a trained network: its routing of a text, and its attention. */
#include "ui/commands/sights.h"

#include "ui/commands/output.h"
#include "ui/commands/present.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"

typedef struct {
    wf_sight sight;
    wf_plot plot;
} look;

static void release_look(void *memory)
{
    look *held = memory;
    wf_inspection_clear(&held->sight.inspection);
    wf_plot_clear(&held->plot);
}

static void set_pieces(lua_State *L, const char *key, wf_pieces pieces)
{
    lua_createtable(L, (int)pieces.count, 0);
    for (int64_t i = 0; i < pieces.count; i++) {
        lua_pushstring(L, pieces.items[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_tensor(lua_State *L, const char *key, wf_tensor *values)
{
    wf_lua_push_tensor(L, values);
    lua_setfield(L, -2, key);
}

static void push_layer(lua_State *L, const wf_layer_sight *layer)
{
    lua_newtable(L);
    lua_pushstring(L, layer->name);
    lua_setfield(L, -2, "name");
    set_pieces(L, layer->experts ? "tokens" : "queries", layer->tokens);
    set_tensor(L, layer->experts ? "gates" : "weights", layer->weights);
    if (layer->experts)
        set_tensor(L, "experts", layer->experts);
    else
        set_pieces(L, "keys", layer->keys);
}

static void push_layers(lua_State *L, const wf_inspection *inspection)
{
    wf_text *text = wf_lua_hold_text(L);
    lua_createtable(L, (int)inspection->layers.count, 0);
    for (int i = 0; i < inspection->layers.count; i++) {
        const wf_layer_sight *layer = &inspection->layers.items[i];
        push_layer(L, layer);
        lua_rawseti(L, -2, i + 1);
        wf_text_add(text, "[%d] ", i + 1);
        wf_text_add_inline(text, layer->name);
        wf_text_add(text, ": %s %s\n",
                    layer->experts ? "tokens; experts and gates" : "queries, keys; weights",
                    wf_shape_text(wf_tensor_shape(layer->weights)).text);
    }
    wf_lua_print_as(L, text);
}

static int inspect(lua_State *L, wf_inspected what)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const bool has_text = !lua_isnone(L, 2) && !lua_istable(L, 2);
    wf_inspect_options asked = {what};
    if (has_text && !lua_isnil(L, 2))
        asked.text = wf_lua_check_string(L, 2);
    wf_destination where = {0};
    bool quiet = false;
    const wf_lua_option options[] = {
        {"target", WF_LUA_STRING, &asked.target}, {"layer", WF_LUA_STRING, &asked.layer},
        {"to", WF_LUA_STRING, &where.to},         {"terminal", WF_LUA_BOOLEAN, &where.terminal},
        {"quiet", WF_LUA_BOOLEAN, &quiet},        {"head", WF_LUA_POSITIVE, &asked.head},
    };
    wf_lua_read_options(L, has_text ? 3 : 2, options,
                        WF_COUNT(options) - (what == WF_INSPECT_ROUTING));
    if (quiet + where.terminal + (where.to != NULL) > 1)
        wf_lua_fail(L, "give only one of the options to, terminal and quiet");
    look *held = wf_lua_hold(L, sizeof *held, release_look);
    held->sight.options = asked;
    wf_error err = {0};
    if (!wf_session_inspect(wf_lua_session(L), id, &held->sight, &err))
        wf_lua_raise(L, &err);
    if (!quiet) {
        wf_plot_add_sight(&held->plot, &held->sight);
        if (!wf_present(&held->plot, where, "add the option {to = \"FILE.png\"}, or .svg", &err))
            wf_lua_raise(L, &err);
    }
    push_layers(L, &held->sight.inspection);
    if (!quiet)
        wf_lua_mark_shown(L);
    return 1;
}

static int l_routing(lua_State *L)
{
    return inspect(L, WF_INSPECT_ROUTING);
}

static int l_attention(lua_State *L)
{
    return inspect(L, WF_INSPECT_ATTENTION);
}

static const wf_lua_function methods[] = {
    {"routing", l_routing, "run:routing(text, {target, layer, to, terminal, quiet})",
     "Draws a text in the colours of the experts that its tokens go to, unless `quiet`. Gives a "
     "list of layers, each {name, tokens, experts, gates}. The last two are tensors over token and "
     "choice; experts count from 1, and 0 is a choice that was dropped. Without a text it takes "
     "held-out data. `target` is the text's translation, and `layer` a part of the layers' names.",
     WF_LUA_EXAMPLE_RUN "return run:routing('warp and weft', {to = 'experts.svg'})[1].gates"},
    {"attention", l_attention, "run:attention(text, {target, layer, head, to, terminal, quiet})",
     "Draws a map of what each head attends to, with the options of run:routing. Gives a list of "
     "layers, each {name, queries, keys, weights}. The weights are over head, query and key.",
     WF_LUA_EXAMPLE_RUN
     "return run:attention('warp', {layer = 'layer1', head = 2, quiet = true})[1].weights"},
};

void wf_lua_open_sights(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
