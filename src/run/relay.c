#include "src/run/relay.h"

#include <assert.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/save.h"

static bool leads(const wf_ranks *ranks)
{
    return wf_ranks_index(ranks) == 0;
}

/* Strings go as bytes, since a path need not be UTF-8. The others' `text` is NULL at first. */
static bool relay_text(wf_ranks *ranks, char **text, wf_error *err)
{
    int64_t bytes = *text ? (int64_t)strlen(*text) + 1 : 0;
    if (!wf_ranks_broadcast(ranks, 0, &bytes, sizeof bytes, err))
        return false;
    if (bytes == 0)
        return true;
    if (!leads(ranks))
        *text = wf_alloc_array(bytes, 1, err);
    return *text && wf_ranks_broadcast(ranks, 0, *text, bytes, err);
}

static bool send_json(wf_ranks *ranks, const json_t *value, wf_error *err)
{
    char *text = value ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
    const bool ok =
        (text || !value || wf_fail(err, "out of memory")) && relay_text(ranks, &text, err);
    free(text);
    return ok;
}

static bool receive_json(wf_ranks *ranks, json_t **value, wf_error *err)
{
    char *text = NULL;
    json_error_t problem;
    bool ok = relay_text(ranks, &text, err);
    json_t *received =
        ok && text ? json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &problem) : NULL;
    if (ok && text && !received)
        ok = wf_fail(err, "cannot read what rank 0 sent: %s", problem.text);
    free(text);
    if (ok) {
        json_decref(*value);
        *value = received;
    }
    return ok;
}

bool wf_relay_json(wf_ranks *ranks, json_t **value, wf_error *err)
{
    if (wf_ranks_count(ranks) == 1)
        return true;
    return leads(ranks) ? send_json(ranks, *value, err) : receive_json(ranks, value, err);
}

/* Streams */

/* It goes before a piece's data. The first of a tensor is also followed by its name and shape. */
typedef struct {
    int64_t dtype;
    int64_t first;
    int64_t count; /* -1 after the last piece */
} heading;

typedef struct {
    wf_ranks *ranks;
    wf_sink sink;
    void *data; /* room for a piece */
} forwarder;

static bool send_description(wf_ranks *ranks, const wf_piece *piece, wf_error *err)
{
    json_t *shape = wf_shape_save(piece->shape);
    char *name = shape ? wf_copy_string(piece->name, err) : NULL;
    if (!shape)
        wf_error_set(err, WF_FAILED, "out of memory");
    const bool ok = name && relay_text(ranks, &name, err) && send_json(ranks, shape, err);
    free(name);
    json_decref(shape);
    return ok;
}

static bool forward_piece(void *context, const wf_piece *piece, wf_error *err)
{
    const forwarder *f = context;
    assert(wf_piece_bytes(piece) <= WF_PIECE_BYTES);
    heading next = {piece->dtype, piece->first, piece->count};
    if (piece->count > 0)
        memcpy(f->data, piece->data, (size_t)wf_piece_bytes(piece));
    return wf_ranks_broadcast(f->ranks, 0, &next, sizeof next, err) &&
           (piece->first > 0 || send_description(f->ranks, piece, err)) &&
           wf_ranks_broadcast(f->ranks, 0, f->data, wf_piece_bytes(piece), err) &&
           f->sink.take(f->sink.context, piece, err);
}

/* The tensor that is arriving. */
typedef struct {
    char *name;
    wf_shape shape;
    void *data; /* of one piece */
} arrival;

static bool receive_description(wf_ranks *ranks, arrival *tensor, wf_error *err)
{
    json_t *shape = NULL;
    free(tensor->name);
    tensor->name = NULL;
    const bool ok = relay_text(ranks, &tensor->name, err) && receive_json(ranks, &shape, err) &&
                    wf_shape_load(shape, &tensor->shape, err);
    json_decref(shape);
    return ok;
}

static bool receive_piece(wf_ranks *ranks, const heading *next, arrival *tensor, wf_sink sink,
                          wf_error *err)
{
    if (next->first == 0 && !receive_description(ranks, tensor, err))
        return false;
    const wf_piece piece = {tensor->name, (wf_dtype)next->dtype, &tensor->shape,
                            next->first,  next->count,           tensor->data};
    return wf_ranks_broadcast(ranks, 0, tensor->data, wf_piece_bytes(&piece), err) &&
           sink.take(sink.context, &piece, err);
}

static bool receive_pieces(wf_ranks *ranks, wf_sink sink, wf_error *err)
{
    arrival tensor = {.data = wf_alloc_aligned(WF_PIECE_BYTES, err)};
    heading next = {0};
    bool ok = tensor.data != NULL;
    while (ok && next.count >= 0)
        ok = wf_ranks_broadcast(ranks, 0, &next, sizeof next, err) &&
             (next.count < 0 || receive_piece(ranks, &next, &tensor, sink, err));
    free(tensor.name);
    free(tensor.data);
    return ok;
}

static bool forward_pieces(const wf_relay *relay, wf_sink sink, wf_error *err)
{
    forwarder f = {relay->ranks, sink, wf_alloc_aligned(WF_PIECE_BYTES, err)};
    heading end = {.count = -1};
    const bool ok = f.data && wf_stream_send(relay->source, (wf_sink){forward_piece, &f}, err) &&
                    wf_ranks_broadcast(relay->ranks, 0, &end, sizeof end, err);
    free(f.data);
    return ok;
}

static bool send_relayed(const void *context, wf_sink sink, wf_error *err)
{
    const wf_relay *relay = context;
    return leads(relay->ranks) ? forward_pieces(relay, sink, err)
                               : receive_pieces(relay->ranks, sink, err);
}

wf_stream wf_relay_stream(const wf_relay *relay)
{
    return wf_ranks_count(relay->ranks) == 1 ? relay->source : (wf_stream){send_relayed, relay};
}

bool wf_relay_recipe(wf_ranks *ranks, wf_recipe *recipe, wf_error *err)
{
    const wf_recipe_fields fields = wf_fields_of(recipe);
    bool ok = wf_ranks_broadcast(ranks, 0, &recipe->seed, sizeof recipe->seed, err) &&
              wf_ranks_broadcast(ranks, 0, &recipe->steps, sizeof recipe->steps, err);
    for (int i = 0; ok && i < WF_COUNT(fields.strings); i++)
        ok = relay_text(ranks, fields.strings[i], err);
    for (int i = 0; ok && i < WF_COUNT(fields.values); i++)
        ok = wf_relay_json(ranks, fields.values[i], err);
    const wf_relay tensors = {ranks, wf_bundle_stream(&recipe->tensors)};
    const wf_sink sink = leads(ranks) ? wf_null_sink() : wf_bundle_sink(&recipe->tensors);
    return ok && wf_stream_send(wf_relay_stream(&tensors), sink, err);
}

/* States */

/* In a scope of its own, as a recorder may try again after a failure. */
static bool send_together(const wf_relay *relay, wf_sink sink, wf_error *err)
{
    wf_ranks_begin(relay->ranks);
    return wf_ranks_agree(relay->ranks, wf_stream_send(relay->source, sink, err), err);
}

static bool send_with_help(const void *context, wf_sink sink, wf_error *err)
{
    const wf_relay *relay = context;
    bool wanted = true;
    return wf_ranks_broadcast(relay->ranks, 0, &wanted, sizeof wanted, err) &&
           send_together(relay, sink, err);
}

static bool help(const wf_relay *relay, wf_error *err)
{
    bool wanted;
    while (wf_ranks_broadcast(relay->ranks, 0, &wanted, sizeof wanted, err)) {
        if (!wanted)
            return true;
        send_together(relay, wf_null_sink(), &(wf_error){0}); /* Rank 0 hears of a failure. */
    }
    return false;
}

bool wf_relay_state(wf_ranks *ranks, const wf_checkpoint *state, wf_state_user *use,
                    const void *context, wf_error *err)
{
    if (wf_ranks_count(ranks) == 1)
        return use(context, state, err);
    const wf_relay relay = {ranks, state->tensors};
    const wf_checkpoint shared = {state->step, {send_with_help, &relay}, state->keep};
    bool wanted = false;
    wf_ranks_begin(ranks);
    const bool ok = leads(ranks) ? use(context, &shared, err) &&
                                       wf_ranks_broadcast(ranks, 0, &wanted, sizeof wanted, err)
                                 : help(&relay, err);
    return wf_ranks_agree(ranks, ok, err);
}
