#include "src/media/curves.h"

#include <math.h>

#include "src/base/memory.h"

const char *wf_stat_name(wf_stat stat)
{
    static const char *const names[WF_STATS] = {
        [WF_STAT_MEAN] = "MEAN",
        [WF_STAT_STD] = "STD",
        [WF_STAT_MIN] = "MIN",
        [WF_STAT_MAX] = "MAX",
    };
    return names[stat];
}

static double score_at(const wf_scores *scores, int64_t decode, int64_t sample, int64_t frame)
{
    return scores->values[(decode * scores->samples + sample) * scores->frames + frame];
}

static double sum_over_frames(const wf_scores *scores, int64_t decode, int64_t sample)
{
    double sum = 0;
    for (int64_t frame = 0; frame < scores->frames; frame++)
        sum += score_at(scores, decode, sample, frame);
    return sum;
}

int64_t wf_stat_decode(const wf_scores *scores, wf_stat stat, int64_t sample)
{
    const double sign = stat == WF_STAT_MAX ? 1 : -1;
    int64_t chosen = 0;
    double record = -INFINITY;
    for (int64_t decode = 0; decode < scores->decodes; decode++) {
        const double merit = sign * sum_over_frames(scores, decode, sample);
        if (merit > record) {
            record = merit;
            chosen = decode;
        }
    }
    return chosen;
}

static double over_decodes(const wf_scores *scores, wf_stat stat, int64_t sample, int64_t frame)
{
    double mean = 0;
    for (int64_t decode = 0; decode < scores->decodes; decode++)
        mean += score_at(scores, decode, sample, frame);
    mean /= (double)scores->decodes;
    if (stat == WF_STAT_MEAN)
        return mean;
    double squares = 0;
    for (int64_t decode = 0; decode < scores->decodes; decode++)
        squares += pow(score_at(scores, decode, sample, frame) - mean, 2);
    return sqrt(squares / (double)scores->decodes);
}

double *wf_stat_curve(const wf_scores *scores, wf_stat stat, wf_error *err)
{
    const bool chooses = stat == WF_STAT_MIN || stat == WF_STAT_MAX;
    double *curve = wf_alloc_array(scores->frames, sizeof *curve, err);
    for (int64_t sample = 0; curve && sample < scores->samples; sample++) {
        const int64_t decode = chooses ? wf_stat_decode(scores, stat, sample) : 0;
        for (int64_t frame = 0; frame < scores->frames; frame++)
            curve[frame] += chooses ? score_at(scores, decode, sample, frame)
                                    : over_decodes(scores, stat, sample, frame);
    }
    for (int64_t frame = 0; curve && frame < scores->frames; frame++)
        curve[frame] /= (double)scores->samples;
    return curve;
}
