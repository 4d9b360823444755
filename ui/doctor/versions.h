/* What `weft --version` says. */
#ifndef WF_UI_DOCTOR_VERSIONS_H
#define WF_UI_DOCTOR_VERSIONS_H

#include "src/base/error.h"

/* "weft 0.1.0", then the kernels and the libraries. It loads those that are loaded on first use. */
bool wf_print_versions(wf_error *err);

#endif
