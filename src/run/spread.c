#include "src/run/spread.h"

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/run/run.h"

int wf_cores_of_each_rank(const wf_ranks *ranks)
{
    int64_t least = wf_ranks_place(ranks, 0).cores;
    for (int rank = 1; rank < wf_ranks_count(ranks); rank++)
        least = wf_min_i64(least, wf_ranks_place(ranks, rank).cores);
    return (int)least;
}

static int count_hosts(const wf_ranks *ranks, int used)
{
    int hosts = 0;
    for (int rank = 0; rank < used; rank++) {
        int first = 0;
        while (!wf_same(wf_ranks_place(ranks, first).host, wf_ranks_place(ranks, rank).host))
            first++;
        hosts += first == rank;
    }
    return hosts;
}

static void describe(const wf_ranks *ranks, int devices, int used, const wf_watcher *watcher)
{
    const int each = devices / used;
    const int hosts = count_hosts(ranks, used);
    const wf_phrase share =
        devices % used ? wf_format("%d or %d", each, each + 1) : wf_format("%d", each);
    const wf_phrase where =
        hosts == 1 ? wf_format("%s", wf_ranks_place(ranks, 0).host) : wf_format("%d hosts", hosts);
    wf_watcher_note(watcher, false, "%d devices on %d ranks, %s to a rank, on %s", devices, used,
                    share.text, where.text);
}

static void warn_of_idle_ranks(const wf_ranks *ranks, int devices, const wf_watcher *watcher)
{
    const int count = wf_ranks_count(ranks);
    wf_watcher_note(watcher, true,
                    "the mesh has %d device%s, so %d of the %d ranks %s idle; give a mesh of %d "
                    "devices or more, or start fewer ranks",
                    devices, devices == 1 ? "" : "s", count - devices, count,
                    count - devices == 1 ? "is" : "are", count);
}

/* Of the first such rank, since one launcher has treated all alike. */
static void warn_of_pinning(const wf_ranks *ranks, int devices, int used, const wf_watcher *watcher)
{
    for (int rank = 0; rank < used; rank++) {
        const wf_rank_place place = wf_ranks_place(ranks, rank);
        const int own =
            (int)(wf_stripe_start(devices, used, rank + 1) - wf_stripe_start(devices, used, rank));
        if (place.allowed_cores >= own || place.allowed_cores >= place.host_cores)
            continue;
        wf_watcher_note(watcher, true,
                        "rank %d (on %s) has %d devices, but is pinned to %d of the host's %d "
                        "cores; give mpirun --bind-to none or --map-by slot:PE=%d, or srun "
                        "--cpus-per-task=%d",
                        rank, place.host, own, place.allowed_cores, place.host_cores, own, own);
        return;
    }
}

int wf_spread_devices(const wf_ranks *ranks, const wf_sharding *sharding, const wf_watcher *watcher)
{
    const wf_teamwork *teamwork = &sharding->teamwork;
    const int devices = wf_device_count(sharding);
    const int used = teamwork->local ? 1 : (int)wf_min_i64(wf_ranks_count(ranks), devices);
    if (wf_ranks_count(ranks) == 1 || !watcher)
        return used;
    if (used > 1)
        describe(ranks, devices, used, watcher);
    if (teamwork->local)
        wf_watcher_note(watcher, true,
                        "the strategy %s stays on one of the %d ranks; multi_worker_mirrored uses "
                        "them all",
                        teamwork->strategy, wf_ranks_count(ranks));
    else if (used < wf_ranks_count(ranks))
        warn_of_idle_ranks(ranks, devices, watcher);
    warn_of_pinning(ranks, devices, used, watcher);
    return used;
}
