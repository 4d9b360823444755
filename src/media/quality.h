/* How near a frame is to the truth. Each function compares the first frames of two runs that are
 * alike (wf_frames_check_alike), on the values 0 to 255. */
#ifndef WF_MEDIA_QUALITY_H
#define WF_MEDIA_QUALITY_H

#include "src/media/frames.h"

/* Peak signal-to-noise ratio, in dB; infinite for equal frames. */
double wf_psnr(const wf_frames *a, const wf_frames *b);
/* The same for averaging: equal frames score as if half a value were off by one, which is still
 * above every other pair. */
double wf_psnr_finite(const wf_frames *a, const wf_frames *b);

enum { WF_SSIM_WINDOW = 11 };

/* Structural similarity under a Gaussian window of sigma 1.5, without padding, averaged over
 * positions and channels. A side shorter than the window is an error. */
bool wf_ssim(const wf_frames *a, const wf_frames *b, double *ssim, wf_error *err);

typedef enum { WF_SCORE_PSNR, WF_SCORE_SSIM, WF_SCORES } wf_score;

/* "PSNR" */
const char *wf_score_name(wf_score score);
/* Whether frames of this size have such a score. */
bool wf_score_applies(wf_score score, const wf_frames *frames);
/* Either score in the form for averaging, which is finite. */
bool wf_score_frame(wf_score score, const wf_frames *a, const wf_frames *b, double *value,
                    wf_error *err);

#endif
