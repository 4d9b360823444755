#include "src/prob/density.h"

#include <math.h>
#include <string.h>

void wf_density_copy(const wf_density *density, double *to, const double *from)
{
    memcpy(to, from, (size_t)density->size * sizeof *to);
}

bool wf_density_products(const wf_density *density, const double *rows, int64_t count,
                         const double *x, double *products, wf_error *err)
{
    for (int64_t i = 0; i < count; i++)
        products[i] = wf_density_term(density, rows + i * density->size, x);
    return count == 0 || wf_density_sum(density, products, count, err);
}

void wf_density_combine(const wf_density *density, const double *rows, int64_t count,
                        const double *weights, double *y)
{
    for (int64_t i = 0; i < count; i++)
        wf_density_add(density, weights[i], rows + i * density->size, y);
}

bool wf_density_is_finite(const wf_density *density, const wf_point *at, bool *finite,
                          wf_error *err)
{
    double faults = !isfinite(at->log_prob);
    for (int64_t i = 0; i < density->counted; i++)
        faults += !isfinite(at->gradient[i]);
    const bool met = wf_density_sum(density, &faults, 1, err);
    *finite = faults == 0;
    return met;
}

enum { GROUP = 4 }; /* the normal numbers in one block of the generator */

/* Box and Muller's transform, with both of its results. */
static void fill_group(wf_random random, double *group)
{
    for (int i = 0; i < GROUP; i += 2) {
        const double radius = sqrt(-2 * log(wf_random_uniform(&random)));
        const double angle = 2 * M_PI * wf_random_uniform(&random);
        group[i] = radius * cos(angle);
        group[i + 1] = radius * sin(angle);
    }
}

void wf_noise(wf_key key, uint64_t site, const int64_t *positions, int64_t count, double *noise)
{
    double group[GROUP] = {0};
    uint64_t filled = UINT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t position = (uint64_t)(positions ? positions[i] : i);
        if (position / GROUP != filled) {
            filled = position / GROUP;
            fill_group(wf_random_start(key, site, filled), group);
        }
        noise[i] = group[position % GROUP];
    }
}
