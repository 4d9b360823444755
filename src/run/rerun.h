/* Computing a run again, and comparing it with what was recorded. Nothing is stored. */
#ifndef WF_RUN_RERUN_H
#define WF_RUN_RERUN_H

#include "src/run/run.h"

/* For a run that is not computed as it was: see `tolerance`. */
#define WF_RERUN_TOLERANCE 1e-3

/* A metric as it was recorded, by step. */
typedef struct {
    const char *name;
    const int64_t *steps;
    const double *values;
    int64_t count;
} wf_recorded_metric;

/* A start or a resume. It lasts until the next begins. */
typedef struct {
    int64_t from_step;
    int64_t steps; /* that it was to reach */
    char *mesh;
    char *layout;
    char *teamwork;
} wf_stretch;

/* All is borrowed. */
typedef struct {
    const wf_recipe *recipe;
    const wf_stretch *stretches;
    int64_t stretch_count;
    wf_stream start;   /* the checkpoint that a fork began from, or {0} */
    int64_t last_step; /* points after it are left out */
    bool failed;       /* the run did, so it may again once it has given every point */
    const wf_recorded_metric *metrics;
    int64_t metric_count;
    int64_t state_step; /* of a checkpoint to compare, or 0 */
    uint64_t state_digest;
    /* 0 asks for the same bits. Otherwise a value may be off by this much, times its size if that
     * is above 1, and the state need not be the same. */
    double tolerance;
    const wf_watcher *watcher;
    wf_ranks *ranks; /* that follow this one, or NULL */
} wf_rerun;

typedef enum {
    WF_RERUN_IDENTICAL,
    WF_RERUN_CLOSE,
    WF_RERUN_VALUE_DIFFERS,
    WF_RERUN_VALUE_MISSING, /* it was recorded, and not computed */
    WF_RERUN_STATE_DIFFERS,
} wf_rerun_outcome;

typedef struct {
    wf_rerun_outcome outcome;
    int64_t points;   /* that were compared */
    bool same_state;  /* the checkpoint was compared too, and has the same bits */
    double deviation; /* the largest, in the measure of the tolerance */
    /* The first point that is out of tolerance, or else the first that differs at all. */
    const char *metric; /* NULL if there is none */
    int64_t step;
    double recorded;
    double computed;
} wf_verdict;

/* Stops at the first difference. Fails only if the run cannot be computed. */
bool wf_rerun_execute(const wf_rerun *rerun, wf_verdict *verdict, wf_error *err);

static inline bool wf_verdict_matches(const wf_verdict *verdict)
{
    return verdict->outcome == WF_RERUN_IDENTICAL || verdict->outcome == WF_RERUN_CLOSE;
}

#endif
