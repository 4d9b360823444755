/* Putting a plot before the user, wherever it can be seen. */
#ifndef WF_UI_COMMANDS_PRESENT_H
#define WF_UI_COMMANDS_PRESENT_H

#include "ui/plot/plot.h"

typedef struct {
    const char *to; /* a file to write it to, instead of showing it */
    bool terminal;  /* show it there even if there is a display */
} wf_destination;

/* Checks the plot and shows it: in a window, which it does not wait for, or else on standard output
 * with a note that ends in `remedy`, such as "add --to FILE.png". */
bool wf_present(const wf_plot *plot, wf_destination where, const char *remedy, wf_error *err);
bool wf_present_exhibit(const wf_exhibit *exhibit, const char *remedy, wf_error *err);
/* The same, or with `where.to` as wf_exhibit_export writes it. */
bool wf_present_exhibit_at(const wf_exhibit *exhibit, wf_destination where, const char *remedy,
                           wf_error *err);

#endif
