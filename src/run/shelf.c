#include "src/run/shelf.h"

#include <stdlib.h>

#include "src/base/names.h"

static bool put_piece(void *context, const wf_piece *piece, wf_error *err)
{
    wf_shelf *shelf = context;
    if (piece->first == 0) {
        const wf_shelved_tensor tensor = {wf_intern(piece->name, err), piece->dtype, *piece->shape};
        if (!tensor.name || !wf_list_add(&shelf->tensors, tensor, err))
            return false;
    }
    return wf_spool_add(&shelf->values, piece->data, wf_piece_bytes(piece), err);
}

bool wf_shelf_put(wf_shelf *shelf, wf_stream stream, wf_error *err)
{
    wf_shelf_clear(shelf);
    return wf_stream_send(stream, (wf_sink){put_piece, shelf}, err);
}

typedef struct {
    const wf_spool *values;
    int64_t next; /* byte */
    void *buffer;
} reader;

static bool send_tensor(reader *r, const wf_shelved_tensor *tensor, wf_sink sink, wf_error *err)
{
    wf_piece piece = {tensor->name, tensor->dtype, &tensor->shape, .data = r->buffer};
    const int64_t count = wf_shape_count(piece.shape);
    do {
        const int64_t lost = wf_spool_lost_reads();
        piece.count = wf_min_i64(count - piece.first, WF_PIECE_BYTES / wf_dtype_size(piece.dtype));
        wf_spool_read(r->values, r->next, wf_piece_bytes(&piece), r->buffer);
        if (wf_spool_lost_reads() != lost)
            return wf_fail(err, "cannot read '%s' back from its temporary file", piece.name);
        if (!sink.take(sink.context, &piece, err))
            return false;
        r->next += wf_piece_bytes(&piece);
        piece.first += piece.count;
    } while (piece.first < count);
    return true;
}

static bool send_shelved(const void *context, wf_sink sink, wf_error *err)
{
    const wf_shelf *shelf = context;
    reader r = {&shelf->values, 0, wf_alloc_aligned(WF_PIECE_BYTES, err)};
    bool ok = r.buffer != NULL;
    for (int64_t i = 0; ok && i < shelf->tensors.count; i++)
        ok = send_tensor(&r, &shelf->tensors.items[i], sink, err);
    free(r.buffer);
    return ok;
}

wf_stream wf_shelf_stream(const wf_shelf *shelf)
{
    return (wf_stream){send_shelved, shelf};
}

void wf_shelf_clear(wf_shelf *shelf)
{
    free(shelf->tensors.items);
    wf_spool_clear(&shelf->values);
    *shelf = (wf_shelf){0};
}
