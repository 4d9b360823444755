/* Vector-quantised gating: each expert owns a code, and each of a token's queries goes to the
 * nearest. Gates are 1, so the task's loss does not reach this router. */
#include "src/nn/feed_forward.h"
#include "src/nn/router_parts.h"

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

static wf_value *residual_network(wf_graph *g, const wf_router_spec *spec, wf_value *codes)
{
    const wf_feed_forward_spec block = {spec->width, spec->vq_residual, wf_relu, .bias = true,
                                        .output_gain = 1};
    return wf_nn_feed_forward(g, wf_format("%s/residual", spec->name).text, wf_relu(g, codes), NULL,
                              &block);
}

/* Unless codes are mixed, the network runs once for each of them, and not for each token. */
static wf_value *residual_of(wf_graph *g, const wf_router_spec *spec, const wf_codebook *book,
                             const wf_quantized *r)
{
    wf_value *each =
        r->weights ? residual_network(g, spec, r->chosen)
                   : wf_gather(g, residual_network(g, spec, book->codes), r->picks, WF_CHOICE);
    return wf_masked(g, wf_sum(g, each, WF_NAMES(WF_PICK)), spec->real);
}

wf_decision wf_route_vq(wf_graph *g, const wf_router_spec *spec)
{
    const wf_quantizer q = {.name = spec->name,
                            .entry = wf_router_choice(spec),
                            .width = wf_shape_dim(&spec->x->shape, spec->width),
                            .real = spec->real,
                            .training = spec->training,
                            .options = spec->vq};
    const wf_codebook book = wf_nn_codebook(g, &q);
    const wf_quantized r = wf_nn_quantize(g, &q, &book, make_queries(g, spec));
    wf_decision d = {.picks = r.picks, .asked = spec->real, .kept = spec->real};
    if (!d.picks)
        return d;

    d.gates = wf_fill(g, wf_graph_real(g), &d.picks->shape, 1);
    d.logits = wf_mean(g, r.closeness, WF_NAMES(WF_PICK));
    d.probabilities = wf_mean(g, wf_softmax(g, r.closeness, WF_CHOICE), WF_NAMES(WF_PICK));
    d.load = wf_nn_sum_by_expert(g, spec, d.picks, d.asked);
    d.losses[0] = (wf_measure){"vq_loss", r.loss};
    if (book.scales)
        d.losses[1] = (wf_measure){"scale_loss", wf_mean(g, wf_mul(g, d.load, book.scales), NULL)};
    if (spec->vq_residual.size > 0)
        d.residual = residual_of(g, spec, &book, &r);
    wf_router_limit(g, spec, &d);
    return d;
}
