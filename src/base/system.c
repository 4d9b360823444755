#include "src/base/system.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static atomic_bool foreground_flag;
static _Thread_local const atomic_bool *own_flag = &foreground_flag;

int wf_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int64_t wf_memory_bytes(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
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
} thread_task;

static void *begin_thread(void *memory)
{
    const thread_task task = *(thread_task *)memory;
    free(memory);
    own_flag = task.flag;
    return task.work(task.argument);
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
    const int failure = pthread_create(thread, NULL, begin_thread, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        free(task);
    return failure;
}
