#include "src/media/codec.h"

#include "src/base/companion.h"

const wf_codec *wf_codec_load(wf_error *err)
{
    return wf_companion_load("weft-ffmpeg.so", "wf_ffmpeg_codec", err);
}
