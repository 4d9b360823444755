/* What each factor of a schedule is worth after `t` steps. */
#include <math.h>

#include "src/optim/factors.h"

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

/* It counts from the first step, so the rate drops a little where the warm-up ends. */
static double bert_decay(const wf_schedule *s, double t)
{
    return t < s->warmup ? 1 : fmax(1 - t / s->steps, 0);
}

/* It aims at the floor, where the others are only stopped by it. */
static double xlnet_decay(const wf_schedule *s, double t)
{
    if (t < s->warmup)
        return 1;
    const double left = t < s->steps ? (s->steps - t) / (s->steps - s->warmup) : 0;
    return s->floor + (1 - s->floor) * left;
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

/* The rate that Adafactor was published with. */
static double adafactor(const wf_schedule *s, double t)
{
    return fmin(1 / sqrt(t + 1), 0.01) * (s->scales_by_weights ? 1 : 0.05);
}

static double noam(const wf_schedule *s, double t)
{
    const double rise = s->warmup > 0 ? (t + 1) * pow(s->warmup, -1.5) : INFINITY;
    return 5000 * rsqrt_hidden_size(s, t) * fmin(rise, 1 / sqrt(t + 1));
}

static double cosine_cycle(const wf_schedule *s, double t)
{
    return cosine(t / s->cycle_steps);
}

static double square_root(const wf_schedule *s, double t)
{
    return 500 / sqrt(fmax(t - s->warmup, 1));
}

static double triangle(const wf_schedule *s, double t)
{
    return 3 * (1.1 - fabs(fmod(t, 2 * s->warmup) - s->warmup) / s->warmup);
}

static double piecewise(const wf_schedule *s, double t)
{
    double share = 1;
    for (int i = 0; i < s->boundaries.count && t > s->boundaries.items[i]; i++)
        share = s->multiples.items[i];
    return share;
}

static double legacy(const wf_schedule *s, double t)
{
    const bool rises = t < s->warmup && s->scheme->at != noam; /* noam has its own warm-up. */
    const double share = rises ? pow(0.01, (s->warmup - t) / s->warmup) : s->scheme->at(s, t);
    return share * (s->is_adam ? WF_LEGACY_ADAM_SHARE : 1);
}

const wf_factor wf_factors[] = {
    {"constant", constant},
    {"linear_warmup", linear_warmup, WF_READS_WARMUP},
    {"linear_decay", linear_decay, WF_READS_DECAY},
    {"bert_decay", bert_decay, WF_READS_WARMUP},
    {"xlnet_decay", xlnet_decay, WF_READS_WARMUP},
    {"rsqrt_decay", rsqrt_decay, WF_READS_WARMUP},
    {"rsqrt_normalized_decay", rsqrt_normalized_decay, WF_READS_WARMUP},
    {"rsqrt_hidden_size", rsqrt_hidden_size, WF_READS_WIDTH},
    {"exp_decay", exp_decay, WF_READS_WARMUP | WF_READS_DECAY | WF_READS_DECAY_RATE},
    {"cosdecay", cosdecay, WF_READS_WARMUP | WF_READS_DECAY},
    {"single_cycle_cos_decay", single_cycle_cos_decay, WF_READS_WARMUP | WF_READS_SPAN},
    {"multi_cycle_cos_decay", multi_cycle_cos_decay, WF_READS_WARMUP | WF_READS_DECAY},
    {"adafactor", adafactor},
    {"legacy", legacy, WF_READS_WARMUP | WF_READS_SCHEME},
    {NULL},
};

const wf_factor wf_legacy_schemes[] = {
    {"none", constant},
    {"noam", noam, WF_READS_WIDTH},
    {"exp", exp_decay, WF_READS_DECAY | WF_READS_DECAY_RATE},
    {"cosine", cosine_cycle, WF_READS_CYCLE},
    {"sqrt", square_root},
    {"cyclelinear10x", triangle, WF_READS_PERIOD},
    {"piecewise", piecewise, WF_READS_PIECES},
    {NULL},
};
