/* The predictions of a run whose objective makes them, for the command and Lua alike. */
#ifndef WF_UI_COMMANDS_TEXT_PREDICT_H
#define WF_UI_COMMANDS_TEXT_PREDICT_H

#include "src/models/tuning/objective.h"
#include "ui/commands/session.h"

/* `asked` needs no recipe, config, checkpoint or watcher. */
bool wf_session_predict_texts(wf_session *session, int64_t id, wf_text_request asked,
                              wf_error *err);

#endif
