/* What all ranks do together outside drivers. */
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/engine/ranks.h"

enum { MERGED_BYTES = 1 << 20 }; /* at a time */

static bool send_to(wf_ranks *ranks, int peer, void *data, int64_t bytes, wf_error *err)
{
    return wf_ranks_exchange(ranks, &(wf_message){peer, WF_HOST_CHANNEL, data, bytes}, 1, NULL, 0,
                             err);
}

static bool receive_from(wf_ranks *ranks, int peer, void *data, int64_t bytes, wf_error *err)
{
    return wf_ranks_exchange(ranks, NULL, 0, &(wf_message){peer, WF_HOST_CHANNEL, data, bytes}, 1,
                             err);
}

/* Down a binomial tree: the number of ranks that have the data doubles at each turn. */
bool wf_ranks_broadcast(wf_ranks *ranks, int root, void *data, int64_t bytes, wf_error *err)
{
    const int count = wf_ranks_count(ranks);
    const int own = (wf_ranks_index(ranks) - root + count) % count;
    bool ok = true;
    for (int have = 1; ok && have < count; have *= 2) {
        if (own < have && own + have < count)
            ok = send_to(ranks, (root + own + have) % count, data, bytes, err);
        else if (own >= have && own < 2 * have)
            ok = receive_from(ranks, (root + own - have) % count, data, bytes, err);
    }
    return ok;
}

static bool merge_to_first(wf_ranks *ranks, unsigned char *restrict data,
                           unsigned char *restrict other, int64_t bytes, wf_error *err)
{
    const int own = wf_ranks_index(ranks);
    for (int gap = 1; gap < wf_ranks_count(ranks); gap *= 2) {
        if (own & gap)
            return send_to(ranks, own - gap, data, bytes, err);
        if (own + gap >= wf_ranks_count(ranks))
            continue;
        if (!receive_from(ranks, own + gap, other, bytes, err))
            return false;
        for (int64_t i = 0; i < bytes; i++)
            data[i] |= other[i];
    }
    return true;
}

bool wf_ranks_merge(wf_ranks *ranks, void *data, int64_t bytes, wf_error *err)
{
    if (wf_ranks_count(ranks) == 1)
        return true;
    unsigned char *other = wf_alloc_array(wf_min_i64(bytes, MERGED_BYTES), 1, err);
    bool ok = other != NULL;
    for (int64_t done = 0; ok && done < bytes; done += MERGED_BYTES)
        ok = merge_to_first(ranks, (unsigned char *)data + done, other,
                            wf_min_i64(bytes - done, MERGED_BYTES), err);
    free(other);
    return ok && wf_ranks_broadcast(ranks, 0, data, bytes, err);
}

bool wf_ranks_gather(wf_ranks *ranks, void *all, int64_t bytes, wf_error *err)
{
    const int others = wf_ranks_count(ranks) - 1;
    const int own = wf_ranks_index(ranks);
    if (others == 0)
        return true;
    wf_message *messages = wf_alloc_array(2 * (int64_t)others, sizeof *messages, err);
    for (int i = 0; messages && i < others; i++) {
        const int peer = i + (i >= own);
        messages[i] = (wf_message){peer, WF_HOST_CHANNEL, (char *)all + own * bytes, bytes};
        messages[others + i] =
            (wf_message){peer, WF_HOST_CHANNEL, (char *)all + peer * bytes, bytes};
    }
    const bool ok =
        messages && wf_ranks_exchange(ranks, messages, others, messages + others, others, err);
    free(messages);
    return ok;
}

/* The scope lets all finish the gathering, so that all then find the same. */
bool wf_ranks_compare(wf_ranks *ranks, uint64_t digest, const char *what, wf_error *err)
{
    if (wf_ranks_count(ranks) == 1)
        return true;
    wf_ranks_begin(ranks);
    uint64_t *digests = wf_alloc_array(wf_ranks_count(ranks), sizeof *digests, err);
    if (digests)
        digests[wf_ranks_index(ranks)] = digest;
    bool ok = digests && wf_ranks_gather(ranks, digests, sizeof digest, err);
    ok = wf_ranks_agree(ranks, ok, err) && ok;
    for (int i = 1; ok && i < wf_ranks_count(ranks); i++)
        if (digests[i] != digests[0])
            ok = wf_fail(err, "rank %d (on %s) and rank 0 differ in %s", i,
                         wf_ranks_place(ranks, i).host, what);
    free(digests);
    return ok;
}
