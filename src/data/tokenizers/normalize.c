#include "src/data/tokenizers/normalize.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "src/base/names.h"
#include "src/data/tokenizers/forms.h"
#include "src/data/tokenizers/members.h"

enum { DELETED = -1, MOST_MAPPED = 3 };

typedef struct wf_normal_step step;
typedef bool step_runner(const step *s, wf_stretch text, wf_chars *out, wf_error *err);
/* Overwrites `codes`, which hold one character and then DELETED, with what it becomes. */
typedef void char_map(int32_t codes[MOST_MAPPED]);

struct wf_normal_step {
    step_runner *run;
    char_map *map;
    bool left, right; /* the ends to strip */
    wf_chars pattern; /* to replace; if there is none, a run of at least `least` spaces */
    int64_t least;
    bool any_space; /* and not just U+0020 */
    wf_chars content;
    wf_charsmap charsmap;
};

/* One character at a time */

static bool run_map(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    for (int64_t i = 0; i < text.count; i++) {
        int32_t codes[MOST_MAPPED] = {text.at[i].code, DELETED, DELETED};
        s->map(codes);
        for (int j = 0; j < MOST_MAPPED && codes[j] != DELETED; j++)
            if (!wf_chars_add(out, codes[j], text.at[i], err))
                return false;
    }
    return true;
}

static void clean(int32_t codes[MOST_MAPPED])
{
    const int32_t c = codes[0];
    const utf8proc_category_t category = utf8proc_category(c);
    if (c == '\t' || c == '\n' || c == '\r' || wf_char_class(c) == 'Z')
        codes[0] = ' ';
    else if (c == WF_REPLACEMENT_CHAR || category == UTF8PROC_CATEGORY_CC ||
             category == UTF8PROC_CATEGORY_CF)
        codes[0] = DELETED;
}

static void clean_as_nmt(int32_t codes[MOST_MAPPED])
{
    const int32_t c = codes[0];
    if (c == '\t' || c == '\n' || c == '\f' || c == '\r' || c == 0x1680 ||
        (c >= 0x200b && c <= 0x200f) || c == 0x2028 || c == 0x2029 || c == 0x2581 || c == 0xfeff ||
        c == WF_REPLACEMENT_CHAR)
        codes[0] = ' ';
    else if ((c > 0 && c < ' ') || c == 0x7f || c == 0x8f || c == 0x9f)
        codes[0] = DELETED;
}

static void space_ideographs(int32_t codes[MOST_MAPPED])
{
    static const int32_t blocks[][2] = {
        {0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},
        {0x20000, 0x2a6df}, {0x2a700, 0x2ceaf}, {0x2f800, 0x2fa1f},
    };
    const int32_t c = codes[0];
    for (int i = 0; i < WF_COUNT(blocks) && c >= blocks[i][0]; i++)
        if (c <= blocks[i][1]) {
            codes[0] = codes[2] = ' ';
            codes[1] = c;
        }
}

static void lower(int32_t codes[MOST_MAPPED])
{
    if (codes[0] == 0x130) /* İ keeps its dot. */
        codes[1] = 0x307;
    codes[0] = utf8proc_tolower(codes[0]);
}

static void drop_accents(int32_t codes[MOST_MAPPED])
{
    if (utf8proc_category(codes[0]) == UTF8PROC_CATEGORY_MN)
        codes[0] = DELETED;
}

static void drop_marks(int32_t codes[MOST_MAPPED])
{
    if (wf_char_class(codes[0]) == 'M')
        codes[0] = DELETED;
}

/* Several at a time */

static bool run_nfd(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    (void)s;
    return wf_decompose(text, false, out, err);
}

static bool run_nfkd(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    (void)s;
    return wf_decompose(text, true, out, err);
}

static bool run_compose(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    (void)s;
    return wf_compose(text, out, err);
}

static bool run_charsmap(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    return wf_charsmap_apply(&s->charsmap, text, out, err);
}

static bool run_strip(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    while (s->right && text.count > 0 && wf_char_is_space(text.at[text.count - 1].code))
        text.count--;
    for (int64_t i = s->left ? wf_skip_spaces(text, 0) : 0; i < text.count; i++)
        if (!wf_list_add(out, text.at[i], err))
            return false;
    return true;
}

/* How many characters at the front of a text are to be replaced. */
static int64_t match(const step *s, wf_stretch text)
{
    int64_t n = 0;
    if (s->pattern.count > 0) {
        while (n < text.count && n < s->pattern.count &&
               text.at[n].code == s->pattern.items[n].code)
            n++;
        return n == s->pattern.count ? n : 0;
    }
    while (n < text.count &&
           (s->any_space ? wf_char_is_space(text.at[n].code) : text.at[n].code == ' '))
        n++;
    return n >= s->least ? n : 0;
}

/* The content stands in the place of the last character that it replaces. */
static bool run_replace(const step *s, wf_stretch text, wf_chars *out, wf_error *err)
{
    for (int64_t at = 0; at < text.count;) {
        const int64_t found = match(s, wf_stretch_part(text, at, text.count));
        at += wf_max_i64(found, 1);
        if (!found && !wf_list_add(out, text.at[at - 1], err))
            return false;
        for (int64_t i = 0; found && i < s->content.count; i++)
            if (!wf_chars_add(out, s->content.items[i].code, text.at[at - 1], err))
                return false;
    }
    return true;
}

bool wf_normalize(const wf_normalizer *normalizer, wf_stretch *text, wf_chars work[2],
                  wf_error *err)
{
    for (int64_t i = 0; i < normalizer->count; i++) {
        const step *s = &normalizer->items[i];
        wf_chars *out = &work[i % 2];
        out->count = 0;
        if (!s->run(s, *text, out, err))
            return false;
        *text = wf_chars_whole(out);
    }
    return true;
}

/* Reading */

/* The new step, which moves when another is added; or NULL. */
static step *add(wf_normalizer *n, step_runner *run, char_map *map, wf_error *err)
{
    return wf_list_add(n, ((step){.run = run, .map = map}), err) ? &n->items[n->count - 1] : NULL;
}

static bool read_bert(wf_normalizer *n, const json_t *spec, const json_t *config, wf_error *err)
{
    const bool lowers =
        wf_member_flag(config, "do_lower_case", wf_member_flag(spec, "lowercase", true));
    const bool strips =
        wf_member_flag(config, "strip_accents", wf_member_flag(spec, "strip_accents", lowers));
    const bool spaces = wf_member_flag(config, "tokenize_chinese_chars",
                                       wf_member_flag(spec, "handle_chinese_chars", true));
    return (!wf_member_flag(spec, "clean_text", true) || add(n, run_map, clean, err)) &&
           (!spaces || add(n, run_map, space_ideographs, err)) &&
           (!strips || (add(n, run_nfd, NULL, err) && add(n, run_map, drop_accents, err))) &&
           (!lowers || add(n, run_map, lower, err));
}

static bool read_sequence(wf_normalizer *n, const json_t *spec, const json_t *config, wf_error *err)
{
    const json_t *parts = json_object_get(spec, "normalizers");
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (!wf_normalizer_read(n, json_array_get(parts, i), config, err))
            return false;
    return true;
}

static bool read_strip(step *s, const json_t *spec, wf_error *err)
{
    (void)err;
    s->left = wf_member_flag(spec, "strip_left", true);
    s->right = wf_member_flag(spec, "strip_right", true);
    return true;
}

static bool read_charsmap(step *s, const json_t *spec, wf_error *err)
{
    const char *base64 = wf_member_string(spec, "precompiled_charsmap", "");
    return !*base64 || wf_charsmap_read(&s->charsmap, base64, err);
}

static bool read_replace(step *s, const json_t *spec, wf_error *err)
{
    const json_t *pattern = json_object_get(spec, "pattern");
    const char *string = wf_member_string(pattern, "String", "");
    const char *regex = wf_member_string(pattern, "Regex", "");
    const char *content = wf_member_string(spec, "content", "");
    s->any_space = regex[0] == '\\' && regex[1] == 's';
    const char *repeat = s->any_space ? regex + 2 : *regex == ' ' ? regex + 1 : "";
    s->least = wf_same(repeat, "+") ? 1 : wf_same(repeat, "{2,}") ? 2 : 0;
    if (!*string && !s->least)
        return wf_fail(err,
                       "its normalizer replaces the pattern '%s'; only strings and runs of "
                       "spaces are supported",
                       regex);
    return wf_chars_read(&s->pattern, string, (int64_t)strlen(string), false, err) &&
           wf_chars_read(&s->content, content, (int64_t)strlen(content), false, err);
}

static const struct {
    const char *type;
    step_runner *run;
    char_map *map;
    bool (*read)(step *s, const json_t *spec, wf_error *err);
    bool composes; /* afterwards */
} types[] = {
    {.type = "Lowercase", .run = run_map, .map = lower},
    {.type = "NFC", .run = run_nfd, .composes = true},
    {.type = "NFD", .run = run_nfd},
    {.type = "NFKC", .run = run_nfkd, .composes = true},
    {.type = "NFKD", .run = run_nfkd},
    {.type = "Nmt", .run = run_map, .map = clean_as_nmt},
    {.type = "Precompiled", .run = run_charsmap, .read = read_charsmap},
    {.type = "Replace", .run = run_replace, .read = read_replace},
    {.type = "Strip", .run = run_strip, .read = read_strip},
    {.type = "StripAccents", .run = run_map, .map = drop_marks},
};

bool wf_normalizer_read(wf_normalizer *normalizer, const json_t *spec, const json_t *config,
                        wf_error *err)
{
    const char *type = wf_stage_type(spec);
    if (!spec || json_is_null(spec))
        return true;
    if (wf_same(type, "Sequence"))
        return read_sequence(normalizer, spec, config, err);
    if (wf_same(type, "BertNormalizer"))
        return read_bert(normalizer, spec, config, err);
    for (int i = 0; i < WF_COUNT(types); i++)
        if (wf_same(type, types[i].type)) {
            step *s = add(normalizer, types[i].run, types[i].map, err);
            return s && (!types[i].read || types[i].read(s, spec, err)) &&
                   (!types[i].composes || add(normalizer, run_compose, NULL, err));
        }
    wf_error_set(err, WF_FAILED, "its normalizer is %s; those supported are BertNormalizer", type);
    for (int i = 0; i < WF_COUNT(types); i++)
        wf_error_append(err, ", %s", types[i].type);
    return false;
}

bool wf_normalizer_add_bert(wf_normalizer *normalizer, const json_t *config, wf_error *err)
{
    return read_bert(normalizer, NULL, config, err);
}

bool wf_normalizer_lowers_case(const wf_normalizer *normalizer)
{
    for (int64_t i = 0; i < normalizer->count; i++)
        if (normalizer->items[i].map == lower)
            return true;
    return false;
}

void wf_normalizer_clear(wf_normalizer *normalizer)
{
    for (int64_t i = 0; i < normalizer->count; i++) {
        free(normalizer->items[i].pattern.items);
        free(normalizer->items[i].content.items);
        free(normalizer->items[i].charsmap.bytes);
    }
    free(normalizer->items);
    *normalizer = (wf_normalizer){0};
}
