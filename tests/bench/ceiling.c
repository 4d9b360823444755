/* The most that the cores can do: multiply and add in registers, or read memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "tests/bench/bench.h"

/* There are enough independent sums to hide the latency of each instruction. */
enum { SUMS = 14, TURNS = 20000, TRIES = 8, MOST_CORES = 1024 };

static const double try_seconds = 0.03;

typedef struct worker {
    double (*burst)(const struct worker *w); /* returns the operations or bytes that it did */
    const unsigned char *memory;
    int64_t bytes;
    pthread_t thread;
    double rate;
} worker;

#define EACH_SUM _Pragma("GCC unroll 16") for (int i = 0; i < SUMS; i++)

/* The body of a burst. `step` is the next value of `sum`, and does `terms` multiplications in each
 * lane. The compiler cannot know what `opaque` holds, so it does them all. */
#define BURST(vector, terms, step)             \
    (void)w;                                   \
    volatile vector opaque = {0};              \
    const vector factor = opaque;              \
    vector sums[SUMS];                         \
    EACH_SUM sums[i] = opaque;                 \
    for (int turn = 0; turn < TURNS; turn++) { \
        EACH_SUM                               \
        {                                      \
            const vector sum = sums[i];        \
            sums[i] = (step);                  \
        }                                      \
    }                                          \
    EACH_SUM opaque = sums[i];                 \
    return 2.0 * TURNS * SUMS * (terms) * sizeof(vector) / sizeof(float)

#if defined(__x86_64__)
#include <immintrin.h>

__attribute__((target("avx2,fma"))) static double burst_avx2(const worker *w)
{
    BURST(__m256, 1, _mm256_fmadd_ps(factor, factor, sum));
}

__attribute__((target("avx512f"))) static double burst_avx512(const worker *w)
{
    BURST(__m512, 1, _mm512_fmadd_ps(factor, factor, sum));
}

__attribute__((target("avx512f,avx512bf16"))) static double burst_bfloat16(const worker *w)
{
    BURST(__m512, 2, _mm512_dpbf16_ps(sum, (__m512bh)factor, (__m512bh)factor));
}

/* The portable set's products are OpenBLAS's, which takes the widest instructions that it finds. */
static worker arithmetic(bool bfloat16)
{
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool is_wide =
        __builtin_cpu_supports("avx512f") && !wf_starts_with(wf_kernel_set_active()->name, "avx2");
    if (bfloat16)
        return (worker){is_wide && __builtin_cpu_supports("avx512bf16") ? burst_bfloat16 : NULL};
    return (worker){is_wide ? burst_avx512 : has_avx2 ? burst_avx2 : NULL};
}
#elif defined(__aarch64__)
#include <arm_neon.h>

static double burst_neon(const worker *w)
{
    BURST(float32x4_t, 1, vfmaq_f32(sum, factor, factor));
}

static worker arithmetic(bool bfloat16)
{
    return (worker){bfloat16 ? NULL : burst_neon};
}
#else
static worker arithmetic(bool bfloat16)
{
    (void)bfloat16;
    return (worker){0};
}
#endif

/* The C library's search for a byte that is not there reads with the widest loads. */
static double burst_reading(const worker *w)
{
    return memchr(w->memory, 0, (size_t)w->bytes) ? 0 : (double)w->bytes;
}

static void *keep_busy(void *argument)
{
    worker *w = argument;
    const double start = wf_seconds();
    double done = 0;
    while (wf_seconds() - start < try_seconds)
        done += w->burst(w);
    w->rate = done / (wf_seconds() - start);
    return NULL;
}

/* Each core has the next stretch of the memory, if there is any. */
static double best_rate(worker first, int cores)
{
    static worker workers[MOST_CORES];
    double best = 0;
    for (int try = 0; first.burst && try < TRIES; try++) {
        int started = 0;
        for (; started < cores && started < MOST_CORES; started++) {
            worker *w = &workers[started];
            *w = first;
            w->memory = first.memory ? first.memory + started * first.bytes : NULL;
            if (pthread_create(&w->thread, NULL, keep_busy, w) != 0)
                break;
        }
        double total = 0;
        for (int i = 0; i < started; i++) {
            pthread_join(workers[i].thread, NULL);
            total += workers[i].rate;
        }
        best = fmax(best, total);
    }
    return best;
}

double ceiling_flops(int cores, bool bfloat16)
{
    return best_rate(arithmetic(bfloat16), cores);
}

double ceiling_reading(int cores, int64_t bytes)
{
    wf_error err = {0};
    unsigned char *memory = wf_alloc_aligned(bytes, &err);
    if (!memory)
        return 0;
    memset(memory, 1, (size_t)bytes);
    const double rate = best_rate((worker){burst_reading, memory, bytes / cores}, cores);
    free(memory);
    return rate;
}
