/* For the sources that are compiled once for each kernel set and real type. The build defines
 * WF_SET as the set's name and WF_REAL_BITS as 32 or 64. */
#ifndef WF_KERNELS_VARIANT_H
#define WF_KERNELS_VARIANT_H

#include "src/kernels/kernels.h"

#if WF_REAL_BITS == 64
typedef double real;
#else
typedef float real;
#endif

#define WF_JOIN_NAME(set, bits, name) wf_##set##_f##bits##_##name
#define WF_NAME_IN(set, bits, name) WF_JOIN_NAME(set, bits, name)
/* WF_VARIANT(fill) is wf_avx2_f32_fill, for one. */
#define WF_VARIANT(name) WF_NAME_IN(WF_SET, WF_REAL_BITS, name)

/* gelu(x) = x sigmoid(linear x + cubic x^3) */
#define WF_GELU_LINEAR 1.5957691216057308
#define WF_GELU_CUBIC (WF_GELU_LINEAR * 0.044715)
/* The standard normal density at 0. */
#define WF_NORMAL_PEAK 0.3989422804014327

/* Each source of a set puts its kernels into the table. */
void WF_VARIANT(fill_maps)(wf_kernels *table);
void WF_VARIANT(fill_layers)(wf_kernels *table);
void WF_VARIANT(fill_lookups)(wf_kernels *table);
void WF_VARIANT(fill_picked)(wf_kernels *table);
void WF_VARIANT(gemm_indexed)(const wf_indexed_gemm *gemm, void *scratch);
/* Each does as many of the first rows as it suits, and returns how many. The second adds to dscale
 * and dbias. */
int64_t WF_VARIANT(short_norms)(const wf_norm *norm, void *y);
int64_t WF_VARIANT(short_norms_grad)(const wf_norm *norm, const void *dy, void *dx, void *dscale,
                                     void *dbias);
double WF_VARIANT(log_total)(int64_t count, const void *x);
void WF_VARIANT(log_total_grad)(int64_t count, const void *x, double scale, double shift, void *y);
/* Does a product's extras in passes of their own, for a kernel that has only computed c. */
void WF_VARIANT(gemm_extras)(const wf_gemm *gemm);
void WF_VARIANT(draw)(const wf_draw_run *draws, void *y);
void WF_VARIANT(dropout)(const wf_dropout_rows *rows, void *y);

static inline real matrix_at(const wf_matrix *matrix, int64_t i, int64_t j)
{
    return ((const real *)matrix->data)[i * matrix->row + j * matrix->column];
}

/* The part of a matrix that starts at (i, j). One without data stays so. */
static inline wf_matrix matrix_from(const wf_matrix *matrix, int64_t i, int64_t j)
{
    wf_matrix part = *matrix;
    if (part.data)
        part.data = (const real *)part.data + i * part.row + j * part.column;
    return part;
}

#endif
