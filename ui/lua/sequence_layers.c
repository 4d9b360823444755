/* Layers on sequences: positions, attention and recurrent cells. */
#include <inttypes.h>

#include "src/nn/attention.h"
#include "src/nn/feed_forward.h"
#include "src/nn/recurrent.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* The dimensions of a sequence. Both are NULL unless the user has named them. */
typedef struct {
    const char *length;
    const char *from;
} sequence_dims;

/* The positions are "length", or else the one dimension that is left. */
static void find_dims(lua_State *L, const wf_lua_layer *layer, const wf_value *x,
                      sequence_dims *dims)
{
    dims->from = wf_lua_layer_dim(L, layer, x, dims->from).name;
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH, dims->from));
    if (!dims->length && others.rank != 1 && wf_shape_find(&others, "length") < 0)
        wf_lua_layer_fail(L, layer,
                          "its input %s must have positions besides the features '%s'; if several "
                          "dimensions could be them, name one with `length`",
                          wf_shape_text(&x->shape).text, dims->from);
    if (!dims->length)
        dims->length = others.rank == 1 ? others.dims[0].name : "length";
    dims->length = wf_lua_layer_dim(L, layer, x, dims->length).name;
    if (wf_same(dims->length, dims->from))
        wf_lua_layer_fail(L, layer, "'%s' cannot be both the positions and the features",
                          dims->from);
}

static int l_positions(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    sequence_dims dims = {0};
    bool learned = true;
    const wf_lua_option options[] = {
        {"length", WF_LUA_STRING, &dims.length},
        {"from", WF_LUA_STRING, &dims.from},
        {"learned", WF_LUA_BOOLEAN, &learned},
    };
    const wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, WF_COUNT(options));
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    find_dims(L, &layer, x, &dims);
    wf_value *vectors = wf_nn_positions(layer.g, layer.name, wf_shape_dim(&x->shape, dims.length),
                                        wf_shape_dim(&x->shape, dims.from), learned);
    return wf_lua_end_layer(L, &layer, wf_add(layer.g, x, vectors));
}

/* Attention */

static wf_sequence read_sequence(lua_State *L, const wf_lua_layer *layer, int index,
                                 sequence_dims dims)
{
    wf_value *x = wf_lua_layer_input(L, layer, index);
    find_dims(L, layer, x, &dims);
    return (wf_sequence){x, dims.length, .width = dims.from};
}

static wf_value *read_mask(lua_State *L, const wf_lua_layer *layer, int index,
                           const wf_sequence *of)
{
    wf_graph *g = layer->g;
    wf_value *mask = wf_lua_layer_value(L, layer, index);
    const wf_shape positions = wf_shape_without(&of->x->shape, WF_NAMES(of->width));
    if (!wf_shape_covers(&positions, &mask->shape) || wf_shape_find(&mask->shape, of->length) < 0)
        wf_lua_layer_fail(L, layer, "the mask is %s, but must be over the positions %s",
                          wf_shape_text(&mask->shape).text, wf_shape_text(&positions).text);
    return wf_cast(g, wf_gt(g, mask, wf_scalar(g, 0)), WF_INT32);
}

static int l_attention(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    const bool crosses = wf_lua_test(L, 3, &wf_lua_tensor_type);
    wf_multi_head_spec spec = {.heads = {"heads", 4}, .depth = {"d_kv"}, .bias = true};
    sequence_dims dims = {0};
    sequence_dims memory = {0};
    int mask = 0;
    const wf_lua_option options[] = {
        {"num_heads", WF_LUA_POSITIVE, &spec.heads.size},
        {"d_kv", WF_LUA_POSITIVE, &spec.depth.size},
        {"causal", WF_LUA_BOOLEAN, &spec.causal},
        {"rotary", WF_LUA_BOOLEAN, &spec.rotary},
        {"bias", WF_LUA_BOOLEAN, &spec.bias},
        {"dropout", WF_LUA_REAL, &spec.dropout},
        {"mask", WF_LUA_ANY, &mask},
        {"length", WF_LUA_STRING, &dims.length},
        {"from", WF_LUA_STRING, &dims.from},
        {"memory_length", WF_LUA_STRING, &memory.length},
        {"memory_from", WF_LUA_STRING, &memory.from},
    };
    wf_lua_layer layer =
        wf_lua_begin_layer(L, crosses ? 4 : 3, options, WF_COUNT(options) - (crosses ? 0 : 2));
    const wf_sequence from = read_sequence(L, &layer, 2, dims);
    wf_sequence to = crosses ? read_sequence(L, &layer, 3, memory) : from;
    to.mask = mask ? read_mask(L, &layer, mask, &to) : NULL;
    const int64_t width = wf_shape_size(&from.x->shape, from.width);
    if (!spec.depth.size && width % spec.heads.size != 0)
        wf_lua_layer_fail(L, &layer,
                          "%" PRId64 " heads do not divide the %" PRId64
                          " features of '%s'; change `num_heads`, or give each a `d_kv`",
                          spec.heads.size, width, from.width);
    spec.width = from.width;
    spec.depth.size = spec.depth.size ? spec.depth.size : width / spec.heads.size;
    spec.site = wf_network_site(layer.net, layer.name);
    spec.dropout = wf_lua_layer_dropout(L, &layer, spec.dropout);
    const wf_dense_spec draws = wf_lua_layer_draws(L, &layer);
    spec.glorot = draws.glorot;
    spec.output_gain = 1;
    if (draws.truncated || draws.gain != 1)
        wf_lua_layer_fail(L, &layer, "by name, `init` is \"lecun\" or \"glorot\" here");
    return wf_lua_end_layer(L, &layer, wf_nn_attention(layer.g, layer.name, &from, &to, &spec));
}

/* Recurrent cells */

static wf_cell_state read_start(lua_State *L, const wf_lua_layer *layer, int index, bool has_c)
{
    if (!lua_istable(L, index) || !has_c)
        return (wf_cell_state){wf_lua_layer_value(L, layer, index)};
    lua_rawgeti(L, index, 1);
    lua_rawgeti(L, index, 2);
    wf_value *h = wf_lua_layer_value(L, layer, -2);
    return (wf_cell_state){h, wf_lua_layer_value(L, layer, -1)};
}

static const wf_cell_kind kinds[] = {WF_CELL_PLAIN, WF_CELL_GRU, WF_CELL_LSTM};

static int l_recurrent(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    wf_recurrent_spec spec = {*(const wf_cell_kind *)wf_lua_row(L)->data};
    sequence_dims dims = {0};
    int to = 0;
    int start = 0;
    int mask = 0;
    const char *activation = "tanh";
    const wf_lua_option options[] = {
        {"to", WF_LUA_ANY, &to},
        {"from", WF_LUA_STRING, &dims.from},
        {"length", WF_LUA_STRING, &dims.length},
        {"reverse", WF_LUA_BOOLEAN, &spec.reverse},
        {"start", WF_LUA_ANY, &start},
        {"mask", WF_LUA_ANY, &mask},
        {"activation", WF_LUA_STRING, &activation},
    };
    wf_lua_layer layer =
        wf_lua_begin_layer(L, 3, options, WF_COUNT(options) - (spec.cell != WF_CELL_PLAIN));
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    find_dims(L, &layer, x, &dims);
    spec.length = dims.length;
    spec.from = dims.from;
    spec.units = wf_lua_layer_size(L, &layer, to, "to");
    spec.activation = wf_lua_layer_activation(L, &layer, activation, false)->apply;
    spec.mask = mask ? wf_lua_layer_value(L, &layer, mask) : NULL;
    if (start)
        spec.start = read_start(L, &layer, start, spec.cell == WF_CELL_LSTM);
    const wf_dense_spec draws = wf_lua_layer_draws(L, &layer);
    spec.gain = draws.gain;
    spec.glorot = draws.glorot;
    spec.truncated = draws.truncated;
    wf_cell_state last;
    wf_lua_end_layer(L, &layer, wf_nn_recurrent(layer.g, layer.name, x, &spec, &last));
    wf_lua_push_value(L, last.h);
    if (last.c)
        wf_lua_push_value(L, last.c);
    return last.c ? 3 : 2;
}

#define PREDICT(lines)                                                                             \
    WF_LUA_EXAMPLE_NETWORK(                                                                        \
        "  local h = nn.embedding('word', batch.tokens, {from = 9, to = 8})\n  " lines             \
        "\n  return nn.cross_entropy(nn.dense('next', h, {to = 9}), batch.tokens:shift('length', " \
        "-1, 0))")

static const wf_lua_function functions[] = {
    {"nn.positions", l_positions, "nn.positions(name, x, {learned, length, from})",
     "Adds to a sequence a vector for each position: learned, or else of sines and cosines.",
     PREDICT("h = nn.positions('positions', h)")},
    {"nn.attention", l_attention,
     "nn.attention(name, x, [memory,] {num_heads, d_kv, causal, mask, rotary, dropout, length, "
     "from})",
     "What each position of x reads in x, or in another sequence, with 4 heads by default. The "
     "mask "
     "hides the positions where it is 0. The result has the dimensions of x.",
     PREDICT("h = h + nn.attention('attention', nn.layer_norm('norm', h), {causal = true})")},
    {"nn.rnn", l_recurrent, "nn.rnn(name, x, {to, activation, start, mask, reverse, length, from})",
     "A plain recurrent layer, with tanh by default. Returns the state at each position, and the "
     "last. Where the mask is 0 the state stays as it is.",
     PREDICT("h = nn.rnn('rnn', h, {to = 16})"), &kinds[0]},
    {"nn.gru", l_recurrent, "nn.gru(name, x, {to, start, mask, reverse, length, from})",
     "Gated recurrent units, used as nn.rnn is.", PREDICT("h = nn.gru('gru', h, {to = 16})"),
     &kinds[1]},
    {"nn.lstm", l_recurrent, "nn.lstm(name, x, {to, start, mask, reverse, length, from})",
     "Long short-term memory, used as nn.rnn is. It also returns the last cell, and may start from "
     "{state, cell}.",
     PREDICT("h = nn.lstm('lstm', h, {to = 16})"), &kinds[2]},
};

void wf_lua_open_sequence_layers(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
