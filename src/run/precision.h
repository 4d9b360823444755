/* The precision that a run asks for, and the one that its kernels give. Only some sets have
 * bfloat16; the others compute such a run in float32. */
#ifndef WF_RUN_PRECISION_H
#define WF_RUN_PRECISION_H

#include "src/run/recipe.h"
#include "src/run/run.h"

/* The recipe's setting `precision`, or NULL if its kind has none. */
const char *wf_precision_asked(const wf_recipe *recipe);
/* What the set of that name makes of it. NULL stays NULL. */
const char *wf_precision_used(const char *asked, const char *kernels);
/* Warns if the active set does not give it, and returns whether it did warn. Accepts NULL. */
bool wf_warn_of_precision(const wf_watcher *watcher, const char *asked);

#endif
