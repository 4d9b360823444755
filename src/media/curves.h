/* Statistics of a score, such as PSNR, over several decodes of the same samples. */
#ifndef WF_MEDIA_CURVES_H
#define WF_MEDIA_CURVES_H

#include <stdint.h>

#include "src/base/error.h"

/* Borrowed values [decode, sample, frame]. Each size is 1 or more. */
typedef struct {
    const double *values;
    int64_t decodes;
    int64_t samples;
    int64_t frames;
} wf_scores;

typedef enum {
    WF_STAT_MEAN,
    WF_STAT_STD, /* dividing by the number of decodes */
    WF_STAT_MIN, /* of the sample's worst decode */
    WF_STAT_MAX, /* of its best, which at a single frame can lie below the mean */
    WF_STATS,
} wf_stat;

/* "MEAN" */
const char *wf_stat_name(wf_stat stat);
/* For MIN or MAX: the decode of a sample whose mean over frames is lowest or highest. Ties go to
 * the first. */
int64_t wf_stat_decode(const wf_scores *scores, wf_stat stat, int64_t sample);
/* For free(), with a value for each frame: the statistic over each sample's decodes, and then the
 * mean over samples. */
double *wf_stat_curve(const wf_scores *scores, wf_stat stat, wf_error *err);

#endif
