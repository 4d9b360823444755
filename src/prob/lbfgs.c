#include "src/prob/lbfgs.h"

#include <math.h>

#include "src/base/memory.h"

enum { MOST_TRIALS = 60 };

#define SUFFICIENT_RISE 1e-4
#define FLATTENING 0.9
#define ROUNDING 1e-13 /* of a log density, relative */

static double *move_at(const wf_lbfgs *l, int64_t pair)
{
    return l->vectors + 2 * (pair % WF_LBFGS_PAIRS) * l->density->size;
}

static double *fall_at(const wf_lbfgs *l, int64_t pair)
{
    return move_at(l, pair) + l->density->size;
}

/* The inverse Hessian's diagonal, which the pairs correct. */
static double *diagonal_of(const wf_lbfgs *l)
{
    return l->vectors + 2 * WF_LBFGS_PAIRS * l->density->size;
}

static int64_t pair_count(const wf_lbfgs *l)
{
    const double pairs = l->scalars->pairs;
    return pairs >= 0 && pairs <= INT32_MAX ? (int64_t)pairs : 0;
}

static bool dot(const wf_lbfgs *l, const double *x, const double *y, double *product, wf_error *err)
{
    return wf_density_products(l->density, x, 1, y, product, err);
}

/* The two-loop recursion. With no pairs, the direction is the gradient, at most 1 long. */
static bool find_direction(const wf_lbfgs *l, const double *gradient, double *direction,
                           wf_error *err)
{
    const wf_density *density = l->density;
    const int64_t end = pair_count(l);
    const int64_t first = wf_max_i64(end - WF_LBFGS_PAIRS, 0);
    const double *curvatures = l->scalars->curvatures;
    double weights[WF_LBFGS_PAIRS] = {0};
    double product = 0;
    wf_density_copy(density, direction, gradient);
    if (end == 0 && !dot(l, gradient, gradient, &product, err))
        return false;
    for (int64_t i = 0; end == 0 && i < density->size; i++)
        diagonal_of(l)[i] = 1 / sqrt(fmax(product, 1));
    for (int64_t k = end - 1; k >= first; k--) {
        if (!dot(l, move_at(l, k), direction, &product, err))
            return false;
        weights[k - first] = product / curvatures[k % WF_LBFGS_PAIRS];
        wf_density_add(density, -weights[k - first], fall_at(l, k), direction);
    }
    for (int64_t i = 0; i < density->size; i++)
        direction[i] *= diagonal_of(l)[i];
    for (int64_t k = first; k < end; k++) {
        if (!dot(l, fall_at(l, k), direction, &product, err))
            return false;
        wf_density_add(density, weights[k - first] - product / curvatures[k % WF_LBFGS_PAIRS],
                       move_at(l, k), direction);
    }
    return true;
}

/* Gilbert and Lemaréchal's update, so that variables of any scales converge together. */
static bool update_diagonal(const wf_lbfgs *l, const double *move, const double *fall,
                            double curvature, wf_error *err)
{
    double *diagonal = diagonal_of(l);
    double sums[2] = {0};
    for (int64_t i = 0; i < l->density->counted; i++) {
        sums[0] += fall[i] * fall[i] * diagonal[i];
        sums[1] += move[i] * move[i] / diagonal[i];
    }
    if (!wf_density_sum(l->density, sums, WF_COUNT(sums), err))
        return false;
    for (int64_t i = 0; i < l->density->size; i++) {
        const double share = move[i] * move[i] / (diagonal[i] * sums[1]);
        const double next = curvature / (sums[0] / diagonal[i] * (1 - share) + fall[i] * fall[i]);
        if (next > 0 && isfinite(next))
            diagonal[i] = next;
    }
    return true;
}

/* Keeps the pair from `point` to `next`, unless the density curves upwards between them. `spare`
 * and the point's gradient are overwritten. */
static bool remember(const wf_lbfgs *l, wf_point *point, const wf_point *next, double *spare,
                     wf_error *err)
{
    const wf_density *density = l->density;
    const int64_t pair = pair_count(l);
    double curvature;
    wf_density_copy(density, spare, next->u);
    wf_density_add(density, -1, point->u, spare);
    wf_density_add(density, -1, next->gradient, point->gradient);
    if (!dot(l, spare, point->gradient, &curvature, err))
        return false;
    if (!(curvature > 1e-300))
        return true;
    wf_density_copy(density, move_at(l, pair), spare);
    wf_density_copy(density, fall_at(l, pair), point->gradient);
    l->scalars->curvatures[pair % WF_LBFGS_PAIRS] = curvature;
    l->scalars->pairs = (double)pair + 1;
    return update_diagonal(l, spare, point->gradient, curvature, err);
}

/* Sets `trial` to the point that far along, and `slope` to the slope there. */
static bool probe(const wf_lbfgs *l, const wf_point *point, const double *direction,
                  wf_lbfgs_step *step, wf_point *trial, double *slope, wf_error *err)
{
    wf_density_copy(l->density, trial->u, point->u);
    wf_density_add(l->density, step->length, direction, trial->u);
    step->gradients++;
    return wf_density_evaluate(l->density, trial, err) &&
           dot(l, trial->gradient, direction, slope, err);
}

/* Near the top, a rise is lost in the rounding of the density, while the slope still tells. */
static bool has_risen(const wf_point *point, const wf_point *trial, const wf_lbfgs_step *step,
                      double slope)
{
    const double rise = trial->log_prob - point->log_prob;
    const double start = 2 * step->promise;
    if (!isfinite(rise) || !isfinite(slope))
        return false;
    return rise >= SUFFICIENT_RISE * step->length * start ||
           (rise >= -ROUNDING * fabs(point->log_prob) && fabs(slope) < FLATTENING * start);
}

static bool search(const wf_lbfgs *l, const wf_point *point, const double *direction,
                   wf_point *trial, wf_lbfgs_step *step, wf_error *err)
{
    double low = 0;
    double high = INFINITY;
    double slope;
    step->length = 1;
    for (int i = 0; i < MOST_TRIALS; i++) {
        if (!probe(l, point, direction, step, trial, &slope, err))
            return false;
        const bool risen = has_risen(point, trial, step, slope);
        step->moved = risen && slope <= FLATTENING * 2 * step->promise;
        if (step->moved)
            return true;
        *(risen ? &low : &high) = step->length;
        step->length = isinf(high) ? 4 * low : low > 0 ? (low + high) / 2 : high / 4;
    }
    step->length = low;
    if (low == 0)
        return true;
    const bool ok = probe(l, point, direction, step, trial, &slope, err);
    step->moved = trial->log_prob > point->log_prob;
    return ok;
}

bool wf_lbfgs_climb(const wf_lbfgs *l, wf_point *point, wf_lbfgs_step *step, wf_error *err)
{
    const wf_density *density = l->density;
    double *direction = l->scratch;
    wf_point trial = {l->scratch + density->size, l->scratch + 2 * density->size};
    double slope;
    if (!find_direction(l, point->gradient, direction, err) ||
        !dot(l, point->gradient, direction, &slope, err))
        return false;
    *step = (wf_lbfgs_step){.promise = slope / 2};
    if (slope > 0 && !search(l, point, direction, &trial, step, err))
        return false;
    if (!step->moved) {
        l->scalars->pairs = 0;
        return true;
    }
    if (!remember(l, point, &trial, direction, err))
        return false;
    wf_density_copy(density, point->u, trial.u);
    wf_density_copy(density, point->gradient, trial.gradient);
    point->log_prob = trial.log_prob;
    return true;
}
