/* The tensor object, and the two ways in which operations on it are carried out: added to the graph
 * of a model, or computed at once. */
#include <assert.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "ui/lua/internal.h"
#include "ui/lua/labels.h"

enum { WATCHED_COMPARISONS = 32 };

/* One call of wf_lua_trace. It lives on the C stack, as Lua cannot yield across that call. */
typedef struct wf_lua_tracing {
    wf_lua_model model;
    uint64_t number; /* never used again, unlike the address of a graph */
    bool nested;     /* the values of `outer` may be used */
    struct wf_lua_tracing *outer;
    /* Comparisons that nothing has used yet. One that stays so was given to `if`, to which any
     * tensor is true. */
    const wf_value *idle[WATCHED_COMPARISONS];
    int idle_count;
} tracing;

typedef struct {
    wf_tensor *tensor; /* NULL if it is traced */
    wf_value *value;   /* valid only while its tracing lasts */
    uint64_t tracing;
    wf_dim levels; /* of a traced one that is categorical */
} tensor_object;

static void note_use(tracing *t, const wf_value *value)
{
    for (int i = t->idle_count - 1; i >= 0; i--)
        if (t->idle[i] == value)
            t->idle[i] = t->idle[--t->idle_count];
}

static void watch_comparison(tracing *t, const wf_value *value)
{
    const wf_op *op = value->node->op;
    const bool compares =
        op->flags & WF_OP_ELEMENTWISE && op->flags & WF_OP_FLAT && op->inputs == 2;
    if (compares && t->idle_count < WATCHED_COMPARISONS)
        t->idle[t->idle_count++] = value;
}

/* The value of a traced tensor, for use in the graph of `user`, which may be NULL. */
static wf_value *traced_value(lua_State *L, const tensor_object *x, tracing *user)
{
    for (tracing *t = user; t; t = t->nested ? t->outer : NULL) {
        if (t->number == x->tracing) {
            note_use(t, x->value);
            return x->value;
        }
    }
    wf_lua_fail(L, "this tensor was made inside a model's or a scan's function, and has no "
                   "meaning outside that call; return it from the function instead, or pass it to "
                   "an inner one as an argument");
}

static tracing *tracing_of(lua_State *L, const wf_graph *g)
{
    tracing *t = wf_lua_context_of(L)->tracing;
    while (t && t->model.graph != g)
        t = t->outer;
    return t;
}

/* The object */

static void release(void *object)
{
    wf_tensor_unref(((tensor_object *)object)->tensor);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    const tensor_object *x = object;
    if (x->tensor) {
        wf_tensor_describe(text, x->tensor);
        return;
    }
    const tracing *t = wf_lua_context_of(L)->tracing;
    while (t && t->number != x->tracing)
        t = t->outer;
    if (t)
        wf_text_add(text, "tensor %s %s, traced", wf_shape_text(&x->value->shape).text,
                    wf_dtype_name(x->value->dtype));
    else
        wf_text_add(text, "tensor, traced in a function that has ended");
}

static void list_dims(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_tensor *t = ((tensor_object *)object)->tensor;
    for (int d = 0; t && d < wf_tensor_shape(t)->rank; d++)
        wf_text_add(names, "%s\n", wf_tensor_shape(t)->dims[d].name);
}

static int refuse_position(lua_State *L)
{
    if (lua_type(L, 2) == LUA_TSTRING)
        return 0;
    wf_lua_fail(L,
                "a tensor is indexed by dimension, as in x:at{row = 2}; x:totable() gives lists");
}

const wf_lua_type wf_lua_tensor_type = {
    .name = "tensor",
    .size = sizeof(tensor_object),
    .release = release,
    .describe = describe,
    .get = refuse_position,
    .labels = list_dims,
};

void wf_lua_push_tensor(lua_State *L, wf_tensor *t)
{
    tensor_object *x = wf_lua_new(L, &wf_lua_tensor_type);
    x->tensor = wf_tensor_ref(t);
    wf_lua_charge(L, wf_tensor_bytes(t));
}

void wf_lua_push_bundle(lua_State *L, const wf_bundle *bundle)
{
    lua_createtable(L, 0, (int)bundle->count);
    for (int64_t i = 0; i < bundle->count; i++) {
        wf_lua_push_tensor(L, bundle->items[i].tensor);
        lua_setfield(L, -2, bundle->items[i].name);
    }
}

bool wf_lua_is_operand(lua_State *L, int index)
{
    return lua_type(L, index) == LUA_TNUMBER || wf_lua_test(L, index, &wf_lua_tensor_type);
}

bool wf_lua_is_traced(lua_State *L, int index)
{
    const tensor_object *x = wf_lua_test(L, index, &wf_lua_tensor_type);
    return x && !x->tensor;
}

/* NULL for a number. */
static const tensor_object *check_object(lua_State *L, int index)
{
    if (!wf_lua_is_operand(L, index))
        wf_lua_expected(L, index, "a tensor or a number");
    return lua_touserdata(L, index);
}

const wf_shape *wf_lua_check_operand(lua_State *L, int index, wf_dtype *dtype)
{
    static const wf_value number = {.dtype = WF_FLOAT64};
    const tensor_object *x = check_object(L, index);
    const wf_value *value = &number;
    if (x && !x->tensor)
        value = traced_value(L, x, wf_lua_context_of(L)->tracing);
    const bool has_values = x && x->tensor;
    if (dtype)
        *dtype = has_values ? wf_tensor_dtype(x->tensor) : value->dtype;
    return has_values ? wf_tensor_shape(x->tensor) : &value->shape;
}

wf_tensor *wf_lua_check_tensor(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    const tensor_object *given = check_object(L, index);
    if (given && given->tensor)
        return given->tensor;
    if (given) {
        traced_value(L, given, wf_lua_context_of(L)->tracing);
        wf_lua_fail(L, "this tensor has no values yet, as the function is only being traced; use "
                       "tensor operations, and where(condition, a, b) in place of `if`");
    }
    wf_error err = {0};
    tensor_object *x = wf_lua_new(L, &wf_lua_tensor_type);
    x->tensor = wf_tensor_scalar(WF_FLOAT64, lua_tonumber(L, index), &err);
    if (!x->tensor)
        wf_lua_raise(L, &err);
    lua_replace(L, index);
    return x->tensor;
}

wf_bundle *wf_lua_check_bundle(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    if (!lua_istable(L, index))
        wf_lua_expected(L, index, "a table of tensors by name");
    wf_bundle *bundle = wf_lua_hold_bundle(L);
    wf_error err = {0};
    const int count = wf_lua_push_keys(L, index);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        const char *name = wf_lua_check_name(L, -1);
        lua_rawget(L, index);
        if (!wf_lua_is_operand(L, -1))
            wf_lua_expected(L, -1, wf_format("a tensor or a number for '%s'", name).text);
        if (!wf_bundle_put(bundle, name, wf_lua_check_tensor(L, -1), &err))
            wf_lua_raise(L, &err);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return bundle;
}

/* Tracing */

static void trace(lua_State *L, tracing *t, lua_CFunction body, int argument_count,
                  int result_count)
{
    wf_lua_context *context = wf_lua_context_of(L);
    luaL_checkstack(L, 1, "tracing");
    lua_pushcfunction(L, body);
    lua_insert(L, -argument_count - 1);
    const char *scope = wf_graph_scope(t->model.graph, "");
    t->number = ++context->trace_count;
    t->outer = context->tracing;
    context->tracing = t;
    const int status = lua_pcall(L, argument_count, result_count, 0);
    context->tracing = t->outer;
    wf_graph_scope(t->model.graph, scope);
    if (status != LUA_OK)
        lua_error(L);
    if (t->idle_count > 0)
        wf_lua_fail(L,
                    "the comparison at %s is never used. If it went to `if`, `and` or `or`: those "
                    "take any tensor as true, so write where(condition, a, b)",
                    t->idle[0]->node->scope);
}

void wf_lua_trace(lua_State *L, const wf_lua_model *model, lua_CFunction body, int argument_count,
                  int result_count)
{
    trace(L, &(tracing){.model = *model}, body, argument_count, result_count);
}

void wf_lua_trace_nested(lua_State *L, wf_graph *g, lua_CFunction body, int argument_count,
                         int result_count)
{
    const tracing *outer = wf_lua_context_of(L)->tracing;
    tracing t = {.model = outer ? outer->model : (wf_lua_model){.kind = ""}, .nested = true};
    t.model.graph = g;
    trace(L, &t, body, argument_count, result_count);
}

void *wf_lua_model_context(lua_State *L, const char *kind)
{
    const tracing *t = wf_lua_context_of(L)->tracing;
    return t && wf_same(t->model.kind, kind) ? t->model.context : NULL;
}

wf_graph *wf_lua_graph(lua_State *L)
{
    const tracing *t = wf_lua_context_of(L)->tracing;
    if (!t)
        return NULL;
    wf_error err = {0};
    const char *line = wf_intern(wf_lua_position(L).text, &err);
    if (!line)
        wf_lua_raise(L, &err);
    wf_graph_scope(t->model.graph, line);
    return t->model.graph;
}

void wf_lua_check_graph(lua_State *L, wf_graph *g)
{
    wf_error err = {0};
    if (wf_graph_check(g, &err))
        return;
    wf_graph_recover(g);
    wf_lua_raise(L, &err);
}

wf_value *wf_lua_check_value(lua_State *L, wf_graph *g, int index)
{
    const tensor_object *x = check_object(L, index);
    if (x && !x->tensor)
        return traced_value(L, x, tracing_of(L, g));
    wf_value *constant = x ? wf_constant(g, x->tensor) : wf_scalar(g, lua_tonumber(L, index));
    /* Tensors at the prompt are float64, and must not widen a network that is not. */
    if (constant && constant->dtype == WF_FLOAT64)
        constant = wf_cast(g, constant, wf_graph_real(g));
    wf_lua_check_graph(L, g);
    return constant;
}

void wf_lua_push_value(lua_State *L, wf_value *value)
{
    tracing *t = wf_lua_context_of(L)->tracing;
    assert(t);
    wf_lua_check_graph(L, t->model.graph);
    assert(value);
    /* A value of an outer graph lasts for as long as that graph is being built. */
    tracing *owner = tracing_of(L, value->node->graph);
    watch_comparison(owner ? owner : t, value);
    tensor_object *x = wf_lua_new(L, &wf_lua_tensor_type);
    *x = (tensor_object){.value = value, .tracing = (owner ? owner : t)->number};
}

const wf_dim *wf_lua_levels_of(lua_State *L, int index)
{
    const tensor_object *x = wf_lua_test(L, index, &wf_lua_tensor_type);
    if (x && x->tensor)
        return wf_tensor_levels(x->tensor);
    return x && x->levels.name ? &x->levels : NULL;
}

void wf_lua_set_levels(lua_State *L, const wf_dim *levels)
{
    tensor_object *x = wf_lua_check(L, -1, &wf_lua_tensor_type);
    if (x->tensor)
        wf_tensor_set_levels(x->tensor, levels);
    else if (levels && wf_dim_labels(levels))
        x->levels = *levels;
}

/* Operations */

static void release_graph(void *memory)
{
    wf_graph_free(*(wf_graph **)memory);
}

wf_graph *wf_lua_hold_graph(lua_State *L)
{
    wf_graph **g = wf_lua_hold(L, sizeof *g, release_graph);
    wf_error err = {0};
    *g = wf_graph_new(WF_FLOAT64, &err);
    if (!*g)
        wf_lua_raise(L, &err);
    return *g;
}

wf_graph *wf_lua_begin_op(lua_State *L)
{
    for (int i = 1; i <= lua_gettop(L); i++) {
        if (wf_lua_is_traced(L, i)) {
            traced_value(L, lua_touserdata(L, i), wf_lua_context_of(L)->tracing);
            return wf_lua_graph(L);
        }
    }
    return wf_lua_hold_graph(L);
}

typedef struct {
    int count;
    wf_tensor *items[];
} results;

static void release_results(void *memory)
{
    const results *computed = memory;
    for (int i = 0; i < computed->count; i++)
        wf_tensor_unref(computed->items[i]);
}

void wf_lua_push_results(lua_State *L, wf_graph *g, wf_value *const *values, int count)
{
    wf_lua_check_graph(L, g);
    luaL_checkstack(L, count + LUA_MINSTACK, "too many results");
    if (tracing_of(L, g)) {
        for (int i = 0; i < count; i++)
            wf_lua_push_value(L, values[i]);
        return;
    }
    results *computed =
        wf_lua_hold(L, sizeof *computed + (size_t)count * sizeof(wf_tensor *), release_results);
    const wf_request request = {.graph = g, .outputs = values, .output_count = count};
    wf_error err = {0};
    if (!wf_evaluate(&request, NULL, NULL, (wf_key){0}, computed->items, &err))
        wf_lua_raise(L, &err);
    computed->count = count;
    for (int i = 0; i < count; i++)
        wf_lua_push_tensor(L, computed->items[i]);
}

int wf_lua_end_op(lua_State *L, wf_graph *g, wf_value *result)
{
    wf_lua_push_results(L, g, &result, 1);
    return 1;
}
