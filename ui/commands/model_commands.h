/* What `decode` and `predict` do with a trained model of pictures, or a network of the user's.  */
#ifndef WF_UI_COMMANDS_MODEL_COMMANDS_H
#define WF_UI_COMMANDS_MODEL_COMMANDS_H

#include "src/models/family.h"
#include "ui/commands/command.h"
#include "ui/commands/kinds.h"

typedef bool wf_model_command(wf_session *session, int64_t id, const wf_arguments *arguments,
                              wf_error *err);

typedef struct {
    const char *content; /* that the model learns from */
    wf_model_command *decode;
    wf_model_command *predict;
    /* Refuses the files that `predict` would, for a run that has no weights yet. */
    bool (*check)(const wf_recipe *recipe, const wf_predict_request *request, wf_error *err);
    bool predicts_after_training; /* unless another mode is asked for */
} wf_model_commands;

extern const wf_model_commands wf_frame_commands;
extern const wf_model_commands wf_image_commands;
extern const wf_model_commands wf_objective_commands; /* of a text model that predicts */
extern const wf_model_commands wf_study_commands;
extern const wf_model_commands wf_network_commands; /* of any content */

/* Returns false. */
bool wf_refuse_to_decode_network(const wf_session *session, int64_t id, wf_error *err);

/* NULL unless it is a run of training, whose preset is known. */
const wf_preset *wf_trained_preset(wf_session *session, int64_t id);
/* NULL for any other preset. */
const wf_model_commands *wf_model_commands_for(const wf_preset *preset);
/* NULL for any other run, and for one that cannot be read. */
const wf_model_commands *wf_model_commands_of(wf_session *session, int64_t id);
/* Fails if the run's preset is that of a plugin which is not loaded, so that nothing tells what
 * sort of model it has. */
bool wf_check_model_known(wf_session *session, int64_t id, wf_error *err);
/* For a run with no such commands: unless its kind predicts, says what to do instead. */
bool wf_check_kind_predicts(const wf_session *session, int64_t id, const wf_kind_traits *traits,
                            wf_error *err);

/* Refuses any flag that was given and is not among `flags`, which end in NULL, as having no effect
 * on `what`: "a frame predictor". */
bool wf_arguments_within(const wf_arguments *arguments, const char *const *flags, const char *what,
                         wf_error *err);

#endif
