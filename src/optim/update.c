#include "src/optim/update.h"

#include <assert.h>
#include <float.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/run/checkpoint.h"

wf_value *wf_writes_add(wf_graph *g, wf_writes *writes, wf_value *variable, wf_value *value)
{
    wf_error err;
    for (int64_t i = 0; i < writes->count; i++)
        if (writes->items[i].variable == variable && writes->items[i].value == value)
            return value;
    if (!wf_list_add(writes, ((wf_write){variable, value}), &err))
        wf_graph_reject(g, &err);
    return value;
}

static wf_value *scratch_for(wf_graph *g, const char *name, const wf_value *x, wf_mark mark)
{
    if (!x)
        return NULL;
    wf_value *zeros = wf_marked(g, wf_fill(g, x->dtype, &x->shape, 0), mark);
    return wf_variable(g, wf_format(WF_SCRATCH_PREFIX "%s", name).text, zeros, false);
}

static wf_value *as_real(wf_graph *g, wf_value *x)
{
    return wf_dtype_is_real(x->dtype) ? x : wf_cast(g, x, wf_graph_real(g));
}

wf_value *wf_batches_sum(wf_graph *g, const wf_batches *batches, wf_writes *sums, const char *name,
                         wf_value *x)
{
    if (!batches->keeps || !x)
        return x;
    wf_value *term = as_real(g, x);
    wf_value *sum = scratch_for(g, name, term, wf_mark_of(x));
    if (!sum)
        return NULL;
    /* Not a product with 0, through which a NaN of an earlier step would last. */
    wf_value *kept =
        wf_where(g, wf_cast(g, batches->keeps, sum->dtype), sum, wf_scalar_like(g, sum, 0));
    wf_writes_add(g, sums, sum, wf_add(g, kept, term));
    return sum;
}

wf_value *wf_per_weight(wf_graph *g, wf_value *sum, wf_value *weight)
{
    return wf_div(g, sum, wf_maximum(g, weight, wf_scalar(g, FLT_MIN)));
}

wf_value *wf_batches_mean(wf_graph *g, const wf_batches *batches, wf_writes *sums, const char *name,
                          wf_value *x)
{
    if (!batches->keeps || !x)
        return x;
    wf_value *term = wf_marked(g, wf_mul(g, as_real(g, x), batches->weight), wf_mark_of(x));
    wf_value *sum = wf_batches_sum(g, batches, sums, name, term);
    return wf_cast(g, wf_per_weight(g, sum, batches->total), x->dtype);
}

void wf_update_remark(wf_graph *g, wf_update *update, wf_remark remark)
{
    wf_error err;
    remark.name = wf_intern(remark.name, &err);
    if (!remark.name || !wf_list_add(&update->remarks, remark, &err))
        wf_graph_reject(g, &err);
}

/* What is held already stays where it is. */
static wf_value *hold(wf_graph *g, wf_update *update, const char *name, wf_value *x, wf_mark mark)
{
    wf_writes *held = &update->held[update->pass];
    if (!x || (wf_value_is_variable(x) && wf_starts_with(wf_value_name(x), WF_SCRATCH_PREFIX)))
        return x;
    for (int64_t i = 0; i < held->count; i++)
        if (held->items[i].value == x)
            return held->items[i].variable;
    wf_value *variable = scratch_for(g, wf_format("held/%s", name).text, x, mark);
    wf_writes_add(g, held, variable, x);
    return variable;
}

void wf_update_next_pass(wf_graph *g, const wf_batches *batches, wf_update *update)
{
    wf_error failed;
    if (!batches->keeps || !wf_graph_check(g, &failed))
        return;
    update->pass++;
    assert(update->pass < WF_MOST_PASSES);
    for (int64_t i = 0; i < update->writes.count; i++) {
        wf_write *w = &update->writes.items[i];
        w->value = hold(g, update, wf_value_name(w->variable), w->value, wf_mark_of(w->variable));
    }
    for (int64_t i = 0; i < update->remarks.count; i++) {
        wf_remark *r = &update->remarks.items[i];
        r->value = hold(g, update, r->name, r->value, (wf_mark){0});
    }
}

wf_value *wf_update_hold(wf_graph *g, const wf_batches *batches, wf_update *update,
                         const char *name, wf_value *x)
{
    return batches->keeps && x ? hold(g, update, name, x, wf_mark_of(x)) : x;
}

void wf_update_clear(wf_update *update)
{
    free(update->writes.items);
    free(update->remarks.items);
    for (int i = 0; i < WF_MOST_PASSES; i++) {
        free(update->sums[i].items);
        free(update->held[i].items);
    }
    *update = (wf_update){0};
}
