#include "src/graph/ops/attention_heads.h"

#include <math.h>

#include "src/base/memory.h"
#include "src/graph/ops/dropout.h"

/* Dropout goes by a weight's position in the whole of [heads..., queries, keys]. */
static void plan_dropout(const wf_call *call, const wf_shape *heads, wf_attention_plan *plan)
{
    const wf_view *q = &call->in[Q];
    const wf_names names = wf_shape_names(heads);
    plan->site = wf_random_site(call->attrs[SITE].name);
    plan->whole_queries = wf_shape_size(q->whole, call->attrs[QUERIES].name);
    plan->whole_heads = wf_shape_only(q->whole, &names);
    plan->own_heads = (wf_view){.shape = *heads};
    for (int i = 0; i < heads->rank; i++)
        plan->own_heads.first[i] = wf_view_first(q, heads->dims[i].name);
}

/* After the tiles' scratch comes one head's bias. */
int64_t wf_attention_prepare(wf_call *call)
{
    wf_attention_plan *plan = call->plan;
    const char *queries = call->attrs[QUERIES].name;
    const char *keys = call->attrs[KEYS].name;
    const char *depth = call->attrs[DEPTH].name;
    const wf_shape *const arrays[] = {&call->in[Q].shape, &call->in[K].shape, &call->in[V].shape,
                                      &call->in[MASK].shape};
    const wf_shape heads = wf_shape_without(arrays[Q], WF_NAMES(queries, depth));
    const int64_t key_count = wf_shape_size(arrays[K], keys);
    plan->first_query = wf_view_first(&call->in[Q], queries);
    plan->unmasked = (wf_head){
        .queries = wf_shape_size(arrays[Q], queries),
        .keys = key_count,
        .sight.seen = call->attrs[CAUSAL].integer ? plan->first_query + 1 : key_count,
    };
    plan_dropout(call, &heads, plan);
    plan->heads = wf_loop_over(&heads, arrays, WF_COUNT(arrays));
    for (int i = Q; i <= V; i++)
        plan->row[i] = wf_shape_stride(arrays[i], i == Q ? queries : keys);
    plan->tiling =
        wf_tiling_of(call, wf_shape_size(arrays[Q], depth), call->attrs[SCALE].real, key_count, 0);
    return plan->tiling.bytes + wf_align(key_count * wf_dtype_size(call->out->dtype));
}

/* Drops the hidden keys at the end, and gives a bias if there are others. */
static void apply_mask(const wf_call *call, const int32_t *mask, wf_head *head)
{
    const wf_attention_plan *plan = call->plan;
    while (head->keys > 0 && !mask[head->keys - 1])
        head->keys--;
    while (head->hidden < head->keys && !mask[head->hidden])
        head->hidden++;
    bool gaps = false;
    for (int64_t i = 0; i < head->keys; i++)
        gaps |= !mask[i];
    void *bias = (char *)call->scratch + plan->tiling.bytes;
    for (int64_t i = 0; gaps && i < head->keys; i++)
        wf_element_set(call->out->dtype, bias, i, mask[i] ? 0 : -INFINITY);
    head->bias = gaps ? bias : NULL;
}

static wf_dropout_rows dropout_of_head(const wf_call *call, int64_t index)
{
    const wf_attention_plan *plan = call->plan;
    wf_view heads = plan->own_heads;
    heads.whole = &plan->whole_heads;
    wf_dropout_rows dropout = wf_dropout_of(call, plan->site, call->attrs[DROPOUT].real);
    dropout.pitch = plan->unmasked.keys;
    dropout.first =
        (wf_view_position(&heads, index) * plan->whole_queries + plan->first_query) * dropout.pitch;
    return dropout;
}

void wf_attention_kernel(const wf_call *call)
{
    const wf_attention_plan *plan = call->plan;
    wf_tiling_begin(call, &plan->tiling);
    for (wf_cursor at = {0}; at.index < plan->heads.count; wf_loop_next(&plan->heads, &at)) {
        wf_head head = plan->unmasked;
        wf_head_locate(&head, call, at.offset, plan->row);
        if (call->in[MASK].shape.rank > 0)
            apply_mask(call, wf_view_at(&call->in[MASK], at.offset[MASK]), &head);
        if (call->attrs[DROPOUT].real > 0)
            head.dropout = dropout_of_head(call, at.index);
        wf_head_compute(call, &plan->tiling, &head);
    }
}

/* Two products over the pairs of a query and a key that it sees. */
double wf_attention_cost(const wf_call *call)
{
    const wf_attention_plan *plan = call->plan;
    return 4 * (double)plan->heads.count * wf_head_pairs(&plan->unmasked) *
           (double)plan->tiling.depth;
}

wf_grain wf_attention_grain(const wf_call *call)
{
    const wf_attention_plan *plan = call->plan;
    return wf_head_grain(&plan->tiling, &plan->unmasked);
}
