/* What can be asked of a joint directly, on any mesh and layout.
 *
 * `values` are by name, and may be NULL. A variable that has none takes the joint's given value.
 * Results are added to a bundle, which the caller clears whatever the outcome. An invalid argument
 * of a distribution is an error that names the variable, the argument and the element. */
#ifndef WF_PROB_QUERY_H
#define WF_PROB_QUERY_H

#include "src/prob/joint.h"
#include "src/run/recorder.h"

/* {0} is one device. */
typedef struct {
    const char *mesh;
    const char *layout;        /* NULL is the joint's own */
    const wf_watcher *watcher; /* hears doubts about the layout; may be NULL */
} wf_query_options;

typedef struct {
    uint64_t seed;
    int64_t draws; /* 0 for one; otherwise each result gains the first dimension "draw" */
    bool derived;  /* derived values are results too */
} wf_sampling;

/* Every variable. One that has a value keeps it, and the others are drawn forward. A variable's
 * noise depends on the seed, its name and the element, and on nothing else. */
bool wf_joint_sample(const wf_joint *joint, const wf_bundle *values, const wf_sampling *sampling,
                     const wf_query_options *options, wf_bundle *drawn, wf_error *err);
/* Whether any variable is drawn by rejection. */
bool wf_joint_has_restrictions(const wf_joint *joint);

/* The others need a value for every variable. */

bool wf_joint_log_prob(const wf_joint *joint, const wf_bundle *values,
                       const wf_query_options *options, double *log_prob, wf_error *err);
/* The same as the one tensor of a bundle. Here, and for parts and gradients, values may start with
 * the dimensions "chain" and "draw", which the results then have too. */
bool wf_joint_log_probs(const wf_joint *joint, const wf_bundle *values,
                        const wf_query_options *options, wf_bundle *total, wf_error *err);
/* A scalar for each variable and factor. */
bool wf_joint_log_prob_parts(const wf_joint *joint, const wf_bundle *values,
                             const wf_query_options *options, wf_bundle *parts, wf_error *err);
/* The same before the sums over devices: each has the shape of the mesh. */
bool wf_joint_local_parts(const wf_joint *joint, const wf_bundle *values,
                          const wf_query_options *options, wf_bundle *parts, wf_error *err);
/* The gradient of the log density by each of `values` that is continuous. */
bool wf_joint_grad(const wf_joint *joint, const wf_bundle *values, const wf_query_options *options,
                   wf_bundle *gradients, wf_error *err);
/* Each variable's distribution at these values, under wf_argument_key. Its operands are numbered in
 * the order of wf_dist_visit. */
bool wf_joint_arguments(const wf_joint *joint, const wf_bundle *values,
                        const wf_query_options *options, wf_bundle *arguments, wf_error *err);
wf_phrase wf_argument_key(const char *variable, int operand);

typedef struct {
    const wf_joint *joint;
    const wf_bundle *values;
    wf_bundle *gradients; /* optional: receives those of the ratio, as in wf_joint_grad */
} wf_joint_point;

/* log p(x) - log q(y), for joints of one structure. Elements are subtracted before they are summed,
 * so a small difference between huge totals keeps its digits. */
bool wf_joint_log_prob_ratio(const wf_joint_point *p, const wf_joint_point *q,
                             const wf_query_options *options, double *ratio, wf_error *err);
/* Its term for each variable and factor of p, before the sums over devices: each has the shape of
 * the mesh. */
bool wf_joint_local_ratios(const wf_joint_point *p, const wf_joint_point *q,
                           const wf_query_options *options, wf_bundle *ratios, wf_error *err);

#endif
