/* A prompt: entries from a terminal or a pipe, run in one Lua state. The commands that work only
 * there find it in their session. */
#ifndef WF_UI_REPL_PROMPT_H
#define WF_UI_REPL_PROMPT_H

#include "ui/repl/entry.h"

/* Lua that succeeded, or a command. */
typedef struct {
    char *text;
    enum { WF_KEPT_STATEMENTS, WF_KEPT_VALUE, WF_KEPT_SHOWN_VALUE, WF_KEPT_COMMAND } kind;
} wf_kept_entry;

typedef struct wf_prompt {
    wf_session *session;
    wf_entries entries;
    bool at_terminal;
    bool as_script; /* of the entry that runs; see wf_lua_chunk */
    WF_LIST(wf_kept_entry) kept;
    wf_text last_code;  /* the latest entry of Lua, even if it failed */
    wf_text saved_path; /* of the last :save, which may be written again */
    wf_text offer;      /* what the next line starts with */
    int lesson;         /* of the tour, from 1, while it goes on */
} wf_prompt;

/* Opens Lua on the session, and makes the prompt its own. Close it whatever the outcome. */
bool wf_prompt_open(wf_prompt *prompt, wf_session *session, bool at_terminal, wf_error *err);
void wf_prompt_close(wf_prompt *prompt);

/* Adds the latest entry to the session's source, runs it and prints its values. */
bool wf_prompt_run_entry(wf_prompt *prompt, wf_error *err);
/* Runs Lua that is part of the latest entry. */
bool wf_prompt_run_code(wf_prompt *prompt, const char *code, wf_error *err);

/* Talks with the user at the terminal until they leave. `first` is optional: a line to start by. */
bool wf_prompt_converse(wf_session *session, const char *first, wf_error *err);

#endif
