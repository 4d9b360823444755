#include "src/models/next_frame.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/media/quality.h"
#include "src/media/summary.h"

/* Sums over clips. On sparse clips black beats repeating the last input, so a model must be
 * compared with both; they are scored on the first frame. */
typedef struct {
    double psnr[WF_MAX_PREDICTED_FRAMES];
    double ssim[WF_MAX_PREDICTED_FRAMES];
    double psnr_black;
    double psnr_repeat;
} scores;

/* A pass over the first held-out clips. */
typedef struct {
    wf_snapshot run;
    wf_form form;
    int64_t batch;
    int64_t inputs;    /* frames of each clip */
    int64_t predicted; /* and frames after those */
    int64_t scored;    /* clips */
    int64_t shown;
    bool has_ssim;
    wf_executable *program;
    wf_tensor *black;
    scores sums;
    wf_prediction *samples; /* those that are shown */
    wf_bundle kept;         /* owns their pixels */
} review;

static bool set_up(review *r, wf_error *err)
{
    const wf_snapshot *run = &r->run;
    if (!wf_form_of_graph(run->graph, &r->form, &r->batch, err))
        return false;
    const wf_shape *clip = &r->form.fields[0].shape;
    const wf_frames size = {NULL, 1, wf_shape_size(clip, "height"), wf_shape_size(clip, "width"),
                            wf_shape_size(clip, "channel")};
    r->inputs = wf_config_integer(run->config, "input_frames");
    r->predicted = wf_config_integer(run->config, "predicted_frames");
    r->scored = wf_min_i64(wf_config_integer(run->config, "eval_examples"),
                           run->data->kind->count(run->data, &r->form, WF_SPLIT_EVAL));
    r->shown = wf_min_i64(wf_config_integer(run->config, "max_display_outputs"), r->scored);
    r->has_ssim = wf_min_i64(size.height, size.width) >= WF_SSIM_WINDOW;

    wf_value *outputs = wf_graph_exported(run->graph, "outputs");
    r->samples = wf_alloc_array(r->shown, sizeof *r->samples, err);
    r->black = r->samples ? wf_frames_to_image(&size, err) : NULL;
    if (r->black)
        r->program = wf_engine_load(run->engine, &(wf_request){run->graph, &outputs, 1}, err);
    return r->program != NULL;
}

/* `count` frames from `first` on, of one example of a batch. */
static wf_frames frames_in(const wf_tensor *batch, int64_t example, int64_t first, int64_t count)
{
    const wf_dim *dims = wf_tensor_shape(batch)->dims;
    const wf_frames all = {wf_tensor_data(batch), dims[0].size * dims[1].size, dims[2].size,
                           dims[3].size, dims[4].size};
    return wf_frames_slice(&all, example * dims[1].size + first, count);
}

static bool score(review *r, const wf_prediction *sample, wf_error *err)
{
    const wf_frames last = wf_frames_slice(&sample->inputs, r->inputs - 1, 1);
    wf_frames black = last;
    black.pixels = wf_tensor_data(r->black);
    r->sums.psnr_black += wf_psnr_finite(&black, &sample->targets);
    r->sums.psnr_repeat += wf_psnr_finite(&last, &sample->targets);
    for (int64_t t = 0; t < r->predicted; t++) {
        const wf_frames output = wf_frames_slice(&sample->outputs, t, 1);
        const wf_frames target = wf_frames_slice(&sample->targets, t, 1);
        double ssim = 0;
        if (r->has_ssim && !wf_ssim(&output, &target, &ssim, err))
            return false;
        r->sums.psnr[t] += wf_psnr_finite(&output, &target);
        r->sums.ssim[t] += ssim;
    }
    return true;
}

static bool take_batch(review *r, int64_t first, wf_tensor *frames, wf_tensor *outputs,
                       wf_error *err)
{
    for (int64_t i = 0; i < r->batch && first + i < r->scored; i++) {
        const wf_prediction sample = {
            .inputs = frames_in(frames, i, 0, r->inputs),
            .outputs = frames_in(outputs, i, 0, r->predicted),
            .targets = frames_in(frames, i, r->inputs, r->predicted),
        };
        if (!score(r, &sample, err))
            return false;
        if (first + i < r->shown)
            r->samples[first + i] = sample;
    }
    return first >= r->shown ||
           (wf_bundle_put(&r->kept, wf_format("frames%" PRId64, first).text, frames, err) &&
            wf_bundle_put(&r->kept, wf_format("outputs%" PRId64, first).text, outputs, err));
}

static bool predict_batch(review *r, int64_t first, wf_error *err)
{
    const wf_snapshot *run = &r->run;
    const wf_example example = {run->seed, WF_SPLIT_EVAL, first};
    const wf_key key = {run->seed, (uint64_t)run->step};
    wf_bundle feeds = {0};
    wf_tensor *outputs = NULL;
    const bool ok = wf_dataset_batch(run->data, &r->form, example, r->batch, &feeds, err) &&
                    wf_engine_call(run->engine, r->program, &feeds, key, &outputs, err) &&
                    take_batch(r, first, wf_bundle_get(&feeds, "frames"), outputs, err);
    wf_tensor_unref(outputs);
    wf_bundle_clear(&feeds);
    return ok;
}

static bool log_mean(const review *r, const char *name, double sum, wf_error *err)
{
    const wf_recorder *recorder = r->run.recorder;
    return recorder->metric(recorder->context, name, r->run.step, sum / (double)r->scored, err);
}

static bool log_curve(const review *r, const char *name, const double *sums, wf_error *err)
{
    for (int64_t t = 0; t < r->predicted; t++)
        if (!log_mean(r, wf_format("metric_%s_MEAN/%" PRId64, name, t).text, sums[t], err))
            return false;
    return true;
}

static bool log_scores(const review *r, wf_error *err)
{
    return log_mean(r, "eval/psnr", r->sums.psnr[0], err) &&
           log_mean(r, "eval/psnr_black", r->sums.psnr_black, err) &&
           log_mean(r, "eval/psnr_repeat", r->sums.psnr_repeat, err) &&
           log_curve(r, "PSNR", r->sums.psnr, err) &&
           (!r->has_ssim || log_curve(r, "SSIM", r->sums.ssim, err));
}

static bool record_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                        wf_error *err)
{
    const wf_snapshot *run = context;
    const bool is_clip = wf_shape_find(wf_tensor_shape(pixels), "time") >= 0;
    const wf_media media = {
        .name = name,
        .step = run->step,
        .kind = is_clip ? WF_MEDIA_CLIP : WF_MEDIA_IMAGE,
        .data = pixels,
        .fps = is_clip ? WF_USUAL_FPS : 0,
        .details = details,
    };
    return run->recorder->media(run->recorder->context, &media, err);
}

static bool record_clips(review *r, wf_error *err)
{
    const wf_clip_summary summary = {
        .tag = "decode_0",
        .border_percent = wf_config_real(r->run.config, "border_percent"),
        .max_samples = r->shown,
        .with_truth = true,
        .emit = record_item,
        .context = &r->run,
    };
    return wf_clip_summary_emit(&summary, r->samples, r->shown, err);
}

bool wf_next_frame_summarize(const wf_snapshot *snapshot, wf_error *err)
{
    review r = {.run = *snapshot};
    bool ok = set_up(&r, err);
    for (int64_t first = 0; ok && first < r.scored; first += r.batch)
        ok = predict_batch(&r, first, err);
    ok = ok && log_scores(&r, err) && record_clips(&r, err);
    wf_executable_free(r.program);
    wf_tensor_unref(r.black);
    wf_bundle_clear(&r.kept);
    free(r.samples);
    return ok;
}
