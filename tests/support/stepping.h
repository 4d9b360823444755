/* An optimizer on its own: steps with given gradients, on two tensors of one shape. */
#ifndef WF_TESTS_SUPPORT_STEPPING_H
#define WF_TESTS_SUPPORT_STEPPING_H

#include "tests/support/training.h"

/* The tensors are the variables "weight" and "bias". */
typedef struct {
    wf_engine *engine;
    const wf_executable *update;
    wf_shape shape;
    wf_dtype dtype;
    int64_t step;
} stepped_tensors;

/* Both start as `initial`, which is float64. */
stepped_tensors stepping_start(const wf_config *config, const wf_tensor *initial, wf_dtype dtype,
                               const char *mesh, const char *layout);
/* Each gradient has a value for each element. Returns the norm of both. */
double stepping_step(stepped_tensors *s, double rate, const double *weight_gradient,
                     const double *bias_gradient);
double stepping_get(const stepped_tensors *s, const char *name, int64_t index);
void stepping_clear(stepped_tensors *s);

#endif
