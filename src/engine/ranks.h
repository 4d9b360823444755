/* Ranks: the processes of one job, and the messages between them. NULL is this process alone, and
 * every function accepts it.
 *
 * Ranks work in scopes, which nest. All of them open a scope with wf_ranks_begin, and all must end
 * it with wf_ranks_agree, on every path:
 *
 *     wf_ranks_begin(ranks);
 *     const bool ok = read_data(..., err) && wf_engine_run(..., err);
 *     return wf_ranks_agree(ranks, ok, err);
 *
 * After a failure of its own, or of a wait, a rank goes straight to the end of its scope. Only
 * after a failure that wf_ranks_agree gave may it go on to other work with the rest, such as a
 * checkpoint. If some rank had failed in an outer scope, that work and every scope fail at once,
 * until the outer one ends.
 *
 * Any thread may call wf_ranks_exchange, wf_ranks_poll, wf_ranks_abandon and those that only ask.
 * The others are for one thread, while no other uses the ranks. */
#ifndef WF_ENGINE_RANKS_H
#define WF_ENGINE_RANKS_H

#include <stdint.h>

#include "src/base/dtype.h"

typedef struct wf_ranks wf_ranks;

/* Starting and ending */

/* Joins the job if mpirun or srun started this process as one of several, and otherwise sets
 * `ranks` to NULL. The ranks check that they are one version of weft, and each selects the best
 * kernel set that all have, no better than its active one. Call it once, before any kernel runs. */
bool wf_ranks_start(wf_ranks **ranks, wf_error *err);
/* Which of several the launcher says this process is, or 0. Ask before wf_ranks_start. */
int wf_ranks_launched_index(void);
/* Leaves the job, and frees the ranks. Whatever the others still do with them fails. It waits ten
 * seconds at most for them to leave too; if they do not, the launcher ends them when this exits. */
void wf_ranks_end(wf_ranks *ranks);

/* Asking */

/* Those that take part in the present scope. */
int wf_ranks_count(const wf_ranks *ranks);
int wf_ranks_index(const wf_ranks *ranks);

typedef struct {
    char host[72];
    int allowed_cores; /* that it may run on */
    int host_cores;    /* that its host has */
    int cores;         /* its share of those allowed, as ranks may have some in common; 1 or more */
    int neighbours;    /* the ranks on its host, with itself */
    int64_t host_bytes; /* of physical memory */
} wf_rank_place;

wf_rank_place wf_ranks_place(const wf_ranks *ranks, int rank);

/* The way between the first rank and the last, as wf_ranks_start found it; else {0}. */
typedef struct {
    double latency;   /* seconds */
    double bandwidth; /* bytes a second */
} wf_link;

wf_link wf_ranks_link(const wf_ranks *ranks);

/* Scopes */

void wf_ranks_begin(wf_ranks *ranks);
/* Opens a scope in which there are only the first `count` ranks. False on the others, which have
 * opened none and skip it; they learn its outcome from the scope around it. */
bool wf_ranks_begin_among(wf_ranks *ranks, int count);
/* Ends a scope. True on all ranks if all were `ok`. Otherwise all get one error with its status:
 * that of the lowest rank that failed by itself, an interrupt only if there is no other. Unless it
 * is rank 0's, it begins "rank 1 (on HOST): ". No message is then in flight, and the ranks are
 * usable. */
bool wf_ranks_agree(wf_ranks *ranks, bool ok, wf_error *err);
/* Makes every rank's waits in this scope fail, ahead of this rank's wf_ranks_agree. */
void wf_ranks_abandon(wf_ranks *ranks);
/* False if a rank is known to have failed. For long work that never waits. */
bool wf_ranks_poll(wf_ranks *ranks, wf_error *err);

/* Messages. Each function waits, and fails if any rank does. */

enum {
    WF_HOST_CHANNEL, /* for code outside drivers; the engine's groups have the rest */
    WF_CHANNELS = 1 << 17,
};

/* Messages from one rank to another on one channel arrive in the order in which they were sent.
 * Both sides give the same size, which may be 0 or any other. A send only reads its data. */
typedef struct {
    int peer; /* another rank */
    int channel;
    void *data;
    int64_t bytes;
} wf_message;

/* Starts them all, and waits for them all. Even after a failure, none of the buffers is in use once
 * it returns. Threads that call it at the same time must use different channels. */
bool wf_ranks_exchange(wf_ranks *ranks, const wf_message *sends, int send_count,
                       const wf_message *receives, int receive_count, wf_error *err);

/* All ranks call these, with the same sizes. */

bool wf_ranks_broadcast(wf_ranks *ranks, int root, void *data, int64_t bytes, wf_error *err);
/* Each gets the bitwise or of all. For an array whose parts different ranks wrote, and which is
 * zero elsewhere, or the same on all. */
bool wf_ranks_merge(wf_ranks *ranks, void *data, int64_t bytes, wf_error *err);
/* `all` has an item of `bytes` for each rank, of which this one has filled in its own. */
bool wf_ranks_gather(wf_ranks *ranks, void *all, int64_t bytes, wf_error *err);
/* Fails on all unless all have the same digest: "rank 2 (on HOST) and rank 0 differ in <what>". */
bool wf_ranks_compare(wf_ranks *ranks, uint64_t digest, const char *what, wf_error *err);

/* MPI's own sums, whose order is its secret */

/* Some ranks that sum together, on one channel. */
typedef struct wf_circle wf_circle;

/* Finds or adds the circle of these ranks, which rise and include this one. The ranks own it. */
wf_circle *wf_ranks_circle(wf_ranks *ranks, int channel, const int *members, int count,
                           wf_error *err);
/* Opens those that are new, or else forgets them. All ranks call it, right after they have agreed
 * on whether all could add theirs. */
void wf_ranks_open_circles(wf_ranks *ranks, bool wanted);

typedef struct {
    wf_dtype dtype; /* a real one */
    int count;
    const void *terms;
    void *totals;
    const int *stripes; /* how many totals each member gets, in turn; NULL if each gets all */
} wf_native_sum;

/* All members call it, from the thread that has the channel. After a failure the arrays may be in
 * use until the scope has ended. */
bool wf_ranks_sum(wf_ranks *ranks, wf_circle *circle, const wf_native_sum *sum, wf_error *err);

/* Says how many threads of this rank will be busy, and returns whether that is more than it has
 * cores for. Waits then give way at once. */
bool wf_ranks_occupy(wf_ranks *ranks, int threads);

#endif
