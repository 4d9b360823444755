#include "src/engine/party.h"

wf_span wf_devices_of_rank(wf_deal deal, int rank)
{
    const int first = (int)wf_stripe_start(deal.devices, deal.ranks, rank);
    return (wf_span){first, (int)wf_stripe_start(deal.devices, deal.ranks, rank + 1) - first};
}

int wf_rank_of_device(wf_deal deal, int device)
{
    return (int)((((int64_t)device + 1) * deal.ranks - 1) / deal.devices);
}

/* From the last axis to the first, each repeats the list so far at its own stride. */
static int list_devices(wf_party *party, const wf_shape *mesh, wf_axes axes, int device)
{
    int member = 0;
    int stride = 1;
    party->size = 1;
    party->devices[0] = (int16_t)device;
    for (int axis = mesh->rank - 1; axis >= 0; stride *= (int)mesh->dims[axis--].size) {
        if (!wf_axes_has(axes, axis))
            continue;
        const int size = (int)mesh->dims[axis].size;
        const int coordinate = device / stride % size;
        for (int copy = size - 1; copy >= 0; copy--)
            for (int i = 0; i < party->size; i++)
                party->devices[copy * party->size + i] =
                    (int16_t)(party->devices[i] + (copy - coordinate) * stride);
        member += coordinate * party->size;
        party->size *= size;
    }
    return member;
}

static bool is_cut_like(const wf_party *party, int first)
{
    const int shift = first - party->devices[0];
    for (int i = 1; i < party->size; i++) {
        const bool together = wf_rank_of_device(party->deal, party->devices[i] + shift) ==
                              wf_rank_of_device(party->deal, party->devices[i - 1] + shift);
        if (together != (party->stations[i] == party->stations[i - 1]))
            return false;
    }
    return true;
}

static bool are_cut_alike(const wf_party *party, const wf_sharding *sharding, wf_axes axes)
{
    const int size = wf_device_count(sharding);
    const int team = party->devices[0] / size * size;
    if (wf_rank_of_device(party->deal, team) == wf_rank_of_device(party->deal, team + size - 1))
        return true;
    for (int device = 0; device < size; device++)
        if (wf_membership_of(sharding, device, axes).member == 0 &&
            !is_cut_like(party, team + device))
            return false;
    return true;
}

static bool has_own_way(const wf_teamwork *teamwork)
{
    return teamwork->all_reduce != WF_ALL_REDUCE_TREE || teamwork->bfloat16;
}

int wf_find_party(wf_party *party, const wf_sharding *sharding, wf_axes axes, wf_deal deal,
                  int device)
{
    const int member = list_devices(party, &sharding->mesh, axes, device);
    party->deal = deal;
    party->station_count = 0;
    for (int i = 0, end = 0; i < party->size; i++) {
        if (party->devices[i] >= end) {
            const wf_span rank =
                wf_devices_of_rank(deal, wf_rank_of_device(deal, party->devices[i]));
            end = rank.first + rank.count;
            party->starts[party->station_count++] = (int16_t)i;
        }
        party->stations[i] = (int16_t)(party->station_count - 1);
    }
    party->starts[party->station_count] = (int16_t)party->size;
    party->is_regular = !has_own_way(&sharding->teamwork) || are_cut_alike(party, sharding, axes);
    return member;
}
