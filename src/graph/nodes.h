/* The inside of a graph, for the files of this folder. */
#ifndef WF_GRAPH_NODES_H
#define WF_GRAPH_NODES_H

#include <stdatomic.h>

#include "src/base/memory.h"
#include "src/graph/keep.h"
#include "src/graph/op.h"

typedef struct {
    wf_value *outer;
    wf_value *inner; /* the input that stands for it in a body */
} wf_capture;

struct wf_graph {
    atomic_int references;
    wf_dtype real;
    wf_arena arena;
    const char *scope;
    bool rounded;
    int value_count;
    WF_LIST(wf_node *) nodes;
    WF_LIST(wf_export) exports;
    wf_node **table;    /* open addressing over the nodes, to find an equal one */
    wf_node **named;    /* the same over those with WF_OP_NAMED, by name; it follows `table` */
    int64_t table_size; /* of each */
    wf_error error;     /* an open body uses its parent's */

    /* A body is open while it is built, and sealed once a scan holds it. */
    wf_graph *parent;
    bool sealed;
    WF_LIST(wf_capture) captures;
    WF_LIST(wf_graph *) bodies;
};

/* Where builders of `g` put their error. */
wf_error *wf_graph_error(wf_graph *g);
bool wf_graph_failed(const wf_graph *g);

/* An open body, owned by `g`. */
wf_graph *wf_graph_nest(wf_graph *g);
void wf_graph_seal(wf_graph *body);
/* `x` as a value of `g`: itself, or in an open body the input that captures it. */
wf_value *wf_graph_adopt(wf_graph *g, wf_value *x);

/* The node of an op with WF_OP_NAMED that has this name, or NULL. */
wf_node *wf_graph_named(const wf_graph *g, const wf_op *op, const char *name);

/* Attributes of the kinds in the op's row. Keeping them copies all but tensors and graphs into `g`;
 * holding and releasing count the references to those. */
int wf_attr_count(const wf_op *op);
uint64_t wf_attrs_hash(const wf_op *op, const wf_attr *attrs);
bool wf_attrs_equal(const wf_op *op, const wf_attr *a, const wf_attr *b);
bool wf_attrs_keep(wf_graph *g, const wf_op *op, wf_attr *attrs, wf_error *err);
void wf_attrs_hold(const wf_op *op, const wf_attr *attrs);
void wf_attrs_release(const wf_op *op, const wf_attr *attrs);

#endif
