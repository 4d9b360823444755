/* Special functions that libm lacks, or has in a form that threads cannot share. */
#ifndef WF_KERNELS_SPECIAL_H
#define WF_KERNELS_SPECIAL_H

/* log |gamma(x)| */
double wf_log_gamma(double x);
/* Its derivative. NaN at the poles: 0, -1, -2, ... */
double wf_log_gamma_slope(double x);

#endif
