/* The members of one group of devices, and how the ranks divide them. */
#ifndef WF_ENGINE_PARTY_H
#define WF_ENGINE_PARTY_H

#include "src/shard/mesh.h"

/* Some neighbours, of members or devices. */
typedef struct {
    int first;
    int count;
} wf_span;

static inline bool wf_span_has(wf_span span, int index)
{
    return index >= span.first && index < span.first + span.count;
}

/* An engine's devices, team after team, are dealt in stripes to as many ranks, or fewer. */
typedef struct {
    int devices;
    int ranks;
} wf_deal;

wf_span wf_devices_of_rank(wf_deal deal, int rank);
int wf_rank_of_device(wf_deal deal, int device);

/* The members that one rank has are neighbours, and are called a station. */
typedef struct {
    wf_deal deal;
    int size;
    int station_count;
    /* All groups of its team sum in one order: by the fixed tree, or as the ranks cut them alike.
     */
    bool is_regular;
    int16_t devices[WF_MAX_DEVICES];    /* by member */
    int16_t stations[WF_MAX_DEVICES];   /* likewise */
    int16_t starts[WF_MAX_DEVICES + 1]; /* the first member of each station, then the size */
} wf_party;

/* Fills in the group along these axes that has the device. Returns the device's member number. */
int wf_find_party(wf_party *party, const wf_sharding *sharding, wf_axes axes, wf_deal deal,
                  int device);

static inline wf_span wf_station_members(const wf_party *party, int station)
{
    return (wf_span){party->starts[station], party->starts[station + 1] - party->starts[station]};
}

static inline int wf_station_rank(const wf_party *party, int station)
{
    return wf_rank_of_device(party->deal, party->devices[party->starts[station]]);
}

#endif
