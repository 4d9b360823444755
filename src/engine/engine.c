/* An engine's life, and what drivers call. */
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/devices.h"

wf_device_range wf_devices_of(const wf_engine *engine, int rank)
{
    if (rank >= engine->deal.ranks)
        return (wf_device_range){engine->deal.devices, engine->deal.devices};
    const wf_span held = wf_devices_of_rank(engine->deal, rank);
    return (wf_device_range){held.first, held.first + held.count};
}

wf_device_range wf_members_in(const wf_engine *engine, int team, int rank)
{
    const wf_device_range held = wf_devices_of(engine, rank);
    const int64_t first = wf_max_i64(held.first, (int64_t)team * engine->team_size);
    const int64_t end = wf_min_i64(held.end, (int64_t)(team + 1) * engine->team_size);
    return (wf_device_range){(int)first, (int)wf_max_i64(first, end)};
}

static bool deal_devices(wf_engine *engine, wf_error *err)
{
    const int count = wf_engine_device_count(engine);
    engine->deal = (wf_deal){count, (int)wf_min_i64(wf_ranks_count(engine->ranks), count)};
    engine->devices = wf_alloc_array(count, sizeof *engine->devices, err);
    if (!engine->devices)
        return false;
    for (int rank = 0; rank < wf_ranks_count(engine->ranks); rank++) {
        const wf_device_range held = wf_devices_of(engine, rank);
        for (int i = held.first; i < held.end; i++) {
            engine->devices[i].engine = engine;
            engine->devices[i].number = i;
            engine->devices[i].rank = rank;
        }
    }
    engine->local = wf_devices_of(engine, wf_ranks_index(engine->ranks));
    engine->crowded = wf_ranks_occupy(engine->ranks, engine->local.end - engine->local.first);
    return true;
}

wf_engine *wf_engine_new_across(wf_ranks *ranks, const wf_sharding *sharding, int teams,
                                wf_error *err)
{
    const int team_size = sharding ? wf_device_count(sharding) : 1;
    if (teams < 1 || teams > WF_MAX_DEVICES / team_size) {
        wf_error_set(err, WF_FAILED,
                     "cannot run %d copies of a mesh of %d: there may be 1 to %d "
                     "devices in all",
                     teams, team_size, WF_MAX_DEVICES);
        return NULL;
    }
    wf_ranks_begin(ranks);
    wf_engine *engine = wf_alloc_array(1, sizeof *engine, err);
    if (engine) {
        engine->sharding = sharding ? *sharding : (wf_sharding){0};
        engine->teams = teams;
        engine->team_size = team_size;
        engine->ranks = wf_ranks_count(ranks) > 1 ? ranks : NULL;
    }
    const bool ok = engine && deal_devices(engine, err) &&
                    wf_form_groups(engine, wf_all_axes(&engine->sharding), err) &&
                    wf_open_mailboxes(engine, err);
    if (wf_ranks_agree(ranks, ok, err))
        return engine;
    wf_engine_free(engine);
    return NULL;
}

wf_engine *wf_engine_new(const wf_sharding *sharding, int teams, wf_error *err)
{
    return wf_engine_new_across(NULL, sharding, teams, err);
}

void wf_engine_free(wf_engine *engine)
{
    if (!engine)
        return;
    while (engine->executables)
        wf_executable_free(engine->executables);
    wf_free_variables(engine);
    wf_free_groups(engine);
    wf_arena_clear(&engine->arena);
    free(engine->devices);
    free(engine);
}

const wf_sharding *wf_engine_sharding(const wf_engine *engine)
{
    return &engine->sharding;
}

wf_ranks *wf_engine_ranks(const wf_engine *engine)
{
    return engine->ranks;
}

int wf_engine_rank_of(const wf_engine *engine, int device)
{
    return engine->devices[device].rank;
}

int wf_engine_device_count(const wf_engine *engine)
{
    return engine->teams * engine->team_size;
}

wf_traffic wf_engine_traffic(const wf_engine *engine, int device)
{
    return engine->devices[device].traffic;
}

wf_traffic wf_engine_rank_traffic(const wf_engine *engine, int rank)
{
    const wf_device_range held = wf_devices_of(engine, rank);
    wf_traffic all = {0};
    for (int i = held.first; i < held.end; i++) {
        const wf_traffic *own = &engine->devices[i].traffic;
        for (int kind = 0; kind < WF_COUNT(all.collectives); kind++)
            all.collectives[kind] += own->collectives[kind];
        all.within_bytes += own->within_bytes;
        all.between_bytes += own->between_bytes;
        all.messages += own->messages;
    }
    return all;
}

bool wf_explain(wf_device *device, wf_error *err)
{
    if (device->fault.status == WF_OK)
        return wf_fail(err, "another device has failed");
    wf_stop_all(device);
    *err = device->fault;
    return false;
}

bool wf_take_turn(wf_device *device, const wf_executable *executable)
{
    const wf_executable **holder = &executable->workspace->holders[device->number];
    if (*holder != executable)
        *holder = wf_run_setup(device, executable->routine) ? executable : NULL;
    return *holder != NULL;
}

int wf_executable_input(const wf_executable *executable, const char *name)
{
    return wf_program_input(executable->program, name);
}

const char *wf_executable_warning(const wf_executable *executable, int index)
{
    const wf_program *program = executable->program;
    return index < program->warnings.count ? program->warnings.items[index] : NULL;
}

void wf_engine_tolerate(wf_engine *engine)
{
    engine->tolerant = true;
}

int wf_device_index(const wf_device *device)
{
    return device->number % device->engine->team_size;
}

int wf_device_team(const wf_device *device)
{
    return device->number / device->engine->team_size;
}

bool wf_device_leads(const wf_device *device)
{
    return device->number == device->engine->local.first || wf_device_index(device) == 0;
}

const wf_view *wf_device_input(wf_device *device, const wf_executable *executable, int input)
{
    return &executable->routine->instances[device->number].inputs[input];
}

void wf_device_feed(wf_device *device, const wf_executable *executable, int input,
                    const void *whole)
{
    if (input < 0)
        return;
    const wf_view *slice = wf_device_input(device, executable, input);
    const wf_view all = wf_view_whole(slice->dtype, slice->whole, whole);
    wf_view_copy(slice, &all);
}

bool wf_device_call(wf_device *device, const wf_executable *executable, wf_key key, wf_error *err)
{
    const bool stopped = atomic_load_explicit(&device->engine->stopped, memory_order_relaxed);
    return (!stopped && wf_take_turn(device, executable) &&
            (device->engine->ranks ? wf_run_routine_across(device, executable->routine, key)
                                   : wf_run_routine(device, executable->routine, key))) ||
           wf_explain(device, err);
}

bool wf_device_attempt(wf_device *device, const wf_executable *executable, wf_key key,
                       wf_error *err)
{
    device->interrupt = wf_interrupt_flag();
    const bool done = wf_device_call(device, executable, key, err);
    device->interrupt = NULL;
    return done;
}

const wf_view *wf_device_output(wf_device *device, const wf_executable *executable, int output)
{
    return &executable->routine->instances[device->number].outputs[output];
}

void wf_device_fetch(wf_device *device, const wf_executable *executable, int output, void *whole)
{
    const wf_view *slice = wf_device_output(device, executable, output);
    const wf_view all = wf_view_whole(slice->dtype, slice->whole, whole);
    if (!wf_group_is_local(wf_team_seat(device)->group))
        wf_fetch_across(device, executable, output, whole);
    else if (slice->primary)
        wf_view_copy(&all, slice);
}

bool wf_device_sum(wf_device *device, double *values, int64_t count, wf_error *err)
{
    return wf_sum_over_team(device, values, count) || wf_explain(device, err);
}
