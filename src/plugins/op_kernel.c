/* Calling a plugin's op for each place along the dimensions that are not its own. */
#include <math.h>

#include "src/plugins/adapter.h"
#include "src/plugins/op.h"

typedef struct {
    wf_loop runs; /* over the result, then the inputs */
    int64_t run;
    int64_t stride[WF_LOOP_OPERANDS];
    int64_t sizes[WF_MAX_PLUGIN_DIMS];
    bool empty; /* this device has none of some dimension of the op's */
} plan;

const size_t wf_plugin_op_plan_bytes = sizeof(plan);

static int64_t size_on_device(const wf_call *call, const char *dim)
{
    for (int i = 0; i < call->node->input_count; i++)
        if (wf_shape_find(&call->in[i].shape, dim) >= 0)
            return wf_shape_size(&call->in[i].shape, dim);
    return wf_shape_size(&call->out->shape, dim);
}

int64_t wf_plugin_op_prepare(wf_call *call)
{
    const wf_plugin_op *op = wf_plugin_op_of(call->node->op);
    plan *p = call->plan;
    const wf_shape *arrays[WF_LOOP_OPERANDS] = {&call->out->shape};
    for (int i = 0; i < op->row.inputs; i++)
        arrays[i + 1] = &call->in[i].shape;
    wf_shape places = call->out->shape;
    places.rank -= (int)strlen(op->form.result);
    p->runs = wf_loop_over(&places, arrays, op->row.inputs + 1);
    p->run = wf_loop_take_inner(&p->runs, p->stride);
    p->empty = false;
    for (int i = 0; op->letters[i]; i++) {
        p->sizes[i] = size_on_device(call, call->attrs[i].name);
        p->empty |= p->sizes[i] == 0;
    }
    return op->form.scratch && !p->empty ? (int64_t)op->form.scratch(p->sizes) : 0;
}

static void put(const wf_view *view, int64_t index, double value)
{
    if (view->dtype == WF_FLOAT64)
        ((double *)view->data)[index] = value;
    else
        ((float *)view->data)[index] = (float)value;
}

static bool is_allowed(const wf_plugin_op *op, const double *in)
{
    for (int i = op->draw != NULL; i < op->row.inputs; i++)
        if (!wf_is_in_plugin_domain(op->form.inputs[i].domain, in[i]))
            return false;
    if (op->draw)
        return !op->low || !op->high || in[op->low] <= in[op->high];
    return in[op->low] <= in[0] && in[0] <= in[op->high];
}

/* Below, `at` has the offset of the result and then of each input. */

static void call_with_numbers(const wf_plugin_op *op, const wf_call *call, const int64_t *at,
                              uint64_t site)
{
    double in[WF_MAX_PLUGIN_INPUTS] = {0};
    for (int i = 0; i < op->row.inputs; i++)
        in[i] = call->in[i].dtype == WF_FLOAT64 ? ((const double *)call->in[i].data)[at[i + 1]]
                                                : ((const float *)call->in[i].data)[at[i + 1]];
    if (op->guarded && !is_allowed(op, in)) {
        /* A slope of 0 keeps a mixture's gradient finite outside one component's support. */
        for (int i = 0; i < call->node->output_count; i++)
            put(&call->out[i], at[0], op->function ? 0 : NAN);
    } else if (op->function) {
        double slopes[WF_MAX_PLUGIN_INPUTS] = {NAN, NAN, NAN, NAN, NAN};
        op->form.slopes(in, slopes);
        for (int i = 0; i < op->row.inputs; i++)
            put(&call->out[i], at[0], slopes[i]);
    } else if (op->draw) {
        wf_random random =
            wf_random_start(*call->key, site, (uint64_t)wf_view_position(call->out, at[0]));
        wf_lent_random lent = wf_lend_random(&random);
        put(call->out, at[0], op->draw(in + 1, &lent.face));
    } else {
        put(call->out, at[0], op->form.function(in));
    }
}

static const char *call_with_arrays(const wf_plugin_op *op, const wf_call *call, const int64_t *at)
{
    const plan *p = call->plan;
    const weft_call face = {sizeof face, p->sizes, call->scratch};
    if (call->out->dtype == WF_FLOAT32) {
        const float *in[WF_MAX_PLUGIN_INPUTS] = {0};
        for (int i = 0; i < op->row.inputs; i++)
            in[i] = (const float *)call->in[i].data + at[i + 1];
        return op->form.kernel32(&face, in, (float *)call->out->data + at[0]);
    }
    const double *in[WF_MAX_PLUGIN_INPUTS] = {0};
    for (int i = 0; i < op->row.inputs; i++)
        in[i] = (const double *)call->in[i].data + at[i + 1];
    return op->form.kernel(&face, in, (double *)call->out->data + at[0]);
}

void wf_plugin_op_kernel(const wf_call *call)
{
    const wf_plugin_op *op = wf_plugin_op_of(call->node->op);
    const plan *p = call->plan;
    if (p->empty) { /* Its part of a sum is nothing. */
        wf_view_fill(call->out, 0);
        return;
    }
    const uint64_t site = op->draw ? wf_random_site(call->attrs[0].name) : 0;
    const char *failure = NULL;
    for (wf_cursor run = {0}; run.index < p->runs.count; wf_loop_next(&p->runs, &run)) {
        wf_cursor at = run;
        for (int64_t i = 0; i < p->run && !failure; i++) {
            if (wf_call_give_up(call))
                return;
            if (op->form.kernel)
                failure = call_with_arrays(op, call, at.offset);
            else
                call_with_numbers(op, call, at.offset, site);
            for (int k = 0; k <= op->row.inputs; k++)
                at.offset[k] += p->stride[k];
        }
    }
    if (failure)
        wf_error_set(call->err, WF_FAILED, "%.500s", failure);
}
