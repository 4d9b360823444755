/* How the sets fill their tables: first with the plain kernels, then with what each does better. */
#ifndef WF_KERNELS_TABLES_H
#define WF_KERNELS_TABLES_H

#include "src/kernels/kernels.h"

void wf_plain_f32_fill(wf_kernels *table);
void wf_plain_f64_fill(wf_kernels *table);
void wf_portable_f32_fill(wf_kernels *table);
void wf_portable_f64_fill(wf_kernels *table);
void wf_avx2_f32_fill(wf_kernels *table);
void wf_avx2_f64_fill(wf_kernels *table);
void wf_avx512_f32_fill(wf_kernels *table);
void wf_avx512_f64_fill(wf_kernels *table);

/* These turn a float32 table into one whose products round their factors. */
void wf_plain_f32_fill_bfloat16(wf_kernels *table);
void wf_portable_bf16_f32_fill_bfloat16(wf_kernels *table);
void wf_avx2_bf16_f32_fill_bfloat16(wf_kernels *table);
void wf_avx512_bf16_f32_fill_bfloat16(wf_kernels *table);

#endif
