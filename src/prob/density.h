/* A log density over the unconstrained reals, as one device of a team sees it. This is all that a
 * method of inference knows of a model. The team's members call its functions together. */
#ifndef WF_PROB_DENSITY_H
#define WF_PROB_DENSITY_H

#include "src/base/random.h"
#include "src/kernels/kernels.h"

typedef struct {
    /* The device holds `size` elements of each vector. A sum over all elements takes only its first
     * `counted`, as other devices count the rest. Devices that hold the same element must compute
     * the same bits for it. */
    int64_t size;
    int64_t counted;
    const int64_t *positions; /* of its elements in the whole vector */
    int64_t whole_size;
    double work; /* a rough count of the numbers that one gradient touches, on any mesh */
    const wf_kernels *kernels;
    void *context;
    /* The log density is the same on every device. Where it is 0 or undefined, it is not finite.
     * The key matters only if it is estimated from a minibatch. */
    bool (*evaluate)(void *context, wf_key key, const double *u, double *log_prob, double *gradient,
                     wf_error *err);
    /* The log density alone, from all the data. Only for a method that asks for it. */
    bool (*measure)(void *context, const double *u, double *log_prob, wf_error *err);
    /* Turns each device's terms into their sums. NULL if every device has the whole vector. */
    bool (*sum)(void *context, double *values, int64_t count, wf_error *err);
} wf_density;

/* A place, with its log density and gradient. */
typedef struct {
    double *u;
    double *gradient;
    double log_prob;
} wf_point;

static inline bool wf_density_evaluate(const wf_density *density, wf_point *at, wf_error *err)
{
    return density->evaluate(density->context, (wf_key){0}, at->u, &at->log_prob, at->gradient,
                             err);
}

static inline bool wf_density_sum(const wf_density *density, double *values, int64_t count,
                                  wf_error *err)
{
    return !density->sum || density->sum(density->context, values, count, err);
}

/* The device's term of an inner product. */
static inline double wf_density_term(const wf_density *density, const double *x, const double *y)
{
    return density->kernels->dot(density->counted, x, y);
}

/* y += scale x */
static inline void wf_density_add(const wf_density *density, double scale, const double *x,
                                  double *y)
{
    density->kernels->axpy(density->size, scale, x, y);
}

void wf_density_copy(const wf_density *density, double *to, const double *from);
/* The inner products of `x` with `count` vectors that lie one after another. */
bool wf_density_products(const wf_density *density, const double *rows, int64_t count,
                         const double *x, double *products, wf_error *err);
/* y += the sum of weights[i] times vector i. */
void wf_density_combine(const wf_density *density, const double *rows, int64_t count,
                        const double *weights, double *y);
/* Whether the log density and the whole gradient are finite. */
bool wf_density_is_finite(const wf_density *density, const wf_point *at, bool *finite,
                          wf_error *err);

/* Standard normal numbers for the elements at `positions`, which they depend on; NULL positions
 * are 0, 1, 2... */
void wf_noise(wf_key key, uint64_t site, const int64_t *positions, int64_t count, double *noise);

#endif
