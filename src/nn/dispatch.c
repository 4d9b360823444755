#include "src/nn/dispatch.h"

#include "src/graph/op.h"
#include "src/nn/layers.h"

wf_value *wf_nn_mask_ids(wf_graph *g, wf_value *ids, wf_value *mask)
{
    if (!ids || !mask)
        return ids;
    return wf_cast(g, wf_offset(g, wf_mul(g, wf_offset(g, ids, 1), mask), -1), WF_INT32);
}

wf_choices wf_nn_choose(wf_graph *g, const char *name, wf_value *ids, wf_value *gates,
                        wf_dim experts, double room)
{
    const wf_dim choice = {WF_CHOICE, experts.size};
    const wf_phrase rows = wf_format("%s/rows", name);
    return (wf_choices){experts, gates, wf_route(g, ids, choice, experts.name, rows.text, room)};
}

static wf_value *is_positive(wf_graph *g, wf_value *x)
{
    return wf_gt(g, x, wf_scalar_like(g, x, 0));
}

/* For `amounts` [..., dim]: the position along `dim` where they are above 0, and -1 elsewhere. */
static wf_value *ids_of_positive(wf_graph *g, wf_value *amounts, wf_dim dim)
{
    return wf_nn_mask_ids(g, wf_broadcast(g, wf_range(g, dim), &amounts->shape),
                          is_positive(g, amounts));
}

wf_choices wf_nn_choose_positive(wf_graph *g, const char *name, wf_value *gates,
                                 const char *experts)
{
    gates = wf_rename(g, wf_move_last(g, gates, WF_CHOICE), WF_NAMES(WF_CHOICE), WF_NAMES(WF_PICK));
    if (!gates)
        return (wf_choices){.experts = {experts, 0}};
    const wf_dim picks = wf_shape_dim(&gates->shape, WF_PICK);
    return wf_nn_choose(g, name, ids_of_positive(g, gates, picks), gates,
                        (wf_dim){experts, picks.size}, 0);
}

wf_value *wf_nn_dropout_rows(wf_graph *g, const char *name, wf_value *rows,
                             const wf_routing *routing, wf_dim units, double rate)
{
    if (!rows || rate == 0)
        return rows;
    wf_shape shape = routing->ids->shape;
    shape.dims[shape.rank - 1] = units;
    wf_value *factors = wf_nn_dropout(g, name, wf_fill(g, rows->dtype, &shape, 1), rate);
    return wf_mul(g, rows, wf_dispatch(g, routing, factors));
}

/* One expert, which every real token chooses. */
wf_routing wf_nn_pad_remover(wf_graph *g, const char *name, wf_value *real)
{
    wf_value *gates = wf_reshape(g, real, &(wf_names){0}, WF_SHAPE({WF_CHOICE, 1}));
    return wf_nn_choose_positive(g, name, gates, "unpadded").routing;
}

wf_value *wf_nn_remove_padding(wf_graph *g, const wf_routing *remover, wf_value *x)
{
    return wf_dispatch(g, remover, x);
}

wf_value *wf_nn_restore_padding(wf_graph *g, const wf_routing *remover, wf_value *rows)
{
    return wf_combine(g, remover, rows, wf_scalar_like(g, rows, 1));
}

/* `leading`, then the dimensions of `x` that are not in `replaced`. */
static bool with_features(wf_graph *g, const wf_shape *leading, const wf_value *x,
                          const wf_shape *replaced, wf_shape *shape)
{
    wf_error err;
    if (!x)
        return false;
    const wf_shape features = wf_shape_minus(&x->shape, replaced);
    *shape = *leading;
    if (wf_shape_extend(shape, &features, &err))
        return true;
    wf_graph_reject(g, &err);
    return false;
}

wf_truncation wf_nn_truncate(wf_graph *g, wf_value *requests, const char *length, wf_dim slots)
{
    wf_truncation t = {.length = length};
    requests = wf_move_last(g, requests, WF_CHOICE);
    if (!requests)
        return t;
    t.tokens = wf_shape_without(&requests->shape, WF_NAMES(WF_CHOICE));
    wf_value *asked = is_positive(g, requests);
    wf_value *arrival = wf_cumsum(g, asked, length, false); /* from 1 */
    t.accepted = wf_mul(g, asked, wf_ge(g, wf_scalar_like(g, asked, (double)slots.size), arrival));
    wf_value *slot = wf_mul(g, wf_offset(g, arrival, -1), t.accepted);

    wf_shape table = wf_shape_without(&requests->shape, WF_NAMES(length));
    wf_error err;
    if (!wf_shape_append(&table, slots, &err))
        wf_graph_reject(g, &err);
    wf_value *position = wf_range(g, wf_shape_dim(&t.tokens, length));
    wf_value *owners = wf_scatter_add(g, wf_mul(g, t.accepted, position), slot, slots.name, &table);
    t.positions = wf_cast(g, owners, WF_INT32);
    t.filled = wf_scatter_add(g, t.accepted, slot, slots.name, &table);
    return t;
}

wf_value *wf_nn_fill_slots(wf_graph *g, const wf_truncation *t, wf_value *x)
{
    return wf_mul(g, wf_gather(g, x, t->positions, t->length), t->filled);
}

wf_value *wf_nn_empty_slots(wf_graph *g, const wf_truncation *t, wf_value *slots)
{
    wf_shape shape;
    if (!t->filled || !with_features(g, &t->tokens, slots, &t->filled->shape, &shape))
        return NULL;
    return wf_scatter_add(g, wf_mul(g, slots, t->filled), t->positions, t->length, &shape);
}

#define CELL "sequence_cell"

wf_sequences wf_nn_sequences(wf_graph *g, wf_value *ids, wf_dim sequences, wf_dim length)
{
    wf_sequences s = {.batch = {2, {sequences, length}}};
    if (ids && ids->shape.rank != 1)
        ids = wf_graph_fail(g, "the ids of sequences are %s, but must have one dimension",
                            wf_shape_text(&ids->shape).text);
    if (!ids)
        return s;
    s.rows = ids->shape;
    wf_value *place = wf_queue(g, ids, WF_NAMES(s.rows.dims[0].name), sequences, true);
    /* Looking it up refuses a place beyond the end, which would land in the next sequence. */
    place = wf_gather(g, wf_range(g, length), place, length.name);
    wf_value *start = wf_scale(g, wf_cast(g, ids, WF_FLOAT64), (double)length.size);
    s.cells = wf_cast(g, wf_add(g, start, place), WF_INT32);
    s.real = wf_nn_split_sequences(g, &s, wf_fill(g, wf_graph_real(g), &s.rows, 1));
    return s;
}

wf_value *wf_nn_split_sequences(wf_graph *g, const wf_sequences *s, wf_value *rows)
{
    wf_shape table;
    if (!with_features(g, WF_SHAPE({CELL, wf_shape_count(&s->batch)}), rows, &s->rows, &table))
        return NULL;
    return wf_reshape(g, wf_scatter_add(g, rows, s->cells, CELL, &table), WF_NAMES(CELL),
                      &s->batch);
}

wf_value *wf_nn_join_sequences(wf_graph *g, const wf_sequences *s, wf_value *batch)
{
    const wf_names names = wf_shape_names(&s->batch);
    wf_value *table = wf_reshape(g, batch, &names, WF_SHAPE({CELL, wf_shape_count(&s->batch)}));
    return wf_gather(g, table, s->cells, CELL);
}
