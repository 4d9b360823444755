#include "src/base/dtype.h"

#include <math.h>
#include <string.h>

#include "src/base/names.h"

static const char *const names[] = {
    [WF_FLOAT32] = "float32",
    [WF_FLOAT64] = "float64",
    [WF_INT32] = "int32",
    [WF_UINT8] = "uint8",
};

const char *wf_dtype_name(wf_dtype dtype)
{
    return names[dtype];
}

bool wf_dtype_parse(const char *name, wf_dtype *dtype, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(names); i++) {
        if (wf_same(names[i], name)) {
            *dtype = (wf_dtype)i;
            return true;
        }
        wf_suggestion_offer(&suggestion, names[i]);
    }
    return wf_suggestion_fail(&suggestion, "element type", err);
}

double wf_element_get(wf_dtype dtype, const void *data, int64_t index)
{
    switch (dtype) {
    case WF_FLOAT32:
        return ((const float *)data)[index];
    case WF_FLOAT64:
        return ((const double *)data)[index];
    case WF_INT32:
        return ((const int32_t *)data)[index];
    case WF_UINT8:
        break;
    }
    return ((const uint8_t *)data)[index];
}

static double saturate(double value, double low, double high)
{
    return isnan(value) ? 0 : rint(fmin(fmax(value, low), high));
}

void wf_element_set(wf_dtype dtype, void *data, int64_t index, double value)
{
    switch (dtype) {
    case WF_FLOAT32:
        ((float *)data)[index] = (float)value;
        break;
    case WF_FLOAT64:
        ((double *)data)[index] = value;
        break;
    case WF_INT32:
        ((int32_t *)data)[index] = (int32_t)saturate(value, INT32_MIN, INT32_MAX);
        break;
    case WF_UINT8:
        ((uint8_t *)data)[index] = (uint8_t)saturate(value, 0, UINT8_MAX);
        break;
    }
}

/* Inlined with a fixed target type, so that its loops need not ask for it at each element. */
static inline void convert_to(int64_t count, wf_dtype to_type, void *to, wf_dtype from_type,
                              const void *from)
{
    for (int64_t i = 0; i < count; i++)
        wf_element_set(to_type, to, i, wf_element_get(from_type, from, i));
}

/* Pixels come by the million. A compiler makes vectors of a loop whose length it knows. */
static void widen_bytes(int64_t count, float *restrict to, const uint8_t *restrict from)
{
    enum { BLOCK = 16 };
    int64_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK)
        for (int j = 0; j < BLOCK; j++)
            to[i + j] = from[i + j];
    for (; i < count; i++)
        to[i] = from[i];
}

/* As saturate() does, with no call: a float of 2^23 or more has no fraction, so adding that rounds.
 */
static inline uint8_t nearest_byte(float value)
{
    const float above = value > 0 ? value : 0;
    const float shifted = (above < UINT8_MAX ? above : UINT8_MAX) + 0x1p23F;
    return (uint8_t)(int32_t)shifted;
}

static void narrow_to_bytes(int64_t count, uint8_t *to, const float *from)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = nearest_byte(from[i]);
}

static void widen_reals(int64_t count, double *to, const float *from)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i];
}

static void narrow_reals(int64_t count, float *to, const double *from)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = (float)from[i];
}

void wf_elements_convert(int64_t count, wf_dtype to_type, void *to, wf_dtype from_type,
                         const void *from)
{
    if (to_type == from_type && count > 0)
        memmove(to, from, (size_t)(count * wf_dtype_size(to_type)));
    else if (to_type == WF_FLOAT32 && from_type == WF_UINT8)
        widen_bytes(count, to, from);
    else if (to_type == WF_UINT8 && from_type == WF_FLOAT32)
        narrow_to_bytes(count, to, from);
    else if (to_type == WF_FLOAT64 && from_type == WF_FLOAT32)
        widen_reals(count, to, from);
    else if (to_type == WF_FLOAT32 && from_type == WF_FLOAT64)
        narrow_reals(count, to, from);
    else if (to_type == WF_FLOAT32)
        convert_to(count, WF_FLOAT32, to, from_type, from);
    else if (to_type == WF_FLOAT64)
        convert_to(count, WF_FLOAT64, to, from_type, from);
    else
        convert_to(count, to_type, to, from_type, from);
}
