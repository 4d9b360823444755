/* Sending and receiving, such that a failure leaves no buffer in flight. */
#include <assert.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/engine/ranks/state.h"

enum { PIECES_ON_STACK = 4096, POLLS_PER_LISTEN = 8 };

typedef struct {
    wf_transfer transfer;
    int peer;
    int expected; /* bytes, or WF_ANY for a send */
} piece;

/* Receives come first. Those before `ended` are over. */
typedef struct {
    wf_ranks *ranks;
    piece *pieces;
    int64_t count;
    int64_t ended;
} flight;

static int64_t count_pieces(const wf_ranks *ranks, const wf_message *messages, int count)
{
    int64_t pieces = 0;
    for (int i = 0; i < count; i++)
        pieces += wf_max_i64(wf_divide_up(messages[i].bytes, ranks->transport.piece_bytes), 1);
    return pieces;
}

static void launch(flight *f, const wf_message *message, bool sends)
{
    const wf_transport *t = &f->ranks->transport;
    assert(message->peer >= 0 && message->peer < wf_ranks_count(f->ranks));
    assert(message->peer != t->index && message->channel >= 0 && message->channel < WF_CHANNELS);
    wf_peer *peer = &f->ranks->peers[message->peer];
    int64_t done = 0;
    do {
        const wf_envelope envelope = {message->peer, message->channel + 1,
                                      (int)wf_min_i64(message->bytes - done, t->piece_bytes)};
        void *data = done > 0 ? (char *)message->data + done : message->data;
        f->pieces[f->count++] =
            sends ? (piece){t->send(t->link, envelope, data), message->peer, WF_ANY}
                  : (piece){t->receive(t->link, envelope, data), message->peer, envelope.bytes};
        wf_ledger_add(sends ? &peer->sent : &peer->received, envelope);
        done += envelope.bytes;
    } while (done < message->bytes);
}

/* Returns whether all pieces have ended. A test of one moves all of them along. */
static bool advance(flight *f, wf_patience *patience)
{
    const wf_transport *t = &f->ranks->transport;
    for (; f->ended < f->count; f->ended++) {
        piece *p = &f->pieces[f->ended];
        const wf_transfer_state state = t->test(t->link, &p->transfer, p->expected);
        if (state == WF_TRANSFER_PENDING)
            return false;
        if (state == WF_TRANSFER_CANCELLED)
            f->ranks->peers[p->peer].received.count--;
        if (state == WF_TRANSFER_MISFIT)
            wf_raise_mismatch(f->ranks, p->peer);
        *patience = (wf_patience){0};
    }
    return true;
}

/* Notes are heeded only after another look at the pieces, so that what a rank sent before it failed
 * is delivered, and ranks that would fail alike get to do so. */
static bool await(flight *f)
{
    wf_patience patience = {0};
    while (!advance(f, &patience) && f->ranks->outcome == WF_WELL) {
        const bool listens = patience.began > 0 || patience.polls % POLLS_PER_LISTEN == 1;
        if (listens)
            wf_heed_notes(f->ranks);
        wf_bide_unlocked(f->ranks, &patience);
        if (listens)
            wf_take_notes(f->ranks);
    }
    return f->ranks->outcome == WF_WELL;
}

/* A send cannot be cancelled. It ends when its peer hears of the failure, and drains as this does.
 */
static void recall(flight *f)
{
    const wf_transport *t = &f->ranks->transport;
    for (int64_t i = f->ended; i < f->count && f->pieces[i].expected != WF_ANY; i++)
        t->cancel(t->link, &f->pieces[i].transfer);
    wf_patience patience = {0};
    while (!advance(f, &patience)) {
        wf_drain(f->ranks, wf_ranks_count(f->ranks));
        wf_bide_unlocked(f->ranks, &patience);
    }
}

bool wf_ranks_exchange(wf_ranks *ranks, const wf_message *sends, int send_count,
                       const wf_message *receives, int receive_count, wf_error *err)
{
    assert(ranks || send_count + receive_count == 0);
    if (!ranks)
        return true;
    piece few[PIECES_ON_STACK];
    const int64_t count =
        count_pieces(ranks, sends, send_count) + count_pieces(ranks, receives, receive_count);
    flight f = {ranks, count <= PIECES_ON_STACK ? few : wf_alloc_array(count, sizeof *few, err)};
    if (!f.pieces)
        return false;
    pthread_mutex_lock(&ranks->lock);
    for (int i = 0; ranks->outcome == WF_WELL && i < receive_count; i++)
        launch(&f, &receives[i], false);
    for (int i = 0; ranks->outcome == WF_WELL && i < send_count; i++)
        launch(&f, &sends[i], true);
    const bool ok = await(&f);
    if (!ok) {
        recall(&f);
        *err = ranks->error;
    }
    pthread_mutex_unlock(&ranks->lock);
    if (f.pieces != few)
        free(f.pieces);
    return ok;
}

bool wf_ranks_poll(wf_ranks *ranks, wf_error *err)
{
    if (!ranks)
        return true;
    pthread_mutex_lock(&ranks->lock);
    wf_take_notes(ranks);
    wf_heed_notes(ranks);
    const bool ok = ranks->outcome == WF_WELL;
    if (!ok)
        *err = ranks->error;
    pthread_mutex_unlock(&ranks->lock);
    return ok;
}

void wf_ranks_abandon(wf_ranks *ranks)
{
    if (!ranks)
        return;
    pthread_mutex_lock(&ranks->lock);
    wf_raise(ranks, &(wf_error){WF_FAILED, "this rank has given up"});
    pthread_mutex_unlock(&ranks->lock);
}
