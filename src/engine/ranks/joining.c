/* Joining a job and leaving it, and what the ranks learn of each other at the start. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/engine/ranks/state.h"
#include "src/kernels/kernels.h"

#define PARTING_SECONDS 10.0

wf_greeting wf_greeting_here(void)
{
    wf_greeting own = {.host_cores = sysconf(_SC_NPROCESSORS_ONLN),
                       .host_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
    snprintf(own.version, sizeof own.version, "%s", wf_version());
    if (gethostname(own.host, sizeof own.host - 1) != 0)
        snprintf(own.host, sizeof own.host, "an unnamed host");
    if (sched_getaffinity(0, sizeof own.allowed, &own.allowed) != 0)
        CPU_SET(0, &own.allowed);
    const wf_kernel_set *const *set = wf_kernel_sets();
    while (*set && *set != wf_kernel_set_active())
        set++;
    for (int i = 0; set[i] && i < WF_COUNT(own.kernel_sets); i++)
        snprintf(own.kernel_sets[i], sizeof *own.kernel_sets, "%s", set[i]->name);
    return own;
}

static bool offers(const wf_greeting *greeting, const char *set)
{
    for (int i = 0; i < WF_COUNT(greeting->kernel_sets); i++)
        if (strcmp(greeting->kernel_sets[i], set) == 0)
            return true;
    return false;
}

static bool choose_kernel_set(wf_ranks *ranks, const wf_greeting *all, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(all->kernel_sets) && all->kernel_sets[i][0]; i++) {
        int rank = 1;
        while (rank < ranks->transport.count && offers(&all[rank], all->kernel_sets[i]))
            rank++;
        if (rank == ranks->transport.count) {
            memcpy(ranks->kernel_set, all->kernel_sets[i], sizeof ranks->kernel_set);
            return true;
        }
    }
    return wf_fail(err, "the ranks have no kernel set in common; run them on one kind of CPU");
}

/* Each core of a host goes to the rank that has fewest so far, among those that may use it. So a
 * rank is left with none if they outnumber their cores. `first` is the host's lowest rank. */
static void share_out_cores(wf_ranks *ranks, const wf_greeting *all, int first)
{
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        wf_rank_place *poorest = NULL;
        for (int i = first; i < ranks->transport.count; i++) {
            wf_rank_place *place = &ranks->peers[i].place;
            if (CPU_ISSET(core, &all[i].allowed) && strcmp(all[i].host, all[first].host) == 0 &&
                (!poorest || place->cores < poorest->cores))
                poorest = place;
        }
        if (poorest)
            poorest->cores++;
    }
}

static void find_places(wf_ranks *ranks, const wf_greeting *all)
{
    const int count = ranks->transport.count;
    for (int i = 0; i < count; i++) {
        wf_rank_place *place = &ranks->peers[i].place;
        memcpy(place->host, all[i].host, sizeof place->host);
        place->allowed_cores = CPU_COUNT(&all[i].allowed);
        place->host_cores = (int)all[i].host_cores;
        place->host_bytes = all[i].host_bytes;
        int first = i;
        for (int other = 0; other < count; other++) {
            const bool is_neighbour = strcmp(all[other].host, place->host) == 0;
            place->neighbours += is_neighbour;
            first = is_neighbour && other < first ? other : first;
        }
        if (first == i)
            share_out_cores(ranks, all, first);
        if (place->cores == 0 && strcmp(place->host, all[ranks->transport.index].host) == 0)
            ranks->outnumbered = true;
        place->cores = place->cores > 0 ? place->cores : 1;
    }
}

static bool compare_versions(const wf_greeting *all, int count, wf_error *err)
{
    for (int i = 1; i < count; i++)
        if (strcmp(all[i].version, all->version) != 0)
            return wf_fail(err,
                           "rank 0 (on %s) is weft %s, but rank %d (on %s) is weft %s; install "
                           "one version on every host",
                           all->host, all->version, i, all[i].host, all[i].version);
    return true;
}

static bool greet(wf_ranks *ranks, const wf_greeting *own, wf_error *err)
{
    wf_ranks_begin(ranks);
    wf_greeting *all = wf_alloc_array(ranks->transport.count, sizeof *all, err);
    if (all)
        all[ranks->transport.index] = *own;
    bool ok = all && wf_ranks_gather(ranks, all, sizeof *all, err);
    ok = wf_ranks_agree(ranks, ok, err) && ok &&
         compare_versions(all, ranks->transport.count, err) && choose_kernel_set(ranks, all, err);
    if (ok)
        find_places(ranks, all);
    free(all);
    return ok;
}

static void free_ranks(wf_ranks *ranks)
{
    pthread_mutex_destroy(&ranks->lock);
    free(ranks->peers);
    free(ranks->bin);
    free(ranks);
}

wf_ranks *wf_ranks_join(const wf_transport *transport, const wf_greeting *own, wf_error *err)
{
    wf_ranks *ranks = wf_alloc_array(1, sizeof *ranks, err);
    if (!ranks)
        return NULL;
    *ranks = (wf_ranks){.transport = *transport,
                        .crowded = true,
                        .widths = {transport->count},
                        .failed_scope = WF_NO_SCOPE};
    pthread_mutex_init(&ranks->lock, NULL);
    ranks->peers = wf_alloc_array(transport->count, sizeof *ranks->peers, err);
    ranks->bin = wf_alloc_array(transport->piece_bytes, 1, err);
    if (!ranks->peers || !ranks->bin) {
        free_ranks(ranks);
        return NULL;
    }
    if (!greet(ranks, own, err)) {
        wf_ranks_end(ranks);
        return NULL;
    }
    wf_ranks_occupy(ranks, 1);
    return ranks;
}

/* MPI_Finalize waits for every rank, so it is called only when all are known to be on their way.
 * Otherwise notes may be in flight, and their memory is kept until the process exits. */
void wf_ranks_end(wf_ranks *ranks)
{
    if (!ranks || !wf_part(ranks, PARTING_SECONDS))
        return;
    wf_close_circles(ranks);
    ranks->transport.close(ranks->transport.link);
    free_ranks(ranks);
}

const char *wf_ranks_kernel_set(const wf_ranks *ranks)
{
    return ranks->kernel_set;
}

wf_rank_place wf_ranks_place(const wf_ranks *ranks, int rank)
{
    if (ranks)
        return ranks->peers[rank].place;
    const wf_greeting own = wf_greeting_here();
    wf_rank_place place = {"", wf_core_count(), (int)own.host_cores, wf_core_count(),
                           1,  own.host_bytes};
    memcpy(place.host, own.host, sizeof place.host);
    return place;
}

bool wf_ranks_occupy(wf_ranks *ranks, int threads)
{
    if (!ranks)
        return threads > 1 && threads > wf_core_count();
    const wf_rank_place *place = &ranks->peers[ranks->transport.index].place;
    const bool crowded = wf_ranks_count(ranks) == 1 ? threads > place->allowed_cores
                                                    : ranks->outnumbered || threads > place->cores;
    atomic_store(&ranks->crowded, crowded);
    return crowded;
}
