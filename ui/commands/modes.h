/* The run modes of `train`, for the command and Lua alike. Each is made of the commands train,
 * resume, predict and export. */
#ifndef WF_UI_COMMANDS_MODES_H
#define WF_UI_COMMANDS_MODES_H

#include "src/models/train.h"
#include "ui/commands/session.h"

/* Start from {0}. All is borrowed. */
typedef struct {
    const char *mode; /* NULL for the model's usual one */
    const wf_config *config;
    const wf_dataset *data; /* only a new run needs it */
    wf_train_options options;
    bool has_seed;    /* it was given */
    const char *from; /* these two are optional: as for predict, or for export */
    const char *to;
    bool background;
} wf_training;

/* Whether a mode reads data. An unknown one does not, and is refused below. Accepts NULL. */
bool wf_mode_trains(const char *mode);
/* `id` is the run that it made or acted on, even if that then fails; or else 0. What would keep it
 * from predicting is refused before the first step. */
bool wf_session_train(wf_session *session, const wf_training *training, int64_t *id, wf_error *err);

#endif
