/* The speed of each kernel set on one core, at the products of bench_dense's widest layer. */
#include <stdio.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "tests/bench/bench.h"

enum { TOKENS = 1024, NARROW = 256, WIDE = 1024, ROUNDS = 21, MAX_SETS = 8 };

typedef struct {
    float *x;       /* [TOKENS, NARROW] */
    float *weights; /* [NARROW, WIDE] */
    float *y;       /* [TOKENS, WIDE] */
    void *scratch;
} layer;

static double gigaflops(const wf_kernels *kernels, const wf_gemm *gemm, void *scratch)
{
    const double start = wf_seconds();
    kernels->gemm(gemm, scratch);
    return 2e-9 * (double)(gemm->m * gemm->n * gemm->k) / (wf_seconds() - start);
}

static void fill(float *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = (float)(i % 17 - 8) / 8;
}

static void time_sets(const layer *l, int sets)
{
    const wf_gemm products[] = {
        {TOKENS, WIDE, NARROW, {l->x, NARROW, 1}, {l->weights, WIDE, 1}, {0}, l->y, WIDE, 1},
        {TOKENS, NARROW, WIDE, {l->y, WIDE, 1}, {l->weights, 1, WIDE}, {0}, l->x, NARROW, 1},
        {NARROW, WIDE, TOKENS, {l->x, 1, NARROW}, {l->y, WIDE, 1}, {0}, l->weights, WIDE, 1},
    };
    samples rates[MAX_SETS][WF_COUNT(products)] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int set = 0; set < sets; set++) {
            fill(l->x, TOKENS * NARROW);
            fill(l->weights, NARROW * WIDE);
            for (int i = 0; i < WF_COUNT(products); i++)
                samples_add(&rates[set][i],
                            gigaflops(wf_kernel_sets()[set]->float32, &products[i], l->scratch));
        }
    }
    printf("\nGFLOP/s on one core, %d tokens through a %d x %d layer\n", TOKENS, NARROW, WIDE);
    printf("%-12s%12s%16s%17s\n", "kernels", "forward", "input gradient", "weight gradient");
    for (int set = 0; set < sets; set++)
        printf("%-12s%12.0f%16.0f%17.0f\n", wf_kernel_sets()[set]->name,
               samples_quantile(&rates[set][0], 0.5), samples_quantile(&rates[set][1], 0.5),
               samples_quantile(&rates[set][2], 0.5));
}

bool bench_products(wf_error *err)
{
    int sets = 0;
    int64_t scratch = 0;
    /* The last set is the tests' reference, which is not meant to be fast. */
    for (; sets < MAX_SETS && wf_kernel_sets()[sets + 1]; sets++)
        scratch =
            wf_max_i64(scratch, wf_kernel_sets()[sets]->float32->gemm_scratch(WIDE, WIDE, WIDE));
    const int64_t size = sizeof(float);
    const layer l = {
        .x = wf_alloc_aligned(size * TOKENS * NARROW, err),
        .weights = wf_alloc_aligned(size * NARROW * WIDE, err),
        .y = wf_alloc_aligned(size * TOKENS * WIDE, err),
        .scratch = wf_alloc_aligned(scratch, err),
    };
    const bool ok = l.x && l.weights && l.y && l.scratch;
    if (ok)
        time_sets(&l, sets);
    free(l.x);
    free(l.weights);
    free(l.y);
    free(l.scratch);
    return ok;
}
