#include "src/optim/schedule.h"

#include <math.h>

#include "src/base/names.h"

#define MAX_STEPS 1e12

static double constant(const wf_schedule *s, double t)
{
    (void)s;
    (void)t;
    return 1;
}

static double linear_warmup(const wf_schedule *s, double t)
{
    return t < s->warmup ? t / s->warmup : 1;
}

static double linear_decay(const wf_schedule *s, double t)
{
    return fmin(fmax((s->steps - t) / s->decay_steps, 0), 1);
}

static double rsqrt_decay(const wf_schedule *s, double t)
{
    return 1 / sqrt(fmax(fmax(t, s->warmup), 1));
}

static double rsqrt_normalized_decay(const wf_schedule *s, double t)
{
    return sqrt(fmax(s->warmup, 1)) * rsqrt_decay(s, t);
}

static double rsqrt_hidden_size(const wf_schedule *s, double t)
{
    (void)t;
    return 1 / sqrt(s->hidden_size);
}

static double since_warmup(const wf_schedule *s, double t)
{
    return fmax(t - s->warmup, 0);
}

static double exp_decay(const wf_schedule *s, double t)
{
    const double periods = since_warmup(s, t) / s->decay_steps;
    return pow(s->decay_rate, s->staircase ? floor(periods) : periods);
}

/* Falls from 1 to 0 as `phase` goes from 0 to 1, and rises again. */
static double cosine(double phase)
{
    return (1 + cos(M_PI * phase)) / 2;
}

static double cosdecay(const wf_schedule *s, double t)
{
    return t <= s->warmup ? 1 : cosine(t / s->decay_steps);
}

static double single_cycle_cos_decay(const wf_schedule *s, double t)
{
    return cosine(since_warmup(s, t) / (s->steps - s->warmup));
}

static double multi_cycle_cos_decay(const wf_schedule *s, double t)
{
    return cosine(since_warmup(s, t) / s->decay_steps);
}

/* The settings that a factor reads. */
enum { WARMUP = 1 << 0, DECAY = 1 << 1, DECAY_RATE = 1 << 2, CYCLE = 1 << 3, WIDTH = 1 << 4 };

static const struct {
    const char *name;
    double (*at)(const wf_schedule *s, double t);
    unsigned reads;
} factors[] = {
    {"constant", constant},
    {"linear_warmup", linear_warmup, WARMUP},
    {"linear_decay", linear_decay, DECAY},
    {"rsqrt_decay", rsqrt_decay, WARMUP},
    {"rsqrt_normalized_decay", rsqrt_normalized_decay, WARMUP},
    {"rsqrt_hidden_size", rsqrt_hidden_size, WIDTH},
    {"exp_decay", exp_decay, WARMUP | DECAY | DECAY_RATE},
    {"cosdecay", cosdecay, WARMUP | DECAY},
    {"single_cycle_cos_decay", single_cycle_cos_decay, WARMUP | CYCLE},
    {"multi_cycle_cos_decay", multi_cycle_cos_decay, WARMUP | DECAY},
};

static bool add_factor(wf_schedule *s, const char *name, wf_error *err)
{
    if (s->factor_count == WF_COUNT(s->factors))
        return wf_fail(err, "there can be at most %d factors", WF_COUNT(s->factors));
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(factors); i++) {
        if (wf_same(name, factors[i].name)) {
            s->factors[s->factor_count++] = (uint8_t)i;
            return true;
        }
        wf_suggestion_offer(&suggestion, factors[i].name);
    }
    return wf_suggestion_fail(&suggestion, "factor", err);
}

static bool parse_factors(wf_schedule *s, const char *text, wf_error *err)
{
    wf_phrase copy = wf_format("%s", text);
    char *rest = NULL;
    for (char *name = strtok_r(copy.text, "* \t", &rest); name;
         name = strtok_r(NULL, "* \t", &rest))
        if (!add_factor(s, name, err))
            return false;
    return true;
}

static bool check_factors(const char *text, wf_error *err)
{
    return parse_factors(&(wf_schedule){0}, text, err);
}

static bool reads(const wf_config *config, unsigned setting)
{
    wf_schedule s = {0};
    wf_error impossible; /* The text was checked when it was set. */
    parse_factors(&s, wf_config_string(config, "learning_rate_schedule"), &impossible);
    unsigned all = 0;
    for (int i = 0; i < s.factor_count; i++)
        all |= factors[s.factors[i]].reads;
    return (all & setting) != 0;
}

static bool reads_warmup(const wf_config *config)
{
    return reads(config, WARMUP);
}

static bool reads_decay(const wf_config *config)
{
    return reads(config, DECAY);
}

static bool reads_decay_rate(const wf_config *config)
{
    return reads(config, DECAY_RATE);
}

static const wf_condition with_warmup = {
    reads_warmup, "learning_rate_schedule has a factor such as linear_warmup"};
static const wf_condition with_decay = {reads_decay,
                                        "learning_rate_schedule has a factor such as linear_decay"};
static const wf_condition with_exp_decay = {reads_decay_rate,
                                            "learning_rate_schedule has exp_decay"};

static const wf_setting settings[] = {
    {"train_steps", WF_SETTING_INTEGER, "1000",
     "Steps that the schedule spans, and that a run takes unless told otherwise.", 1, MAX_STEPS,
     .steerable = true},
    {"learning_rate", WF_SETTING_REAL, "0.001", "Scales the whole schedule.", 0, 1e38,
     .aliases = WF_WORDS("learning_rate_constant", "lr"), .steerable = true},
    {"learning_rate_schedule", WF_SETTING_STRING, "constant",
     "Factors joined by *, such as linear_warmup*linear_decay.", .check = check_factors,
     .steerable = true},
    {"learning_rate_floor", WF_SETTING_REAL, "0",
     "The share of learning_rate that is left however far the schedule falls.", 0, 1,
     .steerable = true},
    {"warmup_steps", WF_SETTING_INTEGER, "0", "Steps before the rate starts to fall.", 0, MAX_STEPS,
     .aliases = WF_WORDS("learning_rate_warmup_steps"), .needs = &with_warmup, .steerable = true},
    {"decay_steps", WF_SETTING_INTEGER, "0",
     "Steps over which the rate falls; 0 for half of train_steps.", 0, MAX_STEPS,
     .aliases = WF_WORDS("learning_rate_decay_steps"), .needs = &with_decay, .steerable = true},
    {"decay_rate", WF_SETTING_REAL, "1", "What exp_decay multiplies by in decay_steps.", 0, 1,
     .aliases = WF_WORDS("learning_rate_decay_rate"), .needs = &with_exp_decay, .steerable = true},
    {"decay_staircase", WF_SETTING_BOOLEAN, "false", "Whether exp_decay falls in jumps.",
     .aliases = WF_WORDS("learning_rate_decay_staircase"), .needs = &with_exp_decay,
     .steerable = true},
};

const wf_settings wf_schedule_settings = {"schedule", settings, WF_COUNT(settings)};

bool wf_schedule_read(wf_schedule *schedule, const wf_config *config, wf_error *err)
{
    *schedule = (wf_schedule){
        .rate = wf_config_real(config, "learning_rate"),
        .floor = wf_config_real(config, "learning_rate_floor"),
        .steps = (double)wf_config_integer(config, "train_steps"),
        .warmup = reads_warmup(config) ? (double)wf_config_integer(config, "warmup_steps") : 0,
        .decay_steps = (double)wf_config_integer(config, "decay_steps"),
        .decay_rate = wf_config_real(config, "decay_rate"),
        .staircase = wf_config_boolean(config, "decay_staircase"),
    };
    if (schedule->decay_steps == 0)
        schedule->decay_steps = schedule->steps / 2;
    if (reads(config, CYCLE) && schedule->steps <= schedule->warmup)
        return wf_fail(err,
                       "single_cycle_cos_decay needs train_steps, %.0f, to be above "
                       "warmup_steps, %.0f",
                       schedule->steps, schedule->warmup);
    if (reads(config, WIDTH)) {
        if (wf_config_find(config, "hidden_size", err) < 0)
            return wf_fail(err, "rsqrt_hidden_size needs a model with the setting hidden_size");
        schedule->hidden_size = (double)wf_config_integer(config, "hidden_size");
    }
    return parse_factors(schedule, wf_config_string(config, "learning_rate_schedule"), err);
}

double wf_schedule_rate(const wf_schedule *schedule, int64_t done)
{
    const double t = (double)done;
    double share = 1;
    for (int i = 0; i < schedule->factor_count; i++)
        share *= factors[schedule->factors[i]].at(schedule, t);
    return schedule->rate * (t < schedule->warmup ? share : fmax(share, schedule->floor));
}
