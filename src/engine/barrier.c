#include "src/engine/barrier.h"

#include <sched.h>

#include "src/base/system.h"

/* Waking a sleeper takes some tens of microseconds, so a wait of a few times that is spun. */
static const double spin_seconds = 300e-6;

enum { SPINS_PER_LOOK = 256, CROWDED_YIELDS = 8 };

void wf_barrier_init(wf_barrier *barrier, int size, bool crowded)
{
    *barrier = (wf_barrier){.size = size, .crowded = crowded};
    pthread_mutex_init(&barrier->mutex, NULL);
    pthread_cond_init(&barrier->wakeup, NULL);
}

void wf_barrier_destroy(wf_barrier *barrier)
{
    pthread_mutex_destroy(&barrier->mutex);
    pthread_cond_destroy(&barrier->wakeup);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static bool has_passed(const wf_barrier *barrier, unsigned round)
{
    return atomic_load(&barrier->round) != round;
}

static bool spin_once(const wf_barrier *barrier, unsigned round)
{
    for (int i = 0; i < SPINS_PER_LOOK; i++) {
        if (has_passed(barrier, round))
            return true;
        relax();
    }
    return false;
}

/* Yielding between spins lets a member run that another process has pushed onto this core. */
static bool spin(const wf_barrier *barrier, unsigned round)
{
    if (spin_once(barrier, round))
        return true;
    const double deadline = wf_seconds() + spin_seconds;
    while (wf_seconds() < deadline) {
        sched_yield();
        if (spin_once(barrier, round))
            return true;
    }
    return false;
}

static bool give_way(const wf_barrier *barrier, unsigned round)
{
    for (int i = 0; i < CROWDED_YIELDS && !has_passed(barrier, round); i++)
        sched_yield();
    return has_passed(barrier, round);
}

/* The sleeper counts itself and then looks at the round, while the last to arrive does the reverse,
 * so one of them sees the other. */
static bool sleep_until_passed(wf_barrier *barrier, unsigned round, const atomic_bool *stopped)
{
    pthread_mutex_lock(&barrier->mutex);
    atomic_fetch_add(&barrier->sleepers, 1);
    while (!has_passed(barrier, round) && !atomic_load(stopped))
        pthread_cond_wait(&barrier->wakeup, &barrier->mutex);
    atomic_fetch_sub(&barrier->sleepers, 1);
    pthread_mutex_unlock(&barrier->mutex);
    return has_passed(barrier, round);
}

bool wf_barrier_wait(wf_barrier *barrier, const atomic_bool *stopped)
{
    if (atomic_load(stopped))
        return false;
    if (barrier->size == 1)
        return true;
    const unsigned round = atomic_load(&barrier->round);
    if (atomic_fetch_add(&barrier->arrived, 1) + 1 < barrier->size)
        return (barrier->crowded ? give_way(barrier, round) : spin(barrier, round)) ||
               sleep_until_passed(barrier, round, stopped);
    atomic_store(&barrier->arrived, 0);
    atomic_store(&barrier->round, round + 1);
    if (atomic_load(&barrier->sleepers) > 0)
        wf_barrier_wake(barrier);
    return true;
}

void wf_barrier_wake(wf_barrier *barrier)
{
    pthread_mutex_lock(&barrier->mutex);
    pthread_cond_broadcast(&barrier->wakeup);
    pthread_mutex_unlock(&barrier->mutex);
}

void wf_barrier_reset(wf_barrier *barrier)
{
    atomic_store(&barrier->arrived, 0);
}
