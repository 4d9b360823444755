/* Learning-rate schedules. A schedule is names of factors joined by "*", and the rate at a step is
 * the setting learning_rate times all of them. */
#ifndef WF_OPTIM_SCHEDULE_H
#define WF_OPTIM_SCHEDULE_H

#include "src/run/config.h"

extern const wf_settings wf_schedule_settings;

/* Read-only. */
typedef struct {
    int factor_count;
    uint8_t factors[16];
    double rate;
    double floor;
    double steps;
    double warmup;
    double decay_steps;
    double decay_rate;
    bool staircase;
    double hidden_size;
} wf_schedule;

/* From a config with those settings. Fails if they do not fit together. */
bool wf_schedule_read(wf_schedule *schedule, const wf_config *config, wf_error *err);
/* The rate after `done` steps: 0 gives that of the first. */
double wf_schedule_rate(const wf_schedule *schedule, int64_t done);

#endif
