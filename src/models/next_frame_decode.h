/* Decoding a split with a frame predictor: it continues each clip, perhaps several times, and the
 * scores and summaries of src/media/review.h are recorded. */
#ifndef WF_MODELS_NEXT_FRAME_DECODE_H
#define WF_MODELS_NEXT_FRAME_DECODE_H

#include "src/media/summary.h"
#include "src/models/next_frame.h"

/* All of it is borrowed. */
typedef struct {
    wf_snapshot run;          /* of its recorder, only `metric` and `media` are called */
    const wf_config *display; /* has wf_display_settings */
    wf_split split;
    int64_t most;  /* clips */
    uint64_t seed; /* of the draws */
    /* The rest are optional. */
    const char *folder; /* that the names of all records begin with, in place of any "eval" */
    const wf_watcher *watcher;
    /* Sees each decode of each clip, with the recorder's context. */
    bool (*see)(void *context, int64_t decode, int64_t sample, const wf_continuation *prediction,
                wf_error *err);
} wf_frame_decoding;

/* Beside the curves it logs, for the first predicted frame, "eval/psnr" and "eval/ssim"; those of
 * the last input as "eval/psnr_repeat" and "eval/ssim_repeat"; and "eval/psnr_black". One decode is
 * its own worst and best, so it is shown only once. */
bool wf_decode_frames(const wf_frame_decoding *decoding, wf_error *err);

/* The family's `summarize`: the same on the clips that an evaluation sees. */
bool wf_next_frame_summarize(const wf_snapshot *snapshot, wf_error *err);

#endif
