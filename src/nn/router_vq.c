/* Vector-quantised gating: each expert owns a code, and each of a token's queries goes to the
 * nearest. Gates are 1, so the task's loss does not reach this router. */
#include <math.h>

#include "src/nn/feed_forward.h"
#include "src/nn/router_parts.h"

typedef struct {
    wf_value *codes;  /* [choice, width] */
    wf_value *counts; /* with ema: the moving averages whose ratio they are */
    wf_value *sums;
} codebook;

static codebook make_codebook(wf_graph *g, const wf_router_spec *spec)
{
    const wf_phrase name = wf_format("%s/codes", spec->name);
    const wf_dim choice = wf_router_choice(spec);
    const double limit = sqrt(3 / (double)spec->experts);
    wf_value *u =
        wf_uniform(g, name.text, WF_SHAPE(choice, wf_shape_dim(&spec->x->shape, spec->width)));
    wf_value *initial = wf_offset(g, wf_scale(g, u, 2 * limit), -limit);
    if (!spec->vq.ema)
        return (codebook){wf_variable(g, name.text, initial, true)};

    codebook book = {0};
    wf_value *ones = wf_fill(g, wf_graph_real(g), WF_SHAPE(choice), 1);
    book.counts = wf_router_state(g, spec, "code_counts", ones);
    book.sums = wf_router_state(g, spec, "code_sums", initial);
    wf_value *total = wf_sum(g, book.counts, NULL);
    wf_value *smoothed = wf_div(g, wf_mul(g, total, wf_offset(g, book.counts, spec->vq.epsilon)),
                                wf_offset(g, total, (double)spec->experts * spec->vq.epsilon));
    book.codes = wf_div(g, book.sums, smoothed);
    return book;
}

/* [tokens..., k, width] */
static wf_value *make_queries(wf_graph *g, const wf_router_spec *spec)
{
    const wf_dim picks = {WF_PICK, spec->k};
    if (spec->k == 1)
        return wf_move_last(g, wf_reshape(g, spec->x, &(wf_names){0}, WF_SHAPE(picks)),
                            spec->width);
    const wf_dense_spec dense = {
        WF_NAMES(spec->width),
        WF_SHAPE(picks, {"query", wf_shape_size(&spec->x->shape, spec->width)}), true, .gain = 1};
    wf_value *queries = wf_nn_dense(g, wf_format("%s/query", spec->name).text, spec->x, &dense);
    return wf_rename(g, queries, WF_NAMES("query"), WF_NAMES(spec->width));
}

/* [tokens..., k, choice]: minus the squared distances. */
static wf_value *closeness(wf_graph *g, const wf_router_spec *spec, wf_value *queries,
                           wf_value *codes)
{
    const wf_names *width = WF_NAMES(spec->width);
    wf_value *twice = wf_scale(g, wf_dot(g, queries, codes, width), 2);
    return wf_sub(g, wf_sub(g, twice, wf_sum(g, wf_square(g, queries), width)),
                  wf_sum(g, wf_square(g, codes), width));
}

static wf_value *best_of(wf_graph *g, wf_value *scores)
{
    wf_value *ids = wf_top_k(g, scores, WF_CHOICE, (wf_dim){"best", 1});
    return wf_reshape(g, ids, WF_NAMES("best"), WF_SCALAR);
}

/* [tokens..., k, choice]: how many of the draws from softmax(scores) fell on each code. */
static wf_value *count_draws(wf_graph *g, const wf_router_spec *spec, wf_value *scores)
{
    wf_shape shape = scores->shape;
    shape.dims[shape.rank - 1] = (wf_dim){"sample", spec->vq.samples};
    wf_value *u = wf_uniform(g, wf_format("%s/samples", spec->name).text, &shape);
    wf_value *reached = wf_cumsum(g, wf_softmax(g, scores, WF_CHOICE), WF_CHOICE, false);
    wf_value *passed = wf_sum(g, wf_gt(g, u, reached), WF_NAMES(WF_CHOICE));
    wf_value *ids = wf_minimum(g, passed, wf_scalar(g, (double)spec->experts - 1));
    return wf_scatter_add(g, wf_scalar(g, 1), ids, WF_CHOICE, &scores->shape);
}

static wf_value *one_of_nearest(wf_graph *g, const wf_router_spec *spec, wf_value *scores)
{
    const wf_shape each = wf_shape_without(&scores->shape, WF_NAMES(WF_CHOICE));
    wf_value *nearest = wf_top_k(g, scores, WF_CHOICE, (wf_dim){"rank", spec->vq.nearest});
    wf_value *u = wf_uniform(g, wf_format("%s/nearest", spec->name).text, &each);
    wf_value *rank = wf_floor(g, wf_scale(g, wf_cast(g, u, WF_FLOAT64), (double)spec->vq.nearest));
    return wf_gather(g, nearest, rank, "rank");
}

static wf_value *make_scales(wf_graph *g, const wf_router_spec *spec)
{
    if (!spec->vq.scales)
        return NULL;
    const wf_shape *shape = WF_SHAPE(wf_router_choice(spec));
    return wf_softmax(g, wf_nn_filled_weight(g, spec->name, "scale", shape, 1), WF_CHOICE);
}

static wf_value *mean_square(wf_graph *g, const wf_router_spec *spec, wf_value *a, wf_value *b)
{
    wf_value *squares = wf_square(g, wf_sub(g, a, wf_stop_gradient(g, b)));
    return wf_nn_token_mean(g, spec, wf_mean(g, squares, WF_NAMES(WF_PICK, spec->width)));
}

static void follow_queries(wf_graph *g, const wf_router_spec *spec, const codebook *book,
                           wf_value *queries, const wf_decision *d)
{
    wf_value *sums = wf_scatter_add(g, wf_masked(g, queries, spec->real), d->picks, WF_CHOICE,
                                    &book->sums->shape);
    wf_router_update(g, spec, book->counts,
                     wf_moving_average(g, book->counts, d->load, spec->vq.decay));
    wf_router_update(g, spec, book->sums, wf_moving_average(g, book->sums, sums, spec->vq.decay));
}

static wf_value *residual_network(wf_graph *g, const wf_router_spec *spec, wf_value *codes)
{
    const wf_feed_forward_spec block = {spec->width, spec->vq.residual, wf_relu, .bias = true,
                                        .output_gain = 1};
    return wf_nn_feed_forward(g, wf_format("%s/residual", spec->name).text, wf_relu(g, codes), NULL,
                              &block);
}

/* Unless codes are mixed, the network runs once for each of them, and not for each token. */
static wf_value *residual_of(wf_graph *g, const wf_router_spec *spec, const codebook *book,
                             wf_value *mixed, wf_value *picks)
{
    wf_value *each = mixed ? residual_network(g, spec, mixed)
                           : wf_gather(g, residual_network(g, spec, book->codes), picks, WF_CHOICE);
    return wf_masked(g, wf_sum(g, each, WF_NAMES(WF_PICK)), spec->real);
}

wf_decision wf_route_vq(wf_graph *g, const wf_router_spec *spec)
{
    const codebook book = make_codebook(g, spec);
    wf_value *queries = make_queries(g, spec);
    wf_value *scales = make_scales(g, spec);
    wf_value *scores = closeness(g, spec, queries, book.codes);
    wf_decision d = {.asked = spec->real, .kept = spec->real};
    if (!scores)
        return d;

    wf_value *mixed = NULL;
    if (spec->training && spec->vq.samples > 0) {
        wf_value *draws = count_draws(g, spec, scores);
        d.picks = best_of(g, draws);
        mixed = wf_dot(g, wf_scale(g, draws, 1 / (double)spec->vq.samples), book.codes, NULL);
    } else if (spec->training && spec->vq.nearest > 1) {
        d.picks = one_of_nearest(g, spec, scores);
    } else {
        d.picks = best_of(g, scales ? wf_div(g, scores, scales) : scores);
    }
    if (!d.picks)
        return d;
    d.gates = wf_fill(g, wf_graph_real(g), &d.picks->shape, 1);
    d.logits = wf_mean(g, scores, WF_NAMES(WF_PICK));
    d.probabilities = wf_mean(g, wf_softmax(g, scores, WF_CHOICE), WF_NAMES(WF_PICK));
    d.load = wf_nn_sum_by_expert(g, spec, d.picks, d.asked);

    wf_value *chosen = mixed ? mixed : wf_gather(g, book.codes, d.picks, WF_CHOICE);
    wf_value *loss = wf_scale(g, mean_square(g, spec, queries, chosen), spec->vq.beta);
    if (spec->vq.ema)
        follow_queries(g, spec, &book, queries, &d);
    else
        loss = wf_add(g, loss, mean_square(g, spec, chosen, queries));
    d.losses[0] = (wf_measure){"vq_loss", loss};
    if (scales)
        d.losses[1] = (wf_measure){"scale_loss", wf_mean(g, wf_mul(g, d.load, scales), NULL)};
    if (spec->vq.residual.size > 0)
        d.residual = residual_of(g, spec, &book, mixed, d.picks);
    wf_router_limit(g, spec, &d);
    return d;
}
