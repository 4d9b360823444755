/* What the files of the objective `classify` share. With num_labels=1 it is a regression. */
#ifndef WF_MODELS_TUNING_CLASSIFY_H
#define WF_MODELS_TUNING_CLASSIFY_H

#include "src/graph/labels.h"
#include "src/models/pretrained/tasks.h"
#include "src/models/tuning/columns.h"
#include "src/models/tuning/objective.h"

/* Its examples have the field "label": a class from 0, or a number. */
extern const wf_content wf_classify_content;

/* The names of a run's classes; NULL for a regression. */
bool wf_classify_classes(const wf_recipe *recipe, const wf_config *config,
                         const wf_labels **classes, wf_error *err);
/* Members of the objective. */
wf_vocab *wf_classify_learn_vocab(const wf_dataset *data, const wf_config *config, wf_error *err);
bool wf_classify_predict(const wf_text_request *asked, wf_error *err);

/* Predictions for some rows of a table. */
typedef struct {
    const wf_cells *cells;
    const char *noun; /* "held-out ", "training " or "" */
    WF_LIST(int64_t) rows;
    int64_t texts[2]; /* these three are columns, or -1 */
    int64_t label;
    const wf_labels *classes;
    const wf_verdict *verdicts; /* of each of those rows */
    json_t *scores;             /* by name; NULL if no row has a label */
    wf_arena memory;
} wf_labelling;

/* Fails unless its extension is that of a format. Accepts NULL. */
bool wf_labelling_check_target(const char *path, wf_error *err);
/* Gives the file, the result and the report. */
bool wf_labelling_deliver(const wf_labelling *l, const wf_text_request *asked, wf_error *err);

#endif
