/* What a user may ask of decoding. What was not given depends on the model, and on what was. */
#ifndef WF_DECODE_OPTIONS_H
#define WF_DECODE_OPTIONS_H

#include "src/decode/search.h"
#include "src/run/config.h"
#include "src/run/recorder.h"

extern const wf_settings wf_decode_settings;

/* Start from {0}, which gives nothing. */
typedef struct {
    wf_config *values;
} wf_decode_options;

/* As the functions of config.h. Mistakes are WF_BAD_USAGE. */
bool wf_decode_options_assign(wf_decode_options *options, const char *name, const json_t *value,
                              wf_error *err);
bool wf_decode_options_set(wf_decode_options *options, const char *overrides, wf_error *err);
bool wf_decode_options_copy(wf_decode_options *copy, const wf_decode_options *options,
                            wf_error *err);
void wf_decode_options_clear(wf_decode_options *options);
/* Of each option given that is accepted only for Tensor2Tensor's sake. */
void wf_decode_options_warn(const wf_decode_options *options, const wf_watcher *watcher);

/* How a file or a split is read and written. */
typedef struct {
    wf_phrase delimiter; /* ends each record; never empty */
    int64_t shards;
    int64_t shard;         /* from 0 */
    wf_phrase suffix;      /* of this shard's files; empty if there is one shard */
    const char *to;        /* or NULL; it lasts as long as the process, as does the next */
    const char *reference; /* or NULL */
} wf_decode_files;

/* The options, with all that they left open decided. */
typedef struct {
    wf_search_spec search; /* but for its vocab, steps and key */
    uint64_t seed;
    int64_t length;       /* the most tokens to write; 0 to go by the next */
    int64_t extra_length; /* more than the source has */
    int64_t outputs;      /* for each input: samples, or the best beams */
    int64_t batch_size;   /* 0 chooses */
    int64_t input_tokens; /* the most to read of an input; 0 for all that the model sees */
    int64_t limit;        /* on the inputs that are taken from a file or a split; 0 for none */
    wf_decode_files files;
    bool translates;
    bool scores; /* are shown with the outputs */
    bool ids;    /* are written in place of text */
} wf_decode_plan;

/* `end` is the token that ends a text, or -1. An option that would have no effect is
 * WF_BAD_USAGE. */
bool wf_plan_decoding(const wf_decode_options *options, bool translates, int32_t end,
                      wf_decode_plan *plan, wf_error *err);

#endif
