/* What every wait does between looks at its own messages: it listens for notes, and gives way. */
#include <math.h>
#include <stddef.h>
#include <string.h>
#include <time.h>

#include "src/base/system.h"
#include "src/engine/ranks/state.h"

/* A sleep is a small part of the wait so far, so it adds little to a step, and an idle rank wakes
 * only some hundred times a second. */
#define SLEEP_SHARE (1.0 / 32)
#define LONGEST_SLEEP 2e-3
#define YIELD_SECONDS 20e-3
#define CROWDED_YIELD_SECONDS 0.5e-3

enum { SPINS = 128 };

void wf_bide(const wf_ranks *ranks, wf_patience *patience)
{
    const bool crowded = atomic_load_explicit(&ranks->crowded, memory_order_relaxed);
    if (patience->polls++ < SPINS && !crowded)
        return;
    const double now = wf_seconds();
    if (patience->began == 0)
        patience->began = now;
    const double waited = now - patience->began;
    if (waited < (crowded ? CROWDED_YIELD_SECONDS : YIELD_SECONDS)) {
        sched_yield();
        return;
    }
    const double seconds = fmin(waited * SLEEP_SHARE, LONGEST_SLEEP);
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

void wf_bide_unlocked(wf_ranks *ranks, wf_patience *patience)
{
    pthread_mutex_unlock(&ranks->lock);
    wf_bide(ranks, patience);
    pthread_mutex_lock(&ranks->lock);
}

void wf_ledger_add(wf_ledger *ledger, wf_envelope envelope)
{
    const uint64_t mixed =
        ((uint64_t)envelope.tag << 32 | (uint64_t)envelope.bytes) * UINT64_C(0x9e3779b97f4a7c15);
    ledger->count++;
    ledger->checksum += mixed ^ mixed >> 29;
}

void wf_send_note(wf_ranks *ranks, int peer, const wf_note *note)
{
    const wf_transport *t = &ranks->transport;
    const size_t bytes = note ? offsetof(wf_note, error.message) + strlen(note->error.message) + 1
                              : sizeof ranks->notice;
    wf_peer *to = &ranks->peers[peer];
    to->notes[to->notes_in_flight++] =
        t->send(t->link, (wf_envelope){peer, WF_NOTE_TAG, (int)bytes},
                note ? (const void *)note : &ranks->notice);
}

bool wf_notes_have_left(wf_ranks *ranks, int width)
{
    const wf_transport *t = &ranks->transport;
    for (wf_peer *peer = ranks->peers; peer < ranks->peers + width; peer++)
        for (; peer->notes_in_flight > 0; peer->notes_in_flight--)
            if (t->test(t->link, &peer->notes[peer->notes_in_flight - 1], WF_ANY) ==
                WF_TRANSFER_PENDING)
                return false;
    return true;
}

void wf_raise(wf_ranks *ranks, const wf_error *error)
{
    if (ranks->outcome != WF_WELL)
        return;
    ranks->outcome = WF_HAS_FAILED;
    ranks->error = *error;
    ranks->notice = ranks->depth;
    for (int peer = 0; peer < wf_ranks_count(ranks); peer++)
        if (peer != ranks->transport.index)
            wf_send_note(ranks, peer, NULL);
}

void wf_raise_mismatch(wf_ranks *ranks, int peer)
{
    wf_error error;
    wf_error_set(&error, WF_FAILED,
                 "ranks %d and %d are out of step: one sent what the other did not expect; "
                 "this is a fault in weft",
                 ranks->transport.index, peer);
    wf_raise(ranks, &error);
}

/* The message has come, or its sender is waiting for it to leave, so this is brief. */
static void take(const wf_ranks *ranks, wf_envelope envelope, void *data)
{
    const wf_transport *t = &ranks->transport;
    wf_transfer transfer = t->receive(t->link, envelope, data);
    wf_patience patience = {0};
    while (t->test(t->link, &transfer, envelope.bytes) == WF_TRANSFER_PENDING)
        wf_bide(ranks, &patience);
}

static void take_note(wf_ranks *ranks, wf_envelope envelope)
{
    wf_news *news = ranks->peers[envelope.peer].news;
    news += news->has_closed;
    envelope.bytes =
        envelope.bytes < (int)sizeof news->note ? envelope.bytes : (int)sizeof news->note;
    take(ranks, envelope, &news->note);
    news->has_closed = envelope.bytes > (int)sizeof ranks->notice;
    news->has_failed = !news->has_closed || news->note.outcome != WF_WELL;
}

void wf_take_notes(wf_ranks *ranks)
{
    const wf_transport *t = &ranks->transport;
    const wf_envelope any = {WF_ANY, WF_NOTE_TAG};
    for (wf_envelope found = any; t->probe(t->link, &found); found = any)
        take_note(ranks, found);
}

/* Whether this rank has begun something that a peer, whose ledger is final, has no part in. */
static bool overruns(wf_ledger own, wf_ledger final)
{
    return own.count > final.count || (own.count == final.count && own.checksum != final.checksum);
}

void wf_heed_notes(wf_ranks *ranks)
{
    for (int i = 0; ranks->outcome == WF_WELL && i < wf_ranks_count(ranks); i++) {
        const wf_peer *peer = &ranks->peers[i];
        const wf_news *news = peer->news;
        if (news->has_failed && news->note.depth <= ranks->depth) {
            ranks->outcome = WF_TOLD;
            wf_error_set(&ranks->error, WF_FAILED, "rank %d has failed", i);
        } else if (news->has_closed && !news->has_failed &&
                   (overruns(peer->received, news->note.sent) ||
                    overruns(peer->sent, news->note.received))) {
            wf_raise_mismatch(ranks, i);
        }
    }
}

static bool may_send_more(const wf_peer *peer)
{
    return !peer->news->has_closed || peer->received.count < peer->news->note.sent.count;
}

/* A probe finds a peer's oldest message, so one of the next round is never reached. */
static bool drain_peer(wf_ranks *ranks, int index)
{
    const wf_transport *t = &ranks->transport;
    wf_peer *peer = &ranks->peers[index];
    while (may_send_more(peer)) {
        wf_envelope found = {index, WF_ANY};
        if (!t->probe(t->link, &found))
            return false;
        if (found.tag == WF_NOTE_TAG) {
            take_note(ranks, found);
        } else {
            take(ranks, found, ranks->bin);
            peer->received.count++;
        }
    }
    return true;
}

bool wf_drain(wf_ranks *ranks, int width)
{
    bool drained = true;
    for (int i = 0; i < width; i++)
        if (i != ranks->transport.index && !drain_peer(ranks, i))
            drained = false;
    return drained;
}
