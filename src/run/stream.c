#include "src/run/stream.h"

#include <xxhash.h>

#include "src/base/memory.h"
#include "src/base/names.h"

bool wf_sink_take(wf_sink sink, const wf_piece *span, wf_error *err)
{
    const int64_t size = wf_dtype_size(span->dtype);
    wf_piece piece = *span;
    int64_t sent = 0;
    do {
        piece.first = span->first + sent;
        piece.count = wf_min_i64(span->count - sent, WF_PIECE_BYTES / size);
        piece.data = (const char *)span->data + sent * size;
        if (!sink.take(sink.context, &piece, err))
            return false;
        sent += piece.count;
    } while (sent < span->count);
    return true;
}

bool wf_sink_take_tensor(wf_sink sink, const char *name, const wf_tensor *tensor, wf_error *err)
{
    const wf_piece all = {name, wf_tensor_dtype(tensor), wf_tensor_shape(tensor),
                          .count = wf_tensor_count(tensor), .data = wf_tensor_data(tensor)};
    return wf_sink_take(sink, &all, err);
}

static bool drop_piece(void *context, const wf_piece *piece, wf_error *err)
{
    (void)context;
    (void)piece;
    (void)err;
    return true;
}

wf_sink wf_null_sink(void)
{
    return (wf_sink){.take = drop_piece};
}

static bool add_prefix(void *context, const wf_piece *piece, wf_error *err)
{
    const wf_prefixed *p = context;
    wf_piece renamed = *piece;
    renamed.name = wf_intern(wf_format("%s%s", p->prefix, piece->name).text, err);
    return renamed.name && p->sink.take(p->sink.context, &renamed, err);
}

wf_sink wf_prefixing_sink(wf_prefixed *prefixed)
{
    return (wf_sink){add_prefix, prefixed};
}

static bool strip_prefix(void *context, const wf_piece *piece, wf_error *err)
{
    const wf_prefixed *p = context;
    if (!wf_starts_with(piece->name, p->prefix))
        return true;
    wf_piece renamed = *piece;
    renamed.name += strlen(p->prefix);
    return p->sink.take(p->sink.context, &renamed, err);
}

static bool send_under(const void *context, wf_sink sink, wf_error *err)
{
    const wf_prefixed *p = context;
    return wf_stream_send(p->stream, (wf_sink){strip_prefix, &(wf_prefixed){p->prefix, sink}}, err);
}

wf_stream wf_stream_under(const wf_prefixed *prefixed)
{
    return (wf_stream){send_under, prefixed};
}

static bool send_bundle(const void *context, wf_sink sink, wf_error *err)
{
    const wf_bundle *bundle = context;
    for (int64_t i = 0; i < bundle->count; i++)
        if (!wf_sink_take_tensor(sink, bundle->items[i].name, bundle->items[i].tensor, err))
            return false;
    return true;
}

wf_stream wf_bundle_stream(const wf_bundle *bundle)
{
    return (wf_stream){send_bundle, bundle};
}

static bool add_to_bundle(void *bundle, const wf_piece *piece, wf_error *err)
{
    if (piece->first == 0) {
        wf_tensor *fresh = wf_tensor_new(piece->dtype, piece->shape, NULL, err);
        const bool added = fresh && wf_bundle_put(bundle, piece->name, fresh, err);
        wf_tensor_unref(fresh);
        if (!added)
            return false;
    }
    char *values = wf_tensor_edit(wf_bundle_get(bundle, piece->name));
    memcpy(values + piece->first * wf_dtype_size(piece->dtype), piece->data,
           (size_t)wf_piece_bytes(piece));
    return true;
}

wf_sink wf_bundle_sink(wf_bundle *bundle)
{
    return (wf_sink){add_to_bundle, bundle};
}

typedef struct {
    XXH3_state_t *tensor;
    uint64_t sum;
} hasher;

static bool add_to_digest(void *context, const wf_piece *piece, wf_error *err)
{
    (void)err;
    hasher *h = context;
    if (piece->first == 0)
        XXH3_64bits_reset_withSeed(h->tensor,
                                   wf_hash(piece->name, strlen(piece->name), piece->dtype));
    XXH3_64bits_update(h->tensor, piece->data, (size_t)wf_piece_bytes(piece));
    if (piece->first + piece->count == wf_shape_count(piece->shape))
        h->sum += XXH3_64bits_digest(h->tensor);
    return true;
}

bool wf_stream_digest(wf_stream stream, uint64_t *digest, wf_error *err)
{
    hasher h = {.tensor = XXH3_createState()};
    const bool ok = h.tensor ? wf_stream_send(stream, (wf_sink){add_to_digest, &h}, err)
                             : wf_fail(err, "out of memory");
    XXH3_freeState(h.tensor);
    *digest = h.sum;
    return ok;
}
