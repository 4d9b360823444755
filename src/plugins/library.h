/* Looking at a file before the dynamic linker does, which crashes on one that is cut off, and
 * calls one for another CPU missing. */
#ifndef WF_PLUGINS_LIBRARY_H
#define WF_PLUGINS_LIBRARY_H

#include <stdint.h>

#include "src/base/error.h"

/* Fails unless it is a whole shared library for this machine. Gives a digest of its bytes. */
bool wf_library_check(const char *path, uint64_t *digest, wf_error *err);

#endif
