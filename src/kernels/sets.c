/* Which kernel sets this CPU can run, and which one is in use. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/kernels/tables.h"

typedef struct {
    const char *name;
    bool (*supported)(void); /* NULL: everywhere */
    void (*fill32)(wf_kernels *table);
    void (*fill64)(wf_kernels *table);
    void (*fill_bfloat16)(wf_kernels *table); /* optional */
} candidate;

/* The build option `kernels` may leave sets out, too. */
#ifndef __x86_64__
#define WF_WITHOUT_AVX2
#define WF_WITHOUT_AVX512
#endif

#if !defined WF_WITHOUT_AVX2 || !defined WF_WITHOUT_AVX512
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#endif

#ifndef WF_WITHOUT_AVX512
static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
}

static bool has_avx512_bf16(void)
{
    return has_avx512() && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512bf16");
}
#endif

/* Those after "portable" are for checking, and run only if they are selected. */
static const candidate candidates[] = {
#ifndef WF_WITHOUT_AVX512
    {"avx512_bf16", has_avx512_bf16, wf_avx512_f32_fill, wf_avx512_f64_fill,
     wf_avx512_bf16_f32_fill_bfloat16},
    {"avx512", has_avx512, wf_avx512_f32_fill, wf_avx512_f64_fill},
#endif
#ifndef WF_WITHOUT_AVX2
    {"avx2", has_avx2, wf_avx2_f32_fill, wf_avx2_f64_fill},
#endif
#ifndef WF_WITHOUT_PORTABLE
    {"portable", NULL, wf_portable_f32_fill, wf_portable_f64_fill},
#endif
#ifndef WF_WITHOUT_AVX2
    {"avx2_emulated_bf16", has_avx2, wf_avx2_f32_fill, wf_avx2_f64_fill,
     wf_avx2_bf16_f32_fill_bfloat16},
#endif
#ifndef WF_WITHOUT_PORTABLE
    {"portable_emulated_bf16", NULL, wf_portable_f32_fill, wf_portable_f64_fill,
     wf_portable_bf16_f32_fill_bfloat16},
#endif
    {"plain", NULL, wf_plain_f32_fill, wf_plain_f64_fill, wf_plain_f32_fill_bfloat16},
};

enum { CANDIDATES = WF_COUNT(candidates) };

static struct {
    wf_kernel_set set;
    wf_kernels float32;
    wf_kernels float64;
    wf_kernels bfloat16;
} built[CANDIDATES];

static const wf_kernel_set *usable[CANDIDATES + 1];
static _Atomic(const wf_kernel_set *) selected;

static void build_sets(void)
{
    int count = 0;
    for (int i = 0; i < CANDIDATES; i++) {
        const candidate *c = &candidates[i];
        if (c->supported && !c->supported())
            continue;
        wf_plain_f32_fill(&built[i].float32);
        wf_plain_f64_fill(&built[i].float64);
        c->fill32(&built[i].float32);
        c->fill64(&built[i].float64);
        built[i].set = (wf_kernel_set){c->name, &built[i].float32, &built[i].float64};
        if (c->fill_bfloat16) {
            built[i].bfloat16 = built[i].float32;
            c->fill_bfloat16(&built[i].bfloat16);
            built[i].set.bfloat16 = &built[i].bfloat16;
        }
        usable[count++] = &built[i].set;
    }
}

const wf_kernel_set *const *wf_kernel_sets(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_sets);
    return usable;
}

const wf_kernel_set *wf_kernel_set_active(void)
{
    const wf_kernel_set *set = selected;
    return set ? set : wf_kernel_sets()[0];
}

bool wf_kernel_set_select(const char *name, wf_error *err)
{
    const char *fastest = wf_kernel_sets()[0]->name;
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set; set++) {
        if (wf_same((*set)->name, name)) {
            selected = *set;
            return true;
        }
    }
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < CANDIDATES; i++) {
        if (wf_same(candidates[i].name, name))
            return wf_fail(err, "this CPU cannot run the %s kernels; the fastest that it can is %s",
                           name, fastest);
        wf_suggestion_offer(&suggestion, candidates[i].name);
    }
    return wf_suggestion_fail(&suggestion, "kernel set", err);
}

bool wf_kernel_set_from_environment(wf_error *err)
{
    const char *name = getenv("WEFT_KERNELS");
    if (!name || !*name || wf_kernel_set_select(name, err))
        return true;
    wf_error_prefix(err, "WEFT_KERNELS");
    return false;
}

bool wf_kernel_set_has_bfloat16(const char *name)
{
    /* A store may come from a machine of another architecture, whose sets are not listed here. */
    return wf_same(name, "plain") || strstr(name, "_bf16");
}
