/* Drawing in a terminal. Pictures are drawn by Cairo, small, and their pixels become characters. */
#ifndef WF_UI_PLOT_PRINT_H
#define WF_UI_PLOT_PRINT_H

#include "ui/plot/canvas.h"
#include "ui/plot/terminal.h"

/* The colours of the text that follows and of what is behind it, until wf_print_plain. Without
 * colours they add nothing. */
void wf_print_ink(wf_text *out, const wf_terminal *terminal, wf_color color);
void wf_print_paper(wf_text *out, const wf_terminal *terminal, wf_color color);
void wf_print_plain(wf_text *out, const wf_terminal *terminal);

/* Adds as much of one line of valid UTF-8 as fits in `columns`, and returns the rest of the text.
 * Without Unicode, other characters become '?', but for an arrow and tokens.h's signs. */
const char *wf_print_fitting(wf_text *out, const wf_terminal *terminal, const char *text,
                             int columns);
/* A bold line, unless the title is empty. */
void wf_print_title(wf_text *out, const wf_terminal *terminal, const char *title);
/* The columns that a line takes. */
int wf_print_width(const char *text);

/* A black picture with a pixel across and two down for each character. */
cairo_t *wf_blocks_new(int columns, int rows);
/* Adds one row of it, as coloured half blocks or else as shades. */
void wf_print_blocks(wf_text *out, const wf_terminal *terminal, cairo_t *blocks, int row);

/* The letter in which dots of a colour are printed, or 0 if they keep their shape. Unless there are
 * both colours and Unicode, each colour of the palette after the first has one. */
char wf_print_letter(const wf_terminal *terminal, wf_color color);
/* A clear picture with two pixels across and four down for each character. */
cairo_t *wf_dots_new(int columns, int rows);
/* Adds one row of it, as Braille or else as the ASCII that is most alike. */
void wf_print_dots(wf_text *out, const wf_terminal *terminal, cairo_t *dots, int row);

#endif
