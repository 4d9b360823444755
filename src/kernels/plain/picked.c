/* Rows that lie anywhere in memory, by plain loops. */
#include "src/kernels/variant.h"

static double element(const wf_picked_rows *p, int64_t i, int64_t j)
{
    return ((const real *)p->rows[i])[p->offset + j];
}

static void dot_rows(const wf_picked_rows *p, const void *x, void *dots)
{
    for (int64_t i = 0; i < p->count; i++) {
        double total = 0;
        for (int64_t j = 0; j < p->width; j++)
            total += element(p, i, j) * ((const real *)x)[j];
        ((real *)dots)[i] = (real)total;
    }
}

static void weigh_rows(const wf_picked_rows *p, const void *weights, void *y)
{
    for (int64_t j = 0; j < p->width; j++) {
        double total = 0;
        for (int64_t i = 0; i < p->count; i++)
            total += element(p, i, j) * ((const real *)weights)[i];
        ((real *)y)[j] = (real)total;
    }
}

void WF_VARIANT(fill_picked)(wf_kernels *table)
{
    table->dot_rows = dot_rows;
    table->weigh_rows = weigh_rows;
}
