#include "tests/support/growing.h"

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/local.h"
#include "src/graph/scan.h"

static void note_dim(dim_list *dims, const char *name)
{
    for (int i = 0; i < dims->count; i++)
        if (wf_same(dims->names[i], name))
            return;
    require(dims->count < MOST_DIMS);
    dims->names[dims->count++] = name;
}

dim_list dims_of(const wf_graph *g)
{
    dim_list dims = {0};
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_shape *shape = &wf_graph_node(g, id)->outputs->shape;
        for (int i = 0; i < shape->rank; i++)
            note_dim(&dims, shape->dims[i].name);
    }
    return dims;
}

enum { LARGEST_RANK = 3 };

grower new_grower(wf_dtype real, uint64_t seed, int scale)
{
    grower w = {new_graph(real), wf_random_start((wf_key){.seed = seed}, 0, 0),
                .universe = {6, {{"p", 4}, {"q", 4}, {"r", 3}, {"s", 5}, {"t", 2}, {"u", 1}}}};
    for (int i = 0; i < w.universe.rank; i++)
        w.universe.dims[i].size *= scale;
    return w;
}

int below(grower *w, int bound)
{
    return (int)wf_random_below(&w->random, bound);
}

/* Mostly a recent one, so that chains grow. */
static wf_value *some_value(grower *w)
{
    return w->values[below(w, 2) ? w->count - 1 : below(w, w->count)];
}

static wf_dim dim_outside(grower *w, const wf_shape *shape)
{
    const wf_shape others = wf_shape_minus(&w->universe, shape);
    return others.dims[below(w, others.rank)];
}

static wf_value *new_input(grower *w)
{
    wf_shape shape = {0};
    for (int rank = 1 + below(w, LARGEST_RANK); shape.rank < rank; shape.rank++)
        shape.dims[shape.rank] = dim_outside(w, &shape);
    return wf_example_input(w->g, &shape);
}

static wf_value *grow_product(grower *w, wf_value *x, wf_dim dim)
{
    const wf_dim made = dim_outside(w, &x->shape);
    wf_value *y = wf_dot(w->g, x, wf_example_input(w->g, WF_SHAPE(dim, made)), NULL);
    return below(w, 2) ? y : wf_add(w->g, y, wf_example_input(w->g, WF_SHAPE(made)));
}

static wf_value *grow_rename(grower *w, wf_value *x, wf_dim dim)
{
    (void)dim;
    const bool has_p = wf_shape_find(&x->shape, "p") >= 0;
    const bool has_q = wf_shape_find(&x->shape, "q") >= 0;
    if (has_p && has_q)
        return wf_add(w->g, x, wf_rename(w->g, x, WF_NAMES("p", "q"), WF_NAMES("q", "p")));
    if (has_p || has_q)
        return wf_rename(w->g, x, WF_NAMES(has_p ? "p" : "q"), WF_NAMES(has_p ? "q" : "p"));
    return wf_neg(w->g, x);
}

static wf_value *grow_reshape(grower *w, wf_value *x, wf_dim dim)
{
    const wf_dim other = x->shape.dims[0];
    if (wf_same(other.name, dim.name))
        return wf_scale(w->g, x, 0.5);
    wf_value *flat = wf_reshape(w->g, x, WF_NAMES(other.name, dim.name),
                                WF_SHAPE({"flat", other.size * dim.size}));
    return wf_reshape(w->g, wf_sin(w->g, flat), WF_NAMES("flat"), WF_SHAPE(dim, other));
}

static wf_value *grow_reduction(grower *w, wf_value *x, wf_dim dim)
{
    wf_value *(*const reductions[])(wf_graph *, wf_value *, const wf_names *) = {wf_sum, wf_mean,
                                                                                 wf_logsumexp};
    return reductions[below(w, WF_COUNT(reductions))](w->g, x, WF_NAMES(dim.name));
}

static wf_value *grow_along(grower *w, wf_value *x, wf_dim dim)
{
    if (below(w, 2))
        return wf_shift(w->g, wf_cumsum(w->g, x, dim.name, below(w, 2)), dim.name, 1, 0.5);
    wf_value *scale = wf_example_input(w->g, WF_SHAPE(dim));
    return wf_layer_norm(w->g, wf_softmax(w->g, x, dim.name), scale, scale, dim.name, 0.1);
}

static wf_value *grow_local(grower *w, wf_value *x, wf_dim dim)
{
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(dim.name));
    if (others.rank == 0)
        return wf_shift(w->g, x, dim.name, below(w, 7) - 3, 0.5);
    const wf_neighbourhood near = {*WF_SHAPE(dim), 1 + below(w, 4)};
    return wf_local_attention(w->g, x, wf_sin(w->g, x), x, &near, others.dims[0].name, 0.5);
}

static wf_value *grow_lookup(grower *w, wf_value *x, wf_dim dim)
{
    wf_value *ids = wf_example_ids(w->g, WF_SHAPE(dim_outside(w, &x->shape)), dim.size);
    return wf_gather(w->g, x, ids, dim.name);
}

static wf_value *grow_pair(grower *w, wf_value *x, wf_dim dim)
{
    wf_value *(*const pairings[])(wf_graph *, wf_value *, wf_value *) = {wf_add, wf_sub, wf_mul};
    wf_value *other = below(w, 4) ? some_value(w) : wf_normal(w->g, "noise", WF_SHAPE(dim));
    wf_value *y = pairings[below(w, WF_COUNT(pairings))](w->g, x, other);
    while (y && y->shape.rank > LARGEST_RANK)
        y = wf_mean(w->g, y, WF_NAMES(y->shape.dims[below(w, y->shape.rank)].name));
    return below(w, 2) ? y : wf_tanh(w->g, y);
}

static wf_value *grow_scan(grower *w, wf_value *x, wf_dim dim)
{
    wf_scan *scan = wf_scan_begin(w->g, dim.name, below(w, 2));
    wf_graph *body = wf_scan_body(scan);
    wf_value *carry = wf_scan_carry(scan, wf_mean(w->g, x, WF_NAMES(dim.name)));
    wf_value *next = wf_tanh(body, wf_add(body, wf_mul(body, wf_scan_each(scan, x), carry),
                                          wf_mean(body, some_value(w), NULL)));
    wf_value *last = NULL;
    wf_value *stacked = NULL;
    wf_scan_end(scan, &next, &next, 1, &last, &stacked);
    return below(w, 2) ? last : stacked;
}

static wf_value *grow_experts(grower *w, wf_value *x, wf_dim features)
{
    wf_graph *g = w->g;
    wf_shape pairs = wf_shape_without(&x->shape, WF_NAMES(features.name));
    pairs.dims[pairs.rank++] = (wf_dim){"k", 2};
    const wf_routing routing = wf_route(g, wf_example_ids(g, &pairs, 3), (wf_dim){"choice", 3},
                                        "experts", wf_format("rows%d", w->count).text, 0);
    wf_value *weights = wf_example_input(g, WF_SHAPE({"experts", 3}, features, {"made", 4}));
    wf_value *rows = wf_sin(g, wf_grouped_product(g, wf_dispatch(g, &routing, x), weights));
    rows = wf_add(g, rows, wf_sum(g, wf_scale(g, rows, 0.1), WF_NAMES(routing.rows.name)));
    return wf_combine(g, &routing, wf_grouped_product(g, rows, weights),
                      wf_uniform(g, "gate", &pairs));
}

static wf_value *grow(grower *w)
{
    wf_value *(*const growths[])(grower *, wf_value *, wf_dim) = {
        grow_product, grow_rename, grow_reshape, grow_reduction, grow_along,   grow_lookup,
        grow_pair,    grow_pair,   grow_pair,    grow_scan,      grow_experts, grow_local,
    };
    wf_value *x = w->count < 2 ? NULL : some_value(w);
    if (!x || x->shape.rank == 0)
        return new_input(w);
    return growths[below(w, WF_COUNT(growths))](w, x, x->shape.dims[below(w, x->shape.rank)]);
}

test_trial random_trial(grower *w, const char *name)
{
    wf_value *total = wf_scalar(w->g, 0);
    for (; w->count < GROWN_VALUES; w->count++) {
        w->values[w->count] = grow(w);
        if (!w->values[w->count])
            return trial_of(name, w->g, NULL); /* which reports the graph's error */
        if (below(w, 3) == 0)
            total = wf_add(w->g, total, wf_mean(w->g, w->values[w->count], NULL));
    }
    return trial_of(name, w->g, wf_add(w->g, w->values[GROWN_VALUES - 1], total));
}

wf_phrase random_layout(grower *w, const dim_list *dims, int axes)
{
    wf_phrase layout = {0};
    const int first = below(w, dims->count);
    for (int i = 0, taken = 0; i < dims->count && taken <= axes; i++)
        if (below(w, 2))
            layout = wf_format("%s;%s:%c", layout.text, dims->names[(first + i) % dims->count],
                               'a' + taken++ % axes);
    return layout;
}
