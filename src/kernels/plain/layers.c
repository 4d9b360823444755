/* The plain kernels of the coarse ops. */
#include <math.h>

#include "src/kernels/variant.h"

static double score(const wf_softmax_rows *s, const real *x, int64_t i)
{
    return s->scale * x[i] + (s->bias ? ((const real *)s->bias)[i] : 0);
}

static void softmax_row(const wf_softmax_rows *s, int64_t first, int64_t end, const real *x,
                        real *y)
{
    double largest = -INFINITY;
    for (int64_t i = first; i < end; i++)
        largest = fmax(largest, score(s, x, i));
    double total = 0;
    for (int64_t i = first; i < end; i++)
        total += exp(score(s, x, i) - largest);
    for (int64_t i = 0; i < s->width; i++)
        y[i] = i >= first && i < end ? (real)(exp(score(s, x, i) - largest) / total) : 0;
}

static void softmax(const wf_softmax_rows *s, void *y)
{
    for (int64_t row = 0; row < s->rows; row++) {
        const int64_t seen = s->seen + row;
        softmax_row(s, s->window > 0 && seen > s->window ? seen - s->window : 0,
                    seen < s->width ? seen : s->width, (const real *)s->x + row * s->stride,
                    (real *)y + row * s->stride);
    }
}

static void softmax_grad(int64_t count, double scale, const void *y, void *grad)
{
    const real *p = y;
    real *d = grad;
    double expected = 0;
    for (int64_t i = 0; i < count; i++)
        expected += (double)p[i] * d[i];
    for (int64_t i = 0; i < count; i++)
        d[i] = (real)(scale * p[i] * (d[i] - expected));
}

static double log_total(int64_t count, const void *x)
{
    const real *logits = x;
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, logits[i]);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += exp(logits[i] - largest);
    return largest + log(total);
}

static void log_total_grad(int64_t count, const void *x, double scale, double shift, void *y)
{
    const double normaliser = log_total(count, x);
    for (int64_t i = 0; i < count; i++)
        ((real *)y)[i] = (real)(scale * exp(((const real *)x)[i] - normaliser) + shift);
}

typedef struct {
    double mean;
    double inverse_sd;
} moments;

static moments moments_of(const wf_norm *norm, const real *x)
{
    double mean = 0;
    for (int64_t i = 0; norm->bias && i < norm->width; i++)
        mean += x[i];
    mean /= (double)norm->width;
    double squares = 0;
    for (int64_t i = 0; i < norm->width; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    return (moments){mean, 1 / sqrt(squares / (double)norm->width + norm->epsilon)};
}

static void layer_norm(const wf_norm *norm, void *y)
{
    const real *scale = norm->scale;
    const real *bias = norm->bias;
    for (int64_t row = 0; row < norm->rows; row++) {
        const real *x = (const real *)norm->x + row * norm->width;
        real *out = (real *)y + row * norm->width;
        moments m = moments_of(norm, x);
        for (int64_t i = 0; i < norm->width; i++)
            out[i] = (real)((x[i] - m.mean) * m.inverse_sd * scale[i] + (bias ? bias[i] : 0));
    }
}

/* With z the standardised x and dz = dy scale, dx = (dz - mean dz - z mean(dz z)) / sd. */
static void layer_norm_grad(const wf_norm *norm, const void *dy, void *dx, void *dscale,
                            void *dbias)
{
    int64_t width = norm->width;
    const real *scale = norm->scale;
    for (int64_t i = 0; i < width; i++) {
        ((real *)dscale)[i] = 0;
        if (norm->bias)
            ((real *)dbias)[i] = 0;
    }
    for (int64_t row = 0; row < norm->rows; row++) {
        const real *x = (const real *)norm->x + row * width;
        const real *d = (const real *)dy + row * width;
        moments m = moments_of(norm, x);
        double shift = 0;
        double stretch = 0;
        for (int64_t i = 0; i < width; i++) {
            double dz = (double)d[i] * scale[i];
            shift += norm->bias ? dz / (double)width : 0;
            stretch += dz * (x[i] - m.mean) * m.inverse_sd / (double)width;
        }
        for (int64_t i = 0; i < width; i++) {
            double z = (x[i] - m.mean) * m.inverse_sd;
            double dz = (double)d[i] * scale[i];
            double added = norm->dx_addend ? ((const real *)norm->dx_addend)[row * width + i] : 0;
            ((real *)dx)[row * width + i] =
                (real)((dz - shift - z * stretch) * m.inverse_sd + added);
            ((real *)dscale)[i] += (real)(d[i] * z);
            if (norm->bias)
                ((real *)dbias)[i] += d[i];
        }
    }
}

static void rotate(const wf_rotation *r, void *y)
{
    for (int64_t row = 0; row < r->rows; row++) {
        const real *x = (const real *)r->x + row * 2 * r->half;
        real *out = (real *)y + row * 2 * r->half;
        for (int64_t i = 0; i < r->half; i++) {
            double cosine = ((const real *)r->cosines)[row * r->table_row + i];
            double sine = ((const real *)r->sines)[row * r->table_row + i];
            out[i] = (real)(x[i] * cosine - x[r->half + i] * sine);
            out[r->half + i] = (real)(x[i] * sine + x[r->half + i] * cosine);
        }
    }
}

static void adam(const wf_adam_step *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        double g = ((const real *)s->grad)[i] * s->grad_scale;
        double mean = s->beta1 * ((const real *)s->mean)[i] + (1 - s->beta1) * g;
        double square = s->beta2 * ((const real *)s->square)[i] + (1 - s->beta2) * g * g;
        double kept = ((const real *)s->weight)[i] * (1 - s->decay);
        ((real *)s->new_weight)[i] = (real)(kept - s->rate * mean / (sqrt(square) + s->epsilon));
        ((real *)s->new_mean)[i] = (real)mean;
        ((real *)s->new_square)[i] = (real)square;
    }
}

void WF_VARIANT(fill_layers)(wf_kernels *table)
{
    table->softmax = softmax;
    table->softmax_grad = softmax_grad;
    table->log_total = log_total;
    table->log_total_grad = log_total_grad;
    table->layer_norm = layer_norm;
    table->layer_norm_grad = layer_norm_grad;
    table->draw = WF_VARIANT(draw);
    table->dropout = WF_VARIANT(dropout);
    table->rotate = rotate;
    table->adam = adam;
}
