#include "src/media/summary.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/media/border.h"
#include "src/media/quality.h"

/* One sample on its way out, with its three parts bordered. */
typedef struct {
    const wf_clip_summary *summary;
    const wf_prediction *plain;
    int64_t index;
    wf_phrase suffix;
    wf_tensor *inputs;
    wf_tensor *outputs;
    wf_tensor *targets;
} shown_sample;

static bool check_prediction(const wf_prediction *p, wf_error *err)
{
    if (p->outputs.count < p->targets.count)
        return wf_fail(
            err, "a summary needs an output for each of %" PRId64 " targets, but found %" PRId64,
            p->targets.count, p->outputs.count);
    return wf_frames_check_alike(&p->inputs, &p->outputs, err) &&
           wf_frames_check_alike(&p->inputs, &p->targets, err);
}

static wf_tensor *join_in_time(const shown_sample *s, const wf_tensor *rest, wf_error *err)
{
    wf_frames joined = s->plain->inputs;
    joined.pixels = NULL;
    joined.count += wf_shape_size(wf_tensor_shape(rest), "time");
    wf_tensor *clip = wf_frames_to_clip(&joined, err);
    if (!clip)
        return NULL;
    uint8_t *to = wf_tensor_edit(clip);
    to = mempcpy(to, wf_tensor_data(s->inputs), (size_t)wf_tensor_bytes(s->inputs));
    memcpy(to, wf_tensor_data(rest), (size_t)wf_tensor_bytes(rest));
    return clip;
}

static wf_tensor *make_strip(const shown_sample *s, wf_error *err)
{
    const wf_frames *size = &s->plain->targets;
    const wf_frames both = {NULL, 1, size->count * size->height, 2 * size->width, size->channels};
    wf_tensor *strip = wf_frames_to_image(&both, err);
    if (!strip)
        return NULL;
    const int64_t row = size->width * size->channels;
    const uint8_t *left = wf_tensor_data(s->outputs);
    const uint8_t *right = wf_tensor_data(s->targets);
    uint8_t *to = wf_tensor_edit(strip);
    for (int64_t y = 0; y < both.height; y++) {
        to = mempcpy(to, left + y * row, (size_t)row);
        to = mempcpy(to, right + y * row, (size_t)row);
    }
    return strip;
}

/* NULL if memory runs out. */
static json_t *psnr_of_each_target(const wf_prediction *p)
{
    json_t *values = json_array();
    for (int64_t t = 0; t < p->targets.count; t++) {
        const wf_frames output = wf_frames_slice(&p->outputs, t, 1);
        const wf_frames target = wf_frames_slice(&p->targets, t, 1);
        if (json_array_append_new(values, json_real(wf_psnr_finite(&output, &target))) != 0) {
            json_decref(values);
            return NULL;
        }
    }
    return values;
}

/* Takes over `pixels`, which is NULL if making them failed. */
static bool emit_item(const shown_sample *s, const char *role, wf_phrase name, wf_tensor *pixels,
                      wf_error *err)
{
    if (!pixels)
        return false;
    const wf_clip_summary *summary = s->summary;
    json_t *details = json_pack("{ss ss sI sI sf}", "role", role, "tag", summary->tag, "sample",
                                (json_int_t)s->index, "inputs", (json_int_t)s->plain->inputs.count,
                                "border_percent", summary->border_percent);
    bool ok = details != NULL;
    if (ok && wf_same(role, "output"))
        ok = json_object_set_new(details, "psnr", psnr_of_each_target(s->plain)) == 0;
    if (ok)
        ok = summary->emit(summary->context, name.text, pixels, details, err);
    else
        wf_error_set(err, WF_FAILED, "out of memory while describing '%s'", name.text);
    json_decref(details);
    wf_tensor_unref(pixels);
    return ok;
}

static bool add_borders(shown_sample *s, wf_error *err)
{
    const double percent = s->summary->border_percent;
    s->inputs = wf_border(&s->plain->inputs, WF_BORDER_BLUE, percent, err);
    s->outputs = wf_border(&s->plain->outputs, WF_BORDER_RED, percent, err);
    s->targets = wf_border(&s->plain->targets, WF_BORDER_RED, percent, err);
    return s->inputs && s->outputs && s->targets;
}

static bool emit_items(const shown_sample *s, wf_error *err)
{
    const char *tag = s->summary->tag;
    const wf_phrase output = wf_format("%s/output/gif%s", tag, s->suffix.text);
    const wf_phrase truth = wf_format("%s/input/gif%s", tag, s->suffix.text);
    const wf_phrase strip = wf_format("input/output/%s_sample_%" PRId64, tag, s->index);
    if (!emit_item(s, "output", output, join_in_time(s, s->outputs, err), err))
        return false;
    if (s->summary->with_truth &&
        !emit_item(s, "truth", truth, join_in_time(s, s->targets, err), err))
        return false;
    return emit_item(s, "strip", strip, make_strip(s, err), err);
}

bool wf_clip_summary_emit(const wf_clip_summary *summary, const wf_prediction *samples,
                          int64_t count, wf_error *err)
{
    const int64_t shown = wf_min_i64(count, summary->max_samples);
    bool ok = true;
    for (int64_t i = 0; ok && i < shown; i++) {
        shown_sample s = {.summary = summary, .plain = &samples[i], .index = i};
        if (shown > 1)
            s.suffix = wf_format("/%" PRId64, i);
        ok = check_prediction(s.plain, err) && add_borders(&s, err) && emit_items(&s, err);
        wf_tensor_unref(s.inputs);
        wf_tensor_unref(s.outputs);
        wf_tensor_unref(s.targets);
    }
    return ok;
}
