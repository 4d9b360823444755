/* The settings of the optimizers, and when each has an effect. */
#include "src/optim/kfac/kfac.h"

bool wf_optimizer_is_adam(const wf_config *config)
{
    return wf_config_is(config, "optimizer", "adam") || wf_config_is(config, "optimizer", "adamw");
}

bool wf_optimizer_decouples(const wf_config *config)
{
    return wf_config_is(config, "optimizer", "adamw") || wf_is_kfac(config) ||
           (wf_config_is(config, "optimizer", "adafactor") &&
            wf_config_boolean(config, "adafactor_decoupled_decay"));
}

static bool is_sgd(const wf_config *config)
{
    return wf_config_is(config, "optimizer", "sgd");
}

static bool has_momentum(const wf_config *config)
{
    return is_sgd(config) && wf_config_real(config, "momentum") > 0;
}

static bool reads_momentum(const wf_config *config)
{
    return is_sgd(config) || wf_kfac_has_momentum(config);
}

static bool has_rate(const wf_config *config)
{
    return !wf_kfac_has_qmodel(config);
}

static bool steps_each_weight(const wf_config *config)
{
    return !wf_is_kfac(config);
}

static bool is_adafactor(const wf_config *config)
{
    return wf_config_is(config, "optimizer", "adafactor");
}

static bool forgets_by_power(const wf_config *config)
{
    return is_adafactor(config) && wf_config_is(config, "adafactor_decay_type", "pow");
}

static bool forgets_as_adam(const wf_config *config)
{
    return is_adafactor(config) && !forgets_by_power(config);
}

static bool factors(const wf_config *config)
{
    return is_adafactor(config) && wf_config_boolean(config, "adafactor_factored");
}

static bool factors_largest(const wf_config *config)
{
    return factors(config) && wf_config_is(config, "adafactor_factor_dims", "largest");
}

static bool adafactor_decays(const wf_config *config)
{
    return is_adafactor(config) && wf_config_real(config, "weight_decay") > 0;
}

const wf_condition wf_with_rate = {
    has_rate, "steps have a rate, which those of kfac_momentum_type=qmodel have not"};
static const wf_condition with_decay = {adafactor_decays,
                                        "optimizer is adafactor, with weight_decay above 0"};
static const wf_condition without_kfac = {steps_each_weight, "optimizer is not kfac"};
static const wf_condition with_adam = {wf_optimizer_is_adam, "optimizer is adam or adamw"};
static const wf_condition with_velocity = {
    reads_momentum, "optimizer is sgd, or kfac with any kfac_momentum_type but qmodel"};
static const wf_condition with_momentum = {has_momentum, "optimizer is sgd, with momentum above 0"};
static const wf_condition with_adafactor = {is_adafactor, "optimizer is adafactor"};
static const wf_condition with_power = {forgets_by_power,
                                        "optimizer is adafactor, with adafactor_decay_type=pow"};
static const wf_condition with_beta2 = {forgets_as_adam,
                                        "optimizer is adafactor, with adafactor_decay_type=adam"};
static const wf_condition with_factors = {factors,
                                          "optimizer is adafactor, with adafactor_factored=true"};
static const wf_condition with_largest = {
    factors_largest, "optimizer is adafactor, factored with adafactor_factor_dims=largest"};

/* Only those that leave the optimizer's state its shape are steerable. */
static const wf_setting settings[] = {
    {"optimizer", WF_SETTING_CHOICE, "adamw", "How gradients move the weights.",
     .choices = WF_WORDS("adam", "adamw", "adafactor", "sgd", "kfac")},
    {"beta1", WF_SETTING_REAL, "0.9", "Memory of Adam's mean gradient.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_adam_beta1"), .needs = &with_adam, .steerable = true},
    {"beta2", WF_SETTING_REAL, "0.999", "Memory of Adam's mean square.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_adam_beta2"), .needs = &with_adam, .steerable = true},
    {"epsilon", WF_SETTING_REAL, "1e-8", "Added to the root of Adam's mean square.", 1e-30, 1,
     .aliases = WF_WORDS("optimizer_adam_epsilon"), .needs = &with_adam, .steerable = true},
    {"momentum", WF_SETTING_REAL, "0.9", "Memory of the velocity of SGD or K-FAC.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_momentum_momentum"), .needs = &with_velocity},
    {"nesterov", WF_SETTING_BOOLEAN, "false", "Whether SGD looks ahead along its velocity.",
     .aliases = WF_WORDS("optimizer_momentum_nesterov"), .needs = &with_momentum,
     .steerable = true},
    {"adafactor_beta1", WF_SETTING_REAL, "0", "Memory of Adafactor's moves; 0 keeps none.", 0,
     0.99999, .aliases = WF_WORDS("optimizer_adafactor_beta1"), .needs = &with_adafactor},
    {"adafactor_decay_type", WF_SETTING_CHOICE, "pow",
     "How the mean square forgets: ever more slowly, or as Adam's.",
     .choices = WF_WORDS("pow", "adam"), .aliases = WF_WORDS("optimizer_adafactor_decay_type"),
     .needs = &with_adafactor, .steerable = true},
    {"adafactor_memory_exponent", WF_SETTING_REAL, "0.8",
     "Step t has the share t^-this in the mean square.", 1e-6, 1,
     .aliases = WF_WORDS("optimizer_adafactor_memory_exponent"), .needs = &with_power,
     .steerable = true},
    {"adafactor_beta2", WF_SETTING_REAL, "0.999", "Memory of Adafactor's mean square.", 0, 0.99999,
     .aliases = WF_WORDS("optimizer_adafactor_beta2"), .needs = &with_beta2, .steerable = true},
    {"adafactor_factored", WF_SETTING_BOOLEAN, "true",
     "Keep a matrix's mean squares by row and by column only.",
     .aliases = WF_WORDS("optimizer_adafactor_factored"), .needs = &with_adafactor},
    {"adafactor_factor_dims", WF_SETTING_CHOICE, "last",
     "Which two dimensions are the rows and the columns.", .choices = WF_WORDS("last", "largest"),
     .needs = &with_factors},
    {"adafactor_least_factor", WF_SETTING_INTEGER, "128",
     "A weight is factored only if its two largest dimensions are this large.", 1, 1e9,
     .aliases = WF_WORDS("min_dim_size_to_factor"), .needs = &with_largest},
    {"adafactor_clipping_threshold", WF_SETTING_REAL, "1",
     "The largest root mean square of a weight's update; 0 for no limit.", 0, 1e30,
     .aliases = WF_WORDS("optimizer_adafactor_clipping_threshold"), .needs = &with_adafactor,
     .steerable = true},
    {"adafactor_parameter_scale", WF_SETTING_BOOLEAN, "true",
     "Multiply a weight's rate by its root mean square.",
     .aliases = WF_WORDS("optimizer_adafactor_multiply_by_parameter_scale"),
     .needs = &with_adafactor, .steerable = true},
    {"adafactor_decoupled_decay", WF_SETTING_BOOLEAN, "false",
     "Shrink the weights directly, as adamw does, and not through their gradients.",
     .needs = &with_decay, .steerable = true},
    {"weight_decay", WF_SETTING_REAL, "0", "Pulls weights towards 0, biases and scales aside.", 0,
     1000, .needs = &wf_with_rate, .steerable = true},
    {"layer_decay", WF_SETTING_REAL, "1",
     "Each layer's rate over that of the next; embeddings and heads have the full rate.", 0, 1,
     .aliases = WF_WORDS("lr_layer_decay_rate"), .needs = &without_kfac},
    {"l2", WF_SETTING_REAL, "0", "Half this times the square of every weight is minimised too.", 0,
     1000, .aliases = WF_WORDS("l2_reg"), .steerable = true},
    {"clip_grad_norm", WF_SETTING_REAL, "0",
     "The largest norm of all gradients together; 0 for no limit.", 0, 1e30, .steerable = true},
};

const wf_settings wf_optimizer_settings = {"optimizer", settings, WF_COUNT(settings)};
