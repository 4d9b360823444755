/* The inside of the FFmpeg module. The contracts are those of wf_codec. */
#ifndef WF_MEDIA_FFMPEG_MODULE_H
#define WF_MEDIA_FFMPEG_MODULE_H

#include <libavformat/avformat.h>

#include "src/media/codec.h"

wf_encoder *wf_encoder_open(const wf_encoding *encoding, wf_error *err);
bool wf_encoder_add(wf_encoder *e, const uint8_t *pixels, const uint32_t *palette, wf_error *err);
bool wf_encoder_finish(wf_encoder *e, wf_error *err);
void wf_encoder_free(wf_encoder *e);

wf_decoder *wf_decoder_open(const char *path, wf_error *err);
bool wf_decoder_next(wf_decoder *d, wf_frame_facts *frame, wf_error *err);
bool wf_decoder_seek(wf_decoder *d, double seconds);
wf_skimmed wf_decoder_skim(wf_decoder *d, double *seconds);
bool wf_decoder_convert(wf_decoder *d, int width, int height, wf_raster *picture, wf_error *err);
wf_stream_facts wf_decoder_facts(const wf_decoder *d);
void wf_decoder_free(wf_decoder *d);

enum {
    WF_AV_MAX_PIXELS = 1 << 27, /* in a frame that is read */
    WF_AV_FEW_PIXELS = 1 << 17, /* in a frame that is not worth sharing between threads */
};

/* Opens a file and chooses its video. Close `*file` whatever the outcome. */
AVStream *wf_av_open_video(AVFormatContext **file, const char *path, wf_error *err);
/* Whether it is of a format that holds one picture. */
bool wf_av_is_still(const AVFormatContext *file);

/* Whether each packet of the stream, unless it is damaged, is one frame with its own time. */
bool wf_av_has_plain_packets(const AVFormatContext *file, const AVStream *stream);
/* Whether its frames have the same times after a jump as when it is read from the start. */
bool wf_av_can_jump(const AVFormatContext *file, const AVStream *stream);
/* Two signs of a file that is cut off: at its end, which lies before `seconds`, and in a packet. */
bool wf_av_ends_early(const AVFormatContext *file, const AVStream *stream, double seconds);
bool wf_av_is_cut_packet(const AVFormatContext *file, const AVStream *stream,
                         const AVPacket *packet);

/* Converts frames, each by its own size, format and colour tags. Start from {0}. */
typedef struct {
    struct SwsContext *context;
    struct wf_av_layout {
        int width;
        int height;
        int format;
        int matrix;
        int full_range;
    } from, to;
} wf_av_scaler;

/* Fills `to`, which has a size, a format and perhaps tags. It gets a buffer if it has none. */
bool wf_av_scale(wf_av_scaler *scaler, const AVFrame *from, AVFrame *to, wf_error *err);
void wf_av_scaler_clear(wf_av_scaler *scaler);

/* Fills a yuv420p frame, whose sides are even, from packed RGB: BT.601 of limited range, with the
 * mean colour of each 2x2 block. */
void wf_av_fill_yuv420(AVFrame *frame, const uint8_t *rgb);
/* Fills an RGB frame of the same size from one of yuv420p, as that is tagged. */
void wf_av_restore_yuv420(const AVFrame *frame, AVFrame *rgb);
/* By its tag, or else as its format implies. */
bool wf_av_is_full_range(const AVFrame *frame);

/* Turns a negative result of FFmpeg into the error "<doing>: <its reason>". */
bool wf_av_check(int result, const char *doing, wf_error *err);
/* The same for the result of an allocation. */
#define wf_av_allocated(pointer, err) ((pointer) != NULL || wf_fail(err, "out of memory"))

/* The URL of a path, for av_free. Without it "run:1.mp4" would name a protocol. */
char *wf_av_file_url(const char *path);
/* The 3x3 matrix by which a stream asks to be turned, or NULL. */
const int32_t *wf_av_display_matrix(const AVStream *stream);
/* Whether it is a picture in tiles, each a stream, as phones store HEIC. */
bool wf_av_is_tiled(const AVFormatContext *file);

#endif
