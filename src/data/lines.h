/* Reading a passage a line at a time. */
#ifndef WF_DATA_LINES_H
#define WF_DATA_LINES_H

#include "src/base/draft.h"
#include "src/data/spool.h"

enum { WF_LONGEST_LINE = 16 << 20 };

/* Start from {passage}, and end with wf_line_reader_clear. */
typedef struct {
    wf_passage rest; /* what has not reached the buffer */
    wf_text buffer;
    int64_t taken;  /* of the buffer's bytes */
    int64_t number; /* of the last line given, from 1 */
} wf_line_reader;

bool wf_line_reader_is_done(const wf_line_reader *reader);
/* The next line without its newline, borrowed until the next call; empty once it is done. Fails if
 * the line is too long, or on an interrupt. */
bool wf_line_reader_next(wf_line_reader *reader, wf_span *line, wf_error *err);
void wf_line_reader_clear(wf_line_reader *reader);

#endif
