/* Causal effects and the predictions that they come from, for the commands and Lua alike. */
#ifndef WF_UI_COMMANDS_EFFECTS_H
#define WF_UI_COMMANDS_EFFECTS_H

#include "src/models/study/predict.h"
#include "src/prob/effects.h"
#include "ui/commands/session.h"

/* {0} asks for every row of the run's own data. All of it is borrowed. */
typedef struct {
    const char *from; /* a file of other rows */
    wf_dataset *data; /* or else these */
    const char *split;
    wf_arrangement where;
    const char *to; /* a file to write the predictions to */
} wf_study_asked;

/* For a run of dragon, hydra or the like. Clear the table whatever the outcome. */
bool wf_session_predict_study(wf_session *session, int64_t id, const wf_study_asked *asked,
                              wf_table *table, wf_error *err);
/* From what a run predicts for its own rows, or for those of `from` unless that is NULL. It may
 * also be a network of the user's with a causal head. */
bool wf_session_effects(wf_session *session, int64_t id, const char *from,
                        const wf_effects_options *options, wf_effects *effects, wf_error *err);
void wf_print_effect_warnings(const wf_effects *effects);

#endif
