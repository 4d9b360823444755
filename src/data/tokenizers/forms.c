#include "src/data/tokenizers/forms.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

/* Unicode's forms. utf8proc has them for whole strings, but loses the characters' origins. */

static int combining_class(int32_t code)
{
    return utf8proc_get_property(code)->combining_class;
}

static int compare_keys(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a;
    const int64_t y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* A stable sort by class. Only the codes move, so that origins stay in order. */
static bool sort_marks(wf_char *marks, int64_t count, wf_error *err)
{
    enum { CODE_BITS = 21, PLACE_BITS = 34 };
    int64_t *keys = wf_alloc_array(count, sizeof *keys, err);
    if (!keys)
        return false;
    for (int64_t i = 0; i < count; i++)
        keys[i] = ((int64_t)combining_class(marks[i].code) << PLACE_BITS | i) << CODE_BITS |
                  marks[i].code;
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    for (int64_t i = 0; i < count; i++)
        marks[i].code = (int32_t)(keys[i] & ((1 << CODE_BITS) - 1));
    free(keys);
    return true;
}

static bool order_marks(wf_chars *chars, int64_t at, wf_error *err)
{
    while (at < chars->count) {
        int64_t end = at;
        while (end < chars->count && combining_class(chars->items[end].code) != 0)
            end++;
        if (end - at > 1 && !sort_marks(chars->items + at, end - at, err))
            return false;
        at = end + 1;
    }
    return true;
}

bool wf_decompose(wf_stretch text, bool compatibility, wf_chars *out, wf_error *err)
{
    enum { MOST = 18 }; /* U+FDFA has as many parts */
    const utf8proc_option_t form = UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0);
    const int64_t first = out->count;
    for (int64_t i = 0; i < text.count; i++) {
        int32_t parts[MOST];
        const int64_t count = utf8proc_decompose_char(text.at[i].code, parts, MOST, form, NULL);
        for (int64_t j = 0; j < wf_min_i64(count, MOST); j++)
            if (!wf_chars_add(out, parts[j], text.at[i], err))
                return false;
    }
    return order_marks(out, first, err);
}

static bool absorb(wf_char *starter, int32_t code)
{
    int32_t pair[] = {starter->code, code};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1)
        return false;
    starter->code = pair[0];
    return true;
}

/* Marks that were sorted before an absorbed one get back the later origins. */
static void shift_origins(wf_chars *chars, int64_t from, wf_char absorbed)
{
    for (int64_t i = from; i < chars->count; i++) {
        const wf_char next = i + 1 < chars->count ? chars->items[i + 1] : absorbed;
        chars->items[i] = (wf_char){next.begin, next.bytes, chars->items[i].code};
    }
}

bool wf_compose(wf_stretch text, wf_chars *out, wf_error *err)
{
    int64_t starter = -1;
    int between = -1; /* the class of the last mark that it did not absorb */
    for (int64_t i = 0; i < text.count; i++) {
        const int class = combining_class(text.at[i].code);
        if (starter >= 0 && between < class && absorb(&out->items[starter], text.at[i].code)) {
            shift_origins(out, starter + 1, text.at[i]);
            continue;
        }
        starter = class == 0 ? out->count : starter;
        between = class == 0 ? -1 : class;
        if (!wf_list_add(out, text.at[i], err))
            return false;
    }
    return true;
}

/* SentencePiece's map */

static uint32_t word_at(const wf_charsmap *map, int64_t index)
{
    const uint8_t *b = map->bytes + 4 * index;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

bool wf_charsmap_read(wf_charsmap *map, const char *base64, wf_error *err)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const int64_t length = (int64_t)strspn(base64, digits);
    map->bytes = wf_alloc_array(length + 4, 1, err); /* Zeros end its last string. */
    if (!map->bytes)
        return false;
    uint32_t bits = 0;
    for (int64_t i = 0; i < length; i++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, base64[i]) - digits);
        if (i % 4 != 0)
            map->bytes[map->size++] = (uint8_t)(bits >> (6 - i % 4 * 2));
    }
    map->units = word_at(map, 0) / 4;
    if (base64[length + (int64_t)strspn(base64 + length, "=")] || 4 + 4 * map->units > map->size)
        return wf_fail(err, "its precompiled_charsmap is damaged");
    return true;
}

/* A unit has a label in its low byte, whether a key ends there in bit 8, and in its high 22 bits
 * the distance to its children, which bit 9 scales by 256. */
static uint32_t unit_at(const wf_charsmap *map, uint32_t place)
{
    return place < map->units ? word_at(map, 1 + (int64_t)place) : UINT32_MAX;
}

static uint32_t children(uint32_t place, uint32_t unit)
{
    return place ^ (unit >> 10 << (unit & 0x200 ? 8 : 0));
}

/* What the shortest key that the characters begin with turns into, or NULL. */
static const char *look_up(const wf_charsmap *map, wf_stretch key)
{
    const uint32_t leaf = UINT32_C(1) << 31;
    uint32_t place = children(0, unit_at(map, 0));
    for (int64_t i = 0; i < key.count && key.at[i].code != 0; i++) {
        uint8_t bytes[WF_LONGEST_CHAR];
        const int count = wf_char_encode(key.at[i].code, bytes);
        for (int j = 0; j < count; j++) {
            const uint32_t unit = unit_at(map, place ^ bytes[j]);
            if ((unit & (leaf | 0xff)) != bytes[j])
                return NULL;
            place = children(place ^ bytes[j], unit);
            if (unit & 0x100) {
                const int64_t at = 4 + 4 * map->units + (unit_at(map, place) & ~leaf);
                return at < map->size ? (const char *)map->bytes + at : NULL;
            }
        }
    }
    return NULL;
}

static bool add_in_place_of(wf_stretch old, const char *string, wf_chars *out, wf_error *err)
{
    const int64_t first = out->count;
    if (!wf_chars_read(out, string, (int64_t)strlen(string), false, err))
        return false;
    for (int64_t i = first; i < out->count; i++) {
        const wf_char origin = old.at[wf_min_i64(i - first, old.count - 1)];
        out->items[i] = (wf_char){origin.begin, origin.bytes, out->items[i].code};
    }
    return true;
}

/* As the tokenizers library does: a short cluster is looked up whole, and any other in parts. */
static bool map_cluster(const wf_charsmap *map, wf_stretch cluster, wf_chars *out, wf_error *err)
{
    enum { SHORT = 5 };
    int64_t size = 0;
    for (int64_t i = 0; i < cluster.count; i++)
        size += wf_char_encode(cluster.at[i].code, (uint8_t[WF_LONGEST_CHAR]){0});
    const char *string = size <= SHORT || cluster.count == 1 ? look_up(map, cluster) : NULL;
    if (string)
        return add_in_place_of(cluster, string, out, err);
    for (int64_t i = 0; i < cluster.count; i++) {
        const wf_stretch one = wf_stretch_part(cluster, i, i + 1);
        string = cluster.count > 1 ? look_up(map, one) : NULL;
        if (!(string ? add_in_place_of(one, string, out, err) : wf_list_add(out, *one.at, err)))
            return false;
    }
    return true;
}

bool wf_charsmap_apply(const wf_charsmap *map, wf_stretch text, wf_chars *out, wf_error *err)
{
    int32_t state = 0;
    for (int64_t begin = 0, end = 1; end <= text.count; end++) {
        if (end < text.count &&
            !utf8proc_grapheme_break_stateful(text.at[end - 1].code, text.at[end].code, &state))
            continue;
        if (!map_cluster(map, wf_stretch_part(text, begin, end), out, err))
            return false;
        begin = end;
    }
    return true;
}
