#include "src/prob/psis.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/kernels/kernels.h"

enum { SHORTEST_TAIL = 5, FEWEST_CANDIDATES = 30, PRIOR_DRAWS = 10 };

#define PRIOR_K 0.5

typedef struct {
    double log_ratio;
    int64_t draw;
} ranked;

struct wf_psis {
    int64_t draws;
    ranked *largest; /* the tail, falling, and then the cutoff */
    double *excess;  /* of the tail's ratios over the cutoff, rising */
    double *scratch;
    wf_arena memory;
};

wf_psis *wf_psis_new(int64_t draws, wf_error *err)
{
    wf_psis *psis = wf_alloc_array(1, sizeof *psis, err);
    if (!psis)
        return NULL;
    psis->draws = draws;
    psis->largest = wf_arena_alloc(&psis->memory, draws, sizeof *psis->largest, err);
    psis->excess = wf_arena_alloc(&psis->memory, draws, sizeof *psis->excess, err);
    psis->scratch = wf_arena_alloc(&psis->memory, draws, sizeof *psis->scratch, err);
    if (psis->largest && psis->excess && psis->scratch)
        return psis;
    wf_psis_free(psis);
    return NULL;
}

void wf_psis_free(wf_psis *psis)
{
    if (psis)
        wf_arena_clear(&psis->memory);
    free(psis);
}

/* The tail */

static int64_t tail_length(int64_t draws, double efficiency)
{
    const double count = (double)draws;
    const double length = count * efficiency > 225 ? 3 * sqrt(count / efficiency) : count / 5;
    return (int64_t)length;
}

/* Mends a heap whose least item is first. */
static void sink(ranked *heap, int64_t count, int64_t at)
{
    const ranked item = heap[at];
    for (int64_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].log_ratio < heap[child].log_ratio;
        if (heap[child].log_ratio >= item.log_ratio)
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = item;
}

/* Puts the `count` largest in `largest`, falling. Most draws cost one comparison. */
static void select_largest(wf_psis *psis, const double *log_ratios, int64_t count)
{
    ranked *heap = psis->largest;
    for (int64_t i = 0; i < count; i++)
        heap[i] = (ranked){log_ratios[i], i};
    for (int64_t i = count / 2; i >= 0; i--)
        sink(heap, count, i);
    for (int64_t i = count; i < psis->draws; i++) {
        if (log_ratios[i] > heap[0].log_ratio) {
            heap[0] = (ranked){log_ratios[i], i};
            sink(heap, count, 0);
        }
    }
    for (int64_t left = count - 1; left > 0; left--) {
        const ranked least = heap[0];
        heap[0] = heap[left];
        sink(heap, left, 0);
        heap[left] = least;
    }
}

/* The fit, after Zhang and Stephens (2009) */

typedef struct {
    double k;
    double scale;
} pareto;

/* The likeliest shape if -shape / scale is `b`. */
static double shape_at(wf_psis *psis, int64_t length, double b)
{
    const wf_kernels *kernels = wf_kernel_set_active()->float64;
    for (int64_t i = 0; i < length; i++)
        psis->scratch[i] = -b * psis->excess[i];
    kernels->map[WF_MAP_LOG1P](length, psis->scratch, (const void *[]){psis->scratch},
                               (int64_t[]){1});
    return kernels->sum(length, psis->scratch) / (double)length;
}

/* The mean of some candidates for b, weighted by their likelihoods. */
static double estimate_b(wf_psis *psis, int64_t length)
{
    const int candidates = FEWEST_CANDIDATES + (int)sqrt((double)length);
    const double quartile = psis->excess[(length + 2) / 4 - 1];
    double best = -INFINITY;
    double weights = 0;
    double sum = 0;
    for (int j = 0; j < candidates; j++) {
        const double b =
            1 / psis->excess[length - 1] + (1 - sqrt(candidates / (j + 0.5))) / (3 * quartile);
        const double k = shape_at(psis, length, b);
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

static pareto fit(wf_psis *psis, int64_t length)
{
    const double b = estimate_b(psis, length);
    const double k = shape_at(psis, length, b);
    const double count = (double)length;
    return (pareto){(count * k + PRIOR_DRAWS * PRIOR_K) / (count + PRIOR_DRAWS), -k / b};
}

static double quantile(pareto p, double share)
{
    const double exponential = -log1p(-share);
    return p.scale * (p.k == 0 ? exponential : expm1(p.k * exponential) / p.k);
}

double wf_psis_smooth(wf_psis *psis, double *log_ratios, double efficiency)
{
    const double greatest = wf_kernel_set_active()->float64->max(psis->draws, log_ratios);
    if (!isfinite(greatest))
        return INFINITY;
    for (int64_t i = 0; i < psis->draws; i++)
        log_ratios[i] -= greatest;
    const int64_t length = tail_length(psis->draws, efficiency);
    if (length < SHORTEST_TAIL)
        return INFINITY;
    select_largest(psis, log_ratios, length + 1);
    const double cutoff = exp(psis->largest[length].log_ratio);
    for (int64_t i = 0; i < length; i++)
        psis->excess[i] = exp(psis->largest[length - 1 - i].log_ratio) - cutoff;
    if (psis->excess[length - 1] == 0)
        return -INFINITY;
    const pareto tail = fit(psis, length);
    if (!isfinite(tail.k) || !isfinite(tail.scale))
        return INFINITY;
    for (int64_t i = 0; i < length; i++) {
        const double ratio = cutoff + quantile(tail, ((double)i + 0.5) / (double)length);
        log_ratios[psis->largest[length - 1 - i].draw] = fmin(log(ratio), 0);
    }
    return tail.k;
}

bool wf_pareto_k(const double *log_ratios, int64_t draws, double *k, wf_error *err)
{
    wf_psis *psis = wf_psis_new(draws, err);
    double *copy = psis ? wf_arena_copy(&psis->memory, log_ratios, draws, sizeof *copy, err) : NULL;
    const bool ok = copy != NULL;
    if (ok)
        *k = wf_psis_smooth(psis, copy, 1);
    wf_psis_free(psis);
    return ok;
}

double wf_pareto_k_limit(int64_t draws)
{
    return fmin(0.7, 1 - 1 / log10((double)draws));
}
