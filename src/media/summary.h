/* The summary of a frame predictor: inputs bordered blue, then what follows them bordered red. */
#ifndef WF_MEDIA_SUMMARY_H
#define WF_MEDIA_SUMMARY_H

#include <jansson.h>

#include "src/media/frames.h"

/* One sample, without borders. There are at least as many outputs as targets. */
typedef struct {
    wf_frames inputs;
    wf_frames outputs; /* the predicted continuation */
    wf_frames targets; /* the true one */
} wf_continuation;

bool wf_continuation_check(const wf_continuation *prediction, wf_error *err);

typedef struct {
    const char *tag; /* "decode_0" */
    double border_percent;
    int64_t max_samples;
    bool with_truth;
    /* Takes each item in turn; the arguments are borrowed. `details` has the item's "role" (see
     * below), "tag", "sample", the number of "inputs", the "border_percent" and "fps". An output
     * clip also has a value for each target in "psnr" and "ssim", and in "psnr_repeat" and
     * "ssim_repeat" those of the last input; frames too small for SSIM have none of it. */
    bool (*emit)(void *context, const char *name, wf_tensor *pixels, json_t *details,
                 wf_error *err);
    void *context;
    double fps; /* 0 for WF_USUAL_FPS */
} wf_clip_summary;

/* Emits, role after role, for each sample i that is shown:
 *
 *     role      name                          pixels
 *     "output"  <tag>/output/gif/<i>          a clip of the inputs, then the outputs
 *     "truth"   <tag>/input/gif/<i>           with_truth: a clip of the inputs, then the targets
 *     "strip"   input/output/<tag>_sample_<i> an image: time runs down, outputs left, targets right
 *
 * The clips' "/<i>" is left out when only one sample is shown. */
bool wf_clip_summary_emit(const wf_clip_summary *summary, const wf_continuation *samples,
                          int64_t count, wf_error *err);

#endif
