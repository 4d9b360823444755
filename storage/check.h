/* Verifying a whole store. It only reads, and sees one state of a store that is being written. */
#ifndef WF_STORAGE_CHECK_H
#define WF_STORAGE_CHECK_H

#include "storage/store.h"

typedef struct {
    int64_t run; /* or 0 for a fault of the file as a whole */
    const char *message;
} wf_fault;

/* What was found whole of a run. */
typedef struct {
    int64_t id;
    int64_t faults;
    bool recipe;
    int64_t points;
    int64_t checkpoints;
    int64_t latest_checkpoint; /* its step */
    int64_t media;
} wf_checked_run;

/* Start from {0}. */
typedef struct {
    WF_LIST(wf_fault) faults;
    WF_LIST(wf_checked_run) runs;
    wf_arena arena;
} wf_findings;

/* Whether a recipe that was read makes sense for its kind of run. */
typedef bool wf_recipe_check(const wf_recipe *recipe, wf_error *err);

/* Checks the file's pages, the references between rows, the type of every value, every checksum
 * and every recipe. Damage is a finding: it fails only if there is no store that it can open, or
 * if it is interrupted or runs out of memory. */
bool wf_store_check(wf_store *store, wf_recipe_check *check_recipe, wf_findings *findings,
                    wf_error *err);
void wf_findings_clear(wf_findings *findings);

/* Whether runs could be written. It opens the store if there is one, and makes and removes another
 * beside it. */
bool wf_store_try(wf_store *store, wf_error *err);
const char *wf_sqlite_version(void);

#endif
