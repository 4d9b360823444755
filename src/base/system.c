#include "src/base/system.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/quota.h"

static atomic_bool foreground_flag;
static _Thread_local const atomic_bool *own_flag = &foreground_flag;

int wf_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static int64_t memory_bytes;

static int64_t resource_limit(int resource)
{
    struct rlimit limit;
    const bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur < (rlim_t)INT64_MAX;
    return is_set ? (int64_t)limit.rlim_cur : INT64_MAX;
}

static void measure_memory(void)
{
    const int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int64_t quota = wf_memory_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    const int64_t own = wf_min_i64(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA));
    memory_bytes = wf_min_i64(wf_min_i64(physical, quota), own);
}

int64_t wf_memory_bytes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_memory);
    return memory_bytes;
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double wf_seconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double wf_thread_seconds(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void wf_interrupt_set(bool requested)
{
    atomic_store(&foreground_flag, requested);
}

bool wf_interrupt_requested(void)
{
    return atomic_load(own_flag);
}

const atomic_bool *wf_interrupt_flag(void)
{
    return own_flag;
}

typedef struct {
    const atomic_bool *flag;
    void *(*work)(void *);
    void *argument;
    cpu_set_t cores; /* where it may run once it has begun; none if it was not steered */
} thread_task;

static void *begin_thread(void *memory)
{
    const thread_task task = *(thread_task *)memory;
    free(memory);
    own_flag = task.flag;
    if (CPU_COUNT(&task.cores) > 0)
        sched_setaffinity(0, sizeof task.cores, &task.cores);
    return task.work(task.argument);
}

/* Linux may queue a new thread behind its busy parent, and leave it there while a core idles.
 * So it begins on any other core, if the system allows that. */
static int create_elsewhere(pthread_t *thread, thread_task *task)
{
    const int here = sched_getcpu();
    pthread_attr_t attributes;
    bool created = false;
    if (here >= 0 && sched_getaffinity(0, sizeof task->cores, &task->cores) == 0 &&
        CPU_COUNT(&task->cores) > 1 && pthread_attr_init(&attributes) == 0) {
        cpu_set_t others = task->cores;
        CPU_CLR((size_t)here, &others);
        created = pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0 &&
                  pthread_create(thread, &attributes, begin_thread, task) == 0;
        pthread_attr_destroy(&attributes);
    }
    if (created)
        return 0;
    CPU_ZERO(&task->cores);
    return pthread_create(thread, NULL, begin_thread, task);
}

int wf_thread_start(pthread_t *thread, const atomic_bool *flag, void *(*work)(void *),
                    void *argument)
{
    thread_task *task = malloc(sizeof *task);
    if (!task)
        return ENOMEM;
    *task = (thread_task){flag, work, argument};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = create_elsewhere(thread, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        free(task);
    return failure;
}
