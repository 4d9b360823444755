/* A run as TensorBoard reads it. */
#ifndef WF_UI_COMMANDS_TENSORBOARD_H
#define WF_UI_COMMANDS_TENSORBOARD_H

#include "storage/store.h"

/* Writes the run's metrics, texts, images and clips as one file of events in a folder, which is
 * made if need be. It replaces only an earlier export of the same run. */
bool wf_tensorboard_export(wf_store *store, int64_t id, const char *folder, wf_error *err);

#endif
