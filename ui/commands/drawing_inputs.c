/* What images are drawn from: the tops of pictures, and classes. */
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "src/media/fitting.h"
#include "src/models/saved.h"
#include "ui/commands/drawing.h"
#include "ui/commands/output.h"

enum { RGB = 3, LISTED_CLASSES = 12 };

#define SEPARATORS ",;"

/* Pictures */

static int64_t limit(const wf_drawing *d)
{
    return wf_config_integer(d->options, "limit");
}

static bool take_pictures(wf_drawing *d, wf_clip *clip, wf_error *err)
{
    wf_frames all = d->size;
    all.count = wf_min_i64(wf_clip_size(clip).count, limit(d));
    if (all.count < wf_clip_size(clip).count && !wf_drawing_has(d, "limit"))
        wf_print_note("completing the first %" PRId64 " of %s pictures; limit says how many",
                      all.count, wf_format_count(wf_clip_size(clip).count).text);
    d->starts = wf_frames_to_clip(&all, err);
    wf_fitting fitting = {d->size, .crop = true};
    bool ok = d->starts != NULL;
    for (int64_t i = 0; ok && i < all.count; i++) {
        wf_frames picture;
        uint8_t *place = (uint8_t *)wf_tensor_edit(d->starts) + i * wf_frame_bytes(&all);
        ok = wf_clip_frame(clip, i, &picture, err) && wf_fit_frame(&fitting, &picture, place, err);
    }
    wf_fitting_clear(&fitting);
    return ok;
}

static bool read_file(wf_drawing *d, wf_error *err)
{
    const wf_read_options fill = {.width = d->size.width, .height = d->size.height, .crop = true};
    wf_phrase warning = {0};
    wf_clip *clip =
        wf_clip_open(d->from, &fill, limit(d) * wf_frame_bytes(&d->size) * RGB, &warning, err);
    if (clip && *warning.text)
        wf_print_note("warning: %s", warning.text);
    const bool ok = clip && take_pictures(d, clip, err);
    wf_clip_unref(clip);
    return ok;
}

/* Each image keeps its own class, unless another is asked for. */
static bool take_examples(wf_drawing *d, const wf_dataset *data, wf_split split, wf_error *err)
{
    wf_form form;
    int64_t batch;
    if (!wf_form_of_graph(d->graph, &form, &batch, err))
        return false;
    const int64_t count = wf_min_i64(data->kind->count(data, &form, split), limit(d));
    if (count == 0)
        return wf_fail(err, "the run's data has no images in the split '%s'", d->split);
    wf_bundle fields = {0};
    bool ok = wf_dataset_batch(data, &form, (wf_example){0, split}, count, &fields, err);
    const wf_tensor *labels = wf_drawing_has(d, "class") ? NULL : wf_bundle_get(&fields, "label");
    for (int64_t i = 0; ok && labels && i < count; i++)
        ok = wf_list_add(&d->labels, (int32_t)wf_tensor_get(labels, i), err);
    if (ok)
        d->starts = wf_tensor_ref(wf_bundle_get(&fields, "image"));
    wf_bundle_clear(&fields);
    return ok;
}

static bool read_split(wf_drawing *d, wf_error *err)
{
    wf_split split;
    if (!wf_split_parse(d->split, &split, err)) {
        err->status = WF_BAD_USAGE;
        return false;
    }
    wf_dataset *data = wf_saved_data(&d->run.recipe, d->config, NULL, err);
    const bool ok = data && take_examples(d, data, split, err);
    wf_dataset_free(data);
    return ok;
}

bool wf_drawing_read_starts(wf_drawing *d, wf_error *err)
{
    if ((d->from != NULL) + (d->pictures != NULL) + (d->split != NULL) > 1)
        return wf_fail_as(err, WF_BAD_USAGE, "give pictures to complete or a split, not both");
    if (d->pictures)
        return take_pictures(d, d->pictures, err);
    return d->from ? read_file(d, err) : !d->split || read_split(d, err);
}

/* Classes */

/* A name comes before a number, and one with the same capitals before any other. -1 for none. */
static int64_t find_class(const wf_lines *classes, const char *text)
{
    for (int64_t i = 0; i < classes->count; i++)
        if (wf_same(classes->items[i], text))
            return i;
    for (int64_t i = 0; i < classes->count; i++)
        if (strcasecmp(classes->items[i], text) == 0)
            return i;
    int64_t number;
    return wf_parse_integer(text, &number) && number >= 0 && number < classes->count ? number : -1;
}

static bool refuse_class(const wf_lines *classes, const char *text, wf_error *err)
{
    wf_error_set(err, WF_BAD_USAGE,
                 "the model has no class '%.60s'; give a number from 0 to %" PRId64, text,
                 classes->count - 1);
    const int64_t listed = wf_same(classes->items[0], "0") ? 0 : LISTED_CLASSES;
    for (int64_t i = 0; i < wf_min_i64(classes->count, listed); i++)
        wf_error_append(err, "%s%.24s", i ? ", " : ", or a name: ", classes->items[i]);
    if (listed > 0 && classes->count > listed)
        wf_error_append(err, ", …");
    return false;
}

static bool add_named_classes(wf_drawing *d, const char *names, wf_error *err)
{
    const bool is_one = find_class(&d->classes, names) >= 0;
    for (const char *at = names; *(at += strspn(at, SEPARATORS " "));) {
        const size_t length = is_one ? strlen(at) : strcspn(at, SEPARATORS);
        const wf_phrase name = wf_format("%.*s", (int)length, at);
        const int64_t label = find_class(&d->classes, name.text);
        if (label < 0)
            return refuse_class(&d->classes, name.text, err);
        if (!wf_list_add(&d->labels, (int32_t)label, err))
            return false;
        at += length;
    }
    if (d->labels.count == 0)
        return refuse_class(&d->classes, names, err);
    return !d->starts || d->labels.count == 1 ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "pictures are completed as one class, but %" PRId64 " are given",
                      d->labels.count);
}

static bool add_first_classes(wf_drawing *d, wf_error *err)
{
    const int64_t count = wf_min_i64(d->classes.count, limit(d));
    if (count < d->classes.count && !wf_drawing_has(d, "limit"))
        wf_print_note("drawing the first %" PRId64 " of %s classes; class or limit chooses others",
                      count, wf_format_count(d->classes.count).text);
    bool ok = true;
    for (int32_t label = 0; ok && label < count; label++)
        ok = wf_list_add(&d->labels, label, err);
    return ok;
}

bool wf_drawing_read_classes(wf_drawing *d, wf_error *err)
{
    const bool named = wf_drawing_has(d, "class");
    if (named && d->classes.count == 0)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "this model knows no classes; train one with unconditional=false");
    if (!d->starts && (named || d->classes.count == 0) && wf_drawing_has(d, "limit"))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "limit has no effect here, as it counts pictures or classes; outputs "
                          "says how many images to draw");
    if (named)
        return add_named_classes(d, wf_config_string(d->options, "class"), err);
    return d->starts || add_first_classes(d, err);
}
