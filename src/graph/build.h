/* Builders for the basic ops. They follow the rules of graph.h: NULL in, NULL out. Arithmetic
 * broadcasts by name and promotes to the widest real type. Positions count from 0. */
#ifndef WF_GRAPH_BUILD_H
#define WF_GRAPH_BUILD_H

#include "src/graph/graph.h"

/* Leaves */

/* A value that is fed by name before a program runs. */
wf_value *wf_input(wf_graph *g, const char *name, wf_dtype dtype, const wf_shape *shape);
/* State that lives on the devices, shared by name between programs. `initial` gives its shape and
 * type, and is computed only by wf_engine_initialize. */
wf_value *wf_variable(wf_graph *g, const char *name, wf_value *initial, bool trainable);
/* The name of an input or variable; NULL for any other value. */
const char *wf_value_name(const wf_value *x);
bool wf_value_is_input(const wf_value *x);
bool wf_value_is_variable(const wf_value *x);
bool wf_value_is_trainable(const wf_value *x);

/* The graph takes a reference of its own. */
wf_value *wf_constant(wf_graph *g, wf_tensor *t);
wf_value *wf_fill(wf_graph *g, wf_dtype dtype, const wf_shape *shape, double value);
/* A number in the graph's real type, and one in the real type that arithmetic on `x` has. */
wf_value *wf_scalar(wf_graph *g, double value);
wf_value *wf_scalar_like(wf_graph *g, const wf_value *x, double value);
/* 0, 1, 2, ... as int32. */
wf_value *wf_range(wf_graph *g, wf_dim dim);
/* How many elements the named dimensions of `x` span, as a real. It follows wf_graph_resize. */
wf_value *wf_size(wf_graph *g, wf_value *x, const wf_names *names);
/* Draws that depend on the key of the call, the site and the element's position, and on nothing
 * else. Uniform is in (0, 1). */
wf_value *wf_uniform(wf_graph *g, const char *site, const wf_shape *shape);
wf_value *wf_normal(wf_graph *g, const char *site, const wf_shape *shape);

/* Each element */

/* Any op whose row has WF_OP_ELEMENTWISE, on as many inputs as its row says. */
wf_value *wf_map(wf_graph *g, const wf_op *op, wf_value *const *inputs);

wf_value *wf_neg(wf_graph *g, wf_value *x);
wf_value *wf_abs(wf_graph *g, wf_value *x);
wf_value *wf_sign(wf_graph *g, wf_value *x);
wf_value *wf_floor(wf_graph *g, wf_value *x);
wf_value *wf_square(wf_graph *g, wf_value *x);
wf_value *wf_sqrt(wf_graph *g, wf_value *x);
wf_value *wf_exp(wf_graph *g, wf_value *x);
wf_value *wf_expm1(wf_graph *g, wf_value *x);
wf_value *wf_log(wf_graph *g, wf_value *x);
wf_value *wf_log1p(wf_graph *g, wf_value *x);
wf_value *wf_sin(wf_graph *g, wf_value *x);
wf_value *wf_cos(wf_graph *g, wf_value *x);
wf_value *wf_tanh(wf_graph *g, wf_value *x);
wf_value *wf_sigmoid(wf_graph *g, wf_value *x);
wf_value *wf_softplus(wf_graph *g, wf_value *x);
wf_value *wf_erf(wf_graph *g, wf_value *x);
wf_value *wf_lgamma(wf_graph *g, wf_value *x);
wf_value *wf_digamma(wf_graph *g, wf_value *x);
wf_value *wf_relu(wf_graph *g, wf_value *x);
wf_value *wf_gelu(wf_graph *g, wf_value *x); /* in its tanh form */
wf_value *wf_exact_gelu(wf_graph *g, wf_value *x);

wf_value *wf_add(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_sub(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_mul(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_div(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_pow(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_maximum(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_minimum(wf_graph *g, wf_value *a, wf_value *b);
/* a log b, and 0 where a is 0. */
wf_value *wf_xlogy(wf_graph *g, wf_value *a, wf_value *b);
/* x * factor and x + amount, in the type of x. */
wf_value *wf_scale(wf_graph *g, wf_value *x, double factor);
wf_value *wf_offset(wf_graph *g, wf_value *x, double amount);

/* Comparisons give a real 0 or 1. */
wf_value *wf_gt(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_ge(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_eq(wf_graph *g, wf_value *a, wf_value *b);
wf_value *wf_where(wf_graph *g, wf_value *condition, wf_value *a, wf_value *b);

/* To a whole-number type it rounds and saturates. */
wf_value *wf_cast(wf_graph *g, wf_value *x, wf_dtype dtype);
wf_value *wf_stop_gradient(wf_graph *g, wf_value *x);

/* Marks. They change no value, but say how devices that the layout would give copies of it divide
 * the work that follows from it. A variable that starts from a marked value is kept that way. */

typedef enum {
    WF_MARK_NONE,
    WF_MARK_SHARED, /* each takes a stripe; or one takes all, if the teamwork has owners */
    WF_MARK_SMALL,  /* each keeps its copy; or one takes all, likewise */
    WF_MARK_OWNED,  /* one takes all, whatever the teamwork: for work that needs it whole */
} wf_mark_kind;

typedef struct {
    wf_mark_kind kind;
    const char *group; /* values of one group have one owner */
    double work;       /* owners are balanced by the most of this in each group */
} wf_mark;

/* With WF_MARK_NONE it gives `x`. */
wf_value *wf_marked(wf_graph *g, wf_value *x, wf_mark mark);
wf_mark wf_mark_of(const wf_value *x);
/* Marks it as WF_MARK_SHARED, with its elements as its work, unless it has a mark. */
wf_value *wf_shared(wf_graph *g, wf_value *x, const char *group);

/* Arrangement */

/* To a shape that has all the dimensions of `x`, in any order; so it also transposes. */
wf_value *wf_broadcast(wf_graph *g, wf_value *x, const wf_shape *shape);
/* Moves one dimension to the end. */
wf_value *wf_move_last(wf_graph *g, wf_value *x, const char *name);
/* Renames from[i] to to[i], all at once. Where the layout treats them differently, data moves. */
wf_value *wf_rename(wf_graph *g, wf_value *x, const wf_names *from, const wf_names *to);
/* Reads the dimensions `from`, in that order, as the dimensions `to`, which take the place of the
 * first of them. Merges, splits, and drops or adds dimensions of size 1. */
wf_value *wf_reshape(wf_graph *g, wf_value *x, const wf_names *from, const wf_shape *to);
wf_value *wf_slice(wf_graph *g, wf_value *x, const char *name, int64_t first, int64_t count);
wf_value *wf_pad(wf_graph *g, wf_value *x, const char *name, int64_t before, int64_t after,
                 double fill);
/* result[i] = x[i - by], and `fill` beyond the ends. */
wf_value *wf_shift(wf_graph *g, wf_value *x, const char *name, int64_t by, double fill);
wf_value *wf_concat(wf_graph *g, wf_value *a, wf_value *b, const char *name);

/* Looks up `ids` along one dimension of `table`. Dimensions that both have are matched. The result
 * has the dimensions of `ids`, then the table's others. An id out of range fails the call. */
wf_value *wf_gather(wf_graph *g, wf_value *table, wf_value *ids, const char *name);
/* Its transpose: adds `rows` into zeros of the table's shape. */
wf_value *wf_scatter_add(wf_graph *g, wf_value *rows, wf_value *ids, const char *name,
                         const wf_shape *table);
wf_value *wf_one_hot(wf_graph *g, wf_value *ids, wf_dim dim);
/* The int32 positions of the k.size largest along `name`, best first, ties to the lowest. The
 * dimension `k` comes last. */
wf_value *wf_top_k(wf_graph *g, wf_value *x, const char *name, wf_dim k);
/* 1 for the `count` largest along the named dimensions, read as one in that order, and 0 for the
 * rest. Ties go to the first. `count` is a scalar. */
wf_value *wf_mark_largest(wf_graph *g, wf_value *x, const wf_names *along, wf_value *count);
/* For each id, as int32, how many equal ones come before it along the named dimensions, read as one
 * in that order; -1 for a negative id. If `sorted`, that or a decrease fails the call. */
wf_value *wf_queue(wf_graph *g, wf_value *ids, const wf_names *along, wf_dim queues, bool sorted);

/* Reductions. NULL names mean all dimensions. */

wf_value *wf_sum(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_mean(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_max(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_min(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_logsumexp(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_softmax(wf_graph *g, wf_value *x, const char *name);
wf_value *wf_cumsum(wf_graph *g, wf_value *x, const char *name, bool reverse);

/* Products */

/* Multiplies by name and sums over the dimensions that `result` leaves out. */
wf_value *wf_einsum(wf_graph *g, wf_value *a, wf_value *b, const wf_names *result);
/* Sums over the named dimensions; NULL means all that both have. The result has the others of `a`,
 * then those of `b`. */
wf_value *wf_dot(wf_graph *g, wf_value *a, wf_value *b, const wf_names *summed);

/* Experts. Between dispatch and combine a value has one ragged dimension of rows, sorted by expert
 * and then by token. Its size is a bound: ops touch only the rows that were sent. Any op may be
 * applied to such a value, as long as it does not need the rows whole. */

typedef struct {
    wf_value *ids;    /* int32 [tokens..., k]; a negative id sends the token nowhere */
    wf_value *counts; /* int32 [choice]: the rows of each expert */
    wf_dim rows;
} wf_routing;

/* `choice` numbers the experts where tokens are present, and `experts` names the same dimension on
 * their weights. `rows` names the ragged dimension, and must be new to the graph. A `room`
 * above 0 promises that no expert gets more than room * tokens / experts rows, rounded up. Memory
 * and cost are reckoned by it, and a call that would overrun that memory fails. */
wf_routing wf_route(wf_graph *g, wf_value *ids, wf_dim choice, const char *experts,
                    const char *rows, double room);
/* [tokens..., features...] to [rows, features...]. */
wf_value *wf_dispatch(wf_graph *g, const wf_routing *routing, wf_value *x);
/* [tokens..., k] to [rows]: each row's own gate, or any other number of its token and choice. */
wf_value *wf_dispatch_gates(wf_graph *g, const wf_routing *routing, wf_value *gates);
/* [rows, a...] times each row's own expert of [experts, a..., b...], giving [rows, b...]. */
wf_value *wf_grouped_product(wf_graph *g, wf_value *rows, wf_value *weights);
/* The same, plus that expert's part of the bias [experts, b...]. */
wf_value *wf_grouped_affine(wf_graph *g, wf_value *rows, wf_value *weights, wf_value *bias);
/* [rows, features...] back to [tokens..., features...], weighted by gates of the ids' shape. */
wf_value *wf_combine(wf_graph *g, const wf_routing *routing, wf_value *rows, wf_value *gates);

#endif
