/* The joint object, and writing a model in the coroutine style. */
#include "ui/lua/joint.h"

#include "ui/lua/modules.h"

static void release(void *object)
{
    wf_joint_free(*(wf_joint **)object);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    wf_joint_describe(*(wf_joint **)object, text);
}

static void list_variables(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    int count = 0;
    const wf_component *components = wf_joint_components(*(wf_joint **)object, &count);
    for (int i = 0; i < count; i++) {
        if (components[i].role == WF_COMPONENT_VARIABLE)
            wf_text_add(names, "%s\n", components[i].name);
    }
}

const wf_lua_type wf_lua_joint_type = {
    .name = "joint model",
    .size = sizeof(wf_joint *),
    .release = release,
    .describe = describe,
    .labels = list_variables,
    .announced = true,
};

wf_joint *wf_lua_push_joint(lua_State *L)
{
    wf_joint **joint = wf_lua_new(L, &wf_lua_joint_type);
    wf_error err = {0};
    *joint = wf_joint_new(WF_FLOAT64, &err);
    if (!*joint)
        wf_lua_raise(L, &err);
    return *joint;
}

wf_joint *wf_lua_check_joint(lua_State *L, int index)
{
    return *(wf_joint **)wf_lua_check(L, index, &wf_lua_joint_type);
}

static int l_given(lua_State *L)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    wf_lua_check_at_most(L, 2);
    const wf_bundle *values = wf_lua_check_bundle(L, 2);
    wf_joint **given = wf_lua_new(L, &wf_lua_joint_type);
    wf_error err = {0};
    *given = wf_joint_given(joint, values, &err);
    if (!*given)
        wf_lua_raise(L, &err);
    return 1;
}

/* The coroutine style */

/* The kind of model that it traces. The context is the wf_joint. */
static const char coroutine_kind[] = "joint";

static int call_model(lua_State *L)
{
    lua_call(L, 0, 0);
    return 0;
}

static int l_coroutine(lua_State *L)
{
    if (!lua_isfunction(L, 1))
        wf_lua_expected(L, 1, "a function that calls sample(name, distribution)");
    wf_lua_check_at_most(L, 1);
    wf_joint *joint = wf_lua_push_joint(L);
    lua_pushvalue(L, 1);
    wf_lua_trace(L, &(wf_lua_model){wf_joint_graph(joint), coroutine_kind, joint}, call_model, 1,
                 0);
    return 1;
}

wf_joint *wf_lua_check_writing(lua_State *L)
{
    const char *name = wf_lua_row(L)->name;
    wf_joint *joint = wf_lua_model_context(L, coroutine_kind);
    if (!joint)
        wf_lua_fail(L,
                    "%s adds to a model, so it belongs inside joint.coroutine(function() ... end)",
                    name);
    if (wf_lua_graph(L) != wf_joint_graph(joint))
        wf_lua_fail(L,
                    "%s cannot be used inside scan's function; declare variables before the scan, "
                    "and use its results after it",
                    name);
    return joint;
}

static int l_sample(lua_State *L)
{
    wf_joint *joint = wf_lua_check_writing(L);
    const bool named = !wf_lua_is_dist(L, 1);
    const char *name = named ? wf_lua_check_name(L, 1) : NULL;
    const int index = named ? 2 : 1;
    if (!wf_lua_is_dist(L, index))
        wf_lua_expected(L, index, wf_format("a distribution for '%s'", name).text);
    wf_lua_check_at_most(L, index);
    const wf_dist dist = wf_lua_check_dist(L, wf_joint_graph(joint), index);
    wf_error err = {0};
    wf_value *value = wf_joint_variable(joint, name, &dist, &err);
    if (!value)
        wf_lua_raise(L, &err);
    wf_lua_push_value(L, value);
    return 1;
}

/* Adds the arguments (name, x), and returns x. */
static int add_value(lua_State *L, bool (*add)(wf_joint *, const char *, wf_value *, wf_error *))
{
    wf_joint *joint = wf_lua_check_writing(L);
    const char *name = wf_lua_check_name(L, 1);
    wf_value *value = wf_lua_check_value(L, wf_joint_graph(joint), 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (!add(joint, name, value, &err))
        wf_lua_raise(L, &err);
    lua_settop(L, 2);
    return 1;
}

static int l_derived(lua_State *L)
{
    return add_value(L, wf_joint_derived);
}

static int l_factor(lua_State *L)
{
    return add_value(L, wf_joint_factor);
}

static const wf_lua_function functions[] = {
    {"joint.coroutine", l_coroutine, "joint.coroutine(function)",
     "A joint model from a function that calls sample, derived and factor. It is called once, on "
     "tensors that have no values yet.",
     "joint.coroutine(function()\n"
     "  local w = sample('w', dist.normal(0, 1))\n"
     "  sample('x', dist.normal(w, 1):over{i = 3})\n"
     "end)"},
    {"sample", l_sample, "sample(name, distribution)",
     "Inside joint.coroutine: declares a variable, and gives its value.",
     "joint.coroutine(function() sample('rate', dist.gamma(2, 1)) end)"},
    {"derived", l_derived, "derived(name, x)",
     "Inside joint.coroutine: reports x along with the variables, and gives it back.",
     "joint.coroutine(function() derived('odds', sample('l', dist.normal(0, 1)):exp()) end)"},
    {"factor", l_factor, "factor(name, x)",
     "Inside joint.coroutine: adds the sum of x to the log density. Forward draws ignore it.",
     "joint.coroutine(function() factor('well', -sample('x', dist.flat()) ^ 4) end)"},
};

static const wf_lua_function methods[] = {
    {"given", l_given, "m:given{name = value}",
     "A new model in which these variables are observed.",
     WF_LUA_EXAMPLE_JOINT "return m:given{x = tensor({1, 2, 4}, 'i')}"},
};

void wf_lua_open_joint(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_joint_type, methods, WF_COUNT(methods));
}
