#include "src/prob/diagnostics.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "src/kernels/kernels.h"
#include "src/kernels/probability.h"

enum { FEWEST_DRAWS = 4 };

typedef struct {
    double value;
    int64_t position; /* among the split draws; -1 for the middle draw of a chain of odd length */
} ranked;

/* Each chain is split into its first and last `length` draws, giving `halves` series. */
struct wf_diagnostics {
    int64_t chains;
    int64_t draws;
    int64_t halves;
    int64_t length;
    ranked *sorted;
    ranked *folded;
    uint64_t *keys; /* two for each draw, for sorting */
    double *split;
    double *series; /* a function of the split draws, which its user overwrites */
    double *scores; /* normal scores by twice the rank, as ties share theirs; NaN until needed */
    wf_arena memory;
};

static int64_t split_count(const wf_diagnostics *d)
{
    return d->halves * d->length;
}

wf_diagnostics *wf_diagnostics_new(int64_t chains, int64_t draws, wf_error *err)
{
    wf_diagnostics *d = wf_alloc_array(1, sizeof *d, err);
    if (!d)
        return NULL;
    *d = (wf_diagnostics){chains, draws, 2 * chains, draws / 2};
    const int64_t count = chains * draws;
    d->sorted = wf_arena_alloc(&d->memory, 2 * count, sizeof *d->sorted, err);
    d->split = wf_arena_alloc(&d->memory, 4 * count, sizeof *d->split, err);
    d->keys = wf_arena_alloc(&d->memory, 2 * count, sizeof *d->keys, err);
    if (!d->sorted || !d->split || !d->keys) {
        wf_diagnostics_free(d);
        return NULL;
    }
    d->folded = d->sorted + count;
    d->series = d->split + count;
    d->scores = d->series + count;
    for (int64_t i = 0; i < 2 * count; i++)
        d->scores[i] = NAN;
    return d;
}

void wf_diagnostics_free(wf_diagnostics *d)
{
    if (d)
        wf_arena_clear(&d->memory);
    free(d);
}

/* Chains against each other */

typedef struct {
    double within; /* the mean of the series' variances */
    double pooled; /* the estimate of the variance that counts their differences too */
} variances;

static const wf_kernels *kernels(void)
{
    return wf_kernel_set_active()->float64;
}

/* The mean over the centred series of their autocovariances. */
static double autocovariance(const wf_diagnostics *d, int64_t lag)
{
    double sum = 0;
    for (int64_t i = 0; i < d->halves; i++) {
        const double *x = d->series + i * d->length;
        sum += kernels()->dot(d->length - lag, x, x + lag);
    }
    return sum / (double)split_count(d);
}

/* Subtracts its mean from each series. */
static variances centre(wf_diagnostics *d)
{
    const double length = (double)d->length;
    const double grand = kernels()->sum(split_count(d), d->series) / (double)split_count(d);
    double between = 0;
    for (int64_t i = 0; i < d->halves; i++) {
        double *x = d->series + i * d->length;
        const double mean = kernels()->sum(d->length, x) / length;
        kernels()->map[WF_MAP_SUB](d->length, x, (const void *[]){x, &mean}, (int64_t[]){1, 0});
        between += (mean - grand) * (mean - grand) / (double)(d->halves - 1);
    }
    const double spread = autocovariance(d, 0);
    return (variances){spread * length / (length - 1), spread + between};
}

static double rhat(variances v)
{
    return sqrt(v.pooled / v.within);
}

static double correlation(const wf_diagnostics *d, variances v, int64_t lag)
{
    return lag == 0 ? 1 : 1 - (v.within - autocovariance(d, lag)) / v.pooled;
}

/* Of centred series, by Geyer's initial monotone sequence of pairs of autocorrelations. */
static double effective_size(const wf_diagnostics *d, variances v)
{
    const double count = (double)split_count(d);
    if (!(v.pooled > 0))
        return NAN;
    double time = -1;
    double least = INFINITY;
    for (int64_t lag = 0;; lag += 2) {
        const double even = correlation(d, v, lag);
        const double pair = even + correlation(d, v, lag + 1);
        if (!(pair > 0) || lag + 1 >= d->length - 3) {
            time += even > 0 || pair >= 0 ? even : 0;
            return count / fmax(time, 1 / log10(count));
        }
        least = fmin(least, pair);
        time += 2 * least;
    }
}

/* Of a function of the draws and a parameter. */
static inline double effective_size_of(wf_diagnostics *d, double (*function)(double, double),
                                       double by)
{
    for (int64_t i = 0; i < split_count(d); i++)
        d->series[i] = function(d->split[i], by);
    return effective_size(d, centre(d));
}

static double offset_from(double x, double mean)
{
    return x - mean;
}

static double squared_offset_from(double x, double mean)
{
    return (x - mean) * (x - mean);
}

static double is_at_most(double x, double limit)
{
    return x <= limit;
}

/* Ranks */

static int by_value(const void *a, const void *b)
{
    const double x = ((const ranked *)a)->value;
    const double y = ((const ranked *)b)->value;
    return (x > y) - (x < y);
}

/* Bits that never fall as the value rises. */
static uint64_t coarse_key(double value)
{
    const float rounded = (float)(value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : value);
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

/* Sorts keys by their upper halves, a digit at a time. Returns where they ended up. */
static const uint64_t *radix_sort(uint64_t *keys, uint64_t *spare, int64_t count)
{
    enum { BITS = 11, DIGITS = 1 << BITS };
    for (int shift = 32; shift < 64; shift += BITS) {
        uint32_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(keys[i] >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            spare[starts[(keys[i] >> shift) % DIGITS]++] = keys[i];
        uint64_t *was = keys;
        keys = spare;
        spare = was;
    }
    return keys;
}

/* By their offsets from one draw in single precision, and then exactly where those tie. */
static void sort_draws(wf_diagnostics *d)
{
    const int64_t count = d->chains * d->draws;
    if (count > UINT32_MAX) {
        qsort(d->sorted, (size_t)count, sizeof *d->sorted, by_value);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        d->keys[i] = coarse_key(d->sorted[i].value - d->sorted[0].value) << 32 | (uint64_t)i;
    const uint64_t *keys = radix_sort(d->keys, d->keys + count, count);
    ranked *unsorted = d->sorted;
    d->sorted = d->folded;
    d->folded = unsorted;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        bool rising = true;
        for (; end < count && keys[end] >> 32 == keys[first] >> 32; end++) {
            d->sorted[end] = unsorted[(uint32_t)keys[end]];
            rising &= end == first || d->sorted[end - 1].value <= d->sorted[end].value;
        }
        if (!rising)
            qsort(d->sorted + first, (size_t)(end - first), sizeof *d->sorted, by_value);
    }
}

static double quantile(const ranked *sorted, int64_t count, double p)
{
    const double at = p * (double)(count - 1);
    const int64_t below = (int64_t)at;
    const double low = sorted[below].value;
    const double high = sorted[wf_min_i64(below + 1, count - 1)].value;
    return low + (high - low) * (at - (double)below);
}

/* Sets the series to the normal scores of the sorted split draws. */
static void score(wf_diagnostics *d, const ranked *sorted)
{
    const int64_t count = split_count(d);
    for (int64_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && sorted[last + 1].value == sorted[first].value)
            last++;
        const double rank = (double)(first + last) / 2 + 1;
        double *known = &d->scores[first + last];
        if (isnan(*known))
            *known = wf_real_normal_quantile((rank - 0.375) / ((double)count + 0.25));
        for (int64_t i = first; i <= last; i++)
            d->series[sorted[i].position] = *known;
    }
}

static void keep_split_draws(wf_diagnostics *d)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < d->chains * d->draws; i++)
        if (d->sorted[i].position >= 0)
            d->sorted[kept++] = d->sorted[i];
}

/* Sorts the distances from the median, by merging outwards from it. */
static void fold(wf_diagnostics *d)
{
    const int64_t count = split_count(d);
    const double median = (d->sorted[count / 2 - 1].value + d->sorted[count / 2].value) / 2;
    int64_t below = count / 2 - 1;
    int64_t above = count / 2;
    for (int64_t i = 0; i < count; i++) {
        const double down = below >= 0 ? median - d->sorted[below].value : INFINITY;
        const double up = above < count ? d->sorted[above].value - median : INFINITY;
        const bool lower = (above == count) | (down < up); /* a branch would be a coin toss */
        d->folded[i] = (ranked){down < up ? down : up, d->sorted[lower ? below : above].position};
        below -= lower;
        above += !lower;
    }
}

/* The figures */

/* Fills `sorted`, not yet in order, and `split`. Returns whether all the draws are finite. */
static bool load(wf_diagnostics *d, const double *x, int64_t stride)
{
    const int64_t skipped = d->draws - 2 * d->length;
    bool finite = true;
    int64_t position = 0;
    for (int64_t i = 0; i < d->chains * d->draws; i++) {
        const bool middle = skipped && i % d->draws == d->length;
        d->sorted[i] = (ranked){x[i * stride], middle ? -1 : position};
        if (!middle)
            d->split[position++] = x[i * stride];
        finite &= isfinite(x[i * stride]) != 0;
    }
    return finite;
}

/* The mean over all the draws of the first, second and fourth powers of their offsets. */
typedef struct {
    double first;
    double second;
    double fourth;
} moments;

static moments moments_about(wf_diagnostics *d, double origin)
{
    const int64_t count = d->chains * d->draws;
    double *x = d->series;
    for (int64_t i = 0; i < count; i++)
        x[i] = d->sorted[i].value - origin;
    const double sum = kernels()->sum(count, x);
    for (int64_t i = 0; i < count; i++)
        x[i] *= x[i];
    return (moments){sum / (double)count, kernels()->sum(count, x) / (double)count,
                     kernels()->dot(count, x, x) / (double)count};
}

static void judge(wf_diagnostics *d, moments m, wf_figures *f)
{
    f->ess_mean = effective_size_of(d, offset_from, f->mean);
    f->mcse = f->sd / sqrt(f->ess_mean);
    f->mcse_sd = sqrt((m.fourth - m.second * m.second) / (4 * m.second) /
                      effective_size_of(d, squared_offset_from, f->mean));
    const double low_tail = effective_size_of(d, is_at_most, f->q5);
    f->ess_tail = fmin(low_tail, effective_size_of(d, is_at_most, f->q95));

    keep_split_draws(d);
    score(d, d->sorted);
    const variances bulk = centre(d);
    f->ess_bulk = effective_size(d, bulk);
    fold(d);
    score(d, d->folded);
    f->rhat = fmax(rhat(bulk), rhat(centre(d)));
}

wf_figures wf_diagnose(wf_diagnostics *d, const double *x, int64_t stride)
{
    const int64_t count = d->chains * d->draws;
    wf_figures f = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (!load(d, x, stride))
        return f;
    sort_draws(d);
    f.q5 = quantile(d->sorted, count, 0.05);
    f.q50 = quantile(d->sorted, count, 0.5);
    f.q95 = quantile(d->sorted, count, 0.95);
    f.mean = f.q50 + moments_about(d, f.q50).first;
    const moments central = moments_about(d, f.mean);
    f.sd = sqrt(central.second * (double)count / (double)(count - 1));
    if (d->draws >= FEWEST_DRAWS && f.sd > 0)
        judge(d, central, &f);
    return f;
}

double wf_energy_fraction(const double *energy, int64_t draws)
{
    const double mean = kernels()->sum(draws, energy) / (double)draws;
    double moves = 0;
    double spread = 0;
    for (int64_t t = 0; t < draws; t++) {
        moves += t > 0 ? squared_offset_from(energy[t], energy[t - 1]) : 0;
        spread += squared_offset_from(energy[t], mean);
    }
    return moves / spread;
}
