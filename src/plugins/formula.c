#include "src/plugins/formula.h"

#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "src/graph/nodes.h"
#include "src/graph/special.h"
#include "src/plugins/op.h"

/* What formulas can use beside the elementwise ops. These names are part of the ABI. */
typedef struct {
    const char *name;
    wf_value *(*unary)(wf_graph *g, wf_value *x);
    wf_value *(*binary)(wf_graph *g, wf_value *a, wf_value *b);
    wf_value *(*reduce)(wf_graph *g, wf_value *x, const wf_names *dims);
    wf_value *(*along)(wf_graph *g, wf_value *x, const char *dim);
} builder;

static wf_value *running_sum(wf_graph *g, wf_value *x, const char *dim)
{
    return wf_cumsum(g, x, dim, false);
}

static const builder builders[] = {
    {"square", wf_square},
    {"tan", wf_tan},
    {"atan", wf_atan},
    {"logit", wf_logit},
    {"log_sigmoid", wf_log_sigmoid},
    {"log1mexp", wf_log1m_exp},
    {"normal_cdf", wf_normal_cdf},
    {"log_normal_cdf", wf_log_normal_cdf},
    {"normal_quantile", wf_normal_quantile},
    {"stop_gradient", wf_stop_gradient},
    {"logaddexp", .binary = wf_log_add_exp},
    {"log_beta", .binary = wf_log_beta},
    {"sum", .reduce = wf_sum},
    {"mean", .reduce = wf_mean},
    {"max", .reduce = wf_max},
    {"min", .reduce = wf_min},
    {"logsumexp", .reduce = wf_logsumexp},
    {"size", .reduce = wf_size},
    {"softmax", .along = wf_softmax},
    {"cumsum", .along = running_sum},
    {"reverse", .along = wf_reverse},
};

static const builder *builder_named(const char *name)
{
    for (int i = 0; i < WF_COUNT(builders); i++)
        if (wf_same(builders[i].name, name))
            return &builders[i];
    return NULL;
}

bool wf_formula_reserves(const char *name)
{
    return builder_named(name) != NULL;
}

static bool is_offered(const wf_op *op)
{
    return !(op->flags & WF_OP_INTERNAL) && (op->flags & WF_OP_ELEMENTWISE || wf_plugin_op_of(op));
}

static const wf_op *op_named(const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    const wf_op *found = wf_registry_find(wf_ops(), name, err);
    if (found && is_offered(found))
        return found;
    for (int i = 0; i < wf_ops()->count; i++) {
        const wf_op *op = wf_ops()->rows[i];
        if (is_offered(op))
            wf_suggestion_offer(&suggestion, op->name);
    }
    for (int i = 0; i < WF_COUNT(builders); i++)
        wf_suggestion_offer(&suggestion, builders[i].name);
    wf_suggestion_fail(&suggestion, "op", err);
    return NULL;
}

/* One use of `apply`. */
typedef struct {
    const char *name;
    weft_value *const *operands;
    int64_t count;
    wf_names dims;
    wf_value *in[WF_MAX_PLUGIN_INPUTS];
} use;

static bool read_dims(const wf_formula *formula, const char *letters, use *u, wf_error *err)
{
    for (const char *letter = letters; letter && *letter; letter++) {
        const int at = wf_letter_index(formula->letters, *letter);
        if (at < 0 || wf_names_has(&u->dims, formula->dims.names[at]))
            return wf_fail(err, "'%s' is to work along \"%.20s\", but the dimensions are \"%s\"",
                           u->name, letters, formula->letters);
        u->dims.names[u->dims.count++] = formula->dims.names[at];
    }
    return true;
}

static bool read_operands(use *u, int count, int dims, wf_error *err)
{
    if (u->count != count || u->dims.count != dims)
        return wf_fail(
            err, "'%s' takes %d operand%s and %d dimension%s, but got %" PRId64 " and %d", u->name,
            count, count == 1 ? "" : "s", dims, dims == 1 ? "" : "s", u->count, u->dims.count);
    for (int i = 0; i < count; i++) {
        u->in[i] = u->operands ? (wf_value *)u->operands[i] : NULL;
        if (!u->in[i])
            return wf_fail(err, "operand %d of '%s' is NULL", i + 1, u->name);
    }
    return true;
}

static wf_value *apply_builder(wf_graph *g, const builder *b, use *u)
{
    wf_error err = {0};
    const int dims = b->reduce && u->dims.count > 0 ? u->dims.count : b->reduce || b->along;
    if (!read_operands(u, b->binary ? 2 : 1, dims, &err) ||
        !wf_shape_require_all(&u->in[0]->shape, &u->dims, &err))
        return wf_graph_reject(g, &err);
    if (b->unary)
        return b->unary(g, u->in[0]);
    if (b->binary)
        return b->binary(g, u->in[0], u->in[1]);
    return b->reduce ? b->reduce(g, u->in[0], &u->dims) : b->along(g, u->in[0], u->dims.names[0]);
}

static wf_value *apply_op(wf_graph *g, use *u)
{
    wf_error err = {0};
    const wf_op *op = op_named(u->name, &err);
    const wf_plugin_op *added = op ? wf_plugin_op_of(op) : NULL;
    if (!op || !read_operands(u, op->inputs, added ? (int)strlen(added->letters) : 0, &err))
        return wf_graph_reject(g, &err);
    return added ? wf_plugin_op_apply(g, added, u->in, &u->dims) : wf_map(g, op, u->in);
}

static weft_value *apply(weft_graph *face, const char *name, weft_value *const *in, int64_t count,
                         const char *letters)
{
    const wf_formula *formula = (wf_formula *)face;
    wf_graph *g = formula->g;
    use u = {name ? name : "", in, count};
    wf_error err = {0};
    if (wf_graph_failed(g))
        return NULL;
    if (!read_dims(formula, letters, &u, &err))
        return wf_lend_value(wf_graph_reject(g, &err));
    const builder *b = builder_named(u.name);
    return wf_lend_value(b ? apply_builder(g, b, &u) : apply_op(g, &u));
}

static weft_value *number(weft_graph *face, double value)
{
    const wf_formula *formula = (wf_formula *)face;
    return wf_lend_value(wf_fill(formula->g, formula->real, WF_SCALAR, value));
}

wf_formula wf_formula_begin(wf_graph *g, wf_dtype real, const char *letters, const wf_names *dims)
{
    return (wf_formula){
        {sizeof(weft_graph), number, apply}, g, real, letters, *dims, !wf_graph_failed(g)};
}

wf_value *wf_formula_end(wf_formula *formula, weft_value *result, const char *what,
                         const char *owner)
{
    if (!wf_graph_failed(formula->g))
        return (wf_value *)result;
    if (formula->sound)
        wf_error_prefix(wf_graph_error(formula->g), "the %s of '%s'", what, owner);
    formula->sound = false;
    return NULL;
}
