#include "src/models/next_frame_forecast.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/copy.h"
#include "src/media/fitting.h"
#include "src/models/next_frame.h"
#include "src/models/next_frame_sequel.h"
#include "src/models/placing.h"
#include "src/models/saved.h"
#include "src/models/train.h"

struct wf_forecast {
    wf_forecast_facts facts;
    wf_clip *clip;
    int64_t stride; /* through it */
    wf_fitting fitting;
    uint64_t seed;
    wf_graph *graph;
    wf_engine *engine;
    wf_sequel sequel;
    int64_t done;              /* frames */
    uint8_t *pixels;           /* the inputs, and then the present truth */
    double *scores[WF_SCORES]; /* [decode, truth], and a last row for repeating */
};

static wf_config *predictor_config(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    if (!config)
        return NULL;
    if (wf_config_preset(config)->family->build != wf_next_frame_build)
        wf_error_set(err, WF_FAILED, "%s predicts no frames; train next_frame_tiny for that",
                     recipe->model);
    else if (wf_config_integer(config, "num_actions") > 0)
        wf_error_set(err, WF_FAILED,
                     "this model needs the action taken at each frame, which a clip does not have; "
                     "decode its own data instead");
    else
        return config;
    wf_config_free(config);
    return NULL;
}

bool wf_forecast_reading(const wf_recipe *recipe, wf_read_options *reading, wf_error *err)
{
    wf_config *config = predictor_config(recipe, err);
    if (!config)
        return false;
    *reading = (wf_read_options){
        .width = wf_config_integer(config, "frame_width"),
        .height = wf_config_integer(config, "frame_height"),
        .crop = true,
    };
    wf_config_free(config);
    return true;
}

/* Setting up */

static bool check_options(const wf_forecast_options *options, wf_error *err)
{
    if (!(options->temperature >= 0 && isfinite(options->temperature)))
        return wf_fail_as(err, WF_BAD_USAGE, "the temperature is %g, but must be 0 or more",
                          options->temperature);
    if (options->decodes > WF_MAX_FORECAST_DECODES)
        return wf_fail_as(err, WF_BAD_USAGE, "at most %d decodes are made at once, not %" PRId64,
                          WF_MAX_FORECAST_DECODES, options->decodes);
    return wf_check_decodes_differ(options->decodes, options->temperature, err);
}

static bool choose_frames(wf_forecast *f, const wf_forecast_options *options, int64_t inputs,
                          wf_error *err)
{
    const int64_t count = wf_clip_size(f->clip).count;
    const int64_t span = (inputs - 1) * f->stride + 1;
    if (count < span)
        return wf_fail(err,
                       "the model reads %" PRId64 " frames in a row, but the clip has %" PRId64,
                       span, count);
    if (options->start > count - span)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the clip has %" PRId64 " frames and the model reads %" PRId64
                          ", so the start can be at most frame %" PRId64 ", not %" PRId64,
                          count, span, count - span + 1, options->start + 1);
    wf_forecast_facts *facts = &f->facts;
    facts->start = options->start == WF_FORECAST_AT_END ? count - span : options->start;
    facts->last = facts->start + span - 1;
    facts->frames = options->frames;
    facts->truths = wf_min_i64(options->frames, (count - 1 - facts->last) / f->stride);
    facts->decodes = options->decodes;
    facts->fps = wf_clip_fps(f->clip) / (double)f->stride;
    return true;
}

static bool load_model(wf_forecast *f, const wf_recipe *recipe, const wf_bundle *checkpoint,
                       const wf_forecast_options *options, int64_t inputs, wf_error *err)
{
    wf_graph *saved = wf_saved_graph(recipe, false, err);
    f->graph = saved ? wf_graph_resize(saved, WF_SHAPE({WF_BATCH, options->decodes}), err) : NULL;
    wf_graph_free(saved);
    if (f->graph)
        f->engine = wf_place_model(f->graph, recipe, checkpoint, options->mesh, options->layout,
                                   options->decodes, err);
    f->sequel = (wf_sequel){f->engine, f->graph, inputs, options->temperature};
    return f->engine && wf_sequel_open(&f->sequel, err);
}

/* Frames of the model's size: the inputs, and after them the present truth. */
static wf_frames held(const wf_forecast *f, int64_t first, int64_t count)
{
    wf_frames all = f->sequel.size;
    all.pixels = f->pixels;
    all.count = f->sequel.inputs + 1;
    return wf_frames_slice(&all, first, count);
}

/* Reads the `index`th frame from the start into a place of those held. */
static bool read_frame(wf_forecast *f, int64_t index, int64_t place, wf_error *err)
{
    wf_frames frame;
    return wf_clip_frame(f->clip, f->facts.start + index * f->stride, &frame, err) &&
           wf_fit_frame(&f->fitting, &frame, f->pixels + place * wf_frame_bytes(&f->fitting.size),
                        err);
}

static bool read_inputs(wf_forecast *f, wf_error *err)
{
    const int64_t inputs = f->sequel.inputs;
    f->pixels = wf_alloc_array(inputs + 1, (size_t)wf_frame_bytes(&f->sequel.size), err);
    f->fitting = (wf_fitting){.size = f->sequel.size, .crop = true};
    bool ok = f->pixels != NULL;
    for (int64_t i = 0; ok && i < inputs; i++)
        ok = read_frame(f, i, i, err);
    if (!ok)
        return false;
    f->facts.inputs = held(f, 0, inputs);
    for (int64_t row = 0; row < f->facts.decodes; row++)
        wf_sequel_give(&f->sequel, row, &f->facts.inputs);
    return true;
}

static bool make_room_for_scores(wf_forecast *f, wf_error *err)
{
    for (wf_score score = 0; score < WF_SCORES; score++) {
        if (f->facts.truths == 0 || !wf_score_applies(score, &f->sequel.size))
            continue;
        f->scores[score] =
            wf_alloc_array((f->facts.decodes + 1) * f->facts.truths, sizeof(double), err);
        if (!f->scores[score])
            return false;
    }
    return true;
}

wf_forecast *wf_forecast_open(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_clip *clip,
                              const wf_forecast_options *options, wf_error *err)
{
    wf_config *config = check_options(options, err) ? predictor_config(recipe, err) : NULL;
    if (!config)
        return NULL;
    const int64_t inputs = wf_config_integer(config, "input_frames");
    const int64_t stride = wf_config_integer(config, "frame_step");
    wf_config_free(config);
    wf_forecast *f = wf_alloc_array(1, sizeof *f, err);
    if (!f)
        return NULL;
    *f = (wf_forecast){.clip = clip, .stride = stride, .seed = options->seed};
    if (choose_frames(f, options, inputs, err) &&
        load_model(f, recipe, checkpoint, options, inputs, err) && read_inputs(f, err) &&
        make_room_for_scores(f, err))
        return f;
    wf_forecast_free(f);
    return NULL;
}

void wf_forecast_free(wf_forecast *forecast)
{
    if (!forecast)
        return;
    wf_sequel_clear(&forecast->sequel);
    wf_engine_free(forecast->engine);
    wf_graph_free(forecast->graph);
    for (int score = 0; score < WF_SCORES; score++)
        free(forecast->scores[score]);
    wf_fitting_clear(&forecast->fitting);
    free(forecast->pixels);
    free(forecast);
}

const wf_forecast_facts *wf_forecast_facts_of(const wf_forecast *forecast)
{
    return &forecast->facts;
}

/* Predicting */

static bool score_outputs(wf_forecast *f, wf_score score, const wf_frames *outputs,
                          const wf_frames *truth, wf_error *err)
{
    for (int64_t row = 0; f->scores[score] && row <= outputs->count; row++) {
        const wf_frames guess = row < outputs->count ? wf_frames_slice(outputs, row, 1)
                                                     : held(f, f->sequel.inputs - 1, 1);
        double *value = &f->scores[score][row * f->facts.truths + f->done];
        if (!wf_score_frame(score, &guess, truth, value, err))
            return false;
    }
    return true;
}

bool wf_forecast_next(wf_forecast *forecast, wf_frames *outputs, wf_frames *truth, wf_error *err)
{
    const int64_t inputs = forecast->sequel.inputs;
    const wf_key key = {forecast->seed, (uint64_t)forecast->done};
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    *truth = held(forecast, inputs, forecast->done < forecast->facts.truths);
    bool ok = wf_sequel_step(&forecast->sequel, key, outputs, err) &&
              (truth->count == 0 || read_frame(forecast, inputs + forecast->done, inputs, err));
    for (wf_score score = 0; ok && truth->count > 0 && score < WF_SCORES; score++)
        ok = score_outputs(forecast, score, outputs, truth, err);
    forecast->done++;
    return ok;
}

wf_scores wf_forecast_scores(const wf_forecast *forecast, wf_score score, bool repeated)
{
    const wf_forecast_facts *facts = &forecast->facts;
    const double *values = forecast->scores[score];
    if (values && repeated)
        values += facts->decodes * facts->truths;
    return (wf_scores){values, repeated ? 1 : facts->decodes, 1, facts->truths};
}
