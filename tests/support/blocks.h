/* One of K-FAC's blocks on its own, on an engine, with given inputs and gradients. */
#ifndef WF_TESTS_SUPPORT_BLOCKS_H
#define WF_TESTS_SUPPORT_BLOCKS_H

#include "src/optim/kfac/block_parts.h"
#include "tests/support/trial.h"

typedef struct {
    wf_graph *g;
    wf_engine *engine;
    wf_bundle feeds;
    wf_block block; /* for the test to fill, before the first update */
    bool started;
} block_trial;

block_trial block_trial_new(wf_dtype real, const char *mesh, const char *layout);
void block_trial_free(block_trial *t);

/* An input that is fed this tensor, whose reference it takes. */
wf_value *block_fed(block_trial *t, wf_tensor *tensor);
/* The same, of seeded values. */
wf_value *block_seeded(block_trial *t, const char *site, const wf_shape *shape);

/* One program, which averages the towers' sums and inverts the result. */
bool block_update(block_trial *t, const wf_block_rows *towers, int count, double decay,
                  double damping, wf_error *err);
/* F^-1 v, with the stored inverses. */
wf_block_vector block_solved(block_trial *t, wf_block_vector v);
/* Returns new references. */
void block_compute(block_trial *t, wf_value *const *values, int count, wf_tensor **results);
/* The values are equal, in the order of `want`'s dimensions, within `rel` and `abs`. */
void assert_block_values(block_trial *t, wf_value *const *got, wf_value *const *want, int count,
                         double rel, double abs);

#endif
