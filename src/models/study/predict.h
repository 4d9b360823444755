/* What a trained model of a study predicts for each row, as src/prob/effects.h takes it. */
#ifndef WF_MODELS_STUDY_PREDICT_H
#define WF_MODELS_STUDY_PREDICT_H

#include "src/data/table.h"
#include "src/models/apply.h"
#include "src/run/run.h"

/* All of it is borrowed, and only the first two are needed. */
typedef struct {
    const wf_recipe *recipe;
    const wf_bundle *checkpoint;
    wf_dataset *data;  /* labelled, and made ready here; NULL for the run's own */
    const char *split; /* "train", "val" or "test"; NULL for every row */
    wf_arrangement where;
    const wf_watcher *watcher;
} wf_study_request;

/* Fills `table` with the columns that docs/causal.md lists; clear it whatever the outcome. Other
 * data than the run's is all of the test split, and may lack the treatment and the outcome. */
bool wf_study_predict(const wf_study_request *request, wf_table *table, wf_error *err);
/* Refuses the data that that would. It needs no checkpoint. */
bool wf_study_check(const wf_study_request *request, wf_error *err);
/* Whether a run's outcome is real, and not binary. */
bool wf_study_is_real(const wf_recipe *recipe);

#endif
