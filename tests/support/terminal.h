/* Typing at the real program on a pseudo-terminal. Its history is the scratch file "history". */
#ifndef WF_TESTS_SUPPORT_TERMINAL_H
#define WF_TESTS_SUPPORT_TERMINAL_H

#include "tests/support/program.h"

typedef struct {
    program running;
    int keyboard; /* the master side */
    int device;   /* the program's side, kept open to read its settings */
    char screen[1 << 18];
    size_t length;
    size_t seen; /* what terminal_expect has passed */
} terminal;

/* Starts `weft` and waits for its prompt. One is open at a time. */
terminal *terminal_open(void);
/* The same with a width, and "NAME=value" in its environment. terminal_open sets $NO_COLOR. */
terminal *terminal_open_with(int columns, const char *variable);
void terminal_type(terminal *t, const char *keys);
/* Waits for the text, and returns all that came since the last wait, up to it, without carriage
 * returns. */
const char *terminal_expect(terminal *t, const char *text);
/* Types the keys and Enter, and returns what comes before the next "weft> ". */
const char *terminal_enter(terminal *t, const char *keys);
/* Whether the terminal echoes and edits lines itself, as it does for a shell's commands. */
bool terminal_is_plain(const terminal *t);
/* Waits for the program to end, checks that it left the terminal plain, and returns its status. */
int terminal_close(terminal *t);

#endif
