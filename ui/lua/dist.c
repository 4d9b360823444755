/* Distributions. One belongs to no graph, so it can be made once and used in many models: its
 * operands and then its parts stay Lua values, in a list that is its user value, until it is used.
 */
#include <math.h>

#include "src/graph/keep.h"
#include "src/prob/checks.h"
#include "src/prob/curvature.h"
#include "src/prob/query.h"
#include "src/prob/reversible.h"
#include "ui/lua/dist.h"
#include "ui/lua/internal.h"
#include "ui/lua/joint.h"
#include "ui/lua/mixing.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* NULL for an argument that the family lacks. */
static const char *operand_name(const wf_dist *dist, int operand)
{
    if (operand < WF_MAX_DIST_ARGS)
        return dist->family->args[operand].name;
    return operand == WF_LOWER_BOUND ? "lower" : "upper";
}

/* Pushes it, or nil, and returns whether there is one. */
static bool push_operand(lua_State *L, int index, int operand)
{
    lua_getiuservalue(L, index, 1);
    const bool present = lua_rawgeti(L, -1, operand + 1) != LUA_TNIL;
    lua_remove(L, -2);
    return present;
}

void wf_lua_dist_set(lua_State *L, int operand)
{
    lua_getiuservalue(L, -2, 1);
    lua_insert(L, -2);
    lua_rawseti(L, -2, operand + 1);
    lua_pop(L, 1);
}

wf_dist *wf_lua_dist_new(lua_State *L, const wf_dist *form)
{
    wf_dist *dist = wf_lua_new(L, &wf_lua_dist_type);
    *dist = *form;
    dist->parts = NULL;
    if (dist->function)
        wf_graph_ref(dist->function);
    if (dist->layer.weights)
        wf_graph_ref(dist->layer.weights);
    for (int i = 0; i < WF_DIST_OPERANDS; i++)
        *wf_dist_operand(dist, i) = NULL;
    lua_createtable(L, WF_DIST_OPERANDS, 0);
    lua_setiuservalue(L, -2, 1);
    return dist;
}

/* Returns how many of the variable's operands have been taken, of which `taken` were before. */
static int push_with_arguments(lua_State *L, wf_dist dist, const char *variable,
                               const wf_bundle *arguments, int taken)
{
    luaL_checkstack(L, LUA_MINSTACK, "a distribution");
    wf_lua_dist_new(L, &dist);
    for (int i = 0; i < WF_DIST_OPERANDS; i++) {
        if (*wf_dist_operand(&dist, i)) {
            wf_lua_push_tensor(L,
                               wf_bundle_get(arguments, wf_argument_key(variable, taken++).text));
            wf_lua_dist_set(L, i);
        }
    }
    for (int i = 0; i < dist.part_count; i++) {
        taken = push_with_arguments(L, dist.parts[i], variable, arguments, taken);
        wf_lua_dist_set(L, WF_LUA_FIRST_PART + i);
    }
    return taken;
}

void wf_lua_push_dist(lua_State *L, const wf_component *variable, const wf_bundle *arguments)
{
    push_with_arguments(L, variable->dist, variable->name, arguments, 0);
}

bool wf_lua_is_dist(lua_State *L, int index)
{
    return wf_lua_test(L, index, &wf_lua_dist_type) != NULL;
}

wf_dist wf_lua_read_dist(lua_State *L, wf_graph *g, int index)
{
    luaL_checkstack(L, LUA_MINSTACK, "a distribution");
    wf_dist dist = *(wf_dist *)wf_lua_check(L, index, &wf_lua_dist_type);
    for (int i = 0; i < WF_DIST_OPERANDS; i++) {
        if (push_operand(L, index, i))
            *wf_dist_operand(&dist, i) = wf_lua_check_value(L, g, -1);
        lua_pop(L, 1);
    }
    wf_dist *parts = dist.part_count ? wf_graph_alloc(g, dist.part_count, sizeof *parts) : NULL;
    wf_lua_check_graph(L, g);
    for (int i = 0; parts && i < dist.part_count; i++) {
        push_operand(L, index, WF_LUA_FIRST_PART + i);
        parts[i] = wf_lua_check_dist(L, g, lua_gettop(L));
        lua_pop(L, 1);
    }
    dist.parts = parts;
    return dist;
}

wf_dist wf_lua_check_dist(lua_State *L, wf_graph *g, int index)
{
    wf_dist dist = wf_lua_read_dist(L, g, index);
    wf_error err = {0};
    if (!wf_dist_finish(g, &dist, &err)) {
        wf_graph_recover(g);
        wf_error_prefix(&err, "%s", dist.family->name);
        wf_lua_raise(L, &err);
    }
    return dist;
}

/* Pushes one of its operands that is traced, if it has any. */
static bool push_traced(lua_State *L, int index)
{
    luaL_checkstack(L, LUA_MINSTACK, "a distribution");
    const wf_dist *dist = lua_touserdata(L, index);
    for (int i = 0; i < WF_LUA_FIRST_PART + dist->part_count; i++) {
        push_operand(L, index, i);
        if (i < WF_LUA_FIRST_PART ? wf_lua_is_traced(L, -1) : push_traced(L, lua_gettop(L)))
            return true;
        lua_pop(L, 1);
    }
    return false;
}

/* Whether a layer in it has a name for weights, and has been given none. */
static bool needs_weights(lua_State *L, int index)
{
    luaL_checkstack(L, LUA_MINSTACK, "a distribution");
    const wf_dist *dist = lua_touserdata(L, index);
    bool needs = dist->layer.name && !dist->layer.weights;
    for (int i = 0; !needs && i < dist->part_count; i++) {
        push_operand(L, index, WF_LUA_FIRST_PART + i);
        needs = needs_weights(L, lua_gettop(L));
        lua_pop(L, 1);
    }
    return needs;
}

wf_graph *wf_lua_dist_begin_op(lua_State *L)
{
    const int top = lua_gettop(L);
    for (int i = 1; wf_lua_test_network(L) && i <= top; i++)
        if (wf_lua_is_dist(L, i) && needs_weights(L, i))
            return wf_lua_graph(L);
    for (int i = 1; i <= top; i++)
        if (wf_lua_is_dist(L, i) && push_traced(L, i))
            break;
    return wf_lua_begin_op(L);
}

int wf_lua_dist_end_op(lua_State *L, wf_graph *g, wf_value *result)
{
    if (g != wf_lua_graph(L))
        wf_refuse_variables(g);
    return wf_lua_end_op(L, g, result);
}

wf_dist wf_lua_check_valid_dist(lua_State *L, wf_graph *g, int index)
{
    const wf_dist dist = wf_lua_check_dist(L, g, index);
    wf_error err = {0};
    if (g != wf_lua_graph(L) && !wf_dist_verify(g, &dist, &err))
        wf_lua_raise(L, &err);
    return dist;
}

/* Making one */

int wf_lua_dist_finish(lua_State *L)
{
    const int index = lua_gettop(L);
    wf_dist *form = lua_touserdata(L, index);
    wf_graph *g = wf_lua_dist_begin_op(L);
    wf_dist dist = wf_lua_read_dist(L, g, index);
    if (!wf_dist_awaits_dims(&dist)) {
        dist = wf_lua_check_dist(L, g, index);
        form->shape = dist.shape;
        memcpy(form->own, dist.own, sizeof dist.own);
    }
    lua_pushvalue(L, index);
    return 1;
}

/* A table's keys have no order, so one table cannot tell a matrix's rows from its columns. */
static void check_sides_are_told(lua_State *L, const wf_dist_family *family, const wf_shape *dims)
{
    if (wf_dist_own_count(family) == 2 && dims->rank > 1)
        wf_lua_fail(L,
                    "%s: a table has no order, so %s does not say which are the rows; write "
                    "dist.%s(..., {rows = size}, \"columns\")",
                    family->name, wf_shape_text(dims).text, family->name);
}

void wf_lua_read_own_dims(lua_State *L, int first, wf_dist *form)
{
    const int count = wf_dist_own_count(form->family);
    const bool sized = count > 0 && count == form->family->rank && lua_istable(L, first);
    wf_lua_check_at_most(L, first - 1 + count);
    if (sized) {
        form->over = wf_lua_check_shape(L, first);
        check_sides_are_told(L, form->family, &form->over);
        wf_dim columns = form->over.dims[0];
        columns.name = lua_isnoneornil(L, first + 1) ? NULL : wf_lua_check_name(L, first + 1);
        wf_error err = {0};
        if (columns.name && !wf_shape_append(&form->over, columns, &err))
            wf_lua_raise(L, &err);
        if (form->over.rank != count)
            wf_lua_fail(L, "%s has %d dimension%s of its own, not %d; add copies with :over",
                        form->family->name, count, count == 1 ? "" : "s", form->over.rank);
        memcpy(form->own, form->over.dims, sizeof form->own);
    } else if (!lua_isnoneornil(L, first)) {
        for (int i = 0; i < count; i++)
            form->own[i].name = wf_lua_check_name(L, first + i);
    }
}

void wf_lua_dist_make(lua_State *L, const wf_dist *form, int first)
{
    const wf_dist_family *family = form->family;
    for (int i = 0; i < wf_dist_arg_count(family); i++)
        if (!wf_lua_is_operand(L, first + i))
            wf_lua_expected(L, first + i,
                            wf_format("a tensor or a number as %s", family->args[i].name).text);
    wf_lua_dist_new(L, form);
    for (int i = 0; i < wf_dist_arg_count(family); i++) {
        lua_pushvalue(L, first + i);
        wf_lua_dist_set(L, i);
    }
}

static int l_family(lua_State *L)
{
    wf_dist form = {.family = wf_lua_row(L)->data};
    wf_lua_read_own_dims(L, wf_dist_arg_count(form.family) + 1, &form);
    wf_lua_dist_make(L, &form, 1);
    return wf_lua_dist_finish(L);
}

wf_dist *wf_lua_dist_copy(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    wf_dist *dist = wf_lua_dist_new(L, wf_lua_check(L, index, &wf_lua_dist_type));
    for (int i = 0; i < WF_LUA_FIRST_PART + dist->part_count; i++) {
        push_operand(L, index, i);
        wf_lua_dist_set(L, i);
    }
    return dist;
}

static int l_over(lua_State *L)
{
    const wf_dist *dist = wf_lua_check(L, 1, &wf_lua_dist_type);
    const wf_shape dims = wf_lua_check_shape(L, 2);
    wf_lua_check_at_most(L, 2);
    if (!dist->own[0].name)
        check_sides_are_told(L, dist->family, &dims);
    wf_error err = {0};
    if (!wf_dist_over(wf_lua_dist_copy(L, 1), &dims, &err))
        wf_lua_raise(L, &err);
    return wf_lua_dist_finish(L);
}

static int l_independent(lua_State *L)
{
    const wf_dist *dist = wf_lua_check(L, 1, &wf_lua_dist_type);
    const wf_names names = wf_lua_check_names(L, 2);
    wf_shape dims = dist->shape;
    wf_error err = {0};
    if (names.count > 0 && !wf_shape_pick(&dist->shape, &names, &dims, &err))
        wf_lua_raise(L, &err);
    dims = wf_shape_minus(&dims, &dist->over);
    if (!wf_dist_over(wf_lua_dist_copy(L, 1), &dims, &err))
        wf_lua_raise(L, &err);
    return wf_lua_dist_finish(L);
}

static int l_root(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_dist_type);
    wf_lua_check_at_most(L, 1);
    if (push_traced(L, 1))
        wf_lua_fail(L, "a root has no parents, but this distribution's arguments come from the "
                       "model; leave :root() out");
    lua_settop(L, 1);
    return 1;
}

static int l_sharded(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_dist_type);
    const char *layout = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (!wf_dist_shard(wf_lua_dist_copy(L, 1), layout, &err))
        wf_lua_raise(L, &err);
    return wf_lua_dist_finish(L);
}

/* Sets an end of the copy on top of the stack from an argument, unless that leaves it `open`. */
static void set_bound(lua_State *L, int index, int operand, double open)
{
    if (lua_isnil(L, index) ||
        (lua_type(L, index) == LUA_TNUMBER && lua_tonumber(L, index) == open))
        return;
    if (!wf_lua_is_operand(L, index))
        wf_lua_expected(L, index, "a tensor, a number or nil as a bound");
    if (push_operand(L, 1, operand))
        wf_lua_fail(L, "the distribution has its %s bound already",
                    operand_name(lua_touserdata(L, 1), operand));
    lua_copy(L, index, -1);
    wf_lua_dist_set(L, operand);
}

static int l_bounded(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_dist_type);
    wf_lua_check_at_most(L, 3);
    if (lua_isnoneornil(L, 2) && lua_isnoneornil(L, 3))
        wf_lua_expected(L, 2, "a bound");
    lua_settop(L, 3);
    wf_lua_dist_copy(L, 1);
    set_bound(L, 2, WF_LOWER_BOUND, -INFINITY);
    set_bound(L, 3, WF_UPPER_BOUND, INFINITY);
    return wf_lua_dist_finish(L);
}

static int l_ordered(lua_State *L)
{
    const wf_dist *dist = wf_lua_check(L, 1, &wf_lua_dist_type);
    const char *dim = wf_lua_check_name(L, 2);
    wf_lua_check_at_most(L, 2);
    if (dist->ordered)
        wf_lua_fail(L, "the distribution is ordered along '%s' already", dist->ordered);
    wf_lua_dist_copy(L, 1)->ordered = dim;
    return wf_lua_dist_finish(L);
}

/* Using one by itself */

static int l_log_prob(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_dist_type);
    wf_lua_check_operand(L, 2, NULL);
    wf_lua_check_at_most(L, 2);
    wf_graph *g = wf_lua_dist_begin_op(L);
    const wf_dist dist = wf_lua_check_valid_dist(L, g, 1);
    wf_value *x = wf_lua_check_value(L, g, 2);
    wf_value *log_prob = wf_dist_event_log_prob(g, &dist, x);
    const wf_network *net = wf_lua_test_network(L);
    if (net && wf_network_training(net))
        log_prob = wf_dist_show_curvature(g, &dist, x, log_prob);
    return wf_lua_dist_end_op(L, g, log_prob);
}

static int l_sample(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_dist_type);
    if (wf_lua_test_network(L))
        return wf_lua_sample_in_network(L);
    int64_t seed = WF_DEFAULT_SEED;
    wf_sampling sampling = {0};
    const wf_lua_option options[] = {
        {"seed", WF_LUA_WHOLE, &seed},
        {"draws", WF_LUA_POSITIVE, &sampling.draws},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    sampling.seed = (uint64_t)seed;
    if (wf_lua_graph(L))
        wf_lua_fail(L, "inside a model, d:sample() would be one fixed draw; declare a variable "
                       "with sample(name, d)");
    wf_joint *joint = wf_lua_push_joint(L);
    const wf_dist dist = wf_lua_check_dist(L, wf_joint_graph(joint), 1);
    wf_bundle *drawn = wf_lua_hold_bundle(L);
    wf_error err = {0};
    if (!wf_dist_verify(wf_joint_graph(joint), &dist, &err) ||
        !wf_joint_variable(joint, "x", &dist, &err) ||
        !wf_joint_sample(joint, NULL, &sampling, &(wf_query_options){0}, drawn, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_tensor(L, wf_bundle_get(drawn, "x"));
    return 1;
}

/* The object */

/* Of the operand on top of the stack, which it pops: a number, or else its shape. */
static wf_phrase operand_text(lua_State *L)
{
    wf_phrase text = {"traced"};
    if (!wf_lua_is_traced(L, -1)) {
        const wf_tensor *t = wf_lua_check_tensor(L, -1);
        const wf_shape *shape = wf_tensor_shape(t);
        text = shape->rank ? wf_format("tensor %s", wf_shape_text(shape).text)
                           : wf_format("%g", wf_tensor_get(t, 0));
    }
    lua_pop(L, 1);
    return text;
}

static void describe_at(lua_State *L, int index, wf_text *text)
{
    luaL_checkstack(L, LUA_MINSTACK, "a distribution");
    const wf_dist *dist = lua_touserdata(L, index);
    wf_phrase operands[WF_DIST_OPERANDS] = {0};
    for (int i = 0; i < WF_DIST_OPERANDS; i++) {
        if (push_operand(L, index, i))
            operands[i] = operand_text(L);
        else
            lua_pop(L, 1);
    }
    wf_text *parts = wf_lua_hold_text(L);
    for (int i = 0; i < dist->part_count; i++) {
        wf_text_add(parts, "%s", i ? ", " : "");
        push_operand(L, index, WF_LUA_FIRST_PART + i);
        const int part = lua_gettop(L);
        describe_at(L, part, parts);
        lua_settop(L, part - 1);
    }
    wf_dist_describe(dist, operands, wf_text_string(parts), text);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    const wf_dist *dist = object;
    if (dist->shape.rank > 0)
        wf_text_add(text, "%s ~ ", wf_shape_text(&dist->shape).text);
    describe_at(L, 1, text);
}

static void release(void *object)
{
    wf_graph_free(((wf_dist *)object)->function);
    wf_graph_free(((wf_dist *)object)->layer.weights);
}

static int push_parts(lua_State *L, const wf_dist *dist)
{
    lua_createtable(L, dist->part_count, 0);
    for (int i = 0; i < dist->part_count; i++) {
        push_operand(L, 1, WF_LUA_FIRST_PART + i);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* Its fields are `family`, `parts` and the names of its operands. */
static int get_field(lua_State *L)
{
    const wf_dist *dist = lua_touserdata(L, 1);
    const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    if (wf_same(key, "family"))
        return lua_pushstring(L, dist->family->name) != NULL;
    if (wf_same(key, "parts"))
        return push_parts(L, dist);
    for (int i = 0; i < WF_DIST_OPERANDS; i++) {
        if (!operand_name(dist, i) || !wf_same(operand_name(dist, i), key))
            continue;
        if (push_operand(L, 1, i) && lua_type(L, -1) == LUA_TNUMBER)
            wf_lua_check_tensor(L, -1);
        return 1;
    }
    return 0;
}

const wf_lua_type wf_lua_dist_type = {
    .name = "distribution",
    .size = sizeof(wf_dist),
    .release = release,
    .describe = describe,
    .get = get_field,
};

/* Rows */

typedef struct {
    wf_lua_function row;
    wf_phrase name;
    wf_phrase signature;
    wf_phrase help;
    wf_phrase example;
} family_row;

static void add_family(lua_State *L, const wf_dist_family *family)
{
    wf_error err = {0};
    family_row *made = wf_arena_alloc(&wf_lua_context_of(L)->arena, 1, sizeof *made, &err);
    if (!made)
        wf_lua_raise(L, &err);
    wf_phrase names = {""};
    wf_phrase values = {""};
    for (int i = 0; i < wf_dist_arg_count(family); i++) {
        names = wf_format("%s%s%s", names.text, i ? ", " : "", family->args[i].name);
        values = wf_format("%s%s%g", values.text, i ? ", " : "", family->args[i].example);
    }
    if (family->example)
        values = wf_format("%s", family->example);
    const int own = wf_dist_own_count(family);
    if (own > 0)
        names = wf_format("%s%s%s", names.text, names.text[0] ? ", " : "",
                          own == 1 ? "dim" : "row, column");
    made->help = wf_format("%s%s", family->help,
                           own > 0 ? " Name the dimensions last if they are in doubt." : "");
    made->name = wf_format("dist.%s", family->name);
    made->signature = wf_format("%s(%s)", made->name.text, names.text);
    made->example = wf_format("%s(%s):%s", made->name.text, values.text,
                              family->draw ? "sample{draws = 5}" : "log_prob(1)");
    made->row = (wf_lua_function){made->name.text, l_family,           made->signature.text,
                                  made->help.text, made->example.text, family};
    wf_lua_add_functions(L, &made->row, 1);
}

static const wf_lua_function methods[] = {
    {"over", l_over, "d:over{dim = size}",
     "Independent copies along these dimensions, in the order of their names; chain :over for "
     "another order.",
     "dist.normal(0, 1):over{school = 8}"},
    {"independent", l_independent, "d:independent(dim...)",
     "Makes these dimensions of its arguments, or all, part of one value, as those of :over are: "
     "d:log_prob sums over them, and a mixture chooses once for all of them.",
     "dist.normal(tensor({0, 5}, 'i'), 1):independent('i'):log_prob(1)"},
    {"root", l_root, "d:root()",
     "Checks that it has no parents, and gives it back. It is never needed: every variable is "
     "drawn afresh for each draw.",
     "joint.coroutine(function() sample('w', dist.normal(0, 1):root()) end)"},
    {"sharded", l_sharded, "d:sharded(layout)",
     "Adds rules to the model's own layout, which applies when a mesh is given without one.",
     "dist.normal(0, 1):over{i = 4}:sharded('i:data')"},
    {"bounded", l_bounded, "d:bounded(low, high)",
     "Restricts the support without renormalising. Either end may be nil, or depend on earlier "
     "variables.",
     "dist.normal(0, 1):bounded(0, nil):sample{draws = 5}"},
    {"ordered", l_ordered, "d:ordered(dim)",
     "Restricts the support to values that rise along the dimension, without renormalising.",
     "dist.normal(0, 1):over{k = 3}:ordered('k'):sample()"},
    {"log_prob", l_log_prob, "d:log_prob(x)",
     "The log density, as a tensor. It is summed over the dimensions of an event, :over and "
     ":ordered, and "
     "keeps the others. Outside the support it is -inf.",
     "dist.normal(0, 1):log_prob(tensor({0, 1, 2}, 'i'))"},
    {"sample", l_sample, "d:sample{seed, draws, name}",
     "A draw, which depends only on the seed. With `draws`, that many along the dimension `draw`. "
     "In a network it takes no seed, is new at each step and for each call or `name`, and a "
     "continuous draw has gradients by its parameters.",
     "dist.gamma(3, 2):sample{seed = 7, draws = 1000}:mean()"},
};

void wf_lua_add_families(lua_State *L)
{
    int *added = &wf_lua_context_of(L)->families_added;
    while (*added < wf_dist_families()->count)
        add_family(L, wf_dist_families()->rows[(*added)++]);
}

void wf_lua_open_dist(lua_State *L)
{
    wf_lua_add_families(L);
    wf_lua_add_methods(L, &wf_lua_dist_type, methods, WF_COUNT(methods));
    wf_lua_open_composites(L);
    wf_lua_open_statistics(L);
}
