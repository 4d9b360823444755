/* Line editing and history, on GNU Readline. A process has one editor. */
#ifndef WF_UI_REPL_EDITOR_H
#define WF_UI_REPL_EDITOR_H

typedef enum {
    WF_EDIT_DONE,
    WF_EDIT_CANCELLED, /* Ctrl-C */
    WF_EDIT_ENDED,     /* Ctrl-D, or the terminal has gone */
} wf_edit;

/* Loads the history from $WEFT_HISTORY, or else from weft/history under $XDG_STATE_HOME or
 * ~/.local/state. Without a file that can be written, it lasts only as long as the process. */
void wf_editor_open(void);
void wf_editor_close(void);
/* Between these, lines are text and not code: nothing is completed, they are shown on standard
 * error, and they have a history of their own that no file keeps. The editor need not be open. */
void wf_editor_begin_plain(void);
void wf_editor_end_plain(void);

/* While it waits, whenever the descriptor can be read, `print` may write lines above the one being
 * edited. It must drain the descriptor. */
void wf_editor_listen(int descriptor, void (*print)(void *context), void *context);

/* Waits for a line, or for several that were pasted or recalled, and sets `text` for free(). The
 * line starts out as `offer`. The handler of SIGINT must set the interrupt flag, which this clears.
 */
wf_edit wf_editor_read(const char *prompt, const char *offer, char **text);
/* Adds an entry of any number of lines to the history, and to its file at once. */
void wf_editor_remember(const char *entry);

#endif
