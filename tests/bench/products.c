/* The speed of weft's products and of libraries', on one core, at the sizes that a device meets in
 * bench_dense and bench_moe. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/system.h"
#include "tests/bench/bench.h"
#include "tests/bench/libraries.h"

enum { LARGEST = 1024, ROUNDS = 11, MOST_ENTRANTS = 8 };

static const double batch_flops = 2e8; /* Small products are timed in batches of this much. */

/* y[rows, to] = x[rows, from] weights[from, to] */
typedef struct {
    const char *name;
    int64_t rows;
    int64_t from;
    int64_t to;
} layer;

/* In a head the "weights" are the values, and the scores are a product like the input gradient. */
static const layer layers[] = {
    {"projection", 1024, 256, 256}, {"widening", 1024, 256, 1024}, {"narrowing", 1024, 1024, 256},
    {"one head", 128, 128, 64},     {"one expert", 128, 256, 256}, {"router", 1024, 256, 16},
};

typedef struct {
    int count;
    library entrants[MOST_ENTRANTS];
    float *a; /* Each has room for LARGEST x LARGEST. */
    float *b;
    float *c;
    void *scratch;
} contest;

static double gigaflops(const contest *c, int entrant, const wf_gemm *gemm)
{
    const double flops = 2 * (double)(gemm->m * gemm->n * gemm->k);
    const int calls = (int)ceil(batch_flops / flops);
    const double start = wf_seconds();
    for (int i = 0; i < calls; i++)
        c->entrants[entrant].gemm(gemm, c->scratch);
    return 1e-9 * flops * calls / (wf_seconds() - start);
}

/* The factors are small multiples of 1/8, so every right product has the same bits. */
static double fingerprint(const contest *c, int entrant, const wf_gemm *gemm)
{
    memset(c->c, 0, (size_t)(gemm->m * gemm->n) * sizeof *c->c);
    c->entrants[entrant].gemm(gemm, c->scratch);
    double sum = 0;
    for (int64_t i = 0; i < gemm->m * gemm->n; i++)
        sum += c->c[i] * (double)(i % 101 + 1);
    return sum;
}

static bool time_product(const contest *c, const wf_gemm *gemm, wf_error *err)
{
    const double expected = fingerprint(c, 0, gemm);
    for (int i = 1; i < c->count; i++)
        if (fingerprint(c, i, gemm) != expected)
            return wf_fail(err, "%s and %s give different products", c->entrants[0].name,
                           c->entrants[i].name);
    samples rates[MOST_ENTRANTS] = {0};
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < c->count; i++)
            samples_add(&rates[i], gigaflops(c, i, gemm));
    printf("%5" PRId64 "%5" PRId64 "%5" PRId64, gemm->m, gemm->n, gemm->k);
    for (int i = 0; i < c->count; i++)
        printf("%12.0f", samples_median(&rates[i]));
    printf("\n");
    return true;
}

static bool time_layer(const contest *c, const layer *l, wf_error *err)
{
    static const char *const passes[] = {"forward", "input gradient", "weight gradient"};
    const wf_gemm products[] = {
        {l->rows, l->to, l->from, {c->a, l->from, 1}, {c->b, l->to, 1}, {0}, c->c, l->to, 1},
        {l->rows, l->from, l->to, {c->a, l->to, 1}, {c->b, 1, l->to}, {0}, c->c, l->from, 1},
        {l->from, l->to, l->rows, {c->a, 1, l->from}, {c->b, l->to, 1}, {0}, c->c, l->to, 1},
    };
    for (int i = 0; i < WF_COUNT(products); i++) {
        printf("%-12s%-16s", i == 0 ? l->name : "", passes[i]);
        if (!time_product(c, &products[i], err))
            return false;
    }
    return true;
}

static bool time_layers(const contest *c, wf_error *err)
{
    for (int i = 0; i < LARGEST * LARGEST; i++) {
        c->a[i] = (float)(i % 17 - 8) / 8;
        c->b[i] = (float)(i % 13 - 6) / 8;
    }
    printf("GFLOP/s on one core, whose peak in float32 is %.0f\n", ceiling_flops(1, false) / 1e9);
    printf("%-28s%5s%5s%5s", "product", "m", "n", "k");
    for (int i = 0; i < c->count; i++)
        printf("%12s", c->entrants[i].name);
    printf("\n");
    for (int i = 0; i < WF_COUNT(layers); i++)
        if (!time_layer(c, &layers[i], err))
            return false;
    return true;
}

/* Returns the bytes of scratch that the kernels need; none if they are NULL. */
static int64_t enter(contest *c, const char *name, const wf_kernels *kernels)
{
    if (!kernels)
        return 0;
    c->entrants[c->count++] = (library){name, kernels->gemm};
    return kernels->gemm_scratch(LARGEST, LARGEST, LARGEST);
}

bool bench_products(wf_error *err)
{
    const int64_t bytes = sizeof(float) * LARGEST * LARGEST;
    const wf_kernel_set *set = wf_kernel_set_active();
    contest c = {0};
    int64_t scratch = wf_max_i64(2 * bytes, enter(&c, "weft", set->float32));
    scratch = wf_max_i64(scratch, enter(&c, "in bfloat16", set->bfloat16));
    printf("\n");
    const library libraries[] = {find_onednn(), find_libxsmm(), find_openblas()};
    for (int i = 0; i < WF_COUNT(libraries); i++) {
        if (libraries[i].gemm)
            c.entrants[c.count++] = libraries[i];
        else
            printf("%s is skipped, as it was not found\n", libraries[i].name);
    }
    c.a = wf_alloc_aligned(bytes, err);
    c.b = wf_alloc_aligned(bytes, err);
    c.c = wf_alloc_aligned(bytes, err);
    c.scratch = wf_alloc_aligned(scratch, err);
    const bool ok = c.a && c.b && c.c && c.scratch && time_layers(&c, err);
    free(c.a);
    free(c.b);
    free(c.c);
    free(c.scratch);
    return ok;
}
