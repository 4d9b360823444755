#include "src/data/words.h"

#include <stdbool.h>
#include <utf8proc.h>

typedef enum { LETTER, DIGIT, SPACE, SIGN } sort;

typedef struct {
    sort sort;
    int32_t code;
    int bytes;
} character;

static sort sort_of_ascii(uint8_t c)
{
    if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z')
        return LETTER;
    if (c >= '0' && c <= '9')
        return DIGIT;
    return c <= ' ' ? SPACE : SIGN;
}

/* By fixed ranges, since a stored vocabulary must cut alike under any version of Unicode. */
static sort sort_of_code(int32_t code)
{
    static const int32_t signs[][2] = {
        {0x80, 0xbf},     {0xd7, 0xd7},     {0xf7, 0xf7},       {0x60c, 0x60c},   {0x61b, 0x61f},
        {0x964, 0x965},   {0x2000, 0x200b}, {0x200e, 0x2bff},   {0x2e00, 0x2e7f}, {0x3000, 0x3004},
        {0x3008, 0x3020}, {0x30fb, 0x30fb}, {0xfe10, 0xfe6f},   {0xfeff, 0xff0f}, {0xff1a, 0xff20},
        {0xff3b, 0xff40}, {0xff5b, 0xff65}, {0x1f000, 0x1faff},
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs && code >= signs[i][0]; i++)
        if (code <= signs[i][1])
            return SIGN;
    return LETTER;
}

/* A byte that is not UTF-8 is most likely a letter of an older encoding. */
static character character_at(const char *text, int64_t length)
{
    const uint8_t first = (uint8_t)text[0];
    if (first < 0x80)
        return (character){sort_of_ascii(first), first, 1};
    int32_t code;
    const utf8proc_ssize_t bytes = utf8proc_iterate((const uint8_t *)text, length, &code);
    return bytes < 0 ? (character){LETTER, first, 1}
                     : (character){sort_of_code(code), code, (int)bytes};
}

static bool space_leads(const char *text, int64_t length)
{
    return length > 1 && text[0] == ' ' && (uint8_t)text[1] > ' ';
}

int wf_word_length(const char *text, int64_t length)
{
    int end = space_leads(text, length);
    const character first = character_at(text + end, length - end);
    end += first.bytes;
    while (end < length) {
        const character next = character_at(text + end, length - end);
        if (next.sort != first.sort || (next.sort == SIGN && next.code != first.code) ||
            end + next.bytes > WF_LONGEST_WORD || space_leads(text + end, length - end))
            break;
        end += next.bytes;
    }
    return end;
}

int64_t wf_last_word_start(const char *text, int64_t length)
{
    for (int64_t at = length - 1; at > 0; at--)
        if (space_leads(text + at, length - at))
            return at;
    return length;
}
