/* Other makers' matrix products, to compare weft's with. weft needs neither oneDNN nor LIBXSMM. */
#ifndef WF_TESTS_BENCH_LIBRARIES_H
#define WF_TESTS_BENCH_LIBRARIES_H

#include "src/kernels/kernels.h"

/* It works in float32 on the calling thread. Each factor has a stride of 1 along its rows or its
 * columns, and c along its rows; there is no addend. `scratch` has room for both factors. */
typedef struct {
    const char *name;
    void (*gemm)(const wf_gemm *gemm, void *scratch); /* NULL if it is not installed */
} library;

library find_onednn(void);
library find_libxsmm(void);
library find_openblas(void);

#endif
