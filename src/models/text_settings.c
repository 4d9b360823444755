#include "src/models/text_settings.h"

#include "src/data/vocab.h"

static bool has_subwords(const wf_config *config)
{
    return wf_config_is(config, "vocabulary", "subwords");
}

static const wf_condition with_subwords = {has_subwords, "vocabulary is subwords"};

static const wf_setting settings[] = {
    {"vocabulary", WF_SETTING_CHOICE, "bytes",
     "What a token is. Subwords are learned from the training data, and stored with the run.",
     .choices = WF_WORDS("bytes", "subwords")},
    {"vocab_size", WF_SETTING_INTEGER, "4096",
     "Subwords, counting the 256 bytes, padding and the end of a sentence.", WF_FIRST_SUBWORD,
     WF_MAX_VOCAB, .needs = &with_subwords},
    {"batch_tokens", WF_SETTING_INTEGER, "0",
     "Tokens in a batch, over the whole mesh, padding included; 0 to go by batch_size.", 0, 1e9},
};

const wf_settings wf_text_settings = {"data", settings, WF_COUNT(settings)};

int64_t wf_config_vocab_size(const wf_config *config, bool pairs)
{
    if (has_subwords(config))
        return wf_config_integer(config, "vocab_size");
    return pairs ? WF_FIRST_SUBWORD : WF_BYTE_VALUES;
}

bool wf_config_vocab_is_padded(const wf_config *config, bool pairs)
{
    return pairs || has_subwords(config);
}

wf_batch_size wf_config_batch_size(const wf_config *config)
{
    wf_error absent;
    const bool has_tokens = wf_config_find(config, "batch_tokens", &absent) >= 0;
    return (wf_batch_size){wf_config_integer(config, "batch_size"),
                           has_tokens ? wf_config_integer(config, "batch_tokens") : 0};
}
