#include "src/models/image_histogram.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/media/frames.h"

enum {
    VALUES = 256,
    /* Level i tells neighbours apart by their top 2i bits: the first not at all, the last fully. */
    LEVELS = 5,
    FINEST = LEVELS - 1,
    STRENGTHS = 4, /* of smoothing that are tried: the coarser level counts as 16, 64, ... values */
    WEAKEST = 16,
    MOST_COUNTED = 50000000,
    VALUES_AT_ONCE = 1 << 16,
};

typedef struct {
    uint32_t *counts[LEVELS]; /* [context, value] */
    uint32_t *totals[LEVELS]; /* [context] */
    double bits[STRENGTHS];   /* of all that was scored */
} histogram;

typedef void visitor(histogram *h, int left, int above, int value);

static int64_t context_of(int level, int left, int above)
{
    const int dropped = 2 * (FINEST - level);
    return (left >> dropped) << 2 * level | above >> dropped;
}

static void count(histogram *h, int left, int above, int value)
{
    const int64_t context = context_of(FINEST, left, above);
    h->counts[FINEST][context * VALUES + value]++;
    h->totals[FINEST][context]++;
}

static void add_to_coarser_levels(const histogram *h, int left, int above)
{
    const int64_t fine = context_of(FINEST, left, above);
    for (int level = 0; h->totals[FINEST][fine] > 0 && level < FINEST; level++) {
        const int64_t coarse = context_of(level, left, above);
        h->totals[level][coarse] += h->totals[FINEST][fine];
        for (int value = 0; value < VALUES; value++)
            h->counts[level][coarse * VALUES + value] += h->counts[FINEST][fine * VALUES + value];
    }
}

static void score(histogram *h, int left, int above, int value)
{
    for (int i = 0; i < STRENGTHS; i++) {
        const double strength = WEAKEST << 2 * i;
        double p = 1.0 / VALUES;
        for (int level = 0; level < LEVELS; level++) {
            const int64_t context = context_of(level, left, above);
            p = (h->counts[level][context * VALUES + value] + strength * p) /
                (h->totals[level][context] + strength);
        }
        h->bits[i] -= log2(p);
    }
}

/* Beyond an image's edge all is black. */
static void visit_images(histogram *h, const wf_frames *images, visitor *visit)
{
    const int64_t line = images->width * images->channels;
    for (int64_t y = 0; y < images->count * images->height; y++) {
        const uint8_t *row = images->pixels + y * line;
        const bool on_top = y % images->height == 0;
        for (int64_t x = 0; x < line; x++)
            visit(h, x < images->channels ? 0 : row[x - images->channels],
                  on_top ? 0 : row[x - line], row[x]);
    }
}

static bool visit_split(histogram *h, const wf_dataset *data, const wf_form *form, wf_split split,
                        int64_t examples, wf_error *err)
{
    const int64_t batch = VALUES_AT_ONCE / wf_field_bytes(form->fields) + 1;
    bool ok = true;
    for (int64_t first = 0; ok && first < examples; first += batch) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        wf_bundle feeds = {0};
        wf_frames images;
        ok = wf_dataset_batch(data, form, (wf_example){0, split, first},
                              wf_min_i64(batch, examples - first), &feeds, err) &&
             wf_frames_of(wf_bundle_get(&feeds, "image"), &images, err);
        if (ok)
            visit_images(h, &images, split == WF_SPLIT_TRAIN ? count : score);
        wf_bundle_clear(&feeds);
    }
    return ok;
}

static bool fit(histogram *h, const wf_dataset *data, const wf_form *form, wf_error *err)
{
    for (int level = 0; level < LEVELS; level++) {
        const int64_t contexts = context_of(level, UINT8_MAX, UINT8_MAX) + 1;
        h->counts[level] = wf_alloc_array(contexts * VALUES, sizeof(uint32_t), err);
        h->totals[level] = wf_alloc_array(contexts, sizeof(uint32_t), err);
        if (!h->counts[level] || !h->totals[level])
            return false;
    }
    const int64_t examples = wf_min_i64(data->kind->count(data, form, WF_SPLIT_TRAIN),
                                        MOST_COUNTED / wf_field_bytes(form->fields) + 1);
    if (!visit_split(h, data, form, WF_SPLIT_TRAIN, examples, err))
        return false;
    for (int left = 0; left < VALUES; left++)
        for (int above = 0; above < VALUES; above++)
            add_to_coarser_levels(h, left, above);
    return true;
}

bool wf_image_histogram_bits(const wf_dataset *data, const wf_form *form, int64_t examples,
                             double *bits, wf_error *err)
{
    const wf_form plain = {1, {form->fields[wf_form_find(form, "image")]}};
    examples = wf_min_i64(examples, data->kind->count(data, &plain, WF_SPLIT_EVAL));
    histogram h = {0};
    const bool ok =
        fit(&h, data, &plain, err) && visit_split(&h, data, &plain, WF_SPLIT_EVAL, examples, err);
    *bits = INFINITY;
    for (int i = 0; i < STRENGTHS; i++)
        *bits = fmin(*bits, h.bits[i] / (double)(examples * wf_field_bytes(plain.fields)));
    for (int level = 0; level < LEVELS; level++) {
        free(h.counts[level]);
        free(h.totals[level]);
    }
    return ok;
}
