/* A graph of ops on named dimensions, which knows nothing of devices.
 *
 * A graph owns its nodes and values. Building keeps its first error: from then on every builder
 * returns NULL, and every builder accepts NULL values, so a model is written without checks and
 * ends with wf_graph_check. Equal nodes are one node. One thread builds a graph at a time. */
#ifndef WF_GRAPH_GRAPH_H
#define WF_GRAPH_GRAPH_H

#include "src/graph/tensor.h"

typedef struct wf_graph wf_graph;
typedef struct wf_node wf_node;
typedef struct wf_op wf_op;

/* One output of a node. Read-only. */
typedef struct {
    wf_node *node;
    int id; /* from 0, within its graph */
    wf_dtype dtype;
    wf_shape shape;
    const char *label; /* for people, if it has a better one than its op: "gradient of w" */
} wf_value;

/* A fixed argument of a node. The op's row says which member each one is. */
typedef union {
    int64_t integer;
    double real;
    wf_dtype dtype;
    const char *name;
    const wf_names *names;
    const wf_shape *shape;
    wf_tensor *tensor;
    wf_graph *graph;
} wf_attr;

enum { WF_MAX_ATTRS = 8 };

/* Read-only. A node comes after all of its inputs. */
struct wf_node {
    const wf_op *op;
    wf_graph *graph;
    int id;            /* from 0, within its graph */
    const char *scope; /* the part of the model that made it, for messages; may be "" */
    bool rounded;      /* see wf_graph_round */
    int input_count;
    int output_count;
    wf_value **inputs;
    wf_value *outputs;
    wf_attr attrs[WF_MAX_ATTRS];
};

/* `real` is the type of new scalars and random values, and of arithmetic on whole numbers. */
wf_graph *wf_graph_new(wf_dtype real, wf_error *err);
/* Accepts NULL. */
void wf_graph_free(wf_graph *g);
wf_dtype wf_graph_real(const wf_graph *g);

/* False, with the graph's first error, if building has failed. */
bool wf_graph_check(const wf_graph *g, wf_error *err);
/* Records an error unless there is one already. Returns NULL. */
wf_value *wf_graph_fail(wf_graph *g, const char *format, ...) WF_PRINTF(2, 3);
/* Forgets the error, for a prompt that goes on after one. A failed builder added nothing bad. */
void wf_graph_recover(wf_graph *g);

/* Labels the nodes made from now on ("layer0/attention", "model.lua:12"). Returns the label that
 * it replaces, to be put back. */
const char *wf_graph_scope(wf_graph *g, const char *scope);

/* Whether the nodes made from now on round the factors of their float32 matrix products to
 * bfloat16, with kernels that can. Copies, decompositions and gradients of a node do as it does.
 * Returns the choice that it replaces, to be put back. A new graph does not round. */
bool wf_graph_round(wf_graph *g, bool rounded);

int wf_graph_node_count(const wf_graph *g);
int wf_graph_value_count(const wf_graph *g);
wf_node *wf_graph_node(const wf_graph *g, int id);

/* Exports are the graph's results by name ("loss", "logits"). They are what is saved and copied,
 * along with all that they depend on. Exporting a name again replaces it. */
typedef struct {
    const char *name;
    wf_value *value;
} wf_export;

void wf_graph_export(wf_graph *g, const char *name, wf_value *value);
/* NULL if there is none of that name. */
wf_value *wf_graph_exported(const wf_graph *g, const char *name);
/* In the order of export. Borrowed until the next export. */
const wf_export *wf_graph_exports(const wf_graph *g, int *count);

/* Adds a node; `attrs` follow the op's row and are copied. Returns its first output. The others
 * are in value->node->outputs. */
wf_value *wf_apply(wf_graph *g, const wf_op *op, wf_value *const *inputs, int input_count,
                   const wf_attr *attrs);

/* The two input arguments of wf_apply, from a list. */
#define WF_INPUTS(...) (wf_value *[]){__VA_ARGS__}, WF_COUNT(((wf_value *[]){__VA_ARGS__}))

#endif
