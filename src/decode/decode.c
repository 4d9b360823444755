#include "src/decode/decode.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/data/text.h"
#include "src/decode/sample.h"
#include "src/graph/copy.h"
#include "src/run/checkpoint.h"

typedef struct {
    const wf_decoding *decoding;
    const wf_executable *program;
    int32_t *window; /* the end of the text; later positions cannot affect earlier ones */
    int64_t length;
    int64_t used;
} decoder;

static void append(decoder *d, uint8_t byte)
{
    if (d->used == d->length)
        memmove(d->window, d->window + 1, (size_t)--d->used * sizeof *d->window);
    d->window[d->used++] = byte;
}

static bool write_byte(decoder *d, wf_device *device, int64_t position, wf_error *err)
{
    const wf_decoding *decoding = d->decoding;
    const wf_key key = {decoding->seed, (uint64_t)position};
    wf_device_feed(device, d->program, wf_executable_input(d->program, "tokens"), d->window);
    if (!wf_device_call(device, d->program, key, err))
        return false;
    const wf_view *all = wf_device_output(device, d->program, 0);
    double logits[WF_BYTE_VALUES];
    wf_elements_convert(WF_BYTE_VALUES, WF_FLOAT64, logits, all->dtype,
                        wf_view_at(all, (d->used - 1) * WF_BYTE_VALUES));
    wf_random random = wf_random_start(key, wf_random_site("decode/sample"), 0);
    const int64_t token = wf_sample_token(logits, WF_BYTE_VALUES, decoding->temperature, &random);
    if (token < 0)
        return wf_fail(err, "the model's scores are not finite, so its training had diverged; "
                            "train it again with a lower learning_rate");
    const uint8_t byte = (uint8_t)token;
    append(d, byte);
    decoding->emit(decoding->context, (const char *)&byte, 1);
    return true;
}

static bool drive(wf_device *device, void *context, wf_error *err)
{
    decoder *d = context;
    const char *prompt = d->decoding->prompt;
    for (const char *at = prompt && *prompt ? prompt : "\n"; *at; at++)
        append(d, (uint8_t)*at);
    for (int64_t position = 0; position < d->decoding->length; position++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (!write_byte(d, device, position, err))
            return false;
    }
    return true;
}

static bool check_options(const wf_decoding *decoding, wf_error *err)
{
    if (!isfinite(decoding->temperature) || decoding->temperature < 0)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the temperature is %g, but must be 0 (greedy) or more; try 0.8",
                          decoding->temperature);
    if (decoding->length < 0)
        return wf_fail_as(err, WF_BAD_USAGE, "the length is %" PRId64 ", but must be 0 or more",
                          decoding->length);
    return true;
}

/* The window's length, or 0 unless `g` is a language model with a batch of one. */
static int64_t window_length(const wf_graph *g)
{
    const wf_value *logits = wf_graph_exported(g, "logits");
    wf_form form;
    int64_t batch;
    wf_error unfit;
    if (!logits || !wf_form_of_graph(g, &form, &batch, &unfit) || wf_form_find(&form, "tokens") < 0)
        return 0;
    const wf_field *tokens = &form.fields[wf_form_find(&form, "tokens")];
    if (tokens->dtype != WF_INT32 || tokens->shape.rank != 1)
        return 0;
    const wf_dim length = tokens->shape.dims[0];
    const wf_shape *expected = WF_SHAPE({WF_BATCH, 1}, length, {"vocab", WF_BYTE_VALUES});
    return wf_shape_equal(&logits->shape, expected) ? length.size : 0;
}

static bool decode_one(const wf_graph *g, const wf_bundle *weights, const wf_decoding *decoding,
                       wf_error *err)
{
    decoder d = {.decoding = decoding, .length = window_length(g)};
    if (d.length == 0)
        return wf_fail(err, "this is not a language model, so it cannot continue a text; "
                            "train one such as moe_tiny");
    wf_value *logits = wf_graph_exported(g, "logits");
    const wf_request request = {.graph = g, .outputs = &logits, .output_count = 1};
    d.window = wf_alloc_array(d.length, sizeof *d.window, err);
    wf_engine *engine = d.window ? wf_engine_new(NULL, 1, err) : NULL;
    d.program = engine ? wf_engine_load(engine, &request, err) : NULL;
    const bool ok = d.program && wf_checkpoint_restore(engine, wf_bundle_stream(weights), err) &&
                    wf_engine_run(engine, drive, &d, err);
    wf_engine_free(engine);
    free(d.window);
    return ok;
}

bool wf_decode(const wf_graph *model, const wf_bundle *weights, const wf_decoding *decoding,
               wf_error *err)
{
    if (!check_options(decoding, err))
        return false;
    wf_graph *g = wf_graph_resize(model, WF_SHAPE({WF_BATCH, 1}), err);
    const bool ok = g && decode_one(g, weights, decoding, err);
    wf_graph_free(g);
    return ok;
}
