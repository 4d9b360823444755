/* Running Lua that is not typed at a terminal. */
#ifndef WF_UI_REPL_SCRIPT_H
#define WF_UI_REPL_SCRIPT_H

#include "ui/lua/state.h"

/* Adds the chunk to the session's source and runs it: in the prompt's state if there is one, and
 * otherwise in a state of its own. */
bool wf_script_run(wf_session *session, const wf_lua_chunk *chunk, wf_error *err);
/* Runs all of standard input, up to its first error, as a script that may also have `:commands` and
 * bare expressions. Those print, and so does the value of its last entry of Lua. */
bool wf_script_run_input(wf_session *session, wf_error *err);

#endif
