#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "tests/support/support.h"

static void the_environment_selects_a_set(void **state)
{
    (void)state;
    wf_error err = {0};
    const char *named = getenv("WEFT_KERNELS");
    const char *first = wf_kernel_set_active()->name;
    assert_string_equal(first, named && *named ? named : wf_kernel_sets()[0]->name);
    setenv("WEFT_KERNELS", "", 1);
    assert_ok(wf_kernel_set_from_environment(&err), err);
    assert_string_equal(wf_kernel_set_active()->name, first);
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set; set++) {
        setenv("WEFT_KERNELS", (*set)->name, 1);
        assert_ok(wf_kernel_set_from_environment(&err), err);
        assert_ptr_equal(wf_kernel_set_active(), *set);
    }
    assert_string_equal(wf_kernel_set_active()->name, "plain");
}

static void an_unknown_set_is_refused_with_the_nearest_name(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_kernel_set *before = wf_kernel_set_active();
    setenv("WEFT_KERNELS", "protable", 1);
    assert_false(wf_kernel_set_from_environment(&err));
    assert_string_equal(err.message,
                        "WEFT_KERNELS: unknown kernel set 'protable'; did you mean 'portable'?");
    assert_ptr_equal(wf_kernel_set_active(), before);
}

static int thread_count(void)
{
    DIR *folder = opendir("/proc/self/task");
    require(folder);
    int count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static bool openblas_is_loaded(void)
{
    return dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD) != NULL;
}

enum { SIDE = 96 };

/* Squares a matrix that is all one value, many times, and counts the wrong elements. */
typedef struct {
    float value;
    int wrong;
    float a[SIDE * SIDE];
    float c[SIDE * SIDE];
} squaring;

static void *square(void *argument)
{
    squaring *s = argument;
    const wf_kernels *kernels = wf_kernel_set_active()->float32;
    wf_error err = {0};
    void *scratch = wf_alloc_aligned(kernels->gemm_scratch(SIDE, SIDE, SIDE), &err);
    s->wrong = !scratch;
    for (int i = 0; i < SIDE * SIDE; i++)
        s->a[i] = s->value;
    wf_matrix a = {s->a, SIDE, 1};
    for (int turn = 0; scratch && turn < 50; turn++) {
        kernels->gemm(&(wf_gemm){SIDE, SIDE, SIDE, a, a, {0}, s->c, SIDE, 1}, scratch);
        for (int i = 0; i < SIDE * SIDE; i++)
            s->wrong += s->c[i] != SIDE * s->value * s->value;
    }
    free(scratch);
    return NULL;
}

static void openblas_loads_on_first_use_and_starts_no_thread(void **state)
{
    (void)state;
    wf_error err = {0};
    int threads = thread_count();
    int cores = wf_core_count();
    assert_ok(wf_kernel_set_select("portable", &err), err);
    assert_false(openblas_is_loaded());
    static squaring work = {.value = 3};
    square(&work);
    assert_int_equal(work.wrong, 0);
    assert_true(openblas_is_loaded());
    assert_int_equal(thread_count(), threads);
    assert_int_equal(wf_core_count(), cores);
}

static void portable_products_are_right_from_many_threads_at_once(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_ok(wf_kernel_set_select("portable", &err), err);
    static squaring work[6];
    pthread_t threads[WF_COUNT(work)];
    for (int i = 0; i < WF_COUNT(work); i++) {
        work[i].value = (float)i + 1;
        require(pthread_create(&threads[i], NULL, square, &work[i]) == 0);
    }
    for (int i = 0; i < WF_COUNT(work); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(work[i].wrong, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_selects_a_set),
        cmocka_unit_test(an_unknown_set_is_refused_with_the_nearest_name),
        cmocka_unit_test(openblas_loads_on_first_use_and_starts_no_thread),
        cmocka_unit_test(portable_products_are_right_from_many_threads_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
