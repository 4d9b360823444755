/* Where the devices of a group meet. Waiters spin briefly and then sleep. */
#ifndef WF_ENGINE_BARRIER_H
#define WF_ENGINE_BARRIER_H

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "src/base/memory.h"

typedef struct {
    alignas(WF_ALIGNMENT) atomic_uint round;
    atomic_int arrived;
    atomic_int sleepers;
    int size;
    bool crowded; /* there are more threads than cores, so spinning would hold others up */
    pthread_mutex_t mutex;
    pthread_cond_t wakeup;
} wf_barrier;

void wf_barrier_init(wf_barrier *barrier, int size, bool crowded);
void wf_barrier_destroy(wf_barrier *barrier);

/* True once all have arrived; each then sees what the others wrote before. False if `stopped` is
 * set first. */
bool wf_barrier_wait(wf_barrier *barrier, const atomic_bool *stopped);
/* Makes sleepers look at `stopped`, which the caller has set. */
void wf_barrier_wake(wf_barrier *barrier);
/* Forgets those that gave up. No thread may be waiting. */
void wf_barrier_reset(wf_barrier *barrier);

#endif
