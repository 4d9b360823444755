/* Learning-rate schedules. A schedule is names of factors joined by "*", and the rate at a step is
 * the setting learning_rate times all of them. */
#ifndef WF_OPTIM_SCHEDULE_H
#define WF_OPTIM_SCHEDULE_H

#include "src/run/config.h"

extern const wf_settings wf_schedule_settings;

typedef struct wf_factor wf_factor;

/* Read-only. */
typedef struct {
    int factor_count;
    const wf_factor *factors[16];
    const wf_factor *scheme; /* of the factor legacy */
    double rate;
    double floor;
    double steps;
    double warmup;
    double decay_steps;
    double decay_rate;
    bool staircase;
    double hidden_size;
    double cycle_steps;
    wf_numbers boundaries;
    wf_numbers multiples;
    bool is_adam;
    bool scales_by_weights; /* the optimizer does, so the rate is a relative one */
} wf_schedule;

/* From a config with those settings and the optimizer's. Fails if they do not fit together. */
bool wf_schedule_read(wf_schedule *schedule, const wf_config *config, wf_error *err);
/* Clears a preset's warmup_proportion where the user's warmup_steps takes its place, so that the
 * config means the same once it is saved. */
bool wf_schedule_settle(wf_config *config, wf_error *err);
/* The rates that a config gives Adam, over those that it gives other optimizers. */
double wf_schedule_adam_share(const wf_config *config);
/* The rate after `done` steps: 0 gives that of the first. */
double wf_schedule_rate(const wf_schedule *schedule, double done);

#endif
