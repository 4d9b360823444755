/* The portable set's products. OpenBLAS takes those of some size whose matrices each have a dense
 * side; the register tile takes the others. */
#include <limits.h>

#include "src/kernels/openblas.h"
#include "src/kernels/vector/matrices.h"

enum { FEWEST_PRODUCTS = 4096 };

typedef struct {
    enum CBLAS_TRANSPOSE order;
    int lead; /* 0 if BLAS cannot read the matrix */
} blas_layout;

static blas_layout layout_of(const wf_matrix *matrix, int64_t rows, int64_t columns)
{
    if (matrix->column == 1 && matrix->row >= columns && matrix->row <= INT_MAX)
        return (blas_layout){CblasNoTrans, (int)matrix->row};
    if (matrix->row == 1 && matrix->column >= rows && matrix->column <= INT_MAX)
        return (blas_layout){CblasTrans, (int)matrix->column};
    return (blas_layout){CblasNoTrans, 0};
}

/* False, having changed nothing, if OpenBLAS cannot do it. */
static bool multiply(const wf_gemm *p)
{
    blas_layout a = layout_of(&p->a, p->m, p->k);
    blas_layout b = layout_of(&p->b, p->k, p->n);
    blas_layout c = layout_of(&(wf_matrix){p->c, p->c_row, p->c_column}, p->m, p->n);
    if (!a.lead || !b.lead || !c.lead || c.order != CblasNoTrans)
        return false;
    const wf_openblas *blas = wf_openblas_enter();
    if (!blas)
        return false;
    if (p->addend.data && p->addend.data != p->c)
        WF_VARIANT(copy)(p->m, p->n, &p->addend, p->c, p->c_row);
    real kept = p->addend.data ? 1 : 0;
    blas->BY_TYPE(sgemm, dgemm)(CblasRowMajor, a.order, b.order, (int)p->m, (int)p->n, (int)p->k, 1,
                                p->a.data, a.lead, p->b.data, b.lead, kept, p->c, c.lead);
    wf_openblas_leave();
    return true;
}

void WF_VARIANT(gemm_blas)(const wf_gemm *gemm, void *scratch)
{
    int64_t longest = wf_max_i64(wf_max_i64(gemm->m, gemm->n), gemm->k);
    bool suits = gemm->m > 1 && gemm->n > 1 && longest <= INT_MAX &&
                 gemm->m * gemm->n * gemm->k >= FEWEST_PRODUCTS;
    wf_gemm transposed = gemm_transposed(gemm);
    if (suits && multiply(gemm->c_column == 1 ? gemm : &transposed))
        WF_VARIANT(gemm_extras)(gemm);
    else
        WF_VARIANT(gemm)(gemm, scratch);
}
