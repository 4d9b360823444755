/* Convolutions and pooling. */
#include "src/nn/convolution.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* The stack indexes of the options of a window; 0 if they are not given. */
typedef struct {
    int over;
    int window;
    int padding;
} window_options;

static void read_sizes(lua_State *L, int index, wf_window *window)
{
    if (!lua_istable(L, index)) {
        window->sizes[0] = window->sizes[1] = wf_lua_check_integer(L, index);
        return;
    }
    if (!wf_lua_is_list(L, index) || (int)lua_rawlen(L, index) != window->over.count)
        wf_lua_expected(L, index, "a size as the window, or a list of one for each side");
    for (int side = 0; side < window->over.count; side++) {
        lua_rawgeti(L, index, side + 1);
        window->sizes[side] = wf_lua_check_integer(L, -1);
        lua_pop(L, 1);
    }
}

static void read_padding(lua_State *L, int index, wf_window *window)
{
    const char *word = lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : "";
    window->margin = WF_MARGIN_GIVEN;
    if (lua_type(L, index) == LUA_TNUMBER)
        window->padding = wf_lua_check_integer(L, index);
    else if (wf_same(word, "same"))
        window->margin = WF_MARGIN_SAME;
    else if (wf_same(word, "causal"))
        window->margin = WF_MARGIN_CAUSAL;
    else if (!wf_same(word, "valid"))
        wf_lua_expected(L, index, "\"same\", \"valid\", \"causal\" or a number for 'padding'");
}

/* The usual names; or else all that is left besides the batch and the channels, which if they are
 * not named are the last of several. */
static wf_names usual_sides(const wf_shape *shape, const char *channels)
{
    if (wf_shape_find(shape, "height") >= 0 && wf_shape_find(shape, "width") >= 0)
        return (wf_names){2, {"height", "width"}};
    if (wf_shape_find(shape, "length") >= 0)
        return (wf_names){1, {"length"}};
    wf_shape sides = wf_shape_without(shape, WF_NAMES(WF_BATCH, channels ? channels : WF_BATCH));
    sides.rank -= !channels && sides.rank > 1;
    return wf_shape_names(&sides);
}

/* `window` has the defaults. */
static void read_window(lua_State *L, const window_options *given, const wf_shape *shape,
                        const char *channels, wf_window *window)
{
    window->over = usual_sides(shape, channels);
    if (given->over) {
        lua_pushvalue(L, given->over);
        window->over = wf_lua_check_names(L, lua_gettop(L));
    }
    if (window->over.count < 1 || window->over.count > 2)
        wf_lua_fail(L, "%s: `over` must name one or two dimensions of %s to slide over",
                    wf_lua_row(L)->name, wf_shape_text(shape).text);
    if (given->window)
        read_sizes(L, given->window, window);
    if (given->padding)
        read_padding(L, given->padding, window);
}

/* Convolutions */

typedef struct {
    wf_value *(*build)(wf_graph *g, const char *name, wf_value *x,
                       const wf_nn_convolution_spec *spec);
    bool mixes; /* its channels, into new ones */
    bool multiplies;
} convolution_kind;

static const convolution_kind plain = {wf_nn_convolution, true};
static const convolution_kind transposed = {wf_nn_transposed_convolution, true};
static const convolution_kind depthwise = {wf_nn_depthwise_convolution, false, true};
static const convolution_kind separable = {wf_nn_separable_convolution, true, true};

/* An input without channels gets one. */
static wf_value *find_channels(lua_State *L, const wf_lua_layer *layer, wf_value *x,
                               wf_nn_convolution_spec *spec)
{
    if (spec->from) {
        spec->from = wf_lua_layer_dim(L, layer, x, spec->from).name;
        return x;
    }
    wf_shape others = wf_shape_without(&x->shape, &spec->window.over);
    others = wf_shape_without(&others, WF_NAMES(WF_BATCH));
    spec->from = others.rank > 0 ? others.dims[others.rank - 1].name : "channel";
    return others.rank > 0 ? x : wf_reshape(layer->g, x, &(wf_names){0}, WF_SHAPE({spec->from, 1}));
}

static int l_convolution(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    const convolution_kind *kind = wf_lua_row(L)->data;
    wf_nn_convolution_spec spec = {{.sizes = {3, 3}, 1, .margin = WF_MARGIN_SAME}, .bias = true};
    window_options given = {0};
    int to = 0;
    wf_lua_option options[9] = {
        {"from", WF_LUA_STRING, &spec.from},
        {"over", WF_LUA_ANY, &given.over},
        {"window", WF_LUA_ANY, &given.window},
        {"stride", WF_LUA_POSITIVE, &spec.window.stride},
        {"padding", WF_LUA_ANY, &given.padding},
        {"dilation", WF_LUA_POSITIVE, &spec.window.dilation},
    };
    int count = 6;
    if (kind->mixes) {
        options[count++] = (wf_lua_option){"to", WF_LUA_ANY, &to};
        options[count++] = (wf_lua_option){"bias", WF_LUA_BOOLEAN, &spec.bias};
    }
    if (kind->multiplies)
        options[count++] = (wf_lua_option){"multiplier", WF_LUA_POSITIVE, &spec.multiplier};
    wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, count);
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    read_window(L, &given, &x->shape, spec.from, &spec.window);
    x = find_channels(L, &layer, x, &spec);
    if (kind->mixes)
        spec.to = wf_lua_layer_size(L, &layer, to, "to");
    const wf_dense_spec draws = wf_lua_layer_draws(L, &layer);
    spec.gain = draws.gain;
    spec.glorot = draws.glorot;
    spec.truncated = draws.truncated;
    return wf_lua_end_layer(L, &layer, kind->build(layer.g, layer.name, x, &spec));
}

/* Pooling */

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *x, const wf_window *window);
    int option_count;
} pooling_kind;

static const pooling_kind largest = {wf_nn_max_pool, 4};
static const pooling_kind average = {wf_nn_mean_pool, 4};
static const pooling_kind repeated = {wf_nn_upsample, 2};

static int l_pool(lua_State *L)
{
    const pooling_kind *kind = wf_lua_row(L)->data;
    wf_dtype dtype;
    const wf_shape *shape = wf_lua_check_operand(L, 1, &dtype);
    wf_window window = {.sizes = {2, 2}};
    window_options given = {0};
    const wf_lua_option options[] = {
        {"over", WF_LUA_ANY, &given.over},
        {"window", WF_LUA_ANY, &given.window},
        {"stride", WF_LUA_POSITIVE, &window.stride},
        {"padding", WF_LUA_ANY, &given.padding},
    };
    wf_lua_read_options(L, 2, options, kind->option_count);
    read_window(L, &given, shape, NULL, &window);
    if (!window.stride && kind != &repeated &&
        window.sizes[0] != window.sizes[window.over.count - 1])
        wf_lua_fail(L, "%s: a window that is not square needs a `stride`", wf_lua_row(L)->name);
    if (!window.stride)
        window.stride = window.sizes[0];
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *x = wf_lua_check_value(L, g, 1);
    x = kind->build(g, wf_dtype_is_real(dtype) ? x : wf_cast(g, x, wf_graph_real(g)), &window);
    return wf_lua_end_named_op(L, g, x);
}

#define CLASSIFY(call)                              \
    WF_LUA_EXAMPLE_NETWORK(                         \
        "  local h = nn.flatten(" call ":relu())\n" \
        "  return nn.cross_entropy(nn.dense('class', h, {to = 3}), batch.label)")
#define IMAGE "tensor({{1, 2, 3, 4}, {5, 6, 7, 8}}, 'height', 'width')"

static const wf_lua_function functions[] = {
    {"nn.conv", l_convolution,
     "nn.conv(name, x, {to, window, stride, padding, dilation, over, from, bias})",
     "A convolution over one or two dimensions, by default 'height' and 'width', or 'length'. The "
     "window is 3 by default, and the padding is \"same\", \"valid\", \"causal\" or a number.",
     CLASSIFY("nn.conv('edges', batch.image, {to = 8, stride = 2})"), &plain},
    {"nn.transposed_conv", l_convolution,
     "nn.transposed_conv(name, x, {to, window, stride, padding, dilation, over, from, bias})",
     "The transpose of nn.conv: with the padding \"same\", each side grows by the stride.",
     CLASSIFY("nn.transposed_conv('up', batch.image, {to = 2, window = 4, stride = 2})"),
     &transposed},
    {"nn.depthwise_conv", l_convolution,
     "nn.depthwise_conv(name, x, {multiplier, window, stride, padding, dilation, over, from})",
     "Convolves each channel by itself, with `multiplier` filters and no bias.",
     CLASSIFY("nn.depthwise_conv('blur', batch.image, {multiplier = 2})"), &depthwise},
    {"nn.separable_conv", l_convolution,
     "nn.separable_conv(name, x, {to, multiplier, window, stride, padding, dilation, over, from, "
     "bias})",
     "nn.depthwise_conv, and then a convolution with a window of 1.",
     CLASSIFY("nn.separable_conv('edges', batch.image, {to = 8, multiplier = 4})"), &separable},
    {"nn.max_pool", l_pool, "nn.max_pool(x, {window, stride, padding, over})",
     "The largest in each window, over the dimensions that nn.conv takes. The window is 2 by "
     "default, and the stride is the window.",
     "nn.max_pool(" IMAGE ")", &largest},
    {"nn.mean_pool", l_pool, "nn.mean_pool(x, {window, stride, padding, over})",
     "The mean in each window, as nn.max_pool. Padding does not count.", "nn.mean_pool(" IMAGE ")",
     &average},
    {"nn.upsample", l_pool, "nn.upsample(x, {window, over})",
     "Repeats each position to fill a window, which is 2 by default.", "nn.upsample(" IMAGE ")",
     &repeated},
};

void wf_lua_open_image_layers(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
