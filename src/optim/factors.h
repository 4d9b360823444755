/* The factors of the schedule language, for the files of this folder. */
#ifndef WF_OPTIM_FACTORS_H
#define WF_OPTIM_FACTORS_H

#include "src/optim/schedule.h"

/* What the factor legacy multiplies by for Adam. */
#define WF_LEGACY_ADAM_SHARE 0.002

/* The settings that a factor reads. */
enum {
    WF_READS_WARMUP = 1 << 0,
    WF_READS_DECAY = 1 << 1,
    WF_READS_DECAY_RATE = 1 << 2,
    WF_READS_SPAN = 1 << 3, /* from the warm-up's end to train_steps */
    WF_READS_WIDTH = 1 << 4,
    WF_READS_SCHEME = 1 << 5,
    WF_READS_CYCLE = 1 << 6,
    WF_READS_PERIOD = 1 << 7, /* the warm-up, as half of a period */
    WF_READS_PIECES = 1 << 8,
};

struct wf_factor {
    const char *name;
    double (*at)(const wf_schedule *s, double t);
    unsigned reads;
};

/* The factors, and the schemes of the factor `legacy`. Each list ends in a row with no name. */
extern const wf_factor wf_factors[];
extern const wf_factor wf_legacy_schemes[];

#endif
