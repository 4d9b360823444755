/* Frames pass through a format's encoder and its muxer. Each may hold some back, so each is drained
 * at the end. */
#include <libavcodec/avcodec.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>

#include "src/media/ffmpeg/module.h"

struct wf_encoder {
    wf_encoding encoding;
    AVRational rate;
    AVCodecContext *codec;
    AVFormatContext *file; /* NULL without a muxer */
    AVStream *stream;
    wf_av_scaler scaler;
    AVBufferPool *pool;
    AVFrame *rgb; /* for the scaler, which reads past the end of a row */
    AVFrame *frame;
    AVPacket *packet;
    int64_t added;
};

static bool open_muxer(wf_encoder *e, wf_error *err)
{
    char *url = wf_av_file_url(e->encoding.path);
    int result = AVERROR(ENOMEM);
    if (url)
        result = avformat_alloc_output_context2(&e->file, NULL, e->encoding.format->muxer, url);
    if (result >= 0)
        result = avio_open(&e->file->pb, url, AVIO_FLAG_WRITE);
    av_free(url);
    return wf_av_check(result, "opening it", err);
}

static enum AVPixelFormat pixel_format(const wf_encoding *encoding)
{
    const enum AVPixelFormat formats[] = {
        [WF_PIXELS_AS_GIVEN] = encoding->channels == 1 ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_RGB24,
        [WF_PIXELS_BGR0] = AV_PIX_FMT_0RGB32, /* FFV1 takes it in the machine's byte order. */
        [WF_PIXELS_INDEXED] = AV_PIX_FMT_PAL8,
        [WF_PIXELS_YUV420] = AV_PIX_FMT_YUV420P,
        [WF_PIXELS_YUV444] = AV_PIX_FMT_YUVJ444P,
    };
    return formats[encoding->format->pixels];
}

static void describe_frames(wf_encoder *e)
{
    AVCodecContext *codec = e->codec;
    const wf_pixel_kind pixels = e->encoding.format->pixels;
    codec->width = e->encoding.width;
    codec->height = e->encoding.height;
    codec->sample_aspect_ratio = (AVRational){1, 1};
    codec->pix_fmt = pixel_format(&e->encoding);
    codec->framerate = e->rate;
    codec->time_base = av_inv_q(e->rate);
    codec->thread_count = 0; /* one for each core */
    codec->color_range = pixels == WF_PIXELS_YUV420 ? AVCOL_RANGE_MPEG : AVCOL_RANGE_JPEG;
    if (pixels == WF_PIXELS_YUV420) {
        /* Tags convert nothing: these say what wf_av_fill_yuv420 does. */
        codec->colorspace = AVCOL_SPC_SMPTE170M;
        codec->color_primaries = AVCOL_PRI_BT709;
        codec->color_trc = AVCOL_TRC_IEC61966_2_1;
        codec->chroma_sample_location = AVCHROMA_LOC_CENTER;
    }
    if (e->file && e->file->oformat->flags & AVFMT_GLOBALHEADER)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
}

static int set_options(AVDictionary **options, const wf_encoder_choice *choice, int quality)
{
    const long level =
        lround(choice->coarsest + (choice->finest - choice->coarsest) * quality / 100.0);
    int result = av_dict_parse_string(options, choice->options, "=", ":", 0);
    for (int i = 0; result >= 0 && i < WF_COUNT(choice->dials) && choice->dials[i]; i++)
        result = av_dict_set_int(options, choice->dials[i], FFMAX(1, level), 0);
    return result;
}

static bool open_codec(wf_encoder *e, wf_error *err)
{
    const wf_encoder_choice *choice = e->encoding.format->choices;
    if (!avcodec_find_encoder_by_name(choice->encoder) && choice[1].encoder)
        choice++;
    const AVCodec *encoder = avcodec_find_encoder_by_name(choice->encoder);
    if (!encoder)
        return wf_fail(err, "this FFmpeg lacks the encoder %s; choose another format, such as .mp4",
                       choice->encoder);
    e->codec = avcodec_alloc_context3(encoder);
    if (!wf_av_allocated(e->codec, err))
        return false;
    describe_frames(e);

    AVDictionary *options = NULL;
    int result = set_options(&options, choice, e->encoding.quality);
    if (result >= 0)
        result = avcodec_open2(e->codec, encoder, &options);
    av_dict_free(&options);
    return result >= 0 ||
           wf_fail(err, "%s refuses %dx%d at %g fps: %s", choice->encoder, e->encoding.width,
                   e->encoding.height, e->encoding.fps, av_err2str(result));
}

static bool write_header(wf_encoder *e, wf_error *err)
{
    e->stream = avformat_new_stream(e->file, NULL);
    if (!wf_av_allocated(e->stream, err))
        return false;
    e->stream->time_base = e->codec->time_base;
    e->stream->avg_frame_rate = e->rate;
    e->stream->sample_aspect_ratio = e->codec->sample_aspect_ratio;
    AVDictionary *options = NULL;
    int result = avcodec_parameters_from_context(e->stream->codecpar, e->codec);
    if (result >= 0)
        result = av_dict_parse_string(&options, e->encoding.format->muxer_options, "=", ":", 0);
    if (result >= 0)
        result = avformat_write_header(e->file, &options);
    av_dict_free(&options);
    return wf_av_check(result, "writing its header", err);
}

wf_encoder *wf_encoder_open(const wf_encoding *encoding, wf_error *err)
{
    wf_encoder *e = av_mallocz(sizeof *e);
    if (!wf_av_allocated(e, err))
        return NULL;
    e->encoding = *encoding;
    e->rate = av_d2q(encoding->fps, UINT16_MAX); /* MPEG-4 has 16 bits for it */
    e->rgb = av_frame_alloc();
    e->frame = av_frame_alloc();
    e->packet = av_packet_alloc();
    const bool alone = !encoding->format->muxer;
    if (wf_av_allocated(e->rgb, err) && wf_av_allocated(e->frame, err) &&
        wf_av_allocated(e->packet, err) && (alone || open_muxer(e, err)) && open_codec(e, err) &&
        (alone || write_header(e, err)))
        return e;
    wf_encoder_free(e);
    return NULL;
}

/* The muxer chose the stream's time base when it wrote the header. */
static int64_t stream_time(const wf_encoder *e, int64_t frame)
{
    return av_rescale_q(frame, e->codec->time_base, e->stream->time_base);
}

static int64_t stream_duration(const wf_encoder *e, int64_t frame)
{
    return stream_time(e, frame + 1) - stream_time(e, frame);
}

static bool write_packet(wf_encoder *e, wf_error *err)
{
    AVPacket *packet = e->packet;
    if (!e->file)
        return e->encoding.save(e->encoding.context, packet->data, packet->size, err);
    const int64_t duration = stream_duration(e, packet->pts);
    av_packet_rescale_ts(packet, e->codec->time_base, e->stream->time_base);
    packet->duration = duration; /* or else readers of an MP4 lose its last frame */
    packet->stream_index = e->stream->index;
    return wf_av_check(av_interleaved_write_frame(e->file, packet), "writing a frame", err);
}

/* A NULL frame ends the stream. */
static bool encode(wf_encoder *e, const AVFrame *frame, wf_error *err)
{
    int result = avcodec_send_frame(e->codec, frame);
    while (result >= 0 && (result = avcodec_receive_packet(e->codec, e->packet)) >= 0)
        if (!write_packet(e, err))
            return false;
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ||
           wf_av_check(result, "encoding a frame", err);
}

/* An encoder may keep a frame for a while. Fresh memory for each would cost more than filling it.
 */
static bool make_room(wf_encoder *e, AVFrame *frame, enum AVPixelFormat format, wf_error *err)
{
    enum { ALIGNMENT = 64, SPARE_ROWS = 32 }; /* as av_frame_get_buffer has them */
    av_frame_unref(frame);
    frame->format = format;
    frame->width = e->encoding.width;
    frame->height = e->encoding.height;
    const int width = FFALIGN(frame->width, ALIGNMENT);
    const int height = frame->height + SPARE_ROWS;
    if (!e->pool) /* No format here has over 4 bytes a pixel. */
        e->pool = av_buffer_pool_init((size_t)4 * (size_t)width * (size_t)height, av_buffer_allocz);
    frame->buf[0] = e->pool ? av_buffer_pool_get(e->pool) : NULL;
    return wf_av_allocated(frame->buf[0], err) &&
           wf_av_check(av_image_fill_arrays(frame->data, frame->linesize, frame->buf[0]->data,
                                            format, width, height, ALIGNMENT),
                       "making room for a frame", err);
}

static void copy_pixels(const wf_encoder *e, AVFrame *frame, const uint8_t *pixels)
{
    const int row = e->encoding.channels * frame->width;
    av_image_copy_plane(frame->data[0], frame->linesize[0], pixels, row, row, frame->height);
}

static bool fill_frame(wf_encoder *e, const uint8_t *pixels, wf_error *err)
{
    switch (e->encoding.format->pixels) {
    case WF_PIXELS_AS_GIVEN:
    case WF_PIXELS_INDEXED:
        copy_pixels(e, e->frame, pixels);
        return true;
    case WF_PIXELS_YUV420:
        wf_av_fill_yuv420(e->frame, pixels);
        return true;
    default:
        if (!make_room(e, e->rgb, AV_PIX_FMT_RGB24, err))
            return false;
        copy_pixels(e, e->rgb, pixels);
        return wf_av_scale(&e->scaler, e->rgb, e->frame, err);
    }
}

bool wf_encoder_add(wf_encoder *e, const uint8_t *pixels, const uint32_t *palette, wf_error *err)
{
    AVFrame *frame = e->frame;
    if (!make_room(e, frame, e->codec->pix_fmt, err))
        return false;
    frame->color_range = e->codec->color_range;
    frame->pts = e->added++;
    if (palette)
        memcpy(frame->data[1], palette, AVPALETTE_SIZE);
    return fill_frame(e, pixels, err) && encode(e, frame, err);
}

bool wf_encoder_finish(wf_encoder *e, wf_error *err)
{
    if (!encode(e, NULL, err))
        return false;
    if (!e->file)
        return true;
    /* A GIF takes each delay from the next frame's time. Other muxers have no such option. */
    av_opt_set_int(e->file, "final_delay", FFMIN(stream_duration(e, e->added - 1), UINT16_MAX),
                   AV_OPT_SEARCH_CHILDREN);
    return wf_av_check(av_write_trailer(e->file), "writing its end", err) &&
           wf_av_check(avio_closep(&e->file->pb), "closing it", err);
}

void wf_encoder_free(wf_encoder *e)
{
    if (!e)
        return;
    if (e->file)
        avio_closep(&e->file->pb);
    avformat_free_context(e->file);
    avcodec_free_context(&e->codec);
    wf_av_scaler_clear(&e->scaler);
    av_frame_free(&e->rgb);
    av_frame_free(&e->frame);
    av_buffer_pool_uninit(&e->pool);
    av_packet_free(&e->packet);
    av_free(e);
}
