/* A study: labelled rows, each with a treatment, an outcome, and a text or columns of features that
 * hold the confounders. An example has the fields of labelled.h, and these:
 *
 *     "treatment"   its arm, from 0
 *     "outcome"     0 or 1, or a standardised number; 0 if it is missing
 *     "observed"    0 if it is missing, and else 1
 *     "features"    [feature], if it has no text */
#ifndef WF_MODELS_STUDY_STUDY_H
#define WF_MODELS_STUDY_STUDY_H

#include "src/data/labelled.h"
#include "src/models/content.h"

#define WF_FEATURE "feature"
#define WF_CODEBOOK_OPTION "codebook" /* of a recipe */

/* Its settings are those of the columns, the splits and the head. */
extern const wf_content wf_study_content;

/* A family's `suggest`: the arms, the kind of outcome and the count of features. */
bool wf_study_suggest(const wf_dataset *data, const wf_config *config, json_t *values,
                      wf_error *err);

bool wf_preset_is_study(const wf_preset *preset);
bool wf_study_has_text(const wf_config *config);
/* The setting that names a column as a label, such as "outcome_column"; or NULL. */
const char *wf_study_role_of(const wf_config *config, const char *column);
/* Whether each file has it. */
bool wf_study_has_column(const wf_dataset *data, const char *name);
/* Borrowed: that of codebook.h, checked against the settings. */
const json_t *wf_study_codebook(const wf_recipe *recipe, const wf_config *config, wf_error *err);

/* A row that is in neither is trained on. */
typedef struct {
    bool dev;
    bool test;
} wf_row_splits;

/* The rows of the first file are dealt evenly and at random. Those of a second are dev rows. */
wf_row_splits wf_study_deal(const wf_dataset *data, const wf_config *config, int64_t row);
/* For free(): the same for every row, as wf_labelled_ready takes it. */
wf_split *wf_study_divide(const wf_dataset *data, const wf_config *config, wf_error *err);

/* Makes data give what a run's model reads of a row, and `fields` besides, to which it may add.
 * `splits` is as for wf_labelled_ready. */
bool wf_study_ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                    wf_bundle *fields, const wf_split *splits, const wf_watcher *watcher,
                    wf_error *err);

#endif
