/* Finding a model that is already on this machine. Nothing here connects anywhere. */
#ifndef WF_MODELS_PRETRAINED_HUB_H
#define WF_MODELS_PRETRAINED_HUB_H

#include "src/base/error.h"

/* The path of a model's folder, for free(). `name` is a folder, or else "org/name" or
 * "org/name@revision" in the user's Hugging Face cache. If it is not there, the error gives the
 * command that downloads it. */
char *wf_hub_find(const char *name, wf_error *err);
/* Adds that command to an error, unless `name` is a folder. */
void wf_hub_advise(const char *name, wf_error *err);

#endif
