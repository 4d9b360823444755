#include "src/media/codec.h"

#include "src/base/companion.h"
#include "src/media/inventory.h"

const wf_codec *wf_codec_load(wf_error *err)
{
    return wf_companion_load("weft-ffmpeg.so", "wf_ffmpeg_codec", err);
}

const wf_inventory *wf_inventory_load(wf_error *err)
{
    return wf_companion_load("weft-ffmpeg.so", "wf_ffmpeg_inventory", err);
}
