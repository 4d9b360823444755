/* upcycle(model): a pretrained model with experts. */
#include <assert.h>
#include <inttypes.h>

#include "src/models/pretrained/upcycle.h"
#include "ui/lua/config.h"
#include "ui/lua/modules.h"
#include "ui/lua/pretrained.h"

enum { MODEL = 1, OPTIONS, MOST_SETTINGS = 40 };

static void assign(lua_State *L, wf_config *config, const char *name, int index)
{
    wf_error err = {0};
    if (wf_config_named(config, wf_config_find(config, name, &err)))
        wf_lua_fail(L, "%s is given twice, under two names; keep one of them", name);
    if (!wf_config_assign_json(config, name, wf_lua_check_json(L, index), &err))
        wf_lua_raise(L, &err);
}

/* Pushes the layer_pattern for a list of layers, which count from 1. */
static int push_pattern(lua_State *L, int list, int64_t layers)
{
    if (!wf_lua_is_list(L, list))
        wf_lua_expected(L, list, "layers as a list such as {2, 4}, or a pattern such as 'de'");
    char *pattern = wf_lua_hold(L, (size_t)layers, NULL);
    memset(pattern, 'd', (size_t)layers);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, list); i++) {
        lua_rawgeti(L, list, i);
        const int64_t layer = wf_lua_check_integer(L, -1);
        if (layer < 1 || layer > layers)
            wf_lua_fail(L, "there is no layer %" PRId64 "; they count from 1 to %" PRId64, layer,
                        layers);
        pattern[layer - 1] = 'e';
        lua_pop(L, 1);
    }
    lua_pushlstring(L, pattern, (size_t)layers);
    return lua_gettop(L);
}

static void check_effects(lua_State *L, const wf_config *config)
{
    if (wf_config_integer(config, "num_experts") == 0)
        wf_lua_fail(L, "say how many experts each layer gets, as in {num_experts = 4}");
    for (int i = 0; i < wf_config_count(config); i++)
        if (wf_config_named(config, i) && !wf_config_has_effect(config, i))
            wf_lua_fail(L, "%s has no effect unless %s", wf_config_setting(config, i)->name,
                        wf_config_setting(config, i)->needs->text);
}

static int l_upcycle(lua_State *L)
{
    const wf_pretrained *dense = wf_lua_check_pretrained(L, MODEL);
    wf_lua_check_at_most(L, OPTIONS);
    lua_settop(L, OPTIONS);
    wf_config **config = wf_lua_new_config(L);
    wf_error err = {0};
    *config = wf_upcycling_new(&err);
    if (!*config)
        wf_lua_raise(L, &err);

    const char *mesh = NULL;
    const char *layout = NULL;
    int top_k = 0;
    int layers = 0;
    int given[MOST_SETTINGS] = {0};
    enum { OWN = 4 };
    wf_lua_option options[OWN + MOST_SETTINGS] = {
        {"mesh", WF_LUA_STRING, &mesh},
        {"layout", WF_LUA_STRING, &layout},
        {"top_k", WF_LUA_ANY, &top_k},
        {"layers", WF_LUA_ANY, &layers},
    };
    const int count = wf_config_count(*config);
    assert(count <= MOST_SETTINGS);
    for (int i = 0; i < count; i++)
        options[OWN + i] =
            (wf_lua_option){wf_config_setting(*config, i)->name, WF_LUA_ANY, &given[i]};
    lua_pushvalue(L, OPTIONS); /* Options must be the last value. */
    wf_lua_read_options(L, lua_gettop(L), options, OWN + count);
    for (int i = 0; i < count; i++)
        if (given[i])
            assign(L, *config, options[OWN + i].name, given[i]);
    if (top_k)
        assign(L, *config, "moe_k", top_k);
    if (layers && lua_type(L, layers) != LUA_TSTRING)
        layers = push_pattern(L, layers, wf_pretrained_folder(dense)->sizes.layers);
    if (layers)
        assign(L, *config, "layer_pattern", layers);
    check_effects(L, *config);

    wf_pretrained **model = wf_lua_new(L, &wf_lua_pretrained_type);
    *model = wf_pretrained_upcycle(dense, *config, mesh, layout, &err);
    if (!*model)
        wf_lua_raise(L, &err);
    wf_lua_charge(L, wf_pretrained_parameters(*model) * (int64_t)sizeof(float));
    return 1;
}

static const wf_lua_function functions[] = {
    {"upcycle", l_upcycle, "upcycle(m, {num_experts, moe_k, layers, router, mesh, layout})",
     "A new pretrained model whose feed-forward layers are experts. Each is a copy of its layer, "
     "so "
     "the model gives what `m` does until it is trained. `layers` lists those to change, from 1, "
     "or "
     "is a pattern such as 'de'. Other settings of experts can be options too.",
     WF_LUA_EXAMPLE_BERT "return upcycle(m, {num_experts = 4, moe_k = 2})"},
};

void wf_lua_open_upcycling(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
