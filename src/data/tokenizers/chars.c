#include "src/data/tokenizers/chars.h"

#include <utf8proc.h>

enum { STRAY_BYTES = 0xdc00 }; /* lone surrogates, which UTF-8 cannot hold */

bool wf_chars_read(wf_chars *chars, const char *text, int64_t length, bool keep_bytes,
                   wf_error *err)
{
    if (!wf_reserve(&chars->items, &chars->capacity, chars->count + length, sizeof *chars->items,
                    err))
        return false;
    for (int64_t at = 0; at < length;) {
        wf_char c = {.begin = at};
        c.bytes = (int32_t)utf8proc_iterate((const uint8_t *)text + at, length - at, &c.code);
        if (c.bytes < 0) {
            c.bytes = 1;
            c.code = keep_bytes ? STRAY_BYTES + (uint8_t)text[at] : WF_REPLACEMENT_CHAR;
        }
        chars->items[chars->count++] = c;
        at += c.bytes;
    }
    return true;
}

bool wf_chars_add(wf_chars *chars, int32_t code, wf_char origin, wf_error *err)
{
    origin.code = code;
    return wf_list_add(chars, origin, err);
}

int wf_char_encode(int32_t code, uint8_t bytes[WF_LONGEST_CHAR])
{
    if (code < STRAY_BYTES || code > STRAY_BYTES + UINT8_MAX)
        return (int)utf8proc_encode_char(code, bytes);
    bytes[0] = (uint8_t)(code - STRAY_BYTES);
    return 1;
}

bool wf_char_is_space(int32_t code)
{
    return (code >= '\t' && code <= '\r') || code == 0x85 || wf_char_class(code) == 'Z';
}

char wf_char_class(int32_t code)
{
    return utf8proc_category_string(code)[0];
}

int64_t wf_skip_spaces(wf_stretch text, int64_t at)
{
    while (at < text.count && wf_char_is_space(text.at[at].code))
        at++;
    return at;
}
