/* The effects of treatments, from predictions. */
#include "ui/lua/effects.h"

#include "ui/commands/effects.h"
#include "ui/lua/feeding.h"
#include "ui/lua/modules.h"

/* The result */

static void release(void *object)
{
    wf_effects_clear(object);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    wf_effects_describe(object, text);
}

static json_t *hold_figures(lua_State *L, const wf_contrast *contrast)
{
    json_t **figures = wf_lua_hold_json(L);
    *figures = wf_contrast_json(contrast);
    if (!*figures)
        wf_lua_fail(L, "out of memory");
    return *figures;
}

static int push_arm(lua_State *L, const wf_effects *effects, int64_t arm)
{
    for (int64_t i = 0; i < effects->contrasts.count; i++) {
        if (effects->contrasts.items[i].arms[1] == arm) {
            wf_lua_push_json(L, hold_figures(L, &effects->contrasts.items[i]));
            return 1;
        }
    }
    wf_lua_expected(L, 2, "the number of an arm that was compared with the control");
}

static int get(lua_State *L)
{
    const wf_effects *effects = wf_lua_check(L, 1, &wf_lua_effects_type);
    if (lua_type(L, 2) == LUA_TNUMBER)
        return push_arm(L, effects, wf_lua_check_integer(L, 2));
    wf_suggestion suggestion = {.unknown = wf_lua_check_string(L, 2)};
    json_t *figures = hold_figures(L, effects->contrasts.items);
    const char *key;
    json_t *value;
    json_object_foreach(figures, key, value) wf_suggestion_offer(&suggestion, key);
    value = json_object_get(figures, suggestion.unknown);
    if (!value) {
        wf_error err = {0};
        wf_suggestion_fail(&suggestion, "field of effects", &err);
        wf_lua_raise(L, &err);
    }
    if (effects->contrasts.count > 1)
        wf_lua_fail(L, "several arms were compared with the control; choose one, as in e[%d].%s",
                    effects->contrasts.items->arms[1], suggestion.unknown);
    wf_lua_push_json(L, value);
    return 1;
}

static void list_fields(lua_State *L, void *object, wf_text *names)
{
    json_t *figures = hold_figures(L, ((wf_effects *)object)->contrasts.items);
    for (void *at = json_object_iter(figures); at; at = json_object_iter_next(figures, at))
        wf_text_add(names, "%s\n", json_object_iter_key(at));
}

const wf_lua_type wf_lua_effects_type = {
    .name = "table of effects",
    .size = sizeof(wf_effects),
    .release = release,
    .describe = describe,
    .get = get,
    .fields = list_fields,
    .announced = true,
};

/* The arguments */

/* Replaces the list of numbers on top of the stack. */
static void list_to_tensor(lua_State *L, const char *name, wf_tensor **held)
{
    wf_error err = {0};
    const int64_t count = (int64_t)lua_rawlen(L, -1);
    wf_tensor_unref(*held);
    *held = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"row", count}), NULL, &err);
    if (!*held)
        wf_lua_raise(L, &err);
    double *values = wf_tensor_edit(*held);
    for (int64_t i = 0; i < count; i++, lua_pop(L, 1)) {
        if (lua_rawgeti(L, -1, i + 1) != LUA_TNUMBER)
            wf_lua_fail(L, "the column '%s' has a %s in row %lld, but must hold numbers", name,
                        luaL_typename(L, -1), (long long)i + 1);
        values[i] = lua_tonumber(L, -1);
    }
    lua_pop(L, 1);
    wf_lua_push_tensor(L, *held);
}

/* From the first argument, whose values are tensors or lists. */
static const wf_bundle *hold_columns(lua_State *L)
{
    wf_bundle *columns = wf_lua_hold_bundle(L);
    wf_tensor **held = wf_lua_hold_tensor(L);
    const int count = wf_lua_push_keys(L, 1);
    for (int i = 1; i <= count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, i);
        const char *name = wf_lua_check_name(L, -1);
        if (lua_rawget(L, 1) == LUA_TTABLE)
            list_to_tensor(L, name, held);
        wf_error err = {0};
        if (!wf_bundle_put(columns, name, wf_lua_check_tensor(L, lua_gettop(L)), &err))
            wf_lua_raise(L, &err);
    }
    return columns;
}

wf_outcome_kind wf_lua_outcome_kind(lua_State *L, const char *outcome)
{
    wf_outcome_kind kind;
    wf_error err = {0};
    if (!wf_outcome_kind_named(outcome, &kind, &err))
        wf_lua_raise(L, &err);
    return kind;
}

/* `from` is NULL unless they are for a run. */
static wf_effects_options read_options(lua_State *L, const char **from)
{
    wf_effects_options asked = {.trim = WF_USUAL_TRIM};
    const char *outcome = NULL;
    const wf_lua_option options[] = {
        {"trim", WF_LUA_REAL, &asked.trim},       {"treated", WF_LUA_TEXT, &asked.treated},
        {"control", WF_LUA_TEXT, &asked.control}, {"split", WF_LUA_STRING, &asked.split},
        {"outcome", WF_LUA_STRING, &outcome},     {"from", WF_LUA_STRING, from},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options) - !from);
    asked.outcome = wf_lua_outcome_kind(L, outcome);
    return asked;
}

/* Ends a function that has tried to fill the effects on top of the stack. */
static int finish(lua_State *L, bool filled, const wf_error *err)
{
    if (!filled)
        wf_lua_raise(L, err);
    const wf_effects *effects = lua_touserdata(L, -1);
    wf_print_effect_warnings(effects);
    for (int64_t i = 0; i < effects->contrasts.count; i++)
        wf_lua_charge(L, effects->contrasts.items[i].kept * (int64_t)sizeof(double));
    return 1;
}

static int effects_of_run(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const char *from = NULL;
    const wf_effects_options options = read_options(L, &from);
    wf_effects *effects = wf_lua_new(L, &wf_lua_effects_type);
    wf_error err = {0};
    return finish(L, wf_session_effects(wf_lua_session(L), id, from, &options, effects, &err),
                  &err);
}

static int l_effects(lua_State *L)
{
    if (wf_lua_test(L, 1, &wf_lua_run_type))
        return effects_of_run(L);
    const char *path = lua_type(L, 1) == LUA_TSTRING ? wf_lua_check_string(L, 1) : NULL;
    const wf_table *table = wf_lua_test_table(L, 1);
    if (!path && !table && !lua_istable(L, 1))
        wf_lua_expected(L, 1, "a run, or predictions: a path, a data table, or columns by name");
    const wf_effects_options options = read_options(L, NULL);
    const wf_table given = {.columns = path || table ? (wf_bundle){0} : *hold_columns(L)};
    wf_effects *effects = wf_lua_new(L, &wf_lua_effects_type);
    wf_error err = {0};
    return finish(L,
                  path ? wf_effects_of_file(effects, path, &options, &err)
                       : wf_effects_of_table(effects, table ? table : &given, &options, &err),
                  &err);
}

static const wf_lua_function functions[] = {
    {"effects", l_effects,
     "effects(run or predictions, {trim, treated, control, split, outcome, from})",
     "The average effect of a treatment on all rows (ATE) and on the treated (ATT), by six "
     "estimators. A run with a causal head predicts for its own rows, or for those of the file "
     "`from`. Predictions are a file, a data table or columns by name: treatment, outcome, "
     "g, q0 and q1, or whatever else nn.dragon or nn.hydra predicts. Rows whose propensity is "
     "within `trim` (0.03) of 0 or 1 are dropped. The result prints as a table, has figures such "
     "as e.ate.aiptw.estimate and .se, and plot(e) shows how the arms overlap. With more than two "
     "arms, e[2] is arm 2 against the control.",
     "return effects{treatment = {0, 0, 1, 1}, outcome = {0, 1, 1, 1}, g = {0.3, 0.6, 0.4, 0.7},\n"
     "  q0 = {0.3, 0.6, 0.4, 0.6}, q1 = {0.6, 0.9, 0.7, 0.9}}"},
};

void wf_lua_open_effects(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
