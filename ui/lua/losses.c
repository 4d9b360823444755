/* The losses of networks. They work on any tensors, in a network or outside one. */
#include "src/nn/losses.h"
#include "src/graph/losses.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* A call as (outputs, targets, dim..., options). */
typedef struct {
    wf_graph *g;
    wf_value *outputs;
    wf_value *targets;
    wf_loss_spec spec;
} loss_call;

/* Leaves the options, or nil, at index 3. */
static wf_names take_names(lua_State *L)
{
    const bool has_options = lua_gettop(L) > 2 && lua_istable(L, -1) && lua_rawlen(L, -1) == 0;
    if (!has_options)
        lua_pushnil(L);
    lua_insert(L, 3);
    const wf_names names = wf_lua_check_names(L, 4);
    lua_settop(L, 3);
    return names;
}

/* `own` is one more option, or NULL. */
static loss_call begin_loss(lua_State *L, const wf_lua_option *own)
{
    wf_dtype dtype;
    wf_lua_check_operand(L, 1, &dtype);
    wf_lua_check_operand(L, 2, NULL);
    loss_call call = {.spec.features = take_names(L)};
    int mask = 0;
    int weights = 0;
    const wf_lua_option options[] = {
        {"mask", WF_LUA_ANY, &mask},
        {"weights", WF_LUA_ANY, &weights},
        own ? *own : (wf_lua_option){0},
    };
    wf_lua_read_options(L, 3, options, own ? 3 : 2);
    call.g = wf_lua_begin_op(L);
    call.outputs = wf_lua_check_value(L, call.g, 1);
    if (!wf_dtype_is_real(dtype))
        call.outputs = wf_cast(call.g, call.outputs, wf_graph_real(call.g));
    call.targets = wf_lua_check_value(L, call.g, 2);
    call.spec.mask = mask ? wf_lua_check_value(L, call.g, mask) : NULL;
    call.spec.weights = weights ? wf_lua_check_value(L, call.g, weights) : NULL;
    wf_lua_check_graph(L, call.g);
    return call;
}

static int end_loss(lua_State *L, const loss_call *call, wf_example_loss result)
{
    wf_network *net = wf_lua_test_network(L);
    if (net && call->g == wf_network_graph(net))
        wf_network_note_units(net, result.loss, result.units);
    return wf_lua_end_named_op(L, call->g, result.loss);
}

static wf_names all_features(const loss_call *call)
{
    const wf_shape features = wf_shape_without(&call->outputs->shape, WF_NAMES(WF_BATCH));
    return wf_shape_names(&features);
}

static loss_call begin_classes(lua_State *L, const wf_lua_option *own)
{
    loss_call call = begin_loss(L, own);
    const wf_names all = all_features(&call);
    if (call.spec.features.count == 0 && all.count > 0)
        call.spec.features = (wf_names){1, {all.names[all.count - 1]}};
    if (call.spec.features.count != 1)
        wf_lua_fail(L, "%s: the logits %s must have one dimension of classes", wf_lua_row(L)->name,
                    wf_shape_text(&call.outputs->shape).text);
    return call;
}

static loss_call begin_values(lua_State *L, const wf_lua_option *own)
{
    loss_call call = begin_loss(L, own);
    if (call.spec.features.count == 0)
        call.spec.features = all_features(&call);
    return call;
}

static void warn_of_fractions(lua_State *L, const loss_call *call)
{
    wf_network *net = wf_lua_test_network(L);
    if (!net || call->g != wf_network_graph(net))
        return;
    wf_value *fractions = wf_nn_label_fractions(call->g, call->targets, &call->spec);
    if (fractions)
        wf_network_warn(net,
                        "nn.cross_entropy cuts its labels to whole numbers; for others use "
                        "nn.squared_error or nn.bernoulli_loss",
                        fractions);
}

static int l_cross_entropy(lua_State *L)
{
    double smoothing = 0;
    const loss_call c =
        begin_classes(L, &(wf_lua_option){"label_smoothing", WF_LUA_REAL, &smoothing});
    const wf_example_loss result =
        wf_nn_cross_entropy(c.g, c.outputs, c.targets, smoothing, &c.spec);
    if (result.loss)
        warn_of_fractions(L, &c);
    return end_loss(L, &c, result);
}

static int l_accuracy(lua_State *L)
{
    const loss_call c = begin_classes(L, NULL);
    return end_loss(L, &c, wf_nn_accuracy(c.g, c.outputs, c.targets, &c.spec));
}

static int l_squared_error(lua_State *L)
{
    double variance = WF_SQUARED_ERROR_VARIANCE;
    const loss_call c = begin_values(L, &(wf_lua_option){"variance", WF_LUA_REAL, &variance});
    return end_loss(L, &c, wf_nn_squared_error(c.g, c.outputs, c.targets, variance, &c.spec));
}

static int l_bernoulli_loss(lua_State *L)
{
    const loss_call c = begin_values(L, NULL);
    return end_loss(L, &c, wf_nn_bernoulli_loss(c.g, c.outputs, c.targets, &c.spec));
}

#define OUTPUTS "local y = tensor({{2, 0}, {1, 3}}, 'batch', 'class')\nreturn "

static const wf_lua_function functions[] = {
    {"nn.cross_entropy", l_cross_entropy,
     "nn.cross_entropy(logits, labels, [dim,] {mask, weights, label_smoothing})",
     "Each example's cross-entropy along `dim`, by default the last, as a mean over any other "
     "dimensions. Labels are classes from 0, or probabilities. Weights multiply the terms, and "
     "those where the mask is 0 do not count.",
     OUTPUTS "nn.cross_entropy(y, tensor({0, 1}, 'batch'))"},
    {"nn.accuracy", l_accuracy, "nn.accuracy(logits, labels, [dim,] {mask, weights})",
     "1 where the label has the largest logit, averaged as nn.cross_entropy is. For nn.log.",
     OUTPUTS "nn.accuracy(y, tensor({0, 0}, 'batch'))"},
    {"nn.squared_error", l_squared_error,
     "nn.squared_error(outputs, targets, dim..., {mask, weights, variance})",
     "Each example's (outputs - targets)^2: a sum over the named dimensions, by default all, and a "
     "mean over any others. With a variance, it is divided by twice that.",
     OUTPUTS "nn.squared_error(y, y + 1)"},
    {"nn.bernoulli_loss", l_bernoulli_loss,
     "nn.bernoulli_loss(logits, targets, dim..., {mask, weights})",
     "Each example's sigmoid cross-entropy against targets from 0 to 1: a sum over the named "
     "dimensions, by default all, and a mean over any others.",
     OUTPUTS "nn.bernoulli_loss(y, y:gt(1))"},
};

void wf_lua_open_losses(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
