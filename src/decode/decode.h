/* Continuing a text with a language model over bytes. */
#ifndef WF_DECODE_DECODE_H
#define WF_DECODE_DECODE_H

#include "src/graph/graph.h"

typedef struct {
    const char *prompt; /* NULL is the same as "", which starts as if after a line's end */
    int64_t length;     /* bytes to write */
    double temperature; /* 0 is greedy */
    uint64_t seed;
    /* Gets the continuation, without the prompt, piece by piece as it comes. */
    void (*emit)(void *context, const char *bytes, int64_t count);
    void *context;
} wf_decoding;

/* Where callers start from. */
#define WF_DECODING_DEFAULTS ((wf_decoding){.length = 400, .temperature = 0.8})

/* `model` has the input "tokens" [batch, length] and the causal export "logits" [batch, length,
 * vocab], and `weights` has its variables. It sees the last `length` bytes of a longer text.
 * Stops with WF_INTERRUPTED if that is requested. */
bool wf_decode(const wf_graph *model, const wf_bundle *weights, const wf_decoding *decoding,
               wf_error *err);

#endif
