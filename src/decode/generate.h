/* From token ids to token ids, for many inputs at once on a mesh. The batch is a pool of rows: when
 * inputs finish, others take their rows, and once none is left the batch shrinks. */
#ifndef WF_DECODE_GENERATE_H
#define WF_DECODE_GENERATE_H

#include "src/decode/search.h"
#include "src/engine/engine.h"

typedef struct {
    /* At least one, and no more than the model sees: a prompt, or a source with its WF_EOS. */
    const int32_t *ids;
    int64_t count;
    /* The most tokens to write. From a source, no more than the model's context. A language model
     * that fills its context goes on from the last three quarters of it, unless its attention is
     * local: that is an error. */
    int64_t steps;
    wf_key key;                /* of its draws */
    const int32_t *conditions; /* its value of each of the generation's */
} wf_token_input;

typedef struct {
    wf_engine *engine;     /* has the model's variables, and is left as it was */
    const wf_graph *model; /* as rewrite.h describes it */
    wf_search_spec search; /* the model gives its vocab, and each input its steps and key */
    int64_t rows;          /* the most inputs at once; 0 chooses */
    const wf_token_input *inputs;
    int64_t count;
    /* The model's other inputs, each int32 [batch], such as "label". */
    wf_names conditions;

    /* Optional, and called on the caller's thread. */
    void *context;
    /* Each token as it is drawn, if there is one input and no beam. */
    bool (*drawn)(void *context, int32_t token, wf_error *err);
    /* Every few steps: how many inputs are finished, and how many tokens are written in all. */
    void (*progress)(void *context, int64_t finished, int64_t tokens);
} wf_generation;

/* Fills results[i], which must be {0}, for each input; the caller clears them whatever the outcome.
 * But for rounding, a result depends neither on the other inputs nor on the mesh. Stops with
 * WF_INTERRUPTED if that is requested. */
bool wf_generate(const wf_generation *generation, wf_hypotheses *results, wf_error *err);

#endif
