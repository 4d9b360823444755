#include "src/engine/links.h"

#include <math.h>

#include "src/engine/party.h"

#define SWITCH_SECONDS 3e-6  /* for a core to go from one waiting thread to another */
#define MESSAGE_SECONDS 2e-6 /* the most that a rank spends on starting a message */

static int count_stations(const wf_sharding *sharding, wf_axes axes, wf_deal deal, int device)
{
    wf_party party;
    wf_find_party(&party, sharding, axes, deal, device);
    return party.station_count;
}

wf_span_of_groups wf_span_groups(const wf_machine *machine, const wf_sharding *sharding, int teams,
                                 wf_axes axes)
{
    const int devices = teams * wf_device_count(sharding);
    const wf_deal deal = {devices, (int)wf_min_i64(machine->ranks, devices)};
    wf_span_of_groups span = {machine, wf_membership_of(sharding, 0, axes).size, 1,
                              wf_machine_devices_in_rank(machine, devices)};
    /* A group that is cut holds the last device of some rank, and the first few tell of the rest.
     */
    for (int rank = 0; rank < wf_min_i64(deal.ranks - 1, 4); rank++) {
        const wf_span own = wf_devices_of_rank(deal, rank);
        span.stations = (int)wf_max_i64(
            span.stations, count_stations(sharding, axes, deal, own.first + own.count - 1));
    }
    return span;
}

double wf_crowding(const wf_machine *machine, int devices)
{
    return (double)wf_divide_up(wf_machine_devices_in_rank(machine, devices), machine->cores);
}

/* A rank sums its members' terms before they leave it, and takes each total only once. */
wf_crossing wf_even_crossing(const wf_span_of_groups *span, wf_step_kind kind, double sent_bytes)
{
    if (span->stations == 1)
        return (wf_crossing){0};
    const double others = span->stations - 1;
    const double groups = fmax((double)span->in_rank * span->stations / span->size, 1);
    const double leaving = sent_bytes * span->size / (span->size - 1) * others / span->stations;
    const double rounds = kind == WF_STEP_ALL_REDUCE ? 2 : 1;
    if (kind == WF_STEP_HALO || kind == WF_STEP_HALO_SUM)
        return (wf_crossing){groups * sent_bytes, groups * fmin(others, 2), 1};
    return (wf_crossing){leaving * (kind == WF_STEP_ALL_TO_ALL ? span->in_rank : groups),
                         rounds * groups * others, rounds};
}

double wf_meeting_seconds(const wf_span_of_groups *span, wf_step_kind kind, double sent_bytes,
                          const wf_crossing *crossing)
{
    const wf_machine *machine = span->machine;
    if (span->size == 1)
        return 0;
    const double crowding = (double)wf_divide_up(span->in_rank, machine->cores);
    const double neighbours = (double)span->size / span->stations;
    const double meeting = fmax(log2(neighbours), 0) / machine->rates.meetings +
                           (crowding > 1 ? crowding * SWITCH_SECONDS : 0);
    const double meetings = kind == WF_STEP_GUARD ? 1 : kind == WF_STEP_ALL_REDUCE ? 3 : 2;
    /* What it reads from the others, it also writes. */
    const double copying = crowding * 2 * sent_bytes / machine->rates.shared_bytes;
    if (crossing->rounds == 0)
        return meetings * meeting + copying;
    return meetings * meeting + copying + crossing->rounds * machine->latency +
           crossing->messages * fmin(machine->latency, MESSAGE_SECONDS) +
           crossing->bytes / machine->bandwidth;
}
