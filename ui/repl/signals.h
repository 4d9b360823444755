/* The program's signals. Each asks the work to stop and save, by the interrupt flag. Where the
 * foreground does not answer, a thread saves the runs in the background and ends the process. */
#ifndef WF_UI_REPL_SIGNALS_H
#define WF_UI_REPL_SIGNALS_H

#include "ui/commands/session.h"

/* Call it once. The session is borrowed until the process ends, and is all zeros unless open. */
bool wf_signals_handle(wf_session *session, wf_error *err);
/* A second Ctrl-C ends the process, unless it is patient, as it is while it holds the variables of
 * a prompt. Then the first must have gone unanswered for a second, and the user is warned. */
void wf_signals_set_patient(bool on);
/* Whether SIGHUP, SIGTERM or SIGUSR1 has come. */
bool wf_signals_ask_to_leave(void);
/* Ends the process by that signal, or by SIGPIPE if the reader of the results has left. Otherwise
 * it returns. */
void wf_signals_end(void);
/* Whether nobody reads the results any more. */
bool wf_signals_reader_left(void);

enum { WF_EXIT_INTERRUPTED = 130 };

#endif
