/* Teams that lie in several ranks. The members in a rank meet, their leader talks to the leaders
 * in the others, and they meet again. */
#include <assert.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/devices.h"

#define POLL_SECONDS 2e-3

enum { CLOCKS = 2 }; /* a device's busy times, which travel with its terms */

static_assert(WF_MAX_DEVICES << WF_MAX_MESH_AXES < WF_CHANNELS, "each seat has a channel");

struct wf_mailbox {
    int first_rank; /* of the team */
    int rank_count;
    double *rows;         /* for each member, its clocks and then its terms */
    wf_message *messages; /* a send to each other rank, and then a receive from each */
};

static bool open_mailbox(wf_engine *engine, wf_device *leader, wf_error *err)
{
    const wf_device *first = leader - wf_device_index(leader);
    struct wf_mailbox box = {first->rank, first[engine->team_size - 1].rank - first->rank + 1};
    box.rows = wf_arena_alloc(&engine->arena, engine->team_size,
                              (CLOCKS + WF_SHARED_SUMS) * sizeof *box.rows, err);
    box.messages = wf_arena_alloc(&engine->arena, box.rank_count, 2 * sizeof(wf_message), err);
    leader->mailbox = wf_arena_copy(&engine->arena, &box, 1, sizeof box, err);
    return box.rows && box.messages && leader->mailbox;
}

bool wf_open_mailboxes(wf_engine *engine, wf_error *err)
{
    for (int i = engine->local.first; i < engine->local.end; i++) {
        wf_device *device = &engine->devices[i];
        if (wf_device_leads(device) && !wf_group_is_local(wf_team_seat(device)->group) &&
            !open_mailbox(engine, device, err))
            return false;
    }
    return true;
}

static bool end_wait(wf_device *device, bool ok)
{
    device->counted_to = wf_seconds();
    if (!ok)
        wf_stop_all(device);
    return ok;
}

bool wf_device_exchange(wf_device *device, const wf_message *sends, int send_count,
                        const wf_message *receives, int receive_count)
{
    wf_device_count_time(device);
    return end_wait(device, wf_ranks_exchange(device->engine->ranks, sends, send_count, receives,
                                              receive_count, &device->fault));
}

bool wf_device_sum_natively(wf_device *device, wf_circle *circle, const wf_native_sum *sum)
{
    wf_device_count_time(device);
    return end_wait(device, wf_ranks_sum(device->engine->ranks, circle, sum, &device->fault));
}

/* A dissemination barrier: after each turn, a rank has heard of twice as many. */
static bool meet_leaders(wf_device *leader)
{
    const struct wf_mailbox *box = leader->mailbox;
    const int channel = wf_group_channel(wf_team_seat(leader)->group, 0);
    const int count = box->rank_count;
    const int own = leader->rank - box->first_rank;
    for (int gap = 1; gap < count; gap *= 2) {
        const wf_message to = {box->first_rank + (own + gap) % count, channel};
        const wf_message from = {box->first_rank + (own + count - gap) % count, channel};
        if (!wf_device_exchange(leader, &to, 1, &from, 1))
            return false;
    }
    return true;
}

bool wf_meet_team(wf_device *device)
{
    const wf_seat *seat = wf_team_seat(device);
    if (wf_group_is_local(seat->group))
        return wf_meet(device, seat);
    return wf_meet(device, seat) && (!device->mailbox || meet_leaders(device)) &&
           wf_meet(device, seat);
}

static void set_clocks(wf_device *device, const double *clocks)
{
    for (int i = 0; i < CLOCKS; i++)
        atomic_store_explicit(&device->busy[i], clocks[i], memory_order_relaxed);
}

/* The rows of a rank's members. */
static wf_message rows_of(const wf_device *leader, int rank, int64_t row)
{
    const wf_engine *engine = leader->engine;
    const wf_device_range members = wf_members_in(engine, wf_device_team(leader), rank);
    return (wf_message){rank, wf_group_channel(wf_team_seat(leader)->group, 0),
                        leader->mailbox->rows + members.first % engine->team_size * row,
                        (members.end - members.first) * row * (int64_t)sizeof(double)};
}

static bool swap_rows(wf_device *leader, int64_t row)
{
    const struct wf_mailbox *box = leader->mailbox;
    const int others = box->rank_count - 1;
    for (int i = 0; i < others; i++) {
        const int peer = box->first_rank + i + (box->first_rank + i >= leader->rank);
        box->messages[i] = rows_of(leader, leader->rank, row);
        box->messages[i].peer = peer;
        box->messages[others + i] = rows_of(leader, peer, row);
    }
    return wf_device_exchange(leader, box->messages, others, box->messages + others, others);
}

static bool swap_terms(wf_device *leader, int64_t count)
{
    wf_device *team = leader - wf_device_index(leader);
    const int size = leader->engine->team_size;
    const size_t bytes = (size_t)count * sizeof(double);
    for (int i = 0; i < size; i++) {
        double *row = leader->mailbox->rows + i * (CLOCKS + count);
        if (team[i].rank != leader->rank)
            continue;
        for (int clock = 0; clock < CLOCKS; clock++)
            row[clock] = team[i].busy[clock];
        memcpy(row + CLOCKS, team[i].terms, bytes);
    }
    if (!swap_rows(leader, CLOCKS + count))
        return false;
    for (int i = 0; i < size; i++) {
        const double *row = leader->mailbox->rows + i * (CLOCKS + count);
        if (team[i].rank == leader->rank)
            continue;
        set_clocks(&team[i], row);
        memcpy(team[i].terms, row + CLOCKS, bytes);
    }
    return true;
}

/* A team that lies in one rank never waits for another, and would not hear of its failure. */
static bool listen_now_and_then(wf_device *device)
{
    const double now = wf_seconds();
    if (now - device->polled_at < POLL_SECONDS)
        return true;
    device->polled_at = now;
    if (wf_ranks_poll(device->engine->ranks, &device->fault))
        return true;
    wf_stop_all(device);
    return false;
}

bool wf_share_terms(wf_device *device, int64_t count)
{
    const wf_seat *seat = wf_team_seat(device);
    if (wf_group_is_local(seat->group))
        return (!device->engine->ranks || listen_now_and_then(device)) && wf_meet(device, seat);
    return wf_meet(device, seat) && (!device->mailbox || swap_terms(device, count)) &&
           wf_meet(device, seat);
}

/* A notice of failure can overtake the messages of the guard, or of the collectives after it. So
 * no member leaves a call that writes, to be interrupted in the next, until all have written. If
 * that last meeting fails, this call was still done, and it is the next that fails. */
bool wf_run_routine_across(wf_device *device, const wf_routine *routine, wf_key key)
{
    if (wf_group_is_local(wf_team_seat(device)->group))
        return listen_now_and_then(device) && wf_run_routine(device, routine, key);
    device->is_past_guard = false;
    if (!listen_now_and_then(device) || !wf_run_routine(device, routine, key))
        return false;
    if (device->is_past_guard)
        wf_meet_team(device);
    return true;
}

typedef struct {
    wf_traffic traffic;
    double clocks[CLOCKS];
} counters;

bool wf_share_counters(wf_engine *engine, wf_error *err)
{
    const int devices = wf_engine_device_count(engine);
    counters *all = wf_alloc_array(devices, sizeof *all, err);
    for (int i = engine->local.first; all && i < engine->local.end; i++) {
        const wf_device *device = &engine->devices[i];
        all[i] = (counters){device->traffic, {device->busy[0], device->busy[1]}};
    }
    const bool ok = all && wf_ranks_merge(engine->ranks, all, devices * (int64_t)sizeof *all, err);
    for (int i = 0; ok && i < devices; i++) {
        engine->devices[i].traffic = all[i].traffic;
        set_clocks(&engine->devices[i], all[i].clocks);
    }
    free(all);
    return ok;
}
