/* What Tab offers. It reads the tables of commands and functions, the variables and the store, and
 * never runs the user's code. */
#ifndef WF_UI_REPL_COMPLETE_H
#define WF_UI_REPL_COMPLETE_H

#include "ui/commands/session.h"

/* Start from {0}, and clear `choices` afterwards. */
typedef struct {
    const char *word; /* the end of the text, which a choice replaces */
    wf_text choices;  /* each starts as the word does, and ends in a newline; some may repeat */
} wf_completion;

/* `text` is the entry up to the cursor. The session must have a Lua state. */
void wf_complete(wf_session *session, const char *text, wf_completion *completion);
/* The same for the last of a shell's words, which follow "weft" and have no quotes. */
void wf_complete_words(wf_session *session, int count, const char *const *words, wf_completion *c);

#endif
