/* Where a run's draws came from. */
#ifndef WF_PROB_FIT_H
#define WF_PROB_FIT_H

#include <stdbool.h>
#include <stdint.h>

/* The draws of an approximation are independent. Of the sampler's figures they have only log_prob,
 * and as their energy the negated log density of the approximation. */
typedef enum {
    WF_FIT_SAMPLED,     /* Markov chains */
    WF_FIT_MODE,        /* the mode, and then Laplace's approximation around it */
    WF_FIT_VARIATIONAL, /* a mean-field approximation */
} wf_fit_kind;

typedef enum { WF_FIT_CONVERGED, WF_FIT_UNFINISHED, WF_FIT_STUCK } wf_fit_outcome;

enum { WF_LAPLACE_MAX_SIZE = 2000 }; /* unconstrained elements; a larger model has only its mode */

/* {0} for Markov chains. The rest tells of an approximation's optimiser. */
typedef struct {
    wf_fit_kind kind;
    wf_fit_outcome outcome;
    int64_t steps;
    double objective; /* the log density at the mode, or the ELBO */
    bool spread;      /* false if every draw is the mode */
    bool too_large;   /* for Laplace's approximation */
} wf_fit_report;

#endif
