/* Ranks that are threads of this process, so that tests of them are quick and sanitized. */
#ifndef WF_TESTS_RANKS_H
#define WF_TESTS_RANKS_H

#include <stdatomic.h>

#include "src/engine/ranks/transport.h"

enum { MOST_TEST_RANKS = 8 };

/* One rank's work. It must not use cmocka's assertions, which are for the test's own thread. */
typedef bool rank_work(wf_ranks *ranks, void *context, wf_error *err);

/* Its assertion: yields the condition, and sets the error if that is false. */
#define rank_checks(condition, err) \
    ((condition) || wf_fail(err, "line %d: %s", __LINE__, #condition))

typedef struct {
    int count;
    int piece_bytes;              /* 0 for 64 KiB */
    const wf_greeting *greetings; /* by rank; NULL for the true ones */
    /* By rank: what wf_interrupt_requested() gives in its threads. All start false. */
    atomic_bool interrupts[MOST_TEST_RANKS];
    wf_error errors[MOST_TEST_RANKS]; /* by rank, afterwards */
} test_job;

/* Joins the ranks, runs the work on each inside one scope, and parts them. Returns how many failed.
 * As in MPI, a send of over 256 bytes ends only when it is received. The test fails if a message
 * is left over. */
int run_job(test_job *job, rank_work *work, void *context);
/* The same for work that should succeed: the test fails with the error if it does not. */
void run_ranks(int count, rank_work *work, void *context);

#endif
