#include "src/models/tuning/masked_sample.h"

#include "src/data/masked_text.h"
#include "src/models/text_sample.h"

enum { SHOWN = 3 };

/* One example's stretch of a batch. */
typedef struct {
    const int32_t *values;
    int64_t count;
} row;

static row row_of(const wf_tensor *batch, int64_t index)
{
    const int64_t count = wf_tensor_count(batch) / wf_tensor_shape(batch)->dims[0].size;
    return (row){(const int32_t *)wf_tensor_data(batch) + index * count, count};
}

static void add_guess(const wf_vocab *vocab, int32_t guess, int32_t truth, wf_text *text)
{
    if (guess == truth)
        wf_text_add(text, " [%s]", wf_vocab_token(vocab, truth));
    else
        wf_text_add(text, " [%s → %s]", wf_vocab_token(vocab, guess), wf_vocab_token(vocab, truth));
}

static void add_example(const wf_vocab *vocab, const wf_bundle *batch, const wf_tensor *guesses,
                        int64_t index, wf_text *text)
{
    const row tokens = row_of(wf_bundle_get(batch, "tokens"), index);
    const row mask = row_of(wf_bundle_get(batch, "mask"), index);
    const row positions = row_of(wf_bundle_get(batch, "positions"), index);
    const row labels = row_of(wf_bundle_get(batch, "labels"), index);
    int64_t pick = 0;
    for (int64_t i = 0; i < tokens.count && mask.values[i]; i++) {
        const wf_span piece = wf_vocab_piece(vocab, tokens.values[i], i == 0);
        if (i > 0 && pick < positions.count && positions.values[pick] == i) {
            add_guess(vocab, row_of(guesses, index).values[pick], labels.values[pick], text);
            pick++;
        } else {
            wf_text_add_bytes(text, piece.bytes, (int64_t)piece.count);
        }
    }
    wf_text_add(text, "\n");
}

/* A new reference to the guesses for the first held-out batch, which is added to `batch`. */
static wf_tensor *guess(const wf_snapshot *s, wf_bundle *batch, wf_error *err)
{
    wf_form form;
    int64_t rows;
    if (!wf_form_of_graph(s->graph, &form, &rows, err) ||
        !wf_dataset_batch(s->data, &form, (wf_example){.split = WF_SPLIT_EVAL}, rows, batch, err))
        return NULL;
    wf_value *output = wf_graph_exported(s->graph, WF_GUESSES);
    if (!output || output->dtype != WF_INT32 || wf_shape_find(&output->shape, WF_BATCH) != 0 ||
        wf_shape_count(&output->shape) != wf_tensor_count(wf_bundle_get(batch, "labels"))) {
        wf_error_set(err, WF_FAILED, "the run's recipe is damaged: its graph guesses no tokens");
        return NULL;
    }
    wf_executable *program = wf_engine_load(s->engine, &(wf_request){s->graph, &output, 1}, err);
    wf_tensor *guesses = NULL;
    const bool ok =
        program && wf_engine_call(s->engine, program, batch, (wf_key){s->seed}, &guesses, err);
    wf_executable_free(program);
    return ok ? guesses : NULL;
}

bool wf_sample_masks(const wf_snapshot *snapshot, wf_error *err)
{
    wf_bundle batch = {0};
    wf_text text = {0};
    wf_tensor *guesses = guess(snapshot, &batch, err);
    for (int64_t i = 0; guesses && i < wf_min_i64(SHOWN, wf_tensor_shape(guesses)->dims[0].size);
         i++)
        add_example(wf_masked_text_vocab(snapshot->data), &batch, guesses, i, &text);
    const bool ok = guesses && wf_record_sample(snapshot, &text, err);
    wf_tensor_unref(guesses);
    wf_text_clear(&text);
    wf_bundle_clear(&batch);
    return ok;
}
