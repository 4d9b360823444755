/* A value and its gradients, on seeded inputs: what the tests of ops and layouts compare. */
#ifndef WF_TESTS_TRIAL_H
#define WF_TESTS_TRIAL_H

#include "src/engine/engine.h"
#include "src/graph/op.h"
#include "tests/support/support.h"

enum { TRIAL_INPUTS = 24, TRIAL_VALUE = 0, TRIAL_LOSS, TRIAL_GRADIENTS };

typedef struct {
    const char *name; /* for failures */
    wf_graph *g;
    int input_count;
    wf_value *inputs[TRIAL_INPUTS];
    /* The value, a weighted sum of it, and that sum's gradient by each input. */
    wf_value *outputs[TRIAL_GRADIENTS + TRIAL_INPUTS];
    wf_bundle feeds;
} test_trial;

typedef struct {
    wf_tensor *tensors[TRIAL_GRADIENTS + TRIAL_INPUTS];
} test_results;

wf_graph *new_graph(wf_dtype real);
wf_sharding sharding_of(const char *mesh, const char *layout);
/* Values of either sign and of size 0.1 to 1, which depend only on the site. */
wf_tensor *seeded_tensor(wf_dtype dtype, const wf_shape *shape, const char *site);

/* Takes over the graph of `y`. */
test_trial trial_of(const char *name, wf_graph *g, wf_value *y);
test_trial trial_of_op(const wf_op *op, wf_dtype real);
void trial_free(test_trial *trial);

wf_request trial_request(const test_trial *trial);
/* False only for an illegal layout; any other error fails the test. NULL is one device. */
bool trial_run(const test_trial *trial, const wf_sharding *sharding, test_results *results);
void results_free(test_results *results);

/* Each tensor is within `tolerance` of the largest element of the wanted one, or of 1. `how` says
 * what was different about computing `got`. */
void assert_results_agree(const test_trial *trial, const test_results *got,
                          const test_results *want, double tolerance, const char *how);

#endif
