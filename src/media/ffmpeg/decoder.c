#include <libavcodec/avcodec.h>
#include <libavutil/imgutils.h>
#include <libswscale/swscale.h>

#include "src/media/ffmpeg/module.h"

/* A format is told by content, so a playlist named .mp4 would open other files. These are all
 * self-contained. */
#define FORMATS                                                                            \
    "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,m4v,h264,hevc,ivf,obu,dv,mxf,nut," \
    "yuv4mpegpipe,mjpeg,gif,gif_pipe,apng,image2,png_pipe,jpeg_pipe,webp_pipe,bmp_pipe,"   \
    "tiff_pipe,pbm_pipe,pgm_pipe,ppm_pipe,pam_pipe"

enum { MAX_PIXELS = 1 << 27, FALLBACK_FPS = 10 };

struct wf_decoder {
    AVFormatContext *file;
    AVStream *stream;
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *frame;
    AVFrame *rgb; /* swscale writes past the end of a row, so it needs a padded frame */
    struct SwsContext *scaler;
    int64_t decoded;
    int64_t origin; /* the first frame's timestamp */
    bool ended;     /* the file has no more packets */
    unsigned doubts;
};

static int open_input(wf_decoder *d, const char *path)
{
    char *url = wf_av_file_url(path);
    AVDictionary *options = NULL;
    int result = AVERROR(ENOMEM);
    if (url)
        result = av_dict_parse_string(
            &options, "protocol_whitelist=file:pattern_type=none:format_whitelist=" FORMATS, "=",
            ":", 0);
    if (result >= 0)
        result = avformat_open_input(&d->file, url, NULL, &options);
    av_dict_free(&options);
    av_free(url);
    return result;
}

/* Probing decodes some frames, so it needs the limit on their size too. */
static int probe_streams(AVFormatContext *file)
{
    const unsigned count = file->nb_streams;
    AVDictionary **options = av_calloc(count + 1, sizeof *options);
    int result = options ? 0 : AVERROR(ENOMEM);
    for (unsigned i = 0; result >= 0 && i < count; i++)
        result = av_dict_set_int(&options[i], "max_pixels", MAX_PIXELS, 0);
    if (result >= 0)
        result = avformat_find_stream_info(file, options);
    for (unsigned i = 0; options && i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    return result;
}

static bool open_file(wf_decoder *d, const char *path, wf_error *err)
{
    const int result = open_input(d, path);
    if (result == AVERROR_INVALIDDATA || result == AVERROR(EINVAL) || result == AVERROR_EOF)
        return wf_fail(err, "it is not a video or an image, or it is cut off before its index");
    return wf_av_check(result, "opening it", err) &&
           wf_av_check(probe_streams(d->file), "finding its streams", err);
}

static bool is_turned(const int32_t *matrix)
{
    return matrix && (matrix[0] <= 0 || matrix[1] != 0 || matrix[3] != 0 || matrix[4] <= 0);
}

static bool is_video(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC); /* cover art */
}

static bool choose_stream(wf_decoder *d, wf_error *err)
{
    const int best = av_find_best_stream(d->file, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    for (unsigned i = 0; i < d->file->nb_streams; i++) {
        AVStream *stream = d->file->streams[i];
        if (is_video(stream) && (!d->stream || stream->index == best))
            d->stream = stream;
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
            d->doubts |= WF_VIDEO_HAS_SOUND;
    }
    if (!d->stream)
        return wf_fail(err, "it holds no video");
    if (is_turned(wf_av_display_matrix(d->stream)))
        d->doubts |= WF_VIDEO_ROTATED;
    return true;
}

static bool open_codec(wf_decoder *d, wf_error *err)
{
    const AVCodecParameters *parameters = d->stream->codecpar;
    const AVCodec *decoder = avcodec_find_decoder(parameters->codec_id);
    if (!decoder)
        return wf_fail(err, "this FFmpeg cannot decode %s; convert it to H.264",
                       avcodec_get_name(parameters->codec_id));
    d->codec = avcodec_alloc_context3(decoder);
    if (!wf_av_allocated(d->codec, err))
        return false;
    d->codec->max_pixels = MAX_PIXELS;
    d->codec->pkt_timebase = d->stream->time_base;
    int result = avcodec_parameters_to_context(d->codec, parameters);
    if (result >= 0)
        result = avcodec_open2(d->codec, decoder, NULL);
    return wf_av_check(result, "starting its decoder", err);
}

wf_decoder *wf_decoder_open(const char *path, wf_error *err)
{
    wf_decoder *d = av_mallocz(sizeof *d);
    if (!wf_av_allocated(d, err))
        return NULL;
    d->packet = av_packet_alloc();
    d->frame = av_frame_alloc();
    d->rgb = av_frame_alloc();
    if (wf_av_allocated(d->packet, err) && wf_av_allocated(d->frame, err) &&
        wf_av_allocated(d->rgb, err) && open_file(d, path, err) && choose_stream(d, err) &&
        open_codec(d, err))
        return d;
    wf_decoder_free(d);
    return NULL;
}

/* Gives the decoder the stream's next packet, or else tells it to release the frames that it holds
 * back. A file that is cut off ends as any other does: the signs are a corrupt or refused packet.
 */
static void feed(wf_decoder *d)
{
    int result;
    while ((result = av_read_frame(d->file, d->packet)) >= 0 &&
           d->packet->stream_index != d->stream->index)
        av_packet_unref(d->packet);
    d->ended = result < 0;
    const bool corrupt = d->ended ? result != AVERROR_EOF : d->packet->flags & AV_PKT_FLAG_CORRUPT;
    if (avcodec_send_packet(d->codec, d->ended ? NULL : d->packet) < 0 || corrupt)
        d->doubts |= WF_VIDEO_DAMAGED;
    av_packet_unref(d->packet);
}

static void note_doubts(wf_decoder *d)
{
    const AVFrame *frame = d->frame;
    const AVFrameSideData *matrix = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (matrix && is_turned((const int32_t *)matrix->data))
        d->doubts |= WF_VIDEO_ROTATED;
    if (frame->color_trc == AVCOL_TRC_SMPTE2084 || frame->color_trc == AVCOL_TRC_ARIB_STD_B67)
        d->doubts |= WF_VIDEO_HDR;
    if (frame->decode_error_flags)
        d->doubts |= WF_VIDEO_DAMAGED;
}

static double frame_rate(const wf_decoder *d)
{
    AVRational rate = d->stream->avg_frame_rate;
    if (rate.num <= 0 || rate.den <= 0)
        rate = av_guess_frame_rate(d->file, d->stream, d->frame);
    return rate.num > 0 && rate.den > 0 ? av_q2d(rate) : FALLBACK_FPS;
}

static double frame_time(wf_decoder *d)
{
    const int64_t stamp = d->frame->best_effort_timestamp;
    if (d->decoded == 0)
        d->origin = stamp;
    if (stamp == AV_NOPTS_VALUE || d->origin == AV_NOPTS_VALUE)
        return (double)d->decoded / frame_rate(d);
    return FFMAX(0, (double)stamp - (double)d->origin) * av_q2d(d->stream->time_base);
}

bool wf_decoder_next(wf_decoder *d, double *seconds, wf_error *err)
{
    int result;
    while ((result = avcodec_receive_frame(d->codec, d->frame)) < 0) {
        if (result == AVERROR(ENOMEM))
            return wf_av_check(result, "decoding a frame", err);
        if (result != AVERROR(EAGAIN) && result != AVERROR_EOF)
            d->doubts |= WF_VIDEO_DAMAGED;
        if (d->ended)
            return false;
        feed(d);
    }
    note_doubts(d);
    *seconds = frame_time(d);
    d->decoded++;
    return true;
}

wf_video_geometry wf_decoder_geometry(const wf_decoder *d)
{
    const AVRational aspect = av_guess_sample_aspect_ratio(d->file, d->stream, d->frame);
    int64_t width = d->frame->width;
    if (aspect.num > 0 && aspect.den > 0)
        width = av_clip64(av_rescale(width, aspect.num, aspect.den), 1, INT_MAX);
    return (wf_video_geometry){(int)width, d->frame->height, frame_rate(d)};
}

/* swscale does not look at a frame's tags. An untagged frame keeps its defaults: BT.601, at the
 * range that the pixel format implies. */
static void pass_color_tags(struct SwsContext *scaler, const AVFrame *frame)
{
    int *from;
    int *to;
    int full_from;
    int full_to;
    int brightness;
    int contrast;
    int saturation;
    if (sws_getColorspaceDetails(scaler, &from, &full_from, &to, &full_to, &brightness, &contrast,
                                 &saturation) < 0)
        return;
    if (frame->color_range != AVCOL_RANGE_UNSPECIFIED)
        full_from = frame->color_range == AVCOL_RANGE_JPEG;
    sws_setColorspaceDetails(scaler, sws_getCoefficients((int)frame->colorspace), full_from, to,
                             full_to, brightness, contrast, saturation);
}

bool wf_decoder_convert(wf_decoder *d, int width, int height, uint8_t *rgb, wf_error *err)
{
    const AVFrame *frame = d->frame;
    d->scaler = sws_getCachedContext(
        d->scaler, frame->width, frame->height, (enum AVPixelFormat)frame->format, width, height,
        AV_PIX_FMT_RGB24, SWS_AREA | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    if (!d->scaler)
        return wf_fail(err, "cannot convert its %dx%d frames to RGB at %dx%d", frame->width,
                       frame->height, width, height);
    pass_color_tags(d->scaler, frame);

    av_frame_unref(d->rgb);
    d->rgb->format = AV_PIX_FMT_RGB24;
    d->rgb->width = width;
    d->rgb->height = height;
    int result = av_frame_get_buffer(d->rgb, 0);
    if (result >= 0)
        result = sws_scale(d->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                           frame->height, d->rgb->data, d->rgb->linesize);
    if (result >= 0)
        av_image_copy_plane(rgb, 3 * width, d->rgb->data[0], d->rgb->linesize[0], 3 * width,
                            height);
    return wf_av_check(result, "converting a frame to RGB", err);
}

unsigned wf_decoder_doubts(const wf_decoder *d)
{
    return d->doubts;
}

void wf_decoder_free(wf_decoder *d)
{
    if (!d)
        return;
    sws_freeContext(d->scaler);
    av_frame_free(&d->rgb);
    av_frame_free(&d->frame);
    av_packet_free(&d->packet);
    avcodec_free_context(&d->codec);
    avformat_close_input(&d->file);
    av_free(d);
}
