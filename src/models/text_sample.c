#include "src/models/text_sample.h"

#include "src/data/texts.h"
#include "src/decode/decode.h"

enum {
    LONGEST_SAMPLE = 120,
    TRANSLATIONS = 4,
    EXTRA_LENGTH = 12, /* short, as a young model may never end a sentence */
};

static bool draw_text(const wf_snapshot *snapshot, wf_decoding decoding, wf_text *text,
                      wf_error *err)
{
    /* A token costs less than an example of the evaluation. */
    decoding.plan.length =
        wf_min_i64(LONGEST_SAMPLE, wf_config_integer(snapshot->config, "eval_examples"));
    decoding.plan.seed = snapshot->seed;
    decoding.inputs = (const char *[]){""};
    decoding.count = 1;
    wf_decoded decoded = {0};
    const bool ok = wf_decode(&decoding, &decoded, err);
    if (ok) {
        const wf_text *drawn = &decoded.outputs[0].items[0].text;
        wf_text_add_bytes(text, wf_text_string(drawn), drawn->length);
    }
    wf_decoded_clear(&decoded);
    return ok;
}

static bool translate_some(const wf_snapshot *snapshot, wf_decoding decoding, wf_text *text,
                           wf_error *err)
{
    wf_lines sources = {0};
    wf_lines targets = {0};
    wf_decoded decoded = {0};
    bool ok = wf_dataset_read(snapshot->data, WF_SPLIT_EVAL, TRANSLATIONS, &sources, &targets, err);
    decoding.plan.extra_length = EXTRA_LENGTH;
    decoding.inputs = (const char *const *)sources.items;
    decoding.count = sources.count;
    ok = ok && wf_decode(&decoding, &decoded, err);
    for (int64_t i = 0; ok && i < decoded.count; i++)
        wf_text_add(text, "%s\n→ %s\n", sources.items[i],
                    wf_text_string(&decoded.outputs[i].items[0].text));
    wf_decoded_clear(&decoded);
    wf_lines_clear(&sources);
    wf_lines_clear(&targets);
    return ok;
}

bool wf_record_sample(const wf_snapshot *snapshot, const wf_text *text, wf_error *err)
{
    const wf_media media = {
        .name = "sample",
        .step = snapshot->step,
        .kind = WF_MEDIA_TEXT,
        .data = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", text->length}), text->bytes, err),
    };
    const bool ok =
        media.data && snapshot->recorder->media(snapshot->recorder->context, &media, err);
    wf_tensor_unref(media.data);
    return ok;
}

bool wf_sample_text(const wf_snapshot *snapshot, wf_error *err)
{
    wf_vocab *vocab = wf_vocab_load(&snapshot->recipe->tensors, err);
    wf_decoding decoding = {snapshot->engine, snapshot->graph, vocab};
    wf_text text = {0};
    const bool ok =
        vocab &&
        wf_plan_for_model(snapshot->graph, vocab, &(wf_decode_options){0}, &decoding.plan, err) &&
        (decoding.plan.translates ? translate_some : draw_text)(snapshot, decoding, &text, err) &&
        (text.length == 0 || wf_record_sample(snapshot, &text, err));
    wf_text_clear(&text);
    wf_vocab_free(vocab);
    return ok;
}
