/* Runs of the real program that take moments, and questions about them. */
#ifndef WF_TESTS_E2E_SMALL_RUNS_H
#define WF_TESTS_E2E_SMALL_RUNS_H

#include "tests/support/program.h"

#define SMALL_MODEL "hidden_size=32,d_ff=16,num_experts=4,length=16,batch_size=4,eval_examples=8"
/* The first words of a command that trains on the file that fresh_store leaves. */
#define TRAIN_SMALL "train", "moe_tiny", "--data", "text.txt", "--hparams", SMALL_MODEL

/* The test starts with no store, and with text.txt in the scratch folder. */
#define program_test(test) cmocka_unit_test_setup(test, fresh_store)
int fresh_store(void **state);

/* The first value that `weft sql` gives. */
double sql_number(const char *query);
/* The two runs have the same metrics and the same last checkpoint, to the bit. */
void assert_same_bits(int a, int b);
/* The command ended with this status, printed no result, and its last words name the cause. */
#define assert_refused(result, status, cause) \
    check_refused(result, status, cause, __FILE__, __LINE__)
void check_refused(program_result result, int status, const char *cause, const char *file,
                   int line);

#endif
