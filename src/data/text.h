/* A text, read as bytes whatever its encoding. Its last tenth is held out. */
#ifndef WF_DATA_TEXT_H
#define WF_DATA_TEXT_H

#include "src/data/dataset.h"
#include "src/data/vocab.h"

/* It fills two int32 fields of one dimension: "tokens", a window of the text, and "targets", the
 * byte that follows each. The windows of one pass do not overlap, and each epoch of training cuts
 * them in new places. */
extern const wf_data_kind wf_text_data;

#endif
