/* What the bindings of all layers share: names, common options, errors and reuse. */
#include <assert.h>

#include "src/optim/kfac/choice.h"
#include "ui/lua/internal.h"
#include "ui/lua/labels.h"
#include "ui/lua/network.h"

enum { MOST_OPTIONS = 48 };

/* "dense" for nn.dense. */
static const char *kind_of_layer(lua_State *L)
{
    const char *name = wf_lua_row(L)->name;
    return strchr(name, '.') ? strchr(name, '.') + 1 : name;
}

void wf_lua_layer_fail(lua_State *L, const wf_lua_layer *layer, const char *format, ...)
{
    wf_error err = {0};
    va_list args;
    va_start(args, format);
    wf_error_vset(&err, WF_FAILED, format, args);
    va_end(args);
    wf_error_prefix(&err, "%s '%s'", wf_lua_row(L)->name, layer->name);
    wf_lua_raise(L, &err);
}

static void check_graph(lua_State *L, const wf_lua_layer *layer)
{
    wf_error err = {0};
    if (wf_graph_check(layer->g, &err))
        return;
    wf_graph_recover(layer->g);
    wf_lua_layer_fail(L, layer, "%s", err.message);
}

/* Reuse */

/* Its upvalues are the layer's function, name and options. */
static int apply_deferred(lua_State *L)
{
    if (lua_gettop(L) == 0)
        wf_lua_fail(L, "the layer '%s' needs a tensor to work on",
                    lua_tostring(L, lua_upvalueindex(2)) + 1);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_rotate(L, 1, 2);
    lua_pushvalue(L, lua_upvalueindex(3));
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

const char *wf_lua_check_full_name(lua_State *L, wf_network *net, int index)
{
    if (lua_type(L, index) != LUA_TSTRING)
        wf_lua_expected(L, index, "a name first");
    const char *name = wf_network_name(net, wf_lua_check_name(L, index));
    wf_lua_check_graph(L, wf_network_graph(net));
    return name;
}

bool wf_lua_defer_layer(lua_State *L)
{
    if (lua_gettop(L) != 2 || !lua_istable(L, 2) || lua_type(L, 1) != LUA_TSTRING)
        return false;
    wf_network *net = wf_lua_test_network(L);
    const char *name = net ? wf_lua_check_full_name(L, net, 1) : wf_lua_check_name(L, 1);
    lua_Debug running;
    lua_getstack(L, 0, &running);
    lua_getinfo(L, "f", &running);
    lua_pushfstring(L, "%s%s", name[0] == '/' ? "" : "/", name);
    lua_pushvalue(L, 2);
    lua_pushcclosure(L, apply_deferred, 3);
    return true;
}

/* Arguments */

wf_lua_layer wf_lua_begin_layer(lua_State *L, int index, const wf_lua_option *options, int count)
{
    wf_lua_layer layer = {wf_lua_check_network(L), wf_lua_graph(L)};
    layer.name = wf_lua_check_full_name(L, layer.net, 1);
    layer.training = wf_network_training(layer.net);
    const wf_lua_option common[] = {
        {"frozen", WF_LUA_BOOLEAN, &layer.frozen},
        {"init", WF_LUA_ANY, &layer.init},
        {"kfac", WF_LUA_STRING, &layer.kfac},
        {"uses", WF_LUA_STRING, &layer.uses},
        {"num_uses", WF_LUA_INTEGER, &layer.num_uses, &layer.counts_uses},
        {"order", WF_LUA_STRING, &layer.order},
    };
    wf_lua_option all[MOST_OPTIONS + WF_COUNT(common)];
    assert(count <= MOST_OPTIONS);
    for (int i = 0; i < count; i++)
        all[i] = options[i];
    memcpy(all + count, common, sizeof common);
    if (lua_gettop(L) < index)
        lua_settop(L, index);
    wf_lua_read_options(L, index, all, count + WF_COUNT(common));
    luaL_checkstack(L, LUA_MINSTACK, "building a layer");
    layer.frozen = layer.frozen || wf_network_is_frozen(layer.net, layer.name);
    return layer;
}

wf_value *wf_lua_layer_value(lua_State *L, const wf_lua_layer *layer, int index)
{
    if (!wf_lua_test(L, index, &wf_lua_tensor_type))
        wf_lua_layer_fail(L, layer, "expected a tensor, got %s; it is called as %s",
                          wf_lua_kind_of(L, index).text, wf_lua_row(L)->signature);
    return wf_lua_check_value(L, layer->g, index);
}

wf_value *wf_lua_layer_input(lua_State *L, const wf_lua_layer *layer, int index)
{
    wf_value *x = wf_cast(layer->g, wf_lua_layer_value(L, layer, index), wf_graph_real(layer->g));
    check_graph(L, layer);
    return x;
}

wf_dim wf_lua_layer_dim(lua_State *L, const wf_lua_layer *layer, const wf_value *x,
                        const char *name)
{
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH));
    if (!name && others.rank == 0)
        wf_lua_layer_fail(L, layer,
                          "its input is %s, which has no features; give it a dimension of them, "
                          "as with stack",
                          wf_shape_text(&x->shape).text);
    if (!name)
        return others.dims[others.rank - 1];
    wf_error err = {0};
    const int position = wf_shape_require(&x->shape, name, &err);
    if (position < 0)
        wf_lua_layer_fail(L, layer, "%s", err.message);
    if (wf_same(name, WF_BATCH))
        wf_lua_layer_fail(L, layer, "'%s' counts the examples, and cannot serve here", name);
    return x->shape.dims[position];
}

wf_names wf_lua_layer_dims(lua_State *L, const wf_lua_layer *layer, const wf_value *x, int index)
{
    if (!index)
        return (wf_names){1, {wf_lua_layer_dim(L, layer, x, NULL).name}};
    lua_pushvalue(L, index);
    const wf_names names = wf_lua_check_names(L, lua_gettop(L));
    lua_pop(L, 1);
    for (int i = 0; i < names.count; i++)
        wf_lua_layer_dim(L, layer, x, names.names[i]);
    return names;
}

wf_shape wf_lua_check_sizes(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    if (wf_lua_test(L, index, &wf_lua_tensor_type))
        return *wf_lua_check_operand(L, index, NULL);
    if (!wf_lua_is_list(L, index) || wf_lua_test_labelled_dim(L, index, &(wf_dim){0}))
        return wf_lua_check_shape(L, index);
    wf_shape shape = {0};
    wf_error err = {0};
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, index); i++) {
        lua_rawgeti(L, index, i);
        const wf_shape part = wf_lua_check_shape(L, -1);
        lua_pop(L, 1);
        if (!wf_shape_extend(&shape, &part, &err) || !wf_shape_check(&shape, &err))
            wf_lua_raise(L, &err);
    }
    return shape;
}

const wf_dim *wf_lua_field_levels(lua_State *L, int index)
{
    const wf_network *net = wf_lua_test_network(L);
    return net && wf_lua_is_traced(L, index)
               ? wf_network_levels(net, wf_lua_check_value(L, wf_lua_graph(L), index))
               : NULL;
}

wf_shape wf_lua_layer_sizes(lua_State *L, const wf_lua_layer *layer, int index, const char *option)
{
    if (!index)
        wf_lua_layer_fail(L, layer,
                          "it needs the option `%s`, as in {%s = 64} or {%s = {units = 64}}",
                          option, option, option);
    const wf_dim *levels = wf_lua_field_levels(L, index);
    wf_shape shape;
    if (levels) {
        shape = (wf_shape){1, {*levels}};
    } else if (lua_type(L, index) == LUA_TNUMBER) {
        if (lua_tointeger(L, index) < 1)
            wf_lua_layer_fail(L, layer, "`%s` is %s, but must be a whole number from 1", option,
                              wf_lua_kind_of(L, index).text);
        const char *slash = strrchr(layer->name, '/');
        lua_pushstring(L, slash ? slash + 1 : layer->name);
        shape = (wf_shape){1, {{wf_lua_check_name(L, -1), wf_lua_check_integer(L, index)}}};
        lua_pop(L, 1);
    } else {
        shape = wf_lua_check_sizes(L, index);
    }
    if (wf_lua_test(L, index, &wf_lua_tensor_type))
        shape = wf_shape_without(&shape, WF_NAMES(WF_BATCH));
    for (int d = 0; d < shape.rank; d++)
        if (shape.dims[d].size < 1 || wf_same(shape.dims[d].name, WF_BATCH))
            wf_lua_layer_fail(L, layer,
                              "`%s` is %s, but its sizes must be 1 or more, and '%s' is taken",
                              option, wf_shape_text(&shape).text, WF_BATCH);
    return shape;
}

wf_dim wf_lua_layer_size(lua_State *L, const wf_lua_layer *layer, int index, const char *option)
{
    const wf_shape shape = wf_lua_layer_sizes(L, layer, index, option);
    if (shape.rank != 1)
        wf_lua_layer_fail(L, layer, "`%s` is %s, but must be one dimension", option,
                          wf_shape_text(&shape).text);
    return shape.dims[0];
}

const wf_activation *wf_lua_layer_activation(lua_State *L, const wf_lua_layer *layer,
                                             const char *name, bool may_be_gated)
{
    wf_error err = {0};
    const wf_activation *activation = wf_activation_named(name, &err);
    if (!activation)
        wf_lua_layer_fail(L, layer, "%s", err.message);
    if (activation->gated && !may_be_gated)
        wf_lua_layer_fail(L, layer, "'%s' needs a gate, which this layer lacks", name);
    return activation;
}

double wf_lua_layer_dropout(lua_State *L, const wf_lua_layer *layer, double rate)
{
    if (!(rate >= 0 && rate < 1))
        wf_lua_layer_fail(L, layer, "`dropout` must be from 0 to below 1, but is %g", rate);
    return layer->training ? rate : 0;
}

/* First values */

wf_dense_spec wf_lua_layer_draws(lua_State *L, wf_lua_layer *layer)
{
    static const struct {
        const char *name;
        wf_dense_spec spec;
    } rows[] = {
        {"lecun", {.gain = 1}},
        {"he", {.gain = 1.4142135623730951}},
        {"glorot", {.gain = 1, .glorot = true}},
        {"truncated", {.gain = 1, .truncated = true}},
    };
    if (!layer->init || lua_type(L, layer->init) != LUA_TSTRING)
        return rows[0].spec;
    wf_suggestion suggestion = {.unknown = lua_tostring(L, layer->init)};
    layer->init = 0;
    for (int i = 0; i < WF_COUNT(rows); i++) {
        if (wf_same(rows[i].name, suggestion.unknown))
            return rows[i].spec;
        wf_suggestion_offer(&suggestion, rows[i].name);
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "init", &err);
    wf_lua_layer_fail(L, layer, "%s", err.message);
}

/* The next variable of the layer from node `*id` on, or NULL. */
static wf_value *next_variable(const wf_lua_layer *layer, int *id)
{
    const wf_graph *g = wf_network_graph(layer->net);
    while (*id < wf_graph_node_count(g)) {
        wf_value *x = wf_graph_node(g, (*id)++)->outputs;
        if (wf_value_is_variable(x) && wf_name_is_under(wf_value_name(x), layer->name))
            return x;
    }
    return NULL;
}

/* What follows the layer's name in that of its variable. */
static const char *part_of(const wf_lua_layer *layer, const wf_value *variable)
{
    const char *part = wf_value_name(variable) + strlen(layer->name);
    return part + (*part == '/');
}

/* A variable that has the layer's own name serves as its "weight". */
static wf_value *find_part(lua_State *L, const wf_lua_layer *layer, const char *part)
{
    wf_suggestion suggestion = {.unknown = part};
    int id = 0;
    for (wf_value *x = next_variable(layer, &id); x; x = next_variable(layer, &id)) {
        const char *own = part_of(layer, x);
        if (wf_same(*own ? own : "weight", part))
            return x;
        wf_suggestion_offer(&suggestion, own);
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "part", &err);
    wf_lua_layer_fail(L, layer, "`init` is a table of first values by part: %s", err.message);
}

/* Pops how the variable starts. */
static void start_part(lua_State *L, const wf_lua_layer *layer, wf_value *variable)
{
    if (lua_isfunction(L, -1)) {
        wf_lua_push_value(L, variable->node->inputs[0]);
        lua_call(L, 1, 1);
    }
    if (!wf_lua_is_operand(L, -1))
        wf_lua_layer_fail(L, layer,
                          "`init` gives %s for '%s'; expected a number, a tensor, or a function "
                          "that makes one of the usual first value",
                          wf_lua_kind_of(L, -1).text, wf_value_name(variable));
    wf_network_start_at(layer->net, variable, wf_lua_check_value(L, layer->g, -1));
    check_graph(L, layer);
    lua_pop(L, 1);
}

static void apply_init(lua_State *L, const wf_lua_layer *layer)
{
    if (!lua_istable(L, layer->init)) {
        lua_pushvalue(L, layer->init);
        start_part(L, layer, find_part(L, layer, "weight"));
        return;
    }
    const int count = wf_lua_push_keys(L, layer->init);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        wf_value *variable = find_part(L, layer, lua_tostring(L, -1));
        lua_rawget(L, layer->init);
        start_part(L, layer, variable);
    }
    lua_pop(L, 1);
}

/* Ending */

/* To K-FAC, a layer with several weights is as many layers. */
static void tell_kfac(const wf_lua_layer *layer)
{
    bool told = false;
    const wf_kfac_choice choice = {layer->kfac, layer->uses,
                                   layer->counts_uses ? &layer->num_uses : NULL, layer->order};
    int id = 0;
    for (wf_value *x = next_variable(layer, &id); x; x = next_variable(layer, &id)) {
        const char *name = wf_value_name(x);
        const bool is_part = wf_ends_with(name, "/weight") || wf_ends_with(name, "/scale");
        if (!wf_value_is_trainable(x) || (wf_ends_with(name, "/bias") && *part_of(layer, x)))
            continue;
        const int length = (int)(is_part ? (size_t)(strrchr(name, '/') - name) : strlen(name));
        wf_kfac_choose(wf_network_graph(layer->net), wf_format("%.*s", length, name).text, &choice);
        told = true;
    }
    if (!told)
        wf_graph_fail(layer->g, "it has no weights, so the options for K-FAC have no effect");
}

int wf_lua_end_layer(lua_State *L, const wf_lua_layer *layer, wf_value *result)
{
    check_graph(L, layer);
    if (layer->init)
        apply_init(L, layer);
    if (layer->frozen)
        wf_network_freeze(layer->net, layer->name);
    if (layer->kfac || layer->uses || layer->counts_uses || layer->order)
        tell_kfac(layer);
    wf_network_note_layer(layer->net, layer->name, kind_of_layer(L), result);
    check_graph(L, layer);
    wf_lua_push_value(L, result);
    return 1;
}

int wf_lua_end_named_op(lua_State *L, wf_graph *g, wf_value *result)
{
    wf_error err = {0};
    if (wf_graph_check(g, &err))
        return wf_lua_end_op(L, g, result);
    wf_graph_recover(g);
    wf_lua_fail(L, "%s: %s", wf_lua_row(L)->name, err.message);
}
