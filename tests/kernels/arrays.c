#include "tests/kernels/arrays.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/random.h"

static struct {
    void *start;
    size_t bytes;
} mappings[32];
static int mapping_count;

const wf_kernel_set *plain_set(void)
{
    const wf_kernel_set *const *set = wf_kernel_sets();
    while (set[1])
        set++;
    return *set;
}

void for_each_subject(void (*check)(const subject *s))
{
    const wf_kernel_set *plain = plain_set();
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set != plain; set++) {
        if ((*set)->bfloat16) /* Its other tables are those of another set. */
            continue;
        check(&(subject){(*set)->name, WF_FLOAT32, FLT_EPSILON, (*set)->float32, plain->float32});
        arrays_release();
        check(&(subject){(*set)->name, WF_FLOAT64, DBL_EPSILON, (*set)->float64, plain->float64});
        arrays_release();
    }
}

void for_each_bfloat16_subject(void (*check)(const subject *s))
{
    const wf_kernel_set *plain = plain_set();
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set != plain; set++) {
        const wf_kernels *kernels = (*set)->bfloat16;
        if (kernels)
            check(&(subject){(*set)->name, WF_FLOAT32, FLT_EPSILON, kernels, plain->bfloat16});
        arrays_release();
    }
}

static array array_new(wf_dtype dtype, int64_t count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = (size_t)(count * wf_dtype_size(dtype));
    size_t usable = (bytes + page - 1) / page * page;
    char *start =
        mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED && mprotect(start + usable, page, PROT_NONE) == 0);
    require(mapping_count < WF_COUNT(mappings));
    mappings[mapping_count].start = start;
    mappings[mapping_count++].bytes = usable + page;
    return (array){dtype, count, start + usable - bytes};
}

array array_random(const subject *s, int64_t count)
{
    static uint64_t calls;
    wf_random random = wf_random_start((wf_key){1, calls++}, 0, 0);
    array a = array_new(s->dtype, count);
    for (int64_t i = 0; i < count; i++)
        array_set(&a, i, 2 * wf_random_uniform(&random) - 1);
    return a;
}

array array_copy(const array *from)
{
    array a = array_new(from->dtype, from->count);
    memcpy(a.data, from->data, (size_t)(a.count * wf_dtype_size(a.dtype)));
    return a;
}

void arrays_release(void)
{
    for (; mapping_count > 0; mapping_count--)
        munmap(mappings[mapping_count - 1].start, mappings[mapping_count - 1].bytes);
}

bool within(double got, double want, double tolerance)
{
    if (isfinite(got) && isfinite(want))
        return fabs(got - want) <= tolerance;
    return got == want || (isnan(got) && isnan(want));
}

void assert_arrays_close(const subject *s, const char *what, const array *got, const array *want,
                         double roundings)
{
    for (int64_t i = 0; i < want->count; i++) {
        double expected = array_get(want, i);
        if (!within(array_get(got, i), expected, roundings * s->epsilon * (1 + fabs(expected))))
            test_fail("%s %s, %s: element %" PRId64 " of %" PRId64 " is %.17g, not %.17g", s->name,
                      wf_dtype_name(s->dtype), what, i, want->count, array_get(got, i), expected);
    }
}
