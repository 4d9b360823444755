#include "src/models/expert_settings.h"

#include <inttypes.h>

enum { MAX_EXPERTS = 4096, MAX_UNITS = 1048576 };

bool wf_has_experts(const wf_config *config)
{
    return wf_config_integer(config, "num_experts") > 0;
}

const wf_router *wf_config_router(const wf_config *config)
{
    return wf_router_named(wf_config_string(config, "router"));
}

/* Which layers have them */

bool wf_layer_pattern_check(const char *text, wf_error *err)
{
    return (*text && strspn(text, "de") == strlen(text)) ||
           wf_fail(
               err,
               "'%s' is not made of d (dense) and e (experts); de gives every second layer experts",
               text);
}

bool wf_layer_has_experts(const wf_config *config, int64_t layer)
{
    const char *pattern = wf_config_string(config, "layer_pattern");
    return wf_has_experts(config) && pattern[layer % (int64_t)strlen(pattern)] == 'e';
}

bool wf_layer_pattern_fits(const wf_config *config, int64_t layers, wf_error *err)
{
    const char *pattern = wf_config_string(config, "layer_pattern");
    if (!wf_has_experts(config))
        return true;
    if ((int64_t)strlen(pattern) > layers)
        return wf_fail(err,
                       "layer_pattern is '%s', but no stack has more than %" PRId64
                       " layers; shorten it, or raise num_hidden_layers",
                       pattern, layers);
    return strchr(pattern, 'e') ||
           wf_fail(err,
                   "layer_pattern is '%s', so no layer has experts; put an e in it, or set "
                   "num_experts=0",
                   pattern);
}

/* When a setting has an effect */

static bool router_has(const wf_config *config, unsigned trait)
{
    return wf_has_experts(config) && wf_config_router(config)->traits & trait;
}

static int64_t picks_of(const wf_config *config)
{
    const int64_t fixed = wf_config_router(config)->k;
    return fixed ? fixed : wf_config_integer(config, "moe_k");
}

/* It does no harm to state the k that a router has anyway. */
static bool follows_k(const wf_config *config)
{
    return wf_has_experts(config) && !router_has(config, WF_ROUTER_THRESHOLDS) &&
           picks_of(config) == wf_config_integer(config, "moe_k");
}

static bool has_loss(const wf_config *config)
{
    return router_has(config, WF_ROUTER_HAS_LOSS);
}

static bool chooses_loss(const wf_config *config)
{
    return router_has(config, WF_ROUTER_EITHER_LOSS) && wf_config_real(config, "moe_loss_coef") > 0;
}

static bool has_softmax(const wf_config *config)
{
    return router_has(config, WF_ROUTER_SOFTMAX);
}

static bool limits_an_encoder(const wf_config *config)
{
    wf_error err;
    return router_has(config, WF_ROUTER_BY_SEQUENCE) &&
           wf_config_find(config, "architecture", &err) >= 0 &&
           !wf_config_is(config, "architecture", "decoder");
}

static bool may_be_noisy(const wf_config *config)
{
    return router_has(config, WF_ROUTER_NOISE);
}

static bool is_noisy(const wf_config *config)
{
    return may_be_noisy(config) && wf_config_boolean(config, "noisy_gating");
}

static bool has_jitter(const wf_config *config)
{
    return router_has(config, WF_ROUTER_JITTER);
}

static bool has_bias(const wf_config *config)
{
    return router_has(config, WF_ROUTER_BIAS);
}

static bool has_thresholds(const wf_config *config)
{
    return router_has(config, WF_ROUTER_THRESHOLDS);
}

static bool has_codes(const wf_config *config)
{
    return router_has(config, WF_ROUTER_CODES);
}

static bool averages_codes(const wf_config *config)
{
    return has_codes(config) && wf_config_boolean(config, "ema");
}

static bool samples_codes(const wf_config *config)
{
    return has_codes(config) && wf_config_boolean(config, "soft_em");
}

static bool ranks_codes(const wf_config *config)
{
    return has_codes(config) && !samples_codes(config);
}

static bool takes_nearest_code(const wf_config *config)
{
    return ranks_codes(config) && wf_config_integer(config, "random_top_k") == 1;
}

const wf_condition wf_with_experts = {wf_has_experts, "num_experts is above 0"};
static const wf_condition with_k = {
    follows_k, "there are experts, and router is mixtral, noisy_top_k, loss_free or vq"};
static const wf_condition with_loss = {
    has_loss, "there are experts, and router is neither expert_choice nor loss_free"};
static const wf_condition with_either_loss = {
    chooses_loss, "num_experts and moe_loss_coef are above 0, and router is mixtral or switch"};
static const wf_condition with_softmax = {
    has_softmax, "there are experts, and router is neither loss_free nor vq"};
static const wf_condition with_encoder = {limits_an_encoder,
                                          "router is top2 or gshard, and the model has an encoder"};
static const wf_condition with_noisy_top_k = {may_be_noisy, "router is noisy_top_k"};
static const wf_condition with_noise = {is_noisy, "router is noisy_top_k, with noisy_gating"};
static const wf_condition with_switch = {has_jitter, "router is switch"};
static const wf_condition with_loss_free = {has_bias, "router is loss_free"};
static const wf_condition with_expert_choice = {has_thresholds, "router is expert_choice"};
static const wf_condition with_vq = {has_codes, "router is vq"};
static const wf_condition with_ema = {averages_codes, "router is vq, with ema"};
static const wf_condition with_soft_em = {samples_codes, "router is vq, with soft_em"};
static const wf_condition without_soft_em = {ranks_codes, "router is vq, without soft_em"};
static const wf_condition with_nearest = {takes_nearest_code,
                                          "router is vq, without soft_em or random_top_k"};

static const wf_setting settings[] = {
    {"num_experts", WF_SETTING_INTEGER, "0", "Experts in each layer; 0 for a dense block.", 0,
     MAX_EXPERTS, .aliases = WF_WORDS("moe_num_experts")},
    {"router", WF_SETTING_CHOICE, "mixtral",
     "How experts are chosen; topk is another name for noisy_top_k.",
     .choices = WF_WORDS("mixtral", "noisy_top_k", "switch", "top2", "gshard", "expert_choice",
                         "loss_free", "vq", "topk"),
     .aliases = WF_WORDS("gating_type"), .needs = &wf_with_experts},
    {"moe_k", WF_SETTING_INTEGER, "2", "Experts that each token goes to.", 1, MAX_EXPERTS,
     .needs = &with_k},
    {"shared_experts", WF_SETTING_INTEGER, "0", "Further experts, which every token goes to.", 0,
     MAX_EXPERTS, .aliases = WF_WORDS("num_shared_experts"), .needs = &wf_with_experts},
    {"expert_layers", WF_SETTING_INTEGERS, "[]",
     "Sizes of the hidden layers of deep experts, as [256,256]; [] for feed-forward blocks.", 1,
     MAX_UNITS, .needs = &wf_with_experts},
    {"capacity_factor", WF_SETTING_REAL, "0",
     "An expert's room over its even share; 0 for the router's usual one, which may be no limit.",
     0, MAX_EXPERTS, .aliases = WF_WORDS("overhead", "moe_overhead_train"),
     .needs = &wf_with_experts},
    {"eval_capacity_factor", WF_SETTING_REAL, "2",
     "The same for an encoder outside training; 0 for no limit.", 0, MAX_EXPERTS,
     .aliases = WF_WORDS("moe_overhead_eval"), .needs = &with_encoder},

    {"balance_loss", WF_SETTING_CHOICE, "switch", "The loss that spreads tokens over experts.",
     .choices = WF_WORDS("switch", "importance"), .needs = &with_either_loss},
    {"moe_loss_coef", WF_SETTING_REAL, "0.01", "Weight of each layer's balance loss.", 0, 1000,
     .aliases = WF_WORDS("loss_coef"), .needs = &with_loss},
    {"z_loss_coef", WF_SETTING_REAL, "0",
     "Weight of the loss that keeps a router's logits small; 0.001 is usual.", 0, 1000,
     .aliases = WF_WORDS("z_loss", "router_z_loss"), .needs = &with_softmax},

    {"noisy_gating", WF_SETTING_BOOLEAN, "true", "Add noise of a learned size to the logits.",
     .needs = &with_noisy_top_k},
    {"noise_epsilon", WF_SETTING_REAL, "0.01", "The least size of that noise.", 1e-6, 1000,
     .needs = &with_noise},
    {"router_jitter", WF_SETTING_REAL, "0.01",
     "In training the router's input is scaled at random, by up to this share.", 0, 0.99,
     .needs = &with_switch},
    {"gate_scale", WF_SETTING_REAL, "2.5", "What a token's gates sum to.", 1e-6, 1000,
     .needs = &with_loss_free},
    {"bias_rate", WF_SETTING_REAL, "0.001", "How far each step moves an expert's bias.", 0, 1,
     .needs = &with_loss_free},
    {"threshold_decay", WF_SETTING_REAL, "0.9",
     "Of the running thresholds by which experts choose outside training.", 0, 0.999999,
     .needs = &with_expert_choice},

    {"vq_beta", WF_SETTING_REAL, "0.25", "Weight of the pull of a code on its queries.", 0, 1000,
     .aliases = WF_WORDS("beta"), .needs = &with_vq},
    {"use_scales", WF_SETTING_BOOLEAN, "true", "Learn scales that push busy codes away.",
     .needs = &with_nearest},
    {"ema", WF_SETTING_BOOLEAN, "false", "Codes are running means of their queries.",
     .needs = &with_vq},
    {"vq_decay", WF_SETTING_REAL, "0.999", "Of those means.", 0.001, 1,
     .aliases = WF_WORDS("decay"), .needs = &with_ema},
    {"vq_epsilon", WF_SETTING_REAL, "1e-5", "Added to their counts.", 1e-30, 1, .needs = &with_ema},
    {"soft_em", WF_SETTING_BOOLEAN, "false", "Draw several codes, and take the most frequent.",
     .needs = &with_vq},
    {"num_samples", WF_SETTING_INTEGER, "10", "How many are drawn.", 1, 1024,
     .needs = &with_soft_em},
    {"random_top_k", WF_SETTING_INTEGER, "1", "Draw the code from among this many nearest.", 1,
     MAX_EXPERTS, .needs = &without_soft_em},
    {"residual_centroids", WF_SETTING_BOOLEAN, "false",
     "Add a small network of the chosen code to the result; it needs moe_k=1.", .needs = &with_vq},
};

const wf_settings wf_expert_settings = {"experts", settings, WF_COUNT(settings)};

static bool check_at_most_experts(const wf_config *config, const char *name, wf_error *err)
{
    const int64_t experts = wf_config_integer(config, "num_experts");
    const int64_t given = wf_config_integer(config, name);
    return given <= experts || wf_fail(err,
                                       "%s is %" PRId64 ", but can be at most num_experts, %" PRId64
                                       "; lower it, or set num_experts=0 for a dense model",
                                       name, given, experts);
}

bool wf_expert_settings_check(const wf_config *config, wf_error *err)
{
    const wf_router *router = wf_config_router(config);
    if (router->k > wf_config_integer(config, "num_experts"))
        return wf_fail(err,
                       "router=%s sends each token to %" PRId64
                       " experts; raise num_experts to that or more",
                       router->name, router->k);
    if (has_codes(config) && wf_config_boolean(config, "residual_centroids") &&
        picks_of(config) > 1)
        return wf_fail(err, "residual_centroids needs one code for each token; set moe_k=1");
    return (!follows_k(config) || check_at_most_experts(config, "moe_k", err)) &&
           (!ranks_codes(config) || check_at_most_experts(config, "random_top_k", err));
}

static double capacity_factor(const wf_config *config, bool training, bool causal)
{
    const double given = wf_config_real(config, "capacity_factor");
    if (training)
        return given > 0 ? given : wf_config_router(config)->capacity_factor;
    const bool limited = !causal && router_has(config, WF_ROUTER_BY_SEQUENCE);
    return limited ? wf_config_real(config, "eval_capacity_factor") : 0;
}

wf_router_spec wf_config_router_spec(const wf_config *config, bool training, bool causal)
{
    return (wf_router_spec){
        .experts = wf_config_integer(config, "num_experts"),
        .k = picks_of(config),
        .training = training,
        .capacity_factor = capacity_factor(config, training, causal),
        .importance = wf_config_is(config, "balance_loss", "importance"),
        .noisy = wf_config_boolean(config, "noisy_gating"),
        .noise_epsilon = wf_config_real(config, "noise_epsilon"),
        .jitter = wf_config_real(config, "router_jitter"),
        .gate_scale = wf_config_real(config, "gate_scale"),
        .bias_rate = wf_config_real(config, "bias_rate"),
        .threshold_decay = wf_config_real(config, "threshold_decay"),
        .vq.beta = wf_config_real(config, "vq_beta"),
        .vq.scales = takes_nearest_code(config) && wf_config_boolean(config, "use_scales"),
        .vq.ema = wf_config_boolean(config, "ema"),
        .vq.decay = wf_config_real(config, "vq_decay"),
        .vq.epsilon = wf_config_real(config, "vq_epsilon"),
        .vq.samples = samples_codes(config) ? wf_config_integer(config, "num_samples") : 0,
        .vq.nearest = wf_config_integer(config, "random_top_k"),
    };
}
