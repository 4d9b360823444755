/* The plain layers of networks. */
#include <math.h>

#include "src/nn/batch_norm.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

#define USUAL_EPSILON 1e-5

static int l_dense(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    int from = 0;
    int to = 0;
    bool bias = true;
    const wf_lua_option options[] = {
        {"from", WF_LUA_ANY, &from},
        {"to", WF_LUA_ANY, &to},
        {"bias", WF_LUA_BOOLEAN, &bias},
    };
    wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, WF_COUNT(options));
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    const wf_names inputs = wf_lua_layer_dims(L, &layer, x, from);
    const wf_shape outputs = wf_lua_layer_sizes(L, &layer, to, "to");
    wf_dense_spec spec = wf_lua_layer_draws(L, &layer);
    spec.from = &inputs;
    spec.to = &outputs;
    spec.bias = bias;
    return wf_lua_end_layer(L, &layer, wf_nn_dense(layer.g, layer.name, x, &spec));
}

static int l_embedding(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    int from = 0;
    int to = 0;
    const wf_lua_option options[] = {{"from", WF_LUA_ANY, &from}, {"to", WF_LUA_ANY, &to}};
    const wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, WF_COUNT(options));
    wf_value *ids = wf_cast(layer.g, wf_lua_layer_value(L, &layer, 2), WF_INT32);
    const int counted = !from && wf_lua_field_levels(L, 2) ? 2 : from;
    wf_dim vocab = wf_lua_layer_size(L, &layer, counted, "from");
    if (lua_type(L, counted) == LUA_TNUMBER)
        vocab.name = "vocab";
    const wf_dim width = wf_lua_layer_size(L, &layer, to, "to");
    const wf_shape *shape = WF_SHAPE(vocab, width);
    wf_value *table =
        wf_nn_random_weight(layer.g, layer.name, "weight", shape, WF_EMBEDDING_DEVIATION);
    return wf_lua_end_layer(L, &layer, wf_nn_look_up(layer.g, table, ids));
}

typedef struct {
    wf_lua_layer layer;
    wf_value *x;
    const char *dim;
    double epsilon;
} norm_call;

/* `own` is one more option, or NULL. */
static norm_call begin_norm(lua_State *L, const wf_lua_option *own)
{
    norm_call call = {.epsilon = USUAL_EPSILON};
    const wf_lua_option options[] = {
        {"dim", WF_LUA_STRING, &call.dim},
        {"epsilon", WF_LUA_REAL, &call.epsilon},
        own ? *own : (wf_lua_option){0},
    };
    call.layer = wf_lua_begin_layer(L, 3, options, own ? 3 : 2);
    call.x = wf_lua_layer_input(L, &call.layer, 2);
    call.dim = wf_lua_layer_dim(L, &call.layer, call.x, call.dim).name;
    if (!(call.epsilon > 0) || isinf(call.epsilon))
        wf_lua_layer_fail(L, &call.layer, "`epsilon` must be above 0, but is %g", call.epsilon);
    return call;
}

static int l_layer_norm(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    const norm_call c = begin_norm(L, NULL);
    return wf_lua_end_layer(L, &c.layer,
                            wf_nn_norm(c.layer.g, c.layer.name, c.x, c.dim, c.epsilon));
}

static int l_rms_norm(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    const norm_call c = begin_norm(L, NULL);
    return wf_lua_end_layer(L, &c.layer,
                            wf_nn_rms_norm(c.layer.g, c.layer.name, c.x, c.dim, c.epsilon));
}

static int l_batch_norm(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    double decay = 0.9;
    const norm_call c = begin_norm(L, &(wf_lua_option){"decay", WF_LUA_REAL, &decay});
    const wf_batch_norm_spec spec = {c.dim, c.epsilon, decay, c.layer.training && !c.layer.frozen};
    return wf_lua_end_layer(L, &c.layer, wf_nn_batch_norm(c.layer.g, c.layer.name, c.x, &spec));
}

static int l_dropout(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    const char *site = wf_lua_take_site(L, net, "dropout");
    wf_lua_check_operand(L, 2, NULL);
    const double rate = wf_lua_check_real(L, 3);
    wf_lua_check_at_most(L, 3);
    if (!(rate >= 0 && rate < 1))
        wf_lua_fail(L, "nn.dropout: the rate must be from 0 to below 1, but is %g", rate);
    wf_graph *g = wf_lua_graph(L);
    wf_value *x = wf_cast(g, wf_lua_check_value(L, g, 2), wf_graph_real(g));
    wf_lua_push_value(L, wf_network_training(net) ? wf_nn_dropout(g, site, x, rate) : x);
    return 1;
}

/* Rearranging */

static int l_flatten(lua_State *L)
{
    const wf_shape *shape = wf_lua_check_operand(L, 1, NULL);
    const wf_shape features = wf_shape_without(shape, WF_NAMES(WF_BATCH));
    const char *name = lua_isnoneornil(L, 2) ? "feature" : wf_lua_check_name(L, 2);
    const wf_names from = lua_gettop(L) > 2 ? wf_lua_check_names(L, 3) : wf_shape_names(&features);
    int64_t size = 1;
    for (int i = 0; i < from.count; i++)
        size *= wf_lua_check_dim(L, shape, from.names[i]);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g,
                         wf_reshape(g, wf_lua_check_value(L, g, 1), &from, WF_SHAPE({name, size})));
}

static int l_unflatten(lua_State *L)
{
    wf_lua_check_operand(L, 1, NULL);
    const char *name = wf_lua_check_name(L, 2);
    const wf_shape to = wf_lua_check_sizes(L, 3);
    wf_lua_check_at_most(L, 3);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_reshape(g, wf_lua_check_value(L, g, 1), WF_NAMES(name), &to));
}

static int l_one_hot(lua_State *L)
{
    wf_lua_check_operand(L, 1, NULL);
    const wf_dim *levels = lua_isnoneornil(L, 2) ? wf_lua_field_levels(L, 1) : NULL;
    const wf_shape classes = levels ? (wf_shape){1, {*levels}} : wf_lua_check_shape(L, 2);
    if (classes.rank != 1)
        wf_lua_expected(L, 2, "one dimension and its size, as in {class = 10}");
    wf_lua_check_at_most(L, 2);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *ids = wf_cast(g, wf_lua_check_value(L, g, 1), WF_INT32);
    return wf_lua_end_op(L, g, wf_one_hot(g, ids, classes.dims[0]));
}

#define CLASSIFY(h)           \
    WF_LUA_EXAMPLE_NETWORK(   \
        "  local h = " h "\n" \
        "  return nn.cross_entropy(nn.dense('class', h, {to = 3}), batch.label)")

static const wf_lua_function functions[] = {
    {"nn.dense", l_dense, "nn.dense(name, x, {to, from, bias, init, frozen, kfac})",
     "x times a weight, plus a bias. It sums over `from`, by default the last dimension, and makes "
     "`to`: sizes by name, a number for one dimension named after the layer, or a field to "
     "predict. Like any layer, "
     "without x it gives a function that applies it, and a name used twice shares the weights.",
     CLASSIFY("nn.dense('hidden', batch.x, {to = 8, init = 'he'}):relu()")},
    {"nn.embedding", l_embedding, "nn.embedding(name, ids, {from, to})",
     "A learned vector, of the size `to`, for each id. `from` is how many ids there are, from 0; "
     "a field of tokens or classes knows that itself.",
     CLASSIFY("nn.embedding('word', batch.tokens, {from = 100, to = 8}):mean('length')")},
    {"nn.layer_norm", l_layer_norm, "nn.layer_norm(name, x, {dim, epsilon})",
     "Gives x a mean of 0 and a variance of 1 along a dimension, by default the last, and then a "
     "learned scale and bias.",
     CLASSIFY("nn.layer_norm('norm', batch.x)")},
    {"nn.rms_norm", l_rms_norm, "nn.rms_norm(name, x, {dim, epsilon})",
     "Gives x a mean square of 1 along a dimension, by default the last, and then a learned scale.",
     CLASSIFY("nn.rms_norm('norm', batch.x)")},
    {"nn.batch_norm", l_batch_norm, "nn.batch_norm(name, x, {dim, epsilon, decay})",
     "Gives each feature along `dim` a mean of 0 and a variance of 1 over the whole batch, and "
     "then "
     "a learned scale and bias. In evaluation, or frozen, it uses moving averages of those.",
     CLASSIFY("nn.batch_norm('norm', batch.x)")},
    {"nn.dropout", l_dropout, "nn.dropout([name,] x, rate)",
     "In training, zeroes each element with that probability, and scales the rest to keep the "
     "mean.",
     CLASSIFY("nn.dropout(batch.x, 0.1)")},
    {"nn.flatten", l_flatten, "nn.flatten(x, name, dim...)",
     "Reads dimensions, in that order, as one. By default it takes all but the batch, and is named "
     "'feature'.",
     "nn.flatten(fill(1, {height = 2, width = 3}))"},
    {"nn.unflatten", l_unflatten, "nn.unflatten(x, dim, sizes)",
     "Reads one dimension as several. A list of sizes gives their order.",
     "nn.unflatten(positions{i = 6}, 'i', {{width = 3}, {height = 2}})"},
    {"nn.one_hot", l_one_hot, "nn.one_hot(ids, {class = count})",
     "1 at each id, from 0, along a new dimension, and 0 elsewhere. A field of tokens or "
     "classes knows that dimension.",
     "nn.one_hot(tensor({0, 2}, 'batch'), {class = 3})"},
};

void wf_lua_open_layers(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
