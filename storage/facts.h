/* Comparing two stores' copies of a run, one recorded fact at a time. */
#ifndef WF_STORAGE_FACTS_H
#define WF_STORAGE_FACTS_H

#include "storage/copier.h"
#include "storage/transfer.h"

typedef struct {
    sqlite3 *db;
    int64_t id;
} wf_run_copy;

/* Sets `result` to whether `theirs` computed nothing but what `ours` did, by the same settings. */
bool wf_facts_continue(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err);
/* The same, and `ours` also has all of their stretches, media, logged points and labels. */
bool wf_facts_include(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err);
/* The same, and also any data that was packed with `theirs`. */
bool wf_facts_include_data(wf_run_copy ours, wf_run_copy theirs, bool *result, wf_error *err);
/* Gives `ours` what a user added to `theirs` alone, and overwrites nothing. The copier must have
 * the two paired. */
bool wf_facts_merge(wf_run_copy ours, wf_run_copy theirs, wf_copier *copier,
                    wf_merge_count counts[WF_ADDITION_KINDS], wf_error *err);

#endif
