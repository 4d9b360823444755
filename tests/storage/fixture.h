/* A store in the scratch folder, and a made-up run whose every value follows from its step. */
#ifndef WF_TESTS_STORAGE_FIXTURE_H
#define WF_TESTS_STORAGE_FIXTURE_H

#include "storage/store.h"
#include "tests/support/program.h"

/* The test's state is a wf_store at scratch_path("weft.db"), where there is no file yet. */
#define store_test(test) cmocka_unit_test_setup_teardown(test, open_store, close_store)
int open_store(void **state);
int close_store(void **state);

typedef struct {
    wf_recording *recording;
    wf_recorder recorder;
    int64_t id;
} test_run;

/* These assert nothing, so a child process may call them. */

/* Begins a new run if `id` is 0, and else resumes that one after `step`. */
bool run_begin(test_run *run, wf_store *store, int64_t id, int64_t step, const char *name,
               wf_error *err);
/* Logs loss_at for each step from `first` to `last`, and saves weights_at at `last`. */
bool run_advance(test_run *run, int64_t first, int64_t last, wf_error *err);
/* Records the outcome, and frees the recording. */
bool run_end(test_run *run, int64_t step, wf_status status, wf_error *err);
bool save_bundle(test_run *run, int64_t step, wf_bundle *tensors, wf_error *err);

double loss_at(int64_t step);
/* A new tensor of several chunks, or NULL. */
wf_tensor *weights_at(int64_t step);

/* Stores a whole run, and returns its id. */
int64_t store_run(wf_store *store, const char *name, int64_t steps);
/* The run has loss_at for steps 1 to n and no other. Returns n. */
int64_t assert_losses(wf_store *store, int64_t id);
void assert_weights(wf_store *store, int64_t id, int64_t step);
void assert_same_tensor(const wf_tensor *got, const wf_tensor *want);
/* The step of the latest checkpoint, or 0. */
int64_t latest_checkpoint(wf_store *store, int64_t id);
wf_run_status status_of(wf_store *store, int64_t id);

/* Runs statements on the store's file as another program would. Returns the first column of the
 * last row, or 0. */
int64_t raw_sql(const char *statements);

#endif
