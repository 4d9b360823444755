#include "src/media/review.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"

struct wf_review {
    wf_review_spec spec;
    int64_t shown;             /* samples */
    double *scores[WF_SCORES]; /* [decode, sample, frame] */
    bool has_score[WF_SCORES];
    wf_continuation *predictions; /* [decode, shown] */
    wf_arena arena;               /* has all of those, and their pixels */
};

wf_review *wf_review_new(const wf_review_spec *spec, wf_error *err)
{
    wf_review *review = wf_alloc_array(1, sizeof *review, err);
    if (!review)
        return NULL;
    review->spec = *spec;
    review->shown = wf_min_i64(spec->samples, spec->summary.max_samples);
    review->predictions = wf_arena_alloc(&review->arena, spec->decodes * review->shown + 1,
                                         sizeof *review->predictions, err);
    bool ok = review->predictions != NULL;
    for (int score = 0; ok && score < WF_SCORES; score++) {
        review->scores[score] = wf_arena_alloc(&review->arena, spec->decodes * spec->samples,
                                               (size_t)spec->frames * sizeof(double), err);
        ok = review->scores[score] != NULL;
    }
    if (ok)
        return review;
    wf_review_free(review);
    return NULL;
}

void wf_review_free(wf_review *review)
{
    if (review)
        wf_arena_clear(&review->arena);
    free(review);
}

static bool keep_frames(wf_review *review, wf_frames *frames, wf_error *err)
{
    frames->pixels = wf_arena_copy(&review->arena, frames->pixels,
                                   frames->count * wf_frame_bytes(frames), 1, err);
    return frames->pixels != NULL;
}

static bool score_frames(wf_review *review, wf_score score, int64_t row, const wf_continuation *p,
                         wf_error *err)
{
    review->has_score[score] = wf_score_applies(score, &p->targets);
    double *values = review->scores[score] + row * review->spec.frames;
    for (int64_t t = 0; review->has_score[score] && t < p->targets.count; t++) {
        const wf_frames output = wf_frames_slice(&p->outputs, t, 1);
        const wf_frames target = wf_frames_slice(&p->targets, t, 1);
        if (!wf_score_frame(score, &output, &target, &values[t], err))
            return false;
    }
    return true;
}

bool wf_review_add(wf_review *review, int64_t decode, int64_t sample,
                   const wf_continuation *prediction, wf_error *err)
{
    if (prediction->targets.count != review->spec.frames)
        return wf_fail(err, "each sample needs %" PRId64 " targets, but one has %" PRId64,
                       review->spec.frames, prediction->targets.count);
    bool ok = wf_continuation_check(prediction, err);
    for (int score = 0; ok && score < WF_SCORES; score++)
        ok = score_frames(review, (wf_score)score, decode * review->spec.samples + sample,
                          prediction, err);
    if (!ok || sample >= review->shown)
        return ok;
    wf_continuation *kept = &review->predictions[decode * review->shown + sample];
    *kept = *prediction;
    return keep_frames(review, &kept->inputs, err) && keep_frames(review, &kept->outputs, err) &&
           keep_frames(review, &kept->targets, err);
}

wf_scores wf_review_scores(const wf_review *review, wf_score score)
{
    const wf_review_spec *spec = &review->spec;
    return (wf_scores){review->has_score[score] ? review->scores[score] : NULL, spec->decodes,
                       spec->samples, spec->frames};
}

static bool log_curve(const wf_review *review, wf_score score, wf_stat stat, wf_error *err)
{
    const wf_review_spec *spec = &review->spec;
    const wf_scores scores = wf_review_scores(review, score);
    if (!scores.values)
        return true;
    double *curve = wf_stat_curve(&scores, stat, err);
    bool ok = curve != NULL;
    for (int64_t t = 0; ok && t < scores.frames; t++) {
        const wf_phrase name =
            wf_format("metric_%s_%s/%" PRId64, wf_score_name(score), wf_stat_name(stat), t);
        ok = spec->log(spec->summary.context, name.text, curve[t], err);
    }
    free(curve);
    return ok;
}

static bool emit(const wf_review *review, wf_phrase tag, const wf_continuation *samples,
                 bool with_truth, wf_error *err)
{
    wf_clip_summary summary = review->spec.summary;
    const wf_phrase whole = wf_format("%s%s", summary.tag ? summary.tag : "", tag.text);
    summary.tag = whole.text;
    summary.with_truth = with_truth;
    return wf_clip_summary_emit(&summary, samples, review->shown, err);
}

static bool emit_extreme(const wf_review *review, wf_score score, wf_stat stat, wf_error *err)
{
    const wf_scores scores = wf_review_scores(review, score);
    if (!scores.values)
        return true;
    wf_continuation *chosen = wf_alloc_array(review->shown, sizeof *chosen, err);
    if (!chosen)
        return false;
    for (int64_t i = 0; i < review->shown; i++)
        chosen[i] = review->predictions[wf_stat_decode(&scores, stat, i) * review->shown + i];
    const wf_phrase tag = wf_format("%s_%s_DECODE", wf_score_name(score), wf_stat_name(stat));
    const bool ok = emit(review, tag, chosen, false, err);
    free(chosen);
    return ok;
}

bool wf_review_report(const wf_review *review, wf_error *err)
{
    const wf_review_spec *spec = &review->spec;
    bool ok = true;
    for (wf_score score = 0; ok && score < WF_SCORES; score++)
        for (wf_stat stat = 0; ok && stat < WF_STATS; stat++)
            ok = log_curve(review, score, stat, err);
    for (wf_score score = 0; ok && spec->extremes && score < WF_SCORES; score++)
        ok = emit_extreme(review, score, WF_STAT_MIN, err) &&
             emit_extreme(review, score, WF_STAT_MAX, err);
    for (int64_t d = 0; ok && d < wf_min_i64(spec->decodes, spec->shown_decodes); d++)
        ok = emit(review, wf_format("decode_%" PRId64, d), review->predictions + d * review->shown,
                  d == 0, err);
    return ok;
}
