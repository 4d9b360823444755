#include "tests/bench/libraries.h"

#include <dlfcn.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/kernels/openblas.h"

static bool is_transposed(const wf_matrix *x)
{
    return x->column != 1;
}

static int pitch(const wf_matrix *x)
{
    return (int)(is_transposed(x) ? x->column : x->row);
}

static void openblas_gemm(const wf_gemm *p, void *scratch)
{
    (void)scratch;
    wf_openblas_enter()->sgemm(CblasRowMajor, is_transposed(&p->a) ? CblasTrans : CblasNoTrans,
                               is_transposed(&p->b) ? CblasTrans : CblasNoTrans, (int)p->m,
                               (int)p->n, (int)p->k, 1, p->a.data, pitch(&p->a), p->b.data,
                               pitch(&p->b), 0, p->c, (int)p->c_row);
    wf_openblas_leave();
}

library find_openblas(void)
{
    const bool found = wf_openblas_enter() != NULL;
    if (found)
        wf_openblas_leave();
    return (library){"OpenBLAS", found ? openblas_gemm : NULL};
}

static int (*dnnl_sgemm)(char a_form, char b_form, int64_t m, int64_t n, int64_t k, float alpha,
                         const float *a, int64_t a_pitch, const float *b, int64_t b_pitch,
                         float beta, float *c, int64_t c_pitch);

static void onednn_gemm(const wf_gemm *p, void *scratch)
{
    (void)scratch;
    dnnl_sgemm(is_transposed(&p->a) ? 'T' : 'N', is_transposed(&p->b) ? 'T' : 'N', p->m, p->n, p->k,
               1, p->a.data, pitch(&p->a), p->b.data, pitch(&p->b), 0, p->c, p->c_row);
}

library find_onednn(void)
{
    void *handle = dlopen("libdnnl.so", RTLD_NOW | RTLD_LOCAL);
    void *gemm = handle ? dlsym(handle, "dnnl_sgemm") : NULL;
    void *limit = handle ? dlsym(handle, "omp_set_num_threads") : NULL;
    void (*set_threads)(int threads);
    memcpy(&dnnl_sgemm, &gemm, sizeof gemm);
    memcpy(&set_threads, &limit, sizeof limit);
    if (set_threads)
        set_threads(1);
    return (library){"oneDNN", gemm ? onednn_gemm : NULL};
}

#ifdef WITH_LIBXSMM
#include <libxsmm.h>

enum { PANEL_WIDTH = 64, PANEL_DEPTH = 256 };

/* Copies x[rows, columns] into dense rows. */
static void pack(wf_matrix x, int rows, int columns, float *to)
{
    if (is_transposed(&x))
        libxsmm_otrans(to, x.data, sizeof *to, rows, columns, pitch(&x), columns);
    else
        libxsmm_matcopy(to, x.data, sizeof *to, columns, rows, pitch(&x), columns);
}

static wf_matrix part_of(wf_matrix x, int i, int j)
{
    return (wf_matrix){(const float *)x.data + i * x.row + j * x.column, x.row, x.column};
}

/* LIBXSMM makes kernels for small products by columns, and leaves blocking to its caller. Each
 * here computes the transpose of a times one packed panel of b. */
static void libxsmm_panels(const wf_gemm *p, void *scratch)
{
    float *panel = scratch;
    wf_matrix a = p->a;
    if (is_transposed(&a)) {
        float *rows = panel + p->k * p->n;
        pack(a, (int)p->m, (int)p->k, rows);
        a = (wf_matrix){rows, p->k, 1};
    }
    const int a_pitch = pitch(&a);
    const int c_pitch = (int)p->c_row;
    for (int l = 0; l < p->k; l += PANEL_DEPTH) {
        for (int j = 0; j < p->n; j += PANEL_WIDTH) {
            const int depth = (int)wf_min_i64(PANEL_DEPTH, p->k - l);
            const int width = (int)wf_min_i64(PANEL_WIDTH, p->n - j);
            const float kept = l > 0 ? 1 : 0;
            pack(part_of(p->b, l, j), depth, width, panel);
            libxsmm_smmdispatch(width, (int)p->m, depth, &width, &a_pitch, &c_pitch, NULL, &kept,
                                NULL, NULL)(panel, part_of(a, 0, l).data, (float *)p->c + j);
        }
    }
}

library find_libxsmm(void)
{
    return (library){"LIBXSMM", libxsmm_panels};
}
#else
library find_libxsmm(void)
{
    return (library){"LIBXSMM"};
}
#endif
