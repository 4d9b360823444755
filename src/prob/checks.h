/* Requirements on the values of a graph, and the messages that say which element broke one. */
#ifndef WF_PROB_CHECKS_H
#define WF_PROB_CHECKS_H

#include "src/base/random.h"
#include "src/prob/dist.h"

typedef struct {
    wf_requirement requirement;
    const char *variable; /* may be NULL */
    const char *family;
} wf_check;

/* Start from {0}. Errors in building go to the graph. */
typedef struct {
    wf_check *items;
    int64_t count;
    int64_t capacity;
} wf_checks;

void wf_checks_add(wf_graph *g, wf_checks *checks, const wf_check *check);
/* Adds what makes the arguments of `dist` valid. */
void wf_checks_add_arguments(wf_graph *g, wf_checks *checks, const char *variable,
                             const wf_dist *dist);
/* As wf_dist_draw, and adds that a restricted draw is in its support. */
wf_value *wf_checked_draw(wf_graph *g, wf_checks *checks, const char *variable, const wf_dist *dist,
                          int tries);
void wf_checks_clear(wf_checks *checks);

/* A scalar that is 0 if every check holds, to be computed along with a program's results. */
wf_value *wf_checks_violations(wf_graph *g, const wf_checks *checks);
/* Computes them on the calling thread, and fails with the first that does not hold. */
bool wf_checks_verify(wf_graph *g, const wf_checks *checks, const wf_bundle *feeds, wf_key key,
                      wf_error *err);
/* The same for the arguments of a distribution that depends on no input. */
bool wf_dist_verify(wf_graph *g, const wf_dist *dist, wf_error *err);

/* "z[2,3]" for a row-major index, counting from 1; "mu" for a scalar. */
wf_phrase wf_element_name(const char *name, const wf_shape *shape, int64_t index);

#endif
