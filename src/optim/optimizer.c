#include "src/optim/optimizer.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "src/graph/keep.h"
#include "src/graph/layers.h"
#include "src/optim/kfac/kfac.h"

typedef void rule(const wf_stepping *s, wf_value *weight, wf_value *gradient, double decay);

static wf_value *setting(const wf_stepping *s, const char *name)
{
    return wf_step_number(s, wf_config_real(s->config, name));
}

wf_value *wf_step_correction(const wf_stepping *s, double beta)
{
    return wf_sub(s->g, wf_step_number(s, 1), wf_pow(s->g, wf_step_number(s, beta), s->step));
}

wf_value *wf_step_times(const wf_stepping *s, wf_value *x, wf_value *factor)
{
    return x && factor ? wf_mul(s->g, x, wf_cast(s->g, factor, x->dtype)) : x;
}

wf_value *wf_step_slot(const wf_stepping *s, const char *kind, const wf_value *weight,
                       const wf_shape *shape)
{
    const wf_phrase name = wf_format(WF_OPTIMIZER_PREFIX "%s/%s", kind, wf_value_name(weight));
    wf_value *zeros = wf_fill(s->g, weight->dtype, shape, 0);
    const bool is_large = shape->rank == weight->shape.rank;
    const wf_mark mark = {is_large ? WF_MARK_SHARED : WF_MARK_SMALL, wf_value_name(weight)};
    return wf_variable(s->g, name.text, wf_marked(s->g, zeros, mark), false);
}

wf_value *wf_step_assign(const wf_stepping *s, wf_value *variable, wf_value *value)
{
    return wf_writes_add(s->g, &s->update->writes, variable, value);
}

static void step_sgd(const wf_stepping *s, wf_value *weight, wf_value *gradient, double decay)
{
    (void)decay;
    wf_graph *g = s->g;
    const double momentum = wf_config_real(s->config, "momentum");
    gradient = wf_step_times(s, gradient, s->clipping);
    wf_value *direction = gradient;
    if (momentum > 0) {
        wf_value *velocity = wf_step_slot(s, "velocity", weight, &weight->shape);
        direction =
            wf_step_assign(s, velocity, wf_add(g, wf_scale(g, velocity, momentum), gradient));
        if (wf_config_boolean(s->config, "nesterov"))
            direction = wf_add(g, wf_scale(g, direction, momentum), gradient);
    }
    wf_step_assign(s, weight, wf_sub(g, weight, wf_step_times(s, direction, s->rate)));
}

/* TensorFlow's form, in which the corrections scale the rate and leave epsilon alone. */
static void step_adam(const wf_stepping *s, wf_value *weight, wf_value *gradient, double decay)
{
    wf_graph *g = s->g;
    const double beta1 = wf_config_real(s->config, "beta1");
    const double beta2 = wf_config_real(s->config, "beta2");
    wf_adam_inputs in = {.weight = weight, .grad = gradient};
    in.grad_scale = s->clipping ? s->clipping : wf_step_number(s, 1);
    in.mean = wf_step_slot(s, "mean", weight, &weight->shape);
    in.square = wf_step_slot(s, "square", weight, &weight->shape);
    in.rate = wf_mul(g, s->rate, wf_sqrt(g, wf_step_correction(s, beta2)));
    in.rate = wf_div(g, in.rate, wf_step_correction(s, beta1));
    in.beta1 = wf_step_number(s, beta1);
    in.beta2 = wf_step_number(s, beta2);
    in.epsilon = setting(s, "epsilon");
    in.decay = wf_scale(g, s->rate, decay);
    wf_value *updated[3];
    wf_adam(g, &in, updated);
    wf_step_assign(s, weight, updated[0]);
    wf_step_assign(s, in.mean, updated[1]);
    wf_step_assign(s, in.square, updated[2]);
}

/* One for each choice of the setting `optimizer`. Either it steps each weight apart, or else it has
 * all the other members. */
typedef struct {
    const char *name;
    rule *step;
    bool (*check)(const wf_config *config, wf_error *err);
    wf_rhythm (*rhythm)(const wf_config *config);
    void (*study)(wf_graph *g, wf_objective *objective);
    void (*step_all)(const wf_stepping *s, const wf_objective *objective, int occasion);
} method;

static const method methods[] = {
    {"adam", step_adam},
    {"adamw", step_adam},
    {"adafactor", wf_step_adafactor},
    {"sgd", step_sgd},
    {"kfac", NULL, wf_kfac_check, wf_kfac_rhythm, wf_kfac_study, wf_kfac_step},
};

static const method *method_of(const wf_config *config)
{
    for (int i = 0; i < WF_COUNT(methods); i++)
        if (wf_config_is(config, "optimizer", methods[i].name))
            return &methods[i];
    assert(!"an optimizer has no method");
    return methods;
}

double wf_step_decay(const wf_config *config, const wf_value *weight)
{
    const char *name = wf_value_name(weight);
    const bool escapes = wf_ends_with(name, "bias") || wf_ends_with(name, "scale");
    return escapes || !wf_with_rate.holds(config) ? 0 : wf_config_real(config, "weight_decay");
}

/* The squares are made before any is added, so that one collective can sum them all. */
static wf_value *global_norm(wf_graph *g, wf_value *const *gradients, int count)
{
    if (count == 0)
        return wf_scalar(g, 0);
    for (int i = 0; i < count; i++)
        wf_dot(g, gradients[i], gradients[i], NULL);
    wf_value *total = wf_dot(g, gradients[0], gradients[0], NULL);
    for (int i = 1; i < count; i++)
        total = wf_add(g, total, wf_dot(g, gradients[i], gradients[i], NULL));
    return wf_sqrt(g, total);
}

static wf_value *clipping_factor(const wf_stepping *s, wf_value *norm)
{
    if (wf_config_real(s->config, "clip_grad_norm") == 0)
        return NULL;
    wf_value *limit = setting(s, "clip_grad_norm");
    return wf_div(s->g, limit, wf_maximum(s->g, norm, limit));
}

/* With the terms of l2, and of a weight decay that is not decoupled. */
static wf_value **penalized_gradients(wf_graph *g, const wf_objective *o)
{
    wf_value **gradients = wf_graph_alloc(g, o->count, sizeof *gradients);
    for (int i = 0; gradients && i < o->count; i++)
        gradients[i] = wf_shared(g, o->gradients[i], wf_value_name(o->weights[i]));
    const bool decouples = wf_optimizer_decouples(o->config);
    for (int i = 0; gradients && i < o->count; i++) {
        const double pull = wf_config_real(o->config, "l2") +
                            (decouples ? 0 : wf_step_decay(o->config, o->weights[i]));
        if (pull == 0)
            continue;
        wf_value *weight = wf_shared(g, o->weights[i], wf_value_name(o->weights[i]));
        gradients[i] = wf_add(g, gradients[i], wf_scale(g, weight, pull));
    }
    return gradients;
}

/* N for a variable under "layerN", from 0; else -1. */
static int64_t layer_of(const wf_value *x)
{
    const char *name = wf_value_name(x);
    if (!wf_value_is_variable(x) || !wf_starts_with(name, "layer"))
        return -1;
    const char *number = name + strlen("layer");
    const size_t digits = strspn(number, "0123456789");
    return digits > 0 && number[digits] == '/' ? strtoll(number, NULL, 10) : -1;
}

/* Frozen layers count too. */
static int64_t last_layer(wf_graph *g)
{
    int64_t last = -1;
    for (int id = 0; id < wf_graph_node_count(g); id++)
        last = wf_max_i64(last, layer_of(wf_graph_node(g, id)->outputs));
    if (last < 0)
        wf_graph_fail(g, "layer_decay needs a model whose weights are under layer0, layer1 and so "
                         "on; leave it at 1");
    return last;
}

static void step_each(const wf_stepping *s, const wf_objective *o, rule *step)
{
    const bool decouples = wf_optimizer_decouples(s->config);
    const double layer_decay = wf_config_real(s->config, "layer_decay");
    const int64_t last = layer_decay < 1 ? last_layer(s->g) : -1;
    for (int i = 0; i < o->count; i++) {
        const int64_t layer = layer_of(o->weights[i]);
        wf_stepping own = *s;
        if (layer >= 0 && layer < last)
            own.rate = wf_scale(s->g, s->rate, pow(layer_decay, (double)(last - layer)));
        step(&own, o->weights[i], o->gradients[i],
             decouples ? wf_step_decay(s->config, o->weights[i]) : 0);
    }
}

static void build_updates(wf_graph *g, wf_objective o, wf_update *updates)
{
    const method *m = method_of(o.config);
    const wf_rhythm rhythm = wf_optimizer_rhythm(o.config);
    o.gradients = penalized_gradients(g, &o);
    if (!o.gradients)
        return;
    wf_value *norm = global_norm(g, o.gradients, o.count);
    wf_stepping s = {g, o.config};
    s.rate = wf_input(g, WF_OPTIMIZER_RATE, WF_FLOAT64, WF_SCALAR);
    s.step = wf_input(g, WF_OPTIMIZER_STEP, WF_FLOAT64, WF_SCALAR);
    s.clipping = clipping_factor(&s, norm);
    for (int occasion = 0; occasion < WF_OCCASIONS; occasion++) {
        if (!wf_rhythm_has(&rhythm, occasion))
            continue;
        s.update = &updates[occasion];
        s.update->grad_norm = norm;
        if (m->step)
            step_each(&s, &o, m->step);
        else
            m->step_all(&s, &o, occasion);
    }
}

bool wf_optimizer_check(const wf_config *config, wf_error *err)
{
    return !method_of(config)->check || method_of(config)->check(config, err);
}

wf_rhythm wf_optimizer_rhythm(const wf_config *config)
{
    return method_of(config)->rhythm ? method_of(config)->rhythm(config) : (wf_rhythm){0};
}

void wf_optimizer_study(wf_graph *g, wf_objective *objective)
{
    if (method_of(objective->config)->study)
        method_of(objective->config)->study(g, objective);
}

void wf_optimizer_update(wf_graph *g, const wf_objective *objective,
                         wf_update updates[WF_OCCASIONS])
{
    if (objective->count == 0 && !method_of(objective->config)->step)
        wf_graph_fail(g, "the model has no weights for %s to train; leave the optimizer out",
                      method_of(objective->config)->name);
    const char *scope = wf_graph_scope(g, "optimizer");
    build_updates(g, *objective, updates);
    wf_graph_scope(g, scope);
}
