/* An argument such as "mu,z[1,2]", cut at the commas that are outside brackets. */
#ifndef WF_UI_COMMANDS_COMMA_LIST_H
#define WF_UI_COMMANDS_COMMA_LIST_H

#include "src/base/memory.h"

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    char *text;
    WF_LIST(const char *) parts;
} wf_comma_list;

/* NULL has no parts. */
bool wf_comma_list_read(const char *text, wf_comma_list *list, wf_error *err);
void wf_comma_list_clear(wf_comma_list *list);

#endif
