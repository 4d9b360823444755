/* Running text, in any encoding, for language models. */
#ifndef WF_DATA_TEXT_H
#define WF_DATA_TEXT_H

#include "src/data/texts.h"

/* It fills two int32 fields of one dimension: "tokens", a window of the text, and "targets", the
 * token that follows each. They are bytes until it is encoded. The windows of one pass do not
 * overlap, and each epoch of training cuts them in new places. */
extern const wf_data_kind wf_text_data;

#endif
