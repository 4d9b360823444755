#include "src/media/summary.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/media/border.h"
#include "src/media/quality.h"

typedef enum { OUTPUT, TRUTH, STRIP, ROLES } role;

/* One item on its way out. */
typedef struct {
    const wf_clip_summary *summary;
    const wf_continuation *plain;
    role role;
    int64_t sample;
    bool alone; /* no other sample is shown */
} item;

bool wf_continuation_check(const wf_continuation *prediction, wf_error *err)
{
    if (prediction->outputs.count < prediction->targets.count)
        return wf_fail(
            err, "a summary needs an output for each of %" PRId64 " targets, but found %" PRId64,
            prediction->targets.count, prediction->outputs.count);
    return wf_frames_check_alike(&prediction->inputs, &prediction->outputs, err) &&
           wf_frames_check_alike(&prediction->inputs, &prediction->targets, err);
}

/* Pixels */

static wf_tensor *join_in_time(const item *it, const wf_tensor *first, const wf_tensor *rest,
                               wf_error *err)
{
    wf_frames joined = it->plain->inputs;
    joined.pixels = NULL;
    joined.count += wf_shape_size(wf_tensor_shape(rest), "time");
    wf_tensor *clip = wf_frames_to_clip(&joined, err);
    if (!clip)
        return NULL;
    uint8_t *to = wf_tensor_edit(clip);
    to = mempcpy(to, wf_tensor_data(first), (size_t)wf_tensor_bytes(first));
    memcpy(to, wf_tensor_data(rest), (size_t)wf_tensor_bytes(rest));
    return clip;
}

static wf_tensor *join_across(const item *it, const wf_tensor *outputs, const wf_tensor *targets,
                              wf_error *err)
{
    const wf_frames *size = &it->plain->targets;
    const wf_frames both = {NULL, 1, size->count * size->height, 2 * size->width, size->channels};
    wf_tensor *strip = wf_frames_to_image(&both, err);
    if (!strip)
        return NULL;
    const int64_t row = size->width * size->channels;
    const uint8_t *left = wf_tensor_data(outputs);
    const uint8_t *right = wf_tensor_data(targets);
    uint8_t *to = wf_tensor_edit(strip);
    for (int64_t y = 0; y < both.height; y++) {
        to = mempcpy(to, left + y * row, (size_t)row);
        to = mempcpy(to, right + y * row, (size_t)row);
    }
    return strip;
}

static wf_tensor *draw(const item *it, wf_error *err)
{
    const wf_continuation *p = it->plain;
    const double percent = it->summary->border_percent;
    wf_tensor *first = it->role == STRIP ? wf_border(&p->outputs, WF_BORDER_RED, percent, err)
                                         : wf_border(&p->inputs, WF_BORDER_BLUE, percent, err);
    const wf_frames *rest = it->role == OUTPUT ? &p->outputs : &p->targets;
    wf_tensor *second = first ? wf_border(rest, WF_BORDER_RED, percent, err) : NULL;
    wf_tensor *both =
        second ? (it->role == STRIP ? join_across : join_in_time)(it, first, second, err) : NULL;
    wf_tensor_unref(second);
    wf_tensor_unref(first);
    return both;
}

/* Details */

static bool lacks_memory(wf_error *err)
{
    return wf_fail(err, "out of memory while describing a summary");
}

static bool add_scores(json_t *details, const char *key, wf_score score, bool repeated,
                       const wf_continuation *p, wf_error *err)
{
    if (!wf_score_applies(score, &p->targets))
        return true;
    json_t *values = json_array();
    if (json_object_set_new(details, key, values) != 0)
        return lacks_memory(err);
    for (int64_t t = 0; t < p->targets.count; t++) {
        const wf_frames guess = repeated ? wf_frames_slice(&p->inputs, p->inputs.count - 1, 1)
                                         : wf_frames_slice(&p->outputs, t, 1);
        const wf_frames target = wf_frames_slice(&p->targets, t, 1);
        double value;
        if (!wf_score_frame(score, &guess, &target, &value, err))
            return false;
        if (json_array_append_new(values, json_real(value)) != 0)
            return lacks_memory(err);
    }
    return true;
}

static bool add_all_scores(json_t *details, const wf_continuation *p, wf_error *err)
{
    return add_scores(details, "psnr", WF_SCORE_PSNR, false, p, err) &&
           add_scores(details, "ssim", WF_SCORE_SSIM, false, p, err) &&
           add_scores(details, "psnr_repeat", WF_SCORE_PSNR, true, p, err) &&
           add_scores(details, "ssim_repeat", WF_SCORE_SSIM, true, p, err);
}

/* NULL if memory runs out. */
static json_t *describe(const item *it)
{
    static const char *const roles[ROLES] = {"output", "truth", "strip"};
    const wf_clip_summary *summary = it->summary;
    return json_pack("{ss ss sI sI sf sf}", "role", roles[it->role], "tag", summary->tag, "sample",
                     (json_int_t)it->sample, "inputs", (json_int_t)it->plain->inputs.count,
                     "border_percent", summary->border_percent, "fps",
                     summary->fps > 0 ? summary->fps : WF_USUAL_FPS);
}

static wf_phrase name_of(const item *it)
{
    const char *tag = it->summary->tag;
    if (it->role == STRIP)
        return wf_format("input/output/%s_sample_%" PRId64, tag, it->sample);
    const wf_phrase clip = wf_format("%s/%s/gif", tag, it->role == OUTPUT ? "output" : "input");
    return it->alone ? clip : wf_format("%s/%" PRId64, clip.text, it->sample);
}

static bool emit_item(const item *it, wf_error *err)
{
    const wf_clip_summary *summary = it->summary;
    wf_tensor *pixels = wf_continuation_check(it->plain, err) ? draw(it, err) : NULL;
    if (!pixels)
        return false;
    json_t *details = describe(it);
    const bool ok = (details || lacks_memory(err)) &&
                    (it->role != OUTPUT || add_all_scores(details, it->plain, err)) &&
                    summary->emit(summary->context, name_of(it).text, pixels, details, err);
    json_decref(details);
    wf_tensor_unref(pixels);
    return ok;
}

bool wf_clip_summary_emit(const wf_clip_summary *summary, const wf_continuation *samples,
                          int64_t count, wf_error *err)
{
    const int64_t shown = wf_min_i64(count, summary->max_samples);
    for (role r = 0; r < ROLES; r++)
        for (int64_t i = 0; i < shown && (r != TRUTH || summary->with_truth); i++)
            if (!emit_item(&(item){summary, &samples[i], r, i, shown == 1}, err))
                return false;
    return true;
}
