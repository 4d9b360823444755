/* An optimizer on its own: steps with given gradients, on two vectors of one length. */
#ifndef WF_TESTS_SUPPORT_STEPPING_H
#define WF_TESTS_SUPPORT_STEPPING_H

#include "tests/support/training.h"

/* The vectors are the variables "weight" and "bias". */
typedef struct {
    wf_engine *engine;
    const wf_executable *update;
    wf_dim length;
    wf_dtype dtype;
    int64_t step;
} stepped_vectors;

/* Both start as `initial`, which is float64 and has one dimension; `devices` split it. */
stepped_vectors stepping_start(const wf_config *config, const wf_tensor *initial, wf_dtype dtype,
                               int devices);
/* Each gradient has a value for each element. Returns the norm of both. */
double stepping_step(stepped_vectors *s, double rate, const double *weight_gradient,
                     const double *bias_gradient);
double stepping_get(const stepped_vectors *s, const char *name, int64_t index);
void stepping_clear(stepped_vectors *s);

#endif
