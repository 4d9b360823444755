/* Preparing a data set, from the shell or the prompt. */
#ifndef WF_UI_COMMANDS_DATA_H
#define WF_UI_COMMANDS_DATA_H

#include "src/data/pictures/shards.h"

/* wf_shards_write, with its progress and warnings on standard error. */
bool wf_prepare_aloud(const wf_dataset *data, const char *folder, const wf_shard_options *options,
                      wf_text *report, wf_error *err);

#endif
