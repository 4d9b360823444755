/* Element types. */
#ifndef WF_BASE_DTYPE_H
#define WF_BASE_DTYPE_H

#include <stdint.h>

#include "src/base/error.h"

typedef enum { WF_FLOAT32, WF_FLOAT64, WF_INT32, WF_UINT8 } wf_dtype;

const char *wf_dtype_name(wf_dtype dtype);
bool wf_dtype_parse(const char *name, wf_dtype *dtype, wf_error *err);

static inline bool wf_dtype_is_real(wf_dtype dtype)
{
    return dtype == WF_FLOAT32 || dtype == WF_FLOAT64;
}

static inline int64_t wf_dtype_size(wf_dtype dtype)
{
    if (dtype == WF_UINT8)
        return 1;
    return dtype == WF_FLOAT64 ? 8 : 4;
}

/* One element of a plain array; a double holds every type exactly. */
double wf_element_get(wf_dtype dtype, const void *data, int64_t index);
/* Whole-number types round to nearest and saturate, and NaN becomes 0. */
void wf_element_set(wf_dtype dtype, void *data, int64_t index, double value);
/* The same for a whole array, from one type to another. */
void wf_elements_convert(int64_t count, wf_dtype to_type, void *to, wf_dtype from_type,
                         const void *from);

#endif
