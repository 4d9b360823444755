/* RGB frames pass through the format's filters, its encoder and its muxer. Each stage may hold
 * frames back, so each is drained at the end. */
#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/imgutils.h>
#include <stdio.h>

#include "src/media/ffmpeg/module.h"

struct wf_encoder {
    wf_video_geometry geometry;
    AVRational rate;
    AVFilterGraph *filters;
    AVFilterContext *source;
    AVFilterContext *sink;
    AVCodecContext *codec;
    AVFormatContext *file;
    AVStream *stream;
    AVFrame *frame;
    AVPacket *packet;
    int64_t added;
    int64_t encoded;
};

/* A loose end of a filter graph, for avfilter_inout_free. */
static AVFilterInOut *loose_end(const char *label, AVFilterContext *filter)
{
    AVFilterInOut *end = avfilter_inout_alloc();
    if (end)
        *end = (AVFilterInOut){.name = av_strdup(label), .filter_ctx = filter};
    if (end && !end->name)
        avfilter_inout_free(&end);
    return end;
}

static int link_filters(wf_encoder *e, const char *description)
{
    AVFilterInOut *from = loose_end("in", e->source);
    AVFilterInOut *to = loose_end("out", e->sink);
    int result = AVERROR(ENOMEM);
    if (from && to)
        result = avfilter_graph_parse_ptr(e->filters, description, &to, &from, NULL);
    avfilter_inout_free(&from);
    avfilter_inout_free(&to);
    return result < 0 ? result : avfilter_graph_config(e->filters, NULL);
}

static bool open_filters(wf_encoder *e, const char *description, wf_error *err)
{
    e->filters = avfilter_graph_alloc();
    if (!wf_av_allocated(e->filters, err))
        return false;
    char source[128];
    snprintf(source, sizeof source, "video_size=%dx%d:pix_fmt=rgb24:time_base=%d/%d:sar=1",
             e->geometry.width, e->geometry.height, e->rate.den, e->rate.num);
    int result = avfilter_graph_create_filter(&e->source, avfilter_get_by_name("buffer"), "in",
                                              source, NULL, e->filters);
    if (result >= 0)
        result = avfilter_graph_create_filter(&e->sink, avfilter_get_by_name("buffersink"), "out",
                                              NULL, NULL, e->filters);
    if (result >= 0)
        result = link_filters(e, description);
    return wf_av_check(result, "preparing the colour conversion", err);
}

static bool open_muxer(wf_encoder *e, const char *path, const char *muxer, wf_error *err)
{
    char *url = wf_av_file_url(path);
    int result = url ? avformat_alloc_output_context2(&e->file, NULL, muxer, url) : AVERROR(ENOMEM);
    if (result >= 0)
        result = avio_open(&e->file->pb, url, AVIO_FLAG_WRITE);
    av_free(url);
    return wf_av_check(result, "opening it", err);
}

static void describe_frames(wf_encoder *e, const wf_video_format *format)
{
    AVCodecContext *codec = e->codec;
    codec->width = e->geometry.width;
    codec->height = e->geometry.height;
    codec->pix_fmt = (enum AVPixelFormat)av_buffersink_get_format(e->sink);
    codec->framerate = e->rate;
    codec->time_base = av_inv_q(e->rate);
    codec->thread_count = 0; /* one for each core */
    if (format->subsampled) {
        /* Tags convert nothing: these say what the filters did. */
        codec->colorspace = AVCOL_SPC_SMPTE170M;
        codec->color_primaries = AVCOL_PRI_BT709;
        codec->color_trc = AVCOL_TRC_IEC61966_2_1;
        codec->color_range = AVCOL_RANGE_MPEG;
    }
    if (e->file->oformat->flags & AVFMT_GLOBALHEADER)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
}

static bool open_codec(wf_encoder *e, const wf_video_format *format, wf_error *err)
{
    const wf_encoder_choice *choice = &format->choices[0];
    if (!avcodec_find_encoder_by_name(choice->encoder) && format->choices[1].encoder)
        choice = &format->choices[1];
    const AVCodec *encoder = avcodec_find_encoder_by_name(choice->encoder);
    if (!encoder)
        return wf_fail(err, "this FFmpeg lacks the encoder %s; choose another format, such as .mp4",
                       choice->encoder);
    e->codec = avcodec_alloc_context3(encoder);
    if (!wf_av_allocated(e->codec, err))
        return false;
    describe_frames(e, format);

    AVDictionary *options = NULL;
    int result = av_dict_parse_string(&options, choice->options, "=", ":", 0);
    if (result >= 0)
        result = avcodec_open2(e->codec, encoder, &options);
    av_dict_free(&options);
    return result >= 0 ||
           wf_fail(err, "%s refuses %dx%d at %g fps: %s", choice->encoder, e->codec->width,
                   e->codec->height, e->geometry.fps, av_err2str(result));
}

static bool write_header(wf_encoder *e, const char *muxer_options, wf_error *err)
{
    e->stream = avformat_new_stream(e->file, NULL);
    if (!wf_av_allocated(e->stream, err))
        return false;
    e->stream->time_base = e->codec->time_base;
    e->stream->avg_frame_rate = e->rate;
    AVDictionary *options = NULL;
    int result = avcodec_parameters_from_context(e->stream->codecpar, e->codec);
    if (result >= 0)
        result = av_dict_parse_string(&options, muxer_options, "=", ":", 0);
    if (result >= 0)
        result = avformat_write_header(e->file, &options);
    av_dict_free(&options);
    return wf_av_check(result, "writing its header", err);
}

wf_encoder *wf_encoder_open(const char *path, const wf_video_format *format,
                            const wf_video_geometry *geometry, wf_error *err)
{
    wf_encoder *e = av_mallocz(sizeof *e);
    if (!wf_av_allocated(e, err))
        return NULL;
    e->geometry = *geometry;
    e->rate = av_d2q(geometry->fps, UINT16_MAX); /* MPEG-4 has 16 bits for it */
    e->frame = av_frame_alloc();
    e->packet = av_packet_alloc();
    if (wf_av_allocated(e->frame, err) && wf_av_allocated(e->packet, err) &&
        open_filters(e, format->filters, err) && open_muxer(e, path, format->muxer, err) &&
        open_codec(e, format, err) && write_header(e, format->muxer_options, err))
        return e;
    wf_encoder_free(e);
    return NULL;
}

/* A stage has given all that it has for now. */
static bool is_spent(int result)
{
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF;
}

/* A NULL frame ends the stream. */
static bool encode(wf_encoder *e, const AVFrame *frame, wf_error *err)
{
    int result = avcodec_send_frame(e->codec, frame);
    while (result >= 0 && (result = avcodec_receive_packet(e->codec, e->packet)) >= 0) {
        e->packet->duration = 1; /* or else readers of an MP4 lose its last frame */
        e->packet->stream_index = e->stream->index;
        /* The muxer chose the stream's time base when it wrote the header. */
        av_packet_rescale_ts(e->packet, e->codec->time_base, e->stream->time_base);
        if (!wf_av_check(av_interleaved_write_frame(e->file, e->packet), "writing a frame", err))
            return false;
    }
    return is_spent(result) || wf_av_check(result, "encoding a frame", err);
}

/* Takes the frame's pixels. A NULL frame ends the stream. */
static bool filter_and_encode(wf_encoder *e, AVFrame *frame, wf_error *err)
{
    int result = av_buffersrc_add_frame(e->source, frame);
    while (result >= 0 && (result = av_buffersink_get_frame(e->sink, e->frame)) >= 0) {
        e->frame->pts = e->encoded++;
        const bool encoded = encode(e, e->frame, err);
        av_frame_unref(e->frame);
        if (!encoded)
            return false;
    }
    return is_spent(result) || wf_av_check(result, "converting a frame's colours", err);
}

bool wf_encoder_add(wf_encoder *e, const uint8_t *rgb, wf_error *err)
{
    /* Later stages may keep the frame, so each one has a new buffer. */
    AVFrame *frame = e->frame;
    frame->format = AV_PIX_FMT_RGB24;
    frame->width = e->geometry.width;
    frame->height = e->geometry.height;
    frame->pts = e->added++;
    if (!wf_av_check(av_frame_get_buffer(frame, 0), "making room for a frame", err))
        return false;
    const int row = 3 * frame->width;
    av_image_copy_plane(frame->data[0], frame->linesize[0], rgb, row, row, frame->height);
    return filter_and_encode(e, frame, err);
}

bool wf_encoder_finish(wf_encoder *e, wf_error *err)
{
    return filter_and_encode(e, NULL, err) && encode(e, NULL, err) &&
           wf_av_check(av_write_trailer(e->file), "writing its end", err) &&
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
    avfilter_graph_free(&e->filters);
    av_frame_free(&e->frame);
    av_packet_free(&e->packet);
    av_free(e);
}
