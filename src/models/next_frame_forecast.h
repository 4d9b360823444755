/* Continuing any clip with a stored frame predictor, a frame at a time. */
#ifndef WF_MODELS_NEXT_FRAME_FORECAST_H
#define WF_MODELS_NEXT_FRAME_FORECAST_H

#include "src/media/clip.h"
#include "src/media/curves.h"
#include "src/run/recipe.h"

enum {
    WF_FORECAST_FRAMES = 10, /* these two where the user does not say */
    WF_FORECAST_SEED = 1,
    WF_FORECAST_AT_END = -1,
    WF_MAX_FORECAST_DECODES = 100,
};

typedef struct {
    int64_t start;      /* the clip's frame that is read first, from 0; or WF_FORECAST_AT_END */
    int64_t frames;     /* to predict, 1 or more */
    int64_t decodes;    /* 1 or more; several need a temperature */
    double temperature; /* 0 gives the likeliest frames */
    uint64_t seed;
    const char *mesh; /* as in placing.h */
    const char *layout;
} wf_forecast_options;

typedef struct wf_forecast wf_forecast;

/* How a file is best read for the recipe's model. Fails unless that is a frame predictor. */
bool wf_forecast_reading(const wf_recipe *recipe, wf_read_options *reading, wf_error *err);

/* The clip is cropped and resized to the model's size, and stepped through as in training. It is
 * all that the result goes on borrowing. */
wf_forecast *wf_forecast_open(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_clip *clip,
                              const wf_forecast_options *options, wf_error *err);
/* Accepts NULL. */
void wf_forecast_free(wf_forecast *forecast);

typedef struct {
    wf_frames inputs; /* as the model reads them */
    int64_t start;    /* the clip's frame that is the first of them, from 0 */
    int64_t last;     /* and the one that is the last */
    int64_t frames;   /* that are predicted */
    int64_t truths;   /* how many of those the clip has */
    int64_t decodes;
    double fps;
} wf_forecast_facts;

/* Borrowed. */
const wf_forecast_facts *wf_forecast_facts_of(const wf_forecast *forecast);

/* Predicts the next of the frames: `outputs` has one for each decode, and `truth` one or none. Both
 * are borrowed until the next call. An interrupt fails it. */
bool wf_forecast_next(wf_forecast *forecast, wf_frames *outputs, wf_frames *truth, wf_error *err);

/* Once all are predicted: the scores of the decodes, or with `repeated` of the last input, as one
 * sample with a frame for each truth. They have no values if the score does not apply, or if there
 * is no truth. */
wf_scores wf_forecast_scores(const wf_forecast *forecast, wf_score score, bool repeated);

#endif
