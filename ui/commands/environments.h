/* The list of games. */
#ifndef WF_UI_COMMANDS_ENVIRONMENTS_H
#define WF_UI_COMMANDS_ENVIRONMENTS_H

#include <jansson.h>

#include "src/base/text.h"

/* A new list with the traits and the "help" of each game. */
json_t *wf_environments_list(wf_error *err);
void wf_environments_table(const json_t *rows, wf_text *out);

#endif
