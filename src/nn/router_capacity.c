/* Routers that are built around a capacity, so that in training tokens compete for places. */
#include "src/graph/formulas.h"
#include "src/nn/router_parts.h"

#define GATE_EPSILON 1e-9

/* The last position of the largest score. */
static wf_value *last_best(wf_graph *g, const wf_router_spec *spec, wf_value *scores)
{
    const wf_names *choice = WF_NAMES(WF_CHOICE);
    wf_value *best = wf_eq(g, scores, wf_max(g, scores, choice));
    wf_value *positions = wf_mul(g, best, wf_range(g, wf_router_choice(spec)));
    return wf_cast(g, wf_max(g, positions, choice), WF_INT32);
}

/* Two values for each token as [tokens..., k]. */
static wf_value *pair_up(wf_graph *g, wf_value *first, wf_value *second)
{
    return wf_join(g, (wf_value *[]){first, second}, 2, WF_PICK);
}

/* [batch..., choice]: for each sequence and expert, the sum of `amounts` at its ids. */
static wf_value *sum_by_sequence(wf_graph *g, const wf_router_spec *spec, wf_value *ids,
                                 wf_value *amounts)
{
    const wf_shape tokens = wf_router_tokens(spec);
    wf_shape table = wf_shape_without(&tokens, WF_NAMES(spec->length));
    table.dims[table.rank++] = wf_router_choice(spec);
    return wf_scatter_add(g, amounts, ids, WF_CHOICE, &table);
}

/* An expert's places for a sequence: at least 1, and at most its real length. */
static wf_value *sequence_capacity(wf_graph *g, const wf_router_spec *spec)
{
    const wf_names *length = WF_NAMES(spec->length);
    wf_value *share = wf_floor(g, wf_router_share(g, spec, 2, length));
    share = wf_minimum(g, wf_cast(g, share, wf_graph_real(g)), wf_router_count(g, spec, length));
    return wf_maximum(g, share, wf_scalar(g, 1));
}

static wf_value *queue_in_sequence(wf_graph *g, const wf_router_spec *spec, wf_value *ids,
                                   wf_value *asked)
{
    return wf_queue(g, wf_nn_mask_ids(g, ids, asked), WF_NAMES(spec->length),
                    wf_router_choice(spec), false);
}

/* The places of a sequence, once its first choices have taken theirs. */
typedef struct {
    wf_value *capacity;
    wf_value *ids; /* these three are [tokens...] */
    wf_value *slots;
    wf_value *kept;
    wf_value *taken; /* [batch..., choice] */
} first_round;

static first_round seat_first(wf_graph *g, const wf_router_spec *spec, wf_value *ids)
{
    first_round first = {sequence_capacity(g, spec), ids};
    first.slots = queue_in_sequence(g, spec, ids, spec->real);
    first.kept = wf_masked(g, wf_gt(g, first.capacity, first.slots), spec->real);
    first.taken = sum_by_sequence(g, spec, ids, first.kept);
    return first;
}

static wf_measure miss_rate(wf_graph *g, const wf_router_spec *spec, const char *name,
                            wf_value *asked, wf_value *kept)
{
    return (wf_measure){
        name, wf_nn_token_mean(g, spec, wf_masked(g, wf_offset(g, wf_neg(g, kept), 1), asked))};
}

/* Second choices queue behind all the first ones. */
static void seat_second(wf_graph *g, const wf_router_spec *spec, const first_round *first,
                        wf_value *ids, wf_value *asked, wf_decision *d)
{
    wf_value *slots = wf_add(g, queue_in_sequence(g, spec, ids, asked),
                             wf_gather(g, first->taken, ids, WF_CHOICE));
    wf_value *kept = wf_masked(g, wf_gt(g, first->capacity, slots), asked);
    d->capacity = first->capacity;
    d->slots = pair_up(g, first->slots, slots);
    d->kept = pair_up(g, first->kept, kept);
    d->metrics[0] = miss_rate(g, spec, "first_missed", NULL, first->kept);
    d->metrics[1] = miss_rate(g, spec, "second_missed", asked, kept);
}

/* [tokens..., choice]: 1 from the position at which an expert is likely to be full. It is a guess
 * that second choices will come at the rate that first ones did. */
static wf_value *looks_full(wf_graph *g, const wf_router_spec *spec, const first_round *first)
{
    const wf_dim length = wf_shape_dim(&spec->x->shape, spec->length);
    wf_value *position = spec->real ? wf_offset(g, wf_cumsum(g, spec->real, length.name, false), -1)
                                    : wf_range(g, length);
    wf_value *room = wf_mul(g, wf_sub(g, first->capacity, first->taken),
                            wf_router_count(g, spec, WF_NAMES(length.name)));
    return wf_gt(g, wf_mul(g, position, wf_offset(g, first->taken, 1)), room);
}

/* The scores, less 1 at `ids` where a mask allows. */
static wf_value *penalized(wf_graph *g, const wf_router_spec *spec, wf_value *scores, wf_value *ids,
                           wf_value *mask)
{
    return wf_sub(g, scores, wf_masked(g, wf_one_hot(g, ids, wf_router_choice(spec)), mask));
}

static wf_value *normalized(wf_graph *g, wf_value *gates)
{
    return wf_div(g, gates, wf_offset(g, wf_sum(g, gates, WF_NAMES(WF_PICK)), GATE_EPSILON));
}

/* Tensor2Tensor's local_moe_tpu. A second choice avoids the experts that look full. */
wf_decision wf_route_top2(wf_graph *g, const wf_router_spec *spec)
{
    wf_decision d = wf_router_score(g, spec, spec->x, true);
    wf_value *best = last_best(g, spec, d.probabilities);
    wf_value *second;
    d.asked = spec->real;
    if (spec->capacity_factor > 0) {
        const first_round first = seat_first(g, spec, best);
        wf_value *others = penalized(g, spec, d.probabilities, best, first.kept);
        second = last_best(g, spec, wf_sub(g, others, looks_full(g, spec, &first)));
        seat_second(g, spec, &first, second, spec->real, &d);
    } else {
        second = last_best(g, spec, penalized(g, spec, d.probabilities, best, NULL));
        d.kept = spec->real;
    }
    d.picks = pair_up(g, best, second);
    wf_value *gates = wf_masked(g, wf_gather(g, d.probabilities, d.picks, WF_CHOICE), d.kept);
    d.gates = normalized(g, gates);

    wf_value *occupied = spec->real ? wf_max(g, spec->real, WF_NAMES(spec->length)) : NULL;
    wf_value *importance = sum_by_sequence(g, spec, d.picks, gates);
    d.losses[0] = (wf_measure){"importance_loss", wf_masked_cv_squared(g, importance, occupied)};
    return d;
}

/* [tokens...]: one of each token's two. */
static wf_value *nth(wf_graph *g, wf_value *pairs, int64_t index)
{
    return wf_reshape(g, wf_slice(g, pairs, WF_PICK, index, 1), WF_NAMES(WF_PICK), WF_SCALAR);
}

/* Lepikhin et al. 2020. In training, a second choice is made with twice its gate as the chance. */
wf_decision wf_route_gshard(wf_graph *g, const wf_router_spec *spec)
{
    wf_decision d = wf_router_score(g, spec, spec->x, false);
    const wf_shape tokens = wf_router_tokens(spec);
    wf_router_pick(g, spec, d.logits, &d);
    d.gates = normalized(g, wf_gather(g, d.probabilities, d.picks, WF_CHOICE));
    d.losses[0] = wf_switch_loss(g, spec, &d, nth(g, d.picks, 0));

    wf_value *everyone = spec->real ? spec->real : wf_fill(g, wf_graph_real(g), &tokens, 1);
    wf_value *twice = everyone;
    if (spec->training) {
        wf_value *u = wf_uniform(g, wf_format("%s/second", spec->name).text, &tokens);
        twice = wf_masked(g, wf_gt(g, wf_scale(g, nth(g, d.gates, 1), 2), u), spec->real);
        d.asked = pair_up(g, everyone, twice);
        d.kept = d.asked;
    }
    if (spec->capacity_factor > 0) {
        const first_round first = seat_first(g, spec, nth(g, d.picks, 0));
        seat_second(g, spec, &first, nth(g, d.picks, 1), twice, &d);
    }
    return d;
}

/* [tokens..., choice]: each expert's best tokens of the batch. The threshold follows the worst
 * probability that it took. */
static wf_value *take_best_tokens(wf_graph *g, const wf_router_spec *spec, wf_value *probabilities,
                                  wf_value *threshold)
{
    const wf_shape tokens = wf_router_tokens(spec);
    const wf_names all = wf_shape_names(&tokens);
    wf_value *present = wf_router_count(g, spec, NULL);
    wf_value *places = wf_minimum(g, wf_ceil(g, wf_router_share(g, spec, 1, NULL)), present);
    wf_value *scores =
        spec->real ? wf_where(g, spec->real, probabilities, wf_scalar(g, -1)) : probabilities;
    wf_value *taken = wf_mark_largest(g, scores, &all, places);
    wf_value *worst = wf_min(g, wf_where(g, taken, probabilities, wf_scalar(g, 1)), &all);
    wf_value *next = wf_moving_average(g, threshold, worst, spec->threshold_decay);
    wf_router_update(g, spec, threshold, wf_where(g, present, next, threshold));
    return taken;
}

/* Zhou et al. 2022. Outside training an expert takes the tokens that reach its threshold, which is
 * the same rule with the batch's quantile replaced by its running mean. */
wf_decision wf_route_expert_choice(wf_graph *g, const wf_router_spec *spec)
{
    wf_decision d = wf_router_score(g, spec, spec->x, false);
    wf_value *even =
        wf_fill(g, wf_graph_real(g), WF_SHAPE(wf_router_choice(spec)), 1 / (double)spec->experts);
    wf_value *threshold = wf_router_state(g, spec, "threshold", even);
    wf_value *taken = spec->training
                          ? take_best_tokens(g, spec, d.probabilities, threshold)
                          : wf_masked(g, wf_ge(g, d.probabilities, threshold), spec->real);
    d.picks =
        wf_top_k(g, wf_mul(g, d.probabilities, taken), WF_CHOICE, (wf_dim){WF_PICK, spec->experts});
    d.gates = wf_gather(g, d.probabilities, d.picks, WF_CHOICE);
    d.asked = wf_gather(g, taken, d.picks, WF_CHOICE);
    d.kept = d.asked;
    d.room = spec->training ? spec->capacity_factor : 0;
    wf_value *served = wf_max(g, taken, WF_NAMES(WF_CHOICE));
    d.dropped = wf_nn_token_mean(g, spec, wf_offset(g, wf_neg(g, served), 1));
    return d;
}
