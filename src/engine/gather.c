/* Putting a value together from the slices of a team, which may lie in several ranks. A rank is
 * sent only the slices of which it has no copy. */
#include <stdlib.h>

#include "src/engine/devices.h"

static bool is_same_slice(const wf_view *a, const wf_view *b)
{
    for (int i = 0; i < a->shape.rank; i++)
        if (a->first[i] != b->first[i] || a->shape.dims[i].size != b->shape.dims[i].size)
            return false;
    return true;
}

/* The first member in a rank that has this slice, or -1. */
static int holder_in(const wf_gathering *g, int rank, const wf_view *slice)
{
    const wf_device_range members = wf_members_in(g->engine, g->team, rank);
    for (int device = members.first; device < members.end; device++) {
        const wf_view own = g->slice_of(g->context, device);
        if (is_same_slice(&own, slice))
            return device;
    }
    return -1;
}

typedef WF_LIST(wf_message) message_list;

/* What this rank does for one box. */
typedef struct {
    const wf_gathering *g;
    const wf_view *box;
    int rank;
    message_list sends;
    message_list receives;
    WF_LIST(wf_view) arrivals; /* by receive */
    wf_arena parts;
} errand;

static bool offer(errand *e, const wf_view *slice, wf_view part, wf_error *err)
{
    const int64_t bytes = wf_view_bytes(&part);
    for (int rank = e->g->first_rank; rank < e->g->end_rank; rank++) {
        if (rank == e->rank || holder_in(e->g, rank, slice) >= 0)
            continue;
        if (!part.data) {
            part.data = wf_arena_alloc(&e->parts, bytes, 1, err);
            if (!part.data)
                return false;
            wf_view_copy(&part, slice);
        }
        if (!wf_list_add(&e->sends, ((wf_message){rank, e->g->channel, part.data, bytes}), err))
            return false;
    }
    return true;
}

static bool obtain(errand *e, int primary, const wf_view *slice, wf_view part, wf_error *err)
{
    const int owner = wf_engine_rank_of(e->g->engine, primary);
    const int holder = owner == e->rank ? primary : holder_in(e->g, e->rank, slice);
    if (holder >= 0) {
        const wf_view copy = e->g->slice_of(e->g->context, holder);
        wf_view_copy(e->box, &copy);
        return true;
    }
    part.data = wf_arena_alloc(&e->parts, wf_view_bytes(&part), 1, err);
    const wf_message message = {owner, e->g->channel, part.data, wf_view_bytes(&part)};
    return part.data && wf_list_add(&e->receives, message, err) &&
           wf_list_add(&e->arrivals, part, err);
}

static bool attend_to(errand *e, int device, wf_error *err)
{
    const wf_gathering *g = e->g;
    const wf_view slice = g->slice_of(g->context, device);
    const wf_view part = wf_view_overlap(e->box, &slice);
    if (!slice.primary || wf_view_bytes(&part) == 0)
        return true;
    const bool gets = e->rank >= g->first_rank && e->rank < g->end_rank;
    return (!wf_range_has(g->engine->local, device) || offer(e, &slice, part, err)) &&
           (!gets || obtain(e, device, &slice, part, err));
}

bool wf_gather_box(const wf_gathering *g, const wf_view *box, wf_error *err)
{
    const wf_engine *engine = g->engine;
    errand e = {g, box, wf_ranks_index(engine->ranks)};
    bool ok = true;
    for (int i = 0; ok && i < engine->team_size; i++)
        ok = attend_to(&e, g->team * engine->team_size + i, err);
    ok = ok && wf_ranks_exchange(engine->ranks, e.sends.items, (int)e.sends.count, e.receives.items,
                                 (int)e.receives.count, err);
    for (int64_t i = 0; ok && i < e.arrivals.count; i++)
        wf_view_copy(box, &e.arrivals.items[i]);
    free(e.sends.items);
    free(e.receives.items);
    free(e.arrivals.items);
    wf_arena_clear(&e.parts);
    return ok;
}

typedef struct {
    const wf_routine *routine;
    int index;
} output_of;

static wf_view slice_of_output(const void *context, int device)
{
    const output_of *output = context;
    return output->routine->instances[device].outputs[output->index];
}

static bool gather_whole(wf_gathering g, output_of output, void *whole, wf_error *err)
{
    const wf_view slice = slice_of_output(&output, 0);
    const wf_view all = wf_view_whole(slice.dtype, slice.whole, whole);
    g.slice_of = slice_of_output;
    g.context = &output;
    return wf_gather_box(&g, &all, err);
}

bool wf_gather_output(const wf_executable *executable, int output, void *whole, wf_error *err)
{
    const wf_engine *engine = executable->engine;
    const wf_gathering g = {engine, .end_rank = wf_ranks_count(engine->ranks),
                            .channel = WF_HOST_CHANNEL};
    return gather_whole(g, (output_of){executable->routine, output}, whole, err);
}

/* A failure stops all devices, so the next call reports it, or else wf_engine_run. */
void wf_fetch_across(wf_device *device, const wf_executable *executable, int output, void *whole)
{
    const wf_engine *engine = device->engine;
    const wf_seat *seat = wf_team_seat(device);
    const wf_group *team = seat->group;
    const wf_gathering g = {
        engine, wf_device_team(device),
        .first_rank = wf_engine_rank_of(engine, team->party.devices[0]),
        .end_rank = wf_engine_rank_of(engine, team->party.devices[team->party.size - 1]) + 1,
        .channel = wf_group_channel(team, 0)};
    if (wf_meet(device, seat) && wf_device_leads(device) &&
        !gather_whole(g, (output_of){executable->routine, output}, whole, &device->fault))
        wf_stop_all(device);
    wf_meet(device, seat);
}
