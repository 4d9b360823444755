/* The transport's own sums, among the ranks of a circle.
 *
 * Such a sum cannot be cancelled, and ends only if every member starts it. So the members meet
 * first, each with its sum ready. If any gets past the meeting, all have come to it; and if the
 * round then fails, those that the failure stopped start their sums once it has closed. */
#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/engine/ranks/state.h"

struct wf_circle {
    wf_circle *next; /* in an order that all ranks share, so that none waits for another in turn */
    int channel;
    int count;
    int own;           /* this rank's position */
    void *handle;      /* NULL until it is open */
    wf_native_sum sum; /* the latest that this rank has come to */
    int64_t started;   /* how many so far */
    bool is_in_flight;
    wf_transfer transfer;
    int members[];
};

static int compare(const wf_circle *circle, int channel, const int *members, int count)
{
    if (circle->channel != channel)
        return circle->channel - channel;
    if (circle->count != count)
        return circle->count - count;
    return memcmp(circle->members, members, (size_t)count * sizeof *members);
}

wf_circle *wf_ranks_circle(wf_ranks *ranks, int channel, const int *members, int count,
                           wf_error *err)
{
    wf_circle **link = &ranks->circles;
    while (*link && compare(*link, channel, members, count) < 0)
        link = &(*link)->next;
    if (*link && compare(*link, channel, members, count) == 0)
        return *link;
    wf_circle *circle = wf_alloc_array(1, sizeof *circle + (size_t)count * sizeof *members, err);
    if (!circle)
        return NULL;
    *circle = (wf_circle){*link, channel, count};
    for (int i = 0; i < count; i++) {
        circle->members[i] = members[i];
        circle->own += members[i] < wf_ranks_index(ranks);
    }
    *link = circle;
    return circle;
}

void wf_ranks_open_circles(wf_ranks *ranks, bool wanted)
{
    if (!ranks)
        return;
    const wf_transport *t = &ranks->transport;
    for (wf_circle **link = &ranks->circles; *link;) {
        wf_circle *circle = *link;
        if (wanted && !circle->handle)
            circle->handle =
                t->open_circle(t->link, circle->channel, circle->members, circle->count);
        if (circle->handle) {
            link = &circle->next;
        } else {
            *link = circle->next;
            free(circle);
        }
    }
}

void wf_close_circles(wf_ranks *ranks)
{
    while (ranks->circles) {
        wf_circle *circle = ranks->circles;
        ranks->circles = circle->next;
        ranks->transport.close_circle(circle->handle);
        free(circle);
    }
}

static int member_after(const wf_circle *circle, int gap)
{
    return circle->members[(circle->own + circle->count + gap) % circle->count];
}

static void start_sum(const wf_ranks *ranks, wf_circle *circle)
{
    circle->transfer = ranks->transport.sum(circle->handle, &circle->sum);
    circle->started++;
    circle->is_in_flight = true;
}

static bool has_ended(const wf_ranks *ranks, wf_transfer *transfer, int bytes)
{
    const wf_transport *t = &ranks->transport;
    return t->test(t->link, transfer, bytes) != WF_TRANSFER_PENDING;
}

static bool await_sum(wf_ranks *ranks, wf_circle *circle)
{
    wf_patience patience = {0};
    while (!has_ended(ranks, &circle->transfer, WF_ANY)) {
        wf_heed_notes(ranks);
        if (ranks->outcome != WF_WELL)
            return false;
        wf_bide_unlocked(ranks, &patience);
        wf_take_notes(ranks);
    }
    circle->is_in_flight = false;
    return true;
}

bool wf_ranks_sum(wf_ranks *ranks, wf_circle *circle, const wf_native_sum *sum, wf_error *err)
{
    circle->sum = *sum;
    for (int gap = 1; gap < circle->count; gap *= 2) {
        const wf_message to = {member_after(circle, gap), circle->channel};
        const wf_message from = {member_after(circle, -gap), circle->channel};
        if (!wf_ranks_exchange(ranks, &to, 1, &from, 1, err))
            return false;
    }
    pthread_mutex_lock(&ranks->lock);
    start_sum(ranks, circle);
    const bool ok = await_sum(ranks, circle);
    if (!ok)
        *err = ranks->error;
    pthread_mutex_unlock(&ranks->lock);
    return ok;
}

static void wait_for(const wf_ranks *ranks, wf_transfer *transfer, int bytes)
{
    wf_patience patience = {0};
    while (!has_ended(ranks, transfer, bytes))
        wf_bide(ranks, &patience);
}

/* The most sums that any member has started. These messages belong to no round. */
static int64_t most_started(const wf_ranks *ranks, const wf_circle *circle)
{
    const wf_transport *t = &ranks->transport;
    int64_t most = circle->started;
    for (int gap = 1; gap < circle->count; gap *= 2) {
        int64_t heard = 0;
        wf_envelope envelope = {member_after(circle, -gap), circle->channel + 1, sizeof heard};
        wf_transfer receiving = t->receive(t->link, envelope, &heard);
        envelope.peer = member_after(circle, gap);
        wf_transfer sending = t->send(t->link, envelope, &most);
        wait_for(ranks, &receiving, sizeof heard);
        wait_for(ranks, &sending, WF_ANY);
        most = wf_max_i64(most, heard);
    }
    return most;
}

void wf_finish_sums(wf_ranks *ranks, int width)
{
    for (wf_circle *circle = ranks->circles; circle; circle = circle->next) {
        if (!circle->handle || circle->members[circle->count - 1] >= width)
            continue;
        if (most_started(ranks, circle) > circle->started)
            start_sum(ranks, circle);
        if (circle->is_in_flight)
            wait_for(ranks, &circle->transfer, WF_ANY);
        circle->is_in_flight = false;
    }
}
