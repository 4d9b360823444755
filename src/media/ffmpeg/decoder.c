/* From packets to frames, and from those to RGB. */
#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>

#include "src/media/ffmpeg/module.h"

struct wf_decoder {
    AVFormatContext *file;
    AVStream *stream;
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *frame;
    AVFrame *rgb;
    wf_av_scaler scaler;
    int64_t decoded;
    int64_t origin; /* the first frame's timestamp */
    double seconds; /* of the current frame */
    double shift;   /* what the times need, since they last started over */
    double reach;   /* how far the packets have come, by the file's own clock */
    bool ended;     /* the file has no more packets */
    bool needs_key; /* after a jump */
    unsigned doubts;
};

static bool open_codec(wf_decoder *d, wf_error *err)
{
    const AVCodecParameters *parameters = d->stream->codecpar;
    const AVCodec *decoder = avcodec_find_decoder(parameters->codec_id);
    if (!decoder)
        return wf_fail(err, "this FFmpeg cannot decode %s; convert it to H.264",
                       avcodec_get_name(parameters->codec_id));
    const int64_t pixels = (int64_t)parameters->width * parameters->height;
    if (pixels > WF_AV_MAX_PIXELS)
        return wf_fail(err, "its frames of %dx%d have over %d pixels", parameters->width,
                       parameters->height, WF_AV_MAX_PIXELS);
    d->codec = avcodec_alloc_context3(decoder);
    if (!wf_av_allocated(d->codec, err))
        return false;
    d->codec->max_pixels = WF_AV_MAX_PIXELS;
    d->codec->pkt_timebase = d->stream->time_base;
    d->codec->thread_count = pixels <= WF_AV_FEW_PIXELS; /* 0 is one a core */
    int result = avcodec_parameters_to_context(d->codec, parameters);
    if (result >= 0)
        result = avcodec_open2(d->codec, decoder, NULL);
    return wf_av_check(result, "starting its decoder", err);
}

static bool start(wf_decoder *d, const char *path, wf_error *err)
{
    d->packet = av_packet_alloc();
    d->frame = av_frame_alloc();
    d->rgb = av_frame_alloc();
    if (!wf_av_allocated(d->packet, err) || !wf_av_allocated(d->frame, err) ||
        !wf_av_allocated(d->rgb, err))
        return false;
    d->stream = wf_av_open_video(&d->file, path, err);
    if (!d->stream)
        return false;
    for (unsigned i = 0; i < d->file->nb_streams; i++)
        if (d->file->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
            d->doubts |= WF_VIDEO_HAS_SOUND;
    return open_codec(d, err);
}

wf_decoder *wf_decoder_open(const char *path, wf_error *err)
{
    wf_decoder *d = av_mallocz(sizeof *d);
    if (wf_av_allocated(d, err) && start(d, path, err))
        return d;
    wf_decoder_free(d);
    return NULL;
}

/* Matroska rounds a frame's length to nanoseconds, which hides a rate such as 60000/1001. */
static double unrounded(double fps)
{
    const double television = round(fps * 1.001) * 1000 / 1001;
    return fabs(fps - television) < 1e-6 * fps ? television : fps;
}

static double frame_rate(const wf_decoder *d)
{
    enum { FALLBACK_FPS = 10, MAX_FPS = 1000 };
    const AVRational rates[] = {d->stream->avg_frame_rate,
                                av_guess_frame_rate(d->file, d->stream, NULL)};
    for (int i = 0; i < WF_COUNT(rates); i++)
        if (rates[i].num > 0 && rates[i].den > 0 && av_q2d(rates[i]) <= MAX_FPS)
            return unrounded(av_q2d(rates[i]));
    return FALLBACK_FPS;
}

static bool is_wanted(const wf_decoder *d, const AVPacket *packet)
{
    return packet->stream_index == d->stream->index && packet->size > 0 &&
           (!d->needs_key || packet->flags & AV_PKT_FLAG_KEY);
}

static double seconds_of(const wf_decoder *d, double stamp)
{
    return stamp * av_q2d(d->stream->time_base);
}

/* Reads the stream's next packet, or sets `ended`. A file that is cut off ends as any other does,
 * so this gives whether the packet is corrupt or the end too early. */
static bool read_shows_damage(wf_decoder *d)
{
    AVPacket *packet = d->packet;
    int result;
    while ((result = av_read_frame(d->file, packet)) >= 0 && !is_wanted(d, packet))
        av_packet_unref(packet);
    d->needs_key = false;
    d->ended = result < 0;
    if (d->ended)
        return result != AVERROR_EOF ||
               wf_av_ends_early(d->file, d->stream, d->reach + 2 / frame_rate(d) + 0.25);
    if (packet->pts != AV_NOPTS_VALUE)
        d->reach = FFMAX(d->reach, seconds_of(d, (double)packet->pts + (double)packet->duration));
    return wf_av_is_cut_packet(d->file, d->stream, packet);
}

/* Gives the decoder a packet, or else tells it to release the frames that it holds back. */
static void feed(wf_decoder *d)
{
    const bool damaged = read_shows_damage(d);
    if (avcodec_send_packet(d->codec, d->ended ? NULL : d->packet) < 0 || damaged)
        d->doubts |= WF_VIDEO_DAMAGED;
    av_packet_unref(d->packet);
}

/* Times only go forward, even in recordings that were joined end to end. */
static double frame_time(wf_decoder *d)
{
    const int64_t stamp = d->frame->best_effort_timestamp;
    if (d->decoded == 0) {
        d->origin = stamp;
        return 0;
    }
    const double expected = FFMAX(0, d->seconds + 1 / frame_rate(d));
    if (stamp == AV_NOPTS_VALUE || d->origin == AV_NOPTS_VALUE)
        return expected;
    const double stated = seconds_of(d, (double)stamp - (double)d->origin);
    if (stated + d->shift < d->seconds - 0.5)
        d->shift = expected - stated;
    return FFMAX(stated + d->shift, d->seconds + 1e-5);
}

/* The matrix takes a stored (x, y) to (m0 x + m3 y, m1 x + m4 y). Newer versions of FFmpeg copy a
 * stream's matrix to its frames, so only one of the two counts. */
static wf_orientation frame_turn(wf_decoder *d)
{
    const AVFrameSideData *side = av_frame_get_side_data(d->frame, AV_FRAME_DATA_DISPLAYMATRIX);
    const int32_t *m = side ? (const int32_t *)side->data : wf_av_display_matrix(d->stream);
    if (!m)
        return (wf_orientation){0};
    const double straight = fabs((double)m[0]) + fabs((double)m[4]);
    const double crossed = fabs((double)m[1]) + fabs((double)m[3]);
    if (FFMIN(straight, crossed) > 0.02 * FFMAX(straight, crossed))
        d->doubts |= WF_VIDEO_SLANTED;
    if (crossed > straight)
        return (wf_orientation){.transpose = true, .flip_rows = m[1] < 0, .flip_columns = m[3] < 0};
    return (wf_orientation){.flip_rows = m[4] < 0, .flip_columns = m[0] < 0};
}

static wf_frame_facts describe_frame(wf_decoder *d)
{
    AVFrame *frame = d->frame;
    if (frame->color_trc == AVCOL_TRC_SMPTE2084 || frame->color_trc == AVCOL_TRC_ARIB_STD_B67)
        d->doubts |= WF_VIDEO_HDR;
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        d->doubts |= WF_VIDEO_DAMAGED;
    d->seconds = frame_time(d);
    wf_frame_facts facts = {d->seconds, frame->width, frame->height, frame_turn(d)};
    const AVRational aspect = av_guess_sample_aspect_ratio(d->file, d->stream, frame);
    if (aspect.num > 0 && aspect.den > 0)
        facts.width = (int)av_clip64(av_rescale(facts.width, aspect.num, aspect.den), 1, INT_MAX);
    if (facts.turn.transpose)
        FFSWAP(int, facts.width, facts.height);
    return facts;
}

bool wf_decoder_next(wf_decoder *d, wf_frame_facts *frame, wf_error *err)
{
    enum { MAX_REFUSALS = 64 }; /* Each thread may hold a damaged frame before a good one. */
    int refusals = 0;
    int result;
    while ((result = avcodec_receive_frame(d->codec, d->frame)) < 0) {
        if (result == AVERROR(ENOMEM))
            return wf_av_check(result, "decoding a frame", err);
        if (result != AVERROR(EAGAIN) && result != AVERROR_EOF)
            d->doubts |= WF_VIDEO_DAMAGED;
        if (!d->ended)
            feed(d);
        else if (result == AVERROR_EOF || ++refusals > MAX_REFUSALS)
            return false;
    }
    *frame = describe_frame(d);
    d->decoded++;
    return true;
}

bool wf_decoder_seek(wf_decoder *d, double seconds)
{
    const double stamp = (double)d->origin + seconds / av_q2d(d->stream->time_base) + 0.5;
    if (d->origin == AV_NOPTS_VALUE || d->shift != 0 || !(fabs(stamp) < 0x1p62) ||
        !wf_av_can_jump(d->file, d->stream) ||
        av_seek_frame(d->file, d->stream->index, (int64_t)stamp, AVSEEK_FLAG_BACKWARD) < 0)
        return false;
    avcodec_flush_buffers(d->codec);
    d->ended = false;
    d->needs_key = true;
    d->seconds = -INFINITY;
    return true;
}

wf_skimmed wf_decoder_skim(wf_decoder *d, double *seconds)
{
    for (;;) {
        const bool damaged = read_shows_damage(d);
        const int64_t stamp = d->packet->pts;
        const bool is_hidden = d->packet->flags & AV_PKT_FLAG_DISCARD; /* by an edit list */
        av_packet_unref(d->packet);
        if (damaged || (!d->ended && stamp == AV_NOPTS_VALUE))
            return WF_SKIMMED_UNSURE;
        if (d->ended)
            return WF_SKIMMED_ALL;
        *seconds = seconds_of(d, (double)stamp - (double)d->origin);
        if (!is_hidden)
            return WF_SKIMMED_FRAME;
    }
}

/* The least multiple of `wanted` that swscale reaches in one pass. In two it forgets the matrix. */
static int within_reach(int wanted, int stored)
{
    enum { MAX_SHRINKING = 64 };
    return wanted * (stored / MAX_SHRINKING / wanted + 1);
}

bool wf_decoder_convert(wf_decoder *d, int width, int height, wf_raster *picture, wf_error *err)
{
    const AVFrame *frame = d->frame;
    const AVPixFmtDescriptor *stored = av_pix_fmt_desc_get((enum AVPixelFormat)frame->format);
    const bool has_alpha = stored->flags & (AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_PAL);
    const int format = has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
    /* swscale resizes in YUV, so it would spoil other pixels. Small frames are quick anyway. */
    if (has_alpha || stored->flags & AV_PIX_FMT_FLAG_RGB || stored->nb_components < 3 ||
        (int64_t)frame->width * frame->height <= WF_AV_FEW_PIXELS) {
        width = frame->width;
        height = frame->height;
    } else {
        width = within_reach(width, frame->width);
        height = within_reach(height, frame->height);
    }
    if (frame->format != format) {
        if (d->rgb->format != format || d->rgb->width != width || d->rgb->height != height)
            av_frame_unref(d->rgb);
        d->rgb->format = format;
        d->rgb->width = width;
        d->rgb->height = height;
        if (!wf_av_scale(&d->scaler, frame, d->rgb, err))
            return false;
        frame = d->rgb;
    }
    *picture = (wf_raster){frame->data[0], width, height, 3 + has_alpha, frame->linesize[0]};
    return true;
}

wf_stream_facts wf_decoder_facts(const wf_decoder *d)
{
    return (wf_stream_facts){wf_av_is_still(d->file) ? 0 : frame_rate(d),
                             wf_av_has_plain_packets(d->file, d->stream), d->doubts};
}

void wf_decoder_free(wf_decoder *d)
{
    if (!d)
        return;
    wf_av_scaler_clear(&d->scaler);
    av_frame_free(&d->rgb);
    av_frame_free(&d->frame);
    av_packet_free(&d->packet);
    avcodec_free_context(&d->codec);
    avformat_close_input(&d->file);
    av_free(d);
}
