/* Companions are the modules that weft loads, and the programs that it starts, on first use. */
#ifndef WF_BASE_COMPANION_H
#define WF_BASE_COMPANION_H

#include "src/base/error.h"

/* The absolute path of a companion, for free(). It lies beside the running program or in the
 * installation's library folder; $WEFT_COMPANIONS, an absolute path, replaces both. The current
 * folder and the PATH are never searched. */
char *wf_companion_path(const char *name, wf_error *err);

/* The address of `symbol` in a companion module, which stays loaded from then on. */
const void *wf_companion_load(const char *name, const char *symbol, wf_error *err);

#endif
