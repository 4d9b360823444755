#include "src/models/pretrained/inputs.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/decode/sample.h"

enum {
    BATCH_TOKENS = 1024, /* enough to pay for reading the weights */
    BATCH_PADDING = 24,  /* about what it costs to start another batch */
};

bool wf_inputs_end_row(wf_inputs *inputs, wf_error *err)
{
    wf_input_row row = {0};
    if (inputs->rows.count > 0) {
        const wf_input_row *last = &inputs->rows.items[inputs->rows.count - 1];
        row.first = last->first + last->count;
        row.first_pick = last->first_pick + last->pick_count;
    }
    row.count = inputs->tokens.count - row.first;
    row.pick_count = inputs->picks.count - row.first_pick;
    return wf_list_add(&inputs->rows, row, err);
}

void wf_inputs_clear(wf_inputs *inputs)
{
    free(inputs->tokens.items);
    free(inputs->picks.items);
    free(inputs->allowed.items);
    free(inputs->rows.items);
    *inputs = (wf_inputs){0};
}

/* The sizes of a batch of the first of `count` rows, which come longest first. */
static wf_token_batch measure_batch(const wf_inputs *inputs, const wf_ranked *order, int64_t count)
{
    wf_token_batch batch = {.length = inputs->rows.items[order[0].id].count};
    for (int64_t padding = 0; batch.rows < count; batch.rows++) {
        const wf_input_row *row = &inputs->rows.items[order[batch.rows].id];
        padding += batch.length - row->count;
        const bool full = (batch.rows + 1) * batch.length > BATCH_TOKENS || padding > BATCH_PADDING;
        if (full && batch.rows > 0)
            break;
        batch.pick_count = wf_max_i64(batch.pick_count, row->pick_count);
    }
    return batch;
}

/* Returns the memory of the batch's arrays, for free(). The mask hides padding, so its id is 0. */
static int32_t *fill_batch(const wf_inputs *inputs, const wf_ranked *order, wf_token_batch *batch,
                           wf_error *err)
{
    const int64_t size = batch->rows * batch->length;
    int32_t *ids = wf_alloc_array(4 * size + batch->rows * batch->pick_count, sizeof *ids, err);
    if (!ids)
        return NULL;
    int32_t *mask = ids + size;
    int32_t *segments = mask + size;
    int32_t *allowed = segments + size;
    int32_t *picks = allowed + size;
    for (int64_t r = 0; r < batch->rows; r++) {
        const wf_input_row *row = &inputs->rows.items[order[r].id];
        for (int64_t i = 0; i < row->count; i++) {
            ids[r * batch->length + i] = inputs->tokens.items[row->first + i].id;
            segments[r * batch->length + i] = inputs->tokens.items[row->first + i].segment;
            mask[r * batch->length + i] = 1;
            if (inputs->allowed.count > 0)
                allowed[r * batch->length + i] = inputs->allowed.items[row->first + i];
        }
        /* A model may hide what is picked, so a row with too few picks repeats them. */
        for (int64_t i = 0; row->pick_count > 0 && i < batch->pick_count; i++)
            picks[r * batch->pick_count + i] =
                inputs->picks.items[row->first_pick + i % row->pick_count];
    }
    batch->ids = ids;
    batch->mask = mask;
    batch->allowed = inputs->allowed.count > 0 ? allowed : NULL;
    batch->segments = segments;
    batch->picks = batch->pick_count > 0 ? picks : NULL;
    return ids;
}

static bool read_rows(const wf_tensor *result, const wf_ranked *order, int64_t rows,
                      const wf_row_reader *reader, wf_error *err)
{
    const float *values = wf_tensor_data(result);
    const int64_t count = wf_tensor_count(result);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return wf_fail(err, "the model gives numbers that are not finite; its weights may be "
                                "damaged, or those of a run that diverged");
    for (int64_t r = 0; r < rows; r++)
        if (!reader->read(reader->context, order[r].id, values + r * (count / rows), err))
            return false;
    return true;
}

static wf_tensor *compute(wf_pretrained *model, const wf_row_reader *reader, wf_token_batch batch,
                          wf_error *err)
{
    batch.start_n_top = reader->start_n_top;
    if (reader->stand_in)
        return reader->stand_in->compute(reader->stand_in->context, &batch, err);
    if (batch.mask[batch.rows * batch.length - 1])
        batch.mask = NULL;
    return wf_pretrained_logits(model, reader->head, &batch, err);
}

static bool run_batch(const wf_inputs *inputs, const wf_ranked *order, wf_token_batch batch,
                      wf_pretrained *model, const wf_row_reader *reader, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    int32_t *memory = fill_batch(inputs, order, &batch, err);
    wf_tensor *result = memory ? compute(model, reader, batch, err) : NULL;
    const bool ok = result && read_rows(result, order, batch.rows, reader, err);
    wf_tensor_unref(result);
    free(memory);
    return ok;
}

bool wf_inputs_run(const wf_inputs *inputs, wf_pretrained *model, const wf_row_reader *reader,
                   const wf_watcher *watcher, wf_error *err)
{
    const int64_t count = inputs->rows.count;
    wf_ranked *order = wf_alloc_array(count, sizeof *order, err);
    if (!order)
        return false;
    for (int64_t i = 0; i < count; i++)
        order[i] = (wf_ranked){(double)inputs->rows.items[i].count, i};
    wf_rank_all(order, count);
    bool ok = true;
    for (wf_progress done = {.steps = count, .unit = "tokens"}; ok && done.step < count;) {
        if (watcher && watcher->progress)
            watcher->progress(watcher->context, &done);
        const wf_token_batch batch = measure_batch(inputs, order + done.step, count - done.step);
        ok = run_batch(inputs, order + done.step, batch, model, reader, err);
        for (int64_t r = 0; r < batch.rows; r++)
            done.work += order[done.step++].value;
    }
    free(order);
    return ok;
}
