/* Trying the kernels and BLAS, on a product of small whole numbers, which must come out exact. */
#include <stdlib.h>

#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "src/kernels/openblas.h"
#include "ui/doctor/trials.h"

enum { SIDE = 37, CELLS = SIDE * SIDE, ALIGNMENT = 64 };

typedef struct {
    float a[CELLS];
    float b[CELLS];
    float c[CELLS];
} product;

static void pose(product *p)
{
    for (int i = 0; i < CELLS; i++) {
        p->a[i] = (float)(i % 7 - 3);
        p->b[i] = (float)(i % 11 - 5);
        p->c[i] = 0;
    }
}

static bool is_right(const product *p)
{
    for (int cell = 0; cell < CELLS; cell++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += p->a[cell / SIDE * SIDE + k] * p->b[k * SIDE + cell % SIDE];
        if (p->c[cell] != sum)
            return false;
    }
    return true;
}

static bool multiplies(const wf_kernel_set *set, wf_error *err)
{
    product p;
    pose(&p);
    void *scratch = NULL;
    const size_t bytes = (size_t)set->float32->gemm_scratch(SIDE, SIDE, SIDE);
    if (posix_memalign(&scratch, ALIGNMENT, bytes) != 0)
        return wf_fail(err, "out of memory");
    const wf_gemm gemm = {SIDE,           SIDE,     SIDE,          {p.a, SIDE, 1},
                          {p.b, SIDE, 1}, .c = p.c, .c_row = SIDE, .c_column = 1};
    set->float32->gemm(&gemm, scratch);
    free(scratch);
    return is_right(&p) || wf_fail(err, "the %s kernels gave a wrong product", set->name);
}

wf_health wf_try_kernels(wf_session *session, wf_text *found, const char **cost)
{
    (void)session;
    (void)cost;
    wf_error err = {0};
    const wf_kernel_set *set = wf_kernel_set_active();
    if (!multiplies(set, &err))
        return wf_trial_failed(found, &err, WF_PART_BROKEN);
    const int cores = wf_core_count();
    wf_text_add(found, "%s, with %d core%s and %s", set->name, cores, cores == 1 ? "" : "s",
                wf_format_bytes(wf_memory_bytes()).text);
    if (set != wf_kernel_sets()[0])
        wf_text_add(found, "; the fastest here is %s", wf_kernel_sets()[0]->name);
    return WF_PART_OK;
}

wf_health wf_try_blas(wf_session *session, wf_text *found, const char **cost)
{
    (void)session;
    const wf_openblas *blas = wf_openblas_enter();
    if (!blas) {
        wf_text_add(found, "OpenBLAS (libopenblas.so.0) cannot be loaded");
        if (!wf_starts_with(wf_kernel_set_active()->name, "portable"))
            *cost = "nothing with these kernels: only the portable ones use it";
        return WF_PART_MISSING;
    }
    product p;
    pose(&p);
    blas->sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, p.a, SIDE, p.b,
                SIDE, 0, p.c, SIDE);
    wf_text_add(found, "%s", blas->describe());
    wf_openblas_leave();
    if (is_right(&p))
        return WF_PART_OK;
    wf_text_add(found, " gave a wrong product");
    *cost = "the portable kernels give wrong results";
    return WF_PART_BROKEN;
}
