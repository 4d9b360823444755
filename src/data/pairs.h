/* Pairs of sentences, for models that read a source and write a target. */
#ifndef WF_DATA_PAIRS_H
#define WF_DATA_PAIRS_H

#include "src/data/texts.h"

/* Once encoded, it fills three int32 fields of one dimension, padded with WF_PAD: "source" and
 * "targets", which end in WF_EOS, and "tokens", the targets one place later with WF_PAD first and
 * no WF_EOS. Its sources are those of pair_files.h. */
extern const wf_data_kind wf_pairs_data;

#endif
