/* What the kernel tests share: a walk over every table, and arrays of either real type. */
#ifndef WF_TESTS_KERNELS_ARRAYS_H
#define WF_TESTS_KERNELS_ARRAYS_H

#include "src/kernels/kernels.h"
#include "tests/support/support.h"

/* One table of one set, beside the plain one of its type. */
typedef struct {
    const char *name;
    wf_dtype dtype;
    double epsilon; /* the gap between 1 and the next real */
    const wf_kernels *kernels;
    const wf_kernels *plain;
} subject;

/* Calls `check` for each table that this CPU can run, except the plain ones. */
void for_each_subject(void (*check)(const subject *s));
/* The same for the tables of bfloat16, native or emulated. */
void for_each_bfloat16_subject(void (*check)(const subject *s));
const wf_kernel_set *plain_set(void);

/* Ends where an unmapped page begins, so that reading or writing past it crashes: sanitizers do
 * not see masked loads and stores. */
typedef struct {
    wf_dtype dtype;
    int64_t count;
    void *data;
} array;

/* Both last until arrays_release. The values are in (-1, 1), and differ from call to call. */
array array_random(const subject *s, int64_t count);
array array_copy(const array *from);
void arrays_release(void);

static inline double array_get(const array *a, int64_t index)
{
    return wf_element_get(a->dtype, a->data, index);
}

static inline void array_set(const array *a, int64_t index, double value)
{
    wf_element_set(a->dtype, a->data, index, value);
}

/* Whether |got - want| <= tolerance. Infinities and NaN must match. */
bool within(double got, double want, double tolerance);
/* Each element must be within `roundings` epsilons of 1 + |want|. */
void assert_arrays_close(const subject *s, const char *what, const array *got, const array *want,
                         double roundings);

#endif
