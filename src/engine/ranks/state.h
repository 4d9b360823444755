/* The inside of wf_ranks, for the files of this folder.
 *
 * Time is cut into rounds. A round ends when each rank has sent each other one a closing note, from
 * wf_ranks_agree. Notes travel under a tag of their own, and every wait listens for them. */
#ifndef WF_ENGINE_RANKS_STATE_H
#define WF_ENGINE_RANKS_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "src/engine/ranks/transport.h"

enum { WF_NOTE_TAG = 0, WF_MOST_SCOPES = 32, WF_NO_SCOPE = -1 };

/* The messages of this round in one direction between two ranks. */
typedef struct {
    int64_t count;
    uint64_t checksum; /* of their tags and sizes */
} wf_ledger;

/* In rising order of its claim to be the error that all report. */
typedef enum { WF_WELL, WF_TOLD, WF_WAS_INTERRUPTED, WF_HAS_FAILED } wf_outcome;

/* A note is sent up to the end of its message. A notice of failure is only its depth. */
typedef struct {
    int depth; /* of the scope that it ends */
    wf_outcome outcome;
    wf_ledger sent; /* to the rank that gets the note */
    wf_ledger received;
    int64_t balance;    /* messages sent less those received, with all ranks of the scope */
    bool is_attributed; /* the error comes from an inner scope, and names its rank already */
    wf_error error;
} wf_note;

/* What a peer has said in one round. */
typedef struct {
    bool has_failed;
    bool has_closed;
    wf_note note;
} wf_news;

typedef struct {
    wf_ledger sent;
    wf_ledger received; /* with receives that are still waiting */
    wf_news news[2];    /* it may be a round ahead */
    wf_note closing;    /* this rank's, to it */
    wf_transfer notes[2];
    int notes_in_flight;
    wf_rank_place place;
} wf_peer;

struct wf_ranks {
    wf_transport transport;
    pthread_mutex_t lock; /* over the transport, the peers and the outcome */
    wf_peer *peers;       /* by rank, with this one */
    void *bin;            /* room for one piece that is thrown away */
    wf_circle *circles;
    char kernel_set[24];
    wf_link link;
    bool outnumbered; /* its cores have more ranks than that */
    atomic_bool crowded;

    int depth;                      /* 0 outside all scopes */
    int widths[WF_MOST_SCOPES + 1]; /* the ranks that take part, by depth */
    wf_outcome outcome;             /* of this round so far */
    wf_error error;                 /* why it is not WF_WELL */
    int notice;                     /* in flight */
    int failed_scope; /* the depth of an outer scope whose failure is settled, or WF_NO_SCOPE */
    wf_error settled; /* the latest error that all agreed on */
};

/* How long a wait has lasted. Start from {0}. */
typedef struct {
    int64_t polls;
    double began;
} wf_patience;

/* notes.c. All but the first need the lock. */

/* Between two polls: spins, yields or sleeps, the longer the wait the more. */
void wf_bide(const wf_ranks *ranks, wf_patience *patience);
/* The same, letting go of the lock meanwhile. */
void wf_bide_unlocked(wf_ranks *ranks, wf_patience *patience);
void wf_ledger_add(wf_ledger *ledger, wf_envelope envelope);
/* NULL sends a notice. */
void wf_send_note(wf_ranks *ranks, int peer, const wf_note *note);
/* Whether the transport has done with the notes to the first `width` ranks. */
bool wf_notes_have_left(wf_ranks *ranks, int width);
/* Fails the round because of `error`, and tells the others, unless it has failed already. */
void wf_raise(wf_ranks *ranks, const wf_error *error);
void wf_raise_mismatch(wf_ranks *ranks, int peer);
/* Takes the notes that have come. */
void wf_take_notes(wf_ranks *ranks);
/* Fails the round if they show that a wait might never end. A rank that failed in a deeper scope
 * has done its part in this one, so its notice waits until this rank is there too. */
void wf_heed_notes(wf_ranks *ranks);
/* In a round that has failed: throws away what the first `width` ranks have sent in it, so that
 * their sends end. Returns whether all of them have closed it, and nothing is left. */
bool wf_drain(wf_ranks *ranks, int width);

/* circles.c */

/* Once a failed round of the first `width` ranks is quiet: ends the sums that some have started. */
void wf_finish_sums(wf_ranks *ranks, int width);
void wf_close_circles(wf_ranks *ranks);

/* scopes.c */

/* Ends all rounds for good. False if some rank did not within the time. */
bool wf_part(wf_ranks *ranks, double seconds);

#endif
