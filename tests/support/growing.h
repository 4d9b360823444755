/* Random graphs, grown a value at a time on a few dimensions, and random layouts for them. Values
 * stay near 1 in size. */
#ifndef WF_TESTS_GROWING_H
#define WF_TESTS_GROWING_H

#include "tests/support/trial.h"

enum { MOST_DIMS = 40, GROWN_VALUES = 14 };

typedef struct {
    int count;
    const char *names[MOST_DIMS];
} dim_list;

dim_list dims_of(const wf_graph *g);

typedef struct {
    wf_graph *g;
    wf_random random;
    wf_shape universe; /* the dimensions to choose from */
    int count;
    wf_value *values[GROWN_VALUES];
} grower;

/* Its dimensions have up to 5 elements, times `scale`. */
grower new_grower(wf_dtype real, uint64_t seed, int scale);
int below(grower *w, int bound);
/* Takes over the grower's graph. */
test_trial random_trial(grower *w, const char *name);
/* For a mesh whose axes are a, b and so on. It may be illegal. */
wf_phrase random_layout(grower *w, const dim_list *dims, int axes);

#endif
