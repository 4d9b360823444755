/* The device threads: starting them, their groups, and stopping them all when one fails. */
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/devices.h"

/* Seats the members of the group whose first that device is. */
static void form_group(wf_engine *engine, wf_axes axes, int first, wf_group *group)
{
    group->axes = axes;
    wf_find_party(&group->party, &engine->sharding, axes, engine->deal, first);
    int local = 0;
    for (int member = 0; member < group->party.size; member++) {
        const int number = group->party.devices[member];
        engine->devices[number].seats[axes] = (wf_seat){group, member};
        local += wf_range_has(engine->local, number);
    }
    wf_barrier_init(&group->barrier, local, engine->crowded);
}

bool wf_form_groups(wf_engine *engine, wf_axes axes, wf_error *err)
{
    wf_grouping *grouping = &engine->groupings[axes];
    if (grouping->groups)
        return true;
    const int devices = wf_engine_device_count(engine);
    const int count = devices / wf_membership_of(&engine->sharding, 0, axes).size;
    grouping->groups = wf_alloc_aligned(count * (int64_t)sizeof *grouping->groups, err);
    for (int number = 0; grouping->groups && number < devices; number++)
        if (!engine->devices[number].seats[axes].group)
            form_group(engine, axes, number, &grouping->groups[grouping->count++]);
    return grouping->groups != NULL;
}

static void for_each_barrier(const wf_engine *engine, void (*action)(wf_barrier *))
{
    for (int axes = 0; axes < WF_AXIS_SETS; axes++)
        for (int i = 0; i < engine->groupings[axes].count; i++)
            action(&engine->groupings[axes].groups[i].barrier);
}

void wf_free_groups(wf_engine *engine)
{
    for_each_barrier(engine, wf_barrier_destroy);
    for (int axes = 0; axes < WF_AXIS_SETS; axes++)
        free(engine->groupings[axes].groups);
}

void wf_device_count_time(wf_device *device)
{
    const double now = wf_seconds();
    _Atomic double *busy = &device->busy[device->in_collective];
    atomic_store_explicit(busy, *busy + (now - device->counted_to), memory_order_relaxed);
    device->counted_to = now;
}

wf_busy_time wf_engine_busy_time(const wf_engine *engine, int device)
{
    return (wf_busy_time){engine->devices[device].busy[false], engine->devices[device].busy[true]};
}

/* A device that is alone in its group reads no clock, since its whole program may take a
 * microsecond. */
bool wf_meet(wf_device *device, const wf_seat *seat)
{
    wf_barrier *barrier = &seat->group->barrier;
    if (seat->group->party.size > 1)
        wf_device_count_time(device);
    if (barrier->size == 1)
        return !atomic_load(&device->engine->stopped);
    const bool met = wf_barrier_wait(barrier, &device->engine->stopped);
    device->counted_to = wf_seconds();
    return met;
}

void wf_stop_all(wf_device *failed)
{
    wf_engine *engine = failed->engine;
    wf_device *nobody = NULL;
    if (!atomic_compare_exchange_strong(&engine->culprit, &nobody, failed))
        return;
    atomic_store(&engine->stopped, true);
    for_each_barrier(engine, wf_barrier_wake);
    wf_ranks_abandon(engine->ranks);
}

static void *drive(void *argument)
{
    wf_device *device = argument;
    wf_engine *engine = device->engine;
    wf_error err = {0};
    device->counted_to = wf_seconds();
    const bool done = engine->driver(device, engine->context, &err);
    wf_device_count_time(device);
    if (!done)
        wf_stop_all(device);
    if (atomic_load(&engine->culprit) == device)
        engine->error = done ? device->fault : err;
    return NULL;
}

/* Starts all but the first of `count` devices, and returns how many there then are. Whatever
 * interrupts the caller interrupts them. */
static int start_threads(wf_device *devices, int count)
{
    int started = 1;
    for (; started < count; started++) {
        wf_device *device = &devices[started];
        const int failure = wf_thread_start(&device->thread, wf_interrupt_flag(), drive, device);
        if (failure) {
            wf_stop_all(device);
            wf_error_set(&device->fault, WF_FAILED,
                         "cannot start a thread for each of %d devices (%s); use a smaller mesh",
                         count, strerror(failure));
            break;
        }
    }
    return started;
}

/* A setup may have ended on only some devices, and has collectives, so all must run it again. */
static void recover(wf_engine *engine)
{
    atomic_store(&engine->stopped, false);
    atomic_store(&engine->culprit, NULL);
    for_each_barrier(engine, wf_barrier_reset);
    for (int i = 0; i < wf_engine_device_count(engine); i++)
        engine->devices[i].fault.status = WF_OK;
    for (const wf_executable *e = engine->executables; e; e = e->next)
        if (e->workspace && e->workspace->holders)
            for (int i = engine->local.first; i < engine->local.end; i++)
                e->workspace->holders[i] = NULL;
}

static bool run_devices(wf_engine *engine, wf_device *devices, int count, wf_error *err)
{
    const int started = start_threads(devices, count);
    if (started == count)
        drive(devices);
    for (int i = 1; i < started; i++)
        pthread_join(devices[i].thread, NULL);
    wf_settle_traffic(engine);
    if (!atomic_load(&engine->stopped))
        return true;
    *err = started == count ? engine->error : devices[started].fault;
    return false;
}

bool wf_run_teams(wf_engine *engine, int teams, wf_driver *driver, void *context, wf_error *err)
{
    const int first = engine->local.first;
    const int count =
        (int)wf_min_i64(engine->local.end, (int64_t)teams * engine->team_size) - first;
    engine->driver = driver;
    engine->context = context;
    wf_ranks_begin(engine->ranks);
    const bool ok = (count <= 0 || run_devices(engine, engine->devices + first, count, err)) &&
                    (!engine->ranks || wf_share_counters(engine, err));
    if (wf_ranks_agree(engine->ranks, ok, err))
        return true;
    recover(engine);
    return false;
}

bool wf_engine_run(wf_engine *engine, wf_driver *driver, void *context, wf_error *err)
{
    return wf_run_teams(engine, engine->teams, driver, context, err);
}
