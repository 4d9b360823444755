#include "src/optim/schedule.h"

#include <math.h>

#include "src/base/names.h"
#include "src/optim/factors.h"
#include "src/optim/optimizer.h"

#define MAX_STEPS 1e12

static const wf_factor *find_factor(const wf_factor *rows, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (const wf_factor *row = rows; row->name; row++) {
        if (wf_same(name, row->name))
            return row;
        wf_suggestion_offer(&suggestion, row->name);
    }
    wf_suggestion_fail(&suggestion, "factor", err);
    return NULL;
}

static bool parse_factors(wf_schedule *s, const char *text, wf_error *err)
{
    wf_phrase copy = wf_format("%s", text);
    char *rest = NULL;
    for (char *name = strtok_r(copy.text, "* \t", &rest); name;
         name = strtok_r(NULL, "* \t", &rest)) {
        if (s->factor_count == WF_COUNT(s->factors))
            return wf_fail(err, "there can be at most %d factors", WF_COUNT(s->factors));
        s->factors[s->factor_count] = find_factor(wf_factors, name, err);
        if (!s->factors[s->factor_count])
            return false;
        s->factor_count++;
    }
    return true;
}

static bool check_factors(const char *text, wf_error *err)
{
    return parse_factors(&(wf_schedule){0}, text, err);
}

/* Parses what was checked when it was set. Returns the settings that the schedule reads. */
static unsigned read_factors(wf_schedule *s, const wf_config *config)
{
    wf_error impossible;
    parse_factors(s, wf_config_string(config, "learning_rate_schedule"), &impossible);
    s->scheme =
        find_factor(wf_legacy_schemes, wf_config_string(config, "decay_scheme"), &impossible);
    unsigned all = 0;
    for (int i = 0; i < s->factor_count; i++)
        all |= s->factors[i]->reads;
    return all & WF_READS_SCHEME && s->scheme ? all | s->scheme->reads : all;
}

static bool reads(const wf_config *config, unsigned setting)
{
    return wf_with_rate.holds(config) && (read_factors(&(wf_schedule){0}, config) & setting) != 0;
}

static bool reads_warmup(const wf_config *config)
{
    return reads(config, WF_READS_WARMUP);
}

static bool is_given(const wf_config *config, const char *name)
{
    const int index = wf_config_find(config, name, &(wf_error){0});
    return wf_config_named(config, index) || wf_config_changed(config, index);
}

/* A preset's proportion gives way to the user's steps. */
static bool warms_by_proportion(const wf_config *config)
{
    return wf_config_real(config, "warmup_proportion") > 0 &&
           (is_given(config, "warmup_proportion") || !is_given(config, "warmup_steps"));
}

static bool reads_warmup_steps(const wf_config *config)
{
    return reads_warmup(config) && !warms_by_proportion(config);
}

static bool reads_decay(const wf_config *config)
{
    return reads(config, WF_READS_DECAY);
}

static bool reads_decay_rate(const wf_config *config)
{
    return reads(config, WF_READS_DECAY_RATE);
}

static bool reads_scheme(const wf_config *config)
{
    return reads(config, WF_READS_SCHEME);
}

static bool reads_cycle(const wf_config *config)
{
    return reads(config, WF_READS_CYCLE);
}

static bool reads_pieces(const wf_config *config)
{
    return reads(config, WF_READS_PIECES);
}

static const wf_condition with_warmup = {
    reads_warmup, "learning_rate_schedule has a factor such as linear_warmup"};
static const wf_condition with_warmup_steps = {
    reads_warmup_steps,
    "learning_rate_schedule has a factor such as linear_warmup, and warmup_proportion is 0"};
static const wf_condition with_decay = {reads_decay,
                                        "learning_rate_schedule has a factor such as linear_decay"};
static const wf_condition with_exp_decay = {
    reads_decay_rate, "learning_rate_schedule has exp_decay, or legacy with decay_scheme=exp"};
static const wf_condition with_legacy = {reads_scheme, "learning_rate_schedule has legacy"};
static const wf_condition with_cosine = {
    reads_cycle, "learning_rate_schedule has legacy, with decay_scheme=cosine"};
static const wf_condition with_pieces = {
    reads_pieces, "learning_rate_schedule has legacy, with decay_scheme=piecewise"};

static const wf_setting settings[] = {
    {"train_steps", WF_SETTING_INTEGER, "1000",
     "Steps that the schedule spans, and that a run takes unless told otherwise.", 1, MAX_STEPS,
     .steerable = true},
    {"learning_rate", WF_SETTING_REAL, "0.001", "Scales the whole schedule.", 0, 1e38,
     .aliases = WF_WORDS("learning_rate_constant", "lr"), .needs = &wf_with_rate,
     .steerable = true},
    {"learning_rate_schedule", WF_SETTING_STRING, "constant",
     "Factors joined by *, such as linear_warmup*linear_decay.", .check = check_factors,
     .needs = &wf_with_rate, .steerable = true},
    {"learning_rate_floor", WF_SETTING_REAL, "0",
     "The share of learning_rate that is left however far the schedule falls.", 0, 1,
     .aliases = WF_WORDS("min_lr_ratio"), .needs = &wf_with_rate, .steerable = true},
    {"warmup_steps", WF_SETTING_INTEGER, "0", "Steps before the rate starts to fall.", 0, MAX_STEPS,
     .aliases = WF_WORDS("learning_rate_warmup_steps"), .needs = &with_warmup_steps,
     .steerable = true},
    {"warmup_proportion", WF_SETTING_REAL, "0",
     "The warm-up as a share of train_steps; 0 to go by warmup_steps.", 0, 1,
     .aliases = WF_WORDS("warmup_ratio"), .needs = &with_warmup, .steerable = true},
    {"decay_steps", WF_SETTING_INTEGER, "0",
     "Steps over which the rate falls; 0 for half of train_steps.", 0, MAX_STEPS,
     .aliases = WF_WORDS("learning_rate_decay_steps"), .needs = &with_decay, .steerable = true},
    {"decay_rate", WF_SETTING_REAL, "1", "What exp_decay multiplies by in decay_steps.", 0, 1,
     .aliases = WF_WORDS("learning_rate_decay_rate"), .needs = &with_exp_decay, .steerable = true},
    {"decay_staircase", WF_SETTING_BOOLEAN, "false", "Whether exp_decay falls in jumps.",
     .aliases = WF_WORDS("learning_rate_decay_staircase"), .needs = &with_exp_decay,
     .steerable = true},
    {"decay_scheme", WF_SETTING_CHOICE, "none", "How the factor legacy falls after its warm-up.",
     .choices = WF_WORDS("none", "noam", "exp", "cosine", "sqrt", "cyclelinear10x", "piecewise"),
     .aliases = WF_WORDS("learning_rate_decay_scheme"), .needs = &with_legacy, .steerable = true},
    {"cosine_cycle_steps", WF_SETTING_INTEGER, "250000",
     "Steps in which the scheme cosine falls to 0.", 1, MAX_STEPS,
     .aliases = WF_WORDS("learning_rate_cosine_cycle_steps"), .needs = &with_cosine,
     .steerable = true},
    {"learning_rate_boundaries", WF_SETTING_INTEGERS, "[]",
     "Steps after which the scheme piecewise jumps, such as [100,200].", 0, MAX_STEPS,
     .needs = &with_pieces, .steerable = true},
    {"learning_rate_multiples", WF_SETTING_REALS, "[]",
     "What it jumps to after each of them, such as [0.1,0.01].", 0, 1e30, .needs = &with_pieces,
     .steerable = true},
};

const wf_settings wf_schedule_settings = {"schedule", settings, WF_COUNT(settings)};

static bool read_pieces(wf_schedule *s, const wf_config *config, wf_error *err)
{
    s->boundaries = wf_config_list(config, "learning_rate_boundaries");
    s->multiples = wf_config_list(config, "learning_rate_multiples");
    const double *steps = s->boundaries.items;
    for (int i = 1; i < s->boundaries.count; i++)
        if (steps[i] <= steps[i - 1])
            return wf_fail(err, "learning_rate_boundaries must rise, but %.0f follows %.0f",
                           steps[i], steps[i - 1]);
    return s->boundaries.count == s->multiples.count ||
           wf_fail(err,
                   "learning_rate_boundaries has %d steps and learning_rate_multiples %d numbers; "
                   "give a multiple for each boundary",
                   s->boundaries.count, s->multiples.count);
}

static bool read_width(wf_schedule *s, const wf_config *config, wf_error *err)
{
    if (wf_config_find(config, "hidden_size", err) < 0)
        return wf_fail(err, "rsqrt_hidden_size and noam need a model with the setting hidden_size");
    s->hidden_size = (double)wf_config_integer(config, "hidden_size");
    return true;
}

static double warmup_of(const wf_config *config)
{
    if (!warms_by_proportion(config))
        return (double)wf_config_integer(config, "warmup_steps");
    const double steps = (double)wf_config_integer(config, "train_steps");
    return floor(wf_config_real(config, "warmup_proportion") * steps + 1e-6); /* 0.29 * 100 is 29 */
}

bool wf_schedule_settle(wf_config *config, wf_error *err)
{
    return warms_by_proportion(config) || wf_config_real(config, "warmup_proportion") == 0 ||
           wf_config_assign(config, "warmup_proportion", "0", err);
}

bool wf_schedule_read(wf_schedule *schedule, const wf_config *config, wf_error *err)
{
    *schedule = (wf_schedule){
        .rate = wf_config_real(config, "learning_rate"),
        .floor = wf_config_real(config, "learning_rate_floor"),
        .steps = (double)wf_config_integer(config, "train_steps"),
        .warmup = reads_warmup(config) ? warmup_of(config) : 0,
        .decay_steps = (double)wf_config_integer(config, "decay_steps"),
        .decay_rate = wf_config_real(config, "decay_rate"),
        .staircase = wf_config_boolean(config, "decay_staircase"),
        .cycle_steps = (double)wf_config_integer(config, "cosine_cycle_steps"),
        .is_adam = wf_optimizer_is_adam(config),
        .scales_by_weights = wf_config_is(config, "optimizer", "adafactor") &&
                             wf_config_boolean(config, "adafactor_parameter_scale"),
    };
    const unsigned read = read_factors(schedule, config);
    if (schedule->decay_steps == 0)
        schedule->decay_steps = schedule->steps / 2;
    if (read & WF_READS_SPAN && schedule->steps <= schedule->warmup)
        return wf_fail(err,
                       "single_cycle_cos_decay needs train_steps, %.0f, to be above "
                       "warmup_steps, %.0f",
                       schedule->steps, schedule->warmup);
    if (read & WF_READS_PERIOD && schedule->warmup == 0)
        return wf_fail(err, "a cycle of cyclelinear10x lasts twice warmup_steps, so set that to 1 "
                            "or more");
    return (!(read & WF_READS_WIDTH) || read_width(schedule, config, err)) &&
           (!(read & WF_READS_PIECES) || read_pieces(schedule, config, err));
}

double wf_schedule_adam_share(const wf_config *config)
{
    return reads_scheme(config) ? WF_LEGACY_ADAM_SHARE : 1;
}

double wf_schedule_rate(const wf_schedule *schedule, double done)
{
    double share = 1;
    for (int i = 0; i < schedule->factor_count; i++)
        share *= schedule->factors[i]->at(schedule, done);
    return schedule->rate * (done < schedule->warmup ? share : fmax(share, schedule->floor));
}
