/* Stored runs as text models: to use, and to start other runs from. */
#ifndef WF_UI_COMMANDS_TUNED_H
#define WF_UI_COMMANDS_TUNED_H

#include "src/models/pretrained/pretrained.h"
#include "ui/commands/session.h"

/* A new model from a checkpoint of the run: "latest", "best" or a step, or with NULL the one that
 * wf_session_load reads. `mesh` and `layout` are as for wf_pretrained_open. */
wf_pretrained *wf_session_model(wf_session *session, int64_t id, const char *from, const char *mesh,
                                const char *layout, wf_error *err);
/* Makes that checkpoint what a config starts from. */
bool wf_session_start_from(wf_session *session, wf_config *config, int64_t id, const char *from,
                           wf_error *err);
/* The same, if the config's init_checkpoint names a run and no folder: "3", "last", "mine@best" or
 * "3@200". Any other config is left as it is. */
bool wf_session_find_origin(wf_session *session, wf_config *config, wf_error *err);

#endif
