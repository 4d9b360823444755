/* The normalizers of tokenizer.json: a series of steps, each from characters to characters. */
#ifndef WF_DATA_TOKENIZERS_NORMALIZE_H
#define WF_DATA_TOKENIZERS_NORMALIZE_H

#include <jansson.h>

#include "src/data/tokenizers/chars.h"

/* Start from {0}, which changes nothing. */
typedef WF_LIST(struct wf_normal_step) wf_normalizer;

/* Adds the steps of a "normalizer", which may be NULL or null. What `config`, the contents of
 * tokenizer_config.json or NULL, says of BERT's normalizer comes first. */
bool wf_normalizer_read(wf_normalizer *normalizer, const json_t *spec, const json_t *config,
                        wf_error *err);
/* Adds BERT's, for a folder without tokenizer.json. */
bool wf_normalizer_add_bert(wf_normalizer *normalizer, const json_t *config, wf_error *err);
bool wf_normalizer_lowers_case(const wf_normalizer *normalizer);
void wf_normalizer_clear(wf_normalizer *normalizer);

/* Points `text` at its normal form, which lasts until `work` is used again. */
bool wf_normalize(const wf_normalizer *normalizer, wf_stretch *text, wf_chars work[2],
                  wf_error *err);

#endif
