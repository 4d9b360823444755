/* What weft asks of FFmpeg's libraries. They take tens of milliseconds to load, so the code that
 * uses them (src/media/ffmpeg) is a module, loaded on first use. Frames are packed RGB. */
#ifndef WF_MEDIA_CODEC_H
#define WF_MEDIA_CODEC_H

#include <stdint.h>

#include "src/base/error.h"

enum { WF_MAX_FRAME_SIDE = 16384 };

typedef struct {
    const char *encoder; /* as libavcodec names it */
    const char *options; /* "key=value:key=value" */
} wf_encoder_choice;

/* A kind of file that weft writes. */
typedef struct {
    const char *extension;
    const char *muxer;
    const char *muxer_options;
    wf_encoder_choice choices[2]; /* the first that this FFmpeg has is used */
    const char *filters;          /* a libavfilter graph from RGB to the encoder's pixels */
    bool subsampled;              /* limited-range BT.601, with one colour for each 2x2 block */
    bool still;                   /* holds one frame */
} wf_video_format;

typedef struct {
    int width;
    int height;
    double fps;
} wf_video_geometry;

/* What a reader got past. */
enum {
    WF_VIDEO_DAMAGED = 1 << 0,
    WF_VIDEO_ROTATED = 1 << 1,
    WF_VIDEO_HDR = 1 << 2,
    WF_VIDEO_HAS_SOUND = 1 << 3,
};

typedef struct wf_encoder wf_encoder;
typedef struct wf_decoder wf_decoder;

typedef struct {
    wf_encoder *(*encoder_open)(const char *path, const wf_video_format *format,
                                const wf_video_geometry *geometry, wf_error *err);
    bool (*encode)(wf_encoder *encoder, const uint8_t *rgb, wf_error *err);
    /* Writes the frames that are held back, and completes the file. */
    bool (*encoder_finish)(wf_encoder *encoder, wf_error *err);
    /* Accepts NULL. */
    void (*encoder_free)(wf_encoder *encoder);

    /* Opens nothing but the file itself, whatever it holds and whatever its name is. */
    wf_decoder *(*decoder_open)(const char *path, wf_error *err);
    /* Moves to the next frame, and gives its time from the start. False at the end too, which
     * leaves `err` as it was. */
    bool (*decode)(wf_decoder *decoder, double *seconds, wf_error *err);
    /* The size at which the current frame is meant to be seen, and the stream's rate. */
    wf_video_geometry (*geometry)(const wf_decoder *decoder);
    /* Gives the current frame at any size. */
    bool (*convert)(wf_decoder *decoder, int width, int height, uint8_t *rgb, wf_error *err);
    /* WF_VIDEO_... flags, for what was read so far. */
    unsigned (*doubts)(const wf_decoder *decoder);
    /* Accepts NULL. */
    void (*decoder_free)(wf_decoder *decoder);
} wf_codec;

/* Loads the module, which exports a wf_codec named wf_ffmpeg_codec. */
const wf_codec *wf_codec_load(wf_error *err);

#endif
