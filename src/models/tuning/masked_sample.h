/* How a model fills masks as it learns. */
#ifndef WF_MODELS_TUNING_MASKED_SAMPLE_H
#define WF_MODELS_TUNING_MASKED_SAMPLE_H

#include "src/models/family.h"

/* An export of the graph for evaluation: int32 [batch, pick, 1], the likeliest tokens. */
#define WF_GUESSES "guesses"

/* Records the text media "sample": a few held-out examples of data/masked_text.h, a line each. A
 * right guess is written "[king]", and a wrong one "[lord → king]". */
bool wf_sample_masks(const wf_snapshot *snapshot, wf_error *err);

#endif
