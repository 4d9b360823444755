/* Laying out lines of text. */
#ifndef WF_UI_COMMANDS_WRAP_H
#define WF_UI_COMMANDS_WRAP_H

#include "src/base/text.h"

/* The columns that results may fill: those of the terminal, within reason, and 80 in a pipe. */
int wf_line_width(void);

/* Both start each line with a newline and two spaces, and leave the last line open. */

/* Adds the lines as they are. */
void wf_text_add_indented(wf_text *text, const char *lines);
/* Fills lines of wf_line_width() with the words. */
void wf_text_add_wrapped(wf_text *text, const char *words);

/* Adds the words to a line that has `indent` columns so far, and indents further lines as much. */
void wf_text_add_hanging(wf_text *text, const char *words, int indent);

#endif
