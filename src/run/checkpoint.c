#include "src/run/checkpoint.h"

#include <stdlib.h>

#include "src/base/memory.h"

static bool has_prefix(const wf_engine *engine, int variable, const char *prefix)
{
    return prefix && wf_starts_with(wf_engine_variable(engine, variable), prefix);
}

static bool is_scratch(const wf_engine *engine, int variable)
{
    return has_prefix(engine, variable, WF_SCRATCH_PREFIX);
}

static bool send_variable(const wf_engine *engine, int index, void *buffer, wf_sink sink,
                          wf_error *err)
{
    wf_piece piece = {wf_engine_variable(engine, index), wf_engine_dtype(engine, index),
                      wf_engine_shape(engine, index), .data = buffer};
    const int64_t count = wf_shape_count(piece.shape);
    do {
        piece.count = wf_min_i64(count - piece.first, WF_PIECE_BYTES / wf_dtype_size(piece.dtype));
        if (!wf_engine_collect(engine, index, piece.first, piece.count, buffer, err) ||
            !sink.take(sink.context, &piece, err))
            return false;
        piece.first += piece.count;
    } while (piece.first < count);
    return true;
}

static bool send_variables(const void *engine, wf_sink sink, wf_error *err)
{
    void *buffer = wf_alloc_aligned(WF_PIECE_BYTES, err);
    bool ok = buffer != NULL;
    for (int i = 0; ok && wf_engine_variable(engine, i); i++)
        ok = is_scratch(engine, i) || send_variable(engine, i, buffer, sink, err);
    free(buffer);
    return ok;
}

wf_checkpoint wf_checkpoint_of(const wf_engine *engine, int64_t step, wf_keep_policy keep)
{
    return (wf_checkpoint){step, {send_variables, engine}, keep};
}

bool wf_checkpoint_check(const wf_engine *engine, wf_error *err)
{
    return wf_engine_check_finite(engine, WF_SCRATCH_PREFIX, err);
}

typedef struct {
    wf_engine *engine;
    const char *spared;
    bool *seen; /* for each variable */
} restorer;

static bool restore_piece(void *context, const wf_piece *piece, wf_error *err)
{
    const restorer *r = context;
    const int index = wf_engine_find(r->engine, piece->name);
    if (index < 0 || has_prefix(r->engine, index, r->spared))
        return true;
    const wf_dtype dtype = wf_engine_dtype(r->engine, index);
    const wf_shape *shape = wf_engine_shape(r->engine, index);
    if (dtype != piece->dtype || !wf_shape_equal(shape, piece->shape))
        return wf_fail(err, "the variable '%s' is %s %s, so it cannot be %s %s", piece->name,
                       wf_dtype_name(dtype), wf_shape_text(shape).text, wf_dtype_name(piece->dtype),
                       wf_shape_text(piece->shape).text);
    wf_engine_write(r->engine, index, piece->first, piece->count, piece->data);
    r->seen[index] = true;
    return true;
}

bool wf_checkpoint_restore(wf_engine *engine, wf_stream saved, wf_error *err)
{
    return wf_checkpoint_restore_except(engine, saved, NULL, err);
}

bool wf_checkpoint_restore_except(wf_engine *engine, wf_stream saved, const char *prefix,
                                  wf_error *err)
{
    int count = 0;
    while (wf_engine_variable(engine, count))
        count++;
    restorer r = {engine, prefix, wf_alloc_array(count, sizeof *r.seen, err)};
    bool ok = r.seen && wf_stream_send(saved, (wf_sink){restore_piece, &r}, err);
    for (int i = 0; ok && i < count; i++)
        ok = r.seen[i] || is_scratch(engine, i) || has_prefix(engine, i, prefix) ||
             wf_fail(err,
                     "the checkpoint lacks '%s', so it is damaged, or was made with "
                     "another model or optimizer",
                     wf_engine_variable(engine, i));
    free(r.seen);
    return ok;
}
