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

/* Borrowed pixels: grey, RGB or RGBA. */
typedef struct {
    const uint8_t *pixels;
    int width;
    int height;
    int channels;
    int64_t stride; /* bytes from one row to the next */
} wf_raster;

/* How to set a stored picture upright. The flips come after the transposing. */
typedef struct {
    bool transpose;
    bool flip_rows;    /* the top goes to the bottom */
    bool flip_columns; /* the left goes to the right */
} wf_turn;

/* A decoded frame. */
typedef struct {
    double seconds; /* from the file's first */
    int width;      /* as it is meant to be seen: upright, and with square pixels */
    int height;
    wf_turn turn;
} wf_frame_facts;

/* What a reader got past. */
enum {
    WF_VIDEO_DAMAGED = 1 << 0,
    WF_VIDEO_SLANTED = 1 << 1, /* asks for a turn that is no right angle */
    WF_VIDEO_HDR = 1 << 2,
    WF_VIDEO_HAS_SOUND = 1 << 3,
};

typedef struct {
    double fps;      /* as its header says; 0 for a still image */
    unsigned doubts; /* WF_VIDEO_... flags, for what was read so far */
} wf_stream_facts;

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
    /* Moves to the next frame. False at the end too, which leaves `err` as it was. */
    bool (*decode)(wf_decoder *decoder, wf_frame_facts *frame, wf_error *err);
    /* Once a frame has been decoded, jumps to a key frame near a time. It usually lies before that
     * time, but may not. False, with nothing changed, if the file has no way to jump. */
    bool (*seek)(wf_decoder *decoder, double seconds);
    /* The current frame as RGB or RGBA, not turned, until the next call. It has the size that is
     * suggested if resizing and converting at once saves time, and otherwise its own. */
    bool (*convert)(wf_decoder *decoder, int width, int height, wf_raster *picture, wf_error *err);
    wf_stream_facts (*stream_facts)(const wf_decoder *decoder);
    /* Accepts NULL. */
    void (*decoder_free)(wf_decoder *decoder);
} wf_codec;

/* Loads the module, which exports a wf_codec named wf_ffmpeg_codec. */
const wf_codec *wf_codec_load(wf_error *err);

#endif
