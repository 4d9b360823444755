/* Reading text that a person wrote: a script, or JSON. */
#ifndef WF_UI_LUA_SOURCE_H
#define WF_UI_LUA_SOURCE_H

#include "src/base/text.h"

/* Fills an empty `text` from a file, or with NULL from standard input. It drops a byte-order mark,
 * and refuses what is not plain text. */
bool wf_read_source(const char *path, wf_text *text, wf_error *err);

#endif
