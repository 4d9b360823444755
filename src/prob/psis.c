#include "src/prob/psis.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/kernels/kernels.h"

enum { SHORTEST_TAIL = 5, FEWEST_CANDIDATES = 30, PRIOR_DRAWS = 10 };

#define PRIOR_K 0.5

/* What is known of one point. Its log ratios are its log likelihoods, negated. */
typedef struct {
    double cutoff;     /* Only log ratios above it are kept. */
    int64_t count;     /* of those */
    double body;       /* the sum of the ratios that are not kept, over the cutoff's */
    double greatest;   /* log likelihood */
    double likelihood; /* their sum, over the greatest */
} tally;

struct wf_psis {
    int64_t points;
    int64_t length; /* of a tail */
    int64_t draws;  /* so far */
    tally *tallies;
    double *largest; /* [point, room]: the log ratios that are kept, in no order */
    double *excess;  /* [length]: of one tail's ratios over its cutoff, rising */
    double *scratch;
    wf_arena memory;
};

static const wf_kernels *kernels(void)
{
    return wf_kernel_set_active()->float64;
}

static void map_in_place(wf_map_id map, int64_t count, double *x)
{
    kernels()->map[map](count, x, (const void *[]){x}, (int64_t[]){1});
}

static int64_t tail_length(int64_t draws, double efficiency)
{
    const double count = (double)draws;
    return (int64_t)(count * efficiency > 225 ? 3 * sqrt(count / efficiency) : count / 5);
}

/* Twice the tail and its cutoff, so that pruning is rare. */
static int64_t room_for(int64_t length)
{
    return 2 * (length + 1);
}

int64_t wf_psis_point_bytes(int64_t draws, double efficiency)
{
    return (room_for(tail_length(draws, efficiency)) + 2) * (int64_t)sizeof(double) +
           (int64_t)sizeof(tally);
}

wf_psis *wf_psis_new(int64_t points, int64_t draws, double efficiency, wf_error *err)
{
    wf_psis *psis = wf_alloc_array(1, sizeof *psis, err);
    if (!psis)
        return NULL;
    const int64_t length = tail_length(draws, efficiency);
    wf_arena *memory = &psis->memory;
    psis->points = points;
    psis->length = length;
    psis->tallies = wf_arena_alloc(memory, points, sizeof(tally), err);
    psis->largest = wf_arena_alloc(memory, points * room_for(length), sizeof(double), err);
    psis->excess = wf_arena_alloc(memory, length, sizeof(double), err);
    psis->scratch = wf_arena_alloc(memory, wf_max_i64(2 * points, length), sizeof(double), err);
    if (!psis->tallies || !psis->largest || !psis->excess || !psis->scratch) {
        wf_psis_free(psis);
        return NULL;
    }
    for (int64_t i = 0; i < points; i++)
        psis->tallies[i] = (tally){.cutoff = -INFINITY, .greatest = -DBL_MAX};
    return psis;
}

void wf_psis_free(wf_psis *psis)
{
    if (psis)
        wf_arena_clear(&psis->memory);
    free(psis);
}

/* Gathering the tails */

static double *largest_of(const wf_psis *psis, int64_t point)
{
    return psis->largest + point * room_for(psis->length);
}

/* Hoare's selection: afterwards none before x[place] is less than it, and none after is greater. */
static void select_place(double *x, int64_t count, int64_t place)
{
    for (int64_t low = 0, high = count - 1; low < high;) {
        const double pivot = x[place];
        int64_t i = low;
        int64_t j = high;
        while (i <= j) {
            while (x[i] > pivot)
                i++;
            while (x[j] < pivot)
                j--;
            if (i > j)
                break;
            const double held = x[i];
            x[i++] = x[j];
            x[j--] = held;
        }
        low = j < place ? i : low;
        high = place < i ? j : high;
    }
}

/* Keeps the tail and a new cutoff, and adds the others to the body. */
static void prune(wf_psis *psis, int64_t point)
{
    tally *t = &psis->tallies[point];
    double *x = largest_of(psis, point);
    const int64_t kept = psis->length + 1;
    select_place(x, t->count, kept - 1);
    const double cutoff = x[kept - 1];
    for (int64_t i = kept; i < t->count; i++)
        x[i] -= cutoff;
    map_in_place(WF_MAP_EXP, t->count - kept, x + kept);
    t->body = t->body * exp(t->cutoff - cutoff) + kernels()->sum(t->count - kept, x + kept);
    t->cutoff = cutoff;
    t->count = kept;
}

/* Returns the log of what the ratio adds to the body. */
static double admit(wf_psis *psis, int64_t point, double log_ratio)
{
    tally *t = &psis->tallies[point];
    if (!(log_ratio > t->cutoff))
        return log_ratio - t->cutoff;
    largest_of(psis, point)[t->count++] = log_ratio;
    if (t->count == room_for(psis->length))
        prune(psis, point);
    return -INFINITY;
}

void wf_psis_add(wf_psis *psis, const double *log_likelihoods)
{
    double *terms = psis->scratch;
    for (int64_t i = 0; i < psis->points; i++) {
        tally *t = &psis->tallies[i];
        const double x = log_likelihoods[i] > DBL_MAX ? DBL_MAX : log_likelihoods[i];
        if (x > t->greatest) {
            t->likelihood *= exp(t->greatest - x);
            t->greatest = x;
        }
        terms[2 * i] = admit(psis, i, -x);
        terms[2 * i + 1] = x - t->greatest;
    }
    map_in_place(WF_MAP_EXP, 2 * psis->points, terms);
    for (int64_t i = 0; i < psis->points; i++) {
        psis->tallies[i].body += terms[2 * i];
        psis->tallies[i].likelihood += terms[2 * i + 1];
    }
    psis->draws++;
}

static int falling(const void *a, const void *b)
{
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x < y) - (x > y);
}

/* The fit, after Zhang and Stephens (2009) */

typedef struct {
    double k;
    double scale;
} pareto;

/* The likeliest shape if -shape / scale is `b`. */
static double shape_at(wf_psis *psis, double b)
{
    const int64_t length = psis->length;
    for (int64_t i = 0; i < length; i++)
        psis->scratch[i] = -b * psis->excess[i];
    map_in_place(WF_MAP_LOG1P, length, psis->scratch);
    return kernels()->sum(length, psis->scratch) / (double)length;
}

/* The mean of some candidates for b, weighted by their likelihoods. */
static double estimate_b(wf_psis *psis)
{
    const int64_t length = psis->length;
    const int candidates = FEWEST_CANDIDATES + (int)sqrt((double)length);
    const double quartile = psis->excess[(length + 2) / 4 - 1];
    double best = -INFINITY;
    double weights = 0;
    double sum = 0;
    for (int j = 0; j < candidates; j++) {
        const double b =
            1 / psis->excess[length - 1] + (1 - sqrt(candidates / (j + 0.5))) / (3 * quartile);
        const double k = shape_at(psis, b);
        const double log_likelihood = (double)length * (log(-b / k) - k - 1);
        if (!isfinite(log_likelihood))
            continue;
        const double fade = exp(best - fmax(best, log_likelihood));
        best = fmax(best, log_likelihood);
        weights = weights * fade + exp(log_likelihood - best);
        sum = sum * fade + b * exp(log_likelihood - best);
    }
    return sum / weights;
}

static pareto fit(wf_psis *psis)
{
    const double b = estimate_b(psis);
    const double k = shape_at(psis, b);
    const double count = (double)psis->length;
    return (pareto){(count * k + PRIOR_DRAWS * PRIOR_K) / (count + PRIOR_DRAWS), -k / b};
}

static double quantile(pareto p, double share)
{
    const double exponential = -log1p(-share);
    return p.scale * (p.k == 0 ? exponential : expm1(p.k * exponential) / p.k);
}

/* `tail` has the falling log ratios and then the cutoff. A scale of 0 leaves them as they are. */
static pareto fit_tail(wf_psis *psis, const double *tail)
{
    const int64_t length = psis->length;
    if (length < SHORTEST_TAIL)
        return (pareto){INFINITY};
    const double cutoff = exp(tail[length] - tail[0]);
    for (int64_t i = 0; i < length; i++)
        psis->excess[i] = exp(tail[length - 1 - i] - tail[0]) - cutoff;
    if (psis->excess[length - 1] == 0)
        return (pareto){-INFINITY};
    const pareto fitted = fit(psis);
    return isfinite(fitted.k) && isfinite(fitted.scale) ? fitted : (pareto){INFINITY};
}

static double log_sum_exp(int64_t count, double *x, double other)
{
    const double greatest = fmax(kernels()->max(count, x), other);
    for (int64_t i = 0; i < count; i++)
        x[i] -= greatest;
    map_in_place(WF_MAP_EXP, count, x);
    return greatest + log(kernels()->sum(count, x) + exp(other - greatest));
}

/* Weights are in units of the greatest ratio. Outside the tail a weight is its ratio, so its
 * product with the likelihood is the same for every draw. */
wf_left_out wf_psis_finish(wf_psis *psis, int64_t point)
{
    const tally *t = &psis->tallies[point];
    const int64_t length = psis->length;
    double *tail = largest_of(psis, point);
    if (isnan(t->likelihood) || t->count <= length)
        return (wf_left_out){NAN, NAN, INFINITY};
    prune(psis, point);
    qsort(tail, (size_t)length, sizeof *tail, falling);
    if (!isfinite(tail[0]))
        return (wf_left_out){-INFINITY, INFINITY, INFINITY};
    const pareto fitted = fit_tail(psis, tail);
    const double cutoff = exp(tail[length] - tail[0]);
    double weights = cutoff * (1 + t->body);
    for (int64_t i = 0; i < length; i++) {
        const double raw = tail[length - 1 - i] - tail[0];
        const double share = ((double)i + 0.5) / (double)length;
        const double weight =
            fitted.scale > 0 ? fmin(cutoff + quantile(fitted, share), 1) : exp(raw);
        weights += weight;
        psis->scratch[i] = fitted.scale > 0 ? log(weight) - raw : 0;
    }
    const double products = log_sum_exp(length, psis->scratch, log((double)(psis->draws - length)));
    const double elpd = products - tail[0] - log(weights);
    const double within = t->greatest + log(t->likelihood / (double)psis->draws);
    return (wf_left_out){elpd, within - elpd, fitted.k};
}

bool wf_pareto_k(const double *log_ratios, int64_t draws, double *k, wf_error *err)
{
    wf_psis *psis = wf_psis_new(1, draws, 1, err);
    if (!psis)
        return false;
    for (int64_t i = 0; i < draws; i++)
        wf_psis_add(psis, &(double){-log_ratios[i]});
    *k = wf_psis_finish(psis, 0).k;
    wf_psis_free(psis);
    return true;
}

double wf_pareto_k_limit(int64_t draws)
{
    return fmin(0.7, 1 - 1 / log10((double)draws));
}
