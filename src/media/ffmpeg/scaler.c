/* swscale looks at no tags by itself: it takes all YUV for BT.601 of limited range. */
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "src/media/ffmpeg/module.h"

/* Without the second, pictures come out about one level too dark. */
#define FLAGS (SWS_AREA | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT)

bool wf_av_is_full_range(const AVFrame *frame)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get((enum AVPixelFormat)frame->format);
    if (strncmp(format->name, "yuvj", 4) == 0)
        return true;
    if (frame->color_range != AVCOL_RANGE_UNSPECIFIED)
        return frame->color_range == AVCOL_RANGE_JPEG;
    return format->nb_components < 3; /* grey */
}

static struct wf_av_layout layout_of(const AVFrame *frame)
{
    return (struct wf_av_layout){frame->width, frame->height, frame->format, (int)frame->colorspace,
                                 wf_av_is_full_range(frame)};
}

static int configure(wf_av_scaler *scaler)
{
    const struct wf_av_layout *from = &scaler->from;
    const struct wf_av_layout *to = &scaler->to;
    const struct {
        const char *name;
        int64_t value;
    } options[] = {
        {"srcw", from->width},
        {"srch", from->height},
        {"src_format", from->format},
        {"src_range", from->full_range},
        {"dstw", to->width},
        {"dsth", to->height},
        {"dst_format", to->format},
        {"dst_range", to->full_range},
        {"sws_flags", FLAGS},
        {"threads", (int64_t)to->width * to->height <= WF_AV_FEW_PIXELS}, /* 0 is one a core */
    };
    int result = 0;
    for (int i = 0; result >= 0 && i < WF_COUNT(options); i++)
        result = av_opt_set_int(scaler->context, options[i].name, options[i].value, 0);
    if (result >= 0)
        result = sws_init_context(scaler->context, NULL, NULL);
    if (result >= 0) /* This refuses only pairs of formats that need no matrix. */
        sws_setColorspaceDetails(scaler->context, sws_getCoefficients(from->matrix),
                                 from->full_range, sws_getCoefficients(to->matrix), to->full_range,
                                 0, 1 << 16, 1 << 16);
    return result;
}

static int prepare(wf_av_scaler *scaler, struct wf_av_layout from, struct wf_av_layout to)
{
    if (scaler->context && memcmp(&from, &scaler->from, sizeof from) == 0 &&
        memcmp(&to, &scaler->to, sizeof to) == 0)
        return 0;
    wf_av_scaler_clear(scaler);
    *scaler = (wf_av_scaler){sws_alloc_context(), from, to};
    const int result = scaler->context ? configure(scaler) : AVERROR(ENOMEM);
    if (result < 0)
        wf_av_scaler_clear(scaler);
    return result;
}

static int convert(wf_av_scaler *scaler, const AVFrame *from, AVFrame *to)
{
    if ((from->format == AV_PIX_FMT_YUV420P || from->format == AV_PIX_FMT_YUVJ420P) &&
        to->format == AV_PIX_FMT_RGB24 && to->width == from->width && to->height == from->height) {
        wf_av_restore_yuv420(from, to);
        return 0;
    }
    const int result = prepare(scaler, layout_of(from), layout_of(to));
    return result < 0 ? result : sws_scale_frame(scaler->context, to, from);
}

bool wf_av_scale(wf_av_scaler *scaler, const AVFrame *from, AVFrame *to, wf_error *err)
{
    /* Such a buffer has the padding that swscale writes into. */
    int result = to->buf[0] ? 0 : av_frame_get_buffer(to, 0);
    if (result >= 0)
        result = convert(scaler, from, to);
    return result >= 0 || wf_fail(err, "converting %dx%d %s to %dx%d %s: %s", from->width,
                                  from->height, av_get_pix_fmt_name(from->format), to->width,
                                  to->height, av_get_pix_fmt_name(to->format), av_err2str(result));
}

void wf_av_scaler_clear(wf_av_scaler *scaler)
{
    sws_freeContext(scaler->context);
    scaler->context = NULL;
}
