/* Discrete bottlenecks: vector quantisation, digits and Sinkhorn. */
#include <math.h>

#include "src/nn/bottleneck.h"
#include "src/nn/digits.h"
#include "src/nn/sinkhorn.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* On any tensor */

static int l_sinkhorn(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const char *rows = wf_lua_check_name(L, 2);
    const char *columns = wf_lua_check_name(L, 3);
    int64_t rounds = WF_SINKHORN_ROUNDS;
    wf_lua_read_options(L, 4, &(wf_lua_option){"rounds", WF_LUA_WHOLE, &rounds}, 1);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_sinkhorn(g, wf_lua_check_value(L, g, 1), rows, columns, rounds));
}

static int64_t read_base(lua_State *L)
{
    int64_t base = 2;
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    wf_lua_read_options(L, 3, &(wf_lua_option){"base", WF_LUA_INTEGER, &base}, 1);
    return base;
}

static int l_int_to_bit(lua_State *L)
{
    const wf_dim digit = wf_lua_check_new_dim(L, 2);
    const int64_t base = read_base(L);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_int_to_bit(g, wf_lua_check_value(L, g, 1), digit, base));
}

static int l_bit_to_int(lua_State *L)
{
    const char *digit = wf_lua_check_name(L, 2);
    const int64_t base = read_base(L);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_bit_to_int(g, wf_lua_check_value(L, g, 1), digit, base));
}

/* The layer */

/* What `embed` remembers of it. */
typedef struct {
    const char *name; /* interned */
    wf_bottleneck_spec spec;
} vq_layer;

static int l_embed(lua_State *L)
{
    const vq_layer *vq = lua_touserdata(L, lua_upvalueindex(1));
    wf_lua_check_network(L);
    wf_lua_check_at_most(L, 1);
    wf_graph *g = wf_lua_graph(L);
    wf_value *code = wf_lua_check_value(L, g, 1);
    wf_lua_push_value(L, wf_nn_bottleneck_embed(g, vq->name, code, &vq->spec));
    return 1;
}

static void push_parts(lua_State *L, const char *name, const wf_bottleneck_spec *spec,
                       const wf_bottleneck *b)
{
    const wf_export parts[] = {
        {"value", b->value},
        {"code", b->code},
        {"indices", b->indices},
        {"loss", b->loss},
        {"counts", b->quantized.counts},
        {"codebook", b->book.codes},
        {"usage", b->usage},
        {"perplexity", b->perplexity},
    };
    lua_newtable(L);
    for (int i = 0; i < WF_COUNT(parts); i++) {
        wf_lua_push_value(L, parts[i].value);
        lua_setfield(L, -2, parts[i].name);
    }
    vq_layer *vq = lua_newuserdatauv(L, sizeof *vq, 0);
    *vq = (vq_layer){name, *spec};
    vq->spec.real = NULL;
    lua_pushcclosure(L, l_embed, 1);
    lua_setfield(L, -2, "embed");
}

typedef struct {
    wf_bottleneck_spec spec;
    const char *dim;
    int mask; /* a stack index, or 0 */
    double weight;
} vq_call;

static wf_lua_layer begin_vq(lua_State *L, vq_call *c)
{
    *c = (vq_call){.spec = {.bits = 4, .blocks = 1}, .weight = 1};
    wf_vq_options *o = &c->spec.options;
    *o = (wf_vq_options){.beta = 0.25, .samples = 10, .decay = 0.999, .epsilon = 1e-5};
    bool soft = false;
    bool has_samples = false;
    bool has_decay = false;
    bool has_epsilon = false;
    const wf_lua_option options[] = {
        {"dim", WF_LUA_STRING, &c->dim},
        {"bits", WF_LUA_POSITIVE, &c->spec.bits},
        {"blocks", WF_LUA_POSITIVE, &c->spec.blocks},
        {"filter", WF_LUA_WHOLE, &c->spec.filter},
        {"beta", WF_LUA_REAL, &o->beta},
        {"weight", WF_LUA_REAL, &c->weight},
        {"ema", WF_LUA_BOOLEAN, &o->ema},
        {"decay", WF_LUA_REAL, &o->decay, &has_decay},
        {"epsilon", WF_LUA_REAL, &o->epsilon, &has_epsilon},
        {"soft_em", WF_LUA_BOOLEAN, &soft},
        {"samples", WF_LUA_POSITIVE, &o->samples, &has_samples},
        {"random_top_k", WF_LUA_POSITIVE, &o->nearest},
        {"scales", WF_LUA_BOOLEAN, &o->scales},
        {"mask", WF_LUA_ANY, &c->mask},
    };
    const wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, WF_COUNT(options));
    if ((has_decay || has_epsilon) && !o->ema)
        wf_lua_layer_fail(L, &layer, "%s has no effect unless ema = true",
                          has_decay ? "decay" : "epsilon");
    if (has_samples && !soft)
        wf_lua_layer_fail(L, &layer, "samples has no effect unless soft_em = true");
    if (!isfinite(c->weight) || c->weight < 0)
        wf_lua_layer_fail(L, &layer, "weight is %g, but must be finite and at least 0", c->weight);
    if (layer.g != wf_network_graph(layer.net))
        wf_lua_layer_fail(
            L, &layer, "its loss and counts cannot leave a scan; apply it to what the scan emits");
    if (!soft)
        o->samples = 0;
    c->spec.training = layer.training && !layer.frozen;
    return layer;
}

static int l_vq(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    vq_call c;
    const wf_lua_layer layer = begin_vq(L, &c);
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    c.spec.width = wf_lua_layer_dim(L, &layer, x, c.dim);
    c.spec.real = c.mask ? wf_lua_layer_input(L, &layer, c.mask) : NULL;
    const wf_bottleneck b = wf_nn_bottleneck(layer.g, layer.name, x, &c.spec);
    if (b.loss && c.weight > 0)
        wf_network_extra_loss(layer.net, wf_format("vq_loss/%s", layer.name).text,
                              wf_scale(layer.g, b.loss, c.weight));
    wf_lua_end_layer(L, &layer, b.output);
    push_parts(L, layer.name, &c.spec, &b);
    return 2;
}

static const wf_lua_function functions[] = {
    {"nn.vq", l_vq,
     "nn.vq(name, x, {dim, bits, blocks, filter, beta, weight, ema, decay, epsilon, soft_em, "
     "samples, random_top_k, scales, mask})",
     "A vector-quantised bottleneck: each of the blocks of x along dim becomes the nearest entry "
     "of "
     "a codebook, and the gradient passes straight through. Its loss is added to the model's. The "
     "second result has value, code (from 0), indices, loss, counts, codebook, usage, perplexity "
     "and embed(code).",
     WF_LUA_EXAMPLE_NETWORK("  local y, vq = nn.vq('vq', batch.x, {bits = 6, blocks = 2})\n"
                            "  nn.output('code', vq.code)\n"
                            "  return nn.squared_error(y, batch.x)")},
};

static const wf_lua_function methods[] = {
    {"sinkhorn", l_sinkhorn, "x:sinkhorn(dim, dim, {rounds})",
     "A soft permutation: exp(x), with its rows and then its columns scaled to sums of 1, for 20 "
     "rounds. Divide x by a small temperature to make it sharp.",
     "(tensor({{0, 1}, {2, 0}}, 'i', 'j') / 0.5):sinkhorn('i', 'j')"},
    {"int_to_bit", l_int_to_bit, "x:int_to_bit({dim = count}, {base})",
     "The digits of whole numbers along a new dimension, the lowest first, in base 2 unless it is "
     "given. Higher digits are dropped, and -1 is all ones.",
     "tensor({5, 6}, 'i'):int_to_bit{bit = 3}"},
    {"bit_to_int", l_bit_to_int, "x:bit_to_int(dim, {base})",
     "The int32 numbers whose digits lie along a dimension, the lowest first.",
     "tensor({4, 3, 2, 1}, 'digit'):bit_to_int('digit', {base = 10})"},
};

void wf_lua_open_bottlenecks(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
}
