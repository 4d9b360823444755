/* Writing small joint models in C. Whatever goes wrong fails the test. */
#ifndef WF_TESTS_PROB_MODELS_H
#define WF_TESTS_PROB_MODELS_H

#include "src/graph/build.h"
#include "src/prob/query.h"
#include "tests/support/support.h"

/* DIST("normal", loc, scale), not yet finished. A family without arguments takes NULL. */
#define DIST(name, ...) ((wf_dist){.family = family_named(name), .args = {__VA_ARGS__}})

const wf_dist_family *family_named(const char *name);
/* With copies along `dims`, and the rules of `layout`. Either may be NULL. */
wf_dist spread(wf_dist dist, const wf_shape *dims, const char *layout);

wf_joint *new_joint(wf_dtype real);
wf_value *declare(wf_joint *joint, const char *name, wf_dist dist);
/* Frees `joint`, clears `values`, and returns the joint in which they are observed. */
wf_joint *observe(wf_joint *joint, wf_bundle *values);
/* w ~ normal(0, scales[0]), x ~ normal(w, scales[1]) over `dims`, y ~ normal(x, scales[2]). */
wf_joint *wxy_joint(wf_dtype real, const double *scales, const wf_shape *dims, const char *layout);

/* Takes over the tensor. */
void put_tensor(wf_bundle *bundle, const char *name, wf_tensor *t);
void put_reals(wf_bundle *bundle, const char *name, const wf_shape *shape, const double *values);
/* The first element of a tensor that must be there. */
double first_of(const wf_bundle *bundle, const char *name);
/* They have the same names, and tensors that agree to this tolerance, both relative and absolute.
 */
void assert_bundles_close(const wf_bundle *got, const wf_bundle *want, double tolerance);

#endif
