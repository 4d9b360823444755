/* The files of a model's folder, kept aside until all are written. Errors give only the cause. */
#ifndef WF_MODELS_PRETRAINED_STAGING_H
#define WF_MODELS_PRETRAINED_STAGING_H

#include "src/base/text.h"

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    const char *target; /* borrowed */
    bool is_new;
    char *draft; /* the folder to write in */
    wf_text path;
} wf_staging;

bool wf_staging_begin(wf_staging *staging, const char *target, wf_error *err);
/* That of a file in the draft. Borrowed until the next call. */
const char *wf_staging_path(wf_staging *staging, const char *name, wf_error *err);
/* Changes nothing if it would replace a file that is not a model's, or leave one of an earlier
 * model's that a reader would take for the new one's. */
bool wf_staging_publish(wf_staging *staging, wf_error *err);
/* Removes whatever was not published. */
void wf_staging_clear(wf_staging *staging);

#endif
