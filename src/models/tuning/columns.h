/* Which columns of labelled data have the texts and the label. */
#ifndef WF_MODELS_TUNING_COLUMNS_H
#define WF_MODELS_TUNING_COLUMNS_H

#include "src/data/labelled.h"
#include "src/models/content.h"

/* Borrowed from the data or the config. */
typedef struct {
    const char *text;
    const char *pair; /* "" if there is one text */
    const char *label;
} wf_columns;

/* Those of the settings text_column, pair_column and label_column, or that were chosen with the
 * data. The rest are guessed from their names, or failing that from what they hold. */
bool wf_columns_choose(wf_columns *columns, const wf_dataset *data, const wf_config *config,
                       wf_error *err);
/* The same for a model that reads one text, and has only the first setting. */
const char *wf_columns_choose_text(const wf_dataset *data, const wf_config *config, wf_error *err);
/* Those that a run's settings have. */
wf_columns wf_columns_of(const wf_config *config);

/* A new vocabulary for a fresh model, from the texts of the rows that `splits` trains on. */
wf_vocab *wf_columns_learn_vocab(const wf_columns *columns, const wf_dataset *data,
                                 const wf_split *splits, const wf_config *config, wf_error *err);
/* The `pack` of a content of labelled data. */
bool wf_columns_pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                     wf_bundle *tensors, wf_error *err);
/* Fails if the data was opened with a column for which the config has no setting. */
bool wf_columns_check_read(const wf_dataset *data, const wf_config *config, wf_error *err);

#endif
