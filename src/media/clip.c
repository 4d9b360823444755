#include "src/media/clip.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/media/clip_source.h"
#include "src/media/quality.h"
#include "src/media/writer.h"

struct wf_clip {
    int references;
    wf_clip_source source;
    wf_tensor *all; /* if it was made from its frames; then the source has only a size and a rate */
    uint8_t *frame; /* the one that was made last; may be NULL */
    int64_t index;  /* of that frame, or -1 */
};

wf_clip *wf_clip_new(const wf_clip_source *source, wf_error *err)
{
    wf_clip *clip = wf_alloc_array(1, sizeof *clip, err);
    if (clip)
        *clip = (wf_clip){1, *source, .index = -1};
    else if (source->release)
        source->release(source->state);
    return clip;
}

wf_clip *wf_clip_from_tensor(const wf_tensor *values, double fps, wf_phrase *warning, wf_error *err)
{
    wf_tensor *all = wf_video_check_fps(fps, err) ? wf_frames_arrange(values, warning, err) : NULL;
    wf_clip_source source = {.fps = fps};
    wf_clip *clip = all && wf_frames_of(all, &source.size, err) ? wf_clip_new(&source, err) : NULL;
    if (!clip) {
        wf_tensor_unref(all);
        return NULL;
    }
    clip->all = all;
    clip->source.size.pixels = NULL;
    clip->source.bytes = wf_tensor_bytes(all);
    return clip;
}

wf_clip *wf_clip_ref(wf_clip *clip)
{
    clip->references++;
    return clip;
}

void wf_clip_unref(wf_clip *clip)
{
    if (!clip || --clip->references > 0)
        return;
    if (clip->source.release)
        clip->source.release(clip->source.state);
    wf_tensor_unref(clip->all);
    free(clip->frame);
    free(clip);
}

wf_frames wf_clip_size(const wf_clip *clip)
{
    return clip->source.size;
}

double wf_clip_fps(const wf_clip *clip)
{
    return clip->source.fps;
}

int64_t wf_clip_bytes(const wf_clip *clip)
{
    return wf_max_i64(clip->source.bytes, wf_frame_bytes(&clip->source.size));
}

wf_phrase wf_clip_news(wf_clip *clip)
{
    return clip->source.news ? clip->source.news(clip->source.state) : (wf_phrase){0};
}

static bool make_frame(wf_clip *clip, int64_t index, wf_error *err)
{
    if (!clip->frame)
        clip->frame = wf_alloc_aligned(wf_frame_bytes(&clip->source.size), err);
    const bool ok = clip->frame && clip->source.make(clip->source.state, index, clip->frame, err);
    clip->index = ok ? index : -1;
    return ok;
}

bool wf_clip_frame(wf_clip *clip, int64_t index, wf_frames *frame, wf_error *err)
{
    assert(index >= 0 && index < clip->source.size.count);
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if (!clip->all && index != clip->index && !make_frame(clip, index, err))
        return false;
    *frame = clip->source.size;
    frame->count = 1;
    frame->pixels = clip->all
                        ? (const uint8_t *)wf_tensor_data(clip->all) + index * wf_frame_bytes(frame)
                        : clip->frame;
    return true;
}

wf_tensor *wf_clip_tensor(wf_clip *clip, wf_error *err)
{
    if (clip->all)
        return wf_tensor_ref(clip->all);
    const int64_t frame_bytes = wf_frame_bytes(&clip->source.size);
    if (clip->source.size.count * frame_bytes > wf_memory_bytes() / 4) {
        wf_error_set(
            err, WF_FAILED,
            "all of its frames at once need %s; read a part with from and to, or a smaller width",
            wf_format_bytes(clip->source.size.count * frame_bytes).text);
        return NULL;
    }
    wf_tensor *all = wf_frames_to_clip(&clip->source.size, err);
    for (int64_t t = 0; all && t < clip->source.size.count; t++) {
        wf_frames frame;
        if (!wf_clip_frame(clip, t, &frame, err)) {
            wf_tensor_unref(all);
            return NULL;
        }
        memcpy((uint8_t *)wf_tensor_edit(all) + t * frame_bytes, frame.pixels, (size_t)frame_bytes);
    }
    return all;
}

bool wf_clip_write(wf_clip *clip, const char *path, const wf_write_options *options,
                   wf_phrase *warning, wf_error *err)
{
    wf_video_writer *writer = wf_video_writer_open(path, options->fps, options->scale, err);
    bool ok =
        writer && (!options->quality || wf_video_writer_set_quality(writer, options->quality, err));
    for (int64_t t = 0; ok && t < clip->source.size.count; t++) {
        wf_frames frame;
        ok = wf_clip_frame(clip, t, &frame, err) && wf_video_writer_add(writer, &frame, err);
    }
    ok = ok && wf_video_writer_finish(writer, err);
    *warning = ok ? wf_video_writer_warning(writer) : (wf_phrase){0};
    wf_video_writer_free(writer);
    return ok;
}

static bool score_frame(wf_clip *clip, wf_clip *truth, int64_t index, wf_score score, double *value,
                        wf_error *err)
{
    wf_frames a;
    wf_frames b;
    if (!wf_clip_frame(clip, index, &a, err) || !wf_clip_frame(truth, index, &b, err))
        return false;
    if (score == WF_SCORE_SSIM)
        return wf_ssim(&a, &b, value, err);
    *value = wf_psnr(&a, &b);
    return true;
}

static bool check_comparable(const wf_frames *clip, const wf_frames *truth, wf_error *err)
{
    if (clip->count < truth->count)
        return wf_fail(err,
                       "the first clip needs a frame for each of the second's %" PRId64
                       ", but has %" PRId64,
                       truth->count, clip->count);
    return wf_frames_check_alike(clip, truth, err);
}

wf_tensor *wf_clip_score(wf_clip *clip, wf_clip *truth, wf_score score, wf_error *err)
{
    if (!check_comparable(&clip->source.size, &truth->source.size, err))
        return NULL;
    wf_tensor *scores =
        wf_tensor_new(WF_FLOAT64, WF_SHAPE({"time", truth->source.size.count}), NULL, err);
    for (int64_t t = 0; scores && t < truth->source.size.count; t++) {
        if (!score_frame(clip, truth, t, score, (double *)wf_tensor_edit(scores) + t, err)) {
            wf_tensor_unref(scores);
            return NULL;
        }
    }
    return scores;
}
