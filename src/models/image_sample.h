/* Drawing images with a trained image transformer, from nothing or below rows that are given. */
#ifndef WF_MODELS_IMAGE_SAMPLE_H
#define WF_MODELS_IMAGE_SAMPLE_H

#include "src/decode/sample.h"
#include "src/engine/engine.h"
#include "src/media/frames.h"
#include "src/run/recorder.h"

typedef struct {
    wf_engine *engine;     /* has the weights, and is left as it was */
    const wf_graph *model; /* for evaluation */
    /* One for each row of a grid, of the model's size. It needs no pixels if none is given. */
    wf_frames starts;
    int64_t given_rows;    /* at the top of each of those; fewer than it has */
    const int32_t *labels; /* one for each; NULL if the model is unconditional */
    int64_t draws;         /* from each */
    wf_token_sampling sampling;
    uint64_t seed;
    int64_t batch_size;        /* the most images at once; 0 chooses */
    const wf_watcher *watcher; /* optional: hears of progress */
} wf_image_sampling;

/* A new uint8 [image, height, width, channel], with the draws from the first start first. But for
 * rounding, a draw depends only on its start, its label, its number and the seed. An interrupt
 * fails it. */
wf_tensor *wf_sample_images(const wf_image_sampling *request, wf_error *err);
/* Sets, for each start, the class under which its given rows are likeliest. */
bool wf_guess_image_labels(const wf_image_sampling *request, int64_t classes, int32_t *labels,
                           wf_error *err);

#endif
