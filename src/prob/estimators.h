/* Estimators of the effect of a treatment, from rows of two arms and a model's predictions. */
#ifndef WF_PROB_ESTIMATORS_H
#define WF_PROB_ESTIMATORS_H

#include <stdint.h>

#include "src/base/error.h"

/* Its arrays are by arm: the control, then the treated. */
typedef struct {
    bool treated;
    bool observed;
    double y;       /* read only if it is observed */
    double g;       /* the propensity: the chance of being treated */
    double q[2];    /* the expected outcome */
    double seen[2]; /* the chance that the outcome is observed; 1 if none is missing */
} wf_effect_row;

typedef enum { WF_ATE, WF_ATT, WF_ESTIMANDS } wf_estimand;

typedef enum {
    WF_UNADJUSTED,
    WF_Q_ONLY,
    WF_PLUGIN, /* for the ATE, it is WF_Q_ONLY */
    WF_IPTW,
    WF_AIPTW,
    WF_TMLE,
    WF_ESTIMATORS,
} wf_estimator;

typedef struct {
    double value;
    double se; /* NaN for an estimator whose error is the model's, which the rows do not show */
} wf_effect;

typedef struct {
    wf_effect of[WF_ESTIMANDS][WF_ESTIMATORS];
    double epsilon; /* how far TMLE moved the predictions for the ATE */
    bool unsettled; /* for the ATT, it ran out of steps */
} wf_effect_estimates;

/* Each arm must have an observed row, with g inside (0, 1) and `seen` above 0 everywhere. If
 * `binary`, y and q lie from 0 to 1. Standard errors take the predictions as given. */
bool wf_estimate_effects(const wf_effect_row *rows, int64_t count, bool binary,
                         wf_effect_estimates *estimates, wf_error *err);

/* The chance that a row is in an arm and has its outcome observed. */
double wf_effect_chance(const wf_effect_row *row, bool treated);

#endif
