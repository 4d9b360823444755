#include "src/decode/decode.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/decode/generate.h"
#include "src/decode/rewrite.h"
#include "src/run/run.h"

typedef struct {
    const wf_decoding *decoding;
    wf_model_outline model;
    int64_t samples;        /* searches for each input */
    wf_token_input *inputs; /* [count, samples] */
    wf_hypotheses *results; /* likewise */
    wf_arena arena;
    int64_t cut_count; /* of sources that were too long */
    int64_t first_cut;

    wf_text stream; /* the only output, so far */
    int64_t streamed_tokens;
    int64_t emitted; /* bytes of it */
} decoder;

bool wf_plan_for_model(const wf_graph *model, const wf_vocab *vocab,
                       const wf_decode_options *options, wf_decode_plan *plan, wf_error *err)
{
    wf_model_outline outline;
    if (!wf_outline_model(model, &outline, err))
        return false;
    const bool translates = outline.source_context > 0;
    return wf_plan_decoding(options, translates, wf_vocab_end(vocab), plan, err);
}

/* Inputs */

static int64_t within(int64_t count, int64_t optional_limit)
{
    return optional_limit ? wf_min_i64(count, optional_limit) : count;
}

static bool read_prompt(const decoder *d, const char *text, wf_ids *ids, wf_token_input *input,
                        wf_error *err)
{
    const wf_decode_plan *plan = &d->decoding->plan;
    text = *text ? text : "\n";
    if (!wf_vocab_encode(d->decoding->vocab, text, (int64_t)strlen(text), ids, err))
        return false;
    const int64_t end = within(ids->count, plan->input_tokens);
    const int64_t count = wf_min_i64(end, d->model.context);
    *input = (wf_token_input){ids->items + end - count, count, plan->length};
    return true;
}

static bool read_source(decoder *d, int64_t index, wf_ids *ids, wf_token_input *input,
                        wf_error *err)
{
    const wf_decode_plan *plan = &d->decoding->plan;
    const char *text = d->decoding->inputs[index];
    while (isspace((unsigned char)*text))
        text++;
    int64_t length = (int64_t)strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    if (!wf_vocab_encode(d->decoding->vocab, text, length, ids, err) ||
        !wf_list_add(ids, WF_EOS, err))
        return false;
    const int64_t asked = within(ids->count, plan->input_tokens);
    const int64_t count = wf_min_i64(asked, d->model.source_context);
    if (count < asked && d->cut_count++ == 0)
        d->first_cut = index;
    ids->items[count - 1] = WF_EOS;
    const int64_t steps = plan->length ? plan->length : count + plan->extra_length;
    *input = (wf_token_input){ids->items, count, length ? wf_min_i64(steps, d->model.context) : 0};
    return true;
}

/* Draws are keyed by the input's text, and not by its place among the others. */
static bool read_input(decoder *d, int64_t index, wf_ids *ids, wf_error *err)
{
    const char *text = d->decoding->inputs[index];
    wf_token_input input;
    ids->count = 0;
    if (!(d->model.source_context ? read_source(d, index, ids, &input, err)
                                  : read_prompt(d, text, ids, &input, err)))
        return false;
    input.ids = wf_arena_copy(&d->arena, input.ids, input.count, sizeof *input.ids, err);
    const wf_key key = wf_key_fold((wf_key){d->decoding->plan.seed}, wf_random_site(text));
    for (int64_t i = 0; i < d->samples; i++) {
        input.key = wf_key_fold(key, (uint64_t)i);
        d->inputs[index * d->samples + i] = input;
    }
    return input.ids != NULL;
}

static bool read_inputs(decoder *d, wf_error *err)
{
    const wf_decoding *decoding = d->decoding;
    wf_ids ids = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < decoding->count; i++)
        ok = read_input(d, i, &ids, err);
    free(ids.items);
    if (ok && d->cut_count > 0 && decoding->count == 1)
        wf_watcher_note(decoding->watcher, true,
                        "the model reads only the first %" PRId64
                        " tokens of this source; split it into sentences",
                        d->model.source_context);
    else if (ok && d->cut_count > 0)
        wf_watcher_note(decoding->watcher, true,
                        "the model reads only the first %" PRId64 " tokens of a source, which cuts "
                        "%" PRId64 " of these short, number %" PRId64 " first",
                        d->model.source_context, d->cut_count, d->first_cut + 1);
    return ok;
}

/* Outputs */

static void spell(const decoder *d, int32_t token, int64_t position, wf_text *text)
{
    const bool begins = position == 0 && d->model.source_context > 0;
    const wf_span piece = wf_vocab_piece(d->decoding->vocab, token, begins);
    if (d->decoding->plan.ids)
        wf_text_add(text, "%s%" PRId32, position ? " " : "", token);
    else if (piece.count > 0 && token != d->decoding->plan.search.eos)
        wf_text_add_bytes(text, piece.bytes, (int64_t)piece.count);
}

/* The length without a last character that is not whole yet. */
static int64_t whole_characters(const wf_text *text)
{
    for (int64_t back = 1; back <= 3 && back <= text->length; back++) {
        const unsigned char byte = (unsigned char)text->bytes[text->length - back];
        const int needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
        if (byte >= 0xc0 || (byte == '\r' && back == 1)) /* A newline may follow that one. */
            return back < needed ? text->length - back : text->length;
    }
    return text->length;
}

static bool emit_until(decoder *d, const wf_text *text, int64_t end, wf_error *err)
{
    const int64_t first = d->emitted;
    d->emitted = wf_max_i64(first, end);
    return end <= first ||
           d->decoding->emit(d->decoding->context, text->bytes + first, end - first, err);
}

static bool stream_token(void *context, int32_t token, wf_error *err)
{
    decoder *d = context;
    spell(d, token, d->streamed_tokens++, &d->stream);
    return emit_until(d, &d->stream, whole_characters(&d->stream), err);
}

static void show_progress(void *context, int64_t finished, int64_t tokens)
{
    (void)tokens;
    const decoder *d = context;
    const wf_watcher *watcher = d->decoding->watcher;
    const int64_t all = d->decoding->count * d->samples;
    if (watcher && watcher->progress && all > 1)
        watcher->progress(watcher->context,
                          &(wf_progress){finished, all, (double)finished, "texts", "decoding"});
}

static bool add_output(const decoder *d, const wf_hypothesis *found, wf_outputs *outputs,
                       wf_error *err)
{
    if (!wf_list_add(outputs, (wf_output){.score = found->score}, err))
        return false;
    wf_text *text = &outputs->items[outputs->count - 1].text;
    for (int64_t i = 0; i < found->count; i++)
        spell(d, found->tokens[i], i, text);
    return !text->failed || wf_fail(err, "out of memory for the decoded text");
}

static bool write_outputs(const decoder *d, wf_decoded *decoded, wf_error *err)
{
    decoded->outputs = wf_alloc_array(d->decoding->count, sizeof *decoded->outputs, err);
    if (!decoded->outputs)
        return false;
    decoded->count = d->decoding->count;
    for (int64_t i = 0; i < decoded->count * d->samples; i++) {
        const wf_hypotheses *found = &d->results[i];
        for (int64_t rank = 0; rank < wf_min_i64(found->count, d->decoding->plan.outputs); rank++) {
            if (!add_output(d, &found->items[rank], &decoded->outputs[i / d->samples], err))
                return false;
            decoded->tokens += found->items[rank].count;
        }
    }
    return true;
}

static bool generate(decoder *d, wf_decoded *decoded, wf_error *err)
{
    const wf_decoding *decoding = d->decoding;
    const bool streams = decoding->emit && decoding->count == 1 && decoding->plan.outputs == 1;
    const wf_generation generation = {
        .engine = decoding->engine,
        .model = decoding->model,
        .search = decoding->plan.search,
        .rows = decoding->plan.batch_size,
        .inputs = d->inputs,
        .count = decoding->count * d->samples,
        .context = d,
        .drawn = streams ? stream_token : NULL,
        .progress = show_progress,
    };
    if (!wf_generate(&generation, d->results, err) || !write_outputs(d, decoded, err))
        return false;
    const wf_text *text = streams ? &decoded->outputs[0].items[0].text : NULL;
    return !text || emit_until(d, text, text->length, err);
}

bool wf_decode(const wf_decoding *decoding, wf_decoded *decoded, wf_error *err)
{
    decoder d = {decoding, .samples = decoding->plan.search.beam ? 1 : decoding->plan.outputs};
    const int64_t searches = decoding->count * d.samples;
    d.inputs = wf_arena_alloc(&d.arena, searches + 1, sizeof *d.inputs, err);
    d.results = d.inputs ? wf_arena_alloc(&d.arena, searches + 1, sizeof *d.results, err) : NULL;
    const bool ok = d.results && wf_outline_model(decoding->model, &d.model, err) &&
                    read_inputs(&d, err) && generate(&d, decoded, err);
    for (int64_t i = 0; d.results && i < searches; i++)
        wf_hypotheses_clear(&d.results[i]);
    wf_text_clear(&d.stream);
    wf_arena_clear(&d.arena);
    return ok;
}

void wf_decoded_clear(wf_decoded *decoded)
{
    for (int64_t i = 0; i < decoded->count; i++) {
        for (int64_t j = 0; j < decoded->outputs[i].count; j++)
            wf_text_clear(&decoded->outputs[i].items[j].text);
        free(decoded->outputs[i].items);
    }
    free(decoded->outputs);
    *decoded = (wf_decoded){0};
}
