/* How near the continuation of a clip came to the truth, as JSON and as a table. */
#include <inttypes.h>
#include <stdlib.h>

#include "ui/commands/frames.h"
#include "ui/commands/output.h"

enum { EACH_FRAME = 10, ALL_FRAMES = -1 };

/* A curve of each score. */
typedef struct {
    const char *ending; /* of its key */
    const char *title;  /* of its column, if that is not the score's name */
    wf_stat stat;
    bool repeated;
    bool needs_decodes;
} curve_kind;

static const curve_kind kinds[] = {
    {"", NULL, WF_STAT_MEAN},
    {"_worst", "worst", WF_STAT_MIN, .needs_decodes = true},
    {"_best", "best", WF_STAT_MAX, .needs_decodes = true},
    {"_repeat", "repeating", WF_STAT_MEAN, .repeated = true},
};

static wf_phrase key_of(wf_score score, const curve_kind *kind)
{
    return wf_format("%s%s", score == WF_SCORE_PSNR ? "psnr" : "ssim", kind->ending);
}

static bool put_curve(json_t *report, const wf_forecast *forecast, wf_score score,
                      const curve_kind *kind, wf_error *err)
{
    const wf_scores scores = wf_forecast_scores(forecast, score, kind->repeated);
    if (!scores.values || (kind->needs_decodes && scores.decodes == 1))
        return true;
    double *curve = wf_stat_curve(&scores, kind->stat, err);
    json_t *values = json_array();
    bool ok = wf_json_put(report, key_of(score, kind).text, values) && curve;
    for (int64_t t = 0; ok && t < scores.frames; t++)
        ok = json_array_append_new(values, json_real(curve[t])) == 0;
    free(curve);
    return ok;
}

bool wf_frames_job_score(wf_frames_job *job, wf_error *err)
{
    const wf_forecast_facts *facts = wf_forecast_facts_of(job->forecast);
    job->report = json_pack("{s:I, s:I, s:I, s:I, s:f}", "run", (json_int_t)job->id, "step",
                            (json_int_t)job->run.step, "start", (json_int_t)facts->start + 1,
                            "frames", (json_int_t)facts->frames, "fps", facts->fps);
    bool ok = job->report != NULL;
    for (wf_score score = 0; score < WF_SCORES; score++)
        for (int i = 0; ok && i < WF_COUNT(kinds); i++)
            ok = put_curve(job->report, job->forecast, score, &kinds[i], err);
    return ok || wf_fail(err, "out of memory for the scores");
}

wf_phrase wf_format_score(wf_score score, double value)
{
    return wf_format("%.*f", score == WF_SCORE_PSNR ? 2 : 4, value);
}

static double value_at(const json_t *curve, int64_t frame)
{
    if (frame != ALL_FRAMES)
        return json_number_value(json_array_get(curve, (size_t)frame));
    double sum = 0;
    for (size_t i = 0; i < json_array_size(curve); i++)
        sum += json_number_value(json_array_get(curve, i));
    return sum / (double)json_array_size(curve);
}

static void add_titles(wf_grid *grid, const json_t *report)
{
    wf_grid_column(grid, "frame", WF_LEFT);
    for (wf_score score = 0; score < WF_SCORES; score++)
        for (const curve_kind *kind = kinds; kind < kinds + WF_COUNT(kinds); kind++)
            if (json_object_get(report, key_of(score, kind).text))
                wf_grid_column(grid, kind->title ? kind->title : wf_score_name(score), WF_RIGHT);
}

static void add_row(wf_grid *grid, const json_t *report, int64_t frame)
{
    wf_grid_cell(grid, "%s", frame == ALL_FRAMES ? "mean" : wf_format("+%" PRId64, frame + 1).text);
    for (wf_score score = 0; score < WF_SCORES; score++) {
        for (int i = 0; i < WF_COUNT(kinds); i++) {
            const json_t *curve = json_object_get(report, key_of(score, &kinds[i]).text);
            if (curve)
                wf_grid_cell(grid, "%s", wf_format_score(score, value_at(curve, frame)).text);
        }
    }
}

/* The first few frames, then twice as far each time, and the last. */
static void add_table(const json_t *report, int64_t truths, wf_text *out)
{
    wf_grid grid = {0};
    add_titles(&grid, report);
    for (int64_t ahead = 1; ahead < truths; ahead += ahead < EACH_FRAME ? 1 : ahead)
        add_row(&grid, report, ahead - 1);
    add_row(&grid, report, truths - 1);
    if (truths > 1)
        add_row(&grid, report, ALL_FRAMES);
    wf_grid_finish(&grid, "", out);
}

void wf_frames_job_describe(const wf_frames_job *job, wf_text *out)
{
    const wf_forecast_facts *facts = wf_forecast_facts_of(job->forecast);
    if (facts->truths > 0)
        add_table(job->report, facts->truths, out);
    wf_text_add(out, "%s %s of %" PRId64 "x%" PRId64 " after frame %" PRId64,
                wf_format_count(facts->frames).text, facts->frames == 1 ? "frame" : "frames",
                facts->inputs.width, facts->inputs.height, facts->last + 1);
    if (facts->decodes > 1)
        wf_text_add(out, ", drawn %" PRId64 " times", facts->decodes);
    if (facts->truths == 0)
        wf_text_add(out, "; the clip ends there, so there is no truth to score against");
    else if (facts->truths < facts->frames)
        wf_text_add(out, "; the clip has the truth of the first %s",
                    wf_format_count(facts->truths).text);
}
