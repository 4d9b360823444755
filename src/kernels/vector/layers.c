/* The vector kernels of the coarse ops. Each passes a few times over a row that stays in cache. */
#include "src/kernels/vector/functions.h"

/* Some rows of a softmax. A row is mostly waiting for its own results, so several go together. */
typedef struct {
    int rows;
    int64_t first;
    int64_t start; /* the vectors in which any of them sees an element: where they start, */
    int64_t reach; /* and how many elements they have */
    int64_t stride;
    real *y; /* at `start` */
    vec largest[CHAINS];
    vec total[CHAINS];
} softmax_group;

/* y = scale x + bias, and -inf where the row does not see. */
INLINE void scale_rows(const wf_softmax_rows *s, softmax_group *g, bool windowed)
{
    const real *x = (const real *)s->x + g->first * g->stride + g->start;
    const vec factor = vec_of((real)s->scale);
    const int64_t seen = s->seen + g->first - g->start;
    const int64_t passed = seen - s->window;
    const real *bias = s->bias ? (const real *)s->bias + g->start : NULL;
    EACH_VECTOR(i, n, g->reach, {
        const vec lanes_seen = vec_of((real)(seen - i));
        const vec lanes_passed = vec_of((real)(passed - i));
        const vec added = bias ? vec_load(bias + i, n) : vec_of(0);
        UNROLL
        for (int r = 0; r < g->rows; r++) {
            const vec lanes = vec_lane_numbers() - (real)r;
            vec scaled = vec_fma(factor, vec_load(x + r * g->stride + i, n), added);
            if (windowed)
                scaled = vec_select(vec_less(lanes, lanes_passed), vec_of(-INFINITY), scaled);
            const vec_mask sees = vec_less(lanes, lanes_seen);
            const vec v = vec_first(vec_select(sees, scaled, vec_of(-INFINITY)), n, -INFINITY);
            g->largest[r] = vec_max(v, g->largest[r]);
            vec_store(g->y + r * g->stride + i, v, n);
        }
    });
}

INLINE void exponentiate_rows(softmax_group *g)
{
    EACH_VECTOR(i, n, g->reach, {
        vec e[CHAINS];
        UNROLL
        for (int r = 0; r < g->rows; r++) {
            const vec v = vec_load(g->y + r * g->stride + i, n) - g->largest[r];
            e[r] = vec_exp_negative(vec_first(v, n, -INFINITY));
        }
        UNROLL
        for (int r = 0; r < g->rows; r++) {
            g->total[r] += e[r];
            vec_store(g->y + r * g->stride + i, e[r], n);
        }
    });
}

INLINE void normalise_rows(const wf_softmax_rows *s, const softmax_group *g)
{
    UNROLL
    for (int r = 0; r < g->rows; r++) {
        real *y = g->y + r * g->stride;
        const vec inverse = 1 / vec_total(g->total[r]);
        EACH_VECTOR(i, n, g->reach, vec_store(y + i, vec_load(y + i, n) * inverse, n));
        EACH_VECTOR(i, n, g->start, vec_store(y - g->start + i, vec_of(0), n));
        EACH_VECTOR(i, n, s->width - g->start - g->reach,
                    vec_store(y + g->reach + i, vec_of(0), n));
    }
}

INLINE void softmax_rows(const wf_softmax_rows *s, int64_t first, int rows, real *y)
{
    const int64_t vectors = (s->seen + first + rows - 1 + LANES - 1) / LANES;
    const int64_t end = wf_min_i64(s->width, vectors * LANES);
    const int64_t passed = s->window > 0 ? wf_max_i64(s->seen + first - s->window, 0) : 0;
    const int64_t start = wf_min_i64(passed, end) / LANES * LANES;
    softmax_group g = {rows, first, start, end - start, s->stride, y + first * s->stride + start};
    UNROLL
    for (int r = 0; r < rows; r++)
        g.largest[r] = vec_of(-INFINITY);
    if (s->window > 0)
        scale_rows(s, &g, true);
    else
        scale_rows(s, &g, false);
    UNROLL
    for (int r = 0; r < rows; r++)
        g.largest[r] = vec_largest(g.largest[r]);
    exponentiate_rows(&g);
    normalise_rows(s, &g);
}

static void softmax(const wf_softmax_rows *s, void *y)
{
    int64_t row = 0;
    for (; row + CHAINS <= s->rows; row += CHAINS)
        softmax_rows(s, row, CHAINS, y);
    for (; row + 2 <= s->rows; row += 2)
        softmax_rows(s, row, 2, y);
    if (row < s->rows)
        softmax_rows(s, row, 1, y);
}

static void softmax_grad(int64_t count, double scale, const void *y, void *grad)
{
    const real *p = y;
    real *d = grad;
    vec expected = vec_of(0);
    EACH_VECTOR(i, n, count, expected = vec_fma(vec_load(p + i, n), vec_load(d + i, n), expected));
    expected = vec_total(expected);
    EACH_VECTOR(i, n, count, {
        vec centred = vec_load(d + i, n) - expected;
        vec_store(d + i, (real)scale * vec_load(p + i, n) * centred, n);
    });
}

/* Of one row, in every lane. */
typedef struct {
    vec mean;
    vec inverse_sd;
} moments;

INLINE moments moments_of(const real *x, int64_t width, real epsilon, bool centred)
{
    vec total = vec_of(0);
    if (centred)
        EACH_VECTOR(i, n, width, total += vec_load(x + i, n));
    vec mean = centred ? vec_total(total) / (real)width : total;
    vec squares = vec_of(0);
    EACH_VECTOR(i, n, width, {
        vec deviation = vec_first(vec_load(x + i, n) - mean, n, 0);
        squares = vec_fma(deviation, deviation, squares);
    });
    return (moments){mean, 1 / vec_sqrt(vec_total(squares) / (real)width + epsilon)};
}

INLINE vec standardised(const real *x, int64_t count, moments m)
{
    return (vec_load(x, count) - m.mean) * m.inverse_sd;
}

INLINE void normalise(const wf_norm *norm, bool centred, void *y)
{
    int64_t width = norm->width;
    const real *scale = norm->scale;
    const real *bias = norm->bias;
    for (int64_t row = WF_VARIANT(short_norms)(norm, y); row < norm->rows; row++) {
        const real *x = (const real *)norm->x + row * width;
        real *out = (real *)y + row * width;
        moments m = moments_of(x, width, (real)norm->epsilon, centred);
        EACH_VECTOR(i, n, width, {
            vec z = standardised(x + i, n, m);
            vec added = centred ? vec_load(bias + i, n) : vec_of(0);
            vec_store(out + i, vec_fma(z, vec_load(scale + i, n), added), n);
        });
    }
}

static void layer_norm(const wf_norm *norm, void *y)
{
    if (norm->bias)
        normalise(norm, true, y);
    else
        normalise(norm, false, y);
}

/* With z the standardised x and dz = dy scale, dx = (dz - mean dz - z mean(dz z)) / sd. */
INLINE void normalise_grad(const wf_norm *norm, bool centred, const void *dy, void *dx,
                           void *dscale, void *dbias)
{
    int64_t width = norm->width;
    const real *scale = norm->scale;
    real *scale_sums = dscale;
    real *bias_sums = dbias;
    EACH_VECTOR(i, n, width, vec_store(scale_sums + i, vec_of(0), n));
    if (centred)
        EACH_VECTOR(i, n, width, vec_store(bias_sums + i, vec_of(0), n));
    const int64_t done = WF_VARIANT(short_norms_grad)(norm, dy, dx, dscale, dbias);
    for (int64_t row = done; row < norm->rows; row++) {
        const real *x = (const real *)norm->x + row * width;
        const real *grad = (const real *)dy + row * width;
        real *out = (real *)dx + row * width;
        moments m = moments_of(x, width, (real)norm->epsilon, centred);
        vec shift = vec_of(0);
        vec stretch = vec_of(0);
        EACH_VECTOR(i, n, width, {
            vec z = standardised(x + i, n, m);
            vec d = vec_load(grad + i, n);
            vec dz = d * vec_load(scale + i, n);
            shift += dz;
            stretch = vec_fma(dz, z, stretch);
            vec_store(scale_sums + i, vec_fma(d, z, vec_load(scale_sums + i, n)), n);
            if (centred)
                vec_store(bias_sums + i, d + vec_load(bias_sums + i, n), n);
        });
        shift = centred ? vec_total(shift) / (real)width : vec_of(0);
        stretch = vec_total(stretch) / (real)width;
        const real *addend = norm->dx_addend ? (const real *)norm->dx_addend + row * width : NULL;
        EACH_VECTOR(i, n, width, {
            vec dz = vec_load(grad + i, n) * vec_load(scale + i, n);
            vec explained = vec_fma(standardised(x + i, n, m), stretch, shift);
            vec own = (dz - explained) * m.inverse_sd;
            vec_store(out + i, addend ? own + vec_load(addend + i, n) : own, n);
        });
    }
}

static void layer_norm_grad(const wf_norm *norm, const void *dy, void *dx, void *dscale,
                            void *dbias)
{
    if (norm->bias)
        normalise_grad(norm, true, dy, dx, dscale, dbias);
    else
        normalise_grad(norm, false, dy, dx, dscale, NULL);
}

static void rotate(const wf_rotation *rotation, void *y)
{
    wf_rotation r = *rotation;
    for (int64_t row = 0; row < r.rows; row++) {
        const real *x = (const real *)r.x + row * 2 * r.half;
        real *out = (real *)y + row * 2 * r.half;
        EACH_VECTOR(i, n, r.half, {
            vec cosine = vec_load((const real *)r.cosines + row * r.table_row + i, n);
            vec sine = vec_load((const real *)r.sines + row * r.table_row + i, n);
            vec low = vec_load(x + i, n);
            vec high = vec_load(x + r.half + i, n);
            vec_store(out + i, vec_fma(low, cosine, -high * sine), n);
            vec_store(out + r.half + i, vec_fma(low, sine, high * cosine), n);
        });
    }
}

static void adam(const wf_adam_step *step)
{
    wf_adam_step s = *step;
    EACH_VECTOR(i, n, s.count, {
        vec g = vec_load((const real *)s.grad + i, n) * (real)s.grad_scale;
        vec mean = vec_load((const real *)s.mean + i, n) * (real)s.beta1;
        vec square = vec_load((const real *)s.square + i, n) * (real)s.beta2;
        vec kept = vec_load((const real *)s.weight + i, n) * (real)(1 - s.decay);
        mean += (real)(1 - s.beta1) * g;
        square += (real)(1 - s.beta2) * g * g;
        vec move = (real)s.rate * mean / (vec_sqrt(square) + (real)s.epsilon);
        vec_store((real *)s.new_weight + i, kept - move, n);
        vec_store((real *)s.new_mean + i, mean, n);
        vec_store((real *)s.new_square + i, square, n);
    });
}

void WF_VARIANT(fill_layers)(wf_kernels *table)
{
    table->softmax = softmax;
    table->softmax_grad = softmax_grad;
    table->log_total = WF_VARIANT(log_total);
    table->log_total_grad = WF_VARIANT(log_total_grad);
    table->layer_norm = layer_norm;
    table->layer_norm_grad = layer_norm_grad;
    table->draw = WF_VARIANT(draw);
    table->dropout = WF_VARIANT(dropout);
    table->rotate = rotate;
    table->adam = adam;
}
