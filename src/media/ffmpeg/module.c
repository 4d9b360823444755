/* What the module exports, and all that depends on FFmpeg's version. */
#include "src/media/ffmpeg/module.h"

#include <libavcodec/avcodec.h>
#include <libavutil/avstring.h>

#include "src/media/inventory.h"

__attribute__((visibility("default"))) const wf_codec wf_ffmpeg_codec = {
    .encoder_open = wf_encoder_open,
    .encode = wf_encoder_add,
    .encoder_finish = wf_encoder_finish,
    .encoder_free = wf_encoder_free,
    .decoder_open = wf_decoder_open,
    .decode = wf_decoder_next,
    .seek = wf_decoder_seek,
    .skim = wf_decoder_skim,
    .convert = wf_decoder_convert,
    .stream_facts = wf_decoder_facts,
    .decoder_free = wf_decoder_free,
};

static bool has_encoder(const char *name)
{
    return avcodec_find_encoder_by_name(name) != NULL;
}

static bool has_decoder(const char *format)
{
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get_by_name(format);
    return descriptor && avcodec_find_decoder(descriptor->id);
}

__attribute__((visibility("default"))) const wf_inventory wf_ffmpeg_inventory = {
    .version = av_version_info,
    .has_encoder = has_encoder,
    .has_decoder = has_decoder,
};

/* The core never prints: failures come back as errors. */
__attribute__((constructor)) static void silence_log(void)
{
    av_log_set_level(AV_LOG_QUIET);
}

bool wf_av_check(int result, const char *doing, wf_error *err)
{
    return result >= 0 || wf_fail(err, "%s: %s", doing, av_err2str(result));
}

char *wf_av_file_url(const char *path)
{
    return av_asprintf("file:%s", path);
}

const int32_t *wf_av_display_matrix(const AVStream *stream)
{
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *side = av_packet_side_data_get(
        codec->coded_side_data, codec->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
    return side ? (const int32_t *)side->data : NULL;
#else
    return (const int32_t *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}

bool wf_av_is_tiled(const AVFormatContext *file)
{
#if LIBAVFORMAT_VERSION_MAJOR >= 61
    for (unsigned i = 0; i < file->nb_stream_groups; i++)
        if (file->stream_groups[i]->type == AV_STREAM_GROUP_PARAMS_TILE_GRID)
            return true;
#endif
    (void)file;
    return false;
}
