/* Very small transformers in float64, on sentences that a test spells out. */
#ifndef WF_TESTS_SUPPORT_TRANSFORMERS_H
#define WF_TESTS_SUPPORT_TRANSFORMERS_H

#include "tests/support/training.h"

/* Each character is a token; WF_EOS is added unless the string is empty, which is all padding. */
typedef struct {
    const char *source;
    const char *target;
} test_pair;

/* translate_tiny over bytes, with 2 + 2 layers of width 8 and no dropout, and then the overrides.
 */
wf_graph *tiny_transformer(const char *overrides, bool to_train);
/* The graph's inputs, with a pair for each row of its batch. A decoder alone ignores the sources.
 */
wf_bundle pair_feeds(const wf_graph *g, const test_pair *pairs);

enum { MOST_WEIGHTS = 128 };

/* The outputs are the exported "loss", and then its gradient by each weight. */
typedef struct {
    wf_graph *g;
    int weight_count;
    wf_value *weights[MOST_WEIGHTS];
    wf_value *outputs[1 + MOST_WEIGHTS];
    wf_tensor *values[1 + MOST_WEIGHTS]; /* of the outputs, once computed */
} differentiated;

/* Takes over the graph. */
differentiated differentiate(wf_graph *g);
/* With the weights that the seed 1 draws, unless some are given. */
void compute_gradients(differentiated *d, const char *mesh, const char *layout,
                       const wf_bundle *weights, const test_pair *pairs);
/* `what` names the case in a failure. */
void assert_same_gradients(const differentiated *got, const differentiated *want, const char *what);
void differentiated_clear(differentiated *d);

#endif
