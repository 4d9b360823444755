/* K-FAC's settings, and when each has an effect. */
#include "src/optim/kfac/kfac.h"

bool wf_is_kfac(const wf_config *config)
{
    return wf_config_is(config, "optimizer", "kfac");
}

bool wf_kfac_has_qmodel(const wf_config *config)
{
    return wf_is_kfac(config) &&
           wf_starts_with(wf_config_string(config, "kfac_momentum_type"), "qmodel");
}

bool wf_kfac_has_momentum(const wf_config *config)
{
    return wf_is_kfac(config) && !wf_config_is(config, "kfac_momentum_type", "qmodel");
}

static bool has_rate(const wf_config *config)
{
    return wf_is_kfac(config) && !wf_kfac_has_qmodel(config);
}

static bool adapts(const wf_config *config)
{
    return wf_is_kfac(config) && wf_config_integer(config, "kfac_adapt_every") > 0;
}

static const wf_condition with_kfac = {wf_is_kfac, "optimizer is kfac"};
static const wf_condition with_rate = {
    has_rate, "optimizer is kfac, with kfac_momentum_type adam or regular"};
static const wf_condition with_adaptation = {adapts,
                                             "optimizer is kfac, with kfac_adapt_every above 0"};

/* Only those that leave the state its shape and meaning are steerable. */
static const wf_setting settings[] = {
    {"kfac_damping", WF_SETTING_REAL, "0.003",
     "Added to the curvature; if it adapts, where it starts.", 1e-30, 1e30,
     .aliases = WF_WORDS("damping"), .needs = &with_kfac, .steerable = true},
    {"kfac_momentum_type", WF_SETTING_CHOICE, "adam",
     "Momentum before the inverse or after it, or a step that a quadratic model chooses.",
     .choices = WF_WORDS("adam", "regular", "qmodel", "qmodel_fixed"),
     .aliases = WF_WORDS("momentum_type"), .needs = &with_kfac},
    {"kfac_norm_constraint", WF_SETTING_REAL, "-1",
     "The most that a step's square may be, by the curvature; 0 for no limit, -1 to suit the loss.",
     -1, 1e30, .aliases = WF_WORDS("norm_constraint"), .needs = &with_rate, .steerable = true},
    {"kfac_cov_decay", WF_SETTING_REAL, "0.95", "What is left of the factors after a step.", 0, 1,
     .aliases = WF_WORDS("cov_decay", "cov_ema_decay"), .needs = &with_kfac, .steerable = true},
    {"kfac_cov_every", WF_SETTING_INTEGER, "1", "Steps between updates of the factors.", 1,
     WF_LONGEST_INTERVAL, .aliases = WF_WORDS("cov_every", "cov_update_every"), .needs = &with_kfac,
     .steerable = true},
    {"kfac_invert_every", WF_SETTING_INTEGER, "10", "Steps between inversions of the factors.", 1,
     WF_LONGEST_INTERVAL, .aliases = WF_WORDS("invert_every"), .needs = &with_kfac,
     .steerable = true},
    {"kfac_burn_in", WF_SETTING_INTEGER, "0",
     "First steps, which only gather the factors and move no weight.", 0, 1e12,
     .aliases = WF_WORDS("burn_in", "num_burnin_steps"), .needs = &with_kfac},
    {"kfac_adapt_every", WF_SETTING_INTEGER, "0",
     "Steps between Levenberg-Marquardt changes of the damping; 0 keeps it fixed.", 0,
     WF_LONGEST_INTERVAL, .aliases = WF_WORDS("adapt_every", "damping_adaptation_interval"),
     .needs = &with_kfac},
    {"kfac_adapt_decay", WF_SETTING_REAL, "0.95",
     "The damping changes by this to the power of kfac_adapt_every.", 0.001, 1,
     .aliases = WF_WORDS("adapt_decay", "damping_adaptation_decay"), .needs = &with_adaptation,
     .steerable = true},
    {"kfac_estimation", WF_SETTING_CHOICE, "gradients",
     "What the Fisher's backward pass starts from.", .choices = WF_WORDS(WF_KFAC_ESTIMATIONS),
     .aliases = WF_WORDS("estimation", "estimation_mode"), .needs = &with_kfac, .steerable = true},
    {"kfac_approximations", WF_SETTING_STRING, "",
     "Blocks for chosen layers, such as \"head:diagonal cell*:kron_series_2\".",
     .aliases = WF_WORDS("approximations"), .needs = &with_kfac},
    {"kfac_widest_factor", WF_SETTING_INTEGER, "2048", "A wider factor keeps only its diagonal.", 1,
     1e6, .needs = &with_kfac},
    {"kfac_identity_start", WF_SETTING_BOOLEAN, "false",
     "The factors start from the identity, and not from the first batch.", .needs = &with_kfac},
    {"kfac_pi", WF_SETTING_BOOLEAN, "true",
     "Share the damping between two factors by their traces, and not equally.", .needs = &with_kfac,
     .steerable = true},
    {"kfac_damping_power", WF_SETTING_REAL, "1",
     "Two factors share the damping over this power of the layer's uses.", 0, 10,
     .aliases = WF_WORDS("normalize_damping_power"), .needs = &with_kfac, .steerable = true},
};

const wf_settings wf_kfac_settings = {"optimizer", settings, WF_COUNT(settings)};

static bool is_named(const wf_config *config, const char *name)
{
    wf_error unknown;
    return wf_config_named(config, wf_config_find(config, name, &unknown));
}

static bool refuse_with_qmodel(const wf_config *config, const char *name, const char *instead,
                               wf_error *err)
{
    return !is_named(config, name) ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "kfac_momentum_type=%s takes no %s, as a quadratic model chooses each step; "
                      "leave that out, or use kfac_momentum_type=%s",
                      wf_config_string(config, "kfac_momentum_type"), name, instead);
}

bool wf_kfac_check(const wf_config *config, wf_error *err)
{
    if (wf_kfac_has_qmodel(config))
        return refuse_with_qmodel(config, "learning_rate", "adam", err) &&
               refuse_with_qmodel(config, "kfac_norm_constraint", "adam", err) &&
               (wf_kfac_has_momentum(config) ||
                refuse_with_qmodel(config, "momentum", "qmodel_fixed", err));
    return wf_config_real(config, "learning_rate") > 0 ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "kfac_momentum_type=%s needs a learning_rate above 0; give one, or use "
                      "kfac_momentum_type=qmodel",
                      wf_config_string(config, "kfac_momentum_type"));
}

wf_kfac_find_options wf_kfac_options(const wf_config *config)
{
    return (wf_kfac_find_options){
        .estimation = wf_config_string(config, "kfac_estimation"),
        .approximations = wf_config_string(config, "kfac_approximations"),
        .widest_factor = wf_config_integer(config, "kfac_widest_factor"),
        .blocks.identity_start = wf_config_boolean(config, "kfac_identity_start"),
        .blocks.without_pi = !wf_config_boolean(config, "kfac_pi"),
        .blocks.extra_power = wf_config_real(config, "kfac_damping_power") - 1,
    };
}

wf_rhythm wf_kfac_rhythm(const wf_config *config)
{
    const int64_t adapt_every = wf_config_integer(config, "kfac_adapt_every");
    return (wf_rhythm){
        .lead_in = wf_config_integer(config, "kfac_burn_in"),
        .duties[WF_KFAC_MEASURES] = {wf_config_integer(config, "kfac_cov_every")},
        .duties[WF_KFAC_INVERTS] = {wf_config_integer(config, "kfac_invert_every")},
        .duties[WF_KFAC_ADAPTS] = {adapt_every, wf_max_i64(adapt_every - 1, 0)},
    };
}
