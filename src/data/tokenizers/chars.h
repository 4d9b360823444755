/* Text as code points, each of which remembers where in the original it came from. */
#ifndef WF_DATA_TOKENIZERS_CHARS_H
#define WF_DATA_TOKENIZERS_CHARS_H

#include "src/base/memory.h"

enum { WF_REPLACEMENT_CHAR = 0xfffd, WF_LONGEST_CHAR = 4 };

typedef struct {
    int64_t begin; /* a byte of the original */
    int32_t bytes;
    int32_t code;
} wf_char;

/* Start from {0}, and free its `items`. */
typedef WF_LIST(wf_char) wf_chars;

/* Characters that someone else owns. */
typedef struct {
    const wf_char *at;
    int64_t count;
} wf_stretch;

static inline wf_stretch wf_chars_whole(const wf_chars *chars)
{
    return (wf_stretch){chars->items, chars->count};
}

static inline wf_stretch wf_stretch_part(wf_stretch text, int64_t begin, int64_t end)
{
    return (wf_stretch){begin ? text.at + begin : text.at, end - begin};
}

/* Appends a text's characters. A byte that is not UTF-8 becomes WF_REPLACEMENT_CHAR, or with
 * `keep_bytes` a code that no text has, which wf_char_encode turns back into it. */
bool wf_chars_read(wf_chars *chars, const char *text, int64_t length, bool keep_bytes,
                   wf_error *err);
/* Appends a code point that stands in the place of `origin`. */
bool wf_chars_add(wf_chars *chars, int32_t code, wf_char origin, wf_error *err);
/* Returns how many bytes it wrote. */
int wf_char_encode(int32_t code, uint8_t bytes[WF_LONGEST_CHAR]);

/* Unicode's property White_Space. */
bool wf_char_is_space(int32_t code);
/* The first letter of its general category: 'L', 'M', 'N', 'P', 'S', 'Z' or 'C'. */
char wf_char_class(int32_t code);
/* The place of the first character from `at` on that is no space, or the count. */
int64_t wf_skip_spaces(wf_stretch text, int64_t at);

#endif
