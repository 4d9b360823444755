#include "src/graph/labels.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/op.h"

enum { LONGEST_SHOWN = 64 }; /* bytes of a label */

struct wf_labels {
    wf_lexicon lexicon;
    uint64_t hash;
    struct wf_labels *next;
};

/* Lexicons */

const char *wf_lexicon_at(const wf_lexicon *lexicon, int64_t position)
{
    return lexicon->bytes.bytes + lexicon->starts[position];
}

/* The slot that holds the string, or the empty one where it belongs. */
static int32_t *find_slot(const wf_lexicon *lexicon, const char *text)
{
    const uint64_t mask = (uint64_t)lexicon->slot_count - 1;
    uint64_t slot = wf_hash(text, strlen(text), 0) & mask;
    while (lexicon->slots[slot] && !wf_same(wf_lexicon_at(lexicon, lexicon->slots[slot] - 1), text))
        slot = (slot + 1) & mask;
    return &lexicon->slots[slot];
}

/* Keeps the slots at most half full. */
static bool grow_slots(wf_lexicon *lexicon, wf_error *err)
{
    if (lexicon->count * 2 < lexicon->slot_count)
        return true;
    if (lexicon->count >= INT32_MAX / 2)
        return wf_fail(err, "there can be at most %s labels", wf_format_count(INT32_MAX / 2).text);
    const int64_t slot_count = wf_max_i64(16, lexicon->slot_count * 2);
    int32_t *slots = wf_alloc_array(slot_count, sizeof *slots, err);
    if (!slots)
        return false;
    free(lexicon->slots);
    lexicon->slots = slots;
    lexicon->slot_count = slot_count;
    for (int32_t i = 0; i < lexicon->count; i++)
        *find_slot(lexicon, wf_lexicon_at(lexicon, i)) = i + 1;
    return true;
}

int64_t wf_lexicon_add(wf_lexicon *lexicon, const char *text, wf_error *err)
{
    if (!grow_slots(lexicon, err))
        return -1;
    int32_t *slot = find_slot(lexicon, text);
    if (*slot)
        return *slot - 1;
    if (!wf_reserve(&lexicon->starts, &lexicon->capacity, lexicon->count + 1,
                    sizeof *lexicon->starts, err))
        return -1;
    lexicon->starts[lexicon->count] = lexicon->bytes.length;
    wf_text_add_bytes(&lexicon->bytes, text, (int64_t)strlen(text) + 1);
    if (lexicon->bytes.failed) {
        wf_error_set(err, WF_FAILED, "out of memory for labels");
        return -1;
    }
    *slot = (int32_t)++lexicon->count;
    return *slot - 1;
}

void wf_lexicon_clear(wf_lexicon *lexicon)
{
    wf_text_clear(&lexicon->bytes);
    free(lexicon->starts);
    free(lexicon->slots);
    *lexicon = (wf_lexicon){0};
}

/* Labels */

static bool has_texts(const wf_labels *labels, const char *const *texts, int64_t count)
{
    bool same = labels->lexicon.count == count;
    for (int64_t i = 0; same && i < count; i++)
        same = wf_same(wf_labels_at(labels, i), texts[i]);
    return same;
}

static bool add_label(wf_lexicon *lexicon, const char *text, wf_error *err)
{
    if (!wf_is_utf8(text))
        return wf_fail(err, "the label %s is not UTF-8", wf_quoted(text).text);
    const int64_t next = lexicon->count;
    const int64_t position = wf_lexicon_add(lexicon, text, err);
    if (position >= 0 && position < next)
        return wf_fail(err, "the label %s occurs twice; each position needs its own",
                       wf_quoted(text).text);
    return position >= 0;
}

static wf_labels *new_labels(const char *const *texts, int64_t count, wf_error *err)
{
    wf_labels *labels = wf_alloc_array(1, sizeof *labels, err);
    for (int64_t i = 0; labels && i < count; i++) {
        if (!add_label(&labels->lexicon, texts[i], err)) {
            wf_lexicon_clear(&labels->lexicon);
            free(labels);
            return NULL;
        }
    }
    return labels;
}

const wf_labels *wf_labels_intern(const char *const *texts, int64_t count, wf_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static wf_labels *buckets[256];
    uint64_t hash = 0;
    for (int64_t i = 0; i < count; i++)
        hash = wf_hash(texts[i], strlen(texts[i]), hash);
    wf_labels **bucket = &buckets[hash % WF_COUNT(buckets)];

    pthread_mutex_lock(&lock);
    wf_labels *labels = *bucket;
    while (labels && !(labels->hash == hash && has_texts(labels, texts, count)))
        labels = labels->next;
    if (!labels) {
        labels = new_labels(texts, count, err);
        if (labels) {
            labels->hash = hash;
            labels->next = *bucket;
            *bucket = labels;
        }
    }
    pthread_mutex_unlock(&lock);
    return labels;
}

int64_t wf_labels_count(const wf_labels *labels)
{
    return labels->lexicon.count;
}

const char *wf_labels_at(const wf_labels *labels, int64_t position)
{
    return wf_lexicon_at(&labels->lexicon, position);
}

int64_t wf_labels_find(const wf_labels *labels, const char *text)
{
    return labels->lexicon.count > 0 ? *find_slot(&labels->lexicon, text) - 1 : -1;
}

uint64_t wf_labels_hash(const wf_labels *labels)
{
    return labels->hash;
}

/* Dimensions */

const wf_labels *wf_dim_labels(const wf_dim *dim)
{
    return dim->labels && wf_labels_count(dim->labels) == dim->size ? dim->labels : NULL;
}

int64_t wf_dim_require_label(const wf_dim *dim, const char *text, wf_error *err)
{
    enum { MOST_COMPARED = 10000, LISTED = 3 };
    const wf_labels *labels = wf_dim_labels(dim);
    const int64_t position = labels ? wf_labels_find(labels, text) : -1;
    if (position >= 0)
        return position;
    wf_error_set(err, WF_FAILED, "'%s' has no label %s", dim->name, wf_quoted(text).text);
    if (!labels) {
        wf_error_append(err, ", nor any other; make it with :over(column:levels()), or use :label");
        return -1;
    }
    wf_suggestion suggestion = {.unknown = text};
    for (int64_t i = 0; i < wf_min_i64(dim->size, MOST_COMPARED); i++)
        wf_suggestion_offer(&suggestion, wf_labels_at(labels, i));
    if (suggestion.best) {
        wf_error_append(err, "; did you mean %s?", wf_quoted(suggestion.best).text);
        return -1;
    }
    for (int64_t i = 0; i < wf_min_i64(dim->size, LISTED + 1); i++)
        wf_error_append(err, "%s%s", i ? ", " : "; it has ",
                        i < LISTED ? wf_quoted(wf_labels_at(labels, i)).text : "...");
    return -1;
}

bool wf_dim_labels_agree(const wf_dim *a, const wf_dim *b)
{
    return a->labels == b->labels || !wf_dim_labels(a) || !wf_dim_labels(b);
}

bool wf_shape_check_labels(const wf_shape *a, const wf_shape *b, wf_error *err)
{
    for (const wf_dim *dim = a->dims; dim < a->dims + a->rank; dim++) {
        const int found = dim->labels ? wf_shape_find(b, dim->name) : -1;
        if (found < 0 || b->dims[found].size != dim->size ||
            wf_dim_labels_agree(dim, &b->dims[found]))
            continue;
        const wf_labels *other = b->dims[found].labels;
        int64_t i = 0;
        while (wf_same(wf_labels_at(dim->labels, i), wf_labels_at(other, i)))
            i++;
        return wf_fail(err,
                       "position %" PRId64 " of '%s' is %s in one tensor but %s in the other; "
                       "match them by label with x:at{%s = y:labels(\"%s\")}, or by position with "
                       "x:label{%s = false}; for a lag, use x:shift or x:diff",
                       i + 1, dim->name, wf_quoted(wf_labels_at(dim->labels, i)).text,
                       wf_quoted(wf_labels_at(other, i)).text, dim->name, dim->name, dim->name);
    }
    return true;
}

wf_value *wf_relabel(wf_graph *g, wf_value *x, const char *name, const wf_labels *labels)
{
    if (!x)
        return NULL;
    wf_error err;
    const int position = wf_shape_require(&x->shape, name, &err);
    if (position < 0)
        return wf_graph_reject(g, &err);
    const wf_dim *dim = &x->shape.dims[position];
    if (labels && wf_labels_count(labels) != dim->size)
        return wf_graph_fail(g, "'%s' has %" PRId64 " positions, but got %" PRId64 " labels", name,
                             dim->size, wf_labels_count(labels));
    if (wf_dim_labels(dim) == labels)
        return x;
    return wf_reshape(g, x, WF_NAMES(name), WF_SHAPE({name, dim->size, labels}));
}

const wf_labels *wf_labels_part(const wf_labels *labels, int64_t first, int64_t count,
                                wf_error *err)
{
    const char **texts = wf_alloc_array(count, sizeof *texts, err);
    for (int64_t i = 0; texts && i < count; i++)
        texts[i] = wf_labels_at(labels, first + i);
    const wf_labels *part = texts ? wf_labels_intern(texts, count, err) : NULL;
    free(texts);
    return part;
}

wf_value *wf_slice_labelled(wf_graph *g, wf_value *x, const wf_dim *dim, int64_t first,
                            int64_t count)
{
    x = wf_slice(g, x, dim->name, first, count);
    if (!x || !wf_dim_labels(dim))
        return x;
    wf_error err;
    const wf_labels *labels = wf_labels_part(dim->labels, first, count, &err);
    return labels ? wf_relabel(g, x, dim->name, labels) : wf_graph_reject(g, &err);
}

/* Showing */

/* Returns the bytes of the first character. A byte that is not UTF-8 gives the code -1. */
static int next_character(const char *text, int32_t *code)
{
    const int taken =
        (int)utf8proc_iterate((const utf8proc_uint8_t *)text, (int64_t)strnlen(text, 4), code);
    if (taken > 0)
        return taken;
    *code = -1;
    return 1;
}

bool wf_is_utf8(const char *text)
{
    int32_t code = 0;
    while (*text && code >= 0)
        text += (unsigned char)*text < 0x80 ? 1 : next_character(text, &code);
    return code >= 0;
}

/* Control codes, and the marks that reverse the text after them. */
static bool needs_escape(int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* As Lua would read it inside quotes. */
static wf_phrase spell_character(const char *text, int length, int32_t code)
{
    if (code == '"' || code == '\\')
        return wf_format("\\%c", *text);
    if (!needs_escape(code))
        return wf_format("%.*s", length, text);
    return length == 1 ? wf_format("\\x%02x", (unsigned char)*text)
                       : wf_format("\\u{%x}", (unsigned)code);
}

static wf_phrase quote(const char *text, bool *cut)
{
    wf_phrase inside = {""};
    for (size_t used = 0; *text && used < LONGEST_SHOWN;) {
        int32_t code;
        const int length = next_character(text, &code);
        const wf_phrase spelled = spell_character(text, length, code);
        memcpy(inside.text + used, spelled.text, strlen(spelled.text));
        used += strlen(spelled.text);
        text += length;
    }
    *cut = *text != '\0';
    return wf_format("\"%s%s\"", inside.text, *cut ? "..." : "");
}

wf_phrase wf_quoted(const char *text)
{
    bool cut;
    return quote(text, &cut);
}

static bool is_plain(const char *label)
{
    int32_t code = ' ';
    for (const char *c = label; *c && !needs_escape(code);)
        c += next_character(c, &code);
    return *label && !needs_escape(code) && !strpbrk(label, ",[]\"\\") &&
           strlen(label) <= LONGEST_SHOWN;
}

wf_phrase wf_label_text(const char *label)
{
    return is_plain(label) ? wf_format("%s", label) : wf_quoted(label);
}

wf_phrase wf_position_text(const wf_dim *dim, int64_t position)
{
    if (!wf_dim_labels(dim))
        return wf_format("%" PRId64, position + 1);
    const char *label = wf_labels_at(dim->labels, position);
    if (is_plain(label))
        return wf_format("%s", label);
    bool cut;
    const wf_phrase quoted = quote(label, &cut);
    return cut ? wf_format("%s#%" PRId64, quoted.text, position + 1) : quoted;
}
