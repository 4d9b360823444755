/* What the prompt adds to Readline's keys; assets/help/keys.txt lists them. */
#ifndef WF_UI_REPL_KEYS_H
#define WF_UI_REPL_KEYS_H

#include "ui/commands/session.h"

/* Borrows the session, for Tab to complete from. The user's inputrc is read later, and wins. */
void wf_keys_bind(wf_session *of_prompt);

#endif
