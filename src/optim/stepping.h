/* What the rules of update share, for the files of this folder. */
#ifndef WF_OPTIM_STEPPING_H
#define WF_OPTIM_STEPPING_H

#include "src/graph/build.h"
#include "src/optim/optimizer.h"

/* One step in the making. The values are float64 scalars whatever the model's type, as 1 - beta^t
 * loses digits. */
typedef struct {
    wf_graph *g;
    const wf_config *config;
    wf_update *update;
    wf_value *rate;
    wf_value *step;
    wf_value *clipping; /* multiplies every gradient; NULL if there is no limit */
} wf_stepping;

static inline wf_value *wf_step_number(const wf_stepping *s, double value)
{
    return wf_fill(s->g, WF_FLOAT64, WF_SCALAR, value);
}

/* 1 - beta^step */
wf_value *wf_step_correction(const wf_stepping *s, double beta);
/* The setting weight_decay, or 0 if this weight escapes it. */
double wf_step_decay(const wf_config *config, const wf_value *weight);
/* x times a float64 scalar, in the type of x. A NULL factor is 1. */
wf_value *wf_step_times(const wf_stepping *s, wf_value *x, wf_value *factor);
/* State of one kind that belongs to a weight. It starts as zeros. Replicas share it out if it
 * has the weight's shape. */
wf_value *wf_step_slot(const wf_stepping *s, const char *kind, const wf_value *weight,
                       const wf_shape *shape);
/* Returns `value`, which is written to the variable at the end of the step. */
wf_value *wf_step_assign(const wf_stepping *s, wf_value *variable, wf_value *value);

/* A rule of update. Apart from the gradient, the weight shrinks by `decay` times the rate. */
void wf_step_adafactor(const wf_stepping *s, wf_value *weight, wf_value *gradient, double decay);

#endif
