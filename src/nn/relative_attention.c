#include "src/nn/relative_attention.h"

#include <math.h>

#define LONGEST_TIMESCALE 10000.0
#define HIDDEN_SCORE (-1e30)

typedef struct {
    wf_graph *g;
    const char *name;
    const wf_relative_queries *from;
    const wf_relative_spec *spec;
    wf_dim width;
    wf_dim keys;
    wf_value *q;
    wf_names scores; /* their dimensions, with the keys last */
} layer;

static wf_value *weight(const layer *l, const char *owner, const char *part, const wf_shape *shape)
{
    const wf_dense_spec start = {.gain = l->spec->deviation, .truncated = true};
    return wf_nn_dense_weight(l->g, wf_format("%s/%s", owner, part).text, shape, 1, &start);
}

static wf_value *matrix(const layer *l, const char *part)
{
    return weight(l, l->name, part, WF_SHAPE(l->width, l->spec->heads, l->spec->depth));
}

static wf_value *project(const layer *l, const char *part, wf_value *x)
{
    return wf_dot(l->g, x, matrix(l, part), WF_NAMES(l->width.name));
}

/* With one of the biases, and scaled as the scores are. */
static wf_value *queries(const layer *l, const char *part)
{
    const wf_relative_spec *spec = l->spec;
    wf_value *bias =
        weight(l, spec->biases ? spec->biases : l->name, part, WF_SHAPE(spec->heads, spec->depth));
    return wf_scale(l->g, wf_add(l->g, l->q, bias), 1 / sqrt((double)spec->depth.size));
}

static wf_value *real_range(wf_graph *g, wf_dim dim)
{
    return wf_cast(g, wf_range(g, dim), wf_graph_real(g));
}

/* Sines, and then cosines. Their frequencies are not quite those of wf_nn_timing_signal. */
static wf_value *signal_of(wf_graph *g, wf_value *distances, wf_dim width)
{
    wf_value *feature = real_range(g, width);
    wf_value *half = wf_scalar(g, ceil((double)width.size / 2));
    wf_value *is_sine = wf_gt(g, half, feature);
    wf_value *pair = wf_where(g, is_sine, feature, wf_sub(g, feature, half));
    const double step = -2 * log(LONGEST_TIMESCALE) / (double)width.size;
    wf_value *angles = wf_mul(g, distances, wf_exp(g, wf_scale(g, pair, step)));
    return wf_where(g, is_sine, wf_sin(g, angles), wf_cos(g, angles));
}

/* What each query makes of each of some distances, which lie along the keys' dimension. */
static wf_value *score_distances(const layer *l, const char *site, wf_value *distances)
{
    wf_graph *g = l->g;
    const wf_relative_spec *spec = l->spec;
    if (spec->reach > 0) {
        wf_value *reach = wf_scalar(g, (double)spec->reach);
        distances = wf_minimum(g, wf_maximum(g, distances, wf_neg(g, reach)), reach);
    }
    const wf_dim direction = {"direction", 2};
    if (spec->reversed)
        distances =
            wf_mul(g, wf_offset(g, wf_scale(g, real_range(g, direction), -2), 1), distances);
    wf_value *signal = wf_nn_dropout(g, site, signal_of(g, distances, l->width), spec->dropout);
    wf_value *r = project(l, "distance", signal);
    if (spec->reversed)
        r = wf_gather(g, r, spec->reversed, direction.name);
    return wf_einsum(g, queries(l, "for_distance"), r, &l->scores);
}

/* The distances from one query to its n keys all differ modulo n. So n slots hold their scores:
 * slot s has the distance s if a key is that far behind the query, and otherwise s - n. */
static wf_value *score_places(const layer *l)
{
    wf_graph *g = l->g;
    wf_value *slots = real_range(g, l->keys);
    wf_value *count = wf_size(g, slots, WF_NAMES(l->keys.name));
    wf_value *behind = score_distances(l, "behind", slots);
    wf_value *ahead = score_distances(l, "ahead", wf_sub(g, slots, count));
    if (!behind)
        return NULL;
    wf_value *is_behind = wf_ge(g, l->from->positions, slots);
    wf_value *table = wf_broadcast(g, wf_where(g, is_behind, behind, ahead), &behind->shape);
    wf_value *distances = wf_sub(g, l->from->positions, slots);
    wf_value *ids = wf_where(g, is_behind, distances, wf_add(g, distances, count));
    ids = wf_broadcast(g, wf_cast(g, ids, WF_INT32), &behind->shape);
    return wf_gather(g, table, ids, l->keys.name);
}

/* What a key gains by being in another segment: a softmax sees only that difference. */
static wf_value *score_parting(const layer *l)
{
    wf_graph *g = l->g;
    const wf_dim apart = {"apart", 2};
    wf_value *both =
        weight(l, l->name, "segments", WF_SHAPE(apart, l->spec->heads, l->spec->depth));
    wf_value *signs = wf_offset(g, wf_scale(g, real_range(g, apart), 2), -1);
    wf_value *difference = wf_sum(g, wf_mul(g, both, signs), WF_NAMES(apart.name));
    wf_names each_query = l->scores;
    each_query.count--;
    return wf_einsum(g, queries(l, "for_segment"), difference, &each_query);
}

static wf_value *attention_weights(const layer *l, wf_value *keys)
{
    wf_graph *g = l->g;
    const wf_relative_queries *from = l->from;
    wf_value *scores = wf_einsum(g, queries(l, "for_content"), project(l, "key", keys), &l->scores);
    scores = wf_add(g, scores, score_places(l));
    wf_value *parting = score_parting(l);
    if (from->apart)
        scores = wf_add(g, scores, wf_mul(g, parting, from->apart));
    if (from->seen)
        scores = wf_add(g, scores, wf_scale(g, wf_offset(g, from->seen, -1), -HIDDEN_SCORE));
    return wf_nn_dropout(g, wf_format("%s/map", from->site).text,
                         wf_softmax(g, scores, l->keys.name), l->spec->dropout);
}

wf_value *wf_nn_relative_attention(wf_graph *g, const char *name, const wf_relative_queries *from,
                                   wf_value *keys, const wf_relative_spec *spec)
{
    if (!from->x || !keys)
        return NULL;
    layer l = {g,
               name,
               from,
               spec,
               wf_shape_dim(&keys->shape, spec->width),
               wf_shape_dim(&keys->shape, spec->keys)};
    const wf_shape rows = wf_shape_without(&from->x->shape, WF_NAMES(from->length, spec->width));
    l.q = project(&l, "query", from->x);
    if (!l.q)
        return NULL;
    l.scores = wf_shape_names(&rows);
    l.scores.names[l.scores.count++] = spec->heads.name;
    l.scores.names[l.scores.count++] = from->length;
    l.scores.names[l.scores.count++] = spec->keys;
    const wf_names heads = wf_shape_names(&l.q->shape);
    wf_value *read = wf_einsum(g, attention_weights(&l, keys), project(&l, "value", keys), &heads);
    if (from->seen)
        read = wf_mul(g, read, wf_max(g, from->seen, WF_NAMES(spec->keys)));
    return wf_dot(g, read, matrix(&l, "output"), WF_NAMES(spec->heads.name, spec->depth.name));
}
