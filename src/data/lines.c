#include "src/data/lines.h"

#include <string.h>

bool wf_line_reader_is_done(const wf_line_reader *reader)
{
    return reader->rest.size == 0 && reader->taken == reader->buffer.length;
}

/* Drops the lines that were given, and adds a block. */
static bool refill(wf_line_reader *reader, wf_error *err)
{
    wf_text *buffer = &reader->buffer;
    buffer->length -= reader->taken;
    if (reader->taken > 0)
        memmove(buffer->bytes, buffer->bytes + reader->taken, (size_t)buffer->length);
    reader->taken = 0;
    if (buffer->length > WF_LONGEST_LINE)
        return wf_fail(err, "a line is longer than %s; break it into sentences",
                       wf_format_bytes(WF_LONGEST_LINE).text);
    return wf_passage_take(&reader->rest, buffer, err);
}

bool wf_line_reader_next(wf_line_reader *reader, wf_span *line, wf_error *err)
{
    reader->number++;
    for (int64_t searched = 0;;) {
        const char *start = wf_text_string(&reader->buffer) + reader->taken;
        const int64_t held = reader->buffer.length - reader->taken;
        const char *newline = memchr(start + searched, '\n', (size_t)(held - searched));
        if (newline || reader->rest.size == 0) {
            *line = (wf_span){start, (size_t)(newline ? newline - start : held)};
            reader->taken += (int64_t)line->count + (newline != NULL);
            return true;
        }
        searched = held;
        if (!refill(reader, err))
            return false;
    }
}

void wf_line_reader_clear(wf_line_reader *reader)
{
    wf_text_clear(&reader->buffer);
}
