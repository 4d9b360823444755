/* A Hugging Face cache in the scratch folder, for tests and examples that name a model. */
#ifndef WF_TESTS_SUPPORT_HUB_H
#define WF_TESTS_SUPPORT_HUB_H

#include "tests/support/support.h"

/* Points $HF_HUB_CACHE at one in which these names stand for the tiny models of tests/reference:
 * google-bert/bert-base-uncased, distilbert/distilgpt2,
 * distilbert/distilbert-base-uncased-finetuned-sst-2-english and
 * distilbert/distilbert-base-cased-distilled-squad. Returns its path, "cache/huggingface/hub". */
test_path use_tiny_hub(void);

#endif
