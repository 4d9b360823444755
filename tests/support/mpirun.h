/* The real program as several ranks, under Open MPI's mpirun on this machine. All else is as in
 * program.h: the result is mpirun's, with what every rank printed. */
#ifndef WF_TESTS_SUPPORT_MPIRUN_H
#define WF_TESTS_SUPPORT_MPIRUN_H

#include "tests/support/program.h"

/* weft_ranks(2, "resume", "1") runs it to its end. weft_ranks_ok also requires the status 0. */
#define weft_ranks(count, ...) mpirun_wait(mpirun_start(count, NULL, WORDS(__VA_ARGS__)))
#define weft_ranks_ok(count, ...) assert_status(weft_ranks(count, __VA_ARGS__), 0)

typedef struct {
    program_options program;  /* without a launcher */
    bool tcp;                 /* on loopback, in place of shared memory */
    const char *const *flags; /* more of mpirun's own, which end in NULL; may be NULL */
} mpirun_options;

/* Skips the test, saying why, if weft was built without MPI or there is no mpirun. */
void skip_without_mpi(void);

/* It may skip the test, as above. `options` may be NULL. The result's pid is mpirun's. */
program mpirun_start(int ranks, const mpirun_options *options, const char *const *words);
/* If the job has not ended within a minute, this kills it and fails the test. */
program_result mpirun_wait(program running);

/* The process of one of its ranks, to be signalled. Waits for it to start. */
pid_t mpirun_rank(program running, int rank);

#endif
