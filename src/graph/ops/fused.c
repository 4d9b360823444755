/* Products that do a second op while its operand is in the cache. */
#include "src/graph/ops/fused.h"

#include "src/graph/build.h"
#include "src/graph/ops/contract.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"

enum { RESULT, ADDS, MAP, PLACE, KEPT }; /* of product_map */
enum { ROWS = RESULT + 1 };              /* of product_sum */

/* Whether `shape` ends with the dimensions of `end`, in their order. */
static bool ends_with(const wf_shape *shape, const wf_shape *end)
{
    for (int i = 0; i < end->rank; i++)
        if (wf_shape_find(shape, end->dims[i].name) != shape->rank - end->rank + i)
            return false;
    return end->rank <= shape->rank;
}

/* Whether it is c[rows, columns] = a b, with something in each, and no dimension in all three. */
static bool is_matrix_product(const wf_shape *a, const wf_shape *b, const wf_shape *c)
{
    const wf_shape shared = wf_shape_common(a, b);
    const wf_shape columns = wf_shape_minus(b, a);
    return shared.rank > 0 && wf_shape_common(&shared, c).rank == 0 && ends_with(c, &columns) &&
           wf_shape_count(c) > 0;
}

/* The shape of the product or product_add of a node's first `count` inputs. */
static bool product_part_shape(const wf_node *node, int count, wf_shape *shape, wf_error *err)
{
    wf_node product = *node;
    product.op = count == 3 ? &wf_op_product_add : &wf_op_product;
    product.input_count = count;
    if (!wf_node_check_reals(node, node->input_count, err) || !product.op->shape(&product, err))
        return false;
    *shape = product.outputs->shape;
    const wf_shape *a = &node->inputs[count - 2]->shape;
    const wf_shape *b = &node->inputs[count - 1]->shape;
    return is_matrix_product(a, b, shape) ||
           wf_fail(err, "%s by %s to %s is not a product of two matrices", wf_shape_text(a).text,
                   wf_shape_text(b).text, wf_shape_text(shape).text);
}

static void set_output(const wf_node *node, int index, const wf_shape *shape)
{
    node->outputs[index].dtype = node->inputs[0]->dtype;
    node->outputs[index].shape = *shape;
}

/* product_map. Its inputs are any addend, the factors, and any operand. `place` is that of the
 * product among the map's inputs. */

typedef struct {
    wf_contraction contraction;
    wf_map_kernel *map;
} product_map_plan;

static bool is_short_map(const wf_op *op)
{
    return op->kernel == wf_map_run && op->inputs <= 2;
}

static const wf_op *map_of(const wf_attr *attrs, wf_error *err)
{
    return wf_registry_find(wf_ops(), attrs[MAP].name, err);
}

static bool fits_as_operand(const wf_shape *operand, const wf_shape *product)
{
    return operand->rank == 0 || wf_shape_equal(operand, product);
}

static bool product_map_shape(wf_node *node, wf_error *err)
{
    const wf_op *map = map_of(node->attrs, err);
    if (!map)
        return false;
    const int count = node->attrs[ADDS].integer ? 3 : 2;
    const int64_t place = node->attrs[PLACE].integer;
    if (!is_short_map(map) || node->input_count != count + map->inputs - 1 || place < 0 ||
        place >= map->inputs)
        return wf_fail(err, "its %d inputs do not make a product and then '%s'", node->input_count,
                       map->name);
    wf_shape shape;
    if (!product_part_shape(node, count, &shape, err))
        return false;
    if (map->inputs == 2 && !fits_as_operand(&node->inputs[count]->shape, &shape))
        return wf_fail(err, "the operand is %s, but must be one number or %s",
                       wf_shape_text(&node->inputs[count]->shape).text, wf_shape_text(&shape).text);
    if (!wf_node_outputs(node, node->attrs[KEPT].integer ? 2 : 1, err))
        return false;
    for (int i = 0; i < node->output_count; i++)
        set_output(node, i, &shape);
    return true;
}

static int64_t product_map_prepare(wf_call *call)
{
    product_map_plan *plan = call->plan;
    wf_error checked;
    const wf_op *map = map_of(call->attrs, &checked);
    plan->map = call->kernels->map[map->map];
    const bool adds = call->attrs[ADDS].integer != 0;
    const wf_view *factors = call->in + adds;
    const wf_shape *const shapes[] = {&factors[0].shape, &factors[1].shape, &call->out->shape,
                                      adds ? &call->in->shape : WF_SCALAR};
    return wf_contraction_plan(&plan->contraction, call->kernels, shapes);
}

static void product_map_kernel(const wf_call *call)
{
    const product_map_plan *plan = call->plan;
    const bool adds = call->attrs[ADDS].integer != 0;
    const wf_view *factors = call->in + adds;
    wf_contraction_extras extras = {
        .map = plan->map,
        .place = (int)call->attrs[PLACE].integer,
        .mapped = call->out->data,
    };
    if (call->node->input_count > adds + 2) {
        extras.operand = factors[2].data;
        extras.operand_is_one = factors[2].shape.rank == 0;
    }
    wf_contraction_run_with(&plan->contraction, call, factors[0].data, factors[1].data,
                            call->out[call->node->output_count - 1].data,
                            adds ? call->in->data : NULL, &extras);
}

static double product_map_cost(const wf_call *call)
{
    const product_map_plan *plan = call->plan;
    return wf_contraction_cost(&plan->contraction) + (double)wf_shape_count(&call->out->shape);
}

static void product_map_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                  wf_value **out)
{
    wf_error checked;
    const wf_op *map = map_of(attrs, &checked);
    const bool adds = attrs[ADDS].integer != 0;
    const int64_t place = attrs[PLACE].integer;
    wf_value *product = wf_apply(g, &wf_op_product, in + adds, 2, attrs);
    wf_value *operands[2];
    operands[place] = adds ? wf_add(g, product, in[0]) : product;
    operands[!place] = map->inputs == 2 ? in[adds + 2] : NULL;
    out[0] = wf_map(g, map, operands);
    if (attrs[KEPT].integer)
        out[1] = operands[place];
}

bool wf_can_map_product(const wf_node *product, const wf_node *map)
{
    if ((product->op != &wf_op_product && product->op != &wf_op_product_add) ||
        !is_short_map(map->op))
        return false;
    const wf_value *c = product->outputs;
    const wf_value *other = map->inputs[map->inputs[0] == c ? map->input_count - 1 : 0];
    wf_value *const *factors = product->inputs + product->input_count - 2;
    return (map->input_count == 1 || other != c) && fits_as_operand(&other->shape, &c->shape) &&
           is_matrix_product(&factors[0]->shape, &factors[1]->shape, &c->shape);
}

wf_value *wf_product_map(wf_graph *g, const wf_node *product, const wf_node *map,
                         wf_value *const *in, bool kept)
{
    const wf_attr attrs[] = {
        [RESULT] = product->attrs[RESULT],
        [ADDS] = {.integer = product->op == &wf_op_product_add},
        [MAP] = {.name = map->op->name},
        [PLACE] = {.integer = map->inputs[0] != product->outputs},
        [KEPT] = {.integer = kept},
    };
    return wf_apply(g, &wf_op_product_map, in, product->input_count + map->input_count - 1, attrs);
}

static wf_value *product_map_example(wf_graph *g)
{
    wf_value *bias = wf_example_input(g, WF_SHAPE({"n", 7}));
    wf_value *a = wf_example_input(g, WF_SHAPE({"i", 3}, {"k", 5}, {"j", 2}));
    wf_value *b = wf_example_input(g, WF_SHAPE({"k", 5}, {"n", 7}));
    const wf_attr result = {.names = WF_NAMES("i", "j", "n")};
    wf_value *y =
        wf_apply(g, &wf_op_product_map, WF_INPUTS(bias, a, b),
                 (wf_attr[]){result, {.integer = 1}, {.name = "gelu"}, {0}, {.integer = 1}});
    if (!y)
        return NULL;
    return wf_apply(g, &wf_op_product_map, WF_INPUTS(a, b, wf_mul(g, y, y + 1)),
                    (wf_attr[]){result, {0}, {.name = "sub"}, {.integer = 1}, {0}});
}

const wf_op wf_op_product_map = {
    .name = "product_map",
    .help = "A product, perhaps with an addend, and an elementwise op of it, in one pass.",
    .inputs = WF_ANY_INPUTS,
    .attrs = {{"result", WF_ATTR_NAMES},
              {"adds", WF_ATTR_INTEGER},
              {"map", WF_ATTR_NAME},
              {"place", WF_ATTR_INTEGER},
              {"kept", WF_ATTR_INTEGER}},
    .flags = WF_OP_IN_PLACE | WF_OP_INTERNAL | WF_OP_NEVER_PARTIAL,
    .shape = product_map_shape,
    .decompose = product_map_decompose,
    .cost = product_map_cost,
    .grain = wf_contraction_grain,
    .prepare = product_map_prepare,
    .plan_bytes = sizeof(product_map_plan),
    .kernel = product_map_kernel,
    .example = product_map_example,
};

/* product_sum. The rows of the product are needed whole, as the sum lacks them and yet is not
 * reduced over them. */

static bool has_dense_sums(const wf_shape *a, const wf_shape *b)
{
    const wf_shape columns = wf_shape_minus(b, a);
    return ends_with(b, &columns);
}

static bool product_sum_shape(wf_node *node, wf_error *err)
{
    const wf_shape *a = &node->inputs[0]->shape;
    const wf_shape *b = &node->inputs[1]->shape;
    const wf_shape rows = wf_shape_minus(a, b);
    const wf_shape columns = wf_shape_minus(b, a);
    wf_shape shape;
    if (!product_part_shape(node, 2, &shape, err))
        return false;
    if (!has_dense_sums(a, b) || wf_shape_without(&rows, node->attrs[ROWS].names).rank > 0)
        return wf_fail(err, "its rows must be %s, and its second factor must end with %s",
                       wf_shape_text(&rows).text, wf_shape_text(&columns).text);
    if (!wf_node_outputs(node, 2, err))
        return false;
    set_output(node, 0, &shape);
    set_output(node, 1, &columns);
    return true;
}

static int64_t product_sum_prepare(wf_call *call)
{
    const wf_shape *const shapes[] = {&call->in[0].shape, &call->in[1].shape, &call->out->shape,
                                      WF_SCALAR};
    return wf_contraction_plan(call->plan, call->kernels, shapes);
}

static void product_sum_kernel(const wf_call *call)
{
    wf_view_fill(&call->out[1], 0);
    wf_contraction_run_with(call->plan, call, call->in[0].data, call->in[1].data, call->out->data,
                            NULL, &(wf_contraction_extras){.b_sums = call->out[1].data});
}

static double product_sum_cost(const wf_call *call)
{
    return wf_contraction_cost(call->plan) + (double)wf_shape_count(&call->in[1].shape);
}

static void product_sum_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                  wf_value **out)
{
    const wf_shape shared = wf_shape_common(&in[1]->shape, &in[0]->shape);
    const wf_names summed = wf_shape_names(&shared);
    out[0] = wf_apply(g, &wf_op_product, in, 2, attrs);
    out[1] = wf_sum(g, in[1], &summed);
}

bool wf_can_sum_factor(const wf_node *product, const wf_node *sum)
{
    if (product->op != &wf_op_product || !wf_same(sum->op->name, "sum") ||
        sum->inputs[0] != product->inputs[1])
        return false;
    const wf_shape *a = &product->inputs[0]->shape;
    const wf_shape *b = &product->inputs[1]->shape;
    const wf_shape columns = wf_shape_minus(b, a);
    return wf_shape_equal(&sum->outputs->shape, &columns) && has_dense_sums(a, b) &&
           is_matrix_product(a, b, &product->outputs->shape);
}

static wf_value *apply_product_sum(wf_graph *g, wf_value *const *in, const wf_names *result)
{
    if (!in[0] || !in[1])
        return NULL;
    const wf_shape own = wf_shape_minus(&in[0]->shape, &in[1]->shape);
    const wf_names rows = wf_shape_names(&own);
    return wf_apply(g, &wf_op_product_sum, in, 2, (wf_attr[]){{.names = result}, {.names = &rows}});
}

wf_value *wf_product_sum(wf_graph *g, const wf_node *product, wf_value *const *in)
{
    return apply_product_sum(g, in, product->attrs[RESULT].names);
}

/* Neither the rows nor the summed dimensions are evenly strided. */
static wf_value *product_sum_example(wf_graph *g)
{
    wf_value *a = wf_example_input(g, WF_SHAPE({"k", 5}, {"i", 3}, {"l", 2}, {"j", 2}));
    wf_value *b = wf_example_input(g, WF_SHAPE({"k", 5}, {"l", 2}, {"n", 7}));
    wf_value *y = apply_product_sum(g, (wf_value *[]){a, b}, WF_NAMES("i", "j", "n"));
    return y ? wf_mul(g, y, y + 1) : NULL;
}

const wf_op wf_op_product_sum = {
    .name = "product_sum",
    .help = "A product, and the sum of its second factor over the same dimensions, in one pass.",
    .inputs = 2,
    .attrs = {{"result", WF_ATTR_NAMES}, {"rows", WF_ATTR_NAMES, WF_DIM_WHOLE}},
    .flags = WF_OP_INTERNAL,
    .shape = product_sum_shape,
    .decompose = product_sum_decompose,
    .cost = product_sum_cost,
    .grain = wf_contraction_grain,
    .prepare = product_sum_prepare,
    .plan_bytes = sizeof(wf_contraction),
    .kernel = product_sum_kernel,
    .example = product_sum_example,
};
