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
    bool counts;              /* the bytes that each rank sends, which slows them a little */
    const char *const *flags; /* more of mpirun's own, which end in NULL; may be NULL */
} mpirun_options;

/* Why weft cannot run as several ranks here, or NULL if it can. */
const char *mpirun_obstacle(void);
/* Skips the test, saying why, if there is one. */
void skip_without_mpi(void);

/* It may skip the test, as above. `options` may be NULL. The result's pid is mpirun's. */
program mpirun_start(int ranks, const mpirun_options *options, const char *const *words);
/* If the job has not ended within a minute, this kills it and fails the test. */
program_result mpirun_wait(program running);

/* The process of one of its ranks, to be signalled. Waits for it to start. */
pid_t mpirun_rank(program running, int rank);

/* To all the others, in the latest job that `counts`, as Open MPI saw them. */
int64_t mpirun_bytes_sent(int rank);

/* A command that ends in NULL. It points into itself, so it is not to be copied. */
typedef struct {
    const char *words[64];
    wf_phrase count;
    wf_phrase sanitizer;
} mpirun_command;

/* Makes it mpirun with its flags, and then `words`, which may be NULL. */
void mpirun_compose(mpirun_command *command, int ranks, const mpirun_options *options,
                    const char *const *words);

#endif
