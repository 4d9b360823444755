/* The reversible layer as an object: chaining and reversing it, and calling it on tensors and on
 * distributions. Like a distribution, it belongs to no graph. */
#include "ui/lua/flows.h"

#include "src/graph/keep.h"
#include "src/graph/variables.h"
#include "src/prob/composite.h"
#include "src/prob/reversible.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* Steps */

void wf_lua_reversible_new(lua_State *L)
{
    wf_lua_new(L, &wf_lua_reversible_type);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
}

void wf_lua_reversible_add(lua_State *L, int index)
{
    int *count = lua_touserdata(L, index);
    if (*count == WF_MAX_MAPS)
        wf_lua_fail(L, "a chain has at most %d layers", WF_MAX_MAPS);
    lua_getiuservalue(L, index, 1);
    lua_insert(L, -2);
    lua_rawseti(L, -2, ++*count);
    lua_pop(L, 1);
}

static int step_count(lua_State *L, int index)
{
    return *(const int *)wf_lua_check(L, index, &wf_lua_reversible_type);
}

/* Pushes a copy of the step that the layer takes in that turn, from 0, going forward or `back`.
 * Returns its map, to be changed. */
static wf_dist *push_step(lua_State *L, int index, int turn, bool back)
{
    luaL_checkstack(L, LUA_MINSTACK, "a chain");
    lua_getiuservalue(L, index, 1);
    lua_rawgeti(L, -1, back ? step_count(L, index) - turn : turn + 1);
    lua_newtable(L);
    for (int i = WF_STEP_FORWARD; i <= (int)lua_rawlen(L, -2); i++) {
        lua_rawgeti(L, -2, i);
        lua_rawseti(L, -2, i);
    }
    lua_rawgeti(L, -2, WF_STEP_MAP);
    wf_dist *map = wf_lua_dist_copy(L, -1);
    map->layer.reversed ^= back;
    lua_rawseti(L, -3, WF_STEP_MAP);
    lua_pop(L, 1);
    lua_replace(L, -3);
    lua_pop(L, 1);
    return map;
}

static void add_steps(lua_State *L, int to, int from, bool back)
{
    for (int turn = 0; turn < step_count(L, from); turn++) {
        push_step(L, from, turn, back);
        wf_lua_reversible_add(L, to);
    }
}

static int l_chain(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    if (!wf_lua_is_list(L, 1) || lua_rawlen(L, 1) == 0)
        wf_lua_expected(L, 1, "a list of reversible layers");
    wf_lua_reversible_new(L);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, 1); i++) {
        lua_rawgeti(L, 1, i);
        add_steps(L, 2, 3, false);
        lua_pop(L, 1);
    }
    return 1;
}

static int l_reversed(lua_State *L)
{
    step_count(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_lua_reversible_new(L);
    add_steps(L, 2, 1, true);
    return 1;
}

static bool is_untraced(const wf_dist *map)
{
    return map->family->mixes && !map->function;
}

static int l_with(lua_State *L)
{
    const int count = step_count(L, 1);
    wf_lua_check_at_most(L, 2);
    wf_graph *weights = wf_lua_check_weights(L, 2);
    wf_lua_reversible_new(L);
    const int layer = lua_gettop(L);
    bool used = false;
    for (int turn = 0; turn < count; turn++) {
        wf_dist *map = push_step(L, 1, turn, false);
        if (map->layer.name || is_untraced(map)) {
            wf_graph_free(map->layer.weights);
            map->layer.weights = wf_graph_ref(weights);
            used = true;
        }
        wf_lua_reversible_add(L, layer);
    }
    if (!used)
        wf_lua_fail(L, "this layer has no weights to take");
    return 1;
}

/* The user's functions */

typedef struct {
    const wf_dist *map;
    wf_shape shape;
    wf_shape arguments[WF_MAX_DIST_ARGS];
} mixing;

/* Calls a function of the step at index 2 on `x`. Its log-determinant may be NULL. */
static wf_constrained call_direction(lua_State *L, int which, wf_value *x)
{
    const mixing *m = lua_touserdata(L, 1);
    wf_graph *g = wf_lua_graph(L);
    const int count = wf_dist_arg_count(m->map->family);
    lua_rawgeti(L, 2, which);
    wf_lua_push_value(L, x);
    for (int i = 0; i < count; i++)
        wf_lua_push_value(L, wf_mixing_argument(g, i, &m->arguments[i]));
    lua_call(L, 1 + count, 2);
    const char *what = which == WF_STEP_FORWARD ? "function" : "inverse";
    if (!wf_lua_is_traced(L, -2))
        wf_lua_fail(L, "a layer's %s must return a tensor that depends on its first argument",
                    what);
    if (lua_isnil(L, -1) && which == WF_STEP_FORWARD)
        wf_lua_fail(L, "with `along`, a layer's function must return its log-determinant too: "
                       "return y, log_det");
    const wf_constrained y = {wf_lua_check_value(L, g, -2),
                              lua_isnil(L, -1) ? NULL : wf_lua_check_value(L, g, -1)};
    lua_pop(L, 2);
    return y;
}

/* Called as (mixing, step). */
static int trace_mixing(lua_State *L)
{
    const mixing *m = lua_touserdata(L, 1);
    wf_graph *g = wf_lua_graph(L);
    wf_value *x = wf_mixing_value(g, &m->shape);
    const wf_constrained forward = call_direction(L, WF_STEP_FORWARD, x);
    wf_constrained inverse = call_direction(L, WF_STEP_INVERSE, x);
    if (!inverse.log_jacobian)
        inverse.log_jacobian =
            wf_neg(g, call_direction(L, WF_STEP_FORWARD, inverse.value).log_jacobian);
    wf_lua_check_graph(L, g);
    wf_error err = {0};
    if (!wf_mixing_finish(g, &m->map->layer.along, forward, inverse, &err)) {
        wf_error_prefix(&err, "nn.reversible");
        wf_lua_raise(L, &err);
    }
    return 0;
}

static void release_network(void *memory)
{
    wf_network_free(*(wf_network **)memory);
}

/* The functions run in a network of their own, so they can use layers wherever they are called. */
static wf_graph *trace_step(lua_State *L, int step, mixing *m)
{
    wf_network *outer = wf_lua_test_network(L);
    wf_network **net = wf_lua_hold(L, sizeof *net, release_network);
    const wf_network_setup setup = {&(wf_form){0}, 1, WF_FLOAT64};
    wf_error err = {0};
    *net = wf_network_new(&setup, outer && wf_network_training(outer), &err);
    if (!*net)
        wf_lua_raise(L, &err);
    wf_network_scope(*net, m->map->layer.name ? m->map->layer.name : "");
    lua_pushlightuserdata(L, m);
    lua_pushvalue(L, step);
    wf_lua_trace_within(L, *net, trace_mixing, 2, 0);
    wf_graph *function = wf_network_settle(*net, *net, &err);
    if (!function)
        wf_lua_raise(L, &err);
    return function;
}

static wf_shape features_of(const wf_shape *shape)
{
    return wf_shape_without(shape, WF_NAMES(WF_BATCH, "draw"));
}

/* The dimension with which one of the layer's given weights begins, or NULL. */
static const char *dim_of_weights(const wf_map_form *layer, const wf_shape *features)
{
    int count = 0;
    const wf_export *weights = layer->weights ? wf_graph_exports(layer->weights, &count) : NULL;
    for (int i = 0; i < count; i++) {
        const wf_shape *shape = &weights[i].value->shape;
        if (wf_name_is_under(weights[i].name, layer->name) && shape->rank > 0 &&
            wf_shape_find(features, shape->dims[0].name) >= 0)
            return shape->dims[0].name;
    }
    return NULL;
}

/* For a layer that was not told which to work along. Channels come last. */
static const char *usual_dim(lua_State *L, const wf_dist *map, const wf_shape *shape)
{
    const wf_shape features = features_of(shape);
    const char *known = dim_of_weights(&map->layer, &features);
    if (known)
        return known;
    if (features.rank == 0)
        wf_lua_fail(L,
                    "%s works along a dimension, but the value is %s; give a distribution one "
                    "with :over{feature = 2}",
                    map->family->name, wf_shape_text(shape).text);
    const char *last = features.dims[features.rank - 1].name;
    if (features.rank > 1 && map->family->mixes)
        wf_lua_fail(L,
                    "%s works along one dimension, which could be any of %s; name it, as in "
                    "{along = \"%s\"}",
                    map->family->name, wf_shape_text(&features).text, last);
    return last;
}

/* The functions see one example: the dimensions of `along`, and those that only an argument has. So
 * they cannot mix what the layer keeps apart. */
static mixing shapes_of_mixing(lua_State *L, int step, const wf_dist *map, const wf_shape *shape)
{
    mixing m = {map};
    const wf_names along = wf_shape_names(&map->layer.along);
    wf_error err = {0};
    if (!wf_shape_pick(shape, &along, &m.shape, &err))
        wf_lua_fail(L, "nn.reversible: %s", err.message);
    const wf_shape cases = wf_shape_minus(shape, &m.shape);
    for (int i = 0; i < wf_dist_arg_count(map->family); i++) {
        lua_rawgeti(L, step, WF_STEP_ARGUMENTS + i);
        const wf_shape own =
            wf_shape_without(wf_lua_check_operand(L, -1, NULL), WF_NAMES(WF_BATCH));
        m.arguments[i] = wf_shape_minus(&own, &cases);
        lua_pop(L, 1);
    }
    return m;
}

/* Readies the step on top of the stack for values of that shape, and replaces it by its map. */
static void fit_step(lua_State *L, wf_dist *map, const wf_shape *shape)
{
    const int step = lua_gettop(L);
    if (map->layer.along.rank > 0 && !map->layer.along.dims[0].name)
        map->layer.along.dims[0].name = usual_dim(L, map, shape);
    if (is_untraced(map)) {
        mixing m = shapes_of_mixing(L, step, map, shape);
        map->function = trace_step(L, step, &m);
    }
    lua_rawgeti(L, step, WF_STEP_MAP);
    lua_copy(L, -1, step);
    lua_settop(L, step);
}

/* Lists a layer with weights in the network that is being traced, if there is one. */
static void note_layer(lua_State *L, const wf_dist *map, const wf_shape *shape)
{
    wf_network *net = wf_lua_test_network(L);
    if (net && map->layer.name && !map->layer.weights)
        wf_network_note_layer(net, map->layer.name, map->family->name,
                              &(wf_value){.shape = *shape});
}

/* Calls */

static int on_distribution(lua_State *L, bool back)
{
    for (int turn = 0; turn < step_count(L, 1); turn++) {
        const wf_shape *shape = &((const wf_dist *)lua_touserdata(L, 2))->shape;
        wf_dist *map = push_step(L, 1, turn, back);
        fit_step(L, map, shape);
        note_layer(L, map, shape);
        map->part_count = 1;
        lua_pushvalue(L, 2);
        wf_lua_dist_set(L, WF_LUA_FIRST_PART);
        wf_lua_dist_finish(L);
        lua_copy(L, -1, 2);
        lua_settop(L, 2);
    }
    return 1;
}

/* Where the layer's weights or its arguments are traced, so is the call. */
static wf_graph *begin_call(lua_State *L)
{
    if (wf_lua_test_network(L))
        return wf_lua_graph(L);
    for (int turn = 0; turn < step_count(L, 1); turn++) {
        push_step(L, 1, turn, false);
        lua_rawgeti(L, -1, WF_STEP_MAP);
        lua_remove(L, -2);
    }
    return wf_lua_dist_begin_op(L);
}

static wf_flowing take_step(lua_State *L, wf_graph *g, wf_dist *map, wf_flowing so_far,
                            const wf_names *named)
{
    if (map->layer.name && !map->layer.weights && !wf_lua_test_network(L))
        wf_lua_fail(L,
                    "the layer '%s' has weights of its own only inside nn.model; give it those "
                    "of a trained run, as in flow:with(run)",
                    map->layer.name);
    fit_step(L, map, &so_far.value->shape);
    const wf_dist layer = wf_lua_read_dist(L, g, lua_gettop(L));
    const wf_shape features = features_of(&so_far.value->shape);
    const wf_names example = named->count > 0 ? *named : wf_shape_names(&features);
    const wf_flowing next = wf_reversible_pass(g, &layer, so_far, &example);
    wf_error err = {0};
    if (!wf_graph_check(g, &err)) {
        wf_graph_recover(g);
        wf_error_prefix(&err, "%s", luaL_tolstring(L, -1, NULL));
        wf_lua_raise(L, &err);
    }
    note_layer(L, map, &next.value->shape);
    lua_pop(L, 1);
    return next;
}

typedef struct {
    bool back;
    bool log_det;
} call;

static int l_call(lua_State *L)
{
    const call *how = wf_lua_row(L)->data;
    const int count = step_count(L, 1);
    if (!how->log_det)
        wf_lua_check_at_most(L, 2);
    if (!how->log_det && wf_lua_is_dist(L, 2))
        return on_distribution(L, how->back);
    if (!wf_lua_is_operand(L, 2))
        wf_lua_expected(L, 2, how->log_det ? "a tensor" : "a tensor or a distribution");
    const wf_names named = wf_lua_check_names(L, 3);
    wf_graph *g = begin_call(L);
    wf_flowing passage = {wf_lua_check_value(L, g, 2)};
    for (int turn = 0; turn < count; turn++)
        passage = take_step(L, g, push_step(L, 1, turn, how->back), passage, &named);
    return wf_lua_dist_end_op(L, g, how->log_det ? passage.log_det : passage.value);
}

/* The object */

static void describe(lua_State *L, void *object, wf_text *text)
{
    const int count = *(const int *)object;
    wf_text_add(text, count > 1 ? "chain of reversible layers" : "reversible layer");
    for (int turn = 0; turn < count; turn++) {
        const wf_dist *map = push_step(L, 1, turn, false);
        lua_rawgeti(L, -1, WF_STEP_MAP);
        wf_text_add(text, "%s%s%s", count > 1 ? "\n  " : " ", luaL_tolstring(L, -1, NULL),
                    map->layer.weights ? ", with weights" : "");
        lua_pop(L, 3);
    }
}

const wf_lua_type wf_lua_reversible_type = {
    .name = "reversible layer",
    .size = sizeof(int), /* the number of its steps */
    .describe = describe,
};

#define LAYER "nn.chain{nn.affine(1, 2), nn.exp()}"
#define SUMMED "It is summed over the named dimensions, or else over all but 'batch' and 'draw'."

static const wf_lua_function functions[] = {
    {"nn.chain", l_chain, "nn.chain{layer...}",
     "The reversible layer that applies these in order. Its log-determinant is the sum of theirs.",
     LAYER "(dist.normal(0, 1)):log_prob(2)"},
};

static const wf_lua_function methods[] = {
    {"__call", l_call, "layer(x)", "The same as layer:forward(x).", LAYER "(0)", &(const call){0}},
    {"forward", l_call, "layer:forward(x)",
     "The layer's map of a tensor. Of a distribution, it gives the distribution of that map.",
     LAYER ":forward(dist.normal(0, 1)):sample{draws = 3}", &(const call){0}},
    {"reverse", l_call, "layer:reverse(y)", "The inverse map, of a tensor or a distribution.",
     LAYER ":reverse(1)", &(const call){.back = true}},
    {"forward_log_det", l_call, "layer:forward_log_det(x, dim...)",
     "log|det dy/dx| for each example. " SUMMED, LAYER ":forward_log_det(tensor({0, 1}, 'i'))",
     &(const call){.log_det = true}},
    {"reverse_log_det", l_call, "layer:reverse_log_det(y, dim...)",
     "log|det dx/dy| for each example, which a density adds. " SUMMED,
     LAYER ":reverse_log_det(tensor({1, 2}, 'batch'))", &(const call){true, true}},
    {"reversed", l_reversed, "layer:reversed()",
     "The layer with its two maps, and their log-determinants, swapped.", LAYER ":reversed()"},
    {"with", l_with, "layer:with(run | weights)",
     "The layer with the weights of a trained run, or with these by name, as constants. It then "
     "works at the prompt, in joints and in other networks.",
     "nn.actnorm('a'):with{['a/bias'] = tensor({1, 2}, 'c'), ['a/log_scale'] = tensor({0, 1}, "
     "'c')}(tensor({0, 0}, 'c'))"},
};

void wf_lua_open_flows(lua_State *L)
{
    wf_lua_open_flow_layers(L);
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_reversible_type, methods, WF_COUNT(methods));
}
