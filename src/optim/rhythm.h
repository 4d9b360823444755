/* Work of an optimizer that recurs at intervals. The duties that are due in a step make its
 * occasion, a bit each. Every occasion has programs of its own, so no program branches. */
#ifndef WF_OPTIM_RHYTHM_H
#define WF_OPTIM_RHYTHM_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WF_MOST_DUTIES = 3,
    WF_LEAD_IN = 1 << WF_MOST_DUTIES, /* the occasion of the steps before any duty */
    WF_OCCASIONS,
    WF_LONGEST_INTERVAL = 1000000,
};

/* With the steps after the lead-in counted from 0, it is due at first, first + every, ... */
typedef struct {
    int64_t every; /* 0 for never */
    int64_t first; /* below `every` */
} wf_duty;

/* {0} has steps that are all alike, of the occasion 0. */
typedef struct {
    int64_t lead_in;
    wf_duty duties[WF_MOST_DUTIES];
} wf_rhythm;

/* Steps count from 1. */
int wf_rhythm_occasion(const wf_rhythm *rhythm, int64_t step);
/* Whether any step is of that occasion. */
bool wf_rhythm_has(const wf_rhythm *rhythm, int occasion);
/* The part of the steps that are, in the long run. */
double wf_rhythm_share(const wf_rhythm *rhythm, int occasion);

#endif
