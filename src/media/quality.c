#include "src/media/quality.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"

#define PEAK 255.0

static double squared_error(const wf_frames *a, const wf_frames *b)
{
    const int64_t count = wf_frame_bytes(a);
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t difference = a->pixels[i] - b->pixels[i];
        sum += difference * difference;
    }
    return (double)sum;
}

static double decibels(const wf_frames *frames, double error)
{
    return error > 0 ? 10 * log10(PEAK * PEAK * (double)wf_frame_bytes(frames) / error) : INFINITY;
}

double wf_psnr(const wf_frames *a, const wf_frames *b)
{
    return decibels(a, squared_error(a, b));
}

double wf_psnr_finite(const wf_frames *a, const wf_frames *b)
{
    return decibels(a, fmax(squared_error(a, b), 0.5));
}

/* Weighted means of x, y, xy and x^2 + y^2. In float32 flat frames would be off by 2e-4. */
typedef struct {
    double x;
    double y;
    double product;
    double squares;
} moments;

static void accumulate(moments *sum, double weight, moments term)
{
    sum->x += weight * term.x;
    sum->y += weight * term.y;
    sum->product += weight * term.product;
    sum->squares += weight * term.squares;
}

static double similarity(moments m)
{
    const double c1 = (0.01 * PEAK) * (0.01 * PEAK);
    const double c2 = (0.03 * PEAK) * (0.03 * PEAK);
    const double cross = 2 * m.x * m.y;
    const double power = m.x * m.x + m.y * m.y;
    return (cross + c1) / (power + c1) * (2 * m.product - cross + c2) / (m.squares - power + c2);
}

static void fill_gaussian(double weights[WF_SSIM_WINDOW])
{
    const double sigma = 1.5;
    double sum = 0;
    for (int i = 0; i < WF_SSIM_WINDOW; i++) {
        const double offset = i - (WF_SSIM_WINDOW - 1) / 2.0;
        weights[i] = exp(-offset * offset / (2 * sigma * sigma));
        sum += weights[i];
    }
    for (int i = 0; i < WF_SSIM_WINDOW; i++)
        weights[i] /= sum;
}

/* The window is separable: this is its pass down the columns, from the row `top`. */
static void blur_columns(const wf_frames *a, const wf_frames *b, int64_t top, const double *weights,
                         moments *columns)
{
    const int64_t row = a->width * a->channels;
    for (int64_t i = 0; i < row; i++) {
        columns[i] = (moments){0};
        for (int k = 0; k < WF_SSIM_WINDOW; k++) {
            const double x = a->pixels[(top + k) * row + i];
            const double y = b->pixels[(top + k) * row + i];
            accumulate(&columns[i], weights[k], (moments){x, y, x * y, x * x + y * y});
        }
    }
}

bool wf_ssim(const wf_frames *a, const wf_frames *b, double *ssim, wf_error *err)
{
    if (!wf_score_applies(WF_SCORE_SSIM, a))
        return wf_fail(err,
                       "SSIM needs frames of at least %dx%d, but these are %" PRId64 "x%" PRId64
                       "; PSNR works at any size",
                       WF_SSIM_WINDOW, WF_SSIM_WINDOW, a->width, a->height);
    moments *columns = wf_alloc_array(a->width * a->channels, sizeof *columns, err);
    if (!columns)
        return false;
    double weights[WF_SSIM_WINDOW];
    fill_gaussian(weights);

    const int64_t down = a->height - WF_SSIM_WINDOW + 1;
    const int64_t across = (a->width - WF_SSIM_WINDOW + 1) * a->channels;
    double sum = 0;
    for (int64_t top = 0; top < down; top++) {
        blur_columns(a, b, top, weights, columns);
        for (int64_t i = 0; i < across; i++) {
            moments window = {0};
            for (int k = 0; k < WF_SSIM_WINDOW; k++)
                accumulate(&window, weights[k], columns[i + k * a->channels]);
            sum += similarity(window);
        }
    }
    free(columns);
    *ssim = sum / (double)(down * across);
    return true;
}

const char *wf_score_name(wf_score score)
{
    return score == WF_SCORE_PSNR ? "PSNR" : "SSIM";
}

bool wf_score_applies(wf_score score, const wf_frames *frames)
{
    return score == WF_SCORE_PSNR || wf_min_i64(frames->height, frames->width) >= WF_SSIM_WINDOW;
}

bool wf_score_frame(wf_score score, const wf_frames *a, const wf_frames *b, double *value,
                    wf_error *err)
{
    if (score == WF_SCORE_SSIM)
        return wf_ssim(a, b, value, err);
    *value = wf_psnr_finite(a, b);
    return true;
}
