/* What is worked out once many texts have been decoded. */
#ifndef WF_DECODE_HOOKS_H
#define WF_DECODE_HOOKS_H

#include <stdint.h>

#include "src/base/registry.h"

/* At least one. */
typedef struct {
    const char *const *inputs;
    const char *const *outputs; /* the first of each input */
    const char *const *targets; /* NULL if there are none */
    int64_t count;
    const void *context; /* that of the hook which is given them */
} wf_predictions;

typedef struct {
    const char *name; /* also of the metric that it gives */
    const char *help;
    bool needs_targets;
    bool usual; /* it runs wherever it can, unless the user names others */
    bool (*measure)(const wf_predictions *predictions, double *value, wf_error *err);
    const void *context; /* optional: for a `measure` that serves several rows */
} wf_decode_hook;

/* The rows are wf_decode_hook. */
wf_registry *wf_decode_hooks(void);

#endif
