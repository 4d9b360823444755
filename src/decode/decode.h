/* From texts to texts: a language model continues each, and an encoder-decoder translates it. */
#ifndef WF_DECODE_DECODE_H
#define WF_DECODE_DECODE_H

#include "src/data/vocab.h"
#include "src/decode/options.h"
#include "src/engine/engine.h"
#include "src/run/recorder.h"

/* A continuation, without its prompt, or a translation. */
typedef struct {
    wf_text text; /* any bytes */
    double score; /* as in wf_hypothesis */
} wf_output;

/* The outputs of one input: samples, or beams with the best first. There is at least one. */
typedef WF_LIST(wf_output) wf_outputs;

/* Start from {0}. */
typedef struct {
    wf_outputs *outputs; /* in the order of the inputs */
    int64_t count;
    int64_t tokens; /* that were written, in all the outputs */
} wf_decoded;

void wf_decoded_clear(wf_decoded *decoded);

typedef struct {
    wf_engine *engine;     /* has the model's variables, and is left as it was */
    const wf_graph *model; /* for evaluation, as rewrite.h describes it */
    const wf_vocab *vocab;
    wf_decode_plan plan;
    /* An empty prompt starts as if after a line's end, and a blank source gives an empty output.
     * The model sees the end of a long prompt, and the beginning of a long source. */
    const char *const *inputs;
    int64_t count;

    /* The rest are optional. */
    const wf_watcher *watcher; /* hears of progress, and of sources that were cut */
    /* If there is only one output in all, this gets its text, as it comes where the search allows,
     * and never cut inside a character. */
    bool (*emit)(void *context, const char *bytes, int64_t count, wf_error *err);
    void *context;
} wf_decoding;

/* An input's outputs depend on the plan and on nothing else, but for rounding. Stops with
 * WF_INTERRUPTED if that is requested. Clear `decoded` whatever the outcome. */
bool wf_decode(const wf_decoding *decoding, wf_decoded *decoded, wf_error *err);

/* wf_plan_decoding for a model. Fails, saying why, if it cannot be decoded. */
bool wf_plan_for_model(const wf_graph *model, const wf_vocab *vocab,
                       const wf_decode_options *options, wf_decode_plan *plan, wf_error *err);

#endif
