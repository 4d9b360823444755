/* Feed-forward blocks, and mixtures of them. */
#include <assert.h>

#include "src/models/expert_layers.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* Of the hidden units to the features, unless `d_ff` is given. */
enum { USUAL_WIDENING = 4, MOST_SETTINGS = 32 };

/* The options of a block. */
typedef struct {
    const char *from;
    int64_t d_ff;
    const char *activation;
    bool bias;
    double dropout;
    int mask;
} block_options;

enum { BLOCK_OPTIONS = 6 };

static void list_block_options(block_options *given, wf_lua_option options[BLOCK_OPTIONS])
{
    *given = (block_options){.activation = "gelu", .bias = true};
    options[0] = (wf_lua_option){"from", WF_LUA_STRING, &given->from};
    options[1] = (wf_lua_option){"d_ff", WF_LUA_POSITIVE, &given->d_ff};
    options[2] = (wf_lua_option){"activation", WF_LUA_STRING, &given->activation};
    options[3] = (wf_lua_option){"bias", WF_LUA_BOOLEAN, &given->bias};
    options[4] = (wf_lua_option){"dropout", WF_LUA_REAL, &given->dropout};
    options[5] = (wf_lua_option){"mask", WF_LUA_ANY, &given->mask};
}

static wf_feed_forward_spec read_block(lua_State *L, wf_lua_layer *layer, const wf_value *x,
                                       const block_options *given)
{
    const wf_dim width = wf_lua_layer_dim(L, layer, x, given->from);
    const wf_activation *activation = wf_lua_layer_activation(L, layer, given->activation, true);
    const wf_dense_spec draws = wf_lua_layer_draws(L, layer);
    return (wf_feed_forward_spec){
        .width = width.name,
        .hidden = {"d_ff", given->d_ff ? given->d_ff : USUAL_WIDENING * width.size},
        .activation = activation->apply,
        .bias = given->bias,
        .output_gain = draws.gain,
        .gated = activation->gated,
        .dropout = wf_lua_layer_dropout(L, layer, given->dropout),
        .glorot = draws.glorot,
        .truncated = draws.truncated,
    };
}

/* 1 for each real token, or NULL if all are. */
static wf_value *read_mask(lua_State *L, const wf_lua_layer *layer, int index, const wf_value *x,
                           const char *width)
{
    if (!index)
        return NULL;
    wf_graph *g = layer->g;
    wf_value *mask = wf_lua_layer_value(L, layer, index);
    const wf_shape tokens = wf_shape_without(&x->shape, WF_NAMES(width));
    if (!wf_shape_covers(&tokens, &mask->shape))
        wf_lua_layer_fail(L, layer, "the mask is %s, but must be over the tokens %s",
                          wf_shape_text(&mask->shape).text, wf_shape_text(&tokens).text);
    return wf_broadcast(g, wf_gt(g, mask, wf_scalar(g, 0)), &tokens);
}

static int l_feed_forward(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    block_options given;
    wf_lua_option options[BLOCK_OPTIONS];
    list_block_options(&given, options);
    wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, BLOCK_OPTIONS - 1);
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    wf_feed_forward_spec spec = read_block(L, &layer, x, &given);
    spec.site = wf_network_site(layer.net, layer.name);
    return wf_lua_end_layer(L, &layer, wf_nn_feed_forward(layer.g, layer.name, x, NULL, &spec));
}

/* Experts */

static void release_config(void *memory)
{
    wf_config_free(*(wf_config **)memory);
}

/* `given` has the stack index of each setting's option, or 0. */
static const wf_config *read_settings(lua_State *L, const wf_lua_layer *layer, const int *given)
{
    static const wf_settings *const tables[] = {&wf_expert_settings};
    wf_config **config = wf_lua_hold(L, sizeof *config, release_config);
    wf_error err = {0};
    *config = wf_config_new("experts", tables, 1, "num_experts=8", &err);
    bool ok = *config != NULL;
    for (int i = 0; ok && i < wf_expert_settings.count; i++)
        ok = !given[i] || wf_config_assign_json(*config, wf_expert_settings.rows[i].name,
                                                wf_lua_check_json(L, given[i]), &err);
    if (!ok)
        wf_lua_layer_fail(L, layer, "%s", err.message);
    if (!wf_has_experts(*config))
        wf_lua_layer_fail(L, layer, "num_experts must be 1 or more; or use nn.feed_forward");
    for (int i = 0; i < wf_expert_settings.count; i++)
        if (given[i] && !wf_config_has_effect(*config, i))
            wf_lua_layer_fail(L, layer, "%s has no effect unless %s",
                              wf_expert_settings.rows[i].name,
                              wf_expert_settings.rows[i].needs->text);
    return *config;
}

static int l_experts(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    block_options given;
    int settings[MOST_SETTINGS] = {0};
    wf_lua_option options[BLOCK_OPTIONS + MOST_SETTINGS];
    list_block_options(&given, options);
    assert(wf_expert_settings.count <= MOST_SETTINGS);
    for (int i = 0; i < wf_expert_settings.count; i++)
        options[BLOCK_OPTIONS + i] =
            (wf_lua_option){wf_expert_settings.rows[i].name, WF_LUA_ANY, &settings[i]};
    wf_lua_layer layer =
        wf_lua_begin_layer(L, 3, options, BLOCK_OPTIONS + wf_expert_settings.count);
    wf_graph *g = layer.g;
    if (g != wf_network_graph(layer.net))
        wf_lua_layer_fail(L, &layer, "experts balance the whole batch, so use them outside a scan");
    if (!wf_same(wf_network_site(layer.net, layer.name), layer.name))
        wf_lua_layer_fail(L, &layer, "experts are applied once; stack their inputs to share them");
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    wf_expert_site site = {.causal = true, .block = read_block(L, &layer, x, &given)};
    x = wf_move_last(g, x, site.block.width);
    if (!x || x->shape.rank < 2)
        wf_lua_layer_fail(L, &layer, "its input must have tokens besides their features");
    site.length = x->shape.dims[x->shape.rank - 2].name;
    site.real = read_mask(L, &layer, given.mask, x, site.block.width);
    luaL_checkstack(L, MOST_SETTINGS + LUA_MINSTACK, NULL);
    wf_expert_layers experts = {g, read_settings(L, &layer, settings), layer.training};
    wf_value *y = wf_expert_layer(&experts, wf_format("%s/experts", layer.name).text, x, &site);
    wf_value *loss = wf_expert_penalty(&experts);
    if (loss)
        wf_network_extra_loss(layer.net, NULL, loss);
    return wf_lua_end_layer(L, &layer, y);
}

#define CLASSIFY(call)                     \
    WF_LUA_EXAMPLE_NETWORK(                \
        "  local h = batch.x + " call "\n" \
        "  return nn.cross_entropy(nn.dense('class', h, {to = 3}), batch.label)")

static const wf_lua_function functions[] = {
    {"nn.feed_forward", l_feed_forward,
     "nn.feed_forward(name, x, {d_ff, activation, dropout, bias, from})",
     "A transformer's block of two dense layers, by default with GELU and four times as many "
     "hidden "
     "units as features. The result has the dimensions of x.",
     CLASSIFY("nn.feed_forward('block', batch.x, {activation = 'swiglu'})")},
    {"nn.experts", l_experts, "nn.experts(name, x, {num_experts, router, moe_k, d_ff, mask, ...})",
     "A mixture of such blocks, 8 by default. It takes the options of nn.feed_forward, and the "
     "presets' settings of experts. Its balance losses are added, and its loads logged.",
     CLASSIFY("nn.experts('mixture', batch.x, {num_experts = 4, router = 'switch'})")},
};

void wf_lua_open_expert_layers(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
