/* What weft asks of FFmpeg's libraries. They take tens of milliseconds to load, so the code that
 * uses them (src/media/ffmpeg) is a module, loaded on first use. */
#ifndef WF_MEDIA_CODEC_H
#define WF_MEDIA_CODEC_H

#include <stdint.h>

#include "src/base/error.h"

enum { WF_MAX_FRAME_SIDE = 16384 };

typedef struct {
    const char *encoder; /* as libavcodec names it */
    const char *options; /* "key=value:key=value" */
    /* The options that trade quality for size, if any, and their value at quality 0 and 100. */
    const char *dials[2];
    int coarsest;
    int finest;
} wf_encoder_choice;

/* YUV is BT.601, which is what readers assume if they miss the tags. */
typedef enum {
    WF_PIXELS_AS_GIVEN, /* grey or RGB */
    WF_PIXELS_BGR0,
    WF_PIXELS_INDEXED,
    WF_PIXELS_YUV420, /* of limited range, with one colour for each 2x2 block */
    WF_PIXELS_YUV444, /* of full range */
} wf_pixel_kind;

/* A kind of file that weft writes. */
typedef struct {
    const char *extension;
    const char *muxer; /* NULL if it holds one frame */
    const char *muxer_options;
    wf_pixel_kind pixels;
    wf_encoder_choice choices[2]; /* the first that this FFmpeg has is used */
} wf_video_format;

typedef struct {
    const wf_video_format *format;
    int width;
    int height;
    int channels; /* 3; or 1, for indices or for pixels that are kept as given */
    double fps;
    int quality; /* 1 to 100 */
    /* A format with a muxer goes to the path. In any other, each frame is a file to be saved. */
    const char *path;
    bool (*save)(void *context, const uint8_t *bytes, int64_t count, wf_error *err);
    void *context;
} wf_encoding;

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
} wf_orientation;

/* A decoded frame. */
typedef struct {
    double seconds; /* from the file's first */
    int width;      /* as it is meant to be seen: upright, and with square pixels */
    int height;
    wf_orientation turn;
} wf_frame_facts;

/* What a reader got past. */
enum {
    WF_VIDEO_DAMAGED = 1 << 0,
    WF_VIDEO_SLANTED = 1 << 1, /* asks for a turn that is no right angle */
    WF_VIDEO_HDR = 1 << 2,
    WF_VIDEO_HAS_SOUND = 1 << 3,
};

typedef struct {
    double fps; /* as its header says; 0 for a still image */
    bool can_skim;
    unsigned doubts; /* WF_VIDEO_... flags, for what was read so far */
} wf_stream_facts;

typedef enum {
    WF_SKIMMED_FRAME,
    WF_SKIMMED_ALL,
    WF_SKIMMED_UNSURE, /* Only decoding can tell what frames the file has. */
} wf_skimmed;

typedef struct wf_encoder wf_encoder;
typedef struct wf_decoder wf_decoder;

typedef struct {
    wf_encoder *(*encoder_open)(const wf_encoding *encoding, wf_error *err);
    /* Takes packed pixels. Indices come with 256 colours, as 0xAARRGGBB. */
    bool (*encode)(wf_encoder *encoder, const uint8_t *pixels, const uint32_t *palette,
                   wf_error *err);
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
    /* Passes the next frame as it is stored, without decoding it. After that only a jump lets it
     * decode again. Times come a little out of order. */
    wf_skimmed (*skim)(wf_decoder *decoder, double *seconds);
    /* The current frame as RGB or RGBA, not turned, until the next call. It has the size that is
     * suggested, or a multiple, if resizing and converting at once saves time; otherwise its own.
     */
    bool (*convert)(wf_decoder *decoder, int width, int height, wf_raster *picture, wf_error *err);
    wf_stream_facts (*stream_facts)(const wf_decoder *decoder);
    /* Accepts NULL. */
    void (*decoder_free)(wf_decoder *decoder);
} wf_codec;

/* Loads the module, which exports a wf_codec named wf_ffmpeg_codec. */
const wf_codec *wf_codec_load(wf_error *err);

#endif
