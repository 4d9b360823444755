/* Ragged dimensions. A route node declares one: its rows are (token, choice) pairs, sorted by
 * expert. A value has at most one, as its first dimension, whose size is only a bound. */
#ifndef WF_GRAPH_RAGGED_H
#define WF_GRAPH_RAGGED_H

#include "src/graph/graph.h"

typedef struct {
    wf_value *counts;      /* rows for each expert; NULL if there is no ragged dimension */
    wf_dim rows;           /* the dimension itself */
    wf_dim experts;        /* what sorts its rows */
    const wf_shape *pairs; /* what they come from: [tokens..., k] */
    double room;           /* as wf_route was promised; 0 for no limit */
} wf_ragged;

/* What `g` declares about a dimension. */
wf_ragged wf_ragged_named(const wf_graph *g, const char *name);
/* The ragged dimension of a value, and of any input or output of a node. */
wf_ragged wf_ragged_of(const wf_value *x);
wf_ragged wf_ragged_of_node(const wf_node *node);
/* Whether the rows are made of this dimension: the experts, or one of the pairs'. */
bool wf_ragged_has_part(const wf_ragged *ragged, const char *name);

/* The most rows that some of the experts can get from some of the pairs. */
int64_t wf_ragged_most(const wf_ragged *ragged, int64_t experts, int64_t pairs);
/* How many they can expect, if the experts are evenly loaded. */
double wf_ragged_expected(const wf_ragged *ragged, int64_t experts, int64_t pairs);

/* [rows, a...] and [rows, b...] to [experts, a..., b...]: the sum of each expert's outer products.
 */
wf_value *wf_grouped_outer(wf_graph *g, wf_value *a, wf_value *b);

/* Refuses a new node that would see rows which were never sent. */
bool wf_ragged_check(const wf_node *node, wf_error *err);

#endif
