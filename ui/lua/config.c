/* A model's settings, as an object whose fields are checked when they are assigned. */
#include "ui/lua/config.h"

#include "src/models/train.h"
#include "src/optim/optimizer.h"
#include "ui/commands/tuned.h"
#include "ui/commands/wrap.h"
#include "ui/lua/modules.h"
#include "ui/lua/tuning.h"

static void release(void *object)
{
    wf_config_free(*(wf_config **)object);
}

/* Settings that have no effect are left out, unless they were changed. */
static void add_group(wf_text *text, const wf_config *config, const char *group)
{
    wf_text words = {0};
    for (int i = 0; i < wf_config_count(config); i++) {
        const bool changed = wf_config_changed(config, i);
        if (wf_same(wf_config_group(config, i), group) &&
            (changed || wf_config_has_effect(config, i)))
            wf_text_add(&words, "%s%s=%s ", changed ? "*" : "", wf_config_setting(config, i)->name,
                        wf_config_text(config, i).text);
    }
    wf_text_add(text, "\n%s", group);
    wf_text_add_wrapped(text, wf_text_string(&words));
    wf_text_clear(&words);
}

/* With the sizes that its checkpoint decides, if that can be read. */
static const wf_config *hold_settled(lua_State *L, const wf_config *config)
{
    wf_config **settled = wf_lua_hold(L, sizeof *settled, release);
    wf_error unsettled;
    *settled = wf_model_settle(config, NULL, NULL, &unsettled);
    return *settled ? *settled : config;
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    const wf_config *config = hold_settled(L, *(wf_config **)object);
    wf_error err = {0};
    const int64_t parameters = wf_train_parameter_count(config, &err);
    wf_text_add(text, "config %s: ", wf_config_name(config));
    if (parameters < 0)
        wf_text_add(text, "makes no model as it stands: %s", err.message);
    else
        wf_text_add(text, "%s parameters", wf_format_count(parameters).text);
    bool changed = false;
    for (int i = 0; i < wf_config_count(config); i++) {
        const char *group = wf_config_group(config, i);
        if (i == 0 || !wf_same(group, wf_config_group(config, i - 1)))
            add_group(text, config, group);
        changed |= wf_config_changed(config, i);
    }
    if (changed)
        wf_text_add(text, "\n* changed from the preset");
}

static void list_settings(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_config *config = *(wf_config **)object;
    for (int i = 0; i < wf_config_count(config); i++)
        wf_text_add(names, "%s\n", wf_config_setting(config, i)->name);
}

static int get_setting(lua_State *L);
static int set_setting(lua_State *L);

static const wf_lua_type config_type = {
    .name = "config",
    .size = sizeof(wf_config *),
    .release = release,
    .describe = describe,
    .get = get_setting,
    .set = set_setting,
    .fields = list_settings,
    .announced = true,
};

wf_config **wf_lua_new_config(lua_State *L)
{
    return wf_lua_new(L, &config_type);
}

const wf_config *wf_lua_test_config(lua_State *L, int index)
{
    wf_config **config = wf_lua_test(L, index, &config_type);
    return config ? *config : NULL;
}

static wf_config *check_self(lua_State *L)
{
    return *(wf_config **)wf_lua_check(L, 1, &config_type);
}

static wf_config *push_preset(lua_State *L, const char *name)
{
    wf_config **config = wf_lua_new_config(L);
    wf_error err = {0};
    *config = wf_preset_config(name, &err);
    if (!*config)
        wf_lua_raise(L, &err);
    return *config;
}

const wf_config *wf_lua_check_config(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TSTRING) {
        push_preset(L, wf_lua_check_string(L, index));
        lua_replace(L, index);
    }
    wf_config **config = wf_lua_test(L, index, &config_type);
    if (!config)
        wf_lua_expected(L, index, "a config, or the name of a preset");
    return *config;
}

static int get_setting(lua_State *L)
{
    const wf_config *config = check_self(L);
    wf_error err = {0};
    const int index = wf_config_find(config, wf_lua_check_name(L, 2), &err);
    if (index < 0)
        wf_lua_raise(L, &err);
    json_t **value = wf_lua_hold_json(L);
    *value = wf_config_value(hold_settled(L, config), index);
    wf_lua_push_json(L, *value);
    return 1;
}

static int set_setting(lua_State *L)
{
    wf_config *config = check_self(L);
    wf_lua_assign(L, config, wf_lua_check_name(L, 2), 3);
    return 0;
}

static void change(lua_State *L, wf_config *config, int index)
{
    wf_error err = {0};
    bool ok;
    if (lua_istable(L, index)) {
        wf_lua_take_origin(L, config, index);
        ok = wf_lua_push_keys(L, index) == 0 ||
             wf_config_load(config, wf_lua_check_json(L, index), &err);
    } else {
        ok = wf_config_set(config, wf_lua_check_string(L, index), &err) &&
             wf_session_find_origin(wf_lua_session(L), config, &err);
    }
    if (!ok)
        wf_lua_raise(L, &err);
}

/* From "a=1,b=2" or {a = 1, b = 2}, to the first argument. They are made in a copy, which takes its
 * place only if all are good. */
static void apply_settings(lua_State *L, int index)
{
    if (lua_type(L, index) != LUA_TSTRING && !lua_istable(L, index))
        wf_lua_expected(L, index, "settings, as \"name=value,...\" or {name = value}");
    wf_config **own = wf_lua_check(L, 1, &config_type);
    wf_config **draft = wf_lua_hold(L, sizeof *draft, release);
    wf_error err = {0};
    *draft = wf_config_copy(*own, &err);
    if (!*draft)
        wf_lua_raise(L, &err);
    change(L, *draft, index);
    wf_config *changed = *draft;
    *draft = *own;
    *own = changed;
}

static _Noreturn void ask_for_preset(lua_State *L)
{
    wf_error names = {0};
    const wf_registry *presets = wf_presets();
    for (int i = 0; i < presets->count; i++)
        wf_error_append(&names, "%s%s", i ? ", " : "", ((const wf_preset *)presets->rows[i])->name);
    wf_lua_expected(L, 1, wf_format("the name of a preset (%s)", names.message).text);
}

static int l_config(lua_State *L)
{
    if (lua_type(L, 1) != LUA_TSTRING && !wf_lua_is_pretrained(L, 1))
        ask_for_preset(L);
    wf_lua_check_at_most(L, 2);
    lua_settop(L, 2);
    if (wf_lua_is_pretrained(L, 1))
        wf_lua_config_for_model(L, 1, 0, 2);
    wf_lua_check_config(L, 1);
    if (!lua_isnil(L, 2))
        apply_settings(L, 2);
    lua_pushvalue(L, 1);
    return 1;
}

static int l_set(lua_State *L)
{
    check_self(L);
    wf_lua_check_at_most(L, 2);
    apply_settings(L, 2);
    lua_pushvalue(L, 1);
    return 1;
}

static int l_copy(lua_State *L)
{
    const wf_config *original = check_self(L);
    wf_lua_check_at_most(L, 1);
    wf_config **copy = wf_lua_new_config(L);
    wf_error err = {0};
    *copy = wf_config_copy(original, &err);
    if (!*copy)
        wf_lua_raise(L, &err);
    return 1;
}

static int l_totable(lua_State *L)
{
    const wf_config *config = check_self(L);
    wf_lua_check_at_most(L, 1);
    json_t **saved = wf_lua_hold_json(L);
    wf_error err = {0};
    *saved = wf_config_save(hold_settled(L, config), &err);
    if (!*saved)
        wf_lua_raise(L, &err);
    wf_lua_push_json(L, *saved);
    return 1;
}

static int l_parameters(lua_State *L)
{
    const wf_config *config = check_self(L);
    wf_lua_check_at_most(L, 1);
    wf_error err = {0};
    const int64_t count = wf_train_parameter_count(config, &err);
    if (count < 0)
        wf_lua_raise(L, &err);
    lua_pushinteger(L, count);
    return 1;
}

static int l_mimic(lua_State *L)
{
    wf_config *config = check_self(L);
    wf_lua_check_at_most(L, 1);
    wf_error err = {0};
    if (!wf_mimic_adam_with_adafactor(config, &err))
        wf_lua_raise(L, &err);
    return 1;
}

static const wf_lua_function functions[] = {
    {"config", l_config, "config(preset, settings)",
     "The settings of a preset, with any changes as cfg:set takes them. Each is a field, which is "
     "checked when it is assigned. For a pretrained model in place of the preset, they are those "
     "that train it further, or by the preset that `objective` names.",
     "local cfg = config('moe_tiny')\ncfg.num_experts = 4\nreturn cfg"},
    {"mimic_adam_with_adafactor", l_mimic, "mimic_adam_with_adafactor(cfg)",
     "Changes the config's Adam for an Adafactor with its betas and rates, and with no factoring, "
     "scaling or clipping. Gives cfg.",
     "mimic_adam_with_adafactor(config('moe_tiny')).optimizer"},
};

static const wf_lua_function methods[] = {
    {"set", l_set, "cfg:set(settings)",
     "Changes several settings, all or none, from \"name=value,...\" or {name = value}. Gives cfg.",
     "config('moe_tiny'):set('hidden_size=64,learning_rate=1e-3')"},
    {"copy", l_copy, "cfg:copy()", "A config that can be changed without changing this one.",
     "config('moe_tiny'):copy():set{num_experts = 4}"},
    {"totable", l_totable, "cfg:totable()", "Every setting by name.",
     "config('moe_tiny'):totable()"},
    {"parameters", l_parameters, "cfg:parameters()", "How many numbers the model learns.",
     "config('moe_tiny'):parameters()"},
};

void wf_lua_open_config(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &config_type, methods, WF_COUNT(methods));
}
