/* The display hook: scores several decodes of the same samples, and reports their curves and
 * summaries. It keeps the pixels of only those samples that it will show. */
#ifndef WF_MEDIA_REVIEW_H
#define WF_MEDIA_REVIEW_H

#include "src/media/curves.h"
#include "src/media/quality.h"
#include "src/media/summary.h"

typedef struct {
    int64_t decodes; /* these three are 1 or more */
    int64_t samples;
    int64_t frames; /* targets of each sample */
    int64_t shown_decodes;
    bool extremes;           /* also show each sample's worst and best decode */
    wf_clip_summary summary; /* its tag, if any, goes before those below; `with_truth` is unused */
    /* Takes each point of each curve, with the summary's context. */
    bool (*log)(void *context, const char *name, double value, wf_error *err);
} wf_review_spec;

typedef struct wf_review wf_review;

wf_review *wf_review_new(const wf_review_spec *spec, wf_error *err);
/* Accepts NULL. */
void wf_review_free(wf_review *review);

/* Takes one decode of one sample. All must be added, in any order, before what follows. */
bool wf_review_add(wf_review *review, int64_t decode, int64_t sample,
                   const wf_continuation *prediction, wf_error *err);

/* Borrowed. Frames too small for SSIM have no values of it. */
wf_scores wf_review_scores(const wf_review *review, wf_score score);

/* Logs "metric_<PSNR|SSIM>_<MEAN|STD|MIN|MAX>/<frame>", and then emits summaries tagged
 *
 *     PSNR_MIN_DECODE, PSNR_MAX_DECODE, SSIM_MIN_DECODE, SSIM_MAX_DECODE   with `extremes`
 *     decode_<d>                       for the decodes that are shown, the first with its truth */
bool wf_review_report(const wf_review *review, wf_error *err);

#endif
