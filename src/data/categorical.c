#include "src/data/categorical.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/base/memory.h"

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_number(const void *a, const void *b)
{
    const double x = strtod(*(const char *const *)a, NULL);
    const double y = strtod(*(const char *const *)b, NULL);
    return x == y ? by_bytes(a, b) : x < y ? -1 : 1;
}

const wf_labels *wf_sorted_labels(const wf_lexicon *words, wf_error *err)
{
    const char **texts = wf_alloc_array(words->count, sizeof *texts, err);
    if (!texts)
        return NULL;
    bool numeric = true;
    for (int64_t i = 0; i < words->count; i++) {
        double value;
        texts[i] = wf_lexicon_at(words, i);
        numeric = numeric && wf_parse_real(texts[i], &value) && !isnan(value);
    }
    qsort(texts, (size_t)words->count, sizeof *texts, numeric ? by_number : by_bytes);
    const wf_labels *labels = wf_labels_intern(texts, words->count, err);
    free(texts);
    return labels;
}

wf_tensor *wf_categorical_new(const wf_shape *shape, const double *codes, const wf_lexicon *words,
                              wf_dim levels, wf_error *err)
{
    levels.labels = levels.labels ? levels.labels : wf_sorted_labels(words, err);
    double *classes = levels.labels ? wf_alloc_array(words->count, sizeof *classes, err) : NULL;
    if (!classes)
        return NULL;
    levels.size = wf_labels_count(levels.labels);
    bool ok = true;
    for (int64_t i = 0; ok && i < words->count; i++) {
        classes[i] = (double)wf_dim_require_label(&levels, wf_lexicon_at(words, i), err);
        ok = classes[i] >= 0;
    }
    if (!ok)
        wf_error_prefix(err, "a value is not among the given levels");
    wf_tensor *t = ok ? wf_tensor_new(WF_FLOAT64, shape, NULL, err) : NULL;
    if (t) {
        double *values = wf_tensor_edit(t);
        for (int64_t i = 0, count = wf_tensor_count(t); i < count; i++)
            values[i] = isnan(codes[i]) ? codes[i] : classes[(int64_t)codes[i]];
        wf_tensor_set_levels(t, &levels);
    }
    free(classes);
    return t;
}

static int64_t add_element(wf_lexicon *words, const wf_tensor *t, int64_t index, wf_error *err)
{
    const double value = wf_tensor_get(t, index) + 0.0; /* -0 is 0 */
    if (isnan(value)) {
        wf_error_set(err, WF_FAILED, "element %" PRId64 " is NaN, which cannot be a level",
                     index + 1);
        return -1;
    }
    const wf_dim *levels = wf_tensor_levels(t);
    return wf_lexicon_add(
        words, levels ? wf_labels_at(levels->labels, (int64_t)value) : wf_format_real(value).text,
        err);
}

wf_tensor *wf_categorical_of(const wf_tensor *t, wf_dim levels, wf_error *err)
{
    const int64_t count = wf_tensor_count(t);
    wf_lexicon words = {0};
    double *codes = wf_alloc_array(count, sizeof *codes, err);
    bool ok = codes != NULL;
    for (int64_t i = 0; ok && i < count; i++) {
        codes[i] = (double)add_element(&words, t, i, err);
        ok = codes[i] >= 0;
    }
    wf_tensor *made =
        ok ? wf_categorical_new(wf_tensor_shape(t), codes, &words, levels, err) : NULL;
    wf_lexicon_clear(&words);
    free(codes);
    return made;
}

wf_tensor *wf_categorical_levels(const wf_dim *levels, wf_error *err)
{
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, &(wf_shape){1, {*levels}}, NULL, err);
    if (!t)
        return NULL;
    double *values = wf_tensor_edit(t);
    for (int64_t i = 0; i < levels->size; i++)
        values[i] = (double)i;
    wf_tensor_set_levels(t, levels);
    return t;
}

wf_tensor *wf_categorical_positions(const wf_tensor *t, const wf_dim *dim, wf_error *err)
{
    const wf_dim *levels = wf_tensor_levels(t);
    if (!wf_dim_labels(dim) && dim->size != levels->size) {
        wf_error_set(err, WF_FAILED,
                     "'%s' has %" PRId64 " positions and no labels, but its index has %" PRId64
                     " levels; make it with :over(column:levels())",
                     dim->name, dim->size, levels->size);
        return NULL;
    }
    wf_tensor *positions = wf_tensor_new(WF_INT32, wf_tensor_shape(t), NULL, err);
    const bool same_order = !wf_dim_labels(dim) || dim->labels == levels->labels;
    for (int64_t i = 0, count = wf_tensor_count(t); positions && i < count; i++) {
        int64_t position = (int64_t)wf_tensor_get(t, i);
        if (!same_order)
            position = wf_dim_require_label(dim, wf_labels_at(levels->labels, position), err);
        if (position < 0) {
            wf_error_prefix(err, "element %" PRId64 " of the index", i + 1);
            wf_tensor_unref(positions);
            return NULL;
        }
        ((int32_t *)wf_tensor_edit(positions))[i] = (int32_t)position;
    }
    return positions;
}

wf_tensor *wf_categorical_is(const wf_tensor *t, const char *label, wf_error *err)
{
    const int64_t wanted = wf_dim_require_label(wf_tensor_levels(t), label, err);
    wf_tensor *mask = wanted < 0 ? NULL : wf_tensor_new(WF_FLOAT64, wf_tensor_shape(t), NULL, err);
    for (int64_t i = 0, count = wf_tensor_count(t); mask && i < count; i++)
        ((double *)wf_tensor_edit(mask))[i] = wf_tensor_get(t, i) == (double)wanted;
    return mask;
}

/* For free(). */
static char *loose_spelling(const char *label)
{
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)label);
    if (!folded)
        return NULL;
    char *end = folded;
    for (const char *c = folded; *c; c++)
        if (*c != ' ' && !(*c == '.' && !c[1]))
            *end++ = *c;
    *end = '\0';
    return folded;
}

bool wf_levels_find_twins(const wf_dim *levels, int64_t twins[2])
{
    enum { MOST_COMPARED = 100000 };
    wf_lexicon spellings = {0};
    wf_error ignored;
    twins[0] = twins[1] = -1;
    while (twins[0] == twins[1] && twins[1] + 1 < wf_min_i64(levels->size, MOST_COMPARED)) {
        char *spelling = loose_spelling(wf_labels_at(levels->labels, ++twins[1]));
        twins[0] = spelling ? wf_lexicon_add(&spellings, spelling, &ignored) : -1;
        free(spelling);
    }
    wf_lexicon_clear(&spellings);
    return twins[0] >= 0 && twins[0] != twins[1];
}
