#include "src/kernels/openblas.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>

/* The library has a fixed table of buffers, one for each caller. */
enum { MOST_CALLERS = 48 };

static wf_openblas functions;
static bool loaded;
static sem_t callers;
static void (*limit_openmp)(int threads); /* only in the OpenMP build */

/* `function` is the address of a function pointer. */
static bool find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

/* While loading, the library starts a thread for each other core that the loading thread may run
 * on. The other way to prevent that is setenv, which is not safe once there are threads. */
static void *open_on_one_core(void)
{
    cpu_set_t allowed;
    cpu_set_t one;
    int core = sched_getcpu();
    bool pinned = core >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    if (pinned) {
        CPU_ZERO(&one);
        CPU_SET((size_t)core, &one);
        pinned = sched_setaffinity(0, sizeof one, &one) == 0;
    }
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (pinned)
        sched_setaffinity(0, sizeof allowed, &allowed);
    return library;
}

static void load(void)
{
    void *library = open_on_one_core();
    int (*get_parallel)(void) = NULL;
    void (*set_threads)(int threads) = NULL;
    if (!library || !find(library, "cblas_sgemm", &functions.sgemm) ||
        !find(library, "cblas_dgemm", &functions.dgemm) ||
        !find(library, "openblas_get_config", &functions.describe) ||
        !find(library, "openblas_get_parallel", &get_parallel) ||
        !find(library, "openblas_set_num_threads", &set_threads))
        return;
    set_threads(1);
    /* Three builds share the name. The OpenMP one takes its count from each calling thread, and
     * the sequential one has no locks, so that two callers get wrong products. */
    int build = get_parallel();
    if (build == OPENBLAS_OPENMP)
        find(library, "omp_set_num_threads", &limit_openmp);
    loaded = sem_init(&callers, 0, build == OPENBLAS_SEQUENTIAL ? 1 : MOST_CALLERS) == 0;
}

const wf_openblas *wf_openblas_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!loaded)
        return NULL;
    while (sem_wait(&callers) != 0 && errno == EINTR)
        continue;
    if (limit_openmp)
        limit_openmp(1);
    return &functions;
}

void wf_openblas_leave(void)
{
    sem_post(&callers);
}
