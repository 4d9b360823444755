#include "src/models/next_frame_decode.h"

#include <stdlib.h>

#include "src/media/review.h"
#include "src/models/next_frame_sequel.h"

typedef struct {
    const wf_frame_decoding *asked;
    wf_form form;
    wf_sequel sequel;
    wf_review_spec spec;
    wf_review *review;
    wf_phrase prefix; /* of names: the folder and a slash, or nothing */
    uint8_t *outputs; /* [batch, predicted frame, ...] */
    uint8_t *black;
    /* Sums over clips. On sparse ones black beats repeating, so a model is compared with both. */
    double repeat[WF_SCORES];
    double psnr_black;
} decoder;

/* Records */

static bool log_metric(void *context, const char *name, double value, wf_error *err)
{
    const decoder *d = context;
    const wf_snapshot *run = &d->asked->run;
    const wf_phrase whole = wf_format("%s%s", d->prefix.text, name);
    return run->recorder->metric(run->recorder->context, whole.text, run->step, value, err);
}

static bool log_mean(decoder *d, const char *name, double value, wf_error *err)
{
    return log_metric(d, wf_format("%s%s", d->asked->folder ? "" : "eval/", name).text, value, err);
}

static bool log_first_frame(decoder *d, wf_score score, const char *name, wf_error *err)
{
    const wf_scores scores = wf_review_scores(d->review, score);
    if (!scores.values)
        return true;
    double *curve = wf_stat_curve(&scores, WF_STAT_MEAN, err);
    const bool ok = curve && log_mean(d, name, curve[0], err) &&
                    log_mean(d, wf_format("%s_repeat", name).text,
                             d->repeat[score] / (double)scores.samples, err);
    free(curve);
    return ok;
}

static bool record_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                        wf_error *err)
{
    const decoder *d = context;
    const wf_snapshot *run = &d->asked->run;
    const bool is_clip = wf_shape_find(wf_tensor_shape(pixels), "time") >= 0;
    const wf_media media = {
        .name = name,
        .step = run->step,
        .kind = is_clip ? WF_MEDIA_CLIP : WF_MEDIA_IMAGE,
        .data = pixels,
        .fps = is_clip ? d->spec.summary.fps : 0,
        .details = details,
    };
    return run->recorder->media(run->recorder->context, &media, err);
}

/* Setting up */

static int64_t count_samples(const decoder *d)
{
    const wf_frame_decoding *asked = d->asked;
    const wf_dataset *data = asked->run.data;
    const int64_t wanted = wf_config_integer(asked->display, "num_samples");
    const int64_t count = wf_min_i64(data->kind->count(data, &d->form, asked->split), asked->most);
    return wanted < 0 ? count : wf_min_i64(count, wanted);
}

static wf_review_spec plan_review(decoder *d)
{
    const wf_config *display = d->asked->display;
    const bool draws = d->sequel.temperature > 0;
    const int64_t decodes = draws ? wf_config_integer(display, "num_decodes") : 1;
    return (wf_review_spec){
        .decodes = decodes,
        .samples = count_samples(d),
        .frames = wf_config_integer(d->asked->run.config, "predicted_frames"),
        .shown_decodes = wf_config_integer(display, "max_display_decodes"),
        .extremes = decodes > 1,
        .summary = {.tag = d->prefix.text,
                    .border_percent = wf_config_real(display, "border_percent"),
                    .max_samples = wf_config_integer(display, "max_display_outputs"),
                    .emit = record_item,
                    .context = d,
                    .fps = wf_config_real(display, "fps")},
        .log = log_metric,
    };
}

static bool set_up(decoder *d, wf_error *err)
{
    const wf_snapshot *run = &d->asked->run;
    int64_t batch;
    d->sequel = (wf_sequel){run->engine, run->graph, wf_config_integer(run->config, "input_frames"),
                            wf_config_real(d->asked->display, "temperature")};
    if (!wf_form_of_graph(run->graph, &d->form, &batch, err) ||
        !run->data->kind->check(run->data, &d->form, err) || !wf_sequel_open(&d->sequel, err))
        return false;
    if (d->asked->folder)
        d->prefix = wf_format("%s/", d->asked->folder);
    d->spec = plan_review(d);
    const wf_field *frames = &d->form.fields[wf_max_i64(wf_form_find(&d->form, "frames"), 0)];
    if (wf_shape_size(&frames->shape, "time") < d->sequel.inputs + d->spec.frames)
        return wf_fail(err, "the run's recipe is damaged: its settings do not fit its graph");
    const size_t bytes = (size_t)wf_frame_bytes(&d->sequel.size);
    d->black = wf_alloc_array(1, bytes, err);
    d->outputs = d->black ? wf_alloc_array(batch * d->spec.frames, bytes, err) : NULL;
    return d->outputs != NULL;
}

/* Predicting */

static wf_continuation prediction_at(const decoder *d, const wf_bundle *batch, int64_t row)
{
    const wf_tensor *frames = wf_bundle_get(batch, "frames");
    const int64_t window = wf_shape_size(wf_tensor_shape(frames), "time");
    wf_frames given = d->sequel.size;
    given.pixels = wf_tensor_data(frames);
    given.count *= window;
    wf_frames predicted = d->sequel.size;
    predicted.pixels = d->outputs;
    predicted.count *= d->spec.frames;
    return (wf_continuation){
        .inputs = wf_frames_slice(&given, row * window, d->sequel.inputs),
        .outputs = wf_frames_slice(&predicted, row * d->spec.frames, d->spec.frames),
        .targets = wf_frames_slice(&given, row * window + d->sequel.inputs, d->spec.frames),
    };
}

/* The model is told the actions that were in fact taken. */
static bool predict_frame(decoder *d, const wf_bundle *batch, int64_t t, wf_key key, wf_error *err)
{
    const wf_tensor *actions = wf_bundle_get(batch, "actions");
    const int64_t rows = d->sequel.size.count;
    for (int64_t row = 0; actions && row < rows; row++) {
        const int64_t at = row * (wf_tensor_count(actions) / rows) + d->sequel.inputs - 1 + t;
        wf_sequel_act(&d->sequel, row, (int32_t)wf_tensor_get(actions, at));
    }
    wf_frames frames;
    if (!wf_sequel_step(&d->sequel, wf_key_fold(key, (uint64_t)t), &frames, err))
        return false;
    const int64_t bytes = wf_frame_bytes(&frames);
    for (int64_t row = 0; row < rows; row++)
        memcpy(d->outputs + (row * d->spec.frames + t) * bytes, frames.pixels + row * bytes,
               (size_t)bytes);
    return true;
}

static bool score_baselines(decoder *d, const wf_continuation *p, wf_error *err)
{
    const wf_frames last = wf_frames_slice(&p->inputs, p->inputs.count - 1, 1);
    wf_frames black = last;
    black.pixels = d->black;
    d->psnr_black += wf_psnr_finite(&black, &p->targets);
    for (wf_score score = 0; score < WF_SCORES; score++) {
        double value = 0;
        if (wf_score_applies(score, &last) &&
            !wf_score_frame(score, &last, &p->targets, &value, err))
            return false;
        d->repeat[score] += value;
    }
    return true;
}

static bool decode_once(decoder *d, const wf_bundle *batch, int64_t first, int64_t decode,
                        wf_error *err)
{
    const wf_frame_decoding *asked = d->asked;
    const int64_t rows = d->sequel.size.count;
    const wf_key key = wf_key_fold((wf_key){asked->seed, (uint64_t)decode}, (uint64_t)first);
    for (int64_t row = 0; row < rows; row++) {
        const wf_continuation p = prediction_at(d, batch, row);
        wf_sequel_give(&d->sequel, row, &p.inputs);
    }
    bool ok = true;
    for (int64_t t = 0; ok && t < d->spec.frames; t++)
        ok = predict_frame(d, batch, t, key, err);
    for (int64_t row = 0; ok && row < wf_min_i64(rows, d->spec.samples - first); row++) {
        const wf_continuation p = prediction_at(d, batch, row);
        ok =
            wf_review_add(d->review, decode, first + row, &p, err) &&
            (decode > 0 || score_baselines(d, &p, err)) &&
            (!asked->see || asked->see(asked->run.recorder->context, decode, first + row, &p, err));
    }
    return ok;
}

static bool decode_batch(decoder *d, int64_t first, wf_error *err)
{
    const wf_frame_decoding *asked = d->asked;
    const wf_example example = {asked->run.seed, asked->split, first};
    const int64_t rows = d->sequel.size.count;
    wf_bundle batch = {0};
    bool ok = wf_dataset_batch(asked->run.data, &d->form, example, rows, &batch, err);
    for (int64_t decode = 0; ok && decode < d->spec.decodes; decode++)
        ok = decode_once(d, &batch, first, decode, err);
    wf_bundle_clear(&batch);
    const int64_t done = wf_min_i64(first + rows, d->spec.samples);
    if (ok && asked->watcher && asked->watcher->progress)
        asked->watcher->progress(
            asked->watcher->context,
            &(wf_progress){done, d->spec.samples, (double)done, "clips", "decoding"});
    return ok;
}

static bool decode_all(decoder *d, wf_error *err)
{
    d->review = wf_review_new(&d->spec, err);
    bool ok = d->review != NULL;
    for (int64_t first = 0; ok && first < d->spec.samples; first += d->sequel.size.count)
        ok = decode_batch(d, first, err);
    return ok && log_first_frame(d, WF_SCORE_PSNR, "psnr", err) &&
           log_first_frame(d, WF_SCORE_SSIM, "ssim", err) &&
           log_mean(d, "psnr_black", d->psnr_black / (double)d->spec.samples, err) &&
           wf_review_report(d->review, err);
}

bool wf_decode_frames(const wf_frame_decoding *decoding, wf_error *err)
{
    decoder d = {decoding};
    const bool ok = set_up(&d, err) && (d.spec.samples == 0 || decode_all(&d, err));
    wf_review_free(d.review);
    wf_sequel_clear(&d.sequel);
    free(d.outputs);
    free(d.black);
    return ok;
}

bool wf_next_frame_summarize(const wf_snapshot *snapshot, wf_error *err)
{
    const wf_frame_decoding decoding = {
        .run = *snapshot,
        .display = snapshot->config,
        .split = WF_SPLIT_EVAL,
        .most = wf_config_integer(snapshot->config, "eval_examples"),
        .seed = snapshot->seed,
    };
    return wf_decode_frames(&decoding, err);
}
