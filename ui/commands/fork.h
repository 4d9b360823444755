/* A new run that begins from a checkpoint of another. */
#ifndef WF_UI_COMMANDS_FORK_H
#define WF_UI_COMMANDS_FORK_H

#include "ui/commands/session.h"

/* Start from {0}. */
typedef struct {
    const char *from;       /* "best", a step, or "latest", which is what NULL means */
    const json_t *settings; /* an object of values, or an override string */
    const char *name;
    wf_resume_options resume;
} wf_fork_options;

/* The checkpoint of `parent` that `from` names, as above. Errors say what it is for: "fork". */
bool wf_session_find_checkpoint(wf_session *session, int64_t parent, const char *from,
                                const char *verb, wf_stored_checkpoint *start, wf_error *err);
/* `id` is as for wf_session_start. */
bool wf_session_fork(wf_session *session, int64_t parent, const wf_fork_options *options,
                     int64_t *id, wf_error *err);

#endif
