/* How the columns of a study become numbers. A run keeps its codebook, and reads new rows by it.
 *
 * It is an object with the codings "treatment" and "outcome", and for a table a list of "features".
 * A coding has its "column", and then "classes", or a "mean" and a "deviation", or for an outcome
 * of 0 and 1 neither. */
#ifndef WF_MODELS_STUDY_CODEBOOK_H
#define WF_MODELS_STUDY_CODEBOOK_H

#include "src/data/labelled.h"
#include "src/run/config.h"

/* A new reference. `has_gaps` says whether any outcome is missing. */
json_t *wf_codebook_learn(const wf_dataset *data, const wf_config *config, bool *has_gaps,
                          wf_error *err);
/* Fails if the settings name other columns than it was learned from. */
bool wf_codebook_check(const json_t *codebook, const wf_config *config, wf_error *err);

int64_t wf_codebook_arms(const json_t *codebook);
/* The numbers that the features make: one for a column of numbers, and one for each class. */
int64_t wf_codebook_width(const json_t *codebook);
/* Borrowed: the column of the "treatment" or the "outcome". */
const char *wf_codebook_column(const json_t *codebook, const char *role);
/* Adds a newline and a sentence for each choice that the user could not foresee. */
void wf_codebook_describe(const json_t *codebook, wf_text *text);

/* A real outcome is learned as (y - mean) / deviation. A binary one has 0 and 1 here. */
typedef struct {
    bool real;
    double mean;
    double deviation;
} wf_outcome_scale;

wf_outcome_scale wf_codebook_scale(const json_t *codebook);

/* Each of these is a new float64 tensor over the rows, which the caller may still edit. */

/* A categorical of the arms. */
wf_tensor *wf_codebook_treatments(const json_t *codebook, const wf_dataset *data, wf_error *err);
/* In their own units, and NaN where they are missing. */
wf_tensor *wf_codebook_outcomes(const json_t *codebook, const wf_dataset *data, wf_error *err);
/* [rows, width], standardised. */
wf_tensor *wf_codebook_features(const json_t *codebook, const wf_dataset *data, wf_error *err);

#endif
