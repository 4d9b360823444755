/* Opening a file so that nothing else is opened, and finding its video. */
#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>

#include "src/media/ffmpeg/module.h"

/* A format is told by content, so a playlist named .mp4 would open other files. These are all
 * self-contained; the references of a QuickTime file are followed only if enable_drefs is set. */
#define STILLS                                                                           \
    "image2,png_pipe,jpeg_pipe,webp_pipe,bmp_pipe,tiff_pipe,pbm_pipe,pgm_pipe,ppm_pipe," \
    "pam_pipe,j2k_pipe,jpegxl_pipe,qoi_pipe,dpx_pipe,psd_pipe,ico"
#define VIDEOS                                                                                 \
    "mov,matroska,avi,asf,flv,ogg,rm,mpeg,mpegts,mpegvideo,m4v,h263,h264,hevc,ivf,obu,dv,mxf," \
    "nut,wtv,yuv4mpegpipe,mjpeg,gif,gif_pipe,apng"

static int open_input(AVFormatContext **file, const char *path)
{
    char *url = wf_av_file_url(path);
    AVDictionary *options = NULL;
    int result = AVERROR(ENOMEM);
    if (url)
        result = av_dict_parse_string(
            &options,
            "protocol_whitelist=file:pattern_type=none:format_whitelist=" STILLS "," VIDEOS, "=",
            ":", 0);
    if (result >= 0)
        result = avformat_open_input(file, url, NULL, &options);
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
        result = av_dict_set_int(&options[i], "max_pixels", WF_AV_MAX_PIXELS, 0);
    if (result >= 0)
        result = avformat_find_stream_info(file, options);
    for (unsigned i = 0; options && i < count; i++)
        av_dict_free(&options[i]);
    av_free(options);
    return result;
}

static bool is_video(const AVStream *stream)
{
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC); /* cover art */
}

static AVStream *choose_stream(AVFormatContext *file)
{
    const int best = av_find_best_stream(file, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    AVStream *chosen = NULL;
    for (unsigned i = 0; i < file->nb_streams; i++) {
        AVStream *stream = file->streams[i];
        stream->discard = AVDISCARD_ALL;
        if (is_video(stream) && (!chosen || stream->index == best))
            chosen = stream;
    }
    if (chosen)
        chosen->discard = AVDISCARD_DEFAULT;
    return chosen;
}

/* A format may have several names, as "matroska,webm" has. */
static bool is_of_format(const AVFormatContext *file, const char *names)
{
    return av_match_list(file->iformat->name, names, ',');
}

bool wf_av_is_still(const AVFormatContext *file)
{
    return is_of_format(file, STILLS);
}

bool wf_av_can_jump(const AVFormatContext *file, const AVStream *stream)
{
    /* An AVI only counts its packets, and the times of a broadcast stream may start over. */
    return is_of_format(file, "mov,matroska,flv,nut,ivf") ||
           (is_of_format(file, "avi") && stream->codecpar->video_delay == 0);
}

bool wf_av_has_plain_packets(const AVFormatContext *file, const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    return is_of_format(file, "mov,matroska") &&
           av_match_name(avcodec_get_name(codec->codec_id),
                         "h264,hevc,vp9,av1,prores,mjpeg,ffv1") &&
           (codec->field_order == AV_FIELD_PROGRESSIVE || codec->field_order == AV_FIELD_UNKNOWN);
}

/* The seconds that the header gives the stream, or 0 if it cannot be trusted to. */
static double stated_seconds(const AVFormatContext *file, const AVStream *stream)
{
    if (is_of_format(file, "mov"))
        return (double)FFMAX(0, stream->duration) * av_q2d(stream->time_base);
    if (!is_of_format(file, "matroska") ||
        file->duration_estimation_method != AVFMT_DURATION_FROM_STREAM)
        return 0;
    /* The file's length is its longest stream's, and a tag may be left from a longer file. */
    const AVDictionaryEntry *tag = av_dict_get(stream->metadata, "DURATION", NULL, 0);
    int64_t length = file->duration;
    if (file->nb_streams > 1 && (!tag || av_parse_time(&length, tag->value, 1) < 0))
        return 0;
    return (double)FFMAX(0, FFMIN(length, file->duration)) / AV_TIME_BASE;
}

bool wf_av_ends_early(const AVFormatContext *file, const AVStream *stream, double seconds)
{
    if (!is_of_format(file, "gif"))
        return seconds < stated_seconds(file, stream);
    return avio_seek(file->pb, avio_size(file->pb) - 1, SEEK_SET) >= 0 && avio_r8(file->pb) != ';';
}

/* The decoder leaves the rest of such a picture blank, and reports nothing. */
static bool is_cut_jpeg(const uint8_t *bytes, int64_t size)
{
    enum { START_OF_SCAN = 0xDA };
    int64_t at = 2; /* It passes whole segments, since one may hold a thumbnail. */
    while (at + 4 <= size && bytes[at] == 0xFF && bytes[at + 1] != START_OF_SCAN)
        at += bytes[at + 1] == 0xFF ? 1 : 2 + (bytes[at + 2] << 8 | bytes[at + 3]);
    return at >= size || !memmem(bytes + at, (size_t)(size - at), "\xFF\xD9", 2);
}

bool wf_av_is_cut_packet(const AVFormatContext *file, const AVStream *stream,
                         const AVPacket *packet)
{
    if (wf_av_is_still(file) && stream->codecpar->codec_id == AV_CODEC_ID_MJPEG)
        return is_cut_jpeg(packet->data, packet->size);
    return packet->flags & AV_PKT_FLAG_CORRUPT;
}

AVStream *wf_av_open_video(AVFormatContext **file, const char *path, wf_error *err)
{
    const int result = open_input(file, path);
    if (result == AVERROR_INVALIDDATA || result == AVERROR(EINVAL) || result == AVERROR_EOF) {
        wf_error_set(err, WF_FAILED,
                     "it is not a video or an image, or it is cut off before its index");
        return NULL;
    }
    if (!wf_av_check(result, "opening it", err))
        return NULL;
    if (wf_av_is_tiled(*file)) {
        wf_error_set(err, WF_FAILED, "it is a picture in tiles; convert it to JPEG or PNG");
        return NULL;
    }
    /* Probing a still would decode it twice, and tell nothing new. */
    if (!wf_av_is_still(*file) && !wf_av_check(probe_streams(*file), "finding its streams", err))
        return NULL;
    AVStream *stream = choose_stream(*file);
    if (!stream)
        wf_error_set(err, WF_FAILED, "it holds no video");
    return stream;
}
