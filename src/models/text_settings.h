/* The settings that every family of text shares: vocabulary, vocab_size and batch_tokens. */
#ifndef WF_MODELS_TEXT_SETTINGS_H
#define WF_MODELS_TEXT_SETTINGS_H

#include "src/data/batches.h"
#include "src/run/config.h"

extern const wf_settings wf_text_settings;

/* `pairs` says whether the model reads a source. */
int64_t wf_config_vocab_size(const wf_config *config, bool pairs);
/* Whether a target of WF_PAD is padding. */
bool wf_config_vocab_is_padded(const wf_config *config, bool pairs);
/* Of a config of any family. */
wf_batch_size wf_config_batch_size(const wf_config *config);

#endif
