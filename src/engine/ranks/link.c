/* Timing the way between the first rank and the last, which is the likeliest to be far. */
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/engine/ranks/state.h"

enum { SHORT_TRIPS = 12, LONG_TRIPS = 3, LONG_BYTES = 1 << 19 };

/* Sets the least time that so many bytes take to go there, and an empty answer to come back. */
static bool time_trips(wf_ranks *ranks, void *data, int64_t bytes, int trips, double *least,
                       wf_error *err)
{
    const bool asks = wf_ranks_index(ranks) == 0;
    const int peer = asks ? wf_ranks_count(ranks) - 1 : 0;
    const wf_message question = {peer, WF_HOST_CHANNEL, data, bytes};
    const wf_message answer = {peer, WF_HOST_CHANNEL, data, 0};
    *least = INFINITY;
    for (int i = 0; i < trips; i++) {
        const double began = wf_seconds();
        if (!wf_ranks_exchange(ranks, &question, asks, &question, !asks, err) ||
            !wf_ranks_exchange(ranks, &answer, !asks, &answer, asks, err))
            return false;
        *least = fmin(*least, wf_seconds() - began);
    }
    return true;
}

static bool measure(wf_ranks *ranks, wf_error *err)
{
    void *data = wf_alloc_array(LONG_BYTES, 1, err);
    double empty = 0;
    double full = 0;
    const bool ok = data && time_trips(ranks, data, 0, SHORT_TRIPS, &empty, err) &&
                    time_trips(ranks, data, LONG_BYTES, LONG_TRIPS, &full, err);
    if (ok)
        ranks->link = (wf_link){empty / 2, LONG_BYTES / fmax(full - empty, full / 4)};
    free(data);
    return ok;
}

bool wf_ranks_measure_link(wf_ranks *ranks, wf_error *err)
{
    const int index = wf_ranks_index(ranks);
    const bool takes_part = index == 0 || index == wf_ranks_count(ranks) - 1;
    wf_ranks_begin(ranks);
    return wf_ranks_agree(ranks, !takes_part || measure(ranks, err), err);
}

wf_link wf_ranks_link(const wf_ranks *ranks)
{
    return ranks ? ranks->link : (wf_link){0};
}
