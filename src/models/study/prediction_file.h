/* A table of predictions (predict.h) as a file, which src/prob/effects.h reads. */
#ifndef WF_MODELS_STUDY_PREDICTION_FILE_H
#define WF_MODELS_STUDY_PREDICTION_FILE_H

#include <jansson.h>

#include "src/data/table.h"

/* Fails unless it ends in .tsv, .csv or .json. */
bool wf_prediction_file_check(const char *path, wf_error *err);
/* The first two begin with an unnamed column of row numbers from 0. The last has a list for each
 * column. A treatment is written as its arm's number. */
bool wf_prediction_file_write(const wf_table *table, const char *path, wf_error *err);
/* A new reference to what a .json file has, or NULL if memory ran out. */
json_t *wf_prediction_file_json(const wf_table *table);
/* The name that a row of the column `index` has in place of a number, or NULL. */
const char *wf_prediction_name(const wf_named_tensor *column, int64_t row);

#endif
