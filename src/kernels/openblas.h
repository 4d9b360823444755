/* OpenBLAS, loaded on first use and kept to the calling thread. Linking it would start a pool of
 * spinning threads before main, in every run. */
#ifndef WF_KERNELS_OPENBLAS_H
#define WF_KERNELS_OPENBLAS_H

#include <cblas.h>

typedef struct {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_dgemm) *dgemm;
    __typeof__(openblas_get_config) *describe; /* "OpenBLAS 0.3.21", then how it was built */
} wf_openblas;

/* Every call into the library comes between these two. Entering waits while it has as many callers
 * as it can serve. NULL if it is not installed; then do not leave. */
const wf_openblas *wf_openblas_enter(void);
void wf_openblas_leave(void);

#endif
