/* Ranking fits by their leave-one-out densities. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/prob/loo.h"

enum { MOST_ROUNDS = 20000 };

#define SETTLED 1e-7 /* the gain in mean log density that stacking may leave */

static bool check_alike(const wf_rival *a, const wf_rival *b, wf_error *err)
{
    if (a->loo.points != b->loo.points)
        return wf_fail(err,
                       "%s has %s observations and %s has %s, so their elpd cannot be compared; "
                       "fit both to the same data",
                       a->name.text, wf_format_count(a->loo.points).text, b->name.text,
                       wf_format_count(b->loo.points).text);
    if (a->loo.digest && b->loo.digest && a->loo.digest != b->loo.digest)
        return wf_fail(err,
                       "%s and %s observe different values, so their elpd cannot be compared; fit "
                       "both to the same rows, in the same order and on the same scale (for log y, "
                       "observe y with log_normal)",
                       a->name.text, b->name.text);
    return true;
}

static bool check_rivals(const wf_rival *rivals, int count, wf_error *err)
{
    for (int i = 0; i < count; i++) {
        if (!isfinite(rivals[i].loo.elpd))
            return wf_fail(err, "the elpd of %s is not finite; see its own loo for the cause",
                           rivals[i].name.text);
        for (int j = 0; j < i; j++)
            if (!check_alike(&rivals[j], &rivals[i], err))
                return false;
    }
    return true;
}

static int best_first(const void *a, const void *b)
{
    const wf_rival *x = a;
    const wf_rival *y = b;
    if (x->loo.elpd == y->loo.elpd)
        return (x->run > y->run) - (x->run < y->run);
    return x->loo.elpd < y->loo.elpd ? 1 : -1;
}

/* Turns elpd[rival, point] into densities, over each point's greatest. */
static void make_relative(double *elpd, int count, int64_t points)
{
    for (int64_t i = 0; i < points; i++) {
        double greatest = -INFINITY;
        for (int r = 0; r < count; r++)
            greatest = fmax(greatest, elpd[r * points + i]);
        for (int r = 0; r < count; r++)
            elpd[r * points + i] = exp(elpd[r * points + i] - greatest);
    }
}

/* A round of expectation maximisation. Returns a bound on what further rounds can gain. */
static double reweigh(wf_rival *rivals, int count, const double *density, double *mixed)
{
    const int64_t points = rivals->loo.points;
    for (int64_t i = 0; i < points; i++) {
        double sum = 0;
        for (int r = 0; r < count; r++)
            sum += rivals[r].weight * density[r * points + i];
        mixed[i] = 1 / sum;
    }
    double steepest = 0;
    for (int r = 0; r < count; r++) {
        double slope = 0;
        for (int64_t i = 0; i < points; i++)
            slope += density[r * points + i] * mixed[i];
        rivals[r].weight *= slope / (double)points;
        steepest = fmax(steepest, slope / (double)points);
    }
    return steepest - 1;
}

bool wf_loo_compare(wf_rival *rivals, int count, wf_error *err)
{
    if (!check_rivals(rivals, count, err))
        return false;
    qsort(rivals, (size_t)count, sizeof *rivals, best_first);
    const int64_t points = rivals->loo.points;
    double *elpd = wf_alloc_array((count + 1) * points, sizeof *elpd, err);
    if (!elpd)
        return false;
    double *scratch = elpd + count * points;
    for (int r = 0; r < count; r++) {
        wf_loo_flatten(&rivals[r].loo.elpd_by_point, elpd + r * points);
        for (int64_t i = 0; i < points; i++)
            scratch[i] = elpd[r * points + i] - elpd[i];
        rivals[r].difference = rivals[r].loo.elpd - rivals->loo.elpd;
        rivals[r].difference_se = wf_standard_error_of_sum(scratch, points);
        rivals[r].weight = 1.0 / count;
    }
    make_relative(elpd, count, points);
    for (int round = 0; round < MOST_ROUNDS && !wf_interrupt_requested(); round++)
        if (reweigh(rivals, count, elpd, scratch) < SETTLED)
            break;
    free(elpd);
    return !wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}
