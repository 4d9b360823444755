#include "src/prob/history.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/call.h"

static const char value_prefix[] = "value/";

static wf_phrase figure_key(int figure)
{
    return wf_format("sampler/%s", wf_sampler_figures[figure].name);
}

static bool add_column(wf_history *history, const char *name, const wf_shape *each, wf_error *err)
{
    wf_shape shape = *WF_SHAPE({"chain", history->chains}, {"draw", history->room});
    wf_tensor *t =
        wf_shape_extend(&shape, each, err) ? wf_tensor_new(WF_FLOAT64, &shape, NULL, err) : NULL;
    const bool ok = t && wf_bundle_put(&history->columns, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

/* Untouched pages cost nothing, so an allocation that cannot be filled may still succeed. */
static bool check_room(const wf_history *history, wf_error *err)
{
    const wf_target_list *values = &history->target->values;
    double numbers = WF_SAMPLER_FIGURES;
    for (int i = 0; i < values->count; i++)
        numbers += (double)wf_shape_count(&values->values[i]->shape);
    const double bytes = numbers * sizeof(double) * (double)history->chains * (double)history->room;
    return bytes <= (double)wf_memory_bytes() ||
           wf_fail(err,
                   "the draws would take %.1f GiB, and this machine has %s; take fewer, or derive "
                   "fewer values",
                   bytes / 0x1p30, wf_format_bytes(wf_memory_bytes()).text);
}

static wf_tensor *new_vectors(const wf_history *history, int64_t count, wf_error *err)
{
    const wf_shape *shape =
        WF_SHAPE({"chain", history->chains}, {"vector", count}, {"element", history->target->size});
    return wf_tensor_new(WF_FLOAT64, shape, NULL, err);
}

bool wf_history_open(wf_history *history, const wf_target *target, const wf_infer_options *options,
                     wf_error *err)
{
    *history = (wf_history){.target = target, .chains = options->chains, .room = options->draws};
    const wf_state_size size = options->method->state_size(options, target->size);
    const wf_shape *scalars = WF_SHAPE({"chain", options->chains}, {"scalar", size.scalars});
    wf_states *s = &history->states;
    s->vectors = new_vectors(history, size.vectors, err);
    s->warmup = new_vectors(history, size.warmup_vectors, err);
    s->scalars = wf_tensor_new(WF_FLOAT64, scalars, NULL, err);
    return s->vectors && s->warmup && s->scalars;
}

bool wf_history_add_columns(wf_history *history, wf_error *err)
{
    const wf_target *target = history->target;
    bool ok = check_room(history, err);
    for (int i = 0; ok && i < target->values.count; i++)
        ok = add_column(history, wf_format("%s%s", value_prefix, target->values.names[i]).text,
                        &target->values.values[i]->shape, err);
    for (int i = 0; ok && i < WF_SAMPLER_FIGURES; i++)
        ok = add_column(history, figure_key(i).text, WF_SCALAR, err);
    return ok;
}

void wf_history_close(wf_history *history)
{
    wf_tensor_unref(history->states.vectors);
    wf_tensor_unref(history->states.warmup);
    wf_tensor_unref(history->states.scalars);
    wf_bundle_clear(&history->columns);
    *history = (wf_history){0};
}

/* Places */

static double *part_of(wf_tensor *t, int64_t chain)
{
    return (double *)wf_tensor_edit(t) + chain * wf_shape_stride(wf_tensor_shape(t), "chain");
}

wf_chain_state wf_history_state(const wf_history *history, int64_t chain)
{
    const wf_states *s = &history->states;
    return (wf_chain_state){part_of(s->vectors, chain),
                            history->draws > 0 ? NULL : part_of(s->warmup, chain),
                            part_of(s->scalars, chain)};
}

double *wf_history_value(const wf_history *history, int value, int64_t chain, int64_t draw)
{
    wf_tensor *column = history->columns.items[value].tensor;
    const int64_t each = wf_shape_stride(wf_tensor_shape(column), "draw");
    return (double *)wf_tensor_edit(column) + (chain * history->room + draw) * each;
}

double *wf_history_figure(const wf_history *history, int figure, int64_t chain, int64_t draw)
{
    return wf_history_value(history, history->target->values.count + figure, chain, draw);
}

/* Checkpoints */

enum { MOST_STATES = 3 };

/* Returns how many tensors the current state has, after that many draws. */
static int list_states(const wf_history *history, int64_t draws, wf_named_tensor *states)
{
    states[0] = (wf_named_tensor){"state/vectors", history->states.vectors};
    states[1] = (wf_named_tensor){WF_STATE_SCALARS, history->states.scalars};
    states[2] = (wf_named_tensor){"state/warmup", history->states.warmup};
    return draws > 0 ? MOST_STATES - 1 : MOST_STATES;
}

static wf_shape shape_with_draws(const wf_tensor *column, int64_t draws)
{
    wf_shape shape = *wf_tensor_shape(column);
    shape.dims[1].size = draws;
    return shape;
}

/* A tensor that a checkpoint must hold, in this shape. */
typedef struct {
    const char *name;
    wf_tensor *live;
    wf_shape shape;
    bool restored;
} wanted;

typedef WF_LIST(wanted) wanted_list;

/* Each chain's part of the saved tensor goes to the start of its part of the live one. */
static void copy_piece(wf_tensor *live, const wf_piece *piece)
{
    const int64_t chains = piece->shape->dims[0].size;
    const int64_t used = wf_shape_count(piece->shape) / chains;
    const int64_t room = wf_tensor_count(live) / chains;
    double *to = wf_tensor_edit(live);
    const double *from = piece->data;
    for (int64_t i = 0; i < piece->count; i++) {
        const int64_t at = piece->first + i;
        to[at / used * room + at % used] = from[i];
    }
}

static bool restore_piece(void *context, const wf_piece *piece, wf_error *err)
{
    (void)err;
    const wanted_list *list = context;
    for (int64_t i = 0; i < list->count; i++) {
        wanted *w = &list->items[i];
        if (wf_same(w->name, piece->name) && piece->dtype == WF_FLOAT64 &&
            wf_shape_equal(piece->shape, &w->shape)) {
            copy_piece(w->live, piece);
            w->restored = true;
        }
    }
    return true;
}

static bool list_wanted(const wf_history *history, int64_t draws, wanted_list *list, wf_error *err)
{
    wf_named_tensor states[MOST_STATES];
    const int count = list_states(history, draws, states);
    for (int i = 0; i < count; i++) {
        const wanted state = {states[i].name, states[i].tensor, *wf_tensor_shape(states[i].tensor)};
        if (!wf_list_add(list, state, err))
            return false;
    }
    for (int64_t i = 0; draws > 0 && i < history->columns.count; i++) {
        const wf_named_tensor *column = &history->columns.items[i];
        const wanted drawn = {column->name, column->tensor,
                              shape_with_draws(column->tensor, draws)};
        if (!wf_list_add(list, drawn, err))
            return false;
    }
    return true;
}

bool wf_history_restore(wf_history *history, wf_stream checkpoint, int64_t draws, wf_error *err)
{
    wanted_list list = {0};
    bool ok = list_wanted(history, draws, &list, err) &&
              wf_stream_send(checkpoint, (wf_sink){restore_piece, &list}, err);
    for (int64_t i = 0; ok && i < list.count; i++)
        ok = list.items[i].restored ||
             wf_fail(err, "the checkpoint does not fit the run: it needs '%s' as float64 %s",
                     list.items[i].name, wf_shape_text(&list.items[i].shape).text);
    free(list.items);
    if (ok)
        history->draws = draws;
    return ok;
}

/* Each chain's draws lie together, before its room for more. */
static bool send_column(const wf_history *history, const wf_named_tensor *column, wf_sink sink,
                        wf_error *err)
{
    const wf_shape shape = shape_with_draws(column->tensor, history->draws);
    const int64_t used = wf_shape_count(&shape) / history->chains;
    const int64_t room = wf_tensor_count(column->tensor) / history->chains;
    const double *values = wf_tensor_data(column->tensor);
    for (int64_t c = 0; c < (used > 0 ? history->chains : 1); c++) {
        const wf_piece draws = {column->name, WF_FLOAT64, &shape,
                                c * used,     used,       values + c * room};
        if (!wf_sink_take(sink, &draws, err))
            return false;
    }
    return true;
}

static bool send_history(const void *context, wf_sink sink, wf_error *err)
{
    const wf_history *history = context;
    wf_named_tensor states[MOST_STATES];
    const int count = list_states(history, history->draws, states);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = wf_sink_take_tensor(sink, states[i].name, states[i].tensor, err);
    for (int64_t i = 0; ok && history->draws > 0 && i < history->columns.count; i++)
        ok = send_column(history, &history->columns.items[i], sink, err);
    return ok;
}

wf_stream wf_history_stream(const wf_history *history)
{
    return (wf_stream){send_history, history};
}

/* Reading draws */

static bool read_column(const char *name, wf_tensor *t, const wf_draws *draws, bool scalar,
                        wf_bundle *to, wf_error *err)
{
    wf_shape lead = t ? *wf_tensor_shape(t) : *WF_SCALAR;
    lead.rank = scalar ? lead.rank : (int)wf_min_i64(lead.rank, 2);
    if (!t || wf_tensor_dtype(t) != WF_FLOAT64 ||
        !wf_shape_equal(&lead, WF_SHAPE({"chain", draws->chains}, {"draw", draws->draws})))
        return wf_fail(err, "the checkpoint's draws of '%s' are missing or of the wrong shape",
                       name);
    return wf_bundle_put(to, name, t, err);
}

bool wf_draws_read(const wf_bundle *tensors, wf_draws *draws, wf_error *err)
{
    const wf_tensor *first = wf_bundle_get(tensors, figure_key(0).text);
    if (!first || wf_tensor_count(first) == 0)
        return wf_fail(err, "the run has no draws, as it has not got past its warm-up or fitting; "
                            "wait for it, or resume it");
    draws->chains = wf_shape_size(wf_tensor_shape(first), "chain");
    draws->draws = wf_shape_size(wf_tensor_shape(first), "draw");
    for (int i = 0; i < WF_SAMPLER_FIGURES; i++)
        if (!read_column(wf_sampler_figures[i].name, wf_bundle_get(tensors, figure_key(i).text),
                         draws, true, &draws->sampler, err))
            return false;
    const size_t length = strlen(value_prefix);
    for (int64_t i = 0; i < tensors->count; i++) {
        const wf_named_tensor *item = &tensors->items[i];
        if (strncmp(item->name, value_prefix, length) == 0 &&
            !(wf_component_check_name(item->name + length, err) &&
              read_column(item->name + length, item->tensor, draws, false, &draws->values, err)))
            return false;
    }
    return true;
}

bool wf_fit_read(const wf_infer_options *options, const wf_tensor *scalars, wf_fit_report *fit,
                 wf_error *err)
{
    const wf_method *method = options->method;
    if (!method->report)
        return true;
    if (!scalars || wf_tensor_dtype(scalars) != WF_FLOAT64 ||
        wf_tensor_count(scalars) != method->state_size(options, 1).scalars)
        return wf_fail(err, "the checkpoint's '%s' is missing or of the wrong shape",
                       WF_STATE_SCALARS);
    method->report(wf_tensor_data(scalars), fit);
    return true;
}
