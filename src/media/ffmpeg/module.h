/* The inside of the FFmpeg module. The contracts are those of wf_codec. */
#ifndef WF_MEDIA_FFMPEG_MODULE_H
#define WF_MEDIA_FFMPEG_MODULE_H

#include <libavformat/avformat.h>

#include "src/media/codec.h"

wf_encoder *wf_encoder_open(const char *path, const wf_video_format *format,
                            const wf_video_geometry *geometry, wf_error *err);
bool wf_encoder_add(wf_encoder *e, const uint8_t *rgb, wf_error *err);
bool wf_encoder_finish(wf_encoder *e, wf_error *err);
void wf_encoder_free(wf_encoder *e);

wf_decoder *wf_decoder_open(const char *path, wf_error *err);
bool wf_decoder_next(wf_decoder *d, double *seconds, wf_error *err);
wf_video_geometry wf_decoder_geometry(const wf_decoder *d);
bool wf_decoder_convert(wf_decoder *d, int width, int height, uint8_t *rgb, wf_error *err);
unsigned wf_decoder_doubts(const wf_decoder *d);
void wf_decoder_free(wf_decoder *d);

/* Turns a negative result of FFmpeg into the error "<doing>: <its reason>". */
bool wf_av_check(int result, const char *doing, wf_error *err);
/* The same for the result of an allocation. */
#define wf_av_allocated(pointer, err) ((pointer) != NULL || wf_fail(err, "out of memory"))

/* The URL of a path, for av_free. Without it "run:1.mp4" would name a protocol. */
char *wf_av_file_url(const char *path);
/* The 3x3 matrix by which a stream asks to be turned, or NULL. */
const int32_t *wf_av_display_matrix(const AVStream *stream);

#endif
