#include "src/models/text_sample.h"

#include <stdlib.h>

#include "src/decode/decode.h"
#include "src/graph/build.h"
#include "src/models/programs.h"
#include "src/models/text_settings.h"

enum { LONGEST_SAMPLE = 120 };

static bool copy_weights(const wf_snapshot *snapshot, wf_bundle *weights, wf_error *err)
{
    wf_value_list variables = {0};
    bool ok = wf_model_variables(snapshot->graph, false, &variables, err);
    for (int64_t i = 0; ok && i < variables.count; i++) {
        const char *name = wf_value_name(variables.items[i]);
        wf_tensor *value = wf_engine_get(snapshot->engine, name, err);
        ok = value && wf_bundle_put(weights, name, value, err);
        wf_tensor_unref(value);
    }
    free(variables.items);
    return ok;
}

static void collect(void *context, const char *bytes, int64_t count)
{
    char **end = context;
    memcpy(*end, bytes, (size_t)count);
    *end += count;
}

static bool write_text(const wf_snapshot *snapshot, wf_tensor *text, wf_error *err)
{
    char *end = wf_tensor_edit(text);
    wf_decoding decoding = WF_DECODING_DEFAULTS;
    decoding.length = wf_tensor_count(text);
    decoding.seed = snapshot->seed;
    decoding.emit = collect;
    decoding.context = &end;
    wf_bundle weights = {0};
    const bool ok = copy_weights(snapshot, &weights, err) &&
                    wf_decode(snapshot->graph, &weights, &decoding, err);
    wf_bundle_clear(&weights);
    return ok;
}

bool wf_sample_text(const wf_snapshot *snapshot, wf_error *err)
{
    if (wf_config_vocab_is_padded(snapshot->config, snapshot->data->corpus.paired))
        return true; /* wf_decode writes only plain bytes */
    /* A byte costs as much as an example of the evaluation. */
    const int64_t length =
        wf_min_i64(LONGEST_SAMPLE, wf_config_integer(snapshot->config, "eval_examples"));
    const wf_media media = {
        .name = "sample",
        .step = snapshot->step,
        .kind = WF_MEDIA_TEXT,
        .data = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", length}), NULL, err),
    };
    const bool ok = media.data && write_text(snapshot, media.data, err) &&
                    snapshot->recorder->media(snapshot->recorder->context, &media, err);
    wf_tensor_unref(media.data);
    return ok;
}
