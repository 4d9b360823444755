#include "src/optim/optimizer.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/op.h"

/* What the updates of all weights share. The values are scalars. */
typedef struct {
    wf_graph *g;
    const wf_config *config;
    wf_update *update;
    wf_value *rate;
    wf_value *step;
    wf_value *clipping; /* multiplies every gradient */
} stepping;

typedef struct {
    const char *name;
    /* Weight decay shrinks the weights directly, and not by way of their gradients. */
    bool decouples_decay;
    void (*update)(const stepping *s, wf_value *weight, wf_value *gradient, double decay);
} optimizer;

/* Scalars are float64 whatever the model's type, as 1 - beta^t loses digits. */
static wf_value *number(const stepping *s, double value)
{
    return wf_fill(s->g, WF_FLOAT64, WF_SCALAR, value);
}

static wf_value *setting(const stepping *s, const char *name)
{
    return number(s, wf_config_real(s->config, name));
}

static wf_value *slot(const stepping *s, const char *kind, const wf_value *weight)
{
    const wf_phrase name = wf_format("optimizer/%s/%s", kind, wf_value_name(weight));
    return wf_variable(s->g, name.text, wf_fill(s->g, weight->dtype, &weight->shape, 0), false);
}

static void assign(const stepping *s, wf_value *variable, wf_value *value)
{
    wf_error err;
    if (!wf_list_add(&s->update->writes, ((wf_write){variable, value}), &err))
        wf_graph_reject(s->g, &err);
}

static void update_sgd(const stepping *s, wf_value *weight, wf_value *gradient, double decay)
{
    (void)decay;
    wf_graph *g = s->g;
    const double momentum = wf_config_real(s->config, "momentum");
    wf_value *direction = wf_mul(g, gradient, wf_cast(g, s->clipping, weight->dtype));
    if (momentum > 0) {
        wf_value *velocity = slot(s, "velocity", weight);
        direction = wf_add(g, wf_scale(g, velocity, momentum), direction);
        assign(s, velocity, direction);
    }
    assign(s, weight, wf_sub(g, weight, wf_mul(g, direction, wf_cast(g, s->rate, weight->dtype))));
}

static wf_value *bias_correction(const stepping *s, const char *beta)
{
    return wf_sub(s->g, number(s, 1), wf_pow(s->g, setting(s, beta), s->step));
}

/* TensorFlow's form, in which the corrections scale the rate and leave epsilon alone. */
static void update_adam(const stepping *s, wf_value *weight, wf_value *gradient, double decay)
{
    wf_graph *g = s->g;
    wf_adam_inputs in = {.weight = weight, .grad = gradient, .grad_scale = s->clipping};
    in.mean = slot(s, "mean", weight);
    in.square = slot(s, "square", weight);
    in.rate = wf_mul(g, s->rate, wf_sqrt(g, bias_correction(s, "beta2")));
    in.rate = wf_div(g, in.rate, bias_correction(s, "beta1"));
    in.beta1 = setting(s, "beta1");
    in.beta2 = setting(s, "beta2");
    in.epsilon = setting(s, "epsilon");
    in.decay = wf_scale(g, s->rate, decay);
    wf_value *updated[3];
    wf_adam(g, &in, updated);
    assign(s, weight, updated[0]);
    assign(s, in.mean, updated[1]);
    assign(s, in.square, updated[2]);
}

static const optimizer optimizers[] = {
    {"adam", false, update_adam},
    {"adamw", true, update_adam},
    {"sgd", false, update_sgd},
};

static const optimizer *optimizer_of(const wf_config *config)
{
    const optimizer *row = optimizers;
    while (!wf_config_is(config, "optimizer", row->name))
        row++;
    return row;
}

static bool is_adam(const wf_config *config)
{
    return optimizer_of(config)->update == update_adam;
}

static bool is_sgd(const wf_config *config)
{
    return optimizer_of(config)->update == update_sgd;
}

static const wf_condition with_adam = {is_adam, "optimizer is adam or adamw"};
static const wf_condition with_sgd = {is_sgd, "optimizer is sgd"};

static const wf_setting settings[] = {
    {"optimizer", WF_SETTING_CHOICE, "adamw", "How gradients move the weights.",
     .choices = WF_WORDS("adam", "adamw", "sgd")},
    {"beta1", WF_SETTING_REAL, "0.9", "Memory of Adam's mean gradient.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_adam_beta1"), .needs = &with_adam, .steerable = true},
    {"beta2", WF_SETTING_REAL, "0.999", "Memory of Adam's mean square.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_adam_beta2"), .needs = &with_adam, .steerable = true},
    {"epsilon", WF_SETTING_REAL, "1e-8", "Added to the root of Adam's mean square.", 1e-30, 1,
     .aliases = WF_WORDS("optimizer_adam_epsilon"), .needs = &with_adam, .steerable = true},
    {"momentum", WF_SETTING_REAL, "0.9", "Memory of SGD's velocity.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_momentum_momentum"), .needs = &with_sgd},
    {"weight_decay", WF_SETTING_REAL, "0", "Pulls weights towards 0, biases and scales aside.", 0,
     1000, .steerable = true},
    {"clip_grad_norm", WF_SETTING_REAL, "0",
     "The largest norm of all gradients together; 0 for no limit.", 0, 1e30, .steerable = true},
};

const wf_settings wf_optimizer_settings = {"optimizer", settings, WF_COUNT(settings)};

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && wf_same(text + strlen(text) - strlen(end), end);
}

static double decay_of(const wf_config *config, const wf_value *weight)
{
    const char *name = wf_value_name(weight);
    const bool escapes = ends_with(name, "bias") || ends_with(name, "scale");
    return escapes ? 0 : wf_config_real(config, "weight_decay");
}

static wf_value *global_norm(wf_graph *g, wf_value *const *gradients, int count)
{
    wf_value *total = wf_dot(g, gradients[0], gradients[0], NULL);
    for (int i = 1; i < count; i++)
        total = wf_add(g, total, wf_dot(g, gradients[i], gradients[i], NULL));
    return wf_sqrt(g, total);
}

static wf_value *clipping_factor(const stepping *s, wf_value *norm)
{
    if (wf_config_real(s->config, "clip_grad_norm") == 0)
        return number(s, 1);
    wf_value *limit = setting(s, "clip_grad_norm");
    return wf_div(s->g, limit, wf_maximum(s->g, norm, limit));
}

static void update_weights(stepping *s, wf_value *const *weights, wf_value **gradients, int count)
{
    wf_graph *g = s->g;
    const optimizer *rule = optimizer_of(s->config);
    for (int i = 0; i < count && !rule->decouples_decay; i++) {
        const double decay = decay_of(s->config, weights[i]);
        if (decay > 0)
            gradients[i] = wf_add(g, gradients[i], wf_scale(g, weights[i], decay));
    }
    s->update->grad_norm = global_norm(g, gradients, count);
    s->rate = wf_input(g, WF_OPTIMIZER_RATE, WF_FLOAT64, WF_SCALAR);
    s->step = wf_input(g, WF_OPTIMIZER_STEP, WF_FLOAT64, WF_SCALAR);
    s->clipping = clipping_factor(s, s->update->grad_norm);
    for (int i = 0; i < count; i++)
        rule->update(s, weights[i], gradients[i],
                     rule->decouples_decay ? decay_of(s->config, weights[i]) : 0);
}

void wf_optimizer_update(wf_graph *g, const wf_config *config, wf_value *const *weights,
                         wf_value *const *gradients, int count, wf_update *update)
{
    wf_error err;
    if (count == 0)
        wf_graph_fail(g, "the model has no weights to train");
    if (!wf_graph_check(g, &err))
        return;
    wf_value **own = wf_alloc_array(count, sizeof *own, &err);
    if (!own) {
        wf_graph_reject(g, &err);
        return;
    }
    memcpy(own, gradients, (size_t)count * sizeof *own);
    const char *scope = wf_graph_scope(g, "optimizer");
    update_weights(&(stepping){g, config, update}, weights, own, count);
    wf_graph_scope(g, scope);
    free(own);
}
