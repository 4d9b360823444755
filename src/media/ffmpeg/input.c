/* Opening a file so that nothing else is opened, and finding its video. */
#include <libavutil/avstring.h>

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

bool wf_av_is_still(const AVFormatContext *file)
{
    return av_match_name(file->iformat->name, STILLS);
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
    /* Probing a still would decode it twice, and tell nothing new. */
    if (!wf_av_is_still(*file) && !wf_av_check(probe_streams(*file), "finding its streams", err))
        return NULL;
    AVStream *stream = choose_stream(*file);
    if (!stream)
        wf_error_set(err, WF_FAILED, "it holds no video");
    return stream;
}
