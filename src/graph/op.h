/* The op table. An op is one row: how it is shaped, differentiated, split, costed and computed.
 * Lowering, saving, the Lua bindings and the tests all walk these rows. */
#ifndef WF_GRAPH_OP_H
#define WF_GRAPH_OP_H

#include "src/base/registry.h"
#include "src/graph/call.h"

typedef enum {
    WF_ATTR_INTEGER,
    WF_ATTR_REAL,
    WF_ATTR_DTYPE,
    WF_ATTR_NAME,
    WF_ATTR_NAMES,
    WF_ATTR_SHAPE,
    WF_ATTR_TENSOR,
    WF_ATTR_GRAPH,
} wf_attr_kind;

/* The sharding rule. Each device runs the kernel on its own stripe of every split dimension. An
 * output that has the dimension is split alike (it is mapped); one that lacks it is a partial
 * result (it is reduced). An attribute that names dimensions can ask for more: */
typedef enum {
    WF_DIM_FREE = 0,
    /* Needed whole: if it is split, the op is decomposed, or else it is gathered. */
    WF_DIM_WHOLE = 1 << 0,
    /* Gathered only if another dimension of the op is on the same mesh axis. */
    WF_DIM_YIELDS = 1 << 1,
    /* Some operands reach beyond their stripes, as far as the row's `halo` says. */
    WF_DIM_HALO = 1 << 2,
    WF_DIM_ANY_ROLE = WF_DIM_WHOLE | WF_DIM_YIELDS | WF_DIM_HALO,
} wf_dim_role;

/* How far an operand reaches along a dimension. The work is cut into stripes of `size` items, and
 * item i touches the elements from i * stride - before to i * stride + after, if they exist. A
 * device gets all those of an input; what it writes to an output is added to its neighbours'.
 * {0} is the operand's own stripe. */
typedef struct {
    int64_t size;
    int64_t stride;
    int64_t before; /* either may be negative */
    int64_t after;
} wf_halo;

typedef struct {
    const char *name;
    wf_attr_kind kind;
    wf_dim_role role;
} wf_attr_spec;

enum {
    WF_OP_ELEMENTWISE = 1 << 0, /* a function of each element: `map`, if it is built in */
    WF_OP_ADDITIVE = 1 << 1,    /* linear in all its inputs together, so partial sums pass it */
    WF_OP_VIEW = 1 << 2,        /* the output is the first input's bytes, and there is no kernel */
    WF_OP_RANDOM = 1 << 3,      /* reads the call's key */
    WF_OP_IN_PLACE = 1 << 4,    /* output i may share the memory of input i, if they are alike */
    WF_OP_REDUCES_MAX = 1 << 5, /* partial results are joined by maximum, and not added */
    WF_OP_FLAT = 1 << 6,        /* its gradient is zero */
    WF_OP_INTERNAL = 1 << 7,    /* made by autodiff or a pass, and not offered to users */
    WF_OP_NAMED = 1 << 8,       /* its first attribute is a name that no other such node has */
    WF_OP_DISTINCT = 1 << 9,    /* equal nodes stay apart */
    WF_OP_POSITIVE = 1 << 10,   /* meant for positive inputs */
    WF_OP_NEVER_PARTIAL = 1 << 11, /* the dimensions that it sums over are needed whole */
    WF_OP_CHEAP = 1 << 14, /* making its result again costs little more than reading it back */
    /* Where it has no value, its kernel sets the error and gives NaN: see wf_engine_tolerate. */
    WF_OP_MAY_BE_UNDEFINED = 1 << 15,
};

enum { WF_ANY_INPUTS = -1 };

/* The typical one of the matrix products that a kernel is made of: [m, k] times [k, n]. */
typedef struct {
    double m;
    double n;
    double k;
    double mapped; /* the share of the results that then pass through a function such as exp */
} wf_grain;

/* What a gradient rule is given. It sets dx[i] for each wanted input, and may leave NULL for zero.
 * Autodiff then sums, broadcasts and casts dx[i] to the shape and type of the input. */
typedef struct {
    wf_graph *g;
    const wf_node *node;
    wf_value *const *x;  /* the node's inputs */
    wf_value *const *dy; /* for each output, in its shape; NULL if no gradient reaches it */
    const bool *wanted;
    wf_value **dx;
    wf_value *y; /* the node's first output */
    /* Optional results: 0 or 1 for each element, and 0 where the op ignored input i. What led to
     * such an element gets no gradient from it, even if its own slope is infinite or NaN. */
    wf_value **used;
} wf_backward;

struct wf_op {
    const char *name;
    const char *help;
    int version; /* rises when a saved node would mean something else */
    int inputs;  /* how many, or WF_ANY_INPUTS */
    wf_attr_spec attrs[WF_MAX_ATTRS];
    unsigned flags;
    unsigned linear; /* bit i: linear in input i while the others stay fixed */
    unsigned unread; /* bit i: the kernel does not read input i, which is not computed for it */

    /* Checks everything that the kernel relies on, as a stored graph may be damaged, and declares
     * the outputs with wf_node_outputs. */
    bool (*shape)(wf_node *node, wf_error *err);

    /* For a dimension whose role is WF_DIM_HALO. The operands are the inputs, then the outputs. */
    wf_halo (*halo)(const wf_node *node, int operand, const char *dim);

    /* The gradient comes from the first of these that is set. Tangents need no rule: they are the
     * transpose of the gradient. */
    void (*grad)(const wf_backward *b);
    /* An op with the same attributes that takes this one's inputs and then dy, and gives the
     * gradient of each real input. Its row names this one as `forward`. */
    const wf_op *backward;
    /* The same outputs from other ops: the fallback for lowering and autodiff, and the oracle for
     * tests. A row with `forward` needs none: it has the gradient of that op's decomposition. */
    void (*decompose)(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out);
    const wf_op *forward;

    /* Floating-point operations of a call, from its shapes. NULL: one for each element of its
     * largest operand. */
    double (*cost)(const wf_call *call);
    /* Only if those are spent on matrix products, which are slower the smaller they are. */
    wf_grain (*grain)(const wf_call *call);

    /* Optional. Fills call->plan from the shapes (there is no data yet) and returns the bytes of
     * scratch needed. It runs at loading, and before each call that has ragged rows; fewer rows
     * must not need more scratch. */
    int64_t (*prepare)(wf_call *call);
    size_t plan_bytes;
    void (*kernel)(const wf_call *call);
    wf_map_id map;

    /* Builds a small use of the op, from wf_example_input and wf_example_ids. The tests check its
     * gradient, decomposition, kernels, saved form and every layout. An op that only autodiff makes
     * gives the example of the op that makes it, and an elementwise op needs none. */
    wf_value *(*example)(wf_graph *g);
    /* The same, for one function that serves many rows. */
    wf_value *(*example_of)(wf_graph *g, const wf_op *op);
};

/* All ops; the rows are wf_op. */
wf_registry *wf_ops(void);

/* For shape rules. */

/* Gives the node `count` outputs, whose types and shapes the rule then sets. */
bool wf_node_outputs(wf_node *node, int count, wf_error *err);
/* Gives it one. */
bool wf_node_output(wf_node *node, wf_dtype dtype, const wf_shape *shape, wf_error *err);
/* Checks that the first `count` inputs have one real type. */
bool wf_node_check_reals(const wf_node *node, int count, wf_error *err);
/* Checks that an input is int32. */
bool wf_node_check_ids(const wf_node *node, int input, wf_error *err);
/* Checks that no dimension of a shape is ragged. */
bool wf_node_check_dense(const wf_node *node, const wf_shape *shape, wf_error *err);
/* The shape rule of an op with `forward`. */
bool wf_shape_of_backward(wf_node *node, wf_error *err);

/* For builders: casts the values to their widest real type, or else the graph's. False if any is
 * NULL. */
bool wf_promote(wf_graph *g, wf_value **values, int count);

/* For builders: records an error that a shape function gave. Returns NULL. */
wf_value *wf_graph_reject(wf_graph *g, const wf_error *err);

/* The dimensions to which a node's attributes give any of these roles. */
wf_names wf_node_dims_in_role(const wf_node *node, unsigned roles);

static inline bool wf_node_reads(const wf_node *node, int input)
{
    return input >= 32 || !(node->op->unread >> input & 1);
}

/* For passes: whether the op has a decomposition, its own or by `forward`, and building it. */
bool wf_op_decomposes(const wf_op *op);
void wf_op_decompose(wf_graph *g, const wf_op *op, const wf_attr *attrs, wf_value *const *in,
                     wf_value **out);

/* For examples. */

wf_value *wf_op_example(wf_graph *g, const wf_op *op);

/* A real input, which the tests fill with values of either sign and of size 0.1 to 1. */
wf_value *wf_example_input(wf_graph *g, const wf_shape *shape);
/* Fixed int32 values in [0, limit). */
wf_value *wf_example_ids(wf_graph *g, const wf_shape *shape, int64_t limit);

#endif
