/* Building a graph's values again in another graph: the base of resizing, inlining and passes. */
#ifndef WF_GRAPH_COPY_H
#define WF_GRAPH_COPY_H

#include "src/graph/graph.h"

typedef struct wf_copy wf_copy;

/* May build something else for `node`, from its inputs as copied. It then sets all `outputs` and
 * returns true. */
typedef bool wf_rewrite(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                        wf_value **outputs);

/* Set the first two members, and any of the next three. End with wf_copy_finish. */
struct wf_copy {
    const wf_graph *from;
    wf_graph *to;
    const wf_shape *sizes; /* dimensions that take a new size, by name */
    wf_rewrite *rewrite;
    void *context;
    wf_value **copies; /* by the id of the original */
    int64_t capacity;
};

/* Makes `replacement` stand for `original`, whose own inputs are then not copied. */
void wf_copy_bind(wf_copy *copy, const wf_value *original, wf_value *replacement);
/* Copies the values and what they depend on, in their graph's order. NULL stays NULL. Errors go to
 * the graph `to`. */
void wf_copy_values(wf_copy *copy, wf_value *const *originals, int count, wf_value **copies);
/* Copies all the exports, under their names. */
void wf_copy_exports(wf_copy *copy);
void wf_copy_finish(wf_copy *copy);

/* Adds the other names that the graph gives to the dimensions, and those that it folds them into.
 */
wf_shape wf_sizes_with_renamed(const wf_graph *g, wf_shape sizes);
/* A new graph with the same exports, in which the dimensions named in `sizes` have those sizes.
 * So one graph serves any batch size or length. A dimension keeps its new size when it is renamed.
 * An empty shape makes a plain copy. */
wf_graph *wf_graph_resize(const wf_graph *g, const wf_shape *sizes, wf_error *err);

#endif
