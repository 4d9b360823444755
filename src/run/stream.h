/* Whole tensors on the move, a piece at a time, so that neither end needs a second copy. */
#ifndef WF_RUN_STREAM_H
#define WF_RUN_STREAM_H

#include "src/graph/tensor.h"

enum { WF_PIECE_BYTES = 1 << 20 }; /* at most */

/* `count` elements of a tensor, from the row-major index `first`. A tensor's pieces come together
 * and in order, and an empty tensor has one. All is borrowed for the call. */
typedef struct {
    const char *name;
    wf_dtype dtype;
    const wf_shape *shape;
    int64_t first;
    int64_t count;
    const void *data;
} wf_piece;

static inline int64_t wf_piece_bytes(const wf_piece *piece)
{
    return piece->count * wf_dtype_size(piece->dtype);
}

typedef struct {
    bool (*take)(void *context, const wf_piece *piece, wf_error *err);
    void *context;
} wf_sink;

/* It may be sent any number of times, and stops at the first piece that is refused. */
typedef struct {
    bool (*send)(const void *context, wf_sink sink, wf_error *err);
    const void *context;
} wf_stream;

static inline bool wf_stream_send(wf_stream stream, wf_sink sink, wf_error *err)
{
    return stream.send(stream.context, sink, err);
}

/* For streams: hands over a span of any length, cut into pieces. */
bool wf_sink_take(wf_sink sink, const wf_piece *span, wf_error *err);
bool wf_sink_take_tensor(wf_sink sink, const char *name, const wf_tensor *tensor, wf_error *err);

/* It takes every piece, and keeps none. */
wf_sink wf_null_sink(void);

/* These borrow the bundle. The sink adds each tensor to it, and replaces any of that name. */
wf_stream wf_bundle_stream(const wf_bundle *bundle);
wf_sink wf_bundle_sink(wf_bundle *bundle);

/* Under a prefix, several states lie in one checkpoint. Both functions borrow their argument. */
typedef struct {
    const char *prefix;
    wf_sink sink;     /* for the first */
    wf_stream stream; /* for the second */
} wf_prefixed;

/* Passes each piece on with the prefix before its name. */
wf_sink wf_prefixing_sink(wf_prefixed *prefixed);
/* Has only the tensors whose names begin with the prefix, and without it. */
wf_stream wf_stream_under(const wf_prefixed *prefixed);

/* A hash of the names, types and values, whatever their order and however they are cut. */
bool wf_stream_digest(wf_stream stream, uint64_t *digest, wf_error *err);

#endif
