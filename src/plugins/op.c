#include "src/plugins/op.h"

#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/ops/map.h"
#include "src/plugins/adapter.h"
#include "src/plugins/formula.h"

const wf_plugin_op *wf_plugin_op_of(const wf_op *op)
{
    return op->kernel == wf_plugin_op_kernel ? (const wf_plugin_op *)op : NULL;
}

static wf_names names_of(const wf_plugin_op *op, const wf_attr *attrs)
{
    wf_names names = {0};
    for (; op->letters[names.count]; names.count++)
        names.names[names.count] = attrs[names.count].name;
    return names;
}

/* The shape rule */

/* Adds an input's own dimensions to `own`, and its others to `rest`. */
static bool merge_input(const wf_plugin_op *op, const wf_node *node, int input, wf_shape *own,
                        wf_shape *rest, wf_error *err)
{
    const wf_names names = names_of(op, node->attrs);
    const wf_shape *shape = &node->inputs[input]->shape;
    const wf_shape mine = wf_shape_only(shape, &names);
    const wf_shape others = wf_shape_without(shape, &names);
    const char *letters = op->dims[input];
    bool fits = mine.rank == (int)strlen(letters);
    for (int i = 0; fits && letters[i]; i++)
        fits = wf_same(shape->dims[others.rank + i].name,
                       names.names[wf_letter_index(op->letters, letters[i])]);
    if (fits)
        return wf_shape_merge(own, &mine, err) && wf_shape_merge(rest, &others, err);
    wf_phrase wanted = {"none"};
    for (int i = 0; letters[i]; i++)
        wanted = wf_format("%s%s'%s'", i ? wanted.text : "just ", i ? " and " : "",
                           names.names[wf_letter_index(op->letters, letters[i])]);
    return wf_fail(err, "%s is %s, but of the dimensions that were named it must have %s",
                   op->form.inputs[input].name, wf_shape_text(shape).text, wanted.text);
}

/* Puts `own` in the order of the letters, and adds the dimensions that only the result has. */
static bool size_own_dims(const wf_plugin_op *op, const wf_node *node, wf_shape *own, wf_error *err)
{
    const wf_names names = names_of(op, node->attrs);
    wf_shape all = {names.count};
    int64_t sizes[WF_MAX_PLUGIN_DIMS] = {0};
    for (int i = 0; i < names.count; i++) {
        const int at = wf_shape_find(own, names.names[i]);
        all.dims[i] = at >= 0 ? own->dims[at] : (wf_dim){names.names[i]};
        sizes[i] = all.dims[i].size;
        if (at >= 0 && sizes[i] == 0)
            return wf_fail(err, "the dimension '%s' is empty", names.names[i]);
    }
    const char *failure = op->form.shape ? op->form.shape(sizes) : NULL;
    if (failure)
        return wf_fail(err, "%.500s (the sizes are %s)", failure, wf_shape_text(own).text);
    for (int i = 0; i < names.count; i++) {
        if (sizes[i] < 1 || (all.dims[i].size != 0 && all.dims[i].size != sizes[i]))
            return wf_fail(err,
                           "its plugin gives '%s' the size %" PRId64 ", but may only size a new "
                           "dimension, at 1 or more",
                           names.names[i], sizes[i]);
        all.dims[i].size = sizes[i];
    }
    *own = all;
    return wf_shape_check(own, err) && wf_node_check_dense(node, own, err);
}

static bool shape_rule(wf_node *node, wf_error *err)
{
    const wf_plugin_op *op = wf_plugin_op_of(node->op);
    const wf_dtype dtype = node->inputs[0]->dtype;
    wf_shape own = {0};
    wf_shape shape = {0};
    if (!wf_node_check_reals(node, node->input_count, err))
        return false;
    if (dtype == WF_FLOAT32 && op->form.kernel && !op->form.kernel32)
        return wf_fail(err, "its plugin has no kernel for float32");
    for (int i = 0; i < node->input_count; i++)
        if (!merge_input(op, node, i, &own, &shape, err))
            return false;
    if (!size_own_dims(op, node, &own, err))
        return false;
    for (const char *letter = op->form.result; *letter; letter++)
        if (!wf_shape_append(&shape, own.dims[wf_letter_index(op->letters, *letter)], err))
            return false;
    if (!wf_node_outputs(node, op->function ? node->input_count : 1, err))
        return false;
    for (int i = 0; i < node->output_count; i++)
        node->outputs[i] = (wf_value){.dtype = dtype, .shape = shape};
    return !op->draw || wf_node_check_dense(node, &shape, err);
}

/* Builders */

static bool check_names(wf_graph *g, const wf_plugin_op *op, const wf_names *dims)
{
    const int count = (int)strlen(op->letters);
    if (dims->count != count)
        return wf_graph_fail(g, "%s works along %d dimension%s, but %d %s named", op->row.name,
                             count, count == 1 ? "" : "s", dims->count,
                             dims->count == 1 ? "was" : "were");
    return true;
}

/* With its own dimensions last. If it lacks one, the shape rule will say so. */
static wf_value *arrange(wf_graph *g, const wf_plugin_op *op, int input, wf_value *x,
                         const wf_names *dims)
{
    wf_shape shape = x->shape;
    for (const char *letter = op->dims[input]; *letter; letter++) {
        const char *name = dims->names[wf_letter_index(op->letters, *letter)];
        const int at = wf_shape_find(&x->shape, name);
        if (at < 0)
            return x;
        shape = wf_shape_without(&shape, WF_NAMES(name));
        shape.dims[shape.rank++] = x->shape.dims[at];
    }
    return wf_broadcast(g, x, &shape);
}

wf_value *wf_plugin_op_apply(wf_graph *g, const wf_plugin_op *op, wf_value *const *inputs,
                             const wf_names *dims)
{
    wf_value *in[WF_MAX_PLUGIN_INPUTS] = {0};
    memcpy(in, inputs, (size_t)op->row.inputs * sizeof *in);
    if (!check_names(g, op, dims) || !wf_promote(g, in, op->row.inputs))
        return NULL;
    const wf_value *first = in[0];
    const wf_dtype computed = op->form.kernel && !op->form.kernel32 ? WF_FLOAT64 : first->dtype;
    for (int i = 0; i < op->row.inputs; i++)
        in[i] = wf_cast(g, arrange(g, op, i, in[i], dims), computed);
    wf_attr attrs[WF_MAX_PLUGIN_DIMS] = {0};
    for (int i = 0; i < dims->count; i++)
        attrs[i].name = dims->names[i];
    wf_value *y = wf_cast(g, wf_apply(g, &op->row, in, op->row.inputs, attrs), first->dtype);
    const bool alike =
        y && y->shape.rank == first->shape.rank && wf_shape_covers(&y->shape, &first->shape);
    return alike ? wf_broadcast(g, y, &first->shape) : y;
}

wf_value *wf_plugin_op_draw(wf_graph *g, const wf_plugin_op *op, const char *site,
                            const wf_shape *shape, wf_value *const *parameters)
{
    wf_value *in[WF_MAX_PLUGIN_INPUTS] = {wf_fill(g, wf_graph_real(g), shape, 0)};
    memcpy(in + 1, parameters, (size_t)(op->row.inputs - 1) * sizeof *in);
    return wf_apply(g, &op->row, in, op->row.inputs, &(wf_attr){.name = site});
}

/* Gradients */

static void gradient_by_formula(const wf_backward *b)
{
    const wf_plugin_op *op = wf_plugin_op_of(b->node->op);
    const wf_names dims = names_of(op, b->node->attrs);
    wf_formula formula = wf_formula_begin(b->g, b->y->dtype, op->letters, &dims);
    weft_value *in[WF_MAX_PLUGIN_INPUTS] = {0};
    for (int i = 0; i < op->row.inputs; i++)
        in[i] = wf_lend_value(b->x[i]);
    for (int i = 0; i < op->row.inputs; i++) {
        if (!b->wanted[i])
            continue;
        weft_value *dx =
            op->form.gradient(&formula.face, i, in, wf_lend_value(b->y), wf_lend_value(b->dy[0]));
        b->dx[i] = wf_formula_end(&formula, dx, "gradient", op->row.name);
    }
}

static void gradient_by_slopes(const wf_backward *b)
{
    const wf_plugin_op *op = wf_plugin_op_of(b->node->op);
    wf_value *slopes = wf_apply(b->g, &op->slopes->row, b->x, op->row.inputs, NULL);
    for (int i = 0; slopes && i < op->row.inputs; i++)
        b->dx[i] = wf_mul(b->g, b->dy[0], slopes + i);
}

static void refuse_gradient(const wf_backward *b)
{
    const wf_plugin_op *op = wf_plugin_op_of(b->node->op);
    if (op->function)
        wf_graph_fail(b->g,
                      "'%s' has no second derivative, as its plugin gives its slopes as numbers; a "
                      "formula would have one",
                      op->function->row.name);
    else if (op->draw)
        wf_graph_fail(b->g,
                      "'%s' has no gradient; its plugin would need a quantile in place of `draw`",
                      op->row.name);
    else
        wf_graph_fail(b->g,
                      "'%s' has no gradient, as its plugin gives none; stop the gradient of its "
                      "inputs",
                      op->row.name);
}

/* Rows */

static const char *name_of_part(const char *owner, const char *part, wf_error *err)
{
    return wf_intern(wf_format("%s.%s", owner, part).text, err);
}

static bool add_slopes(wf_plugin *plugin, wf_plugin_op *op, wf_error *err)
{
    wf_plugin_op *slopes = wf_arena_copy(&plugin->memory, op, 1, sizeof *op, err);
    if (!slopes)
        return false;
    op->slopes = slopes;
    slopes->function = op;
    slopes->row.name = name_of_part(op->row.name, "slopes", err);
    slopes->row.help = "The derivatives of a plugin's function by each of its inputs.";
    slopes->row.flags = WF_OP_INTERNAL;
    slopes->row.grad = refuse_gradient;
    return slopes->row.name && wf_plugin_list_row(plugin, wf_ops(), slopes, slopes->row.help, err);
}

/* `draft` has its form, and any flags and `draw`. */
static const wf_plugin_op *add_row(wf_plugin *plugin, const wf_plugin_op *draft, wf_error *err)
{
    wf_plugin_op *op = wf_arena_copy(&plugin->memory, draft, 1, sizeof *op, err);
    if (!op || !wf_plugin_op_read(op, err))
        return NULL;
    wf_op *row = &op->row;
    row->name = op->form.name;
    row->help = op->form.help;
    row->shape = shape_rule;
    row->grad = op->form.slopes ? gradient_by_slopes : refuse_gradient;
    if (op->form.gradient)
        row->grad = gradient_by_formula;
    row->prepare = wf_plugin_op_prepare;
    row->plan_bytes = wf_plugin_op_plan_bytes;
    row->kernel = wf_plugin_op_kernel;
    row->example_of = wf_plugin_op_example;
    if (op->draw)
        row->attrs[0] = (wf_attr_spec){"site", WF_ATTR_NAME};
    else if (!op->letters[0] && row->inputs <= WF_MAP_INPUTS)
        row->flags |= WF_OP_ELEMENTWISE;
    const bool ok = wf_plugin_list_row(plugin, wf_ops(), op, row->help, err) &&
                    (!op->form.slopes || add_slopes(plugin, op, err));
    return ok ? op : NULL;
}

const wf_plugin_op *wf_adapt_part(wf_plugin *plugin, wf_plugin_op draft, const char *part,
                                  wf_error *err)
{
    const bool discrete = draft.form.inputs[0].domain >= WEFT_COUNT;
    draft.row.flags = WF_OP_INTERNAL;
    if (draft.draw)
        draft.row.flags |= WF_OP_RANDOM | (discrete ? WF_OP_FLAT : 0);
    draft.form.name = name_of_part(draft.form.name, part, err);
    return draft.form.name ? add_row(plugin, &draft, err) : NULL;
}

bool wf_adapt_op(wf_plugin *plugin, const weft_op *given, wf_error *err)
{
    if (wf_formula_reserves(given->name))
        return wf_fail(err, "the name is taken by a built-in op; choose another");
    if (!given->example || !given->example[0])
        return wf_fail(err, "its example is missing; give some Lua that uses it");
    return add_row(plugin, &(wf_plugin_op){.form = *given}, err) != NULL;
}
