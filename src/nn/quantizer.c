#include "src/nn/quantizer.h"

#include <math.h>

#include "src/nn/averages.h"

#define MOST_SMOOTHED_CODES 0x1p16

/* The codebook */

static wf_shape with_last(wf_graph *g, wf_shape shape, wf_dim dim)
{
    wf_error err = {0};
    if (!wf_shape_append(&shape, dim, &err))
        wf_graph_fail(g, "%s", err.message);
    return shape;
}

static wf_value *variable_of(wf_graph *g, const wf_quantizer *q, const char *part,
                             wf_value *initial)
{
    return wf_nn_variable(g, wf_format("%s/%s", q->name, part).text, initial, !q->options.ema);
}

/* Counts are smoothed as if over all the joint codes of the books, as Tensor2Tensor has it, unless
 * these are so many that they would swamp the total. */
wf_value *wf_averaged_codes(wf_graph *g, const wf_quantizer *q, wf_value *counts, wf_value *sums)
{
    const double epsilon = q->options.epsilon;
    const double joint = pow((double)q->entry.size, (double)wf_shape_count(&q->books));
    const double smoothed_over = joint <= MOST_SMOOTHED_CODES ? joint : (double)q->entry.size;
    wf_value *total = wf_sum(g, counts, WF_NAMES(q->entry.name));
    wf_value *smoothed = wf_div(g, wf_mul(g, total, wf_offset(g, counts, epsilon)),
                                wf_offset(g, total, smoothed_over * epsilon));
    return wf_div(g, sums, smoothed);
}

wf_codebook wf_nn_codebook(wf_graph *g, const wf_quantizer *q)
{
    const wf_shape entries = with_last(g, q->books, q->entry);
    const wf_shape vectors = with_last(g, entries, q->width);
    const double limit = sqrt(3 / (double)wf_shape_count(&entries));
    wf_value *u = wf_uniform(g, wf_format("%s/codes", q->name).text, &vectors);
    wf_value *initial = wf_offset(g, wf_scale(g, u, 2 * limit), -limit);

    wf_codebook book = {0};
    if (q->options.ema) {
        /* With counts of 0, the first step would fling unused entries out of reach. */
        book.counts = variable_of(g, q, "code_counts", wf_fill(g, wf_graph_real(g), &entries, 1));
        book.sums = variable_of(g, q, "code_sums", initial);
        book.codes = wf_averaged_codes(g, q, book.counts, book.sums);
    } else {
        book.codes = variable_of(g, q, "codes", initial);
    }
    if (q->options.scales)
        book.scales =
            wf_softmax(g, wf_nn_filled_weight(g, q->name, "scale", &entries, 1), q->entry.name);
    return book;
}

/* Choosing. Scores are [queries..., entry]. */

static wf_value *closeness(wf_graph *g, const wf_quantizer *q, wf_value *queries, wf_value *codes)
{
    const wf_names *width = WF_NAMES(q->width.name);
    const bool rounded = wf_graph_round(g, false); /* A choice can turn on the last bits. */
    wf_value *twice = wf_scale(g, wf_dot(g, queries, codes, width), 2);
    wf_graph_round(g, rounded);
    return wf_sub(g, wf_sub(g, twice, wf_sum(g, wf_square(g, queries), width)),
                  wf_sum(g, wf_square(g, codes), width));
}

static wf_value *best_of(wf_graph *g, const wf_quantizer *q, wf_value *scores)
{
    wf_value *ids = wf_top_k(g, scores, q->entry.name, (wf_dim){"vq_rank", 1});
    return wf_reshape(g, ids, WF_NAMES("vq_rank"), WF_SCALAR);
}

static wf_value *one_of_nearest(wf_graph *g, const wf_quantizer *q, wf_value *scores)
{
    const wf_dim ranks = {"vq_rank", q->options.nearest};
    const wf_shape each = wf_shape_without(&scores->shape, WF_NAMES(q->entry.name));
    wf_value *u = wf_uniform(g, wf_format("%s/nearest", q->name).text, &each);
    wf_value *rank = wf_floor(g, wf_scale(g, wf_cast(g, u, WF_FLOAT64), (double)ranks.size));
    return wf_gather(g, wf_top_k(g, scores, q->entry.name, ranks), rank, ranks.name);
}

/* How many of the draws from softmax(scores) fell on each entry. */
static wf_value *count_draws(wf_graph *g, const wf_quantizer *q, wf_value *scores)
{
    const char *entry = q->entry.name;
    const wf_shape draws = with_last(g, wf_shape_without(&scores->shape, WF_NAMES(entry)),
                                     (wf_dim){"vq_sample", q->options.samples});
    wf_value *u = wf_uniform(g, wf_format("%s/samples", q->name).text, &draws);
    wf_value *reached = wf_cumsum(g, wf_softmax(g, scores, entry), entry, false);
    wf_value *passed = wf_sum(g, wf_gt(g, u, reached), WF_NAMES(entry));
    wf_value *ids = wf_minimum(g, passed, wf_scalar(g, (double)q->entry.size - 1));
    return wf_scatter_add(g, wf_scalar(g, 1), ids, entry, &scores->shape);
}

static void choose(wf_graph *g, const wf_quantizer *q, const wf_codebook *book, wf_quantized *r)
{
    const wf_vq_options *options = &q->options;
    wf_value *scores = r->closeness;
    if (q->training && options->samples > 0) {
        wf_value *draws = count_draws(g, q, scores);
        r->picks = best_of(g, q, draws);
        r->weights = wf_stop_gradient(g, wf_scale(g, draws, 1 / (double)options->samples));
    } else if (q->training && options->nearest > 1) {
        r->picks = one_of_nearest(g, q, scores);
    } else {
        r->picks = best_of(g, q, book->scales ? wf_div(g, scores, book->scales) : scores);
    }
    r->chosen = r->weights ? wf_dot(g, r->weights, book->codes, WF_NAMES(q->entry.name))
                           : wf_gather(g, book->codes, r->picks, q->entry.name);
}

/* Learning */

/* For each entry, the sum of `amounts` over the real queries that it took. */
static wf_value *sum_by_entry(wf_graph *g, const wf_quantizer *q, const wf_quantized *r,
                              wf_value *amounts, const wf_shape *table)
{
    const wf_names kept = wf_shape_names(table);
    amounts = wf_masked(g, amounts, q->real);
    return r->weights ? wf_einsum(g, r->weights, amounts, &kept)
                      : wf_scatter_add(g, amounts, r->picks, q->entry.name, table);
}

/* The mean of (moved - fixed)^2 over the real queries. */
static wf_value *pull(wf_graph *g, const wf_quantizer *q, wf_value *moved, wf_value *fixed)
{
    wf_value *squares = wf_square(g, wf_sub(g, moved, wf_stop_gradient(g, fixed)));
    if (!squares || !q->real)
        return wf_mean(g, squares, NULL);
    const wf_shape unmasked = wf_shape_minus(&squares->shape, &q->real->shape);
    const wf_names within = wf_shape_names(&unmasked);
    return wf_per_count(g, wf_sum(g, wf_mul(g, wf_mean(g, squares, &within), q->real), NULL),
                        wf_sum(g, q->real, NULL));
}

/* However often a codebook is used in a step, it decays once. */
static void follow(wf_graph *g, wf_value *state, wf_value *fresh, double decay)
{
    wf_value *latest = wf_nn_latest(g, state);
    wf_value *kept = latest == state ? wf_scale(g, state, decay) : latest;
    wf_nn_update(g, state, wf_add(g, kept, wf_scale(g, fresh, 1 - decay)));
}

wf_quantized wf_nn_quantize(wf_graph *g, const wf_quantizer *q, const wf_codebook *book,
                            wf_value *queries)
{
    wf_quantized r = {.closeness = closeness(g, q, queries, book->codes)};
    if (r.closeness)
        choose(g, q, book, &r);
    if (!r.chosen)
        return (wf_quantized){0};

    const wf_shape entries = with_last(g, q->books, q->entry);
    r.counts = sum_by_entry(g, q, &r, wf_scalar(g, 1), &entries);
    r.codebook_loss = pull(g, q, r.chosen, queries);
    r.query_loss = pull(g, q, queries, r.chosen);
    r.loss = wf_scale(g, r.query_loss, q->options.beta);
    if (!q->options.ema) {
        r.loss = wf_add(g, r.loss, r.codebook_loss);
    } else if (q->training) {
        follow(g, book->counts, r.counts, q->options.decay);
        follow(g, book->sums, sum_by_entry(g, q, &r, queries, &book->sums->shape),
               q->options.decay);
    }
    return r;
}
