/* Layer norm of rows that are only a few vectors long, as a pixel's channels are. Adding up a row's
 * lanes, the root and the division would take most of the time, so LANES rows share them. */
#include "src/kernels/vector/totals.h"

/* LANES rows of whole vectors. Lane i of each member is for row i. */
typedef struct {
    const real *x;
    int64_t width;
    vec mean;
    vec inverse_sd;
} group;

INLINE group group_at(const wf_norm *norm, int64_t first)
{
    const int64_t width = norm->width;
    const real *x = (const real *)norm->x + first * width;
    vec sums[LANES] = {0};
    for (int64_t i = 0; norm->bias && i < width; i += LANES) {
        UNROLL
        for (int r = 0; r < LANES; r++)
            sums[r] += vec_load(x + r * width + i, LANES);
    }
    const vec mean = totals_of(sums) / (real)width;
    vec squares[LANES] = {0};
    for (int64_t i = 0; i < width; i += LANES) {
        UNROLL
        for (int r = 0; r < LANES; r++) {
            const vec deviation = vec_load(x + r * width + i, LANES) - mean[r];
            squares[r] = vec_fma(deviation, deviation, squares[r]);
        }
    }
    const vec variance = totals_of(squares) / (real)width;
    return (group){x, width, mean, 1 / vec_sqrt(variance + (real)norm->epsilon)};
}

INLINE vec standardised(const group *g, int r, int64_t i)
{
    return (vec_load(g->x + r * g->width + i, LANES) - g->mean[r]) * g->inverse_sd[r];
}

static int64_t grouped_rows(const wf_norm *norm)
{
    return norm->width <= 128 && norm->width % LANES == 0 ? norm->rows / LANES * LANES : 0;
}

int64_t WF_VARIANT(short_norms)(const wf_norm *norm, void *y)
{
    const wf_norm n = *norm;
    const int64_t rows = grouped_rows(&n);
    for (int64_t first = 0; first < rows; first += LANES) {
        const group g = group_at(&n, first);
        real *out = (real *)y + first * g.width;
        for (int64_t i = 0; i < g.width; i += LANES) {
            const vec scale = vec_load((const real *)n.scale + i, LANES);
            const vec bias = n.bias ? vec_load((const real *)n.bias + i, LANES) : vec_of(0);
            UNROLL
            for (int r = 0; r < LANES; r++)
                vec_store(out + r * g.width + i, vec_fma(standardised(&g, r, i), scale, bias),
                          LANES);
        }
    }
    return rows;
}

/* Adds to the gradients of the scale and the bias, and gives each row's mean of dz z. */
INLINE vec add_to_sums(const wf_norm *norm, const group *g, const real *dy, real *dscale,
                       real *dbias)
{
    vec stretches[LANES] = {0};
    for (int64_t i = 0; i < g->width; i += LANES) {
        const vec scale = vec_load((const real *)norm->scale + i, LANES);
        vec scale_sum = vec_of(0);
        vec bias_sum = vec_of(0);
        UNROLL
        for (int r = 0; r < LANES; r++) {
            const vec d = vec_load(dy + r * g->width + i, LANES);
            const vec term = d * standardised(g, r, i);
            stretches[r] = vec_fma(term, scale, stretches[r]);
            scale_sum += term;
            bias_sum += d;
        }
        vec_store(dscale + i, vec_load(dscale + i, LANES) + scale_sum, LANES);
        if (norm->bias)
            vec_store(dbias + i, vec_load(dbias + i, LANES) + bias_sum, LANES);
    }
    return totals_of(stretches) / (real)g->width;
}

/* Each row's mean of dz, or zeros for RMS norm. */
INLINE vec shifts_of(const wf_norm *norm, const real *dy)
{
    vec sums[LANES] = {0};
    for (int64_t i = 0; norm->bias && i < norm->width; i += LANES) {
        const vec scale = vec_load((const real *)norm->scale + i, LANES);
        UNROLL
        for (int r = 0; r < LANES; r++)
            sums[r] = vec_fma(vec_load(dy + r * norm->width + i, LANES), scale, sums[r]);
    }
    return totals_of(sums) / (real)norm->width;
}

int64_t WF_VARIANT(short_norms_grad)(const wf_norm *norm, const void *dy, void *dx, void *dscale,
                                     void *dbias)
{
    const wf_norm n = *norm;
    const int64_t rows = grouped_rows(&n);
    for (int64_t first = 0; first < rows; first += LANES) {
        const group g = group_at(&n, first);
        const vec stretch = add_to_sums(&n, &g, (const real *)dy + first * g.width, dscale, dbias);
        const vec shift = shifts_of(&n, (const real *)dy + first * g.width);
        UNROLL
        for (int r = 0; r < LANES; r++) {
            for (int64_t i = 0, at = (first + r) * g.width; i < g.width; i += LANES, at += LANES) {
                const vec dz = vec_load((const real *)dy + at, LANES) *
                               vec_load((const real *)n.scale + i, LANES);
                const vec explained =
                    vec_fma(standardised(&g, r, i), vec_of(stretch[r]), vec_of(shift[r]));
                vec own = (dz - explained) * g.inverse_sd[r];
                if (n.dx_addend)
                    own += vec_load((const real *)n.dx_addend + at, LANES);
                vec_store((real *)dx + at, own, LANES);
            }
        }
    }
    return rows;
}
