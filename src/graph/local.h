/* Causal attention to a neighbourhood, in a sequence that may be cut into blocks. The builders
 * follow the rules of graph.h: NULL in, NULL out.
 *
 * The number of its position dimensions says how the sequence is cut, and what a query sees:
 *
 *     [length]                        the last `window` positions, itself included
 *     [blocks, width]                 the block before its own, and its own up to itself
 *     [bands, blocks, height, width]  tiles of a grid that is read in raster order: its own tile
 * and the eight around it, up to itself
 *
 * Splitting the length, the blocks or the bands costs a halo. */
#ifndef WF_GRAPH_LOCAL_H
#define WF_GRAPH_LOCAL_H

#include "src/graph/graph.h"

typedef struct {
    wf_shape positions;
    int64_t window; /* 0 if there are blocks */
} wf_neighbourhood;

/* softmax(scale q.k) v over what each query sees. All three have the same dimensions. So has the
 * result, with the positions together and `depth` last. */
wf_value *wf_local_attention(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                             const wf_neighbourhood *near, const char *depth, double scale);
/* For rewrites: whether a node is a local attention, and if so its settings. */
bool wf_local_attention_read(const wf_node *node, wf_neighbourhood *near, double *scale);

/* From the dimension `length` to the positions, which take its place, and back. */
wf_value *wf_to_blocks(wf_graph *g, wf_value *x, const char *length, const wf_shape *positions);
wf_value *wf_from_blocks(wf_graph *g, wf_value *x, const wf_shape *positions, const char *length);
/* float64 [positions...]: the place of each in the sequence. */
wf_value *wf_raster_places(wf_graph *g, const wf_shape *positions);

/* Any positions as tiles. A plain length is one band of blocks of one position. */
typedef struct {
    int64_t bands;
    int64_t blocks;
    int64_t height;
    int64_t width;
} wf_blocking;

wf_blocking wf_blocking_of(const wf_shape *positions);

/* The most places that a query sees, and the longest stretch of the sequence that they span. */
int64_t wf_neighbourhood_size(const wf_neighbourhood *near);
int64_t wf_neighbourhood_span(const wf_neighbourhood *near);
/* Writes the places that the query at `place` sees, in order, and returns how many. */
int64_t wf_neighbourhood_list(const wf_neighbourhood *near, int64_t place, int32_t *places);

#endif
