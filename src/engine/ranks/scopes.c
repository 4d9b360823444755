/* Scopes, and the agreement at the end of each.
 *
 * A rank sends one closing note in a round, whatever its depth, so notes cannot pair up wrongly.
 * The round settles the outermost scope that any note ends. Ranks that were deeper then unwind to
 * that scope without another message. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "src/engine/ranks/state.h"

#define LONGEST_GAP_SECONDS 0.05

int wf_ranks_count(const wf_ranks *ranks)
{
    return ranks ? ranks->widths[ranks->depth] : 1;
}

int wf_ranks_index(const wf_ranks *ranks)
{
    return ranks ? ranks->transport.index : 0;
}

bool wf_ranks_begin_among(wf_ranks *ranks, int count)
{
    assert(count >= 1 && count <= wf_ranks_count(ranks));
    if (wf_ranks_index(ranks) >= count)
        return false;
    if (ranks) {
        assert(ranks->depth < WF_MOST_SCOPES);
        ranks->widths[++ranks->depth] = count;
    }
    return true;
}

void wf_ranks_begin(wf_ranks *ranks)
{
    wf_ranks_begin_among(ranks, wf_ranks_count(ranks));
}

static const wf_note *note_of(const wf_ranks *ranks, int rank)
{
    return &ranks->peers[rank].news->note;
}

static void write_own_note(wf_ranks *ranks, bool ok, const wf_error *err)
{
    if (!ok) {
        ranks->error = *err;
        if (ranks->outcome != WF_TOLD)
            ranks->outcome = err->status == WF_INTERRUPTED ? WF_WAS_INTERRUPTED : WF_HAS_FAILED;
    }
    wf_news *own = ranks->peers[ranks->transport.index].news;
    own->has_closed = true;
    own->has_failed = ranks->outcome != WF_WELL;
    own->note = (wf_note){ranks->depth, ranks->outcome};
    if (own->has_failed)
        own->note.error = ranks->error;
    own->note.is_attributed = wf_starts_with(ranks->settled.message, "rank ") &&
                              strstr(own->note.error.message, ranks->settled.message);
    for (int i = 0; i < wf_ranks_count(ranks); i++)
        own->note.balance += ranks->peers[i].sent.count - ranks->peers[i].received.count;
}

static void send_closings(wf_ranks *ranks, int first, int end)
{
    for (int i = first; i < end; i++) {
        wf_peer *peer = &ranks->peers[i];
        if (i == ranks->transport.index)
            continue;
        peer->closing = *note_of(ranks, ranks->transport.index);
        peer->closing.sent = peer->sent;
        peer->closing.received = peer->received;
        wf_send_note(ranks, i, &peer->closing);
    }
}

static bool have_all_closed(wf_ranks *ranks, int width)
{
    wf_take_notes(ranks);
    bool closed = true;
    bool failed = false;
    for (int i = 0; i < width; i++) {
        closed = closed && ranks->peers[i].news->has_closed;
        failed = failed || ranks->peers[i].news->has_failed;
    }
    if (failed) /* A rank cannot close while its sends wait. */
        wf_drain(ranks, width);
    return closed;
}

static bool is_all_quiet(wf_ranks *ranks, int width)
{
    return wf_drain(ranks, width) && wf_notes_have_left(ranks, width);
}

/* False once it has used up the seconds that are `left`. A long gap between two looks counts for
 * little: this process was suspended or starved then, and the others may have been too. */
static bool wait_until(wf_ranks *ranks, bool (*holds)(wf_ranks *, int), int width, double *left)
{
    wf_patience patience = {0};
    for (double looked = wf_seconds(); !holds(ranks, width); wf_bide(ranks, &patience)) {
        const double now = wf_seconds();
        *left -= fmin(now - looked, LONGEST_GAP_SECONDS);
        looked = now;
        if (*left < 0)
            return false;
    }
    return true;
}

static int outermost_depth(const wf_ranks *ranks, int width)
{
    int depth = ranks->depth;
    for (int i = 0; i < width; i++)
        depth = note_of(ranks, i)->depth < depth ? note_of(ranks, i)->depth : depth;
    return depth;
}

static bool are_in_step(const wf_ranks *ranks, int width)
{
    int64_t balance = 0;
    for (int i = 0; i < width; i++) {
        if (note_of(ranks, i)->depth != note_of(ranks, 0)->depth)
            return false;
        balance += note_of(ranks, i)->balance;
    }
    return balance == 0;
}

/* From the notes alone, so that all ranks judge alike. */
static bool judge(const wf_ranks *ranks, int width, wf_error *err)
{
    int first = 0;
    bool alike = true;
    for (int i = 1; i < width; i++) {
        first = note_of(ranks, i)->outcome > note_of(ranks, first)->outcome ? i : first;
        alike = alike &&
                strcmp(note_of(ranks, i)->error.message, note_of(ranks, 0)->error.message) == 0;
    }
    const wf_note *note = note_of(ranks, first);
    if (note->outcome == WF_WELL)
        return are_in_step(ranks, width) ||
               wf_fail(err, "the ranks are out of step: they did not make the same calls; "
                            "this is a fault in weft");
    *err = note->error;
    if (first > 0 && !alike && !note->is_attributed)
        wf_error_prefix(err, "rank %d (on %s)", first, wf_ranks_place(ranks, first).host);
    return false;
}

static void start_next_round(wf_ranks *ranks, int width)
{
    for (wf_peer *peer = ranks->peers; peer < ranks->peers + width; peer++) {
        peer->sent = peer->received = (wf_ledger){0};
        peer->news[0] = peer->news[1];
        peer->news[1].has_failed = peer->news[1].has_closed = false;
    }
}

/* Ends the round, and sets `failed_scope` if it failed. False only if the time ran out. A note
 * from an outer scope may bring in ranks that have no part in this one. */
static bool close_round(wf_ranks *ranks, double *left)
{
    int width = 0;
    int depth = ranks->depth;
    while (width < ranks->widths[depth]) {
        send_closings(ranks, width, ranks->widths[depth]);
        width = ranks->widths[depth];
        if (!wait_until(ranks, have_all_closed, width, left))
            return false;
        depth = outermost_depth(ranks, width);
    }
    if (!wait_until(ranks, is_all_quiet, width, left))
        return false;
    if (!judge(ranks, width, &ranks->error)) {
        ranks->outcome = WF_TOLD;
        ranks->failed_scope = depth;
        ranks->settled = ranks->error;
        wf_finish_sums(ranks, width);
    }
    start_next_round(ranks, width);
    return true;
}

/* No other thread uses the ranks now, so nothing here takes the lock. */
static bool end_scope(wf_ranks *ranks, bool *ok, wf_error *err, double *left)
{
    if (ranks->failed_scope == WF_NO_SCOPE) {
        write_own_note(ranks, *ok, err);
        if (!close_round(ranks, left))
            return false;
    }
    *ok = ranks->failed_scope == WF_NO_SCOPE;
    if (!*ok)
        *err = ranks->settled;
    if (ranks->failed_scope == ranks->depth) {
        ranks->failed_scope = WF_NO_SCOPE;
        ranks->outcome = WF_WELL;
    }
    return true;
}

bool wf_ranks_agree(wf_ranks *ranks, bool ok, wf_error *err)
{
    if (!ranks)
        return ok;
    assert(ranks->depth > 0);
    end_scope(ranks, &ok, err, &(double){INFINITY});
    ranks->depth--;
    return ok;
}

/* The first round fails whatever the others are doing, up to depth 0, which only this ends. The
 * second shows that they have all come here. */
bool wf_part(wf_ranks *ranks, double seconds)
{
    wf_error err = {WF_FAILED, "this process has left the job"};
    bool ok = false;
    ranks->depth = 0;
    if (ranks->failed_scope > 0) {
        ranks->failed_scope = WF_NO_SCOPE;
        ranks->outcome = WF_WELL;
    }
    if (!end_scope(ranks, &ok, &err, &seconds))
        return false;
    ok = true;
    return end_scope(ranks, &ok, &err, &seconds) && ok;
}
