#include "src/prob/order.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "src/graph/op.h"

bool wf_order_parse(wf_order *order, const char *name, wf_error *err)
{
    static const char *const names[] = {
        [WF_LEFT_TO_RIGHT] = "left-to-right",
        [WF_RIGHT_TO_LEFT] = "right-to-left",
        [WF_RANDOM_ORDER] = "random",
    };
    for (int i = 0; i < WF_COUNT(names); i++) {
        if (wf_same(names[i], name)) {
            *order = (wf_order){(wf_order_kind)i};
            return true;
        }
    }
    return wf_fail(err, "there is no order '%s'; there are '%s', '%s' and '%s'", name, names[0],
                   names[1], names[2]);
}

bool wf_order_check(const wf_order *order, wf_error *err)
{
    bool *seen = wf_alloc_array(order->count + 1, sizeof *seen, err);
    bool ok = seen != NULL;
    for (int64_t i = 0; ok && i < order->count; i++) {
        const int64_t entry = order->listed[i];
        const bool inside = entry >= 1 && entry <= order->count;
        if (inside && !seen[entry])
            seen[entry] = true;
        else
            ok = wf_fail(err,
                         "the order must have each of 1 to %" PRId64 " once, but has %" PRId64 "%s",
                         order->count, entry, inside ? " twice" : "");
    }
    free(seen);
    return ok;
}

static wf_value *as_listed(wf_graph *g, const wf_order *order, wf_dim dim)
{
    if (order->count != dim.size)
        return wf_graph_fail(g, "the order has %" PRId64 " entries, but '%s' has %" PRId64,
                             order->count, dim.name, dim.size);
    wf_error err;
    const wf_dtype real = wf_graph_real(g);
    wf_tensor *t =
        wf_order_check(order, &err) ? wf_tensor_new(real, WF_SHAPE(dim), NULL, &err) : NULL;
    if (!t)
        return wf_graph_reject(g, &err);
    for (int64_t i = 0; i < dim.size; i++)
        wf_element_set(real, wf_tensor_edit(t), i, (double)order->listed[i]);
    wf_value *listed = wf_constant(g, t);
    wf_tensor_unref(t);
    return listed;
}

static wf_value *shuffled(wf_graph *g, wf_dim dim, const char *site)
{
    wf_value *draws = wf_uniform(g, site, WF_SHAPE(dim));
    wf_value *places = wf_top_k(g, draws, dim.name, (wf_dim){"[place]", dim.size});
    places = wf_rename(g, places, WF_NAMES("[place]"), WF_NAMES(dim.name));
    return wf_offset(g, wf_cast(g, places, wf_graph_real(g)), 1);
}

wf_value *wf_permutation_of(wf_graph *g, const wf_order *order, wf_dim dim, const char *site)
{
    dim.labels = NULL;
    if (order->kind == WF_LISTED_ORDER)
        return as_listed(g, order, dim);
    if (order->kind == WF_RANDOM_ORDER)
        return shuffled(g, dim, site);
    wf_value *rising = wf_positions(g, dim);
    return order->kind == WF_LEFT_TO_RIGHT ? rising
                                           : wf_offset(g, wf_neg(g, rising), (double)dim.size + 1);
}
