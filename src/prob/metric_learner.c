/* Learning a metric from draws u and their gradients g, after nutpie.
 *
 * Once each element is scaled so that u and g vary alike, a standard normal has g = -u. What is
 * left of u + g therefore lies along the directions that a diagonal metric gets wrong, and its
 * leading principal components span the only subspace worth a closer look. There the metric S
 * solves S cov(g) S = cov(u), which is exact for a normal posterior wherever the draws lie.
 *
 * Long vectors enter only through inner products and weighted sums, so they stay sharded. */
#include <math.h>
#include <string.h>

#include "src/base/system.h"
#include "src/prob/factor.h"
#include "src/prob/metric.h"

enum { USUAL_DRAWS = 256, FEWEST_DRAWS = 32, USUAL_RANK = 128, SPARE_RANK = 32, POWER_ROUNDS = 2 };
enum { SETTLED_DRAWS = 200 };

/* Every checkpoint of warm-up holds each chain's ring, so a long vector gets fewer draws. */
#define RING_NUMBERS (1 << 19)
#define LONGEST_BY_DEFAULT (1 << 17)
#define RIDGE 1e-5 /* added to sums of squares */

struct wf_metric_learner {
    const wf_density *density;
    wf_metric_kind kind;
    wf_metric_room room;
    int64_t draws;    /* in this window */
    int64_t rank;     /* of its subspace */
    double totals[2]; /* the sums of squares of u and of g, centred and scaled */
    double misfit;    /* the largest variance of u under the new metric; 1 for a normal posterior */
    double *scale;
    double *means;      /* [2, element]: of u and of g */
    double *row;        /* [element] */
    double *residuals;  /* [draw, element]: u + g, centred and scaled */
    double *basis;      /* [rank, element] */
    double *shadows;    /* [2, rank, draw]: of u and of g on the basis */
    double *factors[3]; /* [rank, rank] */
    double *stretches;  /* [rank] */
    double *weights;    /* [rank] */
    int64_t *order;     /* [rank] */
};

wf_metric_room wf_metric_room_for(wf_metric_kind kind, int64_t size, int64_t warmup)
{
    const int64_t affordable = wf_min_i64(RING_NUMBERS / size, USUAL_DRAWS);
    if (kind == WF_METRIC_DIAGONAL || (kind == WF_METRIC_AUTO && size > LONGEST_BY_DEFAULT) ||
        size == 1)
        return (wf_metric_room){0};
    const bool dense = kind == WF_METRIC_DENSE;
    const int64_t wanted = wf_max_i64(affordable, dense ? 2 * size : FEWEST_DRAWS);
    const int64_t draws = wf_min_i64(wanted, warmup / 2);
    const int64_t rank = wf_min_i64(size, dense ? WF_METRIC_MAX_RANK : USUAL_RANK);
    return (wf_metric_room){draws, wf_min_i64(rank, draws)};
}

wf_metric_learner *wf_metric_learner_new(const wf_density *density, wf_metric_kind kind,
                                         wf_metric_room room, wf_arena *memory, wf_error *err)
{
    wf_metric_learner *l = wf_arena_alloc(memory, 1, sizeof *l, err);
    if (!l)
        return NULL;
    *l = (wf_metric_learner){density, kind, room};
    const int64_t size = room.rank > 0 ? density->size : 0;
    const int64_t square = room.rank * room.rank;
    const struct {
        double **array;
        int64_t count;
    } parts[] = {
        {&l->scale, size},
        {&l->means, 2 * size},
        {&l->row, size},
        {&l->residuals, room.draws * size},
        {&l->basis, room.rank * size},
        {&l->shadows, 2 * room.rank * room.draws},
        {&l->factors[0], square},
        {&l->factors[1], square},
        {&l->factors[2], square},
        {&l->stretches, room.rank},
        {&l->weights, room.rank},
    };
    for (int i = 0; i < WF_COUNT(parts); i++) {
        *parts[i].array = wf_arena_alloc(memory, parts[i].count, sizeof(double), err);
        if (!*parts[i].array)
            return NULL;
    }
    l->order = wf_arena_alloc(memory, room.rank, sizeof *l->order, err);
    return l->order ? l : NULL;
}

static bool go_on(wf_error *err)
{
    return !wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

static void clear(double *x, int64_t count)
{
    memset(x, 0, (size_t)count * sizeof *x);
}

/* Scaling */

/* A position, followed by its gradient. */
static const double *draw_at(const wf_metric_learner *l, const wf_metric_window *window, int64_t t)
{
    return window->ring + (window->first + t) % l->room.draws * 2 * l->density->size;
}

/* An element whose gradient has not varied keeps its old scale. */
static void find_scale(wf_metric_learner *l, const wf_metric_window *window, const double *old)
{
    const int64_t size = l->density->size;
    clear(l->means, 2 * size);
    clear(l->scale, size);
    clear(l->row, size);
    for (int64_t t = 0; t < l->draws; t++)
        l->density->kernels->axpy(2 * size, 1 / (double)l->draws, draw_at(l, window, t), l->means);
    for (int64_t t = 0; t < l->draws; t++) {
        const double *draw = draw_at(l, window, t);
        for (int64_t i = 0; i < size; i++) {
            const double u = draw[i] - l->means[i];
            const double g = draw[size + i] - l->means[size + i];
            l->scale[i] += u * u;
            l->row[i] += g * g;
        }
    }
    for (int64_t i = 0; i < size; i++) {
        const double scale = sqrt(sqrt(l->scale[i] / l->row[i]));
        l->scale[i] = scale > 1e-10 && scale < 1e10 ? scale : old[i];
    }
}

/* Sets `to` to a draw's position, or its gradient, centred and scaled. */
static void standardize(const wf_metric_learner *l, const double *draw, bool gradient, double *to)
{
    const int64_t size = l->density->size;
    if (gradient)
        for (int64_t i = 0; i < size; i++)
            to[i] = (draw[size + i] - l->means[size + i]) * l->scale[i];
    else
        for (int64_t i = 0; i < size; i++)
            to[i] = (draw[i] - l->means[i]) / l->scale[i];
}

/* The subspace */

/* Gram and Schmidt's method, twice over. A vector that adds nothing to the others is dropped. */
static bool orthonormalize(wf_metric_learner *l, wf_error *err)
{
    const wf_density *density = l->density;
    int64_t kept = 0;
    for (int64_t k = 0; k < l->rank; k++) {
        double *x = l->basis + kept * density->size;
        if (kept < k)
            wf_density_copy(density, x, l->basis + k * density->size);
        double squares[3]; /* before each pass, and after the last */
        for (int pass = 0; pass < 2; pass++) {
            if (!wf_density_products(density, l->basis, kept + 1, x, l->weights, err))
                return false;
            squares[pass] = l->weights[kept];
            for (int64_t j = 0; j < kept; j++)
                wf_density_add(density, -l->weights[j], l->basis + j * density->size, x);
        }
        if (!wf_density_products(density, x, 1, x, &squares[2], err) || !go_on(err))
            return false;
        if (!(squares[2] > 1e-26 * squares[0] && squares[2] > squares[1] / 2))
            continue;
        const double shrink = 1 / sqrt(squares[2]);
        for (int64_t i = 0; i < density->size; i++)
            x[i] *= shrink;
        kept++;
    }
    l->rank = kept;
    return true;
}

/* Each vector of the basis becomes the sum of the residuals, weighted by its row of `shadows`. */
static bool mix_residuals(wf_metric_learner *l, wf_error *err)
{
    const wf_density *density = l->density;
    clear(l->basis, l->rank * density->size);
    for (int64_t k = 0; k < l->rank && !wf_interrupt_requested(); k++)
        wf_density_combine(density, l->residuals, l->draws, l->shadows + k * l->draws,
                           l->basis + k * density->size);
    return go_on(err) && orthonormalize(l, err);
}

/* Subspace iteration from a random start. */
static bool find_principal_basis(wf_metric_learner *l, const wf_metric_window *window,
                                 wf_error *err)
{
    const wf_density *density = l->density;
    for (int64_t t = 0; t < l->draws; t++) {
        double *residual = l->residuals + t * density->size;
        standardize(l, draw_at(l, window, t), false, residual);
        standardize(l, draw_at(l, window, t), true, l->row);
        wf_density_add(density, 1, l->row, residual);
    }
    wf_noise((wf_key){0}, wf_random_site("metric/sketch"), NULL, l->rank * l->draws, l->shadows);
    bool ok = mix_residuals(l, err);
    for (int round = 0; ok && round < POWER_ROUNDS; round++) {
        for (int64_t k = 0; ok && k < l->rank; k++)
            ok = go_on(err) &&
                 wf_density_products(density, l->residuals, l->draws, l->basis + k * density->size,
                                     l->shadows + k * l->draws, err);
        ok = ok && mix_residuals(l, err);
    }
    return ok;
}

static bool find_basis(wf_metric_learner *l, const wf_metric_window *window, wf_error *err)
{
    const wf_density *density = l->density;
    if (l->rank < density->whole_size)
        return find_principal_basis(l, window, err);
    clear(l->basis, l->rank * density->size);
    for (int64_t i = 0; i < density->size; i++)
        l->basis[density->positions[i] * density->size + i] = 1;
    return true;
}

static bool cast_shadows(wf_metric_learner *l, const wf_metric_window *window, wf_error *err)
{
    const wf_density *density = l->density;
    for (int side = 0; side < 2; side++) {
        l->totals[side] = 0;
        for (int64_t t = 0; t < l->draws && !wf_interrupt_requested(); t++) {
            standardize(l, draw_at(l, window, t), side, l->row);
            l->totals[side] += wf_density_term(density, l->row, l->row);
            for (int64_t k = 0; k < l->rank; k++)
                l->shadows[(side * l->rank + k) * l->draws + t] =
                    wf_density_term(density, l->basis + k * density->size, l->row);
        }
    }
    return go_on(err) && wf_density_sum(density, l->totals, 2, err) &&
           wf_density_sum(density, l->shadows, 2 * l->rank * l->draws, err);
}

/* The factor by which the metric's variances fall short, on the whole, outside the subspace. */
static double stretch_of_the_rest(const wf_metric_learner *l)
{
    const int64_t count = l->rank * l->draws;
    double rest[2];
    for (int side = 0; side < 2; side++) {
        const double *shadows = l->shadows + side * count;
        rest[side] = l->totals[side] - l->density->kernels->dot(count, shadows, shadows);
        if (!(rest[side] > 1e-11 * l->totals[side]))
            return 1;
    }
    return sqrt(rest[0] / rest[1]);
}

/* One narrow direction can inflate the gradient of every element, and so shrink every scale, which
 * in turn blurs that direction. So the scales are corrected, and it is sought again. */
static bool find_subspace(wf_metric_learner *l, const wf_metric_window *window, wf_error *err)
{
    enum { MOST_PASSES = 4 };
    for (int pass = 1;; pass++) {
        if (!find_basis(l, window, err) || !cast_shadows(l, window, err))
            return false;
        const double stretch = stretch_of_the_rest(l);
        if (pass == MOST_PASSES || fmax(stretch, 1 / stretch) < 1.25)
            return true;
        for (int64_t i = 0; i < l->density->size; i++)
            l->scale[i] *= sqrt(stretch);
    }
}

/* Inside the subspace */

static bool factor_covariance(const wf_metric_learner *l, int side)
{
    const wf_kernels *kernels = l->density->kernels;
    const double *rows = l->shadows + side * l->rank * l->draws;
    double *matrix = l->factors[side];
    for (int64_t i = 0; i < l->rank; i++) {
        for (int64_t j = 0; j <= i; j++)
            matrix[i * l->rank + j] =
                kernels->dot(l->draws, rows + i * l->draws, rows + j * l->draws);
        matrix[i * l->rank + i] += RIDGE + 1e-13 * matrix[i * l->rank + i];
    }
    return wf_factor_cholesky(kernels, l->rank, matrix);
}

/* With cov(u) = R R', cov(g) = Q Q' and Q' R = P D Z', the metric is F F' for F = R Z / sqrt(D).
 * Unlike square roots of products, this does not multiply the condition numbers. It leaves the
 * eigenvalues in `stretches`, and in factors[1] the eigenvectors times their square roots. */
static bool solve(wf_metric_learner *l)
{
    const wf_kernels *kernels = l->density->kernels;
    const int64_t n = l->rank;
    const double *r = l->factors[0];
    double *q = l->factors[1];
    double *product = l->factors[2];
    if (!factor_covariance(l, 0) || !factor_covariance(l, 1))
        return false;
    clear(product, n * n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i; j < n; j++)
            kernels->axpy(j + 1, q[j * n + i], r + j * n, product + i * n);
    if (!wf_factor_singular(kernels, n, product, l->stretches))
        return false;
    l->misfit = sqrt(kernels->max(n, l->stretches)) / (double)l->draws;
    for (int64_t i = 0; i < n; i++) {
        const double shrink = pow(l->stretches[i], -0.75);
        for (int64_t j = 0; j < n; j++)
            q[i * n + j] = shrink * kernels->dot(j + 1, product + i * n, r + j * n);
    }
    return wf_factor_singular(kernels, n, q, l->stretches);
}

/* Choosing directions */

static double departure(const wf_metric_learner *l, int64_t place)
{
    const double stretch = l->stretches[l->order[place]];
    return fmax(stretch, 1 / stretch);
}

static void order_by_departure(wf_metric_learner *l)
{
    for (int64_t k = 0; k < l->rank; k++) {
        l->order[k] = k;
        for (int64_t j = k; j > 0 && departure(l, j) > departure(l, j - 1); j--) {
            l->order[j] = l->order[j - 1];
            l->order[j - 1] = k;
        }
    }
}

/* A trajectory's steps go with the root of the condition number that the directions leave, and
 * each direction adds to the cost of a step. Departures below `noise` are not believed. */
static int64_t cheapest_rank(const wf_metric_learner *l, double noise)
{
    const double size = (double)l->density->whole_size;
    double widest = noise;
    double narrowest = 1 / noise;
    double least = INFINITY;
    int64_t best = 0;
    for (int64_t rank = l->rank; rank >= 0; rank--) {
        if (rank < l->rank) {
            widest = fmax(widest, l->stretches[l->order[rank]]);
            narrowest = fmin(narrowest, l->stretches[l->order[rank]]);
        }
        const double step = l->density->work + size * (16 + 2 * (double)rank);
        const double cost = step * sqrt(widest / narrowest);
        if (cost <= least) {
            least = cost;
            best = rank;
        }
    }
    return best;
}

/* Whether the correlations change from place to place, as along a curved ridge. Their average then
 * makes trajectories turn early or diverge, and the diagonal, though slower, is safer. Only many
 * draws in the whole space can tell; chance alone gives the square of `edge`. */
static bool is_curved(const wf_metric_learner *l)
{
    const double edge = 1 + sqrt((double)l->rank / (double)l->draws);
    return l->rank == l->density->whole_size && l->draws >= SETTLED_DRAWS &&
           l->misfit > 2 * edge * edge;
}

/* Draws that spread over hundreds of deviations are of a chain still falling towards the
 * posterior, and tell of the tail that it is leaving. */
static bool is_falling(const wf_metric_learner *l)
{
    return l->misfit > 1e4;
}

static int64_t choose_rank(const wf_metric_learner *l)
{
    if (l->kind == WF_METRIC_DENSE)
        return l->rank;
    const double noise = 1 + 2 * sqrt((double)l->density->whole_size / (double)l->draws);
    if (l->kind == WF_METRIC_AUTO)
        return is_curved(l) || is_falling(l) ? 0 : cheapest_rank(l, fmin(noise, 2));
    int64_t rank = 0;
    while (rank < l->rank && departure(l, rank) > 2)
        rank++;
    return rank;
}

static void adopt(wf_metric_learner *l, wf_metric *metric)
{
    const wf_density *density = l->density;
    order_by_departure(l);
    metric->rank = choose_rank(l);
    if (metric->rank > 0)
        wf_density_copy(density, metric->scale, l->scale);
    clear(metric->directions, l->room.rank * density->size);
    clear(metric->stretches, l->room.rank);
    for (int64_t k = 0; k < metric->rank; k++) {
        const double *vector = l->factors[1] + l->order[k] * l->rank;
        metric->stretches[k] = l->stretches[l->order[k]];
        for (int64_t j = 0; j < l->rank; j++)
            l->weights[j] = vector[j] / sqrt(metric->stretches[k]);
        wf_density_combine(density, l->basis, l->rank, l->weights,
                           metric->directions + k * density->size);
    }
}

bool wf_metric_learn(wf_metric_learner *l, const wf_metric_window *window, wf_metric *metric,
                     wf_error *err)
{
    l->draws = window->count;
    l->rank = wf_min_i64(l->room.rank, l->draws * 3 / 4);
    if (l->kind != WF_METRIC_DENSE)
        l->rank = wf_min_i64(l->rank, metric->rank * 3 / 2 + SPARE_RANK);
    if (l->rank < 2)
        return true;
    find_scale(l, window, metric->scale);
    if (!find_subspace(l, window, err))
        return false;
    if (!solve(l))
        return go_on(err);
    adopt(l, metric);
    return true;
}
