/* What a model of text writes as it learns. */
#ifndef WF_MODELS_TEXT_SAMPLE_H
#define WF_MODELS_TEXT_SAMPLE_H

#include "src/models/family.h"

/* Records the text media "sample": what a language model draws, or a few held-out sources with
 * their translations. The seed is the same at each step, so only learning changes it. */
bool wf_sample_text(const wf_snapshot *snapshot, wf_error *err);
/* Records any text under that name. */
bool wf_record_sample(const wf_snapshot *snapshot, const wf_text *text, wf_error *err);

#endif
