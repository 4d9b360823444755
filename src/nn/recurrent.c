#include "src/nn/recurrent.h"

#include "src/graph/op.h"
#include "src/graph/scan.h"

#define GATE "gate"

/* One turn. `a` is from the input, and `b` from the state. */
typedef struct {
    wf_graph *g;
    const wf_recurrent_spec *spec;
    wf_value *a;
    wf_value *b;
    wf_cell_state state;
} turn;

static wf_value *gate(wf_graph *g, wf_value *x, int index)
{
    return wf_reshape(g, wf_slice(g, x, GATE, index, 1), WF_NAMES(GATE), WF_SCALAR);
}

static wf_cell_state plain_cell(const turn *t)
{
    wf_value *sum = wf_add(t->g, t->a, t->b);
    return (wf_cell_state){(t->spec->activation ? t->spec->activation : wf_tanh)(t->g, sum)};
}

static wf_cell_state gru_cell(const turn *t)
{
    wf_graph *g = t->g;
    wf_value *sum = wf_add(g, t->a, t->b);
    wf_value *reset = wf_sigmoid(g, gate(g, sum, 0));
    wf_value *keep = wf_sigmoid(g, gate(g, sum, 1));
    wf_value *recalled = wf_mul(g, reset, gate(g, t->b, 2));
    wf_value *fresh = wf_tanh(g, wf_add(g, gate(g, t->a, 2), recalled));
    return (wf_cell_state){wf_add(g, fresh, wf_mul(g, keep, wf_sub(g, t->state.h, fresh)))};
}

static wf_cell_state lstm_cell(const turn *t)
{
    wf_graph *g = t->g;
    wf_value *sum = wf_add(g, t->a, t->b);
    wf_value *admit = wf_sigmoid(g, gate(g, sum, 0));
    wf_value *kept = wf_mul(g, wf_sigmoid(g, wf_offset(g, gate(g, sum, 1), 1)), t->state.c);
    wf_value *c = wf_add(g, kept, wf_mul(g, admit, wf_tanh(g, gate(g, sum, 2))));
    wf_value *show = wf_sigmoid(g, gate(g, sum, 3));
    return (wf_cell_state){wf_mul(g, show, wf_tanh(g, c)), c};
}

static const struct {
    wf_cell_state (*step)(const turn *t);
    int64_t gates;
    bool has_c;
} cells[] = {
    [WF_CELL_PLAIN] = {plain_cell},
    [WF_CELL_GRU] = {gru_cell, 3},
    [WF_CELL_LSTM] = {lstm_cell, 4, true},
};

static wf_value *project(wf_graph *g, const char *name, bool is_input, wf_value *x,
                         const wf_recurrent_spec *spec)
{
    const wf_dim gates = {GATE, cells[spec->cell].gates};
    const wf_dense_spec dense = {WF_NAMES(is_input ? spec->from : spec->units.name),
                                 gates.size ? WF_SHAPE(gates, spec->units) : WF_SHAPE(spec->units),
                                 is_input,
                                 is_input ? spec->gain : 1,
                                 spec->glorot,
                                 spec->truncated};
    return wf_nn_dense(g, wf_format("%s/%s", name, is_input ? "input" : "recurrent").text, x,
                       &dense);
}

static wf_value *fitted(wf_graph *g, const char *what, wf_value *x, const wf_shape *shape)
{
    if (x && !wf_shape_covers(shape, &x->shape))
        return wf_graph_fail(g, "its %s is %s, but may have only the dimensions %s", what,
                             wf_shape_text(&x->shape).text, wf_shape_text(shape).text);
    return wf_broadcast(g, x ? wf_cast(g, x, wf_graph_real(g)) : wf_scalar(g, 0), shape);
}

/* `inputs` and `mask` are for all positions. */
static wf_value *run(wf_graph *g, const char *name, wf_value *inputs, wf_value *mask,
                     const wf_recurrent_spec *spec, wf_cell_state *state)
{
    wf_scan *scan = wf_scan_begin(g, spec->length, spec->reverse);
    if (!scan)
        return NULL;
    turn t = {wf_scan_body(scan), spec};
    t.state.h = wf_scan_carry(scan, state->h);
    t.state.c = state->c ? wf_scan_carry(scan, state->c) : NULL;
    t.a = wf_scan_each(scan, inputs);
    wf_value *real = mask ? wf_scan_each(scan, mask) : NULL;
    t.b = project(t.g, name, false, t.state.h, spec);
    const wf_cell_state next = cells[spec->cell].step(&t);
    wf_value *carries[] = {next.h, next.c};
    wf_value *emitted = next.h;
    if (real) {
        carries[0] = wf_where(t.g, real, next.h, t.state.h);
        carries[1] = next.c ? wf_where(t.g, real, next.c, t.state.c) : NULL;
        emitted = wf_where(t.g, real, next.h, wf_scalar(t.g, 0));
    }
    wf_value *last[2] = {0};
    wf_value *all = NULL;
    wf_scan_end(scan, carries, &emitted, 1, last, &all);
    *state = (wf_cell_state){last[0], last[1]};
    return all;
}

wf_value *wf_nn_recurrent(wf_graph *g, const char *name, wf_value *x, const wf_recurrent_spec *spec,
                          wf_cell_state *last)
{
    *last = (wf_cell_state){0};
    wf_value *inputs = project(g, name, true, x, spec);
    if (!inputs)
        return NULL;
    const wf_shape positions = wf_shape_without(&x->shape, WF_NAMES(spec->from));
    wf_shape result = positions;
    wf_error err = {0};
    if (wf_shape_require(&positions, spec->length, &err) < 0 ||
        !wf_shape_append(&result, spec->units, &err))
        return wf_graph_reject(g, &err);
    const wf_shape state = wf_shape_without(&result, WF_NAMES(spec->length));
    last->h = fitted(g, "start", spec->start.h, &state);
    last->c = cells[spec->cell].has_c ? fitted(g, "start", spec->start.c, &state) : NULL;
    wf_value *mask = spec->mask ? fitted(g, "mask", spec->mask, &positions) : NULL;
    return wf_broadcast(g, run(g, name, inputs, mask, spec, last), &result);
}
