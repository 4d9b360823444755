#include "src/decode/segment.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "src/base/names.h"

/* Python's str.isspace, which sacreBLEU splits at. */
static bool is_space(int32_t code)
{
    static const int32_t spaces[][2] = {
        {0x09, 0x0d},     {0x1c, 0x20},     {0x85, 0x85},     {0xa0, 0xa0},     {0x1680, 0x1680},
        {0x2000, 0x200a}, {0x2028, 0x2029}, {0x202f, 0x202f}, {0x205f, 0x205f}, {0x3000, 0x3000},
    };
    for (int i = 0; i < WF_COUNT(spaces) && code >= spaces[i][0]; i++)
        if (code <= spaces[i][1])
            return true;
    return false;
}

/* Returns the bytes of the first character of a string that is not empty. The code of a byte that
 * is not UTF-8 is -1. */
static int read_code(const char *text, int32_t *code)
{
    const utf8proc_ssize_t bytes =
        utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), code);
    return bytes > 0 ? (int)bytes : 1;
}

static int read_character(const char *text, bool *space)
{
    int32_t code;
    const int bytes = read_code(text, &code);
    *space = is_space(code);
    return bytes;
}

void wf_text_add_squeezed(wf_text *out, const char *text, int64_t length)
{
    const int64_t before = out->length;
    bool after_space = false;
    for (int64_t at = 0; at < length;) {
        bool space;
        const int bytes = read_character(text + at, &space);
        if (!space && after_space && out->length > before)
            wf_text_add(out, " ");
        if (!space)
            wf_text_add_bytes(out, text + at, bytes);
        after_space = space;
        at += bytes;
    }
}

static int64_t length_without_final_space(const char *text)
{
    int64_t length = 0;
    for (int64_t at = 0; text[at];) {
        bool space;
        at += read_character(text + at, &space);
        length = space ? length : at;
    }
    return length;
}

/* The rules of mteval-v13a. Each is a pass from left to right, whose matches do not overlap. */

/* Adds the replacement of a match at the start of `text`, and returns its length; or returns 0. */
typedef int rule(const char *text, const char *const *strings, wf_text *out);

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_stop(char c)
{
    return c == '.' || c == ',';
}

static int replace(const char *text, const char *const *strings, wf_text *out)
{
    const size_t length = strlen(strings[0]);
    if (strncmp(text, strings[0], length) != 0)
        return 0;
    wf_text_add_bytes(out, strings[1], (int64_t)strlen(strings[1]));
    return (int)length;
}

static int space_sign(const char *text, const char *const *strings, wf_text *out)
{
    if (!strchr(strings[0], text[0]))
        return 0;
    wf_text_add(out, " %c ", text[0]);
    return 1;
}

static int space_stop_after_other(const char *text, const char *const *strings, wf_text *out)
{
    (void)strings;
    if (is_digit(text[0]) || !is_stop(text[1]))
        return 0;
    wf_text_add(out, "%c %c ", text[0], text[1]);
    return 2;
}

static int space_stop_before_other(const char *text, const char *const *strings, wf_text *out)
{
    (void)strings;
    if (!is_stop(text[0]) || !text[1] || is_digit(text[1]))
        return 0;
    wf_text_add(out, " %c %c", text[0], text[1]);
    return 2;
}

static int space_dash_after_digit(const char *text, const char *const *strings, wf_text *out)
{
    (void)strings;
    if (!is_digit(text[0]) || text[1] != '-')
        return 0;
    wf_text_add(out, "%c - ", text[0]);
    return 2;
}

static const struct {
    rule *apply;
    const char *strings[2];
} rules[] = {
    {replace, {"<skipped>", ""}},
    {replace, {"-\n", ""}},
    {replace, {"&quot;", "\""}},
    {replace, {"&amp;", "&"}},
    {replace, {"&lt;", "<"}},
    {replace, {"&gt;", ">"}},
    {space_sign, {"!\"#$%&()*+/:;<=>?@[\\]^_`{|}~"}},
    {space_stop_after_other},
    {space_stop_before_other},
    {space_dash_after_digit},
};

static void apply_rule(int number, wf_text *text)
{
    wf_text out = {.failed = text->failed};
    for (const char *at = wf_text_string(text); *at;) {
        const int matched = rules[number].apply(at, rules[number].strings, &out);
        if (!matched)
            wf_text_add_bytes(&out, at, 1);
        at += matched ? matched : 1;
    }
    wf_text_clear(text);
    *text = out;
}

/* The rules of SQuAD */

static bool is_letter_or_number(int32_t code)
{
    return code >= 0 && strchr("LN", utf8proc_category_string(code)[0]);
}

/* Moves a run of letters and numbers, unless it is an article. */
static void end_run(wf_text *run, wf_text *out)
{
    const char *word = wf_text_string(run);
    const bool article = wf_same(word, "a") || wf_same(word, "an") || wf_same(word, "the");
    wf_text_add(out, "%s", article ? " " : word);
    out->failed |= run->failed;
    wf_text_clear(run);
}

/* Punctuation goes before articles are looked for, so it ends no run. */
static void add_normalized(wf_text *out, const char *answer)
{
    wf_text run = {0};
    for (int bytes; *answer; answer += bytes) {
        int32_t code;
        bytes = read_code(answer, &code);
        if (strchr("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", *answer))
            continue;
        uint8_t lower[4] = {(uint8_t)*answer};
        const int64_t count = code < 0 ? 1 : utf8proc_encode_char(utf8proc_tolower(code), lower);
        const bool in_run = is_letter_or_number(code);
        if (!in_run)
            end_run(&run, out);
        wf_text_add_bytes(in_run ? &run : out, lower, count);
    }
    end_run(&run, out);
}

/* Units */

/* White space ends a word; otherwise each character is a unit. */
static bool cut(wf_segment *segment, const char *text, bool words, wf_error *err)
{
    segment->text.length = 0;
    segment->ends.count = 0;
    for (bool after_space = true; *text;) {
        bool space;
        const int bytes = read_character(text, &space);
        const bool ends = words ? space && !after_space : !space;
        if (!space || ends)
            wf_text_add_bytes(&segment->text, space ? " " : text, space ? 1 : bytes);
        if (ends && !wf_list_add(&segment->ends, segment->text.length, err))
            return false;
        after_space = space;
        text += bytes;
    }
    return !segment->text.failed || wf_fail(err, "out of memory while scoring");
}

/* Clears the text, which ends in a space. */
static bool cut_words(wf_segment *segment, wf_text *text, wf_error *err)
{
    const bool ok = (!text->failed || wf_fail(err, "out of memory while scoring")) &&
                    cut(segment, wf_text_string(text), true, err);
    wf_text_clear(text);
    return ok;
}

bool wf_segment_words(wf_segment *segment, const char *sentence, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, " ");
    wf_text_add_bytes(&text, sentence, length_without_final_space(sentence));
    wf_text_add(&text, " ");
    for (int i = 0; i < WF_COUNT(rules); i++)
        apply_rule(i, &text);
    return cut_words(segment, &text, err);
}

bool wf_segment_answer(wf_segment *segment, const char *answer, wf_error *err)
{
    wf_text text = {0};
    add_normalized(&text, answer);
    wf_text_add(&text, " ");
    return cut_words(segment, &text, err);
}

bool wf_segment_characters(wf_segment *segment, const char *sentence, wf_error *err)
{
    return cut(segment, sentence, false, err);
}

void wf_segment_clear(wf_segment *segment)
{
    wf_text_clear(&segment->text);
    free(segment->ends.items);
    *segment = (wf_segment){0};
}
